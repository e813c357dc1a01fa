/* Moves the seams. For both devices.
 *
 * The warp cuts from lens to lens along the middle of each overlap. Between that line and the
 * seam's route, the corrected frame of one lens is given what the other shows, so that both agree
 * where the warp cuts. */
#ifndef FWR_STAGES_BLEND_GRAFT_H
#define FWR_STAGES_BLEND_GRAFT_H

#include "stages/blend/bands.h"

#define FWR_MAX_DONORS 3

/* Another lens at the four corners of a square of the mesh. */
typedef struct fwr_donor {
    int lens;
    float leads[4]; /* past the seam's route */
    float x[4], y[4];
} fwr_donor;

typedef struct fwr_graft_work {
    fwr_donor donors[FWR_MAX_DONORS];
    int count;
} fwr_graft_work;

FWR_INLINE const fwr_link *fwr_node_link(const fwr_overlaps *overlaps, int node, int seam) {
    const fwr_link *links = overlaps->links + (size_t)node * overlaps->links_per_node;

    for (int i = 0; i < overlaps->links_per_node; i++) {
        if (links[i].seam == seam)
            return &links[i];
    }
    return NULL;
}

/* False if the lens across that seam has no share in the square. */
FWR_INLINE bool fwr_donor_find(const fwr_blend_plan *plan, int node, int seam, fwr_donor *donor) {
    const fwr_overlaps *overlaps = &plan->overlaps;
    const int lens = overlaps->nodes[node].lens;
    const float *route = plan->seams[seam].leads;
    bool shows = false;

    for (int corner = 0; corner < 4; corner++) {
        const fwr_link *link = fwr_node_link(
            overlaps, node + corner / 2 * overlaps->meshes[lens].columns + corner % 2, seam);

        if (!link)
            return false;

        const int column = (int)link->column;
        const float moved = fwr_between(route[fwr_column(column)], route[fwr_column(column + 1)],
                                        link->column - (float)column);
        donor->lens = link->other;
        donor->x[corner] = link->place.x;
        donor->y[corner] = link->place.y;
        /* Wherever the seam is, a lens's share ends before its image does. */
        donor->leads[corner] = fwr_least(link->lead - fwr_link_sign(link, lens) * moved,
                                         2 * link->room - FWR_DETAIL_FADE);
        shows = shows || donor->leads[corner] > -FWR_DETAIL_FADE;

        /* An equirectangular image wraps around here. */
        if (2 * fabsf(donor->x[corner] - donor->x[0]) > (float)overlaps->meshes[link->other].width)
            return false;
    }
    return shows;
}

FWR_INLINE float fwr_in_square(const float *corners, fwr_xy at) {
    return fwr_between(fwr_between(corners[0], corners[1], at.x),
                       fwr_between(corners[2], corners[3], at.x), at.y);
}

FWR_INLINE float fwr_catmull_rom(const float *v, float t) {
    const float cubic = 3 * (v[1] - v[2]) + v[3] - v[0];
    const float square = 2 * v[0] - 5 * v[1] + 4 * v[2] - v[3];

    return v[1] + t * (v[2] - v[0] + t * (square + t * cubic)) / 2;
}

/* What is grafted is sampled twice, and a linear filter would leave it softer than the rest. */
FWR_INLINE float fwr_channel_cubic(const fwr_channel *channel, fwr_xy at) {
    const int x = fwr_sample_before(at.x), y = fwr_sample_before(at.y);
    float rows[4];

    for (int row = 0; row < 4; row++) {
        float taps[4];

        for (int column = 0; column < 4; column++)
            taps[column] = fwr_channel_read(channel, x + column - 1, y + row - 1);
        rows[row] = fwr_catmull_rom(taps, at.x - (float)x);
    }
    return fwr_catmull_rom(rows, at.y - (float)y);
}

/* A lens's corrected colour at a point. Only its luma, or only its chroma, is filtered. */
FWR_INLINE fwr_colour fwr_donor_colour(const fwr_blend_job *job, int lens, bool chroma,
                                       fwr_xy point) {
    const fwr_blend_plan *plan = &job->plan;
    const fwr_tone tone = fwr_tone_at(plan->tones, &plan->overlaps.meshes[lens], point);
    fwr_colour yuv = {{0, 0, 0}}, toned;

    for (int c = 0; c < 3; c++) {
        if (c >= plan->coding.channels)
            continue;

        const fwr_channel channel = fwr_channel_of(plan, job->sources, lens, c);
        const fwr_xy at = fwr_in_samples(&plan->coding, c > 0, point);
        yuv.c[c] = chroma != (c > 0)
                       ? fwr_channel_read(&channel, (int)(at.x + 0.5F), (int)(at.y + 0.5F))
                   : chroma ? fwr_channel_linear(&channel, at)
                            : fwr_channel_cubic(&channel, at);
    }
    for (int c = 0; c < 3; c++)
        toned.c[c] = fwr_toned(plan->light->mixes[lens].row[c], yuv, tone.gain, tone.offset.c[c],
                               fwr_ceiling(&plan->coding, c));
    return toned;
}

