/* Loops the sample, and reads it through the public API. */
#include "clip.h"

#include "ffmpeg.h"

#include <stdlib.h>
#include <unistd.h>

char *clip_sample_path(const char *name) {
    const char *folder = getenv("FWR_TEST_SHARED");
    char *path = bench_text("%s/samples/forest/%s", folder ? folder : "../shared", name);

    if (access(path, R_OK) != 0)
        bench_skip("it needs %s; set FWR_TEST_SHARED to the folder that has samples/", path);
    return path;
}

const char *clip_looped(const char *name, int frames, bool audio) {
    char *sample = clip_sample_path(name);
    char *path = bench_text("%s/%d-%s%s", settings.scratch, frames, audio ? "" : "silent-", name);
    char *loops = bench_text("%d", frames / CLIP_GOP - 1);

    if (access(path, R_OK) != 0)
        ffmpeg_run(PROCESS_ARGS("-stream_loop", loops, "-i", sample, "-map", audio ? "0" : "0:v",
                                "-c", "copy", path));
    free(sample);
    free(loops);
    return path;
}

const char *clip_path(int frames) {
    return clip_looped("dual.mp4", frames, false);
}

fwr_port *clip_stitch(fwr_pipeline *pipeline, fwr_port *source) {
    char *path = clip_sample_path("dual.pto");
    fwr_rig *rig;

    BENCH_OK(fwr_rig_load(path, NULL, &rig));
    fwr_port *panorama = fwr_add_stitch(
        pipeline, (fwr_port *[]){source, source}, 2,
        fwr_stitch_params(.rig = rig, .blend = FWR_BLEND_FEATHER, .exposure = FWR_EXPOSURE_OFF));
    fwr_rig_destroy(rig);
    free(path);
    return panorama;
}

fwr_port *clip_halve(fwr_pipeline *pipeline, fwr_port *source) {
    return fwr_add_scale(pipeline, source,
                         fwr_scale_params(.width = CLIP_WIDTH / 2, .height = CLIP_HEIGHT / 2));
}

clip_reader clip_open(fwr_device *device, const clip_plan *plan) {
    fwr_pipeline *pipeline =
        fwr_pipeline_create(device, fwr_pipeline_params(.memory = plan->memory_cap));
    fwr_port *port = fwr_add_decoder(
        pipeline, fwr_decoder_params(.url = plan->path, .on_demand = plan->on_demand));

    if (plan->filter)
        port = plan->filter(pipeline, port);
    port = fwr_add_output(
        pipeline, port,
        fwr_output_params(.format = plan->planar ? FWR_I420 : FWR_NV12, .memory = plan->memory));
    bench_start(pipeline);
    return (clip_reader){pipeline, port, plan->memory, INT64_MIN};
}

fwr_frame *clip_pull(clip_reader *reader, int count) {
    fwr_frame *frame = NULL;

    for (int i = 0; i < count; i++) {
        fwr_release(frame);
        BENCH_OK(fwr_pull(reader->output, BENCH_TIMEOUT, &frame));

        fwr_image *image = fwr_frame_image(frame);
        bench_expect(image->pts > reader->pts, "frame %d is out of order", i);
        reader->pts = image->pts;
        image->stream = FWR_NO_STREAM;
    }
    return frame;
}

picture clip_take(const clip_reader *reader, fwr_frame *frame) {
    const fwr_image *image = fwr_frame_image(frame);
    picture copy = picture_create(image->format, image->width, image->height);

    picture_load(&copy, image, reader->memory);
    fwr_release(frame);
    return copy;
}

void clip_expect(const clip_reader *reader, fwr_frame *frame, const picture *reference,
                 tolerance allowed) {
    picture got = picture_like(reference);

    picture_load(&got, fwr_frame_image(frame), reader->memory);
    fwr_release(frame);
    picture_expect(reference, 0, got.pixels, allowed, "frameweir");
    picture_free(&got);
}

void clip_expect_end(const clip_reader *reader) {
    fwr_frame *frame;

    bench_expect(fwr_pull(reader->output, BENCH_TIMEOUT, &frame) == FWR_END,
                 "the clip does not end where it should");
}

picture clip_reference(clip_filter *filter, int index) {
    char *path = clip_sample_path("dual.mp4");
    fwr_device *device = bench_open(fwr_device_params(.kind = FWR_DEVICE_CPU));
    clip_reader reader = clip_open(device, &(clip_plan){.path = path, .filter = filter});
    const picture result = clip_take(&reader, clip_pull(&reader, index + 1));

    fwr_pipeline_destroy(reader.pipeline);
    fwr_device_close(device);
    free(path);
    return result;
}
