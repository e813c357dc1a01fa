/* Which files an encoder may touch, and what it leaves when things go wrong. */
#include "job.h"

#include "base/arith.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define VIDEO "-f lavfi -i testsrc2=s=128x64:r=30:d=0.2"

static const char *old_file(const char *name) {
    test_must_run("printf old > '%s'", test_scratch(name));
    return test_scratch(name);
}

static void assert_still_old(const char *path) {
    assert_string_equal(test_must_run("cat '%s'", path), "old");
}

static void existing_file_is_kept_unless_overwrite_is_set(void **state) {
    const char *names[] = {"kept.mp4", "kept.jpg"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        const char *path = old_file(names[i]);

        assert_contains(must_refuse(FWR_ERR_OUTPUT, .output = names[i]), "already exists");
        assert_still_old(path);

        test_must_run("truncate -s 1M %s", path);
        must_encode(.count = 1, .output = names[i], .overwrite = true);
        assert_int_equal(count_frames(path), 1);
        assert_in_range(strtol(test_must_run("wc -c < %s", path), NULL, 10), 100, 10000);
    }
}

static void any_existing_still_of_a_sequence_is_a_conflict(void **state) {
    (void)state;
    old_file("series7.png");
    old_file("series000.png");
    must_encode(.count = 2, .output = "series%03d.png");

    old_file("row1234.png");
    assert_contains(must_refuse(FWR_ERR_OUTPUT, .output = "row%03d.png"), "row1234.png already");
    assert_false(file_exists(test_scratch("row001.png")));
}

static void input_is_never_overwritten(void **state) {
    const char *input = make_clip("input.mp4", VIDEO);
    const char *names[] = {"input.mp4", "folder/../input.mp4", "soft.mp4", "hard.mkv", "in%d.png"};
    const char *sum = test_must_run("cksum %s", input);

    (void)state;
    test_must_run("cd %s && mkdir folder && ln -s input.mp4 soft.mp4 && ln input.mp4 hard.mkv && "
                  "ln -s input.mp4 in3.png",
                  test_scratch(""));
    for (int i = 0; i < FWR_COUNT(names); i++)
        assert_contains(
            must_refuse(FWR_ERR_USAGE, .input = input, .output = names[i], .overwrite = true),
            "never overwritten");

    /* Nor one that is added after the encoder. */
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *link = fwr_add_link(p, fwr_link_params(.width = 128, .height = 64, .format = FWR_I420,
                                                     .time_base = {1, 15360}));
    fwr_add_encoder(p, link, fwr_encoder_params(.url = input, .overwrite = true));
    assert_ok(fwr_connect(p, fwr_add_decoder(p, fwr_decoder_params(.url = input)), link));
    assert_status(fwr_pipeline_start(p), FWR_ERR_USAGE);
    assert_contains(fwr_pipeline_error(p), "never overwritten");
    fwr_pipeline_destroy(p);
    assert_string_equal(test_must_run("cksum %s", input), sum);

    const char *stills = make_clip("still%02d.png", VIDEO);
    assert_contains(
        must_refuse(FWR_ERR_USAGE, .input = stills, .output = "still%02d.png", .overwrite = true),
        "never overwritten");
    assert_contains(
        must_refuse(FWR_ERR_USAGE, .input = stills, .output = "still04.png", .overwrite = true),
        "never overwritten");
}

static void failed_start_leaves_no_file_and_keeps_the_old_one(void **state) {
    const char *old = old_file("spared.mkv");
    const char *others[] = {test_scratch("new.mp4"), test_scratch("new%d.jpg"),
                            test_scratch("missing/last.mp4")};
    job work = {.output = old, .overwrite = true};

    (void)state;
    job_build(&work);
    for (int i = 0; i < FWR_COUNT(others); i++)
        fwr_add_encoder(work.pipeline, work.source, fwr_encoder_params(.url = others[i]));
    assert_status(fwr_pipeline_start(work.pipeline), FWR_ERR_OUTPUT);
    assert_contains(fwr_pipeline_error(work.pipeline), "missing/last.mp4: No such file");
    fwr_pipeline_destroy(work.pipeline);

    assert_still_old(old);
    assert_false(file_exists(others[0]));
    assert_false(file_exists(test_scratch("new1.jpg")));
}

static void two_encoders_cannot_share_a_file(void **state) {
    job work = {.output = "shared.mp4", .overwrite = true};

    (void)state;
    job_build(&work);
    fwr_add_encoder(work.pipeline, work.source,
                    fwr_encoder_params(.url = test_scratch("./shared.mp4"), .overwrite = true));
    assert_status(fwr_pipeline_start(work.pipeline), FWR_ERR_USAGE);
    assert_contains(fwr_pipeline_error(work.pipeline), "two encoders");
    fwr_pipeline_destroy(work.pipeline);
    assert_false(file_exists(work.path));
}

