/* Small Y4M clips in the scratch folder: inputs of known content, and results to inspect. */
#ifndef TESTS_CLI_CLIPS_H
#define TESTS_CLI_CLIPS_H

#include "support/test.h"

#define CLIP_FOV 200 /* degrees across a lens */

typedef enum clip_kind {
    CLIP_NOISE, /* each frame's first sample is 16 + its number */
    CLIP_FRONT_LENS,
    CLIP_BACK_LENS,
    CLIP_BOTH_LENSES,
} clip_kind;

/* At 25 frames a second. The lenses see a smooth scene that differs in every direction. */
void clip_write(const char *name, clip_kind kind, int width, int height, int frames);

/* What that scene has along a unit vector, where x points right, y up and z ahead. */
uint8_t clip_scene_luma(double x, double y, double z);

/* The luma of a clip's first frame; it lasts until the next but one is read. */
typedef struct clip_picture {
    int width, height;
    const uint8_t *luma;
} clip_picture;

clip_picture clip_read(const char *name);

/* Makes a clip's brightness vary by a fifth either way, about once a second. */
void clip_vary_exposure(const char *name);

/* The largest difference of any byte between two clips, which must be equally long. */
int clip_largest_difference(const char *name, const char *other);

/* The PSNR of a panorama against that scene, as seen by a camera rotated by these degrees. */
double clip_psnr_to_scene(const char *name, double yaw, double pitch, double roll);

#endif
