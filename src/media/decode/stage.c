/* The decoding stage: what it offers, and how its steps reach its ways. */
#include "media/decode/stage.h"

#include "base/arith.h"
#include "base/os/clock.h"
#include "media/decode/nvdec_caps.h"
#include "media/decode/stage_internal.h"
#include "media/ffmpeg/log.h"
#include "media/ffmpeg/pixfmt.h"
#include "media/input/frame_sync.h"
#include "pipeline/run/stage_calls.h"

#include <libavutil/avstring.h>

#include <math.h>

enum {
    MOST_THREADS = 16, /* FFmpeg's decoders gain nothing from more */
};

typedef struct preparation {
    fwr_decoder *decoder;
    const fwr_pool *pool;
    fwr_thread thread;
    int number;
    fwr_status status;
    char message[1024];
} preparation;

typedef struct request {
    const fwr_decoder *decoder;
    const fwr_step *step;
} request;

static const fwr_stage_ops ops;

fwr_source_info *fwr_stage_source_info(const fwr_stage *stage) {
    return stage && stage->ops == &ops ? stage->video.recording : NULL;
}

static int first_frame_of(const fwr_decoder *d, int way) {
    const fwr_index *index = d->footage.index;
    int frame = FWR_MAX(fwr_decode_frame_for(&d->footage, d->first), index->first);

    while (frame + 1 < index->end && index->frames[frame].stretch % d->stage.channels != way)
        frame++;
    return frame;
}

static fwr_status prepare_way(fwr_decoder *d, int number, const fwr_pool *pool) {
    fwr_decoder_instance *way = &d->way[number];
    fwr_device *device = d->stage.device;

    if (number)
        FWR_TRY(fwr_decoder_instance_open(way, &d->footage, d->nvdec ? device : NULL, d->threads));
    way->seeker.way = number;
    way->seeker.ways = d->stage.channels;
    if (number && d->nvdec)
        FWR_TRY(fwr_seeker_prime(&way->seeker, first_frame_of(d, number)));
    return fwr_frame_copier_open(&way->delivery, &d->footage, device, pool);
}

static void *prepare_aside(void *argument) {
    preparation *p = argument;
    const fwr_log *outer = fwr_av_enter(p->decoder->footage.log);

    p->status = prepare_way(p->decoder, p->number, p->pool);
    if (p->status != FWR_OK)
        av_strlcpy(p->message, fwr_last_error(), sizeof p->message);
    fwr_av_leave(outer);
    return NULL;
}

/* The ways open side by side, since each takes as long as dozens of frames. */
static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    preparation all[FWR_MAX_DECODER_INSTANCES];

    for (int i = 0; i < stage->channels; i++) {
        all[i] = (preparation){.decoder = (fwr_decoder *)stage, .number = i, .pool = setup->output};
        if (!i || fwr_thread_start(&all[i].thread, "fwr-prepare", prepare_aside, &all[i]) != FWR_OK)
            prepare_aside(&all[i]);
    }
    for (int i = 0; i < stage->channels; i++)
        fwr_thread_join(&all[i].thread);
    for (int i = 0; i < stage->channels; i++) {
        if (all[i].status != FWR_OK)
            return fwr_fail(all[i].status, "%s", all[i].message);
    }
    return FWR_OK;
}

static int channel_of(const fwr_stage *stage, int64_t number) {
    const fwr_decoder *d = (const fwr_decoder *)stage;
    const fwr_source *f = &d->footage;
    const int frame = fwr_decode_frame_for(f, d->first + number);

    return frame < 0 ? 0 : f->index->frames[frame].stretch % stage->channels;
}

static bool is_number_wanted(const request *r, int64_t number) {
    const fwr_decoder *d = r->decoder;

    return number >= d->first && number < d->end && fwr_step_wanted(r->step, number - d->first);
}

