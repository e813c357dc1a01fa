/* Whole commands, from the start of the process to its exit: frameweir with its default settings,
 * against FFmpeg with the same encoder settings. */
#include "benchmarks.h"
#include "clip.h"
#include "ffmpeg.h"
#include "gpu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MINUTE = 60 * CLIP_GOP,
    TEN_SECONDS = 10 * CLIP_GOP,
    FIVE_MINUTES = 5 * MINUTE,
    SHORT_CLIP = CLIP_GOP, /* for both, without --whole */

    MAX_ARGUMENTS = 56,
};

/* Of one frame, against the same side's lossless result. Frameweir's seams and exposure also follow
 * the frames before it. */
#define AFTER_ENCODING ((tolerance){.min_psnr = 33, .max_error = 255})

typedef struct output_kind {
    const char *name, *codec;
    const char *lossless_name;  /* of a file that frameweir gives the same colours */
    const char *ffmpeg_format;  /* what v360 and the scaler work in */
    const char *const *encoder; /* FFmpeg's output options */
} output_kind;

#define MJPEG PROCESS_ARGS("-c:v", "mjpeg", "-q:v", "1", "-qmin", "1")

static const output_kind mp4 = {
    "video.mp4", "h264", "reference.y4m", "yuv420p",
    PROCESS_ARGS("-c:v", "libx264", "-preset", "superfast", "-qp", "19", "-c:a", "copy")};
static const output_kind jpeg = {"photo.jpg", "mjpeg", "reference.png", "yuvj420p", MJPEG};
static const output_kind jpegs = {"%04d.jpg", "mjpeg", "reference.png", "yuvj420p", MJPEG};
static const output_kind pngs = {
    "%04d.png", "png", "reference.png", "yuv420p",
    PROCESS_ARGS("-c:v", "png", "-pred", "sub", "-compression_level", "1")};

typedef struct command_job {
    const char *const *verb;   /* frameweir's, with the options that say what to make */
    const char *inputs[2];     /* the second may be NULL */
    int frames, width, height; /* of the output */
    bool sampled;              /* it has a frame for each second of the input */
    const output_kind *output;
    bool nvdec;       /* for FFmpeg */
    bool on_cpu;      /* for frameweir, which otherwise chooses */
    bool only_scaled; /* and not stitched */
} command_job;

typedef struct command_bench {
    const command_job *job;
    const char *folder, *output; /* the folder holds nothing else */
    const char *device;          /* of a batch */
    bench_unit unit;
    int our_runs, ffmpeg_runs;
} command_bench;

typedef struct arguments {
    const char *list[MAX_ARGUMENTS + 1];
    int count;
} arguments;

static void append(arguments *a, const char *const *more) {
    for (; *more; more++) {
        if (a->count == MAX_ARGUMENTS)
            bench_fail("a command has more than %d arguments", MAX_ARGUMENTS);
        a->list[a->count++] = *more;
    }
}

/* Between the last frame and the one before it, so that a seek there finds the last. */
static const char *last_frame_time(const command_job *job) {
    const int last = (job->frames - 1) * (job->sampled ? CLIP_GOP : 1);

    return bench_text("%f", last ? (last - 0.25) * CLIP_FRAME_SECONDS : 0);
}

static void run_frameweir(const command_job *job, const char *const *options) {
    arguments a = {0};

    append(&a, PROCESS_ARGS(process_command()));
    append(&a, job->verb);
    append(&a, PROCESS_ARGS(job->inputs[0], job->inputs[1]));
    append(&a, options);

    const int status = process_finish(process_start(a.list));
    if (status != 0)
        bench_fail("%s ended in status %d", process_command(), status);
}

/* One conversion of the pixel format comes before the filter, which takes no NV12. Frames that are
 * not sampled are neither downloaded nor converted. */
static const char *filter_graph(const command_job *job, bool nvdec) {
    const char *decoded =
        bench_text("%s%s", job->sampled ? bench_text("select='not(mod(n,%d))',", CLIP_GOP) : "",
                   nvdec ? "hwdownload,format=nv12" : "null");
    const char *joined =
        job->inputs[1]
            ? bench_text("[0:v]%s[front];[1:v]%s[back];[front][back]hstack", decoded, decoded)
            : bench_text("[0:v]%s", decoded);
    const char *filter = job->only_scaled
                             ? "scale=flags=bicubic"
                             : "v360=dfisheye:equirect:interp=linear:ih_fov=193:iv_fov=193:yaw=180";

    return bench_text("%s,format=%s,%s:w=%d:h=%d%s", joined, job->output->ffmpeg_format, filter,
                      job->width, job->height, job->output == &pngs ? ",format=rgb24" : "");
}

