/* A camera's inputs: which are the same file, which are streams, and how each is decoded. */
#ifndef FWR_API_CAMERA_INPUTS_H
#define FWR_API_CAMERA_INPUTS_H

#include "api/camera/camera.h"

/* Each fails if the caller's camera is NULL; the second also if it has no such input. */
fwr_status fwr_camera_check(const fwr_camera *camera);
fwr_status fwr_camera_check_input(const fwr_camera *camera, int input);

/* The first input that is the file `url`, under whatever name; `input_count` if there is none. */
int fwr_camera_find_input(const fwr_camera *camera, const char *url);

/* Appends an input. The caller keeps their number within FWR_MAX_INPUTS. */
fwr_status fwr_camera_add_input(fwr_camera *camera, const char *url);

/* Whether any input, or the one at `url`, can be read only once. */
bool fwr_camera_has_stream(const fwr_camera *camera);
bool fwr_camera_is_stream(const fwr_camera *camera, const char *url);

/* The input of a lens as messages show it. A URL is redacted here, where its end is known. */
typedef struct fwr_lens_name {
    char text[1024];
} fwr_lens_name;

fwr_lens_name fwr_camera_lens_name(const fwr_camera *camera, int lens);

/* The files that continue a canonical input, under whichever name they were set; NULL for none. */
const char *const *fwr_camera_then(const fwr_camera *camera, int canonical);

/* The shared params, with the `url`, `then` and clock of a lens. They point into the camera. */
fwr_decoder_params fwr_camera_decoder_params(const fwr_camera *camera, int lens);

#endif
