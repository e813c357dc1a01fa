/* Kernels given as source, PTX or binaries: diagnostics, entries, and the cache on disk. */
#include "fixture.h"

#include "base/os/thread.h"
#include "stages/kernel/code.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILL(value) \
    "__global__ void fill(fwr_kernel_args args) { *args.output.data[0] = " value "; }"

static fwr_port *add(const fwr_kernel_params *params) {
    fixture_open(1);
    return fwr_add_kernel(fixture.pipeline, fixture.inputs[0], params);
}

static void errors_have_their_file_and_line(void **state) {
    const char *path = test_write_text("broken.cu", "\n\n" FILL("nowhere"));
    (void)state;

    assert_refused(add(fwr_kernel_params(.file = path)), FWR_ERR_INPUT,
                   test_text("%s(3): error: identifier \"nowhere\"", path));
    assert_refused(add(fwr_kernel_params(.source = "\n" FILL("nowhere"), .entry = "fill")),
                   FWR_ERR_INPUT, "fill(2): error");

    test_write_text("broken.h", "\n\n\n\nint 5;\n");
    assert_refused(
        add(fwr_kernel_params(.file = test_write_text("user.cu", "#include \"broken.h\"\n"))),
        FWR_ERR_INPUT, "broken.h(5): error");
    assert_refused(add(fwr_kernel_params(.file = "absent.cu")), FWR_ERR_INPUT,
                   "cannot open absent.cu");
    assert_refused(
        add(fwr_kernel_params(.source = FILL("1"), .options = (const char *[]){"--no-such", NULL})),
        FWR_ERR_INPUT, "--no-such");
}

static void warnings_go_to_the_log(void **state) {
    (void)state;
    assert_ok(fixture_start(add(fwr_kernel_params(.source = FILL("1; int idle")))));
    assert_contains(fixture.log, "\"idle\" was declared but never referenced");
}

static void files_as_editors_save_them_compile(void **state) {
    static const char wide[] = "\xff\xfe/\0/\0\n\0";
    (void)state;

    assert_ok(fixture_start(
        add(fwr_kernel_params(.file = test_write_text(
                                  "r\xc3\xa9 \"1\".cu",
                                  "\xef\xbb\xbf#include <frameweir/kernel.h>\r\n#define "
                                  "TWO \\\r\n 2\r\n// caf\xe9\r\n" FILL("TWO"))))));
    assert_refused(add(fwr_kernel_params(.file = test_write("wide.cu", wide, sizeof wide))),
                   FWR_ERR_INPUT, "save it as UTF-8");
}

static void entry_is_the_only_kernel_or_must_be_named(void **state) {
    static const char two[] = FILL("1") "extern \"C\" __global__ void fill_too(fwr_kernel_args) {}";
    (void)state;

    assert_ok(fixture_start(add(fwr_kernel_params(.source = two, .entry = "fill"))));
    assert_refused(add(fwr_kernel_params(.source = two)), FWR_ERR_USAGE,
                   "name the entry, one of fill, fill_too");
    assert_refused(add(fwr_kernel_params(.source = two, .entry = "fil")), FWR_ERR_USAGE,
                   "no kernel \"fil\", only fill, fill_too");
    assert_refused(add(fwr_kernel_params(.source = "")), FWR_ERR_USAGE, "declare one __global__");
}

static void kernel_with_other_parameters_is_refused(void **state) {
    fwr_kernel_params *binary = fwr_kernel_params(.name = NULL);
    (void)state;

    assert_refused(add(fwr_kernel_params(.source = "__global__ void k() {}")), FWR_ERR_USAGE,
                   "it takes no parameter");
    assert_refused(add(fwr_kernel_params(.source = "__global__ void k(fwr_kernel_args *) {}")),
                   FWR_ERR_USAGE, "it takes a parameter of another size");
    assert_refused(add(fwr_kernel_params(.source = "__global__ void k(int, fwr_kernel_args) {}")),
                   FWR_ERR_USAGE, "it takes several parameters");

    fixture_use_kind(binary, KIND_CUBIN, "combine_indirectly");
    assert_refused(add(binary), FWR_ERR_USAGE,
                   "combine_indirectly: it takes a parameter of another size");
}

static int first_input_32_times(int frame, int x, int y) {
    return 32 * 33 / 2 * fixture_pixel(0, frame, x, y) + frame;
}

