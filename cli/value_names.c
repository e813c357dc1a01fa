/* Reads the values that are one of a few names. */
#include "values.h"

#include <string.h>

exit_status read_yes_no(const char *label, const char *text, void *target) {
    if (strcmp(text, "yes") != 0 && strcmp(text, "no") != 0)
        return refuse_value(label, text, "yes or no");
    *(bool *)target = *text == 'y';
    return EXIT_DONE;
}

exit_status read_device(const char *label, const char *text, void *target) {
    device_choice *device = target;

    if (strcmp(text, "auto") == 0)
        device->kind = FWR_DEVICE_AUTO;
    else if (strcmp(text, "cpu") == 0)
        device->kind = FWR_DEVICE_CPU;
    else if (strcmp(text, "cuda") == 0 ||
             (strncmp(text, "cuda:", 5) == 0 && scan_integers(text + 5, 0, 1, &device->index) &&
              device->index >= 0))
        *device = (device_choice){FWR_DEVICE_CUDA, device->index, strchr(text, ':') != NULL};
    else
        return refuse_value(label, text, "auto, cpu, cuda or cuda:N");
    return EXIT_DONE;
}

exit_status read_blend(const char *label, const char *text, void *target) {
    fwr_blend *blend = target;

    if (strcmp(text, "none") == 0)
        *blend = FWR_BLEND_NONE;
    else if (strcmp(text, "feather") == 0)
        *blend = FWR_BLEND_FEATHER;
    else if (strcmp(text, "multiband") == 0)
        *blend = FWR_BLEND_MULTIBAND;
    else if (strcmp(text, "flow") == 0)
        *blend = FWR_BLEND_FLOW;
    else
        return refuse_value(label, text, "none, feather, multiband or flow");
    return EXIT_DONE;
}

exit_status read_exposure(const char *label, const char *text, void *target) {
    fwr_exposure *exposure = target;

    if (strcmp(text, "auto") == 0)
        *exposure = FWR_EXPOSURE_AUTO;
    else if (strcmp(text, "off") == 0)
        *exposure = FWR_EXPOSURE_OFF;
    else
        return refuse_value(label, text, "auto or off");
    return EXIT_DONE;
}

exit_status read_projection(const char *label, const char *text, void *target) {
    fwr_projection *projection = target;

    if (strcmp(text, "equirect") == 0 || strcmp(text, "equirectangular") == 0)
        *projection = FWR_PROJECTION_EQUIRECT;
    else if (strcmp(text, "cubemap") == 0)
        *projection = FWR_PROJECTION_CUBEMAP;
    else if (strcmp(text, "rectilinear") == 0)
        *projection = FWR_PROJECTION_RECTILINEAR;
    else if (strcmp(text, "stereographic") == 0)
        *projection = FWR_PROJECTION_STEREOGRAPHIC;
    else
        return refuse_value(label, text, "equirect, cubemap, rectilinear or stereographic");
    return EXIT_DONE;
}

exit_status read_interpolation(const char *label, const char *text, void *target) {
    fwr_interpolation *interpolation = target;

    if (strcmp(text, "linear") == 0)
        *interpolation = FWR_INTERPOLATION_LINEAR;
    else if (strcmp(text, "cubic") == 0)
        *interpolation = FWR_INTERPOLATION_CUBIC;
    else
        return refuse_value(label, text, "linear or cubic");
    return EXIT_DONE;
}

exit_status read_format(const char *label, const char *text, void *target) {
    fwr_pixel_format *format = target;

    *format = fwr_format_from_name(text);
    return *format == FWR_FORMAT_AUTO ? report_usage("%s: %s", label, fwr_last_error()) : EXIT_DONE;
}

exit_status read_anchor(const char *label, const char *text, void *target) {
    static const char *const names[] = {[FWR_ANCHOR_TOP_LEFT] = "top-left",
                                        [FWR_ANCHOR_TOP_RIGHT] = "top-right",
                                        [FWR_ANCHOR_BOTTOM_LEFT] = "bottom-left",
                                        [FWR_ANCHOR_BOTTOM_RIGHT] = "bottom-right",
                                        [FWR_ANCHOR_CENTER] = "center"};

    for (fwr_anchor anchor = FWR_ANCHOR_TOP_LEFT; anchor <= FWR_ANCHOR_CENTER; anchor++) {
        if (strcmp(text, names[anchor]) == 0) {
            *(fwr_anchor *)target = anchor;
            return EXIT_DONE;
        }
    }
    return refuse_value(label, text, "top-left, top-right, bottom-left, bottom-right or center");
}
