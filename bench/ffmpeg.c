/* Starts FFmpeg, and times it by its progress reports. */
#include "ffmpeg.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ARGUMENTS = 64,
};

static process spawn(const char *const *arguments, const char *const *more) {
    const char *all[MAX_ARGUMENTS + 1] = {"ffmpeg", "-nostdin", "-y", "-v", "error"};
    int count = 5;

    while (*arguments && count < MAX_ARGUMENTS)
        all[count++] = *arguments++;
    while (more && *more && count < MAX_ARGUMENTS)
        all[count++] = *more++;
    return process_start(all);
}

process ffmpeg_start(const char *const *arguments) {
    return spawn(arguments, NULL);
}

void ffmpeg_finish(process p) {
    const int status = process_finish(p);

    if (status == PROCESS_NOT_FOUND)
        bench_skip("it needs ffmpeg on PATH");
    if (status != 0)
        bench_fail("ffmpeg did not succeed");
}

void ffmpeg_need(const char *listing, const char *feature) {
    const process p = ffmpeg_start(PROCESS_ARGS(listing));
    bool found = false;

    for (char word[64]; fscanf(p.output, "%63s", word) == 1;)
        found |= strcmp(word, feature) == 0;
    ffmpeg_finish(p);
    if (!found)
        bench_skip("it needs an ffmpeg that has %s among its %s", feature, listing + 1);
}

void ffmpeg_run(const char *const *arguments) {
    ffmpeg_finish(ffmpeg_start(arguments));
}

void ffmpeg_read(const char *const *arguments, const picture *into) {
    const process p = spawn(arguments, PROCESS_ARGS("-frames:v", "1", "-f", "rawvideo", "-"));
    const bool whole = fread(into->pixels, into->size, 1, p.output) == 1 && fgetc(p.output) == EOF;

    if (!whole)
        bench_fail("ffmpeg did not make one picture of %zu bytes", into->size);
    ffmpeg_finish(p);
}

void ffmpeg_expect(const char *const *arguments, const picture *reference, tolerance allowed) {
    picture got = picture_like(reference);

    ffmpeg_read(arguments, &got);
    picture_expect(reference, 0, got.pixels, allowed, "ffmpeg");
    picture_free(&got);
}

double ffmpeg_rate(const char *const *arguments, int frames) {
    char *count = bench_text("%d", frames);
    const process p = spawn(arguments, PROCESS_ARGS("-frames:v", count, "-progress", "pipe:1",
                                                    "-stats_period", "0.02", "-f", "null", "-"));
    struct {
        long frames;
        double time;
    } now = {0}, first = {0}, last = {0};

    for (char line[256]; fgets(line, sizeof line, p.output);) {
        if (strncmp(line, "frame=", strlen("frame=")) != 0)
            continue;
        now.frames = strtol(line + strlen("frame="), NULL, 10);
        now.time = bench_now();
        if (first.frames == 0)
            first = now;
        if (now.frames < frames)
            last = now;
    }
    ffmpeg_finish(p);
    free(count);

    bench_expect(now.frames == frames, "ffmpeg made %ld frames, not %d", now.frames, frames);
    return (double)(last.frames - first.frames) / (last.time - first.time);
}
