/* Holds a recording's motion data against its pictures. */
#ifndef FWR_API_PANORAMA_MOTION_CHECK_H
#define FWR_API_PANORAMA_MOTION_CHECK_H

#include "api/panorama/tracked_frames.h"
#include "api/telemetry/motion_data.h"
#include "motion/imu_calibration.h"

/* Calibrates on the first frames that turn enough, whatever the job's range is. `seconds` is the
 * recording's length. A heading that is `locked` drifts with the bias, so more frames are taken for
 * it. Of a fused log's two readings, the better becomes `log`. */
fwr_status fwr_check_motion_data(const fwr_track_request *request, fwr_motion_data *data,
                                 double seconds, bool locked, fwr_imu_calibration *result);

/* Whether the log shows any shake within the recording. */
bool fwr_motion_data_shakes(const fwr_motion_data *data, double seconds);

#endif
