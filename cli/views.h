/* --views: several flat views of each frame in place of the panorama. */
#ifndef CLI_VIEWS_H
#define CLI_VIEWS_H

#include "panorama.h"

value_reader read_views; /* fwr_views_params, whose size is zero until then */

/* If views were asked for: fails if other options do not go with them, and else hands them to the
 * output, with the panorama's size and field of view. The outputs have been checked. */
exit_status views_take_options(panorama *p, invocation *inv);

#endif
