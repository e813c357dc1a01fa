/* What a test shares with the mock of libnvidia-encode.so.1: the pictures it expects, its
 * switches, and what it saw. */
#ifndef TESTS_ENCODE_NVENC_MOCK_H
#define TESTS_ENCODE_NVENC_MOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The byte that the `frame`th picture of a session has in a row, counted through all its planes.
 * The first byte is the frame's number, and no byte is the same in two frames less than 256 apart.
 */
static inline uint8_t nvenc_mock_byte(int frame, int row, int column) {
    return (uint8_t)(frame + row * 7 + column * 3 + (row * column >> 6));
}

/* The library's symbol "nvenc_mock". A test zeroes it while no session is open. */
typedef struct nvenc_mock_state {
    /* Switches. */
    bool no_encoder;      /* as on a GPU without NVENC */
    int session_error;    /* the NVENCSTATUS of a driver that has no session left */
    int fail_at;          /* the picture, from 1, that is refused */
    int preset_lookahead; /* frames, as the slower presets may choose */

    /* Observations. */
    bool other_api; /* the caller was built with other NVENC headers than the mock */
    atomic_int submitted, verified;
    int sessions; /* open now */
    int max_held;
    int registrations;
    bool constant_quality, low_latency;
    int cbr_bitrate; /* bits a second; 0 if it varies */
    int qp, target_quality, average_bitrate, max_bitrate;
    bool high_profile;
    void *context, *stream;
    int faults;
    char fault[200]; /* the first */
} nvenc_mock_state;

#endif
