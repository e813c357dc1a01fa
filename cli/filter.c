/* Reads each filter's arguments, and adds its stage. */
#include "filter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct filter_kind {
    const char *name;
    const char *form, *help;
    const char *default_arguments; /* of the bare name; NULL if it needs some */
    exit_status (*read)(filter *f, const char *label, invocation *inv);
    exit_status (*add)(filter *f, invocation *inv, fwr_port **port); /* may be NULL */
} filter_kind;

static bool is_side(int pixels) {
    return pixels >= 1 && pixels <= FWR_MAX_SIDE;
}

/* A side of -1 becomes 0, which keeps the aspect ratio. */
static exit_status read_scaled_size(const char *label, const char *text, void *target) {
    picture_size *size = target;
    int sides[2];

    if (scan_integers(text, 'x', 2, sides) && (sides[0] == -1 || sides[1] == -1) &&
        (is_side(sides[0]) || is_side(sides[1]))) {
        *size = sides[0] == -1 ? (picture_size){0, sides[1]} : (picture_size){sides[0], 0};
        return EXIT_DONE;
    }
    return read_size(label, text, size);
}

static exit_status read_scale(filter *f, const char *label, invocation *inv) {
    (void)inv;
    return read_scaled_size(label, f->text, &f->size);
}

static exit_status add_scale(filter *f, invocation *inv, fwr_port **port) {
    *port = fwr_add_scale(inv->pipeline, *port,
                          fwr_scale_params(.width = f->size.width, .height = f->size.height,
                                           .as_stored = f->as_stored));
    return invocation_check_port(inv, *port);
}

static exit_status read_crop(filter *f, const char *label, invocation *inv) {
    int values[4];

    (void)inv;
    if (!scan_integers(f->text, ':', 4, values) || !is_side(values[0]) || !is_side(values[1]) ||
        values[2] < 0 || values[3] < 0)
        return refuse_value(label, f->text, "WIDTH:HEIGHT:X:Y in pixels, such as 1920:960:0:60");
    f->size = (picture_size){values[0], values[1]};
    f->x = values[2];
    f->y = values[3];
    return EXIT_DONE;
}

static exit_status add_crop(filter *f, invocation *inv, fwr_port **port) {
    *port = fwr_add_crop(inv->pipeline, *port,
                         fwr_crop_params(.width = f->size.width, .height = f->size.height,
                                         .x = f->x, .y = f->y, .as_stored = f->as_stored));
    return invocation_check_port(inv, *port);
}

static exit_status read_conversion(filter *f, const char *label, invocation *inv) {
    (void)inv;
    return read_format(label, f->text, &f->format);
}

static exit_status add_conversion(filter *f, invocation *inv, fwr_port **port) {
    *port = fwr_add_convert(inv->pipeline, *port, fwr_convert_params(.format = f->format));
    return invocation_check_port(inv, *port);
}

static exit_status read_flip(filter *f, const char *label, invocation *inv) {
    (void)inv;
    if (strcmp(f->text, "horizontal") == 0 || strcmp(f->text, "h") == 0)
        f->direction = FWR_FLIP_HORIZONTAL;
    else if (strcmp(f->text, "vertical") == 0 || strcmp(f->text, "v") == 0)
        f->direction = FWR_FLIP_VERTICAL;
    else if (strcmp(f->text, "both") == 0)
        f->direction = FWR_FLIP_BOTH;
    else
        return refuse_value(label, f->text, "horizontal (h), vertical (v) or both");
    return EXIT_DONE;
}

static exit_status add_flip(filter *f, invocation *inv, fwr_port **port) {
    *port = fwr_add_flip(inv->pipeline, *port,
                         fwr_flip_params(.direction = f->direction, .as_stored = f->as_stored));
    return invocation_check_port(inv, *port);
}

static exit_status read_rotate(filter *f, const char *label, invocation *inv) {
    (void)inv;
    if (!scan_integers(f->text, 0, 1, &f->degrees) || f->degrees % 90 != 0)
        return refuse_value(label, f->text, "degrees clockwise: 90, 180, 270 or -90");
    return EXIT_DONE;
}

