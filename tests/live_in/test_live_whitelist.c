/* No file, and no server, makes the command open a URL that its user did not give. */
#include "cli/command.h"
#include "sender.h"
#include "support/loopback.h"
#include "sync/numbered_clips.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define PLAYLIST(entry) \
    "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.4,\n" entry "\n#EXT-X-ENDLIST\n"

/* Nothing may connect to the forbidden server. The web server serves the scratch folder's files. */
static int forbidden, forbidden_port, web, web_port;
static const char *folder;
static fwr_thread web_thread;

/* Each has a %d for the forbidden server's port. */
static const char *const playlists[][2] = {
    {"list.m3u8", PLAYLIST("http://127.0.0.1:%d/a.ts")},
    {"key.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-KEY:METHOD=AES-128,"
                 "URI=\"http://127.0.0.1:%d/k\"\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"},
    {"master.m3u8", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nhttp://127.0.0.1:%d/b.m3u8\n"},
    {"list.mp4", "ffconcat version 1.0\nfile tcp://127.0.0.1:%d\n"},
    {"list.mpd", "<MPD xmlns=\"urn:mpeg:dash:schema:mpd:2011\" type=\"static\" "
                 "profiles=\"urn:mpeg:dash:profile:isoff-on-demand:2011\"><Period><AdaptationSet "
                 "contentType=\"video\"><Representation id=\"1\" mimeType=\"video/mp4\">"
                 "<BaseURL>http://127.0.0.1:%d/a.mp4</BaseURL></Representation></AdaptationSet>"
                 "</Period></MPD>"},
    {"call.sdp", "v=0\nc=IN IP4 127.0.0.1\nm=video %d RTP/AVP 96\na=rtpmap:96 H264/90000\n"},
};

static void serve_file(int peer) {
    char request[2048] = "", name[64], path[4096], content[1 << 16];

    if (recv(peer, request, sizeof request - 1, 0) <= 0 ||
        sscanf(request, "GET /%63[a-z0-9.]", name) != 1)
        return;
    snprintf(path, sizeof path, "%s/%s", folder, name);

    FILE *file = fopen(path, "rb");
    if (!file)
        return;

    const size_t size = fread(content, 1, sizeof content, file);
    dprintf(peer, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n", size);
    send(peer, content, size, MSG_NOSIGNAL);
    fclose(file);
}

static void *serve(void *unused) {
    for (int peer; (peer = accept4(web, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(peer))
        serve_file(peer);
    return unused;
}

static int set_up(void **state) {
    (void)state;
    folder = test_scratch("");
    forbidden = loopback_bind(SOCK_STREAM, &forbidden_port);
    web = loopback_bind(SOCK_STREAM, &web_port);
    numbered_clip_make(&(numbered_clip){.name = "a.ts", .frames = 20, .rate = {50, 1}});
    for (size_t i = 0; i < sizeof playlists / sizeof *playlists; i++) {
        const char *text = playlists[i][1], *marker = strstr(text, "%d");

        test_write_text(playlists[i][0], test_text("%.*s%d%s", (int)(marker - text), text,
                                                   forbidden_port, marker + 2));
    }
    return listen(forbidden, 8) || listen(web, 8) ||
           fwr_thread_start(&web_thread, "web", serve, NULL) != FWR_OK;
}

static int tear_down(void **state) {
    (void)state;
    shutdown(web, SHUT_RDWR);
    fwr_thread_join(&web_thread);
    return close(web) || close(forbidden);
}

static bool forbidden_was_contacted(void) {
    return poll(&(struct pollfd){.fd = forbidden, .events = POLLIN}, 1, 0) > 0;
}

/* Without --overwrite, an output left by one line would be reason enough to refuse the next. */
static void assert_refused_without_connecting(const char *line) {
    const test_result result = shell("%s --overwrite -o out.y4m", line);

    if (result.status != 1 || forbidden_was_contacted())
        fail_msg("%s gave %d: %s", line, result.status, result.output);
}

static void playlists_on_disk_and_in_pipes_open_no_url(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof playlists / sizeof *playlists; i++) {
        const char *name = playlists[i][0];

        assert_refused_without_connecting(test_text("frameweir run %s", name));
        assert_refused_without_connecting(
            test_text("frameweir run --live %s --input-option probesize=99999", name));
        assert_refused_without_connecting(test_text("frameweir run --live a.ts --then %s", name));
        assert_refused_without_connecting(test_text("cat %s | frameweir run --live -", name));
    }
    assert_refused(1, "frameweir run --live call.sdp -o out.y4m", "refers to a network URL");
}

static void playlist_on_a_server_keeps_to_that_server(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof playlists / sizeof *playlists; i++)
        assert_refused_without_connecting(
            test_text("frameweir run --live --timeout 0.2 http://127.0.0.1:%d/%s", web_port,
                      playlists[i][0]));

    test_write_text("local.m3u8", test_text(PLAYLIST("file:%s"), test_scratch("a.ts")));
    assert_refused_without_connecting(
        test_text("frameweir run --live http://127.0.0.1:%d/local.m3u8", web_port));
}

static void recording_on_a_server_plays_once(void **state) {
    (void)state;
    test_write_text("own.m3u8", PLAYLIST("a.ts"));
    for (int i = 0; i < 2; i++) {
        must("frameweir run --live --max-delay never http://127.0.0.1:%d/%s --overwrite -o own.y4m",
             web_port, i ? "a.ts" : "own.m3u8");
        assert_int_equal(count_frames("own.y4m"), 20);
    }
}

static void rig_names_no_url_even_if_a_file_has_that_name(void **state) {
    const char *url = test_text("tcp://127.0.0.1:%d", forbidden_port);

    (void)state;
    must("mkdir tcp: && cp a.ts '%s'", url);
    test_write_text("rig.pto", test_text("p f2 w64 h32 v360\ni w64 h64 f2 v200 n\"%s\"\n", url));
    assert_in_range(shell("frameweir stitch --live --rig rig.pto -o rig.y4m").status, 0, 1);
    assert_false(forbidden_was_contacted());
    assert_refused(2, "frameweir stitch --live --rig rig.pto --input-format lavfi -o x.y4m",
                   "name the inputs");
}

/* Whether FFmpeg would go on to connect to the forbidden server depends on its release. */
static void dash_is_refused_before_ffmpeg_reads_it(void **state) {
    (void)state;
    test_need_ffmpeg("demuxer", "dash");
    test_write_text("outer.txt", "ffconcat version 1.0\nfile list.mpd\n");
    assert_refused(1, "frameweir run list.mpd -o out.y4m", "DASH manifest");
    assert_refused(1, "frameweir run outer.txt -o out.y4m", "DASH manifest");
    assert_refused(1, "frameweir run --live - -o out.y4m <list.mpd", "DASH manifest");
}

/* Last, since it shows that the forbidden server would have noticed. */
static void user_may_trust_a_playlist(void **state) {
    (void)state;
    shell("timeout 60 frameweir run --live --timeout 0.3 http://127.0.0.1:%d/list.m3u8 "
          "--input-option protocol_whitelist=http,tcp -o out.y4m",
          web_port);
    assert_true(forbidden_was_contacted());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(playlists_on_disk_and_in_pipes_open_no_url),
        cmocka_unit_test(playlist_on_a_server_keeps_to_that_server),
        cmocka_unit_test(recording_on_a_server_plays_once),
        cmocka_unit_test(rig_names_no_url_even_if_a_file_has_that_name),
        cmocka_unit_test(dash_is_refused_before_ffmpeg_reads_it),
        cmocka_unit_test(user_may_trust_a_playlist),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
