/* All that the stitcher's passes are given, and the state that they keep on the device.
 *
 * A pass is a number of independent items. A CUDA warp runs an item cooperatively, and the host
 * runs it on one thread; see base/warp.h. passes.h lists them. */
#ifndef FWR_STAGES_STITCH_PLAN_PLAN_H
#define FWR_STAGES_STITCH_PLAN_PLAN_H

#include "rig/warp/geometry.h"
#include "rig/warp/seams.h"
#include "stages/filter/sample.h"
#include "stages/stitch/plan/colour.h"

/* Rows of a strip as a lens shows it, and as it is seen from midway between the lenses. Both have
 * the seam's middle in their middle. */
#define FWR_LENS_ROWS 128
#define FWR_SEAM_ROWS 64

/* Disparities that are tried, a row apart, and the one among them that is zero. */
#define FWR_LABELS 64
#define FWR_ZERO_LABEL 4

/* For measuring light, a bin's rows are taken in groups. */
#define FWR_GROUP_ROWS 4
enum {
    FWR_GROUPS = FWR_SEAM_ROWS / FWR_GROUP_ROWS
};

/* Bins that share one estimate of flare. */
#define FWR_PATCH_BINS 4

/* Distances from a seam at which its correction is tabulated. */
#define FWR_BANDS 12

/* A lens's highlights are read in so many parts, and tried with so many gains. */
#define FWR_HIGHLIGHT_PARTS 16
#define FWR_GAIN_STEPS 32

/* A tile of the picture is a grid of square cells, with a vertex at each corner. It has a layer of
 * vertices for each lens that shows in it. Those nearly fill two CUDA warps. */
#define FWR_TILE_COLUMNS 8
#define FWR_TILE_ROWS 6
#define FWR_TILE_CELLS (FWR_TILE_COLUMNS * FWR_TILE_ROWS)
#define FWR_VERTEX_COLUMNS (FWR_TILE_COLUMNS + 1)
#define FWR_TILE_VERTICES (FWR_VERTEX_COLUMNS * (FWR_TILE_ROWS + 1))
#define FWR_MAX_LAYERS 4
#define FWR_MIN_CELL_SHIFT 2
#define FWR_MAX_CELL_SHIFT 4

/* In place of a cell's layers: interpolation will not do, so each of its samples is traced. */
#define FWR_TRACED_CELL 0x80

/* One plane of a lens's frame. On CUDA it is read through its texture. */
typedef struct fwr_source_plane {
    uint64_t texture;
    const uint8_t *data;
    int stride, width, height;
} fwr_source_plane;

typedef struct fwr_source {
    fwr_source_plane planes[FWR_FILTER_PLANES];
} fwr_source;

/* The layout of the lenses' frames, or of the picture. */
typedef struct fwr_coding {
    int planes; /* 1 for grey, 2 if U and V are interleaved, 4 with alpha */
    int bytes;
    int shift_x, shift_y;
    fwr_xy chroma_origin;               /* the first chroma sample, in pixels from the corner */
    fwr_xy chroma_scale, chroma_offset; /* from a point of the image to one of a chroma plane */
    float codes_per_level, max_code;
    int padding; /* low bits of a sample that are zero */
} fwr_coding;

/* What the stitcher knows of a lens besides its model. */
typedef struct fwr_lens_plan {
    const fwr_photometry *photometry; /* NULL if the rig's values change nothing */
    fwr_xy first, size;               /* the rectangle around its crop */
    fwr_xy axis;                      /* where its axis meets the image */
    float rim_scale;                  /* from a square of pixels from there, to 1 at its edge */
} fwr_lens_plan;

/* A column of both lenses' strips, averaged over time where it is still. */
typedef struct __attribute__((aligned(16))) fwr_strip_column {
    float levels[2][4][FWR_LENS_ROWS]; /* Y, U, V, and fwr_rim_at() */
    fwr_colour sums[2];                /* over the room */
    float change;                      /* in this frame: 0 for only noise, up to 1 */
    int room;    /* as a bin's, but less what alpha or a rolling shutter hides */
    double time; /* in seconds, once it has `started` */
    bool started;
} fwr_strip_column;

