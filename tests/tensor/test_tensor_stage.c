/* The tensor stage in a pipeline, and the writer outside one: crops of single frames, what may
 * follow the stage, and what is refused. */
#include "device.h"
#include "reference.h"

#include "stages/tensor/writer.h"

#include <stdlib.h>

enum {
    WIDTH = 48,
    HEIGHT = 30,
    SIDE = 13
};

static const rectangle whole_tensor = {0, 0, SIDE, SIDE};
static picture source;

static fwr_port *add_source(fwr_pipeline *p) {
    return fwr_add_input(p,
                         fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_RGB24));
}

static void assert_next_shows(fwr_port *output, const fwr_tensor_params *params, rectangle from) {
    fwr_frame *frame;
    fwr_tensor tensor;

    assert_ok(fwr_pull(output, FWR_FOREVER, &frame));
    assert_ok(fwr_frame_tensor(frame, &tensor));
    assert_memory_equal(tensor.shape, ((int64_t[]){3, SIDE, SIDE}), 3 * sizeof(int64_t));
    assert_int_equal(tensor.ndim, 3);
    assert_tensor_shows(params, tensor.data, &source, from, from.width ? whole_tensor : from,
                        "a frame's own crop");
    fwr_release(frame);
}

static void frames_own_crop_is_clipped_and_allocates_nothing(void **state) {
    static const struct {
        fwr_tensor_crop crop;
        rectangle seen;
    } cases[] = {{{.x = 4, .y = 5, .width = 20, .height = 9}, {4, 5, 20, 9}},
                 {{.x = 0}, {0, 0, WIDTH, HEIGHT}},
                 {{.x = -7, .y = 20, .width = 10, .height = INT32_MAX}, {0, 20, 3, 10}},
                 {{.x = WIDTH, .width = 5}, {0}},
                 {{.x = INT32_MIN, .width = -1}, {0}}};
    const fwr_tensor_params *params =
        fwr_tensor_params(.width = SIDE, .height = SIDE, .crop.x = 1, .fill = {1, 2, 3});
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = add_source(p), *stage = fwr_add_tensor(p, input, params);
    fwr_port *output = fwr_add_output(p, stage, NULL);
    const fwr_image image = {.data = {source.data}};

    (void)state;
    assert_ok(fwr_pipeline_start(p));
    test_driver_seal();
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        fwr_frame *frame;

        assert_ok(fwr_borrow(input, FWR_FOREVER, &frame));
        assert_ok(fwr_frame_fill(frame, &image));
        assert_ok(fwr_frame_set_values(frame,
                                       &(fwr_values){stage, &cases[i].crop, sizeof cases[i].crop}));
        assert_ok(fwr_submit(frame));
        assert_next_shows(output, params, cases[i].seen);
    }
    assert_ok(fwr_push(input, &image, FWR_FOREVER));
    assert_next_shows(output, params, (rectangle){1, 0, WIDTH - 1, HEIGHT});
    test_driver_unseal();
    fwr_pipeline_destroy(p);
}

static int pan(void *user, int64_t index, int64_t pts, fwr_tensor_crop *crop) {
    (void)user;
    crop->x = (int)(index + 2 * pts);
    return index == 1 ? FWR_DROPPED : index == 3 ? -5 : 0;
}

static void update_function_moves_the_crop_drops_frames_or_fails(void **state) {
    const fwr_tensor_params *params =
        fwr_tensor_params(.width = SIDE, .height = SIDE, .crop.width = 20, .update = pan);
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = add_source(p);
    fwr_port *output = fwr_add_output(p, fwr_add_tensor(p, input, params), NULL);

    (void)state;
    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < 4; i++) {
        assert_ok(fwr_push(input, &(fwr_image){.data = {source.data}}, FWR_FOREVER));
        if (i % 2 == 0)
            assert_next_shows(output, params, (rectangle){3 * i, 0, 20, HEIGHT});
    }
    assert_status(fwr_pipeline_wait(p, FWR_FOREVER), FWR_ERR_CALLBACK);
    assert_contains(fwr_pipeline_error(p), "returned -5 for frame 3");
    fwr_pipeline_destroy(p);
}

static void writer_fills_only_its_slice_of_a_batch(void **state) {
    const fwr_tensor_params *params = fwr_tensor_params(.width = SIDE, .height = SIDE);
    const size_t bytes = fwr_tensor_bytes(params);
    const fwr_format format = {WIDTH, HEIGHT, FWR_RGB24, {.range = FWR_RANGE_FULL}};
    fwr_image image = {.stride = {3 * WIDTH}};
    const fwr_tensor_source frame = {.format = &format, .image = &image};
    fwr_device *device = test_device();
    fwr_tensor_writer writer;
    fwr_fence *fence;
    void *batch;

    (void)state;
    assert_ok(fwr_device_upload(device, source.data, source.size, &image.data[0]));
    assert_ok(fwr_device_upload(device, source.data, 3 * bytes, &batch));
    assert_ok(fwr_tensor_writer_open(&writer, device));
    assert_status(fwr_tensor_write(&writer, NULL, params, &frame,
                                   &(fwr_tensor_crop){.x = 1, .width = WIDTH}, batch),
                  FWR_ERR_USAGE);
    assert_ok(fwr_tensor_write(&writer, NULL, params, &frame, NULL, (char *)batch + bytes));
    if (test_on_cuda()) {
        assert_ok(device->ops->fence_create(device, FWR_FENCE_SLEEPING, &fence));
        assert_ok(device->ops->fence_record(device, fence, NULL));
        assert_ok(device->ops->fence_wait(device, fence));
        device->ops->fence_destroy(device, fence);
    }

    uint8_t *got = download(batch, 3 * bytes);
    assert_memory_equal(got, source.data, bytes);
    assert_tensor_shows(params, got + bytes, &source, (rectangle){0, 0, WIDTH, HEIGHT},
                        whole_tensor, "the middle slice");
    assert_memory_equal(got + 2 * bytes, source.data + 2 * bytes, bytes);
    free(got);
    fwr_tensor_writer_close(&writer);
    device->ops->free(device, FWR_MEMORY_DEVICE, batch);
    device->ops->free(device, FWR_MEMORY_DEVICE, image.data[0]);
}

