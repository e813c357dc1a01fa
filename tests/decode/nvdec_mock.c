/* A mock of libnvcuvid.so.1 for the fake driver, whose parser decodes with libavcodec.
 *
 * It aborts on a breach of the rules in NVIDIA's headers. Its parser is as hostile as those allow:
 * it reuses the lowest free surface at once, even within the call that displayed it. It reports no
 * crop on the left or at the top, and passes over a sequence that is too large in silence. It lacks
 * functions that FFmpeg's hwaccel needs, so what is left to that is decoded in software. */
#include "nvdec_mock.h"

#include "../fake_cuda/controls.h"

#include <cuda.h>
#include <ffnvcodec/dynlink_nvcuvid.h>
#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>

#include <stdlib.h>
#include <unistd.h>

#define REQUIRE(rule) ((rule) ? (void)0 : breach(__func__, #rule))

enum {
    SURFACES = 32,
    OUTPUTS = 8,
    MAX_SIDE = 4096,
};

nvdec_mock_state nvdec_mock;

typedef struct decoder {
    CUVIDDECODECREATEINFO info;
    AVFrame *surfaces[SURFACES];
    CUdeviceptr outputs[OUTPUTS];
    bool mapped[OUTPUTS];
    unsigned pitch;
} decoder;

typedef struct parser {
    CUVIDPARSERPARAMS params;
    AVCodecContext *codec;
    CUVIDEOFORMAT format;
    int surface_count;
    AVFrame *current;            /* the picture of the packet being parsed */
    AVFrame *surfaces[SURFACES]; /* in use while libavcodec has a reference too, or while queued */
    const void *queue[2 * SURFACES]; /* the buffers of the pictures to display, in order */
    int queued;
    bool ended;
} parser;

static _Thread_local bool in_sequence_callback;

static void breach(const char *call, const char *rule) {
    fprintf(stderr, "mock NVDEC: %s() needs %s\n", call, rule);
    abort();
}

static bool has_context(void) {
    CUcontext context = NULL;

    return cuCtxGetCurrent(&context) == CUDA_SUCCESS && context;
}

static bool is_zero(const void *bytes, size_t size) {
    return !*(const char *)bytes && !memcmp(bytes, (const char *)bytes + 1, size - 1);
}

static bool has_mapped(const decoder *d) {
    return !is_zero(d->mapped, sizeof d->mapped);
}

static void block_while(const atomic_bool *hold) {
    if (!*hold)
        return;
    nvdec_mock.held++;
    while (*hold)
        usleep(1000);
    nvdec_mock.held--;
}

CUresult cuvidGetDecoderCaps(CUVIDDECODECAPS *caps) {
    REQUIRE(has_context());
    caps->bIsSupported =
        caps->eCodecType == cudaVideoCodec_HEVC ||
        (!caps->nBitDepthMinus8 && caps->eChromaFormat == cudaVideoChromaFormat_420);
    caps->nNumNVDECs = 3;
    caps->nMinWidth = caps->nMinHeight = 48;
    caps->nMaxWidth = caps->nMaxHeight = MAX_SIDE;
    caps->nMaxMBCount = MAX_SIDE * MAX_SIDE / 256;
    return CUDA_SUCCESS;
}

static size_t output_bytes(const decoder *d) {
    return (size_t)d->pitch * d->info.ulMaxHeight * 3;
}

static void forget_surfaces(decoder *d) {
    for (int i = 0; i < SURFACES; i++)
        av_frame_free(&d->surfaces[i]);
}

