/* The colour that the demo's camera sees in each direction. */
#include "scene.h"

#include <math.h>
#include <stdint.h>

#define TURN 6.2831853F

static const triple sun = {0.5F, 0.26F, 0.826F};
static const triple haze = {0.95F, 0.55F, 0.36F};

static float dot(triple a, triple b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static triple scale(triple a, float factor) {
    return (triple){a.x * factor, a.y * factor, a.z * factor};
}

/* a + b * factor */
static triple add(triple a, triple b, float factor) {
    return (triple){a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
}

static triple mix(triple a, triple b, float share) {
    return add(scale(a, 1 - share), b, share);
}

/* Rises smoothly from 0 at `from` to 1 at `to`. */
static float ramp(float from, float to, float value) {
    const float t = fminf(fmaxf((value - from) / (to - from), 0), 1);

    return t * t * (3 - 2 * t);
}

/* A fixed random number from 0 to 1 for each point of the whole-numbered grid. */
static float grain(float x, float y) {
    uint32_t bits = (uint32_t)(int)x * 0x9e3779b1U + (uint32_t)(int)y * 0x7feb352dU;

    bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
    return (float)((bits ^ (bits >> 13)) & 0xffff) / 0xffff;
}

static float noise(float x, float y) {
    const float left = floorf(x), top = floorf(y), u = ramp(0, 1, x - left),
                v = ramp(0, 1, y - top);

    return (grain(left, top) * (1 - u) + grain(left + 1, top) * u) * (1 - v) +
           (grain(left, top + 1) * (1 - u) + grain(left + 1, top + 1) * u) * v;
}

static float rough_noise(float x, float y) {
    float sum = 0, weight = 0.5F;

    for (int octave = 0; octave < 5; octave++) {
        const float turned = 1.6F * x + 1.2F * y + 17;

        sum += weight * noise(x, y);
        y = 1.6F * y - 1.2F * x;
        x = turned;
        weight /= 2;
    }
    return sum;
}

static triple sky(triple d) {
    const float toward = fmaxf(dot(d, sun), 0), reach = 1.6F / (d.y + 0.18F);
    const float cloud = ramp(0.5F, 0.78F, rough_noise(d.x * reach + 4, d.z * reach * 1.5F));
    triple color = mix(haze, (triple){0.2F, 0.36F, 0.66F}, ramp(-0.08F, 0.42F, d.y));

    color = mix(color, (triple){0.04F, 0.14F, 0.45F}, ramp(0.25F, 1, d.y));
    color = mix(color, mix((triple){0.85F, 0.6F, 0.62F}, (triple){1, 0.75F, 0.5F}, toward),
                0.85F * cloud);
    return add(color, (triple){1, 0.62F, 0.25F},
               0.45F * powf(toward, 24) + 3 * ramp(0.998F, 0.9992F, toward));
}

/* What lies above the horizon: ranges of mountains, the nearest first, and then the sky. */
static triple landscape(triple d) {
    const float level = fmaxf(hypotf(d.x, d.z), 1e-6F), slope = d.y / level;

    for (int range = 0; range < 3 && slope < 0.4F; range++) {
        const float far = (float)range, x = 2.6F * d.x / level + 9 * far, y = 2.6F * d.z / level;
        const float height = (0.2F + 0.11F * far) * (rough_noise(x, y) - 0.18F) + 0.02F * far;

        if (slope < height) {
            const triple rock =
                mix((triple){0.015F, 0.035F, 0.06F}, (triple){0.26F, 0.22F, 0.4F}, far * far / 4);

            return mix(rock, haze, 0.09F * (1 + far) * (1 - slope / height));
        }
    }
    return sky(d);
}

/* `x` and `z` are in heights of the camera. */
static triple terrace(float x, float z) {
    const float column = roundf(4 * x), row = roundf(4 * z), radius = hypotf(x, z);
    const float edge = fmaxf(fabsf(4 * x - column), fabsf(4 * z - row));
    triple tile =
        (int)(column + row) % 2 ? (triple){0.42F, 0.15F, 0.08F} : (triple){0.72F, 0.56F, 0.4F};

    if (radius > 1.15F)
        return scale((triple){0.2F, 0.17F, 0.17F}, 0.6F + rough_noise(9 * x, 9 * z));
    tile = scale(tile, 0.65F + 0.2F * grain(column, row) + 0.35F * rough_noise(7 * x, 7 * z));
    return mix(tile, (triple){0.1F, 0.07F, 0.06F}, ramp(0.46F, 0.485F, edge));
}

triple scene_backdrop(triple d) {
    if (d.y > -1e-3F)
        return landscape((triple){d.x, fabsf(d.y), d.z});

    const float x = d.x / -d.y, z = d.z / -d.y;
    if (hypotf(x, z) < 1.3F)
        return terrace(x, z);

    const float ripple = 0.2F * d.y * (noise(3 * x, 3 * z) + noise(7 * z, 7 * x) - 1);
    const triple mirrored = {d.x, ripple - d.y, d.z};
    return mix(landscape(scale(mirrored, 1 / sqrtf(dot(mirrored, mirrored)))),
               (triple){0.01F, 0.07F, 0.11F}, 0.25F - 0.9F * d.y);
}

void scene_place_balls(float time, scene_ball balls[SCENE_BALLS]) {
    static const triple colors[SCENE_BALLS] = {
        {0.85F, 0.06F, 0.05F}, {0.95F, 0.35F, 0.03F}, {0.95F, 0.72F, 0.06F}, {0.12F, 0.6F, 0.15F},
        {0.02F, 0.5F, 0.65F},  {0.08F, 0.16F, 0.8F},  {0.6F, 0.1F, 0.6F},
    };

    for (int i = 0; i < SCENE_BALLS; i++) {
        const float place = (float)i / SCENE_BALLS + time / 4, size = 0.11F + 0.025F * (i % 3);
        const float yaw = TURN * place, pitch = 0.2F + 0.26F * sinf(3 * TURN * place + 1);

        balls[i] = (scene_ball){{sinf(yaw) * cosf(pitch), sinf(pitch), cosf(yaw) * cosf(pitch)},
                                colors[i],
                                size,
                                sqrtf(1 - size * size)};
    }
}

static triple shade_ball(const scene_ball *ball, triple d, float along) {
    const float depth = along - sqrtf(fmaxf(along * along - ball->cosine * ball->cosine, 0));
    const triple out = add(scale(d, depth), ball->direction, -1);
    const triple normal = scale(out, 1 / sqrtf(dot(out, out)));
    const float facing = fmaxf(-dot(d, normal), 0);
    const triple paint =
        scale(ball->color, 0.5F + 0.3F * normal.y + 0.6F * fmaxf(dot(normal, sun), 0));

    return mix(paint, scene_backdrop(add(d, normal, 2 * facing)),
               0.16F + 0.7F * powf(1 - facing, 3));
}

bool scene_paint_balls(const scene_ball *balls, triple d, float blur, triple *color) {
    for (const scene_ball *ball = balls; ball < balls + SCENE_BALLS; ball++) {
        const float along = dot(d, ball->direction), rim = blur * ball->size;

        if (along > ball->cosine) {
            *color = mix(*color, shade_ball(ball, d, along),
                         ramp(ball->cosine, ball->cosine + 2 * rim, along));
            return true;
        }
    }
    return false;
}
