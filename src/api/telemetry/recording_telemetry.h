/* What all the files of a recording have logged, on one clock. Each file is parsed once. */
#ifndef FWR_API_TELEMETRY_RECORDING_TELEMETRY_H
#define FWR_API_TELEMETRY_RECORDING_TELEMETRY_H

#include "api/telemetry/motion_data.h"
#include "camera/gps_track.h"
#include "pipeline/stage.h"

/* Times are seconds after the recording's first frame was taken. It must not move. */
typedef struct fwr_recording_telemetry {
    const fwr_stage *decoder;
    fwr_frame_clock clock;
    fwr_gps_track track;
    fwr_motion_data motion;
} fwr_recording_telemetry;

/* Of the files of a decode stage; a stream and a sequence of stills have none. Unless
 * `with_motion`, the motion data stays empty. The result must be freed even on failure. */
fwr_status fwr_recording_telemetry_read(fwr_recording_telemetry *r, const fwr_stage *decoder,
                                        bool with_motion, const fwr_log *log);

void fwr_recording_telemetry_free(fwr_recording_telemetry *r);

#endif
