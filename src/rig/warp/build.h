/* Builds a warp, tile by tile and in any order. For the host and the CUDA kernels.
 *
 * A block builds each tile: a thread block on CUDA, and a single thread on the host. All its
 * threads take the same branches, except that only the first updates the shared state. */
#ifndef FWR_RIG_WARP_BUILD_H
#define FWR_RIG_WARP_BUILD_H

#include "base/block.h"
#include "rig/warp/lens_weight.h"
#include "rig/warp/tile_fit.h"

/* Pixels by which a cubic may miss the model at a probe. */
#define FWR_CUBIC_TOLERANCE 0.05F

typedef struct fwr_warp_args {
    fwr_geometry geometry;
    fwr_warp *warp; /* with a zeroed header */
    uint32_t units; /* that it has room for */
    uint32_t lone;  /* not zero if the warp holds only the tile being built, as its first */
} fwr_warp_args;

/* A lens that the tile may use. Until it is stored, its cubic gives points of the lens's image. */
typedef struct fwr_candidate {
    fwr_layer layer;
    bool fits;
    fwr_sight centre;
    float slack; /* radians by which a sight elsewhere in the tile may differ from that */
} fwr_candidate;

/* What the threads of a block share. The sets have a bit for each candidate. */
typedef struct fwr_tile_work {
    fwr_ray rays[FWR_FIT_PROBES];
    fwr_xy probed[FWR_FIT_PROBES];
    bool drawn[FWR_FIT_PROBES];
    fwr_candidate candidates[FWR_RIG_MAX_LENSES];
    int count;
    bool plain;                    /* one lens has all of the tile, far from its edge */
    unsigned long long used, held; /* shows; shows where it is outside the grid's area */
    unsigned long long gaps;       /* not zero if a sample has no lens */
    bool cramped;
} fwr_tile_work;

/* Zero, and the tile is cramped, if the warp has no room. */
FWR_INLINE uint32_t fwr_warp_claim(const fwr_warp_args *job, fwr_tile_work *work, size_t bytes) {
    const unsigned long long units = FWR_DIV_UP(bytes, FWR_WARP_UNIT);
    const unsigned long long offset =
        fwr_warp_fixed_units(job->lone ? 1 : job->geometry.tile_count) +
        FWR_ATOMIC_ADD(&job->warp->asked, units);

    if (offset + units <= job->units)
        return (uint32_t)offset;
    work->cramped = true;
    return 0;
}

FWR_INLINE void fwr_tile_add_candidate(const fwr_geometry *geometry, fwr_tile_work *work,
                                       int index) {
    const fwr_lens_model *lens = &geometry->lenses[index];
    fwr_candidate *candidate = &work->candidates[work->count++];
    fwr_layer *layer = &candidate->layer;
    const fwr_fit fit = fwr_fit_cubic(work->probed, layer);

    layer->lens = (uint32_t)index;
    layer->next = layer->alphas = layer->places = 0;
    candidate->fits = fit.error <= FWR_CUBIC_TOLERANCE;
    for (int i = 0; i < FWR_FIT_PROBES; i++)
        candidate->fits = candidate->fits && work->drawn[i];
    candidate->centre = fwr_lens_sight(lens, geometry->mask_data, work->drawn[FWR_FIT_CENTRE],
                                       work->probed[FWR_FIT_CENTRE]);

    /* A distance changes no faster than its point moves, but for the shear and the masks' tables.
     */
    const float rate = 1.05F + 2 * (fabsf(lens->shear.x) + fabsf(lens->shear.y));
    const float table = fwr_maxf(lens->excluded.count ? lens->excluded.cell : 0,
                                 lens->included.count ? lens->included.cell : 0);
    candidate->slack = candidate->fits
                           ? (rate * fit.radius + 1.5F * table + fwr_lens_rim(lens)) / lens->focal
                           : 4 * FWR_FAR;
}

