/* Parses a .cube file: keywords, then the entries of the 1D table, then those of the 3D one. */
#include "stages/lut/cube.h"

#include "base/error.h"
#include "base/os/c_locale.h"
#include "base/os/text_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_FILE_SIZE (INT64_C(1) << 30) /* bytes; the largest table takes about half of it */
#define MAX_VALUE 1e9F                   /* far from overflowing when it is scaled */

enum {
    MAX_LINE = 4096
};

typedef struct parser {
    const char *path;
    FILE *file;
    int64_t bytes;
    int line;
    char text[MAX_LINE];

    fwr_lut *lut;
    bool has_domain;
    fwr_lut_table domain; /* of DOMAIN_MIN and DOMAIN_MAX, which belong to the first table */
    size_t entries;       /* read so far, of both tables */
} parser;

static fwr_status refuse(const parser *p, const char *problem) {
    return fwr_fail(FWR_ERR_INPUT, "%s, line %d: %s; export the LUT again as a .cube file", p->path,
                    p->line, problem);
}

static size_t expected_entries(const fwr_lut *lut) {
    return (size_t)lut->curves.size + fwr_lut_cube_entries(lut->cube.size);
}

/* Without its comment and its end, which is LF, CRLF or CR. FWR_END after the last. */
static fwr_status read_line(parser *p) {
    size_t length = 0;
    bool comment = false;
    int c = getc(p->file);

    if (c == EOF && !ferror(p->file))
        return FWR_END;

    for (p->line++; ++p->bytes <= MAX_FILE_SIZE && c != EOF && c != '\n' && c != '\r';
         c = getc(p->file)) {
        if (c == '\0' || length == MAX_LINE - 1)
            return refuse(p, "this is not ASCII or UTF-8 text in short lines");
        comment |= c == '#';
        if (!comment)
            p->text[length++] = (char)c;
    }
    p->text[length] = '\0';

    if (p->bytes > MAX_FILE_SIZE)
        return refuse(p, "the file is larger than 1 GiB");
    if (ferror(p->file))
        return fwr_fail(FWR_ERR_INPUT, "cannot read %s; name a .cube file", p->path);
    if (c == '\r' && (c = getc(p->file)) != '\n' && c != EOF)
        ungetc(c, p->file);
    return FWR_OK;
}

/* Whether the text is exactly `count` numbers. */
static bool scan_numbers(const char *text, int count, float *values) {
    for (int i = 0; i < count; i++) {
        char *end;

        values[i] = strtof(text, &end);
        if (end == text || !strchr(BLANKS, *end) || !(fabsf(values[i]) <= MAX_VALUE))
            return false;
        text = end;
    }
    return text[strspn(text, BLANKS)] == '\0';
}

static fwr_status read_size(parser *p, const char *text, int limit, fwr_lut_table *table) {
    char problem[64];
    float size;

    if (table->size)
        return refuse(p, "the size is given twice");
    if (!scan_numbers(text, 1, &size) || size != floorf(size) || size < 2 || size > (float)limit) {
        snprintf(problem, sizeof problem, "the size must be a whole number from 2 to %d", limit);
        return refuse(p, problem);
    }
    table->size = (int)size;

    const size_t entries =
        table == &p->lut->cube ? fwr_lut_cube_entries(table->size) : (size_t)table->size;
    table->rgb = malloc(3 * entries * sizeof(float));
    return table->rgb ? FWR_OK : fwr_out_of_memory();
}

static fwr_status read_range(parser *p, const char *text, fwr_lut_table *table) {
    float range[2];

    if (!scan_numbers(text, 2, range))
        return refuse(p, "an input range must be two numbers");
    for (int c = 0; c < 3; c++) {
        table->min[c] = range[0];
        table->max[c] = range[1];
    }
    return FWR_OK;
}

static fwr_status read_domain(parser *p, const char *text, float bound[3]) {
    p->has_domain = true;
    return scan_numbers(text, 3, bound) ? FWR_OK : refuse(p, "a domain must be three numbers");
}

