/* A GoPro MAX's cube faces and a finished sphere are warped with no line where their parts meet. */
#include "camera/footage.h"
#include "cli/command.h"
#include "rig/lens_inverse.h"
#include "rig/model.h"
#include "rig/stitched.h"
#include "telemetry/mp4.h"

#include <frameweir/camera.h>

#include <stdlib.h>
#include <string.h>

#define STITCH "frameweir stitch $DEVICE --overwrite "
#define LOSSLESS " -c:v libx264 -qp 0 "

/* Levels. A pixel of the sources spans up to 25 of the scene, so a read that is held back at an
 * edge for half a pixel misses by 12; bilinear reads and rounding miss by about 2. */
#define TOLERANCE 4

enum {
    FACE = 64,
    STRIP = 8,
    TRACK_WIDTH = 3 * FACE + 2 * STRIP,
};

static double waves(const double ray[3]) {
    return 126 + 50 * sin(7 * ray[0] + 3 * ray[1] - 2 * ray[2]) +
           50 * sin(2 * ray[0] - 5 * ray[1] - 6 * ray[2] + 1);
}

/* The last half pixel around a pole, 0.7° here, repeats the outermost row. */
static double waves_but_at_the_poles(const double ray[3]) {
    return fabs(ray[1]) > cos(FWR_RADIANS(0.71)) ? NAN : waves(ray);
}

/* `user` is the track's number. */
static bool eac_optics(const void *user, double x, double y, double ray[3]) {
    const double cut = (FACE + STRIP) / 2.0;
    const double column = x - (x > cut) * STRIP - (x > TRACK_WIDTH - cut) * STRIP;
    const int face = (int)(column / FACE);

    ray[0] = tan((column / FACE - face - 0.5) * M_PI / 2);
    ray[1] = tan((y / FACE - 0.5) * M_PI / 2);
    ray[2] = 1;
    turn_ray(ray, 1, 90 * (face - 1));
    if (*(const int *)user) {
        turn_ray(ray, 2, -90);
        turn_ray(ray, 1, 180);
    }
    return true;
}

/* Left of its first cut it is `step` levels brighter, as if the camera's two lenses differed. */
static void write_360(const char *name, int step) {
    test_need_ffmpeg("encoder", "libx264");
    for (int track = 0; track < 2; track++)
        footage_write(test_text("%d.y4m", track),
                      (footage){TRACK_WIDTH, FACE, waves, eac_optics, &track});
    must("ffmpeg -v error -y -i 0.y4m -i 1.y4m -filter_complex "
         "\"[0]geq='p(X,Y)+%d*lt(X,%d)':128:128:"
         "i=n[a]\" -map '[a]' -map 1" LOSSLESS "-f mp4 %s",
         step, (FACE + STRIP) / 2, name);
}

static void write_sphere(const char *name, const char *options) {
    static const int size[2] = {380, 190};

    footage_write("fine.y4m", (footage){size[0], size[1], waves, equirect_optics, size});
    test_write_text("fine.pto", "p f2 w256 h128 v360\ni w380 h190 f4 v360\n");
    must(STITCH "--rig fine.pto fine.y4m %s -o %s", options, name);
}

/* Turned, so that the sources' edges and poles lie across the picture, and enlarged. */
static const char *assert_shows_waves(const char *arguments, double tolerance) {
    const char *said =
        must(STITCH "%s --size 720x360 --yaw 100 --pitch 50 --roll 20 -o a.y4m", arguments);
    const luma_error error = footage_error("a.y4m", waves, 100, 50, 20);

    print_message("%s: %.2f levels RMS, %.2f at worst\n", arguments, error.rms, error.worst);
    assert_true(error.worst < 2 * tolerance);
    assert_true(footage_error("a.y4m", waves_but_at_the_poles, 100, 50, 20).worst < tolerance);
    return said;
}

static void tracks_of_a_max_show_the_sphere_with_no_line(void **state) {
    (void)state;
    write_360("GS010001.360", 0);
    assert_contains(assert_shows_waves("GS010001.360", TOLERANCE),
                    "GS010001.360: GoPro MAX, with two rows of cube faces");
    assert_shows_waves("GS010001.360 --interpolation cubic", TOLERANCE);
    assert_shows_waves("GS010001.360 --blend none", TOLERANCE);
    assert_shows_waves("GS010001.360 --blend flow --exposure auto", 2 * TOLERANCE);
    assert_contains(must(STITCH "GS010001.360 -o a.y4m"), "256x128");
}

static void max_recording_is_stitched_in_parts_as_in_one(void **state) {
    (void)state;
    must("ffmpeg -v error -f lavfi -i testsrc2=s=208x64:d=0.4 -filter_complex "
         "'split[a][b];[b]negate[c]' "
         "-map '[a]' -map '[c]' -c:v mpeg4 -g 5 -f mp4 long.360");
    must("for k in 1 2; do " STITCH "long.360 --codec ffv1 --part $k/2 -o $k.mkv || exit; done && "
         "frameweir join 1.mkv 2.mkv -o joined.mkv && " STITCH
         "long.360 --codec ffv1 -o whole.mkv");
    assert_int_equal(count_frames("joined.mkv"), 10);
    assert_true(isinf(psnr_between("joined.mkv", "whole.mkv")));
}

