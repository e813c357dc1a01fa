/* --align: calibrates a dual fisheye on the first frames of the recording that is to be stitched.
 */
#ifndef CLI_ALIGN_H
#define CLI_ALIGN_H

#include "camera.h"

typedef enum alignment {
    ALIGN_AUTO,
    ALIGN_OFF,
} alignment;

value_reader read_alignment; /* alignment */

/* Replaces the panorama's rig with a better one, or says in a line why it stays. */
void align_lenses(const camera *c, panorama *p, const invocation *inv, fwr_port *const *lenses);

#endif
