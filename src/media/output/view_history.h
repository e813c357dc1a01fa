/* The views of an output's latest frames, which give its audio a view at any time. */
#ifndef FWR_MEDIA_OUTPUT_VIEW_HISTORY_H
#define FWR_MEDIA_OUTPUT_VIEW_HISTORY_H

#include "frame/frame.h"

enum {
    /* Audio is muxed with the video's packets. This is twice the frames by which an encoder may
     * delay those. */
    FWR_VIEW_HISTORY_FRAMES = 2048
};

/* Times are seconds on the video's timeline. It starts zeroed, but for `video`. */
typedef struct fwr_view_history {
    const fwr_video *video;
    bool ended; /* no frame will follow, so the last view holds from there on */
    int64_t count;
    struct {
        double time;
        fwr_view_matrix view;
    } frames[FWR_VIEW_HISTORY_FRAMES];
} fwr_view_history;

/* A frame whose timestamp does not rise is ignored. */
void fwr_view_history_add(fwr_view_history *history, const fwr_frame *frame);

/* Whether later frames cannot change the views up to that time. */
bool fwr_view_history_reaches(const fwr_view_history *history, double time);

/* Interpolates between the frames around that time. Before the first and after the last, their view
 * holds. */
fwr_view_matrix fwr_view_history_at(const fwr_view_history *history, double time);

#endif
