/* The public functions of <frameweir/calibrate.h>. */
#include "rig/calibrate/calibrate.h"

#include "base/error.h"
#include "base/log.h"
#include "base/os/path.h"
#include "base/os/sysinfo.h"
#include "base/params.h"
#include "base/redact.h"
#include "frame/frame.h"
#include "media/output/write_guard.h"
#include "rig/lens_fit.h"
#include "rig/pto/write.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_THREADS = 32 /* more would take longer to wake than a loop takes to run */
};

static fwr_raster raster_of(const fwr_image *image, const fwr_format *format, int plane) {
    const fwr_plane_layout *layout = &fwr_layout_of(format->pixel)->plane[plane];

    return (fwr_raster){image->data[plane],
                        image->stride[plane],
                        layout->element_bytes,
                        fwr_plane_width(format, plane),
                        fwr_plane_height(format, plane),
                        {1.0F / (1 << layout->shift_x), 1.0F / (1 << layout->shift_y)}};
}

/* `first` is the same lens's image of the first frame. */
static fwr_status init_pyramid(const fwr_image *given, const fwr_image *first,
                               fwr_pyramid *pyramid) {
    fwr_format format = {given->width, given->height, given->format, {0}};
    fwr_image image = *given;

    if (format.pixel != FWR_I420 && format.pixel != FWR_NV12 && format.pixel != FWR_I422 &&
        format.pixel != FWR_I444 && format.pixel != FWR_GRAY8)
        return fwr_fail(FWR_ERR_USAGE, "calibration takes images in i420, nv12, i422, i444 or "
                                       "gray8; convert them, and set each one's `format`");
    if (given->width != first->width || given->height != first->height)
        return fwr_fail(FWR_ERR_USAGE, "a lens has images of %dx%d and of %dx%d; give it one size",
                        first->width, first->height, given->width, given->height);
    FWR_TRY(fwr_format_complete(&format));
    FWR_TRY(fwr_image_complete(&image, &format));

    pyramid->luma[0] = raster_of(&image, &format, 0);
    for (int i = 0; i < 2 && format.pixel != FWR_GRAY8; i++) {
        pyramid->chroma[i] = raster_of(&image, &format, format.pixel == FWR_NV12 ? 1 : 1 + i);
        pyramid->chroma[i].data += format.pixel == FWR_NV12 ? i : 0;
    }
    return FWR_OK;
}

static fwr_status build_pyramids(fwr_thread_pool *thread_pool, const fwr_image *images,
                                 fwr_pyramid_set *set) {
    const int count = set->frames * set->lenses;

    set->pyramids = calloc((size_t)count, sizeof *set->pyramids);
    if (!set->pyramids)
        return fwr_out_of_memory();
    for (int i = 0; i < count; i++)
        FWR_TRY(init_pyramid(&images[i], &images[i % set->lenses], &set->pyramids[i]));
    return fwr_pyramid_set_build(thread_pool, set);
}

/* The caller frees the pyramids and both rigs in any case. */
static fwr_status calibrate(fwr_thread_pool *thread_pool, const fwr_calibrate_params *p,
                            fwr_pyramid_set *set, fwr_rig **initial, fwr_rig **rig,
                            fwr_calibration *result) {
    fwr_calibration found = {.struct_size = sizeof found, .frames = set->frames};
    fwr_lens_source sizes[FWR_RIG_MAX_LENSES];

    FWR_TRY(build_pyramids(thread_pool, p->images, set));
    for (int i = 0; i < set->lenses; i++)
        sizes[i] = (fwr_lens_source){p->images[i].width, p->images[i].height, NULL};
    FWR_TRY(fwr_rig_fit(p->rig, sizes, initial));
    FWR_TRY(fwr_rig_fit(p->rig, sizes, rig));
    FWR_TRY(fwr_calibrate(thread_pool, set, *initial, &p->log, *rig, &found));
    return result ? fwr_params_write(result, &found, sizeof found) : FWR_OK;
}

