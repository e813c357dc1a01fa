/* Holds the numbers of the standard's tables, and derives the kernels' tables from them. */
#include "codec/h264/tables.h"

#include "base/arith.h"

#include <string.h>

enum {
    END_OF_SLICE = 276,
    FIRST_FILTERED_QP = 16 /* the deblocking thresholds are 0 below it */
};

/* m and n by ctxIdx, Tables 9-12 to 9-24, of the contexts that this encoder uses. */
/* clang-format off */
static const int8_t i_contexts[FWR_H264_CONTEXTS][2] = {
    /* mb_type */
    [3] = {20, -15},
    /* mb_qp_delta */
    [60] = {0, 41},
    /* intra prediction modes */
    [64] = {-9, 83}, {4, 86}, {0, 97}, {-7, 72}, {13, 41}, {3, 62},
    /* coded_block_pattern */
    [73] = {-17, 127}, {-13, 102}, {0, 82}, {-7, 74}, {-21, 107}, {-27, 127}, {-31, 127},
    {-24, 127}, {-18, 95}, {-27, 127}, {-21, 114}, {-30, 127},
    /* coded_block_flag of chroma */
    [97] = {-1, 74}, {-6, 97}, {-7, 91}, {-20, 127}, {-4, 56}, {-5, 82}, {-7, 76}, {-22, 125},
    /* significant_coeff_flag of chroma */
    [149] = {-8, 102}, {-15, 100}, {0, 95}, {-4, 75}, {2, 72}, {-11, 75}, {-3, 71}, {15, 46},
    {-13, 69}, {0, 62}, {0, 65}, {21, 37}, {-15, 72}, {9, 57}, {16, 54}, {0, 62}, {12, 72},
    /* last_significant_coeff_flag of chroma */
    [210] = {30, -6}, {27, 3}, {26, 22}, {37, -16}, {35, -4}, {38, -8}, {38, -3}, {37, 3},
    {38, 5}, {42, 0}, {35, 16}, {39, 22}, {14, 48}, {27, 37}, {21, 60}, {12, 68}, {2, 97},
    /* coeff_abs_level_minus1 of chroma */
    [257] = {-11, 97}, {-20, 84}, {-11, 79}, {-6, 73}, {-4, 74}, {-13, 86}, {-13, 96},
    {-11, 97}, {-19, 117}, {-8, 78}, {-5, 33}, {-4, 48}, {-2, 53}, {-3, 62}, {-13, 71},
    {-10, 79}, {-12, 86}, {-13, 90}, {-14, 97},
    /* transform_size_8x8_flag, and the three of 8x8 blocks */
    [399] = {31, 21}, {31, 31}, {25, 50}, {-17, 120}, {-20, 112}, {-18, 114}, {-11, 85},
    {-15, 92}, {-14, 89}, {-26, 71}, {-15, 81}, {-14, 80}, {0, 68}, {-14, 70}, {-24, 56},
    {-23, 68}, {-24, 50}, {-11, 74}, {23, -13}, {26, -13}, {40, -15}, {49, -14}, {44, 3},
    {45, 6}, {44, 34}, {33, 54}, {19, 82}, {-3, 75}, {-1, 23}, {1, 34}, {1, 43}, {0, 54},
    {-2, 55}, {0, 61}, {1, 64}, {0, 68}, {-9, 92},
};

