/* Drives the encoder as its back end does, and decodes the result with libavcodec. */
#include "stream.h"

#include <libavcodec/avcodec.h>

#include <stdlib.h>
#include <string.h>

size_t clip_frame_bytes(const clip *c) {
    return (size_t)c->width * (size_t)c->height * 3 / 2;
}

static uint8_t *frame_of(const clip *c, int64_t number) {
    return c->pixels + (size_t)number * clip_frame_bytes(c);
}

static clip blank_clip(int width, int height, int frames) {
    clip c = {width, height, frames, NULL};

    c.pixels = calloc((size_t)frames, clip_frame_bytes(&c));
    assert_non_null(c.pixels);
    return c;
}

clip clip_of(const scene *s, int width, int height, int frames) {
    const clip c = blank_clip(width, height, frames);

    for (int i = 0; i < frames; i++)
        scene_draw(s, i, width, height, frame_of(&c, i));
    return c;
}

static fwr_image image_at(const clip *c, uint8_t *pixels) {
    return (fwr_image){.width = c->width,
                       .height = c->height,
                       .format = FWR_NV12,
                       .data = {pixels, pixels + (ptrdiff_t)c->width * c->height},
                       .stride = {c->width, c->width}};
}

typedef struct downloader {
    fwr_device *device;
    fwr_stream *stream;
    fwr_fence *fence;
    void *pinned;
} downloader;

static void download(const downloader *d, const fwr_image *from, const clip *to, int64_t number) {
    const fwr_format format = {.width = to->width, .height = to->height, .pixel = FWR_NV12};
    const fwr_image staged = image_at(to, d->pinned);

    assert_ok(fwr_device_transfer(d->device, d->stream,
                                  &(fwr_image_transfer){.format = &format,
                                                        .to = &staged,
                                                        .from = from,
                                                        .to_memory = FWR_MEMORY_HOST,
                                                        .from_memory = FWR_MEMORY_DEVICE}));
    if (d->stream) {
        assert_ok(d->device->ops->fence_record(d->device, d->fence, d->stream));
        assert_ok(d->device->ops->fence_wait(d->device, d->fence));
    }
    memcpy(frame_of(to, number), d->pinned, clip_frame_bytes(to));
}

static int receive_all(fwr_h264_encoder *encoder, const downloader *d, stream *s, int received,
                       int sent) {
    fwr_h264_packet packet;
    fwr_status status;

    while ((status = fwr_h264_encoder_receive(encoder, &packet)) == FWR_OK) {
        assert_in_range(packet.pts, 0, s->reconstruction.frames - 1);
        assert_true(received < sent);
        s->pictures[received++] = (coded_picture){packet.pts, packet.dts, 8 * (int64_t)packet.size,
                                                  sent, packet.keyframe};
        fwr_bytes_add(&s->bytes, packet.data, packet.size);
        download(d, &packet.reconstruction, &s->reconstruction, packet.pts);
    }
    assert_status(status, FWR_END);
    return received;
}

stream stream_encode(fwr_device *device, const clip *source, fwr_h264_params params, int gops) {
    const fwr_device_ops *ops = device->ops;
    const size_t frame_bytes = clip_frame_bytes(source);
    stream s = {.pictures = calloc((size_t)source->frames, sizeof *s.pictures),
                .reconstruction = blank_clip(source->width, source->height, source->frames)};
    downloader d = {.device = device};
    fwr_h264_encoder *encoder;
    void *frames;
    int received = 0;

    params.width = source->width;
    params.height = source->height;
    params.frame_count = source->frames;
    params.frame_rate = params.frame_rate.num ? params.frame_rate : (fwr_rational){30, 1};
    params.gop_size = params.gop_size ? params.gop_size : 250;
    params.sample_aspect = (fwr_rational){1, 1};
    params.colour_primaries = params.transfer_characteristics = params.matrix_coefficients = 1;
    params.repeat_headers = params.deblock_all = true;

    assert_ok(
        fwr_device_upload(device, source->pixels, frame_bytes * (size_t)source->frames, &frames));
    assert_ok(ops->alloc(device, FWR_MEMORY_HOST, frame_bytes, &d.pinned));
    if (fwr_device_is_cuda(device)) {
        assert_ok(ops->stream_create(device, false, &d.stream));
        assert_ok(ops->fence_create(device, FWR_FENCE_POLLED, &d.fence));
    }
    assert_ok(fwr_h264_encoder_create(device, &params, gops, &encoder));

    for (int i = 0; i < source->frames; i++) {
        const fwr_image image = image_at(source, (uint8_t *)frames + (size_t)i * frame_bytes);

        assert_ok(fwr_h264_encoder_send(encoder, &image, false));
        received = receive_all(encoder, &d, &s, received, i + 1);
    }
    assert_ok(fwr_h264_encoder_flush(encoder));
    assert_int_equal(receive_all(encoder, &d, &s, received, source->frames + 1), source->frames);

    fwr_h264_encoder_destroy(encoder);
    ops->free(device, FWR_MEMORY_DEVICE, frames);
    ops->free(device, FWR_MEMORY_HOST, d.pinned);
    if (d.stream) {
        ops->fence_destroy(device, d.fence);
        ops->stream_destroy(device, d.stream);
    }
    return s;
}

void stream_free(stream *s) {
    fwr_bytes_free(&s->bytes);
    free(s->pictures);
    free(s->reconstruction.pixels);
}

static bool same_frame(const AVFrame *decoded, const clip *c, int number) {
    const uint8_t *luma = frame_of(c, number), *chroma = luma + (ptrdiff_t)c->width * c->height;
    bool same =
        decoded->width == c->width && decoded->height == c->height && !decoded->decode_error_flags;

    for (int y = 0; same && y < c->height; y++) {
        same = !memcmp(decoded->data[0] + y * decoded->linesize[0], luma + y * c->width,
                       (size_t)c->width);
        for (int x = 0; x < c->width; x++)
            same &= decoded->data[1 + x % 2][y / 2 * decoded->linesize[1 + x % 2] + x / 2] ==
                    chroma[y / 2 * c->width + x];
    }
    return same;
}

int stream_first_mismatch(const stream *s) {
    const clip *expected = &s->reconstruction;
    AVCodecContext *decoder = avcodec_alloc_context3(avcodec_find_decoder(AV_CODEC_ID_H264));
    AVPacket *packet = av_packet_alloc();
    AVFrame *frame = av_frame_alloc();
    const char *next = s->bytes.data;
    int equal = 0;
    bool good = true;

    decoder->err_recognition = AV_EF_EXPLODE | AV_EF_BITSTREAM | AV_EF_COMPLIANT;
    assert_int_equal(avcodec_open2(decoder, NULL, NULL), 0);
    for (int i = 0; good && i <= expected->frames; i++) {
        if (i < expected->frames) {
            assert_int_equal(av_new_packet(packet, (int)(s->pictures[i].bits / 8)), 0);
            memcpy(packet->data, next, (size_t)packet->size);
            next += packet->size;
        }
        good = avcodec_send_packet(decoder, packet) == 0;
        av_packet_unref(packet);
        while (good && avcodec_receive_frame(decoder, frame) == 0) {
            good = equal < expected->frames && same_frame(frame, expected, equal);
            equal += good;
        }
    }
    av_frame_free(&frame);
    av_packet_free(&packet);
    avcodec_free_context(&decoder);
    return good && equal == expected->frames ? -1 : equal;
}
