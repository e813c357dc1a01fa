/* Plans a decode stage's instances, and opens them in parallel. */
#include "media/decode/stage_instances.h"

#include "base/first_error.h"
#include "media/decode/nvdec/pool.h"
#include "media/decode/stage.h"
#include "media/ffmpeg/log.h"

enum {
    EARLY_MEMORY_DIVISOR = 8, /* instances that open early take at most 1/8 of the free memory */
    INSTANCES_PER_ENGINE = 2, /* of all the device's inputs, some of which will be waiting */
};

typedef struct prepare_task {
    fwr_decode_stage *decode;
    const fwr_pool *pool;
    fwr_thread thread;
    int channel;
    fwr_first_error error;
} prepare_task;

/* Numbers only the segments that have a selected frame, so that they go round all the instances. */
static void renumber_segments(const fwr_decode_stage *d) {
    const fwr_index *index = d->source.timing.index;
    int64_t number = 0;
    int segment = -1;

    for (int first = index->first, end = first; first < index->end; first = end) {
        const int64_t before = number;

        while (end < index->end && index->frames[end].segment == index->frames[first].segment)
            end++;
        for (int frame; (frame = fwr_decode_indexed_frame(d, number)) >= 0 && frame < end;)
            number++;
        segment += number > before;
        for (int frame = first; frame < end; frame++)
            index->frames[frame].segment = FWR_MAX(segment, 0);
    }
}

void fwr_decode_plan_instances(fwr_decode_stage *d) {
    const fwr_source *s = &d->source;
    const fwr_instance_plan plan = fwr_plan_instances(&(fwr_instance_plan_params){
        .decoder = &d->instances[0].decoder,
        .nvdec = d->nvdec,
        .nvjpeg = d->instances[0].gpu_stills.decoder,
        .engines = d->engines,
        .engines_given = d->engines_given,
        .index =
            s->realtime.enabled || (d->cache_frames && !d->engines_given) ? NULL : s->timing.index,
        .output_frames =
            s->sync.reference || d->selection.active ? fwr_decode_output_frames(d) : -1,
        .frame_bytes = fwr_frame_bytes(&d->stage.video.format),
        .device_memory = d->stage.device->info.memory});

    if (plan.instances > 1 && fwr_selection_is_listed(fwr_decode_selection(d)))
        renumber_segments(d);
    d->stage.channels = plan.instances;
    d->stage.frames_per_channel = plan.frames_per_instance;
    d->stage.device_bytes = plan.device_bytes;
    if (d->stage.memory == FWR_MEMORY_DEVICE)
        d->stage.device_bytes += (size_t)d->cache_frames * fwr_frame_bytes(&d->stage.video.format);
    d->stage.allocated_bytes = d->nvdec ? plan.device_bytes : 0; /* the first instance is open */
}

static int64_t nvdec_pixels(const fwr_decode_stage *d) {
    return d->nvdec ? (int64_t)d->stage.video.format.width * d->stage.video.format.height : 0;
}

/* Inputs that run in step share the GPU's engines by their sizes. More instances would decode no
 * faster, and the driver opens them one at a time. */
void fwr_decode_share_engines(fwr_decode_stage *reference) {
    int64_t total = 0;

    for (const fwr_decode_stage *d = reference; d; d = fwr_decode_next_in_group(d))
        total += nvdec_pixels(d);
    for (fwr_decode_stage *d = reference; d && total; d = fwr_decode_next_in_group(d)) {
        if (d->nvdec && !d->engines_given)
            d->stage.channels =
                (int)FWR_MIN(d->stage.channels, FWR_DIV_UP(d->engines * nvdec_pixels(d), total));
    }
}

void fwr_decode_set_load(fwr_decode_stage *d, bool counted) {
    const int64_t load = counted ? nvdec_pixels(d) : 0;

    fwr_nvdec_pool_add_load(d->stage.device, load - d->load);
    d->load = load;
}

int fwr_decode_most_channels(const fwr_stage *stage) {
    const fwr_decode_stage *d = (const fwr_decode_stage *)stage;

    if (!d->load || d->engines_given)
        return stage->channels;

    const int64_t total = fwr_nvdec_pool_add_load(stage->device, 0);
    return (int)FWR_MIN(stage->channels,
                        FWR_DIV_UP(d->load * INSTANCES_PER_ENGINE * d->engines, total));
}

/* The first instance is open already, and has decoded a frame. Without a `pool`, the instance is
 * only opened. */
static fwr_status prepare_instance(fwr_decode_stage *d, int channel, const fwr_pool *pool) {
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
    /* The start does not wait for the device's pool, which opens decoders as steps need them. */
    if (opens && d->nvdec && reader->ops->prime && !(pool && instance->decoder.parser))
        FWR_TRY(reader->ops->prime(reader, fwr_decode_input_number(d, d->first)));
    if (!pool)
        return FWR_OK;
    if (d->cache_frames)
        FWR_TRY(fwr_frame_cache_open(&d->caches[channel], device, pool, d->cache_frames));
    FWR_TRY(fwr_gpu_stills_prepare(&instance->gpu_stills, &d->instances[0].gpu_stills, pool));
    return fwr_frame_copier_open(&instance->copier, fwr_decode_context_of(d), device, pool);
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

        *task = (prepare_task){.decode = (fwr_decode_stage *)stage, .channel = i, .pool = pool};
        if (!i || fwr_thread_start(&task->thread, "fwr-prepare", run_prepare_task, task) != FWR_OK)
            run_prepare_task(task);
    }
    for (int i = 0; i < stage->channels; i++)
        fwr_thread_join(&tasks[i].thread);
    for (int i = 0; i < stage->channels; i++)
        FWR_TRY(fwr_first_error_status(&tasks[i].error));
    return FWR_OK;
}

fwr_status fwr_decode_prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    fwr_decode_stage *d = (fwr_decode_stage *)stage;
    const fwr_log *outer = fwr_av_enter(d->source.log.sink);

    /* Memory may have left no room for all that fwr_decoder_open_instances() opened. */
    for (int i = stage->channels; i < FWR_MAX_DECODER_INSTANCES; i++)
        fwr_decoder_instance_close(&d->instances[i]);
    fwr_av_leave(outer);
    return prepare_instances(stage, setup->output);
}

fwr_status fwr_decoder_open_instances(fwr_stage *stage) {
    const fwr_decode_stage *d = (const fwr_decode_stage *)stage;
    size_t available;

    /* Which frames these take is not known yet. */
    if (!d->nvdec || stage->channels < 2 || d->in_parts || stage->on_demand)
        return FWR_OK;
    FWR_TRY(stage->device->ops->free_memory(stage->device, &available));
    if ((size_t)stage->channels * stage->device_bytes > available / EARLY_MEMORY_DIVISOR)
        return FWR_OK;
    return prepare_instances(stage, NULL);
}
