/* The ports of a camera's lenses in a pipeline. */
#ifndef FWR_API_PANORAMA_DECODERS_H
#define FWR_API_PANORAMA_DECODERS_H

#include "api/camera/camera.h"

/* Gives each lens its port: `source` if that is not NULL, else a decoder. `lenses` has room for
 * FWR_MAX_INPUTS. */
fwr_status fwr_camera_add_lenses(fwr_pipeline *pipeline, const fwr_camera *camera, fwr_port *source,
                                 fwr_port **lenses);

#endif
