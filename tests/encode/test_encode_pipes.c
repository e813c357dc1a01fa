/* Pipes whose reader is slow, absent or gone, beside a recording that must not notice. */
#include "job.h"

#include "base/arith.h"
#include "base/os/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RATE = 30,
    FRAME_BYTES = 320 * 240 * 3 / 2
};

static const char *make_pipe(const char *name) {
    const char *path = test_scratch(name);

    assert_int_equal(mkfifo(path, 0600), 0);
    return path;
}

static FILE *open_reader(const char *path) {
    const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    FILE *reader = fdopen(fd, "r");

    assert_non_null(reader);
    fcntl(fd, F_SETFL, 0);
    return reader;
}

/* The number of the next frame of Y4M, which its brightness tells; -1 at the end. */
static int read_frame(FILE *reader) {
    static uint8_t pixels[FRAME_BYTES];
    char line[256] = "";

    while (strcmp(line, "FRAME\n") != 0) {
        if (!fgets(line, sizeof line, reader))
            return -1;
    }
    assert_int_equal(fread(pixels, 1, FRAME_BYTES, reader), FRAME_BYTES);
    return (pixels[0] - 20) / 3;
}

/* Time is the number of frames pushed, and the reader takes one frame for every two. */
static void
preview_at_half_speed_has_under_500_ms_latency_and_the_file_drops_nothing(void **state) {
    (void)state;
    for (fwr_drop_policy policy = FWR_DROP_OLDEST; policy <= FWR_DROP_NEWEST; policy++) {
        const char *path = make_pipe(test_text("preview%d.y4m", policy));
        FILE *reader = open_reader(path);
        job work = {.output = test_text("whole%d.mp4", policy)};
        fwr_counts *counts = fwr_counts();
        int seen = 0, last = -1, latest = 0;

        job_build(&work);
        fwr_port *preview =
            fwr_add_encoder(work.pipeline, work.source,
                            fwr_encoder_params(.url = path, .live = true, .timeout = FWR_FOREVER));
        assert_ok(fwr_set_drop(work.pipeline, preview, fwr_drop_params(.policy = policy)));
        assert_ok(fwr_pipeline_start(work.pipeline));

        for (int now = 0; now < 76; now++) {
            assert_ok(job_push(&work, now));
            job_await(&work, work.sink, now + 1);
            if (now % 2 == 0)
                continue;

            const int shown = read_frame(reader);
            assert_in_range(shown, last + 1, now);
            latest = FWR_MAX(latest, now - shown);
            last = shown;
            job_await(&work, preview, ++seen);
        }
        print_message("policy %d: at most %d ms late\n", policy, 1000 * latest / RATE);
        assert_true(latest < RATE / 2);

        fwr_pipeline_stop(work.pipeline);
        for (int shown; (shown = read_frame(reader)) >= 0; seen++)
            last = shown;
        assert_ok(fwr_pipeline_wait(work.pipeline, FWR_SECONDS(60)));
        assert_ok(fwr_pipeline_counts(work.pipeline, preview, counts));
        assert_ok(job_end(&work));
        assert_int_equal(counts->delivered, seen);
        assert_int_equal(counts->dropped, 76 - seen);
        assert_true(counts->dropped > 25);
        assert_true(policy == FWR_DROP_NEWEST || last == 75);
        assert_int_equal(count_frames(work.path), 76);
        fclose(reader);
    }
}

/* A copy of what the pipe holds is what a player has by then. */
static void live_muxer_buffers_no_frames(void **state) {
    static const struct {
        const char *format;
        int behind; /* frames; a cluster or a fragment ends when the next begins */
    } kinds[] = {{"ts", 0}, {"flv", 0}, {"mkv", 1}, {"webm", 1}, {"mp4", 4}};

    (void)state;
    for (int i = 0; i < FWR_COUNT(kinds); i++) {
        if (!can_write(test_text(".%s", kinds[i].format),
                       strcmp(kinds[i].format, "webm") ? "libx264" : "libvpx"))
            continue;

        const char *path = make_pipe(kinds[i].format), *copy = test_text("%s.copy", path);
        const int reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        job work = {.output = path, .format = kinds[i].format, .live = true};

        job_build(&work);
        assert_ok(fwr_pipeline_start(work.pipeline));
        for (int n = 0; n < 20; n++)
            assert_ok(job_push(&work, n));
        job_await(&work, work.sink, 20);
        test_must_run("dd if=%s of=%s iflag=nonblock bs=1M count=1", path, copy);
        assert_in_range(count_frames(copy), 20 - kinds[i].behind, 20);

        assert_ok(job_end(&work));
        test_must_run("dd if=%s iflag=nonblock bs=1M count=1 >>%s", path, copy);
        assert_int_equal(count_frames(copy), 20);
        close(reader);
    }
}

