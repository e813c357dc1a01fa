/* Makes, moves and compares pictures. */
#include "picture.h"

#include "gpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNKS = 64, /* for parallel work on a picture */
};

picture picture_create(fwr_pixel_format format, int width, int height) {
    const size_t size = fwr_image_size(format, width, height);

    return (picture){format, width, height, size, bench_alloc(size)};
}

picture picture_like(const picture *model) {
    return picture_create(model->format, model->width, model->height);
}

void picture_free(picture *p) {
    free(p->pixels);
    p->pixels = NULL;
}

int picture_planes(const picture *p, plane planes[3]) {
    const int row = p->width * (p->format == FWR_RGBA ? 4 : p->format == FWR_P010 ? 2 : 1);
    const size_t luma = (size_t)row * (size_t)p->height;
    const int count = p->format == FWR_RGBA ? 1 : p->format == FWR_I420 ? 3 : 2;

    planes[0] = (plane){0, row, p->height};
    planes[1] = (plane){luma, count == 2 ? row : row / 2, p->height / 2};
    planes[2] = (plane){luma + luma / 4, row / 2, p->height / 2};
    return count;
}

void picture_fill_noise(picture *p) {
    uint32_t state = 1;

    for (size_t i = 0; i < p->size; i++) {
        state = state * 1664525 + 1013904223;
        p->pixels[i] = (uint8_t)(state >> 24);
    }
}

static size_t chunk_start(const picture *p, int chunk) {
    return p->size * (size_t)chunk / CHUNKS;
}

typedef struct brighten_args {
    const picture *from;
    uint8_t *to;
    int by;
} brighten_args;

static void brighten_chunk(void *state, int chunk) {
    const brighten_args b = *(brighten_args *)state;
    const uint8_t *from = b.from->pixels;

    for (size_t i = chunk_start(b.from, chunk), end = chunk_start(b.from, chunk + 1); i < end; i++)
        b.to[i] = (uint8_t)(from[i] + b.by);
}

void picture_write_variant(const picture *p, int variant, uint8_t *to) {
    bench_parallel_for(CHUNKS, brighten_chunk,
                       &(brighten_args){p, to, variant * PICTURE_VARIANT_STEP});
}

static void copy_on_host(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

static void copy_planes(const picture *p, const fwr_image *frame, bool into_frame,
                        void (*copy)(void *, const void *, size_t)) {
    plane planes[3];
    const int count = picture_planes(p, planes);

    for (int i = 0; i < count; i++) {
        const int rows_at_once = frame->stride[i] == planes[i].row_bytes ? planes[i].rows : 1;
        const size_t row_bytes = (size_t)planes[i].row_bytes;

        for (int y = 0; y < planes[i].rows; y += rows_at_once) {
            uint8_t *ours = p->pixels + planes[i].offset + (size_t)y * row_bytes;
            uint8_t *theirs = (uint8_t *)frame->data[i] + y * frame->stride[i];

            copy(into_frame ? theirs : ours, into_frame ? ours : theirs,
                 row_bytes * (size_t)rows_at_once);
        }
    }
}

void picture_store(const picture *p, const fwr_image *to, fwr_memory memory) {
    copy_planes(p, to, true, memory == FWR_MEMORY_DEVICE ? gpu_write : copy_on_host);
}

void picture_load(picture *p, const fwr_image *from, fwr_memory memory) {
    if (from->width != p->width || from->height != p->height || from->format != p->format)
        bench_fail("a frame is %dx%d %s, not %dx%d %s", from->width, from->height,
                   fwr_format_name(from->format), p->width, p->height, fwr_format_name(p->format));
    copy_planes(p, from, false, memory == FWR_MEMORY_DEVICE ? gpu_read : copy_on_host);
}

typedef struct comparison {
    const picture *reference;
    const uint8_t *got;
    int brighter;
    uint64_t squares[CHUNKS];
    int worst[CHUNKS];
} comparison;

static size_t checked_step(const picture *p) {
    return p->format == FWR_P010 ? 2 : 1;
}

static void compare_chunk(void *state, int chunk) {
    comparison *c = state;
    const size_t end = chunk_start(c->reference, chunk + 1);
    const size_t step = checked_step(c->reference);
    uint64_t squares = 0;
    int worst = 0;

    for (size_t i = chunk_start(c->reference, chunk) | (step - 1); i < end; i += step) {
        const int error = abs(c->got[i] - (uint8_t)(c->reference->pixels[i] + c->brighter));

        squares += (unsigned)(error * error);
        worst = error > worst ? error : worst;
    }
    c->squares[chunk] = squares;
    c->worst[chunk] = worst;
}

void picture_expect(const picture *reference, int variant, const uint8_t *got, tolerance allowed,
                    const char *who) {
    comparison c = {.reference = reference, .got = got, .brighter = variant * PICTURE_VARIANT_STEP};
    double squares = 0;
    int worst_chunk = 0;

    bench_parallel_for(CHUNKS, compare_chunk, &c);
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        squares += (double)c.squares[chunk];
        worst_chunk = c.worst[chunk] > c.worst[worst_chunk] ? chunk : worst_chunk;
    }

    const double psnr = 10 * log10(255.0 * 255.0 * (double)reference->size /
                                   (double)checked_step(reference) / squares);
    bench_expect(
        psnr >= allowed.min_psnr && c.worst[worst_chunk] <= allowed.max_error,
        "%s produced a wrong picture: %.1f dB (at least %.0f), and an error of %d (at most %d) "
        "%d%% of the way through it",
        who, psnr, allowed.min_psnr, c.worst[worst_chunk], allowed.max_error,
        100 * worst_chunk / CHUNKS);
}