/* The largest step between neighbours on the equator, in what `brighter` has more than `plain`. */
static int largest_step(const char *options) {
    int largest = 0;

    must(STITCH "%s plain.360 -o a.y4m && " STITCH "%s brighter.360 -o b.y4m", options, options);

    fwr_bytes a = read_bytes(test_scratch("a.y4m")), b = read_bytes(test_scratch("b.y4m"));
    const ptrdiff_t row = strstr(a.data, "FRAME\n") + 6 - a.data + 4L * FACE * FACE;
    const uint8_t *plain = (uint8_t *)a.data + row, *brighter = (uint8_t *)b.data + row;

    for (int x = FACE / 2 + 2; x < 2 * FACE; x++)
        largest = FWR_MAX(largest, abs(brighter[x] - plain[x] - brighter[x - 1] + plain[x - 1]));

    /* Away from the strip, nothing is corrected. */
    assert_int_equal(brighter[FACE - STRIP] - plain[FACE - STRIP], 20);
    assert_int_equal(brighter[FACE + STRIP], plain[FACE + STRIP]);
    fwr_bytes_free(&a);
    fwr_bytes_free(&b);
    return largest;
}

static void repeated_strip_is_blended_and_exposure_is_left_alone(void **state) {
    (void)state;
    write_360("plain.360", 0);
    write_360("brighter.360", 20);
    assert_in_range(largest_step(""), 1, 10);
    assert_in_range(largest_step("--blend none"), 19, 21);
}

static void real_tracks_of_a_max_give_the_sphere_of_max2sphere(void **state) {
    const char *folder = realpath(test_shared("samples/cameras"), (char[4096]){0});

    (void)state;
    must("ffmpeg -v error -i '%s/max-track-1.jpg' -i '%s/max-track-2.jpg' -map 0 -map 1 -c copy "
         "tracks.mov",
         folder, folder);
    must(STITCH "tracks.mov --size 2272x1136 -o real.png");

    /* A yaw of one pixel gives 25 dB. */
    const double psnr = psnr_between("real.png", test_text("'%s/max-sphere.jpg'", folder));
    print_message("%.1f dB\n", psnr);
    assert_true(psnr > 32);
}

static void finished_sphere_turns_with_no_line_at_its_edges_or_poles(void **state) {
    static const char *const sizes[] = {"256x128", "256x192", "320x128"};

    (void)state;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        write_sphere("sphere.mkv", test_text("--codec ffv1 --size %s", sizes[i]));
        assert_contains(assert_shows_waves("sphere.mkv", TOLERANCE),
                        "sphere.mkv: a finished equirectangular sphere");
    }
}

static void finished_sphere_that_is_not_turned_keeps_its_pixels(void **state) {
    (void)state;
    write_sphere("sphere.mkv", "--codec ffv1");
    must(STITCH "sphere.mkv --codec ffv1 -o same.mkv");
    assert_true(psnr_between("sphere.mkv", "same.mkv") > 70);
}

static void cubemap_turns_with_no_line_at_its_edges(void **state) {
    (void)state;
    write_sphere("cube.mkv", "--codec ffv1 --projection cubemap --size 288x192");
    assert_contains(assert_shows_waves("cube.mkv", TOLERANCE), "cube.mkv: a finished cubemap");
    assert_shows_waves("cube.mkv --interpolation cubic", 2 * TOLERANCE);
    write_sphere("cube.mkv", "--codec ffv1 --projection cubemap --size 288x256");
    assert_shows_waves("cube.mkv", TOLERANCE);
    write_sphere("cube.mkv", "--codec ffv1 --projection cubemap --size 1536x1024");
    assert_shows_waves("cube.mkv", TOLERANCE);
}

static void cube_faces_and_spheres_take_a_view_that_moves(void **state) {
    static const char *const inputs[] = {"GS010001.360", "sphere.mkv", "cube.mkv"};

    (void)state;
    write_360(inputs[0], 0);
    write_sphere(inputs[1], "--codec ffv1");
    write_sphere(inputs[2], "--codec ffv1 --projection cubemap --size 288x192");
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        const fwr_stitch_params *view = fwr_stitch_params(.width = 720, .height = 360, .yaw = 100,
                                                          .pitch = 50, .roll = 20, .moving = true);
        const char *urls[] = {test_scratch(inputs[i]), NULL};
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
        fwr_camera *camera;

        assert_ok(fwr_camera_open(fwr_camera_params(.inputs = urls), &camera));
        fwr_add_encoder(p, fwr_add_camera(p, camera, fwr_camera_stitch_params(.stitch = view)),
                        fwr_encoder_params(.url = test_scratch("a.y4m"), .overwrite = true));
        fwr_camera_close(camera);
        assert_ok(fwr_pipeline_start(p));
        assert_ok(fwr_pipeline_wait(p, FWR_SECONDS(60)));
        fwr_pipeline_destroy(p);
        assert_true(footage_error("a.y4m", waves_but_at_the_poles, 100, 50, 20).worst < TOLERANCE);
    }
}