static exit_status add_rotate(filter *f, invocation *inv, fwr_port **port) {
    *port = fwr_add_rotate(inv->pipeline, *port,
                           fwr_rotate_params(.degrees = f->degrees, .as_stored = f->as_stored));
    return invocation_check_port(inv, *port);
}

/* The decoder changes the rate, so that no filter works on a frame that is left out. */
static exit_status read_fps(filter *f, const char *label, invocation *inv) {
    input_settings *input = &inv->input_settings;

    if (input->output_rate.num || input->every.seconds + input->every.metres > 0)
        return report_usage("%s sets the rate, and so does %s; keep one", f->description,
                            input->output_rate.num ? "an earlier filter" : "--every");
    return read_frame_rate(label, f->text, &input->output_rate);
}

static exit_status read_deinterlace(filter *f, const char *label, invocation *inv) {
    (void)inv;
    if (strcmp(f->text, "all") != 0 && strcmp(f->text, "tagged") != 0)
        return refuse_value(label, f->text, "all or tagged");
    return EXIT_DONE;
}

static exit_status add_deinterlace(filter *f, invocation *inv, fwr_port **port) {
    *port =
        fwr_add_deinterlace(inv->pipeline, *port,
                            fwr_deinterlace_params(.only_tagged = strcmp(f->text, "tagged") == 0));
    return invocation_check_port(inv, *port);
}

/* Ends `text` at its first ":KEY=", and returns the KEY; NULL if it has none. Other colons stay, as
 * file names may have them. */
static char *cut_before_key(char *text) {
    for (char *colon = text; (colon = strchr(colon, ':')); colon++) {
        const size_t length = strspn(colon + 1, "abcdefghijklmnopqrstuvwxyz-");

        if (length > 0 && colon[1 + length] == '=') {
            *colon = '\0';
            return colon + 1;
        }
    }
    return NULL;
}

/* Reads the ":KEY=VALUE" parts of the arguments, and leaves `f->text` with what precedes them. */
static exit_status read_keys(filter *f, const char *label, option_group *group) {
    for (char *key = cut_before_key(f->text), *next; key; key = next) {
        const int length = (int)strcspn(key, "=");
        const option *chosen = options_find(group->options, key, (size_t)length);
        char key_label[64];

        next = cut_before_key(key);
        if (!chosen)
            return report_usage("%s has no setting '%.*s'; it has %s", label, length, key,
                                group->title);
        snprintf(key_label, sizeof key_label, "the %s of %s", chosen->name, label);
        TRY(options_set(group, chosen, key_label, key + length + 1));
    }
    return EXIT_DONE;
}

static exit_status read_color(const char *label, const char *text, void *target) {
    static const char *const names[][2] = {
        {"black", "000000"}, {"white", "ffffff"}, {"gray", "808080"}, {"grey", "808080"}};
    const char *digits = text + (text[0] == '#' ? 1 : strncmp(text, "0x", 2) == 0 ? 2 : 0);
    uint8_t *color = target;

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(text, names[i][0]) == 0)
            digits = names[i][1];
    if (strlen(digits) != 6 || strspn(digits, "0123456789abcdefABCDEF") != 6)
        return refuse_value(label, text, "black, white, gray or RRGGBB, such as 727272");
    for (int c = 0; c < 3; c++)
        color[c] = (uint8_t)(strtoul(digits, NULL, 16) >> (16 - 8 * c));
    return EXIT_DONE;
}

