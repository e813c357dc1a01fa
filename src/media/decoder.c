/* The decoding stage: what it offers, and how it shares a file out among several decoders. */
#include "media/decoder.h"

#include "base/arith.h"
#include "media/av_format.h"
#include "media/av_log.h"
#include "media/decode_way.h"
#include "media/nvdec_engines.h"
#include "media/pairing.h"

#include <libavutil/avstring.h>
#include <libavutil/hwcontext.h>

#include <math.h>

enum {
    MOST_WAYS = 16,
    MOST_THREADS = 16,    /* FFmpeg's decoders gain nothing from more */
    SOFTWARE_WAYS = 8,    /* for codecs that have no threads of their own */
    SHORTEST_STRETCH = 8, /* frames; each stretch ends with its decoder running empty */
    REOPENED_STRETCH = 8, /* openings; the shortest stretch that is worth a costly flush */
    LOOK_AHEAD_SHARE = 8, /* the ways' frames take at most one part in this of the card's memory */
    /* For each frame NVDEC has a surface to decode into, one to map, and about as much again. */
    SURFACE_COPIES = 3,
};

typedef struct decoder {
    fwr_stage stage;
    fwr_footage footage;
    bool nvdec;
    int threads; /* of each way, in software */
    fwr_decode_way way[MOST_WAYS];
} decoder;

typedef struct preparation {
    decoder *decoder;
    const fwr_pool *pool;
    fwr_thread thread;
    int number;
    fwr_status status;
    char message[1024];
} preparation;

typedef struct request {
    const fwr_footage *footage;
    const fwr_step *step;
} request;

static const fwr_stage_ops ops;

fwr_recording *fwr_stage_recording(const fwr_stage *stage) {
    return stage && stage->ops == &ops ? stage->video.recording : NULL;
}

const fwr_decode_counts *fwr_decoder_counts(const fwr_stage *stage) {
    return &((const decoder *)stage)->footage.counts;
}

fwr_status fwr_decoder_find_frame(const fwr_stage *stage, double seconds, int64_t *index) {
    const fwr_footage *f = &((const decoder *)stage)->footage;

    return fwr_footage_frame_at(f->leader ? f->leader : f, seconds, index);
}

int fwr_decoder_tracks(const fwr_stage *stage) {
    return ((const decoder *)stage)->footage.container.tracks;
}

static int first_frame_of(const fwr_index *index, int stretch) {
    int frame = index->first;

    while (frame + 1 < index->end && index->frames[frame].stretch < stretch)
        frame++;
    return frame;
}

static fwr_status prepare_way(decoder *d, int number, const fwr_pool *pool) {
    fwr_decode_way *way = &d->way[number];
    fwr_device *device = d->stage.device;

    if (number)
        FWR_TRY(fwr_decode_way_open(way, &d->footage, d->nvdec ? device : NULL, d->threads));
    way->seeker.way = number;
    way->seeker.ways = d->stage.ways;
    if (number && d->nvdec)
        FWR_TRY(fwr_seeker_prime(&way->seeker, first_frame_of(d->footage.index, number)));
    return fwr_delivery_open(&way->delivery, &d->footage, device, pool);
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
    preparation all[MOST_WAYS];

    for (int i = 0; i < stage->ways; i++) {
        all[i] = (preparation){.decoder = (decoder *)stage, .number = i, .pool = setup->output};
        if (!i || fwr_thread_start(&all[i].thread, "fwr-prepare", prepare_aside, &all[i]) != FWR_OK)
            prepare_aside(&all[i]);
    }
    for (int i = 0; i < stage->ways; i++)
        fwr_thread_join(&all[i].thread);
    for (int i = 0; i < stage->ways; i++) {
        if (all[i].status != FWR_OK)
            return fwr_fail(all[i].status, "%s", all[i].message);
    }
    return FWR_OK;
}

static int way_of(const fwr_stage *stage, int64_t number) {
    const fwr_footage *f = &((const decoder *)stage)->footage;
    const int frame = fwr_decode_frame_for(f, number);

    return frame < 0 ? 0 : f->index->frames[frame].stretch % stage->ways;
}

