/* Seeded properties of the .pto parser: any spelling of a rig reads as that rig, and damage gives
 * either a valid rig or a message. FWR_TEST_SEEDS sets how many seeds are tried. */
#include "support/test.h"

#include "rig/rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LENSES = 6,
    VALUES = 11,
    CAPACITY = 8192,
    DEFAULT_SEEDS = 5000,
};

/* What a byte of the undamaged text is part of. */
typedef enum byte_role {
    ROLE_OTHER,
    ROLE_NUMBER,  /* a lens parameter's value, or the image that it is linked to */
    ROLE_COMMENT, /* after the '#' */
} byte_role;

/* What a single edit of a valid rig must lead to, where the edit itself decides that. */
typedef enum damage_effect {
    DAMAGE_UNKNOWN,
    DAMAGE_HARMLESS,
    DAMAGE_FATAL,
    DAMAGE_EFFECTS,
} damage_effect;

static const char *const value_names[VALUES] = {"v", "y", "p", "r", "a", "b",
                                                "c", "d", "e", "g", "t"};

typedef struct sample {
    uint64_t random;
    int lens_count;
    struct sample_lens {
        int width, height, type;
        double values[VALUES];
    } lenses[MAX_LENSES];
    char text[CAPACITY];
    unsigned char roles[CAPACITY]; /* byte_role */
} sample;

static int below(sample *s, int limit) {
    return (int)(test_random(&s->random) % (uint32_t)limit);
}

