/* <frameweir/camera.h>: the inputs of each lens, their offsets, the bit depth, and refusals. */
#include "base/os/clock.h"
#include "cli/clips.h"
#include "cli/command.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FFMPEG "ffmpeg -v error -nostdin "
#define STITCH "frameweir stitch $DEVICE --align off "
#define CLOSE 50 /* decibels; a view that is one degree off has less */

#define assert_fails(call, status, part)         \
    do {                                         \
        assert_status(call, status);             \
        assert_contains(fwr_last_error(), part); \
    } while (0)

static const char *logged;
static const fwr_log test_log = {test_append_line, &logged};

static int make_inputs(void **state) {
    (void)state;
    clip_write("front.y4m", CLIP_FRONT_LENS, 128, 128, 4);
    clip_write("back.y4m", CLIP_BACK_LENS, 128, 128, 4);
    clip_write("dual.y4m", CLIP_BOTH_LENSES, 256, 128, 4);
    clip_write("noise.y4m", CLIP_NOISE, 32, 32, 20);
    clip_write("other.y4m", CLIP_NOISE, 32, 32, 20);
    test_write_text("pair.pto", "p f2 w256 h128 v360\n"
                                "i w64 h64 f2 v200 S0,64,0,64 n\"front.y4m\"\n"
                                "i w64 h64 f2 v=0 y180 S0,64,0,64 n\"back.y4m\"\n");
    test_write_text("three.pto", "p f2 w64 h32 v360\n"
                                 "i w64 h64 f2 v200 n\"front.y4m\"\n"
                                 "i w64 h64 f2 v=0 y120 n\"back.y4m\"\n"
                                 "i w64 h64 f2 v=0 y240 n\"front.y4m\"\n");
    return 0;
}

/* The library is given the same relative names as the command. */
static int enter_scratch(void **state) {
    char *build = realpath(test_built(""), NULL);

    setenv("FWR_TEST_BUILD", build, 1);
    free(build);
    return make_inputs(state) || chdir(test_scratch(""));
}

static fwr_camera *open_camera(const fwr_camera_params *params) {
    fwr_camera *camera;

    assert_ok(fwr_camera_open(params, &camera));
    return camera;
}

static fwr_camera *open_fisheye(const char *const *inputs) {
    return open_camera(fwr_camera_params(.inputs = inputs, .fov = CLIP_FOV));
}

static fwr_pipeline *create_pipeline(void) {
    logged = "";
    return fwr_pipeline_create(test_device(), fwr_pipeline_params(.log = test_log));
}

static fwr_port *add_unaligned(fwr_pipeline *p, fwr_camera *camera) {
    return fwr_add_camera(p, camera, fwr_camera_stitch_params(.align = FWR_ALIGN_OFF));
}

static void run_and_destroy(fwr_pipeline *p) {
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_pipeline_wait(p, FWR_SECONDS(60)));
    fwr_pipeline_destroy(p);
}

/* Closes the camera before the pipeline starts, which must not need it. */
static void stitch_and_close(fwr_camera *camera, const char *output) {
    fwr_pipeline *p = create_pipeline();

    fwr_add_encoder(p, add_unaligned(p, camera), fwr_encoder_params(.url = output));
    fwr_camera_close(camera);
    run_and_destroy(p);
}

static fwr_camera_input_info input_info(const fwr_camera *camera, int input) {
    fwr_camera_input_info *info = fwr_camera_input_info(.url = NULL);

    assert_ok(fwr_camera_describe_input(camera, input, info));
    return *info;
}

static void assert_lens_urls(const char *const *inputs, int input_count, const char *const *urls) {
    fwr_camera *camera = open_camera(fwr_camera_params(.inputs = inputs, .rig_file = "three.pto"));
    fwr_camera_info *info = fwr_camera_info(.inputs = 0);

    assert_ok(fwr_camera_describe(camera, info));
    assert_int_equal(info->inputs, input_count);
    assert_int_equal(info->lenses, 3);
    assert_int_equal(fwr_rig_lens_count(info->rig), 3);
    for (int lens = 0; lens < 3; lens++)
        assert_string_equal(info->lens_urls[lens], urls[lens]);
    fwr_camera_close(camera);
}

