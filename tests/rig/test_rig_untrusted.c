/* An untrusted rig, with whatever files came beside it, cannot make the command open a URL. The
 * URLs point at this program's own listener. */
#include "cli/clips.h"
#include "cli/command.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int listener, port;

static int start_listening(void **state) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    (void)state;
    listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 16) != 0 || getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        return -1;
    port = ntohs(address.sin_port);
    clip_write("lens.y4m", CLIP_FRONT_LENS, 32, 32, 2);
    return 0;
}

/* The system completes a connection by itself, and queues it until accept(). */
static bool was_connected(void) {
    const int connection = accept(listener, NULL, NULL);

    return connection >= 0 && close(connection) == 0;
}

/* `pattern` has a %s for the listener's host and port. */
static const char *at_listener(const char *pattern) {
    const char *location = strstr(pattern, "%s");

    return test_text("%.*s127.0.0.1:%d%s", (int)(location - pattern), pattern, port, location + 2);
}

static void write_rig(const char *first, const char *second) {
    test_write_text("rig.pto", test_text("p f2 w64 h32 v360\ni w32 h32 f2 v200 n\"%s\"\n"
                                         "i w32 h32 f2 v200 y180 n\"%s\"\n",
                                         first, second));
}

static void expect_no_connection(const char *name, int status) {
    static const char *const lines[] = {
        "stitch --device cpu -o out.y4m", "stitch --device cpu --live -o out.y4m",
        "stitch --device cpu --sync audio -o out.y4m", "calibrate -o out.pto"};

    /* The last two fail on any of these inputs, which have neither audio nor texture. */
    for (int i = 0; i < 4; i++) {
        const test_result result =
            shell("timeout -s KILL 60 frameweir %s --overwrite --rig rig.pto", lines[i]);

        if (was_connected() || result.status != (i < 2 ? status : 1))
            fail_msg("%s with '%s' gave %d, or connected:\n%s", lines[i], name, result.status,
                     result.output);
    }
}

/* Shows that the other tests can fail. */
static void url_on_the_command_line_is_opened(void **state) {
    (void)state;
    assert_false(was_connected());
    shell("frameweir run --device cpu --live --timeout 1 --give-up-after 0 %s -o typed.y4m",
          at_listener("tcp://%s"));
    assert_true(was_connected());
    while (was_connected())
        continue;
}

static const char *const urls[] = {"tcp://%s",
                                   "rtsp://%s/a",
                                   "http://%s/a%d.png",
                                   "concat:lens.y4m|tcp://%s",
                                   "subfile,,start,0,end,0,,:tcp://%s",
                                   NULL};

/* With two names that end alike, neither is shortened, so the whole URL is the path. */
static void url_in_a_rig_is_a_missing_file(void **state) {
    (void)state;
    for (const char *const *pattern = urls; *pattern; pattern++) {
        const char *name = at_listener(*pattern);

        write_rig(name, test_text("other/%s", name));
        expect_no_connection(name, 1);
    }
    write_rig(at_listener("tcp:\\\\%s"), "lens.y4m");
    expect_no_connection("backslashes", 1);
}

static void url_that_is_also_a_path_is_read_as_that_file(void **state) {
    const char *name = at_listener("tcp://%s");

    (void)state;
    must("mkdir tcp: && cp lens.y4m '%s'", name);
    write_rig(name, "lens.y4m");
    expect_no_connection(name, 0);
}

static void playlist_that_a_rig_names_opens_no_url(void **state) {
    static const char *const lists[][2] = {
        {"list.m3u8",
         "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://%s/a.ts\n#EXT-X-ENDLIST\n"},
        {"list.mp4", "ffconcat version 1.0\nfile tcp://%s\n"},
        {"list.mpd",
         "<?xml version=\"1.0\"?><MPD type=\"static\" "
         "profiles=\"urn:mpeg:dash:profile:isoff-on-demand:2011\">"
         "<Period><AdaptationSet contentType=\"video\"><Representation id=\"1\" "
         "mimeType=\"video/mp4\">"
         "<BaseURL>http://%s/a.mp4</BaseURL></Representation></AdaptationSet></Period></MPD>"},
    };

    (void)state;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        test_write_text(lists[i][0], at_listener(lists[i][1]));
        write_rig(lists[i][0], "lens.y4m");
        expect_no_connection(lists[i][0], 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(url_on_the_command_line_is_opened),
        cmocka_unit_test(url_in_a_rig_is_a_missing_file),
        cmocka_unit_test(url_that_is_also_a_path_is_read_as_that_file),
        cmocka_unit_test(playlist_that_a_rig_names_opens_no_url),
    };

    return cmocka_run_group_tests(tests, start_listening, NULL);
}
