/* Takes a frame from the frame reader to the pool: timestamps it, paces it and copies it. */
#include "media/decode/instance.h"

#include "media/decode/icc_convert.h"
#include "media/decode/read_indexed.h"
#include "media/decode/read_live.h"
#include "media/decode/read_sequential.h"
#include "media/ffmpeg/compat.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/metadata/exif.h"

#include <libavutil/pixdesc.h>

static const fwr_frame_reader_ops *reader_ops_for(const fwr_source *source) {
    if (source->container.live)
        return &fwr_live_reader_ops;
    return source->timing.index ? &fwr_indexed_reader_ops : &fwr_sequential_reader_ops;
}

bool fwr_may_try_nvdec(const fwr_device *device, const fwr_source *source, bool software) {
    return fwr_device_is_cuda(device) && !software && !source->container.stills.count &&
           source->video.codecpar->codec_id != AV_CODEC_ID_RAWVIDEO;
}

fwr_status fwr_decoder_instance_open(fwr_decoder_instance *instance, fwr_source *source,
                                     fwr_decode_counts *counts, fwr_device *device, int threads) {
    const fwr_frame_reader_ops *ops = reader_ops_for(source);
    const fwr_index *index = source->timing.index;
    const fwr_video_decoder_params params = {
        .context = {&source->log, counts},
        .codecpar = source->video.codecpar,
        .syntax = source->video.syntax,
        .time_base = source->timing.time_base,
        .threads = threads,
        .shared = source->container.stills.count > 0 && !source->realtime.enabled,
        .low_delay = source->container.live != NULL,
        .side_alpha = source->video.side_alpha,
        .stills = source->container.stills.count > 0,
        .indexed = index && index->packets[0].random_access && fwr_index_starts_at_rap(index),
        .interrupted = &source->flags.interrupted};

    instance->source = source;
    FWR_TRY(fwr_video_decoder_open(&instance->decoder, device, &params));

    instance->reader = av_mallocz(ops->size);
    if (!instance->reader)
        return fwr_out_of_memory();
    *instance->reader = (fwr_frame_reader){.ops = ops, .hints.instances = 1};
    return ops->open(instance->reader, source, &instance->decoder);
}

void fwr_decoder_instance_close(fwr_decoder_instance *instance) {
    if (instance->reader)
        instance->reader->ops->close(instance->reader);
    av_freep(&instance->reader);
    fwr_side_data_replace(&instance->side_data, NULL);
    fwr_gpu_stills_close(&instance->gpu_stills);
    fwr_frame_copier_close(&instance->copier);
    fwr_video_decoder_close(&instance->decoder);
}

static void log_if_fallback(const fwr_video_decoder *decoder, fwr_input_log *log) {
    if (decoder->fallback_reason[0] && fwr_input_log_once(log, FWR_ONCE_SOFTWARE_FALLBACK))
        fwr_notice(log->sink, "decoding %s (%s) in software, not on NVDEC: %s", log->name,
                   avcodec_get_name(decoder->codecpar->codec_id), decoder->fallback_reason);
}

fwr_status fwr_decoder_instance_read_first(fwr_decoder_instance *instance, const AVFrame **frame) {
    const fwr_video_decoder *decoder = &instance->decoder;
    fwr_decoded_frame first;

    FWR_TRY(instance->reader->ops->read_first(instance->reader, &first));
    log_if_fallback(decoder, &instance->source->log);
    *frame = first.frame;
    return fwr_source_set_first_frame(
        instance->source, first.frame, first.pts, decoder->codecpar->codec_id,
        first.frame->format == AV_PIX_FMT_CUDA ? fwr_video_decoder_stored_format(decoder)
                                               : first.frame->format);
}

/* A file that plays in real time. Its secondaries need not wait, as each job waits for this frame,
 * and a live stream is paced by its reader. */
static bool is_paced(const fwr_source *s) {
    return s->realtime.enabled && !s->container.live && !s->sync.reference;
}

static int64_t due_time(const fwr_source *s, int64_t pts) {
    return fwr_realtime_zero(&s->realtime) + fwr_timestamp_to_ns(pts, s->timing.time_base);
}

