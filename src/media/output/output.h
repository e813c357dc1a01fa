/* The destination of encoded packets: a video file, a file per still, a pipe, a URL or a callback.
 * Call everything between fwr_av_enter() and fwr_av_leave(), with its `url` under fwr_av_redact().
 */
#ifndef FWR_MEDIA_OUTPUT_OUTPUT_H
#define FWR_MEDIA_OUTPUT_OUTPUT_H

#include "base/first_error.h"
#include "base/os/sequence_name.h"
#include "base/os/thread.h"
#include "media/output/muxer.h"
#include "media/output/still_writer.h"
#include "media/output/write_guard.h"

#include <frameweir/encoder.h>

/* Starts zeroed, and does not move. One thread at a time may use it; any may ask its status, or set
 * `file.interrupted` to end its waits. */
typedef struct fwr_output {
    fwr_container container;
    char *url;
    char name[1024]; /* for messages */
    const fwr_log *log;
    bool overwrite, optional, reconnect, copy_ambisonics;
    bool numbered;    /* stills with a number in their name */
    fwr_outfile file; /* with numbered stills, the first, or one that is a pipe */
    fwr_muxer *muxer; /* NULL for stills */

    /* The rest is private. */
    int (*write)(void *user, const void *data, size_t size);
    void *user;
    AVDictionary *options;
    const fwr_video *video;
    const AVCodecParameters *codec;
    fwr_view_history *views;
    int64_t stills_off_track;
    fwr_network_output network;
    fwr_still_writer *still_writer; /* for the other numbered stills */
    int64_t stills_written;         /* or handed to the writer */
    fwr_file_lock sequence_lock;    /* on the first still, for as long as the sequence is written */

    fwr_mutex mutex;
    fwr_first_error error; /* why an optional output is not writing; written under the mutex */
    int64_t retry_at, backoff;
} fwr_output;

/* Takes all from `params` that is not about the codec. Destroy it even after a failure. */
fwr_status fwr_output_init(fwr_output *output, const fwr_encoder_params *params,
                           const fwr_container *container, const fwr_log *log);

/* Sets the streams. All but the list at `audio` outlives the output; the last two may be NULL. */
fwr_status fwr_output_set_streams(fwr_output *output, const fwr_video *video,
                                  const AVCodecParameters *codec, const fwr_audio_source *audio,
                                  fwr_mux_segment *segment);

/* Opens the file, if `guard` allows it and every existing still of a sequence. */
fwr_status fwr_output_open(fwr_output *output, const fwr_write_guard *guard);

/* Records where a frame looks, before it is encoded: for a still's heading, and for ambisonic
 * audio, which follows a moving view only up to the last such frame. */
void fwr_output_add_view(fwr_output *output, const fwr_frame *frame);

/* May take ownership of the packet's data. FWR_DROPPED while an optional output is not writing. */
fwr_status fwr_output_write(fwr_output *output, AVPacket *packet);

/* For an optional output that failed: whether it would reconnect at a keyframe now; whether it
 * never will. */
bool fwr_output_needs_keyframe(const fwr_output *output);
bool fwr_output_is_disabled(const fwr_output *output);

/* See fwr_encoder_status(). */
fwr_status fwr_output_status(fwr_output *output);

/* Finalizes what was written, and closes the output. Only if it is `complete` does it replace an
 * old file. */
fwr_status fwr_output_finish(fwr_output *output, bool complete);

void fwr_output_destroy(fwr_output *output);

#endif
