/* How a file is shared out among several decoders. */
#include "base/arith.h"
#include "media/decode/nvdec_caps.h"
#include "media/decode/stage_internal.h"

#include <libavutil/hwcontext.h>

enum {
    SOFTWARE_WAYS = 8,    /* for codecs that have no threads of their own */
    SHORTEST_STRETCH = 8, /* frames; each stretch ends with its decoder running empty */
    REOPENED_STRETCH = 8, /* openings; the shortest stretch that is worth a costly flush */
    LOOK_AHEAD_SHARE = 8, /* the ways' frames take at most one part in this of the card's memory */
    /* For each frame NVDEC has a surface to decode into, one to map, and about as much again. */
    SURFACE_COPIES = 3,
};

static size_t nvdec_bytes(const fwr_decoder *d) {
    const AVBufferRef *frames = d->way[0].decoder.codec->hw_frames_ctx;
    const int surfaces = frames ? ((const AVHWFramesContext *)frames->data)->initial_pool_size : 0;

    return fwr_frame_bytes(&d->stage.video.format) * (size_t)surfaces * SURFACE_COPIES;
}

/* Whether software is quicker as several decoders than as one with threads. */
static bool software_splits(const fwr_decoder *d) {
    const AVCodecContext *codec = d->way[0].decoder.codec;

    return codec->codec_descriptor && codec->codec_descriptor->props & AV_CODEC_PROP_INTRA_ONLY &&
           !codec->active_thread_type && codec->codec_id != AV_CODEC_ID_RAWVIDEO;
}

/* Frames leave in order, so a way keeps busy only if it has room for a whole stretch. Unless the
 * caller chose their number, there are only ways that have more to do than to open. */
void fwr_decoder_plan_instances(fwr_decoder *d, int engines, bool chosen) {
    fwr_index *index = d->footage.index;
    const int opening = d->nvdec && !chosen ? fwr_nvdec_opening_cost(d->footage.video) : 1;
    const int shortest = d->nvdec ? SHORTEST_STRETCH : 1;
    int ways = d->nvdec ? engines : 1;

    if (d->nvdec)
        d->stage.device_bytes = nvdec_bytes(d);
    else if (software_splits(d))
        ways = FWR_MIN(d->threads, SOFTWARE_WAYS);
    if (!index || ways < 2 || d->footage.live.on)
        return;

    int usual;
    const int frames = index->end - index->first;
    const int stretches = fwr_index_split(
        index, shortest, d->way[0].decoder.costly_flush ? REOPENED_STRETCH * opening : shortest,
        &usual);
    /* A follower's stretch takes as many places in the pool as the leader has frames meanwhile. */
    const int64_t given = d->footage.leader ? d->footage.frame_count : frames;
    const int places = (int)FWR_CLAMP(FWR_DIV_UP(usual * given, frames), 1, INT_MAX);
    const size_t way_bytes = fwr_frame_bytes(&d->stage.video.format) * (size_t)places;
    const size_t affordable = d->stage.device->info.memory / LOOK_AHEAD_SHARE / way_bytes;

    /* A stream with a few short groups and one that is most of it gains nothing. */
    ways = FWR_MIN(ways, FWR_MIN(stretches, FWR_DIV_UP(frames, usual)));
    ways = FWR_MIN(ways, FWR_CLAMP(frames / opening, 1, FWR_MAX_DECODER_INSTANCES));
    d->stage.channels = (int)FWR_CLAMP(affordable, 1, (size_t)ways);
    d->stage.frames_per_channel = places;
}
