/* Mends the jumps of a broadcast stream's clock. */
#include "media/input/discontinuity.h"

#include "base/arith.h"

#include <libavutil/avutil.h>

enum {
    LONGEST_GAP = 10 /* seconds; a clock that moves further has jumped */
};

void fwr_shift_packet(AVPacket *packet, int64_t shift) {
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_add64(packet->pts, shift);
    if (packet->dts != AV_NOPTS_VALUE)
        packet->dts = av_sat_add64(packet->dts, shift);
}

bool fwr_discontinuity_mend(fwr_discontinuity *clock, const fwr_discontinuity *video,
                            AVRational time_base, AVPacket *packet) {
    const int64_t dts = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
    const int64_t pts = packet->pts != AV_NOPTS_VALUE ? packet->pts : dts;

    if (dts == AV_NOPTS_VALUE)
        return false;

    int64_t step = clock->running ? dts - clock->last_dts : 0;
    const bool jumped =
        step < 0 || av_compare_ts(step, time_base, LONGEST_GAP, (AVRational){1, 1}) > 0;
    if (jumped) {
        clock->shift = clock->end - pts;
        clock->jumps++;
        if (video && clock->jumps == video->jumps)
            clock->shift = av_rescale_q(video->shift, video->time_base, time_base);
        step = 1;
    }

    const int64_t end = pts + clock->shift + (packet->duration > 0 ? packet->duration : step);
    clock->end = clock->running ? FWR_MAX(clock->end, end) : end;
    clock->last_dts = dts;
    clock->time_base = time_base;
    clock->running = true;
    fwr_shift_packet(packet, clock->shift);
    return jumped;
}
