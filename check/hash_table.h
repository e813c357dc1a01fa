/* A hash table from numbers to numbers, which only grows. It has no lock, and starts as zeros. */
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

/* Keys made of two numbers, and of bytes. */
uint64_t hash_pair(uint64_t a, uint64_t b);
uint64_t hash_bytes(const void *bytes, size_t size);

#endif
