/* Reads the headers of the TS packets on either side of a keyframe (ISO/IEC 13818-1, 2.4.3). */
#include "media/input/ts_join.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>

#include <string.h>

enum {
    PACKET_SIZE = 188, /* without a timestamp before it or parity after it */
    SYNC_BYTE = 0x47,
    HEADER_SIZE = 4,
    MAX_INTERLEAVE = 1 << 14, /* packets of other streams between two of the video */
    MASKED_FRAMES = 2,
};

typedef struct ts_header {
    int pid, counter;
    bool has_payload, starts_frame;
    bool padded; /* by an adaptation field, as the last packet of a frame nearly always is */
} ts_header;

int fwr_ts_packet_size(const fwr_demuxer_io *io) {
    int64_t size;

    if (strcmp(io->format->iformat->name, "mpegts") != 0 ||
        av_opt_get_int(io->format->priv_data, "ts_packetsize", 0, &size) < 0)
        return 0;
    return size < PACKET_SIZE ? 0 : (int)size;
}

/* `reader` and `file` are for a concat, as in fwr_concat_read(). */
static bool read_header(const fwr_demuxer_io *io, fwr_infile *reader, int *file, int64_t position,
                        ts_header *header) {
    const fwr_input_container *c = io->container;
    const atomic_bool *interrupted = &c->interrupt.flags->interrupted;
    uint8_t bytes[HEADER_SIZE];

    if (position < 0)
        return false;

    const int64_t got =
        c->concat
            ? fwr_concat_read(c->concat, reader, file, position, bytes, sizeof bytes, interrupted)
            : fwr_infile_read(&io->reader, position, bytes, sizeof bytes, interrupted);
    if (got != HEADER_SIZE || bytes[0] != SYNC_BYTE)
        return false;
    *header = (ts_header){.pid = AV_RB16(bytes + 1) & 0x1fff,
                          .counter = bytes[3] & 0x0f,
                          .has_payload = bytes[3] & 0x10,
                          .starts_frame = bytes[1] & 0x40,
                          .padded = bytes[3] & 0x20};
    return true;
}

/* FFmpeg flags a loss in the first frames after a join on the same packets as the join. */
static bool loses_packets(const fwr_demuxer_io *io, fwr_infile *reader, int *file, int64_t position,
                          int size, ts_header last) {
    ts_header next;

    for (int frames = 1, others = 0; frames <= MASKED_FRAMES && others++ < MAX_INTERLEAVE &&
                                     read_header(io, reader, file, position += size, &next);) {
        if (next.pid != last.pid || !next.has_payload)
            continue;
        if (!next.starts_frame && next.counter != ((last.counter + 1) & 0x0f))
            return true;
        frames += next.starts_frame;
        others = 0;
        last = next;
    }
    return false;
}

/* A join has three signs, any one of which may be missing: the frame before it is whole, no frame
 * is lacking, and the counter starts anew. */
bool fwr_ts_is_join(const fwr_demuxer_io *io, int64_t position, bool gapless) {
    const int size = fwr_ts_packet_size(io);
    fwr_infile reader = {0};
    ts_header first = {0}, last = {0};
    int file = 0;

    /* FFmpeg counts a packet's position back from the end of its 188 bytes. */
    position += size - PACKET_SIZE;

    bool found = false, readable = size && read_header(io, &reader, &file, position, &first);
    for (int64_t back = 1; readable && !found && back < MAX_INTERLEAVE; back++) {
        readable = read_header(io, &reader, &file, position - back * size, &last);
        found = readable && last.pid == first.pid && last.has_payload;
    }

    const bool joined = found && first.counter != ((last.counter + 1) & 0x0f) &&
                        last.padded + gapless + (first.counter == 0) >= 2 &&
                        !loses_packets(io, &reader, &file, position, size, first);
    fwr_infile_close(&reader);
    return joined;
}
