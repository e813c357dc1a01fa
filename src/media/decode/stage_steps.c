/* Maps a job to a frame and an instance, and tells that instance which frames will follow. */
#include "media/decode/stage_steps.h"

#include "media/decode/stage_state.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"
#include "pipeline/run/stage_calls.h"

typedef struct running_step {
    const fwr_decode_stage *decode;
    const fwr_step *step;
} running_step;

int fwr_decode_channel_of(const fwr_stage *stage, int64_t job) {
    const fwr_decode_stage *d = (const fwr_decode_stage *)stage;
    const int frame = fwr_decode_indexed_frame(d, d->first + job);

    return frame < 0 ? 0 : d->source.timing.index->frames[frame].segment % stage->channels;
}

bool fwr_decode_ends_before(const fwr_stage *stage, int64_t job) {
    const fwr_decode_stage *d = (const fwr_decode_stage *)stage;

    return job >= d->end - d->first ||
           (d->source.timing.index && fwr_decode_indexed_frame(d, d->first + job) < 0);
}

static bool is_number_wanted(const running_step *r, int64_t input) {
    const fwr_decode_stage *d = r->decode;
    const int64_t number = FWR_MAX(fwr_selection_job(fwr_decode_selection(d), input), d->first);

    if (fwr_decode_selection(d)->repeats)
        return true;
    return fwr_decode_input_number(d, number) == input && number < d->end &&
           fwr_step_wanted(r->step, number - d->first);
}

/* A secondary's frame may serve several numbers, or none. */
static bool is_frame_wanted(const void *user, int64_t frame_in_range) {
    const running_step *r = user;
    const fwr_frame_sync *sync = &r->decode->source.sync;
    const int frame = sync->timing->index->first + (int)frame_in_range;

    if (!sync->reference)
        return is_number_wanted(r, frame_in_range);
    for (int64_t n = fwr_frame_sync_number(sync, frame); fwr_frame_sync_frame(sync, n) == frame;
         n++) {
        if (is_number_wanted(r, n))
            return true;
    }
    return false;
}

/* A decoder that began to follow another after it was added may have kept its own time base. */
static void rescale_timestamps(const fwr_decode_stage *d, fwr_image *image) {
    const AVRational from = fwr_frame_sync_reference(&d->source.sync)->timing->time_base;
    const AVRational to = fwr_rational_to_av(d->stage.video.time_base);

    if (av_cmp_q(from, to)) {
        image->pts = av_rescale_q(image->pts, from, to);
        image->duration = FWR_MAX(av_rescale_q(image->duration, from, to), 1);
    }
}

/* For a reference with no index, whose frames may be repeated. */
static fwr_status read_on_to_mark(fwr_decode_stage *d, fwr_decoder_instance *instance,
                                  int64_t number, fwr_image *image) {
    fwr_selection *selection = &d->selection;

    instance->holds_frame = true;
    for (;; selection->cursor++) {
        FWR_TRY(fwr_decoder_instance_read(instance, selection->cursor, image));
        if (!fwr_selection_precedes(selection, number, image))
            break;
    }
    fwr_selection_retime(selection, number, image);
    return FWR_OK;
}

static fwr_status read_selected(fwr_decode_stage *d, fwr_decoder_instance *instance, int64_t number,
                                fwr_image *image) {
    const fwr_selection *selection = fwr_decode_selection(d);
    const bool listed = fwr_selection_is_listed(selection);
    const bool is_reference = selection == &d->selection;

    if (listed && number >= selection->count)
        return FWR_END;
    if (selection->repeats && is_reference)
        return read_on_to_mark(d, instance, number, image);

    instance->holds_frame =
        fwr_decode_input_number(d, number + 1) == fwr_decode_input_number(d, number);
    FWR_TRY(d->cache_frames
                ? fwr_frame_cache_read(&d->caches[instance - d->instances], instance, number, image)
                : fwr_decoder_instance_read(instance, fwr_decode_input_number(d, number), image));
    if (listed || selection->repeats)
        fwr_selection_retime(selection, number, image);
    else if (selection->active && is_reference && !fwr_selection_take(&d->selection, image))
        return FWR_DROPPED;

    if (!selection->retimes || !(listed || selection->repeats || is_reference))
        rescale_timestamps(d, image);
    return FWR_OK;
}

fwr_status fwr_decode_run(fwr_stage *stage, const fwr_step *step) {
    fwr_decode_stage *d = (fwr_decode_stage *)stage;
    fwr_decoder_instance *instance = &d->instances[step->channel];
    const running_step running = {d, step};
    const fwr_log *outer = fwr_av_enter(d->source.log.sink);

    fwr_carried_track_start(&d->source.audio);
    instance->reader->hints.is_wanted = is_frame_wanted;
    instance->reader->hints.user = &running;
    const fwr_status status =
        step->index < d->end - d->first
            ? read_selected(d, instance, d->first + step->index, &step->output->image)
            : FWR_END;
    fwr_side_data_replace(&step->output->side_data, instance->side_data);
    step->output->field_order = instance->field_order;
    instance->reader->hints.is_wanted = NULL;
    instance->reader->hints.user = NULL;
    fwr_av_leave(outer);
    return status;
}
