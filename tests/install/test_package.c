/* The Debian package: what it depends on, and that its contents work. */
#include "cli/command.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Makes the package in the scratch folder, once, and unpacks it as root/. */
static void need_package(void) {
    static bool made;
    char build[PATH_MAX];

    test_need_program("dpkg-shlibdeps");
    if (shell("dpkg -S \"$(pkg-config --variable=libdir libavutil)/libavutil.so\"").status != 0)
        test_skip("this FFmpeg is not from a Debian package");
    if (made)
        return;

    assert_non_null(realpath(test_built(""), build));
    must("umask 077 && cpack --config '%s/CPackConfig.cmake' -B \"$PWD\"", build);
    must("mv frameweir_%s_$(dpkg --print-architecture).deb package.deb && "
         "dpkg-deb --extract package.deb root",
         fwr_version());
    made = true;
}

static void package_depends_on_its_libraries_and_not_on_cuda(void **state) {
    static const char *const needed[] = {
        "libc6",      "libavcodec",  "libavformat", "libavutil", "libswscale",    "libswresample",
        "libjansson", "libcminpack", "libzimg",     "liblcms2",  "libprotobuf-c",
    };

    (void)state;
    need_package();

    const char *depends = must("dpkg-deb --field package.deb Depends");
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        assert_contains(depends, needed[i]);
    assert_null(strstr(depends, "cuda"));
    assert_null(strstr(depends, "cupti"));
    assert_null(strstr(depends, "nvidia"));
    assert_null(strstr(depends, "frameweir"));
}

static void packaged_command_stitches(void **state) {
    (void)state;
    need_package();
    test_need_program("ffmpeg");
    must("ffmpeg -v error -f lavfi -i testsrc2=s=256x128 -frames:v 5 in.mp4");

    must("root/usr/bin/frameweir stitch --dual-fisheye 195 in.mp4 -o out.mp4");
    assert_int_equal(count_frames("out.mp4"), 5);
    assert_contains(must("ldd root/usr/bin/frameweir | grep libframeweir"), "/root/usr/");
}

static void package_has_what_a_programmer_needs(void **state) {
    (void)state;
    need_package();
    must("cd root/usr && ls include/frameweir/frameweir.h && cd " LIBDIR " && "
         "ls -L libframeweir.so pkgconfig/frameweir.pc cmake/frameweir/frameweir-config.cmake");
    assert_contains(must("dpkg-deb --info package.deb shlibs"), "libframeweir 0 frameweir (>= ");
}

static void lintian_reports_no_error_or_warning(void **state) {
    (void)state;
    need_package();
    test_need_program("lintian");
    must("lintian --allow-root --fail-on error,warning package.deb");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(package_depends_on_its_libraries_and_not_on_cuda),
        cmocka_unit_test(packaged_command_stitches),
        cmocka_unit_test(package_has_what_a_programmer_needs),
        cmocka_unit_test(lintian_reports_no_error_or_warning),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
