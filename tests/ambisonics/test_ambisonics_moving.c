/* Ambisonic audio follows a view that changes with each frame. */
#include "ambisonics/scene.h"

#include "base/arith.h"
#include "frame/frame.h"

#include <math.h>

/* Errors of a sample. Gains are linear between exact rotations, which shows in a fast turn. */
#define SLOW_TURN 2e-6
#define FAST_TURN 2e-4
#define TIMEOUT FWR_SECONDS(100)

enum {
    FRAMES = 2 * SCENE_RATE
};

static const scene orders[] = {{"first.mov", 1, .duration = 2},
                               {"second.mov", 2, .duration = 2},
                               {"third.mov", 3, .duration = 2}};
static fwr_rig *rig;

static int record(void **state) {
    (void)state;
    for (int i = 0; i < FWR_COUNT(orders); i++)
        scene_record(&orders[i]);
    return fwr_rig_parse(SCENE_RIG, NULL, &rig);
}

static int free_rig(void **state) {
    (void)state;
    fwr_rig_destroy(rig);
    return 0;
}

/* One angle moves at a time, so between two frames the camera turns about one axis. It crosses the
 * back of the sphere and a pole, jumps by 120° within a frame, and rests from 1.4 s on. */
static fwr_view path(double seconds) {
    const double frame = seconds * SCENE_RATE;

    return (fwr_view){.yaw = 100 + 12 * FWR_CLAMP(frame, 0, 10) - 120 * FWR_CLAMP(frame - 20, 0, 1),
                      .pitch = 11 * FWR_CLAMP(frame - 10, 0, 10),
                      .roll = -9 * FWR_CLAMP(frame - 21, 0, 14)};
}

static direction along_the_path(double seconds) {
    return seen_from(path(seconds), scene_source());
}

static int steer(void *user, const fwr_image *frame, int64_t index, fwr_view *view) {
    (void)user;
    (void)frame;
    *view = path((double)index / SCENE_RATE);
    return 0;
}

static fwr_port *add_steered(fwr_pipeline *pipeline, const fwr_decoder_params *input) {
    fwr_port *lens = fwr_add_decoder(pipeline, input);

    return fwr_add_stitch(pipeline, &lens, 1, fwr_stitch_params(.rig = rig, .steer = steer));
}

/* MPEG-4 is in every FFmpeg, and with B-frames it delays its packets. */
static fwr_encoder_params output_to(const char *file) {
    static const char *const options[] = {"q=1", "bf=2", NULL};

    return *fwr_encoder_params(.url = test_scratch(file), .codec = "mpeg4", .options = options,
                               .overwrite = true);
}

static void add_output(fwr_pipeline *pipeline, fwr_port *source, const char *file) {
    const fwr_encoder_params output = output_to(file);

    fwr_add_encoder(pipeline, source, &output);
}

static void run(fwr_pipeline *pipeline) {
    assert_ok(fwr_pipeline_start(pipeline));
    assert_ok(fwr_pipeline_wait(pipeline, TIMEOUT));
    fwr_pipeline_destroy(pipeline);
}

static void sound_follows_a_steered_view_in_each_order(void **state) {
    (void)state;
    for (int i = 0; i < FWR_COUNT(orders); i++) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);

        add_output(p, add_steered(p, fwr_decoder_params(.url = test_scratch(orders[i].file))),
                   "out.mov");
        run(p);
        assert_seen_and_heard(
            &(expectation){"out.mov", &orders[i], .at = along_the_path, .tolerance = FAST_TURN});
    }
}

static direction mirrored_and_turned(double seconds) {
    direction source = along_the_path(seconds);

    source.left = -source.left;
    return seen_from((fwr_view){.pitch = 30}, source);
}

static int steer_upwards(void *user, const fwr_image *frame, int64_t index, fwr_view *view) {
    (void)user;
    (void)frame;
    (void)index;
    view->pitch = 30;
    return 0;
}