#define ONE_OF(s, ...) \
    ((const char *[]){ \
        __VA_ARGS__})[below(s, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

static void append(sample *s, const char *text) {
    const size_t used = strlen(s->text);

    snprintf(s->text + used, CAPACITY - used, "%s", text);
}

/* Appends a field or a line, and gives all bytes after its first this role. */
static void append_as(sample *s, const char *text, byte_role role) {
    const size_t used = strlen(s->text);

    append(s, text);
    for (size_t i = used + 1; i < strlen(s->text); i++)
        s->roles[i] = (unsigned char)role;
}

static void write_value(sample *s, int lens, int value, char *field, size_t capacity) {
    double *own = &s->lenses[lens].values[value];
    const char *name = value_names[value];

    /* A linked yaw would bring the pitch and the roll along. */
    if (lens > 0 && *name != 'y' && below(s, 4) == 0) {
        const int target = below(s, lens);

        *own = s->lenses[target].values[value];
        snprintf(field, capacity, "%s=%d", name, target);
        return;
    }

    *own = value == 0 ? 1 + below(s, 178000) / 1000.0 : (below(s, 360000) - 180000) / 997.0;
    if (below(s, 2))
        snprintf(field, capacity, "%s%.17g", name, *own);
    else
        snprintf(field, capacity, "%s%+.16e", name, *own);
}

static void write_image(sample *s, int index) {
    static const int types[] = {0, 2, 3, 4, 8, 10, 20, 21};
    struct sample_lens *lens = &s->lenses[index];
    char fields[VALUES + 6][48];
    int order[VALUES + 6], count = 0;

    lens->width = 1 + below(s, FWR_MAX_SIDE);
    lens->height = 1 + below(s, FWR_MAX_SIDE);
    lens->type = types[below(s, 8)];
    for (; count < VALUES; count++)
        write_value(s, index, count, fields[count], sizeof *fields);
    snprintf(fields[count++], sizeof *fields, "w%d", lens->width);
    snprintf(fields[count++], sizeof *fields, "h%d", lens->height);
    snprintf(fields[count++], sizeof *fields, "f%d", lens->type);
    snprintf(fields[count++], sizeof *fields, "S0,%d,-3,9", lens->width);
    snprintf(fields[count++], sizeof *fields, "n\"%sy5 #%d \u00e9.jpg\"",
             ONE_OF(s, "", "C:\\old\\", "/old/"), index);
    snprintf(fields[count++], sizeof *fields, "%s", ONE_OF(s, "u10", "Tpy4", "Rt0", "X\"a b\""));

    for (int i = 0; i < count; i++) {
        const int other = below(s, i + 1);

        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
    append(s, ONE_OF(s, "i", " i"));
    for (int i = 0; i < count; i++) {
        append(s, ONE_OF(s, " ", " ", "  ", "\t"));
        append_as(s, fields[order[i]], order[i] < VALUES ? ROLE_NUMBER : ROLE_OTHER);
    }
}

static void make_sample(sample *s, int seed) {
    *s = (sample){.random = (uint64_t)seed};
    s->lens_count = 1 + below(s, MAX_LENSES);

    const char *newline = ONE_OF(s, "\n", "\r\n", "\r");
    append(s, ONE_OF(s, "", "\xEF\xBB\xBF"));
    append(s, "p f2 w400 h200 v360 n\"TIFF_m c:LZW\"");
    for (int i = 0; i < s->lens_count; i++) {
        append(s, newline);

        const char *line =
            ONE_OF(s, "", "# i w1 h1", "m i0", "image lines", "k i0 t4 p\"0 0 9 1 3 8.5\"");
        append_as(s, line, line[0] == '#' ? ROLE_COMMENT : ROLE_OTHER);
        append(s, newline);
        write_image(s, i);
    }
    append(s, ONE_OF(s, "", " ", newline));
}

static bool matches(const fwr_rig *rig, const sample *s) {
    bool same = rig->lens_count == s->lens_count;

    for (int i = 0; same && i < s->lens_count; i++) {
        const fwr_lens *l = &rig->lenses[i];
        const struct sample_lens *wanted = &s->lenses[i];
        const double values[VALUES] = {l->fov, l->yaw,     l->pitch,   l->roll,    l->a,      l->b,
                                       l->c,   l->shift_x, l->shift_y, l->shear_x, l->shear_y};
        char file[32];

        snprintf(file, sizeof file, "y5 #%d \u00e9.jpg", i);
        same = l->width == wanted->width && l->height == wanted->height &&
               (int)l->type == wanted->type && l->crop.right == wanted->width &&
               l->line == 3 + 2 * i && strcmp(l->path, file) == 0;
        for (int v = 0; v < VALUES; v++)
            same &= values[v] == wanted->values[v];
    }
    return same;
}

static int seed_count(void) {
    const char *text = getenv("FWR_TEST_SEEDS");

    return text ? (int)strtol(text, NULL, 10) : DEFAULT_SEEDS;
}

static void any_spelling_of_a_rig_reads_as_that_rig(void **state) {
    sample s;

    (void)state;
    for (int seed = 0; seed < seed_count(); seed++) {
        fwr_rig *rig;

        make_sample(&s, seed);
        if (fwr_rig_parse(s.text, NULL, &rig) != FWR_OK)
            fail_msg("seed %d: %s", seed, fwr_last_error());
        else if (!matches(rig, &s))
            fail_msg("seed %d is misread:\n%s", seed, s.text);
        fwr_rig_destroy(rig);
    }
}

/* Replaces a few bytes with something that means much to the parser, or cuts the text short. The
 * result holds only for the first edit of a sample: an edit that stays inside a comment changes
 * nothing, and one that puts into a number what no number has makes the rig invalid. */
static damage_effect damage(sample *s) {
    char rest[CAPACITY];
    const int length = (int)strlen(s->text), at = below(s, length + 1), end = at + below(s, 6);

    snprintf(rest, sizeof rest, "%s", end < length && below(s, 20) ? s->text + end : "");
    s->text[at] = '\0';

    const char *inserted =
        ONE_OF(s, "", "\"", "=", "=9", ",", "-", "e99", "nan", " ", "\n", "\ni ", "\nk ", "0", "\\",
               "/", "\xff", "99999999999", " j=0 ", "\n#-hugin disabled\n");
    append(s, inserted);
    append(s, rest);

    if (s->roles[at] == ROLE_COMMENT && s->roles[end] == ROLE_COMMENT && rest[0] &&
        !strchr(inserted, '\n'))
        return DAMAGE_HARMLESS;
    if (s->roles[at] == ROLE_NUMBER && s->roles[at - 1] == ROLE_NUMBER &&
        strpbrk(inserted, ",/\\\xff"))
        return DAMAGE_FATAL;
    return DAMAGE_UNKNOWN;
}

static bool is_valid(const fwr_rig *rig) {
    bool valid = rig->lens_count >= 1 && rig->panorama.width >= 1 && rig->panorama.fov > 0;

    for (const fwr_lens *l = rig->lenses; l < rig->lenses + rig->lens_count; l++)
        valid &= l->width >= 1 && l->width <= FWR_MAX_SIDE && l->height >= 1 &&
                 l->height <= FWR_MAX_SIDE && fwr_lens_type_name((int)l->type) && l->fov > 0 &&
                 isfinite(l->yaw + l->pitch + l->roll + l->a + l->b + l->c + l->shift_x +
                          l->shift_y + l->shear_x + l->shear_y) &&
                 (!l->crop.set || (l->crop.left < l->crop.right && l->crop.top < l->crop.bottom));
    for (int i = 0; i < rig->mask_count; i++)
        valid &= rig->masks[i].lens < rig->lens_count && rig->masks[i].point_count >= 3;
    return valid;
}

static void damaged_rig_is_valid_or_refused_with_a_remedy(void **state) {
    sample s;

    (void)state;
    for (int seed = 0; seed < seed_count(); seed++) {
        fwr_rig *rig;

        make_sample(&s, seed);
        for (int hits = 1 + below(&s, 3); hits > 0; hits--)
            damage(&s);

        const fwr_status status = fwr_rig_parse(s.text, NULL, &rig);
        const char *message = fwr_last_error();
        if (status == FWR_OK ? !is_valid(rig)
                             : status != FWR_ERR_INPUT || strncmp(message, "the rig", 7) != 0 ||
                                   !strstr(message, "; "))
            fail_msg("seed %d gave %d (%s):\n%s", seed, status, message, s.text);
        fwr_rig_destroy(rig);
    }
}

/* The test above would pass a parser that refused everything, or that ignored what it cannot read.
 */
static void damage_is_ignored_in_a_comment_and_refused_in_a_number(void **state) {
    int counts[DAMAGE_EFFECTS] = {0};
    sample s;

    (void)state;
    for (int seed = 0; seed < seed_count(); seed++) {
        fwr_rig *rig;

        make_sample(&s, seed);

        const damage_effect effect = damage(&s);
        const bool accepted = fwr_rig_parse(s.text, NULL, &rig) == FWR_OK;
        if (effect == DAMAGE_HARMLESS && !(accepted && matches(rig, &s)))
            fail_msg("seed %d: an edit of a comment changed the rig:\n%s", seed, s.text);
        if (effect == DAMAGE_FATAL && accepted)
            fail_msg("seed %d: a malformed number was accepted:\n%s", seed, s.text);
        counts[effect]++;
        fwr_rig_destroy(rig);
    }

    /* One image in five follows a comment, of 8 bytes in about 300, so fewer seeds may hit none. */
    if (seed_count() >= DEFAULT_SEEDS)
        assert_true(counts[DAMAGE_HARMLESS] > 0 && counts[DAMAGE_FATAL] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_spelling_of_a_rig_reads_as_that_rig),
        cmocka_unit_test(damaged_rig_is_valid_or_refused_with_a_remedy),
        cmocka_unit_test(damage_is_ignored_in_a_comment_and_refused_in_a_number),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
