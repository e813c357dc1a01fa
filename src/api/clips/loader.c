/* The public functions of <frameweir/clips.h>, and the threads that load a clip each. */
#include "api/clips/loader.h"

#include "api/clips/frame_writer.h"
#include "api/clips/queue.h"
#include "base/arith.h"
#include "base/log.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "base/params.h"
#include "stages/deinterlace/deinterlace.h"

#include <stdlib.h>

enum {
    MAX_COUNT = 1 << 16, /* of a clip's frames, a batch's clips, and prefetched batches */
    MAX_DECODERS = 1024,
    /* Clips differ in length and leave in order, so a thread needs room to run ahead. */
    PREFETCHED_CLIPS_PER_DECODER = 3,
};

typedef struct worker {
    fwr_clip_loader *loader;
    fwr_thread thread;
    fwr_frame_writer writer;
    fwr_clip_reader *reader; /* under the loader's lock; NULL between clips */
} worker;

struct fwr_clip_loader {
    fwr_device *device;
    fwr_clip_loader_params params; /* complete; its `tensor` is the copy below */
    fwr_tensor_params tensor;
    fwr_tensor_writer kernel;
    fwr_clip_queue *queue;
    atomic_bool fallback_logged;
    atomic_llong packets;

    fwr_mutex lock;
    bool interrupted;
    worker workers[]; /* `max_decoders` */
};

static fwr_status write_frames(worker *w, fwr_clip_reader *reader, const fwr_clip_work *work) {
    fwr_clip_loader *loader = w->loader;
    fwr_clip_request *r = work->request;
    const size_t frame_bytes = fwr_tensor_bytes(&loader->tensor);
    fwr_clip_frame frame;

    for (int i = 0; i < r->count; i++) {
        if (!i || r->frames[i] != r->frames[i - 1])
            FWR_TRY(fwr_clip_reader_read(reader, r->frames[i], &frame));
        if (frame.fallback_reason[0] && !atomic_exchange(&loader->fallback_logged, true))
            fwr_notice(&loader->params.log,
                       "decoding %s, and any like it, in software, not on NVDEC: %s",
                       fwr_clip_reader_name(reader), frame.fallback_reason);

        r->seconds[r->places[i]] = frame.seconds;
        FWR_TRY(fwr_frame_writer_write(&w->writer, &frame, &r->crop,
                                       work->to + (size_t)r->places[i] * frame_bytes, &r->width,
                                       &r->height));
    }
    return FWR_OK;
}

static void set_reader(worker *w, fwr_clip_reader *reader) {
    fwr_lock(&w->loader->lock);
    w->reader = reader;
    if (reader && w->loader->interrupted)
        fwr_clip_reader_interrupt(reader);
    fwr_unlock(&w->loader->lock);
}

static void fail_clip(const fwr_clip_loader *loader, const fwr_clip_work *work, fwr_status status) {
    fwr_clip_request_fail(work->request, status);
    loader->device->ops->clear(loader->device, work->to,
                               (size_t)work->request->count * fwr_tensor_bytes(&loader->tensor));
}

static void load(worker *w, const fwr_clip_work *work) {
    fwr_clip_loader *loader = w->loader;
    const fwr_clip_request *r = work->request;
    const fwr_decoder_params input = {
        .url = r->url, .bytes = r->bytes, .software = loader->params.software};
    fwr_clip_reader *reader =
        fwr_clip_reader_create(&(fwr_clip_reader_params){.device = loader->device,
                                                         .input = &input,
                                                         .frames = r->frames,
                                                         .frame_count = r->count,
                                                         .deinterlace = fwr_deinterlace_image,
                                                         .log = &loader->params.log});
    if (!reader) {
        fail_clip(loader, work, fwr_out_of_memory());
        return;
    }

    set_reader(w, reader);
    const fwr_status status = write_frames(w, reader, work);
    set_reader(w, NULL);

    if (status != FWR_OK)
        fail_clip(loader, work, status);
    atomic_fetch_add(&loader->packets, fwr_clip_reader_packets(reader));
    fwr_clip_reader_destroy(reader);
}

static void *run_worker(void *argument) {
    worker *w = argument;
    fwr_device *device = w->loader->device;

    /* This only saves each call a switch of context, so its failure does not matter. */
    device->ops->bind_thread(device);
    for (fwr_clip_work work; fwr_clip_queue_take(w->loader->queue, &work);) {
        load(w, &work);
        fwr_clip_queue_finish(&work);
    }
    return NULL;
}

static fwr_status read_params(fwr_device *device, const fwr_clip_loader_params *given,
                              fwr_clip_loader_params *p, fwr_tensor_params *tensor) {
    FWR_TRY(FWR_READ_PARAMS(p, given));
    FWR_TRY(FWR_CHECK_RESERVED(p->reserved));
    FWR_TRY(fwr_tensor_params_read(tensor, p->tensor));
    if (!tensor->width || !tensor->height || tensor->update)
        return fwr_fail(FWR_ERR_USAGE, "a clip loader's .tensor needs a width and a height, and "
                                       "takes no .update; give each clip its .crop");
    if ((unsigned)p->frames > MAX_COUNT || (unsigned)p->batch > MAX_COUNT ||
        (unsigned)p->prefetch > MAX_COUNT || (unsigned)p->max_decoders > MAX_DECODERS)
        return fwr_fail(FWR_ERR_USAGE,
                        "a clip loader's .frames, .batch and .prefetch are 1 to %d, and its "
                        ".max_decoders 1 to %d",
                        MAX_COUNT, MAX_DECODERS);

    p->frames = FWR_MAX(p->frames, 1);
    p->batch = FWR_MAX(p->batch, 1);
    if (!p->max_decoders)
        p->max_decoders = fwr_clip_readers_wanted(device, p->software);
    if (!p->prefetch)
        p->prefetch =
            FWR_MAX(FWR_DIV_UP(PREFETCHED_CLIPS_PER_DECODER * p->max_decoders, p->batch), 2);
    if (!p->log.write)
        p->log = device->log;
    return FWR_OK;
}

