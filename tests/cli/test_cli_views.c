/* frameweir stitch into other projections and depths, as FFmpeg reads the results. */
#include "cli/clips.h"
#include "cli/command.h"

#include <string.h>

#define STITCH "frameweir stitch $DEVICE --dual-fisheye 200 --align off "
#define FFMPEG "ffmpeg -v error -nostdin "

static int make_inputs(void **state) {
    (void)state;
    clip_write("dual.y4m", CLIP_BOTH_LENSES, 256, 128, 2);
    return 0;
}

static const char *side_data(const char *file) {
    return must("ffprobe -v error -show_entries stream_side_data -of default=nw=1 %s", file);
}

static void cubemap_has_the_layout_that_its_metadata_defines(void **state) {
    static const char *const files[] = {"cube.mp4", "cube.mov", "cube.mkv"};
    (void)state;

    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        must(STITCH "dual.y4m --projection cubemap -o %s", files[i]);
        assert_contains(side_data(files[i]), "projection=cubemap\npadding=0");
        must("! grep -q equirectangular %s", files[i]);
    }
    assert_string_equal(probe("cube.mp4", "stream=width,height"), "width=192\nheight=128\n");

    must(STITCH "dual.y4m --projection cubemap --size 384x256 --interpolation cubic -o cube.y4m");
    must(FFMPEG "-i cube.y4m -vf v360=c3x2:e:in_frot=002200:w=256:h=128 back.y4m");
    assert_true(clip_psnr_to_scene("back.y4m", 0, 0, 0) > 45);
}

static void flat_view_has_no_sphere_and_no_rotation(void **state) {
    (void)state;
    must(FFMPEG "-i dual.y4m -c:v libx264 plain.mp4");
    if (shell(FFMPEG "-display_rotation 90 -i plain.mp4 -c copy rotated.mp4").status != 0)
        must(FFMPEG "-i plain.mp4 -c copy -metadata:s:v rotate=90 rotated.mp4");
    assert_non_null(strstr(side_data("rotated.mp4"), "rotation"));

    must(STITCH "rotated.mp4 --projection rectilinear --fov 70 --size 160x90 -o flat.mp4");
    assert_null(strstr(side_data("flat.mp4"), "side_data_type"));
    must(STITCH "rotated.mp4 --projection stereographic --size 160x90 -o planet.jpg");
    assert_string_equal(probe("planet.jpg", "stream=width,height"), "width=160\nheight=90\n");
    must("! grep -q GPano planet.jpg");
}

static void field_of_view_crops_a_sphere(void **state) {
    (void)state;
    must(STITCH "dual.y4m --fov 180 -o half.mp4");
    assert_contains(side_data("half.mp4"), "tiled equirectangular\nbound_left=64");
}

static void ten_bits_reach_a_codec_that_has_them(void **state) {
    (void)state;
    must("frameweir run $DEVICE dual.y4m --filter format=p010 --codec ffv1 -o deep.mkv");
    assert_null(strstr(must(STITCH "deep.mkv --codec ffv1 -o ten.mkv 2>&1"), "at 8"));
    assert_string_equal(probe("ten.mkv", "stream=pix_fmt"), "pix_fmt=yuv420p10le\n");
    assert_non_null(strstr(must(STITCH "deep.mkv -o eight.mp4 2>&1"), "at 8"));
    assert_string_equal(probe("eight.mp4", "stream=pix_fmt"), "pix_fmt=yuv420p\n");
}

static void each_output_has_the_depth_that_it_asks_for(void **state) {
    (void)state;
    must("frameweir run $DEVICE dual.y4m --filter format=p010 --codec ffv1 -o source.mkv");
    must(STITCH "source.mkv -o proxy.mp4 -o master.mkv --codec 2=FFV1");
    assert_string_equal(probe("proxy.mp4", "stream=pix_fmt"), "pix_fmt=yuv420p\n");
    assert_string_equal(probe("master.mkv", "stream=pix_fmt"), "pix_fmt=yuv420p10le\n");

    must(STITCH "source.mkv -o own.mkv --codec ffv1 --codec-option pix_fmt=yuv420p "
                "--codec-option 1=pix_fmt=yuv420p10le");
    assert_string_equal(must(FFMPEG "-i own.mkv -f md5 -"), must(FFMPEG "-i master.mkv -f md5 -"));
    assert_null(strstr(must(STITCH "source.mkv -o 16.png --codec-option pix_fmt=rgb48be"), "at 8"));
}

