/* The clip loader, against pipelines that make the same tensors frame by frame. */
#include "playback.h"

#include "api/clips/loader.h"
#include "base/arith.h"
#include "base/os/file.h"
#include "device/device.h"
#include "stages/tensor/tile.h"
#include "support/driver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SOURCE(size) "-f lavfi -i testsrc2=s=" size ":r=25:d=1 "

enum {
    WIDTH = 40,
    HEIGHT = 24,
    FRAME_BYTES = 3 * WIDTH * HEIGHT,
    FRAMES = 4,
};

typedef uint8_t clip_pixels[FRAMES][FRAME_BYTES];

static const int64_t some_frames[FRAMES] = {19, 3, 24, 3};

static const char *closed_gops(void) {
    return clip("closed.mp4", PICTURE X264);
}

static fwr_clip_loader *create(int batch, int prefetch) {
    fwr_clip_loader *loader;

    assert_ok(fwr_clip_loader_create(
        test_device(),
        fwr_clip_loader_params(.tensor = fwr_tensor_params(.width = WIDTH, .height = HEIGHT),
                               .frames = FRAMES, .batch = batch, .prefetch = prefetch,
                               .max_decoders = 3),
        &loader));
    return loader;
}

static fwr_status add(fwr_clip_loader *loader, const char *path, const int64_t *frames) {
    return fwr_clip_loader_add(
        loader, fwr_clip(.url = path, .frames = frames, .frame_count = FRAMES), FWR_NO_WAIT);
}

static fwr_clip_batch *pull(fwr_clip_loader *loader) {
    fwr_clip_batch *batch;

    assert_ok(fwr_clip_loader_pull(loader, TIMEOUT, &batch));
    return batch;
}

static void download(const fwr_clip_batch *batch, int index, clip_pixels pixels) {
    fwr_tensor tensor;

    assert_ok(fwr_clip_batch_tensor(batch, &tensor));

    const char *from = (char *)tensor.data + (size_t)index * sizeof(clip_pixels);
    if (!test_on_cuda() || test_fake()) {
        memcpy(pixels, fake_host_pointer(from), sizeof(clip_pixels));
        return;
    }

    void *symbol = test_driver_symbol("cuMemcpyDtoH_v2");
    int (*copy)(void *to, const void *from, size_t size);
    const bool entered = test_device()->ops->enter(test_device());

    memcpy(&copy, &symbol, sizeof copy);
    assert_int_equal(copy(pixels, from, sizeof(clip_pixels)), 0);
    test_device()->ops->leave(entered);
}

static void assert_clip(const fwr_clip_batch *batch, int index, const char *path,
                        const int64_t *frames, fwr_tensor_crop crop) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *video =
        fwr_add_decoder(p, fwr_decoder_params(.url = path, .on_demand = true, .max_decoders = 1));
    fwr_port *tensors =
        fwr_add_tensor(p, video, fwr_tensor_params(.width = WIDTH, .height = HEIGHT, .crop = crop));
    fwr_port *out = fwr_add_output(p, tensors, NULL);
    fwr_clip_info *info = fwr_clip_info(.tag = 0);
    fwr_port_info port = {.struct_size = sizeof port};
    clip_pixels pixels;

    assert_ok(fwr_clip_batch_result(batch, index, info));
    download(batch, index, pixels);
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_port_describe(out, &port));
    for (int i = 0; i < FRAMES; i++) {
        fwr_frame *frame;
        fwr_tensor expected;

        assert_ok(fwr_request(p, frames[i], NULL, TIMEOUT, NULL));
        assert_ok(fwr_pull(out, TIMEOUT, &frame));
        assert_ok(fwr_frame_tensor(frame, &expected));
        if (test_psnr(pixels[i], expected.data, FRAME_BYTES) < 50)
            fail_msg("frame %d of %s is wrong", (int)frames[i], path);
        assert_true(fabs(info->seconds[i] - (double)fwr_frame_image(frame)->pts *
                                                port.time_base.num / port.time_base.den) < 1e-9);
        fwr_release(frame);
    }
    fwr_pipeline_destroy(p);
}

