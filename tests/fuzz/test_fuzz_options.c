/* Any command line is read, or refused as wrong usage with a message. One that is read is
 * also read with its values after equals signs. An input has a word on each line.
 *
 * The verbs themselves are called, so every option that they have is reached. The linker puts the
 * functions below in place of the command's own, and a verb ends once its options are read: no file
 * or URL that an input names is ever opened. */
#include "target.h"

#include "../../cli/filter.h"
#include "../../cli/verbs.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_WORDS = 256,
    MAX_OPTIONS = 256,
};

static const struct verb {
    const char *name;
    exit_status (*run)(char **words);
} verbs[] = {
    {"stitch", verb_stitch},
    {"run", verb_run},
    {"calibrate", verb_calibrate},
    {"check", verb_check},
    {"join", verb_join},
    {"info", verb_info},
    {0},
};

const char *const fuzz_samples[] = {
    "stitch\n--dual-fisheye\n193\na.mp4\nb.mp4\n--offset\n2=-0:12.5\n--sync\naudio\n-o\nc.mp4",
    "stitch\n--rig=r.pto\n--size\n3840x1920\n--yaw\n-12.5\n--fov\n100\n--blend\nfeather",
    "stitch\n--device\ncuda:1\n--memory\n1.5G\n--copy-engines\n1\n--codec-option\ncrf=20",
    "run\na\n--filter\nscale=1280x-1\n--filter\ncrop=64:48:2:0\n--filter\nrotate=270",
    "run\n-\n--filter\nstitch=200:yaw=90:size=64x32\n--frame-rate\n30000/1001",
    "run\n--filter\nkernel=a:b.cu:scratch=64K:pure=yes:format=nv12\n--filter\nflip=v",
    "run\n--filter\nstitch=r.pto:fov=90\n--frame-rate\n29.97\n--\n--filter",
    "run\na\n--then\nb\n--live\n--timeout\nnever\n--max-delay\n0.2\n--input-option\nk=v",
    "run\n-o\na\n-o\nb\n--drop\n2=newest\n--output-size\n2=64x32\n--format-option\n1=k=v",
    "stitch\na\n--nadir\nl:o.png:20\n--views\ncube\n--keyframes\nk.csv\n-o\ns/%d.jpg",
    "run\na\n--filter\noverlay=l.png:x=-2:anchor=center:size=-1x9:opacity=0.5\n-o\nb",
    "calibrate\n--start\n0:01:30.5\n--duration\n2\n--overwrite\n-o\n-",
    "check\n--json\nr.json\n--hang-after\n1:30\n--\n./absent\n--json",
    "run\na\n--part\n2/3\n-o\nb",
    "join\na\nb\n--format\nmkv\n-o\nc",
    "info\n--json\nclip.mp4",
    NULL};

/* What the last verb did. */
static struct outcome {
    bool reached;
    exit_status status;
    int messages;
} seen;

/* Of all verbs, as they were shown to options_read(). */
static const option *known[MAX_OPTIONS];
static int known_count;

/* A bit for each verb that has the option, since two verbs may mean different ones by a name. */
static unsigned verbs_of_known[MAX_OPTIONS], running_verb;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
exit_status __real_options_read(option_group *groups, char **words, word_list *operands);
exit_status __wrap_options_read(option_group *groups, char **words, word_list *operands);
bool __wrap_options_ask_for_help(char **words);
exit_status __wrap_invocation_will_read(invocation *inv, const char *path);
fwr_status __wrap_fwr_rig_load(const char *path, const fwr_log *log, fwr_rig **rig);
void __wrap_report(const char *format, ...) __attribute__((format(printf, 1, 2)));
void __wrap_report_where_help_is(void);

static void remember_option(const option *o) {
    int i = 0;

    while (i < known_count && known[i] != o)
        i++;
    if (i == MAX_OPTIONS)
        fuzz_fail("the verbs have more options than MAX_OPTIONS");
    known_count += i == known_count;
    known[i] = o;
    verbs_of_known[i] |= running_verb;
}

static exit_status read_filters(const word_list *descriptions) {
    for (int i = 0; i < descriptions->count; i++) {
        filter f = {0};
        const exit_status status = filter_read(&f, descriptions->items[i], &(invocation){0});

        filter_free(&f);
        TRY(status);
    }
    return EXIT_DONE;
}

