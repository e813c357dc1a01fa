/* Reads each still once, checks its markers, and hands it to nvJPEG. */
#include "media/decode/gpu_stills.h"

#include "codec/jpeg/markers.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/ffmpeg/size_limit.h"
#include "media/metadata/still_read.h"

/* Below these, software is done first: with a still, before nvJPEG's launches are; with a sequence,
 * before nvJPEG is loaded and prepared, which takes 0.5 s. */
#define MIN_STILL_PIXELS 250e3
#define MIN_SEQUENCE_PIXELS_PER_CORE 50e6

static const uint8_t *data_of(const fwr_gpu_stills *g) {
    return (const uint8_t *)g->file.data;
}

static fwr_status read_file(fwr_gpu_stills *g, int number) {
    fwr_source *s = g->source;

    return fwr_image_sequence_read_bytes(&s->container.stills, number, &s->flags.interrupted,
                                         &g->file);
}

static bool find_format(const fwr_gpu_stills *g, fwr_format *format, fwr_bytes *icc_profile) {
    format->color.matrix = FWR_BT601;
    format->color.range = FWR_RANGE_FULL;
    return fwr_jpeg_inspect(data_of(g), g->file.size, format, icc_profile) &&
           fwr_format_complete(format) == FWR_OK;
}

static fwr_status inspect(const fwr_gpu_stills *g, fwr_bytes *icc_profile) {
    fwr_format found = g->format;

    if (!find_format(g, &found, icc_profile))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "it is not a whole baseline JPEG in YCbCr or grey");
    if (!fwr_format_equal(&found, &g->format))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "its format is not that of the first still");
    return fwr_bytes_status(icc_profile);
}

static fwr_status open_decoder(fwr_gpu_stills *g, fwr_device *device) {
    fwr_bytes icc_profile = {0};

    FWR_TRY(read_file(g, g->source->timing.index->first));

    const fwr_status status = inspect(g, &icc_profile);
    fwr_bytes_free(&icc_profile);
    FWR_TRY(status);
    return fwr_jpeg_decoder_create(device, &g->format, data_of(g), g->file.size, false,
                                   &g->decoder);
}

static bool repays_loading(int stills, const fwr_format *format, int cores) {
    const double pixels = (double)format->width * format->height;

    return pixels >= MIN_STILL_PIXELS && pixels * stills >= MIN_SEQUENCE_PIXELS_PER_CORE * cores;
}

/* As FFmpeg's decoder would give it. */
static fwr_status make_header(fwr_gpu_stills *g, const fwr_bytes *icc_profile) {
    AVFrame *frame = g->header = av_frame_alloc();

    FWR_TRY(fwr_bytes_status(icc_profile));
    if (!frame)
        return fwr_out_of_memory();
    fwr_image_to_av(&(fwr_image){0}, &g->format, frame);
    frame->format = g->format.pixel == FWR_I420   ? AV_PIX_FMT_YUVJ420P
                    : g->format.pixel == FWR_I422 ? AV_PIX_FMT_YUVJ422P
                    : g->format.pixel == FWR_I444 ? AV_PIX_FMT_YUVJ444P
                                                  : AV_PIX_FMT_GRAY8;
    if (!icc_profile->size)
        return FWR_OK;

    const AVFrameSideData *profile =
        av_frame_new_side_data(frame, AV_FRAME_DATA_ICC_PROFILE, icc_profile->size);
    if (!profile)
        return fwr_out_of_memory();
    memcpy(profile->data, icc_profile->data, profile->size);
    return FWR_OK;
}

fwr_status fwr_gpu_stills_open_photograph(fwr_gpu_stills *g, fwr_device *device, fwr_source *source,
                                          bool at_any_cost) {
    fwr_bytes icc_profile = {0};
    fwr_status status = FWR_OK;

    if (!device->shared_jpeg || !fwr_source_is_still(source) ||
        source->video.codecpar->codec_id != AV_CODEC_ID_MJPEG)
        return FWR_OK;

    g->source = source;
    g->format = (fwr_format){.color.siting = FWR_SITING_CENTER};
    FWR_TRY(read_file(g, 0));
    if (find_format(g, &g->format, &icc_profile) &&
        fwr_check_size(source->url, g->format.width, g->format.height) == FWR_OK &&
        (at_any_cost || repays_loading(device->photographs, &g->format, device->info.threads)))
        g->shared =
            fwr_shared_jpeg_decoder(device->shared_jpeg, &g->format, data_of(g), g->file.size);

    if (g->shared && !fwr_shared_codec_has_failed(g->shared))
        status = make_header(g, &icc_profile);
    else
        fwr_gpu_stills_close(g);
    fwr_bytes_free(&icc_profile);
    return status;
}