static void lenses_take_an_input_each_or_one_for_each_file_or_the_rigs_own(void **state) {
    (void)state;
    assert_lens_urls(LIST("a", "b", "c"), 3, LIST("a", "b", "c"));
    assert_lens_urls(LIST("a", "b"), 2, LIST("a", "b", "a"));
    assert_lens_urls(NULL, 2, LIST("front.y4m", "back.y4m", "front.y4m"));
}

static void every_layout_of_two_lenses_gives_the_same_scene(void **state) {
    (void)state;
    must(FFMPEG "-i front.y4m -i back.y4m -map 0 -map 1 -c:v ffv1 tracks.mkv && " FFMPEG
                "-i front.y4m -i back.y4m -lavfi vstack tall.y4m");

    const struct {
        const fwr_camera_params *params;
        const char *notice;
    } cases[] = {
        {fwr_camera_params(.inputs = LIST("dual.y4m"), .fov = CLIP_FOV), ""},
        {fwr_camera_params(.inputs = LIST("dual.y4m", "./dual.y4m"), .fov = CLIP_FOV), ""},
        {fwr_camera_params(.inputs = LIST("front.y4m", "back.y4m"), .fov = CLIP_FOV), ""},
        {fwr_camera_params(.inputs = LIST("tall.y4m"), .fov = CLIP_FOV), "one above the other"},
        {fwr_camera_params(.inputs = LIST("tracks.mkv"), .fov = CLIP_FOV), "a lens from each"},
        {fwr_camera_params(.inputs = LIST("tracks.mkv"), .rig_file = "pair.pto"),
         "a lens from each"},
        {fwr_camera_params(.rig_file = "pair.pto"), ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *output = test_text("layout%zu.y4m", i);

        stitch_and_close(open_camera(cases[i].params), output);
        assert_contains(logged, cases[i].notice);
        assert_true(clip_psnr_to_scene(output, 0, 0, 0) > CLOSE);
    }
}

static void range_offset_and_continuation_give_the_commands_bytes(void **state) {
    char first[] = "noise.y4m", continuation[] = "other.y4m";
    fwr_camera *camera =
        open_camera(fwr_camera_params(.inputs = LIST(first, "other.y4m"), .fov = CLIP_FOV,
                                      .decoder = fwr_decoder_params(.start = 0.08)));

    (void)state;
    assert_ok(fwr_camera_set_then(camera, 0, LIST(continuation)));
    assert_ok(fwr_camera_set_offset(camera, 1, 0.4));
    first[0] = continuation[0] = '?'; /* the camera has copies */
    stitch_and_close(camera, "library.y4m");

    /* The second input's 20 frames end first, and only if the first input is continued. */
    assert_int_equal(count_frames("library.y4m"), 18);
    must(STITCH "--dual-fisheye 200 noise.y4m --then other.y4m other.y4m --offset 2=0.4 "
                "--start 0.08 -o - | cmp - library.y4m");
}

static void audio_gives_the_offsets_that_were_not_set(void **state) {
    (void)state;
    must(FFMPEG "-f lavfi -i anoisesrc=d=3:r=16000:seed=1,tremolo=f=1.3:d=1 street.wav && " FFMPEG
                "-i noise.y4m -i street.wav -c:v ffv1 -c:a pcm_s16le early.mkv && " FFMPEG
                "-i noise.y4m -ss 0.25 -i street.wav -c:v ffv1 -c:a pcm_s16le late.mkv");
    fwr_camera *camera =
        open_camera(fwr_camera_params(.inputs = LIST("early.mkv", "late.mkv", "noise.y4m"),
                                      .rig_file = "three.pto"));

    assert_fails(fwr_camera_sync_audio(camera), FWR_ERR_INPUT, "noise.y4m has no");
    assert_true(input_info(camera, 1).offset_measured);
    assert_true(fabs(input_info(camera, 1).offset - 0.25) < 0.005);
    assert_false(input_info(camera, 2).offset_known);

    assert_ok(fwr_camera_set_offset(camera, 2, -1));
    assert_ok(fwr_camera_sync_audio(camera));
    assert_true(input_info(camera, 2).offset_known && input_info(camera, 2).offset == -1);
    assert_false(input_info(camera, 2).offset_measured);
    fwr_camera_close(camera);
}

static void file_that_is_given_twice_has_one_offset_and_one_continuation(void **state) {
    fwr_camera *camera =
        open_camera(fwr_camera_params(.inputs = LIST("front.y4m", "back.y4m", "./back.y4m"),
                                      .rig_file = "three.pto"));

    (void)state;
    assert_ok(fwr_camera_set_offset(camera, 2, 1));
    assert_ok(fwr_camera_set_offset(camera, 2, 2));
    assert_true(input_info(camera, 1).offset == 2);
    assert_fails(fwr_camera_set_offset(camera, 1, 1), FWR_ERR_USAGE, "inputs 2 and 3 are one file");
    assert_ok(fwr_camera_set_offset(camera, 1, 2));

    assert_ok(fwr_camera_set_then(camera, 1, LIST("noise.y4m")));
    assert_ok(fwr_camera_set_then(camera, 2, LIST("./noise.y4m")));
    assert_fails(fwr_camera_set_then(camera, 2, LIST("other.y4m")), FWR_ERR_USAGE, "one file");
    fwr_camera_close(camera);
}

static fwr_pixel_format format_for(const char *input, const fwr_encoder_params *encoder,
                                   fwr_pixel_format wanted) {
    const fwr_encoder_params *const encoders[] = {fwr_encoder_params(.url = "a.mp4"), encoder,
                                                  NULL};
    fwr_camera *camera = open_fisheye(LIST(input));
    fwr_pipeline *p = create_pipeline();
    fwr_port_info *info = fwr_port_info(.width = 0);

    fwr_port *port =
        fwr_add_camera(p, camera,
                       fwr_camera_stitch_params(.stitch = fwr_stitch_params(.format = wanted),
                                                .encoders = encoders, .align = FWR_ALIGN_OFF));
    assert_ok(fwr_port_describe(port, info));
    fwr_pipeline_destroy(p);
    fwr_camera_close(camera);
    return info->format;
}

static void ten_bits_are_kept_if_the_input_and_an_encoder_have_them(void **state) {
    const fwr_encoder_params *hevc = fwr_encoder_params(.codec = "hevc");
    const fwr_encoder_params *high10 = fwr_encoder_params(.options = LIST("pix_fmt=yuv420p10le"));
    const fwr_encoder_params *main8 =
        fwr_encoder_params(.codec = "hevc", .options = LIST("pix_fmt=p010", "pix_fmt=yuv420p"));

    (void)state;
    must(FFMPEG "-i dual.y4m -pix_fmt yuv420p10le -c:v ffv1 deep.mkv");
    assert_int_equal(format_for("deep.mkv", hevc, 0), FWR_P010);
    assert_int_equal(format_for("deep.mkv", high10, 0), FWR_P010);
    assert_int_equal(format_for("deep.mkv", main8, 0), FWR_NV12);
    assert_int_equal(format_for("deep.mkv", NULL, 0), FWR_NV12);
    assert_int_equal(format_for("deep.mkv", hevc, FWR_RGBA), FWR_RGBA);
    assert_int_equal(format_for("dual.y4m", hevc, 0), FWR_I420);
}

static void write_part(int number, const char *path) {
    fwr_camera *camera =
        open_camera(fwr_camera_params(.inputs = LIST("noise.y4m", "other.y4m"), .fov = CLIP_FOV,
                                      .decoder = fwr_decoder_params(.in_parts = true)));
    fwr_camera_info *info = fwr_camera_info(.inputs = 0);
    fwr_pipeline *p = create_pipeline();

    assert_ok(fwr_camera_describe(camera, info));
    assert_null(info->rig);

    fwr_port *sphere = add_unaligned(p, camera);
    assert_ok(fwr_camera_describe(camera, info));
    assert_non_null(info->rig);
    fwr_add_part(p, sphere, fwr_part_params(.number = number, .count = 2, .rig = info->rig),
                 fwr_encoder_params(.url = path, .codec = "ffv1"));
    fwr_camera_close(camera);
    run_and_destroy(p);
}

static void parts_of_a_camera_join_to_the_frames_of_one_run(void **state) {
    (void)state;
    write_part(1, "1.mkv");
    write_part(2, "2.mkv");
    assert_ok(fwr_join(fwr_join_params(.parts = LIST("1.mkv", "2.mkv"), .url = "joined.mkv")));

    must(STITCH "--dual-fisheye 200 noise.y4m other.y4m --codec ffv1 -o whole.mkv");
    assert_string_equal(must(FFMPEG "-i joined.mkv -f md5 -"),
                        must(FFMPEG "-i whole.mkv -f md5 -"));
}

static void camera_with_a_source_stitches_the_frames_of_a_port(void **state) {
    fwr_camera *camera =
        open_camera(fwr_camera_params(.fov = CLIP_FOV, .source_name = "the grabber"));
    fwr_pipeline *p = create_pipeline();
    fwr_port *source = fwr_add_decoder(p, fwr_decoder_params(.url = "dual.y4m"));
    fwr_rig *rig;

    (void)state;
    fwr_add_encoder(p, fwr_add_camera(p, camera, fwr_camera_stitch_params(.source = source)),
                    fwr_encoder_params(.url = "source.y4m"));
    run_and_destroy(p);
    assert_true(clip_psnr_to_scene("source.y4m", 0, 0, 0) > CLOSE);

    p = create_pipeline();
    source = fwr_add_decoder(p, fwr_decoder_params(.url = "front.y4m"));
    assert_null(fwr_add_camera(p, camera, fwr_camera_stitch_params(.source = source)));
    assert_fails(fwr_pipeline_start(p), FWR_ERR_INPUT, "the grabber: 128x128 is not two squares");
    assert_fails(fwr_camera_calibrate(camera, NULL, &rig, NULL), FWR_ERR_USAGE, "no inputs");
    fwr_pipeline_destroy(p);
    fwr_camera_close(camera);
}

static void wrong_description_is_refused_without_a_camera(void **state) {
    const char *const *one = LIST("dual.y4m");
    const char *many[FWR_MAX_INPUTS + 2] = {0};

    (void)state;
    for (int i = 0; i <= FWR_MAX_INPUTS; i++)
        many[i] = "dual.y4m";
    must("mkfifo fifo; sed s/back.y4m/fifo/ pair.pto >fifo.pto; sed s/back/gone/ pair.pto "
         ">gone.pto");

    const struct {
        const fwr_camera_params *params;
        fwr_status status;
        const char *part;
    } cases[] = {
        {NULL, FWR_ERR_USAGE, "either .rig_file"},
        {fwr_camera_params(.rig_file = "pair.pto", .fov = 200), FWR_ERR_USAGE, "either .rig_file"},
        {fwr_camera_params(.inputs = one, .fov = 20), FWR_ERR_USAGE, "from 90 to 360"},
        {fwr_camera_params(.inputs = one, .fov = NAN), FWR_ERR_USAGE, "from 90 to 360"},
        {fwr_camera_params(.fov = 200), FWR_ERR_USAGE, "got 0 inputs"},
        {fwr_camera_params(.inputs = many, .fov = 200), FWR_ERR_USAGE, "got 65 inputs"},
        {fwr_camera_params(.inputs = one, .rig_file = "pair.pto"), FWR_ERR_USAGE, "has 2 lenses"},
        {fwr_camera_params(.rig_file = "absent.pto"), FWR_ERR_INPUT, "absent.pto"},
        {fwr_camera_params(.rig_file = "gone.pto"), FWR_ERR_INPUT, "line 3: cannot open gone.y4m"},
        {fwr_camera_params(.rig_file = "fifo.pto"), FWR_ERR_INPUT, "may name only files"},
        {fwr_camera_params(.rig_file = "pair.pto",
                           .decoder = fwr_decoder_params(.live = true, .format = "lavfi")),
         FWR_ERR_USAGE, "name the inputs"},
        {fwr_camera_params(.inputs = one, .fov = 200, .decoder = fwr_decoder_params(.track = 1)),
         FWR_ERR_USAGE, "a camera sets"},
        {fwr_camera_params(.inputs = one, .fov = 200,
                           .decoder = fwr_decoder_params(.reserved_2 = 1)),
         FWR_ERR_UNSUPPORTED, "reserves"},
        {fwr_camera_params(.inputs = one, .fov = 200, .source_name = "x"), FWR_ERR_USAGE,
         "decodes nothing"},
        {fwr_camera_params(.rig_file = "pair.pto", .source_name = "x"), FWR_ERR_USAGE,
         "in 2 files"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fwr_camera *camera = (fwr_camera *)many;

        assert_fails(fwr_camera_open(cases[i].params, &camera), cases[i].status, cases[i].part);
        assert_null(strstr(fwr_last_error(), "--"));
        assert_null(camera);
    }
}

static void wrong_call_on_a_camera_is_refused(void **state) {
    fwr_camera *camera =
        open_camera(fwr_camera_params(.inputs = LIST("-", "back.y4m"), .fov = 200,
                                      .decoder = fwr_decoder_params(.live = true)));
    fwr_rig *rig;

    (void)state;
    assert_fails(fwr_camera_sync_audio(camera), FWR_ERR_USAGE, "needs files");
    assert_fails(fwr_camera_set_offset(camera, 0, 1), FWR_ERR_USAGE, "a later one");
    assert_fails(fwr_camera_set_offset(camera, 1, NAN), FWR_ERR_USAGE, "finite");
    assert_fails(fwr_camera_set_offset(camera, 2, 1), FWR_ERR_USAGE, "from 0 to 1");
    assert_fails(fwr_camera_set_then(camera, -1, NULL), FWR_ERR_USAGE, "from 0 to 1");
    assert_fails(fwr_camera_describe(camera, NULL), FWR_ERR_USAGE, "NULL");
    assert_fails(fwr_camera_calibrate(camera, NULL, NULL, NULL), FWR_ERR_USAGE, "new rig");
    fwr_camera_close(camera);

    assert_fails(fwr_camera_open(fwr_camera_params(.fov = 200), NULL), FWR_ERR_USAGE, "result");
    assert_fails(fwr_camera_sync_audio(NULL), FWR_ERR_USAGE, "camera is NULL");
    assert_fails(fwr_camera_calibrate(NULL, NULL, &rig, NULL), FWR_ERR_USAGE, "camera is NULL");
    fwr_camera_close(NULL);
}

static void assert_add_fails(const char *const *inputs, const fwr_camera_stitch_params *params,
                             fwr_status status, const char *part) {
    fwr_camera *camera = inputs ? open_fisheye(inputs) : NULL;
    fwr_pipeline *p = create_pipeline();

    assert_null(fwr_add_camera(p, camera, params));
    assert_status(fwr_pipeline_start(p), status);
    assert_contains(fwr_pipeline_error(p), part);
    fwr_pipeline_destroy(p);
    fwr_camera_close(camera);
}

static void failure_to_add_a_camera_is_kept_by_the_pipeline(void **state) {
    const char *const *one = LIST("dual.y4m");
    fwr_rig *three;

    (void)state;
    assert_add_fails(NULL, NULL, FWR_ERR_USAGE, "camera is NULL");
    assert_add_fails(LIST("gone.mp4"), NULL, FWR_ERR_INPUT, "gone.mp4");
    assert_add_fails(LIST("front.y4m", "noise.y4m"), NULL, FWR_ERR_INPUT, "noise.y4m is 32x32");
    assert_add_fails(one, fwr_camera_stitch_params(.align = 2), FWR_ERR_USAGE, "no alignment");
    assert_add_fails(one, fwr_camera_stitch_params(.stabilize = 4), FWR_ERR_USAGE,
                     "no way to stabilise");
    assert_add_fails(one, fwr_camera_stitch_params(.stitch = fwr_stitch_params(.width = -1)),
                     FWR_ERR_USAGE, "out of range");

    assert_ok(fwr_rig_load("three.pto", NULL, &three));
    assert_add_fails(one, fwr_camera_stitch_params(.stitch = fwr_stitch_params(.rig = three)),
                     FWR_ERR_USAGE, "three.pto has 3");
    fwr_rig_destroy(three);
}

static void *abort_soon(void *pipeline) {
    fwr_sleep(FWR_MS(100));
    fwr_pipeline_abort(pipeline);
    return NULL;
}

static void abort_ends_the_wait_for_a_silent_pipe(void **state) {
    fwr_pipeline *p = create_pipeline();
    pthread_t thread;

    (void)state;
    must("mkfifo silent");
    fwr_camera *camera = open_fisheye(LIST("silent"));
    assert_int_equal(pthread_create(&thread, NULL, abort_soon, p), 0);
    assert_null(fwr_add_camera(p, camera, NULL));
    pthread_join(thread, NULL);
    assert_status(fwr_pipeline_start(p), FWR_CANCELLED);
    fwr_pipeline_destroy(p);
    fwr_camera_close(camera);
}

/* First the pipe has no header. Then it has two frames, and stalls before the second sample. */
static void calibration_on_a_stalled_pipe_ends_at_its_timeout(void **state) {
    const fwr_camera_calibrate_params *params = fwr_camera_calibrate_params(.timeout = FWR_MS(300));
    fwr_rig *rig;

    (void)state;
    must("mkfifo stalled");
    clip_write("short.y4m", CLIP_NOISE, 64, 32, 2);

    FILE *writer = fopen("stalled", "r+e");
    fwr_camera *camera = open_fisheye(LIST("stalled"));
    assert_non_null(writer);
    assert_fails(fwr_camera_calibrate(camera, params, &rig, NULL), FWR_TIMEOUT, "within 0.3 s");
    must("cat short.y4m >stalled");
    assert_fails(fwr_camera_calibrate(camera, params, &rig, NULL), FWR_TIMEOUT, "within 0.3 s");
    assert_null(rig);
    fwr_camera_close(camera);
    fclose(writer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lenses_take_an_input_each_or_one_for_each_file_or_the_rigs_own),
        cmocka_unit_test(every_layout_of_two_lenses_gives_the_same_scene),
        cmocka_unit_test(range_offset_and_continuation_give_the_commands_bytes),
        cmocka_unit_test(audio_gives_the_offsets_that_were_not_set),
        cmocka_unit_test(file_that_is_given_twice_has_one_offset_and_one_continuation),
        cmocka_unit_test(ten_bits_are_kept_if_the_input_and_an_encoder_have_them),
        cmocka_unit_test(parts_of_a_camera_join_to_the_frames_of_one_run),
        cmocka_unit_test(camera_with_a_source_stitches_the_frames_of_a_port),
        cmocka_unit_test(wrong_description_is_refused_without_a_camera),
        cmocka_unit_test(wrong_call_on_a_camera_is_refused),
        cmocka_unit_test(failure_to_add_a_camera_is_kept_by_the_pipeline),
        cmocka_unit_test(abort_ends_the_wait_for_a_silent_pipe),
        cmocka_unit_test(calibration_on_a_stalled_pipe_ends_at_its_timeout),
    };

    test_device();
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
