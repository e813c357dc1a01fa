/* The PNG encoder, the threads that write a sequence, and the inspection of JPEG markers. */
#include "encode/job.h"

#include "base/arith.h"
#include "base/os/file.h"
#include "base/os/outfile.h"
#include "codec/jpeg/markers.h"

#include <libavutil/intreadwrite.h>
#include <zlib.h>

#include <stdlib.h>
#include <string.h>

static fwr_bytes read_file(const char *path) {
    fwr_bytes file = {0};

    assert_ok(fwr_file_read(path, 1 << 24, &file.data, &file.size));
    file.capacity = file.size;
    return file;
}

/* FFmpeg checks neither the chunks' CRCs nor the stream's Adler-32, and other readers do. */
static void assert_checksums_hold(const char *path, size_t filtered_size) {
    fwr_bytes file = read_file(path), stream = {0};
    uint8_t *filtered = malloc(filtered_size + 1);
    uLongf size = filtered_size + 1;

    for (size_t at = 8; at < file.size; at += 12 + (size_t)AV_RB32(file.data + at)) {
        const uint8_t *chunk = (const uint8_t *)file.data + at;
        const uint32_t length = AV_RB32(chunk);

        assert_int_equal(crc32(0, chunk + 4, 4 + length), AV_RB32(chunk + 8 + length));
        if (!memcmp(chunk + 4, "IDAT", 4))
            fwr_bytes_add(&stream, chunk + 8, length);
    }
    assert_int_equal(uncompress(filtered, &size, (const uint8_t *)stream.data, stream.size), Z_OK);
    assert_int_equal(size, filtered_size);
    free(filtered);
    fwr_bytes_free(&stream);
    fwr_bytes_free(&file);
}

/* As from a camera, it shrinks but has no repeats. The outliers get the longest codes. */
static void draw_grain(const job *work, int number, fwr_image *image) {
    const fwr_input_params *frames = &work->frames;
    uint64_t seed = (uint64_t)number;
    uint8_t *bytes = image->data[0];

    for (size_t i = 0; i < fwr_image_size(frames->format, frames->width, frames->height); i++)
        bytes[i] = (uint8_t)(test_random(&seed) % 4000 ? 100 + test_random(&seed) % 13
                                                       : test_random(&seed));
}

/* Noise is the worst case for the strips' buffers. */
static void png_of_several_strips_is_lossless_in_every_format(void **state) {
    static const struct {
        fwr_pixel_format pixel;
        int width, height;
        const char *option;
    } cases[] = {{FWR_RGB24, 501, 333, NULL}, {FWR_RGBA, 333, 301, "compression_level=0"},
                 {FWR_GRAY8, 1, 1, NULL},     {FWR_GRAY16, 701, 299, "compression_level=9"},
                 {FWR_RGB48, 301, 233, NULL}, {FWR_RGBA64, 30001, 2, NULL}};

    (void)state;
    for (int n = 0; n < 2 * FWR_COUNT(cases); n++) {
        const int i = n / 2;
        const size_t size = fwr_image_size(cases[i].pixel, cases[i].width, cases[i].height);
        job work = {.frames = {.width = cases[i].width,
                               .height = cases[i].height,
                               .format = cases[i].pixel},
                    .draw = n % 2 ? draw_grain : draw_noise,
                    .count = 1,
                    .options = {cases[i].option},
                    .output = test_text("noise%d.png", n)};
        const char *path = job_must_run(&work);
        fwr_image expected = {.data = {malloc(size)}};
        fwr_bytes got = read_file(make_clip(test_text("noise%d.raw", n),
                                            test_text("-i %s -f rawvideo -pix_fmt %s", path,
                                                      fwr_layout_of(cases[i].pixel)->ffmpeg_name)));

        work.draw(&work, 0, &expected);
        assert_int_equal(got.size, size);
        assert_memory_equal(got.data, expected.data[0], size);
        assert_checksums_hold(path, size + (size_t)cases[i].height);
        free(expected.data[0]);
        fwr_bytes_free(&got);
    }
}

