/* The decode stage: owns a source and its decoder instances, and runs each step on one of them. */
#include "media/decode/stage.h"

#include "base/arith.h"
#include "base/first_error.h"
#include "media/decode/instance.h"
#include "media/decode/instance_plan.h"
#include "media/decode/nvdec_caps.h"
#include "media/decode/selection.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/metadata/hdr.h"
#include "pipeline/run/stage_calls.h"

enum {
    MAX_THREADS = 16,         /* FFmpeg's decoders gain nothing from more */
    EARLY_MEMORY_DIVISOR = 8, /* instances that open early take at most 1/8 of the free memory */
};

typedef struct decode_stage {
    fwr_stage stage;
    fwr_source source;
    fwr_selection selection; /* that of a reference holds for all that follow it */
    fwr_decode_counts counts;
    fwr_conform conform;
    bool nvdec, software, in_parts;
    bool rate_given; /* by the caller, or by the reference */
    double start;    /* seconds, as the caller gave it */
    int engines;     /* of NVDEC, or the number of instances that the caller gave */
    bool engines_given;
    bool pending;               /* it is a still that fwr_decoders_complete() has yet to decode */
    int threads;                /* of each instance, in software */
    int64_t first, end;         /* job N has frame `first` + N, if that is before `end` */
    const AVFrame *first_frame; /* borrowed from the first instance until the pipeline starts */
    fwr_decoder_instance instances[FWR_MAX_DECODER_INSTANCES]; /* one for each channel */
} decode_stage;

typedef struct prepare_task {
    decode_stage *decode;
    const fwr_pool *pool;
    fwr_thread thread;
    int channel;
    fwr_first_error error;
} prepare_task;

typedef struct running_step {
    const decode_stage *decode;
    const fwr_step *step;
} running_step;

static fwr_source *source_of(fwr_stage *stage) {
    return &((decode_stage *)stage)->source;
}

static const fwr_source *const_source_of(const fwr_stage *stage) {
    return &((const decode_stage *)stage)->source;
}

static decode_stage *owner_of(fwr_frame_sync *sync) {
    return (decode_stage *)((char *)sync - offsetof(decode_stage, source.sync));
}

static const fwr_selection *selection_of(const decode_stage *d) {
    fwr_frame_sync *reference = d->source.sync.reference;

    return reference ? &owner_of(reference)->selection : &d->selection;
}

/* From the number of a frame that is output to that of the reference's frame. */
static int64_t input_number(const decode_stage *d, int64_t number) {
    return fwr_selection_number(selection_of(d), number);
}

/* The frame of the index that is output with that number, or -1 past the end. */
static int indexed_frame(const decode_stage *d, int64_t number) {
    const fwr_selection *selection = selection_of(d);

    if (fwr_selection_is_listed(selection) && number >= selection->count)
        return -1;
    return fwr_frame_sync_frame(&d->source.sync, input_number(d, number));
}

static int64_t count_output_frames(const decode_stage *d) {
    const fwr_selection *selection = selection_of(d);
    const int64_t frames = d->source.timing.frame_count;

    if (!selection->active)
        return frames;
    return fwr_selection_is_listed(selection) ? fwr_selection_job(selection, frames)
                                              : FWR_MAX(selection->count, 0);
}

static fwr_decode_context context_of(decode_stage *d) {
    return (fwr_decode_context){&d->source.log, &d->counts};
}

/* The first instance is open already, and has decoded a frame. Without a `pool`, the instance is
 * only opened. */
static fwr_status prepare_instance(decode_stage *d, int channel, const fwr_pool *pool) {
    fwr_decoder_instance *instance = &d->instances[channel];
    fwr_device *device = d->stage.device;
    const bool opens = !instance->reader;

    if (opens)
        FWR_TRY(fwr_decoder_instance_open(instance, &d->source, &d->counts,
                                          d->nvdec ? device : NULL, d->threads));

    fwr_frame_reader *reader = instance->reader;
    instance->conform = d->conform;
    reader->hints.instance = channel;
    reader->hints.instances = d->stage.channels;
    if (opens && d->nvdec && reader->ops->prime)
        FWR_TRY(reader->ops->prime(reader, input_number(d, d->first)));
    if (!pool)
        return FWR_OK;
    FWR_TRY(fwr_gpu_stills_prepare(&instance->gpu_stills, &d->instances[0].gpu_stills, pool));
    return fwr_frame_copier_open(&instance->copier, context_of(d), device, pool);
}

