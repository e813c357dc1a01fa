/* tools/abi on a small library: it refuses each kind of break, and lets growth pass. */
#include "cli/command.h"

#include <limits.h>
#include <stdlib.h>

static const char header[] =
    "#include <stddef.h>\n"
    "#define FWR_MAX_SIDE 32768\n"
    "#define FWR_MS(n) ((n) * 1000000)\n"
    "enum { FWR_PLANES = 4 };\n"
    "typedef long fwr_timeout;\n"
    "typedef enum fwr_blend { FWR_NONE, FWR_FEATHER, FWR_MULTIBAND } fwr_blend;\n"
    "typedef struct fwr_port fwr_port;\n"
    "typedef struct fwr_view { double yaw; double fov; } fwr_view;\n"
    "typedef struct fwr_args { int index; char reserved[12]; long pts; } fwr_args;\n"
    "typedef struct fwr_params {\n"
    "    size_t struct_size;\n"
    "    int width; int height;\n"
    "    const char *url;\n"
    "    int (*steer)(void *user, fwr_view *view);\n"
    "    int sizes[2];\n"
    "    fwr_blend blend;\n"
    "} fwr_params;\n"
    "int fwr_start(fwr_port *port, const fwr_params *params, fwr_timeout limit);\n"
    "void fwr_stop(fwr_port *port);\n";

static char tool[PATH_MAX];

/* Builds the header after the sed script `edit`, and a library of the functions that it has. */
static void build(const char *edit, const char *soname) {
    must("mkdir -p include/frameweir && echo '%s' | sed '%s' >include/frameweir/all.h", header,
         edit);
    must("sed -n 's/^[a-z]* \\(fwr_[a-z]*\\)(.*/void \\1(void) {}/p' include/frameweir/all.h |"
         "gcc -x c -shared -fPIC -Wl,-soname,%s -o library.so -",
         soname);
}

static test_result run_tool(const char *verb) {
    return shell("'%s' %s --library library.so --include include --baseline baseline", tool, verb);
}

static void record_baseline(void) {
    test_need_program("abidw");
    test_need_program("python3");
    assert_non_null(realpath("tools/abi", tool));

    must("rm -rf include");
    build("", "library.so.0");
    assert_int_equal(run_tool("renew --allow-breaks").status, 0);
}

static void assert_prints(const char *verb, int status, const char *part) {
    const test_result result = run_tool(verb);

    assert_contains(result.output, part);
    assert_int_equal(result.status, status);
}

static void assert_breaks(const char *edit, const char *message) {
    build(edit, "library.so.0");
    assert_prints("check", 1, message);
}

static void assert_compatible(const char *edit) {
    build(edit, "library.so.0");
    assert_prints("check", 0, "additions");
}

static void removed_or_changed_function_breaks(void **state) {
    (void)state;
    record_baseline();
    assert_breaks("/fwr_stop/d", "function fwr_stop is gone");
    assert_breaks("s/int fwr_start/long fwr_start/", "function fwr_start was");
    assert_breaks("s/ limit)/ limit, int more)/", "function fwr_start was");
    assert_breaks("s/const fwr_params/fwr_params/", "function fwr_start was");
    assert_breaks("s/long fwr_timeout/int fwr_timeout/", "type fwr_timeout was");
}

static void removed_or_renumbered_value_breaks(void **state) {
    (void)state;
    record_baseline();
    assert_breaks("s/, FWR_MULTIBAND//", "value FWR_MULTIBAND is gone");
    assert_breaks("s/FWR_NONE,/FWR_NONE, FWR_SOFT,/", "value FWR_FEATHER was `1 in fwr_blend`");
    assert_breaks("s/PLANES = 4/PLANES = 5/", "value FWR_PLANES was `4`");
}

static void removed_or_changed_macro_breaks(void **state) {
    (void)state;
    record_baseline();
    assert_breaks("/FWR_MAX_SIDE/d", "macro FWR_MAX_SIDE is gone");
    assert_breaks("s/32768/16384/", "macro FWR_MAX_SIDE was `32768`, and is `16384`");
    assert_breaks("s/1000000/1000/", "macro FWR_MS was");
}

static void moved_renamed_or_retyped_field_breaks(void **state) {
    (void)state;
    record_baseline();
    assert_breaks("s/int width; int height/int height; int width/", "fwr_params.width was `at 8");
    assert_breaks("s/int width;/long first; int width;/", "fwr_params.width was `at 8");
    assert_breaks("s/int width/int across/", "field fwr_params.width is gone");
    assert_breaks("s/int width/float width/", "field fwr_params.width was");
    assert_breaks("s/const char/char/", "field fwr_params.url was");
    assert_breaks("s/void .user, //", "field fwr_params.steer was");
    assert_breaks("s/sizes.2./sizes[1], spare/", "field fwr_params.sizes was");
}

static void growth_does_not_excuse_another_change(void **state) {
    (void)state;
    record_baseline();
    assert_breaks("s/int width/float width/; s/fwr_blend blend;/& long more;/",
                  "field fwr_params.width was");
}

static void field_in_old_padding_or_in_a_fixed_struct_breaks(void **state) {
    (void)state;
    record_baseline();
    assert_breaks("s/fwr_blend blend;/& int more;/", "field fwr_params.more is new");
    assert_breaks("s/double fov;/& double roll;/", "size fwr_view was `16`, and is `24`");
}

static void new_soname_or_renamed_header_breaks(void **state) {
    (void)state;
    record_baseline();
    build("", "library.so.1");
    must("mv include/frameweir/all.h include/frameweir/other.h");

    assert_prints("check", 1, "soname was `library.so.0`");
    assert_prints("check", 1, "header frameweir/all.h is gone");
}

static void additions_pass(void **state) {
    (void)state;
    record_baseline();
    assert_compatible("$a int fwr_pause(fwr_port *port);");
    assert_compatible("$a #define FWR_MAX_PORTS 8");
    assert_compatible("$a typedef struct fwr_new { int value; } fwr_new;");
    assert_compatible("s/FWR_MULTIBAND/&, FWR_SOFT/");
    assert_compatible("s/fwr_blend blend;/& long more;/");
    assert_compatible("s/char reserved.12./int more; char reserved[8]/");
}

static void new_spacing_and_parameter_names_pass(void **state) {
    (void)state;
    record_baseline();
    build("s/(n) . 1/(n)*1/; s/ limit/ timeout/", "library.so.0");
    assert_prints("check", 0, "facts hold");
}

static void renewing_guards_an_addition_and_refuses_a_break(void **state) {
    (void)state;
    record_baseline();
    build("$a int fwr_pause(fwr_port *port);", "library.so.0");
    assert_prints("renew", 0, "facts hold");

    assert_breaks("", "function fwr_pause is gone");
    assert_prints("renew", 1, "function fwr_pause is gone");
    must("grep fwr_pause baseline && ! grep -F \"$PWD\" baseline");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(removed_or_changed_function_breaks),
        cmocka_unit_test(removed_or_renumbered_value_breaks),
        cmocka_unit_test(removed_or_changed_macro_breaks),
        cmocka_unit_test(moved_renamed_or_retyped_field_breaks),
        cmocka_unit_test(growth_does_not_excuse_another_change),
        cmocka_unit_test(field_in_old_padding_or_in_a_fixed_struct_breaks),
        cmocka_unit_test(new_soname_or_renamed_header_breaks),
        cmocka_unit_test(additions_pass),
        cmocka_unit_test(new_spacing_and_parameter_names_pass),
        cmocka_unit_test(renewing_guards_an_addition_and_refuses_a_break),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
