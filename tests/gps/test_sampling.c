/* Which frames come out: at marks in time or distance, at another rate, or past a stage that drops.
 */
#include "cli/command.h"
#include "media/decode/context.h"
#include "media/decode/stage.h"
#include "pipeline/graph.h"
#include "support/clip_cache.h"
#include "sync/numbered_clips.h"

#include <frameweir/kernel.h>

#include <string.h>

#define WAIT FWR_SECONDS(20)

static const numbered_clip indexed = {"indexed.mp4", 100, .rate = {25, 1}};
static const numbered_clip ntsc = {"ntsc.mp4", 100, .rate = {30000, 1001}};
static const numbered_clip unindexed = {"unindexed.y4m", 100, {25, 1}, .arguments = ""};
static const numbered_clip stalled = {"stalled.mkv", 20, {25, 1}, .gap_at = 5, .gap = 30};

static int number_of(const fwr_image *image) {
    return frame_number_of(*(const uint8_t *)image->data[0]);
}

/* Pulls all frames, and lists them as "NUMBER@MILLISECONDS". */
static const char *list_frames(fwr_port *output) {
    const fwr_rational base = fwr_port_video(output)->time_base;
    const char *list = "";
    fwr_frame *frame;
    fwr_status status;

    while ((status = fwr_pull(output, WAIT, &frame)) == FWR_OK) {
        const fwr_image *image = fwr_frame_image(frame);

        list = test_text("%s%s%d@%.0f", list, *list ? " " : "", number_of(image),
                         1000.0 * (double)image->pts * base.num / base.den);
        fwr_release(frame);
    }
    assert_status(status, FWR_END);
    return list;
}

static long long packets_decoded;

static const char *frames_of(const char *path, fwr_decoder_params *params) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);

    params->url = path;

    fwr_port *decoder = fwr_add_decoder(p, params), *output = fwr_add_output(p, decoder, NULL);
    assert_ok(fwr_pipeline_start(p));

    const char *list = list_frames(output);
    packets_decoded = fwr_decoder_counts(decoder->stage)->packets;
    fwr_pipeline_destroy(p);
    return list;
}

#define expect_frames(clip, expected, ...)                                                    \
    assert_string_equal(frames_of(numbered_clip_make(clip), fwr_decoder_params(__VA_ARGS__)), \
                        expected)

static void frames_are_nearest_to_marks_from_the_first(void **state) {
    const numbered_clip *clips[] = {&indexed, &unindexed};
    (void)state;

    for (int i = 0; i < 2; i++) {
        expect_frames(clips[i], "0@0 25@1000 50@2000 75@3000", .every_seconds = 1);
        expect_frames(clips[i], "0@0 28@1120 55@2200 83@3320", .every_seconds = 1.11);
        expect_frames(clips[i], "10@0 35@1000", .every_seconds = 1, .start = 0.4, .duration = 2);
        expect_frames(clips[i], "0@0 1@40 2@80", .every_seconds = 0.01, .duration = 0.12);
    }
    expect_frames(&stalled, "0@0 4@160 15@1800", .every_seconds = 0.6);
}

static void ntsc_frames_are_evenly_spaced(void **state) {
    (void)state;
    expect_frames(&ntsc, "0@0 30@1001 60@2002 90@3003", .every_seconds = 1);
    must("frameweir run $DEVICE ntsc.mp4 --every 0.2s -o even.mp4");
    assert_contains(probe("even.mp4", "stream=r_frame_rate"), "=5000/1001");
}

/* The clip has a keyframe every 12 frames. */
static void only_what_the_marks_need_is_decoded(void **state) {
    (void)state;
    expect_frames(&indexed, "0@0 24@960 48@1920 72@2880 96@3840", .every_seconds = 0.96);
    assert_in_range(packets_decoded, 5, 25);
}

static void new_rate_leaves_out_and_repeats_frames(void **state) {
    const numbered_clip *clips[] = {&indexed, &unindexed};
    (void)state;

    for (int i = 0; i < 2; i++) {
        expect_frames(clips[i], "0@0 2@100 5@200 7@300", .output_rate = {10, 1}, .duration = 0.4);
        expect_frames(clips[i], "0@0 0@20 1@40 1@60 2@80 2@100", .output_rate = {50, 1},
                      .duration = 0.12);
    }
    expect_frames(&stalled, "0@0 4@500 4@1000 7@1500", .output_rate = {2, 1});

    frames_of(numbered_clip_make(&indexed), fwr_decoder_params(.output_rate = {60, 1}));
    assert_in_range(packets_decoded, 100, 125);
}

