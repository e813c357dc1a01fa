/* The CPU device against FFmpeg's v360, on frames in memory and with as many threads. */
#include "benchmarks.h"
#include "ffmpeg.h"
#include "stream.h"

#include <stdio.h>

enum {
    LENS = 1920,
    FRAMES_PER_THREAD = 20,
};

#define SECONDS 0.5

/* v360 has its own lens geometry, up to a pixel from the rig's. */
#define ANOTHER_GEOMETRY ((tolerance){.min_psnr = 28, .max_error = 40})

typedef struct cpu_bench {
    stream *ours;
    const char *const *arguments;
} cpu_bench;

/* As many frames as our input pool cycles through, so that neither side keeps its input in a
 * cache. */
static char *write_input(const stream *s, const picture *lenses, int *count) {
    char *path = bench_text("%s/lenses.yuv", settings.scratch);
    FILE *file = fopen(path, "we");
    bool written = file != NULL;

    for (*count = 0; written && s->filled[0][*count]; ++*count)
        written = fwrite(lenses->pixels, lenses->size, 1, file) == 1;
    if (!file || fclose(file) != 0 || !written)
        bench_fail("cannot write %s", path);
    return path;
}

static double stitch(void *state) {
    return stream_rate(((cpu_bench *)state)->ours, SECONDS);
}

static double v360(void *state) {
    return ffmpeg_rate(((cpu_bench *)state)->arguments, FRAMES_PER_THREAD * bench_cores());
}

/* v360 always gets the pattern, by which it can be checked; its speed does not depend on the
 * picture. */
static void compare_with_v360(bool footage) {
    ffmpeg_need("-filters", "v360");

    const workload work = workload_two_lenses(FWR_I420, LENS);
    const workload own =
        footage ? workload_footage(&(footage_plan){.format = FWR_I420, .lens_side = LENS}) : work;
    fwr_device *device =
        bench_open(fwr_device_params(.kind = FWR_DEVICE_CPU, .threads = bench_cores()));
    cpu_bench c = {.ours = stream_open(device, &(stream_plan){.work = &own})};

    /* The loop filter repeats frames without reading or copying them. */
    int frames;
    const char *input = write_input(c.ours, &work.inputs[0], &frames);
    const char *filters =
        bench_text("loop=-1:%d,setpts=N/TB/25,v360=dfisheye:equirect:interp=linear:ih_fov=%d:"
                   "iv_fov=%d:yaw=180:w=%d:h=%d",
                   frames, DUAL_FISHEYE_FOV, DUAL_FISHEYE_FOV, 2 * LENS, LENS);
    c.arguments = PROCESS_ARGS("-filter_threads", bench_text("%d", bench_cores()), "-f", "rawvideo",
                               "-pixel_format", "yuv420p", "-video_size",
                               bench_text("%dx%d", 2 * LENS, LENS), "-i", input, "-vf", filters);

    ffmpeg_expect(c.arguments, &work.result, ANOTHER_GEOMETRY);
    bench_compare(BENCH_FRAMES_PER_SECOND, stitch, v360, &c);
    stream_note(c.ours);
}

void bench_stitch_cpu(void) {
    compare_with_v360(false);
}

void bench_stitch_cpu_default(void) {
    compare_with_v360(true);
}
