/* A broken .pto file, or one past a limit, gets a message with its line and a remedy. */
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#define PANORAMA "p f2 w400 h200 v360\n"
#define IMAGE "i w100 h80 f2 v190 "

static void expect_refusal(const char *text, const char *location, const char *cause) {
    fwr_rig *rig;

    assert_status(fwr_rig_parse(text, NULL, &rig), FWR_ERR_INPUT);
    assert_null(rig);
    assert_contains(fwr_last_error(), location);
    assert_contains(fwr_last_error(), cause);
    assert_contains(fwr_last_error(), "; ");
}

static void broken_line_is_named_with_its_cause(void **state) {
    static const char *const cases[][2] = {
        {IMAGE "y179,5", "'y179,5' has a comma; write a decimal point"},
        {IMAGE "ynan", "'ynan' is not a number"},
        {IMAGE "y-inf", "'y-inf' is not a number"},
        {IMAGE "y0x10", "'y0x10' is not a number"},
        {IMAGE "y1e999", "'y1e999' is not a number"},
        {IMAGE "d2e9", "'d2e9' is beyond the limit"},
        {IMAGE "y 180", "'180' belongs to no field"},
        {IMAGE "y", "the field y has no value"},
        {IMAGE "y1 y2", "the field y is given twice"},
        {IMAGE "y\u22125", "typographic"},
        {IMAGE "y5\u00a0p3", "typographic"},
        {IMAGE "Tpy0\u00a0p3", "typographic"},
        {"i\u00a0w100 h80 f2 v190", "typographic"},
        {IMAGE "n\u201ca.jpg\u201d", "straight quotes"},
        {IMAGE "nfront.jpg", "straight quotes"},
        {IMAGE "n\"a.jpg", "no closing quote"},
        {IMAGE "a=1", "'a=1' links to no earlier image; link to one from 0 to 0"},
        {IMAGE "a=-1", "links to no earlier image"},
        {IMAGE "a=0.5", "links to no earlier image"},
        {IMAGE "TrY0.02", "'TrY0.02' moves the camera"},
        {IMAGE "Er0", "white balance"},
        {IMAGE "S1,2,3", "not four numbers"},
        {IMAGE "S1,5,90,5,2,5,70,5", "not four numbers"},
        {IMAGE "S90,10,0,80", "ends before it begins"},
        {IMAGE "S100,200,0,80", "outside the 100x80 picture"},
        {"i w100 h80 f1 v190", "the lens type f1 is not supported"},
        {"i w100 h80 f0 v180", "'v180' is impossible for the lens type f0 (rectilinear)"},
        {"i w100 h80 f2 v0", "'v0' is impossible"},
        {"i w100 h80 f2", "the field v (degrees across the image) is missing"},
        {"i w100 h80 v90", "the field f (lens type) is missing"},
        {"i h80 f2 v190", "the field w (width) is missing"},
        {"i w0 h80 f2 v190", "'w0' must be a whole number from 1 to 32768"},
        {"i w32769 h80 f2 v190", "from 1 to 32768"},
        {"i w2.704 h80 f2 v190", "'w2.704' must be a whole number"},
        {"i w=0 h80 f2 v190", "must be a whole number"},
        {PANORAMA, "line 1 already describes the panorama"},
        {"k i1 t0 p\"0 0 1 1 2 0\"", "the mask is for i1, but the images go from i0 to i0"},
        {"k i0 t5 p\"0 0 1 1 2 0\"", "'t5' must be a whole number from 0 to 4"},
        {"k i0 t0 p\"0 0 1,5 1 2 0\"", "'1,5' in the mask is not a position"},
        {"k i0 t0 p\"0 0 1 1 2 0 3\"", "the mask has 7 numbers"},
        {"k i0 t0 p\"0 0 1 1\"", "three or more"},
        {"k t0 p\"0 0 1 1 2 0\"", "the field i"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(test_text(PANORAMA IMAGE "\r\n\r\n%s", cases[i][0]),
                       "the rig, line 4: ", cases[i][1]);
}

static void broken_panorama_or_first_image_is_named(void **state) {
    (void)state;
    expect_refusal("p f5 w400 h200 v360\n" IMAGE, "line 1", "projection f5 is not supported");
    expect_refusal("p f2 w400 h200 v361\n" IMAGE, "line 1", "at most 360");
    expect_refusal("p f0 w400 h200 v180\n" IMAGE, "line 1", "less than 180");
    expect_refusal("p f2 w40000 h20000 v360\n" IMAGE, "line 1", "from 1 to 32768");
    expect_refusal(PANORAMA "i w100 h80 f2 v=0", "line 2", "the first image has no earlier one");
    expect_refusal(IMAGE, "the rig", "has no panorama");
    expect_refusal(PANORAMA, "the rig", "has no image");
    expect_refusal("", "the rig", "has no image");
}

static const char *repeated(const char *part, size_t count) {
    const size_t length = strlen(part);
    char *text = calloc(count * length + 1, 1);

    assert_non_null(text);
    for (size_t i = 0; i < count * length; i++)
        text[i] = part[i % length];

    const char *kept = test_text("%s", text);
    free(text);
    return kept;
}

/* Between `head` and `tail`, `part` may stand `most` times and no more. */
static void expect_limit(const char *head, const char *part, size_t most, const char *tail,
                         const char *location, const char *cause) {
    fwr_rig *rig;

    assert_ok(fwr_rig_parse(test_text("%s%s%s", head, repeated(part, most), tail), NULL, &rig));
    fwr_rig_destroy(rig);
    expect_refusal(test_text("%s%s%s", head, repeated(part, most + 1), tail), location, cause);
}

static void limits_hold_exactly(void **state) {
    static const char small[] = PANORAMA IMAGE "\n";
    const char *linked = test_text("%s%s", small, repeated("i w100 h80 f2 v=0\n", 63));
    fwr_rig *rig;

    (void)state;
    assert_ok(fwr_rig_parse(linked, NULL, &rig));
    assert_int_equal(fwr_rig_lens_count(rig), 64);
    fwr_rig_destroy(rig);

    expect_limit(PANORAMA, IMAGE "\n", 64, "", "line 66", "limit of 64");
    expect_limit(small, "k i0 p\"0 0 1 1 2 0\"\n", 1024, "", "line 1027", "limit of 1024");
    expect_limit(PANORAMA IMAGE "\nk i0 p\"", "1 2 ", 16384, "\"", "line 3", "limit of 16384");
    expect_limit(test_text("%sk i0 t4 p\"", linked), "1 2 ", 256, "\"", "line 66",
                 "for every image that it covers");
    expect_limit(PANORAMA IMAGE "n\"", "a", 4095, "\"", "line 2", "limit of 4095");
    expect_limit(small, "#", (16 << 20) - strlen(small), "", "the rig", "limit of 16 MB");
}

static const char *refusal_of_file(const char *name, const char *command) {
    fwr_rig *rig;

    test_must_run("cd %s && %s", test_scratch(""), command);
    assert_status(fwr_rig_load(test_scratch(name), NULL, &rig), FWR_ERR_INPUT);
    assert_contains(fwr_last_error(), test_scratch(name));
    return fwr_last_error();
}

static void file_that_is_no_rig_is_named(void **state) {
    (void)state;
    assert_contains(refusal_of_file("absent.pto", "true"), "No such file");
    assert_contains(refusal_of_file("folder.pto", "mkdir folder.pto"), "Is a directory");
    assert_contains(refusal_of_file("endless.pto", "ln -s /dev/zero endless.pto"), "16 MB");
    assert_contains(refusal_of_file("huge.pto", "truncate -s 16777217 huge.pto"), "16 MB");
    assert_contains(refusal_of_file("full.pto", "truncate -s 16777216 full.pto"), "NUL bytes");
    assert_contains(refusal_of_file("wide.pto", "echo p f2 | iconv -t UTF-16 >wide.pto"), "UTF-16");
    assert_contains(refusal_of_file("comma.pto", "printf '#\\np f2 w2 h1 v359,5' >comma.pto"),
                    "comma.pto, line 2: ");
}

static void misuse_is_an_error(void **state) {
    fwr_rig *rig;

    (void)state;
    assert_status(fwr_rig_load(NULL, NULL, &rig), FWR_ERR_USAGE);
    assert_status(fwr_rig_parse(PANORAMA IMAGE, NULL, NULL), FWR_ERR_USAGE);
    assert_status(fwr_rig_dual_fisheye(NULL, &rig), FWR_ERR_USAGE);
    assert_int_equal(fwr_rig_lens_count(NULL), 0);

    assert_ok(fwr_rig_parse(PANORAMA IMAGE "n\"a.jpg\"", NULL, &rig));
    assert_null(fwr_rig_lens_file(rig, 1));
    assert_null(fwr_rig_lens_file(rig, -1));
    assert_status(fwr_rig_describe(rig, 1, fwr_rig_info(.line = 0)), FWR_ERR_USAGE);
    fwr_rig_destroy(rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_line_is_named_with_its_cause),
        cmocka_unit_test(broken_panorama_or_first_image_is_named),
        cmocka_unit_test(limits_hold_exactly),
        cmocka_unit_test(file_that_is_no_rig_is_named),
        cmocka_unit_test(misuse_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
