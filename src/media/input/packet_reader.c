/* Reads a packet of the index again. A demuxer's seek is inexact, so byte positions verify it. */
#include "media/input/packet_reader.h"

enum {
    SEEK_THRESHOLD = 1 << 20 /* fewer bytes are quicker to read than to seek over */
};

fwr_status fwr_packet_reader_open(fwr_packet_reader *r, const fwr_input_container *c,
                                  const fwr_index *index) {
    r->container = c;
    r->index = index;
    if (c->stills.count)
        return FWR_OK;
    if (!c->sample_table)
        return fwr_demuxer_open(c, FWR_DEMUX_BYTES, &r->demuxer);
    if (fwr_input_container_open(c, c->path, &r->reader) != FWR_OK)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s again: %s", c->name, fwr_last_error());
    return FWR_OK;
}

void fwr_packet_reader_close(fwr_packet_reader *r) {
    fwr_infile_close(&r->reader);
    fwr_demuxer_close(&r->demuxer);
}

static fwr_status read_sample(fwr_packet_reader *r, int number, AVPacket *packet) {
    const fwr_input_container *c = r->container;
    const fwr_indexed_packet *sample = &r->index->packets[number];
    const atomic_bool *interrupted = &c->interrupt.flags->interrupted;
    const size_t size = (size_t)sample->size;

    av_packet_unref(packet);
    if (av_new_packet(packet, sample->size) < 0)
        return fwr_out_of_memory();

    const int64_t got =
        c->concat ? fwr_concat_read(c->concat, &r->reader, &r->file, sample->position, packet->data,
                                    size, interrupted)
                  : fwr_infile_read(&r->reader, sample->position, packet->data, size, interrupted);
    if (got < 0)
        return fwr_read_failure(c->name, got);
    if (got < sample->size)
        return fwr_fail(FWR_ERR_INPUT, "%s shrank while it was read; try again", c->name);
    return FWR_OK;
}

/* Demuxes up to the packet. FWR_END if the demuxer was already past it, or skipped it. */
static fwr_status demux_up_to(fwr_packet_reader *r, int number, AVPacket *packet) {
    const int64_t position = r->index->packets[number].position;

    r->next = INT_MAX;
    do {
        FWR_TRY(fwr_demuxer_read(r->demuxer, packet));
    } while (packet->pos < position);

    if (packet->pos > position)
        return FWR_END;
    r->next = number + 1;
    return FWR_OK;
}

/* Reads on if the packet is near, else seeks ever further before it, and at last starts over. */
static fwr_status seek_and_demux(fwr_packet_reader *r, int number, AVPacket *packet) {
    const fwr_indexed_packet *packets = r->index->packets;
    fwr_status status = FWR_END;

    if (r->next <= number &&
        (!packets[number].random_access ||
         packets[number].position - packets[r->next].position < SEEK_THRESHOLD))
        status = demux_up_to(r, number, packet);

    for (int back = 0; status == FWR_END && back < number; back = back * 4 + 8) {
        if (!fwr_demuxer_seek(r->demuxer, packets[number - back].position,
                              packets[number - back].pts))
            break;
        status = demux_up_to(r, number, packet);
    }
    if (status != FWR_END)
        return status;

    fwr_demuxer *reopened;
    FWR_TRY(fwr_demuxer_open(r->container, FWR_DEMUX_BYTES, &reopened));
    fwr_demuxer_close(&r->demuxer);
    r->demuxer = reopened;
    return demux_up_to(r, number, packet);
}

fwr_status fwr_packet_reader_read(fwr_packet_reader *r, int number, AVPacket *packet) {
    const fwr_input_container *c = r->container;

    if (c->stills.count)
        return fwr_image_sequence_read(&c->stills, number, &c->interrupt.flags->interrupted,
                                       packet);
    FWR_TRY(r->demuxer ? seek_and_demux(r, number, packet) : read_sample(r, number, packet));
    if (!r->index->packets[number].random_access)
        return FWR_OK;
    return fwr_concat_attach_extradata(c->concat, r->demuxer ? r->demuxer->io.file : r->file,
                                       packet);
}
