/* Names as JSON text. */
#ifndef FWR_PIPELINE_REPORT_JSON_H
#define FWR_PIPELINE_REPORT_JSON_H

#include <jansson.h>

/* File names need not be UTF-8, but JSON must be: other bytes become "?", as control characters do.
 */
json_t *fwr_json_name(const char *name);

#endif
