/* Parts through the library: the pre-roll, frame numbers, a stop, and a disk that fails. */
#include "cli/clips.h"
#include "cli/command.h"
#include "encode/failing_disk.h"

#include <string.h>
#include <unistd.h>

typedef struct part_job {
    const char *output;
    int number; /* of two; 0 for a single run */
    double run_in;
    bool stitch; /* or else a kernel draws each frame's number */
    bool panning;
    int64_t stop_at;

    fwr_pipeline *pipeline;
    fwr_counts counts;
    bool finished;
    const char *error;
} part_job;

static int make_inputs(void **state) {
    (void)state;
    clip_write("front.y4m", CLIP_FRONT_LENS, 96, 96, 100);
    clip_write("back.y4m", CLIP_BACK_LENS, 96, 96, 100);
    clip_vary_exposure("back.y4m");
    return 0;
}

static int draw_number(void *user, const fwr_kernel_args *args) {
    const part_job *job = user;

    for (int y = 0; y < args->output.height; y++)
        memset(FWR_ROW(uint8_t, args->output, 0, y), (int)args->index, (size_t)args->output.width);
    if (job->stop_at && args->index == job->stop_at)
        fwr_pipeline_stop(job->pipeline);
    return 0;
}

static int pan(void *user, const fwr_image *frame, int64_t index, fwr_view *view) {
    (void)user;
    (void)frame;
    view->yaw = 2 * (double)index;
    return 0;
}

static fwr_port *add_stages(part_job *job, fwr_pipeline *p) {
    fwr_port *lenses[2] = {
        fwr_add_decoder(p, fwr_decoder_params(.url = test_scratch("front.y4m"), .in_parts = true))};
    fwr_rig *rig;

    if (!job->stitch)
        return fwr_add_kernel(p, lenses[0],
                              fwr_kernel_params(.cpu = draw_number, .user = job, .width = 16,
                                                .height = 16, .output_format = FWR_GRAY8));
    lenses[1] = fwr_add_decoder(
        p, fwr_decoder_params(.url = test_scratch("back.y4m"), .follow = lenses[0]));
    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = CLIP_FOV, .width = 96, .height = 96, .images = 2), &rig));

    fwr_port *port = fwr_add_stitch(
        p, lenses, 2, fwr_stitch_params(.rig = rig, .steer = job->panning ? pan : NULL));
    fwr_rig_destroy(rig);
    return port;
}

static fwr_status run(part_job *job) {
    fwr_pipeline *p = job->pipeline = fwr_pipeline_create(test_device(), NULL);
    fwr_port *source = add_stages(job, p);
    const fwr_encoder_params *encoder =
        fwr_encoder_params(.url = test_scratch(job->output),
                           .codec = strstr(job->output, ".mkv") ? "ffv1" : NULL);
    const fwr_part_params *part =
        fwr_part_params(.number = job->number, .count = 2, .run_in = job->run_in);
    fwr_port *sink =
        job->number ? fwr_add_part(p, source, part, encoder) : fwr_add_encoder(p, source, encoder);
    fwr_status status = fwr_pipeline_start(p);

    if (status == FWR_OK)
        status = fwr_pipeline_wait(p, FWR_SECONDS(100));
    job->counts.struct_size = sizeof job->counts;
    fwr_pipeline_counts(p, sink, &job->counts);
    job->finished = fwr_part_is_finished(sink);
    job->error = test_text("%s", fwr_pipeline_error(p));
    fwr_pipeline_destroy(p);
    return status;
}

static fwr_status join(const char *first, const char *second, const char *result) {
    return fwr_join(
        fwr_join_params(.parts = (const char *[]){test_scratch(first), test_scratch(second), NULL},
                        .url = test_scratch(result), .overwrite = true));
}

static int difference(const char *a, const char *b) {
    must("ffmpeg -v error -y -i %s -i %s -map 0 a.y4m -map 1 b.y4m", a, b);
    return clip_largest_difference("a.y4m", "b.y4m");
}

static void preroll_keeps_the_exposure_from_jumping(void **state) {
    static const double seconds[] = {1e-9, 0.5, 0};
    int found[3];

    (void)state;
    assert_ok(run(&(part_job){.output = "whole.mkv", .stitch = true}));
    assert_ok(run(&(part_job){.output = "s1.mkv", .number = 1, .stitch = true}));
    for (int i = 0; i < 3; i++) {
        part_job job = {.output = "s2.mkv", .number = 2, .run_in = seconds[i], .stitch = true};

        unlink(test_scratch(job.output));
        assert_ok(run(&job));
        assert_ok(join("s1.mkv", "s2.mkv", "s.mkv"));
        found[i] = difference("whole.mkv", "s.mkv");
        assert_int_equal(job.counts.delivered, 50);
        print_message("after %d frames of pre-roll, samples differ by up to %d\n",
                      (int)job.counts.dropped, found[i]);
    }
    assert_true(found[0] >= 4);
    assert_in_range(found[2], 0, 1);
}

