/* Takes each frame through four steps: analysed, planned as a picture of some type, submitted, and
 * collected. Frames lie in a ring of slots, by their number in display order. */
#include "codec/h264/encoder.h"

#include "codec/h264/geometry.h"
#include "codec/h264/rate_control.h"
#include "codec/h264/slot.h"

#include <stdlib.h>

enum {
    FRAMES_IN_FLIGHT = 24, /* a GOP for each stream, and one that is filling */

    /* A context has eight hardware queues. Busy streams beyond that share them, and then the
     * decoders and filters would wait behind whole pictures. */
    STREAMS = 5,

    FAST_MOTION = 13, /* samples a frame, on average; or a hundredth of the width if that is more */

    /* Beside the GOPs: the reference before the first, and the frame that is being analysed. */
    EXTRA_SLOTS = 2
};

/* A frame begins a scene if the one before predicts it about as badly as its blocks' means do, and
 * much worse than frames have lately been predicted. In hundredths. */
enum {
    CUT_OF_INTRA = 60,
    CUT_OF_RECENT = 170
};

typedef struct frame {
    fwr_h264_slot slot;
    int64_t number;
    bool keyframe; /* was asked for */
    fwr_h264_complexity complexity;

    fwr_h264_picture_header header;
    fwr_h264_slot *references[2];
    int64_t last_use; /* the last picture, in coding order, that is this one or refers to it */
} frame;

struct fwr_h264_encoder {
    fwr_h264_params params;
    fwr_h264_dispatcher dispatcher;
    fwr_h264_rate_control rate_control;
    void *tables, *device_memory, *host_memory;
    fwr_stream *streams[STREAMS];
    fwr_stream *analysis; /* urgent, as the next frame waits for it */

    int size; /* of the two rings */
    frame *frames;
    frame **coding_order;

    /* Counts of frames in display order, and of pictures in coding order. */
    int64_t sent, analysed;
    int64_t planned, submitted, collected;
    int64_t batches;
    bool flushed;

    int64_t last_idr;
    int idr_pic_id, frame_num;
    uint64_t recent_inter; /* the inter complexity of the last frame that moved */
    fwr_bytes packet, pages;
};

fwr_h264_footprint fwr_h264_footprint_of(const fwr_h264_params *params) {
    const int gop = params->b_frames + 1;
    const int64_t frames = params->low_delay ? 1
                           : params->frame_count
                               ? FWR_MIN(FWR_DIV_UP(params->frame_count, 4), FRAMES_IN_FLIGHT)
                               : FRAMES_IN_FLIGHT;
    fwr_h264_job job;

    fwr_h264_job_init(&job, params);
    return (fwr_h264_footprint){.max_gops = (int)FWR_DIV_UP(frames, gop),
                                .first_bytes = (size_t)(gop + EXTRA_SLOTS) *
                                               fwr_h264_slot_size_of(&job).device,
                                .further_bytes = (size_t)gop * fwr_h264_slot_size_of(&job).device};
}

static fwr_status upload_tables(fwr_h264_encoder *e) {
    fwr_h264_tables *tables = malloc(sizeof *tables);

    if (!tables)
        return fwr_out_of_memory();
    fwr_h264_tables_init(tables);

    const fwr_status status =
        fwr_device_upload(e->dispatcher.device, tables, sizeof *tables, &e->tables);
    free(tables);
    return status;
}

static fwr_status create_slots(fwr_h264_encoder *e) {
    fwr_device *device = e->dispatcher.device;
    fwr_h264_job job;

    fwr_h264_job_init(&job, &e->params);
    job.tables = e->tables;

    const fwr_h264_slot_size size = fwr_h264_slot_size_of(&job);
    const size_t count = (size_t)e->size;
    FWR_TRY(device->uncached_ops->alloc(device, FWR_MEMORY_DEVICE, count * size.device,
                                        &e->device_memory));
    /* Kernels read whole words, and so bytes that they never use or write. */
    FWR_TRY(device->ops->clear(device, e->device_memory, count * size.device));
    FWR_TRY(device->ops->alloc(device, FWR_MEMORY_HOST, count * size.host, &e->host_memory));
    for (size_t i = 0; i < count; i++)
        FWR_TRY(fwr_h264_slot_create(&e->frames[i].slot, &e->dispatcher, &job,
                                     (char *)e->device_memory + i * size.device,
                                     (char *)e->host_memory + i * size.host));
    return FWR_OK;
}