/* `rest` follows the keyword. */
static fwr_status read_keyword(parser *p, const char *keyword, const char *rest) {
    if (!strcasecmp(keyword, "TITLE"))
        return FWR_OK;
    if (p->entries)
        return refuse(p, "an entry must be three numbers, and keywords must precede the entries");

    if (!strcasecmp(keyword, "LUT_1D_SIZE"))
        return read_size(p, rest, FWR_LUT_MAX_1D, &p->lut->curves);
    if (!strcasecmp(keyword, "LUT_3D_SIZE"))
        return read_size(p, rest, FWR_LUT_MAX_3D, &p->lut->cube);
    if (!strcasecmp(keyword, "LUT_1D_INPUT_RANGE"))
        return read_range(p, rest, &p->lut->curves);
    if (!strcasecmp(keyword, "LUT_3D_INPUT_RANGE"))
        return read_range(p, rest, &p->lut->cube);
    if (!strcasecmp(keyword, "DOMAIN_MIN"))
        return read_domain(p, rest, p->domain.min);
    if (!strcasecmp(keyword, "DOMAIN_MAX"))
        return read_domain(p, rest, p->domain.max);
    if (!strcasecmp(keyword, "LUT_IN_VIDEO_RANGE") || !strcasecmp(keyword, "LUT_OUT_VIDEO_RANGE"))
        return refuse(p, "the table is for video levels, and only full-range ones can be applied");
    return refuse(p, "this is no keyword of the format");
}

/* Once the keywords are over. */
static fwr_status settle_domains(parser *p) {
    fwr_lut *lut = p->lut;
    fwr_lut_table *first = lut->curves.size ? &lut->curves : &lut->cube;

    if (!first->size)
        return refuse(p, "LUT_3D_SIZE or LUT_1D_SIZE must precede the entries");
    if (p->has_domain) {
        memcpy(first->min, p->domain.min, sizeof first->min);
        memcpy(first->max, p->domain.max, sizeof first->max);
    }
    for (int c = 0; c < 3; c++) {
        if (lut->curves.max[c] - lut->curves.min[c] < 1 / MAX_VALUE ||
            lut->cube.max[c] - lut->cube.min[c] < 1 / MAX_VALUE)
            return refuse(p, "the domain that precedes this line does not end above its start");
    }
    return FWR_OK;
}

static fwr_status read_entry(parser *p, const char *text) {
    const size_t in_curves = (size_t)p->lut->curves.size;

    if (!p->entries)
        FWR_TRY(settle_domains(p));
    if (p->entries == expected_entries(p->lut))
        return refuse(p, "there are more entries than the size allows");

    float *entry = p->entries < in_curves ? p->lut->curves.rgb + 3 * p->entries
                                          : p->lut->cube.rgb + 3 * (p->entries - in_curves);
    p->entries++;
    return scan_numbers(text, 3, entry)
               ? FWR_OK
               : refuse(p, "an entry must be three numbers, written with a decimal point");
}

static fwr_status parse_line(parser *p) {
    char *text = p->text;

    if (p->line == 1 && !strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, BLANKS);
    if (!*text)
        return FWR_OK;
    if (strchr("0123456789+-.", *text))
        return read_entry(p, text);

    char *rest = text + strcspn(text, BLANKS);
    if (*rest)
        *rest++ = '\0';
    return read_keyword(p, text, rest);
}

static fwr_status parse(parser *p) {
    fwr_status status;

    while ((status = read_line(p)) == FWR_OK)
        FWR_TRY(parse_line(p));
    if (status != FWR_END)
        return status;

    if (!expected_entries(p->lut))
        return fwr_fail(FWR_ERR_INPUT, "%s has no LUT_3D_SIZE or LUT_1D_SIZE; name a .cube file",
                        p->path);
    if (p->entries < expected_entries(p->lut))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s ends at line %d, after %zu of its %zu entries; copy or export it again",
                        p->path, p->line, p->entries, expected_entries(p->lut));
    return FWR_OK;
}

fwr_status fwr_cube_read(const char *path, fwr_lut *lut) {
    const fwr_lut_table unit = {.max = {1, 1, 1}};
    parser p = {.path = path, .file = fwr_text_file_open(path), .lut = lut, .domain = unit};

    if (!p.file)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; name a .cube file", path,
                        fwr_os_error_text(fwr_os_last_error()));
    lut->curves = lut->cube = unit;

    fwr_c_locale_enter();
    const fwr_status status = parse(&p);
    fwr_c_locale_leave();
    fclose(p.file);
    return status;
}
