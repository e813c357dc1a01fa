/* Runs a batch on worker threads. Only the main thread asserts, as cmocka requires. */
#include "runs.h"

#include "base/os/clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    SHORT_HANG_TIMEOUT = 2,
    MAX_WORKERS = 32,
    OUTPUT_SIZE = 1 << 15,
};

typedef struct job {
    batch *batch;
    const char **commands;
    char *outputs;
    atomic_size_t next;
} job;

void use_mock_cuda(void) {
    const char *others = getenv("LD_LIBRARY_PATH");

    setenv("LD_LIBRARY_PATH",
           test_text("%s%s%s", test_built("tests/check_mock_cuda"), others ? ":" : "",
                     others ? others : ""),
           1);
}

void batch_add(batch *b, const char *program, const expectation *cases, size_t count) {
    b->runs = realloc(b->runs, (b->count + count) * sizeof *b->runs); /* NOLINT(*-realloc-usage) */
    assert_non_null(b->runs);
    for (size_t i = 0; i < count; i++)
        b->runs[b->count++] = (run){.expected = cases[i], .program = program};
}

void batch_add_fixed(batch *b, const char *program, const expectation *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const expectation fixed = {.arguments = test_text("%s fixed", cases[i].arguments),
                                   .no_loss = cases[i].loss,
                                   .may_stall = true,
                                   .hang_timeout = 20};

        batch_add(b, program, &fixed, 1);
    }
}

static void *run_worker(void *argument) {
    job *j = argument;

    for (size_t i; (i = j->next++) < j->batch->count;) {
        run *r = &j->batch->runs[i];
        char *output = j->outputs + i * OUTPUT_SIZE, line[4096];
        const int64_t began = fwr_now();
        FILE *pipe = popen(j->commands[i], "re");

        r->output = output;
        while (pipe && fgets(line, sizeof line, pipe)) {
            if (r->first_report == 0 && strstr(line, "deadlock: "))
                r->first_report = 1e-9 * (double)(fwr_now() - began);
            if (strstr(line, " is running "))
                mknod(r->seen, S_IFREG | S_IRUSR, 0);
            strncat(output, line, OUTPUT_SIZE - 1 - strlen(output));
        }

        const int status = pipe ? pclose(pipe) : -1;
        r->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    }
    return NULL;
}

static const char *string(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));

    return value ? value : "";
}

/* The kinds of all findings of that list. */
static const char *kinds_of(const run *r, const char *list) {
    const json_t *findings = json_object_get(r->report, list);
    const char *all = "";

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const json_t *kinds = json_object_get(finding, "kinds");

        if (!kinds)
            all = test_text("%s %s", all, string(finding, "kind"));
        for (size_t k = 0; k < json_array_size(kinds); k++)
            all = test_text("%s %s", all, json_string_value(json_array_get(kinds, k)));
    }
    return all + (all[0] == ' ');
}

/* Whether the line that a party names is one of the tests' own, and has that party's call on it. */
static bool line_has_call(const json_t *party) {
    const json_t *location = json_object_get(party, "place");
    const char *path = strstr(string(location, "file"), "tests/check/programs/");
    const char *call = string(party, "call");
    FILE *file = path ? fopen(path, "re") : NULL;
    char line[256] = "";

    if (!file)
        return !path;
    for (json_int_t left = json_integer_value(json_object_get(location, "line")); left > 0; left--)
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
    fclose(file);
    return strstr(line, strstr(call, "LaunchKernel") ? "<<<" : call);
}

static const char *error_in_cycle(const run *r) {
    const json_t *deadlock = json_array_get(json_object_get(r->report, "deadlocks"), 0);
    const json_t *cycle = json_object_get(deadlock, "cycle");

    if (json_is_true(json_object_get(deadlock, "proven")) != r->expected.proven)
        return r->expected.proven ? "it is not proven" : "it is called proven";
    for (size_t i = 0; i < json_array_size(cycle); i++)
        if (!line_has_call(json_array_get(cycle, i)))
            return "a line is wrong";
    return NULL;
}

