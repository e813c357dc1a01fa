/* The parser's three callbacks. A packet is marked as one whole picture, so it is decoded within
 * the call that parses it, and that gives its surface the packet's PTS. The parser's own timestamps
 * are not used, since it deals them out in rising order. */
#include "media/decode/nvdec/parser.h"

#include "base/arith.h"
#include "base/first_error.h"
#include "media/decode/nvdec/pool.h"
#include "media/decode/nvdec/sequence.h"
#include "media/decode/nvdec/sps.h"
#include "media/ffmpeg/nal.h"

#include <libavutil/hwcontext.h>

enum {
    /* Pictures that are queued behind the one being mapped, which keeps the engine busy. */
    DISPLAY_DELAY = 2,
    SPARE_SURFACES = DISPLAY_DELAY + 2,
    MAX_READY = 2 * FWR_CUVID_MAX_SURFACES, /* those of two sequences */
};

/* A frame whose first buffer is the loan of its decoder. Once mapped, it has a second. */
typedef struct picture {
    AVFrame *frame;
    int surface;
} picture;

struct fwr_nvdec_parser {
    fwr_nvdec_parser_params params;
    const fwr_cuvid *cuvid;
    fwr_fence *fence;
    void *handle; /* NULL until the first packet after a flush */

    /* The current sequence. */
    fwr_cuvid_format format;
    fwr_nvdec_shape shape;
    enum AVPixelFormat stored_format;
    AVFrame *model;    /* its frames' properties; NULL before the first */
    AVBufferRef *loan; /* its data is the fwr_nvdec_session */

    /* The packet that is being parsed. */
    const AVPacket *packet;
    fwr_nal_syntax syntax;
    fwr_bytes annex_b, sps;
    bool has_picture;
    fwr_first_error error; /* of the callbacks */

    AVFrame *decoded[FWR_CUVID_MAX_SURFACES]; /* by surface, until they are displayed */
    picture ready[MAX_READY];                 /* in display order */
    int ready_count;
};

static fwr_nvdec_session *session_of(const AVBufferRef *loan) {
    return (fwr_nvdec_session *)loan->data;
}

static void end_loan(void *opaque, uint8_t *session) {
    (void)opaque;
    fwr_nvdec_pool_release((fwr_nvdec_session *)session);
}

/* The pixel formats that NVDEC outputs without loss, in a format that our pools have. */
static enum AVPixelFormat surface_format(fwr_nvdec_kind kind) {
    if (kind.chroma == FWR_CUVID_420 && kind.depth == 8)
        return AV_PIX_FMT_NV12;
    if (kind.chroma == FWR_CUVID_420 && kind.depth == 10)
        return AV_PIX_FMT_P010;
    if (kind.chroma == FWR_CUVID_444 && kind.depth == 8 && kind.codec == FWR_CUVID_HEVC)
        return AV_PIX_FMT_YUV444P;
    return AV_PIX_FMT_NONE;
}

static int codec_of(const fwr_nvdec_parser *p) {
    return p->params.codecpar->codec_id == AV_CODEC_ID_HEVC ? FWR_CUVID_HEVC : FWR_CUVID_H264;
}

static fwr_nvdec_shape shape_of(const fwr_nvdec_parser *p, const fwr_sps *sps) {
    return (fwr_nvdec_shape){.kind = {codec_of(p), (int)sps->chroma, (int)sps->luma_depth},
                             .width = (int)sps->width,
                             .height = (int)sps->height};
}

static fwr_status check_sequence(const fwr_nvdec_parser *p, const fwr_sps *sps) {
    const fwr_nvdec_shape shape = shape_of(p, sps);

    if (sps->crop_origin)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "it is cropped on the left or at the top");
    if (sps->fields || sps->chroma_depth != sps->luma_depth || (sps->width | sps->height) & 1 ||
        surface_format(shape.kind) == AV_PIX_FMT_NONE)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "its format is not for NVDEC's parser");
    return fwr_nvdec_pool_check(p->params.device, &shape);
}

/* It allocates no frames, but tells their format and lets them be downloaded. */
static fwr_status add_frames_context(const fwr_nvdec_parser *p, AVFrame *model) {
    model->hw_frames_ctx = av_hwframe_ctx_alloc(p->params.hw_device);
    if (!model->hw_frames_ctx)
        return fwr_out_of_memory();

    AVHWFramesContext *frames = (AVHWFramesContext *)model->hw_frames_ctx->data;
    frames->format = model->format = AV_PIX_FMT_CUDA;
    frames->sw_format = surface_format(p->shape.kind);
    frames->width = p->shape.width;
    frames->height = p->shape.height;
    if (av_hwframe_ctx_init(model->hw_frames_ctx) < 0)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "FFmpeg cannot describe its surfaces");
    return FWR_OK;
}

