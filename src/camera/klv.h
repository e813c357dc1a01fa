/* The key-length-value items that GoPro's GPMF is made of. They are big-endian. */
#ifndef FWR_CAMERA_KLV_H
#define FWR_CAMERA_KLV_H

#include "camera/telemetry.h"

#define FWR_KLV_HEADER_SIZE 8

typedef struct fwr_klv {
    char key[5];
    char type;           /* a letter, or 0 if the item holds other items */
    size_t size, repeat; /* bytes of one sample, and how many there are */
    const uint8_t *data;
} fwr_klv;

/* Items that are yet to be read. */
typedef struct fwr_klv_list {
    const uint8_t *at;
    size_t left;
} fwr_klv_list;

/* The bytes of the item that has this header, with that and its padding. */
size_t fwr_klv_total_size(const uint8_t *header);

/* False after the last item, or at one that overruns the list, which `t` then notes as damage. */
bool fwr_klv_next(fwr_klv_list *list, fwr_telemetry *t, fwr_klv *item);

bool fwr_klv_is(const fwr_klv *item, const char *key);

/* Empty unless the item holds others. */
fwr_klv_list fwr_klv_children(const fwr_klv *item);

/* The first child with that key; one without data if there is none. */
fwr_klv fwr_klv_find(const fwr_klv *parent, fwr_telemetry *t, const char *key);

/* The bytes of a number of that type; 0 if it is no type of number. */
size_t fwr_klv_number_size(char type);
double fwr_klv_read_number(char type, const uint8_t *bytes);

/* Reads up to `capacity` of an item's numbers, and returns how many. */
size_t fwr_klv_numbers(const fwr_klv *item, double *numbers, size_t capacity);

/* An item's first number; NaN if it has none. */
double fwr_klv_number(const fwr_klv *item);

/* Empty unless the item is text. */
fwr_label fwr_klv_text(const fwr_klv *item);

#endif
