/* HDR, ICC profiles, alpha and LUT files, from the input to the output. */
#include "command.h"

#include <lcms2.h>

#include <math.h>
#include <stdlib.h>

#define FFMPEG "ffmpeg -v error -y "
#define RUN "frameweir run $DEVICE --overwrite "
#define PQ "smpte2084"
#define HLG "arib-std-b67"
#define DISPLAY \
    "master-display=G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(40000000,50)"
#define SDR_TAGS "color_space=bt709\ncolor_transfer=bt709\ncolor_primaries=bt709"

/* The limited-range 10-bit code of a grey. */
static int pq_code(double nits) {
    const double power = pow(nits / 10000, 2610.0 / 16384);

    return (int)lround(
        64 + 876 * pow((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power), 2523.0 / 32));
}

/* Two frames of 256x128, whose planes are `samples` for FFmpeg's geq. */
static void make_hdr(const char *name, const char *transfer, const char *samples,
                     const char *params) {
    test_need_ffmpeg("encoder", "libx265");
    must(FFMPEG "-f lavfi -i \"nullsrc=s=256x128:d=0.08,format=yuv420p10le,geq=%s,setparams="
                "color_trc=%s:color_primaries=bt2020:colorspace=bt2020nc\" -color_trc %s "
                "-color_primaries bt2020 -colorspace bt2020nc -c:v libx265 -preset ultrafast "
                "-x265-params 'log-level=none:lossless=1:keyint=1:%s' %s",
         samples, transfer, transfer, params, name);
}

/* Four greys side by side. */
static const char *greys(int a, int b, int c, int d) {
    return test_text("'if(lt(X,64),%d,if(lt(X,128),%d,if(lt(X,192),%d,%d)))':512:512", a, b, c, d);
}

typedef struct colour {
    long value[3];
} colour;

static colour colour_at(const char *file, int x) {
    char *text = (char *)must(FFMPEG "-i %s -vf scale=flags=accurate_rnd+full_chroma_int,"
                                     "format=rgb24,crop=1:1:%d:64 -frames:v 1 -f rawvideo - | "
                                     "od -An -tu1",
                              file, x);
    colour c;

    for (int i = 0; i < 3; i++)
        c.value[i] = strtol(text, &text, 10);
    return c;
}

static void assert_colour(const char *file, int x, double red, double green, double blue) {
    const colour got = colour_at(file, x);
    const double due[3] = {red, green, blue};

    for (int i = 0; i < 3; i++) {
        if (fabs((double)got.value[i] - due[i]) > 3)
            fail_msg("%s at %d: channel %d is %ld, not %.1f", file, x, i, got.value[i], due[i]);
    }
}

static void assert_grey(const char *file, int x, double due) {
    assert_colour(file, x, due, due, due);
}

/* Below the knee, light is shown as it is. */
static double sdr(double nits) {
    return 255 * pow(nits / 203, 1 / 2.4);
}

static const char *tags(const char *file) {
    return probe(file, "stream=color_space,color_transfer,color_primaries");
}

static const char *light(const char *file) {
    return must("ffprobe -v quiet -show_frames -show_streams %s | awk -F '[=/]' "
                "'/^((red|green|blue|white_point)_[xy]|m.._luminance|max_content|max_average)=/ "
                "{ print $1 \"=\" $2 / ($3 ? $3 : 1) }' | sort -u",
                file);
}

