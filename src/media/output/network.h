/* A muxer's connection to a URL, on which every wait has a timeout and can be interrupted. Call
 * everything between fwr_av_enter() and fwr_av_leave(), under fwr_av_redact(). */
#ifndef FWR_MEDIA_OUTPUT_NETWORK_H
#define FWR_MEDIA_OUTPUT_NETWORK_H

#include "media/output/segments.h"

#include <libavformat/avformat.h>

#include <stdatomic.h>

/* Starts zeroed; the owner sets the first fields, which outlive it, and does not move it. */
typedef struct fwr_network_output {
    const char *url;
    const char *name; /* the URL with its credentials redacted */
    fwr_timeout timeout;
    const atomic_bool *interrupted;
    fwr_segments *segments; /* of a playlist on this machine; else NULL */

    int64_t deadline;
    bool timed_out;
} fwr_network_output;

/* Connects `format`, unless its muxer will do that itself. Returns FFmpeg's code. */
int fwr_network_output_open(fwr_network_output *network, AVFormatContext *format,
                            const AVDictionary *options);

/* Restarts the timeout, before a call that may write. */
void fwr_network_output_reset_timeout(fwr_network_output *network);

/* Flushes, and converts the result of such a call to a status. */
fwr_status fwr_network_output_check(fwr_network_output *network, AVFormatContext *format, int code);

/* Ends a stream whose trailer is written. Returns FFmpeg's code. */
int fwr_network_output_close(fwr_network_output *network, AVFormatContext *format);

/* Makes every call fail at once, until the timeout is restarted. */
void fwr_network_output_abort(fwr_network_output *network);

#endif
