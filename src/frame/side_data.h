/* Metadata that belongs to one frame, and follows it through the pipeline. */
#ifndef FWR_FRAME_SIDE_DATA_H
#define FWR_FRAME_SIDE_DATA_H

#include "base/bytes.h"

/* Reference-counted, and constant once a frame has it. Only a photograph has any so far. An empty
 * field means that it has no such metadata. */
typedef struct fwr_side_data {
    _Atomic int references;
    fwr_bytes exif; /* as in a JPEG's APP1 segment, from "Exif" on */
    fwr_bytes xmp;
    fwr_bytes icc_profile;
} fwr_side_data;

/* With one reference; NULL if memory ran out. */
fwr_side_data *fwr_side_data_create(void);

/* Makes `*holder` a reference to `data`, and releases the one that it was. Either may be NULL. */
void fwr_side_data_replace(fwr_side_data **holder, fwr_side_data *data);

#endif
