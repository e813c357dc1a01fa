/* Finds the header under any title, and reads the rows below it. Whatever could mean two things is
 * refused with its line. */
#include "camera/keyframes.h"

#include "base/arith.h"
#include "base/decimal/decimal.h"
#include "camera/csv.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define MAX_VALUE 1e9

enum {
    MAX_CELL = 64, /* bytes */
    ABSENT = -1,
};

static const char *const column_names[FWR_KEY_COLUMNS] = {"yaw", "pitch", "roll", "fov", "time"};

/* A comma is the last resort, since it may also be a decimal mark. */
static const char separators[] = ";\t,";

/* A cell's text, in ASCII where that has an equivalent, and with a NUL. */
typedef struct word {
    char text[MAX_CELL + 1];
} word;

/* What the numbers show about a point or a comma. */
typedef struct mark_use {
    bool is_decimal;
    long long doubtful_line; /* of the first number in which it could group thousands; else 0 */
    word doubtful;
} mark_use;

typedef struct parser {
    const char *name;
    const fwr_log *log;
    fwr_csv csv;
    int cell_of[FWR_KEY_COLUMNS];
    int cells; /* that the header has */
    mark_use point, comma;
} parser;

#define FAIL(p, format, ...) \
    fwr_fail(FWR_ERR_INPUT, "%s, line %lld: " format, (p)->name, (p)->csv.line, __VA_ARGS__)

const char *fwr_keyframe_column_name(fwr_keyframe_column column) {
    return column_names[column];
}

static word word_of(fwr_csv_cell cell) {
    /* The minus sign, the en dash, and the no-break space and degree sign, also in Latin-1. */
    static const char *const spellings[][2] = {{"\xE2\x88\x92", "-"}, {"\xE2\x80\x93", "-"},
                                               {"\xC2\xA0", ""},      {"\xA0", ""},
                                               {"\xC2\xB0", "deg"},   {"\xB0", "deg"}};
    word result = {""};
    size_t used = 0;

    for (int at = 0; at < cell.length && used < MAX_CELL; used = strlen(result.text)) {
        const char plain[] = {(char)(cell.text[at] ? cell.text[at] : '?'), '\0'};
        const char *spelled = plain;
        int length = 1;

        for (int i = 0; i < FWR_COUNT(spellings); i++) {
            const int size = (int)strlen(spellings[i][0]);

            if (size <= cell.length - at && !memcmp(cell.text + at, spellings[i][0], (size_t)size))
                spelled = spellings[i][1], length = size;
        }
        snprintf(result.text + used, sizeof result.text - used, "%s", spelled);
        at += length;
    }
    return result;
}

/* A line may end before the cell. */
static word word_at(const parser *p, int index) {
    return index >= 0 && index < p->csv.count ? word_of(p->csv.cells[index]) : (word){""};
}

/* Whether `text` is nothing, or the column's own unit, in brackets or not. */
static bool is_unit(const char *text, fwr_keyframe_column column) {
    static const char *const seconds[] = {"", "s", "sec", "secs", "seconds", "m:s", "mm:ss", NULL};
    static const char *const degrees[] = {"", "deg", "degree", "degrees", NULL};
    const char *start = text + strspn(text, " _([");
    const fwr_csv_cell unit = {start, (int)strcspn(start, " )]")};

    if (start[unit.length + (int)strspn(start + unit.length, " )]")])
        return false;
    for (const char *const *known = column == FWR_KEY_TIME ? seconds : degrees; *known; known++) {
        if (fwr_csv_is(unit, *known))
            return true;
    }
    return false;
}

/* The column that a header's cell begins with, or ABSENT. `*rest` is what follows the name. */
static int column_named(const word *cell, const char **rest) {
    const char *start = cell->text + strspn(cell->text, "# ");
    const fwr_csv_cell name = {start, (int)strcspn(start, " _([")};

    *rest = start + name.length;
    for (int column = 0; column < FWR_KEY_COLUMNS; column++) {
        if (fwr_csv_is(name, column_names[column]))
            return column;
    }
    return ABSENT;
}

static bool is_header(const parser *p) {
    bool has_time = false, has_angle = false;

    for (int i = 0; i < p->csv.count; i++) {
        const word cell = word_at(p, i);
        const char *rest;
        const int column = column_named(&cell, &rest);

        has_time |= column == FWR_KEY_TIME;
        has_angle |= column != FWR_KEY_TIME && column != ABSENT;
    }
    return has_time && has_angle;
}

