/* Joins the parts of a job into one file. */
#ifndef FWR_MEDIA_PARTS_JOIN_H
#define FWR_MEDIA_PARTS_JOIN_H

#include <frameweir/parts.h>

/* Implements fwr_join(). `params` has been through FWR_READ_PARAMS(). */
fwr_status fwr_join_parts(const fwr_join_params *params);

#endif
