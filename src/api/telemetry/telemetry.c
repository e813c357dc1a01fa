/* The public functions that read and describe telemetry. */
#include "camera/telemetry.h"

#include "base/os/path.h"
#include "base/params.h"
#include "media/decode/probe.h"
#include "media/telemetry/read.h"

static fwr_status read_url(const char *url, fwr_telemetry *t) {
    fwr_file_info video = {.struct_size = sizeof video};

    if (fwr_path_is_pipe(url))
        return FWR_OK;

    /* An image sequence has none, but the decoder knows best what is wrong with any other name. */
    if (!fwr_is_regular_file(url))
        return fwr_describe_file(url, &video);
    FWR_TRY(fwr_read_telemetry(url, t));

    /* A sphere keeps the name of its camera, whether that or a program stitched it. */
    if (t->projection == FWR_RECORDED_FISHEYE && fwr_describe_file(url, &video) == FWR_OK &&
        video.spherical)
        t->projection = FWR_RECORDED_UNKNOWN;
    return FWR_OK;
}

fwr_status fwr_telemetry_read(const fwr_telemetry_params *given, fwr_telemetry **telemetry) {
    fwr_telemetry_params params;
    fwr_telemetry *t;

    if (!telemetry)
        return fwr_fail(FWR_ERR_USAGE, "fwr_telemetry_read() needs a pointer for the result");
    *telemetry = NULL;
    FWR_TRY(FWR_READ_PARAMS(&params, given));
    if (!params.url)
        return fwr_fail(FWR_ERR_USAGE, "reading telemetry needs a file; set .url");
    FWR_TRY(fwr_telemetry_create(params.max_memory ? params.max_memory : FWR_TELEMETRY_MEMORY, &t));

    const fwr_status status = read_url(params.url, t);
    if (status == FWR_OK)
        *telemetry = t;
    else
        fwr_telemetry_destroy(t);
    return status;
}

static fwr_status check(const fwr_telemetry *t) {
    if (!t)
        return fwr_fail(FWR_ERR_USAGE, "the telemetry is NULL; read it with fwr_telemetry_read()");
    return FWR_OK;
}

fwr_status fwr_telemetry_describe(const fwr_telemetry *t, fwr_telemetry_info *info) {
    static const char *const projections[] = {[FWR_RECORDED_UNKNOWN] = "",
                                              [FWR_RECORDED_FISHEYE] = "fisheye",
                                              [FWR_RECORDED_EAC] = "equi-angular cubemap",
                                              [FWR_RECORDED_FLAT] = "flat"};

    FWR_TRY(check(t));

    const fwr_telemetry_info ours = {.format = t->format,
                                     .camera = t->camera.text,
                                     .serial_number = t->serial_number.text,
                                     .firmware = t->firmware.text,
                                     .color_profile = t->color_profile.text,
                                     .imu_orientation = t->imu_orientation.text,
                                     .damage = t->damage,
                                     .projection_name = projections[t->projection],
                                     .readout_time = t->readout_time,
                                     .projection = t->projection,
                                     .lenses = t->lens_count,
                                     .is_log = t->is_log};
    return fwr_params_write(info, &ours, sizeof ours);
}

fwr_status fwr_telemetry_describe_lens(const fwr_telemetry *t, int lens,
                                       fwr_lens_calibration *calibration) {
    FWR_TRY(check(t));
    if (lens < 0 || lens >= t->lens_count)
        return fwr_fail(FWR_ERR_USAGE,
                        "the telemetry has no lens of index %d; it has the calibration of %d", lens,
                        t->lens_count);

    const fwr_lens_calibration ours = {.model = t->lenses[lens].model,
                                       .parameters = t->lenses[lens].parameters,
                                       .parameter_count = t->lenses[lens].count};
    return fwr_params_write(calibration, &ours, sizeof ours);
}

fwr_status fwr_telemetry_describe_series(const fwr_telemetry *t, fwr_series_kind kind,
                                         fwr_series *series) {
    FWR_TRY(check(t));
    if ((unsigned)kind >= FWR_SERIES_KINDS)
        return fwr_fail(FWR_END, "there are only %d kinds of series", FWR_SERIES_KINDS);

    fwr_series ours = {.name = fwr_series_name(kind),
                       .rows = t->series[kind].rows,
                       .count = t->series[kind].count,
                       .stride = fwr_series_stride(kind)};
    if (ours.count > 1)
        ours.rate =
            (double)(ours.count - 1) / (*fwr_telemetry_row(t, kind, ours.count - 1) - ours.rows[0]);
    return fwr_params_write(series, &ours, sizeof ours);
}
