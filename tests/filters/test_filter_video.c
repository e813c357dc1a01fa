/* How the filters change a video's pixel aspect ratio and its position on the sphere. */
#include "stages/crop_rotate/crop_rotate.h"
#include "stages/scale/scale.h"
#include "support/test.h"

static fwr_video video_of(int width, int height, fwr_rational aspect, fwr_sphere sphere) {
    fwr_video video = {
        .format = {width, height, FWR_NV12, {0}}, .pixel_aspect = aspect, .sphere = sphere};

    assert_ok(fwr_format_complete(&video.format));
    return video;
}

static fwr_video take_video(fwr_stage *stage) {
    const fwr_video video = stage->video;

    stage->ops->destroy(stage);
    return video;
}

static fwr_video scaled(fwr_video from, int width, int height) {
    fwr_stage *stage;

    assert_ok(fwr_scale_create(test_device(), &from, width, height, &stage));
    return take_video(stage);
}

static fwr_video transformed(fwr_video from, fwr_crop_rotate transform) {
    fwr_stage *stage;

    transform.name = "transform";
    if (!transform.width) {
        transform.width = from.format.width;
        transform.height = from.format.height;
    }
    assert_ok(fwr_crop_rotate_create(test_device(), &from, &transform, &stage));
    return take_video(stage);
}

static void assert_aspect(fwr_video video, int num, int den) {
    assert_int_equal(video.pixel_aspect.num, num);
    assert_int_equal(video.pixel_aspect.den, den);
}

static void assert_sphere(fwr_video video, fwr_sphere expected) {
    assert_memory_equal(&video.sphere, &expected, sizeof expected);
}

static void display_aspect_ratio_is_kept(void **state) {
    const fwr_video square = video_of(1920, 1080, (fwr_rational){0}, (fwr_sphere){0});
    const fwr_video anamorphic = video_of(1440, 1080, (fwr_rational){4, 3}, (fwr_sphere){0});
    (void)state;

    assert_aspect(scaled(square, 1280, 720), 0, 0);
    assert_aspect(scaled(square, 1440, 1080), 4, 3);
    assert_aspect(scaled(anamorphic, 1920, 1080), 0, 0);
    assert_aspect(transformed(anamorphic, (fwr_crop_rotate){.transpose = true}), 3, 4);
    assert_aspect(transformed(anamorphic, (fwr_crop_rotate){.width = 100, .height = 100}), 4, 3);
}

static void panorama_keeps_its_position_on_the_sphere(void **state) {
    const fwr_video whole = video_of(2000, 1000, (fwr_rational){0}, (fwr_sphere){2000, 1000, 0, 0});
    const fwr_video region =
        transformed(whole, (fwr_crop_rotate){.x = 100, .y = 40, .width = 600, .height = 400});
    (void)state;

    assert_sphere(region, (fwr_sphere){2000, 1000, 100, 40});
    assert_sphere(scaled(region, 300, 100), (fwr_sphere){1000, 250, 50, 10});
    assert_sphere(scaled(whole, 333, 167), (fwr_sphere){333, 167, 0, 0});
    assert_sphere(transformed(region, (fwr_crop_rotate){.mirror_x = true}),
                  (fwr_sphere){2000, 1000, 1300, 40});
    assert_sphere(transformed(region, (fwr_crop_rotate){.mirror_y = true}),
                  (fwr_sphere){2000, 1000, 100, 560});
    assert_sphere(transformed(whole, (fwr_crop_rotate){.mirror_x = true, .mirror_y = true}),
                  whole.sphere);
    assert_sphere(transformed(whole, (fwr_crop_rotate){.transpose = true}), (fwr_sphere){0});
}

static void flat_picture_stays_flat(void **state) {
    const fwr_video flat = video_of(640, 480, (fwr_rational){0}, (fwr_sphere){0});
    (void)state;

    assert_sphere(scaled(flat, 320, 240), flat.sphere);
    assert_sphere(transformed(flat, (fwr_crop_rotate){.x = 8, .y = 8, .width = 64, .height = 64}),
                  flat.sphere);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(display_aspect_ratio_is_kept),
        cmocka_unit_test(panorama_keeps_its_position_on_the_sphere),
        cmocka_unit_test(flat_picture_stays_flat),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
