/* Adds a nadir patch after a stitcher. */
#include "stages/overlay/nadir.h"

#include "api/graph.h"
#include "api/overlay/picture.h"
#include "base/params.h"
#include "stages/stitch/stitch.h"

#include <frameweir/overlay.h>

#include <stdlib.h>

#define DEFAULT_DEGREES 30

static fwr_status add_stage(fwr_pipeline *p, fwr_port **port, const char *logo_file,
                            fwr_nadir_desc desc, fwr_sprite *logo) {
    fwr_stage *stage;

    desc.video = fwr_port_video(*port);
    if (logo_file) {
        FWR_TRY(fwr_sprite_read(logo_file, &desc.video->format, 1, fwr_graph_log(p), logo));
        desc.logo = logo;
    }
    FWR_TRY(fwr_nadir_create(fwr_graph_device(p), &desc, &stage));
    return fwr_graph_add(p, stage, (fwr_port *[]){*port}, 1, port);
}

static fwr_status add_nadir(fwr_pipeline *p, fwr_port **port, const fwr_nadir_params *given) {
    fwr_nadir_params params;
    fwr_sprite logo = {0};

    FWR_TRY(fwr_graph_check(p, port, 1));
    FWR_TRY(FWR_READ_PARAMS(&params, given));

    const double degrees = params.degrees ? params.degrees : DEFAULT_DEGREES;
    if (!(degrees >= 1 && degrees <= FWR_MAX_NADIR_DEGREES))
        return fwr_fail(FWR_ERR_USAGE,
                        "a nadir patch cannot reach %g° from straight down; give 1 to %d", degrees,
                        FWR_MAX_NADIR_DEGREES);

    const fwr_window *window = fwr_stitch_window_of(fwr_graph_unadapted(*port)->stage);
    if (!window)
        return fwr_fail(FWR_ERR_USAGE,
                        "%s is no stitcher; give a nadir patch the port of fwr_add_camera() or "
                        "fwr_add_stitch()",
                        (*port)->stage->name);

    const fwr_status status = add_stage(
        p, port, params.logo, (fwr_nadir_desc){.window = *window, .degrees = degrees}, &logo);
    free(logo.texels);
    return status;
}

fwr_port *fwr_add_nadir(fwr_pipeline *p, fwr_port *stitcher, const fwr_nadir_params *params) {
    return fwr_graph_record_error(p, add_nadir(p, &stitcher, params)) ? stitcher : NULL;
}
