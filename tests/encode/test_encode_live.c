/* Streams to servers on the loopback interface, and what becomes of them when the server fails. */
#include "job.h"
#include "support/driver.h"
#include "support/loopback.h"

#include "base/arith.h"
#include "base/os/clock.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECRET "s3cr3tkey"

/* The fake driver runs no kernels, so the streams of h264_cuda would be empty. */
static const char *h264(void) {
    return test_fake() ? "libx264" : NULL;
}

static const char *input_clip; /* five seconds with audio that no stream takes as it is */

static int make_input_clip(void **state) {
    (void)state;
    input_clip =
        make_clip("input.mov", "-f lavfi -i testsrc2=s=128x64:r=10:d=5 -f lavfi -i sine=d=5 "
                               "-c:v libx264 -preset ultrafast -c:a pcm_s16le");
    return 0;
}

static const char *keyframe_times(const char *path) {
    return test_must_run(
        "ffprobe -v error -select_streams v -show_entries packet=pts_time,flags -of csv=p=0 %s | "
        "awk -F, 'NR == 1 { zero = $1 } $2 ~ /K/ { printf \"%%.1f \", $1 - zero }'",
        path);
}

static void assert_matches_input(const char *path) {
    assert_int_equal(count_frames(path), 50);
    assert_string_equal(keyframe_times(path), "0.0 2.0 4.0 ");
    assert_contains(probe(path, "v", "stream=has_b_frames"), "has_b_frames=0");
    assert_contains(probe(path, "a", "stream=codec_name"), "aac");
    assert_in_range(
        strtol(test_must_run("ffprobe -v error -select_streams a -show_entries frame=nb_samples "
                             "-of csv=p=0 %s | awk '{ n += $1 } END { print n }'",
                             path),
               NULL, 10),
        44100 * 49 / 10, 44100 * 52 / 10);
    assert_true(worst_psnr(path, input_clip, "yuv420p") > 30);
}

static void rtmp_and_rtsp_servers_get_video_and_audio(void **state) {
    const char *schemes[] = {"rtmp", "rtsp"};

    (void)state;
    test_need_ffmpeg("protocol", "rtmp");
    test_need_ffmpeg("muxer", "rtsp");
    for (int i = 0; i < FWR_COUNT(schemes); i++) {
        const char *got = test_scratch(test_text("%s.nut", schemes[i]));
        int port = 0;
        FILE *server = loopback_serve(schemes[i], &port, got);

        must_encode(.input = input_clip, .live = true, .codec = h264(),
                    .format_option = "rtsp_transport=tcp",
                    .output = test_text("%s://127.0.0.1:%d/live/key", schemes[i], port));
        pclose(server);
        assert_matches_input(got);
    }
}

/* Runs the job, and saves its datagrams, each less `header` bytes. */
static void receive_datagrams(job *work, const char *scheme, int header, const char *path) {
    int port = 0;
    struct pollfd receiver = {loopback_bind(SOCK_DGRAM, &port), POLLIN, 0};
    FILE *file = fopen(path, "we");
    char bytes[65536];

    setsockopt(receiver.fd, SOL_SOCKET, SO_RCVBUF, &(int){1 << 22}, sizeof(int));
    /* RTP's reports would go to the next port, which is not ours. */
    work->output = test_text("%s://127.0.0.1:%d?rtcpport=%d", scheme, port, port);
    work->live = true;
    work->codec = h264();
    job_build(work);
    assert_ok(fwr_pipeline_start(work->pipeline));

    const int64_t deadline = fwr_deadline(FWR_SECONDS(60));
    for (bool ended = false; !ended;) {
        assert_true(fwr_now() < deadline);
        ended = fwr_pipeline_wait(work->pipeline, FWR_NO_WAIT) != FWR_TIMEOUT;
        while (poll(&receiver, 1, 20) > 0) {
            const ssize_t size = recv(receiver.fd, bytes, sizeof bytes, 0) - header;

            if (header && (bytes[1] & 0x7f) != 33)
                continue;
            assert_in_range(size, 188, 7 * 188);
            assert_int_equal(size % 188, 0);
            fwrite(bytes + header, 1, (size_t)size, file);
        }
    }
    assert_ok(job_end(work));
    fclose(file);
    close(receiver.fd);
}

static void udp_carries_whole_packets_of_mpeg_ts(void **state) {
    (void)state;
    receive_datagrams(&(job){.input = input_clip}, "udp", 0, test_scratch("udp.ts"));
    assert_matches_input(test_scratch("udp.ts"));
}

