/* Input from memory and from read callbacks. */
#include "playback.h"

#include "base/arith.h"
#include "base/os/file.h"
#include "media/input/source.h"

#include <stdlib.h>
#include <string.h>

typedef struct stored {
    char *data;
    size_t size;
    int64_t fails_from; /* 0 for never */
    int64_t next;       /* where a stream must be read next */
    int64_t total;      /* that read_and_count() has given */
} stored;

static stored load(const char *path) {
    stored s = {0};

    assert_ok(fwr_file_read(path, 1 << 24, &s.data, &s.size));
    return s;
}

/* Gives less than it is asked for, as a socket would. */
static int64_t read_stored(void *user, int64_t position, void *buffer, size_t size) {
    const stored *s = user;

    if (s->fails_from && position >= s->fails_from)
        return -1;
    size = FWR_MIN(FWR_MIN(size, 1000), s->size - (size_t)position);
    memcpy(buffer, s->data + position, size);
    return (int64_t)size;
}

static int64_t read_in_order(void *user, int64_t position, void *buffer, size_t size) {
    stored *s = user;
    const int64_t got = position == s->next ? read_stored(s, position, buffer, size) : -1;

    s->next += got;
    return got;
}

static void assert_like_file(const playback *p, const playback *file) {
    assert_same_checksums(&p->checksums, &file->checksums, 0, file->checksums.count);
    assert_memory_equal(p->seconds, file->seconds, sizeof p->seconds);
    assert_string_equal(p->warnings, "");
}

static void memory_and_callbacks_give_what_the_file_gives(void **state) {
    const char *const paths[] = {clip("closed.mp4", PICTURE X264),
                                 clip("closed.ts", PICTURE AUDIO X264 "-c:a aac")};
    (void)state;

    for (int i = 0; i < FWR_COUNT(paths); i++) {
        stored s = load(paths[i]);
        const fwr_input_bytes memory = {.data = s.data, .size = (int64_t)s.size};
        const fwr_input_bytes callback = {.size = (int64_t)s.size, .read = read_stored, .user = &s};
        const playback *file = play(fwr_decoder_params(.url = paths[i], .start = 0.7));

        assert_like_file(play(fwr_decoder_params(.bytes = memory, .start = 0.7)), file);
        assert_like_file(play(fwr_decoder_params(.bytes = callback, .start = 0.7)), file);
        free(s.data);
    }
}

static int64_t read_and_count(void *user, int64_t position, void *buffer, size_t size) {
    stored *s = user;
    const int64_t got = read_stored(s, position, buffer, size);

    s->total += got;
    return got;
}

static void opening_h264_in_mp4_reads_little_of_it(void **state) {
    stored s = load(clip("heavy.mp4", "-f lavfi -i testsrc2=s=320x192:r=30:d=5 " X264 "-qp 2"));
    const fwr_input_bytes bytes = {.size = (int64_t)s.size, .read = read_and_count, .user = &s};
    (void)state;

    fwr_source source = {0};
    assert_ok(fwr_source_open(&source, fwr_decoder_params(.bytes = bytes), NULL));
    fwr_source_close(&source);
    assert_in_range(s.total, 1, s.size / 4);
    free(s.data);
}

static void callback_with_no_size_is_read_once_in_order(void **state) {
    const char *path = clip("closed.ts", PICTURE AUDIO X264 "-c:a aac");
    stored s = load(path);
    (void)state;

    assert_like_file(play(fwr_decoder_params(.bytes = {.read = read_in_order, .user = &s})),
                     play(fwr_decoder_params(.url = path)));
    free(s.data);
}

static void still_in_memory_is_one_frame(void **state) {
    const char *path = clip("still.jpg", PICTURE "-frames:v 1 -pix_fmt yuvj420p");
    stored s = load(path);
    const fwr_input_bytes bytes = {.data = s.data, .size = (int64_t)s.size};
    const checksums expected = reference_checksums(path, "yuvj420p");
    (void)state;

    assert_same_checksums(&play(fwr_decoder_params(.bytes = bytes))->checksums, &expected, 0, 1);
    assert_same_checksums(&play(fwr_decoder_params(.url = "a.jpg", .bytes = bytes))->checksums,
                          &expected, 0, 1);
    free(s.data);
}

static void failing_callback_fails_the_decoder_by_name(void **state) {
    stored s = load(clip("closed.mp4", PICTURE X264));
    const fwr_input_bytes bytes = {.size = (int64_t)s.size, .read = read_stored, .user = &s};
    (void)state;

    s.fails_from = 2000;
    assert_contains(refusal(fwr_decoder_params(.url = "shard 7", .bytes = bytes), FWR_ERR_INPUT),
                    "cannot read shard 7");
    free(s.data);
}

static void bytes_that_are_no_video_are_refused(void **state) {
    const char *playlist = test_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n%s\n"
                                     "#EXT-X-ENDLIST\n",
                                     clip("closed.ts", PICTURE AUDIO X264 "-c:a aac"));
    const fwr_input_bytes text = {.data = playlist, .size = (int64_t)strlen(playlist)};
    (void)state;

    assert_contains(refusal(fwr_decoder_params(.bytes = {.data = ""}), FWR_ERR_INPUT),
                    "the input in memory is empty");
    assert_contains(refusal(fwr_decoder_params(.url = "a.m3u8", .bytes = text), FWR_ERR_INPUT),
                    "a.m3u8 is a playlist");
    assert_contains(refusal(fwr_decoder_params(.bytes = text, .live = true), FWR_ERR_USAGE),
                    ".live");
    assert_contains(refusal(fwr_decoder_params(.bytes = {.size = 1}), FWR_ERR_USAGE), ".data");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_and_callbacks_give_what_the_file_gives),
        cmocka_unit_test(opening_h264_in_mp4_reads_little_of_it),
        cmocka_unit_test(callback_with_no_size_is_read_once_in_order),
        cmocka_unit_test(still_in_memory_is_one_frame),
        cmocka_unit_test(failing_callback_fails_the_decoder_by_name),
        cmocka_unit_test(bytes_that_are_no_video_are_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
