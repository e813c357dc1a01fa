/* What becomes of old files and of inputs when a job replaces, fails, or meets another job. */
#include "cli/clips.h"
#include "cli/command.h"
#include "support/loopback.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define RUN "frameweir run $DEVICE "
#define LIVE RUN "--live --max-delay never "
#define AWAIT(condition) "for i in $(seq 3000); do " condition " && break; sleep 0.02; done; "

/* Starts a job on a pipe that stays open until descriptor 3 is closed. */
#define HELD(job) \
    "rm -f feed; mkfifo feed; " job " <feed 2>held.log & exec 3>feed; cat in.y4m >&3; "

static int make_inputs(void **state) {
    (void)state;
    clip_write("in.y4m", CLIP_NOISE, 64, 48, 60);
    clip_write("few.y4m", CLIP_NOISE, 64, 48, 3);
    return 0;
}

static void failed_replacement_keeps_the_old_file_and_names_the_new(void **state) {
    const test_result result =
        shell("echo old >full.y4m; ulimit -f 100; " RUN "in.y4m --overwrite -o full.y4m");

    (void)state;
    assert_int_equal(result.status, 1);
    assert_contains(result.output, "/full.partial.y4m");
    assert_string_equal(must("cat full.y4m"), "old\n");
    assert_in_range(count_frames("full.partial.y4m"), 5, 59);

    assert_contains(shell("ulimit -f 100; " RUN "in.y4m --overwrite -o full.y4m").output,
                    "/full.partial-2.y4m");
}

static void failed_still_report_or_join_leaves_only_the_old_file(void **state) {
    static const char *const jobs[] = {RUN "few.y4m -o kept/a.png",
                                       RUN "few.y4m --format y4m -o /dev/null --stats kept/a.json",
                                       RUN "few.y4m --format y4m -o /dev/null --trace kept/a.json",
                                       "frameweir join whole.mkv -o kept/a.mkv"};

    (void)state;
    must("mkdir kept; echo old | tee kept/a.png kept/a.json kept/a.mkv; " RUN
         "few.y4m --codec ffv1 --part 1/1 -o whole.mkv");
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        assert_contains(shell("ulimit -f 1; %s --overwrite", jobs[i]).output, "File too large");
        assert_string_equal(must("ls -A kept; cat kept/*"),
                            "a.json\na.mkv\na.png\nold\nold\nold\n");
    }
}

static void replacement_follows_a_symlink_and_keeps_the_mode(void **state) {
    (void)state;
    must("mkdir real; echo old >real/a.y4m; chmod 640 real/a.y4m; ln real/a.y4m backup; "
         "ln -s real/a.y4m link.y4m; " RUN "few.y4m --overwrite -o link.y4m && test -L link.y4m");
    assert_int_equal(count_frames("real/a.y4m"), 3);
    assert_string_equal(must("stat -c %%a real/a.y4m; ls -A real; cat backup"),
                        "640\na.y4m\nold\n");
}

static void second_job_on_an_output_is_refused(void **state) {
    static const struct {
        const char *before, *first, *sign, *second;
    } cases[] = {
        {"", "new.y4m", "new.y4m", "new.y4m"},
        {"echo old >old.y4m; ", "old.y4m", "old.partial.y4m", "old.y4m"},
        {"", "row%d.png", "row3.png", "row%d.png"},
        {"", "busy.m3u8", "busy.m3u8", "busy.m3u8"},
    };

    (void)state;
    test_need_ffmpeg("muxer", "hls");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *printed =
            must("%s" HELD(LIVE "- --drop block --overwrite -o %s") AWAIT("[ -s %s ]") LIVE
                 "few.y4m --overwrite -o %s; echo status $?; exec 3>&-; wait $!",
                 cases[i].before, cases[i].first, cases[i].sign, cases[i].second);

        assert_contains(printed, "another process is writing");
        assert_contains(printed, "status 1\n");
        assert_int_equal(count_frames(cases[i].first), 60);
    }
}

/* The second output's reader holds the job up until the signal has been taken. */
static void ctrl_c_over_files_is_status_130_and_keeps_the_old_file(void **state) {
    const test_result result = shell(
        "echo old >cut.y4m; mkfifo slow.y4m; " RUN "in.y4m --overwrite -o cut.y4m -o slow.y4m "
        "2>cut.log & " AWAIT("[ -s cut.partial.y4m ]") "kill -INT $!; " AWAIT(
            "grep -q finishing cut.log") "cat slow.y4m >/dev/null; wait $!");

    (void)state;
    assert_int_equal(result.status, 130);
    assert_contains(must("cat cut.log"), "/cut.partial.y4m");
    assert_string_equal(must("cat cut.y4m"), "old\n");
    assert_true(count_frames("cut.partial.y4m") > 0);
}

