/* Pictures, colours and timestamps in the files that each extension and codec gives. */
#include "job.h"

#include "api/graph.h"
#include "base/arith.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Decodes a file into `size` bytes of that pixel format, which the caller frees. */
static uint8_t *decode(const char *path, const char *format, size_t size) {
    const char *raw =
        make_clip("decoded.raw",
                  test_text("-i '%s' -fps_mode passthrough -pix_fmt %s -f rawvideo", path, format));
    FILE *file = fopen(raw, "rbe");
    uint8_t *bytes = malloc(size + 1);

    assert_non_null(file);
    assert_int_equal(fread(bytes, 1, size + 1, file), size);
    fclose(file);
    return bytes;
}

static void extension_picks_format_and_frames_keep_their_order(void **state) {
    const struct {
        const char *name, *codec, *encoder, *stored;
    } cases[] = {
        {"a.mp4", NULL, "libx264", "h264"},
        {"b.MOV", NULL, "libx264", "h264"},
        {"c.mkv", NULL, "libx264", "h264"},
        {"d.ts", NULL, "libx264", "h264"},
        {"e.flv", NULL, "libx264", "h264"},
        {"f.avi", NULL, "libx264", "h264"},
        {"g.webm", NULL, "libvpx-vp9", "vp9"},
        {"h.y4m", NULL, "wrapped_avframe", "rawvideo"},
        {"i.mp4", "libx265", "libx265", "hevc"},
        {"j.mkv", "FFV1", "ffv1", "ffv1"},
        {"k.mp4", "mpeg4", "mpeg4", "mpeg4"},
        {"l.mov", "prores", "prores", "prores"},
        {"m.mp4", "libaom-av1", "libaom-av1", "av1"},
        {"n.mp4", "vp9", "libvpx-vp9", "vp9"},
    };
    const size_t frame = 320 * 360;

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        job work = {.output = cases[i].name, .codec = cases[i].codec, .count = 24};

        if (!can_write(cases[i].name, cases[i].encoder))
            continue;
        job_must_run(&work);
        if (!strstr(work.encoder, "nvenc"))
            assert_string_equal(work.encoder, test_on_cuda() && !strcmp(cases[i].stored, "h264")
                                                  ? "h264_cuda"
                                                  : cases[i].encoder);
        assert_contains(probe(work.path, "v", "stream=codec_name,width,r_frame_rate"),
                        test_text("codec_name=%s\nwidth=320\nr_frame_rate=30/1", cases[i].stored));

        uint8_t *pixels = decode(work.path, "yuv420p", 24 * frame);
        for (int n = 0; n < 24; n++)
            assert_in_range(pixels[n * frame + 9999], 19 + 3 * n, 21 + 3 * n);
        free(pixels);
    }
}

static void lossless_outputs_keep_every_byte(void **state) {
    const struct {
        const char *name, *codec;
        fwr_pixel_format format;
        int width, height;
    } cases[] = {
        {"a.y4m", NULL, FWR_I420, 65, 33},      {"b.y4m", NULL, FWR_NV12, 64, 32},
        {"c.y4m", NULL, FWR_YUYV, 64, 33},      {"d.y4m", NULL, FWR_P010, 64, 32},
        {"e.y4m", NULL, FWR_GRAY8, 65, 33},     {"f.mkv", "ffv1", FWR_I444, 65, 33},
        {"g.mkv", "ffv1", FWR_RGB24, 65, 33},   {"h.mkv", "ffv1", FWR_P010, 64, 32},
        {"i.mkv", "ffv1", FWR_RGBA, 65, 33},    {"j%d.png", NULL, FWR_BGR24, 65, 33},
        {"k%d.png", NULL, FWR_RGBA, 65, 33},    {"l%d.png", NULL, FWR_GRAY8, 1, 1},
        {"m.mkv", "ffv1", FWR_I420, 1280, 720},
    };

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        job work = {.frames = {.width = cases[i].width,
                               .height = cases[i].height,
                               .format = cases[i].format},
                    .count = 3,
                    .draw = draw_noise,
                    .output = test_text("lossless-%s", cases[i].name),
                    .codec = cases[i].codec};
        const size_t size = fwr_image_size(cases[i].format, cases[i].width, cases[i].height);
        uint8_t *got =
            decode(job_must_run(&work), fwr_layout_of(cases[i].format)->ffmpeg_name, 3 * size);
        uint8_t *sent = malloc(size);

        for (int n = 0; n < 3; n++) {
            draw_noise(&work, n, &(fwr_image){.data = {sent}});
            if (memcmp(got + n * size, sent, size) != 0)
                fail_msg("frame %d of %s has changed", n, work.output);
        }
        free(sent);
        free(got);
    }
}

