/* Finds the probability state in which each bin of a batch is coded (9.3.4.2), on a block of
 * threads.
 *
 * A context's state depends only on that context's own bins. So the bins are sorted by context, in
 * their order, and a thread for each context runs through them four at a time. */
#ifndef FWR_CODEC_H264_CONTEXTS_H
#define FWR_CODEC_H264_CONTEXTS_H

#include "base/block.h"
#include "codec/h264/binarise.h"

enum {
    CABAC_WARPS = 24,
    CABAC_THREADS = CABAC_WARPS * FWR_WARP_SIZE,

    /* The contexts between end_of_slice_flag and transform_size_8x8_flag are for fields. */
    UNUSED_CONTEXTS = CTX_TRANSFORM_8X8 - CTX_END_OF_SLICE - 1,
    BYPASS_KEY = CTX_BYPASS - UNUSED_CONTEXTS,
    SORTED_BYTES = FWR_H264_BATCH / 8 + BYPASS_KEY, /* each context starts on a byte */
    BYPASS_POSITION = 8 * SORTED_BYTES,

    /* A bin becomes a symbol: 2 * pStateIdx, plus 1 for the least probable one; or this plus
     * binVal. */
    BYPASS_SYMBOL = 128
};

typedef struct context_scratch {
    uint8_t state_after[128][32];
    uint8_t states[BYPASS_KEY];
    uint32_t totals[BYPASS_KEY], starts[BYPASS_KEY];
    uint32_t sorted[FWR_DIV_UP(SORTED_BYTES, 4)]; /* a bit for each bin's value */
    union {
        uint32_t cursors[CABAC_WARPS][BYPASS_KEY + 1];
        uint8_t state_at_byte[SORTED_BYTES];
        uint32_t sums[CABAC_THREADS]; /* free for other passes */
    };
} context_scratch;

FWR_INLINE int key_of(uint32_t bin) {
    const int context = (int)bin / 2;

    return context > CTX_END_OF_SLICE ? context - UNUSED_CONTEXTS : context;
}

/* 9.3.1.1 */
FWR_INLINE void init_contexts(const fwr_h264_job *job, context_scratch *s) {
    FWR_EACH_THREAD (key, BYPASS_KEY)
        s->states[key] =
            job->tables->initial_state[job->type != FWR_H264_I][job->qp]
                                      [key > CTX_END_OF_SLICE ? key + UNUSED_CONTEXTS : key];
    FWR_EACH_THREAD (i, 128 * 32)
        s->state_after[i / 32][i % 32] = job->tables->state_after[i / 32][i % 32];
}

/* Each warp sorts a run of this many bins. */
FWR_INLINE int bins_per_warp(int count) {
    return FWR_DIV_UP(count, CABAC_THREADS) * FWR_WARP_SIZE;
}

/* Sets each warp's cursors to where its bins of each context go. */
FWR_INLINE void place_contexts(const uint32_t *bins, int count, context_scratch *s) {
    const int share = bins_per_warp(count);

    FWR_EACH_THREAD (i, CABAC_WARPS * (BYPASS_KEY + 1))
        s->cursors[i / (BYPASS_KEY + 1)][i % (BYPASS_KEY + 1)] = 0;
    FWR_EACH_THREAD (i, FWR_COUNT(s->sorted))
        s->sorted[i] = 0;
    FWR_BLOCK_SYNC();
    FWR_EACH_WARP (warp, CABAC_WARPS) {
        FWR_EACH_LANE (lane) {
            for (int i = warp * share + lane; i < min_of((warp + 1) * share, count);
                 i += FWR_WARP_SIZE)
                FWR_ATOMIC_ADD(&s->cursors[warp][key_of(bins[i])], 1U);
        }
    }
    FWR_BLOCK_SYNC();
    FWR_EACH_THREAD (key, BYPASS_KEY) {
        uint32_t total = 0;

        for (int warp = 0; warp < CABAC_WARPS; warp++) {
            total += s->cursors[warp][key];
            s->cursors[warp][key] = total - s->cursors[warp][key];
        }
        s->totals[key] = total;
    }
    FWR_BLOCK_SYNC();
    FWR_EACH_THREAD (key, BYPASS_KEY) {
        uint32_t start = 0;

        for (int i = 0; i < key && s->totals[key]; i++)
            start += (s->totals[i] + 7) & ~7U;
        s->starts[key] = start;
    }
    FWR_BLOCK_SYNC();
}

/* cursors[key]++, as if the lanes took turns. All of them must call it. */
FWR_INLINE uint32_t advance_cursor(uint32_t *cursors, int key, int lane) {
#ifdef __CUDA_ARCH__
    const uint32_t peers = __match_any_sync(~0U, key);
    const uint32_t own = cursors[key] + __popc(peers & ((1U << lane) - 1));

    __syncwarp();
    if (peers >> lane == 1)
        cursors[key] = own + 1;
    return own;
#else
    (void)lane;
    return cursors[key]++;
#endif
}

/* Puts each bin's value at its place in `sorted`, and that place in the bin instead of its context.
 */
FWR_INLINE void sort_bins(uint32_t *bins, int count, context_scratch *s) {
    const int share = bins_per_warp(count);

    FWR_EACH_WARP (warp, CABAC_WARPS) {
        for (int first = warp * share; first < min_of((warp + 1) * share, count);
             first += FWR_WARP_SIZE) {
            FWR_EACH_LANE (lane) {
                const uint32_t bin = first + lane < count ? bins[first + lane] : 2 * CTX_BYPASS;
                const int key = key_of(bin);
                const uint32_t rank = advance_cursor(s->cursors[warp], key, lane);
                const uint32_t position =
                    key == BYPASS_KEY ? (uint32_t)BYPASS_POSITION : s->starts[key] + rank;

                if (key != BYPASS_KEY && bin & 1)
                    FWR_BLOCK_OR(&s->sorted[position / 32], 1U << position % 32);
                if (first + lane < count)
                    bins[first + lane] = 2 * position + (bin & 1);
            }
        }
    }
    FWR_BLOCK_SYNC();
}

/* The state after the first `count` bins, up to 8, of a byte of `sorted`. */
FWR_INLINE int state_within(const context_scratch *s, int state, uint32_t byte, int count) {
    const int values = byte_of(s->sorted[byte / 4], (int)(byte % 4)), low = min_of(count, 4),
              high = count - low;

    state = s->state_after[state][1 << low | (values & ((1 << low) - 1))];
    return s->state_after[state][1 << high | (values >> 4 & ((1 << high) - 1))];
}

/* Replaces each bin by its symbol, and leaves the states for the next batch. */
FWR_INLINE void find_symbols(uint32_t *bins, int count, context_scratch *s) {
    place_contexts(bins, count, s);
    sort_bins(bins, count, s);
    FWR_EACH_THREAD (key, BYPASS_KEY) {
        uint32_t byte = s->starts[key] / 8;
        int state = s->states[key], left = (int)s->totals[key];

        for (; left > 0; left -= 8, byte++) {
            s->state_at_byte[byte] = (uint8_t)state;
            state = state_within(s, state, byte, min_of(left, 8));
        }
        s->states[key] = (uint8_t)state;
    }
    FWR_BLOCK_SYNC();
    FWR_EACH_THREAD (i, count) {
        const uint32_t bin = bins[i], position = bin / 2;
        const int state = position == BYPASS_POSITION
                              ? BYPASS_SYMBOL
                              : state_within(s, s->state_at_byte[position / 8], position / 8,
                                             (int)(position % 8));

        bins[i] = (uint32_t)state ^ (bin & 1);
    }
    FWR_BLOCK_SYNC();
}

#endif
