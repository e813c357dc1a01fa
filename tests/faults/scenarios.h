/* Short runs that between them use every kind of stage, written as a careful user would. */
#ifndef TESTS_FAULTS_SCENARIOS_H
#define TESTS_FAULTS_SCENARIOS_H

#include "support/driver.h"

typedef struct run_result {
    fwr_status status; /* of the first call that failed */
    char message[1024];
    uint64_t digest; /* of what came out */
} run_result;

/* Neither asserts anything, and both free all that they made. With `abort_early`, the pipeline is
 * aborted as soon as it has started, and its status is FWR_CANCELLED. */
typedef void scenario(fwr_device *device, bool abort_early, run_result *result);

/* Makes their input. */
void scenarios_prepare(void);

/* A clip with audio is decoded, stitched, filtered, run through a user's kernel and encoded. */
scenario run_file_to_file;

/* The caller's buffers go through a user's kernel to a host stage that may drop and to an output,
 * with a timeline, descriptors, statistics and a trace. */
scenario run_memory_to_memory;

#endif
