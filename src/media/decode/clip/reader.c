/* Opens a source and one decoder instance, and takes frames straight from its frame reader. */
#include "media/decode/clip/reader.h"

#include "media/decode/instance.h"
#include "media/decode/nvdec/caps.h"
#include "media/ffmpeg/log.h"
#include "media/metadata/hdr.h"

#include <stdlib.h>

enum {
    READERS_PER_ENGINE = 2 /* one decodes while the other opens its file */
};

struct fwr_clip_reader {
    fwr_clip_reader_params params;
    fwr_source source;
    fwr_decode_counts counts;
    fwr_decoder_instance instance;
    fwr_hdr_metadata hdr; /* a frame's holds for those after it */
    bool opened;
};

fwr_clip_reader *fwr_clip_reader_create(const fwr_clip_reader_params *params) {
    fwr_clip_reader *r = av_mallocz(sizeof *r);

    if (r)
        r->params = *params;
    return r;
}

void fwr_clip_reader_destroy(fwr_clip_reader *r) {
    const fwr_log *outer = fwr_av_enter(r->params.log);

    fwr_decoder_instance_close(&r->instance);
    if (r->opened)
        fwr_source_close(&r->source);
    fwr_av_leave(outer);
    av_free(r);
}

static int compare_numbers(const void *a, const void *b) {
    return FFDIFFSIGN(*(const int64_t *)a, *(const int64_t *)b);
}

static bool is_wanted(const void *user, int64_t frame) {
    const fwr_clip_reader_params *p = user;

    return bsearch(&frame, p->frames, (size_t)p->frame_count, sizeof frame, compare_numbers);
}

/* Frames are numbered from the first that can be decoded. Most indexes show which that is. */
static fwr_status find_first_frame(fwr_clip_reader *r) {
    fwr_source *s = &r->source;
    const fwr_index *index = s->timing.index;
    const AVFrame *first;

    if (!index || s->container.stills.count || !fwr_index_starts_at_rap(index))
        return fwr_decoder_instance_read_first(&r->instance, &first);
    fwr_timing_set_first_frame(&s->timing, fwr_index_pts(index, 0), s->audio.codecpar != NULL);
    return FWR_OK;
}

static fwr_status no_such_frame(const fwr_source *s, int64_t number) {
    FWR_TRY(fwr_input_log_status(&s->log));
    if (!s->timing.index)
        return fwr_fail(FWR_ERR_INPUT, "%s ends before frame %lld; ask for earlier frames",
                        s->log.name, (long long)number);
    return fwr_fail(FWR_ERR_INPUT, "%s has no frame %lld; it has %lld, which count from 0",
                    s->log.name, (long long)number, (long long)s->timing.frame_count);
}

/* Packets that were lost before the last frame may have shifted the numbers; later ones do no harm.
 */
static fwr_status check_range(fwr_clip_reader *r) {
    fwr_source *s = &r->source;
    const int64_t number = r->params.frames[r->params.frame_count - 1];
    const int last = fwr_frame_sync_frame(&s->sync, number);

    fwr_packet_losses_log(&s->losses, INT64_MIN,
                          last < 0 ? INT64_MAX : fwr_index_pts(s->timing.index, last), &s->log);
    return last < 0 ? no_such_frame(s, number) : fwr_input_log_status(&s->log);
}

static fwr_status open_input(fwr_clip_reader *r) {
    const fwr_clip_reader_params *p = &r->params;
    fwr_source *s = &r->source;

    r->opened = true;
    FWR_TRY(fwr_source_open(s, p->input, p->log));
    FWR_TRY(fwr_source_index(s, true));
    FWR_TRY(fwr_decoder_instance_open(
        &r->instance, s, &r->counts,
        fwr_may_try_nvdec(p->device, s, p->input->software) ? p->device : NULL, 1));
    FWR_TRY(fwr_frame_copier_open(&r->instance.copier, r->instance.decoder.params.context,
                                  p->device, NULL));
    r->instance.reader->hints.is_wanted = is_wanted;
    r->instance.reader->hints.user = p;
    r->hdr = s->video.hdr;

    FWR_TRY(find_first_frame(r));
    return s->timing.index ? check_range(r) : FWR_OK;
}

/* A frame is copied only if it is interlaced, or in none of our pixel formats. */
static fwr_status lend(fwr_clip_reader *r, const fwr_decoded_frame *decoded, fwr_clip_frame *lent) {
    fwr_source *s = &r->source;
    const AVFrame *frame = decoded->frame;
    const fwr_field_order order = fwr_field_order_of(s, frame);

    fwr_hdr_read_frame(&r->hdr, frame);
    *lent = (fwr_clip_frame){
        .video = {.depth = fwr_frame_copier_depth(frame), .hdr = r->hdr, .source_info = &s->info},
        .seconds = (double)(decoded->pts - s->timing.zero) * av_q2d(s->timing.time_base),
        .fallback_reason = r->instance.decoder.fallback_reason};
    if (fwr_frame_copier_format(frame, &lent->video.format) != FWR_OK)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s: %s", s->log.name, fwr_last_error());
    lent->video.sphere = fwr_video_stream_sphere(&s->video, &lent->video.format);

    if (order == FWR_PROGRESSIVE && fwr_frame_copier_view(frame, &lent->image)) {
        lent->stream = frame->format == AV_PIX_FMT_CUDA ? decoded->stream : NULL;
        return FWR_OK;
    }
    FWR_TRY(
        fwr_frame_copier_make_writable(&r->instance.copier, &frame, FWR_FORMAT_AUTO, &lent->image));
    if (order != FWR_PROGRESSIVE)
        r->params.deinterlace(r->params.device->thread_pool, &lent->image, order);
    return FWR_OK;
}

static fwr_status read_frame(fwr_clip_reader *r, int64_t number, fwr_clip_frame *frame) {
    fwr_source *s = &r->source;
    fwr_decoded_frame decoded;

    if (!r->opened)
        FWR_TRY(open_input(r));

    const fwr_status status = r->instance.reader->ops->read(r->instance.reader, number, &decoded);
    if (status == FWR_END)
        return no_such_frame(s, number);
    FWR_TRY(status);
    if (decoded.frame->decode_error_flags || decoded.frame->flags & AV_FRAME_FLAG_CORRUPT)
        fwr_input_log_damaged(&s->log);
    FWR_TRY(fwr_input_log_status(&s->log));
    return lend(r, &decoded, frame);
}

fwr_status fwr_clip_reader_read(fwr_clip_reader *r, int64_t number, fwr_clip_frame *frame) {
    const fwr_log *outer = fwr_av_enter(r->params.log);
    const fwr_status status = read_frame(r, number, frame);

    fwr_av_leave(outer);
    return status;
}

const char *fwr_clip_reader_name(const fwr_clip_reader *r) {
    return r->source.log.name;
}

void fwr_clip_reader_interrupt(fwr_clip_reader *r) {
    atomic_store(&r->source.flags.interrupted, true);
}

int fwr_clip_readers_wanted(fwr_device *device, bool software) {
    if (software || !fwr_device_is_cuda(device))
        return device->info.threads;
    return READERS_PER_ENGINE * fwr_nvdec_engines(device, AV_CODEC_ID_H264);
}

int64_t fwr_clip_reader_packets(const fwr_clip_reader *r) {
    return atomic_load(&r->counts.packets);
}
