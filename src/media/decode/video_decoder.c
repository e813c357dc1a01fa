/* Opens FFmpeg's decoders, and gives to software what NVDEC refuses. */
#include "media/decode/video_decoder.h"

#include "base/arith.h"
#include "media/ffmpeg/hwcontext.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/size_limit.h"

#include <libavutil/adler32.h>
#include <libavutil/pixdesc.h>

enum {
    LIVE_PIXELS = 1920 * 1088, /* one core decodes this much in real time */
    LIVE_THREADS = 4,
};

static bool offers_nvdec(const AVCodec *codec) {
    const AVCodecHWConfig *config;

    /* The "cuvid" wrappers parse for themselves, and cannot leave a frame unmapped. */
    for (int i = 0; !codec->wrapper_name && (config = avcodec_get_hw_config(codec, i)); i++) {
        if (config->device_type == AV_HWDEVICE_TYPE_CUDA)
            return true;
    }
    return false;
}

static const AVCodec *find_nvdec(enum AVCodecID id) {
    void *place = NULL;

    for (const AVCodec *codec; (codec = av_codec_iterate(&place));) {
        if (codec->id == id && av_codec_is_decoder(codec) && offers_nvdec(codec))
            return codec;
    }
    return NULL;
}

/* NVDEC's JPEG differs from software's, and gives 4:2:0 whatever the file has. */
bool fwr_nvdec_suits(enum AVCodecID codec) {
    return codec != AV_CODEC_ID_MJPEG && find_nvdec(codec);
}

/* What comes off NVDEC whole, in a format of ours. */
static bool survives_nvdec(const AVCodecContext *codec) {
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

    if (!survives_nvdec(codec)) {
        snprintf(d->refusal, sizeof d->refusal, "its pixels are %s", name ? name : "unknown");
    } else if ((codec->coded_width | codec->coded_height) & 1) {
        /* FFmpeg would look for the chroma plane one row too early. */
        snprintf(d->refusal, sizeof d->refusal, "its size is odd");
    } else if (!offered) {
        snprintf(d->refusal, sizeof d->refusal, "%.190s",
                 fwr_av_logged_error()[0] ? fwr_av_logged_error() : "its profile is not supported");
    } else {
        fwr_av_clear_error();
        return AV_PIX_FMT_CUDA;
    }
    /* Before the first picture it pays to start again, with threads. */
    return d->nvdec_ran ? software : AV_PIX_FMT_NONE;
}

/* A broken slice often shows only in the log: HEVC and JPEG never flag the frame, and H.264's flag
 * gets lost between its threads. Other errors are logged for healthy files too, so they do not
 * count. */
static void overhear(void *user, fwr_log_level level, const char *line) {
    static const char *const signs[] = {"error while decoding MB", "The cu_qp_delta",
                                        "CABAC_MAX_BIN", "overread "};
    fwr_source *footage = user;

    fwr_log_write(footage->log, level, "%s", line);
    for (int i = 0; i < FWR_COUNT(signs); i++) {
        if (strstr(line, signs[i]))
            fwr_source_warn_damaged(footage);
    }
}

/* Each thread that works on a frame of its own holds the picture back by one more. */
static void shorten_delay(AVCodecContext *codec) {
    if ((int64_t)codec->width * codec->height <= LIVE_PIXELS)
        codec->thread_type = FF_THREAD_SLICE;
    else
        codec->thread_count = FWR_MIN(codec->thread_count, LIVE_THREADS);
    if (codec->codec_id == AV_CODEC_ID_AV1)
        codec->flags |= AV_CODEC_FLAG_LOW_DELAY;
}

static fwr_status open_codec(fwr_video_decoder *d) {
    const fwr_source *f = d->footage;
    const enum AVCodecID id = f->video->codec_id;
    const AVCodec *codec = d->cuda ? find_nvdec(id) : avcodec_find_decoder(id);

    if (!codec)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "this FFmpeg has no decoder for the video of %s (%s); convert it to H.264",
                        f->recording.name, avcodec_get_name(id));
    d->codec = avcodec_alloc_context3(codec);
    if (!d->codec || avcodec_parameters_to_context(d->codec, f->video) < 0)
        return fwr_out_of_memory();

    fwr_av_attach_log(d->codec, &d->log);
    d->codec->pkt_timebase = f->time_base;
    d->codec->flags |= AV_CODEC_FLAG_UNALIGNED; /* or a crop on the left would be rounded */
    d->codec->thread_count = d->cuda ? 1 : d->threads;
    if (f->container.live)
        shorten_delay(d->codec);
    if (f->stills.count)
        d->codec->get_buffer2 = fwr_get_limited_buffer;
    d->costly_flush = d->cuda && f->syntax.h264;
    if (d->cuda) {
        d->codec->get_format = choose_format;
        d->codec->hw_device_ctx = av_buffer_ref(d->cuda);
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
                        avcodec_get_name(id), f->recording.name, fwr_av_error(code));
    return FWR_OK;
}

static fwr_status give_up_nvdec(fwr_video_decoder *d) {
    avcodec_free_context(&d->codec);
    av_buffer_unref(&d->cuda);
    d->stream = NULL;
    fwr_av_clear_error();
    return open_codec(d);
}

