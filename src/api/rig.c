/* The public functions of <frameweir/rig.h>. */
#include "api/rig.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/file.h"
#include "base/params.h"
#include "rig/pto/read.h"
#include "rig/rig.h"

#include <frameweir/image.h>

#include <stdlib.h>
#include <string.h>

static fwr_status check_arguments(const char *function, const void *source, fwr_rig **rig) {
    if (rig)
        *rig = NULL;
    if (!source || !rig)
        return fwr_fail(FWR_ERR_USAGE, "%s() was given NULL; it needs a source and a result",
                        function);
    return FWR_OK;
}

fwr_status fwr_rig_load(const char *path, const fwr_log *log, fwr_rig **rig) {
    char *text;
    size_t size;

    FWR_TRY(check_arguments(__func__, path, rig));
    fwr_status status = fwr_file_read(path, FWR_PTO_MAX_BYTES, &text, &size);
    if (status == FWR_ERR_INPUT)
        return fwr_fail(status, "%s; give the path of a .pto file from Hugin", fwr_last_error());
    FWR_TRY(status);

    status = fwr_pto_parse(text, size, path, log, rig);
    free(text);
    return status;
}

fwr_status fwr_rig_parse(const char *text, const fwr_log *log, fwr_rig **rig) {
    FWR_TRY(check_arguments(__func__, text, rig));

    const size_t size = strnlen(text, FWR_PTO_MAX_BYTES + 1);
    if (size > FWR_PTO_MAX_BYTES)
        return fwr_fail(FWR_ERR_INPUT,
                        "the rig is larger than the limit of %zu MB; leave out its control points",
                        FWR_PTO_MAX_BYTES >> 20);

    char *copy = strdup(text);
    if (!copy)
        return fwr_out_of_memory();

    const fwr_status status = fwr_pto_parse(copy, size, NULL, log, rig);
    free(copy);
    return status;
}

fwr_status fwr_check_fisheye_fov(double fov) {
    if (!(fov >= 90 && fov <= 360))
        return fwr_fail(FWR_ERR_USAGE,
                        "a dual fisheye cannot have a field of view of %g; give the degrees across "
                        "one lens, from 90 to 360",
                        fov);
    return FWR_OK;
}

/* A scaled video has each side rounded to an even number. */
bool fwr_is_two_squares(int width, int height) {
    return abs(width - 2 * height) <= 2 || abs(height - 2 * width) <= 2;
}

static fwr_status check_dual_fisheye(const fwr_dual_fisheye_params *p) {
    FWR_TRY(fwr_check_fisheye_fov(p->fov));
    if (p->images < 0 || p->images > 2)
        return fwr_fail(FWR_ERR_USAGE, "a dual fisheye has 1 or 2 images, not %d", p->images);
    if (p->width < 2 || p->height < 1 || p->width > FWR_MAX_SIDE || p->height > FWR_MAX_SIDE ||
        FWR_MIN(p->width, p->height) > FWR_MAX_SIDE / 2)
        return fwr_fail(FWR_ERR_USAGE,
                        "a dual fisheye cannot have images of %dx%d; a lens may be from 1 to %d "
                        "pixels wide",
                        p->width, p->height, FWR_MAX_SIDE / 2);
    if (p->images < 2 && !fwr_is_two_squares(p->width, p->height))
        return fwr_fail(FWR_ERR_INPUT,
                        "%dx%d is not two squares, side by side or one above the other; crop it to "
                        "2:1 or 1:2, give an image for each lens, or use a rig from Hugin",
                        p->width, p->height);
    return FWR_OK;
}

fwr_status fwr_rig_dual_fisheye(const fwr_dual_fisheye_params *params, fwr_rig **rig) {
    fwr_dual_fisheye_params p;

    FWR_TRY(check_arguments(__func__, params, rig));
    FWR_TRY(FWR_READ_PARAMS(&p, params));
    FWR_TRY(FWR_CHECK_RESERVED(p.reserved));
    FWR_TRY(check_dual_fisheye(&p));
    FWR_TRY(fwr_rig_create(NULL, 2, rig));

    const bool shared = p.images < 2;
    const bool stacked = p.height > p.width;
    const double side = shared ? FWR_MAX(p.width, p.height) / 2.0 : FWR_MIN(p.width, p.height);

    for (int i = 0; i < 2; i++) {
        const double shift = shared ? (i - 0.5) * side : 0;
        const double shift_x = stacked ? 0 : shift, shift_y = stacked ? shift : 0;
        const double left = (p.width - side) / 2 + shift_x, top = (p.height - side) / 2 + shift_y;

        (*rig)->lenses[i] = (fwr_lens){
            .width = p.width,
            .height = p.height,
            .type = FWR_LENS_CIRCULAR_FISHEYE,
            .fov = p.fov * p.width / side,
            .yaw = 180 * i,
            .shift_x = shift_x,
            .shift_y = shift_y,
            .crop = {true, left, left + side, top, top + side},
            .photometry = FWR_NEUTRAL_PHOTOMETRY,
        };
    }
    (*rig)->lens_count = 2;
    (*rig)->panorama = (fwr_panorama){.type = FWR_PANORAMA_EQUIRECTANGULAR,
                                      .width = 2 * (int)side,
                                      .height = (int)side,
                                      .fov = 360};
    return FWR_OK;
}

int fwr_rig_lens_count(const fwr_rig *rig) {
    return rig ? rig->lens_count : 0;
}

const char *fwr_rig_lens_file(const fwr_rig *rig, int lens) {
    return lens >= 0 && lens < fwr_rig_lens_count(rig) ? rig->lenses[lens].path : NULL;
}

static fwr_rig_info describe_lens(const fwr_rig *rig, int index) {
    const fwr_lens *lens = &rig->lenses[index];
    fwr_rig_info info = {.width = lens->width,
                         .height = lens->height,
                         .projection = fwr_lens_type_name((int)lens->type),
                         .fov = lens->fov,
                         .yaw = lens->yaw,
                         .pitch = lens->pitch,
                         .roll = lens->roll,
                         .line = lens->line};

    for (int i = 0; i < rig->mask_count; i++)
        info.masks += rig->masks[i].lens == index;
    return info;
}

static fwr_rig_info describe_panorama(const fwr_panorama *panorama) {
    return (fwr_rig_info){.width = panorama->width,
                          .height = panorama->height,
                          .projection = fwr_panorama_type_name((int)panorama->type),
                          .fov = panorama->fov,
                          .line = panorama->line};
}

fwr_status fwr_rig_describe(const fwr_rig *rig, int lens, fwr_rig_info *info) {
    if (!rig || !info)
        return fwr_fail(FWR_ERR_USAGE, "fwr_rig_describe() needs a rig and an info to fill");
    if (lens < FWR_RIG_PANORAMA || lens >= rig->lens_count)
        return fwr_fail(FWR_ERR_USAGE, "%s has no lens %d; ask for one from 0 to %d",
                        fwr_rig_name(rig), lens, rig->lens_count - 1);

    const fwr_rig_info ours =
        lens == FWR_RIG_PANORAMA ? describe_panorama(&rig->panorama) : describe_lens(rig, lens);
    return fwr_params_write(info, &ours, sizeof ours);
}
