/* Reads one layer of a quad's cell from its lens, and corrects it. Each lane ends with one site of
 * each step. */
#ifndef FWR_STAGES_STITCH_WARP_CELL_READER_CUH
#define FWR_STAGES_STITCH_WARP_CELL_READER_CUH

#include "stages/stitch/warp/variant.cuh"

struct cell {
    int tile, number;
};

/* A quantity across a cell, in pixels from some origin. */
struct patch {
    float start, right, down, twist;

    __device__ float at(fwr_xy p) const {
        return fmaf(fmaf(twist, p.y, right), p.x, fmaf(down, p.y, start));
    }

    /* With its origin at `p`. */
    __device__ patch moved(fwr_xy p) const {
        return {at(p), fmaf(twist, p.y, right), fmaf(twist, p.x, down), twist};
    }

    __device__ patch times(float scale, float offset) const {
        return {fmaf(start, scale, offset), right * scale, down * scale, twist * scale};
    }
};

/* The four floats of a cell's vertices or tones, from its corner. */
DEVICE void load_patches(const fwr_stitch_plan &plan, const void *mesh, cell own, int layer,
                         patch *to) {
    const float4 *first = (const float4 *)mesh + fwr_layer_start(&plan, own.tile, layer) +
                          fwr_cell_corner(own.number, 0);
    const float scale = __int_as_float((127 - plan.cell_shift) << 23); /* cells to a pixel */
    float4 corners[4];

    FWR_UNROLLED (i, 4)
        corners[i] = __ldg(first + fwr_cell_corner(0, i));
    FWR_UNROLLED (k, 4) {
        const float a = (&corners[0].x)[k], b = (&corners[1].x)[k], c = (&corners[2].x)[k],
                    d = (&corners[3].x)[k];

        to[k] = {a, (b - a) * scale, (c - a) * scale, ((d - c) - (b - a)) * (scale * scale)};
    }
}

/* One of the reads that a sample is the weighted sum of. */
struct tap {
    fwr_xy move;
    float weight;
    bool cubic;
};

/* Past the ends of the combs, it has no weight. */
DEVICE tap tap_of(const fwr_stitch_plan &plan, const fwr_comb *combs, int column, int row) {
    const int columns = combs[0].count, rows = combs[1].count;
    const float u = fwr_comb_offset(columns, column), v = fwr_comb_offset(rows, row);

    return {
        {u * combs[0].pitch.x + v * combs[1].pitch.x, u * combs[0].pitch.y + v * combs[1].pitch.y},
        column < columns && row < rows
            ? fwr_comb_weight(columns, column) * fwr_comb_weight(rows, row)
            : 0,
        plan.cubic && columns * rows <= FWR_MAX_CUBIC_READS};
}

/* Transposes a pair of values with the lane whose number differs in `bit`. */
DEVICE void transpose(float &first, float &second, int bit) {
    const bool upper = threadIdx.x & bit;
    const float other = __shfl_xor_sync(ALL_LANES, upper ? first : second, bit);

    first = upper ? other : first;
    second = upper ? second : other;
}

/* A point of the lane's own site, from the step's corner. */
template <class V> DEVICE fwr_xy in_own_site(float x, float y) {
    return fwr_xy_of((float)(quad_x() << V::SX) + x, (float)(quad_y() << V::SY) + y);
}

template <class V> DEVICE fwr_xy middle_of_own_site() {
    return in_own_site<V>(V::STEP_WIDTH / 4.0F, V::STEP_HEIGHT / 4.0F);
}

