/* Several outputs of one job, live ones among them, and a recording that outlasts a kill. */
#include "cli/clips.h"
#include "cli/command.h"
#include "support/loopback.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define RUN "frameweir run $DEVICE "

static int make_input(void **state) {
    (void)state;
    clip_write("in.y4m", CLIP_NOISE, 320, 240, 25);
    return 0;
}

static void each_output_has_the_shared_options_and_its_own(void **state) {
    const char *printed =
        must(RUN "in.y4m -o 'a b:ü日本%%.mkv' -o small.ts -o plain --codec libx264 "
                 "--codec 1=ffv1 --codec-option g=5 --codec-option 2=g=25 "
                 "--codec-option 3=sc_threshold=0 --codec-option 2=sc_threshold=0 "
                 "--output-size 2=80x60 --format 3=mov");

    (void)state;
    assert_contains(printed, "wrote a b:ü日本%.mkv (320x240); processed 25");
    assert_contains(printed, "wrote small.ts (80x60); processed 25");
    assert_null(strstr(printed, "dropped"));
    assert_contains(probe("a b:ü日本%.mkv", "stream=codec_name"), "ffv1");
    assert_contains(probe("plain", "format_tags=major_brand"), "qt");
    assert_string_equal(must("for f in small.ts plain; do ffprobe -v error -show_entries "
                             "packet=flags $f | grep -c =K; done"),
                        "1\n5\n");
}

static void options_that_fit_no_output_are_refused(void **state) {
    (void)state;
    assert_refused(2, RUN "in.y4m -o a.mp4 -o ./a.mp4", "both write to a.mp4");
    assert_refused(2, RUN "in.y4m -o a.mp4 --codec 2=hevc", "output 2", "only 1");
    assert_refused(2, RUN "in.y4m -o a.mp4 --drop 0=block", "count from 1");
    assert_refused(2, RUN "in.y4m -o a.mp4 --drop some", "oldest, newest or block");
    assert_refused(2, RUN "in.y4m -o a.mp4 --codec h264 --codec hevc", "twice");
    assert_refused(2, RUN "in.y4m -o a.mp4 --format-option sped=1", "sped");
    assert_refused(2, RUN "in.y4m -o a.mp4 -o in.y4m --overwrite", "never overwritten");
}

/* The preview's reader takes nothing until the recording is complete. */
static void stuck_preview_drops_frames_and_the_recording_has_all(void **state) {
    const char *printed = must(
        RUN "in.y4m --drop oldest -o - -o all.mp4 --stats all.json | { for i in $(seq 3000); do "
            "tail -c 2000 all.mp4 2>/dev/null | grep -qa stss && break; sleep 0.02; done; "
            "cat >preview.y4m; }");
    const int shown = count_frames("preview.y4m");

    (void)state;
    assert_int_equal(count_frames("all.mp4"), 25);
    assert_in_range(shown, 2, 20);
    assert_contains(printed, test_text("frames/s; dropped %d\n", 25 - shown));
    assert_string_equal(json_value("all.json", "frames.dropped"), "0");
    assert_contains(json_value("all.json", "stages"), test_text("\"dropped\": %d,", 25 - shown));
}

static void dead_stream_is_a_failure_but_the_recording_is_whole(void **state) {
    int port = 0;
    const int not_listening = loopback_bind(SOCK_STREAM, &port);
    const test_result result =
        shell(RUN "--live --verbose in.y4m -o 'tcp://me:hunter2@127.0.0.1:%d?key=hunter2' "
                  "-o kept.mp4 --stats - --trace t.json; status=$?; cat t.json; exit $status",
              port);

    (void)state;
    assert_int_equal(result.status, 1);
    assert_contains(result.output, "Connection refused");
    assert_contains(result.output, "going on without it");
    assert_null(strstr(result.output, "hunter2"));
    assert_string_equal(must("ffprobe -v error -show_entries format=duration -of csv=p=0 kept.mp4"),
                        "1.000000\n");
    close(not_listening);
}

static void full_disk_is_status_1_with_its_cause(void **state) {
    const test_result result =
        shell("ulimit -f 4000; " RUN "in.y4m -o full.y4m --filter scale=640x480");

    (void)state;
    assert_int_equal(result.status, 1);
    assert_contains(result.output, "cannot write full.y4m: File too large");
    assert_in_range(count_frames("full.y4m"), 4, 8);
}

/* The input stays open after its hundred frames, so nothing is flushed. */
static void killed_job_leaves_an_mp4_that_lacks_less_than_a_second(void **state) {
    (void)state;
    clip_write("long.y4m", CLIP_NOISE, 64, 48, 100);
    must("mkfifo feed; exec 3<>feed; " RUN "- <feed -o killed.mp4 --codec libx264 --codec-option "
         "tune=zerolatency & cat long.y4m >&3; for i in $(seq 600); do n=$(ffprobe -v quiet "
         "-show_entries packet=size killed.mp4 | grep -c size); [ $n -gt 75 ] && break; sleep 0.1; "
         "done; kill -KILL $!; wait $!; [ $? = 137 ]");
    assert_in_range(count_frames("killed.mp4"), 76, 100);
}

