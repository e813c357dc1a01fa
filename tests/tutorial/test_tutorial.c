/* The code of docs/tutorial.md and examples/record.c does what they say. */
#include "base/arith.h"
#include "base/os/file.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 96,
    HEIGHT = 64,
    FRAME_BYTES = WIDTH * HEIGHT * 3,
    FRAMES = 6, /* four a second */
};

/* The start of a command that runs a built program in the scratch folder. These programs take a GPU
 * if they see one, so the CPU's run hides it. */
static const char *program(const char *name) {
    char *path = realpath(test_built(name), NULL);

    assert_non_null(path);
    const char *command = test_text("cd '%s' && FRAMEWEIR_CACHE=cache %s '%s'", test_scratch(""),
                                    test_on_cuda() ? "" : "CUDA_VISIBLE_DEVICES=", path);
    free(path);
    return command;
}

static uint8_t *read_rgb(const char *name, size_t expected_size) {
    const char *raw = test_scratch("frames.rgb");
    char *data;
    size_t size;

    test_must_run("ffmpeg -v error -y -i '%s' -sws_flags accurate_rnd+full_chroma_int -f rawvideo "
                  "-pix_fmt rgb24 '%s'",
                  test_scratch(name), raw);
    assert_ok(fwr_file_read(raw, 1 << 28, &data, &size));
    assert_int_equal(size, expected_size);
    return (uint8_t *)data;
}

static uint8_t noise[FRAMES][HEIGHT][WIDTH][3];

static int write_files(void **state) {
    static const char *const names[] = {"blur.h", "blur.cu"};
    FILE *file = fopen(test_scratch("noise.rgb"), "wb");
    uint64_t seed = 1;
    (void)state;

    for (size_t i = 0; i < sizeof noise; i++)
        ((uint8_t *)noise)[i] = (uint8_t)test_random(&seed);
    assert_non_null(file);
    assert_int_equal(fwrite(noise, sizeof noise, 1, file), 1);
    fclose(file);
    test_must_run("ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s %dx%d -r 4 -i '%s' -c:v ffv1 "
                  "-pix_fmt bgr0 '%s'",
                  WIDTH, HEIGHT, test_scratch("noise.rgb"), test_scratch("clip.mkv"));

    for (int i = 0; i < FWR_COUNT(names); i++)
        test_must_run("sed -n '/^```[a-z]* %s$/,/^```$/{/^```/!p}' docs/tutorial.md > '%s'",
                      names[i], test_scratch(names[i]));
    return 0;
}

static int mean_around(int frame, int x, int y, int channel, int radius) {
    int sum = 0, count = 0;

    for (int v = FWR_MAX(y - radius, 0); v <= FWR_MIN(y + radius, HEIGHT - 1); v++) {
        for (int u = FWR_MAX(x - radius, 0); u <= FWR_MIN(x + radius, WIDTH - 1); u++, count++)
            sum += noise[frame][v][u][channel];
    }
    return (2 * sum + count) / FWR_MAX(2 * count, 1);
}

static void assert_blurred(const char *stills, const int radii[FRAMES]) {
    uint8_t *got = read_rgb(stills, sizeof noise);

    for (int i = 0; i < FRAMES * FRAME_BYTES; i++) {
        const int frame = i / FRAME_BYTES, x = i / 3 % WIDTH, y = i / 3 / WIDTH % HEIGHT;
        const int expected = mean_around(frame, x, y, i % 3, radii[frame]);

        if (got[i] != expected)
            fail_msg("frame %d has %d at %d,%d, not %d", frame, got[i], x, y, expected);
    }
    free(got);
}

static void tutorials_program_brings_a_clip_into_focus(void **state) {
    (void)state;
    test_must_run("%s clip.mkv focus%%d.png", program("tests/tutorial_blur"));
    assert_blurred("focus%d.png", (const int[]){8, 6, 4, 2, 0, 0});
    assert_int_equal(test_run("ls '%s'/*", test_scratch("cache/kernels")).status == 0,
                     test_on_cuda());
}

static void tutorials_kernel_runs_from_the_shell(void **state) {
    (void)state;
    if (!test_on_cuda())
        test_skip("the command runs kernels on CUDA only");
    test_must_run("%s run clip.mkv --filter kernel=blur.cu -o soft%%d.png", program("frameweir"));
    assert_blurred("soft%d.png", (const int[]){4, 4, 4, 4, 4, 4});
}

static void record_writes_every_wiped_frame_as_h264(void **state) {
    static uint8_t expected[360][640][3];
    (void)state;

    assert_contains(test_must_run("%s wipe.mp4", program("examples/record")),
                    test_on_cuda() ? "running on cuda" : "running on the CPU");
    assert_contains(test_must_run("ffprobe '%s'", test_scratch("wipe.mp4")), "Video: h264");

    uint8_t *got = read_rgb("wipe.mp4", 80 * sizeof expected);
    for (int frame = 0; frame < 80; frame++) {
        for (int i = 0; i < 640 * 360; i++) {
            const int x = i % 640, y = i / 640;
            const int drawn[3] = {x * 255 / 640, y * 255 / 360, frame * 255 / 80};

            for (int c = 0; c < 3; c++)
                expected[y][x][c] = (uint8_t)(x < 8 * frame ? 255 - drawn[c] : drawn[c]);
        }

        /* A frame out of order scores under 30 dB. */
        const double psnr =
            test_psnr(got + frame * sizeof expected, &expected[0][0][0], sizeof expected);
        if (psnr < 34)
            fail_msg("frame %d is at %.1f dB", frame, psnr);
    }
    free(got);
}

static void record_says_why_it_cannot_write(void **state) {
    const test_result result = test_run("%s absent/wipe.mp4", program("examples/record"));
    (void)state;

    assert_int_equal(result.status, 1);
    assert_contains(result.output, "absent/wipe.mp4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tutorials_program_brings_a_clip_into_focus),
        cmocka_unit_test(tutorials_kernel_runs_from_the_shell),
        cmocka_unit_test(record_writes_every_wiped_frame_as_h264),
        cmocka_unit_test(record_says_why_it_cannot_write),
    };

    test_device();
    return cmocka_run_group_tests(tests, write_files, NULL);
}
