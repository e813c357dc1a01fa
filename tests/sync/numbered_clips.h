/* Recordings in the scratch folder whose frames and sound say when they were taken. */
#ifndef TESTS_SYNC_NUMBERED_CLIPS_H
#define TESTS_SYNC_NUMBERED_CLIPS_H

#include "support/test.h"

#define TAKE_MOST_FRAMES 110

/* Each frame is of one grey, which gives its number. */
int take_number_of(uint8_t luma);

/* `frames` frames at `rate`, in whose stamps `gap` frames are missing before frame `gap_at`. */
typedef struct take {
    const char *name;
    int frames;
    fwr_rational rate;
    int gap_at, gap;
    const char *arguments; /* for `ffmpeg`, after the frames' input; default: H.264 */
} take;

#define TAKE_H264 "-c:v libx264 -preset veryfast -qp 4 -g 12 -bf 2 -sc_threshold 0 "

/* Makes the file unless it exists, and returns its path. */
const char *take_make(const take *t);

double take_time(const take *t, int frame);

typedef enum scene_kind {
    SCENE_STREET, /* sounds of every pitch and length, one upon the other */
    SCENE_HISS,
    SCENE_CLAPS, /* about one in three seconds */
    SCENE_TUNE,  /* other notes, on a strict beat */
    SCENE_ONE_CLAP,
    SCENE_BEAT, /* the same twice a second */
    SCENE_TONE,
    SCENE_SILENCE,
} scene_kind;

/* What a microphone hears of a scene, which is the same for the same kind and seed. */
typedef struct hearing {
    scene_kind kind;
    int seed;
    double from, seconds;
    double gain;  /* 0 means 1 */
    double noise; /* its own, where a street is about 0.05 */
    double echo;  /* the share that comes again after 23 ms */
    double drift; /* of its clock, such as 1e-4 */
} hearing;

/* Writes it, and returns the arguments that make it an input of `ffmpeg`. */
const char *take_audio(hearing h);

#endif