/* `at` is the place of sample (x, y) in the square, from 0 to 1. */
FWR_INLINE void fwr_graft_sample(const fwr_blend_job *job, const fwr_graft_work *work, int lens,
                                 bool chroma, int x, int y, fwr_xy at) {
    fwr_colour sum = {{0, 0, 0}};
    float best = 0, given = 0;

    for (int i = 0; i < work->count; i++)
        best = fwr_most(best, fwr_in_square(work->donors[i].leads, at));
    for (int i = 0; i < work->count; i++) {
        const fwr_donor *donor = &work->donors[i];
        const float share = fwr_share_of(fwr_in_square(donor->leads, at), best, FWR_DETAIL_FADE);

        if (share == 0)
            continue;

        const fwr_xy point = {fwr_in_square(donor->x, at), fwr_in_square(donor->y, at)};
        const fwr_colour colour = fwr_donor_colour(job, donor->lens, chroma, point);
        given += share;
        for (int c = 0; c < 3; c++)
            sum.c[c] += share * colour.c[c];
    }

    const fwr_coding *coding = &job->plan.coding;
    const float dither = fwr_dither(x << (chroma ? coding->shift_x : 0),
                                    y << (chroma ? coding->shift_y : 0), coding->bytes);
    const float kept = fwr_share_of(0, best, FWR_DETAIL_FADE);
    for (int c = 0; c < 3 && given > 0; c++) {
        if (chroma != (c > 0))
            continue;

        const fwr_channel channel = fwr_channel_of(&job->plan, job->plan.corrected, lens, c);
        fwr_channel_write(&channel, x, y,
                          (sum.c[c] + given * dither + kept * fwr_channel_read(&channel, x, y)) /
                              (given + kept));
    }
}

FWR_INLINE void fwr_graft_plane(const fwr_blend_job *job, const fwr_graft_work *work, int node,
                                bool chroma) {
    const fwr_coding *coding = &job->plan.coding;
    const int lens = job->plan.overlaps.nodes[node].lens;
    const fwr_mesh *mesh = &job->plan.overlaps.meshes[lens];
    const int left = mesh->left + ((node - mesh->first) % mesh->columns << mesh->shift);
    const int top = mesh->top + ((node - mesh->first) / mesh->columns << mesh->shift);
    const int shift_x = chroma ? coding->shift_x : 0, shift_y = chroma ? coding->shift_y : 0;
    const int row_shift = mesh->shift - shift_x, count = 1 << (row_shift + mesh->shift - shift_y);

    for (int i = FWR_CREW_MEMBER; i < count; i += FWR_CREW_SIZE) {
        const int x = (i & ((1 << row_shift) - 1)) << shift_x, y = i >> row_shift << shift_y;
        const fwr_xy at = {
            fwr_in_nodes(mesh, (float)x + (chroma ? coding->chroma_origin.x : 0.5F)),
            fwr_in_nodes(mesh, (float)y + (chroma ? coding->chroma_origin.y : 0.5F))};

        if (left + x < mesh->width && top + y < mesh->height)
            fwr_graft_sample(job, work, lens, chroma, (left + x) >> shift_x, (top + y) >> shift_y,
                             at);
    }
}

/* For a crew, once the frames are toned. */
FWR_INLINE void fwr_graft(const fwr_blend_job *job, int index, fwr_graft_work *work) {
    const fwr_overlaps *overlaps = &job->plan.overlaps;
    const int node = overlaps->grafts[index];
    const fwr_link *links = overlaps->links + (size_t)node * overlaps->links_per_node;

    if (FWR_CREW_MEMBER == 0) {
        int count = 0;

        for (int i = 0; i < overlaps->links_per_node && count < FWR_MAX_DONORS; i++)
            count += links[i].seam != FWR_NO_SEAM &&
                     fwr_donor_find(&job->plan, node, links[i].seam, &work->donors[count]);
        work->count = count;
    }
    FWR_CREW_MEET();
    if (work->count == 0)
        return;
    fwr_graft_plane(job, work, node, false);
    if (job->plan.coding.channels > 1)
        fwr_graft_plane(job, work, node, true);
}

#endif