static fwr_status start(fwr_clip_loader *loader) {
    FWR_TRY(fwr_clip_queue_create(loader->device, &loader->params, &loader->queue));
    FWR_TRY(fwr_tensor_writer_open(&loader->kernel, loader->device));

    for (int i = 0; i < loader->params.max_decoders; i++) {
        worker *w = &loader->workers[i];

        w->loader = loader;
        FWR_TRY(fwr_frame_writer_open(&w->writer, &loader->kernel, &loader->tensor));
        FWR_TRY(fwr_thread_start(&w->thread, "fwr-clips", run_worker, w));
    }
    return FWR_OK;
}

fwr_status fwr_clip_loader_create(fwr_device *device, const fwr_clip_loader_params *given,
                                  fwr_clip_loader **result) {
    fwr_clip_loader_params params;
    fwr_tensor_params tensor;

    if (!device || !result)
        return fwr_fail(FWR_ERR_USAGE,
                        "a clip loader needs a device, and a pointer for the result");
    *result = NULL;
    FWR_TRY(fwr_device_check_process(device));
    FWR_TRY(read_params(device, given, &params, &tensor));

    fwr_clip_loader *loader =
        calloc(1, sizeof *loader + (size_t)params.max_decoders * sizeof(worker));
    if (!loader)
        return fwr_out_of_memory();
    loader->device = device;
    loader->tensor = tensor;
    loader->params = params;
    loader->params.tensor = &loader->tensor;
    fwr_mutex_init(&loader->lock);

    const fwr_status status = start(loader);
    if (status == FWR_OK)
        *result = loader;
    else
        fwr_clip_loader_destroy(loader);
    return status;
}

void fwr_clip_loader_destroy(fwr_clip_loader *loader) {
    if (!loader || fwr_device_is_inherited(loader->device))
        return;
    if (loader->queue)
        fwr_clip_queue_stop(loader->queue);

    fwr_lock(&loader->lock);
    loader->interrupted = true;
    for (int i = 0; i < loader->params.max_decoders; i++) {
        if (loader->workers[i].reader)
            fwr_clip_reader_interrupt(loader->workers[i].reader);
    }
    fwr_unlock(&loader->lock);

    for (int i = 0; i < loader->params.max_decoders; i++) {
        fwr_thread_join(&loader->workers[i].thread);
        fwr_frame_writer_close(&loader->workers[i].writer);
    }
    fwr_tensor_writer_close(&loader->kernel);
    fwr_clip_queue_close(loader->queue);
    fwr_mutex_destroy(&loader->lock);
    free(loader);
}

static fwr_status check_loader(const fwr_clip_loader *loader) {
    if (!loader)
        return fwr_fail(FWR_ERR_USAGE,
                        "the loader is NULL; make one with fwr_clip_loader_create()");
    return fwr_device_check_process(loader->device);
}

fwr_status fwr_clip_loader_add(fwr_clip_loader *loader, const fwr_clip *clip, fwr_timeout timeout) {
    fwr_clip_request request;

    FWR_TRY(check_loader(loader));

    fwr_status status = fwr_clip_request_init(&request, clip, &loader->params);
    if (status == FWR_OK)
        status = fwr_clip_queue_add(loader->queue, &request, fwr_deadline(timeout));
    fwr_clip_request_free(&request);
    return status;
}

fwr_status fwr_clip_loader_end(fwr_clip_loader *loader) {
    FWR_TRY(check_loader(loader));
    fwr_clip_queue_end(loader->queue);
    return FWR_OK;
}

fwr_status fwr_clip_loader_pull(fwr_clip_loader *loader, fwr_timeout timeout,
                                fwr_clip_batch **batch) {
    FWR_TRY(check_loader(loader));
    if (!batch)
        return fwr_fail(FWR_ERR_USAGE, "pulling a batch needs a pointer for it");
    *batch = NULL;
    return fwr_clip_queue_pull(loader->queue, fwr_deadline(timeout), batch);
}

int64_t fwr_clip_loader_packets(const fwr_clip_loader *loader) {
    return atomic_load(&loader->packets);
}

fwr_status fwr_clip_batch_tensor(const fwr_clip_batch *batch, fwr_tensor *tensor) {
    if (!batch || !tensor)
        return fwr_fail(FWR_ERR_USAGE, "the batch or the tensor is NULL");
    *tensor = batch->tensor;
    return FWR_OK;
}

fwr_status fwr_clip_batch_result(const fwr_clip_batch *batch, int index, fwr_clip_info *info) {
    if (!batch || index < 0 || index >= batch->count)
        return fwr_fail(FWR_ERR_USAGE, "the batch has %d clips, and so no clip %d",
                        batch ? batch->count : 0, index);
    return fwr_clip_request_result(&batch->clips[index], info);
}

void fwr_clip_batch_release(fwr_clip_batch *batch, void *stream) {
    if (batch)
        fwr_clip_queue_release(batch, stream);
}
