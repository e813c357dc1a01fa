/* Chooses the parsers for a file by its content. */
#include "media/telemetry/read.h"

#include "base/arith.h"
#include "camera/file_name.h"
#include "camera/gcsv.h"
#include "camera/gpmf.h"
#include "camera/insta360.h"
#include "media/metadata/exif.h"
#include "media/metadata/still_read.h"
#include "media/telemetry/mp4.h"

#include <string.h>

enum {
    JPEG_HEAD_SIZE = 256 << 10 /* EXIF is among the first segments, which have 64 KB at most */
};

static fwr_status read_photograph(fwr_file_view *file, fwr_telemetry *t) {
    const uint8_t *magic = fwr_view_bytes(&file->whole, 0, 2);
    const size_t size = (size_t)FWR_MIN(file->whole.size, JPEG_HEAD_SIZE);
    const uint8_t *head =
        magic && !memcmp(magic, "\xff\xd8", 2) ? fwr_view_bytes(&file->whole, 0, size) : NULL;
    fwr_exif_camera camera = {0};

    if (!head)
        return FWR_OK;

    fwr_side_data *still = fwr_side_data_create();
    fwr_status status = still ? fwr_still_read_metadata(head, size, still) : fwr_out_of_memory();
    if (status == FWR_OK)
        status = fwr_exif_read_camera(&still->exif, &camera);
    fwr_side_data_replace(&still, NULL);

    fwr_label_set(&t->make, camera.make, sizeof camera.make);
    fwr_label_set(&t->model, camera.model, sizeof camera.model);
    fwr_label_set(&t->serial_number, camera.serial_number, sizeof camera.serial_number);
    return status;
}

static fwr_status parse(fwr_file_view *file, fwr_telemetry *t, fwr_video_tracks *tracks) {
    if (fwr_has_extension(file->path, ".gcsv") || fwr_gcsv_detect(&file->whole))
        return fwr_gcsv_read(t, &file->whole, file->path);
    if (fwr_gpmf_read_dump(t, &file->whole))
        return FWR_OK;

    *tracks = fwr_mp4_video_tracks(file);
    if (!fwr_insta360_read(t, &file->whole))
        fwr_mp4_read_telemetry(file, t);
    return read_photograph(file, t);
}

static fwr_status read_file(const char *path, fwr_telemetry *t, fwr_video_tracks *tracks) {
    fwr_file_view file = {0};

    *tracks = (fwr_video_tracks){0};
    if (fwr_path_is_standard(path) || !fwr_is_regular_file(path))
        return FWR_OK;

    fwr_status status = fwr_file_view_open(&file, path);
    if (status == FWR_OK)
        status = parse(&file, t, tracks);
    fwr_file_view_close(&file);

    /* To a parser, a failed read looks like a fault of the file. */
    FWR_TRY(fwr_first_error_status(&file.error));
    FWR_TRY(status);
    fwr_recognize_camera(t, path, *tracks);
    return fwr_telemetry_finish(t);
}

fwr_status fwr_read_telemetry(const char *path, fwr_telemetry *t) {
    fwr_video_tracks tracks;

    return read_file(path, t, &tracks);
}

fwr_status fwr_identify_camera(const char *path, fwr_camera_model *model) {
    fwr_video_tracks tracks;
    fwr_telemetry *t;

    *model = (fwr_camera_model){0};
    FWR_TRY(fwr_telemetry_create(0, &t));

    const fwr_status status = read_file(path, t, &tracks);
    if (status == FWR_OK)
        *model = fwr_camera_model_of(t, tracks);
    fwr_telemetry_destroy(t);
    return status == FWR_ERR_MEMORY ? status : FWR_OK;
}
