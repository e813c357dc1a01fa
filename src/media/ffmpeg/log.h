/* FFmpeg's messages and error codes, kept off standard error.
 *
 * FFmpeg has one log callback for the whole process, and cannot be asked for the current one. Ours
 * is installed when the library is loaded, so an application that sets its own replaces it. Lines
 * that are not about our work go on to FFmpeg's default callback. */
#ifndef FWR_MEDIA_FFMPEG_LOG_H
#define FWR_MEDIA_FFMPEG_LOG_H

#include "base/log.h"

#include <libavcodec/avcodec.h>

/* Brackets every use of FFmpeg: until fwr_av_leave(), what it logs on this thread goes to `log`,
 * which may be NULL, at debug level. Pairs nest; pass fwr_av_leave() what fwr_av_enter()
 * returned. */
const fwr_log *fwr_av_enter(const fwr_log *log);
void fwr_av_leave(const fwr_log *outer);

/* Until it is called with NULL, the credentials of `url` are redacted from FFmpeg's lines on this
 * thread, even where they quote only a piece of it. Whole URLs are always redacted. */
void fwr_av_redact(const char *url);

/* As fwr_av_enter(), for a codec's own threads. Call it before avcodec_open2(); it takes the
 * context's `opaque`. `log` must outlive the context. */
void fwr_av_attach_log(AVCodecContext *codec, const fwr_log *log);

/* The first error that FFmpeg logged on this thread since fwr_av_enter() or fwr_av_clear_error(),
 * which usually names the cause better than its code does; "" if none. */
const char *fwr_av_logged_error(void);
void fwr_av_clear_error(void);

/* The text of an AVERROR code, after the logged error if there is one. Valid until this thread's
 * next call. */
const char *fwr_av_error(int code);

/* FWR_OK, or for an AVERROR code FWR_ERR_MEMORY or FWR_ERR_UNSUPPORTED with that text. */
fwr_status fwr_av_require(int code);

#endif