fwr_status fwr_h264_encoder_create(fwr_device *device, const fwr_h264_params *params, int gops,
                                   fwr_h264_encoder **result) {
    fwr_h264_encoder *e = *result = calloc(1, sizeof *e);
    const int size = gops * (params->b_frames + 1) + EXTRA_SLOTS;

    if (!e)
        return fwr_out_of_memory();
    e->params = *params;
    e->dispatcher.device = device;
    e->frames = calloc((size_t)size, sizeof *e->frames);
    e->coding_order = calloc((size_t)size, sizeof(frame *));
    if (!e->frames || !e->coding_order)
        return fwr_out_of_memory();
    e->size = size;

    fwr_h264_rate_init(&e->rate_control, params);
    FWR_TRY(fwr_h264_dispatcher_load(&e->dispatcher));
    FWR_TRY(upload_tables(e));
    if (fwr_device_is_cuda(device)) {
        FWR_TRY(device->ops->stream_create(device, true, &e->analysis));
        for (int i = 0; i < STREAMS; i++)
            FWR_TRY(device->ops->stream_create(device, false, &e->streams[i]));
    }
    return create_slots(e);
}

static frame *frame_at(const fwr_h264_encoder *e, int64_t number) {
    return &e->frames[number % e->size];
}

static frame *picture_at(const fwr_h264_encoder *e, int64_t picture) {
    return e->coding_order[picture % e->size];
}

static fwr_status wait_for_submitted(fwr_h264_encoder *e) {
    for (int64_t i = e->collected; i < e->submitted; i++)
        FWR_TRY(fwr_h264_slot_wait(&picture_at(e, i)->slot, picture_at(e, i)->slot.coded));
    return FWR_OK;
}

void fwr_h264_encoder_destroy(fwr_h264_encoder *e) {
    if (!e)
        return;

    /* Freeing device memory waits for the kernels that may still use it. */
    fwr_device *device = e->dispatcher.device;
    device->uncached_ops->free(device, FWR_MEMORY_DEVICE, e->device_memory);
    device->ops->free(device, FWR_MEMORY_HOST, e->host_memory);
    for (int i = 0; i < e->size; i++)
        fwr_h264_slot_destroy(&e->frames[i].slot);
    for (int i = 0; i < STREAMS && e->streams[i]; i++)
        device->ops->stream_destroy(device, e->streams[i]);
    if (e->analysis)
        device->ops->stream_destroy(device, e->analysis);
    device->ops->free(device, FWR_MEMORY_DEVICE, e->tables);
    fwr_h264_dispatcher_unload(&e->dispatcher);
    fwr_bytes_free(&e->packet);
    fwr_bytes_free(&e->pages);
    free(e->frames);
    free(e->coding_order);
    free(e);
}

/* Gives a frame the next place in coding order. A reference that it does not have is NULL. */
static void plan(fwr_h264_encoder *e, frame *f, frame *before, frame *after, bool is_reference) {
    if (!before) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): frame_at() never gives NULL
        e->last_idr = f->number;
        e->frame_num = 0;
        e->idr_pic_id = !e->idr_pic_id;
    }
    f->header = (fwr_h264_picture_header){.type = after    ? FWR_H264_B
                                                  : before ? FWR_H264_P
                                                           : FWR_H264_I,
                                          .is_reference = is_reference,
                                          .frame_num = e->frame_num,
                                          .order = (int)(f->number - e->last_idr),
                                          .idr_pic_id = e->idr_pic_id,
                                          .reference_distance =
                                              before ? e->frame_num - before->header.frame_num : 0};
    e->frame_num += is_reference;
    f->last_use = e->planned;
    for (int list = 0; list < 2; list++) {
        frame *reference = list ? after : before;

        f->references[list] = reference ? &reference->slot : NULL;
        if (reference)
            reference->last_use = e->planned;
    }
    e->coding_order[e->planned++ % e->size] = f;
}

