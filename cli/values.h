/* Strict readers of what users type. Each reads `text` into `target`, whose type its comment gives,
 * or says what `label` takes. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "report.h"

typedef exit_status value_reader(const char *label, const char *text, void *target);

typedef struct picture_size {
    int width, height;
} picture_size;

typedef struct device_choice {
    fwr_device_kind kind;
    int index;
    bool numbered; /* the index was given */
} device_choice;

/* One of the two is set. */
typedef struct interval {
    double seconds, metres;
} interval;

/* Grows as needed; the owner frees `items`, which ends with NULL. */
typedef struct word_list {
    const char **items;
    int count;
} word_list;

value_reader read_text;          /* const char *, not empty */
value_reader read_word;          /* word_list, appended to */
value_reader read_key_value;     /* word_list, appended to */
value_reader read_size;          /* picture_size */
value_reader read_angle;         /* double, degrees */
value_reader read_fov;           /* double, degrees */
value_reader read_time;          /* double, seconds */
value_reader read_duration;      /* double, seconds above 0 */
value_reader read_signed_time;   /* double, seconds */
value_reader read_interval;      /* interval */
value_reader read_time_limit;    /* fwr_timeout, from a time or "never" */
value_reader read_timeout;       /* fwr_timeout, likewise but above 0 */
value_reader read_bytes;         /* size_t */
value_reader read_budget;        /* size_t, bytes */
value_reader read_yes_no;        /* bool */
value_reader read_engines;       /* int */
value_reader read_jobs;          /* int */
value_reader read_frame_rate;    /* fwr_rational */
value_reader read_device;        /* device_choice */
value_reader read_blend;         /* fwr_blend */
value_reader read_view_fov;      /* double, degrees */
value_reader read_projection;    /* fwr_projection */
value_reader read_interpolation; /* fwr_interpolation */
value_reader read_format;        /* fwr_pixel_format */
value_reader read_exposure;      /* fwr_exposure */
value_reader read_nadir_angle;   /* double, degrees */
value_reader read_opacity;       /* double */
value_reader read_pixels;        /* int, of either sign */
value_reader read_anchor;        /* fwr_anchor */

/* Says that `label` takes `form`, and not `text`. */
exit_status refuse_value(const char *label, const char *text, const char *form);

/* Whether `text` is exactly `count` whole numbers with `separator` between them. */
bool scan_integers(const char *text, char separator, int count, int *values);

#endif