/* RGB 200, 50, 20; in YUV, as limited BT.709. */
static void draw_orange(const job *work, int number, fwr_image *image) {
    const size_t pixels = (size_t)work->frames.width * (size_t)work->frames.height;
    uint8_t *bytes = image->data[0];

    (void)number;
    if (work->frames.format == FWR_RGB24) {
        for (size_t i = 0; i < pixels; i++)
            memcpy(bytes + 3 * i, (uint8_t[]){200, 50, 20}, 3);
        return;
    }
    memset(bytes, 84, pixels);
    memset(bytes + pixels, 100, pixels / 4);
    memset(bytes + pixels * 5 / 4, 195, pixels / 4);
}

static void colour_comes_out_right_in_every_kind_of_file(void **state) {
    const char *names[] = {"c.mp4", "c.ts", "c.jpg", "c.png"};

    (void)state;
    for (int i = 0; i < 2 * FWR_COUNT(names); i++) {
        const char *path =
            must_encode(.frames = {.format = i % 2 ? FWR_RGB24 : FWR_I420,
                                   .color.matrix = FWR_BT709},
                        .count = 1, .draw = draw_orange, .output = names[i / 2], .overwrite = true);
        uint8_t *rgb = decode(path, "rgb24", 320 * 240 * 3);

        assert_in_range(rgb[3000], 197, 203);
        assert_in_range(rgb[3001], 47, 53);
        assert_in_range(rgb[3002], 17, 23);
        free(rgb);
    }
}

static void colour_metadata_is_that_of_the_frames(void **state) {
    const char *entries =
        "stream=color_range,color_space,color_transfer,color_primaries,chroma_location";
    const char *names[] = {"tags.mp4", "tags.mkv", "tags.ts"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        const char *path =
            must_encode(.frames.color = {FWR_BT2020, FWR_RANGE_FULL, FWR_SITING_CENTER, 9, 14},
                        .output = names[i], .codec = "libx264");

        assert_contains(probe(path, "v", entries),
                        "color_range=pc\ncolor_space=bt2020nc\ncolor_transfer=bt2020-10\n"
                        "color_primaries=bt2020\nchroma_location=center");
    }
}

static void players_get_420_and_ten_bits_only_in_hevc(void **state) {
    (void)state;
    assert_contains(
        probe(must_encode(.frames.format = FWR_I444, .output = "444.mp4"), "v", "stream=pix_fmt"),
        "=yuv420p\n");
    assert_contains(
        probe(must_encode(.frames.format = FWR_P010, .output = "8.mp4"), "v", "stream=pix_fmt"),
        "=yuv420p\n");
    assert_contains(probe(must_encode(.output = "asked.mp4", .options = {"pix_fmt=yuv444p"}), "v",
                          "stream=pix_fmt"),
                    "=yuv444p\n");
    if (can_write("10.mp4", "libx265"))
        assert_contains(
            probe(must_encode(.frames.format = FWR_P010, .output = "10.mp4", .codec = "hevc"), "v",
                  "stream=codec_tag_string,pix_fmt"),
            "=hvc1\npix_fmt=yuv420p10le\n");
}

static void x264_reads_nv12_and_i420_with_no_stage_between(void **state) {
    (void)state;
    for (fwr_pixel_format format = FWR_I420; format <= FWR_NV12; format++) {
        job work = {.frames.format = format, .output = "direct.mp4", .codec = "libx264"};

        job_build(&work);
        assert_int_equal(fwr_graph_stage(work.pipeline, 1)->kind, FWR_STAGE_ENCODE);
        fwr_pipeline_destroy(work.pipeline);
    }
}

static void odd_sides_are_cropped_with_a_notice(void **state) {
    job work = {.frames = {.width = 321, .height = 241}, .output = "odd.mp4"};

    (void)state;
    assert_contains(probe(job_must_run(&work), "v", "stream=width,height"), "=320\nheight=240");
    assert_contains(work.log, "from 321x241 to 320x240");
    assert_contains(
        probe(must_encode(.frames = work.frames, .output = "odd.jpg"), "v", "stream=width,height"),
        "=321\nheight=241");
    assert_contains(must_refuse(FWR_ERR_USAGE, .frames.width = 1, .output = "thin.mp4"),
                    "1x240 is too small");
}

