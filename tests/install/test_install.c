/* An installation, which is made in the scratch folder and then moved, as its users see it. */
#include "cli/command.h"

#include <stdlib.h>

#define LIBRARY "moved/" LIBDIR "/libframeweir.so"
#define HEADERS "moved/include/frameweir"
#define EXAMPLE "$PWD/moved/share/doc/frameweir/examples/record.c"
#define PKG_CONFIG "PKG_CONFIG_PATH=$PWD/moved/" LIBDIR "/pkgconfig pkg-config"
#define STRICT "-Wall -Wextra -Wundef -Werror -pedantic-errors -fsyntax-only -Imoved/include"

static char *source, *build;

static int install(void **state) {
    source = realpath(".", NULL);
    build = realpath(test_built(""), NULL);
    (void)state;

    /* Naming the component keeps the install_manifest.txt of a real installation. */
    must("cmake --install '%s' --prefix \"$PWD/first\" --component frameweir && mv first moved",
         build);
    return 0;
}

static void command_stitches_with_the_installed_library(void **state) {
    (void)state;
    test_need_program("ffmpeg");
    must("ffmpeg -v error -f lavfi -i testsrc2=s=256x128 -frames:v 5 in.mp4");

    must("ln -s moved/bin/frameweir link && ./link stitch --dual-fisheye 195 in.mp4 -o out.mp4");
    assert_int_equal(count_frames("out.mp4"), 5);
    assert_contains(must("./link info out.mp4"), "projection: equirectangular");
    assert_contains(must("ldd moved/bin/frameweir | grep libframeweir"), "/moved/");
}

static void check_injects_the_installed_library(void **state) {
    (void)state;
    if (!HAS_CHECK)
        test_skip("this build has no `frameweir check`");

    const test_result result = shell("ln -s moved/bin/frameweir checker && "
                                     "./checker check -- sh -c 'cat /proc/$$/maps; exit 7'");
    assert_contains(result.output, "/moved/" LIBDIR "/frameweir/libframeweir-check.so");
    assert_int_equal(result.status, 7);
}

static void nothing_points_back_to_the_source_or_the_build(void **state) {
    (void)state;
    must("find moved -type f -exec readelf -d {} + 2>/dev/null | grep PATH >paths;"
         "cat moved/" LIBDIR "/pkgconfig/* moved/" LIBDIR "/cmake/frameweir/* >>paths");

    /* An FFmpeg that CI fetched lies in the source's folder, and is rightly named. */
    must("sed -i \"s|$(pkg-config --variable=libdir libavutil)||g\" paths");
    assert_contains(must("cat paths"), "$ORIGIN");
    assert_string_equal(shell("grep -F -e '%s' -e '%s' -e /first paths", source, build).output, "");
}

static void library_has_a_soname_and_needs_nothing_of_cuda(void **state) {
    (void)state;
    assert_contains(must("readelf -d " LIBRARY), "soname: [libframeweir.so.0]");
    assert_string_equal(shell("find moved -type f -exec readelf -d {} + 2>/dev/null |"
                              "grep -E 'NEEDED.*lib(cuda|cupti|nv|npp|vulkan)'")
                            .output,
                        "");
}

static void library_exports_exactly_what_the_headers_declare(void **state) {
    (void)state;
    must("nm -D --defined-only " LIBRARY " | cut -d' ' -f3 | sort >exported");
    must("grep -ozh -P '\\nFWR_API [^(]*\\(' " HEADERS "/*.h | tr '\\n\\0' ' \\n' |"
         "grep -o 'fwr_[a-z0-9_]*($' | tr -d '(' | sort >declared");

    must("grep -x fwr_version exported && diff declared exported");
}

static void each_header_compiles_alone_as_c_and_cpp(void **state) {
    static const char *const compilers[] = {
        COMPILER " -x c -std=c11 -Wstrict-prototypes",
        "c++ -x c++ -std=c++11",
        "c++ -x c++ -std=c++20",
    };

    (void)state;
    test_need_program("c++");
    must("mkdir alone && for header in $(ls " HEADERS "); do "
         "printf '#include <frameweir/%%s>\\n' $header $header >alone/$header.c; done");
    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++)
        must("%s " STRICT " alone/*.c", compilers[i]);
}

