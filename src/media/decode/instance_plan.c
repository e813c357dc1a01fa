/* Weighs parallel decoding against the time to open an instance and the memory of its frames. */
#include "media/decode/instance_plan.h"

#include "base/arith.h"
#include "media/decode/nvdec/caps.h"

enum {
    MIN_SEGMENT_FRAMES = 8,  /* on NVDEC, whose pipeline runs empty after each segment */
    MIN_FLUSHED_SEGMENT = 8, /* the shortest that is worth a costly flush, in open costs */
    MEMORY_DIVISOR = 8,      /* the instances' frames take at most 1/8 of the device's memory */
};

_Static_assert(FWR_MAX_DECODER_INSTANCES <= FWR_JPEG_MAX_CALLERS, "each instance is a caller");

/* Whether software decoding is quicker with several decoders than with one that has threads. */
static bool gains_from_instances(const AVCodecContext *codec) {
    return codec && codec->codec_descriptor &&
           codec->codec_descriptor->props & AV_CODEC_PROP_INTRA_ONLY &&
           !codec->active_thread_type && codec->codec_id != AV_CODEC_ID_RAWVIDEO;
}

/* Frames leave in order, so an instance keeps busy only if it can buffer a whole segment. Unless
 * the caller chose their number, each must also have more to decode than it costs to open. */
fwr_instance_plan fwr_plan_instances(const fwr_instance_plan_params *p) {
    const fwr_video_decoder *decoder = p->decoder;
    const int open_cost =
        p->nvdec && !p->engines_given ? fwr_nvdec_open_cost(decoder->codecpar) : 1;
    const int min_frames = p->nvdec ? MIN_SEGMENT_FRAMES : 1;
    fwr_instance_plan plan = {.instances = 1};
    int most = p->nvdec ? p->engines : 1;

    if (p->nvdec)
        plan.device_bytes = fwr_video_decoder_device_bytes(decoder, p->frame_bytes);
    else if (decoder->params.shared || gains_from_instances(decoder->codec))
        most = decoder->params.threads;
    if (p->nvjpeg) {
        const int wanted = fwr_jpeg_decoder_wanted_callers(p->nvjpeg);

        plan.device_bytes = FWR_JPEG_CALLER_FRAMES * p->frame_bytes;
        most = p->engines_given ? p->engines : wanted ? wanted : most;
    }
    if (!p->index || most < 2)
        return plan;

    int typical;
    const int frames = p->index->end - p->index->first;
    const int segments = fwr_index_split(
        p->index, min_frames, decoder->costly_flush ? MIN_FLUSHED_SEGMENT * open_cost : min_frames,
        &typical);

    /* A secondary's segment takes as many frames of the pool as the reference has meanwhile. */
    const int64_t output = p->output_frames >= 0 ? p->output_frames : frames;
    plan.frames_per_instance = (int)FWR_CLAMP(FWR_DIV_UP(typical * output, frames), 1, INT_MAX);
    const size_t affordable =
        p->device_memory / MEMORY_DIVISOR / (p->frame_bytes * (size_t)plan.frames_per_instance);

    /* A stream with a few short GOPs and one that is most of it gains nothing. */
    most = FWR_MIN(most, FWR_MIN(segments, FWR_DIV_UP(frames, typical)));
    most = FWR_MIN(most, FWR_CLAMP(frames / open_cost, 1, FWR_MAX_DECODER_INSTANCES));
    plan.instances = (int)FWR_CLAMP(affordable, 1, (size_t)most);
    return plan;
}
