/* Converts names to JSON strings. */
#include "pipeline/report/json.h"

#include <stdio.h>

json_t *fwr_json_name(const char *name) {
    json_t *text = json_string(name);
    char plain[256];

    if (text)
        return text;
    snprintf(plain, sizeof plain, "%s", name);
    for (char *c = plain; *c; c++)
        *c = (unsigned char)*c < 128 ? *c : '?';
    return json_string(plain);
}
