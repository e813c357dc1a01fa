/* One line of a .pto file: a letter, then fields of a name and a value with no space between. */
#ifndef FWR_RIG_PTO_LINE_H
#define FWR_RIG_PTO_LINE_H

#include "base/error.h"

#define FWR_PTO_MAX_FIELDS 48

/* No value of a real rig comes near this, and it keeps all arithmetic on them in range. */
#define FWR_PTO_MAX_VALUE 1e6

typedef struct fwr_pto_line {
    const char *source; /* the rig's name, for messages */
    int number;         /* from 1 */
    int count;
    struct {
        const char *name, *value; /* a value keeps its quotes */
    } fields[FWR_PTO_MAX_FIELDS];
} fwr_pto_line;

/* Sets a message that begins with the file and the line. */
void fwr_pto_set_error(const char *source, int line, const char *format, ...) FWR_PRINTF(3);

#define fwr_pto_fail(line, ...) \
    (fwr_pto_set_error((line)->source, (line)->number, __VA_ARGS__), FWR_ERR_INPUT)

/* Splits `text`, which follows the line's letter, into those fields that are among `names`; others
 * are skipped. `names` ends with NULL, and has at most FWR_PTO_MAX_FIELDS. */
fwr_status fwr_pto_split(fwr_pto_line *line, char *text, const char *const *names);

/* NULL if the line lacks the field. */
const char *fwr_pto_field(const fwr_pto_line *line, const char *name);

/* Fails if the line lacks the field. `meaning` describes the field in the message. */
fwr_status fwr_pto_require(const fwr_pto_line *line, const char *name, const char *meaning);

/* Each of these leaves its result alone if the line lacks the field. */
fwr_status fwr_pto_number(const fwr_pto_line *line, const char *name, double *value);
fwr_status fwr_pto_integer(const fwr_pto_line *line, const char *name, int low, int high,
                           int *value);
/* `text` is what stands between the quotes, and is followed by the closing one. */
fwr_status fwr_pto_quoted(const fwr_pto_line *line, const char *name, const char **text,
                          size_t *length);

/* As fwr_decimal_read(), for numbers up to FWR_PTO_MAX_VALUE. */
const char *fwr_pto_read_number(const char *text, double *value);

#endif
