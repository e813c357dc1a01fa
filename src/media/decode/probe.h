/* Answers questions about files and codecs by decoding one frame, with no pipeline. */
#ifndef FWR_MEDIA_DECODE_PROBE_H
#define FWR_MEDIA_DECODE_PROBE_H

#include <frameweir/decoder.h>

/* The bodies of fwr_file_describe() and fwr_decoder_probe(). */
fwr_status fwr_describe_file(const char *url, fwr_file_info *info);
fwr_status fwr_probe_decoder(fwr_device *device, int index, fwr_decoder_support *support);

#endif