static void any_mix_of_videos_gives_a_pipelines_tensors_in_order(void **state) {
    const char *const paths[] = {
        closed_gops(),
        clip("clip-hevc.ts", SOURCE("256x144") AUDIO X265_WITH("") "-c:a aac"),
        clip("clip-open.mkv", SOURCE("146x258") X264_WITH(":open-gop=1")),
        clip("clip-rotated.mp4", test_text("-i %s -c copy -metadata:s:v rotate=90", closed_gops())),
        clip("clip-hlg.mp4", SOURCE("192x144") X265_WITH(
                                 "") "-pix_fmt yuv420p10le -color_trc "
                                     "arib-std-b67 -color_primaries bt2020 -colorspace bt2020nc"),
        clip("clip-fields.mp4", SOURCE("192x144") X264_WITH(":tff=1")),
        clip("clip-411.mkv", SOURCE("96x64") "-c:v ffv1 -pix_fmt yuv411p"),
        clip("range.h264", PICTURE X264)};
    fwr_clip_loader *loader = create(3, 3);
    fwr_clip_batch *batch;
    int done = 0;
    (void)state;

    for (int i = 0; i < FWR_COUNT(paths); i++)
        assert_ok(add(loader, paths[i], some_frames));
    assert_ok(fwr_clip_loader_end(loader));

    while (fwr_clip_loader_pull(loader, TIMEOUT, &batch) == FWR_OK) {
        const int64_t shape[] = {FWR_MIN(3, FWR_COUNT(paths) - done), FRAMES, 3, HEIGHT, WIDTH};
        fwr_tensor tensor;

        assert_ok(fwr_clip_batch_tensor(batch, &tensor));
        assert_memory_equal(tensor.shape, shape, sizeof shape);
        assert_int_equal(tensor.size, (size_t)shape[0] * sizeof(clip_pixels));
        for (int i = 0; i < shape[0]; i++, done++) {
            assert_ok(fwr_clip_batch_result(batch, i, NULL));
            /* The fake driver has no kernel to deinterlace the pipeline's frames with. */
            if (!test_fake() || !strstr(paths[done], "fields"))
                assert_clip(batch, i, paths[done], some_frames, (fwr_tensor_crop){0});
        }
        fwr_clip_batch_release(batch, NULL);
    }
    assert_int_equal(done, FWR_COUNT(paths));
    fwr_clip_loader_destroy(loader);
}

static void clip_has_its_own_bytes_crop_and_tag(void **state) {
    const fwr_tensor_crop crop = {.x = 31, .y = 8, .width = 100, .height = 90, .flip = true};
    fwr_clip_loader *loader = create(1, 0);
    fwr_clip_info *info = fwr_clip_info(.tag = 0);
    char *data;
    size_t size;
    (void)state;

    assert_ok(fwr_file_read(closed_gops(), 1 << 24, &data, &size));
    assert_ok(fwr_clip_loader_add(loader,
                                  fwr_clip(.bytes = {.data = data, .size = (int64_t)size},
                                           .frames = some_frames, .frame_count = FRAMES,
                                           .crop = &crop, .tag = 77),
                                  TIMEOUT));
    fwr_clip_batch *batch = pull(loader);
    free(data);

    assert_clip(batch, 0, closed_gops(), some_frames, crop);
    assert_ok(fwr_clip_batch_result(batch, 0, info));
    assert_int_equal(info->tag, 77);
    assert_int_equal(info->width, 320);
    fwr_clip_batch_release(batch, FWR_NO_STREAM);
    fwr_clip_loader_destroy(loader);
}

static void only_what_the_frames_need_is_decoded(void **state) {
    fwr_clip_loader *loader = create(1, 0);
    (void)state;

    /* Three keyframes, and the P-frame that follows the last one in the file. */
    assert_ok(add(loader, closed_gops(), (int64_t[]){15, 30, 45, 49}));
    fwr_clip_batch_release(pull(loader), NULL);
    assert_int_equal(fwr_clip_loader_packets(loader), 4);
    fwr_clip_loader_destroy(loader);
}

static const char *first_half_of(const char *path) {
    char *data;
    size_t size;

    assert_ok(fwr_file_read(path, 1 << 24, &data, &size));
    const char *cut = test_write("half.mkv", data, size / 2);
    free(data);
    return cut;
}

static void bad_file_fails_only_its_own_clip_by_name(void **state) {
    const char *cut = first_half_of(clip("closed.mkv", PICTURE X264));
    const int64_t late[FRAMES] = {0, 1, 2, 59}, past[FRAMES] = {0, 1, 2, 60};
    const int64_t early[FRAMES] = {0, 1, 2, 3};
    const struct {
        const char *path;
        const int64_t *frames;
        const char *error;
    } clips[] = {{test_scratch("absent.mp4"), early, "cannot open"},
                 {closed_gops(), late, NULL},
                 {test_write_text("text.mp4", "no video"), early, "text.mp4"},
                 {closed_gops(), past, "has no frame 60; it has 60"},
                 {clip("range.h264", PICTURE X264), past, "ends before frame 60"},
                 {cut, late, "cut short"},
                 {cut, early, NULL}};
    fwr_clip_loader *loader = create(FWR_COUNT(clips), 1);
    (void)state;

    for (int i = 0; i < FWR_COUNT(clips); i++)
        assert_ok(add(loader, clips[i].path, clips[i].frames));
    fwr_clip_batch *batch = pull(loader);

    for (int i = 0; i < FWR_COUNT(clips); i++) {
        static const clip_pixels zeros;
        fwr_clip_info *info = fwr_clip_info(.tag = 0);
        clip_pixels pixels;

        if (!clips[i].error) {
            assert_clip(batch, i, clips[i].path, clips[i].frames, (fwr_tensor_crop){0});
            continue;
        }
        assert_status(fwr_clip_batch_result(batch, i, info), FWR_ERR_INPUT);
        assert_contains(fwr_last_error(), clips[i].path);
        assert_contains(info->error, clips[i].error);
        assert_true(isnan(info->seconds[0]));
        download(batch, i, pixels);
        assert_memory_equal(pixels, zeros, sizeof zeros);
    }
    fwr_clip_batch_release(batch, NULL);
    fwr_clip_loader_destroy(loader);
}

