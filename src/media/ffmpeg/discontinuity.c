/* Detects jumps in a stream's DTS, and shifts the packets that follow. */
#include "media/ffmpeg/discontinuity.h"

#include "base/arith.h"

#include <libavutil/avutil.h>

enum {
    MAX_GAP = 10 /* seconds; a larger step is a discontinuity */
};

void fwr_shift_packet(AVPacket *packet, int64_t shift) {
    if (packet->pts != AV_NOPTS_VALUE)
        packet->pts = av_sat_add64(packet->pts, shift);
    if (packet->dts != AV_NOPTS_VALUE)
        packet->dts = av_sat_add64(packet->dts, shift);
}

bool fwr_discontinuity_correct(fwr_discontinuity *state, const fwr_discontinuity *video,
                               AVRational time_base, AVPacket *packet) {
    const int64_t dts = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
    const int64_t pts = packet->pts != AV_NOPTS_VALUE ? packet->pts : dts;

    if (dts == AV_NOPTS_VALUE)
        return false;

    int64_t step = state->started ? dts - state->last_dts : 0;
    const bool jumped = step < 0 || av_compare_ts(step, time_base, MAX_GAP, (AVRational){1, 1}) > 0;
    if (jumped) {
        state->shift = state->end - pts;
        state->count++;
        if (video && state->count == video->count)
            state->shift = av_rescale_q(video->shift, video->time_base, time_base);
        step = 1;
    }

    const int64_t end = pts + state->shift + (packet->duration > 0 ? packet->duration : step);
    state->end = state->started ? FWR_MAX(state->end, end) : end;
    state->last_dts = dts;
    state->time_base = time_base;
    state->started = true;
    fwr_shift_packet(packet, state->shift);
    return jumped;
}
