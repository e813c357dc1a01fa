/* Decides how many decoder instances share a file, and splits its index into segments for them. */
#ifndef FWR_MEDIA_DECODE_INSTANCE_PLAN_H
#define FWR_MEDIA_DECODE_INSTANCE_PLAN_H

#include "codec/jpeg/decoder.h"
#include "media/decode/video_decoder.h"
#include "media/input/frame_index.h"

#define FWR_MAX_DECODER_INSTANCES 24

typedef struct fwr_instance_plan_params {
    const fwr_video_decoder *decoder; /* the first instance's, which has decoded a frame */
    bool nvdec;                       /* that frame was a surface */
    const fwr_jpeg_decoder *nvjpeg;   /* the first instance's, if the GPU decodes the stills */
    int engines;                      /* the most instances on NVDEC, or if given on nvJPEG */
    bool engines_given;               /* by the caller, so the cost of opening them is ignored */
    fwr_index *index;                 /* NULL if the input is not to be split */
    int64_t output_frames;            /* that a secondary input gives for the range; else -1 */
    size_t frame_bytes, device_memory;
} fwr_instance_plan_params;

typedef struct fwr_instance_plan {
    int instances;
    int frames_per_instance; /* of the output pool; 0 if the index was not split */
    size_t device_bytes;     /* that NVDEC or nvJPEG takes for each instance */
} fwr_instance_plan;

fwr_instance_plan fwr_plan_instances(const fwr_instance_plan_params *params);

#endif
