/* Messages and the progress line. */
#include "report.h"
#include "base/os/process.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define ERASE_LINE "\r\033[K"
#define MAX_MESSAGE 8192

static const char *current_verb;
static char *const *arguments;
static atomic_bool progress_shown;
static _Thread_local report_context *context;

static bool has_secret(const char *word) {
    char copy[MAX_MESSAGE];

    snprintf(copy, sizeof copy, "%s", word);
    fwr_redact(copy, sizeof copy, true);
    return strncmp(copy, word, sizeof copy - 1) != 0;
}

/* fwr_redact() ends a URL at white space, but a typed one may have spaces in any part. */
static void escape_spaces_in_urls(char *text) {
    for (char *const *word = arguments; word && *word; word++) {
        const char *url = has_secret(*word) ? strpbrk(*word, ":/") : NULL;

        for (char *at = text; url && (at = strstr(at, url)); at++) {
            for (size_t i = 0; url[i]; i++)
                at[i] = isspace((unsigned char)at[i]) ? '+' : at[i];
        }
    }
}

/* A message may have line breaks of its own, but none from a name that it quotes. */
static void flatten_arguments(char *text) {
    for (char *const *word = arguments; word && *word; word++) {
        char name[MAX_MESSAGE];

        snprintf(name, sizeof name, "%s", *word);
        fwr_make_printable(name, true);
        if (!strpbrk(name, "\n\t"))
            continue;
        for (char *at = text; (at = strstr(at, name)); at++) {
            for (size_t i = 0; name[i]; i++)
                at[i] = strchr("\n\t", name[i]) ? '?' : name[i];
        }
    }
}

static void print(const report_context *about, const char *prefix, const char *message) {
    const bool named =
        !about || !about->file || strstr(message, about->file) || strstr(message, about->output);
    char text[MAX_MESSAGE];

    snprintf(text, sizeof text, "%s%s%s%s", prefix, named ? "" : about->file, named ? "" : ": ",
             message);
    escape_spaces_in_urls(text);
    fwr_redact(text, sizeof text, false);
    fwr_make_printable(text, !about || !about->one_line);
    flatten_arguments(text);
    fprintf(stderr, "%sframeweir: %s\n", progress_shown ? ERASE_LINE : "", text);
}

void report(const char *format, ...) {
    char text[MAX_MESSAGE];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    if (context)
        snprintf(context->message, sizeof context->message, "%.*s",
                 (int)sizeof context->message - 1, text);
    print(context, "", text);
}

exit_status report_exit_status(fwr_status failure) {
    if (failure == FWR_ERR_DEADLOCK)
        return EXIT_DEADLOCK;
    return failure == FWR_ERR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

exit_status report_status(fwr_status status, const char *message) {
    if (status == FWR_OK)
        return EXIT_DONE;

    report("%s", message);
    if (context)
        context->status = status;
    return report_exit_status(status);
}

exit_status report_call(fwr_status status) {
    return report_status(status, fwr_last_error());
}

void report_set_words(char *const *words) {
    arguments = words;
}

void report_set_context(report_context *about) {
    context = about;
}

void report_set_verb(const char *verb) {
    current_verb = verb;
}

void report_where_help_is(void) {
    if (context && context->file)
        return;
    fprintf(stderr, "See 'frameweir %s%s--help'.\n", current_verb ? current_verb : "",
            current_verb ? " " : "");
}

static void write_everything(void *user, fwr_log_level level, const char *line) {
    print(user, level == FWR_LOG_WARNING ? "warning: " : "", line);
}

static void write_notices(void *user, fwr_log_level level, const char *line) {
    if (level <= FWR_LOG_NOTICE)
        write_everything(user, level, line);
}

fwr_log report_log(bool verbose) {
    return (fwr_log){.write = verbose ? write_everything : write_notices, .user = context};
}

static void print_time_left(char *text, size_t size, double seconds) {
    const long long s = llround(fmin(seconds, 1e9));

    snprintf(text, size, ", %lld:%02lld:%02lld left", s / 3600, s / 60 % 60, s % 60);
}

void report_progress(int64_t frames, int64_t total, double seconds) {
    if (!fwr_is_ansi_terminal(stderr))
        return;

    const double rate = seconds > 0 ? (double)frames / seconds : 0;
    char of[32] = "", left[48] = "";

    /* The total is an estimate, which the count may pass. */
    if (total > 0 && frames <= total) {
        snprintf(of, sizeof of, " of %lld", (long long)total);
        if (rate > 0)
            print_time_left(left, sizeof left, (double)(total - frames) / rate);
    }
    progress_shown = true;
    fprintf(stderr, ERASE_LINE "%lld%s frames, %.1f frames/s%s", (long long)frames, of, rate, left);
}

void report_batch_progress(const fwr_batch_info *batch, double seconds) {
    char failed[32] = "", left[48] = "";

    if (!fwr_is_ansi_terminal(stderr) || seconds <= 0)
        return;
    if (batch->failed)
        snprintf(failed, sizeof failed, " (%d failed)", batch->failed);
    if (batch->progress > 0)
        print_time_left(left, sizeof left, seconds * (1 - batch->progress) / batch->progress);
    progress_shown = true;
    fprintf(stderr, ERASE_LINE "%d of %d recordings%s, %.0f%%, %.1f frames/s%s",
            batch->written + batch->skipped + batch->failed, batch->recordings, failed,
            floor(100 * batch->progress), (double)batch->frames / seconds, left);
}

void report_progress_end(void) {
    if (atomic_exchange(&progress_shown, false))
        fputs(ERASE_LINE, stderr);
}