CUresult cuvidCreateDecoder(CUvideodecoder *handle, CUVIDDECODECREATEINFO *info) {
    REQUIRE(has_context() && !info->vidLock && is_zero(info->Reserved2, sizeof info->Reserved2));
    REQUIRE(info->ulWidth <= info->ulMaxWidth && info->ulHeight <= info->ulMaxHeight);
    REQUIRE(info->ulTargetWidth == info->ulWidth && info->ulTargetHeight == info->ulHeight);
    REQUIRE(info->display_area.right == (short)info->ulWidth &&
            info->display_area.bottom == (short)info->ulHeight);
    REQUIRE(info->ulNumDecodeSurfaces <= SURFACES && info->ulNumOutputSurfaces <= OUTPUTS);
    REQUIRE((info->OutputFormat == cudaVideoSurfaceFormat_P016) == (info->bitDepthMinus8 > 0));
    block_while(&nvdec_mock.hold_opening);
    if (nvdec_mock.most_decoders && nvdec_mock.decoders >= nvdec_mock.most_decoders)
        return CUDA_ERROR_OUT_OF_MEMORY;

    decoder *d = *handle = calloc(1, sizeof *d);
    d->info = *info;
    d->pitch = (unsigned)FFALIGN(2 * info->ulMaxWidth, 256);
    for (unsigned i = 0; i < info->ulNumOutputSurfaces; i++)
        REQUIRE(cuMemAlloc(&d->outputs[i], output_bytes(d)) == CUDA_SUCCESS);
    nvdec_mock.decoders++;
    return CUDA_SUCCESS;
}

CUresult cuvidReconfigureDecoder(CUvideodecoder handle, CUVIDRECONFIGUREDECODERINFO *info) {
    decoder *d = handle;

    REQUIRE(has_context() && in_sequence_callback && !has_mapped(d));
    REQUIRE(info->ulWidth <= d->info.ulMaxWidth && info->ulHeight <= d->info.ulMaxHeight);
    REQUIRE(info->ulTargetWidth == info->ulWidth && info->ulTargetHeight == info->ulHeight);
    REQUIRE(info->display_area.right == (short)info->ulWidth &&
            info->display_area.bottom == (short)info->ulHeight);
    REQUIRE(info->ulNumDecodeSurfaces == d->info.ulNumDecodeSurfaces);
    REQUIRE(is_zero(info->reserved2, sizeof info->reserved2));
    if (nvdec_mock.refuse_reconfiguring)
        return CUDA_ERROR_NOT_SUPPORTED;

    forget_surfaces(d);
    d->info.ulWidth = info->ulWidth;
    d->info.ulHeight = info->ulHeight;
    return CUDA_SUCCESS;
}

CUresult cuvidDestroyDecoder(CUvideodecoder handle) {
    decoder *d = handle;

    REQUIRE(has_context() && !has_mapped(d));
    block_while(&nvdec_mock.hold_closing);
    for (unsigned i = 0; i < d->info.ulNumOutputSurfaces; i++)
        cuMemFree(d->outputs[i]);
    forget_surfaces(d);
    free(d);
    nvdec_mock.decoders--;
    return CUDA_SUCCESS;
}

/* The parser passes the finished picture in place of its bitstream. */
CUresult cuvidDecodePicture(CUvideodecoder handle, CUVIDPICPARAMS *picture) {
    decoder *d = handle;
    const AVFrame *frame = (const AVFrame *)picture->pBitstreamData;
    AVFrame **surface = &d->surfaces[picture->CurrPicIdx];

    REQUIRE(has_context() && (unsigned)picture->CurrPicIdx < d->info.ulNumDecodeSurfaces);
    REQUIRE(frame->width == (int)d->info.ulWidth && frame->height == (int)d->info.ulHeight);
    REQUIRE(av_pix_fmt_desc_get(frame->format)->comp[0].depth == (int)d->info.bitDepthMinus8 + 8);
    REQUIRE(picture->Reserved[0] == d->info.CodecType);
    av_frame_free(surface);
    *surface = av_frame_clone(frame);
    REQUIRE(av_frame_make_writable(*surface) == 0);
    return CUDA_SUCCESS;
}

CUresult cuvidGetDecodeStatus(CUvideodecoder handle, int index, CUVIDGETDECODESTATUS *status) {
    REQUIRE(has_context() && ((decoder *)handle)->surfaces[index]);
    status->decodeStatus = cuvidDecodeStatus_Success;
    return CUDA_SUCCESS;
}