static void pan_goes_on_across_the_cut(void **state) {
    (void)state;
    for (int number = 0; number <= 2; number++)
        assert_ok(run(&(part_job){.output = test_text("pan%d.mkv", number),
                                  .number = number,
                                  .stitch = true,
                                  .panning = true}));
    assert_ok(join("pan1.mkv", "pan2.mkv", "pan.mkv"));
    assert_in_range(difference("pan0.mkv", "pan.mkv"), 0, 1);
}

static void need_cpu(void) {
    if (test_on_cuda())
        test_skip("the kernel that draws numbers is for the CPU device");
}

static void kernel_sees_the_frame_numbers_of_the_whole_job(void **state) {
    part_job again = {.output = "n2.mkv", .number = 2};

    (void)state;
    need_cpu();
    assert_ok(run(&(part_job){.output = "n.mkv"}));
    assert_ok(run(&(part_job){.output = "n1.mkv", .number = 1}));
    assert_ok(run(&(part_job){.output = "n2.mkv", .number = 2}));
    assert_ok(run(&again));
    assert_true(again.finished);
    assert_int_equal(again.counts.admitted, 0);
    assert_ok(join("n2.mkv", "n1.mkv", "n12.mkv"));
    assert_int_equal(difference("n.mkv", "n12.mkv"), 0);
}

static void stopped_part_plays_but_is_unfinished(void **state) {
    (void)state;
    need_cpu();
    for (int number = 1; number <= 2; number++) {
        const char *name = test_text("stopped%d.mp4", number);
        part_job job = {.output = name, .number = number, .stop_at = 50 * number - 40};

        assert_ok(run(&job));
        assert_false(job.finished);
        assert_in_range(count_frames(name), 10, 40);
    }
    assert_status(join("stopped1.mp4", "stopped2.mp4", "no.mp4"), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "part 1 of 2, is unfinished");
    assert_contains(fwr_last_error(), "part 2 of 2, is unfinished");
}

static bool cancel_near_the_end(void *user, int64_t frames, int64_t total) {
    (void)user;
    return frames < total - 5;
}

/* Each try finds what the one before left, as a job that is resumed does. */
static void failing_disk_never_leaves_a_part_or_a_result_that_seems_whole(void **state) {
    const char *parts[] = {test_scratch("failing.mp4"), test_scratch("f2.mp4"), NULL};
    bool failed = true;

    (void)state;
    need_cpu();
    assert_ok(run(&(part_job){.output = "f2.mp4", .number = 2}));
    for (int nth = 1; failed; nth++) {
        part_job job = {.output = "failing.mp4", .number = 1};

        disk_fail("failing", nth, false);
        const fwr_status status = run(&job);
        failed = disk_recover();
        assert_int_equal(job.finished, status == FWR_OK);
        assert_true(status == FWR_OK || strstr(job.error, "Input/output error"));

        /* Only when the last call, the closing, fails is all of it there nonetheless. */
        if (join("failing.mp4", "f2.mp4", "f.mp4") == FWR_OK && failed) {
            assert_int_equal(count_frames("f.mp4"), 100);
            unlink(parts[0]);
        }
    }

    failed = true;
    for (int nth = 1; failed; nth++) {
        disk_fail("result", nth, true);
        const fwr_status status = join("failing.mp4", "f2.mp4", "result.mp4");
        failed = disk_recover();
        assert_status(status, failed ? FWR_ERR_OUTPUT : FWR_OK);
        if (access(test_scratch("result.mp4"), F_OK) == 0)
            must("cmp result.mp4 f.mp4 && rm result.mp4");
    }

    assert_status(fwr_join(fwr_join_params(.parts = parts, .url = test_scratch("c.mp4"),
                                           .progress = cancel_near_the_end)),
                  FWR_CANCELLED);
    assert_int_not_equal(access(test_scratch("c.mp4"), F_OK), 0);
}

static void pipeline_that_cannot_be_cut_is_refused(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
        fwr_port *source =
            i ? fwr_add_decoder(p, fwr_decoder_params(.url = test_scratch("front.y4m")))
              : fwr_add_input(p, fwr_input_params(.width = 64, .height = 64, .format = FWR_I420));

        assert_null(fwr_add_part(p, source, fwr_part_params(.number = 1, .count = 2),
                                 fwr_encoder_params(.url = test_scratch("never.mp4"))));
        assert_contains(fwr_pipeline_error(p), "cannot be cut into parts");
        fwr_pipeline_destroy(p);
    }
    assert_status(fwr_join(fwr_join_params(.url = test_scratch("never.mp4"))), FWR_ERR_USAGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(preroll_keeps_the_exposure_from_jumping),
        cmocka_unit_test(pan_goes_on_across_the_cut),
        cmocka_unit_test(kernel_sees_the_frame_numbers_of_the_whole_job),
        cmocka_unit_test(stopped_part_plays_but_is_unfinished),
        cmocka_unit_test(failing_disk_never_leaves_a_part_or_a_result_that_seems_whole),
        cmocka_unit_test(pipeline_that_cannot_be_cut_is_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
