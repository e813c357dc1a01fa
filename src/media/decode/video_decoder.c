/* Tries NVDEC's parser, then FFmpeg's hwaccel, and then software. */
#include "media/decode/video_decoder.h"

#include "base/arith.h"
#include "media/decode/nvdec/pool.h"
#include "media/decode/tiff.h"
#include "media/ffmpeg/hwcontext.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/size_limit.h"

#include <libavutil/adler32.h>
#include <libavutil/avstring.h>
#include <libavutil/hwcontext.h>
#include <libavutil/pixdesc.h>

enum {
    LOW_DELAY_PIXELS = 1920 * 1088, /* one core decodes this much in real time */
    LOW_DELAY_THREADS = 4,
    /* For each frame the hwaccel has a surface to decode into, one to map, and about as much again.
     */
    SURFACE_COPIES = 3,
};

static bool has_cuda_hwaccel(const AVCodec *codec) {
    const AVCodecHWConfig *config;

    /* The "cuvid" wrappers parse for themselves, and cannot leave a frame unmapped. */
    for (int i = 0; !codec->wrapper_name && (config = avcodec_get_hw_config(codec, i)); i++) {
        if (config->device_type == AV_HWDEVICE_TYPE_CUDA)
            return true;
    }
    return false;
}

static const AVCodec *find_nvdec(enum AVCodecID id) {
    void *iterator = NULL;

    for (const AVCodec *codec; (codec = av_codec_iterate(&iterator));) {
        if (codec->id == id && av_codec_is_decoder(codec) && has_cuda_hwaccel(codec))
            return codec;
    }
    return NULL;
}

/* NVDEC's JPEG differs from software's, and gives 4:2:0 whatever the file has. */
bool fwr_nvdec_supports(enum AVCodecID codec) {
    return codec != AV_CODEC_ID_MJPEG && find_nvdec(codec);
}

/* The pixel formats that NVDEC outputs without loss, in a format that our pools have. */
static bool is_nvdec_format(const AVCodecContext *codec) {
    switch (codec->sw_pix_fmt) {
    case AV_PIX_FMT_YUV420P:
    case AV_PIX_FMT_YUVJ420P:
    case AV_PIX_FMT_YUV420P10:
        return true;
    case AV_PIX_FMT_YUV444P:
        return codec->codec_id == AV_CODEC_ID_HEVC;
    default:
        return false;
    }
}

/* FFmpeg asks for each new sequence, and again without CUDA in the list if NVDEC failed to open. */
static enum AVPixelFormat choose_format(AVCodecContext *codec, const enum AVPixelFormat *formats) {
    fwr_video_decoder *d = codec->opaque;
    const char *name = av_get_pix_fmt_name(codec->sw_pix_fmt);
    enum AVPixelFormat software = AV_PIX_FMT_NONE;
    bool offered = false;

    for (; *formats != AV_PIX_FMT_NONE; formats++) {
        offered |= *formats == AV_PIX_FMT_CUDA;
        if (!(av_pix_fmt_desc_get(*formats)->flags & AV_PIX_FMT_FLAG_HWACCEL))
            software = *formats;
    }

    if (!is_nvdec_format(codec)) {
        snprintf(d->fallback_reason, sizeof d->fallback_reason, "its pixels are %s",
                 name ? name : "unknown");
    } else if ((codec->coded_width | codec->coded_height) & 1) {
        /* FFmpeg would look for the chroma plane one row too early. */
        snprintf(d->fallback_reason, sizeof d->fallback_reason, "its size is odd");
    } else if (!offered) {
        snprintf(d->fallback_reason, sizeof d->fallback_reason, "%.190s",
                 fwr_av_logged_error()[0] ? fwr_av_logged_error() : "its profile is not supported");
    } else {
        fwr_av_clear_error();
        return AV_PIX_FMT_CUDA;
    }
    /* Before the first frame it pays to reopen the codec, with threads. */
    return d->nvdec_ran ? software : AV_PIX_FMT_NONE;
}

