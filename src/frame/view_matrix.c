/* Composes and interpolates view matrices. */
#include "frame/view_matrix.h"

#include <math.h>

#define TOLERANCE 1e-6

static const fwr_view_matrix identity = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/* No row of an orthogonal matrix is zero. */
static const fwr_view_matrix *or_identity(const fwr_view_matrix *view) {
    return view->row[0][0] != 0 || view->row[0][1] != 0 || view->row[0][2] != 0 ? view : &identity;
}

bool fwr_view_matrix_is_identity(const fwr_view_matrix *view) {
    view = or_identity(view);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            if (fabs(view->row[i][j] - identity.row[i][j]) > TOLERANCE)
                return false;
        }
    }
    return true;
}

fwr_view_matrix fwr_view_matrix_multiply(const fwr_view_matrix *first,
                                         const fwr_view_matrix *second) {
    const fwr_view_matrix *a = or_identity(first), *b = or_identity(second);
    fwr_view_matrix product = {0};

    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            for (int k = 0; k < 3; k++)
                product.row[i][j] += a->row[i][k] * b->row[k][j];
        }
    }
    return product;
}

static fwr_view_matrix invert(const fwr_view_matrix *view) {
    fwr_view_matrix transposed;

    view = or_identity(view);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            transposed.row[i][j] = view->row[j][i];
    }
    return transposed;
}

/* The angle of a rotation, from -pi to pi, and its unit axis, which is zero if the angle is. */
static double to_axis_angle(const fwr_view_matrix *rotation, double axis[3]) {
    const double(*m)[3] = rotation->row;
    const double trace = m[0][0] + m[1][1] + m[2][2];
    const double x = m[2][1] - m[1][2], y = m[0][2] - m[2][0], z = m[1][0] - m[0][1];
    const double xy = m[0][1] + m[1][0], xz = m[0][2] + m[2][0], yz = m[1][2] + m[2][1];

    /* Each row is the quaternion (w, x, y, z) times one of its components. The row of the largest
     * component is accurate at any angle. */
    const double rows[4][4] = {{1 + trace, x, y, z},
                               {x, 1 + 2 * m[0][0] - trace, xy, xz},
                               {y, xy, 1 + 2 * m[1][1] - trace, yz},
                               {z, xz, yz, 1 + 2 * m[2][2] - trace}};
    int largest = 0;

    for (int i = 1; i < 4; i++)
        largest = rows[i][i] > rows[largest][largest] ? i : largest;

    const double *q = rows[largest];
    const double length = sqrt(q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    for (int i = 0; i < 3; i++)
        axis[i] = length > 0 ? q[i + 1] / length : 0;
    return copysign(2 * atan2(length, fabs(q[0])), q[0]);
}

/* Rodrigues' formula. */
static fwr_view_matrix from_axis_angle(const double axis[3], double angle) {
    const double c = cos(angle), s = sin(angle);
    const double cross[3][3] = {
        {0, -axis[2], axis[1]}, {axis[2], 0, -axis[0]}, {-axis[1], axis[0], 0}};
    fwr_view_matrix rotation;

    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            rotation.row[i][j] =
                c * identity.row[i][j] + s * cross[i][j] + (1 - c) * axis[i] * axis[j];
    }
    return rotation;
}

fwr_view_matrix fwr_view_matrix_slerp(const fwr_view_matrix *from, const fwr_view_matrix *to,
                                      double share) {
    const fwr_view_matrix back = invert(from), whole = fwr_view_matrix_multiply(&back, to);
    double axis[3];
    const double angle = to_axis_angle(&whole, axis);
    const fwr_view_matrix part = from_axis_angle(axis, share * angle);

    return fwr_view_matrix_multiply(from, &part);
}