/* Milliseconds: a late start, a steady run, a gap, and then an uneven rate. */
static int uneven_timestamp(int number) {
    return 500 + number * 40 + (number >= 20 ? 1500 : 0) + (number > 30 ? number % 3 * 9 : 0);
}

static void draw_uneven(const job *work, int number, fwr_image *image) {
    memset(image->data[0], 20 + 3 * number, fwr_image_size(work->frames.format, 320, 240));
    image->pts = uneven_timestamp(number);
}

static void timestamps_are_kept(void **state) {
    const char *names[] = {"uneven.mp4", "uneven.mov", "uneven.mkv"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        const char *path = must_encode(.frames = {.time_base = {1, 1000}, .frame_rate = {25, 1}},
                                       .count = 60, .draw = draw_uneven, .output = names[i]);
        const char *timestamps = probe(path, "v", "frame=pts_time"), *expected = "";

        for (int n = 0; n < 60; n++)
            expected = test_text("%spts_time=%.6f\n", expected, uneven_timestamp(n) / 1000.0);
        assert_string_equal(timestamps, expected);
    }
    assert_contains(
        probe(must_encode(.frames.frame_rate = {30000, 1001}, .count = 30, .output = "ntsc.mp4"),
              "v", "stream=avg_frame_rate,start_time,duration,nb_frames"),
        "=30000/1001\nstart_time=0.000000\nduration=1.001000\nnb_frames=30");
}

/* Nanoseconds with a pause of 5 s: from before zero in a job of three frames, else since 1970. */
static void draw_wall_clock(const job *work, int number, fwr_image *image) {
    draw_uneven(work, number, image);
    image->pts = (work->count == 3 ? FWR_MS(-50) : FWR_SECONDS(1700000000)) + FWR_MS(40) * number +
                 (number >= 2 ? FWR_SECONDS(5) : 0);
}

static void timestamps_from_a_clock_start_the_file_at_zero(void **state) {
    (void)state;
    for (int count = 3; count <= 4; count++) {
        job work = {.frames.time_base = {1, 1000000000},
                    .count = count,
                    .draw = draw_wall_clock,
                    .output = "clock.mp4",
                    .overwrite = true};

        assert_contains(probe(job_must_run(&work), "v", "frame=pts_time"),
                        "=0.000000\npts_time=0.040000\npts_time=5.080000\n");
        assert_contains(work.log, "starts at zero");
    }
}

static void draw_repeated_timestamp(const job *work, int number, fwr_image *image) {
    draw_uneven(work, number < 5 ? number : 3, image);
}

static void non_monotonic_timestamps_lose_no_frame(void **state) {
    job work = {
        .frames.time_base = {1, 1000}, .draw = draw_repeated_timestamp, .output = "back.mp4"};

    (void)state;
    assert_int_equal(count_frames(job_must_run(&work)), 10);
    assert_contains(work.log, "frame 5 has the timestamp 620");
}

static void options_replace_the_defaults(void **state) {
    (void)state;
    test_must_run("grep -aq 'rc=cqp.* qp=19' %s",
                  must_encode(.output = "default.mp4", .codec = "libx264"));
    test_must_run("grep -aq 'rc=crf.* crf=25' %s",
                  must_encode(.output = "crf.mp4", .options = {"crf=25"}));
    test_must_run("grep -aq 'bframes=0.*rc=abr.* bitrate=700' %s",
                  must_encode(.output = "rate.mp4", .codec = "libx264",
                              .options = {"b=700k", "x264-params=bframes=0"}));
}

static void wrong_codec_or_option_is_named(void **state) {
    const struct {
        const char *name, *codec, *option, *message;
    } cases[] = {
        {"x.mp4", "h263000", NULL, "no video codec or encoder \"h263000\""},
        {"x.mp4", "aac", NULL, "no video codec or encoder \"aac\""},
        {"x.mp4", NULL, "crff=3", "libx264 has no option \"crff\""},
        {"x.mp4", NULL, "video_size=9x9", "no option \"video_size\""},
        {"x.mp4", NULL, "crf=good", "does not take crf=good"},
        {"x.mp4", NULL, "preset=warp", "does not take preset=warp; use one of ultrafast"},
        {"x.mp4", NULL, "tune=film,warp", "does not take tune=film,warp"},
        {"x.mp4", NULL, "crf", "\"crf\" is not KEY=VALUE"},
        {"x.mp4", NULL, "x264-params=nonsense=1", "nonsense"},
        {"x.mp4", NULL, "pix_fmt=rgb565", "does not take pix_fmt=rgb565"},
        {"x.mp4", NULL, "pix_fmt=blue", "pix_fmt=blue is no pixel format"},
        {"x.ts", "ffv1", NULL, "a .ts file cannot hold ffv1"},
        {"x.jpg", "h264", NULL, "a .jpg file cannot hold h264"},
        {"x.y4m", "h264", NULL, "a .y4m file cannot hold"},
        {"x.movie", NULL, NULL, "no format called .movie"},
        {"x", NULL, NULL, "has no extension"},
    };

    (void)state;
    for (int i = 0; i < FWR_COUNT(cases); i++) {
        assert_contains(must_refuse(FWR_ERR_USAGE, .output = cases[i].name, .codec = cases[i].codec,
                                    .options = {cases[i].option}),
                        cases[i].message);
        assert_false(file_exists(test_scratch(cases[i].name)));
    }
}

