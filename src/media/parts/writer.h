/* What an encoder does differently for a part of a job. Call everything on the encoder's thread, or
 * before the start, and between fwr_av_enter() and fwr_av_leave(). */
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
    int64_t seen;          /* frames, those of the run-in included */
    bool already_finished; /* an earlier run finished it */
    atomic_bool finished;  /* any thread may read this */
} fwr_part_writer;

/* Plans the part, looks at what its file holds, and narrows the decoders. `stage` is the encoder's,
 * with its codec chosen. */
fwr_status fwr_part_writer_init(fwr_part_writer *part, const fwr_encode_request *request,
                                fwr_stage *stage, const AVCodecParameters *codec,
                                fwr_output *output);

/* FWR_DROPPED, with no message, for a frame that is not the part's. */
fwr_status fwr_part_writer_accept(fwr_part_writer *part, const fwr_step *step);

/* In place of fwr_output_finish(). `all_written`: every packet was written. `input_ended`: the
 * input was not stopped or aborted. */
fwr_status fwr_part_writer_finish(fwr_part_writer *part, fwr_output *output, bool all_written,
                                  bool input_ended);

#endif
