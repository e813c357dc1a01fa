/* A still that is made of a photograph has that photograph's own metadata, as ExifTool reads it. */
#include "command.h"

#include "base/arith.h"

#include <libavutil/intreadwrite.h>

#include <string.h>

#define RUN "frameweir run $DEVICE --overwrite "
#define STITCH "frameweir stitch $DEVICE --overwrite --dual-fisheye 190 --align off "
#define GPANO                                                                                  \
    "-ProjectionType -FullPanoWidthPixels -FullPanoHeightPixels -CroppedAreaImageWidthPixels " \
    "-CroppedAreaImageHeightPixels -CroppedAreaLeftPixels -CroppedAreaTopPixels"

static const char *photograph(const char *name, const char *size, const char *tags) {
    test_need_program("exiftool");
    test_need_program("ffmpeg");
    must("ffmpeg -v error -y -f lavfi -i testsrc2=s=%s,noise=alls=20,format=rgb24 -frames:v 1 %s",
         size, name);
    if (tags[0])
        must("exiftool -q -overwrite_original -n %s %s", tags, name);
    return name;
}

/* A line for each file, with a space between the values and "-" for one that is absent. */
static const char *tags_of(const char *files, const char *tags) {
    return must("exiftool -q -n -T %s %s | tr '\\t' ' '", tags, files);
}

static const char *located(int n) {
    return test_text("'-DateTimeOriginal=2020:05:06 0%d:00:00' -Model=M%d -GPSLatitude=5%d "
                     "-GPSLatitudeRef=N -GPSLongitude=%d -GPSLongitudeRef=W -GPSImgDirection=%d.5",
                     n, n, n, n, n);
}

static void each_still_of_a_sequence_has_its_own_exif_or_none(void **state) {
    static const char *const jobs[][2] = {{RUN "shots --filter scale=64x32 --filter flip", "jpg"},
                                          {STITCH "shots", "png"}};

    (void)state;
    must("mkdir shots");
    photograph("shots/1.jpg", "128x64", located(1));
    photograph("shots/2.jpg", "128x64", "");
    photograph("shots/3.jpg", "128x64", located(3));

    /* More stills than a pool has frames, so that each is reused. */
    must("for n in 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do cp shots/2.jpg shots/$n.jpg; "
         "done; cp shots/3.jpg shots/21.jpg");
    for (int i = 0; i < FWR_COUNT(jobs); i++) {
        must("%s -o own%%02d.%s", jobs[i][0], jobs[i][1]);
        assert_string_equal(must("exiftool -q -n -T -Warning -DateTimeOriginal -Model -GPSPosition "
                                 "-GPSImgDirection own??.%s | tr '\\t' ' ' | uniq -c | tr -s ' '",
                                 jobs[i][1]),
                            " 1 - 2020:05:06 01:00:00 M1 51 -1 1.5\n 1 - - - - -\n"
                            " 1 - 2020:05:06 03:00:00 M3 53 -3 3.5\n 17 - - - - -\n"
                            " 1 - 2020:05:06 03:00:00 M3 53 -3 3.5\n");
    }
}

/* The large TIFF has its directories past 64 KB. */
static void exif_is_kept_from_every_format(void **state) {
    static const char *const inputs[][2] = {{"in.png", "64x32"},
                                            {"small.tif", "64x32"},
                                            {"large.tif", "320x240"},
                                            {"in.webp", "64x32"}};

    (void)state;
    test_need_ffmpeg("encoder", "libwebp");
    for (int i = 0; i < FWR_COUNT(inputs); i++) {
        photograph(inputs[i][0], inputs[i][1], test_text("%s '-Artist=<a&b>'", located(2)));
        must(RUN "%s --filter scale=32x16 -o kept.jpg", inputs[i][0]);
        assert_string_equal(tags_of("kept.jpg", "-Warning -Model -Artist -GPSPosition "
                                                "-ExifImageWidth -EXIF:ImageWidth -StripOffsets"),
                            "- M2 <a&b> 52 -2 32 - -\n");
    }
}

static void thumbnail_of_the_uncropped_picture_is_left_out(void **state) {
    (void)state;
    photograph("thumbnail.jpg", "32x16", "");
    photograph("whole.jpg", "128x64", "-Make=Example '-ThumbnailImage<=thumbnail.jpg'");
    assert_string_not_equal(tags_of("whole.jpg", "-ThumbnailLength"), "-\n");

    must(RUN "whole.jpg --filter crop=32:32:0:0 -o cropped.jpg");
    assert_string_equal(tags_of("cropped.jpg", "-Make -ThumbnailLength"), "Example -\n");
}

static void stills_of_a_mixed_sequence_are_each_shown_upright(void **state) {
    static const int firsts[] = {1, 6, 5};

    (void)state;
    must("mkdir mixed");
    for (int n = 1; n <= 8; n++)
        photograph(test_text("mixed/%d.png", n), "16x8", test_text("-Orientation=%d", n));
    must("for n in 1 2 3 4 5 6 7 8; do " RUN "mixed/$n.png -o alone$n.y4m; done");

    for (int i = 0; i < FWR_COUNT(firsts); i++) {
        must("cp mixed/%d.png mixed/0.png && " RUN "mixed -o turned%%d.png", firsts[i]);
        must("for n in 1 2 3 4 5 6 7 8; do " RUN "turned$((n + 1)).png -o shown.y4m && "
             "cmp shown.y4m alone$n.y4m || exit; done");
    }
    must(STITCH "mixed/6.png -o sphere.jpg");
    assert_string_equal(tags_of("sphere.jpg", "-Orientation"), "-\n");
}

