/* Turns a caller's points on timelines into the scheduler's terms. */
#include "pipeline/timeline.h"

#include "base/error.h"

_Static_assert(FWR_MAX_POINTS <= FWR_MAX_MARKS, "the scheduler holds every point of a job");

static fwr_status marks_of(const fwr_device *device, const fwr_point *points, size_t count,
                           bool lends, fwr_mark_terms *marks) {
    if (count > FWR_MAX_POINTS || (count > 0 && !points))
        return fwr_fail(FWR_ERR_USAGE,
                        "give up to %d waits and as many signals, each with its array",
                        FWR_MAX_POINTS);

    for (size_t i = 0; i < count; i++) {
        if (!points[i].timeline || points[i].timeline->device != device)
            return fwr_fail(FWR_ERR_USAGE,
                            "a timeline is NULL or of another device; make it on the "
                            "device that uses it");
        marks[i] = (fwr_mark_terms){&points[i].timeline->counter, points[i].value, lends};
    }
    return FWR_OK;
}

fwr_status fwr_party_terms_of(const fwr_device *device, const fwr_point *waits, size_t wait_count,
                              const fwr_point *signals, size_t signal_count, bool lends,
                              fwr_party_terms *terms) {
    FWR_TRY(marks_of(device, waits, wait_count, lends, terms->waits));
    FWR_TRY(marks_of(device, signals, signal_count, false, terms->signals));
    terms->wait_count = (int)wait_count;
    terms->signal_count = (int)signal_count;
    return FWR_OK;
}
