/* An opened input. The source owns the structs that describe it, fills them in the right order, and
 * frees them. Other units borrow only those that they need.
 *
 * A file whose packets can be told apart has a frame index, and allows random access. Any other
 * input is decoded from its start, and its frames are counted as they come. */
#ifndef FWR_MEDIA_INPUT_SOURCE_H
#define FWR_MEDIA_INPUT_SOURCE_H

#include "base/bytes.h"
#include "media/ffmpeg/source_info.h"
#include "media/input/audio_reader.h"
#include "media/input/frame_sync.h"
#include "media/input/realtime.h"
#include "media/input/video_stream.h"

typedef struct fwr_source {
    fwr_source_info info; /* what sinks see; first, so that a pointer to it leads to the source */
    char *url;
    fwr_input_log log;
    fwr_stop_flags flags;

    fwr_live_input live;
    fwr_input_container container;
    fwr_demuxer *demuxer; /* the one that probed; see fwr_source_take_demuxer() */
    fwr_bytes files;      /* see input_files.h */

    fwr_side_data *first_still; /* NULL for a video */
    fwr_video_stream video;
    fwr_carried_track audio; /* the main track */
    int64_t video_start;     /* the input timestamp that the timecode is of */
    fwr_input_timing timing;
    fwr_packet_losses losses; /* that the scan for the index found */
    fwr_frame_sync sync;
    fwr_realtime realtime;
} fwr_source;

/* Fails if an input with `params` cannot follow `reference`. Else fills in the frame rate that it
 * inherits. Call it before that input is opened. */
fwr_status fwr_source_check_secondary(const fwr_source *reference, fwr_decoder_params *params);

/* Probes the input, or connects to it. `source` is zeroed, except perhaps for the container's
 * interrupt callback. It must not move, and must be closed even after a failure. */
fwr_status fwr_source_open(fwr_source *source, const fwr_decoder_params *params,
                           const fwr_log *log);
void fwr_source_close(fwr_source *source);

/* Builds the frame index if the input allows one. Where that means reading a large file through, it
 * is done only if `needed`. */
fwr_status fwr_source_index(fwr_source *source, bool needed);

/* As fwr_source_index(), for a secondary input: takes the range that `reference` covers. */
fwr_status fwr_source_index_secondary(fwr_source *source, fwr_source *reference);

/* Makes a completed source a secondary of `reference`, keeping its own range. `shift` is added to
 * its offset. */
fwr_status fwr_source_follow(fwr_source *source, fwr_source *reference, double shift);

/* Fails if a missing still or a cut file would put two indexed sources out of step. */
fwr_status fwr_source_check_in_step(const fwr_source *source, const fwr_source *reference);

/* Whether it is one still, as opposed to a video or an image sequence of any length. */
bool fwr_source_is_still(const fwr_source *source);

/* Hands the demuxer that probed over to the caller; NULL if it has been used up. */
fwr_demuxer *fwr_source_take_demuxer(fwr_source *source);

/* Completes the source with what the first decoded frame of its range shows. */
fwr_status fwr_source_set_first_frame(fwr_source *source, const AVFrame *frame, int64_t pts,
                                      enum AVCodecID codec, enum AVPixelFormat stored_format);

/* Fits the timecode and the chapters to the range, once its zero is final. */
void fwr_source_cut_tags(fwr_source *source);

/* For a completed source whose frames are output in `format`. */
void fwr_source_describe(const fwr_source *source, const fwr_format *format, fwr_file_info *info);

/* These take the `info` of a source, which is all that a sink has. The first says whether the
 * source reads the file at `path`, under any name or link. */
bool fwr_source_reads_file(const fwr_source_info *info, const char *path);
fwr_carried_track *fwr_source_audio_track(fwr_source_info *info);

/* The audio tracks in their order, and then the subtitles; NULL past the last. */
fwr_carried_track *fwr_source_carried_track(fwr_source_info *info, int number);

#endif