/* What is needed only while a column's disparities are measured. */
typedef struct __attribute__((aligned(16))) fwr_cost_column {
    uint8_t costs[FWR_SEAM_ROWS][FWR_LABELS];
    uint8_t paths[2][FWR_SEAM_ROWS][FWR_LABELS]; /* those costs, gathered along the seam each way */
} fwr_cost_column;

typedef struct fwr_flow_column {
    float measured[FWR_SEAM_ROWS];    /* disparities in rows: this frame's */
    float disparities[FWR_SEAM_ROWS]; /* and those smoothed, in space and time */
} fwr_flow_column;

/* What both lenses show in a group of rows, once they are aligned. */
typedef struct fwr_overlap_sample {
    fwr_colour rgb[2], light[2]; /* in levels, and linear */
    float rim[2];
    float mismatch; /* in levels; FWR_FAR if it is not seen */
    float weight, unclipped;
} fwr_overlap_sample;

/* Weighted sums of the colours, from black, that the two lenses show once their gains are applied.
 */
typedef struct fwr_residual {
    fwr_colour sums[2];
    float weight;
    /* For how their difference in luma changes across the seam: the variance of the rows, and their
     * covariance with it. */
    float spread, trend;
} fwr_residual;

typedef struct fwr_bin_state {
    fwr_tone bands[2][FWR_BANDS];     /* for each lens; `gain` is less 1 */
    uint8_t cut_costs[FWR_SEAM_ROWS]; /* aligned as those are */
    fwr_overlap_sample samples[FWR_GROUPS];
    fwr_residual residual;
    int cut_row; /* through which the route passes */
    float cut;   /* radians from the middle to where the lenses change over; it follows that row */
    float sharpness;    /* how much sooner than the plan's fade they do that, as they disagree */
    float far_flows[2]; /* the disparity at either edge of the strip, blurred along it */
} fwr_bin_state;

/* The unknowns of a seam's photometric fit. Gains are logarithms, and act on levels. */
enum {
    FWR_FIT_FLARE,       /* white light that the second lens has more than the first, in a patch */
    FWR_FIT_FLARE_SLOPE, /* and how that changes across the seam */
    FWR_FIT_RATIO,       /* of the second lens's R, G and B to the first's */
    FWR_FIT_FALLOFF = FWR_FIT_RATIO + 3, /* the gain that both lenses need at their edge */
    FWR_FIT_UNKNOWNS
};

/* One round of that fit in one patch: the estimate, and the normal equations for its next step,
 * from which the flare is eliminated. They are an upper triangle, with the right-hand side last. */
typedef struct fwr_patch_fit {
    float estimate[FWR_FIT_UNKNOWNS];
    float equations[FWR_FIT_UNKNOWNS][FWR_FIT_UNKNOWNS + 1];
    float weight;
} fwr_patch_fit;

typedef struct fwr_seam_fit {
    fwr_colour ratio;
    float weight;
} fwr_seam_fit;

typedef struct fwr_lens_state {
    fwr_mix mix;      /* the gains on Y, U and V */
    fwr_colour gains; /* of R, G and B */
    float relief;     /* what is taken off them away from the seams, to keep highlights */
    /* For each gain, the levels that would be lost to clipping; for a gain of none, the weight. */
    float losses[FWR_HIGHLIGHT_PARTS][3][FWR_GAIN_STEPS];
} fwr_lens_state;

typedef struct fwr_stitch_state {
    float elapsed; /* seconds since the last frame; FWR_FAR if there is nothing to go on from */
    float falloff; /* the gain at a lens's edge */
    float dimming; /* what is taken off every lens's gain at the seams */
} fwr_stitch_state;

typedef struct __attribute__((aligned(16))) fwr_vertex {
    fwr_xy point; /* in the lens's image */
    float score;  /* see rig/warp/lens_weight.h */
    float devignetting;
} fwr_vertex;

typedef struct __attribute__((aligned(16))) fwr_tile {
    uint8_t cells[FWR_TILE_CELLS]; /* a bit for each layer that shows; none is black */
    uint8_t lenses[FWR_MAX_LAYERS];
    uint8_t layer_count;
    uint16_t box[4];     /* left, top, right and bottom of what the first layer reads */
    uint64_t candidates; /* a bit for each lens that may see some of it */
} fwr_tile;

