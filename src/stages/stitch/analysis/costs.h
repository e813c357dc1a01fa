/* A vector of costs, one for each of FWR_LABELS states. Each fits a byte. For both devices: the
 * host's compiler vectorises the loops, and a CUDA warp has two states to a lane, in the halves of
 * a register. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_COSTS_H
#define FWR_STAGES_STITCH_ANALYSIS_COSTS_H

#include "stages/stitch/plan/plan.h"

/* The cost of a state that does not exist, and the farthest that one looks for its neighbours. */
#define FWR_NO_STATE 128
#define FWR_COSTS_REACH 4

#ifdef __CUDA_ARCH__
static_assert(FWR_LABELS == 2 * FWR_WARP_SIZE, "a lane has two states");

typedef uint32_t fwr_costs;
typedef fwr_costs fwr_padded_costs;
typedef uint16_t __attribute__((may_alias)) fwr_byte_pair;
typedef uint32_t __attribute__((may_alias)) fwr_sum_pair;

#define FWR_BOTH(value) ((uint32_t)(value)*0x10001U)

/* Each function has a CUDA form, and then the host's for state `i`. */
#define FWR_COSTS(cuda, host) return cuda
#define FWR_COSTS_DO(cuda, host) cuda
#else
typedef struct fwr_costs {
    uint8_t at[FWR_LABELS];
} fwr_costs;

typedef struct fwr_padded_costs {
    uint8_t at[FWR_COSTS_REACH + FWR_LABELS + FWR_COSTS_REACH];
} fwr_padded_costs;

#define FWR_COSTS(cuda, host)           \
    fwr_costs result;                   \
    FWR_ACROSS (i, FWR_LABELS)          \
        result.at[i] = (uint8_t)(host); \
    return result
#define FWR_COSTS_DO(cuda, host) \
    FWR_ACROSS (i, FWR_LABELS)   \
    (host)
#endif

FWR_INLINE uint8_t fwr_min_byte(uint8_t a, uint8_t b) {
    return a < b ? a : b;
}

FWR_INLINE fwr_costs fwr_costs_all(int cost) {
    FWR_COSTS(FWR_BOTH(cost), cost);
}

/* Addresses are even. */
FWR_INLINE fwr_costs fwr_costs_load(const uint8_t *from) {
    FWR_COSTS(__byte_perm(((const fwr_byte_pair *)from)[FWR_LANE], 0, 0x4140), from[i]);
}

FWR_INLINE void fwr_costs_store(uint8_t *to, fwr_costs a) {
    FWR_COSTS_DO(((fwr_byte_pair *)to)[FWR_LANE] = __byte_perm(a, 0, 0x20), to[i] = a.at[i]);
}

/* `sums` is aligned to a word. */
FWR_INLINE void fwr_costs_sum(uint16_t *sums, fwr_costs a, fwr_costs b) {
    FWR_COSTS_DO(((fwr_sum_pair *)sums)[FWR_LANE] = a + b, sums[i] = (uint16_t)(a.at[i] + b.at[i]));
}

FWR_INLINE void fwr_costs_accumulate(uint16_t *sums, fwr_costs a) {
    FWR_COSTS_DO(((fwr_sum_pair *)sums)[FWR_LANE] += a, sums[i] += a.at[i]);
}

FWR_INLINE fwr_costs fwr_costs_add(fwr_costs a, fwr_costs b) {
    FWR_COSTS(a + b, a.at[i] + b.at[i]);
}

FWR_INLINE fwr_costs fwr_costs_min(fwr_costs a, fwr_costs b) {
    FWR_COSTS(__vminu2(a, b), fwr_min_byte(a.at[i], b.at[i]));
}

FWR_INLINE fwr_costs fwr_costs_distance(const uint8_t *a, const uint8_t *b) {
    FWR_COSTS(__byte_perm(__vabsdiffu4(((const fwr_byte_pair *)a)[FWR_LANE],
                                       ((const fwr_byte_pair *)b)[FWR_LANE]),
                          0, 0x4140),
              FWR_MAX(a[i], b[i]) - FWR_MIN(a[i], b[i]));
}

