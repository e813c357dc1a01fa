/* The program's allocator, with a ledger of who has what, and failures on request. */
#ifndef TESTS_FAULTS_HEAP_H
#define TESTS_FAULTS_HEAP_H

#include <stdbool.h>
#include <stddef.h>

typedef enum heap_user {
    HEAP_OTHER, /* the driver, the codecs' own libraries, the loader: never listed or failed */
    HEAP_OURS,  /* the library, with the C library and Jansson; a new thread counts as one */
    HEAP_FFMPEG,
} heap_user;

/* Lists the blocks that are allocated from now on, and fails the user's `n`th; 0 for none. */
void heap_begin(heap_user user, long n);

/* Stops listing, and says whether the failure has happened. Listed blocks stay so until freed. */
bool heap_end(void);

/* Where the failure happened, as FILE+OFFSET for addr2line. */
const char *heap_failed_at(void);

/* The largest block that has been listed since heap_begin(). */
size_t heap_largest_block(void);

/* The bytes in listed blocks. */
size_t heap_tracked_bytes(void);

/* Where one of the listed blocks was allocated, or NULL if there is none. It forgets them all. */
const char *heap_take_leak(void);

/* From now on, FFmpeg's blocks of this size are no leak. */
void heap_ignore_leaks_of_size(size_t size);

/* While this is not zero, what its thread allocates is another's. */
extern _Thread_local int heap_exempt;

#endif
