/* A recording's motion data, from all of its files or from an outside log. */
#ifndef FWR_API_TELEMETRY_MOTION_DATA_H
#define FWR_API_TELEMETRY_MOTION_DATA_H

#include "camera/telemetry.h"
#include "motion/attitude.h"
#include "motion/frame_clock.h"

/* It starts with only a name and a clock. Times count from the recording's first frame, or from an
 * outside log's start. */
typedef struct fwr_motion_data {
    const char *name; /* of its first file; borrowed */
    fwr_imu_log log;
    /* A fused log once more, for attitudes that rotate the world's axes to the sensor's. */
    fwr_imu_log inverse_log;
    fwr_imu_model guess;
    bool has_axes;          /* the guess has those of the camera's model */
    bool outside;           /* the log has a clock of its own */
    fwr_frame_clock *clock; /* of the recording; borrowed */
} fwr_motion_data;

/* Call it for each file in turn, once the clock has its frames. The first was taken at `start`. */
fwr_status fwr_motion_data_add_file(fwr_motion_data *data, const fwr_telemetry *t, double start);

/* Fills empty data from a log, which must have a gyroscope. `path` becomes its name. */
fwr_status fwr_motion_data_read_outside(fwr_motion_data *data, const char *path,
                                        const fwr_log *log);

static inline bool fwr_motion_data_is_empty(const fwr_motion_data *data) {
    return !data->log.rates.size && !data->log.accelerations.size;
}

void fwr_motion_data_free(fwr_motion_data *data);

#endif
