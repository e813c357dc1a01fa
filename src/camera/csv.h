/* Splits text into lines and cells, as loggers write it and as spreadsheets save it again. */
#ifndef FWR_CAMERA_CSV_H
#define FWR_CAMERA_CSV_H

#include "camera/source.h"

enum {
    FWR_CSV_MAX_CELLS = 32,
    FWR_CSV_MAX_LINE = 65536, /* bytes */
};

/* Without quotes and the blanks around it. It does not end with a NUL. */
typedef struct fwr_csv_cell {
    const char *text;
    int length;
} fwr_csv_cell;

/* Starts zeroed but for `file`. */
typedef struct fwr_csv {
    const fwr_byte_source *file;
    char separator;    /* the first comma, semicolon or tab after a word; 0 until then */
    char decimal_mark; /* of the first number that has one; 0 until then */

    /* The current line. Its cells are valid until the next, and empty ones at its end are not
     * counted. */
    long long line;
    fwr_csv_cell cells[FWR_CSV_MAX_CELLS];
    int count;
    bool unterminated; /* the file ends in it */
    bool too_long;

    /* The bytes in view, and where the next line begins among them. */
    int64_t view_at;
    const char *view;
    size_t view_size, next;
} fwr_csv;

/* Moves to the next line that has anything in a cell. False at the end, or with `too_long` set. */
bool fwr_csv_next(fwr_csv *csv);

/* Ignores the case of letters. */
bool fwr_csv_is(fwr_csv_cell cell, const char *word);

/* Reads a finite decimal number. The mark may be a comma unless that is the separator, but must be
 * the same throughout the file, since the other one would then group thousands. */
bool fwr_csv_number(fwr_csv *csv, fwr_csv_cell cell, double *value);

#endif
