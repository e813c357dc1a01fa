/* A procedural scene: a terrace on a mountain lake at sunset, with balls that circle it.
 *
 * Directions are unit vectors from the camera: x to the right, y up, z ahead. Colours are linear.
 */
#ifndef DEMO_SCENE_H
#define DEMO_SCENE_H

#include <stdbool.h>

#define SCENE_BALLS 7

typedef struct vec3 {
    float x, y, z;
} vec3;

typedef struct scene_ball {
    vec3 direction, color;
    float size;   /* the sine of its angular radius */
    float cosine; /* of that radius */
} scene_ball;

/* The static background. */
vec3 scene_backdrop(vec3 direction);

/* `time` goes from 0 to 1 over the clip. */
void scene_place_balls(float time, scene_ball balls[SCENE_BALLS]);

/* Draws the balls over `color`, for a pixel `blur` radians wide. False if none is there. */
bool scene_draw_balls(const scene_ball *balls, vec3 direction, float blur, vec3 *color);

#endif
