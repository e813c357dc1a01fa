/* Compares the source coordinates that the shipped kernels read with those that Hugin's pano_trafo
 * gives.
 *
 * A lens is fed with sine and cosine waves along each axis, so the phase of an output sample tells
 * where it was read, to about 0.02 pixels. Each lens is stitched alone, which makes the kernel use
 * it wherever it can be used. */
#include "base/arith.h"
#include "rig/rig.h"
#include "stitch/fixture.h"
#include "stitch/oracle.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TOLERANCE 0.25 /* pixels */

enum {
    LUMA_PROBES = 5000,
    PROBES = 7000,
    /* For each axis a fine and a coarse wave, as cosine and sine; then white, to show what is used.
     */
    WAVES = 8,
    FINE = 16, /* samples in a period */
    COARSE = 1024,
    WHITE = 235
};

typedef struct probe {
    int channel, x, y;
    uint8_t read[WAVES + 1];
} probe;

typedef struct survey {
    const char *path;
    int index;
    const fwr_lens *lens;
    fwr_format source, picture;
    probe probes[PROBES];
    float expected[PROBES][2]; /* from the centre of the lens's first pixel */
} survey;

/* Random samples, of which some are moved to the poles and to the picture's sides. */
static void choose_probes(survey *s) {
    uint64_t seed = 1;

    for (int i = 0; i < PROBES; i++) {
        const int channel = i < LUMA_PROBES ? 0 : 1 + i % 2;
        const int width = fwr_plane_width(&s->picture, channel > 0);
        const int height = fwr_plane_height(&s->picture, channel > 0);
        probe *p = &s->probes[i];

        *p = (probe){.channel = channel, .x = (int)(test_random(&seed) % width)};
        p->y = (int)(test_random(&seed) % height);
        if (i % 10 == 0)
            p->y = (p->y % 4 - 2 + height) % height;
        if (i % 30 == 1)
            p->x = (p->x % 2 - 1 + width) % width;
    }
}

static void read_points(const char *answer, size_t answer_size, void *bytes, size_t size) {
    float *numbers = bytes;
    (void)answer_size;

    for (size_t i = 0; i < size / sizeof *numbers; i++) {
        char *end;

        numbers[i] = strtof(answer, &end);
        assert_ptr_not_equal(end, answer);
        answer = end;
    }
}

static void ask_pano_trafo(survey *s, const fwr_crop *crop) {
    FILE *points = fopen(test_scratch("points"), "we");

    assert_non_null(points);
    for (int i = 0; i < PROBES; i++) {
        const probe *p = &s->probes[i];

        fprintf(points, "%.1f %.1f\n",
                picture_coordinate(&s->picture, p->channel, 0, p->x) - 0.5 +
                    (crop->set ? crop->left : 0),
                picture_coordinate(&s->picture, p->channel, 1, p->y) - 0.5 +
                    (crop->set ? crop->top : 0));
    }
    assert_int_equal(fclose(points), 0);
    test_must_run("cat '%s' >'%s'", s->path, test_scratch("asked.pto"));
    oracle_ask(&(oracle_question){.program = "pano_trafo",
                                  .command = test_text("pano_trafo -r asked.pto %d <points >answer",
                                                       s->index),
                                  .inputs = {s->path, test_scratch("points")},
                                  .digest = read_points,
                                  .size = sizeof s->expected},
               s->expected);
}

static uint8_t wave_at(int wave, int index) {
    const double phase = 2 * M_PI * index / (wave & 2 ? COARSE : FINE);

    return wave == WAVES ? WHITE
                         : (uint8_t)lround(127.5 + 127 * (wave & 1 ? sin(phase) : cos(phase)));
}

static void draw_wave(const fwr_image *image, const fwr_format *format, int wave) {
    for (int plane = 0; plane < fwr_layout_of(format->pixel)->planes; plane++) {
        const int bytes = fwr_layout_of(format->pixel)->plane[plane].element_bytes;
        const size_t length = fwr_plane_row_bytes(format, plane);
        uint8_t *first = image->data[plane];

        for (size_t x = 0; x < length; x++)
            first[x] = wave_at(wave, (int)x / bytes);
        for (int y = 0; y < fwr_plane_height(format, plane); y++) {
            if (wave & 4)
                memset(first + y * image->stride[plane], wave_at(wave, y), length);
            else if (y > 0)
                memcpy(first + y * image->stride[plane], first, length);
        }
    }
}

static void read_probes(survey *s, const fwr_image *image, int wave) {
    for (probe *p = s->probes; p < s->probes + PROBES; p++) {
        const bool pair = p->channel && image->format == FWR_NV12;
        const int plane = pair ? 1 : p->channel;
        const uint8_t *row = (const uint8_t *)image->data[plane] + p->y * image->stride[plane];

        p->read[wave] = row[pair ? 2 * p->x + p->channel - 1 : p->x];
    }
}

