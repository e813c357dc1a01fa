/* Decodes sample frames of a camera, with a temporary pipeline for each video track. */
#include "api/camera/samples.h"

#include "api/camera/inputs.h"
#include "api/camera/lenses.h"
#include "api/camera/projection.h"
#include "api/graph.h"
#include "base/arith.h"
#include "base/first_error.h"
#include "base/os/path.h"
#include "base/os/sysinfo.h"
#include "media/decode/stage.h"

#include <frameweir/io.h>

#include <stdlib.h>

/* How long a pull waits before the interrupt callback is asked again. */
#define POLL_INTERVAL FWR_MS(50)

enum {
    MIN_THREADS = 4 /* for the frames between a keyframe and a single sample */
};

/* The arrays are indexed by lens, and only a lens that is its own owner has a pipeline. */
typedef struct sampler {
    const fwr_camera *camera;
    const fwr_sample_request *request;
    fwr_device *device;
    int owners[FWR_MAX_INPUTS]; /* see fwr_lens_track */
    fwr_pipeline *pipelines[FWR_MAX_INPUTS];
    fwr_port *decoders[FWR_MAX_INPUTS], *outputs[FWR_MAX_INPUTS];
} sampler;

fwr_samples *fwr_samples_create(void) {
    fwr_samples *samples = calloc(1, sizeof *samples);

    if (!samples)
        (void)fwr_out_of_memory();
    return samples;
}

void fwr_samples_destroy(fwr_samples *samples) {
    for (int i = 0; samples && i < FWR_MAX_SAMPLES * FWR_MAX_INPUTS; i++)
        free(samples->pixels[i]);
    free(samples);
}

static fwr_status allocate_image(fwr_samples *samples, int slot, const fwr_port *port) {
    const fwr_format *format = &fwr_port_video(port)->format;

    free(samples->pixels[slot]);
    samples->pixels[slot] = malloc(fwr_image_size(FWR_I420, format->width, format->height));
    if (!samples->pixels[slot])
        return fwr_out_of_memory();
    samples->images[slot] = (fwr_image){.data = {samples->pixels[slot]}, .format = FWR_I420};
    return FWR_OK;
}

static fwr_decoder_params decoder_params(const sampler *s, int lens, int track) {
    fwr_decoder_params params = fwr_camera_decoder_params(s->camera, lens);

    params.track = track;
    params.start = s->request->start;
    params.duration = s->request->duration;
    params.on_demand = params.in_parts = params.steady = false;

    /* Numbered stills take the first lens's rate, as they do when they are synchronised with it. */
    if (lens && !params.frame_rate.num)
        params.frame_rate = fwr_port_video(s->decoders[0])->frame_rate;

    /* A file need not be paced in real time to be sampled. */
    if (!fwr_camera_is_stream(s->camera, params.url)) {
        params.live = false;
        params.timeout = params.reconnect_for = params.max_delay = 0;
    }
    return params;
}

static fwr_status open_lens(sampler *s, int lens) {
    const fwr_lens_track where = fwr_camera_lens_track(s->camera, lens, s->decoders);
    fwr_stage *stage;

    s->owners[lens] = where.owner;
    if (where.owner != lens)
        return FWR_OK;
    if (where.track && fwr_path_is_pipe(s->camera->lens_urls[lens]))
        return fwr_fail(FWR_ERR_UNSUPPORTED, "a pipe can give only one track; save it to a file");

    fwr_pipeline *pipeline = s->pipelines[lens] = fwr_pipeline_create(s->device, NULL);
    if (!pipeline)
        return FWR_ERR_MEMORY;

    /* Not fwr_add_decoder(), whose wait only an abort of this private pipeline could end. */
    const fwr_decoder_params params = decoder_params(s, lens, where.track);
    FWR_TRY(fwr_decoder_create(s->device, &params, NULL, fwr_graph_log(pipeline),
                               s->request->interrupt_cb, &stage));
    FWR_TRY(fwr_graph_add(pipeline, stage, NULL, 0, &s->decoders[lens]));

    /* A dual fisheye's rig may be replaced while this runs on the alignment's thread. */
    FWR_TRY(fwr_camera_check_video(s->camera, s->camera->fov > 0 ? NULL : s->camera->rig, lens,
                                   fwr_port_video(s->decoders[lens])));
    FWR_TRY(fwr_decoder_check_in_step(stage, s->decoders[0]->stage));

    s->outputs[lens] =
        fwr_add_output(pipeline, s->decoders[lens], fwr_output_params(.format = FWR_I420));
    return fwr_pipeline_start(pipeline);
}

