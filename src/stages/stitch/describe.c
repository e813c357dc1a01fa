/* Works out the formats, the lenses' light, the seams and the size of the mesh's cells. */
#include "stages/stitch/describe.h"

#include "base/error.h"
#include "rig/warp/lens_weight.h"
#include "stages/filter/filter.h"

#include <stdlib.h>

/* Stops. Hugin writes the panorama's exposure with fewer digits than the images'. */
#define SAME_EXPOSURE 1e-3

/* Degrees across which the lenses change over. A wider feather hides more of an exposure
 * difference, but shows more ghosting of near objects. */
#define FEATHER_DEGREES 10
#define FLOW_FADE_DEGREES 7
#define CUT_FADE_DEGREES 1.2

/* The widest cell that still follows the outline of a near object. */
#define MAX_FLOW_CELL FWR_RADIANS(0.8)

/* Pixels by which a fisheye's model may bend over a cell at its centre. It bends more further out.
 */
#define MAX_CENTRAL_BEND 0.03

static fwr_sampling chroma_of(const fwr_format *format) {
    const fwr_grid columns = fwr_chroma_columns(format), rows = fwr_chroma_rows(format);

    return (fwr_sampling){.step_x = 1 << columns.shift,
                          .step_y = 1 << rows.shift,
                          .origin = {columns.offset + 0.5, rows.offset + 0.5}};
}

static fwr_coding coding_of(const fwr_format *format) {
    const fwr_pixel_layout *layout = fwr_layout_of(format->pixel);
    const fwr_sampling chroma = chroma_of(format);
    const fwr_xy scale = {1.0F / chroma.step_x, 1.0F / chroma.step_y};

    return (fwr_coding){
        .planes = layout->planes,
        .bytes = layout->plane[0].element_bytes,
        .shift_x = layout->chroma_shift_x,
        .shift_y = layout->chroma_shift_y,
        .chroma_origin = chroma.origin,
        .chroma_scale = scale,
        .chroma_offset = {0.5F - chroma.origin.x * scale.x, 0.5F - chroma.origin.y * scale.y},
        .codes_per_level = (float)(1 << (layout->bits - 8)),
        .max_code = (float)((1 << layout->bits) - 1),
        .padding = 8 * layout->plane[0].element_bytes - layout->bits};
}

static fwr_colour_space space_of(const fwr_format *format) {
    const fwr_luma_weights weights = fwr_luma_weights_of(format->color.matrix);
    const float r = weights.red, b = weights.blue, g = 1 - r - b;
    const bool full = format->color.range == FWR_RANGE_FULL;
    /* Levels of R, G or B for one of Y, of U and of V. */
    const float y = full ? 1 : 255.0F / 219, chroma = full ? 1 : 255.0F / 224;
    const float u = 2 * (1 - b) * chroma, v = 2 * (1 - r) * chroma;
    const fwr_colour black = {{full ? 0 : 16, 128, 128}};
    fwr_colour_space space = {
        .to_rgb.row = {{{y, 0, v}}, {{y, -u * b / g, -v * r / g}}, {{y, u, 0}}},
        .to_yuv = {{{{r / y, g / y, b / y}},
                    {{-r / u, -g / u, (1 - b) / u}},
                    {{(1 - r) / v, -g / v, -b / v}}},
                   black},
        .black = black,
        /* Full range ends at the last code, which above 8 bits is past level 255. */
        .white = full ? 256 - 256.0F / (float)(1 << fwr_layout_of(format->pixel)->bits) : 255};

    space.to_rgb.bias = fwr_mixed(&space.to_rgb, (fwr_colour){{-black.c[0], -128, -128}});
    return space;
}

bool fwr_has_photometry(const fwr_rig *rig, int lens) {
    const fwr_lens_photometry *own = &rig->lenses[lens].photometry;
    const double *terms = own->vignetting;

    if (own->linear != rig->lenses[0].photometry.linear)
        return true;
    for (int i = 0; i < FWR_RESPONSE_TERMS && !own->linear; i++) {
        if (own->response[i] != rig->lenses[0].photometry.response[i])
            return true;
    }
    return fabs(own->exposure - rig->panorama.exposure) > SAME_EXPOSURE || own->red != 1 ||
           own->blue != 1 || terms[0] != 1 || terms[1] || terms[2] || terms[3];
}

/* The gain that makes up for light that was recorded `factor` times too strongly. */
static float undo(double factor) {
    return (float)(1 / fmin(fmax(factor, 1e-6), 1e6));
}

static void tabulate(const fwr_lens_photometry *photometry, fwr_response_table *curve) {
    if (photometry->linear)
        fwr_response_linear(curve);
    else
        fwr_response_curve(photometry->response, curve);
}

static void describe_photometry(const fwr_stitch_desc *desc, const fwr_lens *lens,
                                fwr_photometry *to) {
    const fwr_lens_photometry *own = &lens->photometry;
    const double exposure = exp2(desc->rig->panorama.exposure - own->exposure);
    const double x = lens->width / 2.0, y = lens->height / 2.0;
    const bool grey = fwr_is_gray(desc->pixel);

    to->gains = (fwr_colour){{undo(exposure * (grey ? 1 : own->red)), undo(exposure),
                              undo(exposure * (grey ? 1 : own->blue))}};

    /* Hugin measures from the image's middle, whatever the lens's shift, in half diagonals. */
    to->centre = (fwr_xy){(float)(x + own->vignetting_x), (float)(y + own->vignetting_y)};
    to->radius_scale = (float)(1 / (x * x + y * y));
    for (int i = 0; i < FWR_COUNT(to->vignetting); i++)
        to->vignetting[i] = (float)own->vignetting[i];

    /* As in nona, the panorama has the curve of the first image. */
    tabulate(own, &to->to_samples);
    fwr_response_invert(&to->to_samples, desc->depth, &to->to_light);
    tabulate(&desc->rig->lenses[0].photometry, &to->to_samples);
}

