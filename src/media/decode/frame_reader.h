/* A frame reader feeds packets to a video decoder until that gives the frame with a given number.
 * There is one kind for each kind of input: read_indexed.h, read_sequential.h and read_live.h.
 *
 * Numbers count output frames from the start of the range, so for a secondary input they are those
 * of the reference (input/frame_sync.h). One thread at a time uses a reader. */
#ifndef FWR_MEDIA_DECODE_FRAME_READER_H
#define FWR_MEDIA_DECODE_FRAME_READER_H

#include "media/decode/video_decoder.h"

struct fwr_source;

/* Borrowed from the reader until its next call. */
typedef struct fwr_decoded_frame {
    const AVFrame *frame;
    int64_t pts, duration; /* input timestamps */
    fwr_stream *stream;    /* on which it becomes ready, if it is an NVDEC surface */
} fwr_decoded_frame;

/* Which frames a reader will be asked for. Wrong hints cost time, but never give a wrong frame. */
typedef struct fwr_read_hints {
    /* The segments of the index whose number is `instance` modulo `instances`. */
    int instance, instances;
    /* Among those, the frames for which this is true; all if it is NULL. `frame` counts the input's
     * own frames from the start of the range. */
    bool (*is_wanted)(const void *user, int64_t frame);
    const void *user;
} fwr_read_hints;

/* The first member of each kind's private struct. */
typedef struct fwr_frame_reader {
    const struct fwr_frame_reader_ops *ops;
    fwr_read_hints hints; /* the owner may change them between calls */
} fwr_frame_reader;

typedef struct fwr_frame_reader_ops {
    size_t size; /* of the private struct */

    /* `reader` is zeroed but for its fwr_frame_reader, and is closed even after a failure. It
     * borrows the decoder and parts of the source. */
    fwr_status (*open)(fwr_frame_reader *reader, struct fwr_source *source,
                       fwr_video_decoder *decoder);
    void (*close)(fwr_frame_reader *reader);

    /* For one reader of a source, before any other call: decodes the first frame of the range, and
     * keeps it for read(). */
    fwr_status (*read_first)(fwr_frame_reader *reader, fwr_decoded_frame *frame);

    /* FWR_END if there is no such frame. A live stream waits until the frame is due, and gives
     * FWR_DROPPED if it is late. */
    fwr_status (*read)(fwr_frame_reader *reader, int64_t number, fwr_decoded_frame *frame);

    /* Optional. The frame just read has been copied; it is kept if the next number needs it too. */
    void (*release)(fwr_frame_reader *reader, int64_t number);

    /* Optional. Sends the first packet that the hinted frames from `number` on need, so that NVDEC
     * allocates its surfaces before streaming starts. */
    fwr_status (*prime)(fwr_frame_reader *reader, int64_t number);

    /* Optional, any thread. What a blocked read() waits for; leaves `text` alone if nothing. */
    void (*explain)(const fwr_frame_reader *reader, char *text, size_t size);
} fwr_frame_reader_ops;

#endif
