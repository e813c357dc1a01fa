/* Splits a .pto line into fields, and parses their values. */
#include "rig/pto/line.h"

#include "base/decimal/decimal.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

void fwr_pto_set_error(const char *source, int line, const char *format, ...) {
    char text[FWR_MESSAGE_SIZE];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fwr_set_error("%s, line %d: %s", source, line, text);
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* Text from a web page or a word processor looks right, so the message must say what is wrong. */
static const char *typography_hint(const char *text) {
    return is_ascii(text) ? "" : " (it has a typographic space, dash or quote)";
}

/* The name of the field that `word` is, or NULL for an unknown one. A word of nothing but letters
 * counts as the longest name that begins it, so that "ynan" is a broken yaw. */
static const char *name_of(const char *word, const char *const *names) {
    const size_t letters = strspn(word, LETTERS);
    const char *best = NULL;

    for (; *names; names++) {
        const size_t length = strlen(*names);
        const bool unquoted_file = strcmp(*names, "n") == 0;

        if (strncmp(word, *names, length) != 0)
            continue;
        if (length == letters)
            return *names;
        if ((!word[letters] || unquoted_file) && (!best || length > strlen(best)))
            best = *names;
    }
    return best;
}

static fwr_status add_field(fwr_pto_line *line, const char *word, const char *const *names) {
    if (strspn(word, LETTERS) == 0)
        return fwr_pto_fail(line,
                            "'%.40s' belongs to no field%s; write each name and its value with no "
                            "space, as in y180",
                            word, typography_hint(word));

    const char *name = name_of(word, names);
    /* Behind a typographic space, the next field would be skipped with this one. */
    if (!name && !strchr(word, '"') && !is_ascii(word))
        return fwr_pto_fail(line, "'%.40s' is not a field%s; type it again", word,
                            typography_hint(word));
    if (!name)
        return FWR_OK;
    if (fwr_pto_field(line, name))
        return fwr_pto_fail(line, "the field %s is given twice; keep one", name);
    line->fields[line->count].name = name;
    line->fields[line->count++].value = word + strlen(name);
    return FWR_OK;
}

fwr_status fwr_pto_split(fwr_pto_line *line, char *text, const char *const *names) {
    line->count = 0;
    for (;;) {
        char *word = text + strspn(text, " \t");
        if (!*word || *word == '#')
            return FWR_OK;

        text = word + strcspn(word, " \t\"");
        while (*text == '"') {
            text = strchr(text + 1, '"');
            if (!text)
                return fwr_pto_fail(line, "'%.40s' has no closing quote; add one", word);
            text += 1 + strcspn(text + 1, " \t\"");
        }
        if (*text)
            *text++ = '\0';
        FWR_TRY(add_field(line, word, names));
    }
}

const char *fwr_pto_field(const fwr_pto_line *line, const char *name) {
    for (int i = 0; i < line->count; i++)
        if (strcmp(line->fields[i].name, name) == 0)
            return line->fields[i].value;
    return NULL;
}

fwr_status fwr_pto_require(const fwr_pto_line *line, const char *name, const char *meaning) {
    if (fwr_pto_field(line, name))
        return FWR_OK;
    return fwr_pto_fail(line,
                        "the field %s (%s) is missing; add it, or save the rig in Hugin again",
                        name, meaning);
}

const char *fwr_pto_read_number(const char *text, double *value) {
    const char *end = fwr_decimal_read(text, value);

    return end && fabs(*value) <= FWR_PTO_MAX_VALUE ? end : NULL;
}

fwr_status fwr_pto_number(const fwr_pto_line *line, const char *name, double *value) {
    const char *text = fwr_pto_field(line, name);
    if (!text)
        return FWR_OK;

    const char *end = fwr_decimal_read(text, value);
    if (!*text)
        return fwr_pto_fail(line, "the field %s has no value; write it with no space, as in %s1",
                            name, name);
    if (end && *end == ',')
        return fwr_pto_fail(line,
                            "'%s%.40s' has a comma; write a decimal point, and no thousands "
                            "separator",
                            name, text);
    if (!end || *end)
        return fwr_pto_fail(line, "'%s%.40s' is not a number%s; write one as in %s1.5", name, text,
                            typography_hint(text), name);
    if (fabs(*value) > FWR_PTO_MAX_VALUE)
        return fwr_pto_fail(line,
                            "'%s%.40s' is beyond the limit of a million; correct it, or reset it "
                            "in Hugin and optimise again",
                            name, text);
    return FWR_OK;
}

fwr_status fwr_pto_integer(const fwr_pto_line *line, const char *name, int low, int high,
                           int *value) {
    const char *text = fwr_pto_field(line, name);
    double number;

    if (!text)
        return FWR_OK;

    const char *end = fwr_decimal_read(text, &number);
    if (!end || *end || number != floor(number) || number < low || number > high)
        return fwr_pto_fail(line, "'%s%.40s' must be a whole number from %d to %d%s; correct it",
                            name, text, low, high, typography_hint(text));
    *value = (int)number;
    return FWR_OK;
}

fwr_status fwr_pto_quoted(const fwr_pto_line *line, const char *name, const char **text,
                          size_t *length) {
    const char *value = fwr_pto_field(line, name);
    if (!value)
        return FWR_OK;

    const char *close = *value == '"' ? strchr(value + 1, '"') : NULL;
    if (!close || close[1])
        return fwr_pto_fail(
            line, "'%s%.40s' is not quoted; use one pair of straight quotes, as in %s\"...\"", name,
            value, name);
    *text = value + 1;
    *length = (size_t)(close - *text);
    return FWR_OK;
}
