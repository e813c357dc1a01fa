/* A batch of photographs on nvJPEG, or its mock: what its pipelines share, and what they write. */
#include "support/driver.h"

#include "api/graph.h"
#include "base/arith.h"
#include "codec/jpeg/encoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 720,
    HEIGHT = 360,
    ENOUGH = 200, /* photographs of that size to repay nvJPEG, on one core */
    KINDS = 6,
    PIXELS = WIDTH * HEIGHT * 3 / 2,
};

static const char *const costly_calls[] = {"alloc",         "free",        "host_alloc",
                                           "host_free",     "module_load", "module_unload",
                                           "stream_create", "exec_create"};

/* Only the first `processed` photographs get a pipeline. The others just make the batch large. */
typedef struct settings {
    const char *folder;
    int processed;
    bool software;
    const fwr_rig *rig;
} settings;

typedef struct trial {
    settings given;
    struct {
        char decoder[64], encoder[64];
        int64_t calls[FWR_COUNT(costly_calls)]; /* once it was done */
        uint8_t first_frame[PIXELS];
    } seen[KINDS];
} trial;

static fwr_status process(void *user, fwr_recording *recording, const fwr_recording_info *info) {
    trial *t = user;
    const int number = (int)strtol(info->name, NULL, 10);

    if (number >= t->given.processed)
        return fwr_file_write(info->outputs[0], "-", 1, NULL);

    fwr_pipeline *p = fwr_pipeline_create(info->device, NULL);
    fwr_port *decoder = fwr_add_decoder(
        p, fwr_decoder_params(.url = info->inputs[0], .software = t->given.software));
    fwr_port *picture = t->given.rig
                            ? fwr_add_stitch(p, (fwr_port *[]){decoder, decoder}, 2,
                                             fwr_stitch_params(.rig = t->given.rig, .width = WIDTH,
                                                               .height = HEIGHT))
                            : decoder;
    const fwr_port *encoder =
        fwr_add_encoder(p, picture, fwr_encoder_params(.url = info->outputs[0]));
    fwr_image first = {.data = {t->seen[number].first_frame}, .format = FWR_I420};
    fwr_status status = t->given.rig ? FWR_OK : fwr_decoder_peek(p, decoder, &first);

    if (status == FWR_OK)
        status = fwr_recording_run(recording, p);
    if (status == FWR_OK) {
        snprintf(t->seen[number].decoder, sizeof t->seen->decoder, "%s", decoder->stage->detail);
        snprintf(t->seen[number].encoder, sizeof t->seen->encoder, "%s", encoder->stage->detail);
    }
    fwr_pipeline_destroy(p);
    for (int i = 0; i < FWR_COUNT(costly_calls); i++)
        t->seen[number].calls[i] = test_driver_calls(costly_calls[i]);
    return status;
}

/* The caller frees the result. */
static trial *run(settings given, int photographs, int jobs) {
    const char *inputs[ENOUGH + 1] = {0};
    const char *outputs[] = {test_scratch(test_text("%s/{name}.jpg", given.folder)), NULL};
    trial *t = calloc(1, sizeof *t);
    fwr_batch *batch;

    assert_non_null(t);
    t->given = given;
    for (int i = 0; i < photographs; i++)
        inputs[i] = test_scratch(test_text("%03d.jpg", i));
    assert_ok(fwr_batch_open(
        fwr_batch_params(.inputs = inputs, .outputs = outputs, .process = process, .user = t,
                         .device = fwr_device_params(.kind = FWR_DEVICE_CUDA, .threads = 1),
                         .jobs = jobs, .one_device = true),
        &batch));
    assert_ok(fwr_batch_start(batch));
    assert_ok(fwr_batch_wait(batch, FWR_SECONDS(100)));
    fwr_batch_close(batch);
    return t;
}

/* Different pictures, of which the last has a comment that leaves it to software. */
static int make_photographs(void **state) {
    (void)state;
    test_must_run("ffmpeg -v error -f lavfi -i testsrc2=s=%dx%d:r=1 -frames:v %d -pix_fmt yuvj420p "
                  "-q:v 2 -start_number 0 %s",
                  WIDTH, HEIGHT, KINDS, test_scratch("%03d.jpg"));
    test_must_run("cd %s && { printf '\\377\\330\\377\\376\\0\\12Metasoft'; tail -c +3 005.jpg; } "
                  ">other && mv other 005.jpg",
                  test_scratch(""));
    for (int i = KINDS; i < ENOUGH; i++)
        test_write_text(test_text("%03d.jpg", i), "unused");
    return 0;
}

