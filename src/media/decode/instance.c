/* Joins a way's parts: finding the frame, decoding it and copying it. */
#include "media/decode/instance.h"

#include "media/input/frame_sync.h"
#include "media/metadata/exif_read.h"

fwr_status fwr_decoder_instance_open(fwr_decoder_instance *way, fwr_source *footage,
                                     fwr_device *device, int threads) {
    way->footage = footage;
    FWR_TRY(fwr_video_decoder_open(&way->decoder, footage, device, threads));
    if (footage->container.live)
        return fwr_tuner_open(&way->tuner, footage, &way->decoder);
    return footage->index ? fwr_seeker_open(&way->seeker, footage, &way->decoder)
                          : fwr_sequencer_open(&way->sequencer, footage, &way->decoder);
}

void fwr_decoder_instance_close(fwr_decoder_instance *way) {
    fwr_tuner_close(&way->tuner);
    fwr_seeker_close(&way->seeker);
    fwr_sequencer_close(&way->sequencer);
    fwr_frame_copier_close(&way->delivery);
    fwr_video_decoder_close(&way->decoder);
}

static void say_if_refused(fwr_decoder_instance *way) {
    fwr_source *f = way->footage;

    if (way->decoder.refusal[0] && fwr_source_first(f, FWR_REMARK_SOFTWARE))
        fwr_notice(f->log, "decoding %s (%s) in software, not on NVDEC: %s", f->recording.name,
                   avcodec_get_name(f->video->codec_id), way->decoder.refusal);
}

static fwr_status read_exif(fwr_source *f) {
    AVPacket *file = av_packet_alloc();
    const fwr_status status =
        file ? fwr_source_read_still(f, f->index->first, file) : fwr_out_of_memory();

    if (status == FWR_OK) {
        fwr_capture_from_exif(&f->recording.capture, file->data, (size_t)file->size);
        f->recording.turned =
            fwr_orientation_from_exif(f->recording.display_matrix, file->data, (size_t)file->size);
    }
    f->turn_known = true;
    av_packet_free(&file);
    return status;
}

fwr_status fwr_decoder_instance_begin(fwr_decoder_instance *way, const AVFrame **frame) {
    fwr_source *f = way->footage;
    fwr_fetched first;

    if (f->container.live)
        FWR_TRY(fwr_tuner_begin(&way->tuner, &first));
    else
        FWR_TRY(f->index ? fwr_seeker_begin(&way->seeker, &first)
                         : fwr_sequencer_fetch(&way->sequencer, 0, &first));
    fwr_source_begin(f, first.pts);
    f->codec = f->video->codec_id;
    f->stored_format = first.frame->format == AV_PIX_FMT_CUDA ? way->decoder.codec->sw_pix_fmt
                                                              : first.frame->format;
    say_if_refused(way);
    *frame = first.frame;
    return f->index && f->stills.count ? read_exif(f) : FWR_OK;
}

int fwr_decode_frame_for(const fwr_source *f, int64_t number) {
    const fwr_index *index = f->index;

    if (f->leader)
        return fwr_frame_sync_frame(f, number);
    return number >= 0 && number < index->end - index->first ? index->first + (int)number : -1;
}

static fwr_status fetch(fwr_decoder_instance *way, int64_t number, fwr_fetched *fetched) {
    const fwr_source *f = way->footage;

    if (f->container.live)
        return fwr_tuner_fetch(&way->tuner, number, fetched);
    if (f->index) {
        const int frame = fwr_decode_frame_for(f, number);

        return frame < 0 ? FWR_END : fwr_seeker_fetch(&way->seeker, frame, fetched);
    }
    if (f->leader)
        return fwr_sequencer_fetch_from(&way->sequencer, fwr_frame_sync_earliest(f, number),
                                        fetched);
    return fwr_sequencer_fetch(&way->sequencer, number, fetched);
}

/* A follower keeps a frame that the next number needs too. */
static void release(fwr_decoder_instance *way, int64_t number, const fwr_fetched *fetched) {
    const fwr_source *f = way->footage;

    if (f->container.live)
        return;
    if (f->index && fwr_decode_frame_for(f, number + 1) != fwr_decode_frame_for(f, number))
        fwr_seeker_release(&way->seeker);
    if (!f->index && (!f->leader || fetched->pts < fwr_frame_sync_earliest(f, number + 1)))
        fwr_sequencer_release(&way->sequencer);
}

static void count_given(fwr_source *f, long long count) {
    long long known = atomic_load(&f->given);

    while (known < count && !atomic_compare_exchange_weak(&f->given, &known, count))
        continue;
}

static bool is_paced(const fwr_source *f) {
    return f->live.on && !f->container.live && !f->leader;
}

static int64_t due_of(fwr_source *f, int64_t pts) {
    return fwr_live_zero(f) + fwr_timestamp_to_time(pts, f->time_base);
}

/* With an index, a late frame need not even be decoded. */
static bool is_known_late(fwr_source *f, int64_t number) {
    return is_paced(f) && f->index && number && fwr_decode_frame_for(f, number) >= 0 &&
           fwr_live_is_late(&f->live, due_of(f, fwr_frame_sync_leaders_pts(f, number)), 0);
}

/* A live file's followers need not wait, as each job waits for this frame. */
static fwr_status pace(fwr_source *f, int64_t number, int64_t pts) {
    const int64_t due = due_of(f, pts);
    const bool late = !f->index && number && fwr_live_is_late(&f->live, due, 0);

    return fwr_live_drops(&f->live, late) ? FWR_DROPPED : fwr_live_sleep(f, due);
}

static fwr_status deliver(fwr_decoder_instance *way, int64_t number, const fwr_fetched *fetched,
                          fwr_image *image) {
    fwr_source *f = way->footage;

    say_if_refused(way);
    if (fetched->frame->decode_error_flags || fetched->frame->flags & AV_FRAME_FLAG_CORRUPT)
        fwr_source_warn_damaged(f);
    image->pts = fetched->pts - f->zero;
    image->duration = fetched->duration;
    image->tag = 0;
    if (f->leader)
        fwr_frame_sync_timestamp(f, number, image);
    else if (is_paced(f))
        FWR_TRY(pace(f, number, image->pts));
    return fwr_frame_copier_put(&way->delivery, fetched->frame, fetched->stream, image);
}

fwr_status fwr_decoder_instance_fill(fwr_decoder_instance *way, int64_t index, fwr_image *image) {
    fwr_source *f = way->footage;
    fwr_fetched fetched;
    fwr_status status = index < 0                 ? FWR_END
                        : is_known_late(f, index) ? FWR_DROPPED
                                                  : fetch(way, index, &fetched);

    if (status == FWR_END && !atomic_load(&f->stopped))
        atomic_store(&f->exhausted, true);
    if (status == FWR_OK || status == FWR_DROPPED)
        count_given(f, index + 1);
    FWR_TRY(status);

    status = deliver(way, index, &fetched, image);
    release(way, index, &fetched);
    return status;
}
