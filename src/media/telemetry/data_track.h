/* The packets of an MP4's metadata track. */
#ifndef FWR_MEDIA_TELEMETRY_DATA_TRACK_H
#define FWR_MEDIA_TELEMETRY_DATA_TRACK_H

#include "camera/telemetry.h"
#include "media/input/demuxer_io.h"
#include "media/telemetry/file_view.h"

/* Starts zeroed, and must not move. */
typedef struct fwr_data_track {
    fwr_packet_source packets;

    fwr_file_view *file;
    fwr_telemetry *telemetry;
    fwr_stop_flags flags;
    fwr_input_container container;
    fwr_demuxer_io io;
    AVStream *stream;
    double video_start; /* seconds */
    int next, count;    /* in the stream's index */
    int64_t bytes_read;
} fwr_data_track;

/* Opens the first track whose sample entry is of that type. Faults of the file are noted in
 * `telemetry`, and end the packets. Call it between fwr_av_enter() and fwr_av_leave(). */
void fwr_data_track_open(fwr_data_track *track, fwr_file_view *file, const char *type,
                         fwr_telemetry *telemetry);
void fwr_data_track_close(fwr_data_track *track);

#endif
