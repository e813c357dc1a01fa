/* The main job on real recordings. */
#include "cli/clips.h"
#include "cli/command.h"

#include <stdlib.h>

/* A small picture of the first frame, for comparing results that differ in size and codec. */
static clip_picture thumbnail(const char *file) {
    must("ffmpeg -v error -y -i %s -frames:v 1 -vf scale=256:128:flags=area:out_range=tv "
         "-pix_fmt yuv420p small.y4m",
         file);
    return clip_read("small.y4m");
}

static const char *link_forest(void) {
    char *folder = realpath(test_shared("samples/forest"), NULL);

    must("ln -sfn '%s' forest", folder);
    free(folder);

    /* On a small CPU, encoding the whole second would take longer than all the other tests. */
    return test_on_cuda() ? "" : "--duration 0.1";
}

/* FFmpeg's v360 has the front lens on the right, and knows nothing of the rig's corrections or of
 * exposure. */
static void expect_the_forest(const char *file, double decibels) {
    must("[ -e v360.y4m ] || ffmpeg -v error -i forest/dual.mp4 -frames:v 1 "
         "-vf v360=dfisheye:e:ih_fov=193:iv_fov=193:yaw=180:w=2048:h=1024 v360.y4m");

    const clip_picture ours = thumbnail(file), theirs = thumbnail("v360.y4m");
    const double psnr = test_psnr(ours.luma, theirs.luma, (size_t)ours.width * ours.height);
    print_message("%s is %.1f dB from v360\n", file, psnr);
    assert_true(psnr > decibels);
}

static void expect_video(const char *file, const char *size) {
    const int frames = test_on_cuda() ? 30 : 3;
    const char *streams = probe(file, "stream=codec_name,width,height,r_frame_rate");

    assert_contains(streams, test_text("codec_name=h264\n%s\nr_frame_rate=30000/1001\n", size));
    assert_contains(probe(file, "stream_side_data=projection"), "equirectangular");
    assert_int_equal(count_frames(file), frames);
    assert_string_equal(json_value("stats.json", "frames.delivered"), test_text("%d", frames));
    if (test_on_cuda())
        assert_contains(json_value("stats.json", "decoder"), "nvdec");
}

static void clips_of_two_lenses_become_a_sphere_with_audio(void **state) {
    (void)state;
    print_message("%s", must("frameweir stitch --rig forest/clips.pto -o clips.mp4 $DEVICE "
                             "--exposure off --stats stats.json --overwrite %s",
                             link_forest()));
    expect_video("clips.mp4", "width=5120\nheight=2560");
    assert_contains(probe("clips.mp4", "stream=codec_name"), "aac");
    expect_the_forest("clips.mp4", 20);
}

static void dual_fisheye_clip_becomes_a_sphere(void **state) {
    (void)state;
    print_message("%s", must("frameweir stitch --dual-fisheye 193 forest/dual.mp4 -o dual.mp4 "
                             "--align off --blend feather --exposure off "
                             "$DEVICE --stats stats.json --overwrite %s",
                             link_forest()));
    expect_video("dual.mp4", "width=3840\nheight=1920");
    expect_the_forest("dual.mp4", 30);
}

static void photographs_become_a_still_with_gpano_metadata(void **state) {
    (void)state;
    link_forest();

    const char *printed =
        must("frameweir stitch --rig forest/rig.pto --exposure off -o still.jpg $DEVICE");
    print_message("%s", printed);
    assert_contains(printed, "wastes resolution");
    assert_string_equal(probe("still.jpg", "stream=codec_name,width,height"),
                        "codec_name=mjpeg\nwidth=3200\nheight=1600\n");
    must("grep -qa 'GPano:ProjectionType.*equirectangular' still.jpg");
    expect_the_forest("still.jpg", 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clips_of_two_lenses_become_a_sphere_with_audio),
        cmocka_unit_test(dual_fisheye_clip_becomes_a_sphere),
        cmocka_unit_test(photographs_become_a_still_with_gpano_metadata),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