static void *run_prepare_task(void *argument) {
    prepare_task *task = argument;
    const fwr_log *outer = fwr_av_enter(task->decode->source.log.sink);

    fwr_first_error_keep(&task->error, prepare_instance(task->decode, task->channel, task->pool));
    fwr_av_leave(outer);
    return NULL;
}

/* The instances open in parallel, since each takes as long as dozens of frames. */
static fwr_status prepare_instances(fwr_stage *stage, const fwr_pool *pool) {
    prepare_task tasks[FWR_MAX_DECODER_INSTANCES];

    for (int i = 0; i < stage->channels; i++) {
        prepare_task *task = &tasks[i];

        *task = (prepare_task){.decode = (decode_stage *)stage, .channel = i, .pool = pool};
        if (!i || fwr_thread_start(&task->thread, "fwr-prepare", run_prepare_task, task) != FWR_OK)
            run_prepare_task(task);
    }
    for (int i = 0; i < stage->channels; i++)
        fwr_thread_join(&tasks[i].thread);
    for (int i = 0; i < stage->channels; i++)
        FWR_TRY(fwr_first_error_status(&tasks[i].error));
    return FWR_OK;
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    decode_stage *d = (decode_stage *)stage;
    const fwr_log *outer = fwr_av_enter(d->source.log.sink);

    /* Memory may have left no room for all that fwr_decoder_open_instances() opened. */
    for (int i = stage->channels; i < FWR_MAX_DECODER_INSTANCES; i++)
        fwr_decoder_instance_close(&d->instances[i]);
    fwr_av_leave(outer);
    return prepare_instances(stage, setup->output);
}

fwr_status fwr_decoder_open_instances(fwr_stage *stage) {
    const decode_stage *d = (const decode_stage *)stage;
    size_t available;

    /* Which frames these take is not known yet. */
    if (!d->nvdec || stage->channels < 2 || d->in_parts || stage->on_demand)
        return FWR_OK;
    FWR_TRY(stage->device->ops->free_memory(stage->device, &available));
    if ((size_t)stage->channels * stage->device_bytes > available / EARLY_MEMORY_DIVISOR)
        return FWR_OK;
    return prepare_instances(stage, NULL);
}

static int channel_of(const fwr_stage *stage, int64_t job) {
    const decode_stage *d = (const decode_stage *)stage;
    const int frame = indexed_frame(d, d->first + job);

    return frame < 0 ? 0 : d->source.timing.index->frames[frame].segment % stage->channels;
}

static bool ends_before(const fwr_stage *stage, int64_t job) {
    const decode_stage *d = (const decode_stage *)stage;

    return job >= d->end - d->first ||
           (d->source.timing.index && indexed_frame(d, d->first + job) < 0);
}

static bool is_number_wanted(const running_step *r, int64_t input) {
    const decode_stage *d = r->decode;
    const int64_t number = FWR_MAX(fwr_selection_job(selection_of(d), input), d->first);

    if (selection_of(d)->repeats)
        return true;
    return input_number(d, number) == input && number < d->end &&
           fwr_step_wanted(r->step, number - d->first);
}

/* A secondary's frame may serve several numbers, or none. */
static bool is_frame_wanted(const void *user, int64_t frame_in_range) {
    const running_step *r = user;
    const fwr_frame_sync *sync = &r->decode->source.sync;
    const int frame = sync->timing->index->first + (int)frame_in_range;

    if (!sync->reference)
        return is_number_wanted(r, frame_in_range);
    for (int64_t n = fwr_frame_sync_number(sync, frame); fwr_frame_sync_frame(sync, n) == frame;
         n++) {
        if (is_number_wanted(r, n))
            return true;
    }
    return false;
}

/* A decoder that began to follow another after it was added may have kept its own time base. */
static void rescale_timestamps(const decode_stage *d, fwr_image *image) {
    const AVRational from = fwr_frame_sync_reference(&d->source.sync)->timing->time_base;
    const AVRational to = fwr_rational_to_av(d->stage.video.time_base);

    if (av_cmp_q(from, to)) {
        image->pts = av_rescale_q(image->pts, from, to);
        image->duration = FWR_MAX(av_rescale_q(image->duration, from, to), 1);
    }
}

