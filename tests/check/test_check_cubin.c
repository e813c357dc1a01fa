/* The cubin reader, on what this toolkit compiles for each GPU architecture. */
#include "kinds.h"
#include "probe/cubin.h"
#include "support/test.h"

#include <elf.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KERNELS = 10,
    LARGEST = 1 << 18
};

static unsigned char image[LARGEST];

static size_t load(const char *path) {
    FILE *file = fopen(path, "rbe");

    assert_non_null(file);

    const size_t size = fread(image, 1, sizeof image, file);
    fclose(file);
    assert_in_range(size, 1, sizeof image - 1);
    return size;
}

static void verify_kernel(const cubin_kernel *kernel, void *count) {
    const bool polls = strncmp(kernel->name, "polls_", strlen("polls_")) == 0;

    if (kernel->traits != (polls ? TRAIT_POLLS : 0))
        fail_msg("%s has the traits %d", kernel->name, kernel->traits);
    if (strstr(kernel->name, "large_stack"))
        assert_in_range(kernel->stack, 8000, 8100);
    else
        assert_int_equal(kernel->stack, 0);
    ++*(int *)count;
}

static void polling_loops_are_distinguished_from_long_ones(void **state) {
    const glob_t *files = *state;

    for (size_t i = 0; i < files->gl_pathc; i++) {
        int count = 0;

        print_message("%s\n", basename(files->gl_pathv[i]));
        cubin_read(image, load(files->gl_pathv[i]), verify_kernel, &count);
        assert_int_equal(count, KERNELS);
    }
}

/* As CUDA 12.1 writes .nv.info. */
static void stacks_are_found_when_sections_link_to_themselves(void **state) {
    const size_t size = load(((const glob_t *)*state)->gl_pathv[0]);
    Elf64_Ehdr header;
    int count = 0;

    memcpy(&header, image, sizeof header);
    for (Elf64_Word i = 0; i < header.e_shnum; i++)
        memcpy(image + header.e_shoff + i * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_link), &i,
               sizeof i);
    cubin_read(image, size, verify_kernel, &count);
    assert_int_equal(count, KERNELS);
}

static void count_name_bytes(const cubin_kernel *kernel, void *count) {
    *(size_t *)count += strlen(kernel->name);
}

/* Each copy has just its size, so that the sanitizers see a read past it. */
static void damaged_code_is_read_within_its_bounds(void **state) {
    const size_t size = load(((const glob_t *)*state)->gl_pathv[0]);
    uint64_t seed = 1;
    size_t name_bytes = 0;

    for (int round = 0; round < 2000; round++) {
        const size_t kept = round % 4 ? size : 1 + test_random(&seed) % size;
        unsigned char *copy = malloc(kept);

        assert_non_null(copy);
        memcpy(copy, image, kept);
        for (int i = 0; i < 200; i++)
            copy[test_random(&seed) % kept] = (unsigned char)test_random(&seed);
        cubin_read(copy, kept, count_name_bytes, &name_bytes);
        free(copy);
    }
    assert_true(name_bytes > 0);
}

int main(void) {
    glob_t files;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(polling_loops_are_distinguished_from_long_ones, &files),
        cmocka_unit_test_prestate(stacks_are_found_when_sections_link_to_themselves, &files),
        cmocka_unit_test_prestate(damaged_code_is_read_within_its_bounds, &files),
    };

    if (glob(test_built("tests/check/loops-*.cubin"), 0, NULL, &files) != 0) {
        printf("no loops-*.cubin is in %s\n", test_built("tests/check"));
        return EXIT_FAILURE;
    }

    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    globfree(&files);
    return failed;
}