static void run_without_frames_writes_nothing_and_says_so(void **state) {
    job work = {.count = -1, .output = "empty.mp4"};

    (void)state;
    assert_false(file_exists(job_must_run(&work)));
    assert_contains(work.log, "no frame came");
}

static void names_are_taken_as_they_are(void **state) {
    const char *names[] = {"a b:c%d %s ü日本.mp4", "my%20dog.jpg", "100%.png", "50%d/x.jpg"};

    (void)state;
    test_must_run("mkdir '%s'", test_scratch("50%d"));
    for (int i = 0; i < FWR_COUNT(names); i++)
        assert_true(file_exists(must_encode(.count = 1, .output = names[i])));

    must_encode(.count = 2, .output = "50%d/5% of %02d.jpg");
    assert_string_equal(test_must_run("ls '%s'", test_scratch("50%d")),
                        "5% of 01.jpg\n5% of 02.jpg\nx.jpg\n");
}

static void one_still_takes_the_first_frame_and_ends_the_reading(void **state) {
    job pushed = {.output = "first.png"};
    job read = {.input = make_clip("long.mp4", "-f lavfi -i testsrc2=s=128x64:r=30:d=20"),
                .output = "head.png"};

    (void)state;
    test_must_run("cmp %s %s", job_must_run(&pushed),
                  must_encode(.count = 1, .output = "only.png"));
    assert_contains(pushed.log, "takes only the first frame");
    assert_int_equal(pushed.counts.delivered, 1);
    assert_int_equal(pushed.counts.dropped, 9);

    job_must_run(&read);
    assert_in_range(read.counts.admitted, 2, 100);
}

static void start_and_push(job *work, int count) {
    job_build(work);
    assert_ok(fwr_pipeline_start(work->pipeline));
    for (int i = 0; i < count; i++)
        assert_ok(job_push(work, i));
    job_await(work, work->sink, count);
}

static void abort_keeps_every_delivered_frame(void **state) {
    const char *names[] = {"abort.mp4", "abort.mkv", "abort.y4m", "abort%d.jpg"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        job work = {.output = names[i]};

        start_and_push(&work, 25);
        fwr_pipeline_abort(work.pipeline);
        assert_status(job_end(&work), FWR_CANCELLED);
        assert_int_equal(count_frames(work.path), 25);
    }
}

/* The types of an MP4's outermost boxes, which must fill the file exactly. */
static const char *boxes(const char *path) {
    FILE *file = fopen(path, "rbe");
    const char *types = "";
    uint8_t header[16];
    long at = 0;

    assert_non_null(file);
    while (fseek(file, at, SEEK_SET) == 0 && fread(header, 1, sizeof header, file) >= 8) {
        const bool wide = !memcmp(header, "\0\0\0\1", 4);
        long size = 0;

        for (int i = wide ? 8 : 0; i < (wide ? 16 : 4); i++)
            size = size << 8 | header[i];
        assert_true(size >= 8);
        types = test_text("%s%.4s ", types, (char *)header + 4);
        at += size;
    }
    fseek(file, 0, SEEK_END);
    assert_int_equal(ftell(file), at);
    fclose(file);
    return types;
}

/* A copy made meanwhile is what a killed process would have left. */
static void file_plays_while_it_is_written_and_ends_unfragmented(void **state) {
    const char *names[] = {"live.mp4", "live.mov", "live.mkv", "live.ts"};

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++) {
        job work = {
            .sphere = {320, 240, 0, 0}, .output = names[i], .options = {"tune=zerolatency"}};
        const char *copy = test_scratch(test_text("killed-%s", names[i]));

        start_and_push(&work, 70);
        test_must_run("cp %s %s", work.path, copy);
        assert_ok(job_end(&work));

        assert_in_range(
            strtol(test_must_run("ffmpeg -v quiet -i %s -f framecrc - | grep -c ^0", copy), NULL,
                   10),
            70 - 23, 70);
        assert_int_equal(count_frames(work.path), 70);
    }
    assert_contains(boxes(test_scratch("killed-live.mp4")), "ftyp moov moof mdat moof");
    assert_contains(probe(test_scratch("killed-live.mp4"), "v", "stream_side_data"), "equirect");
    assert_string_equal(boxes(test_scratch("live.mp4")), "ftyp mdat moov ");
    assert_string_equal(boxes(test_scratch("live.mov")), "ftyp mdat moov ");
}

