/* Parses the k lines of a .pto file, which are its masks. */
#ifndef FWR_RIG_PTO_MASK_H
#define FWR_RIG_PTO_MASK_H

#include "rig/pto/parser.h"

/* `text` follows the line's letter, and is modified. The mask is kept in `reader`. */
fwr_status fwr_pto_read_mask(fwr_pto_reader *reader, char *text);

/* Gives the rig its masks, once every line is read. */
fwr_status fwr_pto_apply_masks(fwr_pto_reader *reader);

#endif
