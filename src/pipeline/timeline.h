/* The inside of a timeline. */
#ifndef FWR_PIPELINE_TIMELINE_H
#define FWR_PIPELINE_TIMELINE_H

#include "pipeline/shell.h"

#include <frameweir/job.h>

struct fwr_timeline {
    fwr_counter counter;
    fwr_device *device;
    char name[64];
};

/* Checks a caller's waits and signals, which must be on timelines of `device`. */
fwr_status fwr_party_terms_of(const fwr_device *device, const fwr_point *waits, size_t wait_count,
                              const fwr_point *signals, size_t signal_count, bool lends,
                              fwr_party_terms *terms);

#endif
