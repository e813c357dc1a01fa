/* Renders value noise through a rig, and measures one rig against another. */
#include "calibrate/synthetic.h"

#include "rig/calibrate/image_circle.h"
#include "rig/calibrate/quantile.h"
#include "rig/lens_inverse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

fwr_rig *synthetic_rig(const char *lenses) {
    fwr_rig *rig;

    assert_ok(fwr_rig_parse(test_text("p f2 w800 h400 v360\n%s", lenses), NULL, &rig));
    return rig;
}

static double corner(uint32_t x, uint32_t y, uint32_t z) {
    uint32_t hash = x * 0x9E3779B1U ^ y * 0x85EBCA77U ^ z * 0xC2B2AE3DU;

    hash = (hash ^ hash >> 15) * 0x2C1B3C6DU;
    return (double)((hash ^ hash >> 13) >> 16 & 255) / 127.5 - 1;
}

double synthetic_noise(const double ray[3], double frequency, int seed) {
    uint32_t cell[3];
    double t[3], sum = 0;

    for (int i = 0; i < 3; i++) {
        const double position = ray[i] * frequency + 1000.3 * (seed + 1);

        cell[i] = (uint32_t)position;
        t[i] = position - cell[i];
        t[i] = t[i] * t[i] * (3 - 2 * t[i]);
    }
    for (uint32_t i = 0; i < 8; i++)
        sum += (i & 1 ? t[0] : 1 - t[0]) * (i & 2 ? t[1] : 1 - t[1]) * (i & 4 ? t[2] : 1 - t[2]) *
               corner(cell[0] + (i & 1), cell[1] + (i >> 1 & 1), cell[2] + (i >> 2));
    return sum;
}

static double scene_luma(const fwr_lens_inverse *inverse, int lens, fwr_xy p,
                         const synthetic_options *options) {
    double ray[3];

    fwr_lens_unproject(inverse, p, ray);
    if (options->blank || (options->only && ray[0] < cos(FWR_RADIANS(options->only))))
        return 120;
    if (lens == 1 && ray[1] > 0.7)
        ray[2] += FWR_RADIANS(options->parallax);
    return 120 + 45 * synthetic_noise(ray, 17, options->seed) +
           35 * synthetic_noise(ray, 47, options->seed);
}

static void render_lens(const fwr_rig *rig, int index, const synthetic_options *options,
                        fwr_image *image) {
    const fwr_lens *lens = &rig->lenses[index];
    const fwr_lens_inverse inverse = fwr_lens_inverse_of(lens);
    const fwr_circle circle = fwr_lens_circle(lens);
    uint8_t *luma = image->data[0], *blue = luma + (size_t)image->width * (size_t)image->height;
    uint64_t random = (uint64_t)index + 1;

    for (int y = 0; y < image->height; y++) {
        for (int x = 0; x < image->width; x++) {
            const fwr_xy p = {x + 0.5F, y + 0.5F};
            const double depth = lens->crop.set
                                     ? circle.radius - fwr_length(p.x - circle.x, p.y - circle.y)
                                     : FWR_FAR;

            if (depth <= -0.5)
                continue;

            const double level =
                (depth < options->housing ? 120 : scene_luma(&inverse, index, p, options)) *
                (1 - 0.05 * index);
            luma[y * image->width + x] =
                (uint8_t)(16 + level * fmin(depth + 0.5, 1) + test_random(&random) % 5);
            if (depth > 0 && depth < options->rim)
                blue[y / 2 * (image->width / 2) + x / 2] = 200;
        }
    }
}

fwr_image synthetic_image(const fwr_rig *rig, int first, int count, synthetic_options options) {
    const int width = rig->lenses[first].width, height = rig->lenses[first].height;
    const size_t size = fwr_image_size(FWR_I420, width, height);
    fwr_image image = {
        .data = {malloc(size)}, .width = width, .height = height, .format = FWR_I420};

    assert_non_null(image.data[0]);
    memset(image.data[0], 128, size);
    memset(image.data[0], 16, (size_t)width * (size_t)height);
    for (int lens = first; lens < first + count; lens++)
        render_lens(rig, lens, &options, &image);
    return image;
}

void synthetic_write_clip(const char *name, const fwr_image *image, int frames) {
    const size_t size = fwr_image_size(FWR_I420, image->width, image->height);
    FILE *file = fopen(test_scratch(name), "wb");

    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F25:1 Ip A1:1 C420mpeg2\n", image->width, image->height);
    for (int i = 0; i < frames; i++) {
        fputs("FRAME\n", file);
        assert_int_equal(fwrite(image->data[0], 1, size, file), size);
    }
    assert_int_equal(fclose(file), 0);
}

double synthetic_rig_error(const fwr_rig *truth, const fwr_rig *rig) {
    enum {
        RAYS = 8000
    };
    static double errors[RAYS * FWR_RIG_MAX_LENSES];
    fwr_rig_model known, tried;
    int count = 0;

    assert_ok(fwr_rig_model_create(truth, &(fwr_sampling){0}, 0, &known));
    assert_ok(fwr_rig_model_create(rig, &(fwr_sampling){0}, 0, &tried));
    for (int i = 0; i < RAYS; i++) {
        const fwr_ray ray = fwr_lattice_ray(i, RAYS);
        int seen = 0;

        for (int lens = 0; lens < truth->lens_count; lens++) {
            fwr_xy p, q;

            if (!fwr_lens_project(&known.lenses[lens], ray, &p) ||
                fwr_area_margin(known.lenses[lens].area, p) < 0)
                continue;
            fwr_lens_project(&tried.lenses[lens], ray, &q);
            errors[count + seen++] = fwr_length(p.x - q.x, p.y - q.y);
        }
        count += seen > 1 ? seen : 0;
    }
    fwr_rig_model_destroy(&known);
    fwr_rig_model_destroy(&tried);

    assert_true(count > 100);
    return fwr_quantile(errors, count, 0.5);
}
