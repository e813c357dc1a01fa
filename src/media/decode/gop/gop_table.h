/* Seeks by frame number in MPEG-1, MPEG-2 and MPEG-4 part 2, whose packets often lack a PTS or a
 * position, and so have no frame index.
 *
 * A demuxer of the table's own counts the pictures, as far as they are asked for. A keyframe's
 * number is that of the pictures before it, and of the B pictures that directly follow it. The
 * table keeps every packet's timestamps too, as a demuxer may give others after a seek. */
#ifndef FWR_MEDIA_DECODE_GOP_GOP_TABLE_H
#define FWR_MEDIA_DECODE_GOP_GOP_TABLE_H

#include "media/input/demuxer.h"

typedef struct fwr_gop_packet {
    int64_t position, pts, dts, duration;
    int size;
} fwr_gop_packet;

typedef struct fwr_gop_keyframe {
    int packet;
    int leading_pictures; /* the B pictures that directly follow it */
    int64_t frame;        /* in presentation order */
    bool has_header;      /* it repeats the sequence header, or the stream never does */
} fwr_gop_keyframe;

/* Starts zeroed but for its first two members. */
typedef struct fwr_gop_table {
    const fwr_input_container *container; /* seekable */
    enum AVCodecID codec;

    fwr_demuxer *demuxer;
    AVPacket *packet;
    fwr_gop_packet *packets;
    fwr_gop_keyframe *keyframes;
    int packet_count, keyframe_count;
    int64_t frames;
    int headers;    /* packets with a sequence header */
    bool leading;   /* the last keyframe may get further B pictures */
    bool uncertain; /* a packet may not give exactly one frame, so counting has stopped */
    bool ended;
} fwr_gop_table;

void fwr_gop_table_free(fwr_gop_table *table);

fwr_gop_packet fwr_gop_packet_of(const AVPacket *packet);

/* The frame number of this keyframe; -1 if it cannot be told. */
fwr_status fwr_gop_table_number(fwr_gop_table *table, const fwr_gop_packet *keyframe,
                                int64_t *frame);

/* The last keyframe up to `frame` at which decoding can start, as its place in `keyframes`; or -1.
 */
fwr_status fwr_gop_table_find(fwr_gop_table *table, int64_t frame, int *keyframe);

/* Reads that keyframe into `packet` with the caller's demuxer, which may be replaced. */
fwr_status fwr_gop_table_seek(const fwr_gop_table *table, int keyframe, fwr_demuxer **demuxer,
                              AVPacket *packet);

/* Gives the input's `number`th video packet the timestamps that it has without a seek. */
fwr_status fwr_gop_table_retime(fwr_gop_table *table, int number, AVPacket *packet);

#endif
