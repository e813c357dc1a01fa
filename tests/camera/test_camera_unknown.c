/* Footage without metadata is stitched by what its pictures show, or refused with the reason. */
#include "calibrate/synthetic.h"
#include "camera/footage.h"
#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

#define STITCH "frameweir stitch $DEVICE --overwrite --size 512x256 "
#define FFMPEG "ffmpeg -v error -y "

/* Levels, RMS. A view that is half a degree off misses by more. */
#define TOLERANCE 3.0

enum {
    SIDE = 320
};

/* An equidistant fisheye. */
typedef struct fisheye {
    double fov, yaw, roll;
} fisheye;

static bool fisheye_optics(const void *user, double x, double y, double ray[3]) {
    const fisheye *lens = user;
    const double right = 2 * x / SIDE - 1, down = 2 * y / SIDE - 1, radius = hypot(right, down);
    const double angle = radius * FWR_RADIANS(lens->fov) / 2;

    ray[0] = sin(angle) * right / radius;
    ray[1] = sin(angle) * down / radius;
    ray[2] = cos(angle);
    turn_ray(ray, 2, lens->roll);
    turn_ray(ray, 1, lens->yaw);
    return radius < 1;
}

static double elsewhere(const double ray[3]) {
    return textured((const double[]){ray[1] + 3, ray[2], ray[0]});
}

static void write_lens(const char *name, scene *shown, fisheye lens) {
    footage_write(name, (footage){SIDE, SIDE, shown, fisheye_optics, &lens});
}

static void write_pair(double fov, double first_roll, double second_roll) {
    write_lens("front.y4m", textured, (fisheye){fov, 0, first_roll});
    write_lens("back.y4m", textured, (fisheye){fov, 181, second_roll});
}

static void pack(const char *name, const char *filters) {
    must(FFMPEG "-i front.y4m -i back.y4m -filter_complex '%s' %s", filters, name);
}

static const char *assert_stitches(const char *inputs) {
    const char *said = must(STITCH "%s -o a.y4m", inputs);
    const double error = footage_error("a.y4m", textured, 0, 0, 0).rms;

    print_message("%s: %.2f levels\n", inputs, error);
    assert_true(error < TOLERANCE);
    return said;
}

static void assert_finds_fov(const char *inputs, double fov) {
    const double found = test_number_after(assert_stitches(inputs), "two fisheyes of about ");

    /* It is that of the crop, which is a little inside the circle. */
    print_message("%g degrees are found as %g\n", fov, found);
    assert_true(found <= fov && found > 0.96 * fov);
}

static void field_of_view_is_found_from_the_pictures(void **state) {
    static const double degrees[] = {191, 222, 250};

    (void)state;
    for (size_t i = 0; i < sizeof degrees / sizeof *degrees; i++) {
        write_pair(degrees[i], 0, 0);
        assert_finds_fov("front.y4m back.y4m", degrees[i]);
    }
    assert_true(footage_error("a.y4m", textured, 0.5, 0, 0).rms > TOLERANCE);
}

static void two_circles_are_found_in_any_layout(void **state) {
    (void)state;
    write_pair(200, 0, 0);
    pack("stacked.y4m", "vstack");
    assert_finds_fov("stacked.y4m", 200);
    pack("bars.y4m", "hstack,pad=640:360:0:20");
    assert_finds_fov("bars.y4m", 200);
    assert_finds_fov("- <bars.y4m", 200);
    must(FFMPEG "-i front.y4m -i back.y4m -map 0 -map 1 -c:v ffv1 tracks.mkv");
    assert_finds_fov("tracks.mkv --align off", 200);
}

static void circles_are_found_wherever_they_lie_on_black(void **state) {
    static const char *const layouts[] = {
        "hstack,pad=900:320:130:0",
        "hstack,pad=1000:600:20:260",
        "vstack,pad=1136:640:408:0",
        "[0]pad=600:320[a];[a][1]hstack",
        "hstack,pad=1000:500:180:90,drawbox=10:10:100:30:white:fill",
    };

    (void)state;
    write_pair(200, 0, 0);
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        pack("placed.y4m", layouts[i]);
        assert_finds_fov("placed.y4m", 200);
    }
    pack("pillarbox.y4m", layouts[0]);
    assert_stitches("--dual-fisheye 200 pillarbox.y4m");

    must("for f in front back; do " FFMPEG "-i $f.y4m -vf pad=960:540:320:110 $f-small.y4m; done");
    assert_finds_fov("front-small.y4m back-small.y4m", 200);
}