template <class V> struct layer_reader {
    static constexpr int SX = V::SX, SY = V::SY, PIXELS = V::PIXELS;

    int index, lens;
    bool shows; /* if not, its score is zero */
    uint32_t textures[V::MAX_PLANES];

    /* Each has its origin where the lane first needs it. */
    patch luma[2], chroma[2]; /* x and y of the places that are read */
    patch score;

    /* Only for GENERAL. */
    patch devignetting;
    fwr_comb combs[2][2]; /* for luma and chroma, across and down */

    layer_reader() = default;

    /* All lanes take part. */
    __device__ layer_reader(const fwr_stitch_args &a, cell own, int index, bool shows)
        : index(index), lens(__ldg(&a.mesh.tiles[own.tile].lenses[index])), shows(shows) {
        const fwr_coding source = V::coding(a.plan.source);
        const fwr_xy origin = a.plan.picture.chroma_origin;
        patch p[4];

        load_patches(a.plan, a.mesh.vertices, own, index, p);
        FWR_UNROLLED (axis, 2) {
            luma[axis] = p[axis].moved(fwr_xy_of(quad_x() + 0.5F, quad_y() + 0.5F));
            chroma[axis] =
                p[axis]
                    .moved(in_own_site<V>(origin.x, origin.y))
                    .times((&source.chroma_scale.x)[axis], (&source.chroma_offset.x)[axis]);
        }
        score = shows ? p[2].moved(in_own_site<V>(0.5F, 0.5F)) : patch{};
        if (V::FILTER == GENERAL) {
            devignetting = p[3].moved(middle_of_own_site<V>());
            find_combs(a.plan, p);
        }
        FWR_UNROLLED (plane, V::MAX_PLANES)
            textures[plane] = __ldg(&fwr_source_of(&a, lens)->planes[plane].texture);
        *this = with_uniform_textures();
    }

    __device__ void find_combs(const fwr_stitch_plan &plan, const patch *points) {
        const float half = (float)(1 << plan.cell_shift) / 2;
        const patch x = points[0].moved({half, half}), y = points[1].moved({half, half});
        const fwr_footprint pixel = {{x.right, y.right}, {x.down, y.down}};

        FWR_UNROLLED (k, 2) {
            const fwr_footprint own = V::BYTES ? pixel : fwr_plane_footprint(&plan, k, pixel);

            FWR_UNROLLED (axis, 2) {
                const fwr_xy step = axis ? own.down : own.across;

                combs[k][axis] = fwr_comb_of(step, plan.filtered ? fwr_comb_count(step) : 1);
            }
        }
    }

    /* Tells the compiler that the handles are the same in every lane, as they must be. All lanes
     * take part. */
    __device__ layer_reader with_uniform_textures() const {
        layer_reader l = *this;

        FWR_UNROLLED (plane, V::MAX_PLANES)
            l.textures[plane] = __shfl_sync(ALL_LANES, textures[plane], 0);
        return l;
    }

    /* Of one of the lane's samples in a step. Chroma comes last. */
    __device__ float score_at(const fwr_stitch_plan &plan, fwr_xy step, int i) const {
        const fwr_xy origin = plan.picture.chroma_origin;

        return score.at(i < PIXELS
                            ? fwr_xy_of(step.x + (i & SX), step.y + (i >> SX))
                            : fwr_xy_of(step.x + (origin.x - 0.5F), step.y + (origin.y - 0.5F)));
    }

    __device__ fwr_xy read_plane(const fwr_stitch_plan &plan, int plane, fwr_xy at,
                                 const tap &t) const {
        const fwr_coding coding = V::coding(plan.source);
        const patch *p = fwr_is_chroma(plane) ? chroma : luma;
        const bool interleaved = fwr_is_interleaved(&coding, plane);
        const fwr_source_plane source = {textures[plane % V::MAX_PLANES]};
        fwr_xy place = {p[0].at(at), p[1].at(at)};

        if (V::FILTER == GENERAL)
            place = fwr_xy_of(place.x + t.move.x, place.y + t.move.y);
        return t.cubic ? fwr_read_cubic(&source, coding.bytes, interleaved, place)
                       : fwr_read_linear(&source, coding.bytes, interleaved, place);
    }

    /* One tap of each sample in a step: the first for luma, and the second for chroma. The lane's
     * luma is one pixel of each two by two. */
    __device__ fwr_site read_step(const fwr_stitch_plan &plan, fwr_xy step, const tap *taps) const {
        fwr_site site = {{0, 0, 0, 0}, 128, 128};

        FWR_UNROLLED (i, PIXELS)
            site.y[i] =
                read_plane(plan, 0, {step.x + 2 * (i & SX), step.y + 2 * (i >> SX)}, taps[0]).x;
        if (SX || plan.source.planes > 1) {
            const fwr_xy first = read_plane(plan, 1, step, taps[1]);

            site.u = first.x;
            site.v =
                V::coding(plan.source).planes == 2 ? first.y : read_plane(plan, 2, step, taps[1]).x;
        }
        return site;
    }

    template <int STEPS>
    __device__ void read_combed(const fwr_stitch_plan &plan, int x, int y, fwr_site *sums,
                                bool *opaque) const {
        const fwr_comb *second = combs[!V::BYTES];
        const int columns = max(combs[0][0].count, second[0].count),
                  rows = max(combs[0][1].count, second[1].count);
        float alphas[STEPS] = {};

#pragma unroll 1
        for (int i = 0, j = 0; j < rows; i = i + 1 < columns ? i + 1 : 0, j += !i) {
            const tap taps[] = {tap_of(plan, combs[0], i, j), tap_of(plan, second, i, j)};
            fwr_site sites[STEPS];

            /* Branches between the reads would keep them from overlapping. */
            if (taps[0].cubic || taps[1].cubic) {
                FWR_UNROLLED (n, STEPS)
                    sites[n] = read_step(plan, V::step_at(x, y, n), taps);
            } else {
                const tap linear[] = {{taps[0].move}, {taps[1].move}};

                FWR_UNROLLED (n, STEPS)
                    sites[n] = read_step(plan, V::step_at(x, y, n), linear);
            }
            FWR_UNROLLED (n, STEPS) {
                FWR_UNROLLED (k, PIXELS)
                    sums[n].y[k] += taps[0].weight * sites[n].y[k];
                sums[n].u += taps[1].weight * sites[n].u, sums[n].v += taps[1].weight * sites[n].v;
                if (V::has_alpha(plan))
                    alphas[n] += taps[0].weight *
                                 read_plane(plan, FWR_ALPHA_PLANE, V::step_at(x, y, n), taps[0]).x;
            }
        }
        FWR_UNROLLED (n, STEPS)
            opaque[n] &= !V::has_alpha(plan) || fwr_is_opaque(alphas[n]);
    }

    /* So many steps from (x, y). All lanes take part, but only quads that `need` the layer read it.
     */
    template <int STEPS>
    __device__ void read(const fwr_stitch_plan &plan, bool need, int x, int y, fwr_site *sites,
                         bool *opaque) const {
        const tap one = {{0, 0}, 1, V::FILTER == CUBIC}, taps[] = {one, one};

        FWR_UNROLLED (n, STEPS)
            sites[n] = fwr_site{};
        if (need && V::FILTER == GENERAL) {
            read_combed<STEPS>(plan, x, y, sites, opaque);
        } else if (need) {
            FWR_UNROLLED (n, STEPS)
                sites[n] = read_step(plan, V::step_at(x, y, n), taps);
        }
        FWR_UNROLLED (n, STEPS) {
            FWR_UNROLLED (row, SX << SY)
                transpose(sites[n].y[2 * row], sites[n].y[2 * row + 1], 1);
            FWR_UNROLLED (column, 2 * SY)
                transpose(sites[n].y[column], sites[n].y[2 + column], 2);
        }
    }
};

