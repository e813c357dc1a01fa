/* Classifies a live input's URL, and finds its demuxer or capture device. */
#include "media/input/live_input.h"

#include "base/error.h"
#include "base/os/dynlib.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "media/ffmpeg/options.h"

#include <libavutil/avstring.h>

#define DEFAULT_TIMEOUT FWR_SECONDS(5)
#define CAMERA_FORMAT "v4l2"

/* libavdevice depends on dozens of other libraries, so it is loaded only for a device. Its major
 * version has been libavformat's since FFmpeg 3. */
static void load_devices(void) {
    void *library = fwr_dynlib_open("libavdevice.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR));
    void (*register_all)(void) = NULL;

    if (library)
        *(void **)&register_all = fwr_dynlib_symbol(library, "avdevice_register_all");
    if (register_all)
        register_all();
}

static fwr_status find_format(fwr_live_input *live, const char *name) {
    static fwr_once once = FWR_ONCE_INIT;

    live->format = av_find_input_format(name);
    if (!live->format) {
        fwr_call_once(&once, load_devices);
        live->format = av_find_input_format(name);
    }
    if (!live->format)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "this FFmpeg has no input format or device %s; `ffmpeg -demuxers` lists "
                        "them, and devices need libavdevice to be installed",
                        name);

    const AVClass *kind = live->format->priv_class;
    live->device = kind && AV_IS_INPUT_DEVICE(kind->category);
    return FWR_OK;
}

fwr_status fwr_live_input_init(fwr_live_input *live, const char *url,
                               const fwr_decoder_params *params) {
    const fwr_file_kind kind = strcmp(url, "-") ? fwr_file_kind_of(url) : FWR_FILE_PIPE;
    const char *format = params->format;

    live->url = url;
    live->reconnect_for = params->reconnect_for ? params->reconnect_for : FWR_FOREVER;
    live->timeout = params->timeout ? params->timeout : DEFAULT_TIMEOUT;

    if (!format && kind == FWR_FILE_CAMERA)
        format = CAMERA_FORMAT;
    if (format)
        FWR_TRY(find_format(live, format));
    FWR_TRY(fwr_options_parse("input", params->options, &live->options));
    live->network = !live->device && fwr_is_address(url);
    if (!live->network && !format && !live->options && kind != FWR_FILE_PIPE)
        return FWR_OK;

    live->name = av_strdup(url);
    if (!live->name)
        return fwr_out_of_memory();
    fwr_redact(live->name, strlen(url) + 1, true);
    live->is_stream = true;
    return FWR_OK;
}

void fwr_live_input_free(fwr_live_input *live) {
    av_dict_free(&live->options);
    av_freep(&live->name);
}
