/* Checks keyframes against the projection and the recording, and unwraps their angles. */
#include "api/keyframes/load.h"

#include "base/os/file.h"
#include "camera/keyframes.h"
#include "media/decode/stage.h"
#include "rig/warp/projection.h"

#include <stdlib.h>

#define MAX_FILE_SIZE ((size_t)64 << 20)

/* Seconds by which a keyframe may lie past the end of the recording, as a rounded time does. */
#define END_TOLERANCE 1.0

typedef struct table {
    const char *name;
    const fwr_log *log;
    const fwr_keyframe *first, *end;
    double zero; /* the time of the timestamp 0 */
} table;

/* Half a turn goes the way that it was written. */
static double shortest_turn(double degrees) {
    const double turn = remainder(degrees, 360);

    return fabs(turn) == 180 ? copysign(180, degrees) : turn;
}

static fwr_status add_angles(const table *t, fwr_keyframe_column column, fwr_curve *curve) {
    double written = NAN, unwrapped = 0;
    bool noticed = false;

    for (const fwr_keyframe *key = t->first; key < t->end; key++) {
        const double angle = key->values[column];

        if (isnan(angle))
            continue;
        if (!noticed && fabs(angle - written) >= 360) {
            fwr_notice(t->log,
                       "%s, line %lld: the %s goes from %g° to %g° the short way round; for a "
                       "whole turn, add keyframes less than 180° apart",
                       t->name, key->line, fwr_keyframe_column_name(column), written, angle);
            noticed = true;
        }
        unwrapped = isnan(written) ? angle : unwrapped + shortest_turn(angle - written);
        written = angle;
        FWR_TRY(fwr_curve_add(curve, key->values[FWR_KEY_TIME] - t->zero, unwrapped));
    }
    return FWR_OK;
}

static fwr_status add_fovs(const table *t, fwr_projection projection, fwr_curve *curve) {
    for (const fwr_keyframe *key = t->first; key < t->end; key++) {
        const double fov = key->values[FWR_KEY_FOV];

        if (isnan(fov))
            continue;
        if (!fwr_is_flat(projection)) {
            fwr_warn(t->log, "%s: ignoring the column fov, since only a flat view can zoom",
                     t->name);
            break;
        }
        if (fov == 0 || fwr_check_fov(projection, fov) != FWR_OK)
            return fwr_fail(FWR_ERR_INPUT, "%s, line %lld: %s", t->name, key->line,
                            fov == 0 ? "the fov is 0; give degrees, or leave it empty"
                                     : fwr_last_error());
        FWR_TRY(fwr_curve_add(curve, key->values[FWR_KEY_TIME] - t->zero, fov));
    }
    return FWR_OK;
}

/* A spreadsheet may take 1:30 for an hour and a half, and save it as 01:30:00. */
static void check_end(const table *t, double seconds) {
    for (const fwr_keyframe *key = t->first; seconds > 0 && key < t->end; key++) {
        if (key->values[FWR_KEY_TIME] > seconds + END_TOLERANCE) {
            fwr_warn(t->log, "%s, line %lld: its time is %g s, but the recording ends at %.1f s",
                     t->name, key->line, key->values[FWR_KEY_TIME], seconds);
            return;
        }
    }
}

static fwr_status make_path(table *t, fwr_projection projection, const fwr_stage *source,
                            fwr_view_path *path) {
    if (fwr_stage_source_info(source) && fwr_decoder_input_of(source) != FWR_DECODES_STREAM) {
        const fwr_decoder_extent extent = fwr_decoder_extent_of(source);

        t->zero = extent.zero;
        check_end(t, extent.seconds);
    }
    FWR_TRY(add_angles(t, FWR_KEY_YAW, &path->yaw));
    FWR_TRY(add_angles(t, FWR_KEY_PITCH, &path->pitch));
    FWR_TRY(add_angles(t, FWR_KEY_ROLL, &path->roll));
    return add_fovs(t, projection, &path->fov);
}

fwr_status fwr_keyframes_load(const char *file, fwr_projection projection, const fwr_stage *source,
                              const fwr_log *log, fwr_view_path *path) {
    fwr_bytes keyframes = {0};
    char *text;
    size_t size;

    FWR_TRY(fwr_file_read(file, MAX_FILE_SIZE, &text, &size));

    fwr_status status = fwr_keyframes_parse(text, size, file, log, &keyframes);
    if (status == FWR_OK) {
        table t = {file, log, (const fwr_keyframe *)keyframes.data,
                   (const fwr_keyframe *)(keyframes.data + keyframes.size), 0};

        status = make_path(&t, projection, source, path);
    }
    fwr_bytes_free(&keyframes);
    free(text);
    return status;
}
