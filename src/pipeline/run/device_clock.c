/* Times fences against an epoch, a fence whose host time is known. */
#include "pipeline/run/device_clock.h"

#include "base/error.h"
#include "base/os/clock.h"

/* The driver gives intervals as floats, which beyond this no longer hold a microsecond. */
#define EPOCH_LIFETIME FWR_SECONDS(4)

fwr_status fwr_device_clock_start(fwr_device_clock *clock, fwr_device *device) {
    clock->device = device;
    FWR_TRY(device->ops->stream_create(device, false, &clock->stream));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_TIMED, &clock->epoch));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_TIMED, &clock->next_epoch));
    FWR_TRY(device->ops->fence_record(device, clock->epoch, clock->stream));
    clock->epoch_time = fwr_now();
    return FWR_OK;
}

void fwr_device_clock_stop(fwr_device_clock *clock) {
    fwr_device *device = clock->device;

    if (clock->next_epoch)
        device->ops->fence_destroy(device, clock->next_epoch);
    if (clock->epoch)
        device->ops->fence_destroy(device, clock->epoch);
    if (clock->stream)
        device->ops->stream_destroy(device, clock->stream);
}

static fwr_status renew(fwr_device_clock *clock) {
    fwr_device *device = clock->device;
    fwr_fence *old = clock->epoch;
    int64_t interval;

    if (!clock->renewing) {
        clock->renewing = fwr_now() - clock->epoch_time > EPOCH_LIFETIME;
        return clock->renewing ? device->ops->fence_record(device, clock->next_epoch, clock->stream)
                               : FWR_OK;
    }
    if (device->ops->fence_poll(device, clock->next_epoch) != FWR_OK)
        return FWR_OK;

    FWR_TRY(device->ops->fence_time(device, old, clock->next_epoch, &interval));
    clock->epoch = clock->next_epoch;
    clock->next_epoch = old;
    clock->epoch_time += interval;
    clock->renewing = false;
    return FWR_OK;
}

fwr_status fwr_device_clock_read(fwr_device_clock *clock, fwr_fence *fence, int64_t *time) {
    int64_t interval;

    FWR_TRY(clock->device->ops->fence_time(clock->device, clock->epoch, fence, &interval));
    *time = clock->epoch_time + interval;
    return renew(clock);
}
