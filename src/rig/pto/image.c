/* Parses the p line of a .pto file, which describes the panorama, and the i lines, which describe
 * the lenses' images. */
#include "rig/pto/image.h"

#include "base/arith.h"
#include "base/log.h"

#include <frameweir/image.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Hugin applies the vignetting terms in this mode alone: a radial polynomial, by division. */
enum {
    RADIAL_VIGNETTING = 5
};

/* The fields that may link to an earlier image. */
static const struct variable {
    const char *name;
    size_t offset;
    bool of_lens; /* a link makes the two images one lens */
} variables[] = {
    {"v", offsetof(fwr_lens, fov), true},
    {"y", offsetof(fwr_lens, yaw), false},
    {"p", offsetof(fwr_lens, pitch), false},
    {"r", offsetof(fwr_lens, roll), false},
    {"a", offsetof(fwr_lens, a), true},
    {"b", offsetof(fwr_lens, b), true},
    {"c", offsetof(fwr_lens, c), true},
    {"d", offsetof(fwr_lens, shift_x), true},
    {"e", offsetof(fwr_lens, shift_y), true},
    {"g", offsetof(fwr_lens, shear_x), true},
    {"t", offsetof(fwr_lens, shear_y), true},
    {"Eev", offsetof(fwr_lens, photometry.exposure), false},
    {"Er", offsetof(fwr_lens, photometry.red), false},
    {"Eb", offsetof(fwr_lens, photometry.blue), false},
    {"Va", offsetof(fwr_lens, photometry.vignetting[0]), true},
    {"Vb", offsetof(fwr_lens, photometry.vignetting[1]), true},
    {"Vc", offsetof(fwr_lens, photometry.vignetting[2]), true},
    {"Vd", offsetof(fwr_lens, photometry.vignetting[3]), true},
    {"Vx", offsetof(fwr_lens, photometry.vignetting_x), true},
    {"Vy", offsetof(fwr_lens, photometry.vignetting_y), true},
    {"Ra", offsetof(fwr_lens, photometry.response[0]), true},
    {"Rb", offsetof(fwr_lens, photometry.response[1]), true},
    {"Rc", offsetof(fwr_lens, photometry.response[2]), true},
    {"Rd", offsetof(fwr_lens, photometry.response[3]), true},
    {"Re", offsetof(fwr_lens, photometry.response[4]), true},
};

static const char *const image_fields[] = {
    "w",  "h",  "f",  "v",  "y",   "p",  "r",  "a",  "b",  "c",   "d",   "e",   "g",
    "t",  "S",  "C",  "n",  "Eev", "Er", "Eb", "Va", "Vb", "Vc",  "Vd",  "Vx",  "Vy",
    "Vm", "Vf", "Ra", "Rb", "Rc",  "Rd", "Re", "Rt", "j",  "TrX", "TrY", "TrZ", NULL};

static fwr_status read_size(const fwr_pto_line *line, int *width, int *height) {
    FWR_TRY(fwr_pto_require(line, "w", "width"));
    FWR_TRY(fwr_pto_integer(line, "w", 1, FWR_MAX_SIDE, width));
    FWR_TRY(fwr_pto_require(line, "h", "height"));
    return fwr_pto_integer(line, "h", 1, FWR_MAX_SIDE, height);
}

static fwr_status read_crop(const fwr_pto_line *line, const char *name, fwr_crop *crop) {
    const char *text = fwr_pto_field(line, name), *next = text;
    double edges[4];

    if (!text)
        return FWR_OK;
    for (int i = 0; i < 4; i++) {
        next = fwr_pto_read_number(next, &edges[i]);
        if (!next || *next++ != (i < 3 ? ',' : '\0'))
            return fwr_pto_fail(line,
                                "the crop '%s%.60s' is not four numbers; write "
                                "%sleft,right,top,bottom with no spaces",
                                name, text, name);
    }
    if (edges[1] < edges[0] || edges[3] < edges[2])
        return fwr_pto_fail(line,
                            "the crop '%s%.60s' ends before it begins; the order is "
                            "left,right,top,bottom",
                            name, text);

    /* To Hugin, an empty crop is none. */
    if (edges[1] > edges[0] && edges[3] > edges[2])
        *crop = (fwr_crop){true, edges[0], edges[1], edges[2], edges[3]};
    return FWR_OK;
}

static fwr_status check_crop(const fwr_pto_line *line, const fwr_crop *crop, int width,
                             int height) {
    if (crop->set &&
        (crop->right <= 0 || crop->bottom <= 0 || crop->left >= width || crop->top >= height))
        return fwr_pto_fail(line, "the crop lies outside the %dx%d picture; correct or remove it",
                            width, height);
    return FWR_OK;
}

