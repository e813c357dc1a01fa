/* Real video through NVDEC: against FFmpeg, with requests cancelled, and the memory it takes. */
#include "benchmarks.h"
#include "clip.h"
#include "ffmpeg.h"
#include "gpu.h"
#include "utilization.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* FFmpeg's rate is steady, and these take it most of a second. */
    FFMPEG_FRAMES = 240,

    /* More GOPs than any GPU has NVDEC engines. */
    SHORT_CLIP = 9 * CLIP_GOP,
    MEMORY_CAP = 2000000000,
};

#define HALVE_AND_DOWNLOAD "scale_cuda=1920:960,hwdownload,format=nv12"

/* The two scalers' filters differ. */
#define ANOTHER_SCALER ((tolerance){.min_psnr = 28, .max_error = 255})

typedef struct decode_bench {
    fwr_device *device;
    clip_plan plan;
    picture last; /* what the clip's last frame must become */
    int runs;
    double starts[BENCH_MAX_REPEATS]; /* seconds from an empty pipeline to the first frame */
} decode_bench;

static decode_bench prepare(clip_filter *filter, fwr_memory memory) {
    fwr_device *device = gpu_device();

    return (decode_bench){
        .device = device,
        .plan = {.path = clip_path(CLIP_FRAMES), .filter = filter, .memory = memory},
        .last = clip_reference(filter, CLIP_GOP - 1)};
}

static double read_clip(void *state) {
    decode_bench *d = state;
    const double opening = bench_now();
    clip_reader reader = clip_open(d->device, &d->plan);
    const double began = bench_now();

    fwr_release(clip_pull(&reader, 1));
    const double first = bench_now();
    fwr_frame *last = clip_pull(&reader, CLIP_FRAMES - 1);
    const double seconds = bench_now() - began;

    clip_expect(&reader, last, &d->last, CLIP_SAME_PICTURE);
    clip_expect_end(&reader);
    d->starts[d->runs++] = first - opening;
    if (d->runs == settings.repeats)
        utilization_note_pipeline(reader.pipeline);
    fwr_pipeline_destroy(reader.pipeline);
    return CLIP_FRAMES / seconds;
}

/* The filter does no work, but refuses frames that were decoded in software. */
static double ffmpeg_decodes(void *state) {
    const decode_bench *d = state;

    return ffmpeg_rate(PROCESS_ARGS(FFMPEG_ON_NVDEC, "-i", d->plan.path, "-vf", "format=cuda"),
                       settings.whole ? CLIP_FRAMES : FFMPEG_FRAMES);
}

void bench_decode_stitch(void) {
    decode_bench d = prepare(clip_stitch, FWR_MEMORY_DEVICE);

    ffmpeg_need("-hwaccels", "cuda");
    bench_compare(BENCH_FRAMES_PER_SECOND, read_clip, ffmpeg_decodes, &d);
    bench_measured("clip-first-frame", bench_median(d.starts, d.runs), "s");
}

static double ffmpeg_scales(void *state) {
    const decode_bench *d = state;

    return ffmpeg_rate(PROCESS_ARGS(FFMPEG_ON_NVDEC, "-i", d->plan.path, "-vf", HALVE_AND_DOWNLOAD),
                       settings.whole ? CLIP_FRAMES : FFMPEG_FRAMES);
}

static void check_ffmpeg_scales(const decode_bench *d) {
    picture first = clip_reference(clip_halve, 0);

    ffmpeg_expect(PROCESS_ARGS(FFMPEG_ON_NVDEC, "-i", d->plan.path, "-vf", HALVE_AND_DOWNLOAD),
                  &first, ANOTHER_SCALER);
    picture_free(&first);
}

void bench_decode_scale(void) {
    decode_bench d = prepare(clip_halve, FWR_MEMORY_HOST);

    ffmpeg_need("-filters", "scale_cuda");
    check_ffmpeg_scales(&d);
    bench_compare(BENCH_FRAMES_PER_SECOND, read_clip, ffmpeg_scales, &d);
}

typedef struct cancel_bench {
    clip_reader reader;
    picture keyframe, last;
} cancel_bench;

/* Requests every frame, and keeps one in `every`. Returns the milliseconds until those have come.
 */
