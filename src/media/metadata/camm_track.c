/* Writes a sample for each fix, all in one chunk, and the boxes that describe them. */
#include "media/metadata/camm_track.h"

#include "base/arith.h"

#include <libavutil/common.h>
#include <libavutil/intfloat.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>

#include <math.h>
#include <string.h>

enum {
    TIMESCALE = 90000,
    BOX_HEADER = 8,
    TYPE_MINIMAL_GPS = 5,
    TYPE_GPS = 6,
    MINIMAL_GPS_SIZE = 28,
    GPS_SIZE = 60,
    VERSION_1 = 1 << 24, /* of a box, which then has times of 64 bits */
};

#define UNITY 0x10000 /* in 16.16 fixed point */

typedef struct camm_track {
    fwr_bytes durations; /* the entries of the stts box */
    uint32_t count, sample_size;
    int64_t start, duration; /* in ticks of TIMESCALE */
    int64_t position;
    uint32_t id, movie_timescale;
} camm_track;

static void add_words(fwr_bytes *to, const uint32_t *words, size_t count) {
    uint8_t *bytes = (uint8_t *)fwr_bytes_extend(to, 4 * count);

    for (size_t i = 0; bytes && i < count; i++)
        AV_WB32(bytes + 4 * i, words[i]);
}

#define ADD_WORDS(to, ...) \
    add_words(to, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / 4)
#define WIDE(number) (uint32_t)((uint64_t)(number) >> 32), (uint32_t)(number)

/* Returns its offset, for close_box(). */
static size_t open_box(fwr_bytes *to, const char *type) {
    const size_t at = to->size;

    ADD_WORDS(to, 0, AV_RB32(type));
    return at;
}

static void close_box(fwr_bytes *to, size_t at) {
    if (!to->failed)
        AV_WB32(to->data + at, to->size - at);
}

static void add_word_box(fwr_bytes *to, const char *type, const uint32_t *words, size_t count) {
    const size_t box = open_box(to, type);

    add_words(to, words, count);
    close_box(to, box);
}

#define ADD_BOX(to, type, ...)                              \
    add_word_box(to, type, (const uint32_t[]){__VA_ARGS__}, \
                 sizeof((const uint32_t[]){__VA_ARGS__}) / 4)

static float or_zero(double value) {
    return isnan(value) ? 0 : (float)value;
}

/* The specification counts time from the GPS epoch. But mapillary_tools writes and reads seconds
 * since 1970, and ExifTool takes either, so those are written. The accuracies are unknown. */
static void write_sample(const fwr_gps_fix *fix, uint32_t size, fwr_bytes *samples) {
    const double course = fix->course * M_PI / 180;
    uint8_t sample[GPS_SIZE] = {0};

    if (size == MINIMAL_GPS_SIZE) {
        AV_WL16(sample + 2, TYPE_MINIMAL_GPS);
        AV_WL64(sample + 4, av_double2int(fix->latitude));
        AV_WL64(sample + 12, av_double2int(fix->longitude));
        AV_WL64(sample + 20, av_double2int(or_zero(fix->altitude)));
    } else {
        AV_WL16(sample + 2, TYPE_GPS);
        AV_WL64(sample + 4, av_double2int(fix->utc));
        AV_WL32(sample + 12, isnan(fix->altitude) ? 2 : 3); /* dimensions of the fix */
        AV_WL64(sample + 16, av_double2int(fix->latitude));
        AV_WL64(sample + 24, av_double2int(fix->longitude));
        AV_WL32(sample + 32, av_float2int(or_zero(fix->altitude)));
        AV_WL32(sample + 44, av_float2int(or_zero(fix->speed * sin(course))));
        AV_WL32(sample + 48, av_float2int(or_zero(fix->speed * cos(course))));
    }
    fwr_bytes_add(samples, sample, size);
}

/* Of fixes that fall on one tick, the last is written. Readers take one type of sample. */
static void write_samples(const fwr_gps_track *cut, double from, double until, camm_track *track,
                          fwr_bytes *samples) {
    const fwr_gps_fix *fixes = fwr_gps_fixes(cut);
    const size_t count = fwr_gps_count(cut);

    track->sample_size = GPS_SIZE;
    for (size_t i = 0; i < count; i++) {
        if (isnan(fixes[i].utc))
            track->sample_size = MINIMAL_GPS_SIZE;
    }

    track->start = llround((fixes->time - from) * TIMESCALE);
    for (size_t i = 0; i < count; i++) {
        const int64_t end =
            llround(((i + 1 < count ? fixes[i + 1].time : until) - from) * TIMESCALE);
        const int64_t ticks = FWR_MIN(end - track->start - track->duration, INT32_MAX);

        if (ticks <= 0)
            continue;
        write_sample(&fixes[i], track->sample_size, samples);
        ADD_WORDS(&track->durations, 1, (uint32_t)ticks);
        track->duration += ticks;
        track->count++;
    }
}

