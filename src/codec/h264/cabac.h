/* The arithmetic encoder, 9.3.4, on a block of threads for each slice.
 *
 * The standard's encoder takes one bin at a time. Here a batch of bins goes through three passes,
 * and the bytes are the same:
 * 1. The probability states. See contexts.h.
 * 2. codIRange. After a least probable symbol it has one of only four values. So the batch is cut
 * at such symbols, each chunk is run for all four, and the results are chained.
 * 3. codILow. It is a sum of terms whose bit positions are now known, so chunks add theirs at once.
 */
#ifndef FWR_CODEC_H264_CABAC_H
#define FWR_CODEC_H264_CABAC_H

#include "codec/h264/contexts.h"

enum {
    CHUNKS = CABAC_THREADS / 4,
    PREFIX_SUMS = CABAC_THREADS
};

/* codIRange, and how far codILow has been shifted. */
typedef struct coder_state {
    uint32_t range;
    int shifts;
} coder_state;

/* The output whose value a carry may still change: one digit, and a run of 0xffff after it. */
typedef struct outstanding {
    int position; /* of that digit in the slice; it starts as a dummy at -1 */
    uint32_t digit;
    int run;
} outstanding;

typedef struct cabac_scratch {
    context_scratch contexts;
    uint32_t range_lps[64];
    int starts[CHUNKS + 1];
    coder_state entries[CHUNKS];
    int end;            /* the first segment that is not in the batch */
    coder_state result; /* what the batch leaves */
} cabac_scratch;

FWR_INLINE void sum_bin_counts(const uint16_t *counts, int segments, uint32_t *offsets,
                               cabac_scratch *s) {
    const int share = FWR_DIV_UP(segments, PREFIX_SUMS);

    FWR_EACH_THREAD (t, PREFIX_SUMS) {
        uint32_t sum = 0;

        for (int i = t * share; i < min_of((t + 1) * share, segments); i++)
            sum += counts[i];
        s->contexts.sums[t] = sum;
    }
    FWR_BLOCK_SYNC();
    FWR_EACH_THREAD (t, PREFIX_SUMS) {
        uint32_t sum = 0;

        for (int i = 0; i < t && t * share < segments; i++)
            sum += s->contexts.sums[i];
        if (t == 0)
            offsets[0] = 0;
        for (int i = t * share; i < min_of((t + 1) * share, segments); i++) {
            sum += counts[i];
            offsets[i + 1] = sum;
        }
    }
    FWR_BLOCK_SYNC();
}

/* Binarises as many segments from `first` on as fit, and sets `end`. A warp has segments of one
 * kind. */
FWR_INLINE void fill_batch(const fwr_h264_job *job, int slice, const uint32_t *offsets, int first,
                           int segments, cabac_scratch *s) {
    const int first_mb = slice * job->slice_rows * job->mb_width,
              round = FWR_H264_SEGMENTS * FWR_WARP_SIZE;
    const uint32_t base = offsets[first];

    FWR_EACH_THREAD (t, CABAC_THREADS) {
        const int own =
            t / round * round + t % FWR_WARP_SIZE * FWR_H264_SEGMENTS + t % round / FWR_WARP_SIZE;

        for (int i = first + own; i <= segments; i += CABAC_THREADS) {
            const uint32_t start = offsets[i] - base,
                           end = i < segments ? offsets[i + 1] - base : UINT32_MAX;

            if (start > FWR_H264_BATCH)
                break;
            if (end > FWR_H264_BATCH) {
                s->end = i;
            } else if (end > start) {
                bin_writer writer = {job->batches[slice].bins + start, 0, false};

                put_segment(&writer, job, first_mb + i / FWR_H264_SEGMENTS, i % FWR_H264_SEGMENTS);
            }
        }
    }
    FWR_BLOCK_SYNC();
}