/* Plans the frames before `end`: the last as a P picture, then the middle one as a B picture that
 * the others refer to. */
static void plan_gop(fwr_h264_encoder *e, int64_t end) {
    const int64_t first = e->planned;

    if (end == first)
        return;

    frame *before = frame_at(e, first - 1), *after = frame_at(e, end - 1);
    const bool pyramid = end - first > 2;
    frame *middle = frame_at(e, (first - 1 + end - 1) / 2);

    plan(e, after, before, NULL, true);
    if (pyramid)
        plan(e, middle, before, after, true);
    for (int64_t number = first; number < end - 1; number++) {
        if (!pyramid)
            plan(e, frame_at(e, number), before, after, false);
        else if (number < middle->number)
            plan(e, frame_at(e, number), before, middle, false);
        else if (number > middle->number)
            plan(e, frame_at(e, number), middle, after, false);
    }
}

static bool begins_scene(fwr_h264_encoder *e, const frame *f) {
    const fwr_h264_complexity c = f->complexity;
    const bool cut = f->number > 1 && 100 * c.inter > CUT_OF_INTRA * c.intra &&
                     100 * c.inter > CUT_OF_RECENT * e->recent_inter;

    /* A repeated frame says nothing of the motion. */
    if (8 * c.inter > e->recent_inter)
        e->recent_inter = c.inter;
    else
        e->recent_inter -= e->recent_inter / 8;
    return cut;
}

/* In such motion the far references of B frames cost more than those frames save. */
static bool moves_fast(const fwr_h264_encoder *e, const frame *f) {
    const int limit = FWR_MAX(FAST_MOTION, e->params.width / 100);

    return f->complexity.motion > (uint64_t)limit * (uint64_t)match_count(&f->slot.job, 0);
}

static fwr_status plan_analysed(fwr_h264_encoder *e, int64_t end) {
    for (; e->analysed < end; e->analysed++) {
        frame *f = frame_at(e, e->analysed);

        FWR_TRY(fwr_h264_slot_wait(&f->slot, f->slot.analysed));
        f->complexity = *f->slot.job.complexity;
        if (begins_scene(e, f) || f->keyframe || f->number == 0 ||
            f->number - e->last_idr >= e->params.gop_size) {
            plan_gop(e, f->number);
            plan(e, f, NULL, NULL, true);
        } else if (f->number - e->planned == e->params.b_frames || moves_fast(e, f)) {
            plan_gop(e, f->number + 1);
        }
    }
    return FWR_OK;
}

static fwr_h264_layer layer_of(const fwr_h264_picture_header *header) {
    if (header->type == FWR_H264_B)
        return header->is_reference ? FWR_H264_LAYER_REFERENCE_B : FWR_H264_LAYER_B;
    return header->type == FWR_H264_I ? FWR_H264_LAYER_I : FWR_H264_LAYER_P;
}

/* The pictures that go on the next stream: the rest of a GOP, as far as one launch takes them. */
static int64_t end_of_batch(const fwr_h264_encoder *e) {
    int64_t end = e->submitted + 1;

    while (end < FWR_MIN(e->planned, e->submitted + FWR_H264_MAX_JOBS) &&
           picture_at(e, end)->header.type == FWR_H264_B &&
           fwr_h264_rate_needs(&e->rate_control, end) <= e->submitted)
        end++;
    return end;
}

/* Entropy coding takes long and leaves most of the GPU idle, so a batch's pictures share a launch.
 */