static void each_output_follows_the_view_through_its_own_filters(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *sphere = add_steered(p, fwr_decoder_params(.url = test_scratch("first.mov")));
    fwr_port *flipped = fwr_add_flip(p, sphere, NULL);
    fwr_encoder_params live = output_to("live.mkv");
    (void)state;

    live.live = true;
    live.options = NULL;
    fwr_add_encoder(p, sphere, &live);
    add_output(p, fwr_add_scale(p, sphere, fwr_scale_params(.width = 192)), "scaled.mov");
    add_output(p, fwr_add_stitch(p, &flipped, 1, fwr_stitch_params(.rig = rig, .pitch = 30)),
               "fixed.mov");
    add_output(
        p, fwr_add_stitch(p, &flipped, 1, fwr_stitch_params(.rig = rig, .steer = steer_upwards)),
        "steered.mov");
    run(p);

    assert_heard(&(expectation){"live.mkv", orders, .at = along_the_path, .tolerance = FAST_TURN});
    assert_seen_and_heard(
        &(expectation){"scaled.mov", orders, .at = along_the_path, .tolerance = FAST_TURN});
    assert_seen_and_heard(
        &(expectation){"fixed.mov", orders, .at = mirrored_and_turned, .tolerance = FAST_TURN});
    assert_seen_and_heard(
        &(expectation){"steered.mov", orders, .at = mirrored_and_turned, .tolerance = FAST_TURN});
}

static void sound_follows_from_a_start_and_into_the_next_file(void **state) {
    static const scene next = {"next.mov", 1, .start = 2};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    (void)state;

    scene_record(&next);
    add_output(
        p,
        add_steered(p, fwr_decoder_params(.url = test_scratch("first.mov"), .start = 1.4,
                                          .then = (const char *[]){test_scratch(next.file), NULL})),
        "out.mov");
    run(p);
    assert_seen_and_heard(&(expectation){"out.mov", orders, .at = along_the_path, .start = 1.4,
                                         .duration = 1.6, .tolerance = FAST_TURN});
}

static void make_in_parts(const scene *recording, const char *extension) {
    const char *parts[5] = {0};

    for (int i = 0; i < 4; i++) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
        const fwr_encoder_params output =
            output_to(test_text("%s-%d.%s", recording->file, i, extension));

        fwr_add_part(p,
                     add_steered(p, fwr_decoder_params(.url = test_scratch(recording->file),
                                                       .in_parts = true)),
                     fwr_part_params(.number = i + 1, .count = 4), &output);
        run(p);
        parts[i] = output.url;
    }
    assert_ok(fwr_join(fwr_join_params(.parts = parts,
                                       .url = test_scratch(test_text("joined.%s", extension)),
                                       .overwrite = true)));
}

/* A packet of ALAC or FLAC lasts over two frames, so a part's last one needs later views. */
static void joined_parts_have_the_lossless_audio_of_a_single_run(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    static const scene alac = {"alac.mp4", 1, .duration = 2, .options = "-c:a alac"};
    static const scene flac = {"flac.mp4", 1, .duration = 2, .options = "-c:a flac -strict -2"};
    (void)state;

    scene_record(&alac);
    add_output(p, add_steered(p, fwr_decoder_params(.url = test_scratch(alac.file))), "one.mp4");
    run(p);
    make_in_parts(&alac, "mp4");
    assert_string_equal(audio_codec_of("joined.mp4"), "alac");
    assert_string_equal(audio_packets_of("joined.mp4"), audio_packets_of("one.mp4"));

    scene_record(&flac);
    make_in_parts(&flac, "mkv");
    assert_string_equal(audio_codec_of("joined.mkv"), "flac");
    assert_heard(&(expectation){"joined.mkv", &flac, .at = along_the_path, .tolerance = FAST_TURN});
}

static void joined_parts_of_lossy_audio_have_no_click(void **state) {
    static const scene aac = {"aac.mp4", 1, .duration = 2, AS_AAC};
    (void)state;

    scene_record(&aac);
    make_in_parts(&aac, "mp4");
    assert_heard(
        &(expectation){"joined.mp4", &aac, .at = along_the_path, .tolerance = LOSSY(AAC_LEVEL)});

    test_need_ffmpeg("encoder", "libopus");
    make_in_parts(&aac, "mkv");
    assert_heard(
        &(expectation){"joined.mkv", &aac, .at = along_the_path, .tolerance = LOSSY(AAC_LEVEL)});
}

static direction panning(double seconds) {
    return seen_from((fwr_view){.yaw = 100 * fmin(seconds, (FRAMES - 1.0) / SCENE_RATE)},
                     scene_source());
}

static int pan(void *user, const fwr_image *frame, int64_t index, fwr_view *view) {
    (void)user;
    (void)frame;
    view->yaw = 100.0 * (double)index / SCENE_RATE;
    return 0;
}