static void write_output(const decoder *d, const AVFrame *frame, uint8_t *output) {
    const int half = d->info.OutputFormat != cudaVideoSurfaceFormat_YUV444;

    for (int c = 0; c < 3; c++) {
        const int shift = c && half, plane = shift ? 1 : c;

        for (ptrdiff_t y = 0; y < frame->height >> shift; y++) {
            const uint8_t *from = frame->data[c] + y * frame->linesize[c];
            uint8_t *to = output + ((ptrdiff_t)plane * frame->height + y) * d->pitch;

            for (int x = 0; x < frame->width >> shift; x++) {
                const int at = shift ? 2 * x + c - 1 : x;

                if (d->info.bitDepthMinus8)
                    ((uint16_t *)to)[at] = (uint16_t)(((const uint16_t *)from)[x] << 6);
                else
                    to[at] = from[x];
            }
        }
    }
}

CUresult cuvidMapVideoFrame64(CUvideodecoder handle, int index, unsigned long long *address,
                              unsigned *pitch, CUVIDPROCPARAMS *params) {
    decoder *d = handle;
    unsigned output = 0;

    REQUIRE(has_context() && d->surfaces[index]);
    REQUIRE(params->progressive_frame && params->output_stream && !params->histogram_dptr);
    while (output < d->info.ulNumOutputSurfaces && d->mapped[output])
        output++;
    REQUIRE(output < d->info.ulNumOutputSurfaces);

    d->mapped[output] = true;
    *address = d->outputs[output];
    *pitch = d->pitch;
    write_output(d, d->surfaces[index], fake_host_pointer((void *)(uintptr_t)*address));
    return CUDA_SUCCESS;
}

CUresult cuvidUnmapVideoFrame64(CUvideodecoder handle, unsigned long long address) {
    decoder *d = handle;
    int output = 0;

    while (output < OUTPUTS && d->outputs[output] != address)
        output++;
    REQUIRE(has_context() && output < OUTPUTS && d->mapped[output]);
    d->mapped[output] = false;
    memset(fake_host_pointer((void *)(uintptr_t)address), 0xCD, output_bytes(d));
    return CUDA_SUCCESS;
}

/* Stand-ins for missing references get buffers too: in H.264 before the picture, in HEVC after. */
static int get_buffer(AVCodecContext *codec, AVFrame *frame, int flags) {
    parser *p = codec->opaque;
    const int code = avcodec_default_get_buffer2(codec, frame, flags);

    if (code == 0 && !(p->current && codec->codec_id == AV_CODEC_ID_HEVC)) {
        av_frame_free(&p->current);
        p->current = av_frame_clone(frame);
    }
    return code;
}

CUresult cuvidCreateVideoParser(CUvideoparser *handle, CUVIDPARSERPARAMS *params) {
    const AVCodec *codec = avcodec_find_decoder(
        params->CodecType == cudaVideoCodec_HEVC ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264);
    parser *p = *handle = calloc(1, sizeof *p);

    REQUIRE(!params->pfnGetOperatingPoint && !params->pExtVideoInfo);
    p->params = *params;
    p->codec = avcodec_alloc_context3(codec);
    p->codec->opaque = p;
    p->codec->get_buffer2 = get_buffer;
    p->codec->flags2 |= AV_CODEC_FLAG2_SHOW_ALL;
    REQUIRE(avcodec_open2(p->codec, codec, NULL) == 0);
    return CUDA_SUCCESS;
}

CUresult cuvidDestroyVideoParser(CUvideoparser handle) {
    parser *p = handle;

    avcodec_free_context(&p->codec);
    av_frame_free(&p->current);
    for (int i = 0; i < SURFACES; i++)
        av_frame_free(&p->surfaces[i]);
    free(p);
    return CUDA_SUCCESS;
}

/* Stops at the current picture, which has no surface until it is decoded. */
static void display(parser *p, int keep) {
    while (p->queued > keep && !(p->current && p->queue[0] == p->current->buf[0]->data)) {
        for (int i = 0; i < SURFACES; i++) {
            if (p->surfaces[i] && p->surfaces[i]->buf[0]->data == p->queue[0])
                p->params.pfnDisplayPicture(p->params.pUserData,
                                            &(CUVIDPARSERDISPINFO){.picture_index = i});
        }
        memmove(p->queue, p->queue + 1, (size_t)--p->queued * sizeof *p->queue);
    }
}

