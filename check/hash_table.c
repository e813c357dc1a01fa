/* A hash table with open addressing. */
#include "hash_table.h"

#include <stdbool.h>
#include <stdlib.h>

enum {
    INITIAL_CAPACITY = 64
};

struct hash_table_entry {
    uint64_t key, value;
    bool used;
};

static uint64_t mix_bits(uint64_t x) {
    x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    return x ^ x >> 29;
}

uint64_t hash_pair(uint64_t a, uint64_t b) {
    return mix_bits(mix_bits(a + 1) + b);
}

uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = size;

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return mix_bits(hash);
}

static struct hash_table_entry *entry_for(const hash_table *t, uint64_t key) {
    size_t at = mix_bits(key) & (t->size - 1);

    while (t->entries[at].used && t->entries[at].key != key)
        at = (at + 1) & (t->size - 1);
    return &t->entries[at];
}

uint64_t hash_table_get(const hash_table *t, uint64_t key) {
    return t->size ? entry_for(t, key)->value : 0;
}

static bool grow(hash_table *t) {
    hash_table larger = {.size = t->size ? 2 * t->size : INITIAL_CAPACITY, .count = t->count};

    larger.entries = calloc(larger.size, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < t->size; i++)
        if (t->entries[i].used)
            *entry_for(&larger, t->entries[i].key) = t->entries[i];
    free(t->entries);
    *t = larger;
    return true;
}

void hash_table_set(hash_table *t, uint64_t key, uint64_t value) {
    if (2 * t->count >= t->size && !grow(t))
        return;

    struct hash_table_entry *entry = entry_for(t, key);
    t->count += !entry->used;
    *entry = (struct hash_table_entry){.key = key, .value = value, .used = true};
}

void hash_table_free(hash_table *t) {
    free(t->entries);
    *t = (hash_table){0};
}