static void full_loader_times_out_and_held_batches_outlive_it(void **state) {
    fwr_clip_loader *loader = create(1, 1);
    fwr_clip_batch *held[6], *none;
    int64_t frames[FWR_COUNT(held)][FRAMES] = {0};
    (void)state;

    assert_status(fwr_clip_loader_pull(loader, FWR_NO_WAIT, &none), FWR_TIMEOUT);
    for (int i = 0; i < FWR_COUNT(held); i++) {
        frames[i][0] = i;
        assert_ok(add(loader, closed_gops(), frames[i]));
        assert_status(add(loader, closed_gops(), frames[i]), FWR_TIMEOUT);
        assert_ok(fwr_clip_loader_end(loader));
        held[i] = pull(loader);
        assert_status(fwr_clip_loader_pull(loader, FWR_FOREVER, &none), FWR_END);
    }
    fwr_clip_loader_destroy(loader);

    for (int i = 0; i < FWR_COUNT(held); i++) {
        assert_clip(held[i], 0, closed_gops(), frames[i], (fwr_tensor_crop){0});
        fwr_clip_batch_release(held[i], NULL);
    }
}

static void destroying_ends_the_wait_for_a_silent_pipe(void **state) {
    const char *pipe = test_scratch("silent.ts");
    fwr_clip_loader *loader = create(1, 0);
    fwr_clip_batch *batch;
    (void)state;

    test_must_run("mkfifo %s", pipe);
    assert_ok(add(loader, pipe, some_frames));
    assert_ok(add(loader, closed_gops(), some_frames));
    assert_status(fwr_clip_loader_pull(loader, FWR_MS(50), &batch), FWR_TIMEOUT);
    fwr_clip_loader_destroy(loader);
}

static void wrong_usage_is_refused(void **state) {
    const fwr_tensor_params *huge = fwr_tensor_params(.width = 30000, .height = 30000);
    fwr_clip_loader *loader;
    (void)state;

    assert_status(fwr_clip_loader_create(test_device(), NULL, &loader), FWR_ERR_USAGE);
    assert_status(fwr_clip_loader_create(test_device(),
                                         fwr_clip_loader_params(.tensor = huge, .batch = 9999),
                                         &loader),
                  FWR_ERR_MEMORY);

    loader = create(1, 0);
    assert_status(add(loader, NULL, some_frames), FWR_ERR_USAGE);
    assert_status(add(loader, "a.mp4", (int64_t[]){0, 1, -1, 2}), FWR_ERR_USAGE);
    assert_status(fwr_clip_loader_add(
                      loader, fwr_clip(.url = "a.mp4", .frames = some_frames, .frame_count = 3), 0),
                  FWR_ERR_USAGE);
    assert_contains(fwr_last_error(), "a.mp4 has 3 frames");
    fwr_clip_loader_destroy(loader);
}

static bool run_tiles(const void *given) {
    fwr_tensor_args args = *(const fwr_tensor_args *)given;
    fwr_tensor_plan *plan = &args.plan;
    fwr_tensor_tile tile;

    plan->to = fake_host_pointer(plan->to);
    for (int i = 0; i < FWR_MAX_PLANES; i++)
        plan->from.data[i] = fake_host_pointer(plan->from.data[i]);
    for (int row = 0; row * FWR_TENSOR_ROWS < plan->y.count; row++) {
        for (int column = 0; column * args.tile_width < plan->x.count; column++)
            fwr_tensor_write_tile(&args, column, row, &tile);
    }
    return true;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_videos_gives_a_pipelines_tensors_in_order),
        cmocka_unit_test(clip_has_its_own_bytes_crop_and_tag),
        cmocka_unit_test(only_what_the_frames_need_is_decoded),
        cmocka_unit_test(bad_file_fails_only_its_own_clip_by_name),
        cmocka_unit_test(full_loader_times_out_and_held_batches_outlive_it),
        cmocka_unit_test(destroying_ends_the_wait_for_a_silent_pipe),
        cmocka_unit_test(wrong_usage_is_refused),
    };

    test_device();
    if (load_mock_nvdec())
        test_fake()->define(&(fake_kernel){"tensor_tiles", run_tiles, sizeof(fwr_tensor_args), 0});
    return cmocka_run_group_tests(tests, NULL, NULL);
}
