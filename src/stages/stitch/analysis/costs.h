/* Arithmetic on a cost for each of FWR_LABELS states, which fits a byte. For both devices: the host
 * takes one state at a time, in loops that its compiler vectorises, and a CUDA warp takes all at
 * once, with two in the halves of each lane's register. */
#ifndef FWR_STAGES_STITCH_ANALYSIS_COSTS_H
#define FWR_STAGES_STITCH_ANALYSIS_COSTS_H

#include "stages/stitch/plan/plan.h"

/* The cost of a state that does not exist. */
#define FWR_NO_STATE 128

#ifdef __CUDA_ARCH__
static_assert(FWR_LABELS == 2 * FWR_WARP_SIZE, "a lane has two states");

typedef uint32_t fwr_cost;
typedef uint16_t __attribute__((may_alias)) fwr_byte_pair;
typedef uint32_t __attribute__((may_alias)) fwr_sum_pair;

#define FWR_LANE_COSTS 1
#define FWR_COST_PADDING 0
#define FWR_COST(value) ((fwr_cost)(value)*0x10001U)
#define FWR_BY_DEVICE(cuda, host) (cuda)
#else
typedef uint8_t fwr_cost;

#define FWR_LANE_COSTS FWR_LABELS
#define FWR_COST_PADDING 4
#define FWR_COST(value) ((fwr_cost)(value))
#define FWR_BY_DEVICE(cuda, host) (host)
#endif

/* `i` indexes a lane's own costs. */
#define FWR_EACH_COST(i) FWR_ACROSS (i, FWR_LANE_COSTS)

typedef fwr_cost fwr_costs[FWR_LANE_COSTS];

/* Costs whose neighbours can be read. They start at FWR_COST_PADDING. */
typedef fwr_cost fwr_padded_costs[FWR_COST_PADDING + FWR_LANE_COSTS + FWR_COST_PADDING];

/* Of an array with a byte for each state, at an even address. */
FWR_INLINE fwr_cost fwr_cost_load(const uint8_t *from, int i) {
    return FWR_BY_DEVICE(__byte_perm(((const fwr_byte_pair *)from)[FWR_LANE], 0, 0x4140), from[i]);
}

FWR_INLINE void fwr_cost_store(uint8_t *to, int i, fwr_cost a) {
    FWR_BY_DEVICE(((fwr_byte_pair *)to)[FWR_LANE] = __byte_perm(a, 0, 0x20), to[i] = a);
}

FWR_INLINE fwr_cost fwr_cost_distance(const uint8_t *a, const uint8_t *b, int i) {
    return FWR_BY_DEVICE(__byte_perm(__vabsdiffu4(((const fwr_byte_pair *)a)[FWR_LANE],
                                                  ((const fwr_byte_pair *)b)[FWR_LANE]),
                                     0, 0x4140),
                         (fwr_cost)(FWR_MAX(a[i], b[i]) - FWR_MIN(a[i], b[i])));
}

/* A lane's own in an array with a sum for each state, which is aligned to a word. */
#define FWR_COST_SUM(sums, i) FWR_BY_DEVICE(((fwr_sum_pair *)(sums))[FWR_LANE], (sums)[i])

FWR_INLINE fwr_cost fwr_cost_min(fwr_cost a, fwr_cost b) {
    return FWR_BY_DEVICE(__vminu2(a, b), a < b ? a : b);
}

/* Of all lanes, in every state. */
FWR_INLINE fwr_cost fwr_cost_least(fwr_cost a) {
    return FWR_BY_DEVICE(FWR_COST(fwr_warp_min(min(a & 0xffff, a >> 16))), a);
}

/* `inside` for the states from `first` to `last`, which are 0 to 255, and `outside` for others. */
FWR_INLINE fwr_cost fwr_cost_select(int i, int first, int last, fwr_cost inside, fwr_cost outside) {
#ifdef __CUDA_ARCH__
    const uint32_t states = FWR_COST(2 * FWR_LANE) + 0x10000U, sign = FWR_COST(0x100);
    const uint32_t within =
        (states + sign - FWR_COST(first)) & (FWR_COST(last) + sign - states) & sign;
    const uint32_t mask = within - (within >> 8);

    return (inside & mask) | (outside & ~mask);
#else
    const bool within = ((uint8_t)i >= (uint8_t)first) & ((uint8_t)i <= (uint8_t)last);

    return within ? inside : outside;
#endif
}

FWR_INLINE void fwr_padded_clear(fwr_padded_costs to) {
    for (int i = 0; i < FWR_LANE_COSTS + 2 * FWR_COST_PADDING; i++)
        to[i] = i < FWR_COST_PADDING || i >= FWR_COST_PADDING + FWR_LANE_COSTS ? FWR_NO_STATE : 0;
}

/* The lesser of the costs that are 1, 2 and 4 states away. */
FWR_INLINE void fwr_cost_neighbours(const fwr_cost *own, fwr_cost *near) {
#ifdef __CUDA_ARCH__
    fwr_cost before[2], after[2];

    FWR_UNROLLED (k, 2) {
        before[k] = __shfl_up_sync(~0U, *own, k + 1), after[k] = __shfl_down_sync(~0U, *own, k + 1);
        before[k] = FWR_LANE > k ? before[k] : FWR_COST(FWR_NO_STATE);
        after[k] = FWR_LANE + k + 1 < FWR_WARP_SIZE ? after[k] : FWR_COST(FWR_NO_STATE);
        near[1 + k] = fwr_cost_min(before[k], after[k]);
    }
    near[0] =
        fwr_cost_min(__byte_perm(before[0], *own, 0x5432), __byte_perm(*own, after[0], 0x5432));
#else
    FWR_UNROLLED (k, 3)
        near[k] = fwr_cost_min(own[-(1 << k)], own[1 << k]);
#endif
}

#endif