fwr_status fwr_rig_calibrate(const fwr_calibrate_params *params, fwr_rig **rig,
                             fwr_calibration *result) {
    fwr_calibrate_params p;

    if (rig)
        *rig = NULL;
    FWR_TRY(FWR_READ_PARAMS(&p, params));
    FWR_TRY(FWR_CHECK_RESERVED(p.reserved));
    FWR_TRY(FWR_CHECK_RESERVED(p.reserved_2));
    if (!p.rig || !p.images || !rig)
        return fwr_fail(FWR_ERR_USAGE,
                        "fwr_rig_calibrate() needs an initial rig, images and a result pointer");
    if (p.frames < 0 || p.frames > FWR_MAX_CALIBRATION_FRAMES)
        return fwr_fail(FWR_ERR_USAGE, "calibration cannot take %d frames; give from 1 to %d",
                        p.frames, FWR_MAX_CALIBRATION_FRAMES);
    if (p.threads < 0)
        return fwr_fail(FWR_ERR_USAGE, "calibration cannot take %d threads; give 0 for all cores",
                        p.threads);

    fwr_thread_pool *thread_pool;
    FWR_TRY(fwr_thread_pool_create(FWR_MIN(p.threads ? p.threads : fwr_host_cores(), MAX_THREADS),
                                   &thread_pool));

    fwr_pyramid_set set = {.frames = FWR_MAX(p.frames, 1), .lenses = p.rig->lens_count};
    fwr_rig *initial = NULL, *fitted = NULL;
    const fwr_status status = calibrate(thread_pool, &p, &set, &initial, &fitted, result);

    fwr_thread_pool_destroy(thread_pool);
    fwr_pyramid_set_destroy(&set);
    fwr_rig_destroy(initial);
    if (status == FWR_OK)
        *rig = fitted;
    else
        fwr_rig_destroy(fitted);
    return status;
}

/* A rig may name only files, and is passed around, so it gets no part of a URL. */
static bool is_url(const char *name) {
    return fwr_is_address(name) || (fwr_resembles_url(name) && !fwr_path_exists(name));
}

static const char *lens_file(const fwr_rig *rig, const fwr_rig_save_params *p, int i) {
    return p->files ? p->files[i] : rig->lenses[i].path;
}

static void write_for_hugin(const fwr_rig *rig, char *const *names, const fwr_log *log,
                            fwr_bytes *text) {
    fwr_lens lenses[FWR_RIG_MAX_LENSES];
    fwr_rig copy = *rig;

    copy.lenses = lenses;
    for (int i = 0; i < rig->lens_count; i++) {
        lenses[i] = rig->lenses[i];
        if (fwr_lens_has_terms(lenses[i].type))
            fwr_warn(log,
                     "a .pto file cannot hold the %s model of image %d, so it gets the nearest "
                     "circular fisheye",
                     fwr_lens_type_name((int)lenses[i].type), i + 1);
        fwr_lens_fit_hugin(&lenses[i]);
    }
    fwr_pto_write(&copy, names, log, text);
}

/* Hugin resolves file names relative to the rig's folder. */
static fwr_status format_pto(const fwr_rig *rig, const fwr_rig_save_params *p, fwr_bytes *text) {
    char *names[FWR_RIG_MAX_LENSES] = {0};
    bool named = true;

    for (int i = 0; i < rig->lens_count; i++) {
        const char *file = lens_file(rig, p, i);

        if (file && strcmp(file, "-") != 0 && !is_url(file)) {
            names[i] = fwr_path_relative(p->path, file);
            named = named && names[i];
        }
        if (names[i] && fwr_path_is_standard(p->path))
            fwr_make_printable(names[i], false);
    }
    if (named)
        write_for_hugin(rig, names, &p->log, text);
    for (int i = 0; i < rig->lens_count; i++)
        free(names[i]);
    return named ? fwr_bytes_status(text) : fwr_out_of_memory();
}

static fwr_status write_file(const fwr_rig *rig, const fwr_rig_save_params *p,
                             const fwr_bytes *text) {
    for (int i = 0; i < rig->lens_count; i++) {
        const fwr_write_guard guard = {.inputs = (const char *[]){lens_file(rig, p, i), NULL}};

        FWR_TRY(fwr_write_guard_check(&guard, p->path, true));
    }
    return fwr_outfile_save(p->path, p->overwrite, text->data, text->size);
}

fwr_status fwr_rig_save(const fwr_rig *rig, const fwr_rig_save_params *params) {
    fwr_rig_save_params p;
    fwr_bytes text = {0};

    FWR_TRY(FWR_READ_PARAMS(&p, params));
    FWR_TRY(FWR_CHECK_RESERVED(p.reserved));
    if (!rig || !p.path)
        return fwr_fail(FWR_ERR_USAGE, "fwr_rig_save() needs a rig and a path");
    if (rig->stitched)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "a .pto file cannot describe a picture that is stitched "
                        "already; it needs no rig, so save none");

    fwr_status status = format_pto(rig, &p, &text);
    if (status == FWR_OK)
        status = write_file(rig, &p, &text);
    fwr_bytes_free(&text);
    return status;
}