static fwr_status describe_sequence(fwr_nvdec_parser *p, const fwr_cuvid_format *f) {
    av_frame_free(&p->model);
    AVFrame *model = p->model = av_frame_alloc();

    if (!model)
        return fwr_out_of_memory();
    FWR_TRY(fwr_sequence_describe(p->params.codecpar, p->packet, &p->annex_b, model));
    if (model->width > f->right - f->left || model->height > f->bottom - f->top)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "FFmpeg and NVDEC disagree on its size");

    p->stored_format = model->format;
    return add_frames_context(p, model);
}

/* Frames of the sequence before keep their own decoder until they are gone. */
static fwr_status borrow_decoder(fwr_nvdec_parser *p) {
    const fwr_nvdec_session *old = p->loan ? session_of(p->loan) : NULL;
    fwr_nvdec_session *session;

    if (old && old->width == p->shape.width && old->height == p->shape.height &&
        fwr_nvdec_shape_fits(&p->shape, &old->most))
        return FWR_OK;
    av_buffer_unref(&p->loan);
    FWR_TRY(fwr_nvdec_pool_acquire(p->params.device, &p->shape, p->params.interrupted, &session));

    p->loan = av_buffer_create((uint8_t *)session, sizeof *session, end_loan, NULL,
                               AV_BUFFER_FLAG_READONLY);
    if (p->loan)
        return FWR_OK;
    fwr_nvdec_pool_release(session);
    return fwr_out_of_memory();
}

static fwr_status begin_sequence(fwr_nvdec_parser *p, const fwr_cuvid_format *f) {
    const fwr_sps sps = {.width = f->coded_width,
                         .height = f->coded_height,
                         .chroma = f->chroma,
                         .luma_depth = f->luma_depth_minus_8 + 8U,
                         .chroma_depth = f->chroma_depth_minus_8 + 8U,
                         .fields = !f->progressive,
                         .crop_origin = f->left || f->top};

    FWR_TRY(check_sequence(p, &sps));
    if (!p->packet || f->min_surfaces > FWR_CUVID_MAX_SURFACES)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "its sequence is not for NVDEC's parser");

    p->shape = shape_of(p, &sps);
    p->shape.surfaces = FWR_MIN(f->min_surfaces + SPARE_SURFACES, FWR_CUVID_MAX_SURFACES);
    if (memcmp(f, &p->format, sizeof *f) != 0) {
        p->format = (fwr_cuvid_format){0};
        FWR_TRY(describe_sequence(p, f));
        p->format = *f;
    }

    const fwr_status status = borrow_decoder(p);
    return status == FWR_OK || status == FWR_CANCELLED ? status : FWR_ERR_UNSUPPORTED;
}

static int on_sequence(void *user, fwr_cuvid_format *format) {
    fwr_nvdec_parser *p = user;

    if (p->error.status == FWR_OK)
        fwr_first_error_keep(&p->error, begin_sequence(p, format));
    return p->error.status == FWR_OK ? p->shape.surfaces : 0;
}

static void unmap(void *opaque, uint8_t *data) {
    AVBufferRef *loan = opaque;

    fwr_nvdec_session_unmap(session_of(loan), data);
    av_buffer_unref(&loan);
}

static fwr_status map(const fwr_nvdec_parser *p, const picture *pic) {
    AVFrame *frame = pic->frame;
    fwr_nvdec_session *session = session_of(frame->buf[0]);
    fwr_nvdec_mapping mapping;

    if (frame->buf[1])
        return FWR_OK;
    FWR_TRY(fwr_nvdec_session_map(session, pic->surface, p->params.stream, &mapping));

    AVBufferRef *loan = av_buffer_ref(frame->buf[0]);
    if (loan)
        frame->buf[1] = av_buffer_create(mapping.data, 0, unmap, loan, AV_BUFFER_FLAG_READONLY);
    if (!frame->buf[1]) {
        fwr_nvdec_session_unmap(session, mapping.data);
        av_buffer_unref(&loan);
        return fwr_out_of_memory();
    }

    for (ptrdiff_t i = 0; i < (session->most.kind.chroma == FWR_CUVID_444 ? 3 : 2); i++) {
        frame->data[i] = mapping.data + i * mapping.pitch * session->height;
        frame->linesize[i] = mapping.pitch;
    }
    frame->decode_error_flags = mapping.damaged ? FF_DECODE_ERROR_INVALID_BITSTREAM : 0;
    return FWR_OK;
}

