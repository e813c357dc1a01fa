/* Lays views out as a cube's faces, or in rings. */
#include "api/views/layout.h"

#include "base/arith.h"

#include <stdio.h>

/* With 90° views, eight overlap by half, and more on the horizon would add little. */
#define MAX_IN_ONE_RING 8

/* Degrees. A 90° view then ends just short of the pole, where the sky or the tripod is. */
#define RING_PITCH 40

static const struct {
    const char *name;
    double yaw, pitch;
} faces[] = {{"front", 0, 0},  {"right", 90, 0}, {"back", 180, 0},
             {"left", 270, 0}, {"up", 0, 90},    {"down", 0, -90}};

/* `phase` is in steps from one view to the next. */
static void add_ring(fwr_view_layout *layout, int count, double pitch, double phase, double fov) {
    for (int i = 0; i < count; i++, layout->count++) {
        layout->views[layout->count] = (fwr_view){360 * (i + phase) / count, pitch, 0, fov};
        snprintf(layout->names[layout->count], sizeof *layout->names, "view%02d",
                 layout->count + 1);
    }
}

void fwr_view_layout_make(int count, double fov, fwr_view_layout *layout) {
    const int tilted = count > MAX_IN_ONE_RING ? count / 4 : 0;

    layout->count = 0;
    add_ring(layout, count - 2 * tilted, 0, 0, fov);
    add_ring(layout, tilted, RING_PITCH, 0.5, fov);
    add_ring(layout, tilted, -RING_PITCH, 0, fov);

    for (int i = 0; !count && i < FWR_COUNT(faces); i++, layout->count++) {
        layout->views[i] = (fwr_view){faces[i].yaw, faces[i].pitch, 0, fov};
        snprintf(layout->names[i], sizeof *layout->names, "%s", faces[i].name);
    }
}
