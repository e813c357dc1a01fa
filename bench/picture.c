/* Makes, moves and compares pictures. */
#include "picture.h"

#include "gpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PARTS = 64, /* into which work on a picture is cut */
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
    const size_t luma = (size_t)p->width * (size_t)p->height;

    planes[0] = (plane){0, p->format == FWR_RGBA ? 4 * p->width : p->width, p->height};
    planes[1] = (plane){luma, p->format == FWR_NV12 ? p->width : p->width / 2, p->height / 2};
    planes[2] = (plane){luma + luma / 4, p->width / 2, p->height / 2};
    return p->format == FWR_RGBA ? 1 : p->format == FWR_NV12 ? 2 : 3;
}

void picture_fill_noise(picture *p) {
    uint32_t state = 1;

    for (size_t i = 0; i < p->size; i++) {
        state = state * 1664525 + 1013904223;
        p->pixels[i] = (uint8_t)(state >> 24);
    }
}

static size_t part_start(const picture *p, int part) {
    return p->size * (size_t)part / PARTS;
}

typedef struct brightening {
    const picture *from;
    uint8_t *to;
    int by;
} brightening;

static void brighten_part(void *state, int part) {
    const brightening b = *(brightening *)state;
    const uint8_t *from = b.from->pixels;

    for (size_t i = part_start(b.from, part), end = part_start(b.from, part + 1); i < end; i++)
        b.to[i] = (uint8_t)(from[i] + b.by);
}

void picture_write_variant(const picture *p, int variant, uint8_t *to) {
    bench_spread(PARTS, brighten_part, &(brightening){p, to, variant * PICTURE_VARIANT_STEP});
}

static void copy_on_host(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
}

static void move(const picture *p, const fwr_image *frame, bool into_frame,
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
    move(p, to, true, memory == FWR_MEMORY_DEVICE ? card_write : copy_on_host);
}

void picture_load(picture *p, const fwr_image *from, fwr_memory memory) {
    if (from->width != p->width || from->height != p->height || from->format != p->format)
        bench_fail("a frame is %dx%d %s, not %dx%d %s", from->width, from->height,
                   fwr_format_name(from->format), p->width, p->height, fwr_format_name(p->format));
    move(p, from, false, memory == FWR_MEMORY_DEVICE ? card_read : copy_on_host);
}

typedef struct comparison {
    const picture *truth;
    const uint8_t *got;
    int brighter;
    uint64_t squares[PARTS];
    int worst[PARTS];
} comparison;

static void compare_part(void *state, int part) {
    comparison *c = state;
    const size_t end = part_start(c->truth, part + 1);
    uint64_t squares = 0;
    int worst = 0;

    for (size_t i = part_start(c->truth, part); i < end; i++) {
        const int error = abs(c->got[i] - (uint8_t)(c->truth->pixels[i] + c->brighter));

        squares += (unsigned)(error * error);
        worst = error > worst ? error : worst;
    }
    c->squares[part] = squares;
    c->worst[part] = worst;
}

void picture_expect(const picture *truth, int variant, const uint8_t *got, tolerance allowed,
                    const char *who) {
    comparison c = {.truth = truth, .got = got, .brighter = variant * PICTURE_VARIANT_STEP};
    double squares = 0;
    int worst_part = 0;

    bench_spread(PARTS, compare_part, &c);
    for (int part = 0; part < PARTS; part++) {
        squares += (double)c.squares[part];
        worst_part = c.worst[part] > c.worst[worst_part] ? part : worst_part;
    }

    const double decibels = 10 * log10(255.0 * 255.0 * (double)truth->size / squares);
    bench_expect(
        decibels >= allowed.decibels && c.worst[worst_part] <= allowed.worst,
        "%s drew a wrong picture: %.1f dB (at least %.0f), and an error of %d (at most %d) "
        "%d%% of the way through it",
        who, decibels, allowed.decibels, c.worst[worst_part], allowed.worst,
        100 * worst_part / PARTS);
}
