/* A user kernel that copies grey frames, and can be told to crash on one. */
#ifndef TESTS_FAULTS_CRASH_KERNEL_H
#define TESTS_FAULTS_CRASH_KERNEL_H

#include "support/driver.h"

#define NEVER_CRASH (-1)

/* Its name is "crash_kernel". On the CPU device, its function fails instead of crashing. */
fwr_port *add_crash_kernel(fwr_pipeline *p, fwr_port *source, long long crash_at);

#endif
