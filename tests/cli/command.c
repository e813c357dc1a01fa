/* Runs shell lines for the command's tests, and reads what they wrote. */
#include "cli/command.h"

#include <jansson.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static test_result run_line(const char *line) {
    return test_run("PATH=$(cd '%s' && pwd):$PATH DEVICE='--device %s'; cd '%s' || exit; %s",
                    test_built(""), test_device_name(), test_scratch(""), line);
}

test_result shell(const char *format, ...) {
    char line[4096];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    return run_line(line);
}

static const char *expect_status(int status, const char *line) {
    const test_result result = run_line(line);

    if (result.status != status) {
        fprintf(stderr, "%s\n%s", line, result.output);
        fail_msg("the status is %d, not %d", result.status, status);
    }
    return result.output;
}

const char *must(const char *format, ...) {
    char line[4096];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    return expect_status(0, line);
}

void check_refusal(int status, const char *line, const char *const *parts) {
    static const char listing[] = "find . -type f -printf '%p %s %T@\\n' | sort";
    const char *before = expect_status(0, listing), *output = expect_status(status, line);

    for (; *parts; parts++)
        assert_contains(output, *parts);
    assert_string_equal(expect_status(0, listing), before);
}

const char *probe(const char *file, const char *entries) {
    return must("ffprobe -v error -show_entries %s -of default=nw=1 'file:%s'", entries, file);
}

int count_frames(const char *file) {
    return (int)strtol(must("ffprobe -v error -select_streams v -count_frames -show_entries "
                            "stream=nb_read_frames -of default=nw=1:nk=1 'file:%s'",
                            file),
                       NULL, 10);
}

double psnr_between(const char *a, const char *b) {
    return test_number_after(must("ffmpeg -i %s -i %s -lavfi psnr -f null -", a, b), "average:");
}

const char *json_value(const char *file, const char *path) {
    json_error_t error;
    json_t *root = json_load_file(test_scratch(file), 0, &error), *value = root;

    if (!root)
        fail_msg("%s is not JSON: %s", file, error.text);
    for (const char *key = path; *key; key += *key == '.') {
        const int length = (int)strcspn(key, ".");

        value = json_object_get(value, test_text("%.*s", length, key));
        key += length;
    }
    if (!value)
        fail_msg("%s has no %s", file, path);

    char *dumped = json_dumps(value, JSON_ENCODE_ANY);
    const char *text = test_text("%s", dumped);
    free(dumped);
    json_decref(root);
    return text;
}