/* For a reference with no index, whose frames may be repeated. */
static fwr_status read_on_to_mark(decode_stage *d, fwr_decoder_instance *instance, int64_t number,
                                  fwr_image *image) {
    fwr_selection *selection = &d->selection;

    instance->holds_frame = true;
    for (;; selection->cursor++) {
        FWR_TRY(fwr_decoder_instance_read(instance, selection->cursor, image));
        if (!fwr_selection_precedes(selection, number, image))
            break;
    }
    fwr_selection_retime(selection, number, image);
    return FWR_OK;
}

static fwr_status read_selected(decode_stage *d, fwr_decoder_instance *instance, int64_t number,
                                fwr_image *image) {
    const fwr_selection *selection = selection_of(d);
    const bool listed = fwr_selection_is_listed(selection);
    const bool is_reference = selection == &d->selection;

    if (listed && number >= selection->count)
        return FWR_END;
    if (selection->repeats && is_reference)
        return read_on_to_mark(d, instance, number, image);

    instance->holds_frame = input_number(d, number + 1) == input_number(d, number);
    FWR_TRY(fwr_decoder_instance_read(instance, input_number(d, number), image));
    if (listed || selection->repeats)
        fwr_selection_retime(selection, number, image);
    else if (selection->active && is_reference && !fwr_selection_take(&d->selection, image))
        return FWR_DROPPED;

    if (!selection->retimes || !(listed || selection->repeats || is_reference))
        rescale_timestamps(d, image);
    return FWR_OK;
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    decode_stage *d = (decode_stage *)stage;
    fwr_decoder_instance *instance = &d->instances[step->channel];
    const running_step running = {d, step};
    const fwr_log *outer = fwr_av_enter(d->source.log.sink);

    fwr_carried_track_start(&d->source.audio);
    instance->reader->hints.is_wanted = is_frame_wanted;
    instance->reader->hints.user = &running;
    const fwr_status status =
        step->index < d->end - d->first
            ? read_selected(d, instance, d->first + step->index, &step->output->image)
            : FWR_END;
    fwr_side_data_replace(&step->output->side_data, instance->side_data);
    step->output->field_order = instance->field_order;
    instance->reader->hints.is_wanted = NULL;
    instance->reader->hints.user = NULL;
    fwr_av_leave(outer);
    return status;
}

static fwr_status finish(fwr_stage *stage, bool complete) {
    fwr_source *source = source_of(stage);

    if (complete && source->sync.secondaries && !stage->on_demand)
        fwr_frame_sync_log_shortest(&source->sync);
    fwr_carried_track_end(&source->audio);
    atomic_store(&source->flags.stopped, true);
    return FWR_OK;
}

static void interrupt(fwr_stage *stage) {
    atomic_store(&source_of(stage)->flags.interrupted, true);
}

static void stop(fwr_stage *stage) {
    atomic_store(&source_of(stage)->flags.stopped, true);
}

static void explain(const fwr_stage *stage, char *text, size_t size) {
    const fwr_frame_reader *reader = ((const decode_stage *)stage)->instances[0].reader;

    if (reader->ops->explain)
        reader->ops->explain(reader, text, size);
}

static void destroy(fwr_stage *stage) {
    decode_stage *d = (decode_stage *)stage;
    const fwr_log *outer = fwr_av_enter(d->source.log.sink);

    for (int i = 0; i < FWR_MAX_DECODER_INSTANCES; i++) {
        fwr_video_decoder *decoder = &d->instances[i].decoder;

        /* Closing NVDEC takes longer than opening it. Such a codec has no threads to end. */
        if (decoder->hw_device && atomic_load(&stage->device->abandoned))
            decoder->codec = NULL;
        fwr_decoder_instance_close(&d->instances[i]);
    }
    fwr_selection_free(&d->selection);
    fwr_source_close(&d->source);
    fwr_av_leave(outer);
    av_free(d);
}

static const fwr_stage_ops ops = {.prepare = prepare,
                                  .run = run,
                                  .channel_of = channel_of,
                                  .ends_before = ends_before,
                                  .finish = finish,
                                  .interrupt = interrupt,
                                  .stop = stop,
                                  .explain = explain,
                                  .destroy = destroy};