/* The parser takes a surface to be free once it is displayed, and may reuse it in the same call. */
static fwr_status save_if_ready(const fwr_nvdec_parser *p, int surface) {
    fwr_device *device = p->params.device;

    for (int i = 0; i < p->ready_count; i++) {
        if (p->ready[i].surface == surface && p->ready[i].frame->buf[0]->data == p->loan->data) {
            FWR_TRY(map(p, &p->ready[i]));
            FWR_TRY(device->ops->fence_record(device, p->fence, p->params.stream));
            FWR_TRY(device->ops->fence_wait(device, p->fence));
        }
    }
    return FWR_OK;
}

static AVFrame *new_frame(const fwr_nvdec_parser *p) {
    AVFrame *frame = av_frame_alloc();

    if (!frame)
        return NULL;
    frame->format = p->model->format;
    frame->width = p->model->width;
    frame->height = p->model->height;
    frame->buf[0] = av_buffer_ref(p->loan);
    frame->hw_frames_ctx = av_buffer_ref(p->model->hw_frames_ctx);
    if (!frame->buf[0] || !frame->hw_frames_ctx || av_frame_copy_props(frame, p->model) < 0)
        av_frame_free(&frame);
    else
        frame->pts = frame->best_effort_timestamp = p->packet->pts;
    return frame;
}

static fwr_status decode(fwr_nvdec_parser *p, fwr_cuvid_picture *coded) {
    const int surface = coded->surface;

    if (!p->loan || surface < 0 || surface >= p->shape.surfaces)
        return fwr_fail(FWR_ERR_INPUT, "a picture belongs to no sequence");
    FWR_TRY(save_if_ready(p, surface));
    av_frame_free(&p->decoded[surface]);
    FWR_TRY(fwr_nvdec_session_decode(session_of(p->loan), coded));

    p->has_picture = true;
    if (!p->packet || p->packet->flags & AV_PKT_FLAG_DISCARD)
        return FWR_OK;
    p->decoded[surface] = new_frame(p);
    return p->decoded[surface] ? FWR_OK : fwr_out_of_memory();
}

static int on_decode(void *user, fwr_cuvid_picture *coded) {
    fwr_nvdec_parser *p = user;

    if (p->error.status == FWR_OK)
        fwr_first_error_keep(&p->error, decode(p, coded));
    return p->error.status == FWR_OK;
}

static int on_display(void *user, fwr_cuvid_display *displayed) {
    fwr_nvdec_parser *p = user;
    const int surface = displayed ? displayed->surface : -1;

    if (surface >= 0 && surface < FWR_CUVID_MAX_SURFACES && p->decoded[surface] &&
        p->ready_count < MAX_READY) {
        p->ready[p->ready_count++] = (picture){p->decoded[surface], surface};
        p->decoded[surface] = NULL;
    }
    return 1;
}

bool fwr_nvdec_parser_supports(const fwr_device *device, const AVCodecParameters *video) {
    return (video->codec_id == AV_CODEC_ID_H264 || video->codec_id == AV_CODEC_ID_HEVC) &&
           (video->field_order == AV_FIELD_UNKNOWN || video->field_order == AV_FIELD_PROGRESSIVE) &&
           fwr_nvdec_pool_is_usable(device);
}

fwr_status fwr_nvdec_parser_open(const fwr_nvdec_parser_params *params, fwr_nvdec_parser **parser) {
    fwr_nvdec_parser *p = *parser = av_mallocz(sizeof *p);

    if (!p)
        return fwr_out_of_memory();
    p->params = *params;
    p->cuvid = fwr_cuvid_load();
    return params->device->ops->fence_create(params->device, FWR_FENCE_SLEEPING, &p->fence);
}

void fwr_nvdec_parser_flush(fwr_nvdec_parser *p) {
    if (p->handle)
        p->cuvid->destroy_parser(p->handle);
    p->handle = NULL;
    for (int i = 0; i < FWR_CUVID_MAX_SURFACES; i++)
        av_frame_free(&p->decoded[i]);
    while (p->ready_count)
        av_frame_free(&p->ready[--p->ready_count].frame);
}

void fwr_nvdec_parser_close(fwr_nvdec_parser **parser) {
    fwr_nvdec_parser *p = *parser;

    if (!p)
        return;
    fwr_nvdec_parser_flush(p);
    av_buffer_unref(&p->loan);
    av_frame_free(&p->model);
    fwr_bytes_free(&p->annex_b);
    fwr_bytes_free(&p->sps);
    if (p->fence)
        p->params.device->ops->fence_destroy(p->params.device, p->fence);
    av_freep(parser);
}

