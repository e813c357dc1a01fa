/* A file stitched to H.264, against the same encoder with nothing else to wait for. */
#include "benchmarks.h"
#include "clip.h"
#include "gpu.h"
#include "utilization.h"

#include <string.h>

/* A software encoder needs a second or two for these. */
#define ENCODED_FRAMES (2 * CLIP_GOP)

/* Of one frame, which need not be among the encoder's best. */
#define AFTER_ENCODING ((tolerance){.min_psnr = 35, .max_error = 255})

typedef struct encode_bench {
    fwr_device *device;
    int frames, runs;
    const char *input, *output;
    fwr_port_info video;
    picture stitched[CLIP_GOP];
} encode_bench;

static void stitch_into_memory(encode_bench *e) {
    clip_reader reader =
        clip_open(e->device, &(clip_plan){.path = e->input, .filter = clip_stitch});

    e->video = *fwr_port_info();
    BENCH_OK(fwr_port_describe(reader.output, &e->video));
    for (int i = 0; i < CLIP_GOP; i++)
        e->stitched[i] = clip_take(&reader, clip_pull(&reader, 1));
    fwr_pipeline_destroy(reader.pipeline);

    picture reference = clip_reference(clip_stitch, CLIP_GOP - 1);
    picture_expect(&reference, 0, e->stitched[CLIP_GOP - 1].pixels, CLIP_SAME_PICTURE, "frameweir");
    picture_free(&reference);
}

/* Counts the frames of each file, and decodes each side's first. */
static void check_output(encode_bench *e) {
    fwr_file_info *info = fwr_file_info();

    BENCH_OK(fwr_file_describe(e->output, info));
    bench_expect(strcmp(info->codec, "h264") == 0 && info->frame_count == e->frames,
                 "the file has %lld frames of %s", (long long)info->frame_count, info->codec);
    if (e->runs++ >= 2)
        return;

    clip_reader reader = clip_open(e->device, &(clip_plan){.path = e->output});
    clip_expect(&reader, clip_pull(&reader, e->frames), &e->stitched[CLIP_GOP - 1], AFTER_ENCODING);
    clip_expect_end(&reader);
    fwr_pipeline_destroy(reader.pipeline);
}

/* Pushes the stitched frames into `input`, unless that is NULL. */
static double encode(encode_bench *e, fwr_pipeline *pipeline, fwr_port *source, fwr_port *input) {
    fwr_add_encoder(pipeline, source, fwr_encoder_params(.url = e->output, .overwrite = true));
    bench_start(pipeline);

    const double began = bench_now();
    for (int i = 0; input && i < e->frames; i++) {
        const fwr_image image = {.data = {e->stitched[i % CLIP_GOP].pixels}};

        BENCH_OK(fwr_push(input, &image, BENCH_TIMEOUT));
    }
    BENCH_OK(fwr_pipeline_finish(pipeline, FWR_FOREVER));
    const double seconds = bench_now() - began;

    if (e->runs < 2)
        utilization_note_pipeline(pipeline);
    fwr_pipeline_destroy(pipeline);
    check_output(e);
    return e->frames / seconds;
}

static double from_file(void *state) {
    encode_bench *e = state;
    fwr_pipeline *pipeline = fwr_pipeline_create(e->device, NULL);
    fwr_port *decoder = fwr_add_decoder(pipeline, fwr_decoder_params(.url = e->input));

    return encode(e, pipeline, clip_stitch(pipeline, decoder), NULL);
}

static double from_memory(void *state) {
    encode_bench *e = state;
    fwr_pipeline *pipeline = fwr_pipeline_create(e->device, NULL);
    fwr_port *input =
        fwr_add_input(pipeline, fwr_input_params(.width = e->video.width, .height = e->video.height,
                                                 .format = e->video.format, .color = e->video.color,
                                                 .frame_rate = e->video.frame_rate));

    return encode(e, pipeline, input, input);
}

void bench_file_to_file(void) {
    encode_bench e = {.device = gpu_device(),
                      .frames = settings.whole ? CLIP_FRAMES : ENCODED_FRAMES};

    e.input = clip_path(e.frames);
    e.output = bench_text("%s/stitched.mp4", settings.scratch);
    stitch_into_memory(&e);
    bench_compare(BENCH_FRAMES_PER_SECOND, from_file, from_memory, &e);
}
