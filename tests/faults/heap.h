/* The program's allocator, with leak tracking and fault injection. */
#ifndef TESTS_FAULTS_HEAP_H
#define TESTS_FAULTS_HEAP_H

#include <stdbool.h>
#include <stddef.h>

typedef enum heap_user {
    HEAP_OTHER, /* the driver, the codecs' own libraries, the loader: never tracked or failed */
    HEAP_OURS,  /* the library, with the C library and Jansson; a new thread counts as one */
    HEAP_FFMPEG,
} heap_user;

/* Tracks the blocks that are allocated from now on, and fails the user's `n`th; 0 for none. */
void heap_begin(heap_user user, long n);

/* Stops tracking new blocks, and returns whether the failure was injected. */
bool heap_end(void);

/* Where the failure happened, as FILE+OFFSET for addr2line. */
const char *heap_failed_at(void);

/* The largest block tracked since heap_begin(). */
size_t heap_largest_block(void);

/* The bytes in tracked blocks that have not been freed. */
size_t heap_tracked_bytes(void);

/* Where one of the tracked blocks was allocated, or NULL if there is none. Untracks them all. */
const char *heap_take_leak(void);

/* From now on, FFmpeg's blocks of this size are no leak. */
void heap_ignore_leaks_of_size(size_t size);

/* While this is not zero, its thread's allocations count as HEAP_OTHER. */
extern _Thread_local int heap_exempt;

#endif
