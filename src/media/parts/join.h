/* Puts the parts of a job together. */
#ifndef FWR_MEDIA_PARTS_JOIN_H
#define FWR_MEDIA_PARTS_JOIN_H

#include <frameweir/parts.h>

/* The body of fwr_join(). `params` is whole. */
fwr_status fwr_join_parts(const fwr_join_params *params);

#endif