static double psnr_between(const char *a, const char *b) {
    return test_number_after(
        test_must_run("ffmpeg -i %s -i %s -lavfi psnr -f null - 2>&1 | sed s/inf/99/g",
                      test_scratch(a), test_scratch(b)),
        " min:");
}

static void large_batch_uses_nvjpeg_and_gives_each_photograph_its_own_picture(void **state) {
    trial *gpu = run((settings){.folder = "gpu", .processed = KINDS}, ENOUGH, 4);
    trial *cpu = run((settings){.folder = "cpu", .processed = KINDS}, KINDS, 4);

    (void)state;
    for (int i = 0; i < KINDS; i++) {
        assert_string_equal(gpu->seen[i].decoder,
                            i < KINDS - 1 ? "mjpeg (nvjpeg)" : "mjpeg (software)");
        assert_string_equal(gpu->seen[i].encoder, "nvjpeg");
        assert_string_equal(cpu->seen[i].decoder, "mjpeg (software)");
        assert_string_equal(cpu->seen[i].encoder, "mjpeg");
        assert_memory_equal(gpu->seen[i].first_frame, cpu->seen[i].first_frame, PIXELS);
    }
    remove(test_scratch("gpu/006.jpg")); /* ends the sequence */
    assert_true(psnr_between("gpu/%03d.jpg", "cpu/%03d.jpg") > 42);
    free(gpu);
    free(cpu);
}

static void later_photographs_allocate_free_and_load_nothing(void **state) {
    fwr_rig *rig;

    (void)state;
    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.width = WIDTH, .height = HEIGHT, .fov = 193), &rig));
    for (int software = 0; software < 2; software++) {
        trial *t = run((settings){.folder = software ? "uploaded" : "stitched",
                                  .processed = 4,
                                  .software = software,
                                  .rig = rig},
                       ENOUGH, 1);

        for (int i = 0; i < FWR_COUNT(costly_calls); i++) {
            if (t->seen[3].calls[i] != t->seen[0].calls[i])
                fail_msg("%s was called for a later photograph", costly_calls[i]);
        }
        free(t);
    }
    fwr_rig_destroy(rig);
}

static void cache_keeps_no_more_than_was_in_use_at_once(void **state) {
    static const size_t sizes[] = {4096, 4096, 3072, 2048, 3072, 4096};
    static const int allocations[] = {1, 1, 2, 3, 4, 5}, frees[] = {0, 0, 1, 2, 3, 4};
    fwr_device *device;

    (void)state;
    assert_ok(fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CUDA, .cache_size = SIZE_MAX),
                              &device));

    const int64_t allocated = test_driver_calls("alloc"), freed = test_driver_calls("free");
    for (int i = 0; i < FWR_COUNT(sizes); i++) {
        void *block;

        assert_ok(device->ops->alloc(device, FWR_MEMORY_DEVICE, sizes[i], &block));
        device->ops->free(device, FWR_MEMORY_DEVICE, block);
        assert_int_equal(test_driver_calls("alloc") - allocated, allocations[i]);
        assert_int_equal(test_driver_calls("free") - freed, frees[i]);
    }
    fwr_device_close(device);
    assert_int_equal(test_driver_calls("free") - freed, test_driver_calls("alloc") - allocated);
}

static void cache_keeps_no_more_than_its_size(void **state) {
    fwr_device *device;
    fwr_buffer *buffers[3];

    (void)state;
    assert_ok(
        fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CUDA, .cache_size = 5000), &device));

    const int64_t freed = test_driver_calls("free");
    for (int i = 0; i < FWR_COUNT(buffers); i++)
        assert_ok(fwr_buffer_create(device, FWR_MEMORY_DEVICE, 2048, &buffers[i]));
    for (int i = 0; i < FWR_COUNT(buffers); i++)
        fwr_buffer_release(buffers[i]);
    assert_int_equal(test_driver_calls("free") - freed, 1);
    fwr_device_close(device);
}

static bool has_nvjpeg(void) {
    fwr_jpeg_encoder *encoder = NULL;
    const fwr_status status =
        fwr_jpeg_encoder_create(test_device(), &(fwr_format){16, 16, FWR_I420, {0}}, 1, &encoder);

    fwr_jpeg_encoder_destroy(encoder);
    return status != FWR_ERR_UNSUPPORTED;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_batch_uses_nvjpeg_and_gives_each_photograph_its_own_picture),
        cmocka_unit_test(later_photographs_allocate_free_and_load_nothing),
        cmocka_unit_test(cache_keeps_no_more_than_was_in_use_at_once),
        cmocka_unit_test(cache_keeps_no_more_than_its_size),
    };

    test_driver_watch();
    if (!has_nvjpeg() && !test_fake())
        test_skip_program(fwr_last_error());
    return cmocka_run_group_tests(tests, make_photographs, NULL);
}
