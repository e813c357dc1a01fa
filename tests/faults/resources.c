/* Counts threads and descriptors in /proc. */
#include "resources.h"

#include "base/os/clock.h"
#include "driver_faults.h"
#include "support/test.h"

#include <dirent.h>

static long entries_of(const char *path) {
    DIR *folder = opendir(path);
    long count = 0;

    assert_non_null(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

resources resources_now(void) {
    return (resources){entries_of("/proc/self/task"), entries_of("/proc/self/fd"),
                       driver_live_objects()};
}

const char *resources_leak(const resources *before) {
    const int64_t deadline = fwr_deadline(FWR_SECONDS(10));
    resources now;

    while ((now = resources_now()).threads > before->threads) {
        if (fwr_now() > deadline)
            return "a thread";
        fwr_sleep(FWR_MS(1));
    }
    if (now.descriptors > before->descriptors)
        return "a descriptor";
    return now.driver_objects != before->driver_objects ? "an object of the driver" : NULL;
}
