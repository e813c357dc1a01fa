/* A made-up place to film: a terrace on a mountain lake at sunset, with balls that circle it.
 *
 * Directions are unit vectors from the camera: x to the right, y up, z ahead. Colours are linear.
 */
#ifndef DEMO_SCENE_H
#define DEMO_SCENE_H

#include <stdbool.h>

#define SCENE_BALLS 7

typedef struct triple {
    float x, y, z;
} triple;

typedef struct scene_ball {
    triple direction, color;
    float size;   /* the sine of its angular radius */
    float cosine; /* of that radius */
} scene_ball;

/* All that stands still. */
triple scene_backdrop(triple direction);

/* `time` goes from 0 to 1 over the clip. */
void scene_place_balls(float time, scene_ball balls[SCENE_BALLS]);

/* Paints the balls over `color`, for a pixel `blur` radians wide. False if none is there. */
bool scene_paint_balls(const scene_ball *balls, triple direction, float blur, triple *color);

#endif