static void describe_selection(decode_stage *d) {
    const fwr_selection *selection = selection_of(d);
    fwr_video *video = &d->stage.video;

    video->frame_count = count_output_frames(d);
    if (!selection->active)
        return;
    video->frame_rate = selection->rate;
    video->sampled = !selection->retimes;
    if (selection->retimes)
        video->time_base = (fwr_rational){selection->rate.den, selection->rate.num};

    /* A timecode counts the input's own frames. */
    d->source.info.tags.timecode[0] = '\0';
}

static fwr_status describe_output(decode_stage *d) {
    fwr_stage *stage = &d->stage;
    fwr_source *s = &d->source;
    const char *name = s->log.name;
    const char *slash = s->live.network ? NULL : strrchr(name, '/');
    const AVRational aspect = s->video.pixel_aspect;
    const fwr_input_timing *reference = fwr_frame_sync_reference(&s->sync)->timing;

    if (fwr_frame_copier_format(d->first_frame, &stage->video.format) != FWR_OK)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s: %s", name, fwr_last_error());
    stage->video.depth = fwr_frame_copier_depth(d->first_frame);
    stage->video.time_base = fwr_rational_from_av(reference->time_base);
    stage->video.frame_rate = fwr_rational_from_av(reference->frame_rate);
    if (aspect.num > 0 && aspect.num != aspect.den)
        stage->video.pixel_aspect = fwr_rational_from_av(aspect);
    describe_selection(d);
    stage->video.sphere = fwr_video_stream_sphere(&s->video, &stage->video.format);
    stage->video.hdr = s->video.hdr;
    fwr_hdr_read_frame(&stage->video.hdr, d->first_frame);
    stage->video.cubemap = s->video.cubemap;
    stage->video.cubemap_padding = s->video.cubemap_padding;
    stage->video.pose = s->video.pose;
    stage->video.stereo = s->video.stereo;
    stage->video.field_order = fwr_field_order_of(s, d->first_frame);

    fwr_gpu_stills *stills = &d->instances[0].gpu_stills;
    if (!d->software)
        FWR_TRY(
            fwr_gpu_stills_open(stills, stage->device, s, &stage->video.format, d->engines_given));

    d->nvdec = d->first_frame->format == AV_PIX_FMT_CUDA;
    stage->memory = d->nvdec || fwr_gpu_stills_in_use(stills) ? FWR_MEMORY_DEVICE : FWR_MEMORY_HOST;
    snprintf(stage->name, sizeof stage->name, "decode %s", slash && slash[1] ? slash + 1 : name);
    snprintf(stage->detail, sizeof stage->detail, "%s (%s)", avcodec_get_name(s->video.codec),
             d->nvdec                        ? "nvdec"
             : fwr_gpu_stills_in_use(stills) ? "nvjpeg"
                                             : "software");
    return FWR_OK;
}

/* Numbers only the segments that have a selected frame, so that they go round all the instances. */
static void renumber_segments(const decode_stage *d) {
    const fwr_index *index = d->source.timing.index;
    int64_t number = 0;
    int segment = -1;

    for (int first = index->first, end = first; first < index->end; first = end) {
        const int64_t before = number;

        while (end < index->end && index->frames[end].segment == index->frames[first].segment)
            end++;
        for (int frame; (frame = indexed_frame(d, number)) >= 0 && frame < end;)
            number++;
        segment += number > before;
        for (int frame = first; frame < end; frame++)
            index->frames[frame].segment = FWR_MAX(segment, 0);
    }
}

static void plan_channels(decode_stage *d) {
    const fwr_source *s = &d->source;
    const fwr_instance_plan plan = fwr_plan_instances(&(fwr_instance_plan_params){
        .decoder = &d->instances[0].decoder,
        .nvdec = d->nvdec,
        .nvjpeg = d->instances[0].gpu_stills.decoder,
        .engines = d->engines,
        .engines_given = d->engines_given,
        .index = s->realtime.enabled ? NULL : s->timing.index,
        .output_frames = s->sync.reference || d->selection.active ? count_output_frames(d) : -1,
        .frame_bytes = fwr_frame_bytes(&d->stage.video.format),
        .device_memory = d->stage.device->info.memory});

    if (plan.instances > 1 && fwr_selection_is_listed(selection_of(d)))
        renumber_segments(d);
    d->stage.channels = plan.instances;
    d->stage.frames_per_channel = plan.frames_per_instance;
    d->stage.device_bytes = plan.device_bytes;
    d->stage.allocated_bytes = d->nvdec ? plan.device_bytes : 0; /* the first instance is open */
}

