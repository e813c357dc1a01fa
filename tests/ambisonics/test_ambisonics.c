/* The command turns ambisonic audio with a fixed view. */
#include "ambisonics/scene.h"

#include "base/arith.h"
#include "telemetry/mp4.h"

#include <math.h>
#include <string.h>

#define STITCH "frameweir stitch $DEVICE --overwrite --rig sphere.pto "
#define RUN "frameweir run $DEVICE --overwrite "
#define MIX "--yaw 70 --pitch -25 --roll 40 "

static const fwr_view mix = {.yaw = 70, .pitch = -25, .roll = 40};

static const scene orders[] = {{.file = "first.mov", .order = 1},
                               {.file = "second.mov", .order = 2},
                               {.file = "third.mov", .order = 3}};
static const scene aac = {.file = "aac.mp4", .order = 1, AS_AAC};

static int record(void **state) {
    (void)state;
    test_write_text("sphere.pto", SCENE_RIG);
    for (int i = 0; i < FWR_COUNT(orders); i++)
        scene_record(&orders[i]);
    scene_record(&aac);
    return 0;
}

static void sound_stays_with_the_mark_for_each_angle_and_order(void **state) {
    static const struct {
        int order;
        fwr_view view;
    } cases[] = {{1, {.yaw = 90}},      {1, {.pitch = 50}},     {1, {.roll = -120}},
                 {1, {70, -25, 40, 0}}, {2, {-160, 35, 10, 0}}, {3, {15, 80, -95, 0}}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const scene *recording = &orders[cases[i].order - 1];
        const fwr_view view = cases[i].view;

        assert_contains(must(STITCH "%s --yaw %g --pitch %g --roll %g -o out.mov", recording->file,
                             view.yaw, view.pitch, view.roll),
                        "as pcm_s24le, to turn it with the view");
        assert_seen_and_heard(&(expectation){"out.mov", recording, .view = view});
        assert_string_equal(sa3d_box_of("out.mov"), sa3d_box_of(recording->file));
    }
}

/* These are the examples of the Spatial Audio RFC. */
static void channel_map_is_followed_and_head_locked_stereo_left_alone(void **state) {
    const scene recordings[] = {
        {"wxyz.mov", 1, .contents = (int[]){0, 3, 1, 2}, .map = (int[]){0, 2, 3, 1}},
        {"wyzxlr.mov", 1, .head_locked = true},
        {"lrwyzx.mov", 1, .head_locked = true, .contents = (int[]){4, 5, 0, 1, 2, 3},
         .map = (int[]){4, 5, 0, 1, 2, 3}}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(recordings); i++) {
        scene_record(&recordings[i]);
        must(STITCH "%s " MIX "-o out.mov", recordings[i].file);
        assert_heard(&(expectation){"out.mov", &recordings[i], .view = mix});
        assert_string_equal(sa3d_box_of("out.mov"), sa3d_box_of(recordings[i].file));
    }
}

static double at_rest(double time, int axis) {
    (void)time, (void)axis;
    return 0;
}

/* In CAMM's axes, which are right, down and ahead. */
static double looking_30_degrees_up(double time, int axis) {
    (void)time;
    return 9.8 * (axis == 1 ? -sqrt(0.75) : axis == 2 ? 0.5 : 0);
}

static void sound_is_levelled_with_the_picture(void **state) {
    mp4_parts parts = {.video = test_scratch("first.mov"), .type = "camm", .packet_ms = 1};

    (void)state;
    logged.rate = at_rest;
    logged.acceleration = looking_30_degrees_up;
    write_camm(&parts.track, 1000, 0);
    write_mp4("tilted.mov", &parts);
    must("frameweir stitch $DEVICE --overwrite --camera equirect --stabilize follow tilted.mov -o "
         "out.mov");
    assert_seen_and_heard(&(expectation){"out.mov", &orders[0], .view = {.pitch = -30}});
}

static void unrotated_view_copies_the_track(void **state) {
    (void)state;
    assert_null(strstr(must(STITCH "aac.mp4 --yaw 360 -o out.mp4"), "audio"));
    assert_string_equal(audio_packets_of("out.mp4"), audio_packets_of("aac.mp4"));
    assert_string_equal(sa3d_box_of("out.mp4"), sa3d_box_of("aac.mp4"));
}

static void track_that_is_copied_on_request_is_said_not_to_turn(void **state) {
    (void)state;
    assert_contains(must(STITCH "aac.mp4 --yaw 90 --copy-ambisonics -o out.mp4"),
                    "does not turn with the view");
    assert_string_equal(audio_packets_of("out.mp4"), audio_packets_of("aac.mp4"));
}

