/* Reads text, numbers, sizes and times from the command line. */
#include "values.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define MAX_SECONDS 1e9 /* seconds; in nanoseconds it still fits 64 bits */

exit_status refuse_value(const char *label, const char *text, const char *form) {
    return report_usage("%s takes %s, not '%s'", label, form, text);
}

/* As refuse_value(), where the value may have a fraction. */
static exit_status refuse_decimal(const char *label, const char *text, const char *form) {
    if (!strchr(text, ','))
        return refuse_value(label, text, form);
    return report_usage("%s takes %s, not '%s'; write a decimal point, not a comma", label, form,
                        text);
}

/* Reads digits with an optional sign and fraction, and returns what follows; NULL for none. */
static const char *scan_decimal(const char *text, double *value) {
    char *end;

    *value = strtod(text, &end);
    return end > text && end == text + strspn(text, DIGITS "+-.") ? end : NULL;
}

static bool is_decimal(const char *text, double low, double high, double *value) {
    const char *end = scan_decimal(text, value);

    return end && !*end && *value >= low && *value <= high;
}

bool scan_integers(const char *text, char separator, int count, int *values) {
    for (int i = 0; i < count; i++) {
        char *end;

        if (!isdigit((unsigned char)text[*text == '-']))
            return false;

        const long long value = strtoll(text, &end, 10);
        if (value < INT_MIN || value > INT_MAX || *end != (i + 1 < count ? separator : '\0'))
            return false;
        values[i] = (int)value;
        text = end + 1;
    }
    return true;
}

exit_status read_text(const char *label, const char *text, void *target) {
    if (!*text)
        return report_usage("%s is empty; give it a value", label);
    *(const char **)target = text;
    return EXIT_DONE;
}

exit_status read_word(const char *label, const char *text, void *target) {
    word_list *list = target;
    const char *word;

    TRY(read_text(label, text, &word));

    const char **items = realloc(list->items, ((size_t)list->count + 2) * sizeof *items);
    if (!items)
        return report_out_of_memory();
    list->items = items;
    items[list->count++] = word;
    items[list->count] = NULL;
    return EXIT_DONE;
}

exit_status read_key_value(const char *label, const char *text, void *target) {
    if (*text == '=' || !strchr(text, '='))
        return refuse_value(label, text, "KEY=VALUE, such as crf=20");
    return read_word(label, text, target);
}

exit_status read_size(const char *label, const char *text, void *target) {
    int sides[2];

    if (!scan_integers(text, 'x', 2, sides) || sides[0] < 1 || sides[1] < 1)
        return refuse_value(label, text, "WIDTHxHEIGHT in pixels, such as 3840x1920");
    if (sides[0] > FWR_MAX_SIDE || sides[1] > FWR_MAX_SIDE)
        return report_usage("%s %s is too large; the limit is %d pixels a side", label, text,
                            FWR_MAX_SIDE);
    *(picture_size *)target = (picture_size){sides[0], sides[1]};
    return EXIT_DONE;
}

exit_status read_angle(const char *label, const char *text, void *target) {
    if (!is_decimal(text, -360, 360, target))
        return refuse_decimal(label, text, "degrees from -360 to 360, such as -12.5");
    return EXIT_DONE;
}

exit_status read_fov(const char *label, const char *text, void *target) {
    if (!is_decimal(text, 90, 360, target))
        return refuse_decimal(label, text,
                              "the degrees across one lens, from 90 to 360, such as 193");
    return EXIT_DONE;
}

/* SECONDS, MINUTES:SECONDS or HOURS:MINUTES:SECONDS, where only the seconds have a fraction. */
static bool scan_time(const char *text, double *seconds) {
    *seconds = 0;
    for (int part = 0; part < 3; part++) {
        double value;
        const char *end = scan_decimal(text, &value);

        if (!end || *text == '-' || *text == '+' || (part > 0 && value >= 60))
            return false;
        *seconds = *seconds * 60 + value;
        if (!*end)
            return *seconds <= MAX_SECONDS;
        if (text[strspn(text, DIGITS)] != ':')
            return false;
        text = end + 1;
    }
    return false;
}

exit_status read_time(const char *label, const char *text, void *target) {
    if (!scan_time(text, target))
        return refuse_decimal(label, text, "seconds or [H:]M:S, such as 90.5 or 1:30.5");
    return EXIT_DONE;
}

exit_status read_duration(const char *label, const char *text, void *target) {
    TRY(read_time(label, text, target));
    return *(double *)target > 0 ? EXIT_DONE : refuse_value(label, text, "a time above 0");
}

exit_status read_interval(const char *label, const char *text, void *target) {
    static const struct {
        const char *name;
        interval size;
    } units[] = {
        {"s", {1, 0}}, {"ms", {0.001, 0}}, {"min", {60, 0}}, {"m", {0, 1}}, {"km", {0, 1000}}};
    double value;
    const char *unit = scan_decimal(text, &value);

    for (size_t i = 0; unit && i < sizeof units / sizeof *units; i++) {
        const interval step = {value * units[i].size.seconds, value * units[i].size.metres};
        const double size = step.seconds + step.metres;

        if (strcasecmp(unit + (*unit == ' '), units[i].name) == 0 && size >= 0.001 && size <= 1e6) {
            *(interval *)target = step;
            return EXIT_DONE;
        }
    }
    return refuse_decimal(label, text,
                          "a time in s, ms or min, or a distance in m or km, such as 2s or 5m");
}