static void part_of_a_sphere_stays_in_its_place(void **state) {
    (void)state;
    write_sphere("whole.mkv", "--codec ffv1");
    must("frameweir run $DEVICE whole.mkv --filter crop=96:48:140:20 --codec ffv1 -o part.mkv");
    must(STITCH "part.mkv --codec ffv1 -o placed.mkv");
    must("frameweir run $DEVICE placed.mkv --filter crop=96:48:140:20 --codec ffv1 -o again.mkv");
    assert_true(psnr_between("part.mkv", "again.mkv") > 50);
}

static void pose_of_a_sphere_is_applied(void **state) {
    static const int degrees[] = {40, 25, -15};

    (void)state;
    test_need_ffmpeg("encoder", "libx264");
    write_sphere("posed.mp4", "--codec libx264 --codec-option qp=0 --yaw 40 --pitch 25 --roll -15");

    fwr_bytes file = read_bytes(test_scratch("posed.mp4")), pose = {0};
    char *box = memmem(file.data, file.size, "prhd", 4);

    assert_non_null(box);
    for (int i = 0; i < 3; i++)
        put_be(&pose, (uint32_t)(degrees[i] * 65536), 4);
    for (; box; box = memmem(box + 4, (size_t)(file.data + file.size - box - 4), "prhd", 4))
        memcpy(box + 8, pose.data, pose.size);
    test_write("posed.mp4", file.data, file.size);
    fwr_bytes_free(&file);
    fwr_bytes_free(&pose);
    assert_shows_waves("posed.mp4", TOLERANCE);
}

static void what_is_no_single_sphere_is_refused(void **state) {
    (void)state;
    must("cp '%s' square.360", grey_video(64, 64, 2));
    assert_refused(1, STITCH "square.360 -o no.y4m", "square.360: 64x64 is not a row of three");
    assert_refused(1, "frameweir calibrate square.360 -o no.pto", "stitched already");

    write_sphere("sphere.mkv", "--codec ffv1");
    must("ffmpeg -v error -i sphere.mkv -c copy -metadata:s:v stereo_mode=top_bottom stereo.mkv");
    assert_refused(1, STITCH "stereo.mkv -o no.y4m", "stereoscopic");
}

static void each_ray_is_in_some_part_and_comes_back_from_it(void **state) {
    fwr_rig *rigs[3];

    (void)state;
    assert_ok(fwr_rig_of_eac_tracks(4096, 1344, &rigs[0]));
    assert_ok(fwr_rig_of_cubemap(3000, 1600, FWR_CUBE_SPHERICAL_V2, 8, &rigs[1]));
    assert_ok(fwr_rig_of_equirect(&(fwr_equirect_area){1920, 1080, 1920, 1080, 0, 0}, &rigs[2]));
    for (int r = 0; r < 3; r++) {
        fwr_rig_model model;

        assert_ok(fwr_rig_model_create(rigs[r], &(fwr_sampling){0}, 0, &model));
        for (int i = 0; i < 2000; i++) {
            const fwr_ray ray = fwr_lattice_ray(i, 2000);
            int seen = 0;

            for (int lens = 0; lens < model.lens_count; lens++) {
                const fwr_lens_inverse inverse = fwr_lens_inverse_of(&rigs[r]->lenses[lens]);
                double back[3];
                fwr_xy p;

                if (!fwr_lens_project(&model.lenses[lens], ray, &p) ||
                    fwr_lens_margin(&model.lenses[lens], model.mask_data, p) < -1)
                    continue;
                seen++;
                assert_true(isfinite(fwr_lens_unproject(&inverse, p, back)));
                assert_true(hypot(hypot(back[0] - ray.x, back[1] - ray.y), back[2] - ray.z) < 1e-5);
            }
            assert_true(seen > 0);
        }
        assert_status(fwr_rig_save(rigs[r], fwr_rig_save_params(.path = test_scratch("no.pto"))),
                      FWR_ERR_UNSUPPORTED);
        fwr_rig_model_destroy(&model);
        fwr_rig_destroy(rigs[r]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracks_of_a_max_show_the_sphere_with_no_line),
        cmocka_unit_test(max_recording_is_stitched_in_parts_as_in_one),
        cmocka_unit_test(repeated_strip_is_blended_and_exposure_is_left_alone),
        cmocka_unit_test(real_tracks_of_a_max_give_the_sphere_of_max2sphere),
        cmocka_unit_test(finished_sphere_turns_with_no_line_at_its_edges_or_poles),
        cmocka_unit_test(finished_sphere_that_is_not_turned_keeps_its_pixels),
        cmocka_unit_test(cubemap_turns_with_no_line_at_its_edges),
        cmocka_unit_test(cube_faces_and_spheres_take_a_view_that_moves),
        cmocka_unit_test(part_of_a_sphere_stays_in_its_place),
        cmocka_unit_test(pose_of_a_sphere_is_applied),
        cmocka_unit_test(what_is_no_single_sphere_is_refused),
        cmocka_unit_test(each_ray_is_in_some_part_and_comes_back_from_it),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
