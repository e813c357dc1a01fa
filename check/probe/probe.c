/* Starts the probe: creates the trace buffer, sends it to the watcher, and allocates thread
 * records. */
#include "probe.h"

#include "hash_table.h"
#include "loader.h"
#include "real.h"
#include "site.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    MAX_PROBES = 64
};

trace_buffer *probe_trace;
PER_THREAD probe_thread this_thread;

static struct sockaddr_un watcher = {.sun_family = AF_UNIX};
static pthread_key_t thread_exit_key;
static bool forked_after_cuda;

static bool send_to_watcher(int fd) {
    union {
        struct cmsghdr header;
        char buffer[CMSG_SPACE(sizeof(int))];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    char byte = 0;
    const struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = sizeof control};
    const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (connection < 0)
        return false;
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);

    const bool sent = connect(connection, (const struct sockaddr *)&watcher, sizeof watcher) == 0 &&
                      sendmsg(connection, &message, MSG_NOSIGNAL) == 1;
    close(connection);
    return sent;
}

static trace_buffer *map_and_send(int fd) {
    trace_buffer *mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (mapped == MAP_FAILED)
        return NULL;
    madvise(mapped, sizeof *mapped, MADV_DONTDUMP);
    mapped->pid = getpid();
    if (send_to_watcher(fd))
        return mapped;
    munmap(mapped, sizeof *mapped);
    return NULL;
}

/* No descriptor stays open, since programs close those that they do not know. */
static void open_trace(void) {
    struct rlimit limit;

    /* Growing a file past this limit would kill the process. */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(trace_buffer))
        return;

    const int fd = memfd_create("frameweir-check", MFD_CLOEXEC);
    if (fd < 0)
        return;
    if (ftruncate(fd, sizeof(trace_buffer)) == 0)
        probe_trace = map_and_send(fd);
    close(fd);
}

/* The parent's trace buffer stays mapped, in case a signal handler forked during an interposed
 * call. */
static void after_fork(void) {
    const int error = errno;
    const trace_buffer *parent = probe_trace;

    forked_after_cuda |= parent && parent->cuda != CUDA_UNUSED;
    probe_trace = NULL;
    this_thread.record = NULL;
    this_thread.unrecorded = false;
    pthread_setspecific(thread_exit_key, NULL);
    site_reset_after_fork();
    loader_reset_after_fork();
    open_trace();
    if (parent && probe_trace) {
        const uint32_t count = parent->module_count;

        memcpy(probe_trace->modules, parent->modules, count * sizeof *parent->modules);
        probe_trace->module_count = count;
    }
    errno = error;
}

bool probe_forked_after_cuda(void) {
    return forked_after_cuda;
}

static void end_thread(void *record) {
    this_thread.record = NULL;
    this_thread.unrecorded = true;
    probe_release_record(record);
}

__attribute__((constructor)) static void start(void) {
    const int error = errno;
    const char *name = getenv(TRACE_SOCKET_VARIABLE);

    real_find_all();
    if (name && strlen(name) < sizeof watcher.sun_path - 1 &&
        pthread_key_create(&thread_exit_key, end_thread) == 0) {
        memcpy(watcher.sun_path + 1, name, strlen(name) + 1);
        pthread_atfork(loader_before_fork, loader_after_fork, after_fork);
        open_trace();
    }
    if (probe_record())
        loader_record_modules();
    errno = error;
}

trace_thread *probe_reserve_record(void) {
    for (uint32_t i = 0; probe_trace && i < TRACE_THREADS; i++) {
        trace_thread *record = &probe_trace->threads[i];
        uint32_t count = probe_trace->thread_count;

        if (record->taken || atomic_exchange(&record->taken, 1))
            continue;
        memset(&record->tid, 0, sizeof *record - offsetof(trace_thread, tid));
        record->thread_serial = ++probe_trace->thread_serials;
        while (count <= i &&
               !atomic_compare_exchange_weak(&probe_trace->thread_count, &count, i + 1))
            continue;
        return record;
    }
    return NULL;
}

void probe_adopt_record(trace_thread *record) {
    if (this_thread.record)
        probe_release_record(this_thread.record);
    this_thread.record = record;
    record->handle = (uint64_t)pthread_self();
    record->tid = gettid();
    pthread_setspecific(thread_exit_key, record);
}

void probe_release_record(trace_thread *record) {
    record->tid = 0;
    record->taken = 0;
}

trace_thread *probe_record(void) {
    if (this_thread.record || this_thread.unrecorded || !probe_trace)
        return this_thread.record;

    trace_thread *record = probe_reserve_record();
    if (record)
        probe_adopt_record(record);
    this_thread.unrecorded = !record;
    return record;
}

void probe_post(const trace_event *event) {
    const uint64_t index = atomic_fetch_add(&probe_trace->event_count, 1);
    trace_entry *entry = &probe_trace->events[index % TRACE_EVENTS];

    atomic_store_explicit(&entry->number, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
    entry->event = *event;
    atomic_store_explicit(&entry->number, index + 1, memory_order_release);
}

/* An entry is identified by its slot and the upper half of its hash, so no thread has to wait for
 * another to finish writing the text. */
uint32_t probe_intern(const char *text) {
    const size_t length = strlen(text);
    const uint64_t hash = hash_bytes(text, length);
    const uint32_t tag = (uint32_t)(hash >> 32) | 1;

    for (uint32_t step = 0; step < MAX_PROBES; step++) {
        const uint32_t index = 1 + ((uint32_t)hash + step) % (TRACE_NAMES - 1);
        trace_name *name = &probe_trace->names[index];
        uint32_t found = name->hash;

        if (!found && atomic_compare_exchange_strong(&name->hash, &found, tag)) {
            memcpy(name->text, text, length < TRACE_NAME_SIZE ? length : TRACE_NAME_SIZE - 1);
            return index;
        }
        if (found == tag)
            return index;
    }
    return 0;
}
