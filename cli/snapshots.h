/* A few frames of each lens in host memory, for calibration. They are decoded on the CPU, which for
 * so few is quicker than opening NVDEC, and gives every device the same rig. */
#ifndef CLI_SNAPSHOTS_H
#define CLI_SNAPSHOTS_H

#include "camera.h"

#define MAX_SNAPSHOTS 6

/* Starts zeroed. */
typedef struct snapshots {
    int frames;
    fwr_image images[MAX_SNAPSHOTS * FWR_MAX_INPUTS]; /* as fwr_rig_calibrate() takes them */
    void *pixels[MAX_SNAPSHOTS * FWR_MAX_INPUTS];
    fwr_rational frame_rate; /* of the first lens */
    int64_t frames_left;     /* likewise, in the last stretch that was asked for; 0 if unknown */
    char error[1024];
} snapshots;

/* Whether an input is gone once it has been read. */
bool snapshots_use_up(const camera *c, const invocation *inv);

typedef struct stretch {
    double start, duration; /* seconds; a duration of 0 reaches to the end */
    int count;              /* frames to take, if there are as many */
    int every;              /* from one of them to the next */
} stretch;

/* Adds frames of a stretch, up to MAX_SNAPSHOTS in all. Prints nothing but the warnings of `log`,
 * which may be NULL; a failure's message is in `error`. */
fwr_status snapshots_take(snapshots *s, const camera *c, const invocation *inv, const fwr_log *log,
                          stretch wanted);

/* Takes the first frames of the job's own decoders instead, which uses nothing up. */
fwr_status snapshots_peek(snapshots *s, const camera *c, const invocation *inv,
                          fwr_port *const *lenses);

void snapshots_free(snapshots *s);

#endif
