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
