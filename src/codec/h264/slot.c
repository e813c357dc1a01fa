/* Lays out a picture's memory, and queues its kernels. */
#include "codec/h264/slot.h"

#include "codec/h264/geometry.h"

#include <math.h>
#include <string.h>

enum {
    /* Direct3D's decoders, as FFmpeg drives them, take no more slices than this. */
    MAX_SLICES = 32,
    STRIP_WIDTH = 24 /* macroblocks; see mode_decision.h */
};

/* A slice's entropy coding runs on one block of threads, so it should have about this many
 * macroblocks. Fewer would cost bits. No type has more slices than I. */
static const int slice_macroblocks[] = {
    [FWR_H264_P] = 960, [FWR_H264_B] = 1920, [FWR_H264_I] = 960};

/* Fitted for BD-rate; see docs/h264.md. `lambda` is that at QP 12. */
static const fwr_h264_tuning tunings[] = {
    [FWR_H264_P] = {.lambda = 16,
                    .intra_rate = 400,
                    .skip_rate = 64,
                    .level_lambda = 65,
                    .rounding = {26, 28}},
    [FWR_H264_B] = {.lambda = 16,
                    .intra_rate = 720,
                    .skip_rate = 64,
                    .level_lambda = 110,
                    .rounding = {24, 26}},
    [FWR_H264_I] = {.lambda = 16, .level_lambda = 40, .rounding = {25, 27}},
};

void fwr_h264_job_init(fwr_h264_job *job, const fwr_h264_params *params) {
    *job = (fwr_h264_job){.mb_width = FWR_DIV_UP(params->width, 16),
                          .mb_height = FWR_DIV_UP(params->height, 16)};
    job->stride = coded_width(job) + 2 * FWR_H264_MARGIN;
    job->plane_size = job->stride * (coded_height(job) + 2 * FWR_H264_MARGIN);
    job->strip_width = STRIP_WIDTH;
    job->max_mv_y = fwr_h264_level_for(params, fwr_h264_reference_frames(params))->max_vmv_r;
}

static int slice_rows_for(const fwr_h264_job *job, fwr_h264_slice_type type) {
    const int rows = FWR_MAX(FWR_DIV_UP(job->mb_height, MAX_SLICES),
                             FWR_DIV_UP(slice_macroblocks[type], job->mb_width));

    return FWR_DIV_UP(job->mb_height,
                      FWR_DIV_UP(job->mb_height, FWR_MIN(rows, FWR_H264_MAX_SLICE_ROWS)));
}

/* Hands out parts of one block. With no block it only counts. */
typedef struct layout {
    uint8_t *block;
    size_t size;
} layout;

static void *take(layout *l, size_t count, size_t size) {
    const size_t at = l->size;

    l->size += FWR_ROUND_UP(count * size, FWR_PLANE_ALIGN);
    return l->block ? l->block + at : NULL;
}

static void lay_out(fwr_h264_job *job, layout *device, layout *host) {
    const size_t macroblocks = (size_t)macroblock_count(job),
                 slices = (size_t)FWR_DIV_UP(job->mb_height, slice_rows_for(job, FWR_H264_I));
    fwr_h264_picture *picture = &job->current;

    picture->source = take(device, macroblocks, 384);
    for (int level = 0; level < 2; level++) {
        const fwr_h264_extent size = downscaled_size(job, level);

        picture->downscaled[level] = take(device, (size_t)size.width, (size_t)size.height);
        job->matches[level] =
            take(device, 2 * (size_t)match_count(job, level), sizeof(fwr_h264_match));
    }
    picture->luma = take(device, 4, (size_t)job->plane_size);
    if (picture->luma)
        picture->luma += FWR_H264_MARGIN * (job->stride + 1);
    picture->chroma = take(device, macroblocks, 128);
    picture->macroblocks = take(device, macroblocks, sizeof *picture->macroblocks);
    job->estimates = take(device, macroblocks, sizeof *job->estimates);
    job->residuals = take(device, macroblocks, sizeof *job->residuals);
    job->bin_counts = take(device, FWR_H264_SEGMENTS * macroblocks, sizeof *job->bin_counts);
    job->bin_offsets =
        take(device, FWR_H264_SEGMENTS * macroblocks + slices, sizeof *job->bin_offsets);
    job->batches = take(device, slices, sizeof *job->batches);

    job->complexity = take(host, 1, sizeof *job->complexity);
    job->slice_sizes = take(host, slices, sizeof *job->slice_sizes);
    job->bitstream = take(host, macroblocks, FWR_H264_PAGE_BYTES);
}

fwr_h264_slot_size fwr_h264_slot_size_of(const fwr_h264_job *job) {
    fwr_h264_job counted = *job;
    layout device = {0}, host = {0};

    lay_out(&counted, &device, &host);
    return (fwr_h264_slot_size){device.size, host.size};
}