static void rtp_carries_whole_packets_of_mpeg_ts(void **state) {
    (void)state;
    test_need_ffmpeg("muxer", "rtp_mpegts");

    /* FFmpeg's RTP keeps the last packets that do not fill a datagram. */
    receive_datagrams(&(job){.input = input_clip}, "rtp", 12, test_scratch("rtp.ts"));
    assert_string_equal(keyframe_times(test_scratch("rtp.ts")), "0.0 2.0 4.0 ");
}

static void playlist_is_written_only_when_live(void **state) {
    (void)state;
    test_need_ffmpeg("muxer", "hls");
    assert_contains(must_refuse(FWR_ERR_USAGE, .output = "a:b.m3u8", .live = true), "segments");
    assert_contains(must_refuse(FWR_ERR_USAGE, .output = "ü b.m3u8"), "--live");
    assert_int_equal(count_frames(must_encode(.input = input_clip, .output = "ü b.m3u8",
                                              .live = true, .codec = h264())),
                     50);
    assert_contains(must_refuse(FWR_ERR_OUTPUT, .output = "ü b.m3u8", .live = true), "exists");
}

static int listen_and_do_nothing(int *port) {
    const int fd = loopback_bind(SOCK_STREAM, port);

    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){1 << 20}, sizeof(int));
    assert_int_equal(listen(fd, 8), 0);
    return fd;
}

/* Saves all that the next client sent, and returns how much that is. */
static long receive_from_client(int server, const char *path) {
    const int client = accept(when_readable(server), NULL, NULL);
    FILE *file = fopen(path, "we");
    char bytes[4096];
    long total = 0;

    for (ssize_t size; (size = read(client, bytes, sizeof bytes)) > 0; total += size)
        fwrite(bytes, 1, (size_t)size, file);
    fclose(file);
    close(client);
    return total;
}

/* At a constant quality, this second of noise would take 3 MB. */
static void bitrate_on_a_network_is_capped(void **state) {
    int port = 0;
    const int server = listen_and_do_nothing(&port);
    job work = {.draw = draw_noise, .count = 30, .live = true, .codec = h264()};

    (void)state;
    work.output = test_text("tcp://127.0.0.1:%d", port);
    job_must_run(&work);

    assert_in_range(receive_from_client(server, test_scratch("noise.ts")), 50000, 230000);
    close(server);
}

static void refused_connection_is_an_error_that_leaks_no_credentials(void **state) {
    int port = 0;
    const int not_listening = loopback_bind(SOCK_STREAM, &port);
    job work = {.output = test_text("rtmp://me:" SECRET "@127.0.0.1:%d/live/" SECRET, port),
                .live = true,
                .verbose = true};

    (void)state;
    test_need_ffmpeg("protocol", "rtmp");
    job_build(&work);
    assert_ok(fwr_pipeline_start(work.pipeline));
    assert_ok(job_push(&work, 0));
    assert_status(fwr_pipeline_wait(work.pipeline, FWR_SECONDS(60)), FWR_ERR_OUTPUT);
    assert_ok(fwr_pipeline_write_trace(work.pipeline, test_scratch("trace.json")));

    char *stats = fwr_pipeline_stats(work.pipeline), *waits = fwr_pipeline_explain(work.pipeline);
    assert_status(job_end(&work), FWR_ERR_OUTPUT);

    const char *reports[] = {stats, work.error, work.log,
                             test_must_run("cat %s", test_scratch("trace.json"))};
    for (int i = 0; i < FWR_COUNT(reports); i++) {
        assert_contains(reports[i], "127.0.0.1");
        assert_null(strstr(reports[i], SECRET));
    }
    assert_null(strstr(waits, SECRET));
    assert_contains(work.error, "Connection refused");
    fwr_free(stats);
    fwr_free(waits);
    close(not_listening);
}

/* RTMP and RTSP then wait for an answer, and TCP for buffer space. */
static job job_for_unresponsive_server(const char *scheme, int port) {
    const bool raw = !strcmp(scheme, "tcp");

    return (job){.output = test_text("%s://127.0.0.1:%d/a/b", scheme, port),
                 .frames = {.width = raw ? 4096 : 0, .height = raw ? 4096 : 0},
                 .format = raw ? "y4m" : NULL,
                 .count = 1,
                 .live = true};
}

static void silent_server_times_out_and_abort_need_not_wait_for_that(void **state) {
    const char *schemes[] = {"rtmp", "rtsp", "tcp"};

    (void)state;
    test_need_ffmpeg("protocol", "rtmp");
    test_need_ffmpeg("muxer", "rtsp");
    for (int i = 0; i < 2 * FWR_COUNT(schemes); i++) {
        int port = 0;
        const int server = listen_and_do_nothing(&port);
        job work = job_for_unresponsive_server(schemes[i / 2], port);

        work.timeout = i % 2 ? FWR_FOREVER : FWR_MS(200);
        if (i % 2) {
            job_build(&work);
            assert_ok(fwr_pipeline_start(work.pipeline));
            assert_ok(job_push(&work, 0));
            when_readable(server);
            fwr_pipeline_abort(work.pipeline);
            assert_status(job_end(&work), FWR_CANCELLED);
        } else {
            assert_contains(job_must_fail(&work, FWR_ERR_OUTPUT), "accepted no data for 0.2 s");
        }
        close(server);
    }
}

