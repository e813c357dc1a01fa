/* Reads and writes states as JSON, from one table of their fields. Zeros are omitted. */
#include "state.h"

#include "text.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef enum field_type {
    INTEGER,
    UINT64,
    REAL,
    BOOLEAN,
    TEXT,
    ENUMERATION,
    RECORD,
} field_type;

typedef struct field {
    const char *name;
    size_t offset;
    const void *detail; /* an enumeration's names or a record's fields; both zero-terminated */

    /* For an array: the item size, the offset of its count, and its capacity (0 if on the heap). */
    size_t size, count_offset;
    int capacity;

    field_type type;
} field;

#define SCALAR_AS(key, owner, member, kind, more) \
    { .name = (key), .type = (kind), .offset = offsetof(owner, member), .detail = (more) }
#define ARRAY_AS(key, owner, member, count, kind, more, limit)                              \
    {                                                                                       \
        .name = (key), .type = (kind), .offset = offsetof(owner, member), .detail = (more), \
        .size = sizeof *((owner *)0)->member, .count_offset = offsetof(owner, count),       \
        .capacity = (limit)                                                                 \
    }
#define SCALAR(owner, member, ...) SCALAR_AS(#member, owner, member, __VA_ARGS__)
#define ARRAY(owner, member, ...) ARRAY_AS(#member, owner, member, __VA_ARGS__)

static const char *const wait_names[WAIT_KINDS + 1] = {
    "none",      "mutex",     "read-lock", "write-lock", "spin-lock", "once", "gil", "join",
    "condition", "semaphore", "barrier",   "futex",      "sleep",     "busy", "cuda"};
static const char *const call_names[CALL_KINDS + 1] = {
    "other", "queue", "copy",  "wait-stream", "wait-event", "wait-device", "allocate",
    "pin",   "free",  "unpin", "module",      "stack",      "context",     "load"};
static const char *const work_names[WORK_KINDS + 1] = {
    "none",  "kernel",     "upload",      "download",   "copy",         "host",
    "graph", "wait-value", "write-value", "wait-event", "record-event", "wait-outside"};
static const char *const stat_names[STAT_KINDS + 1] = {
    "pageable",    "pinning",     "allocating",  "default-stream", "device-wait",
    "issue-order", "host-locked", "held-across", "host-called",    "load-behind"};

static const field line_fields[] = {SCALAR(source_line, function, TEXT, NULL),
                                    SCALAR(source_line, file, TEXT, NULL),
                                    SCALAR(source_line, line, INTEGER, NULL),
                                    {0}};

static const field location_fields[] = {
    SCALAR(location, function, TEXT, NULL),
    SCALAR(location, file, TEXT, NULL),
    SCALAR(location, line, INTEGER, NULL),
    SCALAR(location, binary, TEXT, NULL),
    ARRAY(location, callers, caller_count, RECORD, line_fields, STATE_CALLERS),
    {0}};

static const field call_fields[] = {SCALAR(call_state, name, TEXT, NULL),
                                    SCALAR(call_state, subject, TEXT, NULL),
                                    SCALAR(call_state, at, RECORD, location_fields),
                                    SCALAR(call_state, kind, ENUMERATION, call_names),
                                    SCALAR(call_state, work, ENUMERATION, work_names),
                                    SCALAR(call_state, traits, INTEGER, NULL),
                                    SCALAR(call_state, context, INTEGER, NULL),
                                    SCALAR(call_state, stream, INTEGER, NULL),
                                    SCALAR(call_state, order, UINT64, NULL),
                                    SCALAR(call_state, object, UINT64, NULL),
                                    SCALAR(call_state, awaited_stream, INTEGER, NULL),
                                    SCALAR(call_state, awaited_order, UINT64, NULL),
                                    {0}};

static const field object_fields[] = {SCALAR(object_state, kind, ENUMERATION, wait_names),
                                      SCALAR(object_state, address, UINT64, NULL),
                                      SCALAR(object_state, name, TEXT, NULL),
                                      SCALAR(object_state, at, RECORD, location_fields),
                                      {0}};

