/* Rotates real spherical harmonics by the recurrence of Ivanic and Ruedenberg, which makes the
 * matrix of each degree from that of the degree below and that of the first. */
#include "media/ambisonics/sound_field.h"

#include <math.h>
#include <stdlib.h>

/* Where the matrix of a degree has its element (m, n); both run from -degree to degree. */
static int place_of(int degree, int m, int n) {
    return degree * (4 * degree * degree - 1) / 3 + (m + degree) * (2 * degree + 1) + n + degree;
}

/* The recurrence's function P: row `i` of the first degree with row `m` of the degree below. */
static double couple(const double *gains, int degree, int i, int m, int n) {
    const int below = degree - 1;

    if (abs(m) > below)
        return 0;

    const double *first = &gains[place_of(1, i, 0)], *row = &gains[place_of(below, m, 0)];
    if (n == degree)
        return first[1] * row[below] - first[-1] * row[-below];
    if (n == -degree)
        return first[1] * row[-below] + first[-1] * row[below];
    return first[0] * row[n];
}

static double gain_of(const double *gains, int degree, int m, int n) {
    const int size = abs(m), sign = m < 0 ? -1 : 1, inner = m - sign, outer = m + sign;
    const double scale =
        abs(n) < degree ? (degree + n) * (degree - n) : 2 * degree * (2 * degree - 1);
    const double u = sqrt((degree + m) * (degree - m));
    const double v = sqrt((degree + size - 1) * (degree + size)) / 2;
    const double w = sqrt((degree - size - 1) * (degree - size)) / 2;
    const double outwards =
        couple(gains, degree, 1, outer, n) + sign * couple(gains, degree, -1, -outer, n);
    double sum = u * couple(gains, degree, 0, m, n);

    if (size == 0)
        sum -= sqrt(2) * v * outwards;
    else if (size == 1)
        sum += sqrt(2) * v * couple(gains, degree, sign, 0, n) - w * outwards;
    else
        sum +=
            v * (couple(gains, degree, 1, inner, n) - sign * couple(gains, degree, -1, -inner, n)) -
            w * outwards;
    return sum / sqrt(scale);
}

void fwr_sound_field_rotation_of(const fwr_view_matrix *view, int order,
                                 fwr_sound_field_rotation *rotation) {
    /* The components of the first degree point left, up and ahead; a view's axes point right, down
     * and ahead. */
    static const double signs[3] = {-1, -1, 1};
    const fwr_view_matrix matrix = fwr_view_matrix_multiply(view, &(fwr_view_matrix){0});
    double *gains = rotation->gains;

    /* A sound goes from the recording to the picture, which is the view's transpose. */
    gains[0] = 1;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++)
            gains[place_of(1, i - 1, j - 1)] = signs[i] * signs[j] * matrix.row[j][i];
    }

    for (int degree = 2; degree <= order; degree++) {
        for (int m = -degree; m <= degree; m++) {
            for (int n = -degree; n <= degree; n++)
                gains[place_of(degree, m, n)] = gain_of(gains, degree, m, n);
        }
    }
}

static void rotate_degree(const fwr_sound_field *field, int degree, const double *from,
                          const double *to, double share, double *sample) {
    const int size = 2 * degree + 1, first = degree * degree;
    const int *channels = &field->channel_of[first];
    double components[2 * FWR_MAX_AMBISONIC_ORDER + 1];

    for (int n = 0; n < size; n++)
        components[n] = sample[channels[n]];
    for (int m = 0; m < size; m++, from += size, to += size) {
        double sum = 0;

        for (int n = 0; n < size; n++)
            sum += (from[n] + share * (to[n] - from[n])) * components[n];
        sample[channels[m]] = sum;
    }
}

void fwr_sound_field_rotate(const fwr_sound_field *field, const fwr_sound_field_rotation *from,
                            const fwr_sound_field_rotation *to, double *samples, int count) {
    for (int i = 0; i < count; i++, samples += field->channels) {
        const double share = (double)i / count;

        for (int degree = 1; degree <= field->order; degree++) {
            const int corner = place_of(degree, -degree, -degree);

            rotate_degree(field, degree, &from->gains[corner], &to->gains[corner], share, samples);
        }
    }
}

void fwr_sound_field_to_stereo(const fwr_sound_field *field, double *samples, int count) {
    const int components = (field->order + 1) * (field->order + 1);
    const int *channel_of = field->channel_of;
    const double *sample = samples;

    for (int i = 0; i < count; i++, sample += field->channels) {
        const double w = sample[channel_of[0]], y = sample[channel_of[1]];
        double left = (w + y) / 2, right = (w - y) / 2;

        if (field->channels > components) {
            left += sample[channel_of[components]];
            right += sample[channel_of[components + 1]];
        }
        *samples++ = left;
        *samples++ = right;
    }
}
