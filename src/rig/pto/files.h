/* Finds the files that a rig names. */
#ifndef FWR_RIG_PTO_FILES_H
#define FWR_RIG_PTO_FILES_H

#include "rig/rig.h"

/* Sets each lens's `path` from its `file`. */
fwr_status fwr_pto_find_files(fwr_rig *rig);

#endif