static void ctrl_c_completes_a_live_replacement(void **state) {
    (void)state;
    must("echo old >take.y4m; " HELD(LIVE "- --overwrite -o take.y4m")
             AWAIT("[ -s take.partial.y4m ]") "kill -INT $!; wait $! && [ ! -e take.partial.y4m ]");
    assert_true(count_frames("take.y4m") > 0);
}

static void input_is_safe_from_redirections_and_links(void **state) {
    (void)state;
    must("mkdir shots; " RUN "few.y4m -o shots/%%d.png && ln -s shots/2.png link.json");
    assert_refused(2, RUN "few.y4m -o x.mp4 --stats - >>few.y4m", "is an input");
    assert_refused(2, RUN "few.y4m -o - >>few.y4m", "is an input");
    assert_refused(2, RUN "shots -o x.mp4 --stats - >>shots/2.png", "is an input");
    assert_refused(2, RUN "shots -o x.mp4 --trace link.json --overwrite", "is an input");
    assert_refused(2, "frameweir check --json few.y4m -- cat few.y4m", "is an input");
}

static void segment_replaces_no_input_and_another_file_only_with_overwrite(void **state) {
    (void)state;
    test_need_ffmpeg("muxer", "hls");
    must(RUN "few.y4m -o cam0.ts && echo old >other7.ts");
    assert_refused(2, LIVE "cam0.ts -o cam.m3u8 --overwrite", "cam0.ts is an input");
    assert_refused(1, LIVE "few.y4m -o other.m3u8", "other7.ts already exists");

    /* Names that are known only when the muxer opens them. */
    assert_contains(shell("cp cam0.ts copy; " LIVE "cam0.ts -o late.m3u8 --overwrite "
                          "--format-option strftime=1 --format-option hls_segment_filename=cam0.ts "
                          "--format-option hls_flags=temp_file")
                        .output,
                    "cam0.ts is an input");
    must("cmp cam0.ts copy && echo old >cam0.ts && " LIVE "few.y4m -o cam.m3u8 --overwrite");
    assert_int_equal(count_frames("cam.m3u8"), 3);

    must("echo old >one.ts; " LIVE
         "few.y4m -o one.m3u8 --overwrite --format-option hls_flags=single_file");
    assert_int_equal(count_frames("one.ts"), 3);
}

static void dash_keeps_the_segments_of_another_manifest(void **state) {
    (void)state;
    test_need_ffmpeg("muxer", "dash");
    assert_string_equal(must("mkdir dash; " LIVE "few.y4m -o dash/a.mpd 2>/dev/null && ls -A dash"),
                        "a.mpd\nchunk-stream0-00001.m4s\ninit-stream0.m4s\n");
    assert_refused(1, LIVE "few.y4m -o dash/b.mpd", "init-stream0.m4s already exists");
}

static void options_that_would_bypass_the_guard_are_refused(void **state) {
    (void)state;
    test_need_ffmpeg("muxer", "dash");
    assert_refused(2, LIVE "few.y4m -o c.mpd --format-option single_file=1", "single_file");
    assert_refused(2, LIVE "few.y4m -o c.mpd --format-option single_file_name=a.mp4",
                   "single_file");
    assert_refused(2,
                   LIVE "few.y4m -o c.m3u8 --format-option strftime=1 --format-option "
                        "hls_segment_filename=%%t.ts --format-option "
                        "hls_flags=temp_file+second_level_segment_duration",
                   "even an input");
}

static void hls_deletes_old_segments_but_no_input(void **state) {
    static const char options[] =
        "--overwrite --duration 0.3 --codec-option g=1 --format-option hls_time=0.01 "
        "--format-option hls_list_size=2 --format-option hls_flags=delete_segments+append_list";

    (void)state;
    test_need_ffmpeg("muxer", "hls");
    must("mkdir roll; " LIVE "in.y4m -o roll/a.m3u8 %s", options);
    assert_string_equal(must("ls roll | grep -c ts$"), "3\n");

    must("cat roll/*.ts >all.ts; input=roll/$(tail -n 2 roll/a.m3u8 | head -n 1); "
         "cp all.ts $input && " LIVE "$input --then all.ts -o roll/a.m3u8 %s && cmp all.ts $input",
         options);
}

