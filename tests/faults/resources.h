/* What the process holds beside its heap. */
#ifndef TESTS_FAULTS_RESOURCES_H
#define TESTS_FAULTS_RESOURCES_H

typedef struct resources {
    long threads, descriptors, driver_objects;
} resources;

resources resources_now(void);

/* What it holds more of than `before`, or NULL. It waits for threads that were joined, which the
 * kernel lists a little longer. */
const char *resources_leak(const resources *before);

#endif
