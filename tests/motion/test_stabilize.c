/* Handheld footage comes out steady, level and straight: by each format's motion data, or by its
 * pictures. */
#include "cli/command.h"
#include "motion/handheld.h"
#include "motion/markers.h"
#include "telemetry/mp4.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STITCH "frameweir stitch $DEVICE --overwrite -o a.y4m "
#define IDEAL "--dual-fisheye " HANDHELD_FOV " --align off --blend feather "
#define BRIEFLY IDEAL "--duration 1.2 "
#define CONFIRMED "stabilising by the gyroscope: the pictures confirm it"
#define BY_PICTURES "stabilising by the pictures"

/* Degrees. The last is a pixel of a sphere that is 3840 wide. */
#define GYRO_JITTER 0.05
#define PICTURE_JITTER 0.1
#define HORIZON 0.5
#define BEND (360.0 / 3840)

enum {
    SIDE = 384,
    SECONDS = 3
};

static const handheld walk = {.shake = 10, .walks = true, .readout = READOUT_SECONDS};

static imu faulty(const char *axes) {
    return (imu){axes, .bias = 0.8, .offset = 0.04};
}

/* Makes NAME.y4m, NAME.mp4 and, with an X4's axes, NAME.insv. */
static void film(const char *name, const handheld *camera, int seconds) {
    const char *y4m = test_text("%s.y4m", name), *mp4 = test_text("%s.mp4", name);

    if (shell("test -e %s", mp4).status != 0) {
        handheld_write(y4m, camera, SIDE, seconds * HANDHELD_RATE);
        handheld_encode(mp4, y4m, "");
    }
    handheld_log(camera, faulty("UFL"));
    handheld_write_insv(test_text("%s.insv", name), mp4, seconds);
}

static const char *assert_steady(const char *arguments, const char *said, double hidden) {
    const char *output = must(STITCH "%s", arguments);
    const steadiness s = measure_steadiness("a.y4m", hidden);

    assert_contains(output, said);
    assert_true(s.jitter < (strstr(output, BY_PICTURES) ? PICTURE_JITTER : GYRO_JITTER));
    assert_true(s.horizon < HORIZON);
    assert_true(s.bend < BEND);
    return output;
}

static void insta360_file_is_stabilised_with_no_option(void **state) {
    (void)state;
    film("walk", &walk, SECONDS);

    const char *said = assert_steady("walk.insv", CONFIRMED, 0);
    assert_true(fabs(test_number_after(said, "an offset of ") - 40) < 0.5);
    assert_true(fabs(test_number_after(said, "a readout of ") - 20) < 1);
    assert_true(fabs(test_number_after(said, "a bias of ") - 0.8 * sqrt(3)) < 0.2);
    assert_null(strstr(said, "axes"));
}

static void footage_shakes_if_it_has_no_motion_data_or_that_is_turned_off(void **state) {
    (void)state;
    film("walk", &walk, SECONDS);
    assert_null(strstr(must(STITCH BRIEFLY "walk.mp4 && mv a.y4m plain.y4m"), "stabilis"));
    assert_null(strstr(must(STITCH BRIEFLY "--stabilize off walk.insv"), "stabilis"));
    must("cmp a.y4m plain.y4m");

    const steadiness s = measure_steadiness("a.y4m", 0);
    assert_true(s.jitter > 3 && s.horizon > 5 && s.bend > 3 * BEND);
}

static void gpmf_and_camm_are_used_with_their_own_axes(void **state) {
    mp4_parts parts = {.video = test_scratch("walk.mp4"), .type = "gpmd", .packet_ms = 1000};

    (void)state;
    film("walk", &walk, SECONDS);
    handheld_log(&walk, faulty("LDB"));
    write_gpmf(&parts.track, (gpmf_options){.packets = SECONDS, .rate = 200, .timestamps = true});
    write_mp4("gpmf.mp4", &parts);
    assert_null(strstr(assert_steady(BRIEFLY "gpmf.mp4", CONFIRMED, 0), "axes"));

    parts = (mp4_parts){.video = parts.video, .type = "camm", .packet_ms = 1};
    handheld_log(&walk, faulty("RDF"));
    write_camm(&parts.track, 1000 * SECONDS, 0);
    write_mp4("camm.mp4", &parts);
    assert_null(strstr(assert_steady(BRIEFLY "camm.mp4", CONFIRMED, 0), "axes"));
}

