/* Finds start codes, and reads the coding type after that of a picture. */
#include "media/decode/gop/mpeg_picture.h"

#include <string.h>

enum {
    MPEG2_PICTURE = 0x00, /* start codes */
    MPEG2_SEQUENCE = 0xb3,
    MPEG4_LAYER = 0x20,
    MPEG4_VOP = 0xb6,
    MAX_UNCODED_VOP = 4, /* bytes after its start code */
};

bool fwr_is_mpeg_video(enum AVCodecID codec) {
    return codec == AV_CODEC_ID_MPEG1VIDEO || codec == AV_CODEC_ID_MPEG2VIDEO ||
           codec == AV_CODEC_ID_MPEG4;
}

/* The two bytes after the first such start code; NULL if there is none. */
static const uint8_t *header_after(const uint8_t *from, const uint8_t *end, uint8_t code) {
    const uint8_t start[] = {0, 0, 1, code};
    const uint8_t *found =
        end - from > 2 ? memmem(from, (size_t)(end - from) - 2, start, sizeof start) : NULL;

    return found ? found + sizeof start : NULL;
}

fwr_mpeg_picture fwr_mpeg_picture_of(enum AVCodecID codec, const AVPacket *packet) {
    const bool mpeg4 = codec == AV_CODEC_ID_MPEG4;
    const uint8_t *end = packet->data + packet->size;
    const uint8_t *header = header_after(packet->data, end, mpeg4 ? MPEG4_VOP : MPEG2_PICTURE);

    if (!header)
        return (fwr_mpeg_picture){.type = AV_PICTURE_TYPE_NONE};

    /* vop_coding_type counts I, P and B from 0, and picture_coding_type from 1. */
    const int type = mpeg4 ? header[0] >> 6 : (header[1] >> 3 & 7) - 1;
    return (fwr_mpeg_picture){
        .type = type == 0   ? AV_PICTURE_TYPE_I
                : type == 2 ? AV_PICTURE_TYPE_B
                            : AV_PICTURE_TYPE_P,
        .has_sequence_header =
            header_after(packet->data, header, mpeg4 ? MPEG4_LAYER : MPEG2_SEQUENCE) != NULL,
        .gives_one_frame =
            !mpeg4 || (end - header > MAX_UNCODED_VOP && !header_after(header, end, MPEG4_VOP))};
}
