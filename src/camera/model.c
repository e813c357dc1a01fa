/* Decides from a file's metadata, name and tracks which camera made it, and in which mode. */
#include "camera/model.h"

#include "base/arith.h"
#include "camera/file_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of each of the two tracks of a .360: 3K and 5.6K on the MAX, and 8K on the MAX2. */
static const struct { int width, height; } eac_sizes[] = {{2272, 736}, {4096, 1344}, {5952, 1920}};

static bool make_is(const fwr_telemetry *t, const char *make) {
    return strcasestr(t->make.text, make) != NULL;
}

static bool model_has(const fwr_telemetry *t, const char *part) {
    return strcasestr(t->model.text, part) != NULL;
}

static bool has_eac_tracks(const char *path, fwr_video_tracks tracks) {
    bool known_size = false;

    for (int i = 0; i < FWR_COUNT(eac_sizes); i++)
        known_size |= tracks.width == eac_sizes[i].width && tracks.height == eac_sizes[i].height;
    return tracks.count == 2 && (known_size || fwr_has_extension(path, ".360"));
}

static void guess_from_file(fwr_telemetry *t, const char *path, fwr_video_tracks tracks) {
    if (has_eac_tracks(path, tracks)) {
        t->projection = FWR_RECORDED_EAC;
        fwr_label_set(&t->make, "GoPro", SIZE_MAX);
        fwr_label_set(&t->model, "MAX", SIZE_MAX);
    } else if (fwr_has_extension(path, ".insv") || fwr_has_extension(path, ".insp")) {
        /* The second lens's file has no trailer in any case. */
        if (strcmp(t->format, "Insta360") != 0 && !fwr_is_second_lens_file(path))
            fwr_telemetry_note_damage(t, "it has no Insta360 trailer, so it was cut short or "
                                         "rewritten");
        fwr_label_set(&t->make, "Insta360", SIZE_MAX);
    } else if (fwr_has_extension(path, ".osv")) {
        fwr_label_set(&t->make, "DJI", SIZE_MAX);
        fwr_label_set(&t->model, "Osmo 360", SIZE_MAX);
    } else if (fwr_is_fusion_file(path) && !t->model.text[0]) {
        fwr_label_set(&t->make, "GoPro", SIZE_MAX);
        fwr_label_set(&t->model, "Fusion", SIZE_MAX);
    }
}

static bool is_gear_360(const fwr_telemetry *t) {
    return model_has(t, "SM-C200") || model_has(t, "SM-R210");
}

/* A Fusion's picture is a little wider than it is high. */
static bool has_room_for_one_circle(fwr_video_tracks tracks) {
    return tracks.count == 1 && 4 * abs(tracks.width - tracks.height) < tracks.height;
}

/* Single-lens modes give 16:9 or 4:3, and a still's shape is not known here. */
static bool shows_fisheyes(const fwr_telemetry *t, fwr_video_tracks tracks) {
    const bool square = tracks.width == tracks.height,
               double_wide = tracks.width == 2 * tracks.height;

    if (make_is(t, "Insta360"))
        return t->lens_count != 1 && (square || double_wide || tracks.height == 2 * tracks.width);
    if (make_is(t, "DJI"))
        return model_has(t, "360") &&
               ((square && tracks.count == 2) || (double_wide && tracks.count));
    if (model_has(t, "THETA"))
        return square || double_wide || tracks.width * 9 == tracks.height * 16;
    if (make_is(t, "GoPro"))
        return model_has(t, "Fusion") && (!tracks.count || has_room_for_one_circle(tracks));
    return is_gear_360(t) && double_wide;
}

static void name_camera(fwr_telemetry *t) {
    const char *make = t->make.text, *model = t->model.text;
    char name[3 * sizeof(fwr_label)], first_word[sizeof(fwr_label)];

    /* EXIF has makes such as "RICOH IMAGING COMPANY", and models that repeat the make. */
    snprintf(first_word, sizeof first_word, "%.*s", (int)strcspn(make, " "), make);
    if (is_gear_360(t))
        snprintf(name, sizeof name, "Samsung Gear 360 (%s)", model);
    else if (model[0] && strcasestr(model, first_word))
        snprintf(name, sizeof name, "%s", model);
    else
        snprintf(name, sizeof name, "%s %s", make, model);
    fwr_label_set(&t->camera, name, sizeof name);
}

