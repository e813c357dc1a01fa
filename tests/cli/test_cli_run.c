/* frameweir run: each filter, and each kind of input and output. */
#include "cli/clips.h"
#include "cli/command.h"

#define RUN "frameweir run $DEVICE "

enum {
    WIDTH = 96,
    HEIGHT = 64,
    FRAMES = 12,
};

static int make_input(void **state) {
    (void)state;
    clip_write("in.y4m", CLIP_NOISE, WIDTH, HEIGHT, FRAMES);
    return 0;
}

/* The result's sample (x, y) must be the input's number `origin + x * across + y * down`. */
static void expect_moved(const char *filters, int width, int height, int origin, int across,
                         int down) {
    must(RUN "in.y4m %s -o moved.y4m --overwrite", filters);

    const clip_picture in = clip_read("in.y4m"), out = clip_read("moved.y4m");
    assert_int_equal(out.width, width);
    assert_int_equal(out.height, height);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            if (out.luma[y * width + x] != in.luma[origin + x * across + y * down])
                fail_msg("'%s' is wrong at %d, %d", filters, x, y);
}

static void crop_flip_and_rotate_move_samples_exactly(void **state) {
    const int bottom = (HEIGHT - 1) * WIDTH;

    (void)state;
    expect_moved("", WIDTH, HEIGHT, 0, 1, WIDTH);
    expect_moved("--filter crop=40:20:6:10", 40, 20, 10 * WIDTH + 6, 1, WIDTH);
    expect_moved("--filter flip", WIDTH, HEIGHT, WIDTH - 1, -1, WIDTH);
    expect_moved("--filter flip=vertical", WIDTH, HEIGHT, bottom, 1, -WIDTH);
    expect_moved("--filter rotate", HEIGHT, WIDTH, bottom, -WIDTH, 1);
    expect_moved("--filter rotate=-90", HEIGHT, WIDTH, WIDTH - 1, WIDTH, -1);
}

static void pad_adds_a_border_or_letterboxes(void **state) {
    (void)state;
    expect_moved("--filter pad=120:80:10:4 --filter crop=96:64:10:4", WIDTH, HEIGHT, 0, 1, WIDTH);
    expect_moved("--filter pad=120:80 --filter crop=96:64:12:8", WIDTH, HEIGHT, 0, 1, WIDTH);

    must(RUN "in.y4m --filter pad=48x48:color=white -o boxed.y4m");
    must(RUN "in.y4m --filter scale=48x32 -o small.y4m");

    const clip_picture boxed = clip_read("boxed.y4m"), small = clip_read("small.y4m");
    assert_int_equal(boxed.height, 48);
    assert_int_equal(boxed.luma[8 * 48 - 1], 235);
    assert_memory_equal(boxed.luma + 8 * 48, small.luma, 48 * 32);
}

static void filters_apply_in_order(void **state) {
    (void)state;
    expect_moved("--filter flip=h --filter crop=40:20:0:0", 40, 20, WIDTH - 1, -1, WIDTH);
}

static void scale_and_format_reach_the_output(void **state) {
    (void)state;
    must(RUN "in.y4m --filter scale=50x20 --filter format=i444 -o scaled.y4m");
    must(RUN "in.y4m --filter scale=48x-1 --filter format=gray8 -o grey.png");
    assert_string_equal(probe("scaled.y4m", "stream=width,height,pix_fmt"),
                        "width=50\nheight=20\npix_fmt=yuv444p\n");
    assert_string_equal(probe("grey.png", "stream=width,height,pix_fmt"),
                        "width=48\nheight=32\npix_fmt=gray\n");
}

static void kernel_file_runs_on_the_gpu_and_is_refused_on_the_cpu(void **state) {
    (void)state;
    must(
        "cat >k.cu <<'END'\n"
        "extern \"C\" __global__ void other(fwr_kernel_args args) {}\n"
        "extern \"C\" __global__ void corner(const __grid_constant__ fwr_kernel_args args) {\n"
        "    const int x = blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    const int y = blockIdx.y * blockDim.y + threadIdx.y;\n"
        "    if (x >= args.output.width || y >= args.output.height) return;\n"
        "    FWR_ROW(char, args.output, 0, y)[x] = FWR_ROW(char, args.input[0], 0, y + 2)[x + 4];\n"
        "    FWR_ROW(char, args.output, 1, y)[x] = args.scratch_size / 32;\n"
        "    FWR_ROW(char, args.output, 2, y)[x] = args.scratch_size / 32;\n"
        "}\n"
        "END\n");
    if (!test_on_cuda()) {
        assert_refused(1, RUN "in.y4m --filter kernel=k.cu:entry=corner -o k.y4m", "k.cu", "CUDA");
        return;
    }
    expect_moved("--filter kernel=k.cu:entry=corner:format=i444:size=40x20:scratch=4K:pure=yes", 40,
                 20, 2 * WIDTH + 4, 1, WIDTH);
    assert_string_equal(must("tail -c 1 moved.y4m"), "\x80");

    must("sed 's/threadIdx.y/threadIdx.w/' k.cu >broken.cu");
    const test_result broken = shell(RUN "in.y4m --filter kernel=broken.cu:entry=corner -o k.y4m");
    assert_in_range(broken.status, 1, 2);
    assert_contains(broken.output, "broken.cu(4)");
    must("[ ! -e k.y4m ]");
}

