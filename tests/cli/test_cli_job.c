/* What surrounds a job: the choice of device, progress, reports and signals. */
#include "cli/clips.h"
#include "cli/command.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define RUN "frameweir run $DEVICE "

/* Writes far more than any pipe holds. */
#define FLOOD RUN "in.y4m --filter scale=512x384 -o -"

/* A camera that never stops, which makes the file `rolling` once far more than a pipe's worth of
 * frames was taken from it. */
#define CAMERA                                                                     \
    "rm -f rolling; { cat in.y4m; i=0; while tail -n +2 in.y4m; do i=$((i + 1)); " \
    "[ $i != 8 ] || touch rolling; done; } 2>/dev/null | "

#define AWAIT(condition) "for i in $(seq 3000); do " condition " && break; sleep 0.02; done; "

static int make_input(void **state) {
    (void)state;
    clip_write("in.y4m", CLIP_NOISE, 128, 96, 40);
    return 0;
}

static void auto_says_which_device_it_picked(void **state) {
    (void)state;
    /* Through a pipe, since a file this small would not be worth a GPU. */
    const char *printed = must("cat in.y4m | %s frameweir run - -o auto.y4m --stats auto.json",
                               test_on_cuda() ? "" : "CUDA_VISIBLE_DEVICES=");

    assert_contains(printed, test_on_cuda() ? "cuda" : "CPU");
    assert_contains(json_value("auto.json", "device"), test_device_name());
}

static void stats_and_trace_describe_the_job(void **state) {
    static const char *const zeros[] = {"frames.cancelled", "frames.dropped", "frames.failed"};

    (void)state;
    must(RUN "in.y4m --filter flip --copy-engines 1 --memory 0.5GiB --codec libx264 -o out.mp4 "
             "--trace trace.json --stats - >stats.json");
    assert_string_equal(json_value("stats.json", "frames.admitted"), "40");
    assert_string_equal(json_value("stats.json", "frames.delivered"), "40");
    for (int i = 0; i < 3; i++)
        assert_string_equal(json_value("stats.json", zeros[i]), "0");
    assert_contains(json_value("stats.json", "decoder"), "rawvideo");
    assert_contains(json_value("stats.json", "encoder"), "libx264");
    assert_true(strtod(json_value("stats.json", "seconds"), NULL) > 0);
    assert_contains(json_value("trace.json", "traceEvents"), "flip");
}

static void info_lists_the_device_and_the_codecs_that_open(void **state) {
    const char *info = must("frameweir info");
    const char *own = strstr(info, test_on_cuda() ? "\ncuda:0: " : "\ncpu: ");

    (void)state;
    print_message("%s", info);
    assert_contains(own, "copy engines: ");
    assert_contains(own, test_on_cuda() ? " NVDEC\n" : " software\n");
    assert_contains(own, "libx264        yes\n");
    assert_contains(must("CUDA_VISIBLE_DEVICES= frameweir info"), "h264_nvenc     no (");
}

static void progress_is_drawn_on_a_terminal_only(void **state) {
    static const char slow[] = FLOOD " | { head -c 2000000; sleep 0.5; cat; } >/dev/null";

    (void)state;
    assert_null(strchr(must("%s", slow), '\r'));

    test_need_program("script");
    const char *seen = must("TERM=xterm SHELL=/bin/sh script -qec \"%s\" /dev/null", slow);
    assert_contains(seen, " of 40 frames, ");
    assert_contains(seen, " frames/s, 0:");
    assert_contains(seen, " left\r\033[K");
    assert_refused(2, "script -qec 'frameweir run in.y4m -o -' /dev/null", "to the terminal");
}

static test_result interrupt(const char *signal) {
    return shell(CAMERA RUN "- -o %s.mp4 --stats %s.json & " AWAIT("[ -e rolling ]") "kill -%s $!; "
                                                                                     "wait $!",
                 signal, signal, signal);
}

static void ctrl_c_stops_reading_and_finishes_the_file(void **state) {
    const test_result result = interrupt("INT");

    (void)state;
    assert_contains(result.output, "finishing INT.mp4");
    assert_int_equal(result.status, 0);
    assert_true(count_frames("INT.mp4") > 100);
    assert_string_equal(json_value("INT.json", "frames.delivered"),
                        test_text("%d", count_frames("INT.mp4")));
}

