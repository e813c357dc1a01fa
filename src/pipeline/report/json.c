/* Converts names to JSON strings. */
#include "pipeline/report/json.h"

#include <frameweir/address.h>

#include <stdlib.h>
#include <string.h>

/* JSON escapes neither DEL nor C1, and statistics may go to a terminal. */
json_t *fwr_json_name(const char *name) {
    char *printable = strdup(name);

    if (!printable)
        return NULL;
    fwr_make_printable(printable, true);

    json_t *text = json_string(printable);
    free(printable);
    return text;
}