static void start_and_duration_take_exact_frames(void **state) {
    (void)state;
    must(RUN "in.y4m --start 0:00.2 --duration 0.16 -o part.y4m");
    assert_int_equal(clip_read("part.y4m").luma[0], 16 + 5);
    assert_int_equal(count_frames("part.y4m"), 4);
}

static void folder_of_numbered_images_is_read_in_order(void **state) {
    (void)state;
    must("mkdir shots && " RUN "in.y4m -o shots/take%%d.png");
    assert_string_equal(must("ls shots | wc -l"), "12\n");

    /* By name, take10.png would be the second. */
    must(RUN "shots --frame-rate 25 --start 0.04 --filter format=i420 -o second.y4m");
    assert_in_range(clip_read("second.y4m").luma[0], 16, 18);
    assert_int_equal(count_frames("second.y4m"), FRAMES - 1);

    must(RUN "shots/take%%d.png --frame-rate 29.97 -o film.mp4");
    assert_string_equal(probe("film.mp4", "stream=r_frame_rate"), "r_frame_rate=30000/1001\n");
    assert_int_equal(count_frames("film.mp4"), FRAMES);
    assert_contains(must(RUN "in.y4m --frame-rate 10 -o own.y4m"), "keeps its own 25 frames/s");
}

static void pattern_reads_what_it_wrote(void **state) {
    static const char *const cases[][2] = {
        {"100%%_%03d.png", "100%_001.png"},
        {"my%20dog%5b%d%5d.png", "my%20dog%5b1%5d.png"},
        {"%%d%03d.png", "%d001.png"},
        {"5% %d-%010d.png", "5% %d-0000000001.png"},
        {"%020d.png", "00000000000000000001.png"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *line = test_text(RUN "in.y4m --duration 0.08 -o 'set%zu/%s'", i, cases[i][0]);

        must("mkdir set%zu && %s", i, line);
        assert_string_equal(must("ls set%zu | head -n 1", i), test_text("%s\n", cases[i][1]));
        assert_refused(1, line, "already exists");
        must(RUN "'set%zu/%s' -o back.y4m --overwrite", i, cases[i][0]);
        assert_int_equal(count_frames("back.y4m"), 2);
    }
}

static void pipes_carry_y4m_and_nothing_else(void **state) {
    (void)state;
    must(RUN "in.y4m -o plain.y4m && cat in.y4m | " RUN "- --filter flip -o - | " RUN
             "- --filter flip -o - | cmp - plain.y4m");
    assert_int_equal(count_frames("plain.y4m"), FRAMES);
}

static void file_names_may_have_any_character(void **state) {
    (void)state;
    must("cp in.y4m './-a: 100%% \u6620\u50cf.y4m' && " RUN
         "-o 'b: 50%% \u00e9.mkv' -- '-a: 100%% \u6620\u50cf.y4m'");
    assert_int_equal(count_frames("b: 50% \u00e9.mkv"), FRAMES);
}

static void codec_and_its_options_reach_the_encoder(void **state) {
    (void)state;
    must(RUN "in.y4m --codec ffv1 -o lossless.mkv");
    assert_string_equal(probe("lossless.mkv", "stream=codec_name"), "codec_name=ffv1\n");

    must(RUN "in.y4m --codec libx264 --codec-option crf=37 --codec-option bf=0 -o rough.mp4");
    must("grep -qa 'crf=37.0' rough.mp4 && grep -qa ' bframes=0' rough.mp4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crop_flip_and_rotate_move_samples_exactly),
        cmocka_unit_test(pad_adds_a_border_or_letterboxes),
        cmocka_unit_test(filters_apply_in_order),
        cmocka_unit_test(scale_and_format_reach_the_output),
        cmocka_unit_test(kernel_file_runs_on_the_gpu_and_is_refused_on_the_cpu),
        cmocka_unit_test(start_and_duration_take_exact_frames),
        cmocka_unit_test(folder_of_numbered_images_is_read_in_order),
        cmocka_unit_test(pattern_reads_what_it_wrote),
        cmocka_unit_test(pipes_carry_y4m_and_nothing_else),
        cmocka_unit_test(file_names_may_have_any_character),
        cmocka_unit_test(codec_and_its_options_reach_the_encoder),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_input, NULL);
}