static void source_is_compiled_for_its_input_count_and_a_smaller_module_is_refused(void **state) {
    fwr_port *more[FWR_KERNEL_MAX_INPUTS - 1];
    (void)state;

    for (code_kind kind = KIND_SOURCE; kind <= KIND_FAT_BINARY; kind++) {
        fwr_kernel_params *params = fwr_kernel_params(.more_inputs = more, .more_input_count = 31);

        fixture_open(1);
        for (int i = 0; i < 31; i++)
            more[i] = fixture.inputs[0];
        fixture_use_kind(params, kind, "combine");

        fwr_port *port = fwr_add_kernel(fixture.pipeline, fixture.inputs[0], params);
        if (kind == KIND_PTX || kind == KIND_CUBIN) {
            assert_refused(port, FWR_ERR_USAGE, "32 inputs, but was compiled for at most 4");
            continue;
        }
        assert_ok(fixture_start(port));
        assert_ok(fixture_run());
        fixture_check(fixture_kind_name(kind), WIDTH, HEIGHT, first_input_32_times);
    }
}

static void modules_load_from_files_and_broken_ones_are_refused(void **state) {
    (void)state;
    for (code_kind kind = KIND_PTX; kind <= KIND_FAT_BINARY; kind++) {
        fwr_kernel_params *params = fwr_kernel_params(.name = "module");

        fixture_use_kind(params, kind, "combine");
        const size_t size = params->module_size ? params->module_size : strlen(params->module);
        const char *name = kind == KIND_PTX ? "module.PTX" : "module.bin";

        assert_ok(
            fixture_start(add(fwr_kernel_params(.file = test_write(name, params->module, size),
                                                .entry = "combine"))));
        if (kind == KIND_PTX)
            continue;

        assert_refused(add(fwr_kernel_params(.file = test_scratch(name))), FWR_ERR_USAGE,
                       "name the entry");
        assert_refused(add(fwr_kernel_params(.file = test_write(name, params->module, size - 1),
                                             .entry = "combine")),
                       FWR_ERR_INPUT, "truncated");
        params->module_size = 0;
        assert_refused(add(params), FWR_ERR_INPUT, "set .module_size");
    }
    assert_refused(add(fwr_kernel_params(.module = FILL("1"))), FWR_ERR_INPUT,
                   "source goes in .source");
}

static void launch_dimensions_past_the_gpus_limits_are_refused(void **state) {
    (void)state;
    assert_refused(add(fwr_kernel_params(.source = FILL("1"), .block = {65536, 65536})),
                   FWR_ERR_USAGE, "allows 1024");
    assert_refused(add(fwr_kernel_params(.source = FILL("1"), .grid = {1, 70000})), FWR_ERR_USAGE,
                   "1x70000x1 blocks");
    assert_refused(add(fwr_kernel_params(.source = FILL("1"), .shared_size = 1 << 20)),
                   FWR_ERR_USAGE, "shared memory");
}

static void keep_last_line(void *user, fwr_log_level level, const char *line) {
    if (level != FWR_LOG_WARNING)
        snprintf(user, 300, "%s", line);
}

/* Whether the source became PTX that stores `value`; `line` says how. */
static bool compiles_to(const fwr_kernel_params *params, int capability, int value, char *line) {
    fwr_code code = {0};
    char constant[16];

    snprintf(constant, sizeof constant, ", %d;", value);
    const bool right =
        fwr_code_get(params, capability, &(fwr_log){keep_last_line, line}, &code) == FWR_OK &&
        code.binary.size && strstr(code.ptx.data, constant);
    fwr_code_free(&code);
    return right;
}

#define assert_made(params, value, how)                    \
    do {                                                   \
        char line[300] = "";                               \
        assert_true(compiles_to(params, 90, value, line)); \
        assert_contains(line, how);                        \
    } while (0)

static void cache_is_keyed_by_all_that_changes_the_result(void **state) {
    const char *options[] = {test_text("-I%s", test_scratch("far")), "-DEXTRA=0", NULL};
    const fwr_kernel_params *params =
        fwr_kernel_params(.file = test_scratch("keyed.cu"), .options = options);
    char other_gpu[300];
    (void)state;

    test_must_run("mkdir -p '%s/inner'", test_scratch("far"));
    test_write_text("keyed.cu", "#include \"outer.h\"\n" FILL("VALUE + EXTRA"));
    test_write_text("far/outer.h", "#pragma once\n  #  include \"inner/value.h\"\n");
    test_write_text("far/inner/value.h", "#include <outer.h>\n#define VALUE 101\n");
    assert_made(params, 101, "compiled");
    assert_made(params, 101, "from the cache");

    assert_true(compiles_to(params, 80, 101, other_gpu));
    assert_contains(other_gpu, "compiled");
    test_write_text("far/inner/value.h", "#define VALUE 102\n");
    assert_made(params, 102, "compiled");
    options[1] = "-DEXTRA=1";
    assert_made(params, 103, "compiled");
    test_write_text("outer.h", "#define VALUE 110\n");
    assert_made(params, 111, "compiled");
    test_write_text("keyed.cu", "#include \"outer.h\"\n" FILL("VALUE - EXTRA"));
    assert_made(params, 109, "compiled");
    assert_made(params, 109, "from the cache");
}

