/* Reads a .pto file's masks, and reduces Hugin's five types to the two that a rig has. */
#include "rig/pto/mask.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

enum {
    EXCLUDE,
    INCLUDE,
    EXCLUDE_FROM_STACK,
    INCLUDE_IN_STACK,
    EXCLUDE_FROM_LENS,
};

/* Limits of the file, and again of the rig, which has a copy of a mask for each image that it
 * covers. Building a warp takes time in proportion to the points. */
enum {
    MAX_MASKS = 1024,
    MAX_POINTS = 16384,
};

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

/* `text` ends with a quote. */
static fwr_status read_polygon(fwr_pto_reader *reader, const char *text, fwr_mask *polygon) {
    const fwr_pto_line *line = &reader->line;
    int count = 0;

    for (const char *word = skip_blanks(text); *word != '"'; count++)
        word = skip_blanks(word + strcspn(word, " \t\""));
    if (reader->point_count + count / 2 > MAX_POINTS)
        return fwr_pto_fail(line, "the masks have more points than the limit of %d; simplify them",
                            MAX_POINTS);
    reader->point_count += count / 2;

    polygon->points = calloc((size_t)count / 2 + 1, sizeof *polygon->points);
    if (!polygon->points)
        return fwr_out_of_memory();
    polygon->point_count = count / 2;

    for (int i = 0; i < count; i++) {
        const char *word = skip_blanks(text);
        const size_t length = strcspn(word, " \t\"");

        text = fwr_pto_read_number(word, &polygon->points[i / 2][i % 2]);
        if (text != word + length)
            return fwr_pto_fail(line,
                                "'%.*s' in the mask is not a position; write numbers with a "
                                "decimal point, not a comma, and spaces between them",
                                length < 40 ? (int)length : 40, word);
    }
    if (count % 2 || count < 6)
        return fwr_pto_fail(line,
                            "the mask has %d numbers; give an x and a y for each of three or more "
                            "points",
                            count);
    return FWR_OK;
}

fwr_status fwr_pto_read_mask(fwr_pto_reader *reader, char *text) {
    static const char *const fields[] = {"i", "t", "p", NULL};
    fwr_pto_line *line = &reader->line;
    const char *points = "\"";
    size_t length;

    if (reader->mask_count == MAX_MASKS)
        return fwr_pto_fail(line, "the rig has more masks than the limit of %d; merge some",
                            MAX_MASKS);
    if (!reader->masks)
        reader->masks = calloc(MAX_MASKS, sizeof *reader->masks);
    if (!reader->masks)
        return fwr_out_of_memory();

    fwr_pto_mask *mask = &reader->masks[reader->mask_count++];
    mask->line = line->number;

    FWR_TRY(fwr_pto_split(line, text, fields));
    FWR_TRY(fwr_pto_require(line, "i", "the mask's image"));
    FWR_TRY(fwr_pto_integer(line, "i", 0, FWR_RIG_MAX_LENSES - 1, &mask->polygon.lens));
    FWR_TRY(fwr_pto_integer(line, "t", EXCLUDE, EXCLUDE_FROM_LENS, &mask->type));
    FWR_TRY(fwr_pto_require(line, "p", "the mask's points"));
    FWR_TRY(fwr_pto_quoted(line, "p", &points, &length));
    return read_polygon(reader, points, &mask->polygon);
}

static bool mask_applies_to(const fwr_pto_reader *reader, const fwr_pto_mask *mask, int image) {
    const int own = mask->polygon.lens;

    if (mask->type == EXCLUDE_FROM_LENS)
        return reader->lens_group[image] == reader->lens_group[own];
    if (mask->type == EXCLUDE_FROM_STACK)
        return reader->stack_group[image] == reader->stack_group[own];
    return image == own;
}

static bool same_geometry(const fwr_lens *a, const fwr_lens *b) {
    return a->width == b->width && a->height == b->height && a->type == b->type &&
           a->fov == b->fov && a->yaw == b->yaw && a->pitch == b->pitch && a->roll == b->roll &&
           a->shift_x == b->shift_x && a->shift_y == b->shift_y;
}

static bool is_disabled(const fwr_pto_reader *reader, int image) {
    return reader->comment_count == reader->rig->lens_count && reader->disabled[image];
}

static fwr_status add_mask(fwr_pto_reader *reader, const fwr_mask *polygon, int line) {
    reader->line.number = line;
    reader->applied_points += polygon->point_count;
    if (reader->rig->mask_count == MAX_MASKS || reader->applied_points > MAX_POINTS)
        return fwr_pto_fail(&reader->line,
                            "the masks pass the limit of %d, with %d points, once each is counted "
                            "for every image that it covers; simplify them",
                            MAX_MASKS, MAX_POINTS);
    return fwr_rig_add_mask(reader->rig, polygon);
}

static fwr_status apply_mask(fwr_pto_reader *reader, const fwr_pto_mask *mask) {
    fwr_rig *rig = reader->rig;
    const int own = mask->polygon.lens;
    fwr_mask polygon = mask->polygon;

    if (own >= rig->lens_count) {
        reader->line.number = mask->line;
        return fwr_pto_fail(&reader->line,
                            "the mask is for i%d, but the images go from i0 to i%d; correct or "
                            "remove it",
                            own, rig->lens_count - 1);
    }

    /* The rest of a stack shows the same area, so nothing is lost by masking those images too. */
    polygon.include = mask->type == INCLUDE || mask->type == INCLUDE_IN_STACK;
    if (polygon.include && is_disabled(reader, own))
        return FWR_OK;

    for (polygon.lens = 0; polygon.lens < rig->lens_count; polygon.lens++) {
        if (!mask_applies_to(reader, mask, polygon.lens))
            continue;
        if (mask->type == EXCLUDE_FROM_STACK &&
            !same_geometry(&rig->lenses[own], &rig->lenses[polygon.lens]))
            fwr_warn(reader->log,
                     "%s, line %d: the stack's mask covers the same pixels of image %d, although "
                     "that looks elsewhere; give that image a mask of its own",
                     reader->line.source, mask->line, polygon.lens + 1);
        FWR_TRY(add_mask(reader, &polygon, mask->line));
    }
    return FWR_OK;
}

/* The image keeps its index, so that inputs and links are numbered as in the file. */
static fwr_status mask_whole_image(fwr_pto_reader *reader, int image) {
    const fwr_lens *lens = &reader->rig->lenses[image];
    const double w = lens->width, h = lens->height;
    double corners[4][2] = {{-w, -h}, {2 * w, -h}, {2 * w, 2 * h}, {-w, 2 * h}};

    fwr_notice(reader->log, "%s, line %d: image %d is switched off in Hugin, so it is left out",
               reader->line.source, lens->line, image + 1);
    return add_mask(reader, &(fwr_mask){.lens = image, .point_count = 4, .points = corners},
                    lens->line);
}

fwr_status fwr_pto_apply_masks(fwr_pto_reader *reader) {
    for (int i = 0; i < reader->mask_count; i++)
        FWR_TRY(apply_mask(reader, &reader->masks[i]));
    for (int image = 0; image < reader->rig->lens_count; image++)
        if (is_disabled(reader, image))
            FWR_TRY(mask_whole_image(reader, image));
    return FWR_OK;
}
