/* frameweir info: what works on this machine, or what is in a file. */
#include "files.h"
#include "options.h"
#include "telemetry.h"
#include "verbs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct info_settings {
    bool json;
} info_settings;

static const option info_options[] = {
    {"json", NULL, "describe the file as JSON; not for a rig",
     .offset = offsetof(info_settings, json)},
    {0},
};

static void print_help(const option_group *groups) {
    fputs("Usage: frameweir info [[--json] FILE]\n"
          "Without a file, lists the devices, and tries each decoder and encoder on them.\n"
          "With one, describes that video, still, folder of images, IMU log (.gcsv) or\n"
          "rig (.pto), with its camera's calibration, motion and GPS data.\n",
          stdout);
    options_print(groups);
    fputs("\n"
          "Examples:\n"
          "  frameweir info\n"
          "  frameweir info camera.mp4\n"
          "  frameweir info --json VID_20270101_120000_00_001.insv\n"
          "  frameweir info rig.pto\n",
          stdout);
}

static exit_status print_decoders(fwr_device *device) {
    fwr_decoder_support *support = fwr_decoder_support(.name = NULL);
    fwr_status status;

    puts("  decoders:");
    for (int i = 0; (status = fwr_decoder_probe(device, i, support)) == FWR_OK; i++) {
        const char *method = support->nvdec ? "NVDEC" : support->software ? "software" : "no";

        if (!support->nvdec && support->reason[0])
            printf("    %-14s %s (%s)\n", support->name, method, support->reason);
        else
            printf("    %-14s %s\n", support->name, method);
    }
    return report_call(status == FWR_END ? FWR_OK : status);
}

static void print_encoders(fwr_device *device) {
    const char *name;

    puts("  encoders:");
    for (int i = 0; (name = fwr_encoder_name(i)); i++) {
        if (fwr_encoder_probe(device, name) == FWR_OK)
            printf("    %-14s yes\n", name);
        else
            printf("    %-14s no (%s)\n", name, fwr_last_error());
    }
}

static exit_status print_open_device(fwr_device *device) {
    fwr_device_info *info = fwr_device_info(.index = 0);

    TRY(report_call(fwr_device_describe(device, info)));
    printf("\n%s: %s\n", info->id, info->name);
    printf("  memory: %.1f GB%s\n", (double)info->memory / (1 << 30),
           info->integrated ? ", shared with the host" : "");
    if (info->kind == FWR_DEVICE_CUDA)
        printf("  compute capability: %d.%d\n  copy engines: %d\n", info->compute_capability / 10,
               info->compute_capability % 10, info->copy_engines);
    else
        printf("  threads: %d\n  copy engines: none needed\n", info->threads);

    TRY(print_decoders(device));
    print_encoders(device);
    return EXIT_DONE;
}

static exit_status print_device(fwr_device_kind kind, int index) {
    fwr_device *device;

    /* One GPU that is busy or broken says nothing about the others. */
    const fwr_status opened =
        fwr_device_open(fwr_device_params(.kind = kind, .index = index), &device);
    if (opened != FWR_OK && kind == FWR_DEVICE_CUDA) {
        printf("\ncuda:%d: does not open (%s)\n", index, fwr_last_error());
        return EXIT_DONE;
    }
    TRY(report_call(opened));

    const exit_status status = print_open_device(device);
    fwr_device_close(device);
    return status;
}

static exit_status print_machine(void) {
    printf("frameweir %s\n", fwr_version());

    const int gpus = fwr_cuda_device_count();
    if (gpus == 0)
        printf("\ncuda: none (%s)\n", fwr_last_error());
    for (int i = 0; i < gpus; i++)
        TRY(print_device(FWR_DEVICE_CUDA, i));
    return print_device(FWR_DEVICE_CPU, 0);
}

static void print_lens_file(const char *file) {
    const bool found = !files_read_error(file);
    char shown[4096];

    snprintf(shown, sizeof shown, "%s", file);
    fwr_redact(shown, sizeof shown, true);
    fwr_make_printable(shown, false);
    printf("  file: %s%s\n", shown, found ? "" : " (not found)");
}

static exit_status print_lenses(const fwr_rig *rig) {
    fwr_rig_info *info = fwr_rig_info(.line = 0);

    TRY(report_call(fwr_rig_describe(rig, FWR_RIG_PANORAMA, info)));
    printf("panorama: %dx%d %s, %g degrees wide\n", info->width, info->height, info->projection,
           info->fov);
    printf("lenses: %d\n", fwr_rig_lens_count(rig));

    for (int lens = 0; lens < fwr_rig_lens_count(rig); lens++) {
        const char *file = fwr_rig_lens_file(rig, lens);

        TRY(report_call(fwr_rig_describe(rig, lens, info)));
        printf("image %d: %dx%d %s, %g degrees wide\n", lens + 1, info->width, info->height,
               info->projection, info->fov);
        printf("  yaw %g, pitch %g, roll %g\n", info->yaw, info->pitch, info->roll);
        if (info->masks)
            printf("  masks: %d\n", info->masks);
        if (file)
            print_lens_file(file);
    }
    return EXIT_DONE;
}

