/* The blend stage's state, and the parts that its files contribute. */
#ifndef FWR_STAGES_STITCH_BLEND_BLENDER_H
#define FWR_STAGES_STITCH_BLEND_BLENDER_H

#include "pipeline/stage.h"
#include "stages/stitch/blend/launches.h"
#include "stages/stitch/blend/survey.h"

typedef struct fwr_blender {
    fwr_stage stage;
    fwr_stage *inner;
    fwr_survey survey; /* until it is on the device */
    fwr_pixel_format pixel;
    fwr_rational time_base;

    fwr_blend_plan plan; /* whose arrays are parts of `block` */
    void *block;
    /* Of one frame each, since steps run one after another. */
    fwr_pool pools[FWR_RIG_MAX_LENSES];
    fwr_frame *corrected[FWR_RIG_MAX_LENSES];

    /* On the CUDA device. */
    fwr_module *module;
    fwr_launch *launches; /* with all but the frames and the time filled in */
    int launch_count;
} fwr_blender;

fwr_coding fwr_blend_coding_of(const fwr_format *format);
void fwr_blend_describe_planes(const fwr_coding *coding, const fwr_image *image,
                               fwr_yuv_planes *planes);

void fwr_blend_cpu_run(fwr_device *device, fwr_blend_args *job);
void fwr_blend_cpu_tone(const fwr_device *device, fwr_blend_args *job);

fwr_status fwr_blend_cuda_prepare(fwr_blender *blender);
void fwr_blend_cuda_record(const fwr_blender *blender, const fwr_blend_args *job,
                           fwr_launch *launches);

/* Instead, around an inner stage that queues its own work. */
fwr_status fwr_blend_cuda_launch(const fwr_blender *blender, const fwr_blend_args *job,
                                 fwr_stream *stream);

#endif