static void circles_may_be_cut_by_the_frame_but_not_stretched(void **state) {
    (void)state;
    write_pair(200, 0, 0);
    pack("cut.y4m", "hstack,crop=640:290");
    assert_stitches("cut.y4m");
    for (int height = 340; height <= 360; height += 20) {
        pack("stretched.y4m", test_text("hstack,scale=640:%d", height));
        assert_refused(1, STITCH "stretched.y4m -o no.mp4", "no two round fisheyes");
    }
}

static void write_sphere(const char *name, scene *shown) {
    static const int size[2] = {512, 256};

    footage_write(name, (footage){size[0], size[1], shown, equirect_optics, size});
}

static void fisheyes_may_fill_their_corners(void **state) {
    (void)state;
    write_sphere("sphere.y4m", textured);
    must(FFMPEG "-i sphere.y4m -vf v360=e:dfisheye:w=640:h=320:h_fov=210:v_fov=210:yaw=180 "
                "filled.y4m");
    assert_finds_fov("filled.y4m", 210);

    /* Its halves match all along the line where two fisheyes of 180° would meet. */
    must(FFMPEG "-i sphere.y4m -lavfi 'scale=640:320,crop=320:320,split[a][b];[b]hflip[c];"
                "[a][c]hstack,drawbox=w=8:c=white:t=fill' symmetrical.y4m");
    assert_refused(1, STITCH "symmetrical.y4m -o no.mp4", "the picture is flat");
}

static void second_lens_may_be_turned_against_the_first(void **state) {
    (void)state;
    write_pair(200, 0, 180);
    assert_stitches("front.y4m back.y4m");
    write_pair(200, 0, -90);
    assert_stitches("front.y4m back.y4m");
}

static void frame_of_a_theta_is_turned_upright(void **state) {
    (void)state;
    write_pair(202, 90, -90);
    pack("theta.y4m", "hstack,pad=640:360:0:0");
    assert_contains(assert_stitches("theta.y4m"), "as a Ricoh Theta's are");
}

static void photographs_of_a_gear_360_and_a_theta_are_known_by_their_exif(void **state) {
    (void)state;
    test_need_program("exiftool");
    write_pair(195, 0, 0);
    pack("-q:v 1 -qmin 1 gear.jpg", "hstack," AS_FULL_RANGE);
    must("exiftool -q -Make=SAMSUNG -Model=SM-C200 gear.jpg");
    assert_contains(assert_stitches("gear.jpg"), "Samsung Gear 360 (SM-C200), with two");

    write_pair(202, 90, -90);
    pack("-q:v 1 -qmin 1 theta.jpg", "hstack,pad=640:360:0:0," AS_FULL_RANGE);
    must("exiftool -q -Make=RICOH '-Model=RICOH THETA S' theta.jpg");
    assert_contains(assert_stitches("theta.jpg"), "RICOH THETA S, with two");
}

static void black_frames_and_a_title_are_passed_over(void **state) {
    (void)state;
    write_pair(215, 0, 0);
    pack("-c:v ffv1 late.mkv", "color=s=640x320:d=0.24[black];testsrc2=s=640x320:d=0.48[title];"
                               "[0][1]hstack,loop=7:1[pair];[black][title][pair]concat=3");
    assert_finds_fov("late.mkv --start 0.8 --duration 0.04", 215);
}

static double plain(const double ray[3]) {
    (void)ray;
    return 120;
}

/* Shows one picture for so many frames, and then another. */
static void write_clip(const char *name, const char *first, int frames, const char *second,
                       int more) {
    must(FFMPEG
         "-i %s -i %s -lavfi '[0]loop=%d:1[a];[1]loop=%d:1[b];[a][b]concat,setpts=N/25/TB' -r 25 "
         "-c:v mpeg4 -q:v 1 %s",
         first, second, frames - 1, more - 1, name);
}

static void blank_circles_do_not_use_up_the_search(void **state) {
    (void)state;
    write_pair(230, 0, 0);
    write_lens("plain.y4m", plain, (fisheye){230, 0, 0});
    write_clip("front.mkv", "plain.y4m", 50, "front.y4m", 10);
    write_clip("back.mkv", "plain.y4m", 50, "back.y4m", 10);
    assert_finds_fov("front.mkv back.mkv --start 2.2 --duration 0.04", 230);
}

