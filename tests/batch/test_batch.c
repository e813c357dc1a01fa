/* A batch's planning and its workers, with a function that writes text in place of video. */
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/new_folders.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TAKE "VID_20270101_120000"
#define PATIENCE FWR_SECONDS(60)

enum {
    GPUS = 4,
    BROKEN_GPU = 2,
};

static fwr_device *gpus[GPUS];
static int opened;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
fwr_status __real_fwr_device_open(const fwr_device_params *params, fwr_device **device);
fwr_status __wrap_fwr_device_open(const fwr_device_params *params, fwr_device **device);
int __wrap_fwr_cuda_device_count(void);

/* CPU devices stand for the GPUs. */
fwr_status __wrap_fwr_device_open(const fwr_device_params *params, fwr_device **device) {
    if (params->index == BROKEN_GPU)
        return fwr_fail(FWR_ERR_DEVICE, "it is busy");
    opened++;
    FWR_TRY(
        __real_fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CPU, .threads = 1), device));
    gpus[params->index] = *device;
    return FWR_OK;
}

int __wrap_fwr_cuda_device_count(void) {
    return GPUS;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void put(const char *path, const void *data, size_t size) {
    assert_ok(fwr_create_folders_for(path, FWR_USUAL_FOLDERS, NULL));

    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    fclose(file);
}

/* Each holds its own path. */
static void make_files(const char *const *paths) {
    for (; *paths; paths++)
        put(*paths, *paths, strlen(*paths));
}

static fwr_status write_name(void *user, fwr_recording *recording, const fwr_recording_info *info) {
    (void)user;
    (void)recording;
    return fwr_file_write(info->outputs[0], info->name, strlen(info->name),
                          fwr_writable_params(.overwrite = info->overwrite));
}

static fwr_status try_open(const fwr_batch_params *given, fwr_batch **batch) {
    fwr_batch_params params = *given;

    params.process = given->process ? given->process : write_name;
    params.outputs = given->outputs ? given->outputs : LIST("out/{name}.mp4");
    params.device = given->device ? given->device : fwr_device_params(.kind = FWR_DEVICE_CPU);
    return fwr_batch_open(&params, batch);
}

static fwr_recording_info recording_at(fwr_batch *batch, int index) {
    fwr_recording_info *info = fwr_recording_info(.name = NULL);

    assert_ok(fwr_batch_describe_recording(batch, index, info));
    return *info;
}

static fwr_batch_info info_of(fwr_batch *batch) {
    fwr_batch_info *info = fwr_batch_info(.recordings = 0);

    assert_ok(fwr_batch_describe(batch, info));
    return *info;
}

/* Each recording's name, with a + for each file that continues it. */
static const char *plan_of(fwr_batch_params *params) {
    const char *text = "";
    fwr_batch *batch;

    assert_ok(try_open(params, &batch));
    for (int i = 0; i < info_of(batch).recordings; i++) {
        const fwr_recording_info r = recording_at(batch, i);

        text = test_text("%s%s%s", text, i ? " " : "", r.name);
        for (const char *const *then = r.then; then && *then; then++)
            text = test_text("%s+", text);
    }
    fwr_batch_close(batch);
    return text;
}

static void assert_open_fails(fwr_batch_params *params, fwr_status status, const char *message) {
    fwr_batch *batch;

    assert_status(try_open(params, &batch), status);
    assert_contains(fwr_last_error(), message);
    assert_null(batch);
}

typedef struct outcome {
    fwr_status status;
    const char *message;
    fwr_batch_info info;
} outcome;

static outcome run(fwr_batch_params *params) {
    fwr_batch *batch;
    outcome o;

    assert_ok(try_open(params, &batch));
    assert_ok(fwr_batch_start(batch));
    o.status = fwr_batch_wait(batch, PATIENCE);
    o.message = test_text("%s", fwr_last_error());
    o.info = info_of(batch);
    fwr_batch_close(batch);
    return o;
}

static void assert_counts(fwr_batch_params *params, int written, int skipped) {
    const outcome o = run(params);

    assert_ok(o.status);
    assert_int_equal(o.info.written, written);
    assert_int_equal(o.info.skipped, skipped);
    assert_true(o.info.progress == 1);
}

static void assert_one_fails(fwr_batch_params *params, const char *message) {
    const outcome o = run(params);

    assert_true(o.status > FWR_ERR_USAGE);
    assert_int_equal(o.info.failed, 1);
    assert_contains(o.message, message);
}

static int enter_new_folder(void **state) {
    static int count;
    const char *folder = test_scratch(test_text("%d/", count++));

    (void)state;
    return fwr_create_folders_for(folder, FWR_USUAL_FOLDERS, NULL) == FWR_OK ? chdir(folder) : -1;
}

static void files_of_a_recording_are_grouped_and_the_rest_passed_over(void **state) {
    const char *log = "";

    (void)state;
    make_files(LIST("c/100GBACK/GPBK0007.MP4", "c/100GBACK/GB010007.MP4", "c/100GFRNT/GPFR0007.MP4",
                    "c/100GFRNT/GF010007.MP4", "c/100GFRNT/GPFR0007.WAV", "c/max/GS010001.360",
                    "c/max/GS020001.360", "c/max/GS030001.360", "c/max/GS010002.360",
                    "c/max/GS010001.LRV", "c/max/GS010001.THM", "c/max/._GS010001.360",
                    "c/max/GS__0003.JPG", "c/max/gopr0004.mp4", "c/max/gp010004.mp4",
                    "c/x/LRV_20270101_120000_11_009.insv", "c/x/a.dng", "c/x/old.partial.mp4",
                    "c/x/notes.odt", "c/.Trashes/a.mp4", "c/$RECYCLE.BIN/b.mp4"));
    make_files(LIST("c/x/" TAKE "_00_009.insv", "c/x/" TAKE "_10_009.insv",
                    "c/x/" TAKE "_00_010.insv", "c/x/" TAKE "_10_010.insv"));
    test_must_run("ln -s .. c/max/loop && ln -s max c/newest");

    assert_string_equal(
        plan_of(fwr_batch_params(.inputs = LIST("c", "c/max/"), .log = {test_append_line, &log})),
        "GPFR0007+ GS010001++ GS010002 gopr0004+ " TAKE "_00_009+");
    assert_contains(log, "passing over proxies: c/max/GS010001.LRV and ");
    assert_contains(log, "unless they are named: c/x/notes.odt");
    assert_string_equal(plan_of(fwr_batch_params(.inputs = LIST("c/x"), .each_lens = true)),
                        TAKE "_00_009+ " TAKE "_10_009+");
    assert_string_equal(
        plan_of(fwr_batch_params(.inputs = LIST("c/max/GS020001.360", "c/max/GS010001.LRV",
                                                "c/max/._GS010001.360", "c/x/notes.odt",
                                                "c/max/GS010001.360"))),
        "notes GS010001++");
    assert_string_equal(plan_of(fwr_batch_params(.inputs = LIST("c/max/GS010001.LRV"))),
                        "GS010001");
}

static void photographs_are_never_chapters_and_need_a_still(void **state) {
    (void)state;
    make_files(LIST("c/GF010001.JPG", "c/GB010001.JPG", "c/GF020001.JPG", "c/GB020001.JPG"));
    assert_string_equal(
        plan_of(fwr_batch_params(.inputs = LIST("c"), .outputs = LIST("{name}.png"))),
        "GF010001 GF020001");
    assert_open_fails(fwr_batch_params(.inputs = LIST("c")), FWR_ERR_INPUT, "write {name}.jpg");
}

static void two_recordings_never_share_an_output(void **state) {
    (void)state;
    make_files(LIST("c/1/a.mp4", "c/2/A.MP4", "d/b.mp4", "d/b.mov", "e/a.mp4", "e/a_s.mp4"));
    assert_open_fails(fwr_batch_params(.inputs = LIST("c")), FWR_ERR_USAGE,
                      "c/1/a.mp4 and c/2/A.MP4 would both be written to out/a.mp4; add {folder}");
    assert_open_fails(fwr_batch_params(.inputs = LIST("d")), FWR_ERR_USAGE, "add {ext}");
    assert_open_fails(
        fwr_batch_params(.inputs = LIST("e"), .outputs = LIST("{name}.mp4", "{name}_s.mp4")),
        FWR_ERR_USAGE, "would both be written to a_s.mp4");
    assert_open_fails(fwr_batch_params(.inputs = LIST("e"), .outputs = LIST("{name}%d.jpg")),
                      FWR_ERR_USAGE, "put _ or / between");
    assert_open_fails(fwr_batch_params(.inputs = LIST("e"), .outputs = LIST("{name}.mp4", "b.mp4")),
                      FWR_ERR_USAGE, "put {name} in each");

    assert_counts(fwr_batch_params(.inputs = LIST("c", "d"),
                                   .outputs = LIST("out/{folder}/{folder}-{name}-{ext}.mkv")),
                  4, 0);
    assert_string_equal(test_must_run("find out -name '*.mkv' | LC_ALL=C sort | xargs"),
                        "out/c/1/c_1-a-mp4.mkv out/c/2/c_2-A-MP4.mkv out/d/d-b-mov.mkv "
                        "out/d/d-b-mp4.mkv\n");
}

static void outputs_beside_the_inputs_neither_replace_nor_become_them(void **state) {
    fwr_batch_params *params =
        fwr_batch_params(.inputs = LIST("c"), .outputs = LIST("c/{name}_s.mp4"));

    (void)state;
    make_files(LIST("c/a.mp4", "c/b.mp4"));
    assert_counts(params, 2, 0);
    assert_counts(params, 0, 2);
    make_files(LIST("c/x.mp4", "c/x_s.mp4"));
    params->overwrite = true;
    assert_open_fails(params, FWR_ERR_USAGE, "c/x_s.mp4 is among the inputs");
}

static void only_what_this_batch_made_from_these_files_is_done(void **state) {
    fwr_batch_params *params = fwr_batch_params(.inputs = LIST("c"), .settings = "small");

    (void)state;
    make_files(LIST("c/first.mp4"));
    assert_counts(params, 1, 0);
    opened = 0;
    assert_counts(params, 0, 1);
    assert_int_equal(opened, 0);

    test_must_run("mv out moved && cp -r c copy");
    params->inputs = LIST("copy");
    params->outputs = LIST("./moved/{name}.mp4");
    assert_counts(params, 0, 1);

    params->settings = "large";
    assert_one_fails(params, "moved/first.mp4 was made with other options");
    params->settings = "small";
    put("copy/first.mp4", "another one", strlen("c/first.mp4"));
    assert_one_fails(params, "was made from other files of the same name");

    test_must_run("rm moved/first.mp4");
    assert_counts(params, 1, 0);
    test_must_run("truncate -s -1 moved/first.mp4");
    assert_one_fails(params, "is smaller than it was written");
    test_must_run("truncate -s -1 moved/.frameweir/*");
    assert_one_fails(params, "already exists, and is not from this batch");
    assert_string_equal(test_must_run("cat moved/first.mp4"), "firs");

    params->overwrite = true;
    assert_counts(params, 1, 0);
    assert_string_equal(test_must_run("cat moved/first.mp4"), "first");
}

static void make_numbered_files(int count) {
    for (int i = 0; i < count; i++) {
        char path[32];

        snprintf(path, sizeof path, "c/%d.mp4", i);
        put(path, "video", 5);
    }
}

/* Links, which are quicker to make than files. */
static void ten_thousand_files_are_planned_and_shared_out_once_each(void **state) {
    enum {
        RECORDINGS = 5000,
        PARTS = 3
    };
    static int owners[RECORDINGS];

    (void)state;
    make_files(LIST("c/small.txt", "c/the larger one.txt"));
    for (int i = 0; i < 2 * RECORDINGS; i++) {
        char path[32];

        snprintf(path, sizeof path, "c/GS%02d%04d.360", 1 + i % 2, i / 2);
        assert_int_equal(link(i / 2 % PARTS ? "c/small.txt" : "c/the larger one.txt", path), 0);
    }

    for (int part = 1; part <= PARTS; part++) {
        fwr_batch *batch;
        int larger = 0;

        assert_ok(
            try_open(fwr_batch_params(.inputs = LIST("c"), .part = part, .parts = PARTS), &batch));
        for (int i = 0; i < info_of(batch).recordings; i++) {
            const fwr_recording_info r = recording_at(batch, i);
            const long number = strtol(r.name + strlen("GS01"), NULL, 10);

            assert_non_null(r.then);
            owners[number]++;
            larger += number % PARTS == 0;
        }
        assert_in_range(larger, RECORDINGS / PARTS / PARTS, RECORDINGS / PARTS / PARTS + 1);
        fwr_batch_close(batch);
    }
    for (int i = 0; i < RECORDINGS; i++)
        assert_int_equal(owners[i], 1);
}

/* Holds the first `together` calls until all of those are under way. */
typedef struct meeting {
    int together;
    atomic_int arrived, running, on_gpu[GPUS];
    fwr_recording_fn *then;
} meeting;

static fwr_status meet(void *user, fwr_recording *recording, const fwr_recording_info *info) {
    meeting *m = user;
    const int64_t deadline = fwr_deadline(PATIENCE / 2);

    for (int i = 0; i < GPUS; i++)
        m->on_gpu[i] += info->device == gpus[i];
    m->running++;
    m->arrived++;
    while (m->arrived < m->together && fwr_now() < deadline)
        fwr_sleep(FWR_MS(1));

    const fwr_status status =
        m->arrived < m->together ? FWR_ERR_CALLBACK : m->then(m, recording, info);
    m->running--;
    return status;
}

static void every_gpu_that_opens_has_two_recordings_at_a_time(void **state) {
    meeting m = {.together = 2 * (GPUS - 1), .then = write_name};
    fwr_batch_params *params =
        fwr_batch_params(.inputs = LIST("c"), .outputs = LIST("{name}.mp4"), .process = meet,
                         .user = &m, .device = fwr_device_params(.kind = FWR_DEVICE_AUTO));

    (void)state;
    make_numbered_files(m.together);
    opened = 0;
    memset(gpus, 0, sizeof gpus);
    assert_counts(params, m.together, 0);
    assert_int_equal(opened, GPUS - 1);
    for (int i = 0; i < GPUS; i++)
        assert_int_equal(m.on_gpu[i], i == BROKEN_GPU ? 0 : 2);

    params->overwrite = params->one_device = true;
    assert_counts(params, m.together, 0);
    assert_int_equal(opened, GPUS);
}

/* The others are slower, so it would get most of the recordings. */
static fwr_status fail_on_first_gpu(void *user, fwr_recording *recording,
                                    const fwr_recording_info *info) {
    if (info->device == gpus[0])
        return fwr_fail(FWR_ERR_DEVICE, "the GPU has fallen off the bus");
    fwr_sleep(FWR_MS(5));
    return write_name(user, recording, info);
}

static void gpu_that_has_failed_gets_no_more(void **state) {
    meeting m = {.together = GPUS - 1, .then = fail_on_first_gpu};

    (void)state;
    make_numbered_files(20);
    assert_one_fails(fwr_batch_params(.inputs = LIST("c"), .process = meet, .user = &m, .jobs = 1,
                                      .device = fwr_device_params(.kind = FWR_DEVICE_CUDA)),
                     "fallen off the bus");
}

static fwr_status fit_only_alone(void *user, fwr_recording *recording,
                                 const fwr_recording_info *info) {
    const meeting *m = user;

    return m->running > 1 || strcmp(info->name, "4") == 0 ? fwr_fail(FWR_ERR_MEMORY, "no room")
                                                          : write_name(user, recording, info);
}

static void recording_fails_for_lack_of_memory_only_if_it_is_alone(void **state) {
    meeting m = {.together = 3, .then = fit_only_alone};

    (void)state;
    make_numbered_files(6);
    assert_one_fails(fwr_batch_params(.inputs = LIST("c"), .process = meet, .user = &m, .jobs = 3),
                     "1 of 6 recordings failed: no room");
    assert_string_equal(test_must_run("ls out | xargs"), "0.mp4 1.mp4 2.mp4 3.mp4 5.mp4\n");
}

static fwr_status refuse(void *named, fwr_recording *recording, const fwr_recording_info *info) {
    fwr_recording_set_error(recording, named ? info->name : "no such codec");
    return FWR_ERR_USAGE;
}

static void only_equal_failures_from_the_start_end_the_batch(void **state) {
    (void)state;
    make_numbered_files(15);

    outcome o = run(fwr_batch_params(.inputs = LIST("c"), .process = refuse, .jobs = 1));
    assert_int_equal(o.status, FWR_ERR_USAGE);
    assert_contains(o.message, "5 more were not tried: no such codec");

    o = run(fwr_batch_params(.inputs = LIST("c"), .process = refuse, .user = &o));
    assert_int_equal(o.info.failed, 15);
}

static void make_clip(const char *path, int frames) {
    fwr_bytes clip = {0};

    fwr_bytes_print(&clip, "YUV4MPEG2 W2 H2 F10:1 Ip C420jpeg\n");
    for (int i = 0; i < frames; i++)
        fwr_bytes_print(&clip, "FRAME\nabcdef");
    put(path, clip.data, clip.size);
    fwr_bytes_free(&clip);
}

typedef struct endless {
    fwr_batch *batch;
    fwr_status status;
} endless;

/* Plays the input in real time, and claims success whatever becomes of that. */
static fwr_status encode_until_stopped(void *user, fwr_recording *recording,
                                       const fwr_recording_info *info) {
    endless *e = user;
    fwr_pipeline *p = fwr_pipeline_create(info->device, NULL);
    fwr_port *source = fwr_add_decoder(p, fwr_decoder_params(.url = info->inputs[0], .live = true));

    fwr_add_encoder(p, source, fwr_encoder_params(.url = info->outputs[0]));
    e->status = fwr_recording_run(recording, p);
    fwr_pipeline_destroy(p);
    return FWR_OK;
}

static void stopped_recording_is_locked_meanwhile_and_not_done_afterwards(void **state) {
    fwr_batch_params *again = fwr_batch_params(.inputs = LIST("c"), .outputs = LIST("{name}.y4m"));
    fwr_batch_params params = *again;
    endless e;

    (void)state;
    make_clip("c/a.y4m", 1000);
    params.process = encode_until_stopped;
    params.user = &e;
    assert_ok(try_open(&params, &e.batch));
    assert_ok(fwr_batch_start(e.batch));
    while (info_of(e.batch).frames == 0)
        assert_status(fwr_batch_wait(e.batch, FWR_MS(10)), FWR_TIMEOUT);
    assert_int_equal(recording_at(e.batch, 0).state, FWR_RECORDING_RUNNING);
    assert_one_fails(again, "another process is writing");

    fwr_batch_stop(e.batch);
    assert_status(fwr_batch_wait(e.batch, PATIENCE), FWR_CANCELLED);
    assert_int_equal(e.status, FWR_CANCELLED);
    assert_int_equal(recording_at(e.batch, 0).state, FWR_RECORDING_WAITING);
    fwr_batch_close(e.batch);

    assert_true(fwr_file_size("a.y4m") > 0);
    assert_counts(again, 1, 0);
}

#define CASE(name) cmocka_unit_test_setup(name, enter_new_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(files_of_a_recording_are_grouped_and_the_rest_passed_over),
        CASE(photographs_are_never_chapters_and_need_a_still),
        CASE(two_recordings_never_share_an_output),
        CASE(outputs_beside_the_inputs_neither_replace_nor_become_them),
        CASE(only_what_this_batch_made_from_these_files_is_done),
        CASE(ten_thousand_files_are_planned_and_shared_out_once_each),
        CASE(every_gpu_that_opens_has_two_recordings_at_a_time),
        CASE(gpu_that_has_failed_gets_no_more),
        CASE(recording_fails_for_lack_of_memory_only_if_it_is_alone),
        CASE(only_equal_failures_from_the_start_end_the_batch),
        CASE(stopped_recording_is_locked_meanwhile_and_not_done_afterwards),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
