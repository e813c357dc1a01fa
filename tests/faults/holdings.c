/* Counts threads and descriptors in /proc. */
#include "holdings.h"

#include "base/os/clock.h"
#include "calls.h"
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

holdings holdings_now(void) {
    return (holdings){entries_of("/proc/self/task"), entries_of("/proc/self/fd"),
                      calls_live_objects()};
}

const char *holdings_leak(const holdings *before) {
    const int64_t deadline = fwr_deadline(FWR_SECONDS(10));
    holdings now;

    while ((now = holdings_now()).threads > before->threads) {
        if (fwr_now() > deadline)
            return "a thread";
        fwr_sleep(FWR_MS(1));
    }
    if (now.descriptors > before->descriptors)
        return "a descriptor";
    return now.driver_objects != before->driver_objects ? "an object of the driver" : NULL;
}
