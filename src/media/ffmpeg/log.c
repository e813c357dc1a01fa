/* Routes FFmpeg's log lines: those about our work to our log, the application's to FFmpeg's
 * default. */
#include "media/ffmpeg/log.h"

#include "base/error.h"
#include "base/os/c_locale.h"
#include "base/redact.h"

#include <libavutil/avstring.h>

#include <stdio.h>
#include <string.h>

enum {
    LINE_SIZE = 512
};

static const fwr_log null_log;
static _Thread_local const fwr_log *thread_log;
static _Thread_local const char *redacted_url;
static _Thread_local char logged_error[LINE_SIZE];

/* This function pointer marks a context as ours, and survives in the copies that codec threads
 * use. */
static int get_packet_buffer(AVCodecContext *codec, AVPacket *packet, int flags) {
    return avcodec_default_get_encode_buffer(codec, packet, flags);
}

static const fwr_log *log_of(void *object) {
    if (!object || *(const AVClass **)object != avcodec_get_class())
        return thread_log;

    const AVCodecContext *codec = object;
    return codec->get_encode_buffer == get_packet_buffer ? codec->opaque : thread_log;
}

static void log_callback(void *object, int level, const char *format, va_list args) {
    const fwr_log *log = log_of(object);

    if (!log) {
        av_log_default_callback(object, level, format, args);
        return;
    }
    level &= 0xff; /* the rest is a colour */
    if (level > AV_LOG_WARNING)
        return;

    char line[FWR_MESSAGE_SIZE];
    vsnprintf(line, sizeof line, format, args);
    fwr_redact_secrets_of(line, sizeof line, redacted_url);
    line[strcspn(line, "\r\n")] = '\0';
    for (size_t end = strlen(line); end && strchr(". ", line[end - 1]); end--)
        line[end - 1] = '\0';
    if (!line[0])
        return;
    if (level <= AV_LOG_ERROR && !logged_error[0])
        av_strlcpy(logged_error, line, sizeof logged_error);

    /* The log is the application's code, which may use FFmpeg too. */
    const fwr_log *outer = thread_log;
    thread_log = NULL;
    fwr_debug(log, "FFmpeg: %s", line);
    thread_log = outer;
}

__attribute__((constructor)) static void install(void) {
    av_log_set_callback(log_callback);
}

const fwr_log *fwr_av_enter(const fwr_log *log) {
    const fwr_log *outer = thread_log;

    /* FFmpeg parses options and formats metadata with the locale's decimal separator. */
    fwr_c_locale_enter();
    thread_log = log ? log : &null_log;
    fwr_av_clear_error();
    return outer;
}

void fwr_av_leave(const fwr_log *outer) {
    thread_log = outer;
    fwr_c_locale_leave();
}

void fwr_av_redact(const char *url) {
    redacted_url = url;
}

void fwr_av_attach_log(AVCodecContext *codec, const fwr_log *log) {
    codec->opaque = (void *)(log ? log : &null_log);
    codec->get_encode_buffer = get_packet_buffer;
}

const char *fwr_av_logged_error(void) {
    return logged_error;
}

void fwr_av_clear_error(void) {
    logged_error[0] = '\0';
}

const char *fwr_av_error(int code) {
    static _Thread_local char text[LINE_SIZE + AV_ERROR_MAX_STRING_SIZE + 4];

    if (logged_error[0])
        snprintf(text, sizeof text, "%s (%s)", logged_error, av_err2str(code));
    else
        av_strerror(code, text, sizeof text);
    return text;
}

fwr_status fwr_av_require(int code) {
    if (code >= 0)
        return FWR_OK;
    return fwr_fail(code == AVERROR(ENOMEM) ? FWR_ERR_MEMORY : FWR_ERR_UNSUPPORTED, "%s",
                    fwr_av_error(code));
}
