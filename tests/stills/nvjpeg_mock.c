/* A mock of libnvjpeg for the fake driver, in which FFmpeg encodes and decodes.
 *
 * Pixels move on the stream that it is given, through a pinned buffer from the caller's allocator,
 * so the fake driver checks every address, the current context, and leaks. Like the hardware, it
 * says nothing of damage within a scan. With NVJPEG_MOCK_NO_ENGINES in the environment, the GPU
 * has no JPEG engines. */
#include <cuda.h>
#include <nvjpeg.h>

#include <libavcodec/avcodec.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The names of the parameters are this file's own, and many are not needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, misc-unused-parameters) */

enum {
    ENGINES = 2,
    UNIT_QSCALE = 8 /* at which FFmpeg takes a matrix as it is */
};

struct nvjpegHandle {
    nvjpegBackend_t backend;
    nvjpegPinnedAllocatorV2_t pinned;
};

typedef struct staging {
    nvjpegHandle_t handle;
    void *data;
    size_t size;
} staging;

struct nvjpegJpegState {
    staging pixels[ENGINES];
    int batch;
};

struct nvjpegEncoderState {
    staging pixels;
    AVPacket *packet;
};

struct nvjpegJpegStream {
    uint16_t table[64]; /* the first, row by row */
};

struct nvjpegEncoderParams {
    struct nvjpegJpegStream quantisation;
    nvjpegChromaSubsampling_t subsampling;
};

static void require(bool condition) {
    if (!condition)
        abort();
}

static void *create(size_t size) {
    void *object = calloc(1, size);

    require(object);
    return object;
}

static nvjpegStatus_t destroy(void *object) {
    free(object);
    return NVJPEG_STATUS_SUCCESS;
}

static void free_staging(staging *s) {
    if (s->data)
        s->handle->pinned.pinned_free(s->handle->pinned.pinned_ctx, s->data, s->size, NULL);
}

/* Points the frame's planes into the buffer. */
static bool stage(staging *s, AVFrame *frame) {
    const nvjpegPinnedAllocatorV2_t *pinned = &s->handle->pinned;
    const size_t size =
        (size_t)av_image_get_buffer_size(frame->format, frame->width, frame->height, 1);

    if (size > s->size) {
        free_staging(s);
        s->size = pinned->pinned_malloc(pinned->pinned_ctx, &s->data, size, NULL) ? 0 : size;
    }
    return s->size && av_image_fill_arrays(frame->data, frame->linesize, s->data, frame->format,
                                           frame->width, frame->height, 1) > 0;
}

static void copy_planes(const AVFrame *staged, const nvjpegImage_t *image, bool upload,
                        cudaStream_t stream) {
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(staged->format);

    for (int i = 0; i < layout->nb_components; i++) {
        const size_t width = (size_t)staged->linesize[i];
        const CUDA_MEMCPY2D copy = {
            .srcMemoryType = upload ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
            .dstMemoryType = upload ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
            .srcHost = staged->data[i],
            .dstHost = staged->data[i],
            .srcDevice = (uintptr_t)image->channel[i],
            .dstDevice = (uintptr_t)image->channel[i],
            .srcPitch = upload ? width : image->pitch[i],
            .dstPitch = upload ? image->pitch[i] : width,
            .WidthInBytes = width,
            .Height = (size_t)AV_CEIL_RSHIFT(staged->height, i ? layout->log2_chroma_h : 0)};

        require(cuMemcpy2DAsync(&copy, stream) == CUDA_SUCCESS);
    }
}

/* NULL for a file that gives no picture. */
static AVFrame *decode(const uint8_t *file, size_t size) {
    AVCodecContext *codec = avcodec_alloc_context3(avcodec_find_decoder(AV_CODEC_ID_MJPEG));
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();

    require(codec && packet && frame && av_new_packet(packet, (int)size) == 0);
    codec->log_level_offset = AV_LOG_TRACE;
    memcpy(packet->data, file, size);
    if (avcodec_open2(codec, NULL, NULL) < 0 || avcodec_send_packet(codec, packet) < 0 ||
        avcodec_receive_frame(codec, frame) < 0)
        av_frame_free(&frame);
    av_packet_free(&packet);
    avcodec_free_context(&codec);
    return frame;
}