static void pq_is_tone_mapped_into_8_bits_and_stills(void **state) {
    static const char *const outputs[] = {"pq.mp4", "pq.jpg", "pq.png"};

    (void)state;
    make_hdr("in.mkv", PQ, greys(64, pq_code(20), pq_code(203), pq_code(1000)),
             "max-cll=1000,400:" DISPLAY);
    must(RUN "in.mkv -o pq.mp4 -o pq.jpg -o pq.png");
    for (int i = 0; i < 3; i++) {
        assert_grey(outputs[i], 32, 0);
        assert_grey(outputs[i], 96, sdr(20));
        assert_grey(outputs[i], 160, sdr(159)); /* by the spline of BT.2390 */
        assert_grey(outputs[i], 224, 255);
    }
    assert_contains(tags("pq.mp4"), SDR_TAGS);
    assert_string_equal(light("pq.mp4"), "");

    must(RUN "in.mkv --codec-option color_trc=" PQ " -o kept.mp4");
    assert_contains(tags("kept.mp4"), "color_space=bt2020nc\ncolor_transfer=" PQ);
}

static void brighter_content_keeps_its_highlights(void **state) {
    (void)state;
    make_hdr("in.mkv", PQ, greys(64, 64, pq_code(600), pq_code(4000)), DISPLAY);
    must(RUN "in.mkv -o bright.png");
    assert_in_range(colour_at("bright.png", 160).value[1], 230, 246);
    assert_grey("bright.png", 224, 255);
}

/* BT.2408 gives 26 and 203 cd/m² for signals of 38% and 75%. */
static void hlg_is_shown_as_on_its_reference_display(void **state) {
    (void)state;
    make_hdr("in.mkv", HLG, greys(64, 397, 721, 940), "");
    must(RUN "in.mkv -o hlg.mp4");
    assert_grey("hlg.mp4", 96, sdr(26.2));
    assert_grey("hlg.mp4", 160, sdr(159));
    assert_grey("hlg.mp4", 224, 255);
    assert_contains(tags("hlg.mp4"), SDR_TAGS);
}

/* 60, 20 and 10 cd/m² of BT.709's primaries, through the matrix of BT.2087. */
static void the_gamut_is_converted(void **state) {
    const double r = pq_code(44.66), g = pq_code(22.65), b = pq_code(11.70);
    const double y = 0.2627 * r + 0.678 * g + 0.0593 * b;

    (void)state;
    make_hdr("in.mkv", PQ,
             test_text("%.0f:%.0f:%.0f", y, 512 + (b - y) / 1.8814 * 224 / 219,
                       512 + (r - y) / 1.4746 * 224 / 219),
             "");
    must(RUN "in.mkv -o gamut.mp4 -o gamut.png");
    assert_colour("gamut.mp4", 128, sdr(60), sdr(20), sdr(10));
    assert_colour("gamut.png", 128, sdr(60), sdr(20), sdr(10));
}

/* These two codes are the same in 8 bits. */
static void stitching_at_8_bits_tone_maps_first(void **state) {
    long shown[2];

    (void)state;
    for (int i = 0; i < 2; i++) {
        make_hdr("in.mkv", PQ, i ? "501:512:512" : "498:512:512", "");
        must("frameweir stitch $DEVICE --overwrite --dual-fisheye 190 in.mkv "
             "--codec-option qp=0 -o sphere.mp4");
        assert_contains(tags("sphere.mp4"), SDR_TAGS);
        shown[i] = colour_at("sphere.mp4", 128).value[1];
    }
    assert_grey("sphere.mp4", 128, sdr(91));
    assert_true(shown[1] > shown[0]);
}

/* These two codes are the same in 8 bits. */
static void conversion_to_8_bits_tone_maps_first(void **state) {
    (void)state;
    make_hdr("in.mkv", PQ, greys(64, pq_code(20), 498, 501), "");
    for (int i = 0; i < 2; i++) {
        must(RUN "in.mkv --filter format=%s -o eight.png", i ? "nv12" : "rgba");
        assert_grey("eight.png", 96, sdr(20));
        assert_true(colour_at("eight.png", 224).value[1] > colour_at("eight.png", 160).value[1]);
    }
}