static void photo_sphere_keeps_its_bounds_and_pose(void **state) {
    static const char *const names[] = {"pano.jpg", "pano.png", "pano.tif"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        photograph(names[i], "128x32",
                   "-XMP-GPano:ProjectionType=equirectangular -FullPanoWidthPixels=1024 "
                   "-FullPanoHeightPixels=512 -CroppedAreaImageWidthPixels=512 "
                   "-CroppedAreaImageHeightPixels=128 -CroppedAreaLeftPixels=256 "
                   "-CroppedAreaTopPixels=64 -PoseHeadingDegrees=12.5");
        must(RUN "%s --filter scale=64x16 -o half.jpg", names[i]);
        assert_string_equal(tags_of("half.jpg", GPANO " -PoseHeadingDegrees"),
                            "equirectangular 128 64 64 16 32 8 12.5\n");
    }

    /* frameweir's own has attributes, where ExifTool writes elements. */
    assert_contains(must("frameweir info half.jpg"), "projection: equirectangular");
    must(RUN "half.jpg -o half.mp4");
    assert_contains(probe("half.mp4", "stream_side_data"), "bound_left=32");

    photograph("flat.jpg", "128x32", "");
    must(RUN "pano.jpg --then flat.jpg -o two%%d.jpg");
    assert_string_equal(tags_of("two1.jpg two2.jpg", "-ProjectionType"), "equirectangular\n-\n");
}

static void photo_sphere_that_an_editor_cropped_is_flat(void **state) {
    (void)state;
    photograph("edited.jpg", "64x64",
               "-XMP-GPano:ProjectionType=equirectangular -FullPanoWidthPixels=128 "
               "-FullPanoHeightPixels=64 -CroppedAreaImageWidthPixels=128 "
               "-CroppedAreaImageHeightPixels=64");
    must(RUN "edited.jpg -o flat.png");
    assert_string_equal(tags_of("flat.png", "-ProjectionType"), "-\n");
}

/* A header and no tags, which is enough to be carried. It takes two JPEG segments. */
static void write_profile(const char *name, const char *space, uint8_t mark) {
    static uint8_t profile[70000];

    profile[8] = 4;
    profile[47] = profile[sizeof profile - 1] = mark;
    AV_WB32(profile, sizeof profile);
    memcpy(profile + 12, test_text("mntr%sXYZ ", space), 12);
    AV_WB32(profile + 36, AV_RB32("acsp"));
    test_write(name, profile, sizeof profile);
}

static void each_still_keeps_its_own_icc_profile(void **state) {
    static const char *const types[] = {"jpg", "png"};

    (void)state;
    must("mkdir profiled");
    write_profile("1.icc", "RGB ", 1);
    write_profile("2.icc", "RGB ", 2);
    write_profile("4.icc", "CMYK", 4);
    photograph("profiled/1.jpg", "128x64", "'-ICC_Profile<=1.icc'");
    photograph("profiled/2.jpg", "128x64", "'-ICC_Profile<=2.icc'");
    photograph("profiled/3.jpg", "128x64", "");
    photograph("profiled/4.jpg", "128x64", "'-ICC_Profile<=4.icc'");

    for (int i = 0; i < FWR_COUNT(types); i++) {
        must("%s profiled -o icc%%d.%s", i ? STITCH : RUN, types[i]);
        must("for n in 1 2; do exiftool -b -ICC_Profile icc$n.%s | cmp - $n.icc || exit; done",
             types[i]);
        assert_string_equal(must("exiftool -q -b -ICC_Profile icc[34].%s", types[i]), "");
    }
}

static void capture_time_is_the_frames_whatever_the_start(void **state) {
    static const char *const inputs[] = {"silent.mp4", "with-audio.mkv"};

    (void)state;
    test_need_program("exiftool");
    for (int i = 0; i < FWR_COUNT(inputs); i++) {
        const char *name = inputs[i];

        must("ffmpeg -v error -f lavfi -i testsrc2=s=64x32:r=10:d=2 %s -pix_fmt yuv420p "
             "-metadata creation_time=2020-12-31T23:59:59Z %s",
             i ? "-f lavfi -i sine=d=2 -c:a pcm_s16le" : "", name);
        must(RUN "%s -o all%%02d.jpg && " RUN "%s --start 1.85 -o one.jpg", name, name);
        assert_string_equal(tags_of("all20.jpg one.jpg", "-SubSecDateTimeOriginal"),
                            "2021:01:01 00:00:00.900+00:00\n2021:01:01 00:00:00.900+00:00\n");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_still_of_a_sequence_has_its_own_exif_or_none),
        cmocka_unit_test(exif_is_kept_from_every_format),
        cmocka_unit_test(thumbnail_of_the_uncropped_picture_is_left_out),
        cmocka_unit_test(stills_of_a_mixed_sequence_are_each_shown_upright),
        cmocka_unit_test(photo_sphere_keeps_its_bounds_and_pose),
        cmocka_unit_test(photo_sphere_that_an_editor_cropped_is_flat),
        cmocka_unit_test(each_still_keeps_its_own_icc_profile),
        cmocka_unit_test(capture_time_is_the_frames_whatever_the_start),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