static exit_status print_rig(const char *path) {
    const fwr_log log = report_log(false);
    fwr_rig *rig;

    TRY(report_call(fwr_rig_load(path, &log, &rig)));

    const exit_status status = print_lenses(rig);
    fwr_rig_destroy(rig);
    return status;
}

static const char *matrix_name(fwr_matrix matrix) {
    switch (matrix) {
    case FWR_BT601:
        return "BT.601, ";
    case FWR_BT709:
        return "BT.709, ";
    case FWR_BT2020:
        return "BT.2020, ";
    default:
        return "";
    }
}

static exit_status print_media(const char *url) {
    fwr_file_info *info = fwr_file_info(.width = 0);

    TRY(report_call(fwr_file_describe(url, info)));
    printf("container: %s\ncodec: %s\n", info->container, info->codec);
    printf("size: %dx%d\n", info->width, info->height);
    printf("pixels: %s, %s%s range\n", info->stored_format, matrix_name(info->color.matrix),
           info->color.range == FWR_RANGE_LIMITED ? "limited" : "full");
    if (info->frame_count > 0)
        printf("frames: %s%lld\n", info->frame_count_exact ? "" : "about ",
               (long long)info->frame_count);
    if (info->frame_count != 1 && info->frame_rate.den > 0)
        printf("frame rate: %.5g (%d/%d)\n", (double)info->frame_rate.num / info->frame_rate.den,
               info->frame_rate.num, info->frame_rate.den);
    if (info->frame_count != 1 && info->duration > 0)
        printf("duration: %.3f s\n", info->duration);
    if (info->tracks > 1)
        printf("video tracks: %d\n", info->tracks);
    if (info->rotation)
        printf("rotation: %d degrees clockwise\n", info->rotation);
    if (info->spherical)
        puts("projection: equirectangular");
    if (info->sound_codec[0])
        printf("sound: %s, %d channel%s at %d Hz\n", info->sound_codec, info->sound_channels,
               info->sound_channels == 1 ? "" : "s", info->sound_rate);
    if (info->capture_time[0])
        printf("captured: %s\n", info->capture_time);
    if (info->has_place)
        printf("place: %.5f, %.5f\n", info->latitude, info->longitude);
    return EXIT_DONE;
}

static exit_status print_recording(const char *url, const fwr_telemetry *telemetry) {
    fwr_telemetry_info *info = fwr_telemetry_info(.lenses = 0);

    TRY(report_call(fwr_telemetry_describe(telemetry, info)));
    if (!info->is_log)
        TRY(print_media(url));
    if (info->damage[0])
        report("warning: %s: %s; the rest is shown", url, info->damage);
    return telemetry_print(telemetry, info);
}

static exit_status print_text(const char *url) {
    fwr_telemetry *telemetry;

    TRY(report_call(fwr_telemetry_read(fwr_telemetry_params(.url = url), &telemetry)));

    const exit_status status = print_recording(url, telemetry);
    fwr_telemetry_destroy(telemetry);
    return status;
}

static exit_status print_json(const char *url) {
    char *json = fwr_file_describe_json(url);

    if (!json)
        return report_failure("%s", fwr_last_error());
    puts(json);
    fwr_free(json);
    return EXIT_DONE;
}

static exit_status print_info(const word_list *files, bool json) {
    if (files->count == 0)
        return json ? report_usage("--json describes a file; name one") : print_machine();
    if (files->count > 1)
        return report_usage("info describes one file, but got %d; run it for each", files->count);

    const char *path = files->items[0], *extension = strrchr(path, '.');
    const bool rig =
        extension && (!strcasecmp(extension, ".pto") || !strcasecmp(extension, ".pts"));

    if (rig)
        return json ? report_usage("--json does not describe a rig; leave it out")
                    : print_rig(path);
    return json ? print_json(path) : print_text(path);
}

exit_status verb_info(char **words) {
    info_settings settings = {0};
    option_group groups[] = {{"Options", info_options, .settings = &settings}, {0}};
    word_list files = {0};

    if (options_ask_for_help(words)) {
        print_help(groups);
        return EXIT_DONE;
    }

    exit_status status = options_read(groups, words, &files);
    if (status == EXIT_DONE)
        status = print_info(&files, settings.json);
    free(files.items);
    return status;
}