/* After a reference come its secondaries. */
static decode_stage *next_in_group(const decode_stage *d) {
    const fwr_frame_sync *sync = &d->source.sync;
    fwr_frame_sync *next = sync->reference ? sync->next : sync->secondaries;

    return next ? owner_of(next) : NULL;
}

static int64_t nvdec_pixels(const decode_stage *d) {
    return d->nvdec ? (int64_t)d->stage.video.format.width * d->stage.video.format.height : 0;
}

/* Inputs that run in step share the GPU's engines by their sizes. More instances would decode no
 * faster, and the driver opens them one at a time. */
static void share_engines(decode_stage *reference) {
    int64_t total = 0;

    for (const decode_stage *d = reference; d; d = next_in_group(d))
        total += nvdec_pixels(d);
    for (decode_stage *d = reference; d && total; d = next_in_group(d)) {
        if (d->nvdec && !d->engines_given)
            d->stage.channels =
                (int)FWR_MIN(d->stage.channels, FWR_DIV_UP(d->engines * nvdec_pixels(d), total));
    }
}

static fwr_status read_first(decode_stage *d) {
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
static fwr_status complete(decode_stage *d) {
    fwr_source *s = &d->source;

    s->container.interrupt.callback = (fwr_interrupt_cb){0};
    if (s->sync.reference)
        fwr_frame_sync_join(&s->sync, s->container.live != NULL);
    fwr_source_cut_tags(s);
    FWR_TRY(describe_output(d));
    plan_channels(d);
    if (s->sync.reference)
        share_engines(owner_of(s->sync.reference));
    return FWR_OK;
}

typedef struct first_frame_task {
    decode_stage *decode;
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
        decode_stage *d = (decode_stage *)stages[i];

        if (d->pending)
            tasks[pending++].decode = d;
        d->pending = false;
    }

    const fwr_log *outer = fwr_av_enter(source_of(stages[0])->log.sink);
    const fwr_status status = pending ? run_first_frame_tasks(tasks, pending) : FWR_OK;
    fwr_av_leave(outer);
    av_free(tasks);
    return status;
}

static fwr_status open_input(decode_stage *d, const fwr_decoder_params *params,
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
    const bool try_nvdec =
        fwr_device_is_cuda(device) && !params->software && !stills && codec != AV_CODEC_ID_RAWVIDEO;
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
    FWR_TRY(reference ? fwr_source_index_secondary(s, source_of(reference))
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
        FWR_TRY(fwr_source_check_secondary(source_of(reference), &params));
        params.on_demand = reference->on_demand;
    }

    decode_stage *d = av_mallocz(sizeof *d);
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

fwr_stage *fwr_decoder_reference(fwr_stage *stage) {
    fwr_frame_sync *reference = source_of(stage)->sync.reference;

    return reference ? &owner_of(reference)->stage : stage;
}

static fwr_status follow(decode_stage *d, decode_stage *reference, double shift) {
    fwr_video *video = &d->stage.video;
    const fwr_video *model = &reference->stage.video;

    FWR_TRY(fwr_source_follow(&d->source, &reference->source, shift));
    if (av_cmp_q(fwr_rational_to_av(video->frame_rate), fwr_rational_to_av(model->frame_rate))) {
        video->frame_rate = model->frame_rate;
        video->time_base = model->time_base;
    }
    describe_selection(d);
    d->stage.on_demand = reference->stage.on_demand;
    return FWR_OK;
}

fwr_status fwr_decoder_follow(fwr_stage *stage, fwr_stage *reference_stage) {
    decode_stage *d = (decode_stage *)stage, *reference = (decode_stage *)reference_stage;
    fwr_source *s = &d->source;
    fwr_frame_sync *secondary = s->sync.secondaries;
    const int stills = s->container.stills.count;

    if (stills && !d->rate_given && !secondary)
        fwr_timing_init_stills(&s->timing, reference->source.timing.frame_rate, stills);

    /* Ranges that were chosen separately begin together. */
    const double shift =
        d->start != reference->start || (stills && d->start > 0)
            ? fwr_frame_sync_start(&reference->source.sync) - fwr_frame_sync_start(&s->sync)
            : 0;
    const fwr_log *outer = fwr_av_enter(s->log.sink);
    fwr_status status = follow(d, reference, shift);

    while (status == FWR_OK && secondary) {
        decode_stage *next = owner_of(secondary);

        secondary = secondary->next;
        status = follow(next, reference, shift);
    }
    fwr_av_leave(outer);
    return status;
}

fwr_status fwr_decoder_select(fwr_stage *stage, const fwr_marks *marks) {
    decode_stage *reference = (decode_stage *)stage;
    const fwr_source *s = &reference->source;

    if (reference->in_parts && !s->timing.index)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s has no frame index, so it cannot be both sampled and cut into parts; "
                        "do it in one job",
                        s->log.name);
    FWR_TRY(fwr_selection_set(&reference->selection, &s->sync, marks, s->realtime.enabled));
    for (decode_stage *d = reference; d; d = next_in_group(d)) {
        describe_selection(d);
        plan_channels(d);
    }
    share_engines(reference);
    return FWR_OK;
}

