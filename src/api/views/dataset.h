/* The sink that makes the views' folders, and writes the file that describes their cameras. */
#ifndef FWR_API_VIEWS_DATASET_H
#define FWR_API_VIEWS_DATASET_H

#include "api/views/layout.h"
#include "base/bytes.h"

/* Appends the path of `name` in a view's folder; or, with no view, beside those folders. `url` is
 * the one that the caller gave. */
void fwr_dataset_path(const char *url, const char *view, const char *name, fwr_bytes *path);

/* Add it before the views' encoders, so that it is prepared before them and destroyed after them.
 * `view` is the port of one view. */
fwr_status fwr_graph_add_dataset(fwr_pipeline *pipeline, fwr_port *view,
                                 const fwr_view_layout *layout, const fwr_encoder_params *encoder);

#endif