exit_status read_signed_time(const char *label, const char *text, void *target) {
    double *seconds = target;

    if (!scan_time(text + (*text == '-' || *text == '+'), seconds))
        return refuse_decimal(label, text, "seconds or [H:]M:S, such as 1.5 or -0:12.5");
    *seconds = *text == '-' ? -*seconds : *seconds;
    return EXIT_DONE;
}

/* To the library zero is the default, so a time of zero becomes 1 ns. */
exit_status read_time_limit(const char *label, const char *text, void *target) {
    fwr_timeout *limit = target;
    double seconds;

    if (strcmp(text, "never") == 0) {
        *limit = FWR_FOREVER;
        return EXIT_DONE;
    }
    TRY(read_time(label, text, &seconds));
    *limit = (fwr_timeout)(seconds * FWR_SECONDS(1));
    *limit += *limit == 0;
    return EXIT_DONE;
}

exit_status read_timeout(const char *label, const char *text, void *target) {
    fwr_timeout *limit = target;

    TRY(read_time_limit(label, text, limit));
    if (*limit != FWR_FOREVER && *limit < FWR_MS(1))
        return refuse_value(label, text, "a time of at least 0.001, or never");
    return EXIT_DONE;
}

/* The bytes in a unit such as M, MB or MiB, which all count in 1024s; 0 for no such unit. */
static double unit_bytes(const char *unit) {
    static const char prefixes[] = "KMGT";

    if (!*unit)
        return 1;

    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));
    if (!prefix || (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0))
        return 0;
    return ldexp(1, 10 * (int)(prefix - prefixes + 1));
}

exit_status read_bytes(const char *label, const char *text, void *target) {
    double value;
    const char *unit = scan_decimal(text, &value);
    const double bytes = unit ? value * unit_bytes(unit) : 0;

    if (bytes < 1 || bytes > (double)(SIZE_MAX / 2))
        return refuse_decimal(label, text, "an amount with a unit, such as 512M or 1.5G");
    *(size_t *)target = (size_t)bytes;
    return EXIT_DONE;
}

exit_status read_budget(const char *label, const char *text, void *target) {
    double value;

    /* A small number with no unit is megabytes or gigabytes to whoever typed it. */
    if (is_decimal(text, 0, (1 << 20) - 1, &value))
        return refuse_value(label, text, "an amount with a unit, such as 512M or 1.5G");
    return read_bytes(label, text, target);
}

exit_status read_engines(const char *label, const char *text, void *target) {
    int *engines = target;

    if (!scan_integers(text, 0, 1, engines) || *engines < 1 || *engines > 16)
        return refuse_value(label, text, "a whole number from 1 to 16");
    return EXIT_DONE;
}

exit_status read_jobs(const char *label, const char *text, void *target) {
    int *jobs = target;

    _Static_assert(FWR_MAX_BATCH_JOBS == 64, "the message has this limit");
    if (!scan_integers(text, 0, 1, jobs) || *jobs < 1 || *jobs > FWR_MAX_BATCH_JOBS)
        return refuse_value(label, text, "a whole number from 1 to 64");
    return EXIT_DONE;
}

exit_status read_frame_rate(const char *label, const char *text, void *target) {
    fwr_rational *rate = target;
    int parts[2];
    double value;

    if (scan_integers(text, '/', 2, parts) && parts[1] > 0 && parts[0] <= 1000.0 * parts[1] &&
        parts[1] <= 1000.0 * parts[0]) {
        *rate = (fwr_rational){parts[0], parts[1]};
        return EXIT_DONE;
    }
    if (!is_decimal(text, 0.001, 1000, &value))
        return refuse_decimal(label, text,
                              "frames per second from 0.001 up to 1000, such as 25 or 30000/1001");

    /* 23.976, 29.97 and 59.94 are the NTSC rates, with a denominator of 1001. */
    const double nominal = round(value * 1.001);
    if (value == round(value))
        *rate = (fwr_rational){(int)value, 1};
    else if (fmod(nominal, 6) == 0 && nominal > 0 && fabs(value - nominal / 1.001) < 0.005)
        *rate = (fwr_rational){(int)nominal * 1000, 1001};
    else
        *rate = (fwr_rational){(int)round(value * 1000), 1000};
    return EXIT_DONE;
}

exit_status read_view_fov(const char *label, const char *text, void *target) {
    if (!is_decimal(text, 1, 360, target))
        return refuse_decimal(label, text,
                              "the degrees across the picture, from 1 to 360, such as 100");
    return EXIT_DONE;
}

exit_status read_nadir_angle(const char *label, const char *text, void *target) {
    if (!is_decimal(text, 1, FWR_MAX_NADIR_DEGREES, target))
        return refuse_decimal(label, text,
                              "after its colon the degrees from straight down, 1 to 80");
    return EXIT_DONE;
}

exit_status read_opacity(const char *label, const char *text, void *target) {
    if (!is_decimal(text, 0, 1, target) || *(double *)target == 0)
        return refuse_decimal(label, text, "a number above 0 and up to 1, such as 0.5");
    return EXIT_DONE;
}

exit_status read_pixels(const char *label, const char *text, void *target) {
    if (!scan_integers(text, 0, 1, target))
        return refuse_value(label, text, "a whole number of pixels");
    return EXIT_DONE;
}
