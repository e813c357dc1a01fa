/* Writes raw frames and audio, and has `ffmpeg` encode them. */
#include "numbered_clips.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SIDE = 64,
    BLACK = 18,
    RATE = 8000,
    ECHO = RATE * 23 / 1000,
};

int frame_number_of(uint8_t luma) {
    return (luma - BLACK) / 2;
}

double numbered_clip_time(const numbered_clip *t, int frame) {
    return (double)(frame + (frame >= t->gap_at ? t->gap : 0)) * t->rate.den / t->rate.num;
}

const char *numbered_clip_make(const numbered_clip *t) {
    const char *path = test_scratch(t->name), *raw = test_scratch("frames.y4m");

    if (access(path, F_OK) == 0)
        return path;
    test_need_program("ffmpeg");

    FILE *file = fopen(raw, "wb");
    assert_non_null(file);
    fprintf(file, "YUV4MPEG2 W%d H%d F%d:%d Ip A1:1 C420mpeg2\n", SIDE, SIDE, t->rate.num,
            t->rate.den);
    for (int frame = 0; frame < t->frames; frame++) {
        fputs("FRAME\n", file);
        for (int i = 0; i < SIDE * SIDE * 3 / 2; i++)
            fputc(i < SIDE * SIDE ? BLACK + 2 * frame : 128, file);
    }
    assert_int_equal(fclose(file), 0);

    /* Since FFmpeg 7, setpts leaves frames no duration, and an MP4 then ends before its last. */
    const char *gap = t->gap ? test_text("-vf 'setpts=PTS+%d*gte(N\\,%d)'", t->gap, t->gap_at) : "";

    test_must_run("ffmpeg -v error -nostdin -i '%s' %s %s -fps_mode passthrough '%s'", raw,
                  t->arguments ? t->arguments : CLIP_H264, gap, path);
    return path;
}

static double uniform(uint64_t *random) {
    return test_random(random) % 65536 / 65536.0;
}

/* A tone, or with no pitch a noise, that dies away. */
static void add_audio(float *scene, int length, int at, double seconds, double pitch, double level,
                      uint64_t random) {
    for (int i = 0; i < seconds * RATE && at + i < length; i++) {
        const double wave = pitch > 0 ? sin(2 * M_PI * pitch * i / RATE) : 2 * uniform(&random) - 1;

        scene[at + i] += (float)(level * wave * (1 - i / (seconds * RATE)));
    }
}

static void synthesise(float *scene, int length, scene_kind kind, uint64_t random) {
    for (int at = 0; kind == SCENE_STREET && at < length; at += (int)(uniform(&random) * 2400)) {
        const double seconds = 0.05 + 0.5 * uniform(&random);
        const double pitch = 2500 * uniform(&random) - 500, level = 0.15 * uniform(&random);

        add_audio(scene, length, at, seconds, pitch, level, test_random(&random));
    }
    for (int at = 0; kind == SCENE_CLAPS && at < length;) {
        at += (int)(uniform(&random) * 6 * RATE);
        add_audio(scene, length, at, 0.04, 0, 0.5, test_random(&random));
    }
    for (int at = 0; kind == SCENE_TUNE && at < length; at += RATE / 4)
        add_audio(scene, length, at, 0.25, 330 * exp2(test_random(&random) % 12 / 12.0), 0.1, 0);
    if (kind == SCENE_ONE_CLAP)
        add_audio(scene, length, 5 * RATE, 0.04, 0, 0.5, random);
    for (int at = 0; kind == SCENE_BEAT && at < length; at += RATE / 2)
        add_audio(scene, length, at, 0.1, 0, 0.3, random);
    for (int i = 0; kind == SCENE_HISS && i < length; i++)
        scene[i] = (float)(0.17 * (uniform(&random) - 0.5));
    for (int i = 0; kind == SCENE_TONE && i < length; i++)
        scene[i] = (float)(0.1 * sin(2 * M_PI * 440 * i / RATE));
}

const char *microphone_record(microphone h) {
    static int count;
    const char *path = test_scratch(test_text("audio%d.wav", ++count));
    const int length = (int)((h.from + h.seconds + 1) * RATE), samples = (int)(h.seconds * RATE);
    const uint32_t bytes = 2 * (uint32_t)samples;
    const uint32_t form[] = {16, 1 | 1 << 16, RATE, 2 * RATE, 2 | 16 << 16};
    float *scene = calloc((size_t)length + ECHO, sizeof *scene);
    FILE *file = fopen(path, "wb");
    uint64_t random = 7919 * (uint64_t)count;

    assert_non_null(scene);
    assert_non_null(file);
    synthesise(scene + ECHO, length, h.kind, 104729 * ((uint64_t)h.seed + 1));

    fputs("RIFF", file);
    fwrite(&(uint32_t){bytes + 36}, 4, 1, file);
    fputs("WAVEfmt ", file);
    fwrite(form, sizeof form, 1, file);
    fputs("data", file);
    fwrite(&bytes, 4, 1, file);
    for (int i = 0; i < samples; i++) {
        const float *sample = &scene[ECHO + lround(h.from * RATE + i * (1 + h.drift))];
        const double hiss = h.noise * sqrt(12) * (uniform(&random) - 0.5);
        const double value = (h.gain != 0 ? h.gain : 1) * (*sample + h.echo * sample[-ECHO] + hiss);

        fwrite(&(int16_t){(int16_t)lround(32767 * fmax(-1, fmin(value, 1)))}, 2, 1, file);
    }
    assert_int_equal(fclose(file), 0);
    free(scene);
    return test_text("-i '%s' ", path);
}