static void each_output_gets_a_codec_that_keeps_the_channels(void **state) {
    static const scene soft = {"soft.mov", 1, .level = AAC_LEVEL};
    static const scene both = {"both.mov", 1, .head_locked = true,
                               .options = "-ar 44100 -c:a pcm_s24le"};
    static const struct {
        const scene *recording;
        const char *file, *codec;
        double tolerance;
    } cases[] = {
        {&soft, "a.mp4", "aac", LOSSY(AAC_LEVEL)}, {&soft, "b.mkv", "pcm_s24le", 0},
        {&orders[1], "c.mp4", "opus", LOSSY(0.5)}, {&orders[2], "d.webm", "opus", LOSSY(0.5)},
        {&both, "e.webm", "opus", LOSSY(0.5)},     {&aac, "f.mp4", "aac", LOSSY(AAC_LEVEL)},
        {&aac, "g.mkv", "opus", LOSSY(AAC_LEVEL)}};
    (void)state;

    test_need_ffmpeg("encoder", "libopus");
    scene_record(&soft);
    scene_record(&both);
    must(STITCH "soft.mov " MIX "-o a.mp4 -o b.mkv && " STITCH "aac.mp4 " MIX "-o f.mp4 -o g.mkv");
    must(STITCH "third.mov " MIX "-o d.webm && " STITCH "both.mov " MIX "-o e.webm");
    assert_contains(must(STITCH "second.mov " MIX "-o c.mp4"), ".mov and .mkv keep it lossless");

    for (int i = 0; i < FWR_COUNT(cases); i++) {
        const char *file = cases[i].file;

        assert_string_equal(audio_codec_of(file), cases[i].codec);
        assert_heard(
            &(expectation){file, cases[i].recording, .view = mix, .tolerance = cases[i].tolerance});
        if (strstr(file, ".mp4"))
            assert_string_equal(sa3d_box_of(file), sa3d_box_of(cases[i].recording->file));
        else if (cases[i].tolerance > 0)
            assert_contains(probe(file, "stream=channel_layout"), "ambisonic");
    }
}

static void opus_is_known_by_its_mapping_family(void **state) {
    static const scene opus = {"opus.mkv", 2, .untagged = true,
                               .options = "-c:a libopus -mapping_family 2 -b:a 900k"};
    (void)state;

    test_need_ffmpeg("encoder", "libopus");
    scene_record(&opus);
    must(STITCH "opus.mkv " MIX "-o out.mkv");
    assert_heard(&(expectation){"out.mkv", &opus, .view = mix, .tolerance = LOSSY(0.5)});
    assert_contains(probe("out.mkv", "stream=channel_layout"), "ambisonic 2");
}

static void unrotated_track_that_must_be_transcoded_is_not_downmixed(void **state) {
    (void)state;
    test_need_ffmpeg("encoder", "libopus");
    must(RUN "second.mov -o out.mp4");
    assert_heard(&(expectation){"out.mp4", &orders[1], .tolerance = LOSSY(0.5)});
}

static void gopro_track_is_known_by_its_name_and_its_stereo_track_is_copied(void **state) {
    static const scene max = {"max.mov", 1, .untagged = true,
                              .options =
                                  "-f lavfi -i sine=d=1 -map 0 -map 2 -map 1 -c:a:0 aac -ac:a:0 2 "
                                  "-c:a:1 pcm_s32le -metadata:s:a:1 'handler_name=GoPro AMB  '"};
    (void)state;

    scene_record(&max);
    must(STITCH "max.mov " MIX "-o out.mov");
    assert_seen_and_heard(&(expectation){"out.mov", &max, .view = mix, .track = 1});
    assert_string_equal(audio_packets_of("out.mov"), audio_packets_of("max.mov"));
    assert_string_equal(sa3d_box_of("out.mov"), sa3d_box_of("first.mov"));
    assert_contains(probe("out.mov", "stream=codec_name"), "pcm_s32le");
}

/* Its tracks are in the order of the camera's: video, stereo, video, ambisonics. */
static void cube_faces_and_finished_spheres_keep_the_front_of_the_sound_field(void **state) {
    static const char *const inputs[] = {"GS010001.360", "sphere.mov", "cube.mov"};
    (void)state;

    must("ffmpeg -v error -i first.mov -f lavfi -i sine=d=1 -filter_complex "
         "'[0:v]scale=768:384,v360=e:eac:w=576:h=384,scale=144:96,split[a][b];"
         "[a]crop=144:48:0:0[c];[b]crop=144:48:0:48[d]' -map '[c]' -map 1 -map '[d]' -map 0:a "
         "-c:v mjpeg -q:v 1 -c:a:0 aac -c:a:1 pcm_s32le "
         "-metadata:s:a:1 'handler_name=GoPro AMB' -f mov GS010001.360");
    must(STITCH "first.mov -o sphere.mov && " STITCH "first.mov --projection cubemap -o cube.mov");

    for (int i = 0; i < FWR_COUNT(inputs); i++) {
        const char *stitch = test_text("frameweir stitch $DEVICE --overwrite %s", inputs[i]);

        assert_null(strstr(must("%s -o out.mov", stitch), "re-encoding"));
        assert_seen_and_heard(&(expectation){"out.mov", orders, .track = i == 0});
        must("%s " MIX "-o out.mov", stitch);
        assert_seen_and_heard(&(expectation){"out.mov", orders, .view = mix, .track = i == 0});
    }
}

static void four_channels_with_no_tag_are_copied(void **state) {
    (void)state;
    scene_record(&(scene){"quad.mov", 1, .untagged = true});
    must(STITCH "quad.mov " MIX "-o out.mov");
    assert_string_equal(audio_packets_of("out.mov"), audio_packets_of("quad.mov"));
}

