/* Reads each still once, checks its markers, and hands it to nvJPEG. */
#include "media/decode/gpu_stills.h"

#include "codec/jpeg/markers.h"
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

static fwr_status inspect(const fwr_gpu_stills *g, fwr_bytes *icc_profile) {
    fwr_format found = g->format;

    found.color.matrix = FWR_BT601;
    found.color.range = FWR_RANGE_FULL;
    if (!fwr_jpeg_inspect(data_of(g), g->file.size, &found, icc_profile) ||
        fwr_format_complete(&found) != FWR_OK)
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
    return fwr_jpeg_decoder_create(device, &g->format, data_of(g), g->file.size, &g->decoder);
}

static bool repays_loading(const fwr_index *index, const fwr_format *format, int cores) {
    const double pixels = (double)format->width * format->height;

    return pixels >= MIN_STILL_PIXELS &&
           pixels * (index->end - index->first) >= MIN_SEQUENCE_PIXELS_PER_CORE * cores;
}

/* A single still has been decoded by now. */
fwr_status fwr_gpu_stills_open(fwr_gpu_stills *g, fwr_device *device, fwr_source *source,
                               const fwr_format *format, bool at_any_cost) {
    if (!fwr_device_is_cuda(device) || source->container.stills.count < 2 ||
        source->video.codec != AV_CODEC_ID_MJPEG ||
        !(at_any_cost || repays_loading(source->timing.index, format, device->info.threads)))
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
    if (!first->decoder)
        return FWR_OK;
    if (g != first)
        *g = (fwr_gpu_stills){.decoder = first->decoder,
                              .borrowed = true,
                              .source = first->source,
                              .format = first->format};
    return fwr_jpeg_decoder_add_caller(g->decoder, &pool->frames[0].image, &g->caller);
}

static fwr_status read_and_check(fwr_gpu_stills *g, int number, const fwr_bytes *icc_profile,
                                 fwr_side_data *data) {
    FWR_TRY(read_file(g, number));
    FWR_TRY(inspect(g, &data->icc_profile));
    if (icc_profile && !fwr_bytes_equal(icc_profile, &data->icc_profile))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "its ICC profile is not that of the first still");
    return FWR_OK;
}

fwr_status fwr_gpu_stills_read(fwr_gpu_stills *g, int number, const fwr_bytes *icc_profile,
                               const fwr_image *image, fwr_side_data **data) {
    fwr_side_data_replace(data, NULL);
    *data = fwr_side_data_create();
    if (!*data)
        return fwr_out_of_memory();

    fwr_jpeg_announce(g->caller, number);

    const fwr_status status = read_and_check(g, number, icc_profile, *data);
    if (status != FWR_OK) {
        fwr_jpeg_withdraw(g->caller);
        return status;
    }
    FWR_TRY(fwr_jpeg_decode(g->caller, data_of(g), g->file.size, image));
    return fwr_still_read_metadata(data_of(g), g->file.size, *data);
}

void fwr_gpu_stills_close(fwr_gpu_stills *g) {
    if (!g->borrowed)
        fwr_jpeg_decoder_destroy(g->decoder);
    fwr_bytes_free(&g->file);
    *g = (fwr_gpu_stills){0};
}
