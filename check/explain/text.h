/* A fixed-size string builder for the sentences of a report. */
#ifndef CHECK_EXPLAIN_TEXT_H
#define CHECK_EXPLAIN_TEXT_H

#include "state.h"

/* Zero-initialise it. What does not fit is truncated. */
typedef struct text {
    char chars[2048];
    size_t length;
} text;

void text_add(text *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds " at app.cu:26 (draw)", or as much as is known. The function is left out if it is main, or
 * is `obvious`. */
void text_add_location(text *t, const location *at, const char *obvious);

/* Adds "the mutex `surface`". */
void text_add_object(text *t, const object_state *object);

/* Names come from the program, and may hold any bytes: this turns control characters and what is
 * not UTF-8 into '?', and redacts URLs. NULL gives NULL. */
json_t *text_json(const char *chars);

/* `name`, or a word for one that is not known. */
const char *text_name(const char *name);

#endif
