/* Work for a pipeline: its inputs, its stages, and the check of its result. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "picture.h"

#define WORKLOAD_MAX_INPUTS 6

typedef struct workload workload;

typedef struct footage_plan {
    fwr_pixel_format format; /* I420, NV12 or P010 */
    int lens_side;
    fwr_interpolation interpolation;
    bool moving; /* each variant has its own view and rolling shutter */
    bool flat;   /* the result is a view of 1920x1080 */
} footage_plan;

struct workload {
    picture inputs[WORKLOAD_MAX_INPUTS];
    picture result; /* of the first variant; it has no pixels if `expect` needs none */

    fwr_port *(*build)(const workload *w, fwr_pipeline *pipeline, fwr_port *const *inputs);
    void (*expect)(const workload *w, int variant, const uint8_t *got, const char *who);
    /* Optional: sets a frame's values for the port that `build` gave. */
    void (*aim)(const workload *w, fwr_frame *frame, fwr_port *built, int variant);

    footage_plan footage;
    fwr_rig *rig; /* for stitching */
    int input_count;
    int kernels, rounds; /* for the hash kernels */
    bool multiband;      /* with automatic exposure; else feathered, with none */
};

/* The 8K job has lenses of this many pixels a side. */
#define LENS_8K 3840
#define DUAL_FISHEYE_FOV 193

/* Two fisheyes side by side, feathered into a panorama of the same size. They show a pattern that
 * is a formula on the sphere, so the right panorama is known without stitching. */
workload workload_two_lenses(fwr_pixel_format format, int lens_side);

/* The same pattern and panorama from six inputs, which have about as many pixels together. */
workload workload_six_lenses(fwr_pixel_format format, int panorama_height);

/* A frame of the clip, scaled to lenses of that side, and stitched with the defaults. */
workload workload_footage(const footage_plan *plan);

/* For each sample of the panorama's luma or chroma plane, where the nearer of two lenses shows it.
 * The middle of the first sample is at 0, 0. */
void workload_two_lens_maps(int lens_side, bool chroma, float *x, float *y);

/* A chain of kernels on RGBA, each of which does `rounds` of hash_pixel() on every pixel. */
workload workload_hash(int width, int height, int kernels, int rounds);

/* Flips NV12 vertically. */
workload workload_flip(int width, int height);

#endif
