/* URLs lose their secrets, and keep what tells one camera from another. */
#include "base/log.h"
#include "base/redact.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *redacted(const char *text, bool whole) {
    char copy[256];

    snprintf(copy, sizeof copy, "%s", text);
    fwr_redact(copy, sizeof copy, whole);
    return test_text("%s", copy);
}

static void each_kind_of_secret_is_hidden(void **state) {
    static const char *const pairs[][2] = {
        {"rtsp://cam:554/Streaming/101", "rtsp://cam:554/Streaming/101"},
        {"udp://@239.0.0.1:5000", "udp://@239.0.0.1:5000"},
        {"http://[::1]:80/playlist_720.m3u8", "http://[::1]:80/playlist_720.m3u8"},
        {"rtsp://ann:pw@cam/left", "rtsp://***@cam/left"},
        {"rtsp://ann:p@s/s?w#d@cam/left", "rtsp://***@cam/left"},
        {"rtsp://ann:cHc==@cam/left", "rtsp://***@cam/left"},
        {"rtsp://ann:two words@cam/left", "rtsp://***@cam/left"},
        {"https://host/a.m3u8?token=pw", "https://host/a.m3u8?***"},
        {"https://host/a?mail=ann@pw&key=pw", "https://***"},
        {"srt://host:9000?streamid=pw&passphrase=pw", "srt://host:9000?***"},
        {"rtmp://host/live/pw", "rtmp://host/live/***"},
        {"RTMPS://host/pw", "RTMPS://host/***"},
        {"rtmp://host/live playpath=pw", "rtmp://host/***"},
        {"rtsp://cam/user=ann&password=pw.sdp", "rtsp://cam/***"},
        {"rtsps://nvr:7441/x/Zq81LmT0aa93KdPw/1", "rtsps://nvr:7441/x/***"},
        {"http://tv:8080/live/ann/pw/12.ts", "http://tv:8080/***/12.ts"},
        {"http://a:b@tv/ann/pw/12?key=pw", "http://***@tv/***/12?***"},
        {"http://tv/ann/pw/Zq81LmT0aa93KdPw", "http://tv/***"},
        {"http://tv/live/ann/p%20w/12.ts", "http://tv/***"},
        {"clip 1: 50%.mp4", "clip 1: 50%.mp4"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        assert_string_equal(redacted(pairs[i][0], true), pairs[i][1]);
        assert_string_equal(redacted(pairs[i][1], false), pairs[i][1]);
    }
}

static void sentence_keeps_its_words(void **state) {
    (void)state;
    assert_string_equal(redacted("from rtsp://a:b@c/d: no 'rtmp://e/f/g'; ask x@y", false),
                        "from rtsp://***@c/d: no 'rtmp://e/f/***'; ask x@y");
}

static void pieces_that_are_echoed_are_hidden(void **state) {
    char line[] = "host ann:hunter2 refuses key9, by timeout; annual";

    (void)state;
    fwr_redact_secrets_of(line, sizeof line, "rtmp://ann:hunter2/x@host/app/key9?timeout=5");
    assert_string_equal(line, "host ***:*** refuses ***, by timeout; annual");

    char answer[] = "no user ann with hunter2 for 12.ts";
    fwr_redact_secrets_of(answer, sizeof answer, "http://tv/ann/hunter2/12.ts");
    assert_string_equal(answer, "no user *** with *** for 12.ts");
}

static void errors_and_log_lines_are_redacted(void **state) {
    const char *line = "";

    (void)state;
    fwr_set_error("cannot open %s", "rtsp://a:b@c/d");
    assert_string_equal(fwr_last_error(), "cannot open rtsp://***@c/d");
    fwr_warn(&((fwr_log){test_append_line, (void *)&line}), "%s is silent", "udp://c:1?key=b");
    assert_string_equal(line, "udp://c:1?*** is silent\n");
}

static void any_text_stays_within_its_buffer(void **state) {
    static const char *const pieces[] = {"://", "rtmp", "a", "@", "/", "?", "=", " ", ".", ":"};
    uint64_t seed = 7;

    (void)state;
    for (int round = 0; round < 20000; round++) {
        char text[64] = "";

        for (size_t n = test_random(&seed) % 12; n > 0; n--)
            snprintf(text + strlen(text), 5, "%s", pieces[test_random(&seed) % 10]);

        char *copy = strdup(text);
        assert_non_null(copy);
        if (round % 3)
            fwr_redact(copy, strlen(text) + 1, round % 2);
        else
            fwr_redact_secrets_of(copy, strlen(text) + 1, text);
        assert_true(strlen(copy) <= strlen(text));
        free(copy);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_secret_is_hidden),
        cmocka_unit_test(sentence_keeps_its_words),
        cmocka_unit_test(pieces_that_are_echoed_are_hidden),
        cmocka_unit_test(errors_and_log_lines_are_redacted),
        cmocka_unit_test(any_text_stays_within_its_buffer),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
