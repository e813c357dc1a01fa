/* JPEG through nvJPEG, or its mock over the fake driver, held against FFmpeg's encoder and decoder.
 */
#include "encode/job.h"
#include "support/driver.h"

#include "api/graph.h"
#include "base/arith.h"
#include "base/os/file.h"
#include "base/os/thread.h"
#include "codec/jpeg/encoder.h"
#include "frame/side_data.h"
#include "media/metadata/still_read.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 321,
    HEIGHT = 179,
    STILLS = 6
};

/* What a JPEG has, so that no kernel is needed. */
static const fwr_color jfif = {FWR_BT601, FWR_RANGE_FULL, FWR_SITING_CENTER, 0, 0};

static fwr_bytes read_file(const char *path) {
    fwr_bytes file = {0};

    assert_ok(fwr_file_read(path, 1 << 24, &file.data, &file.size));
    file.capacity = file.size;
    return file;
}

/* Waves with grain, which differ between planes and frames. */
static void draw_texture(const job *work, int number, fwr_image *image) {
    const fwr_format format = {work->frames.width, work->frames.height, work->frames.format, jfif};
    uint8_t *next = image->data[0];
    uint64_t seed = 1;

    for (int plane = 0; plane < 3; plane++) {
        for (int y = 0; y < fwr_plane_height(&format, plane); y++) {
            for (int x = 0; x < fwr_plane_width(&format, plane); x++)
                *next++ = (uint8_t)(120 + 80 * sin(x * 0.11 + number) * cos(y * 0.07 + plane) +
                                    test_random(&seed) % 16);
        }
    }
}

static job textured(fwr_pixel_format pixel, const char *codec, const char *output) {
    return (job){.frames = {.width = WIDTH, .height = HEIGHT, .format = pixel, .color = jfif},
                 .draw = draw_texture,
                 .count = STILLS,
                 .codec = codec,
                 .output = output,
                 .overwrite = true};
}

/* A port's frames in host memory, packed one after the other, and what else a sequence gives. */
typedef struct decoded {
    fwr_status status, input_status;
    fwr_bytes pixels, metadata;
    const char *decoder, *error, *log;
} decoded;

static void keep_line(void *user, fwr_log_level level, const char *line) {
    static fwr_mutex mutex = FWR_MUTEX_INIT;

    fwr_lock(&mutex);
    if (level != FWR_LOG_DEBUG)
        fwr_bytes_print(user, "%s\n", line);
    fwr_unlock(&mutex);
}

static void keep_frame(decoded *d, const fwr_format *format, const fwr_frame *frame) {
    const fwr_image *image = &frame->image;
    const fwr_side_data *data = frame->side_data;

    for (int i = 0; i < fwr_layout_of(format->pixel)->planes; i++) {
        for (int y = 0; y < fwr_plane_height(format, i); y++)
            fwr_bytes_add(&d->pixels, (const char *)image->data[i] + y * image->stride[i],
                          fwr_plane_row_bytes(format, i));
    }
    fwr_bytes_print(&d->metadata, "%lld+%lld", (long long)image->pts, (long long)image->duration);

    const fwr_bytes *fields[] = {&data->exif, &data->xmp, &data->icc_profile};
    for (int i = 0; i < FWR_COUNT(fields); i++)
        fwr_bytes_add_field(&d->metadata, fields[i]->size ? fields[i]->data : "", fields[i]->size);
}

static decoded decode(const char *url, bool software, bool sealed) {
    decoded d = {0};
    fwr_bytes log = {0};
    fwr_pipeline *pipeline =
        fwr_pipeline_create(test_device(), fwr_pipeline_params(.log = {keep_line, &log}));
    fwr_port *source = fwr_add_decoder(
        pipeline, fwr_decoder_params(.url = url, .software = software, .max_decoders = 3));
    fwr_port *output = fwr_add_output(pipeline, source, NULL);
    fwr_frame *frame;

    assert_ok(fwr_pipeline_start(pipeline));
    if (sealed)
        test_driver_seal();
    while ((d.status = fwr_pull(output, FWR_SECONDS(60), &frame)) == FWR_OK) {
        keep_frame(&d, &fwr_port_video(source)->format, frame);
        fwr_release(frame);
    }
    if (sealed)
        test_driver_unseal();
    d.error = test_text("%s", fwr_pipeline_error(pipeline));
    d.input_status = fwr_pipeline_input_status(pipeline);
    d.decoder = test_text("%s", fwr_graph_stage(pipeline, 0)->detail);
    fwr_pipeline_destroy(pipeline);
    d.log = test_text("%s", log.size ? log.data : "");
    fwr_bytes_free(&log);
    return d;
}

