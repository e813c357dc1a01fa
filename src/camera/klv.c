/* Walks GPMF's items: a FourCC, a type, u8 size, u16 repeat, and data padded to four bytes. */
#include "camera/klv.h"

#include "base/arith.h"
#include "camera/byte_order.h"

#include <math.h>

size_t fwr_klv_total_size(const uint8_t *header) {
    return FWR_KLV_HEADER_SIZE + FWR_ROUND_UP(header[5] * (size_t)fwr_read_be(header + 6, 2), 4);
}

bool fwr_klv_next(fwr_klv_list *list, fwr_telemetry *t, fwr_klv *item) {
    const uint8_t *header = list->at;

    /* Zeros fill the room that the camera had reserved. */
    if (list->left < FWR_KLV_HEADER_SIZE || fwr_read_be(header, 4) == 0)
        return false;

    *item = (fwr_klv){.type = (char)header[4],
                      .size = header[5],
                      .repeat = (size_t)fwr_read_be(header + 6, 2),
                      .data = header + FWR_KLV_HEADER_SIZE};
    memcpy(item->key, header, 4);
    if (item->size * item->repeat > list->left - FWR_KLV_HEADER_SIZE) {
        fwr_telemetry_note_damage(t, "the GPMF item %s is cut short", item->key);
        return false;
    }

    const size_t total = FWR_MIN(fwr_klv_total_size(header), list->left);
    list->at += total;
    list->left -= total;
    return true;
}

bool fwr_klv_is(const fwr_klv *item, const char *key) {
    return memcmp(item->key, key, 4) == 0;
}

fwr_klv_list fwr_klv_children(const fwr_klv *item) {
    return (fwr_klv_list){item->data, item->type ? 0 : item->size * item->repeat};
}

fwr_klv fwr_klv_find(const fwr_klv *parent, fwr_telemetry *t, const char *key) {
    fwr_klv_list children = fwr_klv_children(parent);

    for (fwr_klv item; fwr_klv_next(&children, t, &item);) {
        if (fwr_klv_is(&item, key))
            return item;
    }
    return (fwr_klv){0};
}

size_t fwr_klv_number_size(char type) {
    switch (type) {
    case 'b':
    case 'B':
        return 1;
    case 's':
    case 'S':
        return 2;
    case 'l':
    case 'L':
    case 'f':
        return 4;
    case 'j':
    case 'J':
    case 'd':
        return 8;
    default:
        return 0;
    }
}

double fwr_klv_read_number(char type, const uint8_t *bytes) {
    const int size = (int)fwr_klv_number_size(type);
    const uint64_t bits = fwr_read_be(bytes, size);

    switch (type) {
    case 'b':
        return (int8_t)bits;
    case 's':
        return (int16_t)bits;
    case 'l':
        return (int32_t)bits;
    case 'j':
        return (double)(int64_t)bits;
    case 'f':
    case 'd':
        return fwr_float_of_bits(bits, size);
    default:
        return (double)bits;
    }
}

size_t fwr_klv_numbers(const fwr_klv *item, double *numbers, size_t capacity) {
    const size_t size = fwr_klv_number_size(item->type);
    const size_t count = size ? FWR_MIN(item->size * item->repeat / size, capacity) : 0;

    for (size_t i = 0; i < count; i++)
        numbers[i] = fwr_klv_read_number(item->type, item->data + i * size);
    return count;
}

double fwr_klv_number(const fwr_klv *item) {
    double number = NAN;

    fwr_klv_numbers(item, &number, 1);
    return number;
}

fwr_label fwr_klv_text(const fwr_klv *item) {
    fwr_label label = {""};

    if (item->type == 'c' || item->type == 'F' || item->type == 'U')
        fwr_label_set(&label, item->data, item->size * item->repeat);
    return label;
}
