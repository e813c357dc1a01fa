/* Spheres with a bright mark and a tone from the same direction, and where an output has the two.
 * Files are in the scratch folder. */
#ifndef TESTS_AMBISONICS_SCENE_H
#define TESTS_AMBISONICS_SCENE_H

#include "ambisonics/harmonics.h"
#include "cli/command.h"

#define SCENE_RIG "p f2 w96 h48 v360\ni w96 h48 f4 v360 y0 p0 r0\n"

/* FFmpeg's AAC encoder distorts a loud pure tone by a tenth or more, so that is recorded softly. */
#define AAC_LEVEL 0.1
#define AS_AAC .level = AAC_LEVEL, .options = "-c:a aac -aac_coder fast -aac_pns 0 -b:a 512k"

/* The error of a sample after lossy codecs, for a tone of that level. */
#define LOSSY(level) (0.04 * (level))

enum {
    SCENE_WIDTH = 96,
    SCENE_HEIGHT = 48,
    SCENE_RATE = 25 /* frames a second */
};

typedef struct scene {
    const char *file;
    int order;
    bool head_locked; /* two more channels, each with a tone of its own */
    /* What each channel holds, where head-locked ones count on from the components, and the map of
     * the SA3D box. NULL for ACN order. */
    const int *contents, *map;
    const char *options; /* FFmpeg's; the default is 24-bit PCM */
    bool untagged;       /* has no SA3D box */
    int normalization;
    double level;           /* of the tone; default 0.5 */
    double start, duration; /* seconds of the recording; the default is its first */
} scene;

/* Where the mark and the tone are in every recording. */
direction scene_source(void);

void scene_record(const scene *recording);

typedef struct expectation {
    const char *file;
    const scene *recording;
    /* Where the source is to be seen and heard: as from `view`, unless `at` gives that for each of
     * the output's times. */
    fwr_view view;
    direction (*at)(double seconds);
    bool stereo; /* of two cardioids that point left and right, and any head-locked channels */
    int track;   /* among those of audio */
    double start, duration; /* of the output in the recording; the default is all of it */
    double tolerance;       /* of any sample; the default suits 24 bits */
} expectation;

/* Compares every sample with the tone times the harmonics of that direction. */
void assert_heard(const expectation *expected);

/* Also that the mark of each frame is there. */
void assert_seen_and_heard(const expectation *expected);

/* Its first audio track's. */
const char *audio_codec_of(const char *file);
const char *audio_packets_of(const char *file); /* a digest */

/* In hexadecimal; "" if the file has none. */
const char *sa3d_box_of(const char *file);

#endif
