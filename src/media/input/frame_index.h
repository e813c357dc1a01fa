/* Where each frame of a video lies, when it is shown, and where decoding must begin to reach it. */
#ifndef FWR_MEDIA_INPUT_FRAME_INDEX_H
#define FWR_MEDIA_INPUT_FRAME_INDEX_H

#include "media/ffmpeg/nal.h"
#include "media/input/demuxer.h"

/* Packets are numbered in the file's order, in which their positions rise. */
typedef struct fwr_indexed_packet {
    int64_t position, pts;
    int size;
    int frame;   /* -1 if it is only there for others to refer to */
    bool entry;  /* decoding may begin here */
    bool resets; /* see fwr_nal_facts */
} fwr_indexed_packet;

/* Frames are numbered in the order in which they are shown. */
typedef struct fwr_indexed_frame {
    int packet;
    /* The last entry that is not shown later. The leading frames of an open group follow its key
     * frame in the file, but belong to the entry before, whose pictures they need. */
    int entry;
    int stretch; /* see fwr_index_split() */
} fwr_indexed_frame;

typedef struct fwr_index {
    fwr_indexed_packet *packets;
    fwr_indexed_frame *frames;
    int packet_count, frame_count;
    int64_t last_duration; /* of the last frame; 0 if unknown */
    bool reorders;         /* some frames are shown in another order than they are stored */
    int first, end;        /* the frames that are taken; the decoder's frame 0 is `first` */
} fwr_index;

/* Whether each packet of this video gives one frame, which an index relies on. */
bool fwr_index_suits(const AVCodecParameters *video);

/* Reads a demuxer from its start to shortly after the stamp `until`. `*index` is NULL if the stamps
 * or the positions cannot tell the frames apart. */
fwr_status fwr_index_scan(fwr_demuxer *demuxer, const fwr_nal_syntax *syntax, int64_t until,
                          fwr_index **index);

/* For `count` pictures that each stand alone, stamped 0, 1, 2... */
fwr_status fwr_index_of_stills(int count, fwr_index **index);

void fwr_index_free(fwr_index **index);

static inline int64_t fwr_index_pts(const fwr_index *index, int frame) {
    return index->packets[index->frames[frame].packet].pts;
}

/* The first frame with a stamp of `pts` or later; `frame_count` if there is none. */
int fwr_index_frame_at(const fwr_index *index, int64_t pts);

/* Cuts the frames that are taken into stretches, and returns how many there are. A stretch ends at
 * an entry once it has `shortest` frames; at one that is no IDR picture, once it has
 * `shortest_open`.
 * `*usual` is the length of the stretch that an average frame is in. */
int fwr_index_split(fwr_index *index, int shortest, int shortest_open, int *usual);

#endif