static void termination_finishes_the_file_but_is_no_success(void **state) {
    const test_result result = interrupt("TERM");

    (void)state;
    assert_contains(result.output, "TERM.mp4 ends before its input does");
    assert_int_equal(result.status, 1);
    assert_true(count_frames("TERM.mp4") > 100);
}

/* Nobody empties the pipe, so the first Ctrl-C can never finish. */
static void second_ctrl_c_stops_at_once(void **state) {
    (void)state;
    const test_result result =
        shell("mkfifo stuck; exec 3<>stuck; " FLOOD " >stuck 2>log & "
              "timeout 60 head -c 100000 <&3 >/dev/null; sleep 0.2; kill -INT $!; %s"
              "kill -INT $!; wait $!; status=$?; cat log; exit $status",
              AWAIT("grep -q finishing log"));

    assert_contains(result.output, "stopped at once");
    assert_int_equal(result.status, 130);
}

static void closed_pipe_is_a_failure_with_its_cause(void **state) {
    (void)state;
    const char *printed = must("{ " FLOOD "; echo status $? >&2; } | head -c 100 >/dev/null");

    assert_contains(printed, "Broken pipe");
    assert_contains(printed, "status 1\n");
}

/* As when a batch system ends all the programs of a pipe. */
static void termination_that_also_ends_the_input_is_no_success(void **state) {
    const test_result result =
        shell("mkfifo fed; " RUN "- -o fed.y4m <fed & exec 3>fed; cat in.y4m >&3; %s"
              "kill -TERM $!; exec 3>&-; wait $!",
              AWAIT("[ -s fed.y4m ]"));

    (void)state;
    assert_contains(result.output, "fed.y4m ends before its input does");
    assert_int_equal(result.status, 1);
}

static void job_that_waits_to_write_its_report_can_be_ended(void **state) {
    const test_result result =
        shell("mkfifo unread.json; " RUN "in.y4m -o done.y4m --stats unread.json 2>said & %s%s"
              "kill -KILL $! 2>/dev/null; wait $!",
              AWAIT("grep -qs wrote said"), AWAIT("! kill -TERM $! 2>/dev/null"));

    (void)state;
    assert_int_equal(result.status, 128 + SIGTERM);
}

/* The pipe opens for its writer only once the job has opened it. */
static void sigusr1_before_the_first_frame_does_not_kill(void **state) {
    (void)state;
    must("mkfifo late; " RUN "late -o late.y4m & exec 3>late; kill -USR1 $!; cat in.y4m >&3; "
         "exec 3>&-; wait $!");
    assert_int_equal(count_frames("late.y4m"), 40);
}

static void closed_standard_streams_are_not_taken_by_files(void **state) {
    (void)state;
    must(RUN "in.y4m -o open.png; " RUN
             "in.y4m -o closed.png <&- >&- 2>&-; cmp open.png closed.png");
    assert_refused(1, RUN "in.y4m -o - >&-", "cannot write standard output");
    assert_refused(1, RUN "- -o none.y4m <&-", "standard input");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_says_which_device_it_picked),
        cmocka_unit_test(stats_and_trace_describe_the_job),
        cmocka_unit_test(info_lists_the_device_and_the_codecs_that_open),
        cmocka_unit_test(progress_is_drawn_on_a_terminal_only),
        cmocka_unit_test(ctrl_c_stops_reading_and_finishes_the_file),
        cmocka_unit_test(termination_finishes_the_file_but_is_no_success),
        cmocka_unit_test(second_ctrl_c_stops_at_once),
        cmocka_unit_test(closed_pipe_is_a_failure_with_its_cause),
        cmocka_unit_test(termination_that_also_ends_the_input_is_no_success),
        cmocka_unit_test(job_that_waits_to_write_its_report_can_be_ended),
        cmocka_unit_test(sigusr1_before_the_first_frame_does_not_kill),
        cmocka_unit_test(closed_standard_streams_are_not_taken_by_files),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_input, NULL);
}
