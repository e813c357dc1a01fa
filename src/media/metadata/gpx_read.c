/* Reads the track points of GPX 1.0 and 1.1 with Expat. */
#include "media/metadata/gpx.h"

#include "base/arith.h"
#include "base/decimal/decimal.h"
#include "base/first_error.h"
#include "base/os/file.h"
#include "media/metadata/capture.h"

#include <frameweir/address.h>

#include <libavutil/avstring.h>

#include <expat.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

enum {
    MAX_FILE_SIZE = 1 << 29,
    VALUE_SIZE = 64
};

typedef struct reader {
    const char *path;
    XML_Parser parser;
    fwr_first_error error;
    fwr_bytes fixes; /* in the file's order */
    size_t untimed;  /* track points that have no time */

    int depth;
    int point_depth; /* of the content of the track point that is open, or 0 */
    fwr_gps_fix point;
    fwr_bytes text; /* of the point's child that is open */
} reader;

/* Namespaces are not resolved, since many writers use prefixes that they do not declare. */
static bool is_named(const char *name, const char *local) {
    const char *colon = strchr(name, ':');

    return !av_strcasecmp(colon ? colon + 1 : name, local);
}

static unsigned long line_of(const reader *r) {
    return (unsigned long)XML_GetCurrentLineNumber(r->parser);
}

static void stop(reader *r, fwr_status status) {
    fwr_first_error_keep(&r->error, status);
    XML_StopParser(r->parser, XML_FALSE);
}

static void refuse(reader *r, const char *name, const char *value, const char *form) {
    char shown[VALUE_SIZE];

    av_strlcpy(shown, value, sizeof shown);
    fwr_make_printable(shown, false);
    stop(r, fwr_fail(FWR_ERR_INPUT, "%s, line %lu: a track point's %s is '%s'; write %s", r->path,
                     line_of(r), name, shown, form));
}

/* NaN for a blank value. */
static double read_number(reader *r, const char *name, const char *text, double limit,
                          const char *form) {
    double value = NAN;

    text += strspn(text, BLANKS);

    const char *rest = *text ? fwr_decimal_read(text, &value) : text;
    if (!rest || rest[strspn(rest, BLANKS)] || fabs(value) > limit)
        refuse(r, name, text, strchr(text, ',') ? "a decimal point, not a comma" : form);
    return value;
}

static double read_time(reader *r, char *text) {
    double utc = NAN;

    text += strspn(text, BLANKS);
    for (size_t end = strlen(text); end && strchr(BLANKS, text[end - 1]);)
        text[--end] = '\0';
    if (*text && !fwr_utc_from_iso_time(text, &utc))
        refuse(r, "time", text, "ISO 8601, such as 2027-01-31T14:03:09Z");
    return utc;
}

