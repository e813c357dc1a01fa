/* Busy times and percentiles, in fixed memory. */
#include "pipeline/run/meter.h"

#include "base/arith.h"

#include <math.h>

static int64_t busy_until(const fwr_meter *meter, int64_t now) {
    const int capacity = FWR_MAX(meter->capacity, 1);

    return meter->busy +
           FWR_MAX(now - meter->since, 0) * FWR_MIN(meter->active, capacity) / capacity;
}

void fwr_meter_set(fwr_meter *meter, int64_t now, int active) {
    meter->busy = busy_until(meter, now);
    meter->since = now;
    meter->active = active;
}

double fwr_meter_utilisation(const fwr_meter *meter, int64_t now, int64_t elapsed) {
    return elapsed > 0 ? FWR_MIN((double)busy_until(meter, now) / (double)elapsed, 1.0) : 0;
}

void fwr_histogram_add(fwr_histogram *histogram, int64_t nanoseconds) {
    const uint64_t value = (uint64_t)FWR_MAX(nanoseconds, 16);
    const int octave = 63 - __builtin_clzll(value);

    histogram->buckets[octave * 16 + (int)(value >> (octave - 4) & 15)]++;
    histogram->count++;
    histogram->longest = FWR_MAX(histogram->longest, nanoseconds);
}

int64_t fwr_histogram_percentile(const fwr_histogram *histogram, double share) {
    int64_t left = (int64_t)ceil(share * (double)histogram->count);

    for (int i = 0; left > 0 && i < FWR_COUNT(histogram->buckets); i++) {
        left -= histogram->buckets[i];
        if (left <= 0) {
            const int64_t middle = (int64_t)ldexp(16.5 + i % 16, i / 16 - 4);

            return FWR_MIN(middle, histogram->longest);
        }
    }
    return 0;
}