static exit_status read_pad(filter *f, const char *label, invocation *inv) {
    static const option settings[] = {
        {"color", "RRGGBB", NULL, read_color, .offset = offsetof(fwr_pad_params, color)},
        {0},
    };
    int values[4] = {0};

    (void)inv;
    f->pad = *fwr_pad_params(.placement = FWR_PAD_LETTERBOX);
    TRY(read_keys(f, label, &(option_group){"color", settings, .settings = &f->pad}));
    if (!strchr(f->text, ':'))
        return read_size(label, f->text, &f->size);

    f->pad.placement = scan_integers(f->text, ':', 2, values) ? FWR_PAD_CENTER : FWR_PAD_AT;
    if ((f->pad.placement == FWR_PAD_AT && !scan_integers(f->text, ':', 4, values)) ||
        !is_side(values[0]) || !is_side(values[1]) || values[2] < 0 || values[3] < 0)
        return refuse_value(label, f->text, "WxH to letterbox, or WIDTH:HEIGHT[:X:Y] in pixels");
    f->size = (picture_size){values[0], values[1]};
    f->pad.x = values[2];
    f->pad.y = values[3];
    return EXIT_DONE;
}

static exit_status add_pad(filter *f, invocation *inv, fwr_port **port) {
    f->pad.width = f->size.width;
    f->pad.height = f->size.height;
    f->pad.as_stored = f->as_stored;
    *port = fwr_add_pad(inv->pipeline, *port, &f->pad);
    return invocation_check_port(inv, *port);
}

static exit_status read_stitch(filter *f, const char *label, invocation *inv) {
    TRY(read_keys(f, label,
                  &(option_group){
                      "size, blend, exposure, yaw, pitch, roll, projection, fov and interpolation",
                      panorama_options, .settings = &f->panorama}));
    if (f->text[strspn(f->text, "0123456789.,-")] == '\0')
        TRY(read_fov(label, f->text, &f->camera.fov));
    else
        f->camera.rig_file = f->text;
    return camera_open_for_filter(&f->camera, inv, f->description);
}

static exit_status add_stitch(filter *f, invocation *inv, fwr_port **port) {
    TRY(panorama_add(&f->panorama, f->camera.handle, inv, port));
    if (!f->camera.rig_file)
        report(
            "the filter stitch takes the lenses as ideal and does not calibrate; for better "
            "seams use 'frameweir stitch --dual-fisheye %g', or a rig from 'frameweir calibrate'",
            f->camera.fov);
    return EXIT_DONE;
}

/* Codes of H.273. */
enum {
    PRIMARIES_BT2020 = 9,
    TRANSFER_PQ = 16,
    TRANSFER_HLG = 18
};

static exit_status read_hdr_transfer(const char *label, const char *text, void *target) {
    int *transfer = target;

    *transfer = strcmp(text, "pq") == 0 ? TRANSFER_PQ : strcmp(text, "hlg") == 0 ? TRANSFER_HLG : 0;
    return *transfer ? EXIT_DONE : refuse_value(label, text, "pq or hlg");
}

static exit_status read_lut(filter *f, const char *label, invocation *inv) {
    static const option settings[] = {
        {"hdr", "pq|hlg", NULL, read_hdr_transfer, .offset = offsetof(filter, transfer)},
        {0},
    };

    TRY(read_keys(f, label, &(option_group){"hdr", settings, .settings = f}));
    TRY(read_text(label, f->text, &f->file));
    return invocation_will_read(inv, f->file);
}

static exit_status add_lut(filter *f, invocation *inv, fwr_port **port) {
    *port = fwr_add_lut(inv->pipeline, *port,
                        fwr_lut_params(.file = f->file, .transfer = f->transfer,
                                       .primaries = f->transfer ? PRIMARIES_BT2020 : 0));
    return invocation_check_port(inv, *port);
}

static exit_status read_overlay_size(const char *label, const char *text, void *target) {
    fwr_overlay_params *overlay = target;
    picture_size size = {0};

    TRY(read_scaled_size(label, text, &size));
    overlay->width = size.width;
    overlay->height = size.height;
    return EXIT_DONE;
}