static void depth_and_chroma_reach_an_output_that_holds_them(void **state) {
    static const char *const cases[][3] = {{"rgb48be", "deep.png", "rgb48be"},
                                           {"gray16le", "grey.tif", "gray16le"},
                                           {"rgba64be", "alpha.png", "rgba64be"},
                                           {"yuv422p10le", "ffv1.mkv", "yuv422p10le"},
                                           {"yuv444p12le", "deep.y4m", "yuv444p12le"}};
    (void)state;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        must(FFMPEG "-y -i dual.y4m -frames:v 1 -pix_fmt %s -c:v rawvideo lenses.nut", cases[i][0]);
        assert_null(strstr(must(STITCH "lenses.nut %s -o %s 2>&1",
                                strstr(cases[i][1], "ffv1") ? "--codec ffv1" : "", cases[i][1]),
                           "at 8"));
        assert_string_equal(probe(cases[i][1], "stream=pix_fmt"),
                            test_text("pix_fmt=%s\n", cases[i][2]));
    }
}

static void png_is_transparent_only_where_no_lens_sees(void **state) {
    (void)state;
    must(STITCH "dual.y4m -o whole.png");
    assert_string_equal(probe("whole.png", "stream=pix_fmt"), "pix_fmt=rgb24\n");

    must("printf 'p f2 w128 h64 v360\\ni w256 h128 f0 v90\\n' >narrow.pto && "
         "frameweir stitch $DEVICE --rig narrow.pto dual.y4m -o narrow.png");
    assert_string_equal(must(FFMPEG "-i narrow.png -vf alphaextract,crop=64:1:0:32 -f rawvideo - | "
                                    "od -An -v -tu1 -w1 | uniq | tr -d ' '"),
                        "0\n255\n");
}

static void ten_bits_reach_hevc(void **state) {
    (void)state;
    test_need_ffmpeg("encoder", "libx265");
    must("frameweir run $DEVICE dual.y4m --filter format=p010 --codec hevc -o deep.mp4");
    assert_null(strstr(must(STITCH "deep.mp4 --codec hevc -o ten.mp4 2>&1"), "at 8"));
    assert_string_equal(probe("ten.mp4", "stream=pix_fmt"), "pix_fmt=yuv420p10le\n");
}

static void impossible_views_are_wrong_usage(void **state) {
    (void)state;
    assert_refused(2, STITCH "dual.y4m --projection mercator -o x.mp4", "cubemap, rectilinear");
    assert_refused(2, STITCH "dual.y4m --interpolation sinc -o x.mp4", "linear or cubic");
    assert_refused(2, STITCH "dual.y4m --fov 0 -o x.mp4", "from 1 to 360");
    assert_refused(2, STITCH "dual.y4m --projection rectilinear --fov 200 -o x.mp4", "1 to 179");
    assert_refused(2, STITCH "dual.y4m --projection cubemap --size 200x100 -o x.mp4", "198x132");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cubemap_has_the_layout_that_its_metadata_defines),
        cmocka_unit_test(flat_view_has_no_sphere_and_no_rotation),
        cmocka_unit_test(field_of_view_crops_a_sphere),
        cmocka_unit_test(ten_bits_reach_a_codec_that_has_them),
        cmocka_unit_test(each_output_has_the_depth_that_it_asks_for),
        cmocka_unit_test(depth_and_chroma_reach_an_output_that_holds_them),
        cmocka_unit_test(png_is_transparent_only_where_no_lens_sees),
        cmocka_unit_test(ten_bits_reach_hevc),
        cmocka_unit_test(impossible_views_are_wrong_usage),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
