/* Feeds a live stream's packets to its decoder, from one connection after another. */
#include "base/arith.h"
#include "media/decode/read_live.h"

#include <libavutil/avstring.h>

static fwr_status send_pending(fwr_tuner *t) {
    const fwr_status status = fwr_video_decoder_send(t->decoder, t->pending.packet);

    t->arrived_at = t->pending.at;
    av_packet_free(&t->pending.packet);
    return status;
}

/* The sender may have come back with another size or codec. */
static fwr_status change_connection(fwr_tuner *t) {
    fwr_source *f = t->footage;

    fwr_lock(&t->receiver.mutex);
    const int code = avcodec_parameters_copy(f->video, t->receiver.codec);
    fwr_unlock(&t->receiver.mutex);
    if (code < 0)
        return fwr_out_of_memory();

    f->syntax = fwr_nal_syntax_of(f->video);
    t->connection = t->pending.connection;
    FWR_TRY(fwr_video_decoder_reopen(t->decoder));
    return send_pending(t);
}

static fwr_status feed(fwr_tuner *t, int64_t deadline) {
    const fwr_status status = fwr_receiver_take(&t->receiver, deadline, t->playing, &t->pending);

    if (status == FWR_TIMEOUT)
        return status;
    if (status == FWR_OK && t->pending.connection == t->connection)
        return send_pending(t);

    t->end = status;
    av_strlcpy(t->message, fwr_last_error(), sizeof t->message);
    return fwr_video_decoder_send(t->decoder, NULL);
}

static void show_incoming(fwr_tuner *t) {
    const fwr_source *f = t->footage;
    const int64_t own = t->incoming->best_effort_timestamp;

    if (!t->shown->buf[0])
        t->timestamp = own == AV_NOPTS_VALUE ? 0 : own;
    else if (own == AV_NOPTS_VALUE)
        t->timestamp += fwr_source_frame_ticks(f);
    else
        t->timestamp = FWR_MAX(own, t->timestamp + 1);
    t->time = fwr_timestamp_to_time(t->timestamp, f->time_base);
    t->stream = t->decoder->stream;
    t->fresh = true;

    fwr_video_decoder_release(t->decoder, t->shown);
    av_frame_move_ref(t->shown, t->incoming);
}

fwr_status fwr_tuner_advance(fwr_tuner *t, int64_t deadline) {
    for (;;) {
        const fwr_status status = fwr_video_decoder_receive(t->decoder, t->incoming);

        if (status == FWR_OK)
            show_incoming(t);
        if (status == FWR_TIMEOUT)
            FWR_TRY(feed(t, deadline));
        else if (status == FWR_END && t->pending.packet)
            FWR_TRY(change_connection(t));
        else if (status == FWR_END && t->end >= FWR_ERR_USAGE)
            return fwr_fail(t->end, "%s", t->message);
        else
            return status;
    }
}