/* Discards the frame if `image` is NULL. */
static fwr_status pull(const sampler *s, int lens, fwr_image *image) {
    fwr_frame *frame = NULL;
    fwr_status status = FWR_TIMEOUT;

    while (status == FWR_TIMEOUT) {
        if (fwr_is_interrupted(&s->request->interrupt_cb))
            return fwr_fail(FWR_CANCELLED, "reading sample frames was interrupted");
        status = image ? fwr_pull_into(s->outputs[lens], image, POLL_INTERVAL)
                       : fwr_pull(s->outputs[lens], POLL_INTERVAL, &frame);
    }
    if (status == FWR_OK)
        fwr_release(frame);
    return status;
}

/* Reads one frame of each input in turn, since one program may be writing several pipes. */
static fwr_status read_frame_set(const sampler *s, fwr_samples *samples, bool keep) {
    const int first_slot = samples->frames * s->camera->lens_count;
    fwr_image *set = &samples->images[first_slot];

    for (int lens = 0; lens < s->camera->lens_count; lens++) {
        if (s->owners[lens] != lens) {
            set[lens] = set[s->owners[lens]];
            continue;
        }
        if (keep)
            FWR_TRY(allocate_image(samples, first_slot + lens, s->outputs[lens]));
        FWR_TRY(pull(s, lens, keep ? &set[lens] : NULL));
    }
    samples->frames += keep;
    return FWR_OK;
}

static fwr_status read_frames(sampler *s, fwr_samples *samples) {
    const int goal = FWR_MIN(samples->frames + s->request->count, FWR_MAX_SAMPLES);
    /* A decoder starts a frame on each of its threads before it gives the first. */
    const int threads =
        FWR_MIN(FWR_MAX(s->request->count * s->request->stride, MIN_THREADS), fwr_host_cores());

    FWR_TRY(fwr_device_open(
        fwr_device_params(.kind = FWR_DEVICE_CPU, .threads = threads, .log = s->request->log),
        &s->device));
    for (int lens = 0; lens < s->camera->lens_count; lens++)
        FWR_TRY(open_lens(s, lens));

    samples->frame_rate = fwr_port_video(s->outputs[0])->frame_rate;
    samples->range_frames = fwr_port_video(s->outputs[0])->frame_count;
    for (int i = 0; samples->frames < goal; i++)
        FWR_TRY(read_frame_set(s, samples, i % s->request->stride == 0));
    return FWR_OK;
}

fwr_status fwr_samples_read(fwr_samples *samples, const fwr_camera *camera,
                            const fwr_sample_request *request) {
    sampler s = {.camera = camera, .request = request};
    fwr_first_error error = {0};

    fwr_first_error_keep(&error, read_frames(&s, samples));
    for (int lens = 0; lens < camera->lens_count; lens++)
        fwr_pipeline_destroy(s.pipelines[lens]);
    fwr_device_close(s.device);

    if (error.status != FWR_END)
        return fwr_first_error_status(&error);
    if (samples->frames == 0)
        return fwr_fail(FWR_ERR_INPUT, "there is no frame to calibrate on; check the start and the "
                                       "duration against the input");
    return FWR_OK;
}

fwr_status fwr_samples_peek(fwr_samples *samples, fwr_pipeline *pipeline, fwr_port *const *lenses,
                            int lens_count) {
    for (int lens = 0; lens < lens_count; lens++) {
        int owner = 0;

        while (lenses[owner] != lenses[lens])
            owner++;
        if (owner != lens) {
            samples->images[lens] = samples->images[owner];
            continue;
        }
        FWR_TRY(allocate_image(samples, lens, lenses[lens]));
        FWR_TRY(fwr_decoder_peek(pipeline, lenses[lens], &samples->images[lens]));
    }
    samples->frames = 1;
    return FWR_OK;
}