static void stitch_waves(survey *s, const fwr_rig *rig) {
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), fwr_pipeline_params(.depth = 1));
    fwr_port *input = add_input_like(pipeline, &s->source);
    fwr_port *output = fwr_add_output(
        pipeline,
        fwr_add_stitch(pipeline, &input, 1,
                       fwr_stitch_params(.rig = rig, FEATHERED, .allow_aliasing = true)),
        fwr_output_params(.max_held = 1));

    start_pipeline(pipeline);
    for (int wave = 0; wave <= WAVES; wave++) {
        fwr_frame *frame;

        assert_ok(fwr_borrow(input, FWR_SECONDS(100), &frame));
        draw_wave(fwr_frame_image(frame), &s->source, wave);
        assert_ok(fwr_submit(frame));
        assert_ok(fwr_pull(output, FWR_SECONDS(100), &frame));
        assert_int_equal(fwr_frame_image(frame)->width, s->picture.width);
        assert_int_equal(fwr_frame_image(frame)->height, s->picture.height);
        read_probes(s, fwr_frame_image(frame), wave);
        fwr_release(frame);
    }
    fwr_pipeline_destroy(pipeline);
}

/* Samples from `expected` to the nearest place that has the phase that was read. */
static double phase_error(const uint8_t *read, double expected, int period) {
    return remainder(atan2(read[1] - 127.5, read[0] - 127.5) / (2 * M_PI) * period - expected,
                     period);
}

static double error_along(const survey *s, int index, int axis) {
    const probe *p = &s->probes[index];
    const int plane = p->channel > 0;
    const int count =
        axis ? fwr_plane_height(&s->source, plane) : fwr_plane_width(&s->source, plane);
    const double first = picture_coordinate(&s->source, plane, axis, 0);
    const double step = picture_coordinate(&s->source, plane, axis, 1) - first;
    /* Between the last sample and the image's edge there is only that sample to read. */
    const double expected =
        FWR_CLAMP((s->expected[index][axis] + 0.5 - first) / step, 0, count - 1);
    const double coarse = phase_error(p->read + 4 * axis + 2, expected, COARSE);

    return step *
           (fabs(coarse) > FINE / 4.0 ? coarse : phase_error(p->read + 4 * axis, expected, FINE));
}

/* Pixels from one of Hugin's points to the edge of the image or its crop; negative outside. */
static double depth_of(const fwr_lens *lens, const float *point) {
    const fwr_crop *c = &lens->crop;
    const double x = point[0] + 0.5, y = point[1] + 0.5;
    const double image = fmin(fmin(x, lens->width - x), fmin(y, lens->height - y));

    if (!c->set)
        return image;
    if (lens->type != 2 && lens->type != 8 && lens->type != 20)
        return fmin(image, fmin(fmin(x - c->left, c->right - x), fmin(y - c->top, c->bottom - y)));
    return fmin(image, fmin(c->right - c->left, c->bottom - c->top) / 2 -
                           hypot(x - (c->left + c->right) / 2, y - (c->top + c->bottom) / 2));
}

static void judge(const survey *s, const char *name, bool masked) {
    /* Past 126° Hugin mirrors a Thoby lens back into its image, where frameweir leaves black. */
    const bool whole = !masked && s->lens->type != FWR_LENS_THOBY;
    double worst[2] = {0, 0};
    int used = 0;

    for (int i = 0; i < PROBES; i++) {
        const probe *p = &s->probes[i];
        const double depth = depth_of(s->lens, s->expected[i]);
        const bool shown = p->read[WAVES] == WHITE;

        if (shown ? depth < -TOLERANCE : depth > 2 && whole)
            fail_msg("%s, lens %d: sample %d, %d of channel %d is %.2f px inside, and %s", name,
                     s->index, p->x, p->y, p->channel, depth, shown ? "shown" : "black");
        /* A chroma read reaches farther, so it is held back from a crop's edge. */
        if (!shown || (p->channel && s->lens->crop.set && depth < 5))
            continue;

        const double error = hypot(error_along(s, i, 0), error_along(s, i, 1));
        if (error > TOLERANCE)
            fail_msg("%s, lens %d: sample %d, %d of channel %d is %.3f px from %.3f, %.3f", name,
                     s->index, p->x, p->y, p->channel, error, s->expected[i][0], s->expected[i][1]);
        worst[p->channel > 0] = fmax(worst[p->channel > 0], error);
        used++;
    }
    print_message("%-24s lens %d: %4d samples, luma within %.3f px, chroma %.3f\n", name, s->index,
                  used, worst[0], worst[1]);
    assert_true(used > PROBES / 20);
}

