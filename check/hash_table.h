/* A grow-only hash table with 64-bit keys and values. Not thread-safe. Zero-initialise it. */
#ifndef CHECK_HASH_TABLE_H
#define CHECK_HASH_TABLE_H

#include <stddef.h>
#include <stdint.h>

typedef struct hash_table {
    struct hash_table_entry *entries;
    size_t size, count;
} hash_table;

/* 0 if the key has no value. */
uint64_t hash_table_get(const hash_table *t, uint64_t key);

/* Does nothing if memory runs out. */
void hash_table_set(hash_table *t, uint64_t key, uint64_t value);

void hash_table_free(hash_table *t);

/* Hash two numbers, or bytes, into a key. */
uint64_t hash_pair(uint64_t a, uint64_t b);
uint64_t hash_bytes(const void *bytes, size_t size);

#endif
