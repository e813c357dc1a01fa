/* Answers questions about a decode stage: its files, its frames and their times. */
#include "media/decode/stage.h"

#include "media/decode/stage_state.h"
#include "media/ffmpeg/log.h"

fwr_stage *fwr_decoder_reference(fwr_stage *stage) {
    fwr_frame_sync *reference = fwr_decode_source(stage)->sync.reference;

    return reference ? &fwr_decode_stage_of(reference)->stage : stage;
}

double fwr_decoder_mark(const fwr_stage *stage, int64_t number) {
    return fwr_selection_mark(fwr_decode_selection((const fwr_decode_stage *)stage), number);
}

const char *fwr_decoder_still_of_frame(const fwr_stage *stage, int64_t number) {
    const fwr_decode_stage *d = (const fwr_decode_stage *)stage;
    const fwr_image_sequence *stills = &d->source.container.stills;
    const int frame = stills->count ? fwr_decode_indexed_frame(d, number) : -1;

    return frame < 0 ? NULL : stills->paths[frame];
}

fwr_status fwr_decoder_check_in_step(const fwr_stage *stage, const fwr_stage *reference) {
    return fwr_source_check_in_step(fwr_decode_const_source(stage),
                                    fwr_decode_const_source(reference));
}

fwr_decoder_input fwr_decoder_input_of(const fwr_stage *stage) {
    const fwr_source *s = fwr_decode_const_source(stage);

    if (s->container.live)
        return FWR_DECODES_STREAM;
    if (!s->container.stills.count)
        return FWR_DECODES_VIDEO;
    return fwr_source_is_still(s) ? FWR_DECODES_STILL : FWR_DECODES_SEQUENCE;
}

const fwr_decode_counts *fwr_decoder_counts(const fwr_stage *stage) {
    return &((const fwr_decode_stage *)stage)->counts;
}

static double seconds_after_first_frame(const fwr_source *s, int64_t timestamp) {
    return ((double)timestamp - (double)s->video_start) * av_q2d(s->timing.time_base);
}

fwr_decoder_extent fwr_decoder_extent_of(const fwr_stage *stage) {
    const fwr_decode_stage *d = (const fwr_decode_stage *)stage;
    const fwr_source *s = &d->source;

    return (fwr_decoder_extent){.frames = fwr_decode_output_frames(d),
                                .seekable = s->container.seekable,
                                .indexed = s->timing.index != NULL,
                                .in_parts = d->in_parts,
                                .follows = s->sync.reference != NULL,
                                .offset = s->timing.offset,
                                .drift = s->timing.drift,
                                .stretch = s->timing.stretch,
                                .frame_rate = av_q2d(s->timing.frame_rate),
                                .end = fwr_timing_end(&s->timing),
                                .track = s->container.track,
                                .seconds = s->timing.seconds,
                                .zero = seconds_after_first_frame(s, s->timing.zero)};
}

int64_t fwr_decoder_timestamp(const fwr_stage *stage, int64_t number) {
    const fwr_decode_stage *d = (const fwr_decode_stage *)stage;

    if (fwr_decode_selection(d)->retimes)
        return fwr_decode_selection(d)->first_tick + number;
    return fwr_frame_sync_pts(&d->source.sync, fwr_decode_input_number(d, number));
}

double fwr_decoder_time(const fwr_stage *stage, int64_t number) {
    const fwr_rational base = stage->video.time_base;

    return (double)fwr_decoder_timestamp(stage, number) * base.num / base.den;
}

bool fwr_decoder_is_key(const fwr_stage *stage, int64_t number) {
    const fwr_decode_stage *d = (const fwr_decode_stage *)stage;
    const fwr_index *index = d->source.timing.index;
    const int frame = index ? fwr_decode_indexed_frame(d, number) : -1;

    if (frame >= 0 && number > 0 && fwr_decode_selection(d)->active)
        return index->frames[frame].rap !=
               index->frames[fwr_decode_indexed_frame(d, number - 1)].rap;
    return frame >= 0 && index->frames[frame].rap == index->frames[frame].packet;
}

const char *fwr_decoder_file(const fwr_stage *stage, int number) {
    return fwr_input_container_file(&fwr_decode_const_source(stage)->container, number);
}

double fwr_decoder_file_start(const fwr_stage *stage, int number) {
    const fwr_source *s = fwr_decode_const_source(stage);
    const fwr_concat *concat = s->container.concat;

    if (number == 0)
        return 0;
    if (!concat || concat->bytewise || atomic_load(&concat->files[number].shift) == AV_NOPTS_VALUE)
        return NAN;
    return seconds_after_first_frame(
        s, av_sat_add64(concat->files[number].start, atomic_load(&concat->files[number].shift)));
}

fwr_status fwr_decoder_input_status(const fwr_stage *stage) {
    const fwr_source *s = fwr_decode_const_source(stage);

    return s->container.live ? FWR_OK : fwr_input_log_status(&s->log);
}

/* A photograph that is left to the GPU has no pixels before the start. */
static fwr_status need_first_pixels(fwr_decode_stage *d) {
    fwr_frame_reader *reader = d->instances[0].reader;
    fwr_decoded_frame decoded;

    if (d->first_frame != d->instances[0].gpu_stills.header)
        return FWR_OK;
    FWR_TRY(reader->ops->read_first(reader, &decoded));
    d->first_frame = decoded.frame;
    return FWR_OK;
}

fwr_status fwr_decoder_copy_first(fwr_stage *stage, fwr_image *image) {
    fwr_decode_stage *d = (fwr_decode_stage *)stage;
    fwr_pool pool = {.memory = FWR_MEMORY_HOST};
    fwr_frame_copier copier = {0};

    FWR_TRY(fwr_format_derive(&stage->video.format,
                              image->format ? image->format : stage->video.format.pixel,
                              &(fwr_color){0}, &pool.format));
    FWR_TRY(fwr_image_complete(image, &pool.format));

    const fwr_log *outer = fwr_av_enter(d->source.log.sink);
    fwr_status status = need_first_pixels(d);

    if (status == FWR_OK)
        status = fwr_frame_copier_open(&copier, fwr_decode_context_of(d), stage->device, &pool);
    if (status == FWR_OK)
        status = fwr_frame_copier_copy(&copier, d->first_frame, NULL, image);
    fwr_frame_copier_close(&copier);
    fwr_av_leave(outer);
    return status;
}

fwr_status fwr_decoder_find_frame(const fwr_stage *stage, double seconds, int64_t *number) {
    const fwr_frame_sync *reference =
        fwr_frame_sync_reference(&fwr_decode_const_source(stage)->sync);

    return fwr_timing_frame_at(reference->timing, reference->log->name, seconds, number);
}

void fwr_describe_decoder(const fwr_stage *stage, fwr_file_info *info) {
    fwr_source_describe(fwr_decode_const_source(stage), &stage->video.format, info);
}
