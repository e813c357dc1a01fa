/* Cuts equi-angular cubemaps, cubemaps and equirectangular pictures into lenses. */
#include "rig/stitched.h"

#include "base/error.h"
#include "rig/lens.h"

#include <frameweir/image.h>

enum {
    FACES = 6,
    MIN_FACE = 2, /* pixels */
    /* The halves of an equirectangular picture each reach this part of its width past its middle,
     * which is more than any filter's margin. */
    HALF_OVERLAP = 32,
};

static fwr_status create(int lenses, int equator, fwr_rig **rig) {
    const int width = FWR_MIN(FWR_ROUND_UP(equator, 4), FWR_MAX_SIDE);

    FWR_TRY(fwr_rig_create(NULL, lenses, rig));
    (*rig)->stitched = true;
    (*rig)->lens_count = lenses;
    (*rig)->panorama = (fwr_panorama){
        .type = FWR_PANORAMA_EQUIRECTANGULAR, .width = width, .height = width / 2, .fov = 360};
    return FWR_OK;
}

/* The first track is left, front and right. The second is down, back and up, with the top of the
 * back face to the right. */
static const struct {
    double yaw, pitch, roll;
} eac_faces[FACES] = {{-90, 0, 0},  {0, 0, 0},     {90, 0, 0},
                      {90, -90, 0}, {180, 0, -90}, {-90, 90, 0}};

/* A track is cut in the middle of each outer face, where the camera's two lenses meet, and a strip
 * is on both sides of the cut. So it has three parts: half a face, two faces' worth, half a face.
 */
fwr_status fwr_rig_of_eac_tracks(int width, int height, fwr_rig **rig) {
    const double strip = (width - 3.0 * height) / 2, cut = (height + strip) / 2;
    const double edges[] = {0, cut, width - cut, width};

    if (strip < 0 || strip > height / 4.0 || height < MIN_FACE)
        return fwr_fail(FWR_ERR_INPUT,
                        "%dx%d is not a row of three cube faces; give the camera's own .360 file",
                        width, height);
    FWR_TRY(create(FACES, 4 * height, rig));

    for (int i = 0; i < FACES; i++) {
        const int part = i % FWR_EAC_LENSES_PER_TRACK;

        (*rig)->lenses[i] = (fwr_lens){.width = width,
                                       .height = height,
                                       .type = FWR_LENS_EQUI_ANGULAR,
                                       .fov = 90.0 * width / height,
                                       .aspect = 1,
                                       .yaw = eac_faces[i].yaw,
                                       .pitch = eac_faces[i].pitch,
                                       .roll = eac_faces[i].roll,
                                       .shift_x = (part - 1) * (height + strip),
                                       .crop = {true, edges[part], edges[part + 1], 0, height},
                                       .photometry = FWR_NEUTRAL_PHOTOMETRY};
    }
    return FWR_OK;
}

fwr_status fwr_rig_of_cubemap(int width, int height, fwr_cube_layout layout, int padding,
                              fwr_rig **rig) {
    static const struct {
        double yaw, pitch;
    } faces[FACES] = {{90, 0}, {-90, 0}, {180, 90}, {180, -90}, {0, 0}, {180, 0}};
    const double across = width / 3.0 - 2 * padding, down = height / 2.0 - 2 * padding;

    if (fmin(across, down) < MIN_FACE)
        return fwr_fail(FWR_ERR_INPUT,
                        "%dx%d has no room for six cube faces with a padding of %d; correct its "
                        "spherical metadata",
                        width, height, padding);
    FWR_TRY(create(FACES, (int)lround(4 * across), rig));

    for (int i = 0; i < FACES; i++) {
        const int column = i % 3, row = i / 3;
        const double x = (column + 0.5) * width / 3, y = (row + 0.5) * height / 2;

        (*rig)->lenses[i] =
            (fwr_lens){.width = width,
                       .height = height,
                       .type = FWR_LENS_RECTILINEAR,
                       .fov = 2 * atan(width / across) / FWR_RADIANS(1),
                       .aspect = down / across,
                       .yaw = layout == FWR_CUBE_V360 && faces[i].pitch != 0 ? 0 : faces[i].yaw,
                       .pitch = faces[i].pitch,
                       .shift_x = x - width / 2.0,
                       .shift_y = y - height / 2.0,
                       .crop = {true, x - across / 2, x + across / 2, y - down / 2, y + down / 2},
                       .photometry = FWR_NEUTRAL_PHOTOMETRY};
    }
    return FWR_OK;
}

/* A lens is not interpolated across its own edges, so a picture that wraps around is two. */
fwr_status fwr_rig_of_equirect(const fwr_equirect_area *area, fwr_rig **rig) {
    const double width = area->width, degrees = 360.0 / area->full_width;
    const bool wraps = area->width >= area->full_width;
    const fwr_lens whole = {.width = area->width,
                            .height = area->height,
                            .type = FWR_LENS_EQUIRECTANGULAR,
                            .fov = wraps ? 360 : width * degrees,
                            .aspect = 2.0 * area->full_height / area->full_width,
                            .yaw = (area->left + width / 2) * degrees - 180,
                            .shift_y = (area->full_height - area->height) / 2.0 - area->top,
                            .photometry = FWR_NEUTRAL_PHOTOMETRY};
    const double reach = width / 2 + ceil(width / HALF_OVERLAP);

    FWR_TRY(create(wraps ? 2 : 1, area->full_width, rig));
    (*rig)->lenses[0] = whole;
    for (int i = 0; wraps && i < 2; i++) {
        fwr_lens *half = &(*rig)->lenses[i];

        *half = whole;
        half->yaw += i ? 90 : -90;
        half->shift_x = (i ? width : -width) / 4;
        half->crop = (fwr_crop){true, i ? width - reach : 0, i ? width : reach, 0, area->height};
    }
    return FWR_OK;
}
