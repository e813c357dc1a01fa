/* The frame index: each frame's packet and PTS, and the random access point (RAP) from which it can
 * be decoded. */
#ifndef FWR_MEDIA_INPUT_FRAME_INDEX_H
#define FWR_MEDIA_INPUT_FRAME_INDEX_H

#include "media/ffmpeg/nal.h"
#include "media/input/demuxer.h"

/* Packets are numbered in decode order, in which their byte positions increase. */
typedef struct fwr_indexed_packet {
    int64_t position, pts;
    int size;
    int frame;          /* -1 if it is only a reference for others, and never displayed */
    bool random_access; /* decoding may start here */
    bool idr;           /* an H.264 IDR picture, which may follow any packet without a flush */
} fwr_indexed_packet;

/* Frames are numbered in presentation order. */
typedef struct fwr_indexed_frame {
    int packet;
    /* The packet of the last RAP that is not presented later. The leading pictures of an open GOP
     * follow its keyframe in the file, but belong to the previous RAP, whose frames they need. */
    int rap;
    int segment; /* see fwr_index_split() */
} fwr_indexed_frame;

typedef struct fwr_index {
    fwr_indexed_packet *packets;
    fwr_indexed_frame *frames;
    int packet_count, frame_count;
    int64_t last_duration; /* of the last frame; 0 if unknown */
    bool reorders;         /* presentation order differs from decode order */
    int first, end;        /* the selected range of frames; `end` is not in it */
} fwr_index;

/* Whether each packet of this video gives one frame, which an index relies on. */
bool fwr_index_supports(const AVCodecParameters *video);

/* Reads a demuxer from its start to shortly after the PTS `until`. `*index` is NULL if the
 * timestamps or the positions cannot tell the frames apart. */
fwr_status fwr_index_scan(fwr_demuxer *demuxer, const fwr_nal_syntax *syntax, int64_t until,
                          fwr_index **index);

/* For `count` independent images, with PTS 0, 1, 2... */
fwr_status fwr_index_of_stills(int count, fwr_index **index);

void fwr_index_free(fwr_index **index);

static inline int64_t fwr_index_pts(const fwr_index *index, int frame) {
    return index->packets[index->frames[frame].packet].pts;
}

/* Whether decoding from this packet is certain to give the frame. */
static inline bool fwr_index_follows_rap(const fwr_index *index, int frame, int rap) {
    return index->packets[rap].random_access &&
           fwr_index_pts(index, frame) >= index->packets[rap].pts;
}

/* Whether the first frame is certain to be decodable, which in a cut stream it need not be. */
static inline bool fwr_index_starts_at_rap(const fwr_index *index) {
    return fwr_index_follows_rap(index, 0, index->frames[0].rap);
}

/* The first frame with a PTS of `pts` or later; `frame_count` if there is none. */
int fwr_index_frame_at(const fwr_index *index, int64_t pts);

/* Splits the selected range into segments of whole GOPs, and returns their number. A segment ends
 * at an IDR picture once it has `min_frames`, and at any other RAP once it has `min_frames_open`.
 * `*typical_frames` is the length of the segment that an average frame is in. */
int fwr_index_split(fwr_index *index, int min_frames, int min_frames_open, int *typical_frames);

#endif