/* A drawing needs deflate's repeats, and a photograph does not. */
static void png_is_about_as_small_as_ffmpegs_which_takes_other_options(void **state) {
    static const char *const pictures[] = {"mandelbrot=s=960x540", "testsrc2=s=960x540",
                                           "mandelbrot=s=960x540,noise=alls=8"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(pictures); i++) {
        const char *input = make_clip(test_text("picture%d.png", i),
                                      test_text("-f lavfi -i %s -frames:v 1", pictures[i]));
        fwr_bytes ours =
            read_file(must_encode(.input = input, .output = test_text("ours%d.png", i)));
        fwr_bytes theirs =
            read_file(must_encode(.input = input, .output = test_text("theirs%d.png", i),
                                  .options = {"pred=paeth"}));

        print_message("%s: %zu bytes, and FFmpeg's %zu\n", pictures[i], ours.size, theirs.size);
        assert_false(fwr_bytes_equal(&ours, &theirs));
        assert_true(ours.size <= theirs.size * 110 / 100);
        fwr_bytes_free(&ours);
        fwr_bytes_free(&theirs);
    }
    assert_contains(must_refuse(FWR_ERR_USAGE, .output = "bad.png", .options = {"speed=1"}),
                    "png has no option \"speed\"");
}

static void each_still_of_a_sequence_has_its_own_frame(void **state) {
    static const char *const names[] = {"order%d.png", "order%d.tif"};
    const int count = 40, size = 16 * 16;

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        const char *pattern = must_encode(.frames = {.width = 16,
                                                     .height = 16,
                                                     .format = FWR_GRAY8,
                                                     .color.range = FWR_RANGE_FULL},
                                          .count = count, .output = names[i]);
        const char *video = must_encode(.input = pattern, .output = test_text("order%d.y4m", i));
        fwr_bytes got = read_file(
            make_clip(test_text("order%d.raw", i), test_text("-i %s -f rawvideo", video)));

        assert_int_equal(got.size, count * size);
        for (int n = 0; n < count; n++)
            assert_int_equal((uint8_t)got.data[(size_t)n * size], 20 + 3 * n);
        fwr_bytes_free(&got);
    }
}

static void failure_on_a_writing_thread_fails_the_job_and_keeps_the_old_still(void **state) {
    const char *old = test_write_text("locked3.png", "old");
    fwr_outfile other = {.in_place = true};

    (void)state;
    assert_ok(fwr_outfile_open(&other, old, true));
    assert_contains(
        must_refuse(FWR_ERR_OUTPUT, .count = 3, .output = "locked%d.png", .overwrite = true),
        "locked3.png");
    assert_string_equal(test_must_run("cat %s", old), "old");
    assert_true(file_exists(test_scratch("locked2.png")));
    fwr_outfile_abandon(&other, NULL);
}

static fwr_pixel_format inspect(const void *file, size_t size) {
    uint8_t *exact = memcpy(malloc(size + !size), file, size); /* for the sanitizer */
    fwr_format format = {0};
    fwr_bytes profile = {0};
    const bool plain = fwr_jpeg_inspect(exact, size, &format, &profile);

    fwr_bytes_free(&profile);
    free(exact);
    return plain ? format.pixel : FWR_FORMAT_AUTO;
}

static fwr_bytes make_jpeg(const char *arguments) {
    return read_file(make_clip(
        "marked.jpg", test_text("-y -f lavfi -i testsrc2=s=64x64 -frames:v 1 %s", arguments)));
}

