/* Runs the frameweir command from a shell, as a user would, in the scratch folder. */
#ifndef TESTS_CLI_COMMAND_H
#define TESTS_CLI_COMMAND_H

#include "support/test.h"

/* In these lines `frameweir` is the command under test, and $DEVICE is the option for the device.
 */
test_result shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Must succeed; returns what it printed. */
const char *must(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `line` must end with `status`, say each of the other arguments, and change no file. */
#define assert_refused(status, line, ...) \
    check_refusal(status, line, (const char *[]){__VA_ARGS__, NULL})

void check_refusal(int status, const char *line, const char *const *parts);

/* ffprobe's "key=value" lines for `entries`, such as "stream=width,height". */
const char *probe(const char *file, const char *entries);

/* The frames that a decoder finds in the file. */
int count_frames(const char *file);

/* In decibels, over all frames of two files. */
double psnr_between(const char *a, const char *b);

/* A value of a JSON file as text, by a path of keys such as "frames.admitted". */
const char *json_value(const char *file, const char *path);

#endif