static void a_lut_takes_the_place_of_tone_mapping(void **state) {
    (void)state;
    make_hdr("in.mkv", PQ, "502:512:512", "max-cll=1000,400");
    test_write_text("half.cube", "LUT_1D_SIZE 2\n0 0 0\n0.5 0.5 0.5\n");
    must(RUN "in.mkv --filter lut=half.cube -o lut.mp4");
    assert_grey("lut.mp4", 128, 64);
    assert_contains(tags("lut.mp4"), SDR_TAGS);

    must(RUN "in.mkv --filter stitch=190 --filter lut=half.cube -o lut.mp4");
    assert_grey("lut.mp4", 128, 64);
    must(RUN "in.mkv --filter lut=half.cube:hdr=hlg --codec hevc -o lut.mp4");
    assert_contains(tags("lut.mp4"), "color_space=bt2020nc\ncolor_transfer=" HLG);
    assert_refused(2, RUN "in.mkv --filter lut=half.cube --format mp4 -o half.cube", "half.cube");
}

static void ten_bits_keep_the_mastering_display_and_light_levels(void **state) {
    (void)state;
    make_hdr("in.mp4", PQ, "502:512:512", "max-cll=900,300:" DISPLAY);

    const char *due = light("in.mp4");
    assert_contains(due, "max_average=300\nmax_content=900\nmax_luminance=4000\n");
    must(RUN "in.mp4 --codec libx265 -o hdr.nut");
    assert_string_equal(light("hdr.nut"), due);

    /* FFV1 has it only in the container. */
    must(RUN "in.mp4 --codec ffv1 -o hdr.mkv");
    assert_string_equal(light("hdr.mkv"), due);
    must(RUN "hdr.mkv --filter scale=128x64 --codec hevc -o hdr.mp4");
    assert_string_equal(light("hdr.mp4"), due);

    must("for k in 1 2; do " RUN "in.mp4 --codec ffv1 --part $k/2 -o part$k.mkv; done; "
         "frameweir join part1.mkv part2.mkv -o joined.mkv");
    assert_string_equal(light("joined.mkv"), due);
}

static void make_photo(const char *name, cmsHPROFILE profile) {
    test_need_program("exiftool");
    assert_true(cmsSaveProfileToFile(profile, test_scratch("profile.icc")));
    cmsCloseProfile(profile);
    must(FFMPEG "-f lavfi -i color=0xc86432:s=256x128,format=rgb24 -frames:v 1 -q:v 1 %s && "
                "exiftool -q -overwrite_original '-icc_profile<=profile.icc' %s",
         name, name);
}

static cmsHPROFILE display_p3(void) {
    const cmsCIExyYTRIPLE p3 = {{0.68, 0.32, 1}, {0.265, 0.69, 1}, {0.15, 0.06, 1}};
    cmsToneCurve *curve = cmsBuildParametricToneCurve(
        NULL, 4, (double[]){2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045});
    cmsHPROFILE profile = cmsCreateRGBProfile(&(cmsCIExyY){0.3127, 0.329, 1}, &p3,
                                              (cmsToneCurve *[]){curve, curve, curve});

    cmsFreeToneCurve(curve);
    return profile;
}

static void an_icc_profile_is_applied_for_video(void **state) {
    (void)state;
    make_photo("p3.png", display_p3());
    must(RUN "p3.png -o p3.mp4 -o p3.bmp");
    assert_colour("p3.mp4", 128, 215, 93, 31);
    assert_colour("p3.bmp", 128, 215, 93, 31);

    make_photo("srgb.png", cmsCreate_sRGBProfile());
    must(RUN "srgb.png -o srgb.bmp");
    assert_colour("srgb.bmp", 128, 200, 100, 50);
}

