/* Which device `auto` takes for a job, and what the command leaves to its exit. */
#include "cli/command.h"
#include "support/driver.h"

#include <string.h>

#define TOO_SMALL "too small to repay"

static int make_inputs(void **state) {
    (void)state;
    must("ffmpeg -v error -f lavfi -i testsrc2=s=128x64:d=0.2 -pix_fmt yuv420p short.mp4 -pix_fmt "
         "yuv420p short.y4m "
         "-pix_fmt yuv420p short.h264 -frames:v 1 still.jpg -frames:v 2 shot%%d.png");
    must("ffmpeg -v error -f lavfi -i color=s=1920x1080:r=25:d=0.04 -preset ultrafast frame.mp4 && "
         "ffmpeg -v error -stream_loop 999 -i frame.mp4 -c copy long.mp4");
    return 0;
}

static void small_jobs_take_the_cpu_and_say_so(void **state) {
    static const char *const jobs[] = {
        "run short.mp4 --filter scale=64x32 -o out.mp4",
        "run short.mp4 --codec libx264 -o out.mp4",
        "run still.jpg -o out.png",
        "run shot%d.png -o out.mp4",
        "run long.mp4 --filter scale=64x-1 -o out.jpg",
        "stitch --dual-fisheye 190 still.jpg -o out.jpg",
    };

    (void)state;
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        assert_contains(must("frameweir %s --overwrite --stats stats.json", jobs[i]), TOO_SMALL);
        assert_string_equal(json_value("stats.json", "device"), "\"cpu\"");
    }
}

/* Whether these then run depends on the driver; the choice comes first. */
static void jobs_that_may_need_a_gpu_or_have_no_known_length_ask_for_one(void **state) {
    static const char *const lines[] = {
        "touch k.cu; frameweir run short.mp4 --filter kernel=k.cu -o a.mp4",
        "frameweir run short.mp4 --codec h264_nvenc -o b.mp4",
        "frameweir run short.mp4 --codec h264_cuda -o c.mp4",
        "frameweir run short.mp4 --codec-option preset=p4 -o d.mp4",
        "frameweir run short.y4m --live -o e.y4m",
        "frameweir run short.y4m --part 1/2 --codec ffv1 -o f.mkv",
        "frameweir run short.h264 -o g.y4m",
        "cat short.y4m | frameweir run - -o h.y4m",
    };

    (void)state;
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        const char *output = shell("%s", lines[i]).output;

        assert_contains(output, test_fake() ? "running on cuda" : "running on");
        assert_null(strstr(output, TOO_SMALL));
    }
    must("test $(grep -ac FRAME h.y4m) = 5");
}

static bool is_too_small(const fwr_decoder_params *input, const char *output, int width,
                         int threads) {
    const fwr_encoder_params *const encoders[] = {fwr_encoder_params(.url = output), NULL};
    const char *logged = "";
    fwr_device *device;

    assert_ok(fwr_device_open_for(
        fwr_device_params(.threads = threads, .log = {test_append_line, &logged}),
        fwr_workload(.decoder = input, .encoders = encoders, .width = width), &device));
    fwr_device_close(device);
    return strstr(logged, TOO_SMALL) != NULL;
}

static void choice_follows_the_range_the_output_and_the_threads(void **state) {
    const fwr_decoder_params *whole = fwr_decoder_params(.url = test_scratch("long.mp4"));
    const fwr_decoder_params *second = fwr_decoder_params(.url = whole->url, .duration = 1.5);

    (void)state;
    assert_false(is_too_small(whole, "out.mp4", 0, 16));
    assert_false(is_too_small(whole, "out%d.jpg", 0, 16));
    assert_true(is_too_small(whole, "out.jpg", 0, 16));
    assert_true(is_too_small(second, "out.mp4", 0, 16));
    assert_false(is_too_small(second, "out.mp4", 7680, 16));
    assert_false(is_too_small(second, "out.mp4", 0, 1));
}

static void named_device_is_taken_whatever_the_job(void **state) {
    (void)state;
    must("frameweir run short.y4m $DEVICE -o named.y4m --stats named.json");
    assert_contains(json_value("named.json", "device"), test_device_name());
}

static void workload_without_an_input_is_refused(void **state) {
    fwr_device *device;

    (void)state;
    assert_int_equal(fwr_device_open_for(NULL, NULL, &device), FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), ".decoder");
}

/* The fake driver aborts if its context is released with anything left in it. */
static void quick_exit_leaves_the_same_files_as_freeing_everything(void **state) {
    static const char job[] = "frameweir run ../short.y4m $DEVICE -o all.y4m -o %d.png";

    (void)state;
    must("mkdir quick && cd quick && %s --stats - >../quick.json", job);
    must("mkdir freed && cd freed && FRAMEWEIR_FREE_AT_EXIT=1 %s", job);
    assert_string_equal(must("ls -A quick"), must("ls -A freed"));
    must("cmp quick/all.y4m freed/all.y4m && cmp quick/5.png freed/5.png");
    assert_contains(json_value("quick.json", "device"), test_device_name());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_jobs_take_the_cpu_and_say_so),
        cmocka_unit_test(jobs_that_may_need_a_gpu_or_have_no_known_length_ask_for_one),
        cmocka_unit_test(choice_follows_the_range_the_output_and_the_threads),
        cmocka_unit_test(named_device_is_taken_whatever_the_job),
        cmocka_unit_test(workload_without_an_input_is_refused),
        cmocka_unit_test(quick_exit_leaves_the_same_files_as_freeing_everything),
    };

    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
