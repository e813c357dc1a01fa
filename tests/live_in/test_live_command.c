/* `frameweir run --live` and `stitch --live`, and the files that they write. */
#include "cli/clips.h"
#include "cli/command.h"
#include "sender.h"
#include "support/loopback.h"
#include "sync/numbered_clips.h"

#include <netinet/in.h>
#include <unistd.h>

#define RUN "frameweir run $DEVICE --live --overwrite --max-delay never "
#define STITCH "frameweir stitch $DEVICE --live --overwrite --max-delay never --dual-fisheye 200 "

static double number_in(const char *file, const char *stream, const char *entry) {
    return strtod(must("ffprobe -v error -select_streams %s -show_entries stream=%s -of csv=p=0 %s",
                       stream, entry, file),
                  NULL);
}

/* Shell words that wait, for a minute at most, until the last background job has made the file
 * longer than `bytes`. */
static const char *await_growth(const char *file, int bytes) {
    return test_text(
        "tries=0; until [ $(cat %s 2>/dev/null | wc -c) -gt %d ]; do "
        "kill -0 $! || exit; [ $((tries += 1)) -le 1200 ] || { kill -KILL $!; exit 1; }; "
        "sleep 0.05; done",
        file, bytes);
}

static void assert_no_secret(const char *text) {
    assert_null(strstr(text, "opensesame"));
    assert_null(strstr(text, "tellnobody"));
}

static void camera_is_recorded_with_its_audio_and_without_its_secrets(void **state) {
    const sender *s = sender_start(SENDER_RTSP);

    (void)state;
    assert_no_secret(
        must(RUN "'%s' --duration 1 --verbose --stats s.json --trace t.json -o a.mov", s->url));
    assert_int_equal(count_frames("a.mov"), SENDER_RATE);
    assert_contains(must("cat s.json"), "decode rtsp://127.0.0.1");
    assert_no_secret(must("cat s.json t.json; tr -d '\\0' <a.mov"));
    test_need_ffmpeg("decoder", "pcm_mulaw");
    assert_in_range(number_in("a.mov", "a", "duration") * 1000, 800, 1100);
}

/* `ffmpeg -c copy` leaves out all audio before the first packet that is flagged as a keyframe. */
static void aac_from_rtsp_can_be_copied_out_of_the_recording(void **state) {
    int port = 0;

    (void)state;
    test_need_ffmpeg("muxer", "rtsp");
    close(loopback_bind(SOCK_STREAM, &port));
    numbered_clip_make(
        &(numbered_clip){"aac.mp4",
                         100,
                         {SENDER_RATE, 1},
                         .arguments = "-f lavfi -i sine=d=2 -c:a aac -bf 0 " CLIP_H264});

    const char *url = test_text("rtsp://127.0.0.1:%d/main", port);
    must(RUN "%s --input-option listen_timeout=60 --timeout 60 --duration 1 -o aac.mkv & "
             "while kill -0 $! && ! grep -q '0100007F:%04X 00000000:0000 0A' /proc/net/tcp; do "
             "sleep 0.05; done; "
             "timeout 60 ffmpeg -v quiet -re -i aac.mp4 -c copy -rtsp_transport tcp -f rtsp %s; "
             "wait $!",
         url, port, url);

    const char *copied = must("ffmpeg -v error -i aac.mkv -vn -c copy -f framemd5 - | grep -c ^0");
    assert_in_range(strtol(copied, NULL, 10), 38, 48);
}

/* What came while the stream was probed reaches the outputs all at once. */
static void second_file_has_the_first_frames_too(void **state) {
    (void)state;
    must(RUN "'%s' --duration 0.9 -o first.mov -o second.mkv", sender_start(SENDER_RTSP)->url);
    assert_int_equal(count_frames("first.mov"), SENDER_RATE * 9 / 10);
    assert_int_equal(count_frames("second.mkv"), SENDER_RATE * 9 / 10);
}

