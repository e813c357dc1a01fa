/* Messages show a URL as its scheme, host and port, and no control character. */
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

static void only_scheme_host_and_port_are_shown(void **state) {
    static const char *const pairs[][2] = {
        {"rtsp://cam:554/Streaming/101", "rtsp://cam:554"},
        {"udp://@239.0.0.1:5000", "udp://239.0.0.1:5000"},
        {"http://[::1]:80/playlist_720.m3u8", "http://[::1]:80"},
        {"rtsp://ann:pw@cam/left", "rtsp://cam"},
        {"rtsp://ann:p/s?w#d@cam/left", "rtsp://cam"},
        {"rtsp://ann:cHc==@cam/left", "rtsp://cam"},
        {"rtsp://ann:two words@cam/left", "rtsp://cam"},
        {"https://host/a?mail=ann@pw&key=pw", "https://host"},
        {"http://192.0.2.7:80/a@pw", "http://192.0.2.7:80"},
        {"srt://host:9000?streamid=pw&passphrase=pw", "srt://host:9000"},
        {"srt://host:9000&passphrase=pw", "srt://host:9000"},
        {"RTMPS://host/pw", "RTMPS://host"},
        {"rtmp://host/live playpath=pw", "rtmp://host"},
        {"crypto+http://host/pw", "crypto+http://host"},
        /* The host cannot be told from the login. */
        {"rtsp://ann:p@s/s?w#d@cam/left", "rtsp://"},
        {"rtsp://ann:12/34@cam/left", "rtsp://"},
        {"rtsp://ann:pw/cam", "rtsp://"},
        /* Mistyped. */
        {"rtsp:/ann:pw@cam/pw", "rtsp:/cam"},
        {"rtsp:ann:pw@cam/pw", "rtsp:cam"},
        {"rtsp//ann:pw@cam/pw", "rtsp//cam"},
        {"rtsp/ann:pw@cam/pw", "rtsp/cam"},
        {"rtmp;//host/live/pw", "rtmp;//host"},
        {"rtsp:///ann:pw@cam/pw", "rtsp:///cam"},
        {"http:\\\\host\\pw", "http:\\\\host"},
        {"rtps:/ann:pw@cam/pw", "rtps:/cam"},
        {"://ann:pw@cam/pw", "://cam"},
        {"ann:pw@cam:554/pw", "cam:554"},
        {"192.0.2.7:1935/live/pw", "192.0.2.7:1935"},
        /* Files. */
        {"clip 1: 50%.mp4", "clip 1: 50%.mp4"},
        {"rtsp/12:30@home/a.mp4", "rtsp/12:30@home/a.mp4"},
        {"C:/clips/a@2x.png", "C:/clips/a@2x.png"},
        {"file:///clips/a.mp4", "file:///clips/a.mp4"},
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
                        "from rtsp://c: no 'rtmp://e'; ask x@y");
}

static void pieces_that_are_echoed_are_hidden(void **state) {
    char line[] = "host ann:hunter2 refuses key9, by timeout; annual";

    (void)state;
    fwr_redact_secrets_of(line, sizeof line, "rtmp://ann:hunter2/x@host/app/key9?timeout=5");
    assert_string_equal(line, "host ***:*** refuses ***, by timeout; annual");

    char answer[] = "no user ann with hunter2 for 12.ts";
    fwr_redact_secrets_of(answer, sizeof answer, "http://tv/ann/hunter2/12.ts");
    assert_string_equal(answer, "no user *** with *** for ***");
}

static void errors_and_log_lines_are_redacted(void **state) {
    const char *line = "";

    (void)state;
    fwr_set_error("cannot open %s", "rtsp://a:b@c/d");
    assert_string_equal(fwr_last_error(), "cannot open rtsp://c");
    fwr_warn(&((fwr_log){test_append_line, (void *)&line}), "%s is silent", "udp://c:1?key=b");
    assert_string_equal(line, "udp://c:1 is silent\n");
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

static void errors_and_log_lines_have_no_control_character(void **state) {
    static const char *const pairs[][2] = {
        {"a\033[2J\r\a\177z", "a?[2J???z"},
        {"a\302\233z\233", "a?z?"},          /* CSI, in UTF-8 and as a byte */
        {"\300\233 \340\202\233", "?? ???"}, /* ESC and CSI in overlong forms */
        {"\342\233 \360\237", "?? ??"},      /* cut short */
        {"Û € 🎥 é\n\tx", "Û € 🎥 é\n\tx"},    /* whose bytes lie in the range of C1 */
    };

    (void)state;
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        const char *line = "";

        fwr_set_error("%s", pairs[i][0]);
        assert_string_equal(fwr_last_error(), pairs[i][1]);
        fwr_warn(&((fwr_log){test_append_line, (void *)&line}), "%s", pairs[i][0]);
        assert_string_equal(line, test_text("%s\n", pairs[i][1]));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_scheme_host_and_port_are_shown),
        cmocka_unit_test(sentence_keeps_its_words),
        cmocka_unit_test(pieces_that_are_echoed_are_hidden),
        cmocka_unit_test(errors_and_log_lines_are_redacted),
        cmocka_unit_test(any_text_stays_within_its_buffer),
        cmocka_unit_test(errors_and_log_lines_have_no_control_character),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
