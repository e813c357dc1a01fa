/* What a name may mean: a file, stills, a folder, a pipe, or a mistake. */
#include "playback.h"

#include "base/arith.h"
#include "support/loopback.h"

#include <libavutil/log.h>

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *video(void) {
    return clip("a.mp4", PICTURE X264 "-t 0.2");
}

static const char *folder(const char *name) {
    test_must_run("mkdir '%s'", test_scratch(name));
    return test_scratch(name);
}

/* A grey image of one level, whatever its name says. */
static void write_level(const char *directory, const char *name, int level) {
    FILE *file = fopen(test_text("%s/%s", directory, name), "wb");

    assert_non_null(file);
    fputs("P5 16 16 255\n", file);
    for (int i = 0; i < 16 * 16; i++)
        fputc(level, file);
    fclose(file);
}

static const char *refusal_of(const char *url) {
    return refusal(fwr_decoder_params(.url = url), FWR_ERR_INPUT);
}

static void stills_come_as_they_are_stored(void **state) {
    static const char *const kinds[][2] = {{"420.jpg", "yuvj420p"}, {"444.JPG", "yuvj444p"},
                                           {"rgb.png", "rgb24"},    {"rgba.png", "rgba"},
                                           {"grey.png", "gray"},    {"rgb.tif", "rgb24"}};
    (void)state;

    for (int i = 0; i < FWR_COUNT(kinds); i++) {
        const char *path = clip(kinds[i][0], test_text(PICTURE "-frames:v 1 -vf scale=321:193 "
                                                               "-pix_fmt %s",
                                                       kinds[i][1]));
        const playback *p = play(fwr_decoder_params(.url = path));
        const checksums expected = reference_checksums(path, kinds[i][1]);

        assert_same_checksums(&p->checksums, &expected, 0, 1);
        assert_int_equal(p->info.frame_count, 1);
        assert_int_equal(p->info.color.range, FWR_RANGE_FULL);
        assert_int_equal(p->packets, 1);
        assert_string_equal(p->notices, "");
    }
}

static void large_jpeg_is_still_bt601_with_centred_chroma(void **state) {
    const char *path = clip("large.jpg", PICTURE "-frames:v 1 -vf scale=1280:720");
    const playback *p = play(fwr_decoder_params(.url = path));
    (void)state;

    assert_int_equal(p->info.color.matrix, FWR_BT601);
    assert_int_equal(p->info.color.siting, FWR_SITING_CENTER);
}

static void deep_still_keeps_its_depth(void **state) {
    const char *path = clip("deep.png", "-f lavfi -i color=0xC83214:s=32x32,format=rgb24 "
                                        "-frames:v 1 -pix_fmt rgb48be");
    playback *p = open_playback(fwr_decoder_params(.url = path));
    const float expected[] = {200, 50, 20};
    fwr_frame *frame;
    (void)state;

    assert_int_equal(p->info.format, FWR_RGB48);
    start_playback(p);
    assert_ok(fwr_pull(p->output, TIMEOUT, &frame));
    for (int i = 0; i < 3; i++)
        assert_float_equal((float)((uint16_t *)fwr_frame_image(frame)->data[0])[15 + i] / 257,
                           expected[i], 2);
    fwr_pipeline_destroy(p->pipeline);
}

static void folder_plays_in_the_order_of_its_numbers(void **state) {
    const char *directory = folder("100% shots");
    (void)state;

    write_level(directory, "shot10.pgm", 3);
    write_level(directory, "shot9.pgm", 2);
    write_level(directory, "SHOT002.PGM", 1);
    write_level(directory, "cover.pgm", 99);
    write_level(directory, "._shot1.pgm", 99);
    write_level(directory, "notes1.txt", 99);

    const playback *p = play(fwr_decoder_params(.url = directory, .frame_rate = {5, 1}));
    assert_int_equal(p->checksums.count, 3);
    assert_memory_equal(p->centre, "\1\2\3", 3);
    assert_steady(p, 0, 5);
    assert_contains(p->notices, "no number in their name are left out (1)");

    write_level(directory, "other1.pgm", 99);
    assert_contains(refusal_of(directory), "different image sequences");
    assert_contains(refusal_of(folder("nothing")), "no numbered images");
}

