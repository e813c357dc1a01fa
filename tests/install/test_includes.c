/* tools/includes on small trees: it names what breaks the layout. */
#include "cli/command.h"

#include <limits.h>
#include <stdlib.h>

/* Makes a tree with a part.h in each layer. */
static void make_tree(void) {
    test_need_program("python3");
    must("rm -rf tree; for part in include/frameweir cli check $(printf 'src/%%s ' "
         "api base base/os device frame media pipeline rig sched share stages); do "
         "mkdir -p tree/$part && : >tree/$part/part.h; done");
}

/* Writes a file whose second line is `line`. */
static void add_file(const char *file, const char *line) {
    must("mkdir -p tree/$(dirname %s) && printf '\\n%s\\n' >tree/%s", file, line, file);
}

static test_result check_tree(void) {
    char tool[PATH_MAX];

    assert_non_null(realpath("tools/includes", tool));
    return shell("'%s' tree", tool);
}

static test_result check_line(const char *file, const char *line) {
    make_tree();
    add_file(file, line);
    return check_tree();
}

static test_result check(const char *file, const char *header) {
    return check_line(file, test_text("#include %s", header));
}

static void assert_breach(const char *file, const char *header) {
    const test_result result = check(file, header);

    assert_contains(result.output, test_text("%s:2: ", file));
    assert_int_equal(result.status, 1);
}

static void includes_that_point_down_pass(void **state) {
    (void)state;
    assert_int_equal(check("src/api/a.c", "\"base/part.h\"").status, 0);
    assert_int_equal(check("src/stages/blend/a.cu", "\"rig/part.h\"").status, 0);
    assert_int_equal(check("src/media/a.c", "<libavcodec/avcodec.h>").status, 0);
    assert_int_equal(check("cli/a.c", "<frameweir/part.h>").status, 0);
}

static void include_that_points_up_or_across_is_named(void **state) {
    (void)state;
    assert_breach("src/base/a.c", "\"frame/part.h\"");
    assert_breach("src/device/cuda/a.h", "\"pipeline/part.h\"");
    assert_breach("src/stages/blend/a.cuh", "\"media/part.h\"");
    assert_breach("src/sched/a.c", "\"device/part.h\"");
    assert_breach("src/rig/a.c", "\"frame/part.h\"");
    assert_breach("src/pipeline/a.c", "<rig/part.h>");
    assert_breach("include/frameweir/a.h", "\"base/part.h\"");
}

static void ffmpeg_outside_media_is_named(void **state) {
    (void)state;
    assert_breach("src/api/a.c", "<libavutil/mem.h>");
    assert_breach("cli/a.c", "<libswscale/swscale.h>");
}

static void command_and_check_stay_out_of_the_pipeline(void **state) {
    (void)state;
    assert_breach("cli/a.c", "\"base/part.h\"");
    assert_breach("cli/a.c", "\"../src/api/part.h\"");
    assert_breach("check/a.c", "\"pipeline/part.h\"");
    assert_breach("src/api/a.c", "\"check/part.h\"");
}

static void new_part_must_be_given_a_place(void **state) {
    const test_result result = check("src/new/a.c", "<stdio.h>");

    (void)state;
    assert_contains(result.output, "src/new has no place in the layout");
    assert_int_equal(result.status, 1);
}

static void cycle_between_subfolders_is_named_with_its_includes(void **state) {
    (void)state;
    make_tree();
    add_file("src/media/a/a.h", "#include \"media/b/b.h\"");
    add_file("src/media/b/b.h", "#include \"media/c/c.h\"");
    add_file("src/media/c/c.h", "");
    assert_int_equal(check_tree().status, 0);

    /* No file includes itself, but the folders depend on each other. */
    add_file("src/media/c/c.c", "#include \"media/a/a.h\"");
    const test_result result = check_tree();
    assert_int_equal(result.status, 1);
    assert_contains(result.output, "folders include each other");
    assert_contains(result.output, "src/media/a/a.h:2: includes media/b/b.h");
    assert_contains(result.output, "src/media/b/b.h:2: includes media/c/c.h");
    assert_contains(result.output, "src/media/c/c.c:2: includes media/a/a.h");
}

static void cycle_between_a_folder_and_its_subfolder_is_named(void **state) {
    (void)state;
    make_tree();
    add_file("src/base/a.c", "#include \"base/os/part.h\"");
    add_file("src/base/os/a.c", "#include \"base/part.h\"");
    assert_contains(check_tree().output, "folders include each other");
}

static void operating_system_is_reached_only_through_base_os(void **state) {
    (void)state;
    assert_breach("src/media/a.c", "<unistd.h>");
    assert_breach("src/base/a.c", "<sys/stat.h>");
    assert_breach("cli/a.c", "<signal.h>");
    assert_contains(check_line("cli/a.c", "f = fopen(path, mode);").output, "cli/a.c:2: ");

    assert_int_equal(check("src/base/os/a.c", "<unistd.h>").status, 0);
    assert_int_equal(check("cli/a.c", "\"base/os/part.h\"").status, 0);
    assert_int_equal(check_line("cli/a.c", "/* as fopen() does */ fwr_fopen();").status, 0);
}

static void folder_of_more_than_40_sources_is_named(void **state) {
    (void)state;
    make_tree();
    must("for i in $(seq 39); do : >tree/cli/$i.c; done");
    assert_int_equal(check_tree().status, 0);
    add_file("cli/40.c", "");
    assert_contains(check_tree().output, "cli has 41 sources");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(includes_that_point_down_pass),
        cmocka_unit_test(include_that_points_up_or_across_is_named),
        cmocka_unit_test(ffmpeg_outside_media_is_named),
        cmocka_unit_test(command_and_check_stay_out_of_the_pipeline),
        cmocka_unit_test(new_part_must_be_given_a_place),
        cmocka_unit_test(cycle_between_subfolders_is_named_with_its_includes),
        cmocka_unit_test(cycle_between_a_folder_and_its_subfolder_is_named),
        cmocka_unit_test(operating_system_is_reached_only_through_base_os),
        cmocka_unit_test(folder_of_more_than_40_sources_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
