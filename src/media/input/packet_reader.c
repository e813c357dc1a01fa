/* Finds a packet again. A demuxer's seek is only a guess, which the packets' positions check. */
#include "media/input/packet_reader.h"

#include "media/input/concat.h"

enum {
    READ_THROUGH = 1 << 20 /* bytes that are quicker to read than to seek over */
};

fwr_status fwr_packet_reader_open(fwr_packet_reader *r, fwr_source *footage) {
    const fwr_input_container *c = &footage->container;

    r->footage = footage;
    if (footage->stills.count)
        return FWR_OK;
    if (!c->sample_table)
        return fwr_demuxer_open(c, FWR_DEMUX_BYTES, &r->demuxer);
    if (fwr_infile_open(&r->file, c->path) != FWR_OK)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s again: %s", c->name, fwr_last_error());
    return FWR_OK;
}

void fwr_packet_reader_close(fwr_packet_reader *r) {
    fwr_infile_close(&r->file);
    fwr_demuxer_close(&r->demuxer);
}

static fwr_status read_sample(fwr_packet_reader *r, int number, AVPacket *packet) {
    const fwr_source *f = r->footage;
    const fwr_indexed_packet *sample = &f->index->packets[number];

    av_packet_unref(packet);
    if (av_new_packet(packet, sample->size) < 0)
        return fwr_out_of_memory();

    const int64_t got = f->container.chain
                            ? fwr_concat_read(&f->container, &r->file, &r->part, sample->position,
                                              packet->data, (size_t)sample->size)
                            : fwr_infile_read(&r->file, sample->position, packet->data,
                                              (size_t)sample->size, &f->interrupted);
    if (got < 0)
        return fwr_read_failure(f->container.name, got);
    if (got < sample->size)
        return fwr_fail(FWR_ERR_INPUT, "%s shrank while it was read; try again", f->container.name);
    return FWR_OK;
}

/* Reads on to the packet. FWR_END if the demuxer was past it, or went by. */
static fwr_status read_up_to(fwr_packet_reader *r, int number, AVPacket *packet) {
    const fwr_index *index = r->footage->index;
    const int64_t position = index->packets[number].position;

    r->next = INT_MAX;
    do {
        FWR_TRY(fwr_demuxer_read(r->demuxer, packet));
    } while (packet->pos < position);

    if (packet->pos > position)
        return FWR_END;
    r->next = number + 1;
    return FWR_OK;
}

static fwr_status find(fwr_packet_reader *r, int number, AVPacket *packet) {
    const fwr_indexed_packet *packets = r->footage->index->packets;
    fwr_status status = FWR_END;

    if (r->next <= number && (!packets[number].entry ||
                              packets[number].position - packets[r->next].position < READ_THROUGH))
        status = read_up_to(r, number, packet);

    for (int back = 0; status == FWR_END && back < number; back = back * 4 + 8) {
        if (!fwr_demuxer_seek(r->demuxer, packets[number - back].position,
                              packets[number - back].pts))
            break;
        status = read_up_to(r, number, packet);
    }
    if (status != FWR_END)
        return status;

    fwr_demuxer *fresh;
    FWR_TRY(fwr_demuxer_open(&r->footage->container, FWR_DEMUX_BYTES, &fresh));
    fwr_demuxer_close(&r->demuxer);
    r->demuxer = fresh;
    return read_up_to(r, number, packet);
}

fwr_status fwr_packet_reader_read(fwr_packet_reader *r, int number, AVPacket *packet) {
    if (r->footage->stills.count)
        return fwr_source_read_still(r->footage, number, packet);
    FWR_TRY(r->demuxer ? find(r, number, packet) : read_sample(r, number, packet));
    if (!r->footage->index->packets[number].entry)
        return FWR_OK;
    return fwr_concat_attach_header(r->footage->container.chain,
                                    r->demuxer ? r->demuxer->part : r->part, packet);
}
