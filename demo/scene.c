/* The colour that the demo's camera sees in each direction. */
#include "scene.h"

#include <math.h>
#include <stdint.h>

#define TWO_PI 6.2831853F

static const vec3 sun = {0.5F, 0.26F, 0.826F};
static const vec3 haze = {0.95F, 0.55F, 0.36F};

static float dot(vec3 a, vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static vec3 scale(vec3 a, float factor) {
    return (vec3){a.x * factor, a.y * factor, a.z * factor};
}

/* a + b * factor */
static vec3 add(vec3 a, vec3 b, float factor) {
    return (vec3){a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
}

static vec3 mix(vec3 a, vec3 b, float weight) {
    return add(scale(a, 1 - weight), b, weight);
}

/* Rises smoothly from 0 at `from` to 1 at `to`. */
static float smoothstep(float from, float to, float value) {
    const float t = fminf(fmaxf((value - from) / (to - from), 0), 1);

    return t * t * (3 - 2 * t);
}

/* A fixed random number from 0 to 1 for each point of the integer grid. */
static float hash(float x, float y) {
    uint32_t bits = (uint32_t)(int)x * 0x9e3779b1U + (uint32_t)(int)y * 0x7feb352dU;

    bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
    return (float)((bits ^ (bits >> 13)) & 0xffff) / 0xffff;
}

static float noise(float x, float y) {
    const float left = floorf(x), top = floorf(y), u = smoothstep(0, 1, x - left),
                v = smoothstep(0, 1, y - top);

    return (hash(left, top) * (1 - u) + hash(left + 1, top) * u) * (1 - v) +
           (hash(left, top + 1) * (1 - u) + hash(left + 1, top + 1) * u) * v;
}

static float fractal_noise(float x, float y) {
    float sum = 0, weight = 0.5F;

    for (int octave = 0; octave < 5; octave++) {
        const float rotated = 1.6F * x + 1.2F * y + 17;

        sum += weight * noise(x, y);
        y = 1.6F * y - 1.2F * x;
        x = rotated;
        weight /= 2;
    }
    return sum;
}

static vec3 sky(vec3 d) {
    const float toward = fmaxf(dot(d, sun), 0), reach = 1.6F / (d.y + 0.18F);
    const float cloud = smoothstep(0.5F, 0.78F, fractal_noise(d.x * reach + 4, d.z * reach * 1.5F));
    vec3 color = mix(haze, (vec3){0.2F, 0.36F, 0.66F}, smoothstep(-0.08F, 0.42F, d.y));

    color = mix(color, (vec3){0.04F, 0.14F, 0.45F}, smoothstep(0.25F, 1, d.y));
    color =
        mix(color, mix((vec3){0.85F, 0.6F, 0.62F}, (vec3){1, 0.75F, 0.5F}, toward), 0.85F * cloud);
    return add(color, (vec3){1, 0.62F, 0.25F},
               0.45F * powf(toward, 24) + 3 * smoothstep(0.998F, 0.9992F, toward));
}

/* What lies above the horizon: ranges of mountains, the nearest first, and then the sky. */
static vec3 landscape(vec3 d) {
    const float level = fmaxf(hypotf(d.x, d.z), 1e-6F), slope = d.y / level;

    for (int range = 0; range < 3 && slope < 0.4F; range++) {
        const float far = (float)range, x = 2.6F * d.x / level + 9 * far, y = 2.6F * d.z / level;
        const float height = (0.2F + 0.11F * far) * (fractal_noise(x, y) - 0.18F) + 0.02F * far;

        if (slope < height) {
            const vec3 rock =
                mix((vec3){0.015F, 0.035F, 0.06F}, (vec3){0.26F, 0.22F, 0.4F}, far * far / 4);

            return mix(rock, haze, 0.09F * (1 + far) * (1 - slope / height));
        }
    }
    return sky(d);
}

/* `x` and `z` are in heights of the camera. */
static vec3 terrace(float x, float z) {
    const float column = roundf(4 * x), row = roundf(4 * z), radius = hypotf(x, z);
    const float edge = fmaxf(fabsf(4 * x - column), fabsf(4 * z - row));
    vec3 tile = (int)(column + row) % 2 ? (vec3){0.42F, 0.15F, 0.08F} : (vec3){0.72F, 0.56F, 0.4F};

    if (radius > 1.15F)
        return scale((vec3){0.2F, 0.17F, 0.17F}, 0.6F + fractal_noise(9 * x, 9 * z));
    tile = scale(tile, 0.65F + 0.2F * hash(column, row) + 0.35F * fractal_noise(7 * x, 7 * z));
    return mix(tile, (vec3){0.1F, 0.07F, 0.06F}, smoothstep(0.46F, 0.485F, edge));
}

vec3 scene_backdrop(vec3 d) {
    if (d.y > -1e-3F)
        return landscape((vec3){d.x, fabsf(d.y), d.z});

    const float x = d.x / -d.y, z = d.z / -d.y;
    if (hypotf(x, z) < 1.3F)
        return terrace(x, z);

    const float ripple = 0.2F * d.y * (noise(3 * x, 3 * z) + noise(7 * z, 7 * x) - 1);
    const vec3 mirrored = {d.x, ripple - d.y, d.z};
    return mix(landscape(scale(mirrored, 1 / sqrtf(dot(mirrored, mirrored)))),
               (vec3){0.01F, 0.07F, 0.11F}, 0.25F - 0.9F * d.y);
}

void scene_place_balls(float time, scene_ball balls[SCENE_BALLS]) {
    static const vec3 colors[SCENE_BALLS] = {
        {0.85F, 0.06F, 0.05F}, {0.95F, 0.35F, 0.03F}, {0.95F, 0.72F, 0.06F}, {0.12F, 0.6F, 0.15F},
        {0.02F, 0.5F, 0.65F},  {0.08F, 0.16F, 0.8F},  {0.6F, 0.1F, 0.6F},
    };

    for (int i = 0; i < SCENE_BALLS; i++) {
        const float phase = (float)i / SCENE_BALLS + time / 4, size = 0.11F + 0.025F * (i % 3);
        const float yaw = TWO_PI * phase, pitch = 0.2F + 0.26F * sinf(3 * TWO_PI * phase + 1);

        balls[i] = (scene_ball){{sinf(yaw) * cosf(pitch), sinf(pitch), cosf(yaw) * cosf(pitch)},
                                colors[i],
                                size,
                                sqrtf(1 - size * size)};
    }
}

static vec3 shade_ball(const scene_ball *ball, vec3 d, float along) {
    const float depth = along - sqrtf(fmaxf(along * along - ball->cosine * ball->cosine, 0));
    const vec3 out = add(scale(d, depth), ball->direction, -1);
    const vec3 normal = scale(out, 1 / sqrtf(dot(out, out)));
    const float facing = fmaxf(-dot(d, normal), 0);
    const vec3 diffuse =
        scale(ball->color, 0.5F + 0.3F * normal.y + 0.6F * fmaxf(dot(normal, sun), 0));

    return mix(diffuse, scene_backdrop(add(d, normal, 2 * facing)),
               0.16F + 0.7F * powf(1 - facing, 3));
}

bool scene_draw_balls(const scene_ball *balls, vec3 d, float blur, vec3 *color) {
    for (const scene_ball *ball = balls; ball < balls + SCENE_BALLS; ball++) {
        const float along = dot(d, ball->direction), rim = blur * ball->size;

        if (along > ball->cosine) {
            *color = mix(*color, shade_ball(ball, d, along),
                         smoothstep(ball->cosine, ball->cosine + 2 * rim, along));
            return true;
        }
    }
    return false;
}
