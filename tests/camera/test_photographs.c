/* A series of photographs is stitched one by one into stills, and smoothed into a video. */
#include "cli/command.h"

#include <stdlib.h>

#define STITCH "frameweir stitch $DEVICE --dual-fisheye 200 --align off "

/* The first photograph's back lens is dark, and the second one's is not. */
static int make_inputs(void **state) {
    (void)state;
    must("mkdir in && ffmpeg -v error -f lavfi -i 'nullsrc=s=256x128,format=gray,"
         "geq=lum=if(N\\,120\\,if(lt(X\\,128)\\,150\\,90))+15*sin(X/5+N)*sin(Y/7)' "
         "-frames:v 2 -pix_fmt rgb24 in/%%d.png");
    return 0;
}

static double psnr(const char *first, const char *second) {
    const char *line = must("ffmpeg -i %s -i %s -lavfi psnr -f null - 2>&1 | "
                            "sed -n 's/.*average:\\([^ ]*\\).*/\\1/p'",
                            first, second);

    return strtod(line, NULL);
}

static void each_still_is_as_if_stitched_alone(void **state) {
    (void)state;
    must(STITCH "in -o out%%d.png && " STITCH "in/2.png -o alone.png");
    assert_true(psnr("out2.png", "alone.png") > 60);
}

static void video_of_stills_keeps_its_smoothing(void **state) {
    (void)state;
    must(STITCH "in -o both.y4m && " STITCH "in/2.png -o alone.y4m && "
                "ffmpeg -v error -i both.y4m -vf 'select=n,setpts=0' second.y4m");

    const double decibels = psnr("second.y4m", "alone.y4m");
    assert_true(decibels > 10 && decibels < 35);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_still_is_as_if_stitched_alone),
        cmocka_unit_test(video_of_stills_keeps_its_smoothing),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
