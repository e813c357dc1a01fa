/* Converts a picture to a frame's colours, and resizes it. Alpha is multiplied in first, so the
 * colour of transparent pixels never shows. */
#include "stages/overlay/sprite.h"

#include "base/error.h"
#include "stages/lut/tone_map.h"

#include <math.h>
#include <stdlib.h>

enum {
    CHUNK_PIXELS = 1 << 16 /* that change their transfer and primaries at a time */
};

static fwr_status allocate(fwr_sprite *sprite, int width, int height) {
    *sprite = (fwr_sprite){.width = width, .height = height};
    sprite->texels = calloc(fwr_sprite_area(sprite), sizeof *sprite->texels);
    return sprite->texels ? FWR_OK : fwr_out_of_memory();
}

static fwr_status convert_texels(fwr_texel *texels, size_t count, const fwr_format *format,
                                 float opacity, float *rgb) {
    const fwr_format floats = {
        format->width, format->height, FWR_RGBF32, {.range = FWR_RANGE_FULL}};
    const float per_code = 1 / fwr_sample_layout_of(format->pixel).max;
    fwr_convert_plan plan;

    fwr_convert_plan_make(&floats, format, &plan);
    for (size_t i = 0; i < count; i++) {
        for (int c = 0; c < 3; c++)
            rgb[3 * i + c] = (float)texels[i].c[c] / FWR_TEXEL_MAX;
    }
    FWR_TRY(fwr_map_from_sdr(format, rgb, count));

    for (size_t i = 0; i < count; i++, rgb += 3) {
        const float alpha = (float)texels[i].c[FWR_ALPHA] / FWR_TEXEL_MAX * opacity;
        fwr_paint paint = {{0, 0, 0, alpha}};

        for (int c = 0; c < 3; c++) {
            const float *m = plan.matrix[c];

            paint.c[c] = (m[0] * rgb[0] + m[1] * rgb[1] + m[2] * rgb[2] + m[3]) * per_code * alpha;
        }
        texels[i] = fwr_texel_of(paint);
    }
    return FWR_OK;
}

fwr_status fwr_sprite_make(const fwr_image *image, const fwr_format *format, float opacity,
                           fwr_sprite *sprite) {
    FWR_TRY(allocate(sprite, image->width, image->height));
    for (int y = 0; y < image->height; y++) {
        const fwr_texel *row =
            (const fwr_texel *)((const uint8_t *)image->data[0] + y * image->stride[0]);

        for (int x = 0; x < image->width; x++)
            sprite->texels[(size_t)y * image->width + x] = row[x];
    }

    const size_t area = fwr_sprite_area(sprite);
    float *rgb = malloc(sizeof(float[CHUNK_PIXELS][3]));
    fwr_status status = rgb ? FWR_OK : fwr_out_of_memory();

    for (size_t first = 0; first < area && status == FWR_OK; first += CHUNK_PIXELS)
        status = convert_texels(sprite->texels + first, FWR_MIN(area - first, CHUNK_PIXELS), format,
                                opacity, rgb);
    free(rgb);
    return status;
}

/* The texels that one of the result's takes in, along one axis. */
typedef struct tent {
    float centre, slope;
    int first, last;
} tent;

static tent tent_at(int index, int from, int to) {
    const float ratio = (float)from / (float)to, radius = fmaxf(ratio, 1);
    const float centre = ((float)index + 0.5F) * ratio - 0.5F;

    return (tent){centre, 1 / radius, (int)fmaxf(floorf(centre - radius) + 1, 0),
                  (int)fminf(ceilf(centre + radius) - 1, (float)(from - 1))};
}

static float weight_of(const tent *t, int index) {
    return 1 - fabsf((float)index - t->centre) * t->slope;
}

static fwr_texel filter_texel(const fwr_sprite *from, const tent *across, const tent *down) {
    fwr_paint sum = {{0}}, mean = {{0}};
    float total = 0;

    for (int y = down->first; y <= down->last; y++) {
        fwr_paint row = {{0}};
        float row_total = 0;

        for (int x = across->first; x <= across->last; x++) {
            fwr_paint_add(&row, fwr_sprite_at(from, x, y), weight_of(across, x));
            row_total += weight_of(across, x);
        }
        fwr_paint_add(&sum, row, weight_of(down, y));
        total += row_total * weight_of(down, y);
    }
    fwr_paint_add(&mean, sum, 1 / total);
    return fwr_texel_of(mean);
}

void fwr_sprite_resample(const fwr_sprite *from, const fwr_sprite *to) {
    for (int y = 0; y < to->height; y++) {
        const tent down = tent_at(y, from->height, to->height);

        for (int x = 0; x < to->width; x++) {
            const tent across = tent_at(x, from->width, to->width);

            to->texels[(size_t)y * to->width + x] = filter_texel(from, &across, &down);
        }
    }
}

fwr_status fwr_sprite_resize(fwr_sprite *sprite, int width, int height) {
    fwr_sprite resized;

    if (width == sprite->width && height == sprite->height)
        return FWR_OK;
    FWR_TRY(allocate(&resized, width, height));
    fwr_sprite_resample(sprite, &resized);
    free(sprite->texels);
    *sprite = resized;
    return FWR_OK;
}