static void write_sample_table(const camm_track *track, fwr_bytes *to) {
    const size_t table = open_box(to, "stbl");

    /* One sample entry, whose data is in this file. */
    ADD_BOX(to, "stsd", 0, 1, 16, MKBETAG('c', 'a', 'm', 'm'), 0, 1);

    const size_t durations = open_box(to, "stts");
    ADD_WORDS(to, 0, track->count);
    fwr_bytes_add(to, track->durations.data, track->durations.size);
    close_box(to, durations);

    ADD_BOX(to, "stsc", 0, 1, 1, track->count, 1);
    ADD_BOX(to, "stsz", 0, track->sample_size, track->count);
    ADD_BOX(to, "co64", 0, 1, WIDE(track->position));
    close_box(to, table);
}

static void write_media(const camm_track *track, fwr_bytes *to) {
    static const char name[] = "CameraMetadataMotionHandler";
    const uint32_t undetermined_language = 0x55c40000;
    const size_t media = open_box(to, "mdia");

    ADD_BOX(to, "mdhd", VERSION_1, WIDE(0), WIDE(0), TIMESCALE, WIDE(track->duration),
            undetermined_language);

    const size_t handler = open_box(to, "hdlr");
    ADD_WORDS(to, 0, 0, MKBETAG('m', 'e', 't', 'a'), 0, 0, 0);
    fwr_bytes_add(to, name, sizeof name);
    close_box(to, handler);

    const size_t information = open_box(to, "minf");
    ADD_BOX(to, "nmhd", 0);

    const size_t data = open_box(to, "dinf");
    ADD_BOX(to, "dref", 0, 1, 12, MKBETAG('u', 'r', 'l', ' '), 1);
    close_box(to, data);

    write_sample_table(track, to);
    close_box(to, information);
    close_box(to, media);
}

static void write_track(const camm_track *track, fwr_bytes *to) {
    const uint32_t enabled_and_in_movie = 3;
    const int64_t delay = FWR_DIV_UP(track->start * track->movie_timescale, TIMESCALE);
    const int64_t duration = FWR_DIV_UP(track->duration * track->movie_timescale, TIMESCALE);
    const size_t box = open_box(to, "trak");

    /* After the duration: the layer, the volume, the identity matrix and a size of zero. */
    ADD_BOX(to, "tkhd", VERSION_1 | enabled_and_in_movie, WIDE(0), WIDE(0), track->id, 0,
            WIDE(delay + duration), 0, 0, 0, 0, UNITY, 0, 0, 0, UNITY, 0, 0, 0, 1 << 30, 0, 0);

    /* An empty edit stands for the time before the first fix. */
    if (delay) {
        const size_t edits = open_box(to, "edts");

        ADD_BOX(to, "elst", VERSION_1, 2, WIDE(delay), WIDE(-1), UNITY, WIDE(duration), WIDE(0),
                UNITY);
        close_box(to, edits);
    }
    write_media(track, to);
    close_box(to, box);
}

/* FFmpeg begins the moov box with mvhd, which ends with the next free track ID. */
static fwr_status append_track(camm_track *track, uint8_t **moov, size_t *size) {
    uint8_t *header = *moov + BOX_HEADER, *next_id = header + AV_RB32(header) - 4;
    fwr_bytes box = {.failed = track->durations.failed};

    track->movie_timescale = AV_RB32(header + (header[BOX_HEADER] ? 28 : 20));
    track->id = AV_RB32(next_id);
    AV_WB32(next_id, track->id + 1);
    write_track(track, &box);

    uint8_t *grown = box.failed ? NULL : av_realloc(*moov, *size + box.size);
    if (grown) {
        memcpy(grown + *size, box.data, box.size);
        *size += box.size;
        AV_WB32(grown, *size);
        *moov = grown;
    }
    fwr_bytes_free(&box);
    return grown ? FWR_OK : fwr_out_of_memory();
}

fwr_status fwr_camm_track_add(const fwr_gps_track *gps, double from, double until, int64_t position,
                              fwr_bytes *samples, uint8_t **moov, size_t *size) {
    camm_track track = {.position = position};
    fwr_gps_track cut = {0};
    /* The last sample needs a duration. */
    fwr_status status = fwr_gps_track_cut(gps, from, until - 1.0 / TIMESCALE, &cut);

    if (status == FWR_OK && fwr_gps_count(&cut))
        write_samples(&cut, from, until, &track, samples);
    if (status == FWR_OK && track.count)
        status = samples->failed ? fwr_out_of_memory() : append_track(&track, moov, size);
    fwr_bytes_free(&track.durations);
    fwr_bytes_free(&cut.fixes);
    return status;
}
