/* Reads delimited text through a moving view. An hour of 1 kHz data has 25 million numbers, so the
 * plain ones are converted here, several times faster than by strtod(). */
#include "camera/csv.h"

#include "base/arith.h"
#include "base/decimal/decimal.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum {
    VIEW_SIZE = 4 * FWR_CSV_MAX_LINE,
    MAX_EXACT_DIGITS = 15, /* a double holds these and their power of ten, so one division rounds */
    MAX_NUMBER_LENGTH = 64,
};

/* Keeps a whole line in view. False at the end of the file. */
static bool advance_view(fwr_csv *csv) {
    const bool sees_end = csv->view && csv->view_at + (int64_t)csv->view_size == csv->file->size;

    if (!sees_end && csv->view_size - csv->next <= FWR_CSV_MAX_LINE + 1) {
        csv->view_at += (int64_t)csv->next;
        csv->view_size = (size_t)FWR_MIN(csv->file->size - csv->view_at, VIEW_SIZE);
        csv->view = (const char *)fwr_view_bytes(csv->file, csv->view_at, csv->view_size);
        csv->next = 0;
        if (csv->view && !csv->view_at && csv->view_size >= 3 &&
            !memcmp(csv->view, BYTE_ORDER_MARK, 3))
            csv->next = 3;
    }
    return csv->view && csv->next < csv->view_size;
}

static bool is_padding(char c) {
    return c == ' ' || c == '"' || c == '\t';
}

static void add_cell(fwr_csv *csv, int index, const char *from, const char *to) {
    while (from < to && is_padding(*from))
        from++;
    while (from < to && is_padding(to[-1]))
        to--;
    if (index < FWR_CSV_MAX_CELLS) {
        csv->cells[index] = (fwr_csv_cell){from, (int)(to - from)};
        csv->count = from < to ? index + 1 : csv->count;
    }
}

/* The first separator on a line with anything before it. */
static char find_separator(const char *at, const char *end) {
    for (const char *first = at; at < end && *at != '\n' && *at != '\r'; at++) {
        if (at > first && (*at == ',' || *at == ';' || *at == '\t'))
            return *at;
    }
    return 0;
}

static void split_line(fwr_csv *csv) {
    const char *const first = csv->view + csv->next, *const view_end = csv->view + csv->view_size;
    const char *const end = first + FWR_MIN(view_end - first, FWR_CSV_MAX_LINE);
    const char *at = first, *cell = first;
    bool quoted = false;
    int index = 0;

    if (!csv->separator)
        csv->separator = find_separator(first, end);
    csv->count = 0;
    for (const char separator = csv->separator; at < end && *at != '\n' && *at != '\r'; at++) {
        quoted ^= *at == '"';
        if (*at == separator && !quoted) {
            add_cell(csv, index++, cell, at);
            cell = at + 1;
        }
    }
    add_cell(csv, index, cell, at);

    csv->line++;
    csv->unterminated = at == view_end;
    csv->too_long = at - first == FWR_CSV_MAX_LINE;
    if (view_end - at >= 2 && at[0] == '\r' && at[1] == '\n')
        at++;
    csv->next = (size_t)(at - csv->view) + !csv->unterminated;
}

bool fwr_csv_next(fwr_csv *csv) {
    while (!csv->too_long && advance_view(csv)) {
        split_line(csv);
        if (csv->count && !csv->too_long)
            return true;
    }
    return false;
}

bool fwr_csv_is(fwr_csv_cell cell, const char *word) {
    if ((size_t)cell.length != strlen(word))
        return false;
    for (int i = 0; i < cell.length; i++) {
        const char c = cell.text[i];

        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != word[i])
            return false;
    }
    return true;
}

static bool is_decimal_mark(fwr_csv *csv, char c) {
    if (!csv->decimal_mark && (c == '.' || (c == ',' && csv->separator != ',')))
        csv->decimal_mark = c;
    return c && c == csv->decimal_mark;
}

static bool read_any_number(fwr_csv *csv, fwr_csv_cell cell, double *value) {
    char text[MAX_NUMBER_LENGTH + 1] = "";

    if (cell.length > MAX_NUMBER_LENGTH)
        return false;
    for (int i = 0; i < cell.length; i++) {
        const bool mark = is_decimal_mark(csv, cell.text[i]);

        if (cell.text[i] == '.' && !mark)
            return false;
        text[i] = (char)(mark ? '.' : cell.text[i]);
    }
    return fwr_decimal_read(text, value) == text + cell.length;
}

bool fwr_csv_number(fwr_csv *csv, fwr_csv_cell cell, double *value) {
    static const double powers[MAX_EXACT_DIGITS + 1] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const bool negative = cell.length > 0 && cell.text[0] == '-';
    int digits = 0, whole_digits = -1;
    int64_t mantissa = 0;

    for (int i = negative; i < cell.length; i++) {
        const char c = cell.text[i];

        if (c >= '0' && c <= '9' && digits < MAX_EXACT_DIGITS) {
            mantissa = mantissa * 10 + (c - '0');
            digits++;
        } else if (whole_digits < 0 && is_decimal_mark(csv, c)) {
            whole_digits = digits;
        } else {
            return read_any_number(csv, cell, value);
        }
    }
    *value = (double)(negative ? -mantissa : mantissa);
    if (whole_digits >= 0)
        *value /= powers[digits - whole_digits];
    return digits > 0;
}
