/* Drives nvJPEG's encoder with the quantisation table of FFmpeg's, so that a quality setting gives
 * the same picture on every device. */
#include "codec/jpeg/encoder.h"

#include "base/arith.h"
#include "base/bytes.h"
#include "codec/jpeg/library.h"

#include <stdlib.h>

enum {
    MAX_SIDE = 65500,
    DC_QUANTISER = 8,
    UNIT_QSCALE = 8,
};

struct fwr_jpeg_encoder {
    fwr_device *device;
    fwr_format format;
    fwr_stream *stream;
    fwr_fence *fence;
    nvjpegHandle_t handle;
    nvjpegEncoderState_t state;
    nvjpegEncoderParams_t params;
};

/* The default intra matrix of MPEG-2 (H.262, 6.3.11), in zigzag order. */
static const uint8_t intra_matrix[64] = {
    8,  16, 16, 19, 16, 19, 22, 22, 22, 22, 22, 22, 26, 24, 26, 27, 27, 27, 26, 26, 26, 26,
    27, 27, 27, 29, 29, 29, 34, 34, 34, 29, 29, 29, 27, 27, 29, 29, 32, 32, 34, 34, 37, 38,
    37, 35, 35, 34, 35, 38, 38, 40, 40, 40, 48, 48, 46, 46, 56, 56, 58, 69, 69, 83};

/* nvJPEG takes a table only from a file that it has parsed. This makes one of a single grey MCU. */
static void make_file_with_table(int qscale, fwr_bytes *file) {
    static const char head[] = "\xff\xd8"          /* SOI */
                               "\xff\xdb\x00\x84"; /* DQT, with two tables */
    static const char tail[] =
        "\xff\xc0\x00\x11\x08\x00\x10\x00\x10\x03\x01\x22\x00\x02\x11\x01\x03\x11\x01" /* SOF0 */
        "\xff\xc4\x00\x26" /* DHT, with one code for DC and one for AC */
        "\x00\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
        "\x10\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
        "\xff\xda\x00\x0c\x03\x01\x00\x02\x00\x03\x00\x00\x3f\x00" /* SOS */
        "\x00\x0f\xff\xd9";                                        /* six empty blocks, and EOI */

    fwr_bytes_add(file, head, sizeof head - 1);
    for (uint8_t id = 0; id < 2; id++) {
        uint8_t table[65] = {id, DC_QUANTISER};

        for (int i = 1; i < 64; i++)
            table[1 + i] = (uint8_t)FWR_MIN(intra_matrix[i] * qscale / UNIT_QSCALE, UINT8_MAX);
        fwr_bytes_add(file, table, sizeof table);
    }
    fwr_bytes_add(file, tail, sizeof tail - 1);
}

static cudaStream_t stream_of(const fwr_jpeg_encoder *e) {
    return (cudaStream_t)e->stream;
}

static nvjpegChromaSubsampling_t subsampling_of(const fwr_jpeg_encoder *e) {
    return e->format.pixel == FWR_I420   ? NVJPEG_CSS_420
           : e->format.pixel == FWR_I422 ? NVJPEG_CSS_422
                                         : NVJPEG_CSS_444;
}

static fwr_status wait_for_stream(const fwr_jpeg_encoder *e) {
    FWR_TRY(e->device->ops->fence_record(e->device, e->fence, e->stream));
    return e->device->ops->fence_wait(e->device, e->fence);
}

static fwr_status set_quantisation(fwr_jpeg_encoder *e, int qscale) {
    fwr_bytes file = {0};
    nvjpegJpegStream_t parsed = NULL;

    make_file_with_table(qscale, &file);

    fwr_status status = fwr_bytes_status(&file);
    if (status == FWR_OK)
        status = FWR_NVJPEG(JpegStreamCreate, e->handle, &parsed);
    if (status == FWR_OK)
        status = FWR_NVJPEG(JpegStreamParse, e->handle, (const uint8_t *)file.data, file.size, 0, 0,
                            parsed);
    if (status == FWR_OK)
        status = FWR_NVJPEG(EncoderParamsCopyQuantizationTables, e->params, parsed, stream_of(e));
    if (status == FWR_OK)
        status = wait_for_stream(e);
    if (parsed)
        fwr_nvjpeg.JpegStreamDestroy(parsed);
    fwr_bytes_free(&file);
    return status;
}