double fwr_decoder_mark(const fwr_stage *stage, int64_t number) {
    return fwr_selection_mark(selection_of((const decode_stage *)stage), number);
}

const char *fwr_decoder_still_of_frame(const fwr_stage *stage, int64_t number) {
    const decode_stage *d = (const decode_stage *)stage;
    const fwr_image_sequence *stills = &d->source.container.stills;
    const int frame = stills->count ? indexed_frame(d, number) : -1;

    return frame < 0 ? NULL : stills->paths[frame];
}

void fwr_decoder_repeat_still(fwr_stage *stage) {
    fwr_source *s = source_of(stage);

    s->sync.lasts = true;
    stage->video.frame_count = s->timing.frame_count = 0;
}

void fwr_decoder_set_deinterlacer(fwr_stage *stage, fwr_deinterlace_fn *deinterlace) {
    ((decode_stage *)stage)->conform.deinterlace = deinterlace;
}

void fwr_decoder_keep_progressive(fwr_stage *stage) {
    ((decode_stage *)stage)->conform.progressive = stage->video.field_order == FWR_PROGRESSIVE;
}

void fwr_decoder_keep_profile(fwr_stage *stage) {
    ((decode_stage *)stage)->conform.profile = true;
}

fwr_status fwr_decoder_check_in_step(const fwr_stage *stage, const fwr_stage *reference) {
    return fwr_source_check_in_step(const_source_of(stage), const_source_of(reference));
}

fwr_decoder_input fwr_decoder_input_of(const fwr_stage *stage) {
    const fwr_source *s = const_source_of(stage);

    if (s->container.live)
        return FWR_DECODES_STREAM;
    if (!s->container.stills.count)
        return FWR_DECODES_VIDEO;
    return fwr_source_is_still(s) ? FWR_DECODES_STILL : FWR_DECODES_SEQUENCE;
}

fwr_source_info *fwr_stage_source_info(const fwr_stage *stage) {
    return stage && stage->ops == &ops ? stage->video.source_info : NULL;
}

const fwr_decode_counts *fwr_decoder_counts(const fwr_stage *stage) {
    return &((const decode_stage *)stage)->counts;
}

static double seconds_after_first_frame(const fwr_source *s, int64_t timestamp) {
    return ((double)timestamp - (double)s->video_start) * av_q2d(s->timing.time_base);
}

fwr_decoder_extent fwr_decoder_extent_of(const fwr_stage *stage) {
    const decode_stage *d = (const decode_stage *)stage;
    const fwr_source *s = &d->source;

    return (fwr_decoder_extent){.frames = count_output_frames(d),
                                .indexed = s->timing.index != NULL,
                                .in_parts = d->in_parts,
                                .follows = s->sync.reference != NULL,
                                .offset = s->timing.offset,
                                .drift = s->timing.drift,
                                .stretch = s->timing.stretch,
                                .frame_rate = av_q2d(s->timing.frame_rate),
                                .end = fwr_timing_end(&s->timing),
                                .track = s->container.track,
                                .seconds = s->timing.seconds,
                                .zero = seconds_after_first_frame(s, s->timing.zero)};
}