static fwr_status create_handle(fwr_nvdec_parser *p) {
    fwr_cuvid_parser_params params = {.codec = (unsigned)codec_of(p),
                                      .surfaces = 1, /* until the sequence callback says */
                                      .display_delay = DISPLAY_DELAY,
                                      .user = p,
                                      .sequence = on_sequence,
                                      .decode = on_decode,
                                      .display = on_display};
    const int code = p->cuvid->create_parser(&p->handle, &params);

    if (!code)
        return FWR_OK;
    p->handle = NULL;
    return fwr_fail(FWR_ERR_UNSUPPORTED, "NVDEC has no parser for it (CUDA error %d)", code);
}

/* A new parser needs the container's parameter sets, and so does one that enters another file. */
static fwr_status convert_to_annex_b(fwr_nvdec_parser *p, const AVPacket *packet) {
    AVCodecParameters header = *p->params.codecpar;
    size_t size;
    uint8_t *changed = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &size);

    if (changed) {
        header.extradata = changed;
        header.extradata_size = (int)size;
    }
    p->annex_b.size = 0;
    if (changed || !p->handle) {
        p->syntax = fwr_nal_syntax_of(&header);
        fwr_nal_add_parameter_sets(&header, &p->annex_b);
    }
    fwr_nal_add_annex_b(&p->syntax, packet->data, (size_t)packet->size, &p->annex_b);
    return fwr_bytes_status(&p->annex_b);
}

static void drain(fwr_nvdec_parser *p) {
    if (p->handle)
        p->cuvid->parse(p->handle, &(fwr_cuvid_packet){.flags = FWR_CUVID_END_OF_STREAM});
}

/* The parser never sees an SPS that it might misreport, or drop in favour of the one before. */
static fwr_status check_parameter_sets(fwr_nvdec_parser *p) {
    fwr_sps sps;

    for (size_t offset = 0; fwr_nal_next_sps(&p->syntax, &p->annex_b, &offset, &p->sps);) {
        FWR_TRY(fwr_bytes_status(&p->sps));
        if (!fwr_sps_read(p->syntax.hevc, &p->sps, &sps))
            return fwr_fail(FWR_ERR_UNSUPPORTED, "an SPS is corrupt, or of an upper layer");
        FWR_TRY(check_sequence(p, &sps));
    }
    return FWR_OK;
}

/* Another decoder can take over only at a keyframe. The parser's result does not tell a stream that
 * it cannot decode from a corrupt one, so there FFmpeg gets to judge. */
static fwr_status parse(fwr_nvdec_parser *p, const AVPacket *packet) {
    const bool key = packet->flags & AV_PKT_FLAG_KEY;

    FWR_TRY(convert_to_annex_b(p, packet));
    if (key || !p->handle)
        FWR_TRY(check_parameter_sets(p));
    if (!p->handle)
        FWR_TRY(create_handle(p));

    p->packet = packet;
    p->has_picture = false;
    const int code =
        p->cuvid->parse(p->handle, &(fwr_cuvid_packet){.flags = FWR_CUVID_END_OF_PICTURE,
                                                       .size = p->annex_b.size,
                                                       .data = p->annex_b.data});
    p->packet = NULL;

    if (key && !p->has_picture && (p->error.status == FWR_OK || p->error.status == FWR_ERR_INPUT))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "NVDEC's parser finds no picture in a keyframe");
    FWR_TRY(fwr_first_error_status(&p->error));
    return code ? fwr_fail(FWR_ERR_INPUT, "NVDEC cannot parse a packet (CUDA error %d)", code)
                : FWR_OK;
}

fwr_status fwr_nvdec_parser_send(fwr_nvdec_parser *p, const AVPacket *packet) {
    p->error.status = FWR_OK;
    if (!packet) {
        drain(p);
        return fwr_first_error_status(&p->error);
    }

    const fwr_status status = parse(p, packet);
    if (status == FWR_ERR_UNSUPPORTED) {
        fwr_first_error_keep(&p->error, status); /* so that the drain begins no sequence */
        drain(p);
        av_buffer_unref(&p->loan);
    }
    return status;
}

fwr_status fwr_nvdec_parser_receive(fwr_nvdec_parser *p, AVFrame *frame) {
    if (!p->ready_count)
        return FWR_TIMEOUT;

    picture next = p->ready[0];
    p->ready_count--;
    memmove(p->ready, p->ready + 1, (size_t)p->ready_count * sizeof *p->ready);

    const fwr_status status = map(p, &next);
    if (status == FWR_OK)
        av_frame_move_ref(frame, next.frame);
    av_frame_free(&next.frame);
    return status;
}

enum AVPixelFormat fwr_nvdec_parser_stored_format(const fwr_nvdec_parser *p) {
    return p->stored_format;
}

size_t fwr_nvdec_parser_device_bytes(const fwr_nvdec_parser *p) {
    return fwr_nvdec_shape_bytes(&p->shape);
}