/* East along the equator: 10 m in the first second, none in the next two, then 20 m. */
static void frames_are_taken_by_distance(void **state) {
    const char *gpx = "<gpx>";
    (void)state;

    for (int time = 0; time <= 4; time++)
        gpx = test_text("%s<trkpt lat='0' lon='%.10f'><time>2027-01-01T12:00:0%dZ</time></trkpt>",
                        gpx,
                        1 + (time == 0  ? 0
                             : time < 4 ? 10
                                        : 30) /
                                111319.49,
                        time);
    gpx = test_write_text("walk.gpx", test_text("%s</gpx>", gpx));

    expect_frames(&indexed, "0@0 20@800 82@3280 92@3680", .every_metres = 7.9, .gpx = gpx);
    expect_frames(&unindexed, "0@0 20@800 82@3280 92@3680", .every_metres = 7.9, .gpx = gpx);
    assert_refused(1, "frameweir run $DEVICE indexed.mp4 --every 5m -o d%d.jpg", "has no GPS fix");
}

/* All frames are blurred but 3, 21 and 38, of which the last is near no mark. */
static void sharpest_frame_near_each_mark_is_taken(void **state) {
    (void)state;
    test_need_program("ffmpeg");

    const char *list = frames_of(
        test_ffmpeg_output("blurred.mp4",
                           "-f lavfi -i testsrc2=s=96x64:r=25:d=1.8 -vf "
                           "\"gblur=2:enable='not(eq(n,3)+eq(n,21)+eq(n,38))'\" " CLIP_H264),
        fwr_decoder_params(.every_seconds = 1, .sharpest = true));
    assert_int_equal(test_number_after(list, "@"), 120);
    assert_int_equal(test_number_after(strchr(list, ' '), "@"), 840);
    assert_null(strchr(strchr(list, ' ') + 1, ' '));
}

static int pass(void *user, const fwr_host_step *step) {
    (void)user;
    (void)step;
    return 0;
}

static void second_input_gives_the_matching_frames(void **state) {
    const numbered_clip *clips[] = {&indexed, &unindexed};
    (void)state;

    for (int i = 0; i < 2; i++) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
        fwr_port *first = fwr_add_decoder(
            p, fwr_decoder_params(.url = numbered_clip_make(clips[i]), .every_seconds = 1.4));
        fwr_port *second =
            fwr_add_decoder(p, fwr_decoder_params(.url = numbered_clip_make(&indexed),
                                                  .follow = first, .offset = -0.2));
        fwr_port *output = fwr_add_output(p, second, NULL);

        fwr_add_host_stage(p, first,
                           fwr_host_stage_params(.run = pass, .sink = true, .more_inputs = &second,
                                                 .more_input_count = 1));
        assert_ok(fwr_pipeline_start(p));
        assert_string_equal(list_frames(output), "5@0 40@1400 75@2800");
        fwr_pipeline_destroy(p);
    }
}

static void video_keeps_its_audio_and_parts_join(void **state) {
    (void)state;
    test_need_program("ffmpeg");
    test_ffmpeg_output("audio.mp4", "-f lavfi -i testsrc2=s=64x64:r=25:d=4 -f lavfi -i sine=d=4 "
                                    "-timecode 01:00:00:24 " CLIP_H264);
    must("R='frameweir run --device cpu audio.mp4'; $R --filter fps=10 -o 10.mp4 && "
         "$R --every 1.5s -o sampled.mp4 && for k in 1 2; do $R --filter fps=60 --part $k/2 "
         "-o p$k.mkv || exit; done && frameweir join p1.mkv p2.mkv -o 60.mp4");

    assert_contains(probe("10.mp4", "stream=r_frame_rate,nb_frames"), "=10/1\nnb_frames=40\n");
    assert_contains(probe("60.mp4", "stream=r_frame_rate,nb_frames"), "=60/1\nnb_frames=240\n");
    assert_int_equal(count_frames("sampled.mp4"), 3);
    must("for f in audio 10 sampled; do ffmpeg -v error -i $f.mp4 -map a -c copy $f.aac; done; "
         "cmp audio.aac 10.aac && cmp audio.aac sampled.aac");

    assert_refused(2, "frameweir run audio.mp4 --every 2 -o x.mp4", "such as 2s or 5m");
    assert_refused(2, "frameweir run audio.mp4 --every 2s --filter fps=5 -o x.mp4", "keep one");
    assert_refused(2, "frameweir run audio.mp4 --sharpest -o x.mp4", "add --every");
}