/* A corrupt slice often shows only in the log: HEVC and JPEG never flag the frame, and H.264's flag
 * gets lost between its threads. Other errors are logged for healthy files too, so they do not
 * count. */
static void forward_codec_log(void *user, fwr_log_level level, const char *line) {
    static const char *const symptoms[] = {"error while decoding MB", "The cu_qp_delta",
                                           "CABAC_MAX_BIN"};
    fwr_input_log *log = ((fwr_video_decoder *)user)->params.context.log;

    fwr_log_write(log->sink, level, "%s", line);
    /* A picture's data ran out. Elsewhere in a line the word is about metadata, such as an SEI. */
    if (av_strstart(line, "FFmpeg: overread ", NULL))
        fwr_input_log_damaged(log);
    for (int i = 0; i < FWR_COUNT(symptoms); i++) {
        if (strstr(line, symptoms[i]))
            fwr_input_log_damaged(log);
    }
}

/* Each frame thread adds one frame of latency. */
static void set_low_delay(AVCodecContext *codec) {
    if ((int64_t)codec->width * codec->height <= LOW_DELAY_PIXELS)
        codec->thread_type = FF_THREAD_SLICE;
    else
        codec->thread_count = FWR_MIN(codec->thread_count, LOW_DELAY_THREADS);
    if (codec->codec_id == AV_CODEC_ID_AV1)
        codec->flags |= AV_CODEC_FLAG_LOW_DELAY;
}

/* Neither FFmpeg's own VP8 and VP9 decoders nor NVDEC read WebM's alpha. */
static bool needs_libvpx(const fwr_video_decoder *d) {
    const enum AVCodecID id = d->codecpar->codec_id;

    return d->params.side_alpha && (id == AV_CODEC_ID_VP8 || id == AV_CODEC_ID_VP9);
}

static bool may_use_nvdec(const fwr_video_decoder *d) {
    return !needs_libvpx(d) && fwr_nvdec_supports(d->codecpar->codec_id);
}

static const AVCodec *find_codec(const fwr_video_decoder *d) {
    const enum AVCodecID id = d->codecpar->codec_id;

    if (needs_libvpx(d))
        return avcodec_find_decoder_by_name(id == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
    return d->hw_device ? find_nvdec(id) : avcodec_find_decoder(id);
}

static fwr_status open_codec(fwr_video_decoder *d) {
    const fwr_video_decoder_params *p = &d->params;
    const char *name = p->context.log->name;
    const enum AVCodecID id = d->codecpar->codec_id;
    const AVCodec *codec = find_codec(d);

    if (!codec && needs_libvpx(d))
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "cannot decode the alpha of %s, since this FFmpeg has no libvpx; use one "
                        "that was built with --enable-libvpx",
                        name);
    if (!codec)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "this FFmpeg has no decoder for the video of %s (%s); convert it to H.264",
                        name, avcodec_get_name(id));
    d->codec = avcodec_alloc_context3(codec);
    if (!d->codec || avcodec_parameters_to_context(d->codec, d->codecpar) < 0)
        return fwr_out_of_memory();

    fwr_av_attach_log(d->codec, &d->codec_log);
    d->codec->pkt_timebase = p->time_base;
    d->codec->flags |= AV_CODEC_FLAG_UNALIGNED; /* or a crop on the left would be rounded */
    d->codec->thread_count = d->hw_device || p->shared ? 1 : p->threads;
    if (p->low_delay)
        set_low_delay(d->codec);
    if (p->stills)
        d->codec->get_buffer2 = fwr_get_limited_buffer;
    d->costly_flush = d->hw_device && p->syntax.h264;
    if (d->hw_device) {
        d->codec->get_format = choose_format;
        d->codec->hw_device_ctx = av_buffer_ref(d->hw_device);
        if (!d->codec->hw_device_ctx)
            return fwr_out_of_memory();
#ifdef AV_HWACCEL_FLAG_UNSAFE_OUTPUT
        /* Or FFmpeg would copy each surface into a pool that grows. */
        d->codec->hwaccel_flags |= AV_HWACCEL_FLAG_UNSAFE_OUTPUT;
#endif
    }

    const int code = avcodec_open2(d->codec, codec, NULL);
    if (code < 0)
        return fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_INPUT,
                        "cannot decode the %s video of %s: %s; check that the file is whole",
                        avcodec_get_name(id), name, fwr_av_error(code));
    return FWR_OK;
}