/* For cabac_init_idc 0. */
static const int8_t p_contexts[FWR_H264_CONTEXTS][2] = {
    /* mb_skip_flag and mb_type of P slices */
    [11] = {23, 33}, {23, 2}, {21, 0}, {1, 9}, {0, 49}, {-37, 118}, {5, 57},
    /* the same of B slices */
    [24] = {18, 64}, {9, 43}, {29, 0}, {26, 67}, {16, 90}, {9, 104}, {-46, 127}, {-20, 104},
    {1, 67},
    /* mvd */
    [40] = {-3, 69}, {-6, 81}, {-11, 96}, {6, 55}, {7, 67}, {-5, 86}, {2, 88}, {0, 58},
    {-3, 76}, {-10, 94}, {5, 54}, {4, 69}, {-3, 81}, {0, 88},
    /* mb_qp_delta */
    [60] = {0, 41},
    /* intra prediction modes */
    [64] = {-9, 83}, {4, 86}, {0, 97}, {-7, 72}, {13, 41}, {3, 62},
    /* coded_block_pattern */
    [73] = {-27, 126}, {-28, 98}, {-25, 101}, {-23, 67}, {-28, 82}, {-20, 94}, {-16, 83},
    {-22, 110}, {-21, 91}, {-18, 102}, {-13, 93}, {-29, 127},
    /* coded_block_flag of chroma */
    [97] = {5, 54}, {6, 60}, {6, 59}, {6, 69}, {-1, 48}, {0, 68}, {-4, 69}, {-8, 88},
    /* significant_coeff_flag of chroma */
    [149] = {3, 64}, {1, 61}, {9, 63}, {7, 50}, {16, 39}, {5, 44}, {4, 52}, {11, 48}, {-5, 60},
    {-1, 59}, {0, 59}, {22, 33}, {5, 44}, {14, 43}, {-1, 78}, {0, 60}, {9, 69},
    /* last_significant_coeff_flag of chroma */
    [210] = {1, 67}, {5, 59}, {9, 67}, {16, 30}, {18, 32}, {18, 35}, {22, 29}, {24, 31},
    {23, 38}, {18, 43}, {20, 41}, {11, 63}, {9, 59}, {9, 64}, {-1, 94}, {-2, 89}, {-9, 108},
    /* coeff_abs_level_minus1 of chroma */
    [257] = {0, 70}, {-4, 29}, {5, 31}, {7, 42}, {1, 59}, {-2, 58}, {-3, 72}, {-3, 81},
    {-11, 97}, {0, 58}, {8, 5}, {10, 14}, {14, 18}, {13, 27}, {2, 40}, {0, 58}, {-3, 70},
    {-6, 79}, {-8, 85},
    /* transform_size_8x8_flag, and the three of 8x8 blocks */
    [399] = {12, 40}, {11, 51}, {14, 59}, {-4, 79}, {-7, 71}, {-5, 69}, {-9, 70}, {-8, 66},
    {-10, 68}, {-19, 73}, {-12, 69}, {-16, 70}, {-15, 67}, {-20, 62}, {-19, 70}, {-16, 66},
    {-22, 65}, {-20, 63}, {9, -2}, {26, -9}, {33, -9}, {39, -7}, {41, -2}, {45, 3}, {49, 9},
    {45, 27}, {36, 59}, {-6, 66}, {-7, 35}, {-7, 42}, {-8, 45}, {-5, 48}, {-12, 56}, {-6, 60},
    {-5, 62}, {-8, 66}, {-8, 76},
};
/* clang-format on */

/* Table 9-44 */
static const uint8_t range_lps[64][4] = {
    {128, 176, 208, 240}, {128, 167, 197, 227}, {128, 158, 187, 216}, {123, 150, 178, 205},
    {116, 142, 169, 195}, {111, 135, 160, 185}, {105, 128, 152, 175}, {100, 122, 144, 166},
    {95, 116, 137, 158},  {90, 110, 130, 150},  {85, 104, 123, 142},  {81, 99, 117, 135},
    {77, 94, 111, 128},   {73, 89, 105, 122},   {69, 85, 100, 116},   {66, 80, 95, 110},
    {62, 76, 90, 104},    {59, 72, 86, 99},     {56, 69, 81, 94},     {53, 65, 77, 89},
    {51, 62, 73, 85},     {48, 59, 69, 80},     {46, 56, 66, 76},     {43, 53, 63, 72},
    {41, 50, 59, 69},     {39, 48, 56, 65},     {37, 45, 54, 62},     {35, 43, 51, 59},
    {33, 41, 48, 56},     {32, 39, 46, 53},     {30, 37, 43, 50},     {29, 35, 41, 48},
    {27, 33, 39, 45},     {26, 31, 37, 43},     {24, 30, 35, 41},     {23, 28, 33, 39},
    {22, 27, 32, 37},     {21, 26, 30, 35},     {20, 24, 29, 33},     {19, 23, 27, 31},
    {18, 22, 26, 30},     {17, 21, 25, 28},     {16, 20, 23, 27},     {15, 19, 22, 25},
    {14, 18, 21, 24},     {14, 17, 20, 23},     {13, 16, 19, 22},     {12, 15, 18, 21},
    {12, 14, 17, 20},     {11, 14, 16, 19},     {11, 13, 15, 18},     {10, 12, 15, 17},
    {10, 12, 14, 16},     {9, 11, 13, 15},      {9, 11, 12, 14},      {8, 10, 12, 14},
    {8, 9, 11, 13},       {7, 9, 11, 12},       {7, 9, 10, 12},       {7, 8, 10, 11},
    {6, 8, 9, 11},        {6, 7, 9, 10},        {6, 7, 8, 9},         {2, 2, 2, 2}};

/* Table 9-45 */
static const uint8_t trans_idx_lps[64] = {
    0,  0,  1,  2,  2,  4,  4,  5,  6,  7,  8,  9,  9,  11, 11, 12, 13, 13, 15, 15, 16, 16,
    18, 18, 19, 19, 21, 21, 22, 22, 23, 24, 24, 25, 26, 26, 27, 27, 28, 29, 29, 30, 30, 30,
    31, 32, 32, 33, 33, 33, 34, 34, 35, 35, 35, 36, 36, 36, 37, 37, 37, 38, 38, 63};

