/* Spherical metadata, rotation, pixel aspect ratio, time and GPS location, as ffprobe and exiftool
 * read them. */
#include "job.h"

#include "base/arith.h"

#include <string.h>

#define VIDEO "-f lavfi -i testsrc2=s=320x160:r=30:d=0.2 -preset ultrafast "

static const char *exiftool(const char *path, const char *tags) {
    test_need_program("exiftool");
    return test_must_run("exiftool -S -n -Warning -Error %s '%s'", tags, path);
}

static const char *const videos[] = {"v.mp4", "v.mov", "v.mkv"};
static const char *const stills[] = {"s.jpg", "s.png"};

static void full_panorama_gets_spherical_metadata_in_videos(void **state) {
    (void)state;
    for (int i = 0; i < FWR_COUNT(videos); i++) {
        const char *path =
            must_encode(.frames = {.width = 321, .height = 161}, .sphere = {321, 161, 0, 0},
                        .output = videos[i], .overwrite = true);

        assert_contains(probe(path, "v", "stream_side_data"), "projection=equirectangular\n");
        assert_int_equal(count_frames(path), 10);
        if (i < 2)
            assert_string_equal(
                exiftool(path,
                         "-Spherical -ProjectionType -FullPanoWidthPixels -ProjectionBoundsTop"),
                "Spherical: true\nProjectionType: equirectangular\nFullPanoWidthPixels: 320\n"
                "ProjectionBoundsTop: 0\n");
        else
            assert_contains(exiftool(path, "-all"), "equirectangular");
    }
}

static void cropped_panorama_keeps_its_exact_bounds(void **state) {
    (void)state;
    for (int i = 0; i < FWR_COUNT(videos); i++) {
        const char *path =
            must_encode(.sphere = {998, 499, 123, 77}, .output = videos[i], .overwrite = true);

        assert_contains(probe(path, "v", "stream_side_data"),
                        "projection=tiled equirectangular\nbound_left=123\nbound_top=77\n"
                        "bound_right=555\nbound_bottom=182\n");
        if (i < 2)
            assert_contains(
                exiftool(path,
                         "-CroppedAreaLeftPixels -FullPanoHeightPixels -ProjectionBoundsLeft"),
                "CroppedAreaLeftPixels: 123\nFullPanoHeightPixels: 499\nProjectionBoundsLeft: "
                "0.12324");
    }
}

static void stills_get_gpano(void **state) {
    (void)state;
    for (int i = 0; i < FWR_COUNT(stills); i++) {
        const char *path = must_encode(.sphere = {998, 499, 123, 77}, .count = 1,
                                       .output = stills[i], .overwrite = true);

        assert_int_equal(count_frames(path), 1);
        assert_string_equal(exiftool(path, "-XMP-GPano:all"),
                            "ProjectionType: equirectangular\nUsePanoramaViewer: True\n"
                            "StitchingSoftware: frameweir\n"
                            "FullPanoWidthPixels: 998\nFullPanoHeightPixels: 499\n"
                            "CroppedAreaImageWidthPixels: 320\nCroppedAreaImageHeightPixels: 240\n"
                            "CroppedAreaLeftPixels: 123\nCroppedAreaTopPixels: 77\n");
    }
}

static void flat_video_has_no_spherical_metadata(void **state) {
    (void)state;
    assert_string_equal(probe(must_encode(.output = "flat.mp4"), "v", "stream_side_data"), "");
    assert_string_equal(exiftool(test_scratch("flat.mp4"), "-ProjectionType -GPSPosition"), "");
    assert_string_equal(exiftool(must_encode(.output = "flat.jpg"), "-XMP:all -EXIF:all"), "");
}

static void format_without_spherical_metadata_says_so(void **state) {
    job work = {.sphere = {320, 240, 0, 0}, .output = "sphere.ts"};

    (void)state;
    job_must_run(&work);
    assert_contains(work.log, "flat, as .ts has no spherical metadata");
}