/* Closing NVDEC takes longer than opening it. */
static void close_codec(fwr_video_decoder *d) {
    fwr_nvdec_parser_close(&d->parser);
    if (d->codec && d->codec->hwaccel)
        fwr_nvdec_pool_free_codec(d->device, &d->codec);
    avcodec_free_context(&d->codec);
}

static void release_hw_device(fwr_video_decoder *d) {
    av_buffer_unref(&d->hw_device);
    d->stream = NULL;
}

static fwr_status fall_back_to_software(fwr_video_decoder *d) {
    close_codec(d);
    release_hw_device(d);
    fwr_av_clear_error();
    return open_codec(d);
}

static fwr_status set_codecpar(fwr_video_decoder *d, const AVCodecParameters *codecpar) {
    d->params.codecpar = d->codecpar;
    return avcodec_parameters_copy(d->codecpar, codecpar) < 0 ? fwr_out_of_memory() : FWR_OK;
}

static void reset_stream_state(fwr_video_decoder *d) {
    d->nvdec_ran = d->draining = d->has_output = false;
    d->sps_checksum = 0;
    av_packet_unref(d->pending);
}

static fwr_status attach(fwr_video_decoder *d, const fwr_video_decoder_params *params) {
    d->params = *params;
    FWR_TRY(set_codecpar(d, params->codecpar));

    if (d->device && !may_use_nvdec(d)) {
        snprintf(d->fallback_reason, sizeof d->fallback_reason, "%s",
                 needs_libvpx(d) ? "it has alpha" : "FFmpeg has no exact NVDEC decoder for it");
        release_hw_device(d);
    } else if (d->device && !d->hw_device) {
        const fwr_status status = fwr_av_cuda_create(d->device, &d->hw_device, &d->stream);

        if (status == FWR_ERR_UNSUPPORTED)
            snprintf(d->fallback_reason, sizeof d->fallback_reason, "%.190s", fwr_last_error());
        else
            FWR_TRY(status);
    }
    if (!d->hw_device || !params->indexed || !fwr_nvdec_parser_supports(d->device, d->codecpar))
        return open_codec(d);

    d->costly_flush = false;
    return fwr_nvdec_parser_open(&(fwr_nvdec_parser_params){.device = d->device,
                                                            .codecpar = d->codecpar,
                                                            .hw_device = d->hw_device,
                                                            .stream = d->stream,
                                                            .interrupted = params->interrupted},
                                 &d->parser);
}

fwr_status fwr_video_decoder_open(fwr_video_decoder *d, fwr_device *device,
                                  const fwr_video_decoder_params *params) {
    d->codec_log = (fwr_log){forward_codec_log, d};
    d->device = device;
    d->codecpar = avcodec_parameters_alloc();
    d->pending = av_packet_alloc();
    if (!d->codecpar || !d->pending)
        return fwr_out_of_memory();
    return attach(d, params);
}

/* Freeing the codec joins its threads, which use the context. */
void fwr_video_decoder_detach(fwr_video_decoder *d) {
    close_codec(d);
    reset_stream_state(d);
    d->fallback_reason[0] = '\0';
    d->params = (fwr_video_decoder_params){0};
}

fwr_status fwr_video_decoder_reopen(fwr_video_decoder *d, const fwr_video_decoder_params *params) {
    fwr_video_decoder_detach(d);
    return attach(d, params);
}

