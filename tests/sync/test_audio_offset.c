/* Offsets between recordings of scenes that are known. */
#include "numbered_clips.h"

#include <math.h>

#define FRAME (1.0 / 120) /* seconds; that of the fastest usual rate */
#define PCM "-c:a pcm_s16le -f mov"

static const char *record(microphone h, const char *arguments) {
    static int count;

    return numbered_clip_make(&(numbered_clip){
        test_text("clip%d", ++count),
        15,
        {30, 1},
        .arguments = test_text("%s" CLIP_H264 "%s", microphone_record(h), arguments)});
}

static void assert_offset(const char *first, const char *other, double expected) {
    double offset;

    assert_ok(fwr_file_find_offset(first, other, &offset));
    print_message("%.4f s is found as %.4f s\n", expected, offset);
    assert_true(fabs(offset - expected) < FRAME);
}

static void assert_no_offset(const char *first, const char *other, const char *cause) {
    double offset;

    assert_status(fwr_file_find_offset(first, other, &offset), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), cause);
    assert_contains(fwr_last_error(), "give the offset");
}

static void thirty_seconds_are_found_whichever_began_first(void **state) {
    const char *early = record((microphone){SCENE_STREET, .seconds = 36, .noise = 0.02}, PCM);
    const char *late =
        record((microphone){SCENE_STREET, .from = 30, .seconds = 12, .noise = 0.02}, PCM);

    (void)state;
    assert_offset(early, late, 30);
    assert_offset(late, early, -30);
    assert_offset(late, late, 0);
}

static void gain_polarity_noise_echo_codec_and_rate_do_not_matter(void **state) {
    const char *loud =
        record((microphone){SCENE_STREET, 1, .seconds = 8, .gain = 12, .noise = 0.02},
               "-ar 48000 -ac 6 " PCM);
    const microphone faint = {SCENE_STREET,  1,          .from = 2.345, .seconds = 6, .gain = -0.03,
                              .noise = 0.05, .echo = 0.6};

    (void)state;
    assert_offset(loud, record(faint, "-ar 22050 -c:a aac -f mp4"), 2.345);
    assert_offset(loud, record(faint, "-ar 44100 -c:a aac -f matroska"), 2.345);
    assert_offset(record(faint, "-ar 32000 -c:a aac -f mpegts"), loud, -2.345);
}

static void steady_hiss_is_enough_even_if_the_clocks_drift(void **state) {
    (void)state;
    assert_offset(
        record((microphone){SCENE_HISS, .seconds = 40, .noise = 0.03}, PCM),
        record((microphone){SCENE_HISS, .from = 7.5, .seconds = 30, .noise = 0.03, .drift = 1e-4},
               PCM),
        7.5);
}

static void one_clap_is_enough(void **state) {
    (void)state;
    assert_offset(
        record((microphone){SCENE_ONE_CLAP, .seconds = 12, .noise = 0.02}, PCM),
        record((microphone){SCENE_ONE_CLAP, .from = 3.21, .seconds = 9, .noise = 0.02}, PCM), 3.21);
}

static void music_is_told_apart_by_its_notes(void **state) {
    (void)state;
    assert_offset(
        record((microphone){SCENE_TUNE, .seconds = 30, .noise = 0.01}, PCM),
        record((microphone){SCENE_TUNE, .from = 18.6, .seconds = 30, .gain = -0.3, .noise = 0.01},
               PCM),
        18.6);
}

static void other_scenes_and_periodic_audio_have_no_clear_match(void **state) {
    (void)state;
    for (scene_kind kind = SCENE_STREET; kind <= SCENE_TONE; kind++) {
        const int other_seed = kind < SCENE_ONE_CLAP;

        if (kind != SCENE_ONE_CLAP)
            assert_no_offset(
                record((microphone){kind, 0, .seconds = 15, .noise = 0.002}, PCM),
                record((microphone){kind, other_seed, .from = 1.1, .seconds = 15, .noise = 0.002},
                       PCM),
                "no clear match");
    }
}

static void file_without_usable_audio_is_named(void **state) {
    const char *good = record((microphone){SCENE_STREET, .seconds = 3}, PCM);
    double offset;

    (void)state;
    assert_no_offset(good, numbered_clip_make(&(numbered_clip){"mute.mp4", 15, {30, 1}, .gap = 0}),
                     "mute.mp4 has no audio");
    assert_no_offset(record((microphone){SCENE_SILENCE, .seconds = 3}, PCM), good, "is silent");
    assert_no_offset(good, record((microphone){SCENE_STREET, .seconds = 0.2}, PCM),
                     "less than 0.25 s");
    assert_status(fwr_file_find_offset(good, NULL, &offset), FWR_ERR_USAGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thirty_seconds_are_found_whichever_began_first),
        cmocka_unit_test(gain_polarity_noise_echo_codec_and_rate_do_not_matter),
        cmocka_unit_test(steady_hiss_is_enough_even_if_the_clocks_drift),
        cmocka_unit_test(one_clap_is_enough),
        cmocka_unit_test(music_is_told_apart_by_its_notes),
        cmocka_unit_test(other_scenes_and_periodic_audio_have_no_clear_match),
        cmocka_unit_test(file_without_usable_audio_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
