/* Builds strings, and sanitises them for JSON and for a terminal. */
#include "text.h"

#include "base/redact.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void text_add(text *t, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(t->chars + t->length, sizeof t->chars - t->length, format, arguments);
    va_end(arguments);
    t->length += strlen(t->chars + t->length);
}

void text_add_location(text *t, const location *at, const char *obvious) {
    const bool plain = !at->function || (obvious && strcmp(at->function, obvious) == 0) ||
                       (at->file && strcmp(at->function, "main") == 0);

    if (at->file)
        text_add(t, " at %s:%d", basename(at->file), at->line);
    else if (at->binary)
        text_add(t, " at %s", at->binary);
    if (!plain)
        text_add(t, " (%s)", at->function);
}

void text_add_object(text *t, const object_state *object) {
    static const char *const nouns[WAIT_KINDS] = {
        [WAIT_MUTEX] = "the mutex",
        [WAIT_READ_LOCK] = "a read lock on",
        [WAIT_WRITE_LOCK] = "a write lock on",
        [WAIT_SPIN_LOCK] = "the spin lock",
        [WAIT_ONCE] = "the one-time call",
        [WAIT_CONDITION] = "the condition variable",
        [WAIT_SEMAPHORE] = "the semaphore",
        [WAIT_BARRIER] = "the barrier",
        [WAIT_FUTEX] = "the future, latch or atomic",
    };

    if (object->kind == WAIT_GIL) {
        text_add(t, "the GIL");
        return;
    }
    text_add(t, "%s ", nouns[object->kind] ? nouns[object->kind] : "the object");
    if (object->name)
        text_add(t, "`%s`", object->name);
    else
        text_add(t, "%#" PRIx64, object->address);
}

json_t *text_json(const char *chars) {
    char *copy = chars ? strdup(chars) : NULL;

    if (!copy)
        return NULL;
    fwr_redact(copy, strlen(copy) + 1, false);
    fwr_make_printable(copy, false);

    json_t *value = json_string(copy);
    free(copy);
    return value;
}

const char *text_name(const char *name) {
    return name && name[0] ? name : "(unnamed)";
}