fwr_status fwr_video_decoder_reconfigure(fwr_video_decoder *d, const AVCodecParameters *codecpar) {
    close_codec(d);
    FWR_TRY(set_codecpar(d, codecpar));
    d->params.syntax = fwr_nal_syntax_of(d->codecpar);
    reset_stream_state(d);
    if (d->hw_device && !may_use_nvdec(d))
        return fall_back_to_software(d);
    if (d->hw_device)
        d->fallback_reason[0] = '\0';
    return open_codec(d);
}

void fwr_video_decoder_close(fwr_video_decoder *d) {
    close_codec(d);
    release_hw_device(d);
    avcodec_parameters_free(&d->codecpar);
    av_packet_free(&d->pending);
}

/* After a seek into an open GOP, the first packets fail for no fault of the file. */
static fwr_status check_result(fwr_video_decoder *d, int code) {
    if (d->hw_device && (code == AVERROR_EXTERNAL || code == AVERROR(ENOMEM)))
        return fwr_fail(FWR_ERR_DEVICE, "NVDEC failed on %s: %s; try decoding it in software",
                        d->params.context.log->name, fwr_av_error(code));
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    if (code < 0 && d->has_output && !d->params.stills)
        fwr_input_log_damaged(d->params.context.log);
    return FWR_OK;
}

/* FFmpeg keeps NVDEC when H.264's SPS changes but its size does not, and then runs out of surfaces
 * if the new one has more references. A flush makes it count them again. */
static bool starts_new_sequence(fwr_video_decoder *d, const AVPacket *packet) {
    fwr_nal_info nal = fwr_nal_inspect(&d->params.syntax, packet->data, (size_t)packet->size);
    size_t size;
    const uint8_t *header = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);

    if (header && !nal.sps_checksum)
        nal.sps_checksum = av_adler32_update(1, header, size);
    if (!nal.random_access || !nal.sps_checksum || nal.sps_checksum == d->sps_checksum)
        return false;
    d->sps_checksum = nal.sps_checksum;
    return d->nvdec_ran && nal.idr;
}

static fwr_status check_parser_result(fwr_video_decoder *d, fwr_status status) {
    if (status == FWR_ERR_INPUT)
        return check_result(d, AVERROR_INVALIDDATA);
    if (status == FWR_ERR_DEVICE)
        return fwr_fail(status, "NVDEC failed on %s: %s; try decoding it in software",
                        d->params.context.log->name, fwr_last_error());
    return status;
}

/* What the parser refuses is left to FFmpeg, from this packet on. */
static fwr_status send_to_parser(fwr_video_decoder *d, const AVPacket *packet) {
    const fwr_input_log *log = d->params.context.log;
    const fwr_status status = fwr_nvdec_parser_send(d->parser, packet);

    if (status == FWR_ERR_UNSUPPORTED) {
        fwr_debug(log->sink, "%s gets no decoder from the pool: %s", log->name, fwr_last_error());
        return open_codec(d);
    }
    if (packet)
        atomic_fetch_add(&d->params.context.counts->packets, 1);
    d->draining = !packet;
    d->nvdec_ran |= status == FWR_OK;
    return check_parser_result(d, status);
}

fwr_status fwr_video_decoder_send(fwr_video_decoder *d, const AVPacket *packet) {
    if (!d->codec)
        FWR_TRY(send_to_parser(d, packet));
    if (!d->codec)
        return FWR_OK;

    if (packet && d->codecpar->codec_id == AV_CODEC_ID_TIFF &&
        fwr_tiff_is_jpeg(packet->data, (size_t)packet->size))
        return fwr_fail(
            FWR_ERR_UNSUPPORTED,
            "cannot decode %s: FFmpeg does not read JPEG-compressed TIFF; save it with LZW, "
            "Deflate or no compression",
            d->params.context.log->name);
    if (packet && d->hw_device && d->params.syntax.h264 && starts_new_sequence(d, packet)) {
        if (av_packet_ref(d->pending, packet) < 0)
            return fwr_out_of_memory();
        return check_result(d, avcodec_send_packet(d->codec, NULL));
    }
    if (packet)
        atomic_fetch_add(&d->params.context.counts->packets, 1);
    d->draining = !packet;

    int code = avcodec_send_packet(d->codec, packet);
    if (d->hw_device && !d->nvdec_ran && d->fallback_reason[0]) {
        FWR_TRY(fall_back_to_software(d));
        code = avcodec_send_packet(d->codec, packet);
    }
    d->nvdec_ran |= d->codec->hwaccel != NULL;
    return check_result(d, code);
}

