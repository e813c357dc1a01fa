/* Opens FFmpeg's network protocols for writing, with a timeout. */
#include "media/output/network.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "media/ffmpeg/log.h"

#include <libavutil/avstring.h>

#include <string.h>

/* An SRT receiver buffers data for its latency, by default 0.12 s, and loses that at a close. */
#define SRT_LINGER FWR_MS(500)

static int should_interrupt(void *opaque) {
    fwr_network_output *network = opaque;

    network->timed_out |= fwr_now() >= network->deadline;
    return network->timed_out || *network->interrupted;
}

void fwr_network_output_reset_timeout(fwr_network_output *network) {
    network->deadline = fwr_deadline(network->timeout);
    network->timed_out = false;
    fwr_av_clear_error();
}

int fwr_network_output_open(fwr_network_output *network, AVFormatContext *format,
                            const AVDictionary *options) {
    AVDictionary *all = NULL;

    fwr_network_output_reset_timeout(network);
    format->interrupt_callback = (AVIOInterruptCB){should_interrupt, network};
    if (network->segments)
        fwr_segments_attach(network->segments, format);
    if (format->oformat->flags & AVFMT_NOFILE) {
        /* The prefix keeps a colon in a playlist's name from being parsed as a protocol. */
        av_free(format->url);
        format->url = av_asprintf("%s%s", strstr(network->url, "://") ? "" : "file:", network->url);
        return format->url ? 0 : AVERROR(ENOMEM);
    }

    /* Receivers of MPEG-TS expect seven whole packets in a datagram. By default FFmpeg does not
     * verify TLS certificates, and could send a stream key to any server. */
    int code = av_dict_parse_string(&all, "tcp_nodelay=1:tls_verify=1", "=", ":", 0);
    if (code >= 0 && av_strstart(network->url, "udp", NULL))
        code = av_dict_set(&all, "pkt_size", "1316", 0);
    if (code >= 0)
        code = av_dict_copy(&all, options, 0);
    if (code >= 0)
        code = avio_open2(&format->pb, network->url, AVIO_FLAG_WRITE, &format->interrupt_callback,
                          &all);
    av_dict_free(&all);
    return code;
}

fwr_status fwr_network_output_check(fwr_network_output *network, AVFormatContext *format,
                                    int code) {
    if (network->segments)
        FWR_TRY(fwr_segments_status(network->segments));
    if (format->pb && code >= 0) {
        avio_flush(format->pb);
        code = format->pb->error;
    }
    if (code >= 0)
        return FWR_OK;
    if (code == AVERROR(ENOMEM))
        return fwr_out_of_memory();
    if (*network->interrupted)
        return fwr_fail(FWR_CANCELLED, "%s was interrupted", network->name);
    if (network->timed_out)
        return fwr_fail(FWR_ERR_OUTPUT,
                        "cannot send to %s: it accepted no data for %.3g s; check the network and "
                        "the receiver",
                        network->name, 1e-9 * (double)network->timeout);

    return fwr_fail(FWR_ERR_OUTPUT, "cannot send to %s: %s; check the URL and its receiver",
                    network->name, fwr_av_error(code));
}

int fwr_network_output_close(fwr_network_output *network, AVFormatContext *format) {
    const int64_t until = fwr_now() + (av_strstart(network->url, "srt:", NULL) ? SRT_LINGER : 0);

    while (fwr_now() < until && !*network->interrupted)
        fwr_sleep(FWR_MS(20));
    fwr_network_output_reset_timeout(network);
    return avio_closep(&format->pb);
}

void fwr_network_output_abort(fwr_network_output *network) {
    fwr_segments_end(network->segments);
    network->timed_out = true;
}
