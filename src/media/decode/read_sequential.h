/* The frames of footage with no index, counted as they are decoded. It reaches a later frame by
 * decoding those before it, and an earlier one by starting again. */
#ifndef FWR_MEDIA_DECODE_READ_SEQUENTIAL_H
#define FWR_MEDIA_DECODE_READ_SEQUENTIAL_H

#include "media/decode/video_decoder.h"

typedef struct fwr_sequencer {
    fwr_source *footage;
    fwr_video_decoder *decoder;
    fwr_demuxer *demuxer;
    AVPacket *packet;
    AVFrame *frame;
    int64_t taken;         /* frames of the range so far; `frame` is the last of them */
    int64_t pts, duration; /* of the last frame decoded; `duration` is 0 before the first */
    int64_t passed;        /* the stamp of the frame of the range before that one */
    bool ended;
} fwr_sequencer;

/* `sequencer` is zeroed, and must be closed even after a failure. */
fwr_status fwr_sequencer_open(fwr_sequencer *sequencer, fwr_source *footage,
                              fwr_video_decoder *decoder);
void fwr_sequencer_close(fwr_sequencer *sequencer);

/* Lends the `index`th frame of the range until the next call; FWR_END if there is none. */
fwr_status fwr_sequencer_fetch(fwr_sequencer *sequencer, int64_t index, fwr_fetched *fetched);

/* Likewise the first frame of the range whose stamp is `earliest` or later. */
fwr_status fwr_sequencer_fetch_from(fwr_sequencer *sequencer, int64_t earliest,
                                    fwr_fetched *fetched);

/* Says that the frame last fetched has been copied. */
void fwr_sequencer_release(fwr_sequencer *sequencer);

#endif
