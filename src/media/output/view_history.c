/* Keeps the frames' views in a ring, and interpolates between them. */
#include "media/output/view_history.h"

#include "base/arith.h"

static double time_of(const fwr_view_history *history, int64_t number) {
    return history->frames[number % FWR_VIEW_HISTORY_FRAMES].time;
}

static const fwr_view_matrix *view_of(const fwr_view_history *history, int64_t number) {
    return &history->frames[number % FWR_VIEW_HISTORY_FRAMES].view;
}

void fwr_view_history_add(fwr_view_history *history, const fwr_frame *frame) {
    const fwr_video *video = history->video;
    const double time = (double)frame->image.pts * video->time_base.num / video->time_base.den;

    if (!video->view_moves || (history->count && time <= time_of(history, history->count - 1)))
        return;

    const int64_t slot = history->count++ % FWR_VIEW_HISTORY_FRAMES;
    history->frames[slot].time = time;
    history->frames[slot].view = fwr_view_matrix_multiply(&frame->view, &video->view);
}

bool fwr_view_history_reaches(const fwr_view_history *history, double time) {
    return !history->video->view_moves || history->ended ||
           (history->count && time <= time_of(history, history->count - 1));
}

fwr_view_matrix fwr_view_history_at(const fwr_view_history *history, double time) {
    int64_t before = FWR_MAX(history->count - FWR_VIEW_HISTORY_FRAMES, 0);
    int64_t after = history->count - 1;

    if (!history->count)
        return history->video->view;
    if (time <= time_of(history, before))
        return *view_of(history, before);
    if (time >= time_of(history, after))
        return *view_of(history, after);

    while (after - before > 1) {
        const int64_t middle = before + (after - before) / 2;

        *(time_of(history, middle) <= time ? &before : &after) = middle;
    }

    const double start = time_of(history, before);
    return fwr_view_matrix_slerp(view_of(history, before), view_of(history, after),
                                 (time - start) / (time_of(history, after) - start));
}