static bool is_wanted(const void *context, int64_t index) {
    const request *r = context;
    const fwr_source *f = &r->decoder->footage;
    const int frame = f->index->first + (int)index;

    if (!f->leader)
        return is_number_wanted(r, index);
    for (int64_t n = fwr_frame_sync_number(f, frame); fwr_frame_sync_frame(f, n) == frame; n++) {
        if (is_number_wanted(r, n))
            return true;
    }
    return false;
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    fwr_decoder *d = (fwr_decoder *)stage;
    fwr_decoder_instance *way = &d->way[step->channel];
    const fwr_log *outer = fwr_av_enter(d->footage.log);

    fwr_audio_queues_start(&d->footage.audio);
    way->seeker.wanted = is_wanted;
    way->seeker.context = &(request){d, step};
    const fwr_status status =
        step->index < d->end - d->first
            ? fwr_decoder_instance_fill(way, d->first + step->index, &step->output->image)
            : FWR_END;
    fwr_av_leave(outer);
    return status;
}

static fwr_status finish(fwr_stage *stage, bool complete) {
    fwr_source *f = &((fwr_decoder *)stage)->footage;

    if (complete && f->followers && !stage->on_demand)
        fwr_frame_sync_say_end(f);
    fwr_audio_queues_end(&f->audio);
    atomic_store(&f->stopped, true);
    return FWR_OK;
}

static void interrupt(fwr_stage *stage) {
    atomic_store(&((fwr_decoder *)stage)->footage.interrupted, true);
}

static void stop(fwr_stage *stage) {
    atomic_store(&((fwr_decoder *)stage)->footage.stopped, true);
}

static void explain(const fwr_stage *stage, char *text, size_t size) {
    const fwr_decoder *d = (const fwr_decoder *)stage;
    const fwr_source *f = &d->footage;
    const int64_t silence = fwr_now() - atomic_load(&d->way[0].tuner.receiver.heard_at);

    if (f->container.live)
        snprintf(text, size, "%s, whose last picture came %.1f s ago", f->recording.name,
                 (double)silence / FWR_SECONDS(1));
    else if (!f->container.seekable)
        snprintf(text, size, "the program that writes %s", f->recording.name);
}

static void destroy(fwr_stage *stage) {
    fwr_decoder *d = (fwr_decoder *)stage;
    const fwr_log *outer = fwr_av_enter(d->footage.log);

    for (int i = 0; i < FWR_MAX_DECODER_INSTANCES; i++)
        fwr_decoder_instance_close(&d->way[i]);
    fwr_source_close(&d->footage);
    fwr_av_leave(outer);
    av_free(d);
}

static const fwr_stage_ops ops = {.prepare = prepare,
                                  .run = run,
                                  .channel_of = channel_of,
                                  .finish = finish,
                                  .interrupt = interrupt,
                                  .stop = stop,
                                  .explain = explain,
                                  .destroy = destroy};

static fwr_sphere sphere_of(const fwr_source *f, const fwr_format *format) {
    const double width = format->width / (1 - f->cut_left - f->cut_right);
    const double height = format->height / (1 - f->cut_top - f->cut_bottom);

    if (!f->spherical || !(width >= 1 && width < 1 << 24 && height >= 1 && height < 1 << 24))
        return (fwr_sphere){0};
    return (fwr_sphere){(int)lround(width), (int)lround(height), (int)lround(width * f->cut_left),
                        (int)lround(height * f->cut_top)};
}

