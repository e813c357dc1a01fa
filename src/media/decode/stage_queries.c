/* What can be asked of a decoder that has been added. */
#include "media/decode/stage.h"

#include "media/decode/stage_internal.h"
#include "media/ffmpeg/log.h"
#include "media/input/frame_sync.h"

const fwr_decode_counts *fwr_decoder_counts(const fwr_stage *stage) {
    return &((const fwr_decoder *)stage)->footage.counts;
}

fwr_status fwr_decoder_find_frame(const fwr_stage *stage, double seconds, int64_t *index) {
    const fwr_source *f = &((const fwr_decoder *)stage)->footage;

    return fwr_source_frame_at(f->leader ? f->leader : f, seconds, index);
}

void fwr_describe_decoder(const fwr_stage *stage, fwr_file_info *info) {
    fwr_source_describe(&((const fwr_decoder *)stage)->footage, &stage->video.format, info);
}

fwr_decoder_extent fwr_decoder_extent_of(const fwr_stage *stage) {
    const fwr_decoder *d = (const fwr_decoder *)stage;
    const fwr_source *f = &d->footage;

    return (fwr_decoder_extent){.frames = f->frame_count,
                                .indexed = f->index != NULL,
                                .in_parts = d->in_parts,
                                .follows = f->leader != NULL,
                                .offset = f->offset,
                                .track = f->container.track};
}

int64_t fwr_decoder_timestamp(const fwr_stage *stage, int64_t number) {
    const fwr_source *f = &((const fwr_decoder *)stage)->footage;

    return fwr_frame_sync_leaders_pts(f->leader ? f->leader : f, number);
}

bool fwr_decoder_is_key(const fwr_stage *stage, int64_t number) {
    const fwr_source *f = &((const fwr_decoder *)stage)->footage;
    const int frame = f->index ? fwr_decode_frame_for(f, number) : -1;

    return frame >= 0 && f->index->frames[frame].entry == f->index->frames[frame].packet;
}

void fwr_decoder_narrow(fwr_stage *stage, int64_t first, int64_t end) {
    fwr_decoder *d = (fwr_decoder *)stage;

    d->first = first;
    d->end = end;
}

const char *fwr_decoder_file(const fwr_stage *stage, int number) {
    return fwr_source_file(&((const fwr_decoder *)stage)->footage, number);
}

fwr_status fwr_decoder_copy_first(fwr_stage *stage, fwr_image *image) {
    fwr_decoder *d = (fwr_decoder *)stage;
    fwr_pool pool = {.memory = FWR_MEMORY_HOST};
    fwr_frame_copier delivery = {0};

    FWR_TRY(fwr_format_derive(&stage->video.format,
                              image->format ? image->format : stage->video.format.pixel,
                              &(fwr_color){0}, &pool.format));
    FWR_TRY(fwr_image_complete(image, &pool.format));

    const fwr_log *outer = fwr_av_enter(d->footage.log);
    fwr_status status = fwr_frame_copier_open(&delivery, &d->footage, stage->device, &pool);

    if (status == FWR_OK)
        status = fwr_frame_copier_put(&delivery, d->first_frame, NULL, image);
    fwr_frame_copier_close(&delivery);
    fwr_av_leave(outer);
    return status;
}