/* A quarter of the way from `a` to `b`, rounded up. They are below 64. */
FWR_INLINE fwr_costs fwr_costs_approach(fwr_costs a, fwr_costs b) {
    FWR_COSTS((3 * a + b + FWR_BOTH(3)) >> 2 & FWR_BOTH(63),
              (uint8_t)(3 * a.at[i] + b.at[i] + 3) >> 2);
}

/* `inside` for the states from `first` to `last`, which are 0 to 255, and `outside` for others. */
FWR_INLINE fwr_costs fwr_costs_select(int first, int last, fwr_costs inside, fwr_costs outside) {
#ifdef __CUDA_ARCH__
    const uint32_t states = FWR_BOTH(2 * FWR_LANE) + 0x10000U, sign = FWR_BOTH(0x100);
    const uint32_t within =
        (states + sign - FWR_BOTH(first)) & (FWR_BOTH(last) + sign - states) & sign;
    const uint32_t mask = within - (within >> 8);
#endif
    FWR_COSTS((inside & mask) | (outside & ~mask),
              ((uint8_t)i >= (uint8_t)first) & ((uint8_t)i <= (uint8_t)last) ? inside.at[i]
                                                                             : outside.at[i]);
}

/* Less the least of them. */
FWR_INLINE fwr_costs fwr_costs_normalize(fwr_costs a) {
#ifndef __CUDA_ARCH__
    uint8_t least = 255;

    FWR_ACROSS (i, FWR_LABELS)
        least = fwr_min_byte(least, a.at[i]);
#endif
    FWR_COSTS(a - FWR_BOTH(fwr_warp_min(min(a & 0xffff, a >> 16))), a.at[i] - least);
}

/* Costs whose neighbours can be read. All are zero. */
FWR_INLINE void fwr_padded_clear(fwr_padded_costs *to) {
#ifdef __CUDA_ARCH__
    *to = 0;
#else
    for (int i = 0; i < FWR_COUNT(to->at); i++)
        to->at[i] = i < FWR_COSTS_REACH || i >= FWR_COSTS_REACH + FWR_LABELS ? FWR_NO_STATE : 0;
#endif
}

FWR_INLINE void fwr_padded_set(fwr_padded_costs *to, fwr_costs a) {
    FWR_COSTS_DO(*to = a, to->at[FWR_COSTS_REACH + i] = a.at[i]);
}

/* For each state: its own cost, and the lesser of those that are 1, 2 and 4 states away. */
FWR_INLINE void fwr_padded_get(const fwr_padded_costs *a, fwr_costs *FWR_RESTRICT near) {
#ifdef __CUDA_ARCH__
    fwr_costs before[2], after[2];

    FWR_UNROLLED (i, 2) {
        before[i] = __shfl_up_sync(~0U, *a, i + 1), after[i] = __shfl_down_sync(~0U, *a, i + 1);
        before[i] = FWR_LANE > i ? before[i] : FWR_BOTH(FWR_NO_STATE);
        after[i] = FWR_LANE + i + 1 < FWR_WARP_SIZE ? after[i] : FWR_BOTH(FWR_NO_STATE);
        near[2 + i] = fwr_costs_min(before[i], after[i]);
    }
    near[0] = *a;
    near[1] = fwr_costs_min(__byte_perm(before[0], *a, 0x5432), __byte_perm(*a, after[0], 0x5432));
#else
    FWR_ACROSS (i, FWR_LABELS) {
        const uint8_t *own = a->at + FWR_COSTS_REACH + i;

        near[0].at[i] = own[0];
        near[1].at[i] = fwr_min_byte(own[-1], own[1]);
        near[2].at[i] = fwr_min_byte(own[-2], own[2]);
        near[3].at[i] = fwr_min_byte(own[-4], own[4]);
    }
#endif
}

#endif