static void sigusr1_prints_the_wait_report(void **state) {
    (void)state;
    assert_contains(must("mkfifo unread.y4m; " RUN "in.y4m -o first.y4m -o unread.y4m 2>log & "
                         "for i in $(seq 3000); do [ -s first.y4m ] && break; sleep 0.02; done; "
                         "kill -USR1 $!; for i in $(seq 3000); do grep -q 'encode unread' log && "
                         "break; sleep 0.02; done; cat unread.y4m >/dev/null; wait $! && cat log"),
                    "encode unread.y4m");
}

static void password_with_a_space_is_hidden_where_a_message_quotes_it(void **state) {
    static const char *const lines[] = {"$A $A -o x.mp4", "in.y4m -o $A -o $A",
                                        "in.y4m --start=$A"};

    (void)state;
    for (int i = 0; i < 3; i++) {
        const test_result result =
            shell("IFS=; A='rtsp://ann:open sesame@127.0.0.1:1/s'; frameweir run %s", lines[i]);

        assert_int_equal(result.status, 2);
        assert_contains(result.output, "rtsp://127.0.0.1:1");
        assert_null(strstr(result.output, "sesame"));
    }
}

/* A process that was suspended finds its frames late when it resumes. */
static void live_recording_says_what_its_source_dropped(void **state) {
    (void)state;
    const char *printed =
        must(RUN "--live in.y4m --then in.y4m --max-delay 0.001 --output-timeout never -o held.y4m "
                 "& for i in $(seq 3000); do [ -s held.y4m ] && break; sleep 0.02; done; "
                 "kill -STOP $!; sleep 0.2; kill -CONT $!; wait $!");

    assert_contains(printed, test_text("frames/s; dropped %d\n", 50 - count_frames("held.y4m")));
}

static void key_after_a_space_in_a_mistyped_output_is_hidden(void **state) {
    const test_result result = shell(RUN "--live in.y4m -o 'rtmp:/127.0.0.1/live playpath=sesame'");

    (void)state;
    assert_in_range(result.status, 1, 2);
    assert_contains(result.output, "valid URL");
    assert_null(strstr(result.output, "sesame"));
}

static void names_bring_no_control_character_to_the_terminal(void **state) {
    (void)state;
    test_write_text("escapes.pto",
                    "p f2 w64 h32 v360\ni w64 h64 f2 v190 n\"a\033[2J\302\233\177\tz.mp4\"\n");
    assert_contains(must("frameweir info escapes.pto"), "file: a?[2J???z.mp4 (not found)\n");
    assert_contains(shell("frameweir info 'a\033\n\233z.mp4'").output, "a???z.mp4");
    assert_contains(must("cp in.y4m 'b\302\233\177.y4m'; " RUN
                         "'b\302\233\177.y4m' --duration 0.1 -o escapes.y4m --stats -"),
                    "\"decode b??.y4m\"");
}

static void location_is_sent_only_when_asked_for(void **state) {
    (void)state;
    test_need_ffmpeg("protocol", "rtmp");
    must("ffmpeg -v error -f lavfi -i testsrc2=s=64x64:d=0.3 -metadata location=+51.5000-000.1200/ "
         "-c:v mpeg4 located.mp4");

    for (int asked = 0; asked < 2; asked++) {
        const char *got = test_scratch(test_text("received%d.flv", asked));
        int port = 0;
        FILE *server = loopback_serve("rtmp", &port, got);

        must(RUN "--live located.mp4 %s -o rtmp://127.0.0.1:%d/live/key -o located%d.mkv",
             asked ? "--send-location" : "", port, asked);
        pclose(server);
        assert_int_equal(shell("grep -aqF +51.50 '%s'", got).status, !asked);
        must("grep -aqF +51.50 located%d.mkv", asked);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_output_has_the_shared_options_and_its_own),
        cmocka_unit_test(options_that_fit_no_output_are_refused),
        cmocka_unit_test(stuck_preview_drops_frames_and_the_recording_has_all),
        cmocka_unit_test(dead_stream_is_a_failure_but_the_recording_is_whole),
        cmocka_unit_test(full_disk_is_status_1_with_its_cause),
        cmocka_unit_test(killed_job_leaves_an_mp4_that_lacks_less_than_a_second),
        cmocka_unit_test(sigusr1_prints_the_wait_report),
        cmocka_unit_test(password_with_a_space_is_hidden_where_a_message_quotes_it),
        cmocka_unit_test(live_recording_says_what_its_source_dropped),
        cmocka_unit_test(key_after_a_space_in_a_mistyped_output_is_hidden),
        cmocka_unit_test(names_bring_no_control_character_to_the_terminal),
        cmocka_unit_test(location_is_sent_only_when_asked_for),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_input, NULL);
}
