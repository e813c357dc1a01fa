/* Serialises a rig as the lines of a .pto file. */
#include "rig/pto/write.h"

#include "base/arith.h"
#include "base/log.h"
#include "base/os/c_locale.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With Hugin's fifteen digits, or as many as it takes to read back the same. */
static void put(fwr_bytes *text, const char *before, double value) {
    char digits[32];

    fwr_c_locale_enter();
    snprintf(digits, sizeof digits, "%.15g", value);
    if (strtod(digits, NULL) != value)
        snprintf(digits, sizeof digits, "%.17g", value);
    fwr_c_locale_leave();
    fwr_bytes_print(text, "%s%s", before, digits);
}

static void put_all(fwr_bytes *text, const char *const *names, const double *values) {
    while (*names)
        put(text, *names++, *values++);
}

/* Hugin reads integers only. A crop that would round to nothing keeps one pixel inside `side`. */
static void put_edges(fwr_bytes *text, const char *before, double from, double to, long side) {
    const long first = FWR_MIN(lround(from), side - 1), least = FWR_MAX(first, 0) + 1;

    fwr_bytes_print(text, "%s%ld,%ld", before, first, FWR_MAX(lround(to), least));
}

static void put_crop(fwr_bytes *text, const fwr_crop *crop, int width, int height) {
    if (!crop->set)
        return;
    put_edges(text, " S", crop->left, crop->right, width);
    put_edges(text, ",", crop->top, crop->bottom, height);
}

/* The format has no escapes: a quote would end the name, and a line break start a new line. */
static void put_name(fwr_bytes *text, const char *name, int index, const fwr_log *log) {
    if (name && (name[strcspn(name, "\"\r\n")] || strlen(name) >= FWR_RIG_MAX_PATH)) {
        fwr_warn(log,
                 "a .pto file cannot hold the name of image %d, which has a quote or a line break "
                 "or is too long, so it names no file; name the inputs when you use the rig",
                 index + 1);
        name = NULL;
    }
    fwr_bytes_print(text, " n\"%s\"\n", name ? name : "");
}

/* The first lens with the same intrinsics, which may be the lens itself. */
static int first_with_same_intrinsics(const fwr_rig *rig, int index) {
    const fwr_lens *own = &rig->lenses[index], *l = rig->lenses;

    while (l->type != own->type || l->width != own->width || l->height != own->height ||
           l->fov != own->fov || l->a != own->a || l->b != own->b || l->c != own->c)
        l++;
    return (int)(l - rig->lenses);
}

static void put_lens(fwr_bytes *text, const fwr_rig *rig, int index) {
    const fwr_lens *l = &rig->lenses[index];
    const fwr_lens_photometry *photometry = &l->photometry;
    const int alike = first_with_same_intrinsics(rig, index);

    fwr_bytes_print(text, "i w%d h%d f%d", l->width, l->height, (int)l->type);
    if (alike < index)
        fwr_bytes_print(text, " v=%d a=%d b=%d c=%d", alike, alike, alike, alike);
    else
        put_all(text, (const char *[]){" v", " a", " b", " c", NULL},
                (double[]){l->fov, l->a, l->b, l->c});
    put_all(text, (const char *[]){" y", " p", " r", " d", " e", " g", " t", NULL},
            (double[]){l->yaw, l->pitch, l->roll, l->shift_x, l->shift_y, l->shear_x, l->shear_y});
    put_all(text, (const char *[]){" Eev", " Er", " Eb", " Vx", " Vy", NULL},
            (double[]){photometry->exposure, photometry->red, photometry->blue,
                       photometry->vignetting_x, photometry->vignetting_y});
    put_all(text, (const char *[]){" Va", " Vb", " Vc", " Vd", NULL}, photometry->vignetting);
    put_all(text, (const char *[]){" Ra", " Rb", " Rc", " Rd", " Re", NULL}, photometry->response);
    fwr_bytes_print(text, " Vm%d", photometry->vignetting_mode);
    if (photometry->linear)
        fwr_bytes_print(text, " Rt1");
    put_crop(text, &l->crop, l->width, l->height);
}

static void put_mask(fwr_bytes *text, const fwr_mask *mask) {
    fwr_bytes_print(text, "k i%d t%d p\"", mask->lens, mask->include);
    for (int i = 0; i < mask->point_count; i++)
        put_all(text, (const char *[]){i ? " " : "", " ", NULL}, mask->points[i]);
    fwr_bytes_print(text, "\"\n");
}

/* The variables for Hugin's optimiser: only those that are well constrained without a prior. */
static void put_variables(fwr_bytes *text, const fwr_rig *rig) {
    for (int i = 0; i < rig->lens_count; i++) {
        if (first_with_same_intrinsics(rig, i) == i)
            fwr_bytes_print(text, "v v%d\n", i);
        if (i > 0)
            fwr_bytes_print(text, "v y%d\nv p%d\nv r%d\n", i, i, i);
    }
    fwr_bytes_print(text, "v\n\n");
}

/* Hugin's origin is the centre of the first pixel. */
static void put_point(fwr_bytes *text, const fwr_control_point *p) {
    const char *const names[2][2] = {{" x", " y"}, {" X", " Y"}};

    fwr_bytes_print(text, "c n%d N%d", p->lens[0], p->lens[1]);
    for (int side = 0; side < 2; side++) {
        put(text, names[side][0], round((p->x[side] - 0.5) * 1000) / 1000);
        put(text, names[side][1], round((p->y[side] - 0.5) * 1000) / 1000);
    }
    fwr_bytes_print(text, " t0\n");
}

void fwr_pto_write(const fwr_rig *rig, char *const *names, const fwr_log *log, fwr_bytes *text) {
    const fwr_panorama *panorama = &rig->panorama;

    fwr_bytes_print(text, "# hugin project file\n#hugin_ptoversion 2\np f%d w%d h%d",
                    (int)panorama->type, panorama->width, panorama->height);
    put(text, " v", panorama->fov);
    put(text, " E", panorama->exposure);
    put_crop(text, &panorama->crop, panorama->width, panorama->height);
    fwr_bytes_print(text, " R0 n\"TIFF_m c:LZW\"\nm i0\n\n");

    for (int i = 0; i < rig->lens_count; i++) {
        /* Otherwise Hugin moves the crop with the lens's centre. */
        fwr_bytes_print(text, "#-hugin autoCenterCrop=0 cropFactor=1\n");
        put_lens(text, rig, i);
        put_name(text, names[i], i, log);
    }
    fwr_bytes_print(text, "\n");

    for (int i = 0; i < rig->mask_count; i++)
        put_mask(text, &rig->masks[i]);
    if (rig->point_count)
        put_variables(text, rig);
    for (int i = 0; i < rig->point_count; i++)
        put_point(text, &rig->points[i]);
}