static void markers_give_the_layout_of_a_plain_jpeg(void **state) {
    static const struct {
        const char *arguments;
        fwr_pixel_format pixel;
    } cases[] = {{"-pix_fmt yuvj420p", FWR_I420},
                 {"-pix_fmt yuvj422p", FWR_I422},
                 {"-pix_fmt yuvj444p", FWR_I444},
                 {"-pix_fmt yuv420p -strict -1", FWR_FORMAT_AUTO},
                 {"-c:v ljpeg -pix_fmt yuvj420p", FWR_FORMAT_AUTO}};

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        fwr_bytes file = make_jpeg(cases[i].arguments);

        assert_int_equal(inspect(file.data, file.size), cases[i].pixel);
        fwr_bytes_free(&file);
    }
}

static void markers_show_every_cut_and_a_lost_restart_interval(void **state) {
    fwr_bytes file = make_jpeg("-pix_fmt yuvj420p -threads 2 -thread_type slice -slices 2");
    char *restart = memmem(file.data, file.size, "\xff\xd1", 2);
    uint64_t seed = 1;

    (void)state;
    assert_int_equal(inspect(file.data, file.size), FWR_I420);
    for (size_t size = 0; size < file.size; size++)
        assert_int_equal(inspect(file.data, size), FWR_FORMAT_AUTO);

    assert_non_null(restart);
    restart[1] = (char)0xd9;
    assert_int_equal(inspect(file.data, file.size), FWR_FORMAT_AUTO);
    restart[1] = 0;
    assert_int_equal(inspect(file.data, file.size), FWR_FORMAT_AUTO);

    for (int i = 0; i < 5000; i++) {
        char *byte = &file.data[test_random(&seed) % 400], saved = *byte;

        *byte = (char)test_random(&seed);
        assert_int_equal(inspect(file.data, 400), FWR_FORMAT_AUTO);
        *byte = saved;
    }
    fwr_bytes_free(&file);
}

static void bad_tables_and_a_zeroed_sector_show_too(void **state) {
    static const struct {
        const char *marker;
        int offset, value, length;
    } damages[] = {{"\xff\xdb", 4, 3, 1},    /* the table has another number */
                   {"\xff\xdb", 9, 0, 1},    /* a quantiser of 0 */
                   {"\xff\xc4", 5, 3, 1},    /* three codes of one bit */
                   {"\xff\xda", 6, 0x22, 1}, /* Huffman tables that are not there */
                   {"\xff\xda", 99, 0, 512}};

    (void)state;
    for (int i = 0; i < FWR_COUNT(damages); i++) {
        fwr_bytes file = make_jpeg("-pix_fmt yuvj420p -q:v 2 -huffman default");
        char *segment = memmem(file.data, file.size, damages[i].marker, 2);

        assert_int_equal(inspect(file.data, file.size), FWR_I420);
        assert_true(segment + damages[i].offset + damages[i].length < file.data + file.size - 2);
        memset(segment + damages[i].offset, damages[i].value, (size_t)damages[i].length);
        assert_int_equal(inspect(file.data, file.size), FWR_FORMAT_AUTO);
        fwr_bytes_free(&file);
    }
}

static void nvjpeg_is_refused_where_it_cannot_run(void **state) {
    (void)state;
    assert_contains(must_refuse(FWR_ERR_UNSUPPORTED, .output = "cpu.jpg", .codec = "nvjpeg"),
                    "use the codec jpeg");
    assert_contains(must_refuse(FWR_ERR_USAGE, .output = "video.mkv", .codec = "nvjpeg"),
                    "only stills");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(png_of_several_strips_is_lossless_in_every_format),
        cmocka_unit_test(png_is_about_as_small_as_ffmpegs_which_takes_other_options),
        cmocka_unit_test(each_still_of_a_sequence_has_its_own_frame),
        cmocka_unit_test(failure_on_a_writing_thread_fails_the_job_and_keeps_the_old_still),
        cmocka_unit_test(markers_give_the_layout_of_a_plain_jpeg),
        cmocka_unit_test(markers_show_every_cut_and_a_lost_restart_interval),
        cmocka_unit_test(bad_tables_and_a_zeroed_sector_show_too),
        cmocka_unit_test(nvjpeg_is_refused_where_it_cannot_run),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
