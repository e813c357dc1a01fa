/* The CPU's stitch kernels in plain C, which all others are checked against. */
#include "stages/stitch/warp/cpu.h"

static uint8_t read_bilinear(const fwr_channels *source, int channel, fwr_xy place) {
    const float x = fwr_minf(fwr_maxf(place.x - 0.5F, 0), (float)source->width - 1);
    const float y = fwr_minf(fwr_maxf(place.y - 0.5F, 0), (float)source->height - 1);
    const int column = (int)x, row = (int)y;
    const uint8_t *above =
        source->data[channel] + row * source->stride[channel] + column * source->step;
    const uint8_t *below = above + (row + 1 < source->height ? source->stride[channel] : 0);
    const int right = column + 1 < source->width ? source->step : 0;
    const float top = above[0] + (x - column) * (above[right] - above[0]);
    const float bottom = below[0] + (x - column) * (below[right] - below[0]);

    return (uint8_t)(int)fwr_minf(top + (y - row) * (bottom - top) + 0.5F, 255);
}

static void sample(const fwr_warp *warp, const fwr_layer *layer, const fwr_channels *source,
                   fwr_staging *staging, fwr_painted_tile *to) {
    (void)staging;
    for (int y = 0; y < FWR_TILE_HEIGHT; y++) {
        fwr_xy places[FWR_TILE_WIDTH];

        for (int x = 0; x < FWR_TILE_WIDTH; x++)
            places[x] = fwr_layer_place(warp, layer, x, y);
        for (int channel = 0; channel < source->count; channel++) {
            for (int x = 0; x < FWR_TILE_WIDTH; x++)
                to->samples[channel][y * FWR_TILE_WIDTH + x] =
                    read_bilinear(source, channel, places[x]);
        }
    }
}

static void cover(uint8_t *below, const uint8_t *above, const uint8_t *alphas) {
    for (int i = 0; i < FWR_TILE_SAMPLES; i++)
        below[i] = fwr_cover(below[i], above[i], alphas[i]);
}

static void store(const fwr_painted_tile *from, fwr_tile tile, const fwr_channels *picture) {
    const int step = picture->step;

    for (int channel = 0; channel < picture->count; channel++) {
        for (int y = 0; y < tile.height; y++) {
            uint8_t *to =
                picture->data[channel] + (tile.y + y) * picture->stride[channel] + tile.x * step;

            for (int x = 0; x < tile.width; x++)
                to[x * step] = from->samples[channel][y * FWR_TILE_WIDTH + x];
        }
    }
}

const fwr_layer_kernels fwr_plain_layer_kernels = {sample, cover, store};
