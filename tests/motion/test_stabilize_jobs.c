/* Stabilisation in ranges, split recordings, parts, live jobs and time-lapses, and with motion data
 * that is damaged. */
#include "cli/command.h"
#include "motion/handheld.h"
#include "motion/markers.h"
#include "telemetry/mp4.h"

#include <math.h>
#include <string.h>

#define STITCH                                                                          \
    "frameweir stitch $DEVICE --overwrite --dual-fisheye " HANDHELD_FOV " --align off " \
    "--blend feather --exposure off "
#define CONFIRMED "the pictures confirm it"

/* Degrees. */
#define JITTER 0.1
#define HORIZON 0.5

enum {
    SIDE = 256,
    SECONDS = 3
};

static const handheld walk = {.shake = 10, .walks = true, .readout = READOUT_SECONDS};
static const imu sensor = {"UFL", .bias = 0.8, .offset = 0.04};

static int film(void **state) {
    (void)state;
    handheld_write("walk.y4m", &walk, SIDE, SECONDS * HANDHELD_RATE);
    return 0;
}

static void make_insv(void) {
    if (shell("test -e walk.mp4").status != 0)
        handheld_encode("walk.mp4", "walk.y4m", "");
    handheld_log(&walk, sensor);
    handheld_write_insv("walk.insv", "walk.mp4", SECONDS);
}

static void range_samples_and_parts_have_the_frames_of_the_whole_job(void **state) {
    (void)state;
    make_insv();
    must(STITCH "walk.insv --codec ffv1 -o whole.mkv");
    must(STITCH "walk.insv --start 2.2 --duration 0.4 -o range.y4m && ffmpeg -v error -i whole.mkv "
                "-vf trim=start_frame=55:end_frame=65,setpts=PTS-STARTPTS cut.y4m");
    assert_true(psnr_between("range.y4m", "cut.y4m") > 70);

    must(STITCH "walk.insv --every 1s -o sampled.y4m && ffmpeg -v error -i whole.mkv "
                "-vf framestep=25 seconds.y4m");
    assert_true(psnr_between("sampled.y4m", "seconds.y4m") > 70);
    assert_refused(2, STITCH "walk.y4m --every 1s --stabilize follow -o x.y4m",
                   "needs every frame");

    must("for k in 1 2; do " STITCH "walk.insv --codec ffv1 --part $k/2 -o $k.mkv || exit; done && "
         "frameweir join 1.mkv 2.mkv -o joined.mkv");
    assert_true(isinf(psnr_between("joined.mkv", "whole.mkv")));
}

static void each_file_of_a_recording_has_its_own_motion_data(void **state) {
    imu later = sensor;

    (void)state;
    handheld_encode("first.mp4", "walk.y4m", "-frames:v 40");
    handheld_encode("second.mp4", "walk.y4m", "-vf trim=start_frame=40,setpts=PTS-STARTPTS");
    handheld_log(&walk, sensor);
    handheld_write_insv("first.insv", "first.mp4", 1.5);
    later.start = 1.6;
    handheld_log(&walk, later);
    handheld_write_insv("second.insv", "second.mp4", 1.4);
    assert_contains(must(STITCH "first.insv --then second.insv -o a.y4m"), CONFIRMED);

    const steadiness s = measure_steadiness("a.y4m", 0);
    assert_int_equal(s.frames, SECONDS * HANDHELD_RATE);
    assert_true(s.jitter < JITTER / 2 && s.horizon < HORIZON);
}

/* The cut is late enough that the second part's pre-roll does not reach back to the first frame. */
static void parts_that_go_by_the_pictures_meet_without_a_jump(void **state) {
    (void)state;
    handheld_encode("long.mp4", "walk.y4m",
                    "-filter_complex 'split[a][b];[b]reverse[c];[a][c]concat,loop=2:150'");
    must("S='" STITCH "--size 128x64 --stabilize follow --codec ffv1 long.mp4' && eval $S -o "
         "whole.mkv && eval $S --part 2/2 -o 2.mkv && ffmpeg -v error -y -sseof -9 -i whole.mkv "
         "-c:v ffv1 end.mkv");
    assert_int_equal(count_frames("2.mkv"), 9 * HANDHELD_RATE);
    assert_true(psnr_between("2.mkv", "end.mkv") > 55);
}

/* Nothing is known beforehand of a pipe, so its horizon begins as the first frame has it. */
static void live_input_is_stabilised_from_past_frames(void **state) {
    (void)state;
    assert_contains(must("cat walk.y4m | " STITCH "--stabilize follow - -o a.y4m"),
                    "by the pictures");
    assert_true(measure_steadiness("a.y4m", 0).jitter < JITTER);

    must("ffmpeg -v error -i walk.y4m -frames:v 40 -f yuv4mpegpipe - | " STITCH
         "--stabilize follow - -o short.y4m && cmp -n $(stat -c %%s short.y4m) short.y4m a.y4m");

    make_insv();
    assert_contains(must(STITCH "--live --duration 1.2 walk.insv -o a.y4m"), CONFIRMED);
    assert_true(measure_steadiness("a.y4m", 0).horizon < HORIZON);
}

/* The trailer says that a frame was taken every half second, which no tracker follows. */
static void time_lapse_is_levelled_at_the_times_of_its_frames(void **state) {
    const handheld swaying = {.shake = 10, .interval = 0.5, .readout = READOUT_SECONDS};
    mp4_parts parts = {.video = test_scratch("lapse.mp4")};

    (void)state;
    handheld_write("lapse.y4m", &swaying, SIDE, 12);
    handheld_encode("lapse.mp4", "lapse.y4m", "");
    handheld_log(&swaying, (imu){"UFL", .bias = 0.05});
    write_insta360(&parts.trailer, (insta360_options){.seconds = 6, .time_lapse = true});
    write_mp4("lapse.insv", &parts);
    assert_contains(must(STITCH "lapse.insv -o a.y4m"), "stabilising by the gyroscope, unchecked");
    assert_true(measure_steadiness("a.y4m", 0).horizon < HORIZON);
}