static exit_status read_overlay(filter *f, const char *label, invocation *inv) {
    static const option settings[] = {
        {"x", "PIXELS", NULL, read_pixels, .offset = offsetof(fwr_overlay_params, x)},
        {"y", "PIXELS", NULL, read_pixels, .offset = offsetof(fwr_overlay_params, y)},
        {"anchor", "NAME", NULL, read_anchor, .offset = offsetof(fwr_overlay_params, anchor)},
        {"size", "WxH", NULL, read_overlay_size, .offset = 0},
        {"opacity", "SHARE", NULL, read_opacity, .offset = offsetof(fwr_overlay_params, opacity)},
        {0},
    };

    f->overlay = *fwr_overlay_params(.file = NULL);
    TRY(read_keys(
        f, label,
        &(option_group){"x, y, anchor, size and opacity", settings, .settings = &f->overlay}));
    TRY(read_text(label, f->text, &f->overlay.file));
    return invocation_will_read(inv, f->overlay.file);
}

static exit_status add_overlay(filter *f, invocation *inv, fwr_port **port) {
    f->overlay.as_stored = f->as_stored;
    *port = fwr_add_overlay(inv->pipeline, *port, &f->overlay);
    return invocation_check_port(inv, *port);
}

static exit_status read_kernel(filter *f, const char *label, invocation *inv) {
    static const option settings[] = {
        {"entry", "NAME", NULL, read_text, .offset = offsetof(filter, entry)},
        {"format", "NAME", NULL, read_format, .offset = offsetof(filter, format)},
        {"size", "WxH", NULL, read_size, .offset = offsetof(filter, size)},
        {"scratch", "AMOUNT", NULL, read_bytes, .offset = offsetof(filter, scratch)},
        {"pure", "yes|no", NULL, read_yes_no, .offset = offsetof(filter, pure)},
        {0},
    };

    /* A decoder's pixel format differs from file to file, and from device to device. */
    f->format = FWR_RGBA;
    TRY(read_keys(
        f, label,
        &(option_group){"entry, format, size, scratch and pure", settings, .settings = f}));
    TRY(read_text(label, f->text, &f->file));
    return invocation_will_read(inv, f->file);
}

static exit_status add_kernel(filter *f, invocation *inv, fwr_port **port) {
    fwr_device_info *device = fwr_device_info(.index = 0);

    /* The library would ask for a CPU implementation, which a command line cannot give. */
    TRY(report_call(fwr_device_describe(inv->device, device)));
    if (device->kind != FWR_DEVICE_CUDA)
        return report_failure("%s is CUDA code, which the CPU device cannot run; use a machine "
                              "with an NVIDIA GPU, which 'frameweir info' then lists",
                              f->file);

    if (!f->as_stored)
        *port = fwr_add_upright(inv->pipeline, *port);

    /* A kernel may mix neighbouring rows. */
    *port = fwr_add_deinterlace(inv->pipeline, *port, fwr_deinterlace_params(.only_tagged = true));
    *port =
        fwr_add_kernel(inv->pipeline, *port,
                       fwr_kernel_params(.file = f->file, .entry = f->entry, .format = f->format,
                                         .width = f->size.width, .height = f->size.height,
                                         .scratch_size = f->scratch, .pure = f->pure));
    return invocation_check_port(inv, *port);
}

