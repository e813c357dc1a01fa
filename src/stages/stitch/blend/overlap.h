/* Where a rig's lenses overlap, as plain data that can be copied to a device.
 *
 * Two lenses that border on each other have a SEAM. Its strip of CELLS has a column for each angle
 * around the line between the lenses' axes, and a row for each LEAD: half of the second lens's
 * margin less the first's, which is about the angle from the middle of the overlap. A strip closes
 * on itself and knows nothing of the picture's projection, so it has no edge and no pole.
 *
 * Each lens also has a MESH of NODES over its image. A node's LINKS say where it lies in the strips
 * and in the images of the lens's neighbours. Angles are radians. */
#ifndef FWR_STAGES_STITCH_BLEND_OVERLAP_H
#define FWR_STAGES_STITCH_BLEND_OVERLAP_H

#include "rig/warp/geometry.h"

#define FWR_SEAM_COLUMNS 512
#define FWR_SEAM_ROWS 32
#define FWR_SEAM_MIDDLE 16 /* the row whose lead is zero */
#define FWR_ROW_LEAD ((float)FWR_RADIANS(0.5))

/* The lead, to either side of a seam, across which fine detail changes lens. */
#define FWR_DETAIL_FADE ((float)FWR_RADIANS(0.6))

#define FWR_MAX_LINKS 6
#define FWR_NO_SEAM (-1)
#define FWR_NO_SLOT (-1)

typedef struct fwr_seam {
    int lens[2];           /* in rising order */
    fwr_rotation to_strip; /* columns run around its z axis */
    /* Cell (column, row) is number row * slot_count + slots[column]. Columns in which the two
     * lenses do not meet have no slot. */
    int slots[FWR_SEAM_COLUMNS];
} fwr_seam;

typedef struct fwr_cell_view {
    fwr_xy place, along, across; /* its middle, and the pixels to the next column and row */
    float rim; /* the shape of a fall-off that the rig omits: 0 on the axis and 1 at the edge */
} fwr_cell_view;

typedef struct fwr_cell {
    fwr_cell_view view[2];
    float room; /* to the nearer edge of what may be read; not above zero for a cell to leave out */
    int16_t seam;
    bool passable; /* the seam may run through it */
} fwr_cell;

typedef struct fwr_link {
    int seam, other; /* the links in use come first */
    float column;
    float lead;   /* of the other lens over the node's own */
    float room;   /* to the edge of what may be read of the other lens */
    fwr_xy place; /* in the other lens */
} fwr_link;

typedef struct fwr_mesh_vertex {
    float rim; /* as in fwr_cell_view */
    int lens;
    float depth; /* 0 wherever a seam may run, and smoothly up to 1 a `reach` further in */
} fwr_mesh_vertex;

typedef struct fwr_mesh {
    int width, height;            /* of the image */
    int left, top, right, bottom; /* the pixels that it covers; the first two are multiples of 16 */
    int shift;                    /* nodes are 1 << shift pixels apart */
    int first, columns, rows;
} fwr_mesh;

typedef struct fwr_overlaps {
    int lens_count, seam_count, slot_count, node_count, graft_count;
    int links_per_node;
    float reach; /* the greatest lead at which two lenses have to do with each other */

    fwr_seam *seams;
    fwr_cell *cells;
    fwr_mesh *meshes;
    fwr_mesh_vertex *nodes;
    fwr_link *links;
    int *grafts; /* the top left nodes of the squares that a seam can give to another lens */
} fwr_overlaps;

#endif
