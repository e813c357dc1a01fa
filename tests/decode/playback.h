/* A pipeline of one decoder and one output, and a record of what came out. */
#ifndef TESTS_DECODE_PLAYBACK_H
#define TESTS_DECODE_PLAYBACK_H

#include "clips.h"

#include <frameweir/job.h>

#define TIMEOUT FWR_SECONDS(60)

typedef struct playback {
    fwr_pipeline *pipeline;
    fwr_port *decoder, *output;
    fwr_port_info info;
    char detail[64];
    int instances;

    checksums checksums;
    double seconds[MAX_FRAMES]; /* each frame's timestamp */
    uint8_t centre[MAX_FRAMES]; /* the byte in the middle of each frame's first plane */

    char notices[2048], warnings[2048]; /* a line for each */
    int64_t packets, copies, mapped, flushes;
} playback;

/* For the playbacks from now on, in place of the device under test. */
void use_device_for_playback(fwr_device *device);

/* Builds the pipeline, and does not start it. The record lasts until the program ends. */
playback *open_playback(const fwr_decoder_params *params);

void start_playback(playback *p);

/* Records the next frame; false after the last. */
bool pull_frame(playback *p);

/* Finishes and destroys the pipeline, and checks that every surface was unmapped. */
void close_playback(playback *p);

/* All of the above, for every frame. */
playback *play(const fwr_decoder_params *params);

/* The message of a decoder that cannot be added. */
const char *refusal(const fwr_decoder_params *params, fwr_status expected);

/* Gives the fake driver an NVDEC, and returns its controls; NULL on any other driver. Call it in
 * main(), after test_device(). */
struct nvdec_mock_state *load_mock_nvdec(void);

/* Whether this is the CUDA device on a real GPU, or with that mock. */
bool has_nvdec(void);

void assert_steady(const playback *p, double first, double rate);

#endif
