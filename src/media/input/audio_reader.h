/* An input's audio tracks, and the readers through which sinks get their packets. Subtitle tracks
 * take the same route.
 *
 * Each reader of a file has a demuxer of its own, so nothing is queued. A pipe or a live stream can
 * be read only once, so the frame reader pushes its audio packets into a FIFO for each reader. */
#ifndef FWR_MEDIA_INPUT_AUDIO_READER_H
#define FWR_MEDIA_INPUT_AUDIO_READER_H

#include "base/os/thread.h"
#include "media/input/input_log.h"
#include "media/input/timing.h"

#include <libavutil/fifo.h>

/* One sink's position in the audio track. One thread at a time may use each. */
typedef struct fwr_audio_reader fwr_audio_reader;

typedef struct fwr_audio_fifo {
    AVFifo *packets; /* of AVPacket pointers */
    size_t bytes;
} fwr_audio_fifo;

typedef struct fwr_carried_track {
    const fwr_input_container *container;
    const fwr_input_timing *timing;
    fwr_input_log *log;
    AVCodecParameters *codecpar; /* NULL if the input has no audio */
    AVRational time_base;
    int stream;
    fwr_track_info info;
    /* The main audio track heads a list of the others. Starting, pushing to and ending it applies
     * to them all. */
    struct fwr_carried_track *next;

    fwr_mutex mutex; /* guards the rest, and the readers' FIFOs */
    fwr_audio_reader *readers;
    fwr_audio_fifo early; /* what was pushed before the start */
    bool started, ended;
} fwr_carried_track;

/* `track` is zeroed. The other arguments must outlive it, and are read only later. */
void fwr_carried_track_init(fwr_carried_track *track, const fwr_input_container *container,
                            const fwr_input_timing *timing, fwr_input_log *log);
void fwr_carried_track_destroy(fwr_carried_track *track);

fwr_status fwr_carried_track_set_stream(fwr_carried_track *track, const AVStream *stream);

/* Says that no more readers will open. */
void fwr_carried_track_start(fwr_carried_track *track);

/* For an input that is not seekable: gives every reader a reference to the packet. */
fwr_status fwr_carried_track_push(fwr_carried_track *track, const AVPacket *packet);
void fwr_carried_track_end(fwr_carried_track *track);

/* For a track that has a stream, before fwr_carried_track_start(): at the latest in `prepare`. Call
 * these three between fwr_av_enter() and fwr_av_leave(). */
fwr_status fwr_audio_reader_open(fwr_carried_track *track, fwr_audio_reader **reader);
void fwr_audio_reader_close(fwr_audio_reader *reader); /* NULL is ignored */

/* Moves the next packet into `packet`, if it starts before the output timestamp `until`, which is
 * in microseconds. Packets have increasing output timestamps, in the track's time base. The first
 * may be negative, to prime the audio decoder.
 *
 * FWR_TIMEOUT, with no message, if none is due yet; FWR_END after the last. It never waits for the
 * video decoder. Drain it up to each frame's end as that frame is encoded, which bounds the memory.
 * The track ends with the range, even if the pipeline stopped sooner. */
fwr_status fwr_audio_reader_read(fwr_audio_reader *reader, int64_t until, AVPacket *packet);

/* Whether packets of one stream can continue the other. */
static inline bool fwr_audio_formats_match(const AVCodecParameters *a, const AVCodecParameters *b) {
    return a->codec_id == b->codec_id && a->sample_rate == b->sample_rate &&
           a->ch_layout.nb_channels == b->ch_layout.nb_channels;
}

#endif