static void frames_that_do_not_match_get_two_more_chances(void **state) {
    (void)state;
    write_pair(200, 0, 0);
    write_lens("other.y4m", elsewhere, (fisheye){200, 180, 0});
    write_clip("front.mkv", "front.y4m", 250, "front.y4m", 250);
    write_clip("back.mkv", "other.y4m", 230, "back.y4m", 270);
    assert_finds_fov("front.mkv back.mkv --start 10 --duration 0.04", 200);

    /* The third attempt, in the middle, is the last. */
    write_clip("back.mkv", "other.y4m", 300, "back.y4m", 200);
    assert_refused(1, STITCH "front.mkv back.mkv -o no.mp4", "unrelated");
}

static void calibrate_needs_no_field_of_view(void **state) {
    (void)state;
    write_pair(228, 0, 0);
    assert_contains(must("frameweir calibrate front.y4m back.y4m -o found.pto"), "two fisheyes");
    assert_stitches("--rig found.pto");
}

/* As from two lenses that disagree about what is near them, above and below. */
static double seamed_at_the_poles(const double ray[3]) {
    return fabs(ray[1]) > 0.99 ? 126 + copysign(40, ray[2]) : textured(ray);
}

static void sphere_without_metadata_is_known_by_its_edges(void **state) {
    (void)state;
    write_sphere("sphere.y4m", textured);
    assert_contains(assert_stitches("sphere.y4m"), "a finished equirectangular sphere");
    must("frameweir stitch $DEVICE sphere.y4m --projection cubemap --size 768x512 -o cube.y4m");
    assert_contains(assert_stitches("cube.y4m"), "a finished cubemap");
    must(FFMPEG "-i sphere.y4m -vf v360=e:c3x2:w=768:h=512 v360.y4m");
    assert_contains(assert_stitches("v360.y4m"), "as FFmpeg's c3x2");
    assert_stitches("--camera c3x2 v360.y4m");
    write_sphere("seamed.y4m", seamed_at_the_poles);
    assert_contains(must(STITCH "seamed.y4m -o a.y4m"), "a finished equirectangular sphere");
    assert_refused(1, "frameweir calibrate sphere.y4m -o no.pto", "stitched already");

    /* Its sides no longer meet; the faces are in another order. */
    must(FFMPEG "-i sphere.y4m -vf crop=448:224 cropped.y4m");
    assert_refused(1, STITCH "cropped.y4m -o no.mp4", "the picture is flat");
    must(FFMPEG "-i cube.y4m -vf hflip mirrored.y4m");
    assert_refused(1, STITCH "mirrored.y4m -o no.mp4", "the picture is flat");
}

static double dim_at_the_poles(const double ray[3]) {
    return 56 + (textured(ray) - 56) * pow(1 - ray[1] * ray[1], 2);
}

static void dark_corners_do_not_decide_between_sphere_and_circles(void **state) {
    (void)state;
    write_sphere("dim.y4m", dim_at_the_poles);
    assert_contains(must(STITCH "dim.y4m -o a.y4m"), "a finished equirectangular sphere");

    /* Stray light that is the same in both halves, so that the picture's edges meet. */
    write_pair(200, 0, 0);
    pack("stray.y4m", "hstack,pad=656:328:8:4,geq=if(lt(p(X\\,Y)\\,18)\\,"
                      "38+8*cos(X*PI/41)*cos(Y*PI/20)\\,p(X\\,Y)):128:128:i=n");
    assert_stitches("stray.y4m");
}