/* FFmpeg's arguments up to the output's. `options` go before each input. */
static arguments ffmpeg_filters(const command_job *job, const char *const *options, bool nvdec) {
    arguments a = {0};

    for (int i = 0; i < BENCH_COUNT(job->inputs) && job->inputs[i]; i++) {
        append(&a, options);
        if (nvdec)
            append(&a, PROCESS_ARGS(FFMPEG_ON_NVDEC));
        append(&a, PROCESS_ARGS("-i", job->inputs[i]));
    }
    append(&a, PROCESS_ARGS("-filter_complex", filter_graph(job, nvdec)));
    append(&a, PROCESS_ARGS("-fps_mode", "passthrough"));
    return a;
}

/* The two sides' lens models and blending differ, so each is held against its own result for the
 * last frame alone, made on the CPU and not compressed with loss. */
typedef void reference_maker(const command_bench *c, const picture *into);

static void frameweir_reference(const command_bench *c, const picture *into) {
    const char *path = bench_text("%s/%s", c->folder, c->job->output->lossless_name);

    run_frameweir(c->job,
                  PROCESS_ARGS("--device", "cpu", "--start", last_frame_time(c->job), "-o", path));
    ffmpeg_read(PROCESS_ARGS("-i", path, "-pix_fmt", "yuv420p"), into);
}

static void ffmpeg_reference(const command_bench *c, const picture *into) {
    const int frames = c->job->frames;
    arguments a = ffmpeg_filters(
        c->job, PROCESS_ARGS(frames > 1 ? "-ss" : NULL, last_frame_time(c->job)), false);

    append(&a, PROCESS_ARGS("-pix_fmt", "yuv420p"));
    ffmpeg_read(a.list, into);
}

static void read_last_frame(const command_bench *c, const picture *into) {
    const int frames = c->job->frames;
    arguments a = {0};

    if (c->job->output == &mp4)
        append(&a, PROCESS_ARGS("-ss", last_frame_time(c->job)));
    else if (frames > 1)
        append(&a, PROCESS_ARGS("-start_number", bench_text("%d", frames)));
    append(&a, PROCESS_ARGS("-i", c->output, "-pix_fmt", "yuv420p"));
    ffmpeg_read(a.list, into);
}

static void check_picture(const command_bench *c, reference_maker *make, const char *who) {
    picture got = picture_create(FWR_I420, c->job->width, c->job->height);
    picture reference = picture_like(&got);

    read_last_frame(c, &got);
    make(c, &reference);
    picture_expect(&reference, 0, got.pixels, AFTER_ENCODING, who);
    picture_free(&reference);
    picture_free(&got);
}

static void check_format(const command_bench *c, const char *who) {
    const command_job *job = c->job;
    fwr_file_info *info = fwr_file_info();

    BENCH_OK(fwr_file_describe(c->output, info));
    bench_expect(strcmp(info->codec, job->output->codec) == 0 && info->frame_count == job->frames &&
                     info->width == job->width && info->height == job->height,
                 "%s made %lld frames of %dx%d %s, not %d of %dx%d %s", who,
                 (long long)info->frame_count, info->width, info->height, info->codec, job->frames,
                 job->width, job->height, job->output->codec);
    bench_expect(job->output != &mp4 || strcmp(info->sound_codec, "aac") == 0,
                 "%s did not copy the audio", who);
}

static void empty_folder(const command_bench *c) {
    bench_remove_folder(c->folder);
    if (mkdir(c->folder, S_IRWXU) != 0)
        bench_fail("cannot create %s: %s", c->folder, strerror(errno));
}

static double figure_of(const command_bench *c, double seconds) {
    return c->unit == BENCH_MILLISECONDS ? 1000 * seconds : c->job->frames / seconds;
}

static double time_frameweir(void *state) {
    command_bench *c = state;

    empty_folder(c);
    const double began = bench_now();
    run_frameweir(c->job, PROCESS_ARGS("-o", c->output, c->job->on_cpu ? "--device" : NULL, "cpu"));
    const double seconds = bench_now() - began;

    check_format(c, "frameweir");
    if (c->our_runs++ == 0)
        check_picture(c, frameweir_reference, "frameweir");
    return figure_of(c, seconds);
}

static double time_ffmpeg(void *state) {
    command_bench *c = state;
    arguments a = ffmpeg_filters(c->job, PROCESS_ARGS(NULL), c->job->nvdec);

    if (c->job->output == &mp4)
        append(&a, PROCESS_ARGS("-map", "0:a"));
    append(&a, c->job->output->encoder);
    append(&a, PROCESS_ARGS(c->output));

    empty_folder(c);
    const double began = bench_now();
    ffmpeg_run(a.list);
    const double seconds = bench_now() - began;

    check_format(c, "ffmpeg");
    if (c->ffmpeg_runs++ == 0)
        check_picture(c, ffmpeg_reference, "ffmpeg");
    return figure_of(c, seconds);
}