fwr_status fwr_h264_slot_create(fwr_h264_slot *slot, const fwr_h264_dispatcher *dispatcher,
                                const fwr_h264_job *job, void *on_device, void *on_host) {
    fwr_device *device = dispatcher->device;

    slot->dispatcher = dispatcher;
    slot->job = *job;
    lay_out(&slot->job, &(layout){on_device, 0}, &(layout){on_host, 0});
    memset(on_host, 0, (size_t)(slot->job.bitstream - (uint8_t *)on_host));
    if (!fwr_device_is_cuda(device))
        return FWR_OK;

    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_SLEEPING, &slot->analysed));
    FWR_TRY(device->ops->fence_create(device, FWR_FENCE_POLLED, &slot->reconstructed));
    return device->ops->fence_create(device, FWR_FENCE_SLEEPING, &slot->coded);
}

void fwr_h264_slot_destroy(fwr_h264_slot *slot) {
    if (!slot->analysed)
        return;

    fwr_device *device = slot->dispatcher->device;
    device->ops->fence_destroy(device, slot->analysed);
    device->ops->fence_destroy(device, slot->reconstructed);
    device->ops->fence_destroy(device, slot->coded);
}

static fwr_status record(const fwr_h264_slot *slot, fwr_fence *fence, fwr_stream *stream) {
    fwr_device *device = slot->dispatcher->device;

    return fence ? device->ops->fence_record(device, fence, stream) : FWR_OK;
}

fwr_status fwr_h264_slot_poll(const fwr_h264_slot *slot, fwr_fence *fence) {
    return fence ? slot->dispatcher->device->ops->fence_poll(slot->dispatcher->device, fence)
                 : FWR_OK;
}

fwr_status fwr_h264_slot_wait(const fwr_h264_slot *slot, fwr_fence *fence) {
    return fence ? slot->dispatcher->device->ops->fence_wait(slot->dispatcher->device, fence)
                 : FWR_OK;
}

static fwr_status match(const fwr_h264_slot *slot, fwr_stream *stream) {
    const fwr_h264_job *job = &slot->job;

    FWR_TRY(fwr_h264_dispatch(slot->dispatcher, stream, FWR_H264_match_sixteenth, job,
                              list_count(job) * match_count(job, 1)));
    return fwr_h264_dispatch(slot->dispatcher, stream, FWR_H264_match_quarter, job,
                             list_count(job) * match_count(job, 0));
}

fwr_status fwr_h264_slot_analyse(fwr_h264_slot *slot, fwr_stream *stream, const fwr_image *image,
                                 const fwr_h264_slot *previous) {
    const fwr_h264_dispatcher *d = slot->dispatcher;
    fwr_h264_job *job = &slot->job;
    const fwr_h264_extent small = downscaled_size(job, 1);

    job->type = FWR_H264_P;
    job->reference[0] = previous->job.current;
    job->input_width = image->width;
    job->input_height = image->height;
    for (int plane = 0; plane < 2; plane++) {
        job->input[plane] = image->data[plane];
        job->input_stride[plane] = (ptrdiff_t)image->stride[plane];
    }
    FWR_TRY(fwr_h264_dispatch(d, stream, FWR_H264_import_frame, job, 16 * macroblock_count(job)));
    FWR_TRY(fwr_h264_dispatch(d, stream, FWR_H264_downscale, job, small.width * small.height));
    FWR_TRY(match(slot, stream));
    FWR_TRY(fwr_h264_dispatch(d, stream, FWR_H264_sum_complexity, job, 1));
    return record(slot, slot->analysed, stream);
}

static fwr_status run(const fwr_h264_slot *slot, fwr_h264_kernel kernel, int count) {
    return fwr_h264_dispatch(slot->dispatcher, slot->stream, kernel, &slot->job, count);
}

/* The search on downscaled sources needs no reconstruction, so it goes before the wait for them. */
static fwr_status code_inter_macroblocks(fwr_h264_slot *slot, fwr_h264_slot *const references[2]) {
    fwr_device *device = slot->dispatcher->device;
    fwr_h264_job *job = &slot->job;

    for (int list = 0; list < list_count(job); list++)
        job->reference[list] = references[list]->job.current;
    FWR_TRY(match(slot, slot->stream));
    for (int list = 0; slot->stream && list < list_count(job); list++)
        FWR_TRY(
            device->ops->stream_wait_fence(device, slot->stream, references[list]->reconstructed));
    FWR_TRY(run(slot, FWR_H264_search_motion, macroblock_count(job)));
    FWR_TRY(run(slot, FWR_H264_decide_modes, slice_count(job) * strip_count(job)));
    FWR_TRY(run(slot, FWR_H264_derive_mvd, macroblock_count(job)));
    return run(slot, FWR_H264_code_inter, macroblock_count(job));
}

