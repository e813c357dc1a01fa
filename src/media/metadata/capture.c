/* Parses capture times and GPS locations. */
#include "media/metadata/capture.h"

#include "base/arith.h"
#include "base/os/clock.h"

#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define DIGITS "0123456789"
#define ISO_TIME "%Y-%m-%dT%H:%M:%S"

enum {
    FRACTION_LENGTH = 7, /* the point and microseconds */
    /* Cameras whose clock was never set write the start of an epoch. */
    FIRST_YEAR = 1971,
    MAX_YEARS = 1000,
};

static void append_zone(char *time, size_t size, const char *zone) {
    if (zone[0] == 'Z') {
        av_strlcat(time, "Z", size);
    } else if ((zone[0] == '+' || zone[0] == '-') && strspn(zone + 1, DIGITS) >= 2) {
        const char *minutes = zone + 3 + (zone[3] == ':');

        av_strlcatf(time, size, "%.3s:%.2s", zone, strspn(minutes, DIGITS) == 2 ? minutes : "00");
    }
}

/* Returns the text from the zone on; NULL if it sets no time. */
static const char *parse_time(fwr_capture *capture, const char *text) {
    static const char *const formats[] = {ISO_TIME, "%Y-%m-%d %H:%M:%S", "%Y:%m:%d %H:%M:%S"};

    for (int i = 0; i < FWR_COUNT(formats) && !capture->time[0]; i++) {
        struct tm time = {0};
        const char *rest = av_small_strptime(text, formats[i], &time);

        if (!rest || time.tm_year + 1900 < FIRST_YEAR)
            continue;
        strftime(capture->time, sizeof capture->time, ISO_TIME, &time);

        const size_t fraction = rest[0] == '.' ? 1 + strspn(rest + 1, DIGITS) : 0;
        if (fraction && 1 + strspn(rest + 1, "0") < fraction)
            av_strlcatf(capture->time, sizeof capture->time, "%.*s",
                        (int)FWR_MIN(fraction, FRACTION_LENGTH), rest);
        append_zone(capture->time, sizeof capture->time, rest + fraction);
        return rest + fraction;
    }
    return NULL;
}

void fwr_capture_set_time(fwr_capture *capture, const char *text) {
    parse_time(capture, text);
}

void fwr_capture_advance(fwr_capture *capture, int64_t microseconds) {
    const char *zone = capture->time + FWR_ISO_TIME_LENGTH;
    char text[sizeof capture->time + 8];
    int64_t time;
    struct tm parts;

    if (strlen(capture->time) < FWR_ISO_TIME_LENGTH)
        return;

    /* Computed as if in UTC, so that it stays in its own time zone. */
    zone += strcspn(zone, "Z+-");
    snprintf(text, sizeof text, "%.*sZ", (int)(zone - capture->time), capture->time);
    if (av_parse_time(&time, text, 0) < 0)
        return;
    time = av_sat_add64(time, microseconds);

    const int64_t seconds = av_rescale_rnd(time, 1, AV_TIME_BASE, AV_ROUND_DOWN);
    if (!fwr_utc_from_unix_time(seconds, &parts) ||
        strftime(text, sizeof text, ISO_TIME, &parts) != FWR_ISO_TIME_LENGTH)
        return;
    av_strlcatf(text, sizeof text, ".%06d%s", (int)(time - seconds * AV_TIME_BASE), zone);
    capture->time[0] = '\0';
    fwr_capture_set_time(capture, text);
}

double fwr_capture_utc(const fwr_capture *capture) {
    char text[sizeof capture->time + 1];
    int64_t time;

    if (strlen(capture->time) < FWR_ISO_TIME_LENGTH)
        return NAN;
    snprintf(text, sizeof text, "%s%s", capture->time,
             strpbrk(capture->time + FWR_ISO_TIME_LENGTH, "Z+-") ? "" : "Z");
    return av_parse_time(&time, text, 0) < 0 ? NAN : (double)time / AV_TIME_BASE;
}

void fwr_capture_set_utc(fwr_capture *capture, double utc) {
    fwr_capture moved = {.time = "2000-01-01T00:00:00"};
    const char *zone = strlen(capture->time) < FWR_ISO_TIME_LENGTH
                           ? NULL
                           : strpbrk(capture->time + FWR_ISO_TIME_LENGTH, "+-");

    av_strlcat(moved.time, zone ? zone : "Z", sizeof moved.time);

    const double seconds = utc - fwr_capture_utc(&moved);
    if (!(fabs(seconds) < MAX_YEARS * 365.25 * 86400))
        return;
    fwr_capture_advance(&moved, llround(seconds * 1000) * 1000);
    memcpy(capture->time, moved.time, sizeof capture->time);
}

static bool is_zone(const char *text) {
    const char *minutes = strspn(text + (*text != '\0'), DIGITS) >= 2 ? text + 3 : NULL;

    if (!*text || !strcmp(text, "Z"))
        return true;
    if (!minutes || (*text != '+' && *text != '-'))
        return false;
    minutes += *minutes == ':';
    return !*minutes || (strspn(minutes, DIGITS) == 2 && !minutes[2]);
}

bool fwr_utc_from_iso_time(const char *text, double *utc) {
    fwr_capture capture = {0};
    const char *rest = parse_time(&capture, text);

    *utc = fwr_capture_utc(&capture);
    return rest && is_zone(rest) && !isnan(*utc);
}

void fwr_capture_set_location(fwr_capture *capture, double latitude, double longitude,
                              double altitude) {
    if (capture->has_location || !fwr_is_position(latitude, longitude))
        return;
    capture->has_location = true;
    capture->latitude = latitude;
    capture->longitude = longitude;
    capture->has_altitude = isfinite(altitude);
    capture->altitude = capture->has_altitude ? altitude : 0;
}

/* Consumes a signed decimal from the start of `*text`; NAN if there is none. */
static double parse_number(const char **text) {
    const char *c = *text;
    double value = 0;
    double scale = 1;

    if ((c[0] != '+' && c[0] != '-') || !av_isdigit(c[1]))
        return NAN;
    for (c++; av_isdigit(*c); c++)
        value = value * 10 + (*c - '0');
    for (c += *c == '.'; av_isdigit(*c); c++) {
        value = value * 10 + (*c - '0');
        scale *= 10;
    }
    value /= **text == '-' ? -scale : scale;
    *text = c;
    return value;
}

/* ISO 6709 in degrees: "+48.8577+002.2950+035.0/". */
static void parse_location(fwr_capture *capture, const char *text) {
    const double latitude = parse_number(&text);
    const double longitude = parse_number(&text);
    const double altitude = parse_number(&text);

    fwr_capture_set_location(capture, latitude, longitude, altitude);
}

static const char *value_of(const AVDictionary *metadata, const char *key) {
    const AVDictionaryEntry *entry = av_dict_get(metadata, key, NULL, 0);

    return entry ? entry->value : "";
}

void fwr_capture_from_metadata(fwr_capture *capture, const AVDictionary *metadata) {
    fwr_capture_set_time(capture, value_of(metadata, "com.apple.quicktime.creationdate"));
    fwr_capture_set_time(capture, value_of(metadata, "creation_time"));
    parse_location(capture, value_of(metadata, "com.apple.quicktime.location.ISO6709"));
    parse_location(capture, value_of(metadata, "location"));
}
