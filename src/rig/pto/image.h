/* Parses the p and i lines of a .pto file. `text` follows the line's letter, and is modified. */
#ifndef FWR_RIG_PTO_IMAGE_H
#define FWR_RIG_PTO_IMAGE_H

#include "rig/pto/parser.h"

fwr_status fwr_pto_read_panorama(fwr_pto_reader *reader, char *text);

/* Appends a lens to the rig. */
fwr_status fwr_pto_read_image(fwr_pto_reader *reader, char *text);

#endif
