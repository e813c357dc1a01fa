/* Parses a command line against tables of options, and prints them as help. */
#include "options.h"

#include <stdio.h>
#include <string.h>

enum {
    SYNTAX_WIDTH = 26,
    MAX_NAME_LENGTH = 31,
};

bool options_ask_for_help(char **words) {
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            return true;
    return false;
}

void options_print_entry(const char *form, const char *help) {
    for (const char *line = help; *line; form = "") {
        const int length = (int)strcspn(line, "\n");

        printf("  %-*s%.*s\n", SYNTAX_WIDTH, form, length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_option(const option *o) {
    const char letter[] = {'-', o->letter, ',', ' ', '\0'};
    char form[64];

    snprintf(form, sizeof form, "%s--%s %s", o->letter ? letter : "", o->name,
             o->value ? o->value : "");
    options_print_entry(form, o->help);
}

void options_print(const option_group *groups) {
    for (; groups->options; groups++) {
        printf("\n%s:\n", groups->title);
        for (const option *o = groups->options; o->name; o++)
            print_option(o);
    }
}

const option *options_find(const option *options, const char *name, size_t length) {
    for (; options->name; options++)
        if (strlen(options->name) == length && strncmp(options->name, name, length) == 0)
            return options;
    return NULL;
}

exit_status options_set(option_group *group, const option *chosen, const char *label,
                        const char *text) {
    const uint32_t bit = UINT32_C(1) << (chosen - group->options);
    void *target = (char *)group->settings + chosen->offset;

    if (group->recorded) {
        TRY(read_word(label, chosen->name, group->recorded));
        TRY(read_word(label, text && *text ? text : "-", group->recorded));
    }
    if (!chosen->read) {
        *(bool *)target = true;
        return text ? report_usage("%s takes no value; give it alone", label) : EXIT_DONE;
    }
    if (!text)
        return report_usage("%s needs a value: %s %s", label, label, chosen->value);
    if (group->given & bit && !chosen->repeats)
        return report_usage("%s is given twice; keep one", label);
    group->given |= bit;
    return chosen->read(label, text, target);
}

/* The Levenshtein distance between `word` and `name`. */
static int edit_distance(const char *word, size_t length, const char *name) {
    const int columns = (int)strnlen(name, MAX_NAME_LENGTH);
    int row[MAX_NAME_LENGTH + 1];

    for (int j = 0; j <= MAX_NAME_LENGTH; j++)
        row[j] = j;
    for (size_t i = 0; i < length; i++) {
        int diagonal = row[0]++;

        for (int j = 1; j <= columns; j++) {
            const int changed = diagonal + (word[i] != name[j - 1]);
            const int moved = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = changed < moved ? changed : moved;
        }
    }
    return row[columns];
}

static exit_status refuse_option(const option_group *groups, const char *word) {
    const char *name = word + strspn(word, "-"), *nearest = NULL;
    const size_t length = strcspn(name, "=");
    const int shown = (int)strcspn(word, "=");
    int best_distance = length > 4 ? 3 : 2;

    for (; groups->options; groups++) {
        for (const option *o = groups->options; o->name; o++) {
            const bool abbreviated = length > 2 && strncmp(name, o->name, length) == 0;
            const int distance = abbreviated ? 1 : edit_distance(name, length, o->name);

            if (distance < best_distance) {
                best_distance = distance;
                nearest = o->name;
            }
        }
    }
    if (nearest)
        return report_usage("there is no option %.*s; did you mean --%s?", shown, word, nearest);
    return report_usage("there is no option %.*s", shown, word);
}

static const option *match(const option *options, const char *word) {
    if (word[1] == '-')
        return options_find(options, word + 2, strcspn(word + 2, "="));

    for (; options->name; options++)
        if (options->letter == word[1] && !word[2])
            return options;
    return NULL;
}

/* Reads the option at `*words`, and leaves that at the last word that it took. */
static exit_status read_option(option_group *groups, char ***words) {
    const char *word = **words, *next = (*words)[1], *equals = strchr(word, '=');
    const char *text = equals ? equals + 1 : NULL;
    char label[MAX_NAME_LENGTH + 3];

    for (option_group *group = groups; group->options; group++) {
        const option *chosen = match(group->options, word);
        if (!chosen)
            continue;

        /* A value may begin with a dash, as an angle does, but an option is no value. */
        if (chosen->read && !text && next && strncmp(next, "--", 2) != 0 && strcmp(next, "-o") != 0)
            text = *++*words;
        snprintf(label, sizeof label, "%.*s", (int)strcspn(word, "="), word);
        return options_set(group, chosen, label, text);
    }
    return refuse_option(groups, word);
}

exit_status options_read(option_group *groups, char **words, word_list *operands) {
    for (bool ended = false; *words; words++) {
        if (!ended && strcmp(*words, "--") == 0)
            ended = true;
        else if (!ended && (*words)[0] == '-' && (*words)[1])
            TRY(read_option(groups, &words));
        else
            TRY(read_word("an input's name", *words, operands));
    }
    return EXIT_DONE;
}
