/* A sequence of 8K JPEG stills decoded to device frames, against nvJPEG alone. */
#include "benchmarks.h"
#include "clip.h"
#include "ffmpeg.h"
#include "gpu.h"
#include "nvjpeg_batch.h"
#include "utilization.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WIDTH = 7680,
    HEIGHT = 3840,
    PHOTOGRAPHS = 2, /* which the sequence shows in turn */
    WHOLE_SEQUENCE = 448,
    SHORT_SEQUENCE = 112,
};

typedef struct jpeg_bench {
    fwr_device *device;
    const char *folder;
    jpeg_file files[PHOTOGRAPHS];
    picture last; /* by FFmpeg's decoder */
    int frames, runs;
} jpeg_bench;

static jpeg_file read_file(const char *path) {
    FILE *file = fopen(path, "re");
    struct stat status;

    if (!file || fstat(fileno(file), &status) != 0)
        bench_fail("cannot open %s: %s", path, strerror(errno));

    const size_t size = (size_t)status.st_size;
    uint8_t *data = gpu_alloc_pinned(size);
    if (fread(data, size, 1, file) != 1)
        bench_fail("cannot read %s", path);
    fclose(file);
    return (jpeg_file){data, size};
}

/* Each still is the sample's two photographs side by side, in its own order, and enlarged. */
static void make_stills(jpeg_bench *j) {
    const char *photographs[PHOTOGRAPHS] = {clip_sample_path("front_1.jpg"),
                                            clip_sample_path("back_1.jpg")};

    for (int i = 0; i < PHOTOGRAPHS; i++) {
        const char *path = bench_text("%s/%d.jpg", j->folder, i);

        ffmpeg_run(PROCESS_ARGS("-i", photographs[i], "-i", photographs[1 - i], "-filter_complex",
                                bench_text("hstack,scale=%d:%d", WIDTH, HEIGHT), "-pix_fmt",
                                "yuvj420p", "-q:v", "2", path));
        j->files[i] = read_file(path);
        for (int frame = i + PHOTOGRAPHS; frame < j->frames; frame += PHOTOGRAPHS) {
            char *name = bench_text("%s/%d.jpg", j->folder, frame);

            if (link(path, name) != 0)
                bench_fail("cannot create the link %s: %s; set TMPDIR", name, strerror(errno));
            free(name);
        }
    }
    j->last = picture_create(FWR_I420, WIDTH, HEIGHT);
    ffmpeg_read(PROCESS_ARGS("-i", bench_text("%s/%d.jpg", j->folder, j->frames - 1)), &j->last);
}

static double read_sequence(void *state) {
    jpeg_bench *j = state;
    clip_reader reader = clip_open(
        j->device, &(clip_plan){.path = j->folder, .memory = FWR_MEMORY_DEVICE, .planar = true});

    const double began = bench_now();
    fwr_frame *last = clip_pull(&reader, j->frames);
    const double seconds = bench_now() - began;

    clip_expect(&reader, last, &j->last, CLIP_SAME_PICTURE);
    clip_expect_end(&reader);
    if (j->runs++ == 0)
        utilization_note_pipeline(reader.pipeline);
    fwr_pipeline_destroy(reader.pipeline);
    return j->frames / seconds;
}

static double nvjpeg_alone(void *state) {
    const jpeg_bench *j = state;

    return nvjpeg_batch_rate(j->files, PHOTOGRAPHS, j->frames, &j->last, CLIP_SAME_PICTURE);
}

void bench_jpeg_decode(void) {
    jpeg_bench j = {.device = gpu_device(),
                    .folder = bench_text("%s/stills", settings.scratch),
                    .frames = settings.whole ? WHOLE_SEQUENCE : SHORT_SEQUENCE};

    nvjpeg_batch_open();
    if (mkdir(j.folder, S_IRWXU) != 0)
        bench_fail("cannot create %s: %s", j.folder, strerror(errno));
    make_stills(&j);
    bench_compare_at_most((bench_runs){3, 3}, BENCH_FRAMES_PER_SECOND, read_sequence, nvjpeg_alone,
                          &j);
    bench_remove_folder(j.folder);
}
