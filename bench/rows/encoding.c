/* Real video to H.264: from a file against the encoder alone, and on the GPU against x264. */
#include "benchmarks.h"
#include "clip.h"
#include "gpu.h"
#include "process.h"
#include "utilization.h"

#include <stdio.h>
#include <string.h>

enum {
    /* A software encoder needs a second or two for these. */
    FEW_FRAMES = 2 * CLIP_GOP,

    /* Enough that filling and draining each encoder is a small part of its time. */
    CUDA_FRAMES = 2400,
    X264_FRAMES = 480,
};

/* Of one frame, which need not be among the encoder's best. */
#define AFTER_ENCODING ((tolerance){.min_psnr = 35, .max_error = 255})

typedef struct encode_side {
    const char *codec; /* NULL for the default */
    const char *const *options;
    fwr_memory memory; /* from which the stitched frames are pushed */
    int frames, runs;
} encode_side;

typedef struct encode_bench {
    fwr_device *device;
    const char *input, *output;
    bool back_and_forth; /* rather than looped, which has a cut after each GOP */
    encode_side ours, baseline;

    fwr_port_info video;
    picture stitched[CLIP_GOP];
    uint8_t *stitched_on_gpu[CLIP_GOP];
    void *stream;
} encode_bench;

static void stitch_into_memory(encode_bench *e) {
    clip_reader reader =
        clip_open(e->device, &(clip_plan){.path = clip_path(CLIP_GOP), .filter = clip_stitch});

    e->video = *fwr_port_info();
    BENCH_OK(fwr_port_describe(reader.output, &e->video));
    for (int i = 0; i < CLIP_GOP; i++) {
        e->stitched[i] = clip_take(&reader, clip_pull(&reader, 1));
        e->stitched_on_gpu[i] = gpu_alloc(e->stitched[i].size);
        gpu_write(e->stitched_on_gpu[i], e->stitched[i].pixels, e->stitched[i].size);
    }
    fwr_pipeline_destroy(reader.pipeline);

    picture reference = clip_reference(clip_stitch, CLIP_GOP - 1);
    picture_expect(&reference, 0, e->stitched[CLIP_GOP - 1].pixels, CLIP_SAME_PICTURE, "frameweir");
    picture_free(&reference);
}

static encode_bench prepare(void) {
    encode_bench e = {.device = gpu_device()};

    e.output = bench_text("%s/stitched.mp4", settings.scratch);
    e.stream = gpu_stream();
    stitch_into_memory(&e);
    return e;
}

/* Which of the stitched frames is the video's `frame`th. */
static int stitched_index(const encode_bench *e, int frame) {
    const int period = e->back_and_forth ? 2 * (CLIP_GOP - 1) : CLIP_GOP;
    const int phase = frame % period;

    return phase < CLIP_GOP ? phase : period - phase;
}

/* Counts the frames of each file, and decodes each side's first. */
static void check_output(const encode_bench *e, const encode_side *side) {
    fwr_file_info *info = fwr_file_info();

    BENCH_OK(fwr_file_describe(e->output, info));
    bench_expect(strcmp(info->codec, "h264") == 0 && info->frame_count == side->frames,
                 "the file has %lld frames of %s", (long long)info->frame_count, info->codec);
    if (side->runs > 0)
        return;

    clip_reader reader =
        clip_open(e->device, &(clip_plan){.path = e->output, .memory = FWR_MEMORY_DEVICE});
    clip_expect(&reader, clip_pull(&reader, side->frames),
                &e->stitched[stitched_index(e, side->frames - 1)], AFTER_ENCODING);
    clip_expect_end(&reader);
    fwr_pipeline_destroy(reader.pipeline);
}

static fwr_port *add_input(const encode_bench *e, fwr_pipeline *pipeline, fwr_memory memory) {
    return fwr_add_input(pipeline,
                         fwr_input_params(.width = e->video.width, .height = e->video.height,
                                          .format = e->video.format, .color = e->video.color,
                                          .frame_rate = e->video.frame_rate, .memory = memory));
}