/* Makes a candidate of each lens whose horizon the tile reaches into. */
FWR_INLINE void fwr_tile_probe(const fwr_geometry *geometry, fwr_tile tile, fwr_tile_work *work) {
    const fwr_warp_grid *grid = &geometry->grid[tile.grid];
    const int face = fwr_geometry_face(geometry, grid, tile.x, tile.y);
    /* Across faces of a cubemap the rays jump, so the probes say nothing of the rest. */
    const bool whole = face == fwr_geometry_face(geometry, grid, tile.x + tile.width - 1,
                                                 tile.y + tile.height - 1);
    const float diagonal =
        fwr_length(grid->step.x * FWR_TILE_WIDTH, grid->step.y * FWR_TILE_HEIGHT);
    const float spread = whole ? diagonal / 2 + 2e-3F : (float)FWR_PI;

    for (int i = FWR_THREAD_INDEX; i < FWR_FIT_PROBES; i += FWR_BLOCK_SIZE) {
        const fwr_xy probe = fwr_fit_probe(i);

        work->rays[i] = fwr_face_ray(geometry, grid, face,
                                     (float)tile.x + ((probe.x + 1) * FWR_TILE_WIDTH - 1) / 2,
                                     (float)tile.y + ((probe.y + 1) * FWR_TILE_HEIGHT - 1) / 2);
    }
    FWR_BLOCK_SYNC();

    for (int index = 0; index < geometry->lens_count; index++) {
        const fwr_lens_model *lens = &geometry->lenses[index];
        const float ahead = fwr_dot(lens->from_rig.row[2], work->rays[FWR_FIT_CENTRE]);

        if (lens->cull_angle + spread < (float)FWR_PI && ahead < cosf(lens->cull_angle + spread))
            continue;
        for (int i = FWR_THREAD_INDEX; i < FWR_FIT_PROBES; i += FWR_BLOCK_SIZE)
            work->drawn[i] = fwr_lens_project(lens, work->rays[i], &work->probed[i]) && whole;
        FWR_BLOCK_SYNC();
        if (FWR_THREAD_INDEX == 0)
            fwr_tile_add_candidate(geometry, work, index);
        FWR_BLOCK_SYNC();
    }
}

/* Drops the candidates that can have no say anywhere in the tile, which for most tiles settles it.
 */
FWR_INLINE void fwr_tile_shortlist(const fwr_warp_args *job, fwr_tile_work *work) {
    float lead = -FWR_FAR;
    bool claimed = false;
    int kept = 0;

    for (int i = 0; i < work->count; i++) {
        const fwr_candidate *c = &work->candidates[i];

        lead = fwr_maxf(lead, c->centre.margin - c->slack);
        claimed = claimed || (job->geometry.lenses[c->layer.lens].included.count &&
                              c->centre.claim + c->slack > -FWR_INCLUDE_MASK_FADE);
    }

    const float needed = claimed ? -FWR_INCLUDE_MASK_FADE : fwr_maxf(lead - job->geometry.fade, 0);
    for (int i = 0; i < work->count; i++) {
        const fwr_candidate *c = &work->candidates[i];

        if (c->centre.margin + c->slack + c->centre.rim > needed)
            work->candidates[kept++] = *c;
    }
    work->count = kept;

    /* The slack includes the rim, which is more than the chroma's area lacks of the luma's. */
    work->plain = kept == 1 && lead > 0;
    work->used = work->plain;
    for (int i = 0; i < kept && !work->plain; i++)
        work->candidates[i].layer.alphas = fwr_warp_claim(job, work, (size_t)FWR_TILE_SAMPLES);
}

/* Samples past the picture's edge repeat the last one inside. */
FWR_INLINE bool fwr_candidate_point(const fwr_geometry *geometry, fwr_tile tile,
                                    const fwr_candidate *candidate, int sample, fwr_xy *point) {
    const int x = FWR_MIN(sample % FWR_TILE_WIDTH, tile.width - 1);
    const int y = FWR_MIN(sample / FWR_TILE_WIDTH, tile.height - 1);

    if (candidate->fits) {
        *point = fwr_cubic_at(&candidate->layer, fwr_tile_u(x), fwr_tile_v(y));
        return true;
    }

    const fwr_ray ray = fwr_geometry_ray(geometry, &geometry->grid[tile.grid], (float)(tile.x + x),
                                         (float)(tile.y + y));
    return fwr_lens_project(&geometry->lenses[candidate->layer.lens], ray, point);
}