static void named_pipe_without_a_reader_times_out_or_yields_to_abort(void **state) {
    const char *path = make_pipe("unread.y4m");
    job work = {.output = path};

    (void)state;
    assert_contains(must_refuse(FWR_ERR_OUTPUT, .output = path, .timeout = FWR_MS(100)),
                    "nothing read it for 0.1 s");

    FILE *idle = open_reader(path);
    assert_contains(
        must_refuse(FWR_ERR_OUTPUT, .output = path, .live = true, .timeout = FWR_MS(100)),
        "nothing read it for 0.1 s");
    fclose(idle);

    job_build(&work);
    assert_ok(fwr_pipeline_start(work.pipeline));
    assert_ok(job_push(&work, 0));

    const int64_t deadline = fwr_deadline(FWR_SECONDS(60));
    for (bool said = false; !said;) {
        assert_true(fwr_now() < deadline);
        assert_status(fwr_pipeline_finish(work.pipeline, FWR_MS(20)), FWR_TIMEOUT);

        char *waits = fwr_pipeline_explain(work.pipeline);
        said = strstr(waits, "unread.y4m to accept more data") != NULL;
        fwr_free(waits);
    }
    fwr_pipeline_abort(work.pipeline);
    assert_status(job_end(&work), FWR_CANCELLED);
}

/* Some programs give their children a socket where a shell gives a pipe. */
static void abort_ends_the_wait_for_a_socket_on_standard_output(void **state) {
    job work = {.frames = {.width = 1920, .height = 1080}};
    int ends[2];
    char byte;

    (void)state;
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    job_start_into(&work, ends[1]);
    assert_ok(job_push(&work, 0));
    assert_int_equal(read(when_readable(ends[0]), &byte, 1), 1);
    fwr_pipeline_abort(work.pipeline);
    assert_status(job_end(&work), FWR_CANCELLED);
    close(ends[0]);
    close(ends[1]);
}

static void optional_preview_may_be_closed_and_opened_again(void **state) {
    const char *path = make_pipe("window.ts");
    FILE *reader = open_reader(path);
    job work = {.frames = {.width = 64, .height = 64}, .output = "on.mkv"};

    (void)state;
    job_build(&work);
    fwr_port *preview =
        fwr_add_encoder(work.pipeline, work.source,
                        fwr_encoder_params(.url = path, .live = true, .optional = true));
    assert_ok(fwr_pipeline_start(work.pipeline));
    fclose(reader);

    int pushed = job_push_until(&work, preview, FWR_ERR_OUTPUT, 0);
    assert_contains(fwr_last_error(), "Broken pipe");
    reader = open_reader(path);
    pushed = job_push_until(&work, preview, FWR_OK, pushed);
    assert_ok(job_end(&work));

    assert_int_equal(count_frames(work.path), pushed);
    test_must_run("dd if=%s of=%s.ts iflag=nonblock bs=1M count=1", path, path);
    assert_contains(test_must_run("ffmpeg -v error -f mpegts -i %s.ts -f framemd5 -", path),
                    "\n0,");
    fclose(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(preview_at_half_speed_has_under_500_ms_latency_and_the_file_drops_nothing),
        cmocka_unit_test(live_muxer_buffers_no_frames),
        cmocka_unit_test(named_pipe_without_a_reader_times_out_or_yields_to_abort),
        cmocka_unit_test(abort_ends_the_wait_for_a_socket_on_standard_output),
        cmocka_unit_test(optional_preview_may_be_closed_and_opened_again),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
