/* frameweir inside another project, through FetchContent from a git repository. */
#include "cli/command.h"

#include <limits.h>
#include <stdlib.h>

#define GIT "git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false"

/* The repository is made from the files as they are, so uncommitted changes are tested too. The
 * kernels are left out for the time that they take. */
static void need_project(void) {
    static bool configured;
    char source[PATH_MAX];

    test_need_program("git");
    if (configured)
        return;

    assert_non_null(realpath(".", source));
    must("git init -q --bare -b main origin.git && export GIT_DIR=$PWD/origin.git && cd '%s' && "
         "git --work-tree=. add . && " GIT " --work-tree=. commit -q -m Everything",
         source);
    must("cmake -S '%s/tests/install/user' -B user -G 'Unix Makefiles' -DFWR_CUDA=OFF "
         "-DREPOSITORY=file://$PWD/origin.git -DEXAMPLE='%s/examples/record.c' >configured",
         source, source);
    configured = true;
}

static void fetched_library_builds_and_runs_the_example(void **state) {
    (void)state;
    need_project();
    test_need_program("ffprobe");

    must("cmake --build user --parallel 2 && user/record out.mp4");
    assert_int_equal(count_frames("out.mp4"), 80);
}

static void user_gets_the_headers_and_no_other_flag(void **state) {
    (void)state;
    need_project();

    assert_string_equal(must("sed -n 's/^C_[A-Z]* = *//p' user/CMakeFiles/record.dir/flags.make |"
                             "grep . | sed \"s|$(pwd -P)/||\""),
                        "-Iuser/_deps/frameweir-src/include\n");
    must("grep -x CMAKE_BUILD_TYPE:STRING= user/CMakeCache.txt");
    assert_string_equal(must("find user -maxdepth 1 -name 'compile_commands*' -o -name 'CPack*'"),
                        "");
}

static void every_target_has_our_prefix(void **state) {
    (void)state;
    need_project();

    must("grep -x -e '-- target frameweir' configured");
    assert_string_equal(shell("grep -e '-- target ' configured | "
                              "grep -vE 'target (frameweir$|frameweir_objects$|fwr_)'")
                            .output,
                        "");
}

static void no_test_and_no_installed_file_is_added(void **state) {
    (void)state;
    need_project();

    assert_contains(must("ctest --test-dir user -N"), "Total Tests: 0");
    must("cmake --install user --prefix $PWD/prefix && test ! -e prefix");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fetched_library_builds_and_runs_the_example),
        cmocka_unit_test(user_gets_the_headers_and_no_other_flag),
        cmocka_unit_test(every_target_has_our_prefix),
        cmocka_unit_test(no_test_and_no_installed_file_is_added),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