static fwr_status read_header(parser *p) {
    p->cells = p->csv.count;
    for (int column = 0; column < FWR_KEY_COLUMNS; column++)
        p->cell_of[column] = ABSENT;

    for (int i = 0; i < p->cells; i++) {
        const word cell = word_at(p, i);
        const char *rest;
        const int column = column_named(&cell, &rest);

        if (column == ABSENT) {
            if (cell.text[0])
                fwr_notice(p->log, "%s: ignoring the column '%s'", p->name, cell.text);
            continue;
        }
        if (!is_unit(rest, column))
            return FAIL(p, "the column '%s' must be in %s; convert it, and name it %s", cell.text,
                        column == FWR_KEY_TIME ? "seconds" : "degrees", column_names[column]);
        if (p->cell_of[column] != ABSENT)
            return FAIL(p, "two columns are named %s; remove or rename one", column_names[column]);
        p->cell_of[column] = i;
    }
    return FWR_OK;
}

/* Reads a number with either decimal mark, and returns what follows it; NULL if there is none. */
static const char *scan_number(const char *text, double *value) {
    word copy;

    snprintf(copy.text, sizeof copy.text, "%s", text);
    for (char *comma = copy.text; (comma = strchr(comma, ','));)
        *comma = '.';

    const char *end = fwr_decimal_read(copy.text, value);
    return end && fabs(*value) <= MAX_VALUE ? text + (end - copy.text) : NULL;
}

static bool begins_with_number(const parser *p, int index) {
    const word cell = word_at(p, index);
    double value;

    return scan_number(cell.text, &value) != NULL;
}

static void note_mark(parser *p, const word *cell) {
    const char *digits = cell->text + strspn(cell->text, "+-");
    const size_t whole = strspn(digits, DIGITS);

    if (digits[whole] != '.' && digits[whole] != ',')
        return;

    mark_use *use = digits[whole] == '.' ? &p->point : &p->comma;
    if (whole < 1 || whole > 3 || digits[0] == '0' || strspn(digits + whole + 1, DIGITS) != 3) {
        use->is_decimal = true;
    } else if (!use->doubtful_line) {
        use->doubtful_line = p->csv.line;
        use->doubtful = *cell;
    }
}

/* 1.234 is a fraction if other numbers show that mark to be decimal, or if none shows the other to
 * be and the separator goes with it. */
static fwr_status check_mark(const parser *p, const mark_use *use, const mark_use *other,
                             bool is_usual) {
    if (!use->doubtful_line || use->is_decimal || (is_usual && !other->is_decimal))
        return FWR_OK;
    return fwr_fail(FWR_ERR_INPUT,
                    "%s, line %lld: '%s' may have decimals or a thousands separator; write a "
                    "fourth decimal, or leave the separator out",
                    p->name, use->doubtful_line, use->doubtful.text);
}

/* M:S or H:M:S, where only the seconds have a fraction. */
static bool scan_clock(const char *text, double *seconds) {
    *seconds = 0;
    for (int part = 0; part < 3; part++) {
        const size_t digits = strspn(text, DIGITS);
        double value;
        const char *end = digits ? scan_number(text, &value) : NULL;

        if (!end || (part > 0 && value >= 60))
            return false;
        *seconds = *seconds * 60 + value;
        if (!*end)
            return true;
        if (text[digits] != ':')
            return false;
        text = end + 1;
    }
    return false;
}

static fwr_status read_value(parser *p, fwr_keyframe_column column, double *value) {
    const word cell = word_at(p, p->cell_of[column]);
    const bool is_time = column == FWR_KEY_TIME;

    *value = NAN;
    if (is_time ? strchr(cell.text, ':') && scan_clock(cell.text, value) : !cell.text[0])
        return FWR_OK;

    const char *end = scan_number(cell.text, value);
    if (!end || !is_unit(end, column) || (is_time && *value < 0))
        return FAIL(p, "the %s is '%s'; write %s", column_names[column], cell.text,
                    is_time ? "seconds or [H:]M:S, such as 90.5 or 1:30.5"
                            : "degrees, such as -12.5, or leave it empty");
    note_mark(p, &cell);
    return FWR_OK;
}