static void free_decoded(decoded *d) {
    fwr_bytes_free(&d->pixels);
    fwr_bytes_free(&d->metadata);
}

/* The PSNR of a job's stills against what it drew. */
static double psnr_of(const job *work) {
    const size_t size = fwr_image_size(work->frames.format, WIDTH, HEIGHT);
    uint8_t *drawn = malloc(STILLS * size);
    decoded got = decode(work->path, true, false);

    assert_int_equal(got.pixels.size, STILLS * size);
    for (int i = 0; i < STILLS; i++)
        draw_texture(work, i, &(fwr_image){.data = {drawn + (size_t)i * size}});

    const double psnr = test_psnr(drawn, (const uint8_t *)got.pixels.data, got.pixels.size);
    free(drawn);
    free_decoded(&got);
    return psnr;
}

static const char *first_table(const fwr_bytes *file) {
    const char *segment = memmem(file->data, file->size, "\xff\xdb", 2);

    assert_non_null(segment);
    return segment + 5;
}

static void encoder_matches_ffmpegs_in_quality_and_size(void **state) {
    static const struct {
        fwr_pixel_format pixel;
        const char *option;
    } cases[] = {{FWR_I420, NULL}, {FWR_I422, "q=4"}, {FWR_I444, NULL}, {FWR_I420, "q=31"}};

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        job gpu = textured(cases[i].pixel, "nvjpeg", "gpu%d.jpg");
        job cpu = textured(cases[i].pixel, "mjpeg", "cpu%d.jpg");

        gpu.options[0] = cpu.options[0] = cases[i].option;
        job_must_run(&gpu);
        job_must_run(&cpu);
        assert_string_equal(gpu.encoder, "nvjpeg");

        const double ours = psnr_of(&gpu), theirs = psnr_of(&cpu);
        fwr_bytes a = read_file(test_scratch("gpu1.jpg")), b = read_file(test_scratch("cpu1.jpg"));
        print_message("%.2f dB in %zu bytes, against %.2f in %zu\n", ours, a.size, theirs, b.size);
        assert_true(ours >= theirs - 0.1);
        assert_memory_equal(first_table(&a), first_table(&b), 64);
        /* nvJPEG rounds more coefficients away from zero, which coarse steps make costly in grain.
         */
        assert_true(cases[i].option || a.size <= b.size * 110 / 100);
        fwr_bytes_free(&a);
        fwr_bytes_free(&b);
    }
}

static void default_is_nvjpeg_where_it_pays_and_knows_the_options(void **state) {
    static const struct {
        int width;
        const char *output, *option, *encoder, *log;
    } cases[] = {
        {1280, "a%d.jpg", "q=3", "nvjpeg", "a%d.jpg on the GPU with nvjpeg\n"},
        {1280, "b%d.jpg", "huffman=default", "mjpeg", "as nvjpeg has no option \"huffman\"\n"},
        {1280, "single.jpg", NULL, "mjpeg", ""},
        {320, "small%d.jpg", NULL, "mjpeg", ""}};

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        job work = {.frames = {.width = cases[i].width, .color = jfif},
                    .count = 1,
                    .output = cases[i].output,
                    .options = {cases[i].option}};

        job_must_run(&work);
        assert_string_equal(work.encoder, cases[i].encoder);
        assert_contains(work.log, cases[i].log);
        assert_int_equal(!work.log[0], !cases[i].log[0]);
    }
    assert_contains(
        must_refuse(FWR_ERR_USAGE, .output = "q.jpg", .codec = "nvjpeg", .options = {"q=best"}),
        "q=best");
}

static void encoder_allocates_nothing_after_the_start_even_for_noise(void **state) {
    job work = textured(FWR_I420, "nvjpeg", "sealed%d.jpg");

    (void)state;
    work.draw = draw_noise;
    job_build(&work);
    assert_ok(fwr_pipeline_start(work.pipeline));
    test_driver_seal();
    for (int i = 0; i < STILLS; i++)
        assert_ok(job_push(&work, i));
    job_await(&work, work.sink, STILLS);
    test_driver_unseal();
    assert_ok(job_end(&work));
}

