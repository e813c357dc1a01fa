/* Tells later stages where a stitcher looked, so that an output can turn its audio likewise. */
#ifndef FWR_STAGES_STITCH_VIEW_H
#define FWR_STAGES_STITCH_VIEW_H

#include "frame/frame.h"
#include "rig/ray.h"

static inline fwr_view_matrix fwr_stitch_turn_view(const fwr_view_matrix *before,
                                                   const fwr_rotation *rotation) {
    fwr_view_matrix turn;

    for (int i = 0; i < 3; i++) {
        turn.row[i][0] = rotation->row[i].x;
        turn.row[i][1] = rotation->row[i].y;
        turn.row[i][2] = rotation->row[i].z;
    }
    return fwr_view_matrix_multiply(before, &turn);
}

/* `video` starts as the first lens's. If the view moves, all of it goes with each frame. */
static inline void fwr_stitch_set_video_view(fwr_video *video, bool moving, double yaw,
                                             double pitch, double roll) {
    const fwr_rotation rotation = fwr_rotation_of(yaw, pitch, roll);

    video->view = moving ? (fwr_view_matrix){0} : fwr_stitch_turn_view(&video->view, &rotation);
    video->view_moves |= moving;
}

/* For a view that moves. `source` is the view of the first lens's video, and `lens` its frame. */
static inline void fwr_stitch_set_frame_view(fwr_frame *frame, const fwr_frame *lens,
                                             const fwr_view_matrix *source,
                                             const fwr_rotation *rotation) {
    const fwr_view_matrix before = fwr_view_matrix_multiply(&lens->view, source);

    frame->view = fwr_stitch_turn_view(&before, rotation);
}

#endif
