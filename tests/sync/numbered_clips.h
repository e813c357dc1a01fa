/* Clips in the scratch folder whose frames and audio show when they were recorded. */
#ifndef TESTS_SYNC_NUMBERED_CLIPS_H
#define TESTS_SYNC_NUMBERED_CLIPS_H

#include "support/test.h"

#define MAX_CLIP_FRAMES 110

/* Each frame is of one grey, which gives its number. */
int frame_number_of(uint8_t luma);

/* `frames` frames at `rate`, in whose timestamps `gap` frames are missing before frame `gap_at`. */
typedef struct numbered_clip {
    const char *name;
    int frames;
    fwr_rational rate;
    int gap_at, gap;
    const char *arguments; /* for `ffmpeg`, after the frames' input; default: H.264 */
} numbered_clip;

#define CLIP_H264 "-c:v libx264 -preset veryfast -qp 4 -g 12 -bf 2 -sc_threshold 0 "

/* Makes the file unless it exists, and returns its path. */
const char *numbered_clip_make(const numbered_clip *t);

double numbered_clip_time(const numbered_clip *t, int frame);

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

/* A microphone's recording of a scene, which is the same for the same kind and seed. */
typedef struct microphone {
    scene_kind kind;
    int seed;
    double from, seconds;
    double gain;  /* 0 means 1 */
    double noise; /* its own, where a street is about 0.05 */
    double echo;  /* the share that comes again after 23 ms */
    double drift; /* of its clock, such as 1e-4 */
} microphone;

/* Writes it, and returns the arguments that make it an input of `ffmpeg`. */
const char *microphone_record(microphone h);

#endif