static fwr_status set_up(fwr_jpeg_encoder *e, int qscale) {
    fwr_device *device = e->device;

    FWR_TRY(fwr_nvjpeg_open(device, NVJPEG_BACKEND_DEFAULT, &e->handle));
    FWR_TRY(device->ops->stream_create(device, false, &e->stream));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_POLLED, &e->fence));
    FWR_TRY(FWR_NVJPEG(EncoderStateCreate, e->handle, &e->state, stream_of(e)));
    FWR_TRY(FWR_NVJPEG(EncoderParamsCreate, e->handle, &e->params, stream_of(e)));
    FWR_TRY(
        FWR_NVJPEG(EncoderParamsSetSamplingFactors, e->params, subsampling_of(e), stream_of(e)));
    FWR_TRY(FWR_NVJPEG(EncoderParamsSetOptimizedHuffman, e->params, 1, stream_of(e)));
    return set_quantisation(e, qscale);
}

fwr_status fwr_jpeg_encoder_create(fwr_device *device, const fwr_format *format, int qscale,
                                   fwr_jpeg_encoder **encoder) {
    if (format->width > MAX_SIDE || format->height > MAX_SIDE)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "a JPEG has at most %d pixels a side", MAX_SIDE);

    fwr_jpeg_encoder *e = *encoder = calloc(1, sizeof *e);
    if (!e)
        return fwr_out_of_memory();
    e->device = device;
    e->format = *format;

    const bool entered = device->ops->enter(device);
    const fwr_status status = set_up(e, qscale);
    device->ops->leave(entered);
    return status;
}

void fwr_jpeg_encoder_destroy(fwr_jpeg_encoder *e) {
    if (!e)
        return;

    fwr_device *device = e->device;
    const bool entered = device->ops->enter(device);

    if (e->params)
        fwr_nvjpeg.EncoderParamsDestroy(e->params);
    if (e->state)
        fwr_nvjpeg.EncoderStateDestroy(e->state);
    if (e->handle)
        fwr_nvjpeg.Destroy(e->handle);
    if (e->fence)
        device->ops->fence_destroy(device, e->fence);
    if (e->stream)
        device->ops->stream_destroy(device, e->stream);
    device->ops->leave(entered);
    free(e);
}

/* The image is the caller's again on return, so it waits even after a failure. */
static fwr_status encode(fwr_jpeg_encoder *e, const fwr_image *image, size_t *size) {
    const nvjpegImage_t planes = fwr_nvjpeg_image(image, &e->format);
    const fwr_status status =
        FWR_NVJPEG(EncodeYUV, e->handle, e->state, e->params, &planes, subsampling_of(e),
                   e->format.width, e->format.height, stream_of(e));

    FWR_TRY(wait_for_stream(e));
    FWR_TRY(status);
    return FWR_NVJPEG(EncodeRetrieveBitstream, e->handle, e->state, NULL, size, stream_of(e));
}

fwr_status fwr_jpeg_encode(fwr_jpeg_encoder *e, const fwr_image *image, size_t *size) {
    const bool entered = e->device->ops->enter(e->device);
    const fwr_status status = encode(e, image, size);

    e->device->ops->leave(entered);
    return status;
}

/* nvJPEG enlarges a buffer whenever a file is its largest yet. Black and white noise gives a larger
 * one than any picture. */
fwr_status fwr_jpeg_encoder_prepare(fwr_jpeg_encoder *e) {
    const size_t stride = FWR_ROUND_UP((size_t)e->format.width, FWR_ROW_ALIGN);
    const size_t bytes = stride * (size_t)e->format.height;
    uint64_t *noise = malloc(bytes), random = 1;
    void *plane = NULL;
    size_t size;

    if (!noise)
        return fwr_out_of_memory();
    for (size_t i = 0; i < bytes / sizeof *noise; i++) {
        random ^= random << 13; /* Marsaglia's xorshift */
        random ^= random >> 7;
        random ^= random << 17;
        noise[i] = (random & 0x0101010101010101) * UINT8_MAX;
    }

    fwr_status status = fwr_device_upload(e->device, noise, bytes, &plane);
    const fwr_image image = {.data = {plane, plane, plane},
                             .stride = {(ptrdiff_t)stride, (ptrdiff_t)stride, (ptrdiff_t)stride}};
    free(noise);
    if (status == FWR_OK)
        status = fwr_jpeg_encode(e, &image, &size);
    if (plane)
        e->device->ops->free(e->device, FWR_MEMORY_DEVICE, plane);
    return status;
}

fwr_status fwr_jpeg_retrieve(fwr_jpeg_encoder *e, uint8_t *file, size_t size) {
    const bool entered = e->device->ops->enter(e->device);
    const fwr_status status =
        FWR_NVJPEG(EncodeRetrieveBitstream, e->handle, e->state, file, &size, stream_of(e));

    e->device->ops->leave(entered);
    FWR_TRY(wait_for_stream(e));
    return status;
}