static void compare(const command_job *job, bench_runs runs, bench_unit unit) {
    command_bench c = {
        .job = job, .folder = bench_text("%s/output", settings.scratch), .unit = unit};

    if (job->nvdec)
        ffmpeg_need("-hwaccels", "cuda");
    if (!job->only_scaled)
        ffmpeg_need("-filters", "v360");
    ffmpeg_need("-encoders", job->output == &mp4 ? "libx264" : job->output->codec);

    c.output = bench_text("%s/%s", c.folder, job->output->name);
    bench_compare_at_most(runs, unit, time_frameweir, time_ffmpeg, &c);
    bench_remove_folder(c.folder);
}

static void compare_4k(const output_kind *output, int whole_frames) {
    const int frames = settings.whole ? whole_frames : SHORT_CLIP;

    gpu_skip_if_absent_without_driver();
    const command_job job = {.verb = PROCESS_ARGS("stitch", "--dual-fisheye", "193"),
                             .inputs = {clip_looped("dual.mp4", frames, true)},
                             .frames = frames,
                             .width = CLIP_WIDTH,
                             .height = CLIP_HEIGHT,
                             .output = output,
                             .nvdec = true};
    compare(&job, BENCH_SLOW_BASELINE, BENCH_FRAMES_PER_SECOND);
}

void bench_command_4k(void) {
    compare_4k(&mp4, MINUTE);
}

void bench_command_jpeg(void) {
    compare_4k(&jpegs, MINUTE);
}

void bench_command_png(void) {
    compare_4k(&pngs, TEN_SECONDS);
}

static void compare_sampling(bool on_gpu, int seconds) {
    const command_job job = {.verb =
                                 PROCESS_ARGS("stitch", "--dual-fisheye", "193", "--every", "1s"),
                             .inputs = {clip_looped("dual.mp4", seconds * CLIP_GOP, true)},
                             .frames = seconds,
                             .sampled = true,
                             .width = CLIP_WIDTH,
                             .height = CLIP_HEIGHT,
                             .output = &jpegs,
                             .nvdec = on_gpu,
                             .on_cpu = !on_gpu};

    compare(&job, BENCH_SLOW_BASELINE, BENCH_FRAMES_PER_SECOND);
}

void bench_sample_stills(void) {
    gpu_skip_if_absent_without_driver();
    compare_sampling(true, FIVE_MINUTES / CLIP_GOP);
}

void bench_sample_stills_cpu(void) {
    compare_sampling(false, settings.whole ? MINUTE / CLIP_GOP : 3);
}

void bench_command_two_files(void) {
    const int frames = settings.whole ? MINUTE : SHORT_CLIP;

    gpu_skip_if_absent_without_driver();
    const command_job job = {
        .verb = PROCESS_ARGS("stitch", "--rig", clip_sample_path("clips.pto")),
        .inputs = {clip_looped("front.mp4", frames, true), clip_looped("back.mp4", frames, true)},
        .frames = frames,
        .width = 5120,
        .height = 2560,
        .output = &mp4,
        .nvdec = true};
    compare(&job, BENCH_SLOW_BASELINE, BENCH_FRAMES_PER_SECOND);
}

/* The sample's frames in turn, as a dual fisheye's photographs of the job's size. */
static void make_photographs(const command_job *job) {
    const char *folder = job->inputs[0];

    if (mkdir(folder, S_IRWXU) != 0)
        bench_fail("cannot create %s: %s", folder, strerror(errno));
    ffmpeg_run(PROCESS_ARGS("-i", clip_path(CLIP_GOP * (job->frames / CLIP_GOP + 1)), "-frames:v",
                            bench_text("%d", job->frames), "-fps_mode", "passthrough", "-vf",
                            bench_text("scale=%d:%d", job->width, job->height), "-pix_fmt",
                            "yuvj420p", "-q:v", "2", bench_text("%s/%%04d.jpg", folder)));
}

static const char *photograph(const command_job *job, int number) {
    return bench_text("%s/%04d.jpg", job->inputs[0], number);
}

/* The last photograph has the calibration of the first. */
static void frameweir_batch_reference(const command_bench *c, const picture *into) {
    command_job ends = *c->job;

    ends.inputs[0] = photograph(c->job, 1);
    ends.inputs[1] = photograph(c->job, c->job->frames);
    run_frameweir(&ends,
                  PROCESS_ARGS("--device", "cpu", "-o", bench_text("%s/{name}.png", c->folder)));
    ffmpeg_read(PROCESS_ARGS("-i", bench_text("%s/%04d.png", c->folder, c->job->frames), "-pix_fmt",
                             "yuv420p"),
                into);
}

