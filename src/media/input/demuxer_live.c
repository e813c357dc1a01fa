/* What FFmpeg is told before it opens a live stream, and what its failures then mean. */
#include "base/os/clock.h"
#include "media/ffmpeg/log.h"
#include "media/input/demuxer_internal.h"

#include <libavutil/avstring.h>

/* These open the addresses that they list by ways of their own, which cannot be watched. */
#define ROVING_FORMATS "concat,dash,imf,sdp"

enum {
    /* Microseconds. FFmpeg would study a stream for 5 s, and wait for a lost RTP packet as long. */
    STUDY_TIME = 400000,
    REORDER_TIME = 100000,
    LONGEST_HOST = 256,
};

/* With the scheme, which stands for the port where none is given. */
static void server_of(const char *url, char *server, size_t size) {
    char scheme[32], host[LONGEST_HOST];
    int port;

    av_url_split(scheme, sizeof scheme, NULL, 0, host, sizeof host, &port, NULL, 0, url);
    snprintf(server, size, "%s %s %d", scheme, host, port);
}

static int open_on_same_server(AVFormatContext *format, AVIOContext **io, const char *url,
                               int flags, AVDictionary **options) {
    fwr_demuxer *d = format->opaque;
    char named[2 * LONGEST_HOST], wanted[2 * LONGEST_HOST];
    const char *inner = url;

    if (!av_strstart(url, "crypto+", &inner))
        av_strstart(url, "crypto:", &inner);
    server_of(d->container->path, named, sizeof named);
    server_of(inner, wanted, sizeof wanted);
    if (av_strstart(url, "data:", NULL) || !av_strcasecmp(named, wanted))
        return d->io_open(format, io, url, flags, options);
    d->strayed = true;
    return AVERROR(EPERM);
}

static int keep_to_server(fwr_demuxer *d, AVDictionary **options) {
    d->format->opaque = d;
    d->io_open = d->format->io_open;
    d->format->io_open = open_on_same_server;
    return fwr_demuxer_bar_formats(d, ROVING_FORMATS, options);
}

int fwr_demuxer_tune_live(fwr_demuxer *d, AVDictionary **options) {
    /* RTSP over UDP loses the bursts of key frames, and so does a small buffer in the kernel. */
    static const char defaults[] = "rtsp_flags=prefer_tcp,buffer_size=4194304,overrun_nonfatal=1";
    const fwr_live_access *live = d->container->live;
    int code = av_dict_parse_string(options, defaults, "=", ",", 0);

    d->format->max_analyze_duration = STUDY_TIME;
    d->format->max_delay = REORDER_TIME;
    if (live->device)
        d->format->flags |= AVFMT_FLAG_NONBLOCK; /* or its reads could not be interrupted */
    if (live->network || live->device)
        d->deadline = fwr_deadline(live->timeout);

    if (code >= 0 && live->network && !fwr_demuxer_is_trusted(d))
        code = keep_to_server(d, options);
    return code < 0 ? code : av_dict_copy(options, live->options, 0);
}

fwr_status fwr_demuxer_refuse_live(const fwr_demuxer *d, int code) {
    const fwr_input_container *c = d->container;

    if (d->strayed || strstr(fwr_av_logged_error(), "not on whitelist"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s refers to other addresses, which are not opened unasked; name one of "
                        "them, or if you trust it, give the option protocol_whitelist, such as "
                        "=http,https,tcp,tls,crypto",
                        c->name);
    if (d->timed_out)
        return fwr_fail(FWR_TIMEOUT, "nothing came from %s for %g s", c->name,
                        (double)c->live->timeout / FWR_SECONDS(1));
    if (code == AVERROR_EXIT)
        return fwr_read_failure(c->name, -FWR_OS_INTERRUPTED);
    if (code == AVERROR_HTTP_UNAUTHORIZED || code == AVERROR_HTTP_FORBIDDEN)
        return fwr_fail(FWR_ERR_INPUT, "%s refuses access: %s; check the user and the password",
                        c->name, av_err2str(code));
    if (code == AVERROR_PROTOCOL_NOT_FOUND)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "this FFmpeg lacks the protocol of %s; `ffmpeg -protocols` lists its own",
                        c->name);
    if (c->live->device)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s as %s: %s; check its name and options",
                        c->name, c->live->format->name, fwr_av_error(code));
    return fwr_fail(FWR_TIMEOUT, "cannot open %s (%s)", c->name, av_err2str(code));
}
