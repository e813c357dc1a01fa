/* The decode stage, and what can be asked of one that has been added to a pipeline. */
#ifndef FWR_MEDIA_DECODE_STAGE_H
#define FWR_MEDIA_DECODE_STAGE_H

#include "frame/fields.h"
#include "media/decode/marks.h"
#include "media/ffmpeg/interrupt.h"
#include "media/ffmpeg/source_info.h"
#include "pipeline/stage.h"

#include <frameweir/decoder.h>

/* Opens the input and decodes its first frame. `params` is complete; `log` outlives the stage.
 * `reference` is the decode stage that it follows, or NULL. */
fwr_status fwr_decoder_create(fwr_device *device, const fwr_decoder_params *params,
                              fwr_stage *reference, const fwr_log *log,
                              fwr_interrupt_cb interrupt_cb, fwr_stage **stage);

/* The same, but a single still is left undecoded, so that several can be decoded at once. Until
 * fwr_decoders_complete(), such a stage can only be followed or destroyed. */
fwr_status fwr_decoder_create_deferred(fwr_device *device, const fwr_decoder_params *params,
                                       fwr_stage *reference, const fwr_log *log,
                                       fwr_interrupt_cb interrupt_cb, fwr_stage **stage);

/* Takes one or more decode stages, a reference before those that follow it. They may repeat. */
fwr_status fwr_decoders_complete(fwr_stage *const *stages, int count);

/* Before the start, in a pipeline with no memory cap: opens the NVDEC instances that starting
 * would, if memory is plentiful. For a builder that would otherwise wait. */
fwr_status fwr_decoder_open_instances(fwr_stage *stage);

/* NULL unless it is a decode stage. With fwr_graph_stage(), this finds every input of a pipeline.
 * The functions below take only decode stages. */
fwr_source_info *fwr_stage_source_info(const fwr_stage *stage);

typedef enum fwr_decoder_input {
    FWR_DECODES_VIDEO,
    FWR_DECODES_STILL,
    FWR_DECODES_SEQUENCE, /* of stills */
    FWR_DECODES_STREAM,   /* a live one */
} fwr_decoder_input;

fwr_decoder_input fwr_decoder_input_of(const fwr_stage *stage);

/* The decoder that it follows; itself if none. */
fwr_stage *fwr_decoder_reference(fwr_stage *stage);

/* Before the start: makes a decoder, and those that follow it, follow `reference`. Neither follows
 * another yet, or reads a live stream. A decoder whose frame rate differs takes the reference's,
 * and its time base. */
fwr_status fwr_decoder_follow(fwr_stage *stage, fwr_stage *reference);

/* Before the start, for the decoder of a still that follows no other: it never ends. */
void fwr_decoder_repeat_still(fwr_stage *stage);

/* Before the start: what deinterlaces the frames that cannot leave the decoder with their fields.
 */
void fwr_decoder_set_deinterlacer(fwr_stage *stage, fwr_deinterlace_fn *deinterlace);

/* Before the start, for a later stage that relies on it: a video that starts progressive stays so,
 * and every still has the first one's ICC profile. Frames that differ are converted on the CPU. */
void fwr_decoder_keep_progressive(fwr_stage *stage);
void fwr_decoder_keep_profile(fwr_stage *stage);

/* Fails if a missing still or a cut file puts the two out of step. Following checks this. */
fwr_status fwr_decoder_check_in_step(const fwr_stage *stage, const fwr_stage *reference);

/* The work done so far; see media/decode/context.h. Any thread. */
const struct fwr_decode_counts *fwr_decoder_counts(const fwr_stage *stage);

typedef struct fwr_decoder_extent {
    int64_t frames; /* that it outputs; an estimate unless `indexed` */
    bool seekable, indexed, in_parts, follows;
    double offset, drift;
    double stretch;    /* see fwr_input_timing */
    double frame_rate; /* of the input itself */
    double end;        /* of the range, in seconds after output timestamp 0; infinite if unknown */
    int track;
    /* Of the whole recording: its length, 0 if unknown, and where the output timestamp 0 is after
     * its first frame. */
    double seconds, zero;
} fwr_decoder_extent;

fwr_decoder_extent fwr_decoder_extent_of(const fwr_stage *stage);

static inline bool fwr_decoder_params_sample(const fwr_decoder_params *params) {
    return params->every_seconds != 0 || params->every_metres != 0 || params->output_rate.num;
}

/* For a decoder that follows no other, before any stage takes its frames: it and those that follow
 * it give only the frames at these marks, which are copied. From then on, the numbers here count
 * those. */
fwr_status fwr_decoder_select(fwr_stage *stage, const fwr_marks *marks);

/* The time of one of those marks; infinite past the last. */
double fwr_decoder_mark(const fwr_stage *stage, int64_t number);

/* The path of the still that gives this frame; NULL for a video, and past the last. */
const char *fwr_decoder_still_of_frame(const fwr_stage *stage, int64_t number);

/* The output timestamp of a frame; exact if the reference input is indexed. */
int64_t fwr_decoder_timestamp(const fwr_stage *stage, int64_t number);
double fwr_decoder_time(const fwr_stage *stage, int64_t number); /* in seconds */

/* Whether that frame is a random access point, or the first that is selected after one; false
 * without an index. */
bool fwr_decoder_is_key(const fwr_stage *stage, int64_t number);

/* Before the start: job N gets frame `first` + N, and the frames end before `end`. Their timestamps
 * and the audio are unchanged. */
void fwr_decoder_set_range(fwr_stage *stage, int64_t first, int64_t end);

/* The `number`th file that it reads; NULL past the last. */
const char *fwr_decoder_file(const fwr_stage *stage, int number);

/* Seconds from the recording's first frame to that file's; NaN if that is not known yet. */
double fwr_decoder_file_start(const fwr_stage *stage, int number);

/* FWR_ERR_INPUT if its input has proved cut short or damaged, unless that is a live stream. */
fwr_status fwr_decoder_input_status(const fwr_stage *stage);

/* The bodies of fwr_decoder_peek(), fwr_decoder_frame_at() and fwr_decoder_describe(). */
fwr_status fwr_decoder_copy_first(fwr_stage *stage, fwr_image *image);
fwr_status fwr_decoder_find_frame(const fwr_stage *stage, double seconds, int64_t *number);
void fwr_describe_decoder(const fwr_stage *stage, fwr_file_info *info);

#endif
