/* A recording's motion data, from all of its files or from an outside log. */
#ifndef FWR_API_PANORAMA_MOTION_DATA_H
#define FWR_API_PANORAMA_MOTION_DATA_H

#include "motion/attitude.h"
#include "motion/frame_clock.h"
#include "pipeline/stage.h"

/* It starts zeroed. Times count from the recording's first frame, or from an outside log's start.
 */
typedef struct fwr_motion_data {
    const char *name; /* of its first file; borrowed */
    fwr_imu_log log;
    /* A fused log once more, for attitudes that rotate the world's axes to the sensor's. */
    fwr_imu_log inverse_log;
    fwr_imu_model guess;
    bool has_axes; /* the guess has those of the camera's model */
    bool outside;  /* the log has a clock of its own */
    fwr_frame_clock clock;
} fwr_motion_data;

/* `decoder` reads the first lens from files. `outside` is NULL or the path of a log, which must
 * have a gyroscope. The data must be freed even on failure. */
fwr_status fwr_motion_data_read(fwr_motion_data *data, const fwr_stage *decoder,
                                const char *outside, const fwr_log *log);

static inline bool fwr_motion_data_is_empty(const fwr_motion_data *data) {
    return !data->log.rates.size && !data->log.accelerations.size;
}

void fwr_motion_data_free(fwr_motion_data *data);

#endif
