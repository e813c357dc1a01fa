/* fwr_file_check_writable(): what it refuses, and that it changes nothing. */
#include "support/test.h"

#include "base/arith.h"

#include <stdio.h>
#include <unistd.h>

#define INPUTS(...) .inputs = ((const char *const[]){__VA_ARGS__, NULL})
#define check(path, ...) fwr_file_check_writable(path, fwr_writable_params(__VA_ARGS__))

#define assert_refused(call, status, message)       \
    do {                                            \
        assert_status(call, status);                \
        assert_contains(fwr_last_error(), message); \
    } while (0)

static int make_files(void **state) {
    (void)state;
    if (chdir(test_scratch(".")) != 0)
        return -1;
    test_must_run("mkdir shots && for f in in.mp4 old.mp4 old.json shots/1.png shots/old.json; "
                  "do echo old >$f; done && ln -s in.mp4 soft.mp4 && ln in.mp4 hard.mp4 && "
                  "mkfifo pipe && echo 'ffconcat version 1.0' >list.txt && "
                  "echo '#EXTM3U' >list.m3u8");
    return 0;
}

static void new_file_is_accepted_and_not_created(void **state) {
    (void)state;
    assert_ok(fwr_file_check_writable("new.mp4", NULL));
    assert_ok(check("shots/new.png", INPUTS("shots", "list.txt"), .own_extension = ".json"));
    test_must_run("test ! -e new.mp4 && test ! -e shots/new.png");
}

static void existing_file_needs_overwrite_and_keeps_its_content(void **state) {
    (void)state;
    assert_refused(fwr_file_check_writable("old.mp4", NULL), FWR_ERR_OUTPUT,
                   "old.mp4 already exists");
    assert_ok(check("old.mp4", INPUTS("in.mp4", "absent.mp4"), .overwrite = true));
    assert_string_equal(test_must_run("cat old.mp4"), "old\n");
}

static void input_is_refused_under_any_name(void **state) {
    const char *const names[] = {"in.mp4", "shots/../in.mp4", "soft.mp4", "hard.mp4"};

    (void)state;
    for (int i = 0; i < 2 * FWR_COUNT(names); i++)
        assert_refused(check(names[i / 2], INPUTS("old.mp4", "in.mp4"), .overwrite = i % 2),
                       FWR_ERR_USAGE, test_text("%s is an input", names[i / 2]));
}

static void file_on_standard_input_is_refused(void **state) {
    (void)state;
    assert_non_null(freopen("in.mp4", "r", stdin));
    assert_refused(check("hard.mp4", INPUTS("-"), .overwrite = true), FWR_ERR_USAGE,
                   "standard input");
    assert_ok(check("old.mp4", INPUTS("-"), .overwrite = true));
}

static void pipes_and_devices_need_no_overwrite(void **state) {
    (void)state;
    assert_ok(check("-", INPUTS("in.mp4")));
    assert_ok(check("pipe", INPUTS("in.mp4")));
    assert_ok(check("/dev/null", INPUTS("/dev/null")));
}

static void report_cannot_replace_media_of_a_folder_pattern_or_playlist(void **state) {
    const char *const inputs[] = {"shots", "shots/%d.png", "list.txt", "list.m3u8"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(inputs); i++) {
        assert_refused(
            check("shots/1.png", INPUTS(inputs[i]), .own_extension = ".json", .overwrite = true),
            FWR_ERR_USAGE, "ends in .json");
        assert_ok(check("shots/old.json", INPUTS(inputs[i]), .own_extension = ".JSON",
                        .overwrite = true));
    }
    assert_ok(check("old.mp4", INPUTS("shots", "shots/%d.png", "in.mp4", "pipe"),
                    .own_extension = ".json", .overwrite = true));
}

static void path_that_cannot_be_opened_is_explained(void **state) {
    (void)state;
    assert_refused(check("shots", .overwrite = true), FWR_ERR_OUTPUT, "shots is a folder");
    assert_refused(check("gone/a.mp4", .overwrite = true), FWR_ERR_OUTPUT, "gone/ does not exist");
    assert_refused(check("old.mp4/a.mp4", .overwrite = true), FWR_ERR_OUTPUT, "Not a directory");
}

static void missing_permission_is_explained(void **state) {
    (void)state;
    if (geteuid() == 0)
        test_skip("root may write everywhere");
    test_must_run("mkdir -m 500 closed && touch locked.mp4 && chmod 400 locked.mp4");
    assert_refused(check("closed/a.mp4", .overwrite = true), FWR_ERR_OUTPUT, "another folder");
    assert_refused(check("locked.mp4", .overwrite = true), FWR_ERR_OUTPUT, "Permission denied");
}

static void wrong_arguments_are_refused(void **state) {
    (void)state;
    assert_refused(fwr_file_check_writable(NULL, NULL), FWR_ERR_USAGE, "needs a path");
    assert_refused(fwr_file_check_writable("", NULL), FWR_ERR_USAGE, "needs a path");
    assert_refused(check("new.mp4", .reserved = {1}), FWR_ERR_UNSUPPORTED, "reserves");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_file_is_accepted_and_not_created),
        cmocka_unit_test(existing_file_needs_overwrite_and_keeps_its_content),
        cmocka_unit_test(input_is_refused_under_any_name),
        cmocka_unit_test(file_on_standard_input_is_refused),
        cmocka_unit_test(pipes_and_devices_need_no_overwrite),
        cmocka_unit_test(report_cannot_replace_media_of_a_folder_pattern_or_playlist),
        cmocka_unit_test(path_that_cannot_be_opened_is_explained),
        cmocka_unit_test(missing_permission_is_explained),
        cmocka_unit_test(wrong_arguments_are_refused),
    };

    return cmocka_run_group_tests(tests, make_files, NULL);
}