static void pattern_may_start_anywhere_and_skip_numbers(void **state) {
    const char *directory = folder("pattern");
    (void)state;

    write_level(directory, "5%-098.pgm", 1);
    write_level(directory, "5%-100.pgm", 2);
    write_level(directory, "5%-1000.pgm", 3);
    write_level(directory, "5%-98.pgm", 99);

    const playback *p = play(fwr_decoder_params(.url = test_text("%s/5%%%%-%%03d.pgm", directory)));
    assert_int_equal(p->checksums.count, 3);
    assert_memory_equal(p->centre, "\1\2\3", 3);
    assert_contains(refusal_of(test_text("%s/5%%%%-%%d.pgm", directory)), "have the same number");
    assert_contains(refusal_of(test_text("%s/x%%d.pgm", directory)), "no file is named");

    write_level(directory, "5%%-%03d.pgm", 7);
    p = play(fwr_decoder_params(.url = test_text("%s/5%%%%-%%03d.pgm", directory)));
    assert_int_equal(p->checksums.count, 1);
    assert_int_equal(p->centre[0], 7);
}

static void jpeg_sequence_is_shared_among_decoders_in_order(void **state) {
    const char *directory = folder("jpegs");
    const char *pattern = clip("jpegs/%d.jpg", PICTURE);
    const checksums expected = reference_checksums(pattern, "yuvj420p");
    const playback *p = play(fwr_decoder_params(.url = directory, .start = 0.5));
    fwr_device_info device = *fwr_device_info();
    (void)state;

    assert_ok(fwr_device_describe(test_device(), &device));
    assert_int_equal(p->instances, FWR_MIN(device.threads, 16));
    assert_same_checksums(&p->checksums, &expected, 15, 45);
    assert_int_equal(p->packets, 45);
}

static void broken_still_in_a_sequence_is_named(void **state) {
    const char *directory = folder("broken");
    (void)state;

    write_level(directory, "1.pgm", 1);
    write_level(directory, "3.pgm", 3);
    test_must_run("echo not a picture >'%s/2.pgm'", directory);

    playback *p = open_playback(fwr_decoder_params(.url = directory));
    start_playback(p);
    assert_status(fwr_pipeline_wait(p->pipeline, TIMEOUT), FWR_ERR_INPUT);
    assert_contains(fwr_pipeline_error(p->pipeline), "broken/2.pgm");
    fwr_pipeline_destroy(p->pipeline);
}

static void truncated_jpeg_comes_with_a_warning(void **state) {
    const char *cut = test_scratch("cut.jpg");
    (void)state;

    test_must_run("head -c 3000 '%s' >'%s'", clip("whole.jpg", PICTURE "-frames:v 1"), cut);
    assert_contains(play(fwr_decoder_params(.url = cut))->warnings, "cut.jpg is damaged");
}

static void any_name_is_a_file(void **state) {
    static const char *const names[] = {"take 1: 50%.mp4", "concat:a.mp4", "pipe:0", "file:x.mp4",
                                        "%d.mp4",          "森 лес?.mp4",  "-x"};
    const checksums expected = reference_checksums(video(), "yuv420p");
    const char *directory = folder("names");
    const int home = open(".", O_RDONLY);
    const playback *played[FWR_COUNT(names)];
    (void)state;

    for (int i = 0; i < FWR_COUNT(names); i++)
        assert_int_equal(link(video(), test_text("%s/%s", directory, names[i])), 0);
    assert_int_equal(chdir(directory), 0);
    for (int i = 0; i < FWR_COUNT(names); i++)
        played[i] = play(fwr_decoder_params(.url = names[i]));
    assert_int_equal(fchdir(home), 0);
    close(home);

    for (int i = 0; i < FWR_COUNT(names); i++)
        assert_same_checksums(&played[i]->checksums, &expected, 0, 6);
}