exit_status __wrap_options_read(option_group *groups, char **words, word_list *operands) {
    seen.reached = true;
    seen.status = __real_options_read(groups, words, operands);
    for (; groups->options; groups++) {
        for (const option *o = groups->options; o->name; o++) {
            remember_option(o);
            if (seen.status == EXIT_DONE && strcmp(o->name, "filter") == 0)
                seen.status = read_filters((word_list *)((char *)groups->settings + o->offset));
        }
    }
    if (seen.status == EXIT_DONE ? seen.messages != 0
                                 : seen.status != EXIT_USAGE || seen.messages != 1)
        fuzz_fail("the status is %d, with %d messages", seen.status, seen.messages);
    return EXIT_USAGE;
}

bool __wrap_options_ask_for_help(char **words) {
    (void)words;
    return false;
}

exit_status __wrap_invocation_will_read(invocation *inv, const char *path) {
    (void)inv;
    (void)path;
    return EXIT_DONE;
}

fwr_status __wrap_fwr_rig_load(const char *path, const fwr_log *log, fwr_rig **rig) {
    (void)path;
    return fwr_rig_parse("p w2 h1 v360\ni w2 h2 f2 v190", log, rig);
}

/* The text is made, so that a sanitizer sees its arguments used. */
void __wrap_report(const char *format, ...) {
    char text[256];
    va_list args;

    va_start(args, format);
    seen.messages += vsnprintf(text, sizeof text, format, args) > 0;
    va_end(args);
}

void __wrap_report_where_help_is(void) {
}
/* NOLINTEND(bugprone-reserved-identifier) */

static exit_status run_verb(const struct verb *verb, char **words) {
    seen = (struct outcome){0};
    running_verb = 1U << (verb - verbs);
    verb->run(words);
    if (!seen.reached)
        fuzz_fail("%s does not begin with options_read()", verb->name);
    return seen.status;
}

/* Also proves, on no words at all, that each verb stops where it should. */
static void collect_options(void) {
    static bool collected;

    for (const struct verb *verb = verbs; !collected && verb->name; verb++)
        run_verb(verb, (char *[]){NULL});
    collected = true;
}

const char *fuzz_word(uint64_t *random) {
    static const char *const values[] = {"",       "1",     "2=1",    "1/2",         "90",
                                         "64x32",  "1:30",  "1G",     "auto",        "off",
                                         "cpu",    "a=b",   "none",   "--",          "-o",
                                         ":",      ",flip", ":size=", "cubic",       "%s%n",
                                         "\xff",   "x",     "rotate", "format=p010", "cubemap",
                                         "oldest", NULL};
    static char word[128];

    collect_options();

    const option *o = known[test_random(random) % (uint32_t)known_count];
    const char *value = fuzz_pick(values, random);
    if (test_random(random) % 4 == 0)
        return value;
    snprintf(word, sizeof word, "\n--%s%s%s", o->name, o->read ? "\n" : "", o->read ? value : "");
    return word;
}

static bool takes_value(const char *word) {
    for (int i = 0; i < known_count; i++)
        if ((verbs_of_known[i] & running_verb) && known[i]->read && strncmp(word, "--", 2) == 0 &&
            strcmp(word + 2, known[i]->name) == 0)
            return true;
    return false;
}

/* Turns "--name", "VALUE" into "--name=VALUE". The words lie one after another in memory. */
static void join_values(char **words) {
    char **joined = words;

    for (; *words; words++) {
        char *word = *words;

        *joined++ = word;
        if (takes_value(word) && words[1]) {
            word[strlen(word)] = '=';
            words++;
        }
    }
    *joined = NULL;
}

bool fuzz_try(const char *text, size_t size) {
    char *copy = strndup(text, size), *rest = copy, *words[MAX_WORDS + 1] = {0};
    const char *name = strsep(&rest, "\n");
    const struct verb *verb = verbs;

    collect_options();
    while (verb[1].name && name && strcmp(verb->name, name) != 0)
        verb++;
    for (int i = 0; rest && i < MAX_WORDS; i++)
        words[i] = strsep(&rest, "\n");

    const bool accepted = run_verb(verb, words) == EXIT_DONE;
    join_values(words);
    if (accepted && run_verb(verb, words) != EXIT_DONE)
        fuzz_fail("it is refused once its values follow equals signs");
    free(copy);
    return accepted;
}
