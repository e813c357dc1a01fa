/* Runs programs under `frameweir check`, many at a time, and verifies the reports. */
#ifndef TESTS_CHECK_RUNS_H
#define TESTS_CHECK_RUNS_H

#include "support/test.h"

#include <jansson.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* What a run must report. All that is not named must be absent, but for losses of overlap. */
typedef struct expectation {
    const char *arguments;
    const char *deadlock; /* its kinds, in the order of docs/hangs.md, with spaces between; it must
                             end the program */
    bool proven, may_stall, any_hazard;
    int hang_timeout;               /* 0 for 2 s */
    const char *withdrawn, *hazard; /* kinds too */
    const char *loss, *no_loss;     /* a kind that must be listed, or must not */
    const char *says[4];            /* parts of the text */
} expectation;

typedef struct run {
    expectation expected;
    const char *program, *name;
    const char *seen; /* a file that is made when a report names a held stream */
    int status;
    double first_report; /* seconds after the start */
    const char *output;
    json_t *report;
} run;

/* Zero-initialise it. */
typedef struct batch {
    run *runs;
    size_t count;
} batch;

void batch_add(batch *b, const char *program, const expectation *cases, size_t count);

/* Adds each case's fixed variant, which has "fixed" after its arguments and must be clean. */
void batch_add_fixed(batch *b, const char *program, const expectation *cases, size_t count);

/* Runs them, `concurrency` at a time; prints each one that is wrong, and then fails the test; frees
 * the batch. The reports are kept in $FWR_CHECK_REPORTS if that is set. */
void batch_run(batch *b, int concurrency);

/* Programs that are started after this call get the mock of the driver and of CUPTI. */
void use_mock_cuda(void);

/* The cases of programs/host_waits.cpp. */
void host_cases_add_hangs(batch *b, const char *program, bool every_wait);
void host_cases_add_correct(batch *b, const char *program);

#endif