static double request_clip(cancel_bench *r, int every, const picture *last_kept) {
    fwr_pipeline *pipeline = r->reader.pipeline;
    fwr_job_id jobs[CLIP_FRAMES];
    const double began = bench_now();

    for (int i = 0; i < CLIP_FRAMES; i++)
        BENCH_OK(fwr_request(pipeline, i, NULL, BENCH_TIMEOUT, &jobs[i]));
    for (int i = 0; i < CLIP_FRAMES; i++) {
        if (i % every)
            BENCH_OK(fwr_job_cancel(pipeline, jobs[i]));
    }
    r->reader.pts = INT64_MIN;
    fwr_frame *last = clip_pull(&r->reader, CLIP_FRAMES / every);

    for (int i = 0; i < CLIP_FRAMES; i++)
        bench_expect(fwr_job_wait(pipeline, jobs[i], BENCH_TIMEOUT) ==
                         (i % every ? FWR_CANCELLED : FWR_OK),
                     "the job of frame %d did not end as it should", i);
    const double seconds = bench_now() - began;

    clip_expect(&r->reader, last, last_kept, CLIP_SAME_PICTURE);
    return 1e3 * seconds;
}

static double keyframes_only(void *state) {
    return request_clip(state, CLIP_GOP, &((cancel_bench *)state)->keyframe);
}

static double all_frames(void *state) {
    return request_clip(state, 1, &((cancel_bench *)state)->last);
}

void bench_cancel(void) {
    decode_bench d = prepare(clip_stitch, FWR_MEMORY_DEVICE);

    d.plan.on_demand = true;
    cancel_bench r = {clip_open(d.device, &d.plan), clip_reference(clip_stitch, 0), d.last};

    bench_compare(BENCH_MILLISECONDS, keyframes_only, all_frames, &r);
    utilization_note_pipeline(r.reader.pipeline);
}

typedef struct megabytes {
    double gpu, host;
} megabytes;

static double resident_megabytes(void) {
    FILE *file = fopen("/proc/self/statm", "re");
    char pages[32];

    if (!file || fscanf(file, "%*s %31s", pages) != 1)
        bench_fail("cannot read /proc/self/statm");
    fclose(file);
    return strtod(pages, NULL) * (double)sysconf(_SC_PAGESIZE) / 1e6;
}

/* The peak memory, sampled after each GOP: of the GPU beyond `before`, and of the host. */
static megabytes peak_memory(const decode_bench *d, int frames, size_t cap, double before) {
    clip_plan plan = d->plan;
    megabytes peak = {0};

    plan.path = clip_path(frames);
    plan.memory_cap = cap;
    clip_reader reader = clip_open(d->device, &plan);

    for (int done = CLIP_GOP; done <= frames; done += CLIP_GOP) {
        fwr_frame *frame = clip_pull(&reader, CLIP_GOP);

        peak.gpu = fmax(peak.gpu, (gpu_memory_used() - before) / 1e6);
        peak.host = fmax(peak.host, resident_megabytes());
        if (done == frames)
            clip_expect(&reader, frame, &d->last, CLIP_SAME_PICTURE);
        else
            fwr_release(frame);
    }
    if (cap)
        utilization_note_pipeline(reader.pipeline);
    fwr_pipeline_destroy(reader.pipeline);
    return peak;
}

void bench_clip_memory(void) {
    const decode_bench d = prepare(clip_stitch, FWR_MEMORY_DEVICE);
    const double before = gpu_memory_used();
    /* First, since the device keeps the further decoders of the others open. */
    const megabytes capped = peak_memory(&d, SHORT_CLIP, MEMORY_CAP, before);
    const megabytes shorter = peak_memory(&d, SHORT_CLIP, 0, before);
    const megabytes longer = peak_memory(&d, 10 * SHORT_CLIP, 0, before);

    bench_measured("clip-card", shorter.gpu, "MB");
    bench_measured("clip-card-10x", longer.gpu, "MB");
    bench_measured("clip-card-cap-2000", capped.gpu, "MB");
    bench_measured("clip-host", shorter.host, "MB");
    bench_measured("clip-host-10x", longer.host, "MB");
}