static const field thread_fields[] = {
    SCALAR(thread_state, tid, INTEGER, NULL),
    SCALAR(thread_state, number, INTEGER, NULL),
    SCALAR(thread_state, running, BOOLEAN, NULL),
    SCALAR(thread_state, wait, RECORD, object_fields),
    SCALAR(thread_state, mutex, UINT64, NULL),
    SCALAR(thread_state, joined, INTEGER, NULL),
    SCALAR_AS("outside", thread_state, process_shared, BOOLEAN, NULL),
    SCALAR(thread_state, polling, BOOLEAN, NULL),
    SCALAR(thread_state, seconds, REAL, NULL),
    SCALAR(thread_state, timeout, REAL, NULL),
    SCALAR(thread_state, call, RECORD, call_fields),
    SCALAR(thread_state, python, RECORD, location_fields),
    SCALAR(thread_state, in_host_function, BOOLEAN, NULL),
    SCALAR(thread_state, in_host_node, BOOLEAN, NULL),
    SCALAR(thread_state, host_function, TEXT, NULL),
    SCALAR(thread_state, host_address, UINT64, NULL),
    SCALAR(thread_state, host_stream, INTEGER, NULL),
    SCALAR(thread_state, host_context, INTEGER, NULL),
    SCALAR(thread_state, host_seconds, REAL, NULL),
    ARRAY(thread_state, holds, hold_count, RECORD, object_fields, STATE_HOLDS),
    ARRAY(thread_state, signals, signal_count, UINT64, NULL, STATE_SIGNALS),
    {0}};

static const field stream_fields[] = {
    SCALAR(stream_state, id, INTEGER, NULL),         SCALAR(stream_state, traits, INTEGER, NULL),
    SCALAR(stream_state, pending, INTEGER, NULL),    SCALAR(stream_state, seconds, REAL, NULL),
    SCALAR(stream_state, head, RECORD, call_fields), {0}};

static const field hang_fields[] = {
    SCALAR(hang_state, pid, INTEGER, NULL),
    SCALAR_AS("patience", hang_state, hang_timeout, REAL, NULL),
    SCALAR(hang_state, hardware_queues, INTEGER, NULL),
    SCALAR(hang_state, uses_cuda, BOOLEAN, NULL),
    SCALAR(hang_state, has_handlers, BOOLEAN, NULL),
    SCALAR(hang_state, has_peers, BOOLEAN, NULL),
    SCALAR(hang_state, has_unseen_work, BOOLEAN, NULL),
    SCALAR(hang_state, stale, BOOLEAN, NULL),
    ARRAY(hang_state, threads, thread_count, RECORD, thread_fields, 0),
    ARRAY(hang_state, streams, stream_count, RECORD, stream_fields, 0),
    ARRAY(hang_state, loads, load_count, RECORD, call_fields, 0),
    {0}};

static const field site_stat_fields[] = {SCALAR(site_stat_state, kind, ENUMERATION, stat_names),
                                         SCALAR(site_stat_state, call, RECORD, call_fields),
                                         SCALAR(site_stat_state, other, RECORD, call_fields),
                                         SCALAR(site_stat_state, lock, RECORD, object_fields),
                                         SCALAR(site_stat_state, count, INTEGER, NULL),
                                         SCALAR(site_stat_state, rounds, INTEGER, NULL),
                                         SCALAR(site_stat_state, seconds, REAL, NULL),
                                         SCALAR(site_stat_state, busy, REAL, NULL),
                                         {0}};

static const field run_fields[] = {
    SCALAR(run_state, pid, INTEGER, NULL),
    SCALAR(run_state, copy_engines, INTEGER, NULL),
    SCALAR(run_state, copies_alone, REAL, NULL),
    SCALAR(run_state, kernels_alone, REAL, NULL),
    ARRAY_AS("tallies", run_state, site_stats, site_stat_count, RECORD, site_stat_fields, 0),
    {0}};

static json_t *write_record(const field *fields, const char *record);
static bool read_record(const field *fields, const json_t *json, char *record);