fwr_status fwr_pto_read_panorama(fwr_pto_reader *reader, char *text) {
    static const char *const fields[] = {"f", "w", "h", "v", "E", "S", NULL};
    fwr_pto_line *line = &reader->line;
    fwr_panorama *panorama = &reader->rig->panorama;
    int type = FWR_PANORAMA_EQUIRECTANGULAR;

    if (panorama->line)
        return fwr_pto_fail(line, "line %d already describes the panorama; keep one p line",
                            panorama->line);
    panorama->line = line->number;

    FWR_TRY(fwr_pto_split(line, text, fields));
    FWR_TRY(read_size(line, &panorama->width, &panorama->height));
    FWR_TRY(fwr_pto_integer(line, "f", 0, 99, &type));
    if (!fwr_panorama_type_name(type))
        return fwr_pto_fail(line,
                            "the panorama's projection f%d is not supported; use f2 "
                            "(equirectangular), f0, f1 or f4",
                            type);
    panorama->type = (fwr_panorama_type)type;

    FWR_TRY(fwr_pto_require(line, "v", "degrees across the panorama"));
    FWR_TRY(fwr_pto_number(line, "v", &panorama->fov));
    const bool flat = type == FWR_PANORAMA_RECTILINEAR;
    if (panorama->fov <= 0 || panorama->fov > 360 || (flat && panorama->fov >= 180))
        return fwr_pto_fail(line, "the panorama's 'v%.40s' is impossible; use more than 0 and %s",
                            fwr_pto_field(line, "v"),
                            flat ? "less than 180 degrees" : "at most 360 degrees");

    FWR_TRY(fwr_pto_number(line, "E", &panorama->exposure));
    FWR_TRY(read_crop(line, "S", &panorama->crop));
    return check_crop(line, &panorama->crop, panorama->width, panorama->height);
}

/* The image that the field links to, or -1 if it has a value of its own. */
static fwr_status read_link(const fwr_pto_line *line, const char *name, int image, int *target) {
    const char *text = fwr_pto_field(line, name);
    double number;

    *target = -1;
    if (!text || *text != '=')
        return FWR_OK;

    const char *end = fwr_pto_read_number(text + 1, &number);
    if (end && !*end && number == floor(number) && number >= 0 && number < image) {
        *target = (int)number;
        return FWR_OK;
    }
    if (image == 0)
        return fwr_pto_fail(line,
                            "'%s%.40s' is a link, but the first image has no earlier one to link "
                            "to; write the value with no '='",
                            name, text);
    return fwr_pto_fail(line,
                        "'%s%.40s' links to no earlier image; link to one from 0 to %d, or write "
                        "the value with no '='",
                        name, text, image - 1);
}

/* Merges the group of `image`, the newest, into that of `other`. */
static void merge_groups(int *groups, int image, int other) {
    const int from = groups[image], to = groups[other];

    for (int i = 0; i <= image; i++)
        if (groups[i] == from)
            groups[i] = to;
}

static double *value_in(fwr_lens *lens, const struct variable *variable) {
    return (double *)((char *)lens + variable->offset);
}

static fwr_status read_variables(fwr_pto_reader *reader, int image) {
    const fwr_pto_line *line = &reader->line;
    fwr_lens *lenses = reader->rig->lenses, *lens = &lenses[image];
    int target;

    reader->lens_group[image] = reader->stack_group[image] = image;
    for (const struct variable *v = variables; v < variables + FWR_COUNT(variables); v++) {
        FWR_TRY(read_link(line, v->name, image, &target));
        if (target < 0) {
            FWR_TRY(fwr_pto_number(line, v->name, value_in(lens, v)));
            continue;
        }
        *value_in(lens, v) = *value_in(&lenses[target], v);
        if (v->of_lens)
            merge_groups(reader->lens_group, image, target);
    }

    /* In Hugin, a linked yaw brings the pitch and the roll with it, unless they link elsewhere. */
    FWR_TRY(read_link(line, "y", image, &target));
    if (target >= 0) {
        const char *pitch = fwr_pto_field(line, "p"), *roll = fwr_pto_field(line, "r");

        if (!pitch || *pitch != '=')
            lens->pitch = lenses[target].pitch;
        if (!roll || *roll != '=')
            lens->roll = lenses[target].roll;
    }

    FWR_TRY(read_link(line, "j", image, &target));
    if (target >= 0)
        merge_groups(reader->stack_group, image, target);
    return FWR_OK;
}

static fwr_status check_translation(const fwr_pto_line *line, int image) {
    static const char *const names[] = {"TrX", "TrY", "TrZ"};

    for (int i = 0; i < FWR_COUNT(names); i++) {
        double value = 0;
        int target;

        FWR_TRY(read_link(line, names[i], image, &target));
        if (target < 0)
            FWR_TRY(fwr_pto_number(line, names[i], &value));
        if (value != 0)
            return fwr_pto_fail(line,
                                "'%s%.40s' moves the camera, but all lenses must share one centre; "
                                "reset the translation in Hugin and optimise without it",
                                names[i], fwr_pto_field(line, names[i]));
    }
    return FWR_OK;
}

