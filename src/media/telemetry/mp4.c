/* Finds the boxes and the track that hold a camera's metadata, and hands each to its parser. A file
 * without such a track costs a few small reads, and is not opened with FFmpeg. */
#include "media/telemetry/mp4.h"

#include "base/arith.h"
#include "camera/camm.h"
#include "camera/dji.h"
#include "camera/gopro_header.h"
#include "camera/gpmf.h"
#include "camera/ricoh.h"
#include "media/ffmpeg/log.h"
#include "media/metadata/mp4_box.h"
#include "media/telemetry/data_track.h"

#include <libavutil/intreadwrite.h>

#include <string.h>

#define SECONDS_FROM_1904_TO_1970 2082844800.0

enum {
    MAX_TRACKS = 32,
    SIZE_IN_VIDEO_ENTRY = 24,
};

static bool is_video(const fwr_infile *file, int track) {
    uint8_t handler[12];
    fwr_mp4_box media;

    return fwr_mp4_find_track(file, track, &media) && fwr_mp4_enter(file, &media, 0, "mdia") &&
           fwr_mp4_read_child(file, media, 0, "hdlr", handler, sizeof handler) &&
           !memcmp(handler + 8, "vide", 4);
}

fwr_video_tracks fwr_mp4_video_tracks(fwr_file_view *view) {
    const fwr_infile *file = &view->file;
    fwr_video_tracks largest = {0};
    fwr_mp4_box entry;

    for (int track = 0; track < MAX_TRACKS && fwr_mp4_find_sample_entry(file, track, &entry);
         track++) {
        uint8_t size[4];

        if (!is_video(file, track) || !fwr_mp4_read(file, entry.at + SIZE_IN_VIDEO_ENTRY, size, 4))
            continue;

        const int width = AV_RB16(size), height = AV_RB16(size + 2);
        if ((int64_t)width * height > (int64_t)largest.width * largest.height)
            largest = (fwr_video_tracks){.width = width, .height = height};
        largest.count += width == largest.width && height == largest.height;
    }
    return largest;
}

/* The body of a box in moov/udta; of size 0 if there is none. */
static fwr_byte_source user_data(fwr_file_view *view, const char *type) {
    fwr_mp4_box box = {0, view->file.size};
    fwr_byte_source body = view->whole;
    const bool found = fwr_mp4_enter(&view->file, &box, 0, "moov") &&
                       fwr_mp4_enter(&view->file, &box, 0, "udta") &&
                       fwr_mp4_enter(&view->file, &box, 0, type);

    body.start = found ? box.at : 0;
    body.size = found ? box.end - box.at : 0;
    return body;
}

/* Ricoh stores bare text. Before it, QuickTime puts a u16 length and a language, and 3GPP a version
 * of four zeros and a language. */
static void read_label(fwr_file_view *view, const char *type, fwr_label *label) {
    const fwr_byte_source box = user_data(view, type);
    const size_t size = (size_t)FWR_MIN(box.size, (int64_t)sizeof *label);
    const uint8_t *text = size ? fwr_view_bytes(&box, 0, size) : NULL;
    const size_t skip = !text || text[0] || size < 6 ? 0 : AV_RB32(text) ? 4 : 6;

    fwr_label_set(label, text ? text + skip : NULL, size - skip);
}

static void read_labels(fwr_file_view *view, fwr_telemetry *t) {
    static const char *const makes[] = {"@mak", "\251mak", "manu"};
    static const char *const models[] = {"@mod", "\251mod", "modl"};

    for (int i = 0; i < FWR_COUNT(makes); i++) {
        read_label(view, makes[i], &t->make);
        read_label(view, models[i], &t->model);
    }
    read_label(view, "@swr", &t->firmware);
    read_label(view, "FIRM", &t->firmware);
}

/* Seconds since 1970; 0 if unknown. */
static double creation_time(const fwr_infile *file) {
    fwr_mp4_box movie = {0, file->size};
    uint8_t header[12];

    if (!fwr_mp4_enter(file, &movie, 0, "moov") ||
        !fwr_mp4_read_child(file, movie, 0, "mvhd", header, sizeof header))
        return 0;

    const double created = header[0] ? (double)AV_RB64(header + 4) : AV_RB32(header + 4);
    return FWR_MAX(created - SECONDS_FROM_1904_TO_1970, 0);
}

/* The type of the first track that a parser takes; NULL if there is none. */
static const char *find_data_track(const fwr_infile *file) {
    static const char *const types[] = {"gpmd", "djmd", "camm"};
    fwr_mp4_box entry;
    uint8_t type[4];

    for (int track = 0; track < MAX_TRACKS && fwr_mp4_find_sample_entry(file, track, &entry) &&
                        fwr_mp4_read(file, entry.at - 4, type, 4);
         track++) {
        for (int i = 0; i < FWR_COUNT(types); i++) {
            if (!memcmp(type, types[i], 4))
                return types[i];
        }
    }
    return NULL;
}

static void read_data_track(fwr_file_view *view, const char *type, double created,
                            fwr_telemetry *t) {
    const fwr_log *outer = fwr_av_enter(NULL);
    fwr_data_track track = {0};

    fwr_data_track_open(&track, view, type, t);
    if (!strcmp(type, "gpmd"))
        fwr_gpmf_read(t, &track.packets);
    else if (!strcmp(type, "djmd"))
        fwr_dji_read(t, &track.packets);
    else
        fwr_camm_read(t, &track.packets, created);
    fwr_data_track_close(&track);
    fwr_av_leave(outer);
}

void fwr_mp4_read_telemetry(fwr_file_view *view, fwr_telemetry *t) {
    const fwr_byte_source gopro = user_data(view, "GPMF");
    const fwr_ricoh_boxes ricoh = {.accelerometer = user_data(view, "RDTA"),
                                   .gyroscope = user_data(view, "RDTB"),
                                   .frame_times = user_data(view, "RDTG"),
                                   .gps = user_data(view, "RDTL")};
    const double created = creation_time(&view->file);
    const char *type = find_data_track(&view->file);

    if (gopro.size)
        fwr_gopro_read_header(t, &gopro);

    /* If no samples are wanted, a track is opened only for the camera's name, which CAMM lacks. */
    if (type && (!t->full || (!t->model.text[0] && strcmp(type, "camm") != 0)))
        read_data_track(view, type, created, t);
    fwr_ricoh_read(t, &ricoh, created);
    read_labels(view, t);
}
