/* The public functions of <frameweir/parts.h>. */
#include "api/encoder.h"
#include "api/graph.h"
#include "base/error.h"
#include "base/params.h"
#include "media/encode/stage.h"
#include "media/parts/join.h"
#include "pipeline/graph.h"
#include "rig/lens.h"

#define ADD_NUMBERS(bytes, ...) \
    fwr_bytes_add(bytes, (const double[]){__VA_ARGS__}, sizeof(const double[]){__VA_ARGS__})

static void add_crop(fwr_bytes *numbers, const fwr_crop *crop) {
    if (crop->set)
        ADD_NUMBERS(numbers, crop->left, crop->right, crop->top, crop->bottom);
}

static void add_lens(fwr_bytes *numbers, const fwr_lens *l) {
    const fwr_lens_photometry *photometry = &l->photometry;

    ADD_NUMBERS(numbers, l->width, l->height, l->type, l->fov, l->yaw, l->pitch, l->roll, l->a,
                l->b, l->c, l->shift_x, l->shift_y, l->shear_x, l->shear_y);
    add_crop(numbers, &l->crop);
    ADD_NUMBERS(numbers, photometry->exposure, photometry->red, photometry->blue,
                photometry->vignetting_x, photometry->vignetting_y, photometry->vignetting_mode);
    fwr_bytes_add(numbers, photometry->vignetting, sizeof photometry->vignetting);
    fwr_bytes_add(numbers, photometry->response, sizeof photometry->response);
    if (photometry->linear)
        ADD_NUMBERS(numbers, 1);
    if (l->aspect != 0)
        ADD_NUMBERS(numbers, l->aspect);
    if (fwr_lens_has_terms(l->type))
        fwr_bytes_add(numbers, &l->terms, sizeof l->terms);
}

/* Adds all that affects the pixels, which file names do not. Parts store this list, so it must not
 * change. */
static void add_rig(fwr_bytes *numbers, const fwr_rig *rig) {
    const fwr_panorama *p = &rig->panorama;

    ADD_NUMBERS(numbers, p->type, p->width, p->height, p->fov, p->exposure);
    add_crop(numbers, &p->crop);
    for (int i = 0; i < rig->lens_count; i++)
        add_lens(numbers, &rig->lenses[i]);
    for (const fwr_mask *mask = rig->masks; mask && mask < rig->masks + rig->mask_count; mask++) {
        ADD_NUMBERS(numbers, mask->lens, mask->include);
        fwr_bytes_add(numbers, mask->points, (size_t)mask->point_count * sizeof *mask->points);
    }
}

static fwr_status add_part(fwr_pipeline *pipeline, fwr_port *source, const fwr_part_params *given,
                           const fwr_encoder_params *encoder, fwr_port **port) {
    fwr_part_params part;
    fwr_bytes rig = {0};

    FWR_TRY(fwr_graph_check(pipeline, &source, 1));
    FWR_TRY(FWR_READ_PARAMS(&part, given));
    if (part.rig)
        add_rig(&rig, part.rig);

    fwr_status status = fwr_bytes_status(&rig);
    if (status == FWR_OK)
        status = fwr_graph_add_encoder(pipeline, source, encoder, &part, &rig, port);
    fwr_bytes_free(&rig);
    return status;
}

fwr_port *fwr_add_part(fwr_pipeline *pipeline, fwr_port *source, const fwr_part_params *part,
                       const fwr_encoder_params *encoder) {
    fwr_port *port = NULL;

    return fwr_graph_record_error(pipeline, add_part(pipeline, source, part, encoder, &port))
               ? port
               : NULL;
}

bool fwr_part_is_finished(const fwr_port *part) {
    return part && fwr_encode_part_is_finished(part->stage);
}

fwr_status fwr_join(const fwr_join_params *given) {
    fwr_join_params params;

    FWR_TRY(FWR_READ_PARAMS(&params, given));
    FWR_TRY(FWR_CHECK_RESERVED(params.reserved));
    return fwr_join_parts(&params);
}
