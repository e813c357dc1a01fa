/* Creates and destroys the decode stage, which owns a source and its decoder instances. */
#include "media/decode/stage.h"

#include "base/first_error.h"
#include "media/decode/nvdec/caps.h"
#include "media/decode/stage_instances.h"
#include "media/decode/stage_output.h"
#include "media/decode/stage_steps.h"
#include "media/ffmpeg/log.h"

enum {
    MAX_THREADS = 16 /* FFmpeg's decoders gain nothing from more */
};

static fwr_status finish(fwr_stage *stage, bool complete) {
    fwr_source *source = fwr_decode_source(stage);

    if (complete && source->sync.secondaries && !stage->on_demand)
        fwr_frame_sync_log_shortest(&source->sync);
    fwr_carried_track_end(&source->audio);
    fwr_decode_set_load((fwr_decode_stage *)stage, false);
    atomic_store(&source->flags.stopped, true);
    return FWR_OK;
}

static void interrupt(fwr_stage *stage) {
    atomic_store(&fwr_decode_source(stage)->flags.interrupted, true);
}

static void stop(fwr_stage *stage) {
    atomic_store(&fwr_decode_source(stage)->flags.stopped, true);
}

static void explain(const fwr_stage *stage, char *text, size_t size) {
    const fwr_frame_reader *reader = ((const fwr_decode_stage *)stage)->instances[0].reader;

    if (reader->ops->explain)
        reader->ops->explain(reader, text, size);
}

static void destroy(fwr_stage *stage) {
    fwr_decode_stage *d = (fwr_decode_stage *)stage;
    const fwr_log *outer = fwr_av_enter(d->source.log.sink);

    for (int i = 0; i < FWR_MAX_DECODER_INSTANCES; i++) {
        fwr_decoder_instance_close(&d->instances[i]);
        fwr_frame_cache_close(&d->caches[i]);
    }
    fwr_decode_set_load(d, false);
    fwr_selection_free(&d->selection);
    fwr_source_close(&d->source);
    fwr_av_leave(outer);
    av_free(d);
}

static const fwr_stage_ops ops = {.prepare = fwr_decode_prepare,
                                  .most_channels = fwr_decode_most_channels,
                                  .run = fwr_decode_run,
                                  .channel_of = fwr_decode_channel_of,
                                  .ends_before = fwr_decode_ends_before,
                                  .finish = finish,
                                  .interrupt = interrupt,
                                  .stop = stop,
                                  .explain = explain,
                                  .destroy = destroy};

fwr_source_info *fwr_stage_source_info(const fwr_stage *stage) {
    return stage && stage->ops == &ops ? stage->video.source_info : NULL;
}

static fwr_status read_first(fwr_decode_stage *d) {
    fwr_gpu_stills *stills = &d->instances[0].gpu_stills;

    if (!d->software)
        FWR_TRY(
            fwr_gpu_stills_open_photograph(stills, d->stage.device, &d->source, d->engines_given));
    if (!stills->header)
        return fwr_decoder_instance_read_first(&d->instances[0], &d->first_frame);

    d->first_frame = stills->header;
    return fwr_source_set_first_frame(&d->source, stills->header, 0, AV_CODEC_ID_MJPEG,
                                      stills->header->format);
}

/* Once the first frame is decoded. */
static fwr_status complete(fwr_decode_stage *d) {
    fwr_source *s = &d->source;

    s->container.interrupt.callback = (fwr_interrupt_cb){0};
    if (s->sync.reference)
        fwr_frame_sync_join(&s->sync, s->container.live != NULL);
    fwr_source_cut_tags(s);
    FWR_TRY(fwr_decode_describe_output(d));
    fwr_decode_plan_instances(d);
    fwr_decode_set_load(d, !d->stage.on_demand && !d->stage.live);
    if (s->sync.reference)
        fwr_decode_share_engines(fwr_decode_stage_of(s->sync.reference));
    return FWR_OK;
}

typedef struct first_frame_task {
    fwr_decode_stage *decode;
    fwr_first_error error;
} first_frame_task;

static void run_first_frame_task(void *tasks, int index, int worker) {
    first_frame_task *task = (first_frame_task *)tasks + index;
    const fwr_log *outer = fwr_av_enter(task->decode->source.log.sink);
    (void)worker;

    fwr_first_error_keep(&task->error, read_first(task->decode));
    fwr_av_leave(outer);
}

/* Not on the device's thread pool, whose work must not block on files. */
static fwr_status run_first_frame_tasks(first_frame_task *tasks, int count) {
    fwr_thread_pool *pool;

    FWR_TRY(
        fwr_thread_pool_create(FWR_MIN(count, tasks->decode->stage.device->info.threads), &pool));
    fwr_parallel_for(pool, count, run_first_frame_task, tasks);
    fwr_thread_pool_destroy(pool);

    for (int i = 0; i < count; i++) {
        FWR_TRY(fwr_first_error_status(&tasks[i].error));
        FWR_TRY(complete(tasks[i].decode));
    }
    return FWR_OK;
}

