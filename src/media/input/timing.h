/* When an input's frames are presented: its time base, the selected range, and the frame index.
 *
 * There are three clocks. Input timestamps are the container's, in `time_base`. Output timestamps,
 * which frames and audio packets carry, are those minus `zero`. The sync clock, in seconds, is
 * shared by the inputs of a frame sync group. All is constant once the decoder has been added. */
#ifndef FWR_MEDIA_INPUT_TIMING_H
#define FWR_MEDIA_INPUT_TIMING_H

#include "media/input/demuxer.h"
#include "media/input/frame_index.h"

/* Seconds. The limit of any time that a caller gives. */
#define FWR_MAX_SECONDS 1e8

typedef struct fwr_input_timing {
    AVRational time_base, frame_rate;
    double seconds; /* the duration of the whole input; 0 if unknown */

    /* Input timestamps. An open end of the range is INT64_MIN or INT64_MAX. */
    int64_t from, until;
    int64_t first_pts; /* of the first frame in the range */
    int64_t zero;
    bool counts_from_zero; /* the range does, and not on the sync clock */

    /* The input timestamp `origin`, where the recording starts, is `offset` on the sync clock. */
    int64_t origin;
    double offset;
    double drift;   /* a second of the input lasts 1 + `drift` on that clock */
    double stretch; /* likewise in output timestamps; 0 unless it follows another input */

    fwr_index *index;    /* NULL if there is none; owned by the source */
    int64_t frame_count; /* in the range; an estimate without an index */
} fwr_input_timing;

/* These two set the time base, the frame rate and the duration. */
void fwr_timing_init_video(fwr_input_timing *timing, const fwr_demuxer *probed);
void fwr_timing_init_stills(fwr_input_timing *timing, AVRational frame_rate, int count);

/* Selects the range of `params`. */
void fwr_timing_set_range(fwr_input_timing *timing, const fwr_decoder_params *params,
                          bool live_stream);

/* Whether a range was selected that counts from the zero of a full decode. */
bool fwr_timing_has_range(const fwr_input_timing *timing);

/* Moves such a range to where it lies in a full decode whose first frame has this PTS. A header
 * does not tell that, as the first packets may be undecodable. */
void fwr_timing_anchor_range(fwr_input_timing *timing, int64_t pts, bool has_audio);

/* Fixes `zero` and `frame_count`, once the first frame of the range is decoded. */
void fwr_timing_set_first_frame(fwr_input_timing *timing, int64_t pts, bool has_audio);

/* The nominal duration of a frame, and the real one of a frame of the index, in the time base. */
int64_t fwr_timing_frame_ticks(const fwr_input_timing *timing);
int64_t fwr_timing_frame_duration(const fwr_input_timing *timing, int frame);

/* Seconds from `zero` to the end of the range; infinite if that is unknown. */
double fwr_timing_end(const fwr_input_timing *timing);

/* The number of the frame that is displayed `seconds` after `zero`; FWR_END past the last. */
fwr_status fwr_timing_frame_at(const fwr_input_timing *timing, const char *name, double seconds,
                               int64_t *number);

/* The error of an input that gave no frame. `out_of_range`: it has frames, but not in the range. */
fwr_status fwr_timing_no_frame_error(const fwr_input_timing *timing, const char *name,
                                     bool out_of_range);

int64_t fwr_timestamp_to_ns(int64_t timestamp, AVRational time_base);
int64_t fwr_ns_to_timestamp(int64_t ns, AVRational time_base);

#endif
