/* Random access to the video packets of an indexed input, by their numbers in the index. */
#ifndef FWR_MEDIA_INPUT_PACKET_READER_H
#define FWR_MEDIA_INPUT_PACKET_READER_H

#include "media/input/frame_index.h"
#include "media/input/input_log.h"

typedef struct fwr_packet_reader {
    const fwr_input_container *container;
    const fwr_index *index;

    fwr_infile reader;    /* for a sample table */
    int file;             /* which file of a concat that is */
    fwr_demuxer *demuxer; /* for any other container */
    int next;             /* the packet that the demuxer would give; INT_MAX if unknown */
} fwr_packet_reader;

/* `reader` is zeroed, and must be closed even after a failure. It borrows the other arguments. */
fwr_status fwr_packet_reader_open(fwr_packet_reader *reader, const fwr_input_container *container,
                                  const fwr_index *index);
void fwr_packet_reader_close(fwr_packet_reader *reader);

/* Replaces `packet`, whose timestamps are not valid. FWR_END if the demuxer does not give that
 * packet again, as may happen in a damaged file. */
fwr_status fwr_packet_reader_read(fwr_packet_reader *reader, int number, AVPacket *packet);

#endif