/* The angle at which the lens's formula gives no positive focal length any more. The others may
 * pass 360 degrees, since `v` spans every lens that shares the image. */
static int fov_limit(fwr_lens_type type) {
    switch (type) {
    case FWR_LENS_RECTILINEAR:
        return 180;
    case FWR_LENS_STEREOGRAPHIC:
        return 360;
    case FWR_LENS_EQUISOLID:
        return 720;
    default:
        return 3600;
    }
}

static fwr_status read_type(const fwr_pto_line *line, fwr_lens *lens) {
    int type = 0;

    FWR_TRY(fwr_pto_require(line, "f", "lens type"));
    FWR_TRY(fwr_pto_integer(line, "f", 0, 99, &type));
    if (!fwr_lens_type_name(type))
        return fwr_pto_fail(line,
                            "the lens type f%d is not supported; in Hugin, choose a rectilinear, "
                            "equirectangular or fisheye lens (f0, 2, 3, 4, 8, 10, 20 or 21)",
                            type);
    lens->type = (fwr_lens_type)type;

    FWR_TRY(fwr_pto_require(line, "v", "degrees across the image"));
    if (lens->fov <= 0 || lens->fov >= fov_limit(lens->type))
        return fwr_pto_fail(line,
                            "'v%.40s' is impossible for the lens type f%d (%s); use more than 0 "
                            "and less than %d degrees",
                            fwr_pto_field(line, "v"), type, fwr_lens_type_name(type),
                            fov_limit(lens->type));
    return FWR_OK;
}

static fwr_status read_photometry(const fwr_pto_reader *reader, fwr_lens_photometry *photometry) {
    const fwr_pto_line *line = &reader->line;
    int mode = 0, response_type = 0;

    if (photometry->red <= 0 || photometry->blue <= 0)
        return fwr_pto_fail(line, "the white balance (Er, Eb) must be above 0; use 1 for none");

    FWR_TRY(fwr_pto_integer(line, "Rt", 0, 1, &response_type));
    photometry->linear = response_type == 1;

    FWR_TRY(fwr_pto_integer(line, "Vm", 0, 99, &mode));
    double *terms = photometry->vignetting;
    if (mode != RADIAL_VIGNETTING && (terms[0] != 1 || terms[1] || terms[2] || terms[3])) {
        fwr_warn(reader->log, "%s, line %d: the vignetting terms are ignored without Vm5",
                 line->source, line->number);
        memcpy(terms, FWR_NEUTRAL_PHOTOMETRY.vignetting, sizeof photometry->vignetting);
    }
    if (fwr_pto_field(line, "Vf"))
        fwr_warn(reader->log, "%s, line %d: the flat-field image (Vf) is not applied", line->source,
                 line->number);
    return FWR_OK;
}

static fwr_status read_file_name(const fwr_pto_line *line, fwr_lens *lens) {
    const char *name = NULL;
    size_t length = 0;

    FWR_TRY(fwr_pto_quoted(line, "n", &name, &length));
    if (length >= FWR_RIG_MAX_PATH)
        return fwr_pto_fail(line, "the file name is longer than the limit of %d bytes; shorten it",
                            FWR_RIG_MAX_PATH - 1);
    if (length == 0)
        return FWR_OK;
    lens->file = strndup(name, length);
    return lens->file ? FWR_OK : fwr_out_of_memory();
}

fwr_status fwr_pto_read_image(fwr_pto_reader *reader, char *text) {
    fwr_pto_line *line = &reader->line;
    fwr_rig *rig = reader->rig;

    if (rig->lens_count == FWR_RIG_MAX_LENSES)
        return fwr_pto_fail(line, "the rig has more images than the limit of %d; keep one per lens",
                            FWR_RIG_MAX_LENSES);

    const int image = rig->lens_count++;
    fwr_lens *lens = &rig->lenses[image];
    *lens = (fwr_lens){.photometry = FWR_NEUTRAL_PHOTOMETRY, .line = line->number};

    FWR_TRY(fwr_pto_split(line, text, image_fields));
    FWR_TRY(read_size(line, &lens->width, &lens->height));
    FWR_TRY(read_variables(reader, image));
    FWR_TRY(read_type(line, lens));
    FWR_TRY(check_translation(line, image));
    FWR_TRY(read_photometry(reader, &lens->photometry));

    /* C is an older name of the crop. */
    FWR_TRY(read_crop(line, fwr_pto_field(line, "S") ? "S" : "C", &lens->crop));
    FWR_TRY(check_crop(line, &lens->crop, lens->width, lens->height));
    return read_file_name(line, lens);
}
