/* The short runs into which faults are injected. */
#include "scenarios.h"

#include "crash_kernel.h"
#include "heap.h"
#include "pipeline/probe.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    FRAMES = 3,
    BUFFERS = 4
};

static const char *clip, *movie, *trace;

void scenarios_prepare(void) {
    clip = test_scratch("clip.mp4");
    movie = test_scratch("movie.mp4");
    trace = test_scratch("trace.json");
    test_must_run("ffmpeg -v error -f lavfi -i testsrc2=s=128x64:r=30 -f lavfi -i sine -t %f "
                  "-c:v libx264 -pix_fmt yuv420p -c:a aac '%s'",
                  FRAMES / 30.0, clip);
}

static bool record_status(run_result *result, fwr_status status) {
    if (result->status == FWR_OK && status != FWR_OK) {
        result->status = status;
        snprintf(result->message, sizeof result->message, "%s", fwr_last_error());
    }
    return result->status == FWR_OK;
}

/* A call that returns NULL gives no status, so only its message identifies the cause. */
static bool record_creation(run_result *result, const void *thing) {
    return record_status(result, thing ? FWR_OK : FWR_ERR_MEMORY);
}

static void digest(run_result *result, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        result->digest = result->digest * 31 + bytes[i];
}

static void digest_file(run_result *result, const char *path) {
    uint8_t bytes[4096];

    heap_exempt++;
    FILE *file = fopen(path, "rb");
    for (size_t size = sizeof bytes; file && size == sizeof bytes; digest(result, bytes, size))
        size = fread(bytes, 1, sizeof bytes, file);
    if (file)
        fclose(file);
    heap_exempt--;
}

static void add_file_stages(fwr_pipeline *p, const fwr_rig *rig) {
    static const char *const options[] = {"preset=ultrafast", "threads=1", NULL};
    fwr_port *port = fwr_add_decoder(p, fwr_decoder_params(.url = clip, .software = true));

    port = fwr_add_stitch(p, (fwr_port *[]){port, port}, 2,
                          fwr_stitch_params(.rig = rig, .width = 96));
    port = fwr_add_scale(p, port, fwr_scale_params(.width = 64));
    port = add_crash_kernel(p, fwr_add_flip(p, port, NULL), NEVER_CRASH);
    fwr_add_encoder(p, port,
                    fwr_encoder_params(.url = movie, .codec = "libx264", .options = options));
}

void run_file_to_file(fwr_device *device, bool abort_early, run_result *result) {
    fwr_pipeline *p = NULL;
    fwr_rig *rig = NULL;

    *result = (run_result){0};
    if (record_status(result,
                      fwr_rig_dual_fisheye(
                          fwr_dual_fisheye_params(.fov = 200, .width = 128, .height = 64), &rig)) &&
        record_creation(result, p = fwr_pipeline_create(device, fwr_pipeline_params(.depth = 1)))) {
        add_file_stages(p, rig);
        if (record_status(result, fwr_pipeline_start(p))) {
            if (abort_early)
                fwr_pipeline_abort(p);
            record_status(result, fwr_pipeline_finish(p, TIMEOUT));
        }
    }
    fwr_pipeline_destroy(p);
    fwr_rig_destroy(rig);
    digest_file(result, movie);
    unlink(movie);
}

static int ignore_frame(void *user, const fwr_host_step *step) {
    (void)user;
    (void)step;
    return 0;
}

static void pass_frame(run_result *result, fwr_port *in, fwr_port *out, fwr_point point) {
    uint8_t pixels[WIDTH * HEIGHT];
    const fwr_job_params *signalling = fwr_job_params(.signals = &point, .signal_count = 1);

    if (record_status(result, push_numbered(in, point.value, signalling, TIMEOUT, NULL)) &&
        record_status(result, fwr_timeline_wait(point.timeline, point.value, NULL, TIMEOUT)) &&
        record_status(result, fwr_pull_into(out, &(fwr_image){.data = {pixels}}, TIMEOUT)))
        digest(result, pixels, sizeof pixels);
}

/* Figures differ from run to run, but no line may be missing. */
static void take_text(run_result *result, char *text, const char *pattern) {
    if (record_creation(result, text)) {
        for (const char *at = text; (at = strstr(at, pattern)); at++)
            result->digest++;
    }
    fwr_free(text);
}

static void digest_trace(run_result *result) {
    heap_exempt++;
    json_t *all = json_load_file(trace, 0, NULL);
    result->digest += json_array_size(json_object_get(all, "traceEvents"));
    json_decref(all);
    heap_exempt--;
}

static void use_memory_pipeline(fwr_pipeline *p, fwr_timeline *timeline, bool abort_early,
                                run_result *result) {
    static _Alignas(4096) uint8_t memory[BUFFERS][4096];
    fwr_image buffers[BUFFERS];

    for (int i = 0; i < BUFFERS; i++)
        buffers[i] = (fwr_image){.data = {memory[i]}};

    fwr_port *in = add_grey_input(p, .buffers = buffers, .buffer_count = BUFFERS);
    fwr_port *port = add_crash_kernel(p, in, NEVER_CRASH), *out = fwr_add_output(p, port, NULL);
    port = fwr_add_host_stage(
        p, port, fwr_host_stage_params(.run = ignore_frame, .format = FWR_RGBA, .sink = true));
    fwr_set_drop(p, port, fwr_drop_params(.policy = FWR_DROP_OLDEST, .frames = FRAMES));
    if (!record_status(result, fwr_pipeline_start(p)))
        return;

    record_status(result, fwr_port_fd(in) < 0 || fwr_port_fd(out) < 0 ? FWR_ERR_MEMORY : FWR_OK);
    if (abort_early) {
        record_status(result, push_numbered(in, 0, NULL, TIMEOUT, NULL));
        fwr_pipeline_abort(p);
    }
    for (uint64_t i = 1; i <= FRAMES && result->status == FWR_OK; i++)
        pass_frame(result, in, out, (fwr_point){timeline, i});
    take_text(result, fwr_pipeline_explain(p), "\nhost stage: ");

    if (result->status == FWR_OK && record_status(result, fwr_pipeline_finish(p, TIMEOUT))) {
        take_text(result, fwr_pipeline_stats(p), "\n");
        if (record_status(result, fwr_pipeline_write_trace(p, trace)))
            digest_trace(result);
    }
}

void run_memory_to_memory(fwr_device *device, bool abort_early, run_result *result) {
    fwr_timeline *timeline;
    fwr_pipeline *p = NULL;

    *result = (run_result){0};
    if (record_creation(result, timeline = fwr_timeline_create(
                                    device, fwr_timeline_params(.max_pending = 1))) &&
        record_creation(result,
                        p = fwr_pipeline_create(
                            device, fwr_pipeline_params(.depth = 1, .trace = !abort_early))))
        use_memory_pipeline(p, timeline, abort_early, result);
    fwr_pipeline_destroy(p);
    record_status(result, fwr_timeline_destroy(timeline));
}
