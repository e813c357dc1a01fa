/* An opened input: what all who decode it, and all who read its sound, share.
 *
 * A file whose packets can be told apart has an index, and its frames may be had in any order. Any
 * other input is decoded from its start, and its frames are counted as they come. */
#ifndef FWR_MEDIA_INPUT_SOURCE_H
#define FWR_MEDIA_INPUT_SOURCE_H

#include "base/bytes.h"
#include "device/device.h"
#include "media/ffmpeg/source_info.h"
#include "media/input/audio_reader.h"
#include "media/input/frame_index.h"
#include "media/input/image_sequence.h"
#include "media/input/realtime.h"

#include <frameweir/decoder.h>

/* Seconds. Matroska rounds stamps to milliseconds, and people round the times that they type. */
#define FWR_TOLERANCE 0.000501
#define FWR_LONGEST_TIME 1e8

typedef struct fwr_decode_counts {
    atomic_llong packets;          /* given to a decoder */
    atomic_llong copies;           /* frames put into the pool */
    atomic_llong mapped, unmapped; /* NVDEC surfaces */
    atomic_llong flushes;          /* jumps that reset a decoder */
} fwr_decode_counts;

/* Things that are said once for each input, however often they happen. */
typedef enum fwr_remark {
    FWR_REMARK_DAMAGE = 1 << 0,
    FWR_REMARK_CUT_SHORT = 1 << 1,
    FWR_REMARK_CHANGE = 1 << 2,
    FWR_REMARK_SOFTWARE = 1 << 3,
    FWR_REMARK_AUDIO_LOST = 1 << 4,
    FWR_REMARK_TURN = 1 << 5,
} fwr_remark;

typedef struct fwr_source {
    fwr_source_info recording; /* first, so that a pointer to it is one to the footage */
    char *url;
    const fwr_log *log;
    fwr_input_container container; /* of the first file, if they are stills */
    fwr_image_sequence stills;     /* empty for a video */
    fwr_bytes files;               /* see media/input/input_files.h */
    bool turn_known;               /* the first still's orientation has been read */
    fwr_index *index;              /* NULL if there is none */
    fwr_demuxer *demuxer;          /* the one that probed, until a reader takes it over */
    fwr_audio_queues audio;
    fwr_live live;

    AVCodecParameters *video;
    enum AVCodecID codec; /* these two are the first frame's, whatever a stream changes to */
    enum AVPixelFormat stored_format;
    fwr_nal_syntax syntax;
    AVRational time_base, frame_rate, pixel_aspect;
    double seconds;      /* the file's whole length; 0 if unknown */
    int64_t frame_count; /* of the range; an estimate without an index */
    /* The share of an equirectangular picture that is cut off on each side. */
    bool spherical;
    double cut_left, cut_top, cut_right, cut_bottom;

    /* In the file's own stamps: the range that is taken, and where the frames' clock is zero. */
    int64_t from, until, zero;
    int64_t first_pts; /* of the range */

    /* See media/input/frame_sync.h. The stamp `outset` is at `offset` seconds on the shared clock.
     */
    int64_t outset;
    double offset;
    struct fwr_source *leader, *followers, *next_follower;
    fwr_index *timestamps; /* of a leader with no index, if its packets have them; not to seek by */
    atomic_llong given;    /* one more than the highest number that was filled */
    atomic_bool exhausted; /* a number was past its end */

    atomic_bool interrupted, stopped;
    atomic_int remarks;
    fwr_decode_counts counts;
} fwr_source;

/* A frame that a decoder lends, with its stamps in the file's own time. */
typedef struct fwr_fetched {
    const AVFrame *frame;
    int64_t pts, duration;
    fwr_stream *stream; /* on which it became ready, if it is a surface */
} fwr_fetched;

/* Fills a zeroed footage, which must not move, and must be closed even after a failure. */
fwr_status fwr_source_open(fwr_source *footage, const fwr_decoder_params *params,
                           const fwr_log *log);
void fwr_source_close(fwr_source *footage);

/* The length that a probed file states; 0 if none. */
double fwr_source_seconds(const fwr_demuxer *demuxer);

/* The `number`th file that it reads; NULL past the last. */
const char *fwr_source_file(const fwr_source *footage, int number);

/* Builds the index if the input allows one. Where that means reading a large file through, it is
 * done only if `needed`. */
fwr_status fwr_source_index(fwr_source *footage, bool needed);

/* Says that the file is about to be read through, if that will take a while. */
void fwr_source_say_scan(const fwr_source *footage);

/* Fixes the clock and the capture time, once the stamp of the first frame taken is known. */
void fwr_source_begin(fwr_source *footage, int64_t first_pts);

/* The nominal length of a frame, in the time base. */
int64_t fwr_source_frame_ticks(const fwr_source *footage);

/* The frame of the range that is on show at a time on the frames' clock; FWR_END if none is. */
fwr_status fwr_source_frame_at(const fwr_source *footage, double seconds, int64_t *frame);

/* How long a frame of the index is on show. */
int64_t fwr_source_duration(const fwr_source *footage, int frame);

/* Reads the `number`th still whole. */
fwr_status fwr_source_read_still(fwr_source *footage, int number, AVPacket *packet);

/* For footage that has begun, and whose frames are offered in `format`. */
void fwr_source_describe(const fwr_source *footage, const fwr_format *format, fwr_file_info *info);

/* True the first time that it is asked about a remark. */
bool fwr_source_first(fwr_source *footage, fwr_remark remark);

void fwr_source_warn_damaged(fwr_source *footage);
void fwr_source_warn_cut_short(fwr_source *footage);

/* The failure of an input that gave no frame at all. */
fwr_status fwr_source_no_frame(const fwr_source *footage, bool all_too_early);

/* Whether `path` is a file that the source reads, under any name or link. */
bool fwr_source_reads_file(const fwr_source_info *recording, const char *path);

#endif