static void reports_are_locked_from_the_start_of_the_job(void **state) {
    const char *printed = must(
        "echo old >t.json; " HELD(RUN "- --overwrite -o held.y4m --stats s.json --trace t.json")
            AWAIT("[ -s held.y4m ]") "for report in s t; do " RUN
                                     "few.y4m --overwrite -o rival.y4m --stats $report.json 2>&1 | "
                                     "grep -o 'another process';"
                                     " done; cat t.json; exec 3>&-; wait $!");

    (void)state;
    assert_string_equal(printed, "another process\nanother process\nold\n");
    assert_string_equal(json_value("s.json", "frames.delivered"), "60");
    must("grep -q traceEvents t.json && [ ! -e rival.y4m ]");
}

static void only_stream_reconnects_once_it_has_been_connected(void **state) {
    int port = 0;
    const int server = loopback_bind(SOCK_STREAM, &port);
    struct pollfd request = {.fd = server, .events = POLLIN};
    char bytes[4096];

    (void)state;
    const test_result refused = shell(LIVE "in.y4m -o tcp://127.0.0.1:%d", port);
    assert_int_equal(refused.status, 1);
    assert_null(strstr(refused.output, "trying again"));

    assert_int_equal(listen(server, 4), 0);
    must(LIVE "in.y4m --then in.y4m --then in.y4m --then in.y4m -o tcp://127.0.0.1:%d "
              ">sender.log 2>&1 & echo $! >sender.pid",
         port);
    for (int connection = 0; connection < 2; connection++) {
        assert_int_equal(poll(&request, 1, 30000), 1);

        const int sender = accept(server, NULL, NULL);
        assert_true(read(sender, bytes, sizeof bytes) > 0);
        close(sender);
    }
    must("kill -KILL $(cat sender.pid); grep 'trying again' sender.log");
    close(server);
}

static void stills_of_a_longer_old_sequence_are_reported(void **state) {
    (void)state;
    assert_contains(must("mkdir used; for i in 1 2 3 4 9; do echo old >used/$i.png; done; " RUN
                         "few.y4m --overwrite -o used/%%d.png"),
                    "2 older stills, from number 4 on");
    assert_null(
        strstr(must("rm used/[49].png; " RUN "few.y4m --overwrite -o used/%%d.png"), "older"));
}

/* Of 200 stills, the third is none of the 64 that the digest of the inputs samples. */
static void part_is_stale_once_any_still_has_changed(void **state) {
    (void)state;
    must("mkdir many; " RUN "few.y4m -o many/%%d.png && for i in $(seq 4 200); do "
         "ln -s 1.png many/$i.png; done; for k in 1 2; do " RUN
         "many --codec ffv1 --part $k/2 -o p$k.mkv; done; cp many/2.png many/3.png");
    assert_refused(1, RUN "many --codec ffv1 --part 1/2 -o p1.mkv", "other inputs");
    assert_contains(must(RUN "many --codec ffv1 --part 1/2 -o p1.mkv --overwrite"), "wrote p1.mkv");
    assert_refused(1, "frameweir join p1.mkv p2.mkv -o joined.mkv", "other inputs");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failed_replacement_keeps_the_old_file_and_names_the_new),
        cmocka_unit_test(failed_still_report_or_join_leaves_only_the_old_file),
        cmocka_unit_test(replacement_follows_a_symlink_and_keeps_the_mode),
        cmocka_unit_test(second_job_on_an_output_is_refused),
        cmocka_unit_test(ctrl_c_over_files_is_status_130_and_keeps_the_old_file),
        cmocka_unit_test(ctrl_c_completes_a_live_replacement),
        cmocka_unit_test(input_is_safe_from_redirections_and_links),
        cmocka_unit_test(segment_replaces_no_input_and_another_file_only_with_overwrite),
        cmocka_unit_test(dash_keeps_the_segments_of_another_manifest),
        cmocka_unit_test(options_that_would_bypass_the_guard_are_refused),
        cmocka_unit_test(hls_deletes_old_segments_but_no_input),
        cmocka_unit_test(reports_are_locked_from_the_start_of_the_job),
        cmocka_unit_test(only_stream_reconnects_once_it_has_been_connected),
        cmocka_unit_test(stills_of_a_longer_old_sequence_are_reported),
        cmocka_unit_test(part_is_stale_once_any_still_has_changed),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