/* The limit on a file's size fails a write half way, as a full disk does. */
static const char *run_with_size_limit(job *work, rlim_t capacity) {
    struct rlimit old;

    work->frames = (fwr_input_params){.width = 64, .height = 64};
    work->draw = draw_noise;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &old), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){capacity, old.rlim_max}), 0);

    const fwr_status status = job_run(work);
    setrlimit(RLIMIT_FSIZE, &old);
    assert_status(status, FWR_ERR_OUTPUT);
    assert_contains(work->error, "File too large");
    return work->path;
}

static void full_disk_is_an_error_and_leaves_what_plays(void **state) {
    const char *names[] = {"full.mp4", "full.y4m", "full.ts"};
    struct stat whole;

    (void)state;
    for (int i = 0; i < FWR_COUNT(names); i++)
        assert_in_range(
            count_frames(run_with_size_limit(&(job){.count = 200, .output = names[i]}, 200000)), 15,
            150);
    assert_false(file_exists(run_with_size_limit(&(job){.output = "full.png"}, 1000)));

    /* With space for all but the moov box, every frame is there. */
    stat(must_encode(.frames = {.width = 64, .height = 64}, .draw = draw_noise, .count = 40,
                     .output = "whole.mp4"),
         &whole);
    job work = {.count = 40, .output = "nearly.mp4"};
    assert_int_equal(count_frames(run_with_size_limit(&work, (rlim_t)whole.st_size - 100)), 40);
    assert_contains(work.error, "plays, but stays fragmented");
}

/* Returns the end to read from. */
static int start_into_pipe(job *work) {
    int ends[2];

    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    job_start_into(work, ends[1]);
    close(ends[1]);
    return ends[0];
}

static void dash_is_y4m_on_standard_output(void **state) {
    job work = {.frames = {.width = 16, .height = 8, .frame_rate = {25, 1}}};
    const int reader = start_into_pipe(&work);
    char bytes[1024] = "";

    (void)state;
    assert_ok(job_push(&work, 0));
    assert_ok(job_end(&work));

    const ssize_t size = read(when_readable(reader), bytes, sizeof bytes - 1);
    assert_contains(bytes, "YUV4MPEG2 W16 H8 F25:1 Ip A1:1 C420mpeg2");
    assert_int_equal(size, strcspn(bytes, "\n") + strlen("\nFRAME\n") + 16 * 12);
    close(reader);
}

static void closed_pipe_is_an_error_and_no_signal(void **state) {
    job work = {0};

    (void)state;
    close(start_into_pipe(&work));
    assert_ok(job_push(&work, 0));
    assert_status(job_end(&work), FWR_ERR_OUTPUT);
    assert_contains(work.error, "cannot write standard output: Broken pipe");
}

static void abort_ends_the_wait_for_a_pipe_that_nobody_reads(void **state) {
    job work = {.frames = {.width = 1920, .height = 1080}};
    const int reader = start_into_pipe(&work);
    char byte;

    (void)state;
    assert_ok(job_push(&work, 0));
    assert_int_equal(read(when_readable(reader), &byte, 1), 1);
    fwr_pipeline_abort(work.pipeline);
    assert_status(fwr_pipeline_wait(work.pipeline, FWR_SECONDS(20)), FWR_CANCELLED);
    fwr_pipeline_destroy(work.pipeline);
    close(reader);
}

static void named_pipe_gets_a_streamable_file(void **state) {
    const char *path = test_scratch("pipe.mp4"), *copy = test_scratch("piped.mp4");

    (void)state;
    assert_int_equal(mkfifo(path, 0600), 0);
    FILE *reader = popen(test_text("cat %s > %s", path, copy), "re");
    must_encode(.count = 40, .output = path);
    pclose(reader);
    assert_int_equal(count_frames(copy), 40);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(existing_file_is_kept_unless_overwrite_is_set),
        cmocka_unit_test(any_existing_still_of_a_sequence_is_a_conflict),
        cmocka_unit_test(input_is_never_overwritten),
        cmocka_unit_test(failed_start_leaves_no_file_and_keeps_the_old_one),
        cmocka_unit_test(two_encoders_cannot_share_a_file),
        cmocka_unit_test(run_without_frames_writes_nothing_and_says_so),
        cmocka_unit_test(names_are_taken_as_they_are),
        cmocka_unit_test(one_still_takes_the_first_frame_and_ends_the_reading),
        cmocka_unit_test(abort_keeps_every_delivered_frame),
        cmocka_unit_test(file_plays_while_it_is_written_and_ends_unfragmented),
        cmocka_unit_test(full_disk_is_an_error_and_leaves_what_plays),
        cmocka_unit_test(dash_is_y4m_on_standard_output),
        cmocka_unit_test(closed_pipe_is_an_error_and_no_signal),
        cmocka_unit_test(abort_ends_the_wait_for_a_pipe_that_nobody_reads),
        cmocka_unit_test(named_pipe_gets_a_streamable_file),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