nvjpegStatus_t nvjpegCreateExV2(nvjpegBackend_t backend, nvjpegDevAllocatorV2_t *device,
                                nvjpegPinnedAllocatorV2_t *pinned, unsigned flags,
                                nvjpegHandle_t *handle) {
    if (backend == NVJPEG_BACKEND_HARDWARE && getenv("NVJPEG_MOCK_NO_ENGINES"))
        return NVJPEG_STATUS_ARCH_MISMATCH;
    *handle = create(sizeof **handle);
    **handle = (struct nvjpegHandle){backend, *pinned};
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDestroy(nvjpegHandle_t handle) {
    return destroy(handle);
}

nvjpegStatus_t nvjpegGetHardwareDecoderInfo(nvjpegHandle_t handle, unsigned *engines,
                                            unsigned *cores) {
    *engines = ENGINES;
    *cores = 1;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamCreate(nvjpegHandle_t handle, nvjpegJpegStream_t *parsed) {
    *parsed = create(sizeof **parsed);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamDestroy(nvjpegJpegStream_t parsed) {
    return destroy(parsed);
}

nvjpegStatus_t nvjpegJpegStreamParseHeader(nvjpegHandle_t handle, const unsigned char *file,
                                           size_t size, nvjpegJpegStream_t parsed) {
    const uint8_t *segment = memmem(file, size, "\xff\xdb", 2);
    AVFrame *frame = decode(file, size);

    if (!frame)
        return NVJPEG_STATUS_BAD_JPEG;
    av_frame_free(&frame);

    /* The zigzag order runs along the diagonals, up the even ones and down the odd ones. */
    const uint8_t *next = segment + 5;
    for (int sum = 0; sum < 15; sum++) {
        for (int i = FFMAX(sum - 7, 0); i <= FFMIN(sum, 7); i++)
            parsed->table[sum % 2 ? 8 * i + sum - i : 8 * (sum - i) + i] = *next++;
    }
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamParse(nvjpegHandle_t handle, const unsigned char *file, size_t size,
                                     int save_metadata, int save_stream,
                                     nvjpegJpegStream_t parsed) {
    return nvjpegJpegStreamParseHeader(handle, file, size, parsed);
}

nvjpegStatus_t nvjpegJpegStateCreate(nvjpegHandle_t handle, nvjpegJpegState_t *state) {
    *state = create(sizeof **state);
    for (int i = 0; i < ENGINES; i++)
        (*state)->pixels[i].handle = handle;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateDestroy(nvjpegJpegState_t state) {
    for (int i = 0; i < ENGINES; i++)
        free_staging(&state->pixels[i]);
    return destroy(state);
}

nvjpegStatus_t nvjpegDecodeBatchedSupported(nvjpegHandle_t handle, nvjpegJpegStream_t parsed,
                                            int *refused) {
    *refused = 0;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedInitialize(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                             int batch, int threads, nvjpegOutputFormat_t format) {
    require(batch >= 1 && batch <= ENGINES);
    state->batch = batch;
    return NVJPEG_STATUS_SUCCESS;
}

static nvjpegStatus_t decode_into(staging *pixels, const uint8_t *file, size_t size,
                                  const nvjpegImage_t *image, cudaStream_t stream) {
    AVFrame *frame = decode(file, size);

    if (!frame)
        return NVJPEG_STATUS_BAD_JPEG;

    AVFrame staged = {.width = frame->width, .height = frame->height, .format = frame->format};
    const bool has_memory = stage(pixels, &staged);
    if (has_memory) {
        require(av_frame_copy(&staged, frame) >= 0);
        copy_planes(&staged, image, true, stream);
    }
    av_frame_free(&frame);
    return has_memory ? NVJPEG_STATUS_SUCCESS : NVJPEG_STATUS_ALLOCATOR_FAILURE;
}

nvjpegStatus_t nvjpegDecode(nvjpegHandle_t handle, nvjpegJpegState_t state,
                            const unsigned char *file, size_t size, nvjpegOutputFormat_t format,
                            nvjpegImage_t *image, cudaStream_t stream) {
    require(handle->backend != NVJPEG_BACKEND_HARDWARE);
    return decode_into(state->pixels, file, size, image, stream);
}

nvjpegStatus_t nvjpegDecodeBatched(nvjpegHandle_t handle, nvjpegJpegState_t state,
                                   const unsigned char *const *files, const size_t *sizes,
                                   nvjpegImage_t *images, cudaStream_t stream) {
    nvjpegStatus_t status = NVJPEG_STATUS_SUCCESS;

    require(state->batch);
    for (int i = 0; i < state->batch && status == NVJPEG_STATUS_SUCCESS; i++)
        status = decode_into(&state->pixels[i], files[i], sizes[i], &images[i], stream);
    return status;
}

nvjpegStatus_t nvjpegEncoderStateCreate(nvjpegHandle_t handle, nvjpegEncoderState_t *state,
                                        cudaStream_t stream) {
    *state = create(sizeof **state);
    **state = (struct nvjpegEncoderState){.pixels.handle = handle, .packet = av_packet_alloc()};
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderStateDestroy(nvjpegEncoderState_t state) {
    free_staging(&state->pixels);
    av_packet_free(&state->packet);
    return destroy(state);
}

nvjpegStatus_t nvjpegEncoderParamsCreate(nvjpegHandle_t handle, nvjpegEncoderParams_t *params,
                                         cudaStream_t stream) {
    *params = create(sizeof **params);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderParamsDestroy(nvjpegEncoderParams_t params) {
    return destroy(params);
}

nvjpegStatus_t nvjpegEncoderParamsSetSamplingFactors(nvjpegEncoderParams_t params,
                                                     const nvjpegChromaSubsampling_t subsampling,
                                                     cudaStream_t stream) {
    params->subsampling = subsampling;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderParamsSetOptimizedHuffman(nvjpegEncoderParams_t params,
                                                      const int optimized, cudaStream_t stream) {
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegEncoderParamsCopyQuantizationTables(nvjpegEncoderParams_t params,
                                                         nvjpegJpegStream_t parsed,
                                                         cudaStream_t stream) {
    params->quantisation = *parsed;
    return NVJPEG_STATUS_SUCCESS;
}

static void encode(const AVFrame *frame, const uint16_t table[64], AVPacket *packet) {
    AVCodecContext *codec = avcodec_alloc_context3(avcodec_find_encoder(AV_CODEC_ID_MJPEG));

    require(codec);
    codec->width = frame->width;
    codec->height = frame->height;
    codec->pix_fmt = frame->format;
    codec->color_range = AVCOL_RANGE_JPEG;
    codec->time_base = codec->sample_aspect_ratio = (AVRational){1, 1};
    codec->flags |= AV_CODEC_FLAG_QSCALE;
    codec->intra_matrix = av_memdup(table, 64 * sizeof *table);
    require(avcodec_open2(codec, NULL, NULL) == 0 && avcodec_send_frame(codec, frame) == 0 &&
            avcodec_receive_packet(codec, packet) == 0);
    avcodec_free_context(&codec);
}

nvjpegStatus_t nvjpegEncodeYUV(nvjpegHandle_t handle, nvjpegEncoderState_t state,
                               nvjpegEncoderParams_t params, const nvjpegImage_t *image,
                               nvjpegChromaSubsampling_t subsampling, int width, int height,
                               cudaStream_t stream) {
    AVFrame *frame = av_frame_alloc();

    require(frame && subsampling == params->subsampling);
    frame->width = width;
    frame->height = height;
    frame->quality = UNIT_QSCALE * FF_QP2LAMBDA;
    frame->format = subsampling == NVJPEG_CSS_420   ? AV_PIX_FMT_YUVJ420P
                    : subsampling == NVJPEG_CSS_422 ? AV_PIX_FMT_YUVJ422P
                                                    : AV_PIX_FMT_YUVJ444P;

    const bool has_memory = stage(&state->pixels, frame);
    if (has_memory) {
        copy_planes(frame, image, false, stream);
        require(cuStreamSynchronize(stream) == CUDA_SUCCESS);
        encode(frame, params->quantisation.table, state->packet);
    }
    av_frame_free(&frame);
    return has_memory ? NVJPEG_STATUS_SUCCESS : NVJPEG_STATUS_ALLOCATOR_FAILURE;
}

nvjpegStatus_t nvjpegEncodeRetrieveBitstream(nvjpegHandle_t handle, nvjpegEncoderState_t state,
                                             unsigned char *file, size_t *size,
                                             cudaStream_t stream) {
    require(!file || *size >= (size_t)state->packet->size);
    *size = (size_t)state->packet->size;
    if (file)
        memcpy(file, state->packet->data, *size);
    return NVJPEG_STATUS_SUCCESS;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name, misc-unused-parameters) */
