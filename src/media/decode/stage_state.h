/* The state of a decode stage, and the mapping from its output's frame numbers to its input's.
 * Private to the files of the stage. */
#ifndef FWR_MEDIA_DECODE_STAGE_STATE_H
#define FWR_MEDIA_DECODE_STAGE_STATE_H

#include "base/arith.h"
#include "media/decode/frame_cache.h"
#include "media/decode/instance.h"
#include "media/decode/instance_plan.h"
#include "media/decode/selection.h"
#include "pipeline/stage.h"

typedef struct fwr_decode_stage {
    fwr_stage stage;
    fwr_source source;
    fwr_selection selection; /* that of a reference holds for all that follow it */
    fwr_decode_counts counts;
    fwr_conform conform;
    bool nvdec, software, in_parts;
    bool rate_given; /* by the caller, or by the reference */
    double start;    /* seconds, as the caller gave it */
    int engines;     /* of NVDEC, or the number of instances that the caller gave */
    bool engines_given;
    int64_t load;               /* that it has added to the device's pool of decoders */
    bool pending;               /* it is a still that fwr_decoders_complete() has yet to decode */
    int threads;                /* of each instance, in software */
    int64_t first, end;         /* job N has frame `first` + N, if that is before `end` */
    const AVFrame *first_frame; /* borrowed from the first instance until the pipeline starts */
    fwr_decoder_instance instances[FWR_MAX_DECODER_INSTANCES]; /* one for each channel */
    int cache_frames;
    fwr_frame_cache caches[FWR_MAX_DECODER_INSTANCES]; /* likewise, if there are `cache_frames` */
} fwr_decode_stage;

static inline fwr_source *fwr_decode_source(fwr_stage *stage) {
    return &((fwr_decode_stage *)stage)->source;
}

static inline const fwr_source *fwr_decode_const_source(const fwr_stage *stage) {
    return &((const fwr_decode_stage *)stage)->source;
}

static inline fwr_decode_stage *fwr_decode_stage_of(fwr_frame_sync *sync) {
    return (fwr_decode_stage *)((char *)sync - offsetof(fwr_decode_stage, source.sync));
}

/* After a reference come its secondaries. */
static inline fwr_decode_stage *fwr_decode_next_in_group(const fwr_decode_stage *d) {
    const fwr_frame_sync *sync = &d->source.sync;
    fwr_frame_sync *next = sync->reference ? sync->next : sync->secondaries;

    return next ? fwr_decode_stage_of(next) : NULL;
}

static inline const fwr_selection *fwr_decode_selection(const fwr_decode_stage *d) {
    fwr_frame_sync *reference = d->source.sync.reference;

    return reference ? &fwr_decode_stage_of(reference)->selection : &d->selection;
}

/* From the number of a frame that is output to that of the reference's frame. */
static inline int64_t fwr_decode_input_number(const fwr_decode_stage *d, int64_t number) {
    return fwr_selection_number(fwr_decode_selection(d), number);
}

/* The frame of the index that is output with that number, or -1 past the end. */
static inline int fwr_decode_indexed_frame(const fwr_decode_stage *d, int64_t number) {
    const fwr_selection *selection = fwr_decode_selection(d);

    if (fwr_selection_is_listed(selection) && number >= selection->count)
        return -1;
    return fwr_frame_sync_frame(&d->source.sync, fwr_decode_input_number(d, number));
}

static inline int64_t fwr_decode_output_frames(const fwr_decode_stage *d) {
    const fwr_selection *selection = fwr_decode_selection(d);
    const int64_t frames = d->source.timing.frame_count;

    if (!selection->active)
        return frames;
    return fwr_selection_is_listed(selection) ? fwr_selection_job(selection, frames)
                                              : FWR_MAX(selection->count, 0);
}

static inline fwr_decode_context fwr_decode_context_of(fwr_decode_stage *d) {
    return (fwr_decode_context){&d->source.log, &d->counts};
}

#endif
