/* Creates, frees and scales rigs. */
#include "rig/rig.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *fwr_lens_type_name(int type) {
    switch (type) {
    case FWR_LENS_RECTILINEAR:
        return "rectilinear";
    case FWR_LENS_CIRCULAR_FISHEYE:
        return "circular fisheye";
    case FWR_LENS_FULL_FRAME_FISHEYE:
        return "full-frame fisheye";
    case FWR_LENS_EQUIRECTANGULAR:
        return "equirectangular";
    case FWR_LENS_ORTHOGRAPHIC:
        return "orthographic fisheye";
    case FWR_LENS_STEREOGRAPHIC:
        return "stereographic fisheye";
    case FWR_LENS_THOBY:
        return "Thoby fisheye";
    case FWR_LENS_EQUISOLID:
        return "equisolid fisheye";
    case FWR_LENS_EQUI_ANGULAR:
        return "equi-angular cubemap";
    case FWR_LENS_UNIFIED:
        return "unified";
    case FWR_LENS_KANNALA_BRANDT:
        return "Kannala-Brandt";
    default:
        return NULL;
    }
}

const char *fwr_panorama_type_name(int type) {
    switch (type) {
    case FWR_PANORAMA_RECTILINEAR:
        return "rectilinear";
    case FWR_PANORAMA_CYLINDRICAL:
        return "cylindrical";
    case FWR_PANORAMA_EQUIRECTANGULAR:
        return "equirectangular";
    case FWR_PANORAMA_STEREOGRAPHIC:
        return "stereographic";
    default:
        return NULL;
    }
}

const char *fwr_rig_name(const fwr_rig *rig) {
    return rig->path ? rig->path : "the rig";
}

/* False if memory ran out. */
static bool copy_text(char **copy, const char *text) {
    *copy = text ? strdup(text) : NULL;
    return *copy || !text;
}

fwr_status fwr_rig_create(const char *path, int capacity, fwr_rig **rig) {
    *rig = calloc(1, sizeof **rig);
    if (!*rig)
        return fwr_out_of_memory();

    (*rig)->lenses = calloc((size_t)capacity, sizeof *(*rig)->lenses);
    if (!(*rig)->lenses || !copy_text(&(*rig)->path, path)) {
        free((*rig)->lenses);
        free(*rig);
        *rig = NULL;
        return fwr_out_of_memory();
    }
    return FWR_OK;
}

void fwr_rig_destroy(fwr_rig *rig) {
    if (!rig)
        return;

    for (int i = 0; i < rig->lens_count; i++) {
        free(rig->lenses[i].file);
        free(rig->lenses[i].path);
    }
    for (int i = 0; i < rig->mask_count; i++)
        free(rig->masks[i].points);
    free(rig->lenses);
    free(rig->masks);
    free(rig->points);
    free(rig->path);
    free(rig);
}

fwr_status fwr_rig_add_mask(fwr_rig *rig, const fwr_mask *mask) {
    fwr_mask *masks = realloc(rig->masks, ((size_t)rig->mask_count + 1) * sizeof *masks);
    if (!masks)
        return fwr_out_of_memory();
    rig->masks = masks;

    const size_t bytes = (size_t)mask->point_count * sizeof *mask->points;
    void *points = malloc(bytes);
    if (!points)
        return fwr_out_of_memory();

    masks[rig->mask_count] = *mask;
    masks[rig->mask_count++].points = memcpy(points, mask->points, bytes);
    return FWR_OK;
}

/* Scaled video has each side rounded to an even number, so each may be off by a pixel. */
static bool same_shape(const fwr_lens *lens, const fwr_lens_source *source) {
    const int64_t skew =
        (int64_t)source->width * lens->height - (int64_t)source->height * lens->width;

    return llabs(skew) <= lens->width + lens->height;
}

static fwr_status check_shape(const fwr_rig *rig, int index, const fwr_lens_source *source) {
    const fwr_lens *lens = &rig->lenses[index];
    char input[32], line[32] = "";

    if (same_shape(lens, source))
        return FWR_OK;

    snprintf(input, sizeof input, "input %d", index + 1);
    if (lens->line)
        snprintf(line, sizeof line, " (line %d)", lens->line);
    return fwr_fail(FWR_ERR_INPUT,
                    "%s is %dx%d, but image %d of %s%s is %dx%d; use a rig of the same shape",
                    source->name ? source->name : input, source->width, source->height, index + 1,
                    fwr_rig_name(rig), line, lens->width, lens->height);
}

static void scale_lens(fwr_rig *rig, int index, const fwr_lens_source *source) {
    fwr_lens *lens = &rig->lenses[index];
    const double x = (double)source->width / lens->width;
    const double y = (double)source->height / lens->height;

    lens->width = source->width;
    lens->height = source->height;
    lens->aspect *= y / x;
    lens->shift_x *= x;
    lens->shift_y *= y;
    lens->shear_x *= x;
    lens->shear_y *= y;
    lens->photometry.vignetting_x *= x;
    lens->photometry.vignetting_y *= y;
    lens->crop.left *= x;
    lens->crop.right *= x;
    lens->crop.top *= y;
    lens->crop.bottom *= y;

    for (int m = 0; m < rig->mask_count; m++) {
        const fwr_mask *mask = &rig->masks[m];

        for (int i = 0; mask->lens == index && i < mask->point_count; i++) {
            mask->points[i][0] *= x;
            mask->points[i][1] *= y;
        }
    }
}

static fwr_status copy_parts(fwr_rig *copy, const fwr_rig *rig) {
    copy->panorama = rig->panorama;
    copy->stitched = rig->stitched;
    copy->factory = rig->factory;
    for (int i = 0; i < rig->lens_count; i++) {
        fwr_lens *lens = &copy->lenses[copy->lens_count++];

        *lens = rig->lenses[i];
        lens->path = NULL;
        if (!copy_text(&lens->file, rig->lenses[i].file) ||
            !copy_text(&lens->path, rig->lenses[i].path))
            return fwr_out_of_memory();
    }
    for (int i = 0; i < rig->mask_count; i++)
        FWR_TRY(fwr_rig_add_mask(copy, &rig->masks[i]));
    return FWR_OK;
}

fwr_status fwr_rig_fit(const fwr_rig *rig, const fwr_lens_source *source, fwr_rig **fitted) {
    fwr_rig *copy;

    *fitted = NULL;
    FWR_TRY(fwr_rig_create(rig->path, rig->lens_count, &copy));

    fwr_status status = copy_parts(copy, rig);
    for (int i = 0; status == FWR_OK && i < rig->lens_count; i++) {
        status = check_shape(rig, i, &source[i]);
        scale_lens(copy, i, &source[i]);
    }

    if (status == FWR_OK)
        *fitted = copy;
    else
        fwr_rig_destroy(copy);
    return status;
}