static fwr_status submit_planned(fwr_h264_encoder *e) {
    while (e->submitted < e->planned) {
        const int64_t end = end_of_batch(e);
        fwr_h264_slot *batch[FWR_H264_MAX_JOBS];
        int count = 0;

        if (fwr_h264_rate_needs(&e->rate_control, end - 1) > e->collected)
            break;

        fwr_stream *stream = e->streams[e->batches++ % STREAMS];
        for (int64_t picture = e->submitted; picture < end; picture++) {
            frame *f = picture_at(e, picture);

            f->header.qp = fwr_h264_rate_choose(&e->rate_control, picture, layer_of(&f->header),
                                                f->complexity);
            FWR_TRY(fwr_h264_slot_submit(&f->slot, stream, &f->header, f->references,
                                         f->header.is_reference || e->params.deblock_all));
            batch[count++] = &f->slot;
        }
        FWR_TRY(fwr_h264_slots_entropy_code(batch, count));
        e->submitted = end;
    }
    return FWR_OK;
}

static fwr_image nv12_image(const fwr_h264_encoder *e, uint8_t *luma, int luma_stride,
                            uint8_t *chroma) {
    return (fwr_image){.width = e->params.width,
                       .height = e->params.height,
                       .format = FWR_NV12,
                       .data = {luma, chroma},
                       .stride = {luma_stride, FWR_ROUND_UP(e->params.width, 16)}};
}

fwr_status fwr_h264_encoder_send(fwr_h264_encoder *e, const fwr_image *image, bool keyframe) {
    frame *f = frame_at(e, e->sent);
    const fwr_h264_slot *previous = &frame_at(e, FWR_MAX(e->sent - 1, 0))->slot;
    const fwr_h264_job *last = &previous->job;
    const fwr_image repeated =
        nv12_image(e, source_luma(last, 0, 0), coded_width(last), source_chroma(last, 0, 0));

    f->number = e->sent;
    f->keyframe = keyframe;
    FWR_TRY(fwr_h264_slot_analyse(&f->slot, e->analysis, image ? image : &repeated, previous));
    e->sent++;
    FWR_TRY(plan_analysed(e, e->sent - !e->params.low_delay));
    return submit_planned(e);
}

fwr_status fwr_h264_encoder_flush(fwr_h264_encoder *e) {
    e->flushed = true;
    FWR_TRY(plan_analysed(e, e->sent));
    plan_gop(e, e->sent);
    return submit_planned(e);
}

static bool must_collect(const fwr_h264_encoder *e) {
    return e->flushed || e->params.low_delay ||
           (e->sent >= e->size && frame_at(e, e->sent)->last_use >= e->collected);
}

/* Gives `packet` the next picture, coding it and those after it again until its size is accepted.
 */
static fwr_status collect(fwr_h264_encoder *e, frame *f) {
    for (;;) {
        e->packet.size = 0;
        if (f->header.type == FWR_H264_I && e->params.repeat_headers)
            fwr_h264_write_parameter_sets(&e->packet, &e->params);
        FWR_TRY(fwr_h264_slot_collect(&f->slot, &f->header, &e->pages, &e->packet));
        if (fwr_h264_rate_accept(&e->rate_control, e->collected, 8 * (int64_t)e->packet.size))
            return FWR_OK;

        FWR_TRY(wait_for_submitted(e));
        e->submitted = e->collected;
        FWR_TRY(submit_planned(e));
    }
}

fwr_status fwr_h264_encoder_receive(fwr_h264_encoder *e, fwr_h264_packet *packet) {
    if (e->collected == e->submitted)
        return FWR_END;

    frame *f = picture_at(e, e->collected);
    const fwr_status ready = must_collect(e) ? FWR_OK : fwr_h264_slot_poll(&f->slot, f->slot.coded);
    FWR_TRY(ready == FWR_TIMEOUT ? FWR_END : ready);
    FWR_TRY(collect(e, f));

    const fwr_h264_job *job = &f->slot.job;
    *packet = (fwr_h264_packet){
        .data = (const uint8_t *)e->packet.data,
        .size = e->packet.size,
        .pts = f->number,
        .dts = e->collected++ - fwr_h264_reorder_frames(&e->params),
        .keyframe = f->header.type == FWR_H264_I,
        .reconstruction = nv12_image(e, job->current.luma, job->stride, job->current.chroma)};
    return submit_planned(e);
}
