/* Real footage through NVDEC: against FFmpeg, with requests cancelled, and the memory it takes. */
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
    /* FFmpeg's pace is steady, and these take it most of a second. */
    FFMPEG_FRAMES = 240,

    /* More groups of pictures than any card has decoders. */
    SHORT_CLIP = 9 * CLIP_GROUP,
    MEMORY_CAP = 2000000000,
};

/* A few threads keep NVDEC busy, and the default of one for each core is slower. */
#define ON_NVDEC "-threads", "3", "-hwaccel", "cuda", "-hwaccel_output_format", "cuda"
#define HALVE_AND_DOWNLOAD "scale_cuda=1920:960,hwdownload,format=nv12"

/* The two scalers' filters differ. */
#define ANOTHER_SCALER ((tolerance){.decibels = 28, .worst = 255})

typedef struct decoding {
    fwr_device *device;
    clip_plan plan;
    picture last; /* what the clip's last frame must become */
    int runs;
    double starts[BENCH_MAX_REPEATS]; /* seconds from an empty pipeline to the first frame */
} decoding;

static decoding prepare(clip_filter *filter, fwr_memory memory) {
    fwr_device *device = card_device();

    return (decoding){.device = device,
                      .plan = {.path = clip_path(CLIP_FRAMES), .filter = filter, .memory = memory},
                      .last = clip_reference(filter, CLIP_GROUP - 1)};
}

static double read_clip(void *state) {
    decoding *d = state;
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
        shares_note_pipeline(reader.pipeline);
    fwr_pipeline_destroy(reader.pipeline);
    return CLIP_FRAMES / seconds;
}

/* The filter does no work, but refuses frames that were decoded in software. */
static double ffmpeg_decodes(void *state) {
    const decoding *d = state;

    return ffmpeg_rate(PROCESS_WORDS(ON_NVDEC, "-i", d->plan.path, "-vf", "format=cuda"),
                       settings.whole ? CLIP_FRAMES : FFMPEG_FRAMES);
}

void bench_decode_stitch(void) {
    decoding d = prepare(clip_stitch, FWR_MEMORY_DEVICE);

    ffmpeg_need("-hwaccels", "cuda");
    bench_compare(BENCH_FRAMES_PER_SECOND, read_clip, ffmpeg_decodes, &d);
    bench_measured("clip-first-frame", bench_median(d.starts, d.runs), "s");
}

static double ffmpeg_scales(void *state) {
    const decoding *d = state;

    return ffmpeg_rate(PROCESS_WORDS(ON_NVDEC, "-i", d->plan.path, "-vf", HALVE_AND_DOWNLOAD),
                       settings.whole ? CLIP_FRAMES : FFMPEG_FRAMES);
}

static void check_ffmpeg_scales(const decoding *d) {
    picture first = clip_reference(clip_halve, 0);

    ffmpeg_expect(PROCESS_WORDS(ON_NVDEC, "-i", d->plan.path, "-vf", HALVE_AND_DOWNLOAD), &first,
                  ANOTHER_SCALER);
    picture_free(&first);
}

void bench_decode_scale(void) {
    decoding d = prepare(clip_halve, FWR_MEMORY_HOST);

    ffmpeg_need("-filters", "scale_cuda");
    check_ffmpeg_scales(&d);
    bench_compare(BENCH_FRAMES_PER_SECOND, read_clip, ffmpeg_scales, &d);
}

typedef struct requesting {
    clip_reader reader;
    picture key, last;
} requesting;

/* Requests every frame, and keeps one in `every`. Returns the milliseconds until those have come.
 */
static double request_clip(requesting *r, int every, const picture *last_kept) {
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

static double key_frames(void *state) {
    return request_clip(state, CLIP_GROUP, &((requesting *)state)->key);
}

static double all_frames(void *state) {
    return request_clip(state, 1, &((requesting *)state)->last);
}

void bench_cancel(void) {
    decoding d = prepare(clip_stitch, FWR_MEMORY_DEVICE);

    d.plan.on_demand = true;
    requesting r = {clip_open(d.device, &d.plan), clip_reference(clip_stitch, 0), d.last};

    bench_compare(BENCH_MILLISECONDS, key_frames, all_frames, &r);
    shares_note_pipeline(r.reader.pipeline);
}

typedef struct megabytes {
    double card, host;
} megabytes;

static double resident_megabytes(void) {
    FILE *file = fopen("/proc/self/statm", "re");
    char pages[32];

    if (!file || fscanf(file, "%*s %31s", pages) != 1)
        bench_fail("cannot read /proc/self/statm");
    fclose(file);
    return strtod(pages, NULL) * (double)sysconf(_SC_PAGESIZE) / 1e6;
}

/* The most, looking after each group of pictures: of the card beyond `before`, and of the host. */
static megabytes most_memory(const decoding *d, int frames, size_t cap, double before) {
    clip_plan plan = d->plan;
    megabytes most = {0};

    plan.path = clip_path(frames);
    plan.memory_cap = cap;
    clip_reader reader = clip_open(d->device, &plan);

    for (int done = CLIP_GROUP; done <= frames; done += CLIP_GROUP) {
        fwr_frame *frame = clip_pull(&reader, CLIP_GROUP);

        most.card = fmax(most.card, (card_memory_used() - before) / 1e6);
        most.host = fmax(most.host, resident_megabytes());
        if (done == frames)
            clip_expect(&reader, frame, &d->last, CLIP_SAME_PICTURE);
        else
            fwr_release(frame);
    }
    if (cap)
        shares_note_pipeline(reader.pipeline);
    fwr_pipeline_destroy(reader.pipeline);
    return most;
}

void bench_clip_memory(void) {
    const decoding d = prepare(clip_stitch, FWR_MEMORY_DEVICE);
    const double before = card_memory_used();
    const megabytes brief = most_memory(&d, SHORT_CLIP, 0, before);
    const megabytes longer = most_memory(&d, 10 * SHORT_CLIP, 0, before);

    bench_measured("clip-card", brief.card, "MB");
    bench_measured("clip-card-10x", longer.card, "MB");
    bench_measured("clip-card-cap-2000", most_memory(&d, SHORT_CLIP, MEMORY_CAP, before).card,
                   "MB");
    bench_measured("clip-host", brief.host, "MB");
    bench_measured("clip-host-10x", longer.host, "MB");
}
