/* What must hold of telemetry whatever the bytes were, for the seeded test and for libFuzzer. */
#ifndef TESTS_TELEMETRY_PROPERTIES_H
#define TESTS_TELEMETRY_PROPERTIES_H

#include "memory.h"

/* A good input of a few kilobytes, one of several for each parser. The caller frees it. */
fwr_bytes good_input(parser_id parser, uint64_t *random);

/* Aborts, after saying why, unless the telemetry keeps the promises of its header. */
void check_promises(const fwr_telemetry *t);

/* Parses the bytes under two caps on memory, and checks each result. Returns whether they were
 * read without a fault. */
bool check_parser(parser_id parser, const uint8_t *data, size_t size);

#endif
