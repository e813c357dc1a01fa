/* Counts the references to a frame's side data. */
#include "frame/side_data.h"

#include <stdatomic.h>
#include <stdlib.h>

fwr_side_data *fwr_side_data_create(void) {
    fwr_side_data *data = calloc(1, sizeof *data);

    if (data)
        atomic_init(&data->references, 1);
    return data;
}

void fwr_side_data_replace(fwr_side_data **holder, fwr_side_data *data) {
    fwr_side_data *old = *holder;

    if (old == data)
        return;
    if (data)
        atomic_fetch_add(&data->references, 1);
    *holder = data;

    if (old && atomic_fetch_sub(&old->references, 1) == 1) {
        fwr_bytes_free(&old->exif);
        fwr_bytes_free(&old->xmp);
        fwr_bytes_free(&old->icc_profile);
        free(old);
    }
}
