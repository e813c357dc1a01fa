/* Reads from the NAL headers of an H.264 or HEVC packet how it depends on other pictures.
 *
 * Containers flag keyframes that are not random access points, and FFmpeg's `skip_frame` drops HEVC
 * pictures that a higher temporal layer refers to. Frame-exact seeking needs the bitstream's own
 * flags. */
#ifndef FWR_MEDIA_FFMPEG_NAL_H
#define FWR_MEDIA_FFMPEG_NAL_H

#include "base/bytes.h"

#include <libavcodec/codec_par.h>

#include <stdbool.h>

typedef struct fwr_nal_syntax {
    bool h264, hevc;
    int length_bytes;    /* size of each unit's length prefix; 0 for Annex B */
    int max_temporal_id; /* HEVC's highest temporal id */
} fwr_nal_syntax;

typedef struct fwr_nal_info {
    bool random_access;    /* it and all later in display order need no earlier packet */
    bool idr;              /* an H.264 IDR picture, which may follow any packet with no flush */
    bool droppable;        /* no other picture needs this packet */
    uint32_t sps_checksum; /* a checksum of its SPS; 0 if it has none */
} fwr_nal_info;

fwr_nal_syntax fwr_nal_syntax_of(const AVCodecParameters *video);

/* Reads up to the first slice, so the start of a packet is enough. What is unknown is false. */
fwr_nal_info fwr_nal_inspect(const fwr_nal_syntax *syntax, const uint8_t *data, size_t size);

/* Append in Annex B's form: the units of the container's header, and those of a packet. */
void fwr_nal_add_parameter_sets(const AVCodecParameters *video, fwr_bytes *annex_b);
void fwr_nal_add_annex_b(const fwr_nal_syntax *syntax, const uint8_t *data, size_t size,
                         fwr_bytes *annex_b);

/* Replaces `sps` with the next SPS from `*offset` on, without its emulation prevention bytes, and
 * moves `*offset` past it. False if no more precede the slices. */
bool fwr_nal_next_sps(const fwr_nal_syntax *syntax, const fwr_bytes *annex_b, size_t *offset,
                      fwr_bytes *sps);

/* Copies the first `size` bytes of the SEI message of that type; false if none precedes the slices.
 */
bool fwr_nal_find_sei(const fwr_nal_syntax *syntax, const fwr_bytes *annex_b, size_t type,
                      uint8_t *payload, size_t size);

#endif