static fwr_lens_plan lens_plan_of(const fwr_lens_model *model) {
    const fwr_lens_bounds bounds = fwr_lens_bounds_of(model);
    const float edge =
        fmaxf(fminf(model->area[0].radius, fwr_length(bounds.size.x, bounds.size.y) / 2), 1);

    return (fwr_lens_plan){
        .first = bounds.first,
        .size = bounds.size,
        .axis = {model->middle.x + model->shift.x, model->middle.y + model->shift.y},
        .rim_scale = fwr_lens_is_cylindrical(model->type) ? 0 : 1 / (edge * edge)};
}

static fwr_status describe_lenses(const fwr_stitch_desc *desc, fwr_stitch_plan *plan) {
    fwr_lens_plan *lenses = calloc((size_t)plan->rig.lens_count, sizeof *lenses);

    plan->lenses = lenses;
    if (!lenses)
        return fwr_out_of_memory();

    for (int i = 0; i < plan->rig.lens_count; i++) {
        lenses[i] = lens_plan_of(&plan->rig.lenses[i]);
        if (!fwr_has_photometry(desc->rig, i))
            continue;

        fwr_photometry *photometry = malloc(sizeof *photometry);
        if (!photometry)
            return fwr_out_of_memory();
        describe_photometry(desc, &desc->rig->lenses[i], photometry);
        lenses[i].photometry = photometry;
        plan->photometry = true;
    }
    return FWR_OK;
}

static void describe_blend(const fwr_stitch_desc *desc, fwr_stitch_plan *plan) {
    const fwr_rational rate = desc->source->frame_rate;
    bool measurable = false;

    for (int i = 0; i < plan->seams.bin_count; i++)
        measurable = measurable || plan->seams.bins[i].room > 0;
    plan->flow = measurable && desc->blend == FWR_BLEND_FLOW;
    plan->bands = plan->flow || (measurable && desc->blend == FWR_BLEND_MULTIBAND);
    plan->exposure = measurable && desc->exposure;
    plan->corrected = plan->bands || plan->exposure;

    plan->fade = desc->blend == FWR_BLEND_FEATHER ? FWR_RADIANS(FEATHER_DEGREES)
                 : plan->flow                     ? FWR_RADIANS(FLOW_FADE_DEGREES)
                 : plan->bands                    ? FWR_RADIANS(CUT_FADE_DEGREES)
                                                  : FWR_NO_FADE;
    plan->dither = (plan->corrected || plan->photometry) && plan->picture.bytes == 1;
    plan->period = rate.num > 0 ? (float)rate.den / rate.num : 1.0F / 30;
}

static void describe_tiles(const fwr_window *window, fwr_stitch_plan *plan) {
    const double step = fmax(window->step_x, window->step_y);
    const int across = fwr_faces_across(window->projection),
              down = fwr_faces_down(window->projection);
    double focal = 0;

    /* With fmax(), GCC 12 crashes on this loop for aarch64. */
    for (int i = 0; i < plan->rig.lens_count; i++)
        focal = FWR_MAX(focal, plan->rig.lenses[i].focal);
    for (plan->cell_shift = FWR_MAX_CELL_SHIFT; plan->cell_shift > FWR_MIN_CELL_SHIFT;
         plan->cell_shift--) {
        const double angle = step * (1 << plan->cell_shift);

        if (focal * angle * angle / 8 <= MAX_CENTRAL_BEND &&
            (!plan->flow || angle <= MAX_FLOW_CELL))
            break;
    }

    plan->face_width = window->width / across;
    plan->face_height = window->height / down;
    plan->face_columns = FWR_DIV_UP(plan->face_width, FWR_TILE_COLUMNS << plan->cell_shift);
    plan->face_tiles =
        plan->face_columns * FWR_DIV_UP(plan->face_height, FWR_TILE_ROWS << plan->cell_shift);
    plan->tile_count = across * down * plan->face_tiles;
}

fwr_status fwr_stitch_plan_create(const fwr_stitch_desc *desc, const fwr_format *picture,
                                  fwr_stitch_plan *plan) {
    const fwr_format *source = &desc->source->format;
    const fwr_sampling chroma = chroma_of(source);

    plan->source = coding_of(source);
    plan->picture = coding_of(picture);
    plan->space = space_of(source);
    plan->cubic = desc->cubic;
    plan->filtered = desc->filtered;

    FWR_TRY(fwr_rig_model_create(desc->rig, &chroma, desc->filter_margin, &plan->rig));
    FWR_TRY(describe_lenses(desc, plan));
    if (desc->exposure || desc->blend == FWR_BLEND_MULTIBAND || desc->blend == FWR_BLEND_FLOW)
        FWR_TRY(fwr_seams_find(&plan->rig, &plan->seams));
    describe_blend(desc, plan);
    describe_tiles(&desc->window, plan);
    return FWR_OK;
}

void fwr_stitch_plan_destroy(fwr_stitch_plan *plan) {
    for (int i = 0; plan->lenses && i < plan->rig.lens_count; i++)
        free((void *)plan->lenses[i].photometry);
    free((void *)plan->lenses);
    fwr_seams_destroy(&plan->seams);
    fwr_rig_model_destroy(&plan->rig);
}