static void time_and_location_reach_videos_and_stills(void **state) {
    const char *input =
        make_clip("located.mov", VIDEO "-metadata creation_time=2024-05-17T23:59:59Z "
                                       "-metadata location=-33.856784+151.215297-012.500/");

    (void)state;
    for (int i = 0; i < FWR_COUNT(videos); i++) {
        const char *path = must_encode(.input = input, .output = videos[i], .overwrite = true);
        const char *tags = probe(path, "v", "format_tags");

        assert_contains(tags, "creation_time=2024-05-17T23:59:59");
        assert_contains(tags, "=-33.856784+151.215297-12.500/");
        if (i < 2)
            assert_string_equal(
                exiftool(path, "-CreateDate -GPSCoordinates"),
                "CreateDate: 2024:05:17 23:59:59\nGPSCoordinates: -33.856784 151.215297 -12.5\n");
    }
    for (int i = 0; i < FWR_COUNT(stills); i++) {
        must_encode(.input = input, .output = test_text("located%%d%s", stills[i]));
        assert_string_equal(exiftool(test_scratch(test_text("located4%s", stills[i])),
                                     "-SubSecDateTimeOriginal -GPSPosition -Composite:GPSAltitude"),
                            "SubSecDateTimeOriginal: 2024:05:17 23:59:59.100+00:00\n"
                            "GPSPosition: -33.856784 151.215297\nGPSAltitude: -12.5\n");
    }
}

static void local_time_of_a_still_keeps_its_digits(void **state) {
    const char *input = make_clip("local.jpg", "-f lavfi -i testsrc2=s=320x160 -frames:v 1");

    (void)state;
    exiftool(input, "-overwrite_original '-DateTimeOriginal=2023:12:31 18:30:05'");
    assert_string_equal(exiftool(must_encode(.input = input, .output = "local-out.jpg"),
                                 "-DateTimeOriginal -OffsetTimeOriginal"),
                        "DateTimeOriginal: 2023:12:31 18:30:05\n");

    exiftool(input, "-overwrite_original -OffsetTimeOriginal=-08:00");
    assert_string_equal(exiftool(must_encode(.input = input, .output = "zoned.jpg"),
                                 "-DateTimeOriginal -OffsetTimeOriginal"),
                        "DateTimeOriginal: 2023:12:31 18:30:05\nOffsetTimeOriginal: -08:00\n");
    assert_contains(probe(must_encode(.input = input, .output = "zoned.mp4"), "v", "format_tags"),
                    "creation_time=2024-01-01T02:30:05");
}

static void pixel_aspect_is_kept(void **state) {
    const char *input = make_clip("wide.mp4", VIDEO "-vf setsar=4/3");
    const char *names[] = {"sar.mp4", "sar.mkv", "sar.ts", "sar.y4m", "sar.jpg", "sar.png"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++)
        assert_contains(probe(must_encode(.input = input, .output = names[i]), "v",
                              "stream=sample_aspect_ratio"),
                        "=4:3\n");
}

/* ffmpeg applies the display matrix, so the two must match however each is stored. */
static void rotated_video_plays_as_its_input_does(void **state) {
    const char *matrices[] = {"-1 0 0 0 1",  "1 0 0 0 -1", "0 1 0 1 0", "0 -1 0 -1 0",
                              "-1 0 0 0 -1", "0 1 0 -1 0", "0 -1 0 1 0"};
    const char *names[] = {"rotated-out.mp4", "rotated.mkv"};
    const char *input = make_clip("rotated.mp4", VIDEO);

    (void)state;
    for (int m = 0; m < FWR_COUNT(matrices); m++) {
        exiftool(input, test_text("-overwrite_original '-Track1:MatrixStructure=%s 0 0 0 1'",
                                  matrices[m]));
        for (int i = 0; i < FWR_COUNT(names); i++) {
            const double psnr =
                worst_psnr(must_encode(.input = input, .output = names[i], .overwrite = true),
                           input, "yuv420p");

            if (!(psnr > 35))
                fail_msg("%s is %.1f dB from the input with %s", names[i], psnr, matrices[m]);
        }
    }
    assert_contains(probe(test_scratch(names[0]), "v", "stream=width"), "width=320");
    assert_contains(probe(test_scratch(names[1]), "v", "stream=width"), "width=160");
    assert_contains(
        probe(must_encode(.input = input, .output = "rotated.jpg"), "v", "stream=width"),
        "width=160");

    /* A panorama is stitched upright, whichever way the camera was held. */
    assert_null(
        strstr(probe(must_encode(.input = input, .sphere = {320, 160, 0, 0}, .output = "up.mp4"),
                     "v", "stream_side_data"),
               "rotation"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_panorama_gets_spherical_metadata_in_videos),
        cmocka_unit_test(cropped_panorama_keeps_its_exact_bounds),
        cmocka_unit_test(stills_get_gpano),
        cmocka_unit_test(flat_video_has_no_spherical_metadata),
        cmocka_unit_test(format_without_spherical_metadata_says_so),
        cmocka_unit_test(time_and_location_reach_videos_and_stills),
        cmocka_unit_test(local_time_of_a_still_keeps_its_digits),
        cmocka_unit_test(pixel_aspect_is_kept),
        cmocka_unit_test(rotated_video_plays_as_its_input_does),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
