/* The whole command on shaking footage: stabilised, against the same with --stabilize off. */
#include "benchmarks.h"
#include "clip.h"
#include "ffmpeg.h"
#include "gpu.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHAKE 2.0 /* degrees, about each axis */

/* The mean difference in luma of two small frames that are a quarter of a GOP apart. */
#define STEADY 4.0

enum {
    LOG_SAMPLES = 32, /* in each frame */
    SMALL_WIDTH = 240,
};

typedef struct shaking_job {
    const char *device, *clip;
    const char *option, *value; /* that stabilise */
    const char *message;
    int frames;
    double starts[2][BENCH_MAX_REPEATS]; /* seconds, of either side's runs */
    int runs[2];
} shaking_job;

/* Each angle makes whole cycles in a GOP, so that the clip can be looped. */
static double cycles_of(int axis) {
    return 2 * M_PI * (axis + 1) / CLIP_GOP;
}

/* Turns the sample's first frame. v360 is slow to start, so each frame has a process. */
static void turn_frame(void *sample, int frame) {
    const char *graph = bench_text(
        "v360=dfisheye:dfisheye:interp=linear:ih_fov=193:iv_fov=193:h_fov=193:v_fov=193:pitch=%f:"
        "yaw=%f:roll=%f",
        SHAKE * sin(cycles_of(0) * frame), SHAKE * sin(cycles_of(1) * frame),
        SHAKE * sin(cycles_of(2) * frame));

    ffmpeg_run(PROCESS_ARGS("-threads", "1", "-i", sample, "-vf", graph, "-frames:v", "1", "-q:v",
                            "2", bench_text("%s/shaking-%d.jpg", settings.scratch, frame)));
}

static const char *shaking_gop(void) {
    const char *path = bench_text("%s/shaking.mp4", settings.scratch);

    if (access(path, R_OK) == 0)
        return path;
    bench_parallel_for(CLIP_GOP, turn_frame, clip_sample_path("dual.mp4"));
    ffmpeg_run(PROCESS_ARGS(
        "-framerate", "30000/1001", "-i", bench_text("%s/shaking-%%d.jpg", settings.scratch),
        "-pix_fmt", "yuv420p", "-c:v", "libx264", "-preset", "superfast", "-b:v", "40M", path));
    return path;
}

static const char *shaking_clip(int frames) {
    const char *path = bench_text("%s/%d-shaking.mp4", settings.scratch, frames);

    if (access(path, R_OK) != 0)
        ffmpeg_run(PROCESS_ARGS("-stream_loop", bench_text("%d", frames / CLIP_GOP - 1), "-i",
                                shaking_gop(), "-c", "copy", path));
    return path;
}

/* For angles this small, the rates are their derivatives. */
static const char *gyro_log(int frames) {
    const char *path = bench_text("%s/shaking.gcsv", settings.scratch);
    FILE *file = fopen(path, "w");

    if (!file)
        bench_fail("cannot create %s: %s", path, strerror(errno));
    fputs("GYROFLOW IMU LOG\ntscale,1\ngscale,1\nt,gx,gy,gz\n", file);
    for (int i = 0; i <= frames * LOG_SAMPLES; i++) {
        const double frame = (double)i / LOG_SAMPLES;

        fprintf(file, "%f", frame * CLIP_FRAME_SECONDS);
        for (int axis = 0; axis < 3; axis++)
            fprintf(file, ",%f",
                    SHAKE * M_PI / 180 * cycles_of(axis) * cos(cycles_of(axis) * frame) /
                        CLIP_FRAME_SECONDS);
        fputc('\n', file);
    }
    if (fclose(file) != 0)
        bench_fail("cannot write %s: %s", path, strerror(errno));
    return path;
}

static const char *output_path(void) {
    return bench_text("%s/stabilized.mp4", settings.scratch);
}

