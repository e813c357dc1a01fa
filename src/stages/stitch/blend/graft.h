/* Moves the seams. For both devices.
 *
 * The warp cuts from lens to lens along the middle of each overlap. Between that line and the
 * seam's route, the corrected frame of one lens is given what the other shows, so that both agree
 * where the warp cuts. */
#ifndef FWR_STAGES_STITCH_BLEND_GRAFT_H
#define FWR_STAGES_STITCH_BLEND_GRAFT_H

#include "stages/filter/cubic.h"
#include "stages/stitch/blend/bands.h"

#define FWR_MAX_DONORS 3

/* Another lens at the four corners of a square of the mesh. */
typedef struct fwr_donor {
    int lens;
    float leads[4]; /* past the seam's route */
    float x[4], y[4];
    float gains[4], offsets[3][4];
    fwr_mix mix;
    fwr_blend_channel channels[3];
} fwr_donor;

typedef struct fwr_graft_work {
    fwr_donor donors[FWR_MAX_DONORS];
    int count;
    fwr_blend_channel own[3]; /* corrected */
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
        donor->leads[corner] = fwr_minf(link->lead - fwr_link_sign(link, lens) * moved,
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

FWR_INLINE void fwr_donor_describe(const fwr_blend_args *job, fwr_donor *donor) {
    const fwr_blend_plan *plan = &job->plan;

    for (int corner = 0; corner < 4; corner++) {
        const fwr_xy point = {donor->x[corner], donor->y[corner]};
        const fwr_tone tone = fwr_tone_at(plan->tones, &plan->overlaps.meshes[donor->lens], point);

        donor->gains[corner] = tone.gain;
        for (int c = 0; c < 3; c++)
            donor->offsets[c][corner] = tone.offset.c[c];
    }
    donor->mix = plan->light->mixes[donor->lens];
    for (int c = 0; c < 3; c++)
        donor->channels[c] = fwr_channel_of(plan, job->sources, donor->lens, c);
}

/* Of luma. What is grafted is sampled twice, and a linear filter would leave it softer than the
 * rest. */
FWR_INLINE float fwr_channel_cubic(const fwr_blend_channel *channel, fwr_xy at) {
    const int x = fwr_sample_before(at.x), y = fwr_sample_before(at.y);
    float across[4], down[4], sum = 0;

    if (x < 1 || y < 1 || x + 2 >= channel->width || y + 2 >= channel->height)
        return fwr_channel_linear(channel, at);

    fwr_cubic_weights(at.x - (float)x, across);
    fwr_cubic_weights(at.y - (float)y, down);
    for (int row = 0; row < 4; row++) {
        const uint8_t *taps = fwr_channel_at(channel, x - 1, y - 1 + row);
        float line = 0;

        for (int i = 0; i < 4 && channel->bytes == 1; i++)
            line += across[i] * fwr_level_of(taps[i], 1);
        for (int i = 0; i < 4 && channel->bytes == 2; i++)
            line += across[i] * fwr_level_of(((const uint16_t *)taps)[i], 2);
        sum += down[row] * line;
    }
    return sum - channel->zero;
}

FWR_INLINE float fwr_channel_nearest(const fwr_blend_channel *channel, fwr_xy at) {
    return fwr_channel_read(channel, fwr_sample_before(at.x + 0.5F),
                            fwr_sample_before(at.y + 0.5F));
}

/* A donor's colour as recorded. Only its luma, or only its chroma, is filtered. */
FWR_INLINE fwr_colour fwr_donor_colour(const fwr_coding *coding, const fwr_donor *donor,
                                       bool chroma, fwr_xy point) {
    const fwr_xy in_luma = fwr_in_samples(coding, false, point);
    const fwr_xy in_chroma = fwr_in_samples(coding, true, point);
    fwr_colour yuv = {{chroma ? fwr_channel_nearest(&donor->channels[0], in_luma)
                              : fwr_channel_cubic(&donor->channels[0], in_luma),
                       0, 0}};

    for (int c = 1; c < 3 && coding->channels > 1; c++)
        yuv.c[c] = chroma ? fwr_channel_linear(&donor->channels[c], in_chroma)
                          : fwr_channel_nearest(&donor->channels[c], in_chroma);
    return yuv;
}

/* `at` is the place of sample (x, y) in the square, from 0 to 1. */
FWR_INLINE void fwr_graft_sample(const fwr_blend_args *job, const fwr_graft_work *work, bool chroma,
                                 int x, int y, fwr_xy at) {
    const fwr_coding *coding = &job->plan.coding;
    const int first = chroma ? 1 : 0, count = chroma ? 2 : 1;
    float sums[2] = {0, 0}, best = 0, given = 0;

    for (int i = 0; i < work->count; i++)
        best = fwr_maxf(best, fwr_in_square(work->donors[i].leads, at));
    for (int i = 0; i < work->count; i++) {
        const fwr_donor *donor = &work->donors[i];
        const float share = fwr_share_of(fwr_in_square(donor->leads, at), best, FWR_DETAIL_FADE);

        if (share == 0)
            continue;

        const fwr_xy point = {fwr_in_square(donor->x, at), fwr_in_square(donor->y, at)};
        if (fwr_is_masked(job, donor->lens, point))
            continue;

        const fwr_colour yuv = fwr_donor_colour(coding, donor, chroma, point);
        const float gain = fwr_in_square(donor->gains, at);
        given += share;
        for (int k = 0; k < count; k++)
            sums[k] += share * fwr_toned(donor->mix.row[first + k], yuv, gain,
                                         fwr_in_square(donor->offsets[first + k], at),
                                         fwr_ceiling(coding, first + k));
    }
    if (given == 0)
        return;

    const float dither = fwr_dither(x << (chroma ? coding->shift_x : 0),
                                    y << (chroma ? coding->shift_y : 0), coding->bytes);
    const float kept = fwr_share_of(0, best, FWR_DETAIL_FADE);
    for (int k = 0; k < count; k++) {
        const fwr_blend_channel *own = &work->own[first + k];

        fwr_channel_write(own, x, y,
                          (sums[k] + given * dither + kept * fwr_channel_read(own, x, y)) /
                              (given + kept));
    }
}

FWR_INLINE void fwr_graft_plane(const fwr_blend_args *job, const fwr_graft_work *work, int node,
                                bool chroma) {
    const fwr_coding *coding = &job->plan.coding;
    const int lens = job->plan.overlaps.nodes[node].lens;
    const fwr_mesh *mesh = &job->plan.overlaps.meshes[lens];
    const int left = mesh->left + ((node - mesh->first) % mesh->columns << mesh->shift);
    const int top = mesh->top + ((node - mesh->first) / mesh->columns << mesh->shift);
    const int shift_x = chroma ? coding->shift_x : 0, shift_y = chroma ? coding->shift_y : 0;
    const int row_shift = mesh->shift - shift_x, count = 1 << (row_shift + mesh->shift - shift_y);

    for (int i = FWR_THREAD_INDEX; i < count; i += FWR_BLOCK_SIZE) {
        const int x = (i & ((1 << row_shift) - 1)) << shift_x, y = i >> row_shift << shift_y;
        const fwr_xy at = {
            fwr_in_nodes(mesh, (float)x + (chroma ? coding->chroma_origin.x : 0.5F)),
            fwr_in_nodes(mesh, (float)y + (chroma ? coding->chroma_origin.y : 0.5F))};

        if (left + x < mesh->width && top + y < mesh->height)
            fwr_graft_sample(job, work, chroma, (left + x) >> shift_x, (top + y) >> shift_y, at);
    }
}

/* For a block, once the frames are toned. */
FWR_INLINE void fwr_graft(const fwr_blend_args *job, int index, fwr_graft_work *work) {
    const fwr_overlaps *overlaps = &job->plan.overlaps;
    const int node = overlaps->grafts[index];
    const fwr_link *links = overlaps->links + (size_t)node * overlaps->links_per_node;

    if (FWR_THREAD_INDEX == 0) {
        int count = 0;

        for (int i = 0; i < overlaps->links_per_node && count < FWR_MAX_DONORS; i++)
            count += links[i].seam != FWR_NO_SEAM &&
                     fwr_donor_find(&job->plan, node, links[i].seam, &work->donors[count]);
        work->count = count;
        for (int i = 0; i < count; i++)
            fwr_donor_describe(job, &work->donors[i]);
        for (int c = 0; c < 3 && count; c++)
            work->own[c] =
                fwr_channel_of(&job->plan, job->plan.corrected, overlaps->nodes[node].lens, c);
    }
    FWR_BLOCK_SYNC();
    if (work->count == 0)
        return;
    fwr_graft_plane(job, work, node, false);
    if (job->plan.coding.channels > 1)
        fwr_graft_plane(job, work, node, true);
}

#endif