static bool is_wanted(const void *context, int64_t index) {
    const request *r = context;
    const fwr_footage *f = r->footage;
    const int frame = f->index->first + (int)index;

    if (!f->leader)
        return fwr_step_wanted(r->step, index);
    for (int64_t n = fwr_pairing_number(f, frame); fwr_pairing_frame(f, n) == frame; n++) {
        if (fwr_step_wanted(r->step, n))
            return true;
    }
    return false;
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    decoder *d = (decoder *)stage;
    fwr_decode_way *way = &d->way[step->way];
    const fwr_log *outer = fwr_av_enter(d->footage.log);

    fwr_sound_queues_start(&d->footage.sound);
    way->seeker.wanted = is_wanted;
    way->seeker.context = &(request){&d->footage, step};
    const fwr_status status = fwr_decode_way_fill(way, step->index, &step->output->image);
    fwr_av_leave(outer);
    return status;
}

static fwr_status finish(fwr_stage *stage, bool complete) {
    fwr_footage *f = &((decoder *)stage)->footage;

    if (complete && f->followers && !stage->on_demand)
        fwr_pairing_say_end(f);
    fwr_sound_queues_end(&f->sound);
    return FWR_OK;
}

static void interrupt(fwr_stage *stage) {
    atomic_store(&((decoder *)stage)->footage.interrupted, true);
}

static void destroy(fwr_stage *stage) {
    decoder *d = (decoder *)stage;
    const fwr_log *outer = fwr_av_enter(d->footage.log);

    for (int i = 0; i < MOST_WAYS; i++)
        fwr_decode_way_close(&d->way[i]);
    fwr_footage_close(&d->footage);
    fwr_av_leave(outer);
    av_free(d);
}

static const fwr_stage_ops ops = {.prepare = prepare,
                                  .run = run,
                                  .way_of = way_of,
                                  .finish = finish,
                                  .interrupt = interrupt,
                                  .destroy = destroy};

static fwr_sphere sphere_of(const fwr_footage *f, const fwr_format *format) {
    const double width = format->width / (1 - f->cut_left - f->cut_right);
    const double height = format->height / (1 - f->cut_top - f->cut_bottom);

    if (!f->spherical || !(width >= 1 && width < 1 << 24 && height >= 1 && height < 1 << 24))
        return (fwr_sphere){0};
    return (fwr_sphere){(int)lround(width), (int)lround(height), (int)lround(width * f->cut_left),
                        (int)lround(height * f->cut_top)};
}

