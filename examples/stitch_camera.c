/* Does what `frameweir stitch --dual-fisheye FOV INPUT -o OUTPUT` does: finds both lenses in the
 * input, aligns them, stitches, and encodes the panorama with the audio and the metadata.
 *
 *     stitch_camera FOV INPUT OUTPUT */
#include <frameweir/frameweir.h>

#include <stdio.h>
#include <stdlib.h>

static fwr_status stitch(fwr_pipeline *p, double fov, const char *input, const char *output) {
    const char *inputs[] = {input, NULL};
    fwr_camera *camera;
    const fwr_status status =
        fwr_camera_open(fwr_camera_params(.inputs = inputs, .fov = fov), &camera);

    if (status != FWR_OK)
        return status;
    fwr_add_encoder(p, fwr_add_camera(p, camera, NULL), fwr_encoder_params(.url = output));
    fwr_camera_close(camera);

    /* The start reports the first error of the calls above. */
    const fwr_status started = fwr_pipeline_start(p);
    return started == FWR_OK ? fwr_pipeline_wait(p, FWR_FOREVER) : started;
}

int main(int argc, char **argv) {
    fwr_device *device = NULL;

    if (argc != 4) {
        fprintf(stderr, "usage: stitch_camera FOV INPUT OUTPUT\n");
        return 2;
    }

    fwr_pipeline *p =
        fwr_device_open(NULL, &device) == FWR_OK ? fwr_pipeline_create(device, NULL) : NULL;
    const bool done = p && stitch(p, strtod(argv[1], NULL), argv[2], argv[3]) == FWR_OK;

    if (!done)
        fprintf(stderr, "stitch_camera: %s\n", fwr_last_error());
    fwr_pipeline_destroy(p);
    fwr_device_close(device);
    return !done;
}
