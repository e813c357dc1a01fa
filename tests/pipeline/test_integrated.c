/* An integrated GPU, which shares the host's memory. Any GPU can access pinned memory, so the test
 * marks its device as integrated. */
#include "probe.h"

#include "device/device.h"

#include <string.h>

enum {
    SIDE = 256,
    IN_BYTES = 2 * SIDE * SIDE * 3,
    OUT_BYTES = 2 * SIDE * SIDE * 3 / 2,
};

/* Stitches RGB to I420, and says whether the pipeline had stages that copy. */
static bool stitch_once(const uint8_t *pixels, uint8_t *result) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in =
        fwr_add_input(p, fwr_input_params(.width = 2 * SIDE, .height = SIDE, .format = FWR_RGB24));
    fwr_port *yuv = fwr_add_convert(p, in, fwr_convert_params(.format = FWR_I420));
    fwr_rig *rig;

    /* An output makes the stitcher's textures lie in the memory that the host reads. */
    fwr_add_output(p, yuv, NULL);
    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = 195, .width = 2 * SIDE, .height = SIDE), &rig));
    fwr_port *sphere =
        fwr_add_stitch(p, (fwr_port *[]){yuv, yuv}, 2, fwr_stitch_params(.rig = rig));
    fwr_port *out = fwr_add_output(p, sphere, NULL);
    fwr_rig_destroy(rig);

    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_push(in, &(fwr_image){.data = {(void *)pixels}}, TIMEOUT));
    assert_ok(fwr_pull_into(out, &(fwr_image){.data = {result}}, TIMEOUT));

    char *stats = fwr_pipeline_stats(p);
    const bool copies = strstr(stats, "upload") || strstr(stats, "download");
    fwr_free(stats);
    fwr_pipeline_destroy(p);
    return copies;
}

static void shared_memory_gives_the_same_picture_with_no_copy(void **state) {
    static uint8_t pixels[IN_BYTES], copied[OUT_BYTES], shared[OUT_BYTES];
    uint64_t random = 9;
    (void)state;

    for (int i = 0; i < IN_BYTES; i++)
        pixels[i] = (uint8_t)test_random(&random);

    test_device()->info.integrated = 0;
    assert_true(stitch_once(pixels, copied));
    test_device()->info.integrated = 1;
    assert_false(stitch_once(pixels, shared));
    assert_memory_equal(shared, copied, OUT_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shared_memory_gives_the_same_picture_with_no_copy),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