void fwr_recognize_camera(fwr_telemetry *t, const char *path, fwr_video_tracks tracks) {
    if (!t->is_log)
        guess_from_file(t, path, tracks);
    name_camera(t);

    /* A proxy or an export keeps the header of its .360, but is two circles or a sphere. */
    if (tracks.count == 1 && tracks.width == 2 * tracks.height)
        t->projection = FWR_RECORDED_UNKNOWN;

    /* A HERO may have a fisheye in place of its lens, which its metadata cannot know. */
    if (t->projection == FWR_RECORDED_FLAT && !model_has(t, "MAX"))
        t->projection = FWR_RECORDED_UNKNOWN;
    if (t->projection == FWR_RECORDED_UNKNOWN && !t->is_log && shows_fisheyes(t, tracks))
        t->projection = FWR_RECORDED_FISHEYE;
}

/* A field of view is a start for alignment, which needs it within about 10 degrees. */
static const struct {
    const char *key, *name;
    double fov;
} kinds[] = {
    [FWR_CAMERA_INSTA360] = {"insta360", "Insta360", 200},
    [FWR_CAMERA_MAX] = {"gopro-max", "GoPro MAX", 0},
    [FWR_CAMERA_FUSION] = {"gopro-fusion", "GoPro Fusion", 190},
    [FWR_CAMERA_OSMO_360] = {"dji-osmo-360", "DJI Osmo 360", 195},
    [FWR_CAMERA_THETA] = {"ricoh-theta", "Ricoh Theta", 200},
    [FWR_CAMERA_GEAR_360] = {"gear-360", "Samsung Gear 360", 195},
    [FWR_CAMERA_DUAL_FISHEYE] = {"dual-fisheye", "", FWR_USUAL_FISHEYE_FOV},
    [FWR_CAMERA_EQUIRECT] = {"equirect", "", 0},
    [FWR_CAMERA_CUBEMAP] = {"cubemap", "", 0},
    [FWR_CAMERA_V360_CUBEMAP] = {"c3x2", "", 0},
};

fwr_status fwr_camera_kind_named(const char *name, fwr_camera_kind *kind) {
    char keys[256] = "";

    for (int i = FWR_CAMERA_UNKNOWN + 1; i < FWR_COUNT(kinds); i++) {
        const size_t length = strlen(keys);

        *kind = (fwr_camera_kind)i;
        if (strcmp(name, kinds[i].key) == 0)
            return FWR_OK;
        snprintf(keys + length, sizeof keys - length, "%s%s",
                 length == 0                ? ""
                 : i + 1 < FWR_COUNT(kinds) ? ", "
                                            : " or ",
                 kinds[i].key);
    }
    return fwr_fail(FWR_ERR_USAGE, "there is no camera '%.40s'; name %s", name, keys);
}

static fwr_camera_kind kind_of(const fwr_telemetry *t) {
    if (t->projection != FWR_RECORDED_FISHEYE)
        return t->projection == FWR_RECORDED_EAC ? FWR_CAMERA_MAX : FWR_CAMERA_UNKNOWN;
    return make_is(t, "Insta360")  ? FWR_CAMERA_INSTA360
           : make_is(t, "DJI")     ? FWR_CAMERA_OSMO_360
           : model_has(t, "THETA") ? FWR_CAMERA_THETA
           : make_is(t, "GoPro")   ? FWR_CAMERA_FUSION
                                   : FWR_CAMERA_GEAR_360;
}

fwr_camera_model fwr_camera_model_of(const fwr_telemetry *t, fwr_video_tracks tracks) {
    fwr_camera_model model = {.kind = kind_of(t), .name = t->camera, .projection = t->projection};

    model.serial_number = t->serial_number;
    memcpy(model.damage, t->damage, sizeof model.damage);
    if (t->projection != FWR_RECORDED_FISHEYE)
        return model;

    model.one_lens = tracks.count ? has_room_for_one_circle(tracks) : make_is(t, "GoPro");
    model.fov = kinds[model.kind].fov;
    model.reversed = model.kind == FWR_CAMERA_OSMO_360 || (t->reversed_tracks && tracks.count == 2);
    model.calibrated = t->lens_count == 2;
    memcpy(model.lenses, t->lenses, sizeof model.lenses);
    return model;
}

void fwr_camera_model_override(fwr_camera_model *model, fwr_camera_kind kind) {
    const double fov = kinds[kind].fov;

    if (model->kind == kind)
        return;
    *model = (fwr_camera_model){.kind = kind,
                                .serial_number = model->serial_number,
                                .projection = fov > 0                  ? FWR_RECORDED_FISHEYE
                                              : kind == FWR_CAMERA_MAX ? FWR_RECORDED_EAC
                                                                       : FWR_RECORDED_UNKNOWN,
                                .fov = fov,
                                .one_lens = fov > 0 && model->one_lens,
                                .reversed = kind == FWR_CAMERA_OSMO_360};
    fwr_label_set(&model->name, kinds[kind].name, SIZE_MAX);
}
