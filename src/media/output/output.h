/* Where encoded packets go: a video file, a file per still, a pipe or an address.
 * Call everything between fwr_av_enter() and fwr_av_leave(), with its `url` concealed. */
#ifndef FWR_MEDIA_OUTPUT_OUTPUT_H
#define FWR_MEDIA_OUTPUT_OUTPUT_H

#include "base/first_error.h"
#include "base/os/sequence_name.h"
#include "base/os/thread.h"
#include "media/output/muxer.h"

#include <frameweir/encoder.h>

/* Starts zeroed, and does not move. One thread at a time may use it; any may ask its status, or set
 * `file.interrupted` to end its waits. */
typedef struct fwr_output {
    fwr_container container;
    char *url;
    char name[1024]; /* for messages */
    const fwr_log *log;
    bool overwrite, optional;
    bool numbered;    /* stills with a number in their name */
    fwr_outfile file; /* with numbered stills, the one being written */
    fwr_muxer *muxer; /* NULL for stills */

    /* The rest is private. */
    AVDictionary *options;
    const fwr_video *video;
    const AVCodecParameters *codec;
    fwr_network_output network;
    int64_t stills_written;

    fwr_mutex mutex;
    fwr_first_error error; /* of an optional outlet that is not writing; changed under the mutex */
    int64_t retry_at, backoff;
} fwr_output;

/* Takes all from `params` that is not about the codec. Destroy it even after a failure. */
fwr_status fwr_output_init(fwr_output *output, const fwr_encoder_params *params,
                           const fwr_container *container, const fwr_log *log);

/* Says what will come. All but the struct at `audio` outlives it; the last two may be NULL. */
fwr_status fwr_output_set_streams(fwr_output *output, const fwr_video *video,
                                  const AVCodecParameters *codec, const fwr_audio_source *audio,
                                  fwr_mux_segment *segment);

/* Claims the file, if `may_write` has nothing against it or against any still of the series. */
fwr_status fwr_output_open(fwr_output *output, fwr_path_fn *may_write, void *context);

/* May take the packet's content. FWR_DROPPED while an optional outlet is not writing. */
fwr_status fwr_output_write(fwr_output *output, AVPacket *packet);

/* Whether it would try to begin again at a key frame now; and whether it never will. */
bool fwr_output_needs_keyframe(const fwr_output *output);
bool fwr_output_is_disabled(const fwr_output *output);

/* See fwr_encoder_status(). */
fwr_status fwr_output_status(fwr_output *output);

/* Completes and closes the output, as far as it got. */
fwr_status fwr_output_finish(fwr_output *output);

void fwr_output_destroy(fwr_output *output);

#endif
