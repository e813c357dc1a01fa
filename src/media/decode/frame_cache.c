/* Decodes into the cache's own pool, and copies from there. */
#include "media/decode/frame_cache.h"

#include "base/arith.h"
#include "frame/copy.h"

enum {
    RANDOM_ACCESS_JUMPS = 3 /* so many in a row are taken for random access */
};

/* The hints of a reader while it fills the cache. */
typedef struct fill_hints {
    const fwr_frame_sync *sync;
    int first, last; /* frames of the index */
    fwr_read_hints outer;
} fill_hints;

fwr_status fwr_frame_cache_open(fwr_frame_cache *c, fwr_device *device, const fwr_pool *output,
                                int frames) {
    const fwr_allocator allocator = fwr_device_allocator(device);

    c->device = device;
    c->last = -1;
    c->numbers = av_malloc_array((size_t)frames, sizeof *c->numbers);
    if (!c->numbers)
        return fwr_out_of_memory();
    for (int i = 0; i < frames; i++)
        c->numbers[i] = -1;

    if (output->memory == FWR_MEMORY_DEVICE && fwr_device_is_cuda(device))
        FWR_TRY(device->ops->stream_create(device, false, &c->stream));
    return fwr_pool_create(&c->pool, &output->format, output->memory, frames, &allocator);
}

void fwr_frame_cache_close(fwr_frame_cache *c) {
    fwr_pool_destroy(&c->pool);
    av_freep(&c->numbers);
    if (c->stream)
        c->device->ops->stream_destroy(c->device, c->stream);
    c->stream = NULL;
}

static bool is_kept(const fwr_frame_cache *c, int64_t number) {
    return c->numbers[number % c->pool.count] == number;
}

static fwr_status keep(fwr_frame_cache *c, fwr_decoder_instance *instance, int64_t number) {
    const int64_t slot = number % c->pool.count;
    fwr_frame *frame = &c->pool.frames[slot];

    if (is_kept(c, number))
        return FWR_OK;
    c->numbers[slot] = -1;
    FWR_TRY(fwr_decoder_instance_read(instance, number, &frame->image));
    fwr_side_data_replace(&frame->side_data, instance->side_data);
    frame->field_order = instance->field_order;
    c->numbers[slot] = number;
    return FWR_OK;
}

/* Without an index, where GOPs begin is unknown, and a pipe cannot go back before `last`. */
static int64_t first_to_keep(const fwr_frame_cache *c, const fwr_source *s, int64_t number) {
    const fwr_index *index = s->timing.index;
    const int64_t earliest = FWR_MAX(number - c->pool.count + 1, 0);

    if (!index)
        return number > c->last ? FWR_MAX(earliest, c->last + 1) : earliest;

    const int frame = fwr_frame_sync_frame(&s->sync, number);
    if (frame < 0 || c->jumps >= RANDOM_ACCESS_JUMPS || number == c->last + 1)
        return number;

    int64_t first = number;
    while (first > earliest &&
           index->frames[fwr_frame_sync_frame(&s->sync, first - 1)].rap == index->frames[frame].rap)
        first--;
    return first;
}

static bool is_wanted(const void *user, int64_t frame_in_range) {
    const fill_hints *h = user;
    const int64_t frame = h->sync->timing->index->first + frame_in_range;

    return (frame >= h->first && frame <= h->last) || !h->outer.is_wanted ||
           h->outer.is_wanted(h->outer.user, frame_in_range);
}

static fwr_status fill(fwr_frame_cache *c, fwr_decoder_instance *instance, int64_t number) {
    const fwr_source *s = instance->source;
    const int64_t first = first_to_keep(c, s, number);
    fwr_read_hints *hints = &instance->reader->hints;
    fill_hints filling = {.sync = &s->sync, .outer = *hints};
    fwr_status status = FWR_OK;

    if (s->timing.index) {
        filling.first = fwr_frame_sync_frame(&s->sync, first);
        filling.last = fwr_frame_sync_frame(&s->sync, number);
        hints->is_wanted = is_wanted;
        hints->user = &filling;
    }
    for (int64_t n = first; status == FWR_OK && n <= number; n++)
        status = keep(c, instance, n);
    *hints = filling.outer;
    return status;
}

static fwr_status copy_out(fwr_frame_cache *c, fwr_decoder_instance *instance,
                           const fwr_frame *frame, fwr_image *image) {
    fwr_image_copy_timestamp(image, &frame->image);
    fwr_side_data_replace(&instance->side_data, frame->side_data);
    instance->field_order = frame->field_order;
    if (c->stream)
        return fwr_frame_copier_copy_on_gpu(&instance->copier, c->stream, image, &frame->image,
                                            FWR_MEMORY_DEVICE);
    fwr_image_copy(c->device->thread_pool, &c->pool.format, image, &frame->image);
    return FWR_OK;
}

fwr_status fwr_frame_cache_read(fwr_frame_cache *c, fwr_decoder_instance *instance, int64_t number,
                                fwr_image *image) {
    if (number < 0)
        return FWR_END;

    const bool is_step = number - 1 <= c->last && number > c->last - c->pool.count;
    c->jumps = is_step || is_kept(c, number) ? 0 : FWR_MIN(c->jumps + 1, RANDOM_ACCESS_JUMPS);

    const fwr_status status = is_kept(c, number) ? FWR_OK : fill(c, instance, number);
    if (status != FWR_OK)
        return status;
    c->last = number;
    return copy_out(c, instance, &c->pool.frames[number % c->pool.count], image);
}