static const filter_kind kinds[] = {
    {"scale", "scale=WxH", "resize; -1 for a side keeps the aspect ratio", NULL, read_scale,
     add_scale},
    {"crop", "crop=W:H:X:Y", "keep a rectangle", NULL, read_crop, add_crop},
    {"pad", "pad=WxH|W:H[:X:Y]",
     "letterbox to WxH; with colons, only add a\n"
     "border; may end in :color=RRGGBB",
     NULL, read_pad, add_pad},
    {"format", "format=NAME", "convert to nv12, p010, i444, gray8, rgb24...", NULL, read_conversion,
     add_conversion},
    {"flip", "flip[=h|v|both]", "mirror; by default left to right", "h", read_flip, add_flip},
    {"rotate", "rotate[=DEGREES]", "rotate clockwise by 90 (the default), 180 or 270", "90",
     read_rotate, add_rotate},
    {"fps", "fps=RATE", "leave out or repeat frames; the audio is kept", NULL, read_fps, NULL},
    {"lut", "lut=FILE.cube",
     "apply a colour lookup table, as for log footage;\n"
     "end in :hdr=pq or :hdr=hlg if its result is HDR",
     NULL, read_lut, add_lut},
    {"overlay", "overlay=PICTURE",
     "lay a picture with alpha over the frames; may\n"
     "end in :x=PIXELS, :y=PIXELS, :size=WxH,\n"
     ":anchor=bottom-right and :opacity=0.5",
     NULL, read_overlay, add_overlay},
    {"deinterlace", "deinterlace[=tagged]",
     "make frames progressive; by default even those\n"
     "that are not tagged as interlaced",
     "all", read_deinterlace, add_deinterlace},
    {"stitch", "stitch=RIG.pto|FOV",
     "stitch lenses that share the picture; may end\n"
     "in :size=WxH, :blend=NAME, :yaw=DEGREES...\n"
     "FOV means ideal lenses, with no calibration;\n"
     "'frameweir stitch' calibrates, for better seams",
     NULL, read_stitch, add_stitch},
    {"kernel", "kernel=FILE.cu",
     "run your own CUDA kernel on RGBA frames; may end\n"
     "in :entry=NAME, :format=NAME, :size=WxH,\n"
     ":scratch=AMOUNT and :pure=yes",
     NULL, read_kernel, add_kernel},
    {0},
};

void filter_print_help(void) {
    puts("\nFilters:");
    for (const filter_kind *kind = kinds; kind->name; kind++)
        options_print_entry(kind->form, kind->help);
}

static const filter_kind *find_kind(const char *name, size_t length) {
    for (const filter_kind *kind = kinds; kind->name; kind++)
        if (strlen(kind->name) == length && strncmp(kind->name, name, length) == 0)
            return kind;
    return NULL;
}

/* FFmpeg's users write a whole chain as one argument, with commas. */
static bool is_chain(const char *description) {
    for (const char *comma = description; (comma = strchr(comma, ',')); comma++)
        if (find_kind(comma + 1, strcspn(comma + 1, "=,")))
            return true;
    return false;
}

static exit_status refuse_name(const char *name, int length) {
    char names[256] = "";

    for (const filter_kind *kind = kinds; kind->name; kind++) {
        const size_t used = strlen(names);

        snprintf(names + used, sizeof names - used, "%s%s",
                 kind == kinds  ? ""
                 : kind[1].name ? ", "
                                : " or ",
                 kind->name);
    }
    return report_usage("there is no filter '%.*s'; use %s", length, name, names);
}

exit_status filter_read(filter *f, const char *description, invocation *inv) {
    const size_t length = strcspn(description, "=");
    char label[32];

    if (is_chain(description))
        return report_usage("'%s' is several filters; give each its own --filter", description);

    f->description = description;
    f->kind = find_kind(description, length);
    if (!f->kind)
        return refuse_name(description, (int)length);

    const char *arguments =
        description[length] ? description + length + 1 : f->kind->default_arguments;
    if (!arguments || !*arguments)
        return report_usage("the filter %s needs arguments: --filter %s", f->kind->name,
                            f->kind->form);
    f->text = strdup(arguments);
    if (!f->text)
        return report_out_of_memory();

    snprintf(label, sizeof label, "the filter %s", f->kind->name);
    return f->kind->read(f, label, inv);
}

void filter_add_to_workload(const filter *f, fwr_workload *workload) {
    const picture_size size = f->camera.handle ? f->panorama.size : f->size;

    workload->filters++;
    workload->needs_cuda |= f->kind->add == add_kernel;
    if (size.width || size.height) {
        workload->width = size.width;
        workload->height = size.height;
    }
}

exit_status filter_add(filter *f, invocation *inv, fwr_port **port) {
    return f->kind->add ? f->kind->add(f, inv, port) : EXIT_DONE;
}

void filter_free(filter *f) {
    fwr_camera_close(f->camera.handle);
    free(f->text);
}
