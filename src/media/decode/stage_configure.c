/* The calls that change a decode stage before the start: what it follows, selects and converts. */
#include "media/decode/stage.h"

#include "media/decode/stage_instances.h"
#include "media/decode/stage_output.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"

static fwr_status follow(fwr_decode_stage *d, fwr_decode_stage *reference, double shift) {
    fwr_video *video = &d->stage.video;
    const fwr_video *model = &reference->stage.video;

    FWR_TRY(fwr_source_follow(&d->source, &reference->source, shift));
    if (av_cmp_q(fwr_rational_to_av(video->frame_rate), fwr_rational_to_av(model->frame_rate))) {
        video->frame_rate = model->frame_rate;
        video->time_base = model->time_base;
    }
    fwr_decode_describe_selection(d);
    d->stage.on_demand = reference->stage.on_demand;
    return FWR_OK;
}

fwr_status fwr_decoder_follow(fwr_stage *stage, fwr_stage *reference_stage) {
    fwr_decode_stage *d = (fwr_decode_stage *)stage,
                     *reference = (fwr_decode_stage *)reference_stage;
    fwr_source *s = &d->source;
    fwr_frame_sync *secondary = s->sync.secondaries;
    const int stills = s->container.stills.count;

    if (stills && !d->rate_given && !secondary)
        fwr_timing_init_stills(&s->timing, reference->source.timing.frame_rate, stills);

    /* Ranges that were chosen separately begin together. */
    const double shift =
        d->start != reference->start || (stills && d->start > 0)
            ? fwr_frame_sync_start(&reference->source.sync) - fwr_frame_sync_start(&s->sync)
            : 0;
    const fwr_log *outer = fwr_av_enter(s->log.sink);
    fwr_status status = follow(d, reference, shift);

    while (status == FWR_OK && secondary) {
        fwr_decode_stage *next = fwr_decode_stage_of(secondary);

        secondary = secondary->next;
        status = follow(next, reference, shift);
    }
    fwr_av_leave(outer);
    return status;
}

fwr_status fwr_decoder_select(fwr_stage *stage, const fwr_marks *marks) {
    fwr_decode_stage *reference = (fwr_decode_stage *)stage;
    const fwr_source *s = &reference->source;

    if (reference->in_parts && !s->timing.index)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s has no frame index, so it cannot be both sampled and cut into parts; "
                        "do it in one job",
                        s->log.name);
    FWR_TRY(fwr_selection_set(&reference->selection, &s->sync, marks, s->realtime.enabled));
    for (fwr_decode_stage *d = reference; d; d = fwr_decode_next_in_group(d)) {
        fwr_decode_describe_selection(d);
        fwr_decode_plan_instances(d);
    }
    fwr_decode_share_engines(reference);
    return FWR_OK;
}

void fwr_decoder_set_range(fwr_stage *stage, int64_t first, int64_t end) {
    fwr_decode_stage *d = (fwr_decode_stage *)stage;

    d->first = first;
    d->end = end;
}

void fwr_decoder_repeat_still(fwr_stage *stage) {
    fwr_source *s = fwr_decode_source(stage);

    s->sync.lasts = true;
    stage->video.frame_count = s->timing.frame_count = 0;
}

void fwr_decoder_set_deinterlacer(fwr_stage *stage, fwr_deinterlace_fn *deinterlace) {
    ((fwr_decode_stage *)stage)->conform.deinterlace = deinterlace;
}

void fwr_decoder_keep_progressive(fwr_stage *stage) {
    ((fwr_decode_stage *)stage)->conform.progressive = stage->video.field_order == FWR_PROGRESSIVE;
}

void fwr_decoder_keep_profile(fwr_stage *stage) {
    ((fwr_decode_stage *)stage)->conform.profile = true;
}