static void attitudes_of_dji_are_used_whichever_way_they_rotate(void **state) {
    (void)state;
    film("walk", &walk, SECONDS);
    for (int inverted = 0; inverted < 2; inverted++) {
        mp4_parts parts = {.video = test_scratch("walk.mp4"), .type = "djmd", .packet_ms = 40};

        handheld_log(&walk, (imu){"FLU", .offset = 0.04, .inverted = inverted});
        write_dji(&parts.track, "Osmo 360", SECONDS * HANDHELD_RATE, true);
        write_mp4("dji.osv", &parts);
        assert_steady(BRIEFLY "dji.osv", CONFIRMED, 0);
    }
}

static void outside_log_is_found_on_its_own_clock(void **state) {
    fwr_bytes log = {0};

    (void)state;
    film("walk", &walk, SECONDS);
    handheld_log(&walk, (imu){"BRU", .bias = -1, .offset = 4.321});
    write_gcsv(&log, 9000);
    test_write("log.gcsv", log.data, log.size);
    fwr_bytes_free(&log);

    const char *said = assert_steady(BRIEFLY "--gyro log.gcsv walk.mp4", CONFIRMED, 0);
    assert_true(fabs(test_number_after(said, "an offset of ") - 4321) < 1);
}

static void wrong_axes_are_replaced_by_those_that_the_pictures_show(void **state) {
    (void)state;
    film("walk", &walk, SECONDS);
    for (int mirrored = 0; mirrored < 2; mirrored++) {
        handheld_log(&walk, faulty(mirrored ? "UFR" : "RUB"));
        handheld_write_insv("wrong.insv", "walk.mp4", SECONDS);
        assert_steady(BRIEFLY "wrong.insv", "taking those that the pictures show", 0);
    }
}

static void log_of_another_recording_gives_way_to_the_pictures(void **state) {
    (void)state;
    film("walk", &walk, SECONDS);
    handheld_log(&(handheld){.shake = 4, .flutter = 3, .seed = 5}, faulty("UFL"));
    handheld_write_insv("other.insv", "walk.mp4", SECONDS);
    assert_contains(assert_steady(BRIEFLY "other.insv", BY_PICTURES, 0),
                    "the motion data of other.insv does not turn as the pictures do");
}

static void pictures_alone_stabilise(void **state) {
    (void)state;
    film("walk", &walk, SECONDS);
    assert_steady("--stabilize follow walk.mp4", BY_PICTURES, 0);
}

static void what_travels_with_the_camera_does_not_hold_it(void **state) {
    (void)state;
    for (int gentle = 0; gentle < 2; gentle++) {
        const char *name = gentle ? "gentle" : "rough";
        handheld mounted = walk;

        mounted.shake = gentle ? 0.5 : 10;
        mounted.attached = gentle ? 0.5 : 0.6;
        film(name, &mounted, SECONDS);
        assert_steady(test_text(BRIEFLY "--stabilize follow %s.mp4", name), BY_PICTURES,
                      mounted.attached);
        assert_steady(test_text(BRIEFLY "%s.insv", name), CONFIRMED, mounted.attached);
    }
}

static void gyro_is_calibrated_on_later_frames_if_the_first_are_dark(void **state) {
    handheld late = walk;

    (void)state;
    late.dark_until = 1.2;
    film("late", &late, SECONDS);
    assert_steady(BRIEFLY "late.insv", CONFIRMED, 0);
}

static void heading_follows_a_pan_or_is_locked_and_the_view_counts_from_it(void **state) {
    const handheld panning = {.shake = 3, .pitch = 12, .roll = -9, .pan = 8};

    (void)state;
    film("pan", &panning, SECONDS);
    assert_steady(IDEAL "pan.insv", CONFIRMED, 0);

    /* The window is cut at both ends of so short a clip, and so covers a part of the pan. */
    const steadiness followed = measure_steadiness("a.y4m", 0);
    assert_true(followed.headings[followed.frames - 1] > followed.headings[0] + panning.pan / 2);

    assert_steady(IDEAL "--stabilize lock --yaw 10 pan.insv", CONFIRMED, 0);
    const steadiness locked = measure_steadiness("a.y4m", 0);
    for (int i = 0; i < locked.frames; i++)
        assert_true(fabs(locked.headings[i] - followed.headings[0] - 10) < 0.3);
}