/* Figures 9-7 to 9-11 for the symbols of a chunk, with codILow left out unless it `adds`. */
FWR_INLINE coder_state run_chunk(fwr_h264_batch *batch, int chunk, coder_state state, bool adds,
                                 const cabac_scratch *s) {
    const int start = s->starts[chunk], end = s->starts[chunk + 1];
    uint32_t ahead = batch->bins[start];

    for (int i = start; i < end; i++) {
        const uint32_t symbol = ahead;
        const bool bypass = symbol >= BYPASS_SYMBOL, odd = symbol & 1;
        const uint32_t lps = (uint32_t)byte_of(bypass ? 0 : s->range_lps[symbol / 2 % 64],
                                               (int)(state.range >> 6 & 3));
        const uint32_t mps = state.range - lps, next = odd && !bypass ? lps : mps;
        const int renormalisation = 8 - highest_bit(next);
        /* The term's nine bits end at this bit of the output. */
        const uint32_t last_bit = (uint32_t)(state.shifts + bypass + 8);

        ahead = batch->bins[i + 1];
        if (adds && odd)
            FWR_ATOMIC_ADD(&batch->digits[last_bit / 16], mps << (15 - last_bit % 16));
        state.range = next << renormalisation;
        state.shifts += bypass + renormalisation;
    }
    return state;
}

/* Pass 2. Sets the state at the start of each chunk, and `result`. */
FWR_INLINE void chain_ranges(fwr_h264_batch *batch, int count, coder_state start,
                             cabac_scratch *s) {
    FWR_EACH_THREAD (chunk, CHUNKS + 1) {
        int i = min_of(chunk * FWR_DIV_UP(count, CHUNKS), count);

        while (chunk && i < count && (batch->bins[i] & (BYPASS_SYMBOL | 1)) != 1)
            i++;
        s->starts[chunk] = i;
    }
    FWR_BLOCK_SYNC();
    FWR_EACH_THREAD (t, 4 * CHUNKS) {
        const coder_state guess = {t < 4 ? start.range : 256 + 64 * ((uint32_t)t % 4), 0};
        const coder_state outcome = run_chunk(batch, t / 4, guess, false, s);

        s->contexts.sums[t] = (uint32_t)outcome.shifts << 9 | outcome.range;
    }
    FWR_BLOCK_SYNC();
    if (FWR_THREAD_INDEX == 0) {
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            const uint32_t outcome = s->contexts.sums[4 * chunk + (int)(start.range >> 6 & 3)];

            s->entries[chunk] = start;
            if (s->starts[chunk] < s->starts[chunk + 1]) {
                start.range = outcome & 511;
                start.shifts += (int)(outcome >> 9);
            }
        }
        s->result = start;
    }
    FWR_BLOCK_SYNC();
}

/* Pass 3. `open` is the two digits that the batch before has begun. */
FWR_INLINE void add_terms(fwr_h264_batch *batch, const uint32_t open[2], const cabac_scratch *s) {
    FWR_EACH_THREAD (i, s->result.shifts / 16 + 3)
        batch->digits[i] = i == 0 ? open[0] : i == 1 ? open[1] : 0;
    FWR_BLOCK_SYNC();
    FWR_EACH_THREAD (chunk, CHUNKS)
        run_chunk(batch, chunk, s->entries[chunk], true, s);
    FWR_BLOCK_SYNC();
}

/* Digit `i` of the sum, with the carry from all later ones; -1 gives the carry out of the first.
 * The carry is known at the first digit that cannot just pass one on. */
FWR_INLINE uint32_t summed_digit(const fwr_h264_batch *batch, int i, const cabac_scratch *s) {
    const int end = s->result.shifts / 16 + 2;
    const uint32_t *digits = batch->digits;
    uint32_t later = 0xffff;

    for (int k = i + 1; k < end && later == 0xffff; k++)
        later = (digits[k] & 0xffff) + (digits[k + 1] >> 16);
    return ((i < 0 ? 0 : digits[i]) + (digits[i + 1] >> 16) + (later >> 16)) & 0xffff;
}

