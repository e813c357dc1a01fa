/* The filters of `frameweir run`: read from NAME=ARGS before any work, and added afterwards. */
#ifndef CLI_FILTER_H
#define CLI_FILTER_H

#include "camera.h"
#include "panorama.h"

/* Starts zeroed. The fields after `text` serve one kind each, or a few. */
typedef struct filter {
    const struct filter_kind *kind;
    const char *description; /* as typed */
    char *text;              /* a copy of the arguments, cut into parts */

    picture_size size;
    int x, y;
    fwr_pixel_format format;
    fwr_flip direction;
    int degrees;
    bool as_stored; /* it ignores the input's rotation */
    camera camera;
    panorama panorama;
    const char *file, *entry;
    int transfer; /* an H.273 code */
    size_t scratch;
    bool pure;
    fwr_overlay_params overlay;
    fwr_pad_params pad;
} filter;

void filter_print_help(void);

/* `description` must last as long as the filter. */
exit_status filter_read(filter *f, const char *description, invocation *inv);

/* Counts the filter, and notes the size that it gives. */
void filter_add_to_workload(const filter *f, fwr_workload *workload);

/* Replaces `*port` with the filter's. */
exit_status filter_add(filter *f, invocation *inv, fwr_port **port);

void filter_free(filter *f);

#endif