/* With an index, a late frame need not even be decoded. */
static bool is_late_before_decoding(const fwr_source *s, int64_t number) {
    return is_paced(s) && s->timing.index && number &&
           fwr_frame_sync_frame(&s->sync, number) >= 0 &&
           fwr_realtime_is_late(&s->realtime, due_time(s, fwr_frame_sync_pts(&s->sync, number)), 0);
}

static fwr_status pace(fwr_source *s, int64_t number, int64_t pts) {
    const int64_t due = due_time(s, pts);
    const bool late = !s->timing.index && number && fwr_realtime_is_late(&s->realtime, due, 0);

    if (fwr_realtime_should_drop(&s->realtime, late))
        return FWR_DROPPED;
    return fwr_input_sleep_until(&s->container.interrupt, due);
}

/* A camera that points straight down writes a random orientation, and a video has only one. */
static fwr_status check_orientation(fwr_decoder_instance *instance, int number) {
    fwr_source *s = instance->source;
    int32_t matrix[9];

    FWR_TRY(fwr_exif_read(&instance->side_data->exif, NULL, matrix));
    if (memcmp(matrix, s->info.display_matrix, sizeof matrix) != 0 &&
        fwr_input_log_once(&s->log, FWR_ONCE_ORIENTATION))
        fwr_notice(s->log.sink,
                   "%s has another orientation than the sequence's first still; all are rotated "
                   "alike, and only JPEG, PNG and TIFF outputs can record the difference",
                   s->container.stills.paths[number]);
    return FWR_OK;
}

static bool is_grey(enum AVPixelFormat pixels) {
    return !fwr_av_is_rgb(pixels) && av_pix_fmt_desc_get(pixels)->nb_components < 3;
}

/* The profile of an HDR still is a substitute for viewers that do not know its tags. */
static fwr_status conform_profile(fwr_decoder_instance *instance, int number,
                                  const AVFrame **frame) {
    const fwr_source *s = instance->source;
    fwr_bytes *own = &instance->side_data->icc_profile;
    const fwr_still_profile from = {own, is_grey((*frame)->format)};
    const fwr_still_profile to = {&s->first_still->icc_profile, is_grey(s->video.stored_format)};
    fwr_format format;
    fwr_image image;

    FWR_TRY(fwr_frame_copier_format(*frame, &format));
    if (fwr_bytes_equal(own, to.icc) || fwr_is_hdr(&format))
        return FWR_OK;
    FWR_TRY(fwr_frame_copier_make_writable(&instance->copier, frame, FWR_RGBA64, &image));
    FWR_TRY(fwr_icc_convert(&image, from, to, s->container.stills.paths[number]));

    fwr_bytes_free(own);
    if (to.icc->size)
        fwr_bytes_add(own, to.icc->data, to.icc->size);
    return fwr_bytes_status(own);
}

/* An interlaced PNG has passes, not fields. */
fwr_field_order fwr_field_order_of(const fwr_source *s, const AVFrame *frame) {
    if (!fwr_av_is_interlaced(frame) || s->container.stills.count ||
        s->video.codec == AV_CODEC_ID_PNG || s->video.codec == AV_CODEC_ID_APNG)
        return FWR_PROGRESSIVE;
    return fwr_av_is_top_field_first(frame) ? FWR_TOP_FIELD_FIRST : FWR_BOTTOM_FIELD_FIRST;
}

/* The copier scales a frame of another height, which would mix its fields. */
static fwr_status conform_fields(fwr_decoder_instance *instance, const AVFrame **frame) {
    fwr_frame_copier *copier = &instance->copier;
    const bool scaled = (*frame)->height - (int)(*frame)->crop_top != copier->pool->format.height;
    fwr_image image;

    instance->field_order = fwr_field_order_of(instance->source, *frame);
    if (instance->field_order == FWR_PROGRESSIVE || !instance->conform.deinterlace ||
        !(instance->conform.progressive || scaled))
        return FWR_OK;

    FWR_TRY(fwr_frame_copier_make_writable(copier, frame, FWR_FORMAT_AUTO, &image));
    instance->conform.deinterlace(copier->device->thread_pool, &image, instance->field_order);
    instance->field_order = FWR_PROGRESSIVE;
    return FWR_OK;
}