static void each_still_of_a_sequence_gets_its_own_colours(void **state) {
    static const char *const types[] = {"png", "jpg"};

    (void)state;
    for (int i = 0; i < 2; i++) {
        const char *type = types[i];

        /* The first of the sequence has a profile once, and once none. */
        make_photo(test_text("mixed%d.%s", 1 + i, type), display_p3());
        must(FFMPEG
             "-f lavfi -i color=0xc86432:s=256x128,format=rgb24 -frames:v 1 -q:v 1 mixed%d.%s",
             2 - i, type);
        must(RUN "mixed%%d.%s -o shown%%d.tif -o shown%%d.png", type);
        assert_colour(test_text("shown%d.tif", 1 + i), 128, 215, 93, 31);
        assert_colour(test_text("shown%d.tif", 2 - i), 128, 200, 100, 50);
        must(RUN "shown2.png -o again.bmp");
        assert_colour("again.bmp", 128, i ? 215 : 200, i ? 93 : 100, i ? 31 : 50);
    }
}

static void webm_keeps_its_alpha(void **state) {
    static const char *const codecs[] = {"libvpx", "libvpx-vp9"};

    (void)state;
    for (int i = 0; i < 2; i++) {
        test_need_ffmpeg("encoder", codecs[i]);
        must(FFMPEG "-f lavfi -i nullsrc=s=64x64:d=0.4,format=yuva420p,geq=100:128:128:20+20*N "
                    "-c:v %s -auto-alt-ref 0 -g 4 alpha.webm",
             codecs[i]);
        must(RUN "alpha.webm --start 0.2 --duration 0.04 -o alpha.png");
        assert_in_range(strtol(must(FFMPEG "-i alpha.png -vf format=rgba,alphaextract,crop=1:1 "
                                           "-f rawvideo - | od -An -tu1"),
                               NULL, 10),
                        117, 123);
    }
}

static void a_grey_profile_is_applied_for_jpeg(void **state) {
    cmsToneCurve *linear = cmsBuildGamma(NULL, 1);
    cmsHPROFILE profile = cmsCreateGrayProfile(cmsD50_xyY(), linear);

    (void)state;
    assert_true(cmsSaveProfileToFile(profile, test_scratch("grey.icc")));
    cmsCloseProfile(profile);
    cmsFreeToneCurve(linear);
    test_need_program("exiftool");
    must(FFMPEG "-f lavfi -i nullsrc=s=256x128,format=gray,geq=100 -frames:v 1 -update 1 grey.png");
    must("exiftool -q -overwrite_original '-ICC_Profile<=grey.icc' grey.png");
    must(RUN "grey.png -o grey.jpg");
    const double shown = 255 * (1.055 * pow(100.0 / 255, 1 / 2.4) - 0.055);
    assert_grey("grey.jpg", 128, shown);

    /* Between stills that have none, and before one. */
    must(FFMPEG "-f lavfi -i nullsrc=s=256x128,format=gray,geq=100 -frames:v 3 grey%%d.png");
    must("cp grey.png grey2.png && " RUN "grey%%d.png -o all%%d.bmp");
    assert_grey("all2.bmp", 128, shown);
    must("rm grey1.png && " RUN "grey%%d.png -o rest%%d.bmp");
    assert_grey("rest2.bmp", 128, 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pq_is_tone_mapped_into_8_bits_and_stills),
        cmocka_unit_test(brighter_content_keeps_its_highlights),
        cmocka_unit_test(hlg_is_shown_as_on_its_reference_display),
        cmocka_unit_test(the_gamut_is_converted),
        cmocka_unit_test(stitching_at_8_bits_tone_maps_first),
        cmocka_unit_test(conversion_to_8_bits_tone_maps_first),
        cmocka_unit_test(a_lut_takes_the_place_of_tone_mapping),
        cmocka_unit_test(ten_bits_keep_the_mastering_display_and_light_levels),
        cmocka_unit_test(an_icc_profile_is_applied_for_video),
        cmocka_unit_test(each_still_of_a_sequence_gets_its_own_colours),
        cmocka_unit_test(webm_keeps_its_alpha),
        cmocka_unit_test(a_grey_profile_is_applied_for_jpeg),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