static bool announce_sequence(parser *p) {
    const AVPixFmtDescriptor *pixels = av_pix_fmt_desc_get(p->current->format);
    const bool hevc = p->codec->codec_id == AV_CODEC_ID_HEVC;
    const CUVIDEOFORMAT format = {
        .codec = p->params.CodecType,
        .progressive_sequence = 1,
        .bit_depth_luma_minus8 = (unsigned char)(pixels->comp[0].depth - 8),
        .bit_depth_chroma_minus8 = (unsigned char)(pixels->comp[0].depth - 8),
        .min_num_decode_surfaces = (unsigned char)(hevc ? 8 : p->codec->refs + 3),
        .coded_width = (unsigned)p->current->width,
        .coded_height = (unsigned)p->current->height,
        .display_area = {0, 0, p->codec->width, p->codec->height},
        .chroma_format = cudaVideoChromaFormat_444 - pixels->log2_chroma_w - pixels->log2_chroma_h};

    if (!memcmp(&format, &p->format, sizeof format))
        return p->surface_count > 0;
    display(p, 0);
    p->format = format;
    in_sequence_callback = true;
    p->surface_count = p->params.pfnSequenceCallback(p->params.pUserData, &p->format);
    in_sequence_callback = false;
    REQUIRE(!p->surface_count || p->surface_count >= format.min_num_decode_surfaces);
    return p->surface_count > 0;
}

static bool is_ignored(const parser *p) {
    const bool is_new = p->current->width != (int)p->format.coded_width ||
                        p->current->height != (int)p->format.coded_height;

    return FFMAX(p->current->width, p->current->height) > MAX_SIDE ||
           (is_new && nvdec_mock.ignore_sequences);
}

static bool is_free(const parser *p, const AVFrame *surface) {
    for (int i = 0; surface && i < p->queued; i++) {
        if (p->queue[i] == surface->buf[0]->data)
            return false;
    }
    return !surface || av_buffer_get_ref_count(surface->buf[0]) == 1;
}

static bool decode(parser *p) {
    CUVIDPICPARAMS picture = {.pBitstreamData = (const unsigned char *)p->current,
                              .Reserved = {p->params.CodecType}};

    while (picture.CurrPicIdx < p->surface_count && !is_free(p, p->surfaces[picture.CurrPicIdx]))
        picture.CurrPicIdx++;
    REQUIRE(picture.CurrPicIdx < p->surface_count);
    av_frame_free(&p->surfaces[picture.CurrPicIdx]);
    p->surfaces[picture.CurrPicIdx] = p->current;
    p->current = NULL;
    return p->params.pfnDecodePicture(p->params.pUserData, &picture);
}

CUresult cuvidParseVideoData(CUvideoparser handle, CUVIDSOURCEDATAPACKET *source) {
    parser *p = handle;
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();

    REQUIRE(!p->ended);
    p->ended = source->flags & CUVID_PKT_ENDOFSTREAM;
    REQUIRE(p->ended || source->flags & CUVID_PKT_ENDOFPICTURE);
    REQUIRE(av_new_packet(packet, (int)source->payload_size) == 0);
    if (!p->ended)
        memcpy(packet->data, source->payload, source->payload_size);

    av_frame_free(&p->current);
    avcodec_send_packet(p->codec, p->ended ? NULL : packet);
    while (avcodec_receive_frame(p->codec, frame) == 0)
        p->queue[p->queued++] = frame->buf[0]->data;
    av_frame_free(&frame);
    av_packet_free(&packet);

    if (p->current && is_ignored(p))
        av_frame_free(&p->current);

    const int delay = p->ended ? 0 : (int)p->params.ulMaxDisplayDelay;
    display(p, delay);
    if (p->current && !(announce_sequence(p) && decode(p)))
        return CUDA_ERROR_UNKNOWN;
    display(p, delay);
    return CUDA_SUCCESS;
}