/* Counts from the outstanding digit, through its run, into the batch's digits. */
FWR_INLINE uint32_t output_digit(const fwr_h264_batch *batch, outstanding held, int i,
                                 const cabac_scratch *s) {
    if (i > held.run)
        return summed_digit(batch, i - 1 - held.run, s);
    return ((i ? 0xffff : held.digit) + summed_digit(batch, -1, s)) & 0xffff;
}

/* Writes the digits that are final and lie in the job's page, and returns the rest. At the end of
 * the slice it sets rbsp_stop_one_bit, as Figure 9-12 does. */
FWR_INLINE outstanding write_digits(const fwr_h264_job *job, int slice, outstanding held,
                                    bool ends_slice, const cabac_scratch *s) {
    const fwr_h264_batch *batch = &job->batches[slice];
    const int page_digits = rows_of_slice(job, slice) * job->mb_width * (FWR_H264_PAGE_BYTES / 2),
              shifts = s->result.shifts;
    const int complete = ends_slice ? (shifts + 1) / 16 + 1 : shifts / 16,
              total = 1 + held.run + complete;
    uint16_t *page =
        (uint16_t *)(job->bitstream +
                     (size_t)(slice * job->slice_rows * job->mb_width) * FWR_H264_PAGE_BYTES);
    int final = total - 1;

    while (final > 0 && output_digit(batch, held, final, s) == 0xffff)
        final--;
    FWR_EACH_THREAD (i, ends_slice ? total : final) {
        const int at = held.position + i - job->page * page_digits;
        const uint32_t digit =
            output_digit(batch, held, i, s) | (i == total - 1 ? 0x8000U >> (shifts + 1) % 16 : 0);

        if (at >= 0 && at < page_digits)
            page[at] = (uint16_t)(digit >> 8 | digit << 8);
    }

    const outstanding next = {held.position + final, output_digit(batch, held, final, s),
                              total - 1 - final};
    return next;
}

/* A slice that outgrows its page is still coded whole, and its size reported. The encoder then runs
 * this again for each further page, so no frame can overrun a buffer. */
FWR_INLINE void encode_slice(const fwr_h264_job *job, int slice, cabac_scratch *s) {
    const int first_segment = FWR_H264_SEGMENTS * slice * job->slice_rows * job->mb_width;
    const int segments = FWR_H264_SEGMENTS * rows_of_slice(job, slice) * job->mb_width;
    fwr_h264_batch *batch = &job->batches[slice];
    uint32_t *offsets = job->bin_offsets + first_segment + slice;
    coder_state state = {510, 0};
    outstanding held = {-1, 0, 0};
    uint32_t open[2] = {0, 0}, digits_before = 0;

    init_contexts(job, &s->contexts);
    FWR_EACH_THREAD (i, 64)
        s->range_lps[i] = job->tables->range_lps[i];
    sum_bin_counts(job->bin_counts + first_segment, segments, offsets, s);
    for (int first = 0; first < segments;) {
        fill_batch(job, slice, offsets, first, segments, s);

        const int end = s->end, count = (int)(offsets[end] - offsets[first]);
        find_symbols(batch->bins, count, &s->contexts);
        chain_ranges(batch, count, state, s);
        add_terms(batch, open, s);
        held = write_digits(job, slice, held, end == segments, s);
        state = s->result;
        FWR_UNROLLED (i, 2)
            open[i] = summed_digit(batch, state.shifts / 16 + i, s);
        digits_before += (uint32_t)state.shifts / 16;
        state.shifts %= 16;
        first = end;
    }
    if (FWR_THREAD_INDEX == 0) {
        const fwr_h264_slice_size size = {2 * digits_before + ((uint32_t)state.shifts + 2 + 7) / 8,
                                          offsets[segments]};

        job->slice_sizes[slice] = size;
    }
}

#endif
