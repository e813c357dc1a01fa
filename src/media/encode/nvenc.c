/* Passes a pool's device frames to NVENC. The limits are those of FFmpeg's nvenc.c, 5.1 to 9.0. */
#include "media/encode/nvenc.h"

#include "base/arith.h"
#include "media/ffmpeg/hwcontext.h"
#include "media/ffmpeg/log.h"

#include <libavutil/hwcontext.h>
#include <libavutil/opt.h>

#include <string.h>

enum {
    MAX_REGISTERED = 64, /* device pointers that FFmpeg caches; also its limit of surfaces */
    MAX_B_FRAMES = 7     /* that a preset may choose */
};

const enum AVPixelFormat fwr_nvenc_pixels[] = {AV_PIX_FMT_NV12, AV_PIX_FMT_P010LE,
                                               AV_PIX_FMT_YUV444P, AV_PIX_FMT_NONE};

bool fwr_is_nvenc(const AVCodec *encoder) {
    return encoder->wrapper_name && !strcmp(encoder->wrapper_name, "nvenc");
}

fwr_status fwr_nvenc_attach(AVCodecContext *codec, fwr_device *device) {
    AVBufferRef *cuda = NULL;
    fwr_stream *stream;

    if (!fwr_device_is_cuda(device))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "it needs the CUDA device");
    FWR_TRY(fwr_av_cuda_create(device, &cuda, &stream));

    /* The frames context only describes the pool's frames: nothing is ever allocated from it. */
    codec->hw_frames_ctx = av_hwframe_ctx_alloc(cuda);
    av_buffer_unref(&cuda);
    if (!codec->hw_frames_ctx)
        return fwr_out_of_memory();

    AVHWFramesContext *frames = (AVHWFramesContext *)codec->hw_frames_ctx->data;
    frames->format = AV_PIX_FMT_CUDA;
    frames->sw_format = codec->pix_fmt;
    frames->width = codec->width;
    frames->height = codec->height;
    codec->sw_pix_fmt = codec->pix_fmt;
    codec->pix_fmt = AV_PIX_FMT_CUDA;

    return fwr_av_require(av_hwframe_ctx_init(codec->hw_frames_ctx));
}

/* Past the session limit, older drivers answer "out of memory" and newer ones "incompatible client
 * key". */
const char *fwr_nvenc_explain(const char *message) {
    if (strstr(message, "unsupported device"))
        return "the GPU has no NVENC";
    if (!strstr(message, "OpenEncodeSessionEx"))
        return message;
    if (strstr(message, "incompatible client key"))
        return "GeForce's limit on concurrent NVENC sessions is reached (end another encode)";
    if (strstr(message, "out of memory"))
        return "GeForce's limit on concurrent NVENC sessions is reached, or the GPU's memory is "
               "full (end another encode)";
    return message;
}

/* Opening replaces the "surfaces" option with the number in use, whatever the user, the preset,
 * B-frames and look-ahead made of it. Each held frame takes a surface, and FFmpeg fetches a packet
 * before the last one is taken. The result is at least 1, since frames are released by reference.
 */
int fwr_nvenc_held_frames(const AVCodecContext *codec) {
    int64_t surfaces;

    if (av_opt_get_int(codec->priv_data, "surfaces", 0, &surfaces) < 0 || surfaces < 1)
        surfaces = MAX_REGISTERED;
    return (int)FWR_MAX(surfaces - 1, 1);
}

int fwr_nvenc_reorder_depth(const AVCodecContext *codec) {
    if (!codec->has_b_frames || codec->codec_id == AV_CODEC_ID_AV1)
        return 0;
    return codec->max_b_frames > 0 ? codec->max_b_frames : MAX_B_FRAMES;
}

void fwr_nvenc_check_pool(const fwr_pool *pool, const fwr_log *log) {
    if (pool->count > MAX_REGISTERED)
        fwr_warn(log,
                 "NVENC is fed from %d frames and keeps only %d registered, which slows it; lower "
                 "rc-lookahead, bf or surfaces",
                 pool->count, MAX_REGISTERED);
}

static void release(void *frame, uint8_t *data) {
    (void)data;
    fwr_release(frame);
}

fwr_status fwr_nvenc_wrap(const AVCodecContext *codec, fwr_frame *frame, AVFrame *av_frame) {
    av_frame->format = AV_PIX_FMT_CUDA;
    av_frame->hw_frames_ctx = av_buffer_ref(codec->hw_frames_ctx);
    if (av_frame->hw_frames_ctx)
        av_frame->buf[0] =
            av_buffer_create(frame->image.data[0], 0, release, frame, AV_BUFFER_FLAG_READONLY);
    if (av_frame->buf[0])
        return FWR_OK;

    fwr_release(frame);
    return fwr_out_of_memory();
}