static fwr_status describe(decoder *d, const AVFrame *first) {
    fwr_stage *stage = &d->stage;
    fwr_footage *f = &d->footage;
    const char *slash = strrchr(f->recording.name, '/');
    const AVRational aspect = f->pixel_aspect;
    const fwr_footage *clock = f->leader ? f->leader : f;

    if (fwr_delivery_format(first, &stage->video.format) != FWR_OK)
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

static size_t nvdec_bytes(const decoder *d) {
    const AVBufferRef *frames = d->way[0].decoder.codec->hw_frames_ctx;
    const int surfaces = frames ? ((const AVHWFramesContext *)frames->data)->initial_pool_size : 0;

    return fwr_frame_bytes(&d->stage.video.format) * (size_t)surfaces * SURFACE_COPIES;
}

/* Whether software is quicker as several decoders than as one with threads. */
static bool software_splits(const decoder *d) {
    const AVCodecContext *codec = d->way[0].decoder.codec;

    return codec->codec_descriptor && codec->codec_descriptor->props & AV_CODEC_PROP_INTRA_ONLY &&
           !codec->active_thread_type && codec->codec_id != AV_CODEC_ID_RAWVIDEO;
}

/* Frames leave in order, so a way keeps busy only if it has room for a whole stretch. Unless the
 * caller chose their number, there are only ways that have more to do than to open. */
static void plan_ways(decoder *d, int engines, bool chosen) {
    fwr_index *index = d->footage.index;
    const int opening = d->nvdec && !chosen ? fwr_nvdec_opening_cost(d->footage.video) : 1;
    const int shortest = d->nvdec ? SHORTEST_STRETCH : 1;
    int ways = d->nvdec ? engines : 1;

    if (d->nvdec)
        d->stage.device_bytes = nvdec_bytes(d);
    else if (software_splits(d))
        ways = FWR_MIN(d->threads, SOFTWARE_WAYS);
    if (!index || ways < 2)
        return;

    int usual;
    const int frames = index->end - index->first;
    const int stretches = fwr_index_split(
        index, shortest, d->way[0].decoder.costly_flush ? REOPENED_STRETCH * opening : shortest,
        &usual);
    /* A follower's stretch takes as many places in the pool as the leader has frames meanwhile. */
    const int64_t given = d->footage.leader ? d->footage.frame_count : frames;
    const int places = (int)FWR_CLAMP(FWR_DIV_UP(usual * given, frames), 1, INT_MAX);
    const size_t way_bytes = fwr_frame_bytes(&d->stage.video.format) * (size_t)places;
    const size_t affordable = d->stage.device->info.memory / LOOK_AHEAD_SHARE / way_bytes;

    /* A stream with a few short groups and one that is most of it gains nothing. */
    ways = FWR_MIN(ways, FWR_MIN(stretches, FWR_DIV_UP(frames, usual)));
    ways = FWR_MIN(ways, FWR_CLAMP(frames / opening, 1, MOST_WAYS));
    d->stage.ways = (int)FWR_CLAMP(affordable, 1, (size_t)ways);
    d->stage.frames_per_way = places;
}

static fwr_status open_input(decoder *d, const fwr_decoder_params *params, fwr_footage *leader,
                             const fwr_log *log) {
    fwr_device *device = d->stage.device;
    fwr_footage *f = &d->footage;
    const AVFrame *first;
    int engines = 1;

    FWR_TRY(fwr_footage_open(f, params, log));

    const enum AVCodecID codec = f->video->codec_id;
    const bool try_nvdec = fwr_device_is_cuda(device) && !params->software && !f->stills.count &&
                           codec != AV_CODEC_ID_RAWVIDEO;
    if (try_nvdec && fwr_nvdec_suits(codec))
        engines = params->max_decoders ? params->max_decoders : fwr_nvdec_engines(device, codec);
    d->threads = f->stills.count == 1 ? 1 : FWR_MIN(device->info.threads, MOST_THREADS);

    const bool jumps = params->on_demand || f->from != INT64_MIN || engines > 1;
    FWR_TRY(leader ? fwr_pairing_index(f, leader) : fwr_footage_index(f, jumps));
    FWR_TRY(fwr_decode_way_open(&d->way[0], f, try_nvdec ? device : NULL, d->threads));
    FWR_TRY(fwr_decode_way_begin(&d->way[0], &first));
    if (leader)
        fwr_pairing_begin(f);
    FWR_TRY(describe(d, first));
    plan_ways(d, engines, params->max_decoders > 0);
    return FWR_OK;
}

fwr_status fwr_decoder_create(fwr_device *device, const fwr_decoder_params *given,
                              fwr_stage *leader, const fwr_log *log, fwr_stage **stage) {
    fwr_footage *followed = leader ? &((decoder *)leader)->footage : NULL;
    fwr_decoder_params params = *given;

    if (leader) {
        FWR_TRY(fwr_pairing_check(followed, &params));
        params.on_demand = leader->on_demand;
    }

    decoder *d = av_mallocz(sizeof *d);
    if (!d)
        return fwr_out_of_memory();
    d->stage = (fwr_stage){.ops = &ops,
                           .kind = FWR_STAGE_DECODE,
                           .device = device,
                           .ways = 1,
                           .on_demand = params.on_demand};

    const fwr_log *outer = fwr_av_enter(log);
    const fwr_status status = open_input(d, &params, followed, log);
    fwr_av_leave(outer);

    if (status != FWR_OK) {
        destroy(&d->stage);
        return status;
    }
    *stage = &d->stage;
    return FWR_OK;
}