/* Puts EXIF, XMP and an ICC profile in two chunks after a file's SOI marker. */
static void add_metadata(const char *name, char profile_mark) {
    static const char exif[] = "\xff\xe1\0\x22"
                               "Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x0f\0\x02\0\0\0\x04"
                               "Cam\0\0\0\0\0";
    static const char xmp[] = FWR_JPEG_XMP_PREFIX
        "\0<r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'><r:Description "
        "xmlns:x='http://ns.adobe.com/xap/1.0/' x:Label='Dawn'/></r:RDF>";
    fwr_bytes old = read_file(test_scratch(name)), file = {0};

    fwr_bytes_add(&file, old.data, 2);
    fwr_bytes_add(&file, exif, sizeof exif - 1);
    fwr_bytes_add(&file, (const uint8_t[]){0xff, 0xe1, 0, sizeof xmp + 1}, 4);
    fwr_bytes_add(&file, xmp, sizeof xmp - 1);
    for (char chunk = 1; chunk <= 2; chunk++) {
        fwr_bytes_add(&file, "\xff\xe2\0\x28ICC_PROFILE", 16);
        fwr_bytes_print(&file, "%c\2%16sRGB %4c", chunk, "", profile_mark);
    }
    fwr_bytes_add(&file, old.data + 2, old.size - 2);
    test_write(name, file.data, file.size);
    fwr_bytes_free(&old);
    fwr_bytes_free(&file);
}

/* Writes in1.jpg and on with that encoder, and returns their pattern. */
static const char *make_sequence(fwr_pixel_format pixel, const char *codec) {
    job work = textured(pixel, codec, "in%d.jpg");

    job_must_run(&work);
    for (int i = 1; i <= STILLS; i++)
        add_metadata(test_text("in%d.jpg", i), (char)('a' + i));
    return work.path;
}

static void encoder_writes_the_same_metadata_as_ffmpegs(void **state) {
    static const char *const codecs[] = {"nvjpeg", "mjpeg"};
    const char *input = make_sequence(FWR_I420, "mjpeg");
    decoded got[2];

    (void)state;
    for (int i = 0; i < 2; i++) {
        const char *codec = codecs[i];
        job wide = textured(FWR_I420, codec, test_text("wide-%s.jpg", codec));

        got[i] = decode(must_encode(.input = input, .codec = codec,
                                    .output = test_text("tagged-%s%%d.jpg", codec)),
                        true, false);

        job_build(&wide);
        ((fwr_video *)fwr_port_video(wide.source))->pixel_aspect = (fwr_rational){4, 3};
        fwr_add_encoder(wide.pipeline, wide.source,
                        fwr_encoder_params(.url = test_scratch("aspect.jpg"), .codec = codec,
                                           .overwrite = true));
        assert_ok(fwr_pipeline_start(wide.pipeline));
        assert_ok(job_push(&wide, 0));
        assert_ok(job_end(&wide));
        assert_contains(probe(test_scratch("aspect.jpg"), "v", "stream=sample_aspect_ratio"),
                        "4:3");
    }
    assert_non_null(memmem(got[0].metadata.data, got[0].metadata.size, "Dawn", 4));
    assert_non_null(memmem(got[0].metadata.data, got[0].metadata.size, "Cam", 4));
    assert_non_null(memmem(got[0].metadata.data, got[0].metadata.size, "RGB    g", 8));
    assert_true(fwr_bytes_equal(&got[0].metadata, &got[1].metadata));
    free_decoded(&got[0]);
    free_decoded(&got[1]);
}

/* An input of known length has several frames in flight. */
static void frames_in_flight_leave_in_order(void **state) {
    const char *input = make_sequence(FWR_I420, "mjpeg");
    job copy = textured(FWR_I420, "nvjpeg", "copy%d.jpg");

    (void)state;
    copy.input = input;
    job_must_run(&copy);
    assert_int_equal(copy.keeps, FWR_JPEG_MAX_CHANNELS);
    assert_int_equal(copy.counts.delivered, STILLS);
    assert_true(psnr_of(&copy) > 40);
}

/* Returns what the GPU's decoder gave, but for the pixels and the metadata. The pixels after a cut
 * are undefined. */