static void camera_on_a_tripod_is_levelled_by_its_known_axes(void **state) {
    (void)state;
    film("tripod", &(handheld){.pitch = -8, .roll = 14}, 2);
    assert_steady(IDEAL "tripod.insv", "unchecked: the pictures turn too little", 0);

    /* A photograph has the same trailer. */
    must("ffmpeg -v error -i tripod.y4m -frames:v 1 -q:v 2 still.jpg");
    fwr_bytes file = read_bytes(test_scratch("still.jpg"));
    write_insta360(&file, (insta360_options){.seconds = 0.2});
    test_write("still.insp", file.data, file.size);
    fwr_bytes_free(&file);
    assert_contains(
        must("frameweir stitch $DEVICE still.insp -o level.png && ffmpeg -v error -y -i "
             "level.png -pix_fmt yuv420p -chroma_sample_location left a.y4m"),
        "levelling by the accelerometer");
    assert_true(measure_steadiness("a.y4m", 0).horizon < HORIZON);
}

static void finished_sphere_is_stabilised_too(void **state) {
    (void)state;
    film("global", &(handheld){.shake = 10, .walks = true}, SECONDS);
    must("frameweir stitch $DEVICE " IDEAL "--codec ffv1 global.mp4 -o sphere.mkv");
    assert_steady("--stabilize follow --duration 1.2 sphere.mkv", BY_PICTURES, 0);
}

/* FFmpeg pads each row of faces by 2 pixels. A MAX instead repeats a strip in each outer face, here
 * of 8. */
static void cube_faces_of_a_max_are_stabilised_by_its_gpmf(void **state) {
    const handheld global = {.shake = 10, .walks = true};
    mp4_parts parts = {.video = test_scratch("faces.mp4"), .type = "gpmd", .packet_ms = 1000};

    (void)state;
    film("global", &global, SECONDS);
    handheld_encode(
        "faces.mp4", "global.y4m",
        "-filter_complex 'trim=end_frame=30,format=yuv444p,v360=dfisheye:eac:ih_fov=" HANDHELD_FOV
        ":iv_fov=" HANDHELD_FOV ":yaw=180:w=580:h=392,split=3[a][b][c];"
        "[a]crop=100:ih:2:0[l];[b]crop=392:ih:94:0[m];[c]crop=100:ih:478:0[r];"
        "[l][m][r]hstack=3,split[t][u];[t]crop=iw:192:0:2[top];[u]crop=iw:192:0:198[bottom]' "
        "-map '[top]' -map '[bottom]' -pix_fmt yuv420p");
    handheld_log(&global, faulty("LDB"));
    write_gpmf(&parts.track, (gpmf_options){.packets = SECONDS, .rate = 200, .timestamps = true});
    write_mp4("GS010001.360", &parts);

    const char *said = must(STITCH "--size 768x384 GS010001.360");
    assert_contains(said, CONFIRMED);
    assert_null(strstr(said, "axes"));

    /* Lines are not checked, since v360 has bent them by a third of a degree. */
    const steadiness s = measure_steadiness("a.y4m", 0);
    assert_true(s.jitter < GYRO_JITTER && s.horizon < HORIZON);
}

static void sphere_that_is_steady_already_is_not_turned_by_the_log_that_it_kept(void **state) {
    const handheld tilted = {.pitch = -8, .roll = 14};

    (void)state;
    film("tripod", &tilted, 2);
    must("frameweir stitch $DEVICE " IDEAL "--duration 1 tripod.insv -o level.y4m");
    handheld_encode("level.mp4", "level.y4m", "");
    for (int shakes = 0; shakes < 2; shakes++) {
        mp4_parts parts = {.video = test_scratch("level.mp4"), .type = "camm", .packet_ms = 1};

        handheld_log(shakes ? &walk : &tilted, faulty("RDF"));
        write_camm(&parts.track, 1000, 0);
        write_mp4("export.mp4", &parts);
        assert_null(strstr(must(STITCH "--duration 0.04 export.mp4"), "stabilising"));
        assert_true(measure_steadiness("a.y4m", 0).horizon < HORIZON);
    }
}