static void ffmpeg_batch_reference(const command_bench *c, const picture *into) {
    command_job last = *c->job;

    last.inputs[0] = photograph(c->job, c->job->frames);
    last.frames = 1;
    ffmpeg_reference(&(command_bench){.job = &last}, into);
}

static double time_frameweir_batch(void *state) {
    command_bench *c = state;

    empty_folder(c);
    const double began = bench_now();
    run_frameweir(
        c->job, PROCESS_ARGS("--device", c->device, "-o", bench_text("%s/{name}.jpg", c->folder)));
    const double seconds = bench_now() - began;

    check_format(c, "frameweir");
    if (c->our_runs++ == 0)
        check_picture(c, frameweir_batch_reference, "frameweir");
    return figure_of(c, seconds);
}

/* GNU parallel puts each path in place of {}, and its last part in place of {/}. */
static double time_ffmpeg_batch(void *state) {
    command_bench *c = state;
    command_job each = *c->job;
    arguments a = {0};

    each.inputs[0] = "{}";
    const arguments filters = ffmpeg_filters(&each, PROCESS_ARGS(NULL), false);
    append(&a, PROCESS_ARGS("parallel", "--quote", "--jobs", bench_text("%d", bench_cores()),
                            "ffmpeg", "-nostdin", "-v", "error"));
    append(&a, filters.list);
    append(&a, jpegs.encoder);
    append(&a, PROCESS_ARGS(bench_text("%s/{/}", c->folder)));

    empty_folder(c);
    const double began = bench_now();
    const process p = process_start(a.list);
    for (int i = 1; i <= c->job->frames; i++)
        fprintf(p.input, "%s\n", photograph(c->job, i));
    const int status = process_finish(p);
    const double seconds = bench_now() - began;

    if (status != 0)
        bench_fail("parallel ended in status %d", status);
    check_format(c, "ffmpeg");
    if (c->ffmpeg_runs++ == 0)
        check_picture(c, ffmpeg_batch_reference, "ffmpeg");
    return figure_of(c, seconds);
}

static void compare_batches(const char *device, int photographs, int width) {
    const command_job job = {.verb = PROCESS_ARGS("stitch", "--dual-fisheye", "193"),
                             .inputs = {bench_text("%s/photographs", settings.scratch)},
                             .frames = photographs,
                             .width = width,
                             .height = width / 2,
                             .output = &jpegs};
    command_bench c = {.job = &job,
                       .folder = bench_text("%s/output", settings.scratch),
                       .device = device,
                       .unit = BENCH_FRAMES_PER_SECOND};

    ffmpeg_need("-filters", "v360");
    ffmpeg_need("-encoders", jpegs.codec);
    if (process_finish(process_start(PROCESS_ARGS("parallel", "--version"))) != 0)
        bench_skip("it needs GNU parallel on PATH");

    c.output = bench_text("%s/%s", c.folder, jpegs.name);
    make_photographs(&job);
    bench_compare_at_most(BENCH_SLOW_BASELINE, c.unit, time_frameweir_batch, time_ffmpeg_batch, &c);
    bench_remove_folder(c.folder);
    bench_remove_folder(job.inputs[0]);
}

void bench_photo_batch(void) {
    gpu_skip_if_absent_without_driver();
    compare_batches("auto", settings.whole ? 200 : 2 * bench_cores(), 6000);
}

void bench_photo_batch_cpu(void) {
    compare_batches("cpu", 2 * bench_cores(), 1920);
}

void bench_command_photo(void) {
    gpu_skip_if_absent_without_driver();
    const command_job job = {
        .verb = PROCESS_ARGS("stitch", "--rig", clip_sample_path("rig.pto")),
        .inputs = {clip_sample_path("front_1.jpg"), clip_sample_path("back_1.jpg")},
        .frames = 1,
        .width = 3200,
        .height = 1600,
        .output = &jpeg};
    compare(&job, BENCH_ALL_RUNS, BENCH_MILLISECONDS);
}

void bench_command_short(void) {
    gpu_skip_if_absent_without_driver();
    const command_job job = {.verb = PROCESS_ARGS("run", "--filter", "scale=1440x720"),
                             .inputs = {clip_sample_path("dual.mp4")},
                             .frames = CLIP_GOP,
                             .width = 1440,
                             .height = 720,
                             .output = &mp4,
                             .only_scaled = true};
    compare(&job, BENCH_ALL_RUNS, BENCH_MILLISECONDS);
}