static void view_is_interpolated_across_missing_frames(void **state) {
    static const int frames[] = {0, 1, 2, 20, 21, 30, FRAMES - 1};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *lens =
        fwr_add_decoder(p, fwr_decoder_params(.url = test_scratch("first.mov"), .on_demand = true));
    (void)state;

    add_output(p, fwr_add_stitch(p, &lens, 1, fwr_stitch_params(.rig = rig, .steer = pan)),
               "out.mkv");
    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < FWR_COUNT(frames); i++)
        assert_ok(fwr_request(p, frames[i], NULL, TIMEOUT, NULL));
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    fwr_pipeline_destroy(p);

    assert_int_equal(count_frames("out.mkv"), FWR_COUNT(frames));
    assert_heard(&(expectation){"out.mkv", orders, .at = panning, .tolerance = SLOW_TURN});
}

/* Only a borrowed frame takes a view, so a second lens is pushed, which its alpha hides. */
static void sound_follows_the_views_that_frames_are_given(void **state) {
    static uint8_t transparent[SCENE_HEIGHT][SCENE_WIDTH][4];
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *lenses[] = {
        fwr_add_decoder(p, fwr_decoder_params(.url = test_scratch("first.mov"))),
        fwr_add_input(
            p, fwr_input_params(.width = SCENE_WIDTH, .height = SCENE_HEIGHT, .format = FWR_RGBA))};
    fwr_rig *pair;
    (void)state;

    assert_ok(fwr_rig_parse(SCENE_RIG "i w96 h48 f2 v90 y180 p0 r0\n", NULL, &pair));

    fwr_port *stitcher =
        fwr_add_stitch(p, lenses, 2,
                       fwr_stitch_params(.rig = pair, .moving = true, .blend = FWR_BLEND_FEATHER,
                                         .exposure = FWR_EXPOSURE_OFF));
    add_output(p, stitcher, "out.mov");
    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < FRAMES; i++) {
        const fwr_view view = path((double)i / SCENE_RATE);
        fwr_frame *frame;

        assert_ok(fwr_borrow(lenses[1], TIMEOUT, &frame));
        assert_ok(fwr_frame_fill(frame, &(fwr_image){.data = {transparent}}));
        assert_ok(fwr_frame_set_view(frame, stitcher, &view));
        assert_ok(fwr_submit(frame));
    }
    assert_ok(fwr_pipeline_finish(p, TIMEOUT));
    fwr_pipeline_destroy(p);
    fwr_rig_destroy(pair);
    assert_seen_and_heard(
        &(expectation){"out.mov", orders, .at = along_the_path, .tolerance = FAST_TURN});
}

/* One frame at a time takes the same buffers, so on CUDA nothing of its graph changes. */
static void frames_keep_a_view_that_rests(void **state) {
    static uint8_t black[SCENE_HEIGHT][SCENE_WIDTH];
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *lens = fwr_add_input(
        p, fwr_input_params(.width = SCENE_WIDTH, .height = SCENE_HEIGHT, .format = FWR_GRAY8));
    fwr_port *output = fwr_add_output(
        p,
        fwr_add_stitch(p, &lens, 1,
                       fwr_stitch_params(.rig = rig, .yaw = 90, .moving = true,
                                         .blend = FWR_BLEND_FEATHER, .exposure = FWR_EXPOSURE_OFF)),
        NULL);
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < FRAMES; i++) {
        fwr_frame *frame;

        assert_ok(fwr_push(lens, &(fwr_image){.data = {black}}, TIMEOUT));
        assert_ok(fwr_pull(output, TIMEOUT, &frame));
        /* What is ahead in the picture is to the right in the recording. */
        assert_true(frame->view.row[0][2] > 0.999);
        fwr_release(frame);
    }
    fwr_pipeline_destroy(p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_follows_a_steered_view_in_each_order),
        cmocka_unit_test(each_output_follows_the_view_through_its_own_filters),
        cmocka_unit_test(sound_follows_from_a_start_and_into_the_next_file),
        cmocka_unit_test(joined_parts_have_the_lossless_audio_of_a_single_run),
        cmocka_unit_test(joined_parts_of_lossy_audio_have_no_click),
        cmocka_unit_test(view_is_interpolated_across_missing_frames),
        cmocka_unit_test(sound_follows_the_views_that_frames_are_given),
        cmocka_unit_test(frames_keep_a_view_that_rests),
    };

    test_device();
    return cmocka_run_group_tests(tests, record, free_rig);
}