static void track_that_cannot_turn_gets_a_warning(void **state) {
    (void)state;
    scene_record(&(scene){"n3d.mov", 1, .normalization = 1});
    assert_contains(must(STITCH "n3d.mov " MIX "-o out.mov"), "no full sphere in ACN and SN3D");
    assert_string_equal(audio_packets_of("out.mov"), audio_packets_of("n3d.mov"));
}

static void format_with_too_few_channels_gets_the_turned_field_as_stereo(void **state) {
    static const scene recording = {"eleven.mov", 2, .head_locked = true, .level = AAC_LEVEL};
    (void)state;

    scene_record(&recording);
    assert_contains(must(STITCH "eleven.mov " MIX "-o out.ts"), "mixed down to stereo");
    assert_heard(&(expectation){"out.ts", &recording, .view = mix, .stereo = true,
                                .tolerance = LOSSY(AAC_LEVEL)});
    must(RUN "eleven.mov -o out.ts");
    assert_heard(
        &(expectation){"out.ts", &recording, .stereo = true, .tolerance = LOSSY(AAC_LEVEL)});
}

/* The source comes to lie ahead, where one component has all of its level. */
static void clipping_gets_a_warning(void **state) {
    (void)state;
    scene_record(&(scene){"loud.mov", 1, .level = 1.25});
    assert_contains(must(STITCH "loud.mov --yaw 35 --pitch 20 -o out.mov"), "1.9 dB past");
    assert_null(strstr(must(STITCH "first.mov --yaw 35 --pitch 20 -o out.mov"), "clipped"));
}

static direction after_the_filters(double seconds) {
    direction source = seen_from(mix, scene_source());
    (void)seconds;

    source.left = -source.left;
    return seen_from((fwr_view){.pitch = 30, .roll = 180}, source);
}

static void flips_and_further_stitchers_add_up(void **state) {
    (void)state;
    must(RUN "third.mov --filter stitch=sphere.pto:yaw=70:pitch=-25:roll=40 --filter flip "
             "--filter stitch=sphere.pto:pitch=30 --filter scale=192x96 --filter rotate=180 "
             "-o out.mov");
    assert_seen_and_heard(&(expectation){"out.mov", &orders[2], .at = after_the_filters});
}

/* The picture turns clockwise, as it does if the camera rolls the other way. */
static void rotating_a_flat_view_rolls_the_sound(void **state) {
    (void)state;
    must(RUN "first.mov --filter stitch=sphere.pto:projection=rectilinear:size=64x64 "
             "--filter rotate=90 -o out.mov");
    assert_heard(&(expectation){"out.mov", &orders[0], .view = {.roll = -90}});
}

static void flipping_a_camera_s_own_picture_leaves_the_sound(void **state) {
    (void)state;
    must(RUN "first.mov --filter flip -o out.mov");
    assert_string_equal(audio_packets_of("out.mov"), audio_packets_of("first.mov"));
}

static void joined_parts_have_the_audio_of_a_single_run(void **state) {
    (void)state;
    must("for k in 1 2; do " STITCH "first.mov " MIX "--part $k/2 -o part$k.mov || exit; done; "
         "frameweir join part1.mov part2.mov -o joined.mov");
    assert_seen_and_heard(&(expectation){"joined.mov", &orders[0], .view = mix});
    assert_string_equal(sa3d_box_of("joined.mov"), sa3d_box_of("first.mov"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_stays_with_the_mark_for_each_angle_and_order),
        cmocka_unit_test(channel_map_is_followed_and_head_locked_stereo_left_alone),
        cmocka_unit_test(sound_is_levelled_with_the_picture),
        cmocka_unit_test(unrotated_view_copies_the_track),
        cmocka_unit_test(track_that_is_copied_on_request_is_said_not_to_turn),
        cmocka_unit_test(each_output_gets_a_codec_that_keeps_the_channels),
        cmocka_unit_test(opus_is_known_by_its_mapping_family),
        cmocka_unit_test(unrotated_track_that_must_be_transcoded_is_not_downmixed),
        cmocka_unit_test(gopro_track_is_known_by_its_name_and_its_stereo_track_is_copied),
        cmocka_unit_test(cube_faces_and_finished_spheres_keep_the_front_of_the_sound_field),
        cmocka_unit_test(four_channels_with_no_tag_are_copied),
        cmocka_unit_test(track_that_cannot_turn_gets_a_warning),
        cmocka_unit_test(format_with_too_few_channels_gets_the_turned_field_as_stereo),
        cmocka_unit_test(clipping_gets_a_warning),
        cmocka_unit_test(flips_and_further_stitchers_add_up),
        cmocka_unit_test(rotating_a_flat_view_rolls_the_sound),
        cmocka_unit_test(flipping_a_camera_s_own_picture_leaves_the_sound),
        cmocka_unit_test(joined_parts_have_the_audio_of_a_single_run),
    };

    test_device();
    return cmocka_run_group_tests(tests, record, NULL);
}
