/* Where the flat views of a sphere look, and what they are called. */
#ifndef FWR_API_VIEWS_LAYOUT_H
#define FWR_API_VIEWS_LAYOUT_H

#include <frameweir/views.h>

/* The first view looks straight ahead, and none is rolled. */
typedef struct fwr_view_layout {
    int count;
    fwr_view views[FWR_MAX_VIEWS];
    char names[FWR_MAX_VIEWS][16];
} fwr_view_layout;

/* `count` is up to FWR_MAX_VIEWS, or 0 for a cube. */
void fwr_view_layout_make(int count, double fov, fwr_view_layout *layout);

#endif
