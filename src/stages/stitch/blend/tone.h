/* Corrects a lens's samples by its light and its bands. For both devices.
 *
 * Two by two pixels share one tone. Luma takes the nearest chroma, and chroma the mean of its
 * luma: they mix only as far as the white balance changes. */
#ifndef FWR_STAGES_STITCH_BLEND_TONE_H
#define FWR_STAGES_STITCH_BLEND_TONE_H

#include "stages/stitch/blend/channel.h"

FWR_INLINE fwr_tone fwr_tone_between(fwr_tone a, fwr_tone b, float share) {
    a.gain = fwr_between(a.gain, b.gain, share);
    for (int c = 0; c < 3; c++)
        a.offset.c[c] = fwr_between(a.offset.c[c], b.offset.c[c], share);
    return a;
}

/* On a column of the mesh, `down` nodes from its top. */
FWR_INLINE fwr_tone fwr_tone_on_column(const fwr_tone *tones, const fwr_mesh *mesh, int column,
                                       float down) {
    const int row = FWR_CLAMP((int)down, 0, mesh->rows - 2);
    const fwr_tone *above = tones + mesh->first + row * mesh->columns + column;

    return fwr_tone_between(above[0], above[mesh->columns], down - (float)row);
}

/* Pixels as a number of nodes. */
FWR_INLINE float fwr_in_nodes(const fwr_mesh *mesh, float pixels) {
    return pixels * (mesh->shift == 4 ? 0.0625F : mesh->shift == 3 ? 0.125F : 0.25F);
}

FWR_INLINE fwr_tone fwr_tone_at(const fwr_tone *tones, const fwr_mesh *mesh, fwr_xy point) {
    const float across = fwr_in_nodes(mesh, point.x - (float)mesh->left);
    const float down = fwr_in_nodes(mesh, point.y - (float)mesh->top);
    const int column = FWR_CLAMP((int)across, 0, mesh->columns - 2);

    return fwr_tone_between(fwr_tone_on_column(tones, mesh, column, down),
                            fwr_tone_on_column(tones, mesh, column + 1, down),
                            across - (float)column);
}

/* One channel, given its row of the lens's mix. `ceiling` keeps a highlight that the gain has
 * clipped within reach of the bands. */
FWR_INLINE float fwr_toned(fwr_colour row, fwr_colour yuv, float gain, float offset,
                           float ceiling) {
    return fwr_minf(gain * fwr_weigh(row, yuv), ceiling) + offset;
}

/* Bayer's pattern over the two by two pixels around (x, y), in levels. Rounded without it, a smooth
 * offset would draw contours, and whole areas would step from frame to frame. Sixteen bits
 * need none. */
FWR_INLINE float fwr_dither(int x, int y, int bytes) {
    const int mixed = (x ^ y) >> 1, row = y >> 1;
    const int rank = (mixed & 1) << 3 | (row & 1) << 2 | (mixed & 2) | (row & 2) >> 1;

    return ((float)rank - 7.5F) * (bytes == 2 ? 0 : 1.0F / 16);
}

FWR_INLINE float fwr_ceiling(const fwr_coding *coding, int channel) {
    return 256 - fwr_zero_level(coding, channel);
}

#endif
