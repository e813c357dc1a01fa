/* Reads unaligned numbers of either byte order. */
#ifndef FWR_CAMERA_BYTE_ORDER_H
#define FWR_CAMERA_BYTE_ORDER_H

#include <stdint.h>
#include <string.h>

static inline uint64_t fwr_read_le(const uint8_t *bytes, int size) {
    uint64_t value = 0;

    for (int i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static inline uint64_t fwr_read_be(const uint8_t *bytes, int size) {
    uint64_t value = 0;

    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* The IEEE 754 number of `size` bytes, 4 or 8, that has these bits. */
static inline double fwr_float_of_bits(uint64_t bits, int size) {
    const uint32_t low = (uint32_t)bits;
    float narrow;
    double wide;

    memcpy(&narrow, &low, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return size == 4 ? narrow : wide;
}

static inline double fwr_read_le_float(const uint8_t *bytes, int size) {
    return fwr_float_of_bits(fwr_read_le(bytes, size), size);
}

#endif
