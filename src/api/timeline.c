/* The public functions on timelines. */
#include "pipeline/sync/timeline.h"
#include "api/job.h"
#include "base/error.h"
#include "base/os/clock.h"
#include "base/params.h"
#include "device/device.h"
#include "pipeline/sync/deferred.h"

enum {
    DEFAULT_PENDING = 16,
    MAX_PENDING = 4096,
};

static fwr_status create(fwr_device *device, const fwr_timeline_params *given,
                         fwr_timeline **timeline) {
    fwr_timeline_params params;

    if (!device)
        return fwr_fail(FWR_ERR_USAGE, "the device is NULL; open one with fwr_device_open()");
    FWR_TRY(fwr_device_check_process(device));
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    if (params.max_pending < 0 || params.max_pending > MAX_PENDING)
        return fwr_fail(FWR_ERR_USAGE, "a timeline's max_pending is 0 to %d", MAX_PENDING);

    params.name = params.name ? params.name : "unnamed";
    params.max_pending = params.max_pending ? params.max_pending : DEFAULT_PENDING;
    return fwr_timeline_open(device, &params, timeline);
}

fwr_timeline *fwr_timeline_create(fwr_device *device, const fwr_timeline_params *params) {
    fwr_timeline *timeline = NULL;

    return create(device, params, &timeline) == FWR_OK ? timeline : NULL;
}

static fwr_status check(const fwr_timeline *timeline) {
    if (!timeline)
        return fwr_fail(FWR_ERR_USAGE, "the timeline is NULL");
    return fwr_device_check_process(fwr_timeline_device(timeline));
}

fwr_status fwr_timeline_destroy(fwr_timeline *timeline) {
    if (!timeline)
        return FWR_OK;
    FWR_TRY(check(timeline));
    return fwr_timeline_close(timeline);
}

uint64_t fwr_timeline_value(fwr_timeline *timeline) {
    return timeline && check(timeline) == FWR_OK ? fwr_timeline_read(timeline) : 0;
}

fwr_status fwr_timeline_signal(fwr_timeline *timeline, uint64_t value) {
    FWR_TRY(check(timeline));
    fwr_timeline_raise(timeline, value);
    return FWR_OK;
}

fwr_status fwr_timeline_signal_after(fwr_timeline *timeline, uint64_t value, void *stream) {
    fwr_participant_args args;

    FWR_TRY(check(timeline));
    FWR_TRY(fwr_participant_args_of(fwr_timeline_device(timeline), NULL, 0,
                                    &(fwr_point){timeline, value}, 1, false, &args));
    return fwr_deferred_add(timeline, NULL, stream, &args);
}

static fwr_status args_of_wait(fwr_timeline *timeline, uint64_t value, int priority,
                               const fwr_point *signals, size_t signal_count,
                               fwr_participant_args *args) {
    FWR_TRY(check(timeline));
    FWR_TRY(fwr_check_priority(priority));
    return fwr_participant_args_of(fwr_timeline_device(timeline), &(fwr_point){timeline, value}, 1,
                                   signals, signal_count, true, args);
}

fwr_status fwr_timeline_wait(fwr_timeline *timeline, uint64_t value, const fwr_wait_params *given,
                             fwr_timeout timeout) {
    const int64_t deadline = fwr_deadline(timeout);
    fwr_wait_params params;
    fwr_participant_args args;

    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    FWR_TRY(
        args_of_wait(timeline, value, params.priority, params.signals, params.signal_count, &args));
    return fwr_timeline_await(timeline, params.priority, &args, deadline);
}

fwr_status fwr_timeline_defer(fwr_timeline *timeline, uint64_t value,
                              const fwr_defer_params *given) {
    fwr_defer_params params;
    fwr_participant_args args;

    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    if (!params.launch)
        return fwr_fail(FWR_ERR_USAGE, "a deferred launch needs its function; set launch");
    FWR_TRY(
        args_of_wait(timeline, value, params.priority, params.signals, params.signal_count, &args));
    return fwr_deferred_add(timeline, &params, params.stream, &args);
}
