/* Prints the text report from the JSON findings, so that the two agree. */
#include "report.h"

#include "base/error.h"
#include "base/os/outfile.h"
#include "explain/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OUTSIDE_CYCLE = 8,
    MAX_LOSSES = 10,
    LOSS_INDENT = 13,
};

static const char *string(const json_t *object, const char *key) {
    return text_name(json_string_value(json_object_get(object, key)));
}

static double number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static json_t *list(const report *r, const char *key) {
    return json_object_get(r->root, key);
}

static bool write_json(const report *r) {
    char *json = json_dumps(r->root, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    const size_t length = json ? strlen(json) : 0;

    if (json)
        json[length] = '\n';

    const fwr_status status =
        json ? fwr_outfile_save(r->path, true, json, length + 1) : fwr_out_of_memory();
    if (status != FWR_OK)
        fprintf(stderr, "frameweir: %s\n", fwr_last_error());
    free(json);
    return status == FWR_OK;
}

void report_open(report *r, const char *path, char **program) {
    *r = (report){.path = path};
    r->root = json_pack("{s[] sb sn sb s[] s[] s[] s[] s[] s[] s{s[] s[]}}", "program",
                        "deadlocked", false, "status", "used_cuda", false, "deadlocks", "withdrawn",
                        "stalls", "hazards", "overlap", "problems", "states", "hangs", "runs");
    for (; *program; program++)
        json_array_append_new(list(r, "program"), text_json(*program));
}

void report_problem(report *r, const char *format, ...) {
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    json_t *sentence = text_json(message);
    fprintf(stderr, "frameweir: %s\n", text_name(json_string_value(sentence)));
    fflush(stderr);
    json_array_append_new(list(r, "problems"), sentence);
}

static void print_process(const report *r, const json_t *finding) {
    if (number(finding, "process") != r->program)
        fprintf(stderr, " in process %.0f", number(finding, "process"));
}

static void print_line(const char *before, const json_t *line) {
    fprintf(stderr, "%s %s:%.0f", before, basename(string(line, "file")), number(line, "line"));
    if (json_object_get(line, "function"))
        fprintf(stderr, " (%s)", string(line, "function"));
}

static void print_callers(const json_t *finding, int indent) {
    const json_t *callers = json_object_get(json_object_get(finding, "place"), "callers");

    if (json_array_size(callers) == 0)
        return;
    fprintf(stderr, "%*s", indent, "");
    for (size_t i = 0; i < json_array_size(callers); i++)
        print_line(i ? ", from" : "called from", json_array_get(callers, i));
    fputc('\n', stderr);
}

static void print_python(const json_t *place) {
    const json_t *callers = json_object_get(place, "callers");

    if (!place)
        return;
    print_line("    in Python at", place);
    for (size_t i = 0; i < json_array_size(callers); i++)
        print_line(i ? ", from" : ", called from", json_array_get(callers, i));
    fputc('\n', stderr);
}

static void print_parties(const json_t *parties, size_t most) {
    for (size_t i = 0; i < json_array_size(parties) && i < most; i++) {
        const json_t *party = json_array_get(parties, i), *holds = json_object_get(party, "holds");

        fprintf(stderr, "  %s", string(party, "text"));
        if (number(party, "pending") > 1)
            fprintf(stderr, "; %.0f more queued", number(party, "pending") - 1);
        fputc('\n', stderr);
        print_callers(party, 4);
        print_python(json_object_get(party, "python"));
        for (size_t j = 0; j < json_array_size(holds); j++)
            fprintf(stderr, "    %s\n", string(json_array_get(holds, j), "text"));
    }
    if (json_array_size(parties) > most)
        fprintf(stderr, "  and %zu more\n", json_array_size(parties) - most);
}

static void print_outside_cycle(const char *heading, const json_t *parties) {
    if (json_array_size(parties))
        fprintf(stderr, "%s:\n", heading);
    print_parties(parties, MAX_OUTSIDE_CYCLE);
}

static void print_deadlock(const report *r, const json_t *finding) {
    const json_t *cycle = json_object_get(finding, "cycle");
    const json_t *alternatives = json_object_get(finding, "alternatives");

    fputs(json_is_true(json_object_get(finding, "proven")) ? "deadlock" : "likely deadlock",
          stderr);
    print_process(r, finding);
    if (json_array_size(cycle) == 1)
        fputs(": 1 party waits for itself\n", stderr);
    else
        fprintf(stderr, ": %zu parties wait for each other\n", json_array_size(cycle));
    print_parties(cycle, SIZE_MAX);
    print_outside_cycle("stuck behind them", json_object_get(finding, "behind"));
    print_outside_cycle("other threads", json_object_get(finding, "others"));
    fprintf(stderr, "remedy: %s\n", string(finding, "remedy"));
    for (size_t i = 0; i < json_array_size(alternatives); i++)
        fprintf(stderr, "  %s: %s\n", string(json_array_get(alternatives, i), "text"),
                string(json_array_get(alternatives, i), "remedy"));
    fflush(stderr);
}

static void keep_state(report *r, const char *key, json_t *state) {
    json_array_append_new(json_object_get(list(r, "states"), key), state);
}

static void remove_finding(json_t *findings, const json_t *finding) {
    for (size_t i = json_array_size(findings); i-- > 0;)
        if (json_array_get(findings, i) == finding)
            json_array_remove(findings, i);
}

static bool same_value(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

void report_deadlock(report *r, json_t *finding, json_t *earlier, const hang_state *state) {
    if (!same_value(finding, earlier, "proven") || !same_value(finding, earlier, "kinds") ||
        json_array_size(json_object_get(finding, "cycle")) !=
            json_array_size(json_object_get(earlier, "cycle")))
        print_deadlock(r, finding);
    remove_finding(list(r, "deadlocks"), earlier);
    json_array_append(list(r, "deadlocks"), finding);
    keep_state(r, "hangs", hang_state_write(state));
}

void report_withdrawal(report *r, json_t *finding) {
    fputs("withdrawn: the likely deadlock", stderr);
    print_process(r, finding);
    fputs(" was none; the program has moved on\n", stderr);
    fflush(stderr);
    json_array_append(list(r, "withdrawn"), finding);
    remove_finding(list(r, "deadlocks"), finding);
}

void report_stall(report *r, const hang_state *state) {
    json_t *stall = explain_stall(state);

    fputs("stall", stderr);
    print_process(r, stall);
    fprintf(stderr, ": no progress for %.0f s, but no cycle of a known kind; the program goes on\n",
            number(stall, "seconds"));
    print_parties(json_object_get(stall, "threads"), SIZE_MAX);
    print_parties(json_object_get(stall, "streams"), SIZE_MAX);
    fflush(stderr);
    json_array_append_new(list(r, "stalls"), stall);
    keep_state(r, "hangs", hang_state_write(state));
}

void report_run(report *r, const run_state *state) {
    json_object_set_new(r->root, "used_cuda", json_true());
    explain_hazards(state, list(r, "hazards"));
    explain_overlap(state, list(r, "overlap"));
    keep_state(r, "runs", run_state_write(state));
}

static void print_hazards(const report *r) {
    const json_t *hazards = list(r, "hazards");

    for (size_t i = 0; i < json_array_size(hazards); i++) {
        const json_t *hazard = json_array_get(hazards, i);

        fputs("hazard", stderr);
        print_process(r, hazard);
        fprintf(stderr, ": %s\n", string(hazard, "text"));
        print_callers(hazard, 2);
        if (!same_value(hazard, json_array_get(hazards, i + 1), "remedy"))
            fprintf(stderr, "  remedy: %s\n", string(hazard, "remedy"));
    }
}

static void print_losses(const report *r) {
    const json_t *losses = list(r, "overlap");

    if (json_array_size(losses))
        fputs("why copies and kernels do not overlap, by time lost:\n", stderr);
    for (size_t i = 0; i < json_array_size(losses) && i < MAX_LOSSES; i++) {
        const json_t *loss = json_array_get(losses, i);
        bool printed = false;

        fprintf(stderr, "%8.1f ms  %s (%.0f call%s", 1e3 * number(loss, "seconds_lost"),
                string(loss, "text"), number(loss, "calls"), number(loss, "calls") == 1 ? "" : "s");
        print_process(r, loss);
        fputs(json_is_true(json_object_get(loss, "on_this_card"))
                  ? ")\n"
                  : "; lost only on a GPU with one copy engine)\n",
              stderr);
        print_callers(loss, LOSS_INDENT);
        for (size_t j = 0; j < i; j++)
            printed |= same_value(loss, json_array_get(losses, j), "kind");
        if (!printed)
            fprintf(stderr, "%*sremedy: %s\n", LOSS_INDENT, "", string(loss, "remedy"));
    }
    if (json_array_size(losses) > MAX_LOSSES)
        fprintf(stderr, "and %zu more, which --json lists\n", json_array_size(losses) - MAX_LOSSES);
}

static void print_summary(const report *r) {
    const size_t hazards = json_array_size(list(r, "hazards"));

    print_hazards(r);
    print_losses(r);
    if (json_array_size(list(r, "problems")) || json_array_size(list(r, "deadlocks")))
        return;
    if (!json_is_true(list(r, "used_cuda")))
        fputs("frameweir: no deadlock; the program did not start CUDA\n", stderr);
    else if (hazards)
        fprintf(stderr, "frameweir: no deadlock, %zu hazard%s\n", hazards, hazards > 1 ? "s" : "");
    else
        fputs("frameweir: no deadlock, no hazard\n", stderr);
}

bool report_close(report *r, bool deadlocked, int status) {
    bool written = true;

    explain_rank(list(r, "overlap"));
    json_object_set_new(r->root, "deadlocked", json_boolean(deadlocked));
    json_object_set_new(r->root, "status", json_integer(status));
    if (!deadlocked)
        print_summary(r);
    if (r->path[0])
        written = write_json(r);
    json_decref(r->root);
    fflush(stderr);
    return written;
}