int64_t fwr_decoder_timestamp(const fwr_stage *stage, int64_t number) {
    const decode_stage *d = (const decode_stage *)stage;

    if (selection_of(d)->retimes)
        return selection_of(d)->first_tick + number;
    return fwr_frame_sync_pts(&d->source.sync, input_number(d, number));
}

double fwr_decoder_time(const fwr_stage *stage, int64_t number) {
    const fwr_rational base = stage->video.time_base;

    return (double)fwr_decoder_timestamp(stage, number) * base.num / base.den;
}

bool fwr_decoder_is_key(const fwr_stage *stage, int64_t number) {
    const decode_stage *d = (const decode_stage *)stage;
    const fwr_index *index = d->source.timing.index;
    const int frame = index ? indexed_frame(d, number) : -1;

    if (frame >= 0 && number > 0 && selection_of(d)->active)
        return index->frames[frame].rap != index->frames[indexed_frame(d, number - 1)].rap;
    return frame >= 0 && index->frames[frame].rap == index->frames[frame].packet;
}

void fwr_decoder_set_range(fwr_stage *stage, int64_t first, int64_t end) {
    decode_stage *d = (decode_stage *)stage;

    d->first = first;
    d->end = end;
}

const char *fwr_decoder_file(const fwr_stage *stage, int number) {
    return fwr_input_container_file(&const_source_of(stage)->container, number);
}

double fwr_decoder_file_start(const fwr_stage *stage, int number) {
    const fwr_source *s = const_source_of(stage);
    const fwr_concat *concat = s->container.concat;

    if (number == 0)
        return 0;
    if (!concat || concat->bytewise || atomic_load(&concat->files[number].shift) == AV_NOPTS_VALUE)
        return NAN;
    return seconds_after_first_frame(
        s, av_sat_add64(concat->files[number].start, atomic_load(&concat->files[number].shift)));
}

fwr_status fwr_decoder_input_status(const fwr_stage *stage) {
    const fwr_source *s = const_source_of(stage);

    return s->container.live ? FWR_OK : fwr_input_log_status(&s->log);
}

/* A photograph that is left to the GPU has no pixels before the start. */
static fwr_status need_first_pixels(decode_stage *d) {
    fwr_frame_reader *reader = d->instances[0].reader;
    fwr_decoded_frame decoded;

    if (d->first_frame != d->instances[0].gpu_stills.header)
        return FWR_OK;
    FWR_TRY(reader->ops->read_first(reader, &decoded));
    d->first_frame = decoded.frame;
    return FWR_OK;
}

fwr_status fwr_decoder_copy_first(fwr_stage *stage, fwr_image *image) {
    decode_stage *d = (decode_stage *)stage;
    fwr_pool pool = {.memory = FWR_MEMORY_HOST};
    fwr_frame_copier copier = {0};

    FWR_TRY(fwr_format_derive(&stage->video.format,
                              image->format ? image->format : stage->video.format.pixel,
                              &(fwr_color){0}, &pool.format));
    FWR_TRY(fwr_image_complete(image, &pool.format));

    const fwr_log *outer = fwr_av_enter(d->source.log.sink);
    fwr_status status = need_first_pixels(d);

    if (status == FWR_OK)
        status = fwr_frame_copier_open(&copier, context_of(d), stage->device, &pool);
    if (status == FWR_OK)
        status = fwr_frame_copier_copy(&copier, d->first_frame, NULL, image);
    fwr_frame_copier_close(&copier);
    fwr_av_leave(outer);
    return status;
}

fwr_status fwr_decoder_find_frame(const fwr_stage *stage, double seconds, int64_t *number) {
    const fwr_frame_sync *reference = fwr_frame_sync_reference(&const_source_of(stage)->sync);

    return fwr_timing_frame_at(reference->timing, reference->log->name, seconds, number);
}

void fwr_describe_decoder(const fwr_stage *stage, fwr_file_info *info) {
    fwr_source_describe(const_source_of(stage), &stage->video.format, info);
}
