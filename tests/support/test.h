/* What every test program needs: cmocka, the device under test, scratch files and other programs.
 *
 * Tests run in the repository's root. FWR_TEST_DEVICE names the device (cpu or cuda),
 * FWR_TEST_BUILD the build folder, and FWR_TEST_SHARED the folder of external data (default
 * ../shared). */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <frameweir/frameweir.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_status(call, expected) test_assert_status(call, expected, #call, __FILE__, __LINE__)
#define assert_ok(call) assert_status(call, FWR_OK)
#define assert_contains(text, part) test_assert_contains(text, part, __FILE__, __LINE__)

void test_assert_status(fwr_status got, fwr_status expected, const char *call, const char *file,
                        int line);
void test_assert_contains(const char *text, const char *part, const char *file, int line);

/* "cpu" or "cuda". */
const char *test_device_name(void);
bool test_on_cuda(void);

/* Opens the device under test, once; it is closed at exit. Call it first in main(): without a GPU,
 * the CUDA run of the program ends there as skipped. */
fwr_device *test_device(void);

/* Formats text that lasts until the program ends. */
const char *test_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The number that follows the label, which must be in the text. */
double test_number_after(const char *text, const char *label);

/* A log's `write` for one thread. It adds each line to the `const char *` that `user` points to. */
void test_append_line(void *user, fwr_log_level level, const char *line);

/* A path in this program's scratch folder, which is removed at exit. */
const char *test_scratch(const char *name);

/* Write a scratch file, and return its path. */
const char *test_write(const char *name, const void *data, size_t size);
const char *test_write_text(const char *name, const char *text);

/* A path in the build folder, such as that of "frameweir". */
const char *test_built(const char *name);

/* Ends the case as skipped, and says why. */
void test_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for the whole program, from main(). */
void test_skip_program(const char *reason) __attribute__((noreturn));

/* The path of external data, such as "samples/forest/rig.pto". Skips the test if it is absent. */
const char *test_shared(const char *name);

/* Skips the test if the program is not installed. */
void test_need_program(const char *name);

/* Skips the test if `ffmpeg` lacks the component. A kind is encoder, decoder, muxer, demuxer,
 * filter, bsf or protocol. */
void test_need_ffmpeg(const char *kind, const char *name);

typedef struct test_result {
    int status;         /* the exit status, or 128 + the signal */
    const char *output; /* standard output and error; lasts until the program ends */
} test_result;

/* Runs a shell command. */
test_result test_run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Runs a shell command that must succeed, and returns its output. */
const char *test_must_run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A seeded pseudo-random generator. */
uint32_t test_random(uint64_t *state);

/* In decibels, of two equally long arrays of 8-bit samples; infinite if they are equal. */
double test_psnr(const uint8_t *a, const uint8_t *b, size_t count);

#endif