/* Vertices and tones go layer by layer, then tile by tile. */
typedef struct fwr_mesh {
    fwr_tile *tiles;
    fwr_vertex *vertices;
    fwr_tone *tones;
} fwr_mesh;

/* What is the same for every frame. Its pointers are to device memory. */
typedef struct fwr_stitch_plan {
    fwr_rig_model rig;
    const fwr_lens_plan *lenses;
    fwr_seams seams;
    fwr_coding source, picture;
    fwr_colour_space space;

    int face_width, face_height;  /* all of the picture, unless it is a cubemap */
    int face_columns, face_tiles; /* each face has its own tiles */
    int tile_count;
    int cell_shift;

    float fade;       /* in score, across which the lenses change over */
    float dither;     /* 1 or 0 */
    float period;     /* seconds between frames whose timestamps are the same */
    bool flow;        /* the lenses are moved to meet */
    bool bands;       /* the cut is routed, and what the lenses differ by there is faded out */
    bool exposure;    /* their gains are matched */
    bool corrected;   /* by bands or by exposure */
    bool independent; /* no frame is corrected by what earlier ones showed */
    bool photometry;  /* some lens has any */
    bool cubic, filtered;
    bool avx2;

    fwr_cost_column *costs;

    /* Frames that overlap each have their own of these. */
    fwr_stitch_state *state;
    fwr_lens_state *lens_states;
    fwr_seam_fit *seam_fits;
    fwr_patch_fit *patch_fits; /* of the last two rounds */
    fwr_bin_state *bins;
    fwr_strip_column *strips;
    fwr_flow_column *flows;
    ptrdiff_t before; /* bytes from those to the last frame's, which may be the same */
} fwr_stitch_plan;

/* The last frame's version of what a pointer into the state points to. A pass may read there only
 * what it writes itself, since the last frame's later passes may be running. */
#ifdef __CUDA_ARCH__
#define FWR_BEFORE(plan, pointer) ((__typeof__(&*(pointer)))((char *)(pointer) + (plan)->before))
#else
#define FWR_BEFORE(plan, pointer) ((void)(plan), pointer)
#endif

/* A pass's arguments. Those that need only the plan get zeros for the rest, so that their launches
 * never change. */
typedef struct fwr_stitch_args {
    fwr_stitch_plan plan;
    int round; /* of a pass that is repeated */

    double time;
    fwr_geometry geometry;
    fwr_ray spin[3]; /* how the rig turns while its rows are read, as in fwr_shutter_curve */
    float turn;      /* the most radians that this makes from the top row to the bottom one */
    bool rolling;    /* that is not zero */
    fwr_mesh mesh;
    fwr_planes picture;
    const fwr_source *sources;
    int slots[FWR_RIG_MAX_LENSES]; /* each lens's among those */
} fwr_stitch_args;

/* The scratch memory of a pass that needs none. */
typedef struct fwr_no_work {
    char unused;
} fwr_no_work;

FWR_INLINE const fwr_source *fwr_source_of(const fwr_stitch_args *a, int lens) {
    return &a->sources[a->slots[lens]];
}

FWR_INLINE const fwr_seam *fwr_seam_of_bin(const fwr_stitch_plan *plan, int bin) {
    return &plan->seams.seams[plan->seams.bins[bin].seam];
}

/* The bin or column that is `step` further along the same seam. `per_bin` is 1 for bins. */
FWR_INLINE int fwr_neighbour(const fwr_seam *seam, int index, int step, int per_bin) {
    return fwr_seam_index(seam, index - seam->first_bin * per_bin + step, per_bin);
}

/* The share of the way that something with that time constant goes in so many seconds. */
FWR_INLINE float fwr_pace(float elapsed, float time_constant) {
    return elapsed < FWR_FAR ? 1 - expf(-elapsed / time_constant) : 1;
}

/* Unlike fwr_lerp(), it keeps no trace of `from` at a pace of 1. */
FWR_INLINE float fwr_approach(float from, float to, float pace) {
    return to + (1 - pace) * (from - to);
}

#endif