static json_t *write_value(const field *f, const void *at) {
    switch (f->type) {
    case INTEGER:
        return *(const int *)at ? json_integer(*(const int *)at) : NULL;
    case UINT64:
        return *(const uint64_t *)at ? json_integer((json_int_t) * (const uint64_t *)at) : NULL;
    case REAL:
        return *(const double *)at != 0 ? json_real(*(const double *)at) : NULL;
    case BOOLEAN:
        return *(const bool *)at ? json_true() : NULL;
    case TEXT:
        return text_json(*(const char *const *)at);
    case ENUMERATION:
        return *(const int *)at ? json_string(((const char *const *)f->detail)[*(const int *)at])
                                : NULL;
    default:
        return write_record(f->detail, at);
    }
}

static json_t *write_list(const field *f, const char *record) {
    const int count = *(const int *)(record + f->count_offset);
    const char *items = f->capacity ? record + f->offset : *(char *const *)(record + f->offset);
    json_t *list = count ? json_array() : NULL;

    for (int i = 0; i < count; i++)
        json_array_append_new(list, write_value(f, items + i * f->size));
    return list;
}

static json_t *write_record(const field *fields, const char *record) {
    json_t *object = NULL;

    for (const field *f = fields; f->name; f++) {
        json_t *value = f->size ? write_list(f, record) : write_value(f, record + f->offset);

        if (value && !object)
            object = json_object();
        if (value)
            json_object_set_new(object, f->name, value);
    }
    return object;
}

static bool read_choice(const char *const *names, const char *word, int *choice) {
    for (*choice = 0; word && names[*choice]; ++*choice)
        if (strcmp(names[*choice], word) == 0)
            return true;
    return false;
}

static bool read_value(const field *f, const json_t *json, void *at) {
    switch (f->type) {
    case INTEGER:
        *(int *)at = (int)json_integer_value(json);
        return json_is_integer(json);
    case UINT64:
        *(uint64_t *)at = (uint64_t)json_integer_value(json);
        return json_is_integer(json);
    case REAL:
        *(double *)at = json_number_value(json);
        return json_is_number(json);
    case BOOLEAN:
        *(bool *)at = json_is_true(json);
        return json_is_boolean(json);
    case TEXT:
        *(const char **)at = json_string_value(json);
        return json_is_string(json);
    case ENUMERATION:
        return read_choice(f->detail, json_string_value(json), at);
    default:
        return read_record(f->detail, json, at);
    }
}

static bool read_list(const field *f, const json_t *list, char *record) {
    const size_t count = json_array_size(list);
    char *items = record + f->offset;

    if (!f->capacity)
        items = *(char **)(record + f->offset) = calloc(count + 1, f->size);
    if (!items || !json_is_array(list) || (f->capacity && count > (size_t)f->capacity))
        return false;
    *(int *)(record + f->count_offset) = (int)count;
    for (size_t i = 0; i < count; i++)
        if (!read_value(f, json_array_get(list, i), items + i * f->size))
            return false;
    return true;
}

static bool read_record(const field *fields, const json_t *json, char *record) {
    size_t known = 0;

    for (const field *f = fields; f->name; f++) {
        const json_t *value = json_object_get(json, f->name);

        if (value &&
            !(f->size ? read_list(f, value, record) : read_value(f, value, record + f->offset)))
            return false;
        known += value != NULL;
    }
    return json_is_object(json) && known == json_object_size(json);
}

json_t *hang_state_write(const hang_state *state) {
    return write_record(hang_fields, (const char *)state);
}

json_t *run_state_write(const run_state *state) {
    return write_record(run_fields, (const char *)state);
}

json_t *location_write(const location *at) {
    return write_record(location_fields, (const char *)at);
}

bool hang_state_read(const json_t *json, hang_state *state) {
    *state = (hang_state){0};
    return read_record(hang_fields, json, (char *)state);
}

bool run_state_read(const json_t *json, run_state *state) {
    *state = (run_state){0};
    return read_record(run_fields, json, (char *)state);
}

void hang_state_free(hang_state *state) {
    free(state->threads);
    free(state->streams);
    free(state->loads);
}

void run_state_free(run_state *state) {
    free(state->site_stats);
}
