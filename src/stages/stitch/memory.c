/* Lays the block out twice: to find its size, and to fill it. */
#include "stages/stitch/memory.h"

#include "base/error.h"

#include <string.h>

enum {
    PART_ALIGN = 256
};

/* Hands out the parts of a block in turn; without a block, only adds them up. */
typedef struct packer {
    fwr_device *device;
    char *block;
    size_t used;
    fwr_status status;
} packer;

static void *reserve(packer *p, size_t count, size_t size) {
    void *part = p->block ? p->block + p->used : NULL;

    p->used += FWR_ROUND_UP(count * size, PART_ALIGN);
    return part;
}

static void *pack(packer *p, const void *content, size_t count, size_t size) {
    void *part = reserve(p, count, size);

    if (part && count && p->status == FWR_OK)
        p->status = p->device->ops->write(p->device, part, content, count * size);
    return part;
}

static void pack_constants(packer *p, const fwr_stitch_plan *from, fwr_stitch_plan *to) {
    const fwr_seams *seams = &from->seams;
    const int count = from->rig.lens_count;
    fwr_lens_plan lenses[FWR_RIG_MAX_LENSES];

    for (int i = 0; i < count; i++) {
        lenses[i] = from->lenses[i];
        if (lenses[i].photometry)
            lenses[i].photometry = pack(p, lenses[i].photometry, 1, sizeof(fwr_photometry));
    }
    to->lenses = pack(p, lenses, count, sizeof *lenses);
    to->rig.lenses = pack(p, from->rig.lenses, count, sizeof(fwr_lens_model));
    to->rig.mask_data = pack(p, from->rig.mask_data, from->rig.mask_floats, sizeof(float));
    to->seams.seams = pack(p, seams->seams, seams->count, sizeof *seams->seams);
    to->seams.bins = pack(p, seams->bins, seams->bin_count, sizeof *seams->bins);
    to->seams.links = pack(p, seams->links, seams->link_count, sizeof *seams->links);
}

static void reserve_state(packer *p, fwr_stitch_plan *plan) {
    const size_t bins = (size_t)plan->seams.bin_count, columns = bins * FWR_BIN_COLUMNS;

    plan->state = reserve(p, 1, sizeof *plan->state);
    plan->lens_states = reserve(p, plan->rig.lens_count, sizeof *plan->lens_states);
    plan->seam_fits = reserve(p, plan->seams.count, sizeof *plan->seam_fits);
    plan->patch_fits = reserve(p, 2 * bins / FWR_PATCH_BINS, sizeof *plan->patch_fits);
    plan->bins = reserve(p, bins, sizeof *plan->bins);
    plan->strips = reserve(p, columns, sizeof *plan->strips);
    plan->flows = reserve(p, plan->flow ? columns : 0, sizeof *plan->flows);
}

static void reserve_set(packer *p, fwr_stitch_plan *plan, fwr_mesh *mesh) {
    const size_t tiles = (size_t)plan->tile_count;
    const size_t vertices =
        tiles * FWR_TILE_VERTICES * (size_t)FWR_MIN(plan->rig.lens_count, FWR_MAX_LAYERS);

    if (plan->corrected)
        reserve_state(p, plan);
    mesh->tiles = reserve(p, tiles, sizeof(fwr_tile));
    mesh->vertices = reserve(p, vertices, sizeof(fwr_vertex));
    mesh->tones = reserve(p, plan->corrected ? vertices : 0, sizeof(fwr_tone));
}

static void lay_out(packer *p, const fwr_stitch_plan *plan, int sets, fwr_stitch_memory *to) {
    const size_t columns = (size_t)plan->seams.bin_count * FWR_BIN_COLUMNS;

    memcpy(&to->plan, plan, sizeof *plan);
    pack_constants(p, plan, &to->plan);

    const size_t start = p->used;
    to->plan.costs = reserve(p, plan->flow ? columns : 0, sizeof *plan->costs);
    to->first_set = p->used;
    reserve_set(p, &to->plan, &(fwr_mesh){0});
    to->sets = sets;
    to->set_bytes = p->used - to->first_set;
    p->used = to->first_set + (size_t)sets * to->set_bytes;
    if (p->block && p->status == FWR_OK && plan->corrected)
        p->status = p->device->ops->clear(p->device, p->block + start, p->used - start);
}

size_t fwr_stitch_memory_size(const fwr_stitch_plan *plan, int sets) {
    packer counter = {0};
    fwr_stitch_memory memory;

    lay_out(&counter, plan, sets, &memory);
    return counter.used;
}

fwr_status fwr_stitch_memory_create(fwr_device *device, const fwr_stitch_plan *plan, int sets,
                                    fwr_stitch_memory *memory) {
    FWR_TRY(device->ops->alloc(device, FWR_MEMORY_DEVICE, fwr_stitch_memory_size(plan, sets),
                               &memory->block));

    packer p = {.device = device, .block = memory->block};
    lay_out(&p, plan, sets, memory);
    return p.status;
}

void fwr_stitch_memory_bind(const fwr_stitch_memory *memory, int set, fwr_stitch_args *args) {
    packer p = {.block = memory->block};

    memcpy(&args->plan, &memory->plan, sizeof args->plan);
    p.used = memory->first_set + (size_t)set * memory->set_bytes;
    reserve_set(&p, &args->plan, &args->mesh);
    args->plan.before = (ptrdiff_t)memory->set_bytes * (set ? -1 : memory->sets - 1);
}
