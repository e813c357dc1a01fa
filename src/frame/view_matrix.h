/* How a picture is turned against its recording, which the recording's sound field must follow. */
#ifndef FWR_FRAME_VIEW_MATRIX_H
#define FWR_FRAME_VIEW_MATRIX_H

#include <stdbool.h>

/* Takes a direction in the picture to the same one in the recording, with x to the right, y down
 * and z ahead. It is orthogonal: a rotation, or after a flip a reflection. All zeros stand for the
 * identity, so that a zeroed frame or video is not turned. */
typedef struct fwr_view_matrix {
    double row[3][3];
} fwr_view_matrix;

/* To within the rounding of single precision, so that a whole turn is none. */
bool fwr_view_matrix_is_identity(const fwr_view_matrix *view);

/* The view of a picture that was turned by `first`, and then by `second`. It is never all zeros. */
fwr_view_matrix fwr_view_matrix_multiply(const fwr_view_matrix *first,
                                         const fwr_view_matrix *second);

/* The view at `share` of the shortest way from `from` to `to`, at constant angular speed. Both are
 * rotations, or both reflections. It is never all zeros. */
fwr_view_matrix fwr_view_matrix_slerp(const fwr_view_matrix *from, const fwr_view_matrix *to,
                                      double share);

#endif
