/* Inter prediction samples, 8.4.2. */
#ifndef FWR_CODEC_H264_INTER_PRED_H
#define FWR_CODEC_H264_INTER_PRED_H

#include "codec/h264/geometry.h"
#include "codec/h264/packed.h"

enum {
    /* A macroblock this far outside the picture, or as far as that plus its size, has only repeats
     * of the edge under its filter taps. Going further changes nothing. */
    OUTSIDE = 8
};

/* Four luma samples of a row, with the edges repeated as 8.4.2.2.1 says. */
FWR_INLINE uint32_t extended_word(const uint8_t *row, int width, int x) {
    const uint32_t word = load_word(row + clip3(0, width - 4, x));

    return x < 0 ? repeated(byte_of(word, 0)) : x >= width ? repeated(byte_of(word, 3)) : word;
}

FWR_INLINE int six_taps(const int *v) {
    return v[0] + v[5] - 5 * (v[1] + v[4]) + 20 * (v[2] + v[3]);
}

/* Fills the margin and the planes of half samples. A thread for each 4x8 samples, margin included.
 */
FWR_INLINE void interpolate(const fwr_h264_job *job, int index, char *scratch) {
    const int width = coded_width(job), height = coded_height(job);
    const int x = index % (job->stride / 4) * 4 - FWR_H264_MARGIN;
    const int y = index / (job->stride / 4) * FWR_H264_INTERPOLATED_ROWS - FWR_H264_MARGIN;
    const bool in_margin = x < 0 || x >= width || y < 0 || y >= height;
    uint32_t full[FWR_H264_INTERPOLATED_ROWS + 5];
    int b1[4][FWR_H264_INTERPOLATED_ROWS + 5];

    (void)scratch;
    FWR_UNROLLED (r, FWR_H264_INTERPOLATED_ROWS + 5) {
        const uint8_t *row = job->current.luma + clip3(0, height - 1, y + r - 2) * job->stride;
        const uint32_t words[4] = {extended_word(row, width, x - 4), extended_word(row, width, x),
                                   extended_word(row, width, x + 4), 0};

        full[r] = words[1];
        FWR_UNROLLED (i, 4) {
            const int at = (i + 2) / 4, skew = (i + 2) % 4;

            b1[i][r] =
                add_dot(add_dot(0, word_between(words[at], words[at + 1], skew), 1, -5, 20, 20),
                        word_between(words[at + 1], words[at + 2], skew), -5, 1, 0, 0);
        }
    }
    FWR_UNROLLED (r, FWR_H264_INTERPOLATED_ROWS) {
        uint8_t *to = job->current.luma + ((y + r) * job->stride + x);
        uint32_t b = 0, h = 0, j = 0;

        FWR_UNROLLED (i, 4) {
            int column[6];

            FWR_UNROLLED (k, 6)
                column[k] = byte_of(full[r + k], i);
            b |= (uint32_t)clip1((b1[i][r + 2] + 16) >> 5) << 8 * i;
            h |= (uint32_t)clip1((six_taps(column) + 16) >> 5) << 8 * i;
            j |= (uint32_t)clip1((six_taps(&b1[i][r]) + 512) >> 10) << 8 * i;
        }
        if (in_margin)
            store_word(to, full[r + 2]);
        store_word(to + job->plane_size, b);
        store_word(to + 2 * job->plane_size, h);
        store_word(to + 3 * job->plane_size, j);
    }
}

/* Every luma prediction is the average of two blocks of full or half samples, which may be one. */
typedef struct luma_taps {
    unaligned first, second;
    int stride;
} luma_taps;

/* For the position (x, y), in quarter samples, in four planes such as a picture's. */
FWR_INLINE luma_taps taps_at(const uint8_t *planes, int stride, int plane_size, int x, int y) {
    const int x0 = x >> 1, x1 = (x + 1) >> 1;
    /* A diagonal position takes the two neighbours that are half samples in one direction only. */
    const bool rising = (x0 + (y >> 1)) % 2 == 0;
    const int y0 = (y + rising) >> 1, y1 = (y + !rising) >> 1;
    const luma_taps taps = {unaligned_at(planes, ((x0 & 1) + 2 * (y0 & 1)) * plane_size +
                                                     (y0 >> 1) * stride + (x0 >> 1)),
                            unaligned_at(planes, ((x1 & 1) + 2 * (y1 & 1)) * plane_size +
                                                     (y1 >> 1) * stride + (x1 >> 1)),
                            stride};

    return taps;
}

