/* Follows a video's timestamps, to tell which frames a loss of packets can affect. */
#include "media/input/packet_loss.h"

#include "base/arith.h"

#include <libavutil/avutil.h>

#include <string.h>

void fwr_packet_losses_init(fwr_packet_losses *l) {
    *l = (fwr_packet_losses){.resumes_at = -1};
    fwr_packet_losses_seek(l);
}

void fwr_packet_losses_seek(fwr_packet_losses *l) {
    l->complete_until = l->complete_before_last = INT64_MIN;
    l->last_dts = AV_NOPTS_VALUE;
    l->seen = 0;
}

/* Takes in a frame that follows without a gap; false if there is none. */
static bool extend(fwr_packet_losses *l) {
    for (int i = 0; i < FWR_MIN(l->seen, FWR_LOSS_WINDOW); i++) {
        const int64_t pts = l->recent[i].pts, duration = l->recent[i].duration;
        const int64_t end = av_sat_add64(pts, duration);

        if (end > l->complete_until && pts <= av_sat_add64(l->complete_until, duration / 2)) {
            l->complete_until = end;
            return true;
        }
    }
    return false;
}

void fwr_packet_losses_track(fwr_packet_losses *l, const AVPacket *packet) {
    const int64_t pts = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
    int64_t duration = packet->duration;

    l->complete_before_last = l->complete_until;
    if (pts == AV_NOPTS_VALUE)
        return;
    /* A little before the keyframe, as a range that starts with it may start too. */
    if (packet->flags & AV_PKT_FLAG_KEY && packet->pos >= l->resumes_at) {
        for (int i = l->count - 1; i >= 0 && l->list[i].until == INT64_MAX; i--)
            l->list[i].until = av_sat_sub64(pts, duration / 2);
    }

    /* No later packet is presented before this one is decoded. */
    if (packet->dts != AV_NOPTS_VALUE) {
        if (duration <= 0 && l->last_dts != AV_NOPTS_VALUE)
            duration = av_sat_sub64(packet->dts, l->last_dts);
        l->last_dts = packet->dts;
        l->complete_until = FWR_MAX(l->complete_until, packet->dts);
    }
    l->recent[l->seen % FWR_LOSS_WINDOW].pts = pts;
    l->recent[l->seen++ % FWR_LOSS_WINDOW].duration = FWR_MAX(duration, 0);
    while (extend(l))
        continue;
}

void fwr_packet_losses_add(fwr_packet_losses *l, int64_t from, bool cut) {
    if (l->count == FWR_MAX_LOSSES) {
        l->list[1].from = FWR_MIN(l->list[0].from, l->list[1].from);
        memmove(l->list, l->list + 1, (size_t)--l->count * sizeof *l->list);
    }
    l->list[l->count++] = (fwr_loss){from, INT64_MAX, cut};
}

void fwr_packet_losses_log(const fwr_packet_losses *l, int64_t from, int64_t until,
                           fwr_input_log *log) {
    for (const fwr_loss *loss = l->list; loss < l->list + l->count; loss++) {
        if (loss->from >= until || loss->until <= from)
            continue;
        if (loss->cut)
            fwr_input_log_truncated(log);
        else
            fwr_input_log_damaged(log);
    }
}
