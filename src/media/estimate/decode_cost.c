/* Opens an input as a decoder would, and decodes nothing. */
#include "media/estimate/decode_cost.h"

#include "base/arith.h"
#include "base/os/path.h"
#include "media/ffmpeg/log.h"
#include "media/input/source.h"

/* Seconds of one core: for a pixel of video or of a still, and for a byte of entropy-coded video.
 */
#define VIDEO_PIXEL 6e-9
#define VIDEO_BYTE 3e-7
#define STILL_PIXEL 6e-9

/* Seconds of video from a keyframe to the start of a range, in a camera's GOP. */
#define PRE_ROLL 2.0

static int refuse_frame(AVCodecContext *codec, AVFrame *frame, int flags) {
    (void)codec;
    (void)frame;
    (void)flags;
    return AVERROR_EXIT;
}

/* The demuxer does not know a still's size. Its decoder does once it asks for a frame, and is then
 * refused. */
static bool read_still_size(const fwr_source *s, fwr_decode_cost *cost) {
    const AVCodec *decoder = avcodec_find_decoder(s->video.codecpar->codec_id);
    AVCodecContext *codec = decoder ? avcodec_alloc_context3(decoder) : NULL;
    AVPacket *packet = av_packet_alloc();

    if (codec && packet) {
        fwr_av_attach_log(codec, NULL);
        codec->get_buffer2 = refuse_frame;
        if (avcodec_open2(codec, decoder, NULL) >= 0 &&
            fwr_image_sequence_read(&s->container.stills, 0, &s->flags.interrupted, packet) ==
                FWR_OK)
            (void)avcodec_send_packet(codec, packet);
        cost->width = codec->width;
        cost->height = codec->height;
    }
    av_packet_free(&packet);
    avcodec_free_context(&codec);
    return cost->width > 0 && cost->height > 0;
}

static bool estimate_stills(const fwr_source *s, fwr_decode_cost *cost) {
    if (!read_still_size(s, cost))
        return false;
    cost->threaded = cost->frames > 1;
    cost->core_seconds = (double)cost->frames * cost->width * cost->height * STILL_PIXEL;
    return true;
}

static bool estimate_video(const fwr_source *s, double start, fwr_decode_cost *cost) {
    const double rate = av_q2d(s->timing.frame_rate);
    const bool seeks = fwr_index_supports(s->video.codecpar) && s->container.sample_table;
    const double skipped = FWR_CLAMP(start, 0, seeks ? PRE_ROLL : FWR_MAX_SECONDS) * rate;
    const bool raw = s->video.codecpar->codec_id == AV_CODEC_ID_RAWVIDEO;
    const double frame_bytes = raw ? 0 : (double)s->container.size / (s->timing.seconds * rate);

    cost->width = s->video.codecpar->width;
    cost->height = s->video.codecpar->height;
    cost->threaded = true;
    cost->core_seconds = ((double)cost->frames + skipped) *
                         (VIDEO_PIXEL * cost->width * cost->height + VIDEO_BYTE * frame_bytes);
    return cost->width > 0 && cost->height > 0;
}

static bool estimate(fwr_source *s, const fwr_decoder_params *params, int64_t max_frames,
                     fwr_decode_cost *cost) {
    if (fwr_source_open(s, params, NULL) != FWR_OK || !s->container.seekable ||
        s->timing.seconds <= 0)
        return false;

    *cost = (fwr_decode_cost){.tracks = FWR_MAX(s->container.tracks, 1),
                              .frames = FWR_CLAMP(s->timing.frame_count, 1, max_frames)};
    return s->container.stills.count ? estimate_stills(s, cost)
                                     : estimate_video(s, params->start - params->offset, cost);
}

static bool can_be_read_twice(const fwr_decoder_params *params) {
    for (const char *const *then = params->then; then && *then; then++) {
        if (fwr_path_is_pipe(*then))
            return false;
    }
    if (fwr_input_bytes_are_set(&params->bytes))
        return params->bytes.size > 0;
    return params->url && !params->live && !fwr_path_is_pipe(params->url);
}

bool fwr_estimate_decode_cost(const fwr_decoder_params *params, int64_t max_frames,
                              fwr_decode_cost *cost) {
    if (!can_be_read_twice(params))
        return false;

    fwr_source source = {0};
    const fwr_log *outer = fwr_av_enter(NULL);
    const bool known = estimate(&source, params, max_frames, cost);

    fwr_source_close(&source);
    fwr_av_leave(outer);
    return known;
}
