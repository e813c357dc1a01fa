/* Gathers results, and merges them with those of an earlier run. */
#include "results.h"

#include "harness.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static const char *const lists[] = {"rows", "measurements"};

json_t *results_create(const char *commit, json_t *hardware) {
    return json_pack("{ss so s[] s[]}", "commit", commit, "hardware", hardware, "rows",
                     "measurements");
}

static void replace_or_append(json_t *list, json_t *item) {
    json_t *old;
    size_t index;

    json_array_foreach(list, index, old) {
        if (json_equal(json_object_get(old, "name"), json_object_get(item, "name"))) {
            json_array_set(list, index, item);
            return;
        }
    }
    json_array_append(list, item);
}

void results_add(json_t *results, const json_t *report) {
    json_t *item;
    size_t index;

    for (int i = 0; i < BENCH_COUNT(lists); i++) {
        json_array_foreach(json_object_get(report, lists[i]), index, item) {
            replace_or_append(json_object_get(results, lists[i]), item);
        }
    }
}

void results_label(json_t *results) {
    json_t *label = json_pack("{sO sO}", "commit", json_object_get(results, "commit"), "hardware",
                              json_object_get(results, "hardware"));
    json_t *item;
    size_t index;

    for (int i = 0; i < BENCH_COUNT(lists); i++) {
        json_array_foreach(json_object_get(results, lists[i]), index, item) {
            json_object_update_missing(item, label);
        }
    }
    json_decref(label);
}

bool results_load(json_t *results, const char *path) {
    const char *commit, *hardware;
    json_error_t error;

    if (access(path, F_OK) != 0 && errno == ENOENT)
        return true;

    json_t *old = json_load_file(path, 0, &error);
    const bool valid = old && json_unpack_ex(old, &error, 0, "{ss ss s[] s[]}", "commit", &commit,
                                             "hardware", &hardware, "rows", "measurements") == 0;
    if (valid) {
        results_label(old);
        results_add(results, old);
    } else {
        fprintf(stderr, "frameweir-bench: cannot update %s: %s; name a file that --json wrote\n",
                path, error.text);
    }
    json_decref(old);
    return valid;
}