static void failures_name_the_server_and_no_secret(void **state) {
    const sender *s = sender_start(SENDER_RTSP);
    int port = 0;
    const int closed = loopback_bind(SOCK_STREAM, &port);
    const char *const cases[][2] = {
        {test_text(RUN "rtsp://ann:tellnobody@127.0.0.1:%d/main", s->port),
         "check the user and the password"},
        {test_text(RUN "--timeout 0.3 'rtsp://ann:opensesame tellnobody@127.0.0.1:%d/a'", port),
         "Connection refused"},
        {test_text(RUN "--timeout 0.3 'http://127.0.0.1:%d/a.ts?key=tellnobody'", port),
         "127.0.0.1"},
        {test_text(RUN "--timeout 0.3 rtmp://127.0.0.1:%d/app/tellnobody", port),
         "rtmp://127.0.0.1:"},
        {RUN "'rtsp:/ann:opensesame tellnobody@127.0.0.1/a'", "rtsp:/127.0.0.1"},
        {test_text("frameweir run '%s'", s->url), "add --live"},
        {test_text(RUN "'%s' '%s'", s->url, s->url), "one input"},
        {test_text("frameweir info '%s' #", s->url), "URL"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const test_result result = shell("%s --verbose -o none.mp4", cases[i][0]);

        assert_in_range(result.status, 1, 2);
        assert_contains(result.output, cases[i][1]);
        assert_no_secret(result.output);
    }
    must("test ! -e none.mp4");
    close(closed);
}

static const char *url_with_password(void) {
    return test_text("tcp://ann:a@b tellnobody@127.0.0.1:%d", sender_start(SENDER_TCP)->port);
}

/* White space would otherwise end the URL, and leave the rest of the password in the message. */
static void camera_messages_hide_a_password_with_a_space(void **state) {
    (void)state;

    /* One square picture cannot hold two lenses, and the sender's grey has no texture. */
    const test_result refused =
        shell("frameweir stitch --live --dual-fisheye 200 '%s' -o none.y4m", url_with_password());
    assert_contains(refused.output, "tcp://127.0.0.1");
    assert_no_secret(refused.output);

    const test_result blank =
        shell("frameweir calibrate --live --dual-fisheye 200 '%s' '%s' -o none.pto",
              url_with_password(), url_with_password());
    assert_contains(blank.output, "cannot calibrate on tcp://127.0.0.1");
    assert_no_secret(blank.output);
}

static void pipe_of_any_container_keeps_its_frames_and_audio(void **state) {
    static const char *const names[] = {"in.ts", "in.mkv", "in.flv"};

    (void)state;
    for (int i = 0; i < 3; i++) {
        numbered_clip_make(
            &(numbered_clip){names[i],
                             25,
                             {SENDER_RATE, 1},
                             .arguments = "-f lavfi -i sine=d=0.5 -c:a aac " CLIP_H264});
        must("cat %s | " RUN "- -o piped.mp4", names[i]);
        assert_int_equal(count_frames("piped.mp4"), 25);
        assert_in_range(number_in("piped.mp4", "a", "duration") * 1000, 450, 560);
    }
}

static void raw_frames_and_devices_are_read_by_their_format(void **state) {
    (void)state;
    must("head -c %d /dev/zero | " RUN "- --input-format rawvideo --input-option video_size=64x32 "
         "--frame-rate 100 -o raw.y4m",
         64 * 32 * 3 / 2 * 7);
    assert_int_equal(count_frames("raw.y4m"), 7);
    assert_refused(1, RUN "x --input-format nothing -o x.y4m", "no input format or device nothing");
    assert_refused(2, "frameweir run raw.y4m --input-format nut -o x.y4m", "add --live");

    must(RUN "testsrc2=s=64x32:r=50 --input-format lavfi --duration 0.2 -o device.y4m");
    assert_int_equal(count_frames("device.y4m"), 10);
}

/* Each file's header states its length, which is no reason to stop at its end. */
static void sender_may_come_back_with_another_size(void **state) {
    int port = 0;

    (void)state;
    close(loopback_bind(SOCK_STREAM, &port));
    must("for side in 64 96; do ffmpeg -v error -f lavfi -i testsrc2=s=${side}x64:r=50:d=0.4 "
         "-c:v libx264 $side.flv || exit; done");

    const char *output =
        must("for side in 64 96; do timeout 60 ffmpeg -v error -i $side.flv -t 0.4 -c copy -f flv "
             "'tcp://127.0.0.1:%d?listen=1'; done & " RUN
             "tcp://127.0.0.1:%d --timeout 60 -o twice.y4m & %s; kill $!; wait",
             port, port, await_growth("twice.y4m", 64 * 64 * 3 / 2 * 35));
    assert_contains(output, "was closed by its sender; connecting again");
    assert_contains(output, "changes size to 96x64");
}

static void ctrl_c_finishes_a_recording_whose_sender_is_silent(void **state) {
    (void)state;
    clip_write("some.y4m", CLIP_NOISE, 64, 32, 5);
    for (int live = 0; live < 2; live++) {
        must("rm -f held held.y4m; mkfifo held; exec 3<>held; cat some.y4m >&3; "
             "env --default-signal=INT frameweir run $DEVICE %s held -o held.y4m & "
             "%s; kill -INT $!; wait $!",
             live ? "--live --max-delay never" : "", await_growth("held.y4m", 64 * 32 * 3 / 2 * 4));
        assert_in_range(count_frames("held.y4m"), 4, 5);
    }
}

static void stitch_runs_to_its_duration_though_the_first_lens_is_lost(void **state) {
    (void)state;
    numbered_clip_make(
        &(numbered_clip){"lens.ts", 40, {SENDER_RATE, 1}, .arguments = CLIP_H264 "-g 5"});
    assert_contains(must("rm -f lens; mkfifo lens; exec 3<>lens; cat lens.ts >&3; " STITCH
                         "lens '%s' --timeout 1.5 --duration 2 -o both.mp4",
                         sender_start(SENDER_UDP)->url),
                    "lens has been silent");
    assert_int_equal(count_frames("both.mp4"), 2 * SENDER_RATE);
}

static void stitch_calibrates_on_the_one_connection_or_says_why_not(void **state) {
    sender *s = sender_start(SENDER_TCP);

    (void)state;
    assert_contains(must(STITCH "%s %s --duration 0.2 -o grey.mp4", s->url, s->url),
                    "keeping the ideal geometry: there is too little texture");
    assert_int_equal(s->connections, 1);
    assert_refused(2, test_text(STITCH "%s x --sync audio -o y.mp4 --input-format h264", s->url),
                   "--offset");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(camera_is_recorded_with_its_audio_and_without_its_secrets,
                                  sender_end_all),
        cmocka_unit_test(aac_from_rtsp_can_be_copied_out_of_the_recording),
        cmocka_unit_test_teardown(second_file_has_the_first_frames_too, sender_end_all),
        cmocka_unit_test_teardown(failures_name_the_server_and_no_secret, sender_end_all),
        cmocka_unit_test_teardown(camera_messages_hide_a_password_with_a_space, sender_end_all),
        cmocka_unit_test(pipe_of_any_container_keeps_its_frames_and_audio),
        cmocka_unit_test(raw_frames_and_devices_are_read_by_their_format),
        cmocka_unit_test(sender_may_come_back_with_another_size),
        cmocka_unit_test(ctrl_c_finishes_a_recording_whose_sender_is_silent),
        cmocka_unit_test_teardown(stitch_runs_to_its_duration_though_the_first_lens_is_lost,
                                  sender_end_all),
        cmocka_unit_test_teardown(stitch_calibrates_on_the_one_connection_or_says_why_not,
                                  sender_end_all),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