static void what_is_no_sphere_is_refused_with_the_reason(void **state) {
    (void)state;
    must(FFMPEG "-f lavfi -i testsrc2=s=640x360:d=0.4 flat.mp4");
    assert_refused(1, STITCH "flat.mp4 -o no.mp4", "flat.mp4: the picture is flat");
    assert_refused(1, STITCH "--align off flat.mp4 -o no.mp4", "the picture is flat");
    must(FFMPEG "-f lavfi -i color=s=640x320:d=0.4 black.mp4");
    assert_refused(1, STITCH "black.mp4 -o no.mp4", "too dark or blank");

    write_lens("left.y4m", textured, (fisheye){190, 0, 0});
    write_lens("right.y4m", textured, (fisheye){190, 2, 0});
    assert_refused(1, STITCH "left.y4m right.y4m -o no.mp4", "left.y4m and right.y4m",
                   "stereo pair");
    must(FFMPEG "-i left.y4m -i right.y4m -lavfi hstack -q:v 2 -c:v mpeg4 -f mp4 folded.insv");
    assert_refused(1, STITCH "folded.insv -o no.mp4", "stereo pair");

    assert_refused(1, STITCH "left.y4m -o no.mp4", "one fisheye circle; give the other lens");

    write_lens("other.y4m", elsewhere, (fisheye){190, 180, 0});
    assert_refused(1, STITCH "left.y4m other.y4m -o no.mp4", "unrelated");
    assert_refused(1, "frameweir calibrate left.y4m other.y4m -o no.pto", "unrelated");

    must(STITCH "--dual-fisheye 190 left.y4m right.y4m -o obeyed.mp4");
    must(STITCH "--camera dual-fisheye left.y4m other.y4m -o obeyed.mp4");
}

static void named_camera_outweighs_metadata_and_pictures(void **state) {
    (void)state;
    write_pair(212, 0, 0);
    pack("pair.y4m", "hstack");

    /* Two circles that are tagged as a sphere. */
    assert_contains(
        must("frameweir stitch $DEVICE --camera equirect pair.y4m --codec ffv1 -o tagged.mkv"),
        "a finished equirectangular sphere");
    assert_contains(must(STITCH "tagged.mkv -o a.y4m"), "a finished");
    assert_finds_fov("--camera dual-fisheye tagged.mkv", 212);
    assert_contains(assert_stitches("--camera gear-360 tagged.mkv"), "Samsung Gear 360, with two");
    assert_stitches("--camera dual-fisheye --dual-fisheye 210 tagged.mkv");

    must(FFMPEG "-f lavfi -i testsrc2=s=200x64 -frames:v 1 row.png && cp row.png next.png");
    assert_contains(must(STITCH "--camera gopro-max row.png next.png -o a.y4m"), "GoPro MAX");
    assert_refused(2, STITCH "--camera cubemap front.y4m back.y4m -o no.mp4", "is one input");
}

static void real_footage_needs_no_option(void **state) {
    /* With the field of view that the samples' notes or rigs give. */
    static const struct {
        const char *inputs;
        double fov;
    } cases[] = {{"face/dual.jpg", 195}, {"forest/dual.mp4", 193}};
    const char *folder = realpath(test_shared("samples"), (char[4096]){0});

    (void)state;
    must("ln -s '%s'/* .", folder);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *said = must(STITCH "%s -o real.jpg", cases[i].inputs);

        assert_true(fabs(test_number_after(said, "fisheyes of about ") - cases[i].fov) < 8);
        assert_true(test_number_after(said, "and is ") < 1.5);
    }
    assert_contains(must(STITCH "cameras/max-sphere.jpg -o real.jpg"), "a finished");
    must(FFMPEG "-i sunlit/back.jpg -vf scale=2704:2624 sunlit.jpg");
    assert_refused(1, STITCH "forest/front_1.jpg sunlit.jpg -o no.jpg", "unrelated");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(field_of_view_is_found_from_the_pictures),
        cmocka_unit_test(two_circles_are_found_in_any_layout),
        cmocka_unit_test(circles_are_found_wherever_they_lie_on_black),
        cmocka_unit_test(circles_may_be_cut_by_the_frame_but_not_stretched),
        cmocka_unit_test(fisheyes_may_fill_their_corners),
        cmocka_unit_test(second_lens_may_be_turned_against_the_first),
        cmocka_unit_test(frame_of_a_theta_is_turned_upright),
        cmocka_unit_test(photographs_of_a_gear_360_and_a_theta_are_known_by_their_exif),
        cmocka_unit_test(black_frames_and_a_title_are_passed_over),
        cmocka_unit_test(blank_circles_do_not_use_up_the_search),
        cmocka_unit_test(frames_that_do_not_match_get_two_more_chances),
        cmocka_unit_test(calibrate_needs_no_field_of_view),
        cmocka_unit_test(sphere_without_metadata_is_known_by_its_edges),
        cmocka_unit_test(dark_corners_do_not_decide_between_sphere_and_circles),
        cmocka_unit_test(what_is_no_sphere_is_refused_with_the_reason),
        cmocka_unit_test(named_camera_outweighs_metadata_and_pictures),
        cmocka_unit_test(real_footage_needs_no_option),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
