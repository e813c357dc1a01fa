/* The packets of indexed footage, by their numbers. */
#ifndef FWR_MEDIA_INPUT_PACKET_READER_H
#define FWR_MEDIA_INPUT_PACKET_READER_H

#include "media/input/source.h"

typedef struct fwr_packet_reader {
    fwr_source *footage;
    fwr_infile file;      /* for a sample table */
    int part;             /* which of a chain that is */
    fwr_demuxer *demuxer; /* for any other container */
    int next;             /* the packet that the demuxer would give */
} fwr_packet_reader;

/* `reader` is zeroed, and must be closed even after a failure. */
fwr_status fwr_packet_reader_open(fwr_packet_reader *reader, fwr_source *footage);
void fwr_packet_reader_close(fwr_packet_reader *reader);

/* Replaces `packet`, of which only the data counts. FWR_END if the container does not give that
 * packet again, as may happen in a damaged file. */
fwr_status fwr_packet_reader_read(fwr_packet_reader *reader, int number, AVPacket *packet);

#endif