static void second_lens_may_be_given_first(void **state) {
    (void)state;
    film("tripod", &(handheld){.pitch = -8, .roll = 14}, 2);
    handheld_encode("front.mp4", "tripod.y4m", "-frames:v 1 -vf crop=ih:ih:0:0");
    handheld_encode("VID_20270101_120000_10_001.insv", "tripod.y4m",
                    "-frames:v 1 -vf crop=ih:ih:ih:0 -f mp4");
    handheld_write_insv("VID_20270101_120000_00_001.insv", "front.mp4", 0.1);
    assert_contains(must(STITCH "--yaw 180 VID_*_10_001.insv VID_*_00_001.insv"),
                    "by the gyroscope");
    assert_true(measure_steadiness("a.y4m", 0).horizon < HORIZON);
}

/* The X5's axes are known against its first track, which looks back. */
static void camera_with_reversed_tracks_is_levelled(void **state) {
    const handheld tilted = {.pitch = -8, .roll = 14};
    mp4_parts parts = {.video = test_scratch("tracks.mp4")};

    (void)state;
    film("tripod", &tilted, 2);
    handheld_encode("tracks.mp4", "tripod.y4m",
                    "-filter_complex 'trim=end_frame=1,split[a][b];[a]crop=ih:ih:ih:0[back];"
                    "[b]crop=ih:ih:0:0[front]' -map '[back]' -map '[front]'");
    handheld_log(&tilted, faulty("UBR"));
    write_insta360(&parts.trailer,
                   (insta360_options){.seconds = 0.3, .model = "Insta360 X5", .reversed = true});
    write_mp4("x5.insv", &parts);
    assert_contains(must(STITCH "x5.insv"), "by the gyroscope");
    assert_true(measure_steadiness("a.y4m", 0).horizon < HORIZON);
}

static void dark_frames_of_a_real_camera_do_not_refute_its_gyro(void **state) {
    (void)state;
    assert_contains(must(STITCH "--duration 0.04 '%s'",
                         realpath(test_shared("samples/cameras/one-r.insv"), (char[4096]){0})),
                    "the pictures do not show how its sensor is mounted");
}

/* The sample rolls by 2° to either side. */
static void real_footage_is_held_still_by_its_pictures(void **state) {
    double psnr[2];

    (void)state;
    handheld_encode("forest.mp4", realpath(test_shared("samples/forest/dual.mp4"), (char[4096]){0}),
                    "-an -s 768x384");
    for (int on = 0; on < 2; on++) {
        must(
            STITCH
            "--dual-fisheye 193 --blend feather --stabilize %s forest.mp4 && for n in 7 22; do "
            "ffmpeg -v error -y -i a.y4m -vf trim=start_frame=$n,setpts=0 -frames:v 1 $n.y4m; done",
            on ? "follow" : "off");
        psnr[on] = psnr_between("7.y4m", "22.y4m");
    }
    print_message("%.1f dB, and %.1f unstabilised\n", psnr[1], psnr[0]);
    assert_true(psnr[1] > psnr[0] + 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(insta360_file_is_stabilised_with_no_option),
        cmocka_unit_test(footage_shakes_if_it_has_no_motion_data_or_that_is_turned_off),
        cmocka_unit_test(gpmf_and_camm_are_used_with_their_own_axes),
        cmocka_unit_test(attitudes_of_dji_are_used_whichever_way_they_rotate),
        cmocka_unit_test(outside_log_is_found_on_its_own_clock),
        cmocka_unit_test(wrong_axes_are_replaced_by_those_that_the_pictures_show),
        cmocka_unit_test(log_of_another_recording_gives_way_to_the_pictures),
        cmocka_unit_test(pictures_alone_stabilise),
        cmocka_unit_test(what_travels_with_the_camera_does_not_hold_it),
        cmocka_unit_test(gyro_is_calibrated_on_later_frames_if_the_first_are_dark),
        cmocka_unit_test(heading_follows_a_pan_or_is_locked_and_the_view_counts_from_it),
        cmocka_unit_test(camera_on_a_tripod_is_levelled_by_its_known_axes),
        cmocka_unit_test(finished_sphere_is_stabilised_too),
        cmocka_unit_test(cube_faces_of_a_max_are_stabilised_by_its_gpmf),
        cmocka_unit_test(sphere_that_is_steady_already_is_not_turned_by_the_log_that_it_kept),
        cmocka_unit_test(second_lens_may_be_given_first),
        cmocka_unit_test(camera_with_reversed_tracks_is_levelled),
        cmocka_unit_test(real_footage_is_held_still_by_its_pictures),
        cmocka_unit_test(dark_frames_of_a_real_camera_do_not_refute_its_gyro),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
