/* Writes a quad's cell into the picture. Each row of steps is staged in shared memory, from which a
 * lane writes whole rows of samples. */
#ifndef FWR_STAGES_STITCH_WARP_CELL_WRITER_CUH
#define FWR_STAGES_STITCH_WARP_CELL_WRITER_CUH

#include "stages/stitch/warp/variant.cuh"

/* `from` is aligned only to a word. */
template <class T> DEVICE void copy_as(uint8_t *to, const uint8_t *from, int bytes) {
    __builtin_assume(__isGlobal(to));
#pragma unroll 1
    for (int at = 0; at < bytes; at += sizeof(T)) {
        T value;

        memcpy(&value, __builtin_assume_aligned(from + at, sizeof(T) < 4 ? sizeof(T) : 4),
               sizeof value);
        *(T *)(to + at) = value;
    }
}

DEVICE void copy_row(uint8_t *to, const uint8_t *from, int bytes) {
    const unsigned alignment = (unsigned)(uintptr_t)to | bytes;

    if (alignment % 16 == 0)
        copy_as<uint4>(to, from, bytes);
    else if (alignment % 4 == 0)
        copy_as<uint32_t>(to, from, bytes);
    else
        copy_as<uint8_t>(to, from, bytes);
}

/* Rounds down and saturates, which is one instruction on most GPUs. */
DEVICE uint32_t pack_bytes(float first, float second) {
    uint32_t pair;

    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;"
        : "=r"(pair)
        : "r"(__float2int_rz(second)), "r"(__float2int_rz(first)));
    return pair;
}

template <class V> struct cell_writer {
    static constexpr int SX = V::SX, SY = V::SY;

    /* A row of steps has up to eight rows of samples, plane by plane. In P010 two lanes share each,
     * since a store that leaves half a sector takes L2 as long as a whole one. */
    static constexpr int SPLIT = V::BYTES == 2, TURNS = 2 + SPLIT;

    /* An odd count of words spreads the rows over the banks. */
    static constexpr int ROW_BYTES = ((V::BYTES == 1 ? 1 : 2) << FWR_MAX_CELL_SHIFT) + 4;
    typedef struct __align__(4) {
        uint8_t rows[2][FWR_WARP_SIZE][ROW_BYTES];
    }
    staging;

    struct destination {
        uint8_t *start;
        int step, bytes; /* to the next row of steps, and of the lane's part of the row */
        int end; /* of the rows of steps that have this row, in pixels from the cell's top */
    };

    const fwr_stitch_args &a;
    staging &staged;
    int left, top;
    destination to[TURNS];

    /* `area` is the cell's part of the picture. */
    __device__ cell_writer(const fwr_stitch_args &a, staging &staged, fwr_tile_area area)
        : a(a), staged(staged), left(area.x), top(area.y) {
        const fwr_coding coding = V::coding(a.plan.picture);

        FWR_UNROLLED (turn, TURNS) {
            const int number = number_in(turn), own = 1 + (number - V::STEP_HEIGHT) / 2;
            const bool luma = SY ? turn <= SPLIT : number < V::STEP_HEIGHT;
            const int plane = luma ? 0 : V::BYTES ? 1 : own;
            const int sx = luma ? 0 : SX, sy = luma ? 0 : SY,
                      row = luma ? number : number % 2 << SY;
            const int size = coding.bytes << (SY && fwr_is_interleaved(&coding, plane));
            const int bytes = ((area.width + sx) >> sx) * size - skipped();

            to[turn] = {fwr_planes_row(&a.picture, plane, (top + row) >> sy) + (left >> sx) * size +
                            skipped(),
                        (int)a.picture.stride[plane] * (V::STEP_HEIGHT >> sy),
                        SPLIT ? min(bytes, 16) : bytes,
                        (luma || own < coding.planes) && bytes > 0 ? area.height - row : 0};
        }
    }

    /* The row that the lane writes in a turn, and the bytes that it leaves to the lane before. */
    DEVICE int number_in(int turn) {
        return (4 * turn + threadIdx.x % 4) >> SPLIT;
    }

    DEVICE int skipped() {
        return SPLIT * 16 * quad_x();
    }

    __device__ uint8_t *staged_row(int number) const {
        return staged.rows[number / 4][FWR_LANE / 4 * 4 + number % 4];
    }

    /* Stages one level or two, at an index that counts those. */
    template <int COUNT>
    __device__ void put(int plane, int row, int index, float first, float second,
                        float rounding) const {
        const fwr_coding coding = V::coding(a.plan.picture);
        uint8_t *start = staged_row((plane ? V::STEP_HEIGHT + 2 * (plane - 1) : 0) + row);

        if (coding.bytes == 1 && COUNT == 1)
            start[index] = pack_bytes(first + rounding, 0);
        else if (coding.bytes == 1)
            ((uint16_t *)start)[index] = pack_bytes(first + rounding, second + rounding);
        else if (COUNT == 1)
            ((uint16_t *)start)[index] = fwr_code_of(&coding, first, rounding);
        else
            ((uint32_t *)start)[index] = fwr_code_of(&coding, first, rounding) +
                                         (fwr_code_of(&coding, second, rounding) << 16);
    }

    __device__ void stage_site(int index, const fwr_site &site, float rounding) const {
        FWR_UNROLLED (j, 1 << SY)
            put<1 << SX>(0, (quad_y() << SY) + j, index, site.y[j << SX], site.y[(j << SX) + SX],
                         rounding);
        if (SY && V::coding(a.plan.picture).planes == 2) {
            put<2>(1, quad_y(), index, site.u, site.v, rounding);
        } else {
            put<1>(1, quad_y(), index, site.u, 0, rounding);
            put<1>(2, quad_y(), index, site.v, 0, rounding);
        }
    }

    /* The lane's sites of so many steps from (x, y). */
    template <int STEPS>
    __device__ void stage(int x, int y, const fwr_site *sites, const bool *opaque) const {
        constexpr bool DITHERS = V::FILTER != LINEAR && V::BYTES != 2;
        constexpr int PERIOD = FWR_DITHER_SIDE / V::STEP_WIDTH;

        FWR_UNROLLED (n, STEPS) {
            const int index = (x >> SX) + 2 * n + quad_x();

            stage_site(
                index, sites[n],
                DITHERS ? fwr_rounding_at(&a.plan,
                                          left + x + n % PERIOD * V::STEP_WIDTH + (quad_x() << SX),
                                          top + y + (quad_y() << SY))
                        : 0.5F);
            if (V::has_alpha(a.plan))
                put<1>(FWR_ALPHA_PLANE, quad_y(), index, opaque[n] ? FWR_OPAQUE : 0, 0, 0.5F);
        }
    }

    /* Writes the row of steps at `y`, which is the next. All lanes take part. */
    __device__ void flush(int y) {
        __syncwarp();
        FWR_UNROLLED (turn, TURNS) {
            const uint8_t *from = staged_row(number_in(turn)) + skipped();
            destination &d = to[turn];

            if (y < d.end && d.bytes == 16 && (uintptr_t)d.start % 16 == 0)
                copy_as<uint4>(d.start, from, 16);
            else if (y < d.end && d.bytes == 8 && (uintptr_t)d.start % 8 == 0)
                copy_as<uint2>(d.start, from, 8);
            else if (y < d.end)
                copy_row(d.start, from, d.bytes);
            d.start += (unsigned)d.step;
        }
        __syncwarp();
    }
};

#endif
