/* A pipeline of live decoders, each with an output, and what they gave last. */
#ifndef TESTS_LIVE_IN_VIEWER_H
#define TESTS_LIVE_IN_VIEWER_H

#include "sender.h"

#define TIMEOUT FWR_SECONDS(60)
#define TIMEOUT_FRAMES (60 * SENDER_RATE)

/* A busy machine must not pass for a silent sender or a slow sink. */
#define LIVE(...) fwr_decoder_params(.live = true, .max_delay = FWR_FOREVER, __VA_ARGS__)

typedef struct viewer {
    fwr_pipeline *pipeline;
    fwr_port *decoders[2], *outputs[2];
    int count;

    int frames;    /* that were pulled from each output */
    int number[2]; /* of the last, modulo SENDER_CYCLE */
    int step[2];   /* from the one before */
    double time;   /* its timestamp, in seconds */

    fwr_mutex mutex;
    char log[1 << 16]; /* every line, debug ones too */
} viewer;

/* The viewer lasts until the next one is made. */
viewer *viewer_make(void);

/* Adds a decoder, which follows the first if there is one. */
void viewer_add(viewer *v, fwr_decoder_params *params);

/* Makes one, adds the decoder and starts. */
viewer *viewer_start(fwr_decoder_params *params);

/* Pulls a job's frames, and checks that their timestamps agree and increase. False after the last.
 * A sender never ends, so the test fails here after TIMEOUT_FRAMES. */
bool viewer_pull(viewer *v);

/* Pulls until that output has given a run of frames, each the one after the last. */
void viewer_await_motion(viewer *v, int output);

bool viewer_log_contains(viewer *v, const char *text);

/* Stops the pipeline, which must end well, and returns its counts. */
fwr_counts viewer_end(viewer *v);

/* For a test's teardown, which ends the senders too. */
int viewer_clear(void **state);

#define live_test(test) cmocka_unit_test_teardown(test, viewer_clear)

#endif