static void source_whose_includes_are_computed_is_not_cached(void **state) {
    const fwr_kernel_params *params =
        fwr_kernel_params(.file = test_write_text(
                              "computed.cu",
                              "#define NAME \"named.h\"\n#include NAME\n" FILL("VALUE")));
    (void)state;

    test_write_text("named.h", "#define VALUE 104\n");
    assert_made(params, 104, "not cached");
    test_write_text("named.h", "#define VALUE 105\n");
    assert_made(params, 105, "not cached");
}

static void damaged_entry_is_compiled_again(void **state) {
    static const char *const damages[] = {"truncate -s -1", "truncate -s 0",
                                          "sed -i 's/, 106;/, 107;/'"};
    const fwr_kernel_params *params = fwr_kernel_params(.source = FILL("106"));
    (void)state;

    setenv("FRAMEWEIR_CACHE", test_scratch("damaged/cache"), 1);
    assert_made(params, 106, "compiled");
    for (int i = 0; i < 3; i++) {
        test_must_run("%s '%s'/*", damages[i], test_scratch("damaged/cache/kernels"));
        assert_made(params, 106, "compiled");
        assert_made(params, 106, "from the cache");
    }
}

static void *compile_repeatedly(void *all_right) {
    char line[300];

    for (int i = 0; i < 10; i++)
        *(bool *)all_right &= compiles_to(fwr_kernel_params(.source = FILL("108")), 90, 108, line);
    return NULL;
}

static void threads_that_fill_the_cache_at_once_leave_one_whole_entry(void **state) {
    fwr_thread threads[4];
    bool all_right[4] = {true, true, true, true};
    (void)state;

    setenv("FRAMEWEIR_CACHE", test_scratch("crowded"), 1);
    for (int i = 0; i < 4; i++)
        assert_ok(fwr_thread_start(&threads[i], "compile", compile_repeatedly, &all_right[i]));
    for (int i = 0; i < 4; i++)
        fwr_thread_join(&threads[i]);

    assert_true(all_right[0] && all_right[1] && all_right[2] && all_right[3]);
    assert_string_equal(test_must_run("ls '%s' | wc -l", test_scratch("crowded/kernels")), "1\n");
    assert_made(fwr_kernel_params(.source = FILL("108")), 108, "from the cache");
}

static void cache_that_is_off_or_unwritable_only_costs_time(void **state) {
    const fwr_kernel_params *params = fwr_kernel_params(.source = FILL("112"));
    (void)state;

    setenv("FRAMEWEIR_CACHE", test_write_text("not-a-folder", ""), 1);
    assert_made(params, 112, "set FRAMEWEIR_CACHE");
    setenv("FRAMEWEIR_CACHE", "", 1);
    assert_made(params, 112, "compiled");
    assert_made(params, 112, "compiled");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        fixture_test(errors_have_their_file_and_line),
        fixture_test(warnings_go_to_the_log),
        fixture_test(files_as_editors_save_them_compile),
        fixture_test(entry_is_the_only_kernel_or_must_be_named),
        fixture_test(kernel_with_other_parameters_is_refused),
        fixture_test(source_is_compiled_for_its_input_count_and_a_smaller_module_is_refused),
        fixture_test(modules_load_from_files_and_broken_ones_are_refused),
        fixture_test(launch_dimensions_past_the_gpus_limits_are_refused),
        fixture_test(cache_is_keyed_by_all_that_changes_the_result),
        fixture_test(source_whose_includes_are_computed_is_not_cached),
        fixture_test(damaged_entry_is_compiled_again),
        fixture_test(threads_that_fill_the_cache_at_once_leave_one_whole_entry),
        fixture_test(cache_that_is_off_or_unwritable_only_costs_time),
    };

    fixture_init();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
