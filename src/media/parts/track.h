/* Reads one track of a job through all its parts, with the timestamps of their records. Call
 * everything between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_PARTS_TRACK_H
#define FWR_MEDIA_PARTS_TRACK_H

#include "media/parts/set.h"

/* Starts zeroed. */
typedef struct fwr_part_track {
    AVCodecParameters *codec; /* NULL if no part has a packet of this track */
    AVRational time_base;
    const fwr_track_info *info;

    /* The rest is private. */
    const fwr_part_set *set;
    int track;
    int stream;   /* its index in the open part */
    int part;     /* the one that is open, or is to be opened next */
    int64_t next; /* the index of its next packet */
    AVFormatContext *format;
    AVPacket *pcm_remainder; /* demuxed and not yet returned */
} fwr_part_track;

/* Close it even after a failure. */
fwr_status fwr_part_track_open(fwr_part_track *self, const fwr_part_set *set, int track);
void fwr_part_track_close(fwr_part_track *self);

/* As fwr_audio_reader_read(). A packet's DTS is set to its PTS. */
fwr_status fwr_part_track_read(fwr_part_track *self, int64_t until, AVPacket *packet);

#endif
