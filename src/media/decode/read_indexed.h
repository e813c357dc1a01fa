/* Any frame of indexed footage, exactly, for as little decoding as it takes.
 *
 * A run is a series of packets that begins at an entry. The seeker carries its run on while that
 * reaches the frame asked for, and else begins another. Within a run, a frame that is not wanted is
 * left out if nothing refers to it, and is otherwise decoded but never mapped.
 *
 * A decoder gives up a frame only after it has seen some later packets. Those are taken from the
 * frames that will be wanted next; if there are none, the decoder is drained. */
#ifndef FWR_MEDIA_DECODE_READ_INDEXED_H
#define FWR_MEDIA_DECODE_READ_INDEXED_H

#include "media/decode/video_decoder.h"
#include "media/input/packet_reader.h"

/* More frames than any decoder holds back, its threads included. */
#define FWR_SEEKER_DEPTH 64

typedef struct fwr_seeker {
    fwr_source *footage;
    fwr_video_decoder *decoder;
    fwr_packet_reader reader;

    /* It expects to be asked for the stretches whose number is `way` modulo `ways`, and among those
     * for the frames of which `wanted` says so; with no `wanted`, for all. These are only hints. */
    int way, ways;
    bool (*wanted)(const void *context, int64_t index); /* `index` counts from the range's start */
    const void *context;

    int64_t run;     /* its number, which tells its frames from those of an earlier one */
    bool running;    /* it can be carried on */
    int entry, next; /* the packet that it began at, and the one that is due */
    int fillers;     /* sent since its last real packet */
    bool eager;      /* it takes every frame from the one asked for */
    int last_asked;
    int expected[FWR_SEEKER_DEPTH]; /* frames inside the decoder, the oldest first */
    int expected_count;

    AVPacket *packet;
    AVPacket *filler; /* an IDR picture, which pushes frames out where a drain is costly */
    AVFrame *frame;
    int held;        /* the number of `frame`; -1 if it is empty */
    int stands_from; /* it stands in for the undecodable frames from this one on */
} fwr_seeker;

/* `seeker` is zeroed, and must be closed even after a failure. */
fwr_status fwr_seeker_open(fwr_seeker *seeker, fwr_source *footage, fwr_video_decoder *decoder);
void fwr_seeker_close(fwr_seeker *seeker);

/* Decodes the first frame that can be decoded, and drops those before it from the index's range. */
fwr_status fwr_seeker_begin(fwr_seeker *seeker, fwr_fetched *fetched);

/* Sends the one packet that a run to `frame` begins with, which makes NVDEC allocate. */
fwr_status fwr_seeker_prime(fwr_seeker *seeker, int frame);

/* Lends a frame, by its number in the index, until the next call. For one that cannot be decoded it
 * is the next that can, or FWR_END. */
fwr_status fwr_seeker_fetch(fwr_seeker *seeker, int frame, fwr_fetched *fetched);

/* Says that the frame last fetched has been copied. */
void fwr_seeker_release(fwr_seeker *seeker);

#endif