FWR_INLINE void fwr_tile_blend(const fwr_warp_args *job, fwr_tile tile, fwr_tile_work *work) {
    const fwr_geometry *geometry = &job->geometry;
    const int count = work->count;
    unsigned long long used = 0, held = 0, gaps = 0;
    fwr_sight sights[FWR_RIG_MAX_LENSES];
    uint8_t alphas[FWR_RIG_MAX_LENSES];

    for (int sample = FWR_THREAD_INDEX; sample < FWR_TILE_SAMPLES; sample += FWR_BLOCK_SIZE) {
        unsigned long long outside = 0, shown = 0;

        for (int i = 0; i < count; i++) {
            const fwr_lens_model *lens = &geometry->lenses[work->candidates[i].layer.lens];
            fwr_xy point;
            const bool drawn =
                fwr_candidate_point(geometry, tile, &work->candidates[i], sample, &point);

            sights[i] = fwr_lens_sight(lens, geometry->mask_data, drawn, point);
            if (sights[i].margin < sights[i].rim &&
                fwr_area_margin(&lens->area[tile.grid], point) < 0)
                outside |= 1ULL << i;
        }
        fwr_share_out(sights, count, geometry->fade, alphas);

        for (int i = 0; i < count; i++) {
            if (!work->cramped)
                ((uint8_t *)fwr_warp_at(job->warp, work->candidates[i].layer.alphas))[sample] =
                    alphas[i];
            shown |= (unsigned long long)(alphas[i] != 0) << i;
        }
        used |= shown;
        held |= shown & outside;
        gaps |= !shown;
    }
    FWR_BLOCK_OR(&work->used, used);
    FWR_BLOCK_OR(&work->held, held);
    FWR_BLOCK_OR(&work->gaps, gaps);
}

/* Stores the layers that are used, as a list that starts in the tile's own slot. */
FWR_INLINE void fwr_tile_store(const fwr_warp_args *job, int index, fwr_tile_work *work) {
    const fwr_warp_grid *grid = &job->geometry.grid[fwr_tile_of(job->geometry.grid, index).grid];
    fwr_layer *slot = (fwr_layer *)fwr_warp_tile(job->warp, job->lone ? 0 : index);
    fwr_layer *last = NULL;

    for (int i = 0; i < work->count; i++) {
        fwr_layer *layer = &work->candidates[i].layer;

        if (!(work->used >> i & 1))
            continue;
        if (!work->candidates[i].fits || work->held >> i & 1)
            layer->places = fwr_warp_claim(job, work, sizeof(fwr_xy) * (size_t)FWR_TILE_SAMPLES);
        if (last)
            last->next = fwr_warp_claim(job, work, sizeof *layer);
        else if (!work->gaps)
            layer->alphas = 0;
        last = layer;
    }

    const fwr_layer empty = {FWR_NO_LENS, 0, 0, 0, {{0}, {0}}};
    *slot = empty;
    for (int i = 0; i < work->count && !work->cramped; i++) {
        if (!(work->used >> i & 1))
            continue;

        *slot = work->candidates[i].layer;
        for (int term = 0; term < FWR_CUBIC_TERMS; term++) {
            slot->cubic[0][term] *= grid->scale.x;
            slot->cubic[1][term] *= grid->scale.y;
        }
        slot->cubic[0][0] += grid->offset.x;
        slot->cubic[1][0] += grid->offset.y;
        slot = (fwr_layer *)fwr_warp_at(job->warp, slot->next);
    }
}

FWR_INLINE void fwr_tile_list_places(const fwr_warp_args *job, fwr_tile tile,
                                     const fwr_candidate *candidate) {
    const fwr_warp_grid *grid = &job->geometry.grid[tile.grid];
    const fwr_lens_area *area = &job->geometry.lenses[candidate->layer.lens].area[tile.grid];
    fwr_xy *places = (fwr_xy *)fwr_warp_at(job->warp, candidate->layer.places);

    for (int sample = FWR_THREAD_INDEX; sample < FWR_TILE_SAMPLES; sample += FWR_BLOCK_SIZE) {
        fwr_xy point;

        fwr_candidate_point(&job->geometry, tile, candidate, sample, &point);
        point = fwr_area_clamp(area, point);
        places[sample].x = point.x * grid->scale.x + grid->offset.x;
        places[sample].y = point.y * grid->scale.y + grid->offset.y;
    }
}

FWR_INLINE void fwr_warp_build_tile(const fwr_warp_args *job, int index, fwr_tile_work *work) {
    const fwr_tile tile = fwr_tile_of(job->geometry.grid, index);

    if (FWR_THREAD_INDEX == 0) {
        work->count = 0;
        work->held = work->gaps = 0;
        work->cramped = false;
    }
    fwr_tile_probe(&job->geometry, tile, work);
    if (FWR_THREAD_INDEX == 0)
        fwr_tile_shortlist(job, work);
    FWR_BLOCK_SYNC();

    if (work->count > 0 && !work->plain)
        fwr_tile_blend(job, tile, work);
    FWR_BLOCK_SYNC();
    if (FWR_THREAD_INDEX == 0)
        fwr_tile_store(job, index, work);
    FWR_BLOCK_SYNC();

    for (int i = 0; i < work->count && !work->cramped; i++) {
        if (work->candidates[i].layer.places)
            fwr_tile_list_places(job, tile, &work->candidates[i]);
    }
}

#endif
