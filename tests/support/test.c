/* The support that every test program links. */
#include "support/test.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Strings stay listed here, so that leak checkers see them as reachable. */
static char **texts;
static size_t text_count;

static fwr_device *device;
static char scratch[] = "/tmp/frameweir-test-XXXXXX";
static bool scratch_made;

static const char *keep(char *text) {
    texts = realloc(texts, (text_count + 1) * sizeof *texts);
    if (!texts || !text)
        abort();
    texts[text_count++] = text;
    return text;
}

static const char *format_text(const char *format, va_list args) {
    char *text;

    return keep(vasprintf(&text, format, args) < 0 ? NULL : text);
}

const char *test_text(const char *format, ...) {
    va_list args;

    va_start(args, format);
    const char *text = format_text(format, args);
    va_end(args);
    return text;
}

void test_assert_status(fwr_status got, fwr_status expected, const char *call, const char *file,
                        int line) {
    if (got == expected)
        return;
    print_error("%s gave %d, not %d: %s\n", call, got, expected, fwr_last_error());
    _fail(file, line);
}

void test_assert_contains(const char *text, const char *part, const char *file, int line) {
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in: %.900s\n", part, text ? text : "(null)");
    _fail(file, line);
}

static const char *env_or(const char *name, const char *fallback) {
    const char *value = getenv(name);

    return value ? value : fallback;
}

const char *test_device_name(void) {
    return env_or("FWR_TEST_DEVICE", "cpu");
}

bool test_on_cuda(void) {
    return strcmp(test_device_name(), "cuda") == 0;
}

static void close_device(void) {
    fwr_device_close(device);
}

void test_skip_program(const char *reason) {
    printf("skipped: %s\n", reason);
    exit(77); /* CTest's SKIP_RETURN_CODE */
}

fwr_device *test_device(void) {
    if (device)
        return device;

    if (test_on_cuda() && fwr_cuda_device_count() == 0)
        test_skip_program(fwr_last_error());
    if (fwr_device_open(
            fwr_device_params(.kind = test_on_cuda() ? FWR_DEVICE_CUDA : FWR_DEVICE_CPU),
            &device) != FWR_OK) {
        printf("cannot open the device: %s\n", fwr_last_error());
        exit(EXIT_FAILURE);
    }
    atexit(close_device);
    return device;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_scratch(const char *name) {
    if (!scratch_made) {
        assert_non_null(mkdtemp(scratch));
        scratch_made = true;
        atexit(remove_scratch);
    }
    return test_text("%s/%s", scratch, name);
}

const char *test_write(const char *name, const void *data, size_t size) {
    const char *path = test_scratch(name);
    FILE *file = fopen(path, "we");

    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *test_write_text(const char *name, const char *text) {
    return test_write(name, text, strlen(text));
}

const char *test_built(const char *name) {
    return test_text("%s/%s", env_or("FWR_TEST_BUILD", "build"), name);
}

void test_skip(const char *format, ...) {
    va_list args;

    va_start(args, format);
    print_message("skipped: %s\n", format_text(format, args));
    va_end(args);
    skip();
}

const char *test_shared(const char *name) {
    const char *path = test_text("%s/%s", env_or("FWR_TEST_SHARED", "../shared"), name);

    if (access(path, R_OK) != 0)
        test_skip("%s is absent", path);
    return path;
}

void test_need_program(const char *name) {
    if (test_run("command -v %s", name).status != 0)
        test_skip("%s is not installed", name);
}

/* A line of FFmpeg's lists has flags, if any, then one name or several with commas. */
void test_need_ffmpeg(const char *kind, const char *name) {
    test_need_program("ffmpeg");

    const char *found = test_must_run("list=$(ffmpeg -v quiet -%ss) && echo \"$list\" | "
                                      "sed -En '/^ *([A-Z.]+ +)?([^ ]+,)?%s([ ,]|$)/p'",
                                      kind, name);
    if (!*found)
        test_skip("this FFmpeg lacks the %s %s", kind, name);
}

static test_result run_command(const char *command) {
    FILE *child = popen(test_text("exec 2>&1 </dev/null; %s", command), "re");
    char *output = NULL, chunk[4096];
    size_t size = 0;
    FILE *sink = open_memstream(&output, &size);

    assert_non_null(child);
    assert_non_null(sink);
    for (size_t got; (got = fread(chunk, 1, sizeof chunk, child)) > 0;)
        fwrite(chunk, 1, got, sink);
    fclose(sink);

    const int status = pclose(child);
    return (test_result){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                         keep(output)};
}

test_result test_run(const char *format, ...) {
    va_list args;

    va_start(args, format);
    const char *command = format_text(format, args);
    va_end(args);
    return run_command(command);
}

const char *test_must_run(const char *format, ...) {
    va_list args;

    va_start(args, format);
    const char *command = format_text(format, args);
    va_end(args);

    const test_result result = run_command(command);
    if (result.status != 0) {
        fprintf(stderr, "%s\n%s", command, result.output);
        fail_msg("the command ended with status %d", result.status);
    }
    return result.output;
}

double test_number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);

    assert_contains(text, label);
    return found ? strtod(found + strlen(label), NULL) : NAN;
}

void test_append_line(void *user, fwr_log_level level, const char *line) {
    const char **lines = user;

    (void)level;
    *lines = test_text("%s%s\n", *lines, line);
}

uint32_t test_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;

    const uint64_t mixed = (*state ^ (*state >> 29)) * 0xbf58476d1ce4e5b9U;
    return (uint32_t)(mixed >> 32);
}

double test_psnr(const uint8_t *a, const uint8_t *b, size_t count) {
    double squares = 0;

    for (size_t i = 0; i < count; i++)
        squares += (a[i] - b[i]) * (a[i] - b[i]);
    return squares > 0 ? 10 * log10(255.0 * 255.0 * (double)count / squares) : INFINITY;
}