/* Table 9-43 */
static const uint8_t significant_8x8[63] = {
    0,  1,  2, 3, 4, 5,  5,  4,  4,  3, 3, 4,  4,  4,  5,  5,  4,  4,  4,  4,  3,
    3,  6,  7, 7, 7, 8,  9,  10, 9,  8, 7, 7,  6,  11, 12, 13, 11, 6,  7,  8,  9,
    14, 10, 9, 8, 6, 11, 12, 13, 11, 6, 9, 14, 10, 9,  11, 12, 13, 11, 14, 10, 12};
static const uint8_t last_8x8[63] = {0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2,
                                     2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4,
                                     4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 6, 6, 6, 6, 7, 7, 7, 7, 8, 8, 8};

/* The matrices v of 8.5.9, by qP % 6. */
static const uint8_t norm_adjust_4x4[6][3] = {{10, 16, 13}, {11, 18, 14}, {13, 20, 16},
                                              {14, 23, 18}, {16, 25, 20}, {18, 29, 23}};
static const uint8_t norm_adjust_8x8[6][6] = {{20, 18, 32, 19, 25, 24}, {22, 19, 35, 21, 28, 26},
                                              {26, 23, 42, 24, 33, 31}, {28, 25, 45, 26, 35, 33},
                                              {32, 28, 51, 30, 40, 38}, {36, 32, 58, 34, 46, 43}};

/* Tables 8-16 and 8-17, from FIRST_FILTERED_QP on. */
static const uint8_t alpha[] = {4,  4,  5,   6,   7,   8,   9,   10,  12,  13,  15,  17,
                                20, 22, 25,  28,  32,  36,  40,  45,  50,  56,  63,  71,
                                80, 90, 101, 113, 127, 144, 162, 182, 203, 226, 255, 255};
static const uint8_t beta[] = {2,  2,  2,  3,  3,  3,  3,  4,  4,  4,  6,  6,
                               7,  7,  8,  8,  9,  9,  10, 10, 11, 11, 12, 12,
                               13, 13, 14, 14, 15, 15, 16, 16, 17, 17, 18, 18};
static const uint8_t tc0[][3] = {
    {0, 0, 0},   {0, 0, 1},   {0, 0, 1},   {0, 0, 1},    {0, 0, 1},    {0, 1, 1},
    {0, 1, 1},   {1, 1, 1},   {1, 1, 1},   {1, 1, 1},    {1, 1, 1},    {1, 1, 2},
    {1, 1, 2},   {1, 1, 2},   {1, 1, 2},   {1, 2, 3},    {1, 2, 3},    {2, 2, 3},
    {2, 2, 4},   {2, 3, 4},   {2, 3, 4},   {3, 3, 5},    {3, 4, 6},    {3, 4, 6},
    {4, 5, 7},   {4, 5, 8},   {4, 6, 9},   {5, 7, 10},   {6, 8, 11},   {6, 8, 13},
    {7, 10, 14}, {8, 11, 16}, {9, 12, 18}, {10, 13, 20}, {11, 15, 23}, {13, 17, 25}};

int fwr_h264_chroma_qp(int qp) {
    static const uint8_t from_30[] = {29, 30, 31, 32, 32, 33, 34, 34, 35, 35, 36,
                                      36, 37, 37, 37, 38, 38, 38, 39, 39, 39, 39};

    return qp < 30 ? FWR_MAX(qp, 0) : from_30[FWR_MIN(qp, 51) - 30];
}

/* The column of v that applies at row i and column j of an 8x8 block, 8.5.9. */
static int class_8x8(int i, int j) {
    if (i % 2 && j % 2)
        return 1;
    if (i % 2 || j % 2)
        return i % 4 == 2 || j % 4 == 2 ? 5 : 3;
    return i % 4 != j % 4 ? 4 : i % 4;
}

/* The product of row i of the forward transform with that of the inverse one. */
static double gain_8x8(int i) {
    return i % 2 ? 578 / 8.0 : i % 4 ? 40 : 64;
}

static void init_qp(fwr_h264_qp_table *table, int qp) {
    for (int k = 0; k < 64; k++) {
        const int scale = norm_adjust_8x8[qp % 6][class_8x8(k / 8, k % 8)] << qp / 6;

        table->scale_8x8[k] = scale;
        table->reciprocal_8x8[k] = (uint32_t)(0x1p46 / (gain_8x8(k / 8) * gain_8x8(k % 8) * scale));
    }
    for (int k = 0; k < 16; k++) {
        const int odd_row = k / 4 % 2, odd_column = k % 2;
        const int scale = norm_adjust_4x4[qp % 6][odd_row == odd_column ? odd_row : 2] << qp / 6;

        table->scale_4x4[k] = scale;
        table->reciprocal_4x4[k] = (uint32_t)(0x1p38 / ((4 + odd_row) * (4 + odd_column) * scale));
    }
    if (qp >= FIRST_FILTERED_QP) {
        table->alpha = alpha[qp - FIRST_FILTERED_QP];
        table->beta = beta[qp - FIRST_FILTERED_QP];
        memcpy(table->tc0, tc0[qp - FIRST_FILTERED_QP], sizeof table->tc0);
    }
}