fwr_status fwr_h264_slots_entropy_code(fwr_h264_slot *const *slots, int count) {
    fwr_h264_work work = {0};

    for (int i = 0; i < count; i++) {
        work.jobs[i] = slots[i]->job;
        work.counts[i] = slice_count(&slots[i]->job);
    }
    FWR_TRY(fwr_h264_dispatch_all(slots[0]->dispatcher, slots[0]->stream, FWR_H264_encode_slice,
                                  &work, count));
    for (int i = 0; i < count; i++)
        FWR_TRY(record(slots[i], slots[i]->coded, slots[0]->stream));
    return FWR_OK;
}

fwr_status fwr_h264_slot_submit(fwr_h264_slot *slot, fwr_stream *stream,
                                const fwr_h264_picture_header *header,
                                fwr_h264_slot *const references[2], bool deblock) {
    fwr_h264_job *job = &slot->job;

    slot->stream = stream;
    job->page = 0;
    job->type = header->type;
    job->qp = FWR_MIN(header->qp, FWR_H264_MAX_QP);
    job->chroma_qp = fwr_h264_chroma_qp(job->qp + FWR_H264_CHROMA_QP_OFFSET);
    job->slice_rows = slice_rows_for(job, header->type);
    job->tuning = tunings[header->type];
    job->tuning.lambda = (int)lround(job->tuning.lambda * exp2((header->qp - 12) / 6.0));
    job->tuning.level_lambda =
        (int)lround(job->tuning.level_lambda * exp2((header->qp - job->qp) / 3.0));

    if (header->type != FWR_H264_I)
        FWR_TRY(code_inter_macroblocks(slot, references));
    FWR_TRY(run(slot, FWR_H264_code_intra, slice_count(job)));
    if (deblock)
        FWR_TRY(run(slot, FWR_H264_deblock, (2 * job->mb_width + 1) * (2 * job->mb_height + 1)));
    if (header->is_reference) {
        FWR_TRY(
            run(slot, FWR_H264_interpolate, job->plane_size / (4 * FWR_H264_INTERPOLATED_ROWS)));
        FWR_TRY(record(slot, slot->reconstructed, slot->stream));
    }
    return run(slot, FWR_H264_count_bins, FWR_H264_SEGMENTS * macroblock_count(job));
}

static int first_macroblock(const fwr_h264_job *job, int slice) {
    return slice * job->slice_rows * job->mb_width;
}

static const uint8_t *page_of(const fwr_h264_job *job, int slice) {
    return job->bitstream + (size_t)first_macroblock(job, slice) * FWR_H264_PAGE_BYTES;
}

static size_t page_size(const fwr_h264_job *job, int slice) {
    return (size_t)rows_of_slice(job, slice) * (size_t)job->mb_width * FWR_H264_PAGE_BYTES;
}

/* Puts the slices together in `to`, one after the other. */
static fwr_status gather_pages(fwr_h264_slot *slot, int pages, uint8_t *to) {
    const fwr_h264_job *job = &slot->job;

    for (int page = 0; page < pages; page++) {
        uint8_t *slice_start = to;

        if (page) {
            slot->job.page = page;
            FWR_TRY(fwr_h264_slots_entropy_code(&slot, 1));
            FWR_TRY(fwr_h264_slot_wait(slot, slot->coded));
        }
        for (int i = 0; i < slice_count(job); slice_start += job->slice_sizes[i++].bytes) {
            const size_t done = (size_t)page * page_size(job, i), size = job->slice_sizes[i].bytes;

            if (done < size)
                memcpy(slice_start + done, page_of(job, i),
                       FWR_MIN(size - done, page_size(job, i)));
        }
    }
    return FWR_OK;
}

fwr_status fwr_h264_slot_collect(fwr_h264_slot *slot, const fwr_h264_picture_header *header,
                                 fwr_bytes *gathered, fwr_bytes *to) {
    const fwr_h264_job *job = &slot->job;
    size_t bytes = 0, pages = 1;
    int64_t bins = 0;

    FWR_TRY(fwr_h264_slot_wait(slot, slot->coded));
    for (int i = 0; i < slice_count(job); i++) {
        bytes += job->slice_sizes[i].bytes;
        bins += job->slice_sizes[i].bins;
        pages = FWR_MAX(pages, FWR_DIV_UP(job->slice_sizes[i].bytes, page_size(job, i)));
    }

    gathered->size = 0;
    uint8_t *next = pages > 1 ? (uint8_t *)fwr_bytes_extend(gathered, bytes) : NULL;
    FWR_TRY(fwr_bytes_status(gathered));
    if (next)
        FWR_TRY(gather_pages(slot, (int)pages, next));

    for (int i = 0; i < slice_count(job); i++) {
        fwr_h264_write_slice(to, header, first_macroblock(job, i), next ? next : page_of(job, i),
                             job->slice_sizes[i].bytes);
        if (next)
            next += job->slice_sizes[i].bytes;
    }
    fwr_h264_write_stuffing(to, macroblock_count(job), bins, (int64_t)bytes);
    return fwr_bytes_status(to);
}
