/* Pins the caller's buffers, once.
 *
 * The driver pins whole pages, refuses a range that shares a page with another, and needs each copy
 * to lie within one range. Separately allocated planes may share a page, so such ranges are
 * merged. */
#include "pipeline/build/pins.h"

#include "base/os/sysinfo.h"
#include "pipeline/run/pipeline.h"

#include <stdlib.h>

typedef struct range {
    uintptr_t start, end;
} range;

static int by_start(const void *a, const void *b) {
    const range *x = a, *y = b;

    return (x->start > y->start) - (x->start < y->start);
}

static size_t list_ranges(const fwr_pipeline *p, range *ranges) {
    size_t count = 0;

    for (int i = 0; i < p->port_count; i++) {
        const fwr_pool *pool = &p->ports[i]->pool;

        for (int slot = 0; slot < p->ports[i]->buffer_count; slot++) {
            const fwr_image *image = &pool->frames[slot].image;

            for (int plane = 0; plane < fwr_layout_of(pool->format.pixel)->planes; plane++) {
                const uintptr_t start = (uintptr_t)image->data[plane];
                const size_t rows = (size_t)fwr_plane_height(&pool->format, plane);

                ranges[count++] = (range){start, start + (rows - 1) * (size_t)image->stride[plane] +
                                                     fwr_plane_row_bytes(&pool->format, plane)};
            }
        }
    }
    return count;
}

static fwr_status pin_ranges(fwr_pipeline *p, range *ranges, size_t count) {
    const size_t page = fwr_host_page_size();

    qsort(ranges, count, sizeof *ranges, by_start);

    for (size_t i = 0; i < count;) {
        range merged = ranges[i];
        bool pinned;

        for (i++; i < count && ranges[i].start / page <= merged.end / page; i++) {
            if (ranges[i].end > merged.end)
                merged.end = ranges[i].end;
        }
        FWR_TRY(p->device->ops->pin(p->device, (void *)merged.start, merged.end - merged.start,
                                    &pinned));
        if (pinned)
            p->pinned[p->pinned_count++] = (void *)merged.start;
    }
    return FWR_OK;
}

fwr_status fwr_pipeline_pin_buffers(fwr_pipeline *p) {
    size_t capacity = 0;

    for (int i = 0; i < p->port_count; i++)
        capacity += (size_t)p->ports[i]->buffer_count * FWR_MAX_PLANES;
    if (capacity == 0 || !fwr_device_is_cuda(p->device))
        return FWR_OK;

    range *ranges = calloc(capacity, sizeof *ranges);
    p->pinned = calloc(capacity, sizeof(void *));

    const fwr_status status =
        ranges && p->pinned ? pin_ranges(p, ranges, list_ranges(p, ranges)) : fwr_out_of_memory();
    free(ranges);
    return status;
}

void fwr_pipeline_unpin_buffers(fwr_pipeline *p) {
    for (int i = 0; i < p->pinned_count; i++)
        p->device->ops->unpin(p->device, p->pinned[i]);
    free(p->pinned);
}
