/* Takes nvJPEG for a job that repays loading it, and our PNG encoder unless an option is FFmpeg's.
 */
#include "media/encode/select_still.h"

#include "base/arith.h"
#include "media/encode/jpeg.h"
#include "media/encode/png.h"

#include <libavutil/avstring.h>

#include <string.h>

/* Below these, FFmpeg's encoder is done first: with a frame, before nvJPEG's launches are; with a
 * job, before nvJPEG is loaded, which takes 0.3 s. */
#define MIN_FRAME_PIXELS 250e3
#define MIN_JOB_PIXELS_PER_CORE 20e6

static bool repays_nvjpeg(const fwr_video_encoder_params *params) {
    const fwr_video *source = params->source;
    const double pixels = (double)source->format.width * source->format.height;
    const int64_t frames =
        params->single ? FWR_MAX(params->device->photographs, 1) : source->frame_count;

    return pixels >= MIN_FRAME_PIXELS &&
           (!frames ||
            (double)frames * pixels >= MIN_JOB_PIXELS_PER_CORE * params->device->info.threads);
}

/* A batch's shared encoder speaks once for all its photographs. */
static fwr_log_level notice_level(const fwr_video_encoder_params *params) {
    return params->single && params->device->shared_jpeg ? FWR_LOG_DEBUG : FWR_LOG_NOTICE;
}

static fwr_status open_nvjpeg(const fwr_video_encoder_params *params, const char *url,
                              fwr_video_encoder **result) {
    FWR_TRY(fwr_video_encoder_open(params, fwr_nvjpeg_encoder_kind, result));
    fwr_log_write(params->log, notice_level(params), "encoding %s on the GPU with nvjpeg", url);
    return FWR_OK;
}

static fwr_status require_nvjpeg(const fwr_video_encoder_params *params, const char *url,
                                 const fwr_container *container, fwr_video_encoder **result) {
    if (!container->still || container->video_codec != AV_CODEC_ID_MJPEG)
        return fwr_fail(FWR_ERR_USAGE, "%s: nvjpeg writes only stills; write .jpg, or use mjpeg",
                        url);

    const fwr_status status = open_nvjpeg(params, url, result);
    if (status == FWR_OK || status == FWR_ERR_USAGE)
        return status;
    return fwr_fail(status, "nvjpeg does not open for %s: %s; use the codec jpeg", url,
                    fwr_last_error());
}

static void try_nvjpeg(const fwr_video_encoder_params *params, const char *url,
                       fwr_video_encoder **result) {
    const fwr_status status = open_nvjpeg(params, url, result);
    const char *reason = fwr_last_error();

    if (status != FWR_OK)
        fwr_log_write(params->log, notice_level(params),
                      "encoding %s on the CPU with mjpeg, as %.*s", url, (int)strcspn(reason, ";"),
                      reason);
}

/* The default counts as any name of the container's codec. */
static bool is_named(const char *name, const char *wanted) {
    return !name || !name[0] || !av_strcasecmp(name, wanted);
}

fwr_status fwr_still_encoder_select(const fwr_video_encoder_params *params, const char *name,
                                    const char *url, const fwr_container *container,
                                    fwr_video_encoder **result) {
    const enum AVCodecID codec = container->still ? container->video_codec : AV_CODEC_ID_NONE;

    *result = NULL;
    if (name && !av_strcasecmp(name, fwr_nvjpeg_encoder_kind.name))
        return require_nvjpeg(params, url, container, result);

    if (codec == AV_CODEC_ID_MJPEG && is_named(name, "jpeg") &&
        fwr_device_is_cuda(params->device) && repays_nvjpeg(params))
        try_nvjpeg(params, url, result);
    if (codec == AV_CODEC_ID_PNG && is_named(name, "png") &&
        fwr_video_encoder_open(params, fwr_png_encoder_kind, result) == FWR_ERR_MEMORY)
        return FWR_ERR_MEMORY;
    return FWR_OK;
}
