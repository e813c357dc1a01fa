/* Splits a calibration string, which is numbers joined by underscores: the count of lenses, a block
 * for each, and a tail. Pixels are those of a canvas that has the sensors side by side. */
#include "camera/insta360_calibration.h"

#include "base/arith.h"
#include "base/decimal/decimal.h"

enum {
    MAX_NUMBERS = 64
};

typedef struct layout {
    int version;
    const char *model;
    int block, tail; /* numbers for each lens, and after the last */
    struct {
        const char *name;
        int count;
    } fields[8]; /* the start of a block; the lens's type follows them */
} layout;

/* clang-format off */
static const layout layouts[] = {
    {1, "circle", 6, 3, {{"radius", 1}, {"center", 2}, {"angles", 3}}},
    {2, "polynomial", 16, 1, {{"radius", 1}, {"center", 2}, {"angles", 3}, {"translation", 3},
                              {"polynomial", 4}, {"size", 2}}},
    {3, "unified", 19, 1, {{"xi", 1}, {"focal_length", 2}, {"center", 2}, {"angles", 3},
                           {"translation", 3}, {"radial", 3}, {"tangential", 2}, {"size", 2}}},
    {6, "unified", 27, 1, {{"xi", 1}, {"focal_length", 2}, {"center", 2}, {"angles", 3},
                           {"translation", 3}, {"distortion", 13}, {"size", 2}}},
};
/* clang-format on */

/* Returns how many numbers there are, or 0 if the text is anything else. */
static int split(const char *text, double numbers[MAX_NUMBERS]) {
    for (int count = 0; count < MAX_NUMBERS; text++) {
        text = fwr_decimal_read(text, &numbers[count++]);
        if (!text || *text != '_')
            return text && !*text ? count : 0;
    }
    return 0;
}

static void set_lens(fwr_stored_lens *lens, const layout *l, const double *block,
                     const double *tail) {
    *lens = (fwr_stored_lens){.model = l->model};
    for (int i = 0; i < FWR_COUNT(l->fields) && l->fields[i].name; i++) {
        fwr_stored_lens_add(lens, l->fields[i].name, block, (size_t)l->fields[i].count);
        block += l->fields[i].count;
    }
    if (l->version == 1)
        fwr_stored_lens_add(lens, "size", tail, 2);
}

bool fwr_insta360_read_calibration(fwr_telemetry *t, const char *text, int version) {
    double numbers[MAX_NUMBERS] = {0};
    const int count = split(text, numbers);

    if (count == 0 || (numbers[0] != 1 && numbers[0] != 2))
        return false;

    const int lenses = (int)numbers[0];
    for (const layout *l = layouts; l < layouts + FWR_COUNT(layouts); l++) {
        if (l->version != version || count != 1 + lenses * l->block + l->tail)
            continue;
        for (int i = 0; i < lenses; i++)
            set_lens(&t->lenses[i], l, numbers + 1 + i * l->block, numbers + count - l->tail);
        t->lens_count = lenses;
        return true;
    }
    return false;
}
