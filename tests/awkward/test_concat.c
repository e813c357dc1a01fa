/* A concat, through the library: its frames, their timestamps, and random access to them. */
#include "decode/playback.h"

#include <string.h>

#define THEN(...)              \
    .then = (const char *[]) { \
        __VA_ARGS__, NULL      \
    }
#define SHORT "-f lavfi -i testsrc2=s=320x192:r=30:d=1 "

/* Three files of 20 frames, whose timestamps each begin at zero. */
typedef struct split {
    const char *files[3];
    checksums checksums;
} split;

static split split_of(const char *name, const char *coding) {
    split s = {0};

    for (int i = 0; i < 3; i++) {
        s.files[i] =
            clip(test_text("%d%s", i, name), test_text(PICTURE "-ss %f -frames 20 %s",
                                                       i * 20 / 30.0 - 0.001 * (i > 0), coding));

        const checksums own = reference_checksums(s.files[i], "yuv420p");
        memcpy(s.checksums.of + s.checksums.count, own.of, (size_t)own.count * sizeof *own.of);
        s.checksums.count += own.count;
    }
    assert_int_equal(s.checksums.count, CLIP_FRAMES);
    return s;
}

#define WHOLE(s, ...) \
    fwr_decoder_params(.url = (s).files[0], THEN((s).files[1], (s).files[2]), __VA_ARGS__)

static const char *const kinds[][2] = {
    {".mp4", X264},
    {".mkv", X264},
    {".ts", X264},
    {".h264", X264},
    {".avi", "-c:v mpeg4 -flags bitexact"},
    {".y4m", ""},
};

static void every_container_plays_as_one(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const split s = split_of(kinds[i][0], kinds[i][1]);
        const playback *all = play(WHOLE(s, .software = strstr(kinds[i][1], "mpeg4")));

        assert_same_checksums(&all->checksums, &s.checksums, 0, CLIP_FRAMES);
        assert_steady(all, 0, 30);
        assert_string_equal(all->warnings, "");

        const playback *some = play(
            WHOLE(s, .start = 1.29, .duration = 0.3, .software = strstr(kinds[i][1], "mpeg4")));
        assert_same_checksums(&some->checksums, &s.checksums, 39, 9);
    }
}

static void frames_come_on_demand_from_any_file(void **state) {
    static const int wanted[] = {45, 19, 20, 3, 59, 39, 40, 21, 0};

    (void)state;
    for (int kind = 0; kind < 4; kind++) {
        const split s = split_of(kinds[kind][0], kinds[kind][1]);
        playback *p = open_playback(WHOLE(s, .on_demand = true));
        int64_t found;

        assert_ok(fwr_decoder_frame_at(p->decoder, 1.51, &found));
        assert_int_equal(found, 45);
        start_playback(p);
        for (int i = 0; i < 9; i++) {
            assert_ok(fwr_request(p->pipeline, wanted[i], NULL, TIMEOUT, NULL));
            assert_true(pull_frame(p));
            assert_int_equal(p->checksums.of[i], s.checksums.of[wanted[i]]);
        }
        close_playback(p);
    }
}

static void files_may_differ_in_their_parameter_sets(void **state) {
    const char *few = clip("few.mp4", SHORT X264 "-refs 1 -bf 0 -coder 0");
    const char *many = clip("many.mp4", SHORT X264 "-refs 9 -qp 30");
    const checksums first = reference_checksums(few, "yuv420p"),
                    second = reference_checksums(many, "yuv420p");

    (void)state;
    for (int decoders = 1; decoders <= 2; decoders++) {
        const playback *p =
            play(fwr_decoder_params(.url = few, THEN(many, few), .max_decoders = decoders));

        assert_int_equal(p->checksums.count, 90);
        for (int i = 0; i < 90; i++)
            assert_int_equal(p->checksums.of[i], (i / 30 == 1 ? second : first).of[i % 30]);
        assert_steady(p, 0, 30);
    }
}

static void transport_stream_may_be_cut_at_any_byte(void **state) {
    const char *whole = clip("whole.ts", PICTURE AUDIO X264 "-c:a aac");
    const checksums expected = reference_checksums(whole, "yuv420p");

    (void)state;
    test_must_run("cd '%s' && split -n 2 -d whole.ts half", test_scratch(""));

    const playback *p =
        play(fwr_decoder_params(.url = test_scratch("half00"), THEN(test_scratch("half01"))));
    assert_same_checksums(&p->checksums, &expected, 0, CLIP_FRAMES);
    assert_string_equal(p->warnings, "");
}

static void file_that_does_not_fit_is_named_with_the_reason(void **state) {
    const char *first = clip("first.mp4", SHORT AUDIO "-t 0.2 " X264 "-c:a aac");
    const char *const mismatches[][3] = {
        {"wide.mp4", "-vf scale=352:192 " X264, "it is 352x192, not 320x192"},
        {"other.mkv", X264 "-c:a aac", "its container is matroska"},
        {"other.mov", "-c:v mjpeg", "its codec is mjpeg, not h264"},
        {"stereo.mp4", X264 "-c:a aac -ac 2", "its audio is aac with 2 channels"},
        {"still.png", "-frames 1 -update 1", "one is a still"},
    };

    (void)state;
    for (int i = 0; i < 5; i++) {
        const char *second =
            clip(mismatches[i][0], test_text(SHORT AUDIO "-t 0.2 %s", mismatches[i][1]));
        const char *message =
            refusal(fwr_decoder_params(.url = first, THEN(second)), FWR_ERR_INPUT);

        assert_contains(message, test_text("%s cannot continue %s", second, first));
        assert_contains(message, mismatches[i][2]);
    }
    assert_contains(refusal(fwr_decoder_params(.url = first, THEN("-")), FWR_ERR_INPUT),
                    "not a regular file");
    assert_contains(refusal(fwr_decoder_params(.url = first, THEN("gone.mp4")), FWR_ERR_INPUT),
                    "cannot open gone.mp4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_container_plays_as_one),
        cmocka_unit_test(frames_come_on_demand_from_any_file),
        cmocka_unit_test(files_may_differ_in_their_parameter_sets),
        cmocka_unit_test(transport_stream_may_be_cut_at_any_byte),
        cmocka_unit_test(file_that_does_not_fit_is_named_with_the_reason),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