static void no_struct_has_hidden_padding(void **state) {
    (void)state;
    must(COMPILER " -x c -std=c11 -Wpadded " STRICT " " HEADERS "/*.h");
}

static void main_header_includes_all_but_that_for_vulkan(void **state) {
    (void)state;
    must("ls " HEADERS "/* | grep -v /vulkan.h >all");
    must(COMPILER " -MM -Imoved/include " HEADERS "/frameweir.h | grep -o 'moved/[^ ]*' | sort -u |"
                  "diff all -");
}

static void cpp_program_links_and_uses_the_params_macros(void **state) {
    (void)state;
    test_need_program("c++");
    must("echo '#include <frameweir/frameweir.h>\n"
         "int main() {\n"
         "    fwr_device *device = nullptr;\n"
         "    return fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CPU), &device);\n"
         "}' >user.cpp");

    /* cc links it without the system's libstdc++, which may be too old for zimg. */
    must("cc -x c++ -std=c++20 -Wall -Werror -pedantic-errors user.cpp "
         "$(" PKG_CONFIG " --cflags --libs frameweir) && LD_LIBRARY_PATH=moved/" LIBDIR " ./a.out");
}

static void example_builds_with_pkg_config(void **state) {
    (void)state;
    test_need_program("ffprobe");
    must(COMPILER " " EXAMPLE " -o record $(" PKG_CONFIG " --cflags --libs frameweir)");

    must("LD_LIBRARY_PATH=moved/" LIBDIR " ./record by-pkg-config.mp4");
    assert_int_equal(count_frames("by-pkg-config.mp4"), 80);
    assert_string_equal(must(PKG_CONFIG " --modversion frameweir"),
                        test_text("%s\n", fwr_version()));
}

static test_result configure_user(const char *version) {
    return shell("cmake -S '%s/tests/install/user' -B user -DCMAKE_PREFIX_PATH=$PWD/moved "
                 "-DEXAMPLE=" EXAMPLE " -DWANTED_VERSION=%s",
                 source, version);
}

static void example_builds_with_find_package(void **state) {
    (void)state;
    test_need_program("ffprobe");
    assert_int_equal(configure_user("0.1").status, 0);

    must("cmake --build user && user/record by-cmake.mp4");
    assert_int_equal(count_frames("by-cmake.mp4"), 80);
}

static void find_package_rejects_a_request_for_a_later_version(void **state) {
    const test_result result = configure_user("0.9999");

    (void)state;
    assert_int_not_equal(result.status, 0);
    assert_contains(result.output, test_text("version: %s", fwr_version()));
}

static void manual_and_licence_are_installed(void **state) {
    (void)state;
    must("cd moved/share/doc/frameweir && ls README.md LICENSE docs/install.md "
         "docs/pictures/demo.jpg");
    must("grep -i '^.TH frameweir 1' moved/share/man/man1/frameweir.1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(command_stitches_with_the_installed_library),
        cmocka_unit_test(check_injects_the_installed_library),
        cmocka_unit_test(nothing_points_back_to_the_source_or_the_build),
        cmocka_unit_test(library_has_a_soname_and_needs_nothing_of_cuda),
        cmocka_unit_test(library_exports_exactly_what_the_headers_declare),
        cmocka_unit_test(each_header_compiles_alone_as_c_and_cpp),
        cmocka_unit_test(no_struct_has_hidden_padding),
        cmocka_unit_test(main_header_includes_all_but_that_for_vulkan),
        cmocka_unit_test(cpp_program_links_and_uses_the_params_macros),
        cmocka_unit_test(example_builds_with_pkg_config),
        cmocka_unit_test(example_builds_with_find_package),
        cmocka_unit_test(find_package_rejects_a_request_for_a_later_version),
        cmocka_unit_test(manual_and_licence_are_installed),
    };

    return cmocka_run_group_tests(tests, install, NULL);
}