static bool lists(const run *r, const char *list, const char *kinds) {
    return strcmp(kinds_of(r, list), kinds ? kinds : "") == 0;
}

/* Initialising CUDA can take long on a busy GPU, so only stalls with a stream count. */
static bool has_stall(const run *r) {
    const json_t *stalls = json_object_get(r->report, "stalls");

    for (size_t i = 0; i < json_array_size(stalls); i++)
        if (json_array_size(json_object_get(json_array_get(stalls, i), "streams")))
            return true;
    return false;
}

static const char *error_in(const run *r) {
    const expectation *e = &r->expected;

    if (r->status != (e->deadlock ? 3 : 0) || !r->report)
        return test_text("the status is %d", r->status);
    if (!json_is_true(json_object_get(r->report, "used_cuda")) ||
        json_array_size(json_object_get(r->report, "problems")))
        return "it was not watched";
    if (!lists(r, "deadlocks", e->deadlock) || !lists(r, "withdrawn", e->withdrawn))
        return test_text("the deadlock is of the kinds '%s'", kinds_of(r, "deadlocks"));
    if (!e->deadlock && !e->any_hazard && !lists(r, "hazards", e->hazard))
        return "the hazards are wrong";
    if (!e->deadlock && !e->may_stall && has_stall(r))
        return "it is called a stall";
    if ((e->loss && !strstr(kinds_of(r, "overlap"), e->loss)) ||
        (e->no_loss && strstr(kinds_of(r, "overlap"), e->no_loss)))
        return "the losses are wrong";
    for (size_t i = 0; i < COUNT(e->says) && e->says[i]; i++)
        if (!strstr(r->output, e->says[i]))
            return test_text("it does not say '%s'", e->says[i]);
    return error_in_cycle(r);
}

static const char *report_path(const run *r) {
    const char *directory = getenv("FWR_CHECK_REPORTS"), *name = test_text("%s.json", r->name);

    return directory ? test_text("%s/%s", directory, name) : test_scratch(name);
}

static const char *command_for(run *r) {
    static int number;
    char name[96];

    snprintf(name, sizeof name, "%03d-%s-%s", number++, basename(r->program),
             r->expected.arguments);
    for (char *c = name; (c = strpbrk(c, " /'\"$;&>"));)
        *c = '-';
    r->name = test_text("%s", name);
    r->seen = test_scratch(test_text("%s.seen", name));
    return test_text(
        "FWR_CHECK_SEEN='%s' '%s' check --hang-after %d --json '%s' -- %s %s 2>&1 </dev/null",
        r->seen, test_built("frameweir"),
        r->expected.hang_timeout ? r->expected.hang_timeout : SHORT_HANG_TIMEOUT, report_path(r),
        r->program, r->expected.arguments);
}

void batch_run(batch *b, int concurrency) {
    job j = {.batch = b,
             .commands = calloc(b->count, sizeof *j.commands),
             .outputs = calloc(b->count, OUTPUT_SIZE)};
    pthread_t workers[MAX_WORKERS];
    int wrong = 0;

    assert_true(j.commands && j.outputs && concurrency <= MAX_WORKERS);
    for (size_t i = 0; i < b->count; i++)
        j.commands[i] = command_for(&b->runs[i]);
    for (int i = 0; i < concurrency; i++)
        assert_int_equal(pthread_create(&workers[i], NULL, run_worker, &j), 0);
    for (int i = 0; i < concurrency; i++)
        pthread_join(workers[i], NULL);

    for (run *r = b->runs; r < b->runs + b->count; r++) {
        r->report = json_load_file(report_path(r), 0, NULL);

        const char *fault = error_in(r);
        if (fault || getenv("FWR_CHECK_REPORTS"))
            printf("== %s, first report after %.1f s: %s%s\n%s", r->name, r->first_report,
                   fault ? "WRONG: " : "right", fault ? fault : "", r->output);
        wrong += fault != NULL;
        json_decref(r->report);
    }
    printf("%zu of %zu runs are right\n", b->count - (size_t)wrong, b->count);
    fflush(stdout);
    free(j.commands);
    free(j.outputs);
    free(b->runs);
    assert_int_equal(wrong, 0);
}