/* Whatever the probe says of an encoder must be what a pipeline finds. */
static void probe_tells_which_encoders_really_open(void **state) {
    const char *name;

    (void)state;
    for (int i = 0; (name = fwr_encoder_name(i)); i++) {
        const bool opens = fwr_encoder_probe(test_device(), name) == FWR_OK;

        print_message("%s: %s\n", name, opens ? "opens" : fwr_last_error());
        assert_int_equal(job_run(&(job){.count = 2,
                                        .output = !strcmp(name, "png")      ? "probe.png"
                                                  : !strcmp(name, "nvjpeg") ? "probe.jpg"
                                                                            : "probe.mkv",
                                        .codec = name,
                                        .overwrite = true}) == FWR_OK,
                         opens);
    }
    assert_ok(fwr_encoder_probe(test_device(), "libx264"));
    assert_status(fwr_encoder_probe(test_device(), "nonsense"), FWR_ERR_UNSUPPORTED);
}

static void encoder_choice_on_the_gpu_is_logged_in_one_line(void **state) {
    job work = {.output = "said.mp4"};

    (void)state;
    job_must_run(&work);
    print_message("%s", work.log);
    if (!test_on_cuda()) {
        assert_string_equal(work.log, "");
        return;
    }
    assert_contains(work.log, work.encoder);
    assert_ptr_equal(strchr(work.log, '\n'), strrchr(work.log, '\n'));
}

static long bytes_of_noise(const char *codec, int count, const char *first, const char *second) {
    const char *path = must_encode(.frames = {.width = 128, .height = 96}, .draw = draw_noise,
                                   .count = count, .output = "rate.mkv", .overwrite = true,
                                   .codec = codec, .options = {first, second});

    return (long)test_number_after(probe(path, "v", "format=size"), "size=");
}

static void q_and_maxrate_need_no_other_option(void **state) {
    const char *codecs[] = {"libx264", "libx265", "libvpx-vp9"};
    const long cap = 400000 / 8 * 4; /* three seconds, and a buffer of one */

    (void)state;
    for (int i = 0; i < FWR_COUNT(codecs); i++) {
        if (!can_write("rate.mkv", codecs[i]))
            continue;
        assert_true(bytes_of_noise(codecs[i], 5, "q=4", NULL) >
                    2 * bytes_of_noise(codecs[i], 5, "q=50", NULL));
        assert_in_range(bytes_of_noise(codecs[i], 90, "maxrate=400k", NULL), cap / 4, cap * 5 / 4);
    }
    assert_in_range(bytes_of_noise("libx264", 90, "maxrate=400k", "q=10"), cap / 4, cap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extension_picks_format_and_frames_keep_their_order),
        cmocka_unit_test(lossless_outputs_keep_every_byte),
        cmocka_unit_test(colour_comes_out_right_in_every_kind_of_file),
        cmocka_unit_test(colour_metadata_is_that_of_the_frames),
        cmocka_unit_test(players_get_420_and_ten_bits_only_in_hevc),
        cmocka_unit_test(x264_reads_nv12_and_i420_with_no_stage_between),
        cmocka_unit_test(odd_sides_are_cropped_with_a_notice),
        cmocka_unit_test(timestamps_are_kept),
        cmocka_unit_test(timestamps_from_a_clock_start_the_file_at_zero),
        cmocka_unit_test(non_monotonic_timestamps_lose_no_frame),
        cmocka_unit_test(options_replace_the_defaults),
        cmocka_unit_test(wrong_codec_or_option_is_named),
        cmocka_unit_test(probe_tells_which_encoders_really_open),
        cmocka_unit_test(encoder_choice_on_the_gpu_is_logged_in_one_line),
        cmocka_unit_test(q_and_maxrate_need_no_other_option),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
