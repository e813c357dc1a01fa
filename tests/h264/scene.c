/* Draws scenes from value noise, which moves by fractions of a pixel. */
#include "scene.h"

#include <math.h>

static uint32_t hash(uint32_t seed, int x, int y) {
    uint32_t h = seed * 0x9e3779b1U + (uint32_t)x * 0x85ebca6bU + (uint32_t)y * 0xc2b2ae35U;

    h = (h ^ h >> 15) * 0x2c1b3c6dU;
    h = (h ^ h >> 12) * 0x297a2d39U;
    return h >> 24;
}

static double smooth(uint32_t seed, double x, double y) {
    const int i = (int)floor(x), j = (int)floor(y);
    const double u = x - i, v = y - j;

    return (1 - v) * ((1 - u) * hash(seed, i, j) + u * hash(seed, i + 1, j)) +
           v * ((1 - u) * hash(seed, i, j + 1) + u * hash(seed, i + 1, j + 1));
}

static double texture(uint32_t seed, double x, double y) {
    return 0.8 * smooth(seed, x / 23, y / 23) + 0.2 * smooth(seed + 1, x / 3, y / 3);
}

static uint8_t sample(const scene *s, int frame, int plane, int x, int y) {
    const uint32_t shot = s->kind == SCENE_CUTS ? (uint32_t)frame / SCENE_SHOT : 0;
    const uint32_t seed = s->seed + 16 * shot + 4 * (uint32_t)plane;
    const uint32_t noise = hash(seed + 1000 * (uint32_t)frame, x, y);

    if (s->kind == SCENE_FLAT)
        return (uint8_t)hash(seed, frame / 3, 0);
    if (s->kind == SCENE_NOISE || s->kind == SCENE_EXTREMES)
        return (uint8_t)(s->kind == SCENE_NOISE ? noise : noise % 2 * 255);

    const double object_x = x + 2.3 * frame, object_y = y - 1.1 * frame;
    const double value = smooth(s->seed, object_x / 40, object_y / 40) > 200
                             ? texture(seed + 2, object_x, object_y)
                             : texture(seed, x - s->speed * frame, y + 0.4 * s->speed * frame);
    const double gain = s->kind == SCENE_FADE ? fabs(1 - frame % 16 / 8.0) : 1;

    return (uint8_t)((plane ? 128 + (value - 128) * gain / 2 : 0.95 * value * gain) + noise % 3);
}

void scene_draw(const scene *s, int frame, int width, int height, uint8_t *pixels) {
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++)
            *pixels++ = sample(s, frame, 0, x, y);
    }
    for (int y = 0; y < height; y += 2) {
        for (int x = 0; x < width; x++)
            *pixels++ = sample(s, frame, 1 + x % 2, x & ~1, y);
    }
}
