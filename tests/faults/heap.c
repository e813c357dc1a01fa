/* Interposes malloc and the other allocation functions for the whole program.
 *
 * Sanitizers must see which library calls them, so with one, only the program's own calls come
 * here, through the linker's --wrap. */
#include "heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SANITIZED
#define INTERPOSED(name) __wrap_##name
#define REAL(name) __real_##name
#else
#define INTERPOSED(name) name
#define REAL(name) __libc_##name
#endif

#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the allocator's and the linker's names. */
void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *block);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*main)(void *),
                          void *arg);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*main)(void *),
                          void *arg);
/* NOLINTEND(bugprone-reserved-identifier) */

enum {
    BUCKET_COUNT = 1 << 16,
    MAX_RANGES = 32
};

typedef struct entry {
    void *block, *caller;
    size_t size;
    struct entry *next;
} entry;

static struct {
    uintptr_t start, end;
    heap_user user;
} ranges[MAX_RANGES];
static int range_count;

static atomic_flag busy = ATOMIC_FLAG_INIT;
static entry *buckets[BUCKET_COUNT];
static atomic_size_t tracked_bytes, largest_block;
static atomic_long tracked, countdown;
static atomic_bool tracking;
static heap_user failing;
static void *failed_at;
static size_t ignored_size;

_Thread_local int heap_exempt;

static int note_ranges(struct dl_phdr_info *object, size_t size, void *user) {
    const char *name = object->dlpi_name;
    const bool ours = !*name || strstr(name, "/libc.so") || strstr(name, "/libjansson");
    (void)size;
    (void)user;

    for (int i = 0; (ours || strstr(name, "/libavutil")) && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];

        if (part->p_type == PT_LOAD && (part->p_flags & PF_X) && range_count < MAX_RANGES) {
            ranges[range_count].start = object->dlpi_addr + part->p_vaddr;
            ranges[range_count].end = ranges[range_count].start + part->p_memsz;
            ranges[range_count++].user = ours ? HEAP_OURS : HEAP_FFMPEG;
        }
    }
    return 0;
}

static heap_user user_at(const void *caller) {
    for (int i = 0; tracking && !heap_exempt && i < range_count; i++) {
        if ((uintptr_t)caller >= ranges[i].start && (uintptr_t)caller < ranges[i].end)
            return ranges[i].user;
    }
    return HEAP_OTHER;
}

static bool must_fail(void *caller) {
    if (!tracking || user_at(caller) != failing || --countdown != 0)
        return false;
    failed_at = caller;
    errno = ENOMEM;
    return true;
}

static entry **lock_bucket(const void *block) {
    while (atomic_flag_test_and_set(&busy))
        sched_yield();
    return &buckets[((uintptr_t)block >> 4) % BUCKET_COUNT];
}

static void *track(void *block, size_t size, void *caller) {
    const heap_user user = user_at(caller);
    const bool counts = user == HEAP_OURS || (user == HEAP_FFMPEG && size != ignored_size);
    entry *e = block && counts ? REAL(malloc)(sizeof *e) : NULL;

    if (e) {
        entry **bucket = lock_bucket(block);

        *e = (entry){block, caller, size, *bucket};
        *bucket = e;
        tracked++;
        tracked_bytes += size;
        largest_block = size > largest_block ? size : largest_block;
        atomic_flag_clear(&busy);
    }
    return block;
}

static void untrack(const void *block) {
    if (!block || tracked == 0)
        return;

    entry **link = lock_bucket(block);
    while (*link && (*link)->block != block)
        link = &(*link)->next;

    entry *e = *link;
    if (e) {
        *link = e->next;
        tracked--;
        tracked_bytes -= e->size;
    }
    atomic_flag_clear(&busy);
    REAL(free)(e);
}

EXPORTED void *INTERPOSED(malloc)(size_t size) {
    return must_fail(CALLER) ? NULL : track(REAL(malloc)(size), size, CALLER);
}

EXPORTED void *INTERPOSED(calloc)(size_t count, size_t size) {
    return must_fail(CALLER) ? NULL : track(REAL(calloc)(count, size), count * size, CALLER);
}

EXPORTED void *INTERPOSED(realloc)(void *block, size_t size) {
    if (must_fail(CALLER))
        return NULL;
    untrack(block);
    return track(REAL(realloc)(block, size), size, CALLER);
}

EXPORTED void *INTERPOSED(aligned_alloc)(size_t alignment, size_t size) {
    return must_fail(CALLER) ? NULL : track(REAL(memalign)(alignment, size), size, CALLER);
}

EXPORTED int INTERPOSED(posix_memalign)(void **block, size_t alignment, size_t size) {
    void *made = must_fail(CALLER) ? NULL : track(REAL(memalign)(alignment, size), size, CALLER);

    if (!made)
        return ENOMEM;
    *block = made;
    return 0;
}

/* So that a codec's copies are not taken for the C library's own. */
EXPORTED char *INTERPOSED(strdup)(const char *text) {
    const size_t size = strlen(text) + 1;
    char *copy = must_fail(CALLER) ? NULL : track(REAL(malloc)(size), size, CALLER);

    return copy ? memcpy(copy, text, size) : NULL;
}

#ifndef SANITIZED
/* What a library that was built against an old C library calls instead. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
EXPORTED char *__strdup(const char *text)
    __attribute__((alias("strdup"), malloc, nonnull, nothrow, leaf));
#endif

EXPORTED void INTERPOSED(free)(void *block) {
    untrack(block);
    REAL(free)(block);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*main)(void *),
                          void *arg) {
    return must_fail(CALLER) ? EAGAIN : __real_pthread_create(thread, how, main, arg);
}

void heap_begin(heap_user user, long n) {
    if (range_count == 0)
        dl_iterate_phdr(note_ranges, NULL);
    failing = user;
    failed_at = NULL;
    largest_block = 0;
    countdown = n;
    tracking = true;
}

bool heap_end(void) {
    tracking = false;
    return failed_at != NULL;
}

static const char *location_of(void *address) {
    static char text[512];
    Dl_info info = {0};

    dladdr(address, &info);
    snprintf(text, sizeof text, "%s+%#tx", info.dli_fname,
             (char *)address - (char *)info.dli_fbase);
    return text;
}

const char *heap_failed_at(void) {
    return location_of(failed_at);
}

void heap_ignore_leaks_of_size(size_t size) {
    ignored_size = size;
}

size_t heap_largest_block(void) {
    return largest_block;
}

size_t heap_tracked_bytes(void) {
    return tracked_bytes;
}

const char *heap_take_leak(void) {
    void *caller = NULL;

    for (int i = 0; tracked > 0 && i < BUCKET_COUNT; i++) {
        while (buckets[i]) {
            caller = buckets[i]->caller;
            untrack(buckets[i]->block);
        }
    }
    return caller ? location_of(caller) : NULL;
}