static fwr_status describe(fwr_decoder *d, const AVFrame *first) {
    fwr_stage *stage = &d->stage;
    fwr_source *f = &d->footage;
    const char *slash = f->live.access.network ? NULL : strrchr(f->recording.name, '/');
    const AVRational aspect = f->pixel_aspect;
    const fwr_source *clock = f->leader ? f->leader : f;

    if (fwr_frame_copier_format(first, &stage->video.format) != FWR_OK)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s: %s", f->recording.name, fwr_last_error());
    stage->video.time_base = fwr_rational_from_av(clock->time_base);
    stage->video.frame_rate = fwr_rational_from_av(clock->frame_rate);
    if (aspect.num > 0 && aspect.num != aspect.den)
        stage->video.pixel_aspect = fwr_rational_from_av(aspect);
    stage->video.frame_count = f->frame_count;
    stage->video.sphere = sphere_of(f, &stage->video.format);
    stage->video.recording = &f->recording;

    d->nvdec = first->format == AV_PIX_FMT_CUDA;
    stage->memory = d->nvdec ? FWR_MEMORY_DEVICE : FWR_MEMORY_HOST;
    snprintf(stage->name, sizeof stage->name, "decode %s",
             slash && slash[1] ? slash + 1 : f->recording.name);
    snprintf(stage->detail, sizeof stage->detail, "%s (%s)", avcodec_get_name(f->video->codec_id),
             d->nvdec ? "nvdec" : "software");
    return FWR_OK;
}

static fwr_status open_input(fwr_decoder *d, const fwr_decoder_params *params, fwr_source *leader,
                             const fwr_log *log) {
    fwr_device *device = d->stage.device;
    fwr_source *f = &d->footage;
    int engines = 1;

    FWR_TRY(fwr_source_open(f, params, log));
    if (params->in_parts && !f->container.seekable)
        return fwr_fail(FWR_ERR_UNSUPPORTED,
                        "%s is a pipe, which cannot be read in parts; save it to a file",
                        f->recording.name);

    const enum AVCodecID codec = f->video->codec_id;
    const bool try_nvdec = fwr_device_is_cuda(device) && !params->software && !f->stills.count &&
                           codec != AV_CODEC_ID_RAWVIDEO;
    if (try_nvdec && fwr_nvdec_suits(codec) && !params->live)
        engines = params->max_decoders ? params->max_decoders : fwr_nvdec_engines(device, codec);
    d->threads = f->stills.count == 1 ? 1 : FWR_MIN(device->info.threads, MOST_THREADS);

    const bool jumps = params->on_demand || params->in_parts || f->from != INT64_MIN || engines > 1;
    FWR_TRY(leader ? fwr_frame_sync_index(f, leader) : fwr_source_index(f, jumps));
    FWR_TRY(fwr_decoder_instance_open(&d->way[0], f, try_nvdec ? device : NULL, d->threads));
    FWR_TRY(fwr_decoder_instance_begin(&d->way[0], &d->first_frame));
    if (leader)
        fwr_frame_sync_begin(f);
    FWR_TRY(describe(d, d->first_frame));
    fwr_decoder_plan_instances(d, engines, params->max_decoders > 0);
    return FWR_OK;
}

fwr_status fwr_decoder_create(fwr_device *device, const fwr_decoder_params *given,
                              fwr_stage *leader, const fwr_log *log, fwr_interrupt_cb interrupt_cb,
                              fwr_stage **stage) {
    fwr_source *followed = leader ? &((fwr_decoder *)leader)->footage : NULL;
    fwr_decoder_params params = *given;

    if (leader) {
        FWR_TRY(fwr_frame_sync_check(followed, &params));
        params.on_demand = leader->on_demand;
    }

    fwr_decoder *d = av_mallocz(sizeof *d);
    if (!d)
        return fwr_out_of_memory();
    d->stage = (fwr_stage){.ops = &ops,
                           .kind = FWR_STAGE_DECODE,
                           .device = device,
                           .channels = 1,
                           .live = params.live,
                           .on_demand = params.on_demand};
    d->in_parts = params.in_parts;
    d->end = INT64_MAX;
    d->footage.container.interrupt_cb = interrupt_cb;

    const fwr_log *outer = fwr_av_enter(log);
    const fwr_status status = open_input(d, &params, followed, log);
    fwr_av_leave(outer);

    if (status != FWR_OK) {
        destroy(&d->stage);
        return status;
    }
    d->footage.container.interrupt_cb = (fwr_interrupt_cb){0};
    *stage = &d->stage;
    return FWR_OK;
}