static decoded assert_decodes_like_software(const char *url, bool sealed) {
    decoded gpu = decode(url, false, sealed), cpu = decode(url, true, false);

    assert_string_equal(gpu.decoder, "mjpeg (nvjpeg)");
    assert_string_equal(cpu.decoder, "mjpeg (software)");
    assert_int_equal(gpu.status, cpu.status);
    assert_int_equal(gpu.input_status, cpu.input_status);
    assert_string_equal(gpu.error, cpu.error);
    if (gpu.status == FWR_END)
        assert_true(fwr_bytes_equal(&gpu.metadata, &cpu.metadata));
    if (gpu.status == FWR_END && gpu.input_status == FWR_OK) {
        assert_int_equal(gpu.pixels.size, cpu.pixels.size);
        for (size_t i = 0; i < gpu.pixels.size; i++)
            assert_in_range(2 + (uint8_t)gpu.pixels.data[i] - (uint8_t)cpu.pixels.data[i], 0, 4);
    }
    free_decoded(&gpu);
    free_decoded(&cpu);
    return gpu;
}

/* FFmpeg writes 4:2:2 and 4:4:4 with other sampling factors than cameras and nvJPEG do. */
static void decoder_gives_softwares_pixels_and_metadata(void **state) {
    static const fwr_pixel_format pixels[] = {FWR_I420, FWR_I422, FWR_I444};

    (void)state;
    for (int i = 0; i < 2 * FWR_COUNT(pixels); i++) {
        const char *url = make_sequence(pixels[i / 2], i % 2 ? "mjpeg" : "nvjpeg");
        const decoded got = assert_decodes_like_software(url, true);

        assert_status(got.status, FWR_END);
        assert_null(strstr(got.log, "software"));
    }
}

static void decoder_works_without_jpeg_engines(void **state) {
    (void)state;
    if (!test_fake())
        test_skip("only the mock can lose its engines");
    setenv("NVJPEG_MOCK_NO_ENGINES", "1", 1);
    assert_status(assert_decodes_like_software(make_sequence(FWR_I420, "mjpeg"), true).status,
                  FWR_END);
    unsetenv("NVJPEG_MOCK_NO_ENGINES");
}

static void unusual_and_damaged_stills_are_left_to_software(void **state) {
    const char *url = make_sequence(FWR_I420, "mjpeg");
    fwr_bytes file = read_file(test_scratch("in4.jpg"));

    (void)state;
    make_clip("in3.jpg", "-y -f lavfi -i testsrc2=s=640x480 -frames:v 1 -pix_fmt yuvj444p");
    decoded got = assert_decodes_like_software(url, false);
    assert_contains(got.log, "in3.jpg, and any like it, in software");
    assert_ok(got.input_status);

    test_write("in4.jpg", file.data, file.size / 2);
    got = assert_decodes_like_software(url, false);
    assert_status(got.status, FWR_END);
    assert_status(got.input_status, FWR_ERR_INPUT);

    test_write("in4.jpg", file.data, 40);
    assert_contains(assert_decodes_like_software(url, false).error, "in4.jpg");
    fwr_bytes_free(&file);
}

static bool has_nvjpeg(void) {
    fwr_jpeg_encoder *encoder = NULL;
    const fwr_status status =
        fwr_jpeg_encoder_create(test_device(), &(fwr_format){16, 16, FWR_I420, jfif}, 1, &encoder);

    fwr_jpeg_encoder_destroy(encoder);
    return status != FWR_ERR_UNSUPPORTED;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encoder_matches_ffmpegs_in_quality_and_size),
        cmocka_unit_test(default_is_nvjpeg_where_it_pays_and_knows_the_options),
        cmocka_unit_test(encoder_allocates_nothing_after_the_start_even_for_noise),
        cmocka_unit_test(encoder_writes_the_same_metadata_as_ffmpegs),
        cmocka_unit_test(frames_in_flight_leave_in_order),
        cmocka_unit_test(decoder_gives_softwares_pixels_and_metadata),
        cmocka_unit_test(decoder_works_without_jpeg_engines),
        cmocka_unit_test(unusual_and_damaged_stills_are_left_to_software),
    };

    test_driver_watch();
    if (!has_nvjpeg() && !test_fake())
        test_skip_program(fwr_last_error());
    return cmocka_run_group_tests(tests, NULL, NULL);
}