/* The shell only passes on the messages, which say by what it has stabilised. */
static double time_command(const shaking_job *job, bool stabilized, int frames) {
    const double began = bench_now();
    const process p = process_start(
        PROCESS_ARGS("sh", "-c", "exec \"$@\" 2>&1", "sh", process_command(), "stitch", "--device",
                     job->device, "--dual-fisheye", "193", stabilized ? job->option : "--stabilize",
                     stabilized ? job->value : "off", "--duration",
                     bench_text("%f", (frames - 0.5) * CLIP_FRAME_SECONDS), job->clip,
                     "--overwrite", "-o", output_path()));
    char said[4096];

    said[fread(said, 1, sizeof said - 1, p.output)] = 0;
    if (process_finish(p) != 0 || (stabilized && !strstr(said, job->message)))
        bench_fail("%s failed, or was not %s:\n%s", process_command(), job->message, said);
    return bench_now() - began;
}

static double motion_in_output(int frames) {
    const int count = SMALL_WIDTH * SMALL_WIDTH / 2;
    picture small[2];
    double sum = 0;

    for (int i = 0; i < 2; i++) {
        const int frame = frames - 1 - i * (CLIP_GOP / 4);

        small[i] = picture_create(FWR_I420, SMALL_WIDTH, SMALL_WIDTH / 2);
        ffmpeg_read(PROCESS_ARGS("-ss", bench_text("%f", (frame - 0.25) * CLIP_FRAME_SECONDS), "-i",
                                 output_path(), "-vf", bench_text("scale=%d:-1", SMALL_WIDTH),
                                 "-pix_fmt", "yuv420p"),
                    &small[i]);
    }
    for (int i = 0; i < count; i++)
        sum += abs(small[0].pixels[i] - small[1].pixels[i]);
    picture_free(&small[0]);
    picture_free(&small[1]);
    return sum / count;
}

/* A job of one frame gives the start, and the rate is that of the other frames. */
static double time_side(shaking_job *job, bool stabilized) {
    const double start = time_command(job, stabilized, 1);
    const double whole = time_command(job, stabilized, job->frames);
    const double motion = motion_in_output(job->frames);

    bench_expect((motion < STEADY) == stabilized, "frames differ by %.1f levels with %s", motion,
                 stabilized ? job->option : "--stabilize off");
    job->starts[stabilized][job->runs[stabilized]++] = start;
    return (job->frames - 1) / (whole - start);
}

static double time_stabilized(void *job) {
    return time_side(job, true);
}

static double time_plain(void *job) {
    return time_side(job, false);
}

static void compare(const char *name, bool on_gpu, bool by_gyro) {
    const int frames = CLIP_GOP * (!on_gpu ? 4 : settings.whole ? 60 : 15);

    if (on_gpu)
        gpu_skip_if_absent_without_driver();
    ffmpeg_need("-filters", "v360");
    ffmpeg_need("-encoders", "libx264");

    shaking_job job = {.device = on_gpu ? "cuda" : "cpu",
                       .clip = shaking_clip(frames),
                       .option = by_gyro ? "--gyro" : "--stabilize",
                       .value = by_gyro ? gyro_log(frames) : "follow",
                       .message =
                           by_gyro ? "stabilising by the gyroscope" : "stabilising by the pictures",
                       .frames = frames};
    bench_compare_at_most((bench_runs){3, 3}, BENCH_FRAMES_PER_SECOND, time_stabilized, time_plain,
                          &job);
    bench_measured(
        bench_text("%s-later-start", name),
        bench_median(job.starts[1], job.runs[1]) - bench_median(job.starts[0], job.runs[0]), "s");
}

void bench_stabilize_gyro(void) {
    compare("stabilize-gyro", true, true);
}

void bench_stabilize_image(void) {
    compare("stabilize-image", true, false);
}

void bench_stabilize_gyro_cpu(void) {
    compare("stabilize-gyro-cpu", false, true);
}

void bench_stabilize_image_cpu(void) {
    compare("stabilize-image-cpu", false, false);
}
