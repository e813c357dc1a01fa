/* The process's resources other than the heap, for leak checks. */
#ifndef TESTS_FAULTS_RESOURCES_H
#define TESTS_FAULTS_RESOURCES_H

typedef struct resources {
    long threads, descriptors, driver_objects;
} resources;

resources resources_now(void);

/* The kind of resource that it has more of than `before`, or NULL. It waits for joined threads,
 * which the kernel lists a little longer. */
const char *resources_leak(const resources *before);

#endif