fwr_status fwr_video_decoder_open(fwr_video_decoder *d, fwr_source *footage, fwr_device *device,
                                  int threads) {
    d->log = (fwr_log){overhear, footage};
    d->footage = footage;
    d->threads = threads;
    d->waiting = av_packet_alloc();
    if (!d->waiting)
        return fwr_out_of_memory();

    if (device && !fwr_nvdec_suits(footage->video->codec_id)) {
        snprintf(d->refusal, sizeof d->refusal, "FFmpeg has no exact NVDEC decoder for it");
    } else if (device) {
        const fwr_status status = fwr_av_cuda_create(device, &d->cuda, &d->stream);

        if (status == FWR_ERR_UNSUPPORTED)
            snprintf(d->refusal, sizeof d->refusal, "%.190s", fwr_last_error());
        else
            FWR_TRY(status);
    }
    return open_codec(d);
}

fwr_status fwr_video_decoder_reopen(fwr_video_decoder *d) {
    d->nvdec_ran = d->draining = d->delivered = false;
    d->sequence_header = 0;
    av_packet_unref(d->waiting);
    if (d->cuda && !fwr_nvdec_suits(d->footage->video->codec_id))
        return give_up_nvdec(d);
    if (d->cuda)
        d->refusal[0] = '\0';
    avcodec_free_context(&d->codec);
    return open_codec(d);
}

void fwr_video_decoder_close(fwr_video_decoder *d) {
    avcodec_free_context(&d->codec);
    av_buffer_unref(&d->cuda);
    av_packet_free(&d->waiting);
}

/* After a jump into an open group, the first packets fail for no fault of the file. */
static fwr_status judge(fwr_video_decoder *d, int code) {
    if (d->cuda && (code == AVERROR_EXTERNAL || code == AVERROR(ENOMEM)))
        return fwr_fail(FWR_ERR_DEVICE, "NVDEC failed on %s: %s; try decoding it in software",
                        d->footage->recording.name, fwr_av_error(code));
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    if (code < 0 && d->delivered && !d->footage->stills.count)
        fwr_source_warn_damaged(d->footage);
    return FWR_OK;
}

/* FFmpeg keeps NVDEC when H.264's sequence header changes but its size does not, and then runs out
 * of surfaces if the new one has more references. A flush makes it count them again. */
static bool starts_new_sequence(fwr_video_decoder *d, const AVPacket *packet) {
    fwr_nal_facts facts = fwr_nal_inspect(&d->footage->syntax, packet->data, (size_t)packet->size);
    size_t size;
    const uint8_t *header = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);

    if (header && !facts.sequence_header)
        facts.sequence_header = av_adler32_update(1, header, size);
    if (!facts.entry || !facts.sequence_header || facts.sequence_header == d->sequence_header)
        return false;
    d->sequence_header = facts.sequence_header;
    return d->nvdec_ran && facts.resets;
}

fwr_status fwr_video_decoder_send(fwr_video_decoder *d, const AVPacket *packet) {
    if (packet && d->cuda && d->footage->syntax.h264 && starts_new_sequence(d, packet)) {
        if (av_packet_ref(d->waiting, packet) < 0)
            return fwr_out_of_memory();
        return judge(d, avcodec_send_packet(d->codec, NULL));
    }
    if (packet)
        atomic_fetch_add(&d->footage->counts.packets, 1);
    d->draining = !packet;

    int code = avcodec_send_packet(d->codec, packet);
    if (d->cuda && !d->nvdec_ran && d->refusal[0]) {
        FWR_TRY(give_up_nvdec(d));
        code = avcodec_send_packet(d->codec, packet);
    }
    d->nvdec_ran |= d->codec->hwaccel != NULL;
    return judge(d, code);
}

static fwr_status resume(fwr_video_decoder *d) {
    avcodec_flush_buffers(d->codec);
    atomic_fetch_add(&d->footage->counts.flushes, 1);

    const fwr_status status = fwr_video_decoder_send(d, d->waiting);
    av_packet_unref(d->waiting);
    return status;
}

fwr_status fwr_video_decoder_receive(fwr_video_decoder *d, AVFrame *frame) {
    fwr_video_decoder_release(d, frame);

    for (int code; (code = avcodec_receive_frame(d->codec, frame)) < 0;) {
        const bool empty = code == AVERROR(EAGAIN) || code == AVERROR_EOF;

        if (empty && d->waiting->data)
            FWR_TRY(resume(d));
        else if (empty)
            return d->draining || code == AVERROR_EOF ? FWR_END : FWR_TIMEOUT;
        else
            FWR_TRY(judge(d, code));
    }

    d->delivered = true;
    if (frame->format == AV_PIX_FMT_CUDA)
        atomic_fetch_add(&d->footage->counts.mapped, 1);
    return FWR_OK;
}

void fwr_video_decoder_release(fwr_video_decoder *d, AVFrame *frame) {
    if (frame->buf[0] && frame->format == AV_PIX_FMT_CUDA)
        atomic_fetch_add(&d->footage->counts.unmapped, 1);
    av_frame_unref(frame);
}

void fwr_video_decoder_flush(fwr_video_decoder *d) {
    avcodec_flush_buffers(d->codec);
    atomic_fetch_add(&d->footage->counts.flushes, 1);
    av_packet_unref(d->waiting);
    d->draining = false;
    d->delivered = false;
}
