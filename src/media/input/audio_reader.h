/* The decoder's side of the sound track.
 *
 * Each reader of a file's sound has a demuxer of its own, so nothing is queued. A pipe can be read
 * only once: the decoder puts its sound into a queue for each reader, as it comes by. */
#ifndef FWR_MEDIA_INPUT_AUDIO_READER_H
#define FWR_MEDIA_INPUT_AUDIO_READER_H

#include "base/os/thread.h"
#include "media/ffmpeg/source_info.h"

#include <libavformat/avformat.h>
#include <libavutil/fifo.h>

struct fwr_source;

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

typedef struct fwr_packet_queue {
    AVFifo *packets; /* of AVPacket pointers */
    size_t bytes;
} fwr_packet_queue;

typedef struct fwr_audio_queues {
    AVCodecParameters *parameters;
    fwr_mutex mutex;
    fwr_audio_reader *readers;
    fwr_packet_queue early; /* what came by before the readers were all known */
    bool readers_known, ended;
} fwr_audio_queues;

void fwr_audio_queues_init(fwr_audio_queues *queues);
void fwr_audio_queues_destroy(fwr_audio_queues *queues);

/* Offers `stream` as the recording's sound. */
fwr_status fwr_audio_queues_describe(struct fwr_source *footage, const AVStream *stream);

/* Says that no more readers will open. */
void fwr_audio_queues_start(fwr_audio_queues *queues);

/* Gives every reader a reference to a pipe's packet. */
fwr_status fwr_audio_queues_put(struct fwr_source *footage, const AVPacket *packet);

void fwr_audio_queues_end(fwr_audio_queues *queues);

#endif
