/* Real video: the sample forest/dual.mp4, looped, and pipelines that read it. */
#ifndef BENCH_CLIP_H
#define BENCH_CLIP_H

#include "picture.h"

#define CLIP_WIDTH 3840
#define CLIP_HEIGHT 1920
#define CLIP_GOP 30 /* the sample's length: one GOP */
#define CLIP_FRAMES 900
#define CLIP_FRAME_SECONDS (1001 / 30000.0)

/* The tolerance between the output of two devices. */
#define CLIP_SAME_PICTURE ((tolerance){.min_psnr = 45, .max_error = 255})

/* The path of a file of samples/forest, which the caller frees. Skips the benchmark if it is
 * absent. */
char *clip_sample_path(const char *name);

/* That sample looped by stream copy to `frames` frames, a multiple of CLIP_GOP. The file is made
 * once in a run. */
const char *clip_looped(const char *name, int frames, bool audio);

/* The same for dual.mp4, without audio. */
const char *clip_path(int frames);

typedef fwr_port *clip_filter(fwr_pipeline *pipeline, fwr_port *source);

clip_filter clip_stitch; /* with the sample's own rig */
clip_filter clip_halve;

typedef struct clip_plan {
    const char *path;
    clip_filter *filter; /* may be NULL */
    fwr_memory memory;   /* of the output */
    bool planar;         /* the output is I420 rather than NV12 */
    size_t memory_cap;
    bool on_demand;
} clip_plan;

typedef struct clip_reader {
    fwr_pipeline *pipeline;
    fwr_port *output;
    fwr_memory memory;
    int64_t pts; /* of the last frame pulled */
} clip_reader;

clip_reader clip_open(fwr_device *device, const clip_plan *plan);

/* Pulls `count` frames, whose timestamps must rise, and returns the last, still held. */
fwr_frame *clip_pull(clip_reader *reader, int count);

/* Releases the frame, and returns a copy. */
picture clip_take(const clip_reader *reader, fwr_frame *frame);

/* Releases the frame, and checks it. */
void clip_expect(const clip_reader *reader, fwr_frame *frame, const picture *reference,
                 tolerance allowed);

/* Checks that no frame is left. */
void clip_expect_end(const clip_reader *reader);

/* Frame `index` of the sample through the filter, decoded in software and filtered on the CPU. */
picture clip_reference(clip_filter *filter, int index);

#endif
