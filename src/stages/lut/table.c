/* Allocates and frees lookup tables. */
#include "stages/lut/table.h"

#include "base/error.h"

#include <stdlib.h>

fwr_status fwr_lut_identity(int size, fwr_lut_table *cube) {
    const size_t entries = fwr_lut_cube_entries(size), side = (size_t)size;

    *cube = (fwr_lut_table){size, {0, 0, 0}, {1, 1, 1}, malloc(3 * entries * sizeof(float))};
    if (!cube->rgb)
        return fwr_out_of_memory();

    for (size_t i = 0; i < entries; i++) {
        const size_t position[3] = {i % side, i / side % side, i / side / side};

        for (int c = 0; c < 3; c++)
            cube->rgb[3 * i + c] = (float)position[c] / (float)(size - 1);
    }
    return FWR_OK;
}

void fwr_lut_free(fwr_lut *lut) {
    free(lut->curves.rgb);
    free(lut->cube.rgb);
    *lut = (fwr_lut){0};
}
