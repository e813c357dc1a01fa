/* Drives nvJPEG's encoder with the quantisation table of FFmpeg's, so that a quality setting gives
 * the same picture on every device. */
#include "codec/jpeg/encoder.h"

#include "base/arith.h"
#include "base/bytes.h"
#include "codec/jpeg/library.h"

#include <stdlib.h>

enum {
    DC_QUANTISER = 8,
    UNIT_QSCALE = 8,
};

typedef struct channel_state {
    fwr_stream *stream;
    fwr_fence *fence;
    nvjpegEncoderState_t state;
    nvjpegEncoderParams_t params;
} channel_state;

struct fwr_jpeg_encoder {
    fwr_device *device;
    fwr_format format;
    fwr_bytes table_file;
    nvjpegHandle_t handle;
    nvjpegJpegStream_t table;
    channel_state channels[FWR_JPEG_MAX_CHANNELS];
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

static nvjpegChromaSubsampling_t subsampling_of(const fwr_jpeg_encoder *e) {
    return e->format.pixel == FWR_I420   ? NVJPEG_CSS_420
           : e->format.pixel == FWR_I422 ? NVJPEG_CSS_422
                                         : NVJPEG_CSS_444;
}

static fwr_status wait_for_stream(fwr_device *device, const channel_state *c) {
    FWR_TRY(device->ops->fence_record(device, c->fence, c->stream));
    return device->ops->fence_wait(device, c->fence);
}

static fwr_status open_channel(const fwr_jpeg_encoder *e, channel_state *c) {
    fwr_device *device = e->device;

    FWR_TRY(device->ops->stream_create(device, false, &c->stream));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_POLLED, &c->fence));

    cudaStream_t stream = (cudaStream_t)c->stream;
    FWR_TRY(FWR_NVJPEG(EncoderStateCreate, e->handle, &c->state, stream));
    FWR_TRY(FWR_NVJPEG(EncoderParamsCreate, e->handle, &c->params, stream));
    FWR_TRY(FWR_NVJPEG(EncoderParamsSetSamplingFactors, c->params, subsampling_of(e), stream));
    FWR_TRY(FWR_NVJPEG(EncoderParamsSetOptimizedHuffman, c->params, 1, stream));
    return FWR_NVJPEG(EncoderParamsCopyQuantizationTables, c->params, e->table, stream);
}

/* The first channel is opened here, while another encoder can still be chosen. */
static fwr_status set_up(fwr_jpeg_encoder *e, int qscale) {
    make_file_with_table(qscale, &e->table_file);
    FWR_TRY(fwr_bytes_status(&e->table_file));
    FWR_TRY(fwr_nvjpeg_open(e->device, NVJPEG_BACKEND_DEFAULT, &e->handle));
    FWR_TRY(FWR_NVJPEG(JpegStreamCreate, e->handle, &e->table));
    FWR_TRY(FWR_NVJPEG(JpegStreamParse, e->handle, (const uint8_t *)e->table_file.data,
                       e->table_file.size, 0, 0, e->table));
    return open_channel(e, &e->channels[0]);
}

fwr_status fwr_jpeg_encoder_create(fwr_device *device, const fwr_format *format, int qscale,
                                   fwr_jpeg_encoder **encoder) {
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

    for (channel_state *c = e->channels; c < e->channels + FWR_JPEG_MAX_CHANNELS; c++) {
        if (c->params)
            fwr_nvjpeg.EncoderParamsDestroy(c->params);
        if (c->state)
            fwr_nvjpeg.EncoderStateDestroy(c->state);
        if (c->fence)
            device->ops->fence_destroy(device, c->fence);
        if (c->stream)
            device->ops->stream_destroy(device, c->stream);
    }
    if (e->table)
        fwr_nvjpeg.JpegStreamDestroy(e->table);
    if (e->handle)
        fwr_nvjpeg.Destroy(e->handle);
    device->ops->leave(entered);
    fwr_bytes_free(&e->table_file);
    free(e);
}

/* The image is the caller's again on return, so it waits even after a failure. */
static fwr_status encode(const fwr_jpeg_encoder *e, const channel_state *c, const fwr_image *image,
                         size_t *size) {
    const nvjpegImage_t planes = fwr_nvjpeg_image(image, &e->format);
    cudaStream_t stream = (cudaStream_t)c->stream;
    const fwr_status status =
        FWR_NVJPEG(EncodeYUV, e->handle, c->state, c->params, &planes, subsampling_of(e),
                   e->format.width, e->format.height, stream);

    FWR_TRY(wait_for_stream(e->device, c));
    FWR_TRY(status);
    return FWR_NVJPEG(EncodeRetrieveBitstream, e->handle, c->state, NULL, size, stream);
}

/* One plane of black and white noise in GPU memory, which the caller frees even after a failure. */
static fwr_status upload_noise(fwr_device *device, size_t bytes, void **plane) {
    uint64_t *noise = malloc(bytes), random = 1;

    if (!noise)
        return fwr_out_of_memory();
    for (size_t i = 0; i < bytes / sizeof *noise; i++) {
        random ^= random << 13; /* Marsaglia's xorshift */
        random ^= random >> 7;
        random ^= random << 17;
        noise[i] = (random & 0x0101010101010101) * UINT8_MAX;
    }

    const fwr_status status = fwr_device_upload(device, noise, bytes, plane);
    free(noise);
    return status;
}

/* nvJPEG enlarges a buffer whenever a file is its largest yet. Noise gives a larger one than any
 * picture. */
fwr_status fwr_jpeg_encoder_prepare(fwr_jpeg_encoder *e, int channels) {
    fwr_device *device = e->device;
    const ptrdiff_t stride = FWR_ROUND_UP((ptrdiff_t)e->format.width, FWR_ROW_ALIGN);
    void *plane = NULL;
    fwr_status status = upload_noise(device, (size_t)(stride * e->format.height), &plane);
    const fwr_image noise = {.data = {plane, plane, plane}, .stride = {stride, stride, stride}};
    const bool entered = device->ops->enter(device);

    for (int i = 0; i < channels && status == FWR_OK; i++) {
        size_t size;

        status = i ? open_channel(e, &e->channels[i]) : FWR_OK;
        if (status == FWR_OK)
            status = encode(e, &e->channels[i], &noise, &size);
    }
    device->ops->leave(entered);
    if (plane)
        device->ops->free(device, FWR_MEMORY_DEVICE, plane);
    return status;
}

fwr_status fwr_jpeg_encode(fwr_jpeg_encoder *e, int channel, const fwr_image *image, size_t *size) {
    const bool entered = e->device->ops->enter(e->device);
    const fwr_status status = encode(e, &e->channels[channel], image, size);

    e->device->ops->leave(entered);
    return status;
}

fwr_status fwr_jpeg_retrieve(fwr_jpeg_encoder *e, int channel, uint8_t *file, size_t size) {
    const channel_state *c = &e->channels[channel];
    const bool entered = e->device->ops->enter(e->device);
    const fwr_status status = FWR_NVJPEG(EncodeRetrieveBitstream, e->handle, c->state, file, &size,
                                         (cudaStream_t)c->stream);

    e->device->ops->leave(entered);
    FWR_TRY(wait_for_stream(e->device, c));
    return status;
}