fwr_status fwr_gpu_stills_open(fwr_gpu_stills *g, fwr_device *device, fwr_source *source,
                               const fwr_format *format, bool at_any_cost) {
    const fwr_index *index = source->timing.index;

    if (!fwr_device_is_cuda(device) || source->container.stills.count < 2 ||
        source->video.codec != AV_CODEC_ID_MJPEG ||
        !(at_any_cost || repays_loading(index->end - index->first, format, device->info.threads)))
        return FWR_OK;

    g->source = source;
    g->format = *format;

    const fwr_status status = open_decoder(g, device);
    if (status != FWR_ERR_UNSUPPORTED && status != FWR_ERR_DEVICE)
        return status;
    fwr_notice(source->log.sink, "decoding %s in software, not with nvJPEG: %s", source->log.name,
               fwr_last_error());
    fwr_gpu_stills_close(g);
    return FWR_OK;
}

fwr_status fwr_gpu_stills_prepare(fwr_gpu_stills *g, const fwr_gpu_stills *first,
                                  const fwr_pool *pool) {
    if (g->shared && fwr_shared_codec_wait(g->shared) != FWR_OK)
        g->shared = NULL;
    if (!first->decoder)
        return FWR_OK;
    if (g != first)
        *g = (fwr_gpu_stills){.decoder = first->decoder,
                              .borrowed = true,
                              .source = first->source,
                              .format = first->format};
    return fwr_jpeg_decoder_add_caller(g->decoder, &pool->frames[0].image, &g->caller);
}

static fwr_status check(const fwr_gpu_stills *g, const fwr_bytes *icc_profile,
                        fwr_side_data *data) {
    FWR_TRY(inspect(g, &data->icc_profile));
    if (icc_profile && !fwr_bytes_equal(icc_profile, &data->icc_profile))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "its ICC profile is not that of the first still");
    return FWR_OK;
}

static fwr_status decode_in_sequence(fwr_gpu_stills *g, int number, const fwr_bytes *icc_profile,
                                     const fwr_image *image, fwr_side_data *data) {
    fwr_jpeg_announce(g->caller, number);

    fwr_status status = read_file(g, number);
    if (status == FWR_OK)
        status = check(g, icc_profile, data);
    if (status == FWR_OK)
        return fwr_jpeg_decode(g->caller, data_of(g), g->file.size, image);
    fwr_jpeg_withdraw(g->caller);
    return status;
}

fwr_status fwr_gpu_stills_read(fwr_gpu_stills *g, int number, const fwr_bytes *icc_profile,
                               const fwr_image *image, fwr_side_data **data) {
    fwr_side_data_replace(data, NULL);
    *data = fwr_side_data_create();
    if (!*data)
        return fwr_out_of_memory();

    if (g->shared) {
        FWR_TRY(check(g, icc_profile, *data));
        FWR_TRY(fwr_shared_codec_decode(g->shared, data_of(g), g->file.size, image));
    } else {
        FWR_TRY(decode_in_sequence(g, number, icc_profile, image, *data));
    }
    return fwr_still_read_metadata(data_of(g), g->file.size, *data);
}

void fwr_gpu_stills_close(fwr_gpu_stills *g) {
    /* The process may end next, which it must not do while nvJPEG is being loaded. */
    if (g->shared)
        (void)fwr_shared_codec_wait(g->shared);
    av_frame_free(&g->header);
    if (!g->borrowed)
        fwr_jpeg_decoder_destroy(g->decoder);
    fwr_bytes_free(&g->file);
    *g = (fwr_gpu_stills){0};
}
