/* Generated video for the tests of the H.264 encoder. */
#ifndef TESTS_H264_SCENE_H
#define TESTS_H264_SCENE_H

#include <stdint.h>

typedef enum scene_kind {
    SCENE_MOTION, /* a textured background that pans, with objects that cross it */
    SCENE_FADE,
    SCENE_CUTS, /* another background every SCENE_SHOT frames */
    SCENE_FLAT,
    SCENE_NOISE,
    SCENE_EXTREMES, /* noise of only 0 and 255, which gives the largest levels */
    SCENE_KINDS
} scene_kind;

enum {
    SCENE_SHOT = 7
};

typedef struct scene {
    scene_kind kind;
    uint32_t seed;
    double speed; /* of the pan, in pixels a frame */
} scene;

/* NV12 with no padding. */
void scene_draw(const scene *s, int frame, int width, int height, uint8_t *pixels);

#endif