static int keep_every_fourth(void *user, const fwr_host_step *step) {
    (void)user;
    if (step->index % 4)
        return FWR_DROPPED;
    if (step->output)
        *(uint8_t *)step->output->data[0] = *(const uint8_t *)step->inputs[0].data[0];
    return 0;
}

static void expect_counts(fwr_pipeline *p, fwr_port *sink, int delivered, int dropped) {
    fwr_counts *counts = fwr_counts(.delivered = 0);

    assert_ok(fwr_pipeline_counts(p, sink, counts));
    assert_int_equal(counts->delivered, delivered);
    assert_int_equal(counts->dropped, dropped);
}

static void dropped_frame_is_lost_only_to_the_stages_after(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *all = fwr_add_decoder(
        p, fwr_decoder_params(.url = numbered_clip_make(&indexed), .duration = 0.48));
    fwr_port *few = fwr_add_host_stage(p, all, fwr_host_stage_params(.run = keep_every_fourth));
    fwr_port *output = fwr_add_output(p, few, NULL);
    fwr_port *beside = fwr_add_host_stage(p, all, fwr_host_stage_params(.run = pass, .sink = true));
    fwr_port *both =
        fwr_add_host_stage(p, all,
                           fwr_host_stage_params(.run = pass, .sink = true, .more_inputs = &few,
                                                 .more_input_count = 1));
    fwr_port *choosy =
        fwr_add_host_stage(p, all, fwr_host_stage_params(.run = keep_every_fourth, .sink = true));
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    assert_string_equal(list_frames(output), "0@0 4@160 8@320");
    assert_ok(fwr_pipeline_wait(p, WAIT));
    expect_counts(p, output, 3, 9);
    expect_counts(p, beside, 12, 0);
    expect_counts(p, both, 3, 9);
    expect_counts(p, choosy, 3, 9);
    fwr_pipeline_destroy(p);
}

static int drop_odd_frames(void *user, const fwr_kernel_args *args, void *values) {
    (void)user;
    (void)values;
    return args->index % 2 ? FWR_DROPPED : 0;
}

static int compute_nothing(void *user, const fwr_kernel_args *args) {
    (void)user;
    (void)args;
    return 0;
}

static int launch_nothing(void *user, const fwr_kernel_args *args, void *stream) {
    (void)stream;
    return compute_nothing(user, args);
}

static void kernel_can_drop_a_frame(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *port = fwr_add_decoder(
        p, fwr_decoder_params(.url = numbered_clip_make(&indexed), .duration = 0.4));
    (void)state;

    port = fwr_add_kernel(p, port,
                          fwr_kernel_params(.cpu = compute_nothing, .launch = launch_nothing,
                                            .update = drop_odd_frames, .values_size = 4));
    port = fwr_add_scale(p, port, fwr_scale_params(.width = 32));
    port = fwr_add_host_stage(p, port, fwr_host_stage_params(.run = pass, .sink = true));
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_pipeline_wait(p, WAIT));
    expect_counts(p, port, 5, 5);
    fwr_pipeline_destroy(p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_nearest_to_marks_from_the_first),
        cmocka_unit_test(ntsc_frames_are_evenly_spaced),
        cmocka_unit_test(only_what_the_marks_need_is_decoded),
        cmocka_unit_test(new_rate_leaves_out_and_repeats_frames),
        cmocka_unit_test(frames_are_taken_by_distance),
        cmocka_unit_test(sharpest_frame_near_each_mark_is_taken),
        cmocka_unit_test(second_input_gives_the_matching_frames),
        cmocka_unit_test(video_keeps_its_audio_and_parts_join),
        cmocka_unit_test(dropped_frame_is_lost_only_to_the_stages_after),
        cmocka_unit_test(kernel_can_drop_a_frame),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