static int check_tensor(void *user, const fwr_host_step *step) {
    assert_int_equal(step->inputs[0].format, FWR_TENSOR_HWC_F16);
    assert_int_equal(step->inputs[0].height, 8);
    assert_int_equal(step->inputs[0].stride[0], SIDE * 6);
    ++*(int *)user;
    return 0;
}

static void host_stage_takes_a_tensor_whose_height_follows_from_its_width(void **state) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input = add_source(p);
    fwr_port *tensor = fwr_add_tensor(
        p, input, fwr_tensor_params(.width = SIDE, .dtype = FWR_FLOAT16, .layout = FWR_HWC));
    int calls = 0;

    (void)state;
    fwr_add_host_stage(p, tensor,
                       fwr_host_stage_params(.run = check_tensor, .user = &calls, .sink = true));
    assert_ok(fwr_pipeline_start(p));
    assert_ok(fwr_push(input, &(fwr_image){.data = {source.data}}, FWR_FOREVER));
    assert_ok(fwr_pipeline_finish(p, FWR_FOREVER));
    assert_int_equal(calls, 1);
    fwr_pipeline_destroy(p);
}

static void mapping_takes_a_letterboxed_point_back_to_the_frame(void **state) {
    const fwr_tensor_params *params =
        fwr_tensor_params(.width = 640, .height = 640, .fit = FWR_LETTERBOX);
    fwr_tensor_mapping m;

    (void)state;
    assert_ok(fwr_tensor_map(params, 1920, 1080, NULL, &m));
    assert_memory_equal(&m, (&(fwr_tensor_mapping){3, 3, 0, -420}), sizeof m);
    assert_ok(fwr_tensor_map(params, 1920, 1080,
                             &(fwr_tensor_crop){100, 50, 160, 320, .flip = true}, &m));
    assert_memory_equal(&m, (&(fwr_tensor_mapping){-0.5, 0.5, 340, 50}), sizeof m);
    assert_status(fwr_tensor_map(params, 1920, 1080, &(fwr_tensor_crop){.x = 1920}, &m),
                  FWR_ERR_USAGE);
}

static void assert_refused(fwr_pipeline *p, const fwr_port *port, const char *message) {
    assert_null(port);
    assert_status(fwr_pipeline_start(p), FWR_ERR_USAGE);
    assert_contains(fwr_pipeline_error(p), message);
    fwr_pipeline_destroy(p);
}

static void wrong_params_are_refused(void **state) {
    const struct {
        const fwr_tensor_params *params;
        const char *message;
    } cases[] = {{fwr_tensor_params(.width = -1), "each side must be"},
                 {fwr_tensor_params(.height = FWR_MAX_SIDE), "each side must be"},
                 {fwr_tensor_params(.dtype = 3), "unknown dtype"},
                 {fwr_tensor_params(.mean = {0.5F}), "uint8 cannot be normalised"},
                 {fwr_tensor_params(.dtype = FWR_FLOAT32, .std = {NAN}), "give finite numbers"},
                 {fwr_tensor_params(.crop = {.y = 1, .height = HEIGHT}), "rectangle inside it"}};

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);

        assert_refused(p, fwr_add_tensor(p, add_source(p), cases[i].params), cases[i].message);
    }
}

static void tensor_is_not_taken_for_a_picture(void **state) {
    fwr_pipeline *p[4];
    fwr_port *tensor[4];

    (void)state;
    for (int i = 0; i < 4; i++) {
        p[i] = fwr_pipeline_create(test_device(), NULL);
        tensor[i] = fwr_add_tensor(p[i], add_source(p[i]), NULL);
    }
    assert_refused(p[0], fwr_add_flip(p[0], tensor[0], NULL), "gives tensors");
    assert_refused(p[1], fwr_add_encoder(p[1], tensor[1], fwr_encoder_params(.url = "-")),
                   "gives tensors");
    assert_refused(p[2], fwr_add_output(p[2], tensor[2], fwr_output_params(.format = FWR_NV12)),
                   "cannot be converted");
    assert_refused(
        p[3],
        fwr_add_output(p[3], add_source(p[3]), fwr_output_params(.format = FWR_TENSOR_CHW_U8)),
        "use fwr_add_tensor()");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_own_crop_is_clipped_and_allocates_nothing),
        cmocka_unit_test(update_function_moves_the_crop_drops_frames_or_fails),
        cmocka_unit_test(writer_fills_only_its_slice_of_a_batch),
        cmocka_unit_test(host_stage_takes_a_tensor_whose_height_follows_from_its_width),
        cmocka_unit_test(mapping_takes_a_letterboxed_point_back_to_the_frame),
        cmocka_unit_test(wrong_params_are_refused),
        cmocka_unit_test(tensor_is_not_taken_for_a_picture),
    };

    open_tensor_device();
    source = picture_noise(FWR_RGB24, WIDTH, HEIGHT, (fwr_color){0});

    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    picture_free(&source);
    return failed;
}
