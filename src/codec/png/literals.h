/* A deflate block of literals alone, in a Huffman code that ISA-L builds. Filtered camera pictures
 * have so few repeats that the search for them, which is most of deflate's time, gains little. */
#ifndef FWR_CODEC_PNG_LITERALS_H
#define FWR_CODEC_PNG_LITERALS_H

#include <isa-l/igzip_lib.h>

#include <stdbool.h>
#include <stddef.h>

typedef struct fwr_literal_coder {
    struct isal_huff_histogram histogram;
    struct isal_hufftables code;
} fwr_literal_coder;

/* Fits the code to samples of the data. Any byte can then be coded. */
bool fwr_literals_fit(fwr_literal_coder *coder, const uint8_t *data, size_t size);

/* The size that a block of these bytes would have. */
size_t fwr_literals_size(const fwr_literal_coder *coder, const uint8_t *data, size_t size);

/* Writes a piece as fwr_deflate() does. Returns its size, or 0 if it might not fit in `room`. */
size_t fwr_literals_write(const fwr_literal_coder *coder, uint8_t *to, size_t room,
                          const uint8_t *from, size_t size, bool last);

#endif
