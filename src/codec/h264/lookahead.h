/* Kernels on source frames alone: the copy into the encoder, a hierarchical search on downscaled
 * pictures, and the frame's complexity. */
#ifndef FWR_CODEC_H264_LOOKAHEAD_H
#define FWR_CODEC_H264_LOOKAHEAD_H

#include "base/block.h"
#include "codec/h264/geometry.h"
#include "codec/h264/packed.h"

enum {
    MATCH_RANGE = 16, /* samples of the downscaled picture, each way */
    MATCH_WINDOW = 8 + 2 * MATCH_RANGE,
    COMPLEXITY_SUMS = 256
};

/* Four bytes of a plane of the input, whose last sample, or pair of chroma samples, repeats. */
FWR_INLINE uint32_t input_word(const fwr_h264_job *job, int plane, int x, int y) {
    const int width = job->input_width;
    const uint8_t *row =
        job->input[plane] + min_of(y, (job->input_height >> plane) - 1) * job->input_stride[plane];
    uint32_t word = 0;

    if (x + 4 <= width && (uintptr_t)row % 4 == 0)
        return load_word(row + x);
    FWR_UNROLLED (i, 4)
        word |= (uint32_t)row[min_of(x + i, width - 1 - (plane && i % 2 == 0))] << 8 * i;
    return word;
}

/* A thread for each 4x4 luma samples. */
FWR_INLINE void import_frame(const fwr_h264_job *job, int index, char *scratch) {
    const int x = index % (4 * job->mb_width) * 4, y = index / (4 * job->mb_width) * 4;
    uint32_t words[6], sum = 8;

    (void)scratch;
    FWR_UNROLLED (row, 6)
        words[row] =
            row < 4 ? input_word(job, 0, x, y + row) : input_word(job, 1, x, y / 2 + row - 4);
    FWR_UNROLLED (row, 4) {
        store_word(source_luma(job, x, y + row), words[row]);
        sum = add_sad(sum, words[row], 0);
    }
    FWR_UNROLLED (row, 2)
        store_word(source_chroma(job, x, y / 2 + row), words[4 + row]);
    job->current.downscaled[0][index] = (uint8_t)(sum >> 4);
}

/* A thread for each sample of the smaller picture. */
FWR_INLINE void downscale(const fwr_h264_job *job, int index, char *scratch) {
    const int stride = downscaled_size(job, 0).width, width = downscaled_size(job, 1).width;
    const uint8_t *from = job->current.downscaled[0] +
                          4 * (index / width * stride + min_of(index % width, job->mb_width - 1));
    uint32_t sum = 8;

    (void)scratch;
    FWR_UNROLLED (row, 4)
        sum = add_sad(sum, load_word(from + row * stride), 0);
    job->current.downscaled[1][index] = (uint8_t)(sum >> 4);
}

typedef struct match_scratch {
    uint32_t block[8][2];
    uint32_t window[MATCH_WINDOW][MATCH_WINDOW / 4];
} match_scratch;

/* Outside the picture its last words repeat, which is near enough for a search. */
FWR_INLINE uint32_t downscaled_word(const uint8_t *plane, fwr_h264_extent size, int x, int y) {
    return load_word(plane + clip3(0, size.height - 1, y) * size.width +
                     clip3(0, size.width - 4, x));
}

/* The least of cost << 10 | dy << 5 | dx over one column of offsets. Each row of the window is read
 * once, for the eight offsets that overlap it. */
FWR_INLINE uint32_t best_in_column(const match_scratch *s, int dx) {
    uint32_t sums[2 * MATCH_RANGE], best = UINT32_MAX;

    FWR_UNROLLED (dy, 2 * MATCH_RANGE)
        sums[dy] = (uint32_t)(2 * (abs(dx - MATCH_RANGE) + abs(dy - MATCH_RANGE)));
    FWR_UNROLLED (y, MATCH_WINDOW - 1) {
        uint32_t words[2];

        load_words(unaligned_at((const uint8_t *)s->window, dx), y * MATCH_WINDOW, 2, words);
        FWR_UNROLLED (row, 8) {
            if (y - row >= 0 && y - row < 2 * MATCH_RANGE)
                sums[y - row] = add_sad(add_sad(sums[y - row], words[0], s->block[row][0]),
                                        words[1], s->block[row][1]);
        }
        if (y >= 7)
            best = FWR_MIN(best, sums[y - 7] << 10 | (uint32_t)((y - 7) << 5 | dx));
    }
    return best;
}