/* A block of `words` by `rows`, at (x, y) from where the taps point. */
FWR_INLINE void read_taps(luma_taps taps, int x, int y, int words, int rows, uint32_t *samples) {
    FWR_UNROLLED (r, rows) {
        uint32_t first[2], second[2];

        load_words(taps.first, (y + r) * taps.stride + x, words, first);
        load_words(taps.second, (y + r) * taps.stride + x, words, second);
        FWR_UNROLLED (i, words)
            samples[r * words + i] = average(first[i], second[i]);
    }
}

FWR_INLINE luma_taps macroblock_taps(const fwr_h264_job *job, int list, fwr_h264_mv mv, int mb_x,
                                     int mb_y) {
    return taps_at(list ? job->reference[1].luma : job->reference[0].luma, job->stride,
                   job->plane_size,
                   clip3(-4 * (16 + OUTSIDE), 4 * (coded_width(job) + OUTSIDE), 64 * mb_x + mv.x),
                   clip3(-4 * (16 + OUTSIDE), 4 * (coded_height(job) + OUTSIDE), 64 * mb_y + mv.y));
}

/* A block of at most four words, at (x, y) in a macroblock, with the default weights of 8.4.2.3.1.
 */
FWR_INLINE void predict_luma(const fwr_h264_job *job, fwr_h264_motion motion, int mb_x, int mb_y,
                             int x, int y, int words, int rows, uint32_t *samples) {
    const int list = motion.lists == 2;
    uint32_t second[4];

    read_taps(macroblock_taps(job, list, list ? motion.mv[1] : motion.mv[0], mb_x, mb_y), x, y,
              words, rows, samples);
    if (motion.lists != 3)
        return;
    read_taps(macroblock_taps(job, 1, motion.mv[1], mb_x, mb_y), x, y, words, rows, second);
    FWR_UNROLLED (i, words * rows)
        samples[i] = average(samples[i], second[i]);
}

/* Cb in the low half of the result, and Cr in the high one, so that both are filtered at once. */
FWR_INLINE uint32_t chroma_pair(const fwr_h264_job *job, const uint8_t *plane, int x, int y) {
    const int at = clip3(0, coded_height(job) / 2 - 1, y) * coded_width(job) +
                   2 * clip3(0, coded_width(job) / 2 - 1, x);
    const uint32_t pair = load_word(plane + (at & ~3)) >> 8 * (at & 2);

    return (pair & 255) | (pair & 0xff00) << 8;
}

/* 8.4.2.2.2: the pairs at (x, y) and (x + 1, y) of the picture, interleaved. */
FWR_INLINE uint32_t predict_chroma_from(const fwr_h264_job *job, const uint8_t *plane,
                                        fwr_h264_mv mv, int x, int y) {
    const uint32_t fx = (uint32_t)mv.x & 7, fy = (uint32_t)mv.y & 7;
    uint32_t columns[3], word = 0;

    FWR_UNROLLED (i, 3)
        columns[i] = (8 - fy) * chroma_pair(job, plane, x + (mv.x >> 3) + i, y + (mv.y >> 3)) +
                     fy * chroma_pair(job, plane, x + (mv.x >> 3) + i, y + (mv.y >> 3) + 1);
    FWR_UNROLLED (i, 2) {
        const uint32_t both = ((8 - fx) * columns[i] + fx * columns[i + 1] + 0x00200020) >> 6;

        word |= ((both & 255) | (both >> 8 & 0xff00)) << 16 * i;
    }
    return word;
}

FWR_INLINE uint32_t predict_chroma(const fwr_h264_job *job, fwr_h264_motion motion, int x, int y) {
    uint32_t words[2] = {0, 0};

    FWR_UNROLLED (list, 2) {
        if (motion.lists >> list & 1)
            words[list] =
                predict_chroma_from(job, job->reference[list].chroma, motion.mv[list], x, y);
    }
    return motion.lists == 3 ? average(words[0], words[1]) : words[0] | words[1];
}

#endif