static void open_point(reader *r, const char **attributes) {
    const char *latitude = "", *longitude = "";

    for (; *attributes; attributes += 2) {
        if (is_named(attributes[0], "lat"))
            latitude = attributes[1];
        else if (is_named(attributes[0], "lon"))
            longitude = attributes[1];
    }
    r->point_depth = r->depth;
    r->point = (fwr_gps_fix){NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    r->point.latitude = read_number(r, "lat", latitude, 90, "degrees from -90 to 90");
    r->point.longitude = read_number(r, "lon", longitude, 180, "degrees from -180 to 180");
}

static void start_element(void *user, const char *name, const char **attributes) {
    reader *r = user;

    if (r->depth++ == 0 && !is_named(name, "gpx"))
        stop(r,
             fwr_fail(FWR_ERR_INPUT, "%s is XML, but not GPX; export the track as GPX", r->path));
    else if (!r->point_depth && is_named(name, "trkpt"))
        open_point(r, attributes);
    r->text.size = 0;
}

static void add_text(void *user, const char *text, int length) {
    reader *r = user;

    if (r->point_depth && r->depth == r->point_depth + 1)
        fwr_bytes_add(&r->text, text, (size_t)length);
}

static void read_child(reader *r, const char *name) {
    fwr_bytes_add(&r->text, "", 0);
    if (r->text.failed)
        stop(r, fwr_out_of_memory());
    else if (is_named(name, "time"))
        r->point.time = r->point.utc = read_time(r, r->text.data);
    else if (is_named(name, "ele"))
        r->point.altitude = read_number(r, "ele", r->text.data, 1e6, "metres, such as 12.5");
}

static void end_element(void *user, const char *name) {
    reader *r = user;

    if (r->point_depth && r->depth == r->point_depth + 1) {
        read_child(r, name);
    } else if (r->depth == r->point_depth) {
        r->point_depth = 0;
        if (isnan(r->point.time))
            r->untimed++;
        else if (fwr_is_position(r->point.latitude, r->point.longitude))
            fwr_bytes_add(&r->fixes, &r->point, sizeof r->point);
    }
    r->depth--;
}

/* A logger whose battery ran out leaves a file that is only cut short. */
static fwr_status check_xml(const reader *r, const fwr_log *log) {
    const enum XML_Error code = XML_GetErrorCode(r->parser);

    if (code == XML_ERROR_NO_MEMORY)
        return fwr_out_of_memory();
    if (r->fixes.size && (code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN))
        fwr_warn(log, "%s is cut short at line %lu; taking the points before that", r->path,
                 line_of(r));
    else if (code != XML_ERROR_NONE)
        return fwr_fail(FWR_ERR_INPUT, "%s, line %lu: it is not valid XML: %s; export it as GPX",
                        r->path, line_of(r), XML_ErrorString(code));
    return FWR_OK;
}

static int by_time(const void *a, const void *b) {
    const fwr_gps_fix *first = a, *second = b;

    return (first->time > second->time) - (first->time < second->time);
}

static fwr_status read_track(reader *r, const char *data, size_t size, const fwr_log *log,
                             fwr_gps_track *track) {
    if (!size)
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; export the track again", r->path);
    XML_SetUserData(r->parser, r);
    XML_SetElementHandler(r->parser, start_element, end_element);
    XML_SetCharacterDataHandler(r->parser, add_text);
    XML_Parse(r->parser, data, (int)size, XML_TRUE);
    FWR_TRY(fwr_first_error_status(&r->error));
    FWR_TRY(fwr_bytes_status(&r->fixes));
    FWR_TRY(check_xml(r, log));

    if (!r->fixes.size)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no track point with a %s; export the recorded track, and not a "
                        "route or waypoints",
                        r->path, r->untimed ? "time" : "position");
    if (r->untimed)
        fwr_notice(log, "%s: track points that have no time are left out (%zu)", r->path,
                   r->untimed);

    fwr_gps_fix *fixes = (fwr_gps_fix *)(void *)r->fixes.data;
    const size_t count = r->fixes.size / sizeof *fixes;
    qsort(fixes, count, sizeof *fixes, by_time);
    for (size_t i = 0; i < count; i++)
        fwr_gps_track_add(track, &fixes[i]);
    return fwr_bytes_status(&track->fixes);
}

fwr_status fwr_gpx_read(const char *path, const fwr_log *log, fwr_gps_track *track) {
    char *data;
    size_t size;

    FWR_TRY(fwr_file_read(path, MAX_FILE_SIZE, &data, &size));

    /* All that is read is ASCII, and in Latin-1 no byte of a name is invalid, whatever the file's
     * code page is. A byte-order mark takes precedence. */
    reader r = {.path = path, .parser = XML_ParserCreate("ISO-8859-1")};
    const fwr_status status =
        r.parser ? read_track(&r, data, size, log, track) : fwr_out_of_memory();

    XML_ParserFree(r.parser);
    fwr_bytes_free(&r.fixes);
    fwr_bytes_free(&r.text);
    free(data);
    return status;
}