/* Goes round the fast formats and the sitings, from one lens to the next. */
static void survey_rig(const char *name, const char *path, int turn) {
    static survey s;
    fwr_rig *rig;

    assert_ok(fwr_rig_load(path, NULL, &rig));
    for (int index = 0; index < rig->lens_count; index++, turn++) {
        const fwr_panorama *panorama = &rig->panorama;
        const fwr_crop *crop = &panorama->crop;
        fwr_mask masks[8];
        fwr_rig alone = {
            .panorama = *panorama, .lens_count = 1, .lenses = &rig->lenses[index], .masks = masks};

        /* The waves must come out as they went in. */
        alone.lenses->photometry = FWR_NEUTRAL_PHOTOMETRY;
        alone.panorama.exposure = 0;
        for (int i = 0; i < rig->mask_count; i++) {
            if (rig->masks[i].lens == index) {
                masks[alone.mask_count] = rig->masks[i];
                masks[alone.mask_count++].lens = 0;
            }
        }
        s = (survey){.path = path, .index = index, .lens = alone.lenses};
        s.source = (fwr_format){s.lens->width,
                                s.lens->height,
                                turn % 2 ? FWR_I420 : FWR_NV12,
                                {.siting = FWR_SITING_LEFT + turn % 3}};
        s.picture = s.source;
        s.picture.width = crop->set ? (int)(crop->right - crop->left) : panorama->width;
        s.picture.height = crop->set ? (int)(crop->bottom - crop->top) : panorama->height;

        choose_probes(&s);
        ask_pano_trafo(&s, crop);
        stitch_waves(&s, &alone);
        judge(&s, name, alone.mask_count > 0);
    }
    fwr_rig_destroy(rig);
}

static void every_lens_type_is_read_where_hugin_reads_it(void **state) {
    static const char *const lenses[] = {"f0 v110",
                                         "f2 v200 S120,1080,-30,930",
                                         "f3 v170 S41,1150,33,870",
                                         "f4 v300",
                                         "f8 v150",
                                         "f10 v220",
                                         "f20 v190 S100,1100,-50,950",
                                         "f21 v200"};
    (void)state;

    /* Each lens looks at a pole, and then across the picture's sides in an upright image. */
    for (int i = 0; i < FWR_COUNT(lenses); i++) {
        const char *text = test_text(
            "p f2 w2048 h1024 v360\n"
            "i w1200 h900 %s y30 p%d r10 a0.012 b-0.03 c0.02 d14.5 e-9.25 g11 t-17 n\"a.png\"\n"
            "i w901 h1201 %s y170 p-15 r-100 a-0.01 b0.025 c-0.03 d-20 e31 g-8 t5 n\"b.png\"\n",
            lenses[i], i % 2 ? 70 : -70, lenses[i]);

        survey_rig(test_text("%.8s", lenses[i]), test_write("rig.pto", text, strlen(text)),
                   3 * i + i / 2);
    }
}

static void awkward_geometries_are_read_where_hugin_reads_them(void **state) {
    static const char *const rigs[][2] = {
        {"tilted sphere", "p f2 w2000 h1000 v360\ni w2400 h1200 f4 v360 y40 p35 r20"},
        {"small from large", "p f2 w256 h128 v360\ni w3840 h3840 f2 v200 y10 p5 r3 b-0.02"},
        {"large from small", "p f2 w4096 h2048 v360\ni w240 h240 f2 v200 y10 p5 r3 c0.05"},
        {"all around", "p f2 w2000 h1000 v360\ni w1500 h1500 f2 v358 y0 p20 r0 S0,1500,0,1500"},
        {"wide orthographic",
         "p f2 w2000 h1000 v360\ni w1400 h900 f8 v200 y0 p0 r0 S270,1130,20,880"},
        {"part of the sphere",
         "p f2 w1500 h900 v200 S101,1400,50,801\ni w900 h900 f21 v180 y9 p7 r5"},
    };
    (void)state;

    for (int i = 0; i < FWR_COUNT(rigs); i++) {
        const char *text = test_text("%s n\"a.png\"\n", rigs[i][1]);

        survey_rig(rigs[i][0], test_write("rig.pto", text, strlen(text)), i);
    }
}

static void every_sample_rig_is_read_where_hugin_reads_it(void **state) {
    static const char *const rigs[] = {
        "forest/rig", "forest/clips",      "forest/dual",       "square/rig",
        "sunlit/rig", "rigs/gear360-2560", "rigs/gear360-3840", "rigs/gear360-c200",
        "rigs/kodak", "rigs/stereopi"};
    (void)state;

    for (int i = 0; i < FWR_COUNT(rigs); i++)
        survey_rig(rigs[i], test_shared(test_text("samples/%s.pto", rigs[i])), i);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_lens_type_is_read_where_hugin_reads_it),
        cmocka_unit_test(awkward_geometries_are_read_where_hugin_reads_them),
        cmocka_unit_test(every_sample_rig_is_read_where_hugin_reads_it),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