fwr_status fwr_decoders_complete(fwr_stage *const *stages, int count) {
    first_frame_task *tasks = av_calloc((size_t)count, sizeof *tasks);
    int pending = 0;

    if (!tasks)
        return fwr_out_of_memory();
    for (int i = 0; i < count; i++) {
        fwr_decode_stage *d = (fwr_decode_stage *)stages[i];

        if (d->pending)
            tasks[pending++].decode = d;
        d->pending = false;
    }

    const fwr_log *outer = fwr_av_enter(fwr_decode_source(stages[0])->log.sink);
    const fwr_status status = pending ? run_first_frame_tasks(tasks, pending) : FWR_OK;
    fwr_av_leave(outer);
    av_free(tasks);
    return status;
}

static fwr_status open_input(fwr_decode_stage *d, const fwr_decoder_params *params,
                             fwr_stage *reference, bool defer, const fwr_log *log) {
    fwr_device *device = d->stage.device;
    fwr_source *s = &d->source;

    FWR_TRY(fwr_source_open(s, params, log));
    if (params->in_parts && !s->container.seekable)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, which cannot be read in parts; save it to a file",
                        s->log.name);

    const enum AVCodecID codec = s->video.codecpar->codec_id;
    const int stills = s->container.stills.count;
    const bool try_nvdec = fwr_may_try_nvdec(device, s, params->software);
    if (try_nvdec && fwr_nvdec_supports(codec) && !params->live)
        d->engines = params->max_decoders ? params->max_decoders : fwr_nvdec_engines(device, codec);
    if (stills)
        d->engines = params->max_decoders;
    d->threads = stills == 1 ? 1 : FWR_MIN(device->info.threads, MAX_THREADS);

    const bool seeks = params->on_demand || params->in_parts || fwr_decoder_params_sample(params) ||
                       s->timing.from != INT64_MIN || d->engines > 1;
    d->pending = defer && fwr_source_is_still(s) && !params->live && params->start == 0 &&
                 params->offset == 0;
    if (reference && !d->pending)
        FWR_TRY(fwr_decoders_complete(&reference, 1));
    FWR_TRY(reference ? fwr_source_index_secondary(s, fwr_decode_source(reference))
                      : fwr_source_index(s, seeks));
    FWR_TRY(fwr_decoder_instance_open(&d->instances[0], s, &d->counts, try_nvdec ? device : NULL,
                                      d->threads));
    if (d->pending)
        return FWR_OK;
    FWR_TRY(read_first(d));
    return complete(d);
}

static fwr_status create(fwr_device *device, const fwr_decoder_params *given, fwr_stage *reference,
                         bool defer, const fwr_log *log, fwr_interrupt_cb interrupt_cb,
                         fwr_stage **stage) {
    fwr_decoder_params params = *given;

    if (reference) {
        FWR_TRY(fwr_source_check_secondary(fwr_decode_source(reference), &params));
        params.on_demand = reference->on_demand;
    }
    if (params.cache_frames < 0 || params.cache_frames > FWR_MAX_CACHE_FRAMES ||
        (params.cache_frames && (!params.on_demand || params.live)))
        return fwr_fail(
            FWR_ERR_USAGE,
            ".cache_frames is 0 to %d, and only for a decoder on demand that is not live",
            FWR_MAX_CACHE_FRAMES);

    fwr_decode_stage *d = av_mallocz(sizeof *d);
    if (!d)
        return fwr_out_of_memory();
    d->stage = (fwr_stage){.ops = &ops,
                           .kind = FWR_STAGE_DECODE,
                           .device = device,
                           .channels = 1,
                           .live = params.live,
                           .on_demand = params.on_demand};
    d->stage.video.source_info = &d->source.info;
    d->engines = 1;
    d->engines_given = params.max_decoders > 0;
    d->cache_frames = params.cache_frames;
    d->software = params.software;
    d->in_parts = params.in_parts;
    d->rate_given = params.frame_rate.num != 0;
    d->start = params.start;
    d->end = INT64_MAX;
    d->source.container.interrupt.callback = interrupt_cb;

    const fwr_log *outer = fwr_av_enter(log);
    const fwr_status status = open_input(d, &params, reference, defer, log);
    fwr_av_leave(outer);

    if (status != FWR_OK) {
        destroy(&d->stage);
        return status;
    }
    *stage = &d->stage;
    return FWR_OK;
}

fwr_status fwr_decoder_create(fwr_device *device, const fwr_decoder_params *params,
                              fwr_stage *reference, const fwr_log *log,
                              fwr_interrupt_cb interrupt_cb, fwr_stage **stage) {
    return create(device, params, reference, false, log, interrupt_cb, stage);
}

fwr_status fwr_decoder_create_deferred(fwr_device *device, const fwr_decoder_params *params,
                                       fwr_stage *reference, const fwr_log *log,
                                       fwr_interrupt_cb interrupt_cb, fwr_stage **stage) {
    return create(device, params, reference, true, log, interrupt_cb, stage);
}