static void push_stitched(const encode_bench *e, const encode_side *side, fwr_port *input) {
    for (int i = 0; i < side->frames; i++) {
        const int index = stitched_index(e, i);
        const fwr_image on_host = {.data = {e->stitched[index].pixels}};
        const fwr_image on_gpu = {.data = {e->stitched_on_gpu[index]}, .stream = e->stream};

        BENCH_OK(
            fwr_push(input, side->memory == FWR_MEMORY_DEVICE ? &on_gpu : &on_host, BENCH_TIMEOUT));
    }
}

/* Encodes `source`, or the stitched frames if that is NULL, and destroys the pipeline. */
static double encode(const encode_bench *e, encode_side *side, fwr_pipeline *pipeline,
                     fwr_port *source) {
    fwr_port *input = source ? NULL : add_input(e, pipeline, side->memory);

    fwr_add_encoder(
        pipeline, source ? source : input,
        fwr_encoder_params(.url = e->output, .codec = side->codec, .options = side->options));
    bench_start(pipeline);

    const double began = bench_now();
    if (input)
        push_stitched(e, side, input);
    BENCH_OK(fwr_pipeline_finish(pipeline, FWR_FOREVER));
    const double seconds = bench_now() - began;

    if (side->runs == 0)
        utilization_note_pipeline(pipeline);
    fwr_pipeline_destroy(pipeline);
    check_output(e, side);
    remove(e->output);
    side->runs++;
    return side->frames / seconds;
}

static double ours_from_file(void *state) {
    encode_bench *e = state;
    fwr_pipeline *pipeline = fwr_pipeline_create(e->device, NULL);
    fwr_port *decoder = fwr_add_decoder(pipeline, fwr_decoder_params(.url = e->input));

    return encode(e, &e->ours, pipeline, clip_stitch(pipeline, decoder));
}

static double ours_from_memory(void *state) {
    encode_bench *e = state;

    return encode(e, &e->ours, fwr_pipeline_create(e->device, NULL), NULL);
}

static double baseline_from_memory(void *state) {
    encode_bench *e = state;

    return encode(e, &e->baseline, fwr_pipeline_create(e->device, NULL), NULL);
}

/* Where the default encoder takes frames that are made on the GPU. */
static fwr_memory default_encoder_memory(const encode_bench *e) {
    fwr_pipeline *pipeline = fwr_pipeline_create(e->device, NULL);
    fwr_port *encoder = fwr_add_encoder(pipeline, add_input(e, pipeline, FWR_MEMORY_DEVICE),
                                        fwr_encoder_params(.url = e->output));
    fwr_port_info *info = fwr_port_info();

    if (!encoder)
        bench_fail("the default encoder does not open: %s", fwr_pipeline_error(pipeline));
    BENCH_OK(fwr_port_describe(encoder, info));
    fwr_pipeline_destroy(pipeline);
    return info->memory;
}

void bench_file_to_file(void) {
    encode_bench e = prepare();
    const fwr_memory memory = default_encoder_memory(&e);
    const int frames = settings.whole || memory == FWR_MEMORY_DEVICE ? CLIP_FRAMES : FEW_FRAMES;

    e.input = clip_path(frames);
    e.ours = e.baseline = (encode_side){.memory = memory, .frames = frames};
    bench_compare(BENCH_FRAMES_PER_SECOND, ours_from_file, baseline_from_memory, &e);
}

void bench_h264_encode(void) {
    encode_bench e = prepare();

    e.back_and_forth = true;
    e.ours =
        (encode_side){.codec = "h264_cuda", .memory = FWR_MEMORY_DEVICE, .frames = CUDA_FRAMES};
    e.baseline = (encode_side){.codec = "libx264",
                               .options = PROCESS_ARGS("preset=superfast", "qp=19"),
                               .memory = FWR_MEMORY_HOST,
                               .frames = settings.whole ? X264_FRAMES : FEW_FRAMES};
    bench_compare_at_most(BENCH_SLOW_BASELINE, BENCH_FRAMES_PER_SECOND, ours_from_memory,
                          baseline_from_memory, &e);
}
