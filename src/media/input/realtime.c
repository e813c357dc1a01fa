/* Tells streams from files, makes the first connection, and keeps the group's time. */
#include "media/input/realtime.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "base/os/dynlib.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/options.h"
#include "media/input/source.h"

#include <libavutil/avstring.h>

#define DEFAULT_TIMEOUT FWR_SECONDS(5)
#define DEFAULT_DELAY FWR_MS(200)
#define LONGEST_DROPPING FWR_MS(500)
#define RETRY FWR_MS(200)
#define CAMERA_FORMAT "v4l2"

static const AVRational NANOSECOND = {1, 1000000000};

/* It depends on dozens of other libraries, so it is loaded only for a device. Its major version has
 * been libavformat's since FFmpeg 3. */
static void load_devices(void) {
    void *library = fwr_dynlib_open("libavdevice.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR));
    void (*register_all)(void) = NULL;

    if (library)
        *(void **)&register_all = fwr_dynlib_symbol(library, "avdevice_register_all");
    if (register_all)
        register_all();
}

static fwr_status find_format(fwr_live_access *access, const char *name) {
    static fwr_once once = FWR_ONCE_INIT;

    access->format = av_find_input_format(name);
    if (!access->format) {
        fwr_call_once(&once, load_devices);
        access->format = av_find_input_format(name);
    }
    if (!access->format)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "this FFmpeg has no input format or device %s; `ffmpeg -demuxers` lists "
                        "them, and devices need libavdevice to be installed",
                        name);

    const AVClass *kind = access->format->priv_class;
    access->device = kind && AV_IS_INPUT_DEVICE(kind->category);
    return FWR_OK;
}

static fwr_status check_params(const fwr_decoder_params *p) {
    if (!p->live && (p->steady || p->format || (p->options && *p->options) || p->timeout ||
                     p->reconnect_for || p->max_delay))
        return fwr_fail(FWR_ERR_USAGE, "a format, options, a steady rate and time limits are only "
                                       "for a live input; set .live too");
    if (p->live && (p->on_demand || p->in_parts))
        return fwr_fail(FWR_ERR_USAGE, "a live input's frames come in their own time, so they "
                                       "cannot be had on demand or in parts");
    if (p->timeout < FWR_FOREVER || p->reconnect_for < FWR_FOREVER || p->max_delay < FWR_FOREVER)
        return fwr_fail(FWR_ERR_USAGE, "a time limit cannot be negative; FWR_FOREVER is none");
    return FWR_OK;
}

fwr_status fwr_live_open(fwr_source *f, const fwr_decoder_params *params) {
    fwr_live *live = &f->live;
    fwr_live_access *access = &live->access;
    const char *format = params->format;

    FWR_TRY(check_params(params));
    if (!params->live)
        return FWR_OK;
    live->on = true;
    live->start = params->start;
    live->steady = params->steady;
    live->max_delay = params->max_delay ? params->max_delay : DEFAULT_DELAY;
    live->reconnect_for = params->reconnect_for ? params->reconnect_for : FWR_FOREVER;
    access->timeout = params->timeout ? params->timeout : DEFAULT_TIMEOUT;

    const fwr_file_kind kind = strcmp(f->url, "-") ? fwr_file_kind_of(f->url) : FWR_FILE_PIPE;
    if (!format && kind == FWR_FILE_CAMERA)
        format = CAMERA_FORMAT;
    if (format)
        FWR_TRY(find_format(access, format));
    FWR_TRY(fwr_options_parse("input", params->options, &access->options));
    access->network = !access->device && fwr_is_address(f->url);
    if (!access->network && !format && !access->options && kind != FWR_FILE_PIPE)
        return FWR_OK;

    /* Each mask may be longer than what it hides. */
    const size_t size = strlen(f->url) + sizeof "******";
    live->name = av_malloc(size);
    if (!live->name)
        return fwr_out_of_memory();
    av_strlcpy(live->name, f->url, size);
    fwr_redact(live->name, size, true);
    f->container.live = access;
    return FWR_OK;
}

void fwr_live_close(fwr_live *live) {
    av_dict_free(&live->access.options);
    av_freep(&live->name);
}

fwr_status fwr_live_connect(fwr_source *f) {
    const int64_t deadline = fwr_deadline(f->live.access.timeout);
    fwr_status status;

    fwr_av_redact(f->url);
    while ((status = fwr_demuxer_probe(&f->container, &f->demuxer)) == FWR_TIMEOUT &&
           fwr_now() + RETRY < deadline && fwr_live_sleep(f, fwr_now() + RETRY) == FWR_OK)
        fwr_av_clear_error();
    fwr_av_redact(NULL);

    if (status == FWR_OK && f->container.audio_unknown)
        fwr_warn(f->log,
                 "%s has sound that could not be made out in time, so it is left out; "
                 "give the option analyzeduration=3000000 to wait longer",
                 f->container.name);
    if (status != FWR_OK && fwr_live_is_halted(f))
        return fwr_read_failure(f->container.name, -FWR_OS_INTERRUPTED);
    if (status == FWR_TIMEOUT)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s; check the address and start its sender, or give a longer timeout",
                        fwr_last_error());
    return status;
}

bool fwr_live_is_halted(const fwr_source *f) {
    return atomic_load(&f->interrupted) || atomic_load(&f->stopped) ||
           fwr_is_interrupted(&f->container.interrupt_cb);
}

fwr_status fwr_live_sleep(const fwr_source *f, int64_t until) {
    while (!fwr_live_is_halted(f)) {
        const int64_t left = until - fwr_now();

        if (left <= 0)
            return FWR_OK;
        fwr_sleep(FWR_MIN(left, FWR_LIVE_POLL));
    }
    return FWR_END;
}

int64_t fwr_live_zero(fwr_source *f) {
    atomic_llong *zero_at = &(f->leader ? f->leader : f)->live.zero_at;
    long long unset = 0;

    atomic_compare_exchange_strong(zero_at, &unset, fwr_now());
    return atomic_load(zero_at);
}

bool fwr_live_is_late(const fwr_live *live, int64_t due, int64_t beyond) {
    return live->max_delay != FWR_FOREVER && fwr_now() - due - beyond > live->max_delay;
}

bool fwr_live_drops(fwr_live *live, bool late) {
    const int64_t now = fwr_now();

    if (!live->dropping_since)
        live->dropping_since = now;
    if (!late || now - live->dropping_since > LONGEST_DROPPING)
        live->dropping_since = 0;
    return live->dropping_since != 0;
}

/* About 109 years: devices count from 1970, and two such times can still be added up. */
int64_t fwr_timestamp_to_time(int64_t timestamp, AVRational time_base) {
    const int64_t most = INT64_C(3) << 60;

    return av_clip64(av_rescale_q(timestamp, time_base, NANOSECOND), -most, most);
}

int64_t fwr_time_to_timestamp(int64_t time, AVRational time_base) {
    return av_rescale_q(time, NANOSECOND, time_base);
}