/* Its gyroscope has a sample for each frame, which would turn the picture at random. */
static void time_lapse_of_a_gopro_is_levelled_by_its_accelerometer(void **state) {
    const handheld tilted = {.pitch = -8, .roll = 14};
    mp4_parts parts = {.video = test_scratch("lapse.mp4"), .type = "gpmd", .packet_ms = 40};

    (void)state;
    handheld_write("lapse.y4m", &tilted, SIDE, 12);
    handheld_encode("lapse.mp4", "lapse.y4m", "");
    handheld_log(&tilted, (imu){"LDB", .bias = 30});
    write_gpmf_time_lapse(&parts.track, 12, 0.2);
    write_mp4("gopro-lapse.mp4", &parts);
    assert_contains(must(STITCH "gopro-lapse.mp4 -o a.y4m"), "levelling by the accelerometer");
    assert_true(measure_steadiness("a.y4m", 0).horizon < HORIZON);
}

/* The motion repeats every second. By the end, the clocks are 16 ms farther apart. */
static void clock_that_drifts_is_followed_to_the_end(void **state) {
    const handheld looping = {.flutter = 2, .sway = 4};
    fwr_bytes log = {0};

    (void)state;
    handheld_write("loop.y4m", &looping, SIDE, HANDHELD_RATE);
    handheld_encode("loop.mp4", "loop.y4m", "");
    must("ffmpeg -v error -stream_loop 39 -i loop.mp4 -c copy looped.mp4");
    handheld_log(&looping, (imu){"UFL", .offset = 0.04, .drift = 4e-4});
    handheld_write_insv("looped.insv", "looped.mp4", 40);
    write_gcsv(&log, 40200);
    test_write("looped.gcsv", log.data, log.size);
    fwr_bytes_free(&log);

    for (int outside = 0; outside < 2; outside++) {
        assert_contains(must(STITCH "--start 38.8 %s -o a.y4m",
                             outside ? "--gyro looped.gcsv looped.mp4" : "looped.insv"),
                        CONFIRMED);

        const steadiness s = measure_steadiness("a.y4m", 0);
        assert_true(s.jitter < JITTER / 2 && s.horizon < HORIZON);
    }

    /* Written to a pipe, a Matroska file does not state its length. */
    must("ffmpeg -v error -i looped.mp4 -c copy -live 1 -f matroska - > unfinished.mkv");
    assert_contains(must(STITCH "--start 38.8 --gyro looped.gcsv unfinished.mkv -o a.y4m"),
                    CONFIRMED);
    assert_true(measure_steadiness("a.y4m", 0).jitter < JITTER / 2);
}

static void log_that_ends_early_is_named(void **state) {
    (void)state;
    make_insv();
    handheld_write_insv("short.insv", "walk.mp4", 1.5);
    assert_contains(must(STITCH "short.insv --duration 0.1 -o a.y4m"),
                    "short.insv has motion data only from 0.0 to 1.6 s of 3.0");
}

static void file_without_its_trailer_is_stabilised_by_the_pictures(void **state) {
    (void)state;
    make_insv();
    must("head -c -1000 walk.insv > cut.insv");
    assert_contains(must(STITCH "--stabilize follow --duration 0.1 cut.insv -o a.y4m"),
                    "by the pictures");

    const char *said =
        must("frameweir stitch $DEVICE --overwrite --duration 1.2 cut.insv -o a.y4m");
    assert_contains(said, "it has no Insta360 trailer");
    assert_contains(said, "by the pictures");
    assert_true(measure_steadiness("a.y4m", 0).jitter < JITTER);
}

static void options_that_cannot_work_are_refused(void **state) {
    (void)state;
    make_insv();
    test_write_text("empty.gcsv", "GYROFLOW IMU LOG\ntscale,1\ngscale,1\nt,gx,gy,gz\n");
    assert_refused(2, STITCH "--stabilize on walk.mp4 -o no.y4m", "auto, off, follow or lock");
    assert_refused(2, STITCH "--stabilize off --gyro empty.gcsv walk.mp4 -o no.y4m", "keep one");
    assert_refused(2, "cat walk.y4m | " STITCH "--gyro empty.gcsv - -o no.y4m", "only with files");
    assert_refused(1, STITCH "--gyro empty.gcsv walk.mp4 -o no.y4m", "no samples of a gyroscope");
    assert_refused(1, STITCH "--gyro absent.gcsv walk.mp4 -o no.y4m", "absent.gcsv");
    assert_refused(2, STITCH "--gyro walk.insv walk.mp4 --format mp4 -o walk.insv", "walk.insv");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(range_samples_and_parts_have_the_frames_of_the_whole_job),
        cmocka_unit_test(each_file_of_a_recording_has_its_own_motion_data),
        cmocka_unit_test(parts_that_go_by_the_pictures_meet_without_a_jump),
        cmocka_unit_test(live_input_is_stabilised_from_past_frames),
        cmocka_unit_test(time_lapse_is_levelled_at_the_times_of_its_frames),
        cmocka_unit_test(time_lapse_of_a_gopro_is_levelled_by_its_accelerometer),
        cmocka_unit_test(clock_that_drifts_is_followed_to_the_end),
        cmocka_unit_test(log_that_ends_early_is_named),
        cmocka_unit_test(file_without_its_trailer_is_stabilised_by_the_pictures),
        cmocka_unit_test(options_that_cannot_work_are_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, film, NULL);
}
