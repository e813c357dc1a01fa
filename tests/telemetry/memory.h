/* Runs a parser on bytes in memory, and compares its result with the motion of formats.h. */
#ifndef TESTS_TELEMETRY_MEMORY_H
#define TESTS_TELEMETRY_MEMORY_H

#include "formats.h"

#include "camera/telemetry.h"

typedef enum parser_id {
    INSTA360,
    GOPRO_HEADER,
    GPMF, /* a track, with a packet a second */
    GPMF_DUMP,
    DJI,   /* a track, at 25 Hz */
    CAMM,  /* a track, at 1 kHz, in a file made at FIRST_UTC */
    RICOH, /* RDTA, RDTB, RDTG and RDTL, as the packets of a track */
    GCSV,
    PARSERS,
} parser_id;

/* The caller owns the finished telemetry. NULL if the parser refuses the bytes. Each view is a
 * block of its own that the next one frees, so that AddressSanitizer sees any read outside it. */
fwr_telemetry *parse_within(parser_id parser, const void *data, size_t size, size_t max_memory);

/* The same with memory to spare. It frees the bytes, and fails the test on a refusal. */
fwr_telemetry *parse(parser_id parser, fwr_bytes *bytes);

/* The series has `count` samples, `period` apart from `start`, and each shows the true motion. */
void assert_series(const fwr_telemetry *t, fwr_series_kind kind, size_t count, double start,
                   double period);

/* Every sample of the series shows the true motion at its time. */
void assert_true_motion(const fwr_telemetry *t, fwr_series_kind kind);

/* The lens's parameter as text, such as "1,2.5". */
const char *lens_parameter(const fwr_telemetry *t, int lens, const char *name);

#define assert_near(value, expected, tolerance) \
    check_near(value, expected, tolerance, #value, __FILE__, __LINE__)

void check_near(double value, double expected, double tolerance, const char *what, const char *file,
                int line);

#endif
