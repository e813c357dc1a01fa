/* A program that has set a locale gets the same files as one that has not. Turkish is the hardest:
 * it has a decimal comma, and its capital I is not that of i. */
#include "support/test.h"

#include "rig/rig.h"

#include <jansson.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SIDE = 64,
    FRAMES = 3,
};

static const char clean_rig[] =
    "p f2 w128 h64 v359.5\n"
    "i w64 h64 f2 v195.25 y1.5 p-2.25 r0.5 b-0.015 d0.75 Eev0.25 S0,64,0,64 n\"cam/a.jpg\"\n"
    "i w64 h64 f2 v=0 y179.5 S0,64,0,64 n\"cam/b.jpg\"\n"
    "k i0 t0 p\"1.5 2.5 20.25 3 9 15.75\"\n";

static const char windows_rig[] =
    "\xEF\xBB\xBFp f2 w128 h64 v359.5\r\n"
    "i w64 h64 f2 v195.25 y1.5 p-2.25 r0.5 b-1.5e-002 d0.75 Eev0.25 S0,64,0,64 "
    "n\"C:\\Users\\G\xC3\xBCl\\cam\\a.jpg\"\r\n"
    "i w64 h64 f2 v=0 y179.5 S0,64,0,64 n\"cam\\b.jpg\"\r\n"
    "k i0 t0 p\"1.5 2.5 20.25 3 9 15.75\"\r\n";

static void enter_turkish(void) {
    static const char source[] = "/usr/share/i18n/locales/tr_TR";

    if (access(source, R_OK) != 0)
        test_skip("%s is absent", source);
    test_must_run("cd '%s' && test -d tr || localedef -i tr_TR -f ISO-8859-9 ./tr",
                  test_scratch(""));
    setenv("LOCPATH", test_scratch(""), 1);
    assert_non_null(setlocale(LC_ALL, "tr"));
    unsetenv("LOCPATH");
    assert_string_equal(test_text("%.1f", 1.5), "1,5");
}

static int leave_turkish(void **state) {
    (void)state;
    return !setlocale(LC_ALL, "C");
}

static void assert_json(json_t *parsed) {
    assert_non_null(parsed);
    json_decref(parsed);
}

static void stitch(const fwr_rig *rig, const char *name) {
    static uint8_t pixels[SIDE * SIDE * 3 / 2];
    const char *const video[] = {"crf=20.5", "qcomp=0.75", "threads=1", "x264-params=psy-rd=0.5",
                                 NULL};
    const char *const still[] = {"q=2.5", NULL};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), fwr_pipeline_params(.trace = true));
    fwr_port *in = fwr_add_input(
        p, fwr_input_params(.width = SIDE, .height = SIDE, .format = fwr_format_from_name("I420")));
    fwr_port *sphere = fwr_add_stitch(p, (fwr_port *[]){in, in}, 2, fwr_stitch_params(.rig = rig));
    uint64_t random = 1;

    fwr_add_encoder(p, sphere,
                    fwr_encoder_params(.url = test_scratch(test_text("%s.mp4", name)),
                                       .codec = "libx264", .options = video));
    fwr_add_encoder(
        p, sphere,
        fwr_encoder_params(.url = test_scratch(test_text("%s.JPG", name)), .options = still));
    fwr_add_encoder(p, sphere, fwr_encoder_params(.url = test_scratch(test_text("%s.y4m", name))));
    fwr_add_encoder(p, sphere, fwr_encoder_params(.url = test_scratch(test_text("%s.mkv", name))));
    assert_ok(fwr_pipeline_start(p));
    for (int frame = 0; frame < FRAMES; frame++) {
        for (size_t i = 0; i < sizeof pixels; i++)
            pixels[i] = (uint8_t)(96 + test_random(&random) % 64);
        assert_ok(fwr_push(in, &(fwr_image){.data = {pixels}}, FWR_SECONDS(60)));
    }
    assert_ok(fwr_pipeline_finish(p, FWR_SECONDS(60)));

    char *stats = fwr_pipeline_stats(p);
    assert_json(json_loads(stats, 0, NULL));
    fwr_free(stats);
    assert_ok(fwr_pipeline_write_trace(p, test_scratch("trace.json")));
    assert_json(json_load_file(test_scratch("trace.json"), 0, NULL));
    fwr_pipeline_destroy(p);
}

static void make_files(const char *text, const char *name) {
    const char *path = test_write_text("given.pto", text);
    fwr_rig *rig;

    assert_ok(fwr_rig_load(path, NULL, &rig));
    assert_ok(
        fwr_rig_save(rig, fwr_rig_save_params(.path = test_scratch(test_text("%s.pto", name)))));
    stitch(rig, name);
    fwr_rig_destroy(rig);
}

static void rig_from_windows_gives_the_same_files_in_any_locale(void **state) {
    (void)state;
    test_must_run("cd '%s' && mkdir cam && touch cam/a.jpg cam/b.jpg", test_scratch(""));
    make_files(clean_rig, "clean");
    enter_turkish();
    make_files(windows_rig, "turkish");

    /* The library left the program's own locale alone. */
    assert_string_equal(test_text("%.1f", 1.5), "1,5");
    test_must_run(
        "cd '%s' && for kind in pto y4m JPG mp4; do cmp clean.$kind turkish.$kind || exit; done",
        test_scratch(""));

    /* Matroska has a random identifier, and its duration as text. */
    test_must_run("grep -aq '00:00:00[.]1' '%s'", test_scratch("turkish.mkv"));
}

static void gps_location_is_read_in_any_locale(void **state) {
    const char *path = test_scratch("location.mp4");
    fwr_file_info *info = fwr_file_info(.tracks = 0);

    (void)state;
    test_need_program("ffmpeg");
    test_must_run(
        "ffmpeg -v error -f lavfi -i color=s=32x32:d=0.1 -metadata location=+41.25+028.75/ '%s'",
        path);
    enter_turkish();
    assert_ok(fwr_file_describe(path, info));
    assert_true(info->has_place && info->latitude == 41.25 && info->longitude == 28.75);
}

static void numbers_of_a_rig_are_read_in_any_locale(void **state) {
    fwr_rig *rig;

    (void)state;
    enter_turkish();
    assert_ok(fwr_rig_parse("p f2 w400 h200 v360\ni w100 h80 f2 v190 y179.25 S1,99,2,78\n"
                            "k i0 p\"1 2 30.5 4 5 -60\"\n",
                            NULL, &rig));
    assert_true(rig->lenses[0].yaw == 179.25 && rig->lenses[0].crop.right == 99);
    assert_true(rig->masks[0].points[1][0] == 30.5);
    fwr_rig_destroy(rig);
}

static void decimal_comma_is_refused_where_it_is_the_custom_too(void **state) {
    fwr_rig *rig;

    (void)state;
    enter_turkish();
    assert_status(fwr_rig_parse("p f2 w2 h1 v360\r\ni w9 h9 f2 v195,25\r\n", NULL, &rig),
                  FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), "line 2: 'v195,25' has a comma");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(rig_from_windows_gives_the_same_files_in_any_locale,
                                  leave_turkish),
        cmocka_unit_test_teardown(gps_location_is_read_in_any_locale, leave_turkish),
        cmocka_unit_test_teardown(numbers_of_a_rig_are_read_in_any_locale, leave_turkish),
        cmocka_unit_test_teardown(decimal_comma_is_refused_where_it_is_the_custom_too,
                                  leave_turkish),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
