/* One pass over an input's packets: a file, the files of a concat, or one live connection. */
#ifndef FWR_MEDIA_INPUT_DEMUXER_H
#define FWR_MEDIA_INPUT_DEMUXER_H

#include "media/ffmpeg/discontinuity.h"
#include "media/ffmpeg/negative_start.h"
#include "media/input/demuxer_io.h"
#include "media/input/packet_loss.h"

typedef enum fwr_demuxer_mode {
    FWR_DEMUX_VIDEO,      /* video packets, and from a pipe audio and subtitles too */
    FWR_DEMUX_AUDIO,      /* audio packets; video packets may come too */
    FWR_DEMUX_BYTES,      /* video packets, of which only the data and the position are valid */
    FWR_DEMUX_TIMESTAMPS, /* a sample table's timestamps; only the head of a keyframe has data */
} fwr_demuxer_mode;

/* Bytes of a keyframe that FWR_DEMUX_TIMESTAMPS reads. */
#define FWR_DEMUX_HEAD 16384

/* The state of one audio track. */
typedef struct fwr_demuxed_audio {
    fwr_discontinuity discontinuity;
    bool has_next_pts;
    int64_t next_pts; /* by the ADTS headers */
} fwr_demuxed_audio;

/* An audio or subtitle track, as the input's first file has it. */
typedef struct fwr_demuxer_track {
    int stream;
    const AVCodecParameters *codecpar;
    AVRational time_base;
} fwr_demuxer_track;

typedef struct fwr_demuxer {
    fwr_demuxer_io io; /* the file that is open */
    fwr_demuxer_mode mode;
    int video, audio;         /* stream indices in that file */
    bool truncated;           /* the input ended in the middle of a packet or an element */
    bool file_truncated;      /* the same, of the file that is open */
    bool damaged;             /* video data was lost */
    fwr_packet_losses losses; /* when either happened */

    int64_t last_position; /* the furthest at which a packet began */
    int samples_read;      /* by FWR_DEMUX_TIMESTAMPS; the read that finds the end counts too */
    int corrupt_countdown; /* video packets until a corrupt one counts as damage; 0 if none was */
    int64_t corrupt_from;  /* where that damage would begin */
    int64_t next_dts;      /* of the video as stored, if no frame is missing */
    fwr_discontinuity video_discontinuity;
    fwr_demuxed_audio carried[FWR_MAX_CARRIED];
    fwr_demuxer_track track; /* read in place of the main audio, if it has `codecpar` */
    fwr_splice splice;
    fwr_read_ahead ahead; /* packets that the probe has read */
} fwr_demuxer;

/* Opens an input's first demuxer: finds the format, selects the streams, and completes `container`.
 * A live stream that may yet appear gives FWR_TIMEOUT, with the reason as the message. */
fwr_status fwr_demuxer_probe(fwr_input_container *container, fwr_demuxer **demuxer);

/* Opens a further demuxer on a seekable container. */
fwr_status fwr_demuxer_open(const fwr_input_container *container, fwr_demuxer_mode mode,
                            fwr_demuxer **demuxer);

/* As FWR_DEMUX_AUDIO, for any of the container's carried tracks. */
fwr_status fwr_demuxer_open_track(const fwr_input_container *container, fwr_demuxer_track track,
                                  fwr_demuxer **demuxer);

/* NULL is ignored. */
void fwr_demuxer_close(fwr_demuxer **demuxer);

/* The next video or audio packet; FWR_END after the last. In a concat, its stream index, timestamps
 * and position are as if all were one file. */
fwr_status fwr_demuxer_read(fwr_demuxer *demuxer, AVPacket *packet);

/* Seeks to about the packet with this position and PTS, or before it; false if it cannot. */
bool fwr_demuxer_seek(fwr_demuxer *demuxer, int64_t position, int64_t pts);

/* Seeks a sample table's audio to about this PTS of the video. */
fwr_status fwr_demuxer_seek_audio(fwr_demuxer *demuxer, int64_t pts);

/* Whether its format is in this comma-separated list of FFmpeg's names. */
bool fwr_demuxer_is(const fwr_demuxer *demuxer, const char *formats);

/* The duration that the open file states; 0 if none. */
double fwr_demuxer_seconds(const fwr_demuxer *demuxer);

static inline AVStream *fwr_demuxer_stream(const fwr_demuxer *demuxer, int index) {
    return demuxer->io.format->streams[index];
}

#endif