static fwr_status read_row(parser *p, fwr_bytes *keyframes) {
    fwr_keyframe key = {.line = p->csv.line};

    for (int i = p->cells; i < p->csv.count; i++) {
        if (begins_with_number(p, i))
            return FAIL(p, "it has %d cells, but there are %d columns; %s", p->csv.count, p->cells,
                        p->csv.separator == ','
                            ? "write decimal points, or separate the cells with semicolons"
                            : "name each column in the header");
    }
    FWR_TRY(read_value(p, FWR_KEY_TIME, &key.values[FWR_KEY_TIME]));
    for (int column = 0; column < FWR_KEY_TIME; column++)
        FWR_TRY(read_value(p, column, &key.values[column]));

    if (keyframes->size) {
        const fwr_keyframe *last = (const fwr_keyframe *)(keyframes->data + keyframes->size) - 1;

        if (key.values[FWR_KEY_TIME] <= last->values[FWR_KEY_TIME])
            return FAIL(p,
                        "its time, %g s, is not after the %g s of line %lld; give each row its "
                        "own time, in rising order",
                        key.values[FWR_KEY_TIME], last->values[FWR_KEY_TIME], last->line);
    }
    fwr_bytes_add(keyframes, &key, sizeof key);
    return fwr_bytes_status(keyframes);
}

/* Without the space it may be a spreadsheet's error, such as #N/A. */
static bool is_comment(const parser *p) {
    const word first = word_at(p, 0);

    return first.text[0] == '#' && (first.text[1] == ' ' || !first.text[1]);
}

static bool is_full_row(const parser *p) {
    for (int i = 0; i < FWR_KEY_COLUMNS; i++) {
        if (!begins_with_number(p, i))
            return false;
    }
    return true;
}

/* Moves to the first line that matches with one of the separators. */
static bool find_line(parser *p, const fwr_byte_source *file, bool (*matches)(const parser *p)) {
    for (const char *separator = separators; *separator; separator++) {
        for (p->csv = (fwr_csv){.file = file, .separator = *separator}; fwr_csv_next(&p->csv);) {
            if (matches(p))
                return true;
        }
    }
    return false;
}

/* With no header, only the first line can say that the rows have all five columns. */
static fwr_status start_table(parser *p, const fwr_byte_source *file, fwr_bytes *keyframes) {
    if (find_line(p, file, is_header))
        return read_header(p);

    fwr_csv first = {.file = file};
    if (!fwr_csv_next(&first))
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; give it a header and a row for each keyframe",
                        p->name);
    if (!find_line(p, file, is_full_row) || p->csv.line != first.line)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s, line %lld: no header is here or below; begin with "
                        "time,yaw,pitch,roll,fov, or with time and some of those",
                        p->name, first.line);

    p->cells = FWR_KEY_COLUMNS;
    for (int column = 0; column < FWR_KEY_COLUMNS; column++)
        p->cell_of[column] = column == FWR_KEY_TIME ? 0 : column + 1;
    return read_row(p, keyframes);
}

static const uint8_t *view_text(void *text, int64_t at, size_t size) {
    (void)size;
    return (const uint8_t *)text + at;
}

fwr_status fwr_keyframes_parse(const char *text, size_t size, const char *name, const fwr_log *log,
                               fwr_bytes *keyframes) {
    const fwr_byte_source file = {view_text, (void *)text, 0, (int64_t)size};
    parser p = {.name = name, .log = log};

    if (memchr(text, '\0', size))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is UTF-16, a workbook or another binary file; save it as CSV in UTF-8",
                        name);

    FWR_TRY(start_table(&p, &file, keyframes));
    while (fwr_csv_next(&p.csv)) {
        if (!is_comment(&p))
            FWR_TRY(read_row(&p, keyframes));
    }
    if (p.csv.too_long)
        return FAIL(&p, "it has more than %d bytes; give each keyframe a line", FWR_CSV_MAX_LINE);
    if (!keyframes->size)
        return fwr_fail(FWR_ERR_INPUT, "%s has no keyframe; add a row under its header", name);

    FWR_TRY(check_mark(&p, &p.point, &p.comma, p.csv.separator != ';'));
    return check_mark(&p, &p.comma, &p.point, p.csv.separator == ';');
}
