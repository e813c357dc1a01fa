/* Default settings keep stitched real video within 40 dB of the lossless output. */
#include "job.h"

#include "base/arith.h"

typedef struct output {
    const char *name;
    const char *encoder; /* that the name picks, or with `named` that is asked for */
    bool named;
} output;

/* Moves those that this FFmpeg can write to the front, and returns how many they are. */
static int keep_writable(output *outputs, int count) {
    int kept = 0;

    for (int i = 0; i < count; i++) {
        if (can_write(outputs[i].name, outputs[i].encoder))
            outputs[kept++] = outputs[i];
        else
            assert_true(i > 0); /* the others are compared with it */
    }
    return kept;
}

/* Stitches once into every output, of which the first is lossless. */
static void stitch(const char *rig_name, int width, double seconds, const output *outputs,
                   int count) {
    const char *rig_path = test_shared(rig_name);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *lenses[2];
    fwr_rig *rig;

    assert_ok(fwr_rig_load(rig_path, NULL, &rig));
    for (int i = 0; i < FWR_COUNT(lenses); i++)
        lenses[i] = fwr_add_decoder(
            p, fwr_decoder_params(.url = fwr_rig_lens_file(rig, i), .duration = seconds));

    fwr_port *sphere = fwr_add_stitch(p, lenses, 2, fwr_stitch_params(.rig = rig, .width = width));
    fwr_rig_destroy(rig);
    for (int i = 0; i < count; i++)
        fwr_add_encoder(p, sphere,
                        fwr_encoder_params(.url = test_scratch(outputs[i].name),
                                           .codec = outputs[i].named ? outputs[i].encoder : NULL,
                                           .overwrite = true));
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_pipeline_finish(p, FWR_SECONDS(500)));
    fwr_pipeline_destroy(p);
}

static void compare(const output *outputs, int count, const char *format) {
    for (int i = 1; i < count; i++) {
        const double psnr =
            worst_psnr(test_scratch(outputs[i].name), test_scratch(outputs[0].name), format);
        print_message("%s, %s: %.1f dB in its worst frame\n", outputs[i].name, outputs[i].encoder,
                      psnr);
        assert_true(psnr >= 40);
    }
}

static void full_size_video_is_within_40_db(void **state) {
    output outputs[] = {{"lossless.y4m", "wrapped_avframe", false},
                        {"h264.mp4", "libx264", false},
                        {"hevc.mp4", "libx265", true}};
    const int count = keep_writable(outputs, FWR_COUNT(outputs));

    (void)state;
    stitch("samples/forest/dual.pto", 0, 0.2, outputs, count);
    compare(outputs, count, "yuv420p");
}

/* A small picture has the most detail in each pixel. */
static void small_video_is_within_40_db_with_every_default(void **state) {
    output outputs[] = {{"lossless.y4m", "wrapped_avframe", false},
                        {"h264.mp4", "libx264", false},
                        {"hevc.mp4", "libx265", true},
                        {"vp9.webm", "libvpx-vp9", false},
                        {"av1.mp4", "libaom-av1", true},
                        {"mpeg2.mxf", "mpeg2video", false},
                        {"prores.mov", "prores", true}};
    const int count = keep_writable(outputs, FWR_COUNT(outputs));

    (void)state;
    stitch("samples/forest/dual.pto", 1280, 0.2, outputs, count);
    compare(outputs, count, "yuv420p");
}

static void still_is_within_40_db(void **state) {
    output outputs[] = {{"lossless.mkv", "ffv1", true}, {"still.jpg", "mjpeg", false}};
    const int count = keep_writable(outputs, FWR_COUNT(outputs));

    (void)state;
    stitch("samples/forest/rig.pto", 0, 0, outputs, count);
    compare(outputs, count, "rgb24");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_size_video_is_within_40_db),
        cmocka_unit_test(small_video_is_within_40_db_with_every_default),
        cmocka_unit_test(still_is_within_40_db),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
