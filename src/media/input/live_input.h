/* Tells a live stream (a network URL, a capture device or a pipe) from a file that merely plays in
 * real time, and holds the options with which it is opened. */
#ifndef FWR_MEDIA_INPUT_LIVE_INPUT_H
#define FWR_MEDIA_INPUT_LIVE_INPUT_H

#include <frameweir/decoder.h>

#include <libavformat/avformat.h>

typedef struct fwr_live_input {
    bool is_stream; /* false for a file, which needs none of the rest */
    bool network, device;
    const char *url;
    char *name;                  /* the URL with its credentials redacted */
    const AVInputFormat *format; /* NULL to probe it */
    AVDictionary *options;       /* the user's */
    fwr_timeout timeout, reconnect_for;
} fwr_live_input;

/* For `params` with `live` set. `live` is zeroed, and must be freed even after a failure. `url`
 * must outlive it. Does not connect. */
fwr_status fwr_live_input_init(fwr_live_input *live, const char *url,
                               const fwr_decoder_params *params);
void fwr_live_input_free(fwr_live_input *live);

#endif