/* The rig's photometry, and the stitcher's own corrections. */
template <class V> struct correction {
    const fwr_photometry *photometry;
    patch devignetting, tone[4];
    fwr_mix mix;

    correction() = default;

    __device__ correction(const fwr_stitch_args &a, cell own, const layer_reader<V> &l) {
        if (V::FILTER == GENERAL)
            photometry = a.plan.lenses[l.lens].photometry, devignetting = l.devignetting;
        if (!V::is_corrected(a.plan))
            return;
        load_patches(a.plan, a.mesh.tones, own, l.index, tone);
        FWR_UNROLLED (k, 4)
            tone[k] = tone[k].moved(middle_of_own_site<V>());
        mix = a.plan.lens_states[l.lens].mix;
    }

    template <int STEPS>
    __device__ void apply(const fwr_stitch_plan &plan, int x, int y, fwr_site *sites) const {
        FWR_UNROLLED (n, V::FILTER == GENERAL ? STEPS : 0) {
            if (photometry)
                fwr_site_apply_photometry(&sites[n], V::PIXELS, &plan.space, photometry,
                                          devignetting.at(V::step_at(x, y, n)));
        }
        FWR_UNROLLED (n, STEPS) {
            const fwr_xy at = V::step_at(x, y, n);

            if (V::is_corrected(plan))
                fwr_site_correct(
                    &sites[n], V::PIXELS, &mix,
                    {tone[0].at(at), {{tone[1].at(at), tone[2].at(at), tone[3].at(at)}}});
        }
    }
};

#endif
