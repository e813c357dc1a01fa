/* Reads and writes ADTS headers, as in ISO/IEC 14496-3, 1.A.2. */
#include "media/ffmpeg/adts.h"

#include "base/arith.h"

#include <string.h>

static const int sample_rates[] = {96000, 88200, 64000, 48000, 44100, 32000, 24000,
                                   22050, 16000, 12000, 11025, 8000,  7350};

bool fwr_adts_parse(const AVPacket *packet, fwr_adts *header) {
    const uint8_t *data = packet->data;

    if (packet->size < FWR_ADTS_SIZE || data[0] != 0xff || (data[1] & 0xf6) != 0xf0)
        return false;

    const int rate = data[2] >> 2 & 15, channels = (data[2] & 1) << 2 | data[3] >> 6;
    if (rate >= FWR_COUNT(sample_rates))
        return false;
    *header =
        (fwr_adts){sample_rates[rate], channels == 7 ? 8 : channels, 1024 * ((data[6] & 3) + 1)};
    return true;
}

bool fwr_adts_prepend(AVPacket *packet, const fwr_adts *header) {
    const int channels = FWR_MIN(header->channels, 7), size = packet->size + FWR_ADTS_SIZE;
    int rate = 0;

    while (rate + 1 < FWR_COUNT(sample_rates) && sample_rates[rate] > header->sample_rate)
        rate++;
    if (av_grow_packet(packet, FWR_ADTS_SIZE) < 0)
        return false;

    const uint8_t bytes[FWR_ADTS_SIZE] = {0xff,
                                          0xf1,
                                          (uint8_t)(0x40 | rate << 2 | channels >> 2),
                                          (uint8_t)(channels << 6 | size >> 11),
                                          (uint8_t)(size >> 3),
                                          (uint8_t)(size << 5 | 0x1f),
                                          0xfc};
    memmove(packet->data + FWR_ADTS_SIZE, packet->data, (size_t)size - FWR_ADTS_SIZE);
    memcpy(packet->data, bytes, sizeof bytes);
    return true;
}
