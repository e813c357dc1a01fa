/* What the encode stage does differently for a part of a job. Call everything on the encoder's
 * thread, or before the start, and between fwr_av_enter() and fwr_av_leave(). */
#ifndef FWR_MEDIA_PARTS_WRITER_H
#define FWR_MEDIA_PARTS_WRITER_H

#include "media/output/output.h"
#include "media/parts/plan.h"
#include "media/parts/record.h"

/* Starts zeroed, and does not move. */
typedef struct fwr_part_writer {
    fwr_mux_segment segment; /* first, so that a pointer to it is one to the writer */
    char comment[48];
    fwr_part_plan plan;
    fwr_part_record record;
    int64_t seen;          /* frames, the pre-roll included */
    bool already_finished; /* by an earlier run, whose file is kept */
    atomic_bool finished;  /* any thread may read this */
} fwr_part_writer;

/* Plans the part, checks any existing file, and sets the decoders' range. `stage` is the encode
 * stage, with its codec selected. */
fwr_status fwr_part_writer_init(fwr_part_writer *part, const fwr_encode_request *request,
                                fwr_stage *stage, const AVCodecParameters *codec,
                                fwr_output *output);

/* FWR_DROPPED, with no message, for a frame that is not the part's. */
fwr_status fwr_part_writer_accept(fwr_part_writer *part, const fwr_step *step);

/* Replaces fwr_output_finish(). `input_ended`: the pipeline was not stopped or aborted. */
fwr_status fwr_part_writer_finish(fwr_part_writer *part, fwr_output *output, bool all_written,
                                  bool input_ended, bool input_damaged);

#endif
