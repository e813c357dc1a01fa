/* Writes Hugin's .pto files. */
#ifndef FWR_RIG_PTO_WRITE_H
#define FWR_RIG_PTO_WRITE_H

#include "base/bytes.h"
#include "rig/rig.h"

/* Appends the rig to `text`, with `names` for its lenses' files; a name may be NULL. */
void fwr_pto_write(const fwr_rig *rig, char *const *names, const fwr_log *log, fwr_bytes *text);

#endif