/* 9.3.1.1 */
static void init_contexts(uint8_t *states, const int8_t (*m_n)[2], int qp) {
    for (int i = 0; i < FWR_H264_CONTEXTS; i++) {
        const int state = FWR_CLAMP((m_n[i][0] * qp >> 4) + m_n[i][1], 1, 126);

        states[i] = (uint8_t)(state <= 63 ? 2 * (63 - state) : 2 * (state - 64) + 1);
    }
    states[END_OF_SLICE] = 2 * 63;
}

static void init_cabac(fwr_h264_tables *t) {
    for (int index = 0; index < 64; index++) {
        for (int q = 0; q < 4; q++)
            t->range_lps[index] |= (uint32_t)range_lps[index][q] << 8 * q;
        for (int mps = 0; mps < 2; mps++) {
            uint8_t *next = &t->state_after[2 * index + mps][2];

            next[mps] = (uint8_t)(2 * (index < 62 ? index + 1 : index) + mps);
            next[!mps] = (uint8_t)(2 * trans_idx_lps[index] + (index ? mps : !mps));
        }
    }
    for (int state = 0; state < 128; state++)
        t->state_after[state][1] = (uint8_t)state;
    for (int bins = 4; bins < 32; bins++) {
        for (int state = 0; state < 128; state++)
            t->state_after[state][bins] =
                t->state_after[t->state_after[state][2 + bins % 2]][bins / 2];
    }
    memcpy(t->significant_8x8, significant_8x8, sizeof significant_8x8);
    memcpy(t->last_8x8, last_8x8, sizeof last_8x8);
}

/* The zig-zag runs up the even diagonals and down the odd ones. */
static void init_scan(uint8_t *scan) {
    uint8_t position = 0;

    for (int diagonal = 0; diagonal < 15; diagonal++) {
        for (int step = 0; step <= diagonal; step++) {
            const int x = diagonal % 2 ? diagonal - step : step, y = diagonal - x;

            if (x < 8 && y < 8)
                scan[8 * y + x] = position++;
        }
    }
}

/* p'[x, -1] and p'[-1, y] */
static int above(int x) {
    return FWR_H264_CORNER + 1 + x;
}

static int left(int y) {
    return FWR_H264_CORNER - 1 - y;
}

/* 8.3.2.2.2 to 8.3.2.2.10 */
static int intra_8x8_value(int mode, int x, int y) {
    const int two = FWR_H264_TWO_TAP, three = FWR_H264_THREE_TAP;

    switch (mode) {
    case 0: /* Vertical */
        return above(x);
    case 1: /* Horizontal */
        return left(y);
    case 2:
        return FWR_H264_DC;
    case 3: /* Diagonal_Down_Left */
        return three + above(x + y + 1);
    case 4: /* Diagonal_Down_Right */
        return three + FWR_H264_CORNER + x - y;
    case 5: /* Vertical_Right */
        return 2 * x < y ? three + left(y - 2 * x - 2)
                         : (y % 2 ? three : two) + above(x - y / 2 - 1);
    case 6: /* Horizontal_Down */
        if (2 * y < x)
            return three + above(x - 2 * y - 2);
        return x % 2 ? three + left(y - x / 2 - 1) : two + left(y - x / 2);
    case 7: /* Vertical_Left */
        return y % 2 ? three + above(x + y / 2 + 1) : two + above(x + y / 2);
    default: /* Horizontal_Up */
        return x + 2 * y > 13 ? left(7) : (x % 2 ? three : two) + left(y + x / 2 + 1);
    }
}

void fwr_h264_tables_init(fwr_h264_tables *t) {
    memset(t, 0, sizeof *t);
    for (int qp = 0; qp < FWR_H264_QPS; qp++) {
        init_qp(&t->qp[qp], qp);
        init_contexts(t->initial_state[0][qp], i_contexts, qp);
        init_contexts(t->initial_state[1][qp], p_contexts, qp);
    }
    init_cabac(t);
    init_scan(t->scan_8x8);
    for (int i = 0; i < 9 * 64; i++)
        t->intra_8x8[i / 64][i % 64] = (uint8_t)intra_8x8_value(i / 64, i % 8, i / 8 % 8);
}