void fwr_video_decoder_set_recovered(fwr_video_decoder *d) {
    if (d->codec && d->params.syntax.h264)
        d->codec->flags2 |= AV_CODEC_FLAG2_SHOW_ALL;
}

static fwr_status flush_and_send_pending(fwr_video_decoder *d) {
    avcodec_flush_buffers(d->codec);
    atomic_fetch_add(&d->params.context.counts->flushes, 1);

    const fwr_status status = fwr_video_decoder_send(d, d->pending);
    av_packet_unref(d->pending);
    return status;
}

static fwr_status receive_from_codec(fwr_video_decoder *d, AVFrame *frame) {
    for (int code; (code = avcodec_receive_frame(d->codec, frame)) < 0;) {
        const bool empty = code == AVERROR(EAGAIN) || code == AVERROR_EOF;

        if (empty && d->pending->data)
            FWR_TRY(flush_and_send_pending(d));
        else if (empty)
            return d->draining || code == AVERROR_EOF ? FWR_END : FWR_TIMEOUT;
        else
            FWR_TRY(check_result(d, code));
    }
    return FWR_OK;
}

fwr_status fwr_video_decoder_receive(fwr_video_decoder *d, AVFrame *frame) {
    fwr_video_decoder_release(d, frame);

    const fwr_status status = d->parser ? fwr_nvdec_parser_receive(d->parser, frame) : FWR_TIMEOUT;
    if (status != FWR_TIMEOUT)
        FWR_TRY(check_parser_result(d, status));
    else if (d->codec)
        FWR_TRY(receive_from_codec(d, frame));
    else
        return d->draining ? FWR_END : FWR_TIMEOUT;

    d->has_output = true;
    if (frame->format == AV_PIX_FMT_CUDA)
        atomic_fetch_add(&d->params.context.counts->mapped, 1);
    return FWR_OK;
}

void fwr_video_decoder_release(fwr_video_decoder *d, AVFrame *frame) {
    if (frame->buf[0] && frame->format == AV_PIX_FMT_CUDA)
        atomic_fetch_add(&d->params.context.counts->unmapped, 1);
    av_frame_unref(frame);
}

enum AVPixelFormat fwr_video_decoder_stored_format(const fwr_video_decoder *d) {
    return d->codec ? d->codec->sw_pix_fmt : fwr_nvdec_parser_stored_format(d->parser);
}

size_t fwr_video_decoder_device_bytes(const fwr_video_decoder *d, size_t frame_bytes) {
    if (!d->codec)
        return fwr_nvdec_parser_device_bytes(d->parser);

    const AVBufferRef *frames = d->codec->hw_frames_ctx;
    const int surfaces = frames ? ((const AVHWFramesContext *)frames->data)->initial_pool_size : 0;
    return frame_bytes * (size_t)surfaces * SURFACE_COPIES;
}

void fwr_video_decoder_flush(fwr_video_decoder *d) {
    if (d->parser)
        fwr_nvdec_parser_flush(d->parser);
    if (d->codec) {
        avcodec_flush_buffers(d->codec);
        d->codec->flags2 &= ~AV_CODEC_FLAG2_SHOW_ALL;
    }
    atomic_fetch_add(&d->params.context.counts->flushes, 1);
    av_packet_unref(d->pending);
    d->draining = false;
    d->has_output = false;
}
