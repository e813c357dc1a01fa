/* Takes a few frames and calibrates on them. No failure here stops the stitch. */
#include "align.h"

#include "snapshots.h"

#include <stdlib.h>
#include <string.h>

/* The first frames whatever --start says, so that all cuts of a recording get the same rig. */
static const stretch first_frames = {.count = 3, .every = 2};

exit_status read_alignment(const char *label, const char *text, void *target) {
    if (strcmp(text, "auto") != 0 && strcmp(text, "off") != 0)
        return refuse_value(label, text, "auto or off");
    *(alignment *)target = strcmp(text, "off") == 0 ? ALIGN_OFF : ALIGN_AUTO;
    return EXIT_DONE;
}

static void keep_geometry(const char *reason) {
    report("keeping the ideal geometry: %s", reason);
}

static void calibrate(const snapshots *s, panorama *p, const invocation *inv) {
    fwr_calibration *result = fwr_calibration(.points = 0);
    fwr_rig *rig;

    if (fwr_rig_calibrate(fwr_calibrate_params(.rig = p->rig, .images = s->images,
                                               .frames = s->frames, .log = inv->log),
                          &rig, result) != FWR_OK) {
        keep_geometry(fwr_last_error());
        return;
    }

    fwr_rig_destroy(p->rig);
    p->rig = rig;
    report("aligned the lenses at %d points: the median error was %.2f px, and is %.2f px",
           result->points, result->error_before, result->error_after);
}

void align_lenses(const camera *c, panorama *p, const invocation *inv, fwr_port *const *lenses) {
    snapshots *s = calloc(1, sizeof *s);
    if (!s) {
        keep_geometry("out of memory");
        return;
    }

    const fwr_status status = snapshots_use_up(c, inv)
                                  ? snapshots_peek(s, c, inv, lenses)
                                  : snapshots_take(s, c, inv, NULL, first_frames);
    if (status == FWR_OK)
        calibrate(s, p, inv);
    else
        keep_geometry(s->error);
    snapshots_free(s);
    free(s);
}
