/* What an encoder may want from the file that its frames stem from: tags, and the sound.
 *
 * The decoder owns the recording, and outlives every later stage. The struct's fields are fixed
 * once the decoder is added. Call the functions between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_FFMPEG_SOURCE_INFO_H
#define FWR_MEDIA_FFMPEG_SOURCE_INFO_H

#include "pipeline/stage.h"

#include <libavcodec/avcodec.h>

typedef struct fwr_capture {
    /* "2024-05-17T14:03:09", then perhaps a fraction, then "Z" or "+02:00" if the zone is known,
     * which in EXIF it often is not. That of the first frame taken. "" if unknown. */
    char time[40];
    bool has_place, has_altitude;
    double latitude, longitude; /* degrees north and east */
    double altitude;            /* metres above the sea */
} fwr_capture;

typedef struct fwr_source_info {
    const char *name; /* the decoder's url, for messages */
    fwr_capture capture;

    /* How a player turns the picture, as in AV_PKT_DATA_DISPLAYMATRIX. */
    bool turned;
    int32_t display_matrix[9];

    const AVCodecParameters *audio; /* NULL if there is none */
    AVRational audio_time_base;
} fwr_source_info;

/* The recording of a stage that is a decoder, else NULL. With fwr_graph_stage(), this finds every
 * input of a pipeline. */
fwr_source_info *fwr_stage_source_info(const fwr_stage *stage);

/* Whether the file at `path` is one that the decoder reads, under whatever name or link. */
bool fwr_source_reads_file(const fwr_source_info *recording, const char *path);

/* One encoder's place in the sound track. One thread at a time may use each. */
typedef struct fwr_audio_reader fwr_audio_reader;

/* For a recording with `audio`, before the pipeline's first step: at the latest in `prepare`. */
fwr_status fwr_audio_reader_open(fwr_source_info *recording, fwr_audio_reader **audio);
void fwr_audio_reader_close(fwr_audio_reader *audio); /* NULL is ignored */

/* Moves the next packet into `packet`, if it starts before `until`, in microseconds on the frames'
 * clock. Its stamps are on that clock too, in `audio_time_base`, and rise. The first packets may
 * lie before zero, to prime the sound's decoder.
 *
 * FWR_TIMEOUT, with no message, if none is due yet; FWR_END after the last. It never waits for the
 * decoder. Drain it up to each frame's end as that frame is encoded, which keeps the memory
 * bounded. The track ends with the range, even if the pipeline stopped sooner. */
fwr_status fwr_audio_reader_read(fwr_audio_reader *audio, int64_t until, AVPacket *packet);

#endif