static void file_continues_while_a_stream_reconnects_at_a_keyframe(void **state) {
    int port = 0;
    int server = listen_and_do_nothing(&port);
    job work = {.frames = {.width = 64, .height = 64}, .output = "recording.mp4", .codec = h264()};
    fwr_counts *counts = fwr_counts();

    (void)state;
    job_build(&work);
    fwr_port *stream =
        fwr_add_encoder(work.pipeline, work.source,
                        fwr_encoder_params(.url = test_text("tcp://127.0.0.1:%d", port),
                                           .live = true, .codec = h264(), .optional = true));
    assert_ok(fwr_pipeline_start(work.pipeline));
    assert_ok(job_push(&work, 0));
    close(accept(when_readable(server), NULL, NULL));
    assert_int_equal(shutdown(server, SHUT_RD), 0); /* stops listening, and keeps the port ours */

    int pushed = job_push_until(&work, stream, FWR_ERR_OUTPUT, 1);
    assert_contains(fwr_last_error(), "cannot send to tcp://127.0.0.1");
    close(server);
    server = listen_and_do_nothing(&port);
    pushed = job_push_until(&work, stream, FWR_OK, pushed);
    for (int i = 0; i < 30; i++)
        assert_ok(job_push(&work, pushed++));

    assert_ok(fwr_pipeline_finish(work.pipeline, FWR_SECONDS(60)));
    assert_ok(fwr_encoder_status(stream));
    assert_ok(fwr_pipeline_counts(work.pipeline, stream, counts));
    assert_ok(job_end(&work));
    assert_int_equal(count_frames(work.path), pushed);
    assert_true(counts->dropped > 0);
    assert_int_equal(counts->delivered + counts->dropped, pushed);
    assert_contains(work.log, "going on without it, and trying again");
    assert_contains(work.log, "is back");

    receive_from_client(server, test_scratch("again.ts"));
    assert_in_range(count_frames(test_scratch("again.ts")), 31, counts->delivered - 1);
    close(server);
}

static void what_cannot_be_sent_is_refused_before_connecting(void **state) {
    int port = 0;
    struct pollfd server = {listen_and_do_nothing(&port), POLLIN, 0};
    const char *rtmp = test_text("rtmp://127.0.0.1:%d/a/b", port);

    (void)state;
    test_need_ffmpeg("protocol", "rtmp");
    assert_contains(must_refuse(FWR_ERR_UNSUPPORTED, .output = rtmp), "--live");
    assert_contains(must_refuse(FWR_ERR_USAGE, .output = rtmp, .live = true, .codec = "ffv1"),
                    "cannot hold");
    assert_contains(must_refuse(FWR_ERR_USAGE, .output = rtmp, .live = true, .format = "png"),
                    "cannot carry");
    assert_contains(must_refuse(FWR_ERR_USAGE, .output = rtmp, .live = true, .format = "flim"),
                    "no format called flim");
    assert_contains(
        must_refuse(FWR_ERR_USAGE, .output = rtmp, .live = true, .format_option = "sped=1"),
        "no format option \"sped\"");
    assert_contains(must_refuse(FWR_ERR_UNSUPPORTED, .live = true,
                                .output = test_text("pigeon://127.0.0.1:%d", port)),
                    "pigeon://");
    assert_contains(must_refuse(FWR_ERR_USAGE, .live = true,
                                .output = test_text("file://%s", test_scratch("x.ts"))),
                    "path");
    assert_int_equal(poll(&server, 1, 0), 0);
    close(server.fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rtmp_and_rtsp_servers_get_video_and_audio),
        cmocka_unit_test(udp_carries_whole_packets_of_mpeg_ts),
        cmocka_unit_test(rtp_carries_whole_packets_of_mpeg_ts),
        cmocka_unit_test(playlist_is_written_only_when_live),
        cmocka_unit_test(bitrate_on_a_network_is_capped),
        cmocka_unit_test(refused_connection_is_an_error_that_leaks_no_credentials),
        cmocka_unit_test(silent_server_times_out_and_abort_need_not_wait_for_that),
        cmocka_unit_test(file_continues_while_a_stream_reconnects_at_a_keyframe),
        cmocka_unit_test(what_cannot_be_sent_is_refused_before_connecting),
    };

    test_device();
    return cmocka_run_group_tests(tests, make_input_clip, NULL);
}