static void no_name_or_playlist_reaches_the_network(void **state) {
    int port = 0;
    struct pollfd server = {.fd = loopback_bind(SOCK_STREAM, &port), .events = POLLIN};
    const char *url = test_text("http://127.0.0.1:%d/a.ts", port);
    (void)state;

    assert_int_equal(listen(server.fd, 8), 0);
    test_must_run("printf '#EXTM3U\\n#EXT-X-TARGETDURATION:2\\n#EXTINF:2,\\n%s\\n"
                  "#EXT-X-ENDLIST\\n' >'%s'",
                  url, test_scratch("list.m3u8"));
    test_must_run("printf 'ffconcat version 1.0\\nfile %s\\n' >'%s'", url,
                  test_scratch("list.mp4"));

    assert_contains(refusal_of(url), "only a live input may be a network URL");
    assert_contains(refusal_of(test_scratch("list.m3u8")), "list.m3u8");
    assert_contains(refusal_of(test_scratch("list.mp4")), "list.mp4");
    assert_int_equal(poll(&server, 1, 0), 0);
    close(server.fd);
}

static void unusable_files_are_refused_with_the_cause(void **state) {
    (void)state;
    test_must_run(": >'%s'", test_scratch("empty.mp4"));
    test_must_run("seq 5000 >'%s'", test_scratch("notes.txt"));
    test_must_run("seq 5000 >'%s'", test_scratch("text.jpg"));
    test_must_run("head -c 3000 '%s' >'%s'", video(), test_scratch("unfinished.mp4"));

    assert_contains(refusal_of(test_scratch("absent.mp4")), "absent.mp4: No such file");
    assert_contains(refusal_of(test_scratch("empty.mp4")), "empty.mp4 is empty");
    assert_contains(refusal_of(test_scratch("notes.txt")), "notes.txt");
    assert_contains(refusal_of(test_scratch("text.jpg")), "text.jpg");
    assert_contains(refusal_of(test_scratch("unfinished.mp4")), "never finished");
    assert_contains(refusal_of(clip("audio.mp4", AUDIO)), "audio.mp4 has no video");

    assert_contains(refusal(NULL, FWR_ERR_USAGE), "set .url");
    refusal(fwr_decoder_params(.url = video(), .start = -1), FWR_ERR_USAGE);
    refusal(fwr_decoder_params(.url = video(), .frame_rate = {30, 0}), FWR_ERR_USAGE);
}

/* Makes `fd` standard input, and returns a copy of what was. */
static int swap_input(int fd) {
    const int before = dup(STDIN_FILENO);

    assert_true(dup2(fd, STDIN_FILENO) >= 0);
    close(fd);
    return before;
}

static void dash_is_y4m_on_standard_input(void **state) {
    const char *path = clip("a.y4m", PICTURE "-t 0.5 -pix_fmt yuv420p");
    const checksums expected = reference_checksums(path, "yuv420p");
    FILE *source = popen(test_text("cat '%s'", path), "r");
    const int before = swap_input(dup(fileno(source)));
    const playback *p = play(fwr_decoder_params(.url = "-", .start = 0.1));
    (void)state;

    close(swap_input(open(video(), O_RDONLY)));
    const char *message = refusal_of("-");
    close(swap_input(before));
    pclose(source);

    assert_same_checksums(&p->checksums, &expected, 3, 12);
    assert_steady(p, 0, 30);
    assert_contains(message, "standard input is not Y4M");
}

