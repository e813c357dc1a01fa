/* Appends to growable byte buffers. */
#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *fwr_bytes_extend(fwr_bytes *bytes, size_t size) {
    if (!bytes->failed && size >= bytes->capacity - bytes->size) {
        const size_t capacity = 2 * bytes->size + size + 1;
        char *larger = realloc(bytes->data, capacity);

        bytes->failed = !larger;
        if (larger) {
            bytes->data = larger;
            bytes->capacity = capacity;
        }
    }
    if (bytes->failed)
        return NULL;

    bytes->size += size;
    bytes->data[bytes->size] = '\0';
    return bytes->data + bytes->size - size;
}

void fwr_bytes_add(fwr_bytes *bytes, const void *data, size_t size) {
    char *end = fwr_bytes_extend(bytes, size);

    if (end && size)
        memcpy(end, data, size);
}

void fwr_bytes_print(fwr_bytes *bytes, const char *format, ...) {
    va_list args;
    char *text;

    va_start(args, format);
    const int length = vasprintf(&text, format, args);
    va_end(args);

    if (length < 0) {
        bytes->failed = true;
        return;
    }
    fwr_bytes_add(bytes, text, (size_t)length);
    free(text);
}

void fwr_bytes_add_field(fwr_bytes *bytes, const void *data, size_t size) {
    fwr_bytes_add(bytes, &size, sizeof size);
    fwr_bytes_add(bytes, data, size);
}

void fwr_bytes_add_text_field(fwr_bytes *bytes, const char *text) {
    fwr_bytes_add_field(bytes, text, strlen(text));
}

bool fwr_bytes_equal(const fwr_bytes *a, const fwr_bytes *b) {
    return a->size == b->size && (a->size == 0 || !memcmp(a->data, b->data, a->size));
}

void fwr_bytes_free(fwr_bytes *bytes) {
    free(bytes->data);
    *bytes = (fwr_bytes){0};
}