FWR_INLINE uint32_t sad_of_block(const match_scratch *s, uint32_t flat) {
    uint32_t sum = 0;

    FWR_EACH_LANE (lane)
        sum = lane < 16 ? add_sad(sum, s->block[lane / 2][lane % 2], flat) : sum;
    return fwr_warp_sum(sum);
}

/* A full search, around the smaller picture's result if there is one. */
FWR_INLINE void match_block(const fwr_h264_job *job, int level, int index, match_scratch *s) {
    const fwr_h264_extent size = downscaled_size(job, level), grid = match_grid(job, level);
    const int list = index / match_count(job, level), block = index % match_count(job, level);
    const int x = block % grid.width, y = block / grid.width, scale = level ? 64 : 16;
    const uint8_t *reference = job->reference[list].downscaled[level];
    int centre_x = 0, centre_y = 0;
    uint32_t best = UINT32_MAX;

    if (level == 0) {
        const fwr_h264_mv guess =
            job->matches[1][list * match_count(job, 1) + y / 4 * match_grid(job, 1).width + x / 4]
                .mv;

        centre_x = guess.x / scale;
        centre_y = guess.y / scale;
    }
    FWR_EACH_LANE (lane) {
        if (lane < 16)
            s->block[lane / 2][lane % 2] = downscaled_word(job->current.downscaled[level], size,
                                                           8 * x + lane % 2 * 4, 8 * y + lane / 2);
        for (int i = lane; i < MATCH_WINDOW * MATCH_WINDOW / 4; i += FWR_WARP_SIZE) {
            const int row = i / (MATCH_WINDOW / 4), column = i % (MATCH_WINDOW / 4);

            s->window[row][column] =
                downscaled_word(reference, size, 8 * x + centre_x - MATCH_RANGE + 4 * column,
                                8 * y + centre_y - MATCH_RANGE + row);
        }
    }
    FWR_EACH_LANE (lane) {
        const uint32_t own = best_in_column(s, lane);

        best = FWR_MIN(best, own);
    }
    best = fwr_warp_min(best);

    const uint32_t intra_cost = sad_of_block(s, repeated((int)(sad_of_block(s, 0) + 32) >> 6));
    const fwr_h264_match match = {
        {(int16_t)(scale * (centre_x + (int)(best & 31) - MATCH_RANGE)),
         (int16_t)(scale * (centre_y + (int)(best >> 5 & 31) - MATCH_RANGE))},
        (uint16_t)(best >> 10),
        (uint16_t)intra_cost};
    FWR_EACH_LANE (lane) {
        if (lane == 0)
            job->matches[level][index] = match;
    }
}

/* A warp for each block and list. Together they reach 320 samples of the source each way. */
FWR_INLINE void match_sixteenth(const fwr_h264_job *job, int index, match_scratch *s) {
    match_block(job, 1, index, s);
}

FWR_INLINE void match_quarter(const fwr_h264_job *job, int index, match_scratch *s) {
    match_block(job, 0, index, s);
}

typedef struct complexity_scratch {
    uint32_t intra[COMPLEXITY_SUMS], inter[COMPLEXITY_SUMS], motion[COMPLEXITY_SUMS];
} complexity_scratch;

/* One block. */
FWR_INLINE void sum_complexity(const fwr_h264_job *job, int index, complexity_scratch *s) {
    fwr_h264_complexity total = {0, 0, 0};

    (void)index;
    FWR_EACH_THREAD (i, COMPLEXITY_SUMS) {
        uint32_t intra = 0, inter = 0, motion = 0;

        for (int k = i; k < match_count(job, 0); k += COMPLEXITY_SUMS) {
            const fwr_h264_match match = job->matches[0][k];

            intra += match.intra_cost;
            inter += (uint32_t)min_of(match.inter_cost, match.intra_cost);
            if (match.inter_cost < match.intra_cost)
                motion += (uint32_t)(abs(match.mv.x) + abs(match.mv.y)) / 4;
        }
        s->intra[i] = intra;
        s->inter[i] = inter;
        s->motion[i] = motion;
    }
    FWR_BLOCK_SYNC();
    if (FWR_THREAD_INDEX)
        return;
    for (int i = 0; i < COMPLEXITY_SUMS; i++) {
        total.intra += s->intra[i];
        total.inter += s->inter[i];
        total.motion += s->motion[i];
    }
    *job->complexity = total;
}

#endif