static void abort_wakes_a_decoder_on_a_silent_pipe(void **state) {
    static const char stream[] = "YUV4MPEG2 W2 H2 F30:1 C420\nFRAME\nYYYYUV";
    const char *path = test_scratch("silent");
    (void)state;

    assert_int_equal(mkfifo(path, 0600), 0);
    const int writer = open(path, O_RDWR);
    assert_int_equal(write(writer, stream, strlen(stream)), strlen(stream));

    const int before = swap_input(open(path, O_RDONLY));
    playback *p = open_playback(fwr_decoder_params(.url = "-"));
    close(swap_input(before));

    start_playback(p);
    assert_true(pull_frame(p));
    assert_status(fwr_pipeline_wait(p->pipeline, FWR_MS(100)), FWR_TIMEOUT);
    fwr_pipeline_abort(p->pipeline);
    assert_status(fwr_pipeline_wait(p->pipeline, TIMEOUT), FWR_CANCELLED);
    fwr_pipeline_destroy(p->pipeline);
    close(writer);
}

static void library_prints_nothing_but_the_application_still_can(void **state) {
    const char *noisy = test_scratch("noisy.mp4");
    const char *printed = test_scratch("stderr");
    (void)state;

    test_must_run("cp '%s' '%s' && seq 99 | dd of='%s' bs=1 seek=9000 conv=notrunc",
                  clip("long.mp4", PICTURE X264), noisy, noisy);
    const int before = dup(STDERR_FILENO);
    const int file = open(printed, O_WRONLY | O_CREAT, 0600);

    dup2(file, STDERR_FILENO);
    const playback *p = play(fwr_decoder_params(.url = noisy, .software = true));
    av_log(NULL, AV_LOG_ERROR, "the application's own line\n");
    dup2(before, STDERR_FILENO);
    close(file);
    close(before);

    assert_contains(p->warnings, "damaged");
    assert_string_equal(test_must_run("cat '%s'", printed), "the application's own line\n");
}

static void folder_of_unreadable_photographs_names_format_and_remedy(void **state) {
    const char *phone = folder("phone"), *camera = folder("camera");
    (void)state;

    test_must_run("touch '%s/IMG_0001.HEIC' '%s/IMG_0002.HEIC' '%s/DSC1.NEF'", phone, phone,
                  camera);
    const char *message = refusal(fwr_decoder_params(.url = phone), FWR_ERR_UNSUPPORTED);
    assert_contains(message, "of HEIC files");
    assert_contains(message, "heif-convert");
    assert_contains(refusal(fwr_decoder_params(.url = test_text("%s/IMG_%%04d.HEIC", phone)),
                            FWR_ERR_UNSUPPORTED),
                    "of HEIC files");
    assert_contains(refusal(fwr_decoder_params(.url = camera), FWR_ERR_UNSUPPORTED),
                    "develop them");

    write_level(phone, "IMG_0003.pgm", 1);
    assert_contains(play(fwr_decoder_params(.url = phone))->notices,
                    "IMG_0001.HEIC and other photographs that cannot be read are left out (2)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stills_come_as_they_are_stored),
        cmocka_unit_test(large_jpeg_is_still_bt601_with_centred_chroma),
        cmocka_unit_test(deep_still_keeps_its_depth),
        cmocka_unit_test(folder_plays_in_the_order_of_its_numbers),
        cmocka_unit_test(pattern_may_start_anywhere_and_skip_numbers),
        cmocka_unit_test(jpeg_sequence_is_shared_among_decoders_in_order),
        cmocka_unit_test(broken_still_in_a_sequence_is_named),
        cmocka_unit_test(truncated_jpeg_comes_with_a_warning),
        cmocka_unit_test(any_name_is_a_file),
        cmocka_unit_test(no_name_or_playlist_reaches_the_network),
        cmocka_unit_test(unusable_files_are_refused_with_the_cause),
        cmocka_unit_test(dash_is_y4m_on_standard_input),
        cmocka_unit_test(abort_wakes_a_decoder_on_a_silent_pipe),
        cmocka_unit_test(library_prints_nothing_but_the_application_still_can),
        cmocka_unit_test(folder_of_unreadable_photographs_names_format_and_remedy),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
