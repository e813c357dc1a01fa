/* What the library's stages get of a rotated video, and of an HDR one. */
#include "support/test.h"

#include <stddef.h>

enum {
    WIDTH = 64,
    HEIGHT = 48,
    PQ = 16
};

typedef struct chain {
    fwr_pipeline *p;
    fwr_port *port;
} chain;

typedef struct result {
    fwr_port_info info;
    uint8_t grey[WIDTH * HEIGHT];
} result;

static const char *clip(int degrees) {
    const char *path = test_scratch(test_text("%d.mp4", degrees));

    test_need_program("exiftool");
    test_must_run("test -e '%s' || { ffmpeg -v error -f lavfi -i 'nullsrc=s=%dx%d:d=0.04,format="
                  "yuv420p,geq=30+170*random(0):128:128' -c:v mpeg4 -q:v 2 '%s' && "
                  "exiftool -q -overwrite_original -Rotation=%d '%s'; }",
                  path, WIDTH, HEIGHT, path, degrees, path);
    return path;
}

static chain decode(const char *url) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);

    return (chain){p, fwr_add_decoder(p, fwr_decoder_params(.url = url, .software = true))};
}

static result pull(chain c, fwr_port *port, int transfer) {
    result r = {.info.struct_size = sizeof r.info};
    fwr_port *out = fwr_add_output(
        c.p, port, fwr_output_params(.format = FWR_GRAY8, .color.transfer = transfer));

    assert_ok(fwr_port_describe(out, &r.info));
    assert_ok(fwr_pipeline_start(c.p));
    assert_ok(fwr_pull_into(out, &(fwr_image){.data = {r.grey}}, FWR_FOREVER));
    fwr_pipeline_destroy(c.p);
    return r;
}

static void assert_same(result a, result b) {
    assert_int_equal(a.info.width, b.info.width);
    assert_int_equal(a.info.height, b.info.height);
    assert_memory_equal(a.grey, b.grey, sizeof a.grey);
}

static fwr_port *turn(chain c, fwr_port *port, int degrees) {
    return fwr_add_rotate(c.p, port, fwr_rotate_params(.degrees = degrees));
}

static fwr_port *add_filter(chain c, fwr_port *port, int which, bool as_stored) {
    switch (which) {
    case 0:
        return fwr_add_scale(c.p, port, fwr_scale_params(.width = 24, .as_stored = as_stored));
    case 1:
        return fwr_add_crop(c.p, port, fwr_crop_params(.x = 8, .as_stored = as_stored));
    case 2:
        return fwr_add_flip(c.p, port, fwr_flip_params(.as_stored = as_stored));
    default:
        return fwr_add_rotate(c.p, port, fwr_rotate_params(.degrees = 90, .as_stored = as_stored));
    }
}

static void filters_see_the_picture_as_shown_unless_told_otherwise(void **state) {
    (void)state;
    for (int i = 0; i < 8; i++) {
        const bool as_stored = i >= 4;
        const chain tagged = decode(clip(90)), plain = decode(clip(0));
        fwr_port *by_hand = turn(plain, plain.port, as_stored ? 0 : 90);

        assert_same(pull(tagged, add_filter(tagged, tagged.port, i % 4, as_stored), 0),
                    pull(plain, add_filter(plain, by_hand, i % 4, false), 0));
    }
}

static void program_of_an_earlier_release_gets_the_stored_picture(void **state) {
    const chain c = decode(clip(90));
    const fwr_crop_params old = {.struct_size = offsetof(fwr_crop_params, as_stored), .x = 8};
    const result r = pull(c, fwr_add_crop(c.p, c.port, &old), 0);

    (void)state;
    assert_int_equal(r.info.width, WIDTH - 8);
    assert_int_equal(r.info.height, HEIGHT);
}

static void fields_are_the_stored_rows_after_any_rotation(void **state) {
    (void)state;
    for (int degrees = 90; degrees < 360; degrees += 90) {
        const chain tagged = decode(clip(degrees)), plain = decode(clip(0));
        fwr_port *late = fwr_add_flip(tagged.p, tagged.port, NULL);
        fwr_port *early = turn(plain, fwr_add_deinterlace(plain.p, plain.port, NULL), degrees);

        assert_same(pull(tagged, fwr_add_deinterlace(tagged.p, late, NULL), 0),
                    pull(plain, fwr_add_flip(plain.p, early, NULL), 0));
    }
}

/* PQ's code 502 is half of its range, and 92 cd/m². SDR shows that with a gamma of 2.4. */
static void output_of_8_bits_is_tone_mapped_unless_it_asks_for_hdr(void **state) {
    const char *path = test_scratch("pq.mkv");

    (void)state;
    test_must_run("ffmpeg -v error -f lavfi -i nullsrc=s=%dx%d:d=0.04,format=yuv420p10le,geq=502:"
                  "512:512,setparams=color_trc=smpte2084 -color_trc smpte2084 -c:v ffv1 '%s'",
                  WIDTH, HEIGHT, path);

    const chain sdr = decode(path), hdr = decode(path);
    const result mapped = pull(sdr, sdr.port, 0), kept = pull(hdr, hdr.port, PQ);
    assert_in_range(mapped.grey[0], 180, 186);
    assert_int_equal(mapped.info.color.transfer, 1);
    assert_in_range(kept.grey[0], 127, 128);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_see_the_picture_as_shown_unless_told_otherwise),
        cmocka_unit_test(program_of_an_earlier_release_gets_the_stored_picture),
        cmocka_unit_test(fields_are_the_stored_rows_after_any_rotation),
        cmocka_unit_test(output_of_8_bits_is_tone_mapped_unless_it_asks_for_hdr),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