/* Sets the timestamps, and waits until the frame is due. A still's metadata has been read. */
static fwr_status present(fwr_decoder_instance *instance, int64_t number,
                          const fwr_decoded_frame *decoded, fwr_image *image) {
    fwr_source *s = instance->source;

    image->tag = 0;
    if (s->sync.reference || s->sync.lasts) {
        image->pts = fwr_frame_sync_pts(&s->sync, number);
        image->duration = fwr_frame_sync_duration(&s->sync, number);
    } else {
        image->pts = decoded->pts - s->timing.zero;
        image->duration = decoded->duration;
    }
    if (s->container.stills.count)
        FWR_TRY(check_orientation(instance, (int)decoded->pts));
    return is_paced(s) ? pace(s, number, image->pts) : FWR_OK;
}

static fwr_status output_frame(fwr_decoder_instance *instance, int64_t number,
                               const fwr_decoded_frame *decoded, fwr_image *image) {
    fwr_source *s = instance->source;
    const fwr_image_sequence *stills = &s->container.stills;
    const AVFrame *frame = decoded->frame;

    log_if_fallback(&instance->decoder, &s->log);
    if (frame->decode_error_flags || frame->flags & AV_FRAME_FLAG_CORRUPT)
        fwr_input_log_damaged(&s->log);

    if (stills->count) /* they are timestamped 0, 1, 2... */
        FWR_TRY(fwr_image_sequence_read_metadata(stills, (int)decoded->pts, &s->flags.interrupted,
                                                 frame, &instance->side_data));
    FWR_TRY(present(instance, number, decoded, image));

    if (stills->count && is_grey(s->video.stored_format) && !is_grey(frame->format))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is in colour, but its sequence begins with a grey still; save that one "
                        "in colour, or make two sequences",
                        stills->paths[decoded->pts]);
    if (s->first_still && instance->conform.profile)
        FWR_TRY(conform_profile(instance, (int)decoded->pts, &frame));
    FWR_TRY(conform_fields(instance, &frame));
    return fwr_frame_copier_copy(&instance->copier, frame, decoded->stream, image);
}

/* A still that the GPU takes goes straight into `image`, and `decoded` has no AVFrame. */
static fwr_status decode(fwr_decoder_instance *instance, int64_t number, const fwr_image *image,
                         fwr_decoded_frame *decoded) {
    fwr_source *s = instance->source;
    const int still =
        fwr_gpu_stills_in_use(&instance->gpu_stills) ? fwr_frame_sync_frame(&s->sync, number) : -1;

    if (still >= 0) {
        const bool conforms = s->first_still && instance->conform.profile;
        const fwr_status status = fwr_gpu_stills_read(
            &instance->gpu_stills, still, conforms ? &s->first_still->icc_profile : NULL, image,
            &instance->side_data);

        *decoded = (fwr_decoded_frame){.pts = fwr_index_pts(s->timing.index, still),
                                       .duration = fwr_timing_frame_duration(&s->timing, still)};
        if (status != FWR_ERR_UNSUPPORTED)
            return status;
        if (fwr_input_log_once(&s->log, FWR_ONCE_SOFTWARE_FALLBACK))
            fwr_notice(s->log.sink, "decoding %s, and any like it, in software: %s",
                       s->container.stills.paths[still], fwr_last_error());
    }
    return instance->reader->ops->read(instance->reader, number, decoded);
}

fwr_status fwr_decoder_instance_read(fwr_decoder_instance *instance, int64_t number,
                                     fwr_image *image) {
    fwr_source *s = instance->source;
    fwr_frame_reader *reader = instance->reader;
    fwr_decoded_frame decoded;
    fwr_status status = number < 0 ? FWR_END
                        : is_late_before_decoding(s, number)
                            ? FWR_DROPPED
                            : decode(instance, number, image, &decoded);

    if (status == FWR_END && !atomic_load(&s->flags.stopped))
        atomic_store(&s->sync.reached_end, true);
    if (status == FWR_OK || status == FWR_DROPPED)
        fwr_frame_sync_count_read(&s->sync, number + 1);
    FWR_TRY(status);
    if (!decoded.frame)
        return present(instance, number, &decoded, image);

    status = output_frame(instance, number, &decoded, image);
    if (reader->ops->release && !instance->holds_frame)
        reader->ops->release(reader, number);
    return status;
}
