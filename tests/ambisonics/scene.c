/* Records scenes with FFmpeg, and measures what it decodes from an output. */
#include "ambisonics/scene.h"

#include "media/metadata/video_metadata.h"
#include "support/driver.h"

#include <libavutil/intreadwrite.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FFMPEG "ffmpeg -v error -nostdin -y "
#define MARK_RADIUS 20.0 /* degrees */

enum {
    SAMPLE_RATE = 48000,
    PIXELS = SCENE_WIDTH * SCENE_HEIGHT,
    /* Samples at each end that a lossy codec fades, or that a container cuts with a packet. */
    MARGIN = 2048
};

direction scene_source(void) {
    return direction_at(35, 20);
}

static int components_of(const scene *recording) {
    return (recording->order + 1) * (recording->order + 1);
}

static int channels_of(const scene *recording) {
    return components_of(recording) + 2 * recording->head_locked;
}

static double duration_of(const scene *recording) {
    return recording->duration > 0 ? recording->duration : 1;
}

static double sample_of(const scene *recording, int channel, double seconds, direction source) {
    const int content = recording->contents ? recording->contents[channel] : channel;
    const int extra = content - components_of(recording);
    const double level = recording->level > 0 ? recording->level : 0.5;

    if (extra >= 0)
        return level * sin(2 * M_PI * (310 + 200 * extra) * seconds);
    return level * sin(2 * M_PI * 433 * seconds) * harmonic(content, source);
}

static direction direction_of_pixel(int pixel) {
    const int column = pixel % SCENE_WIDTH, row = pixel / SCENE_WIDTH;

    return direction_at(((column + 0.5) / SCENE_WIDTH - 0.5) * 360,
                        (0.5 - (row + 0.5) / SCENE_HEIGHT) * 180);
}

/* The caller frees it. */
static void *read_file(const char *name, size_t *size) {
    FILE *file = fopen(test_scratch(name), "rb");

    assert_non_null(file);
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    *size = (size_t)ftell(file);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);

    void *data = malloc(*size + 1);
    assert_non_null(data);
    assert_int_equal(fread(data, 1, *size, file), *size);
    fclose(file);
    return data;
}

static void write_picture(void) {
    uint8_t pixels[PIXELS];

    for (int i = 0; i < PIXELS; i++) {
        const double off = degrees_between(direction_of_pixel(i), scene_source()) / MARK_RADIUS;

        pixels[i] = (uint8_t)lround(255 * fmax(1 - off * off, 0));
    }
    test_write("mark.raw", pixels, sizeof pixels);
}

static void write_sound(const scene *recording) {
    const int channels = channels_of(recording);
    const size_t count = (size_t)lround(duration_of(recording) * SAMPLE_RATE);
    double *samples = calloc(count * (size_t)channels, sizeof *samples), *next = samples;

    assert_non_null(samples);
    for (size_t i = 0; i < count; i++) {
        for (int channel = 0; channel < channels; channel++)
            *next++ = sample_of(recording, channel, recording->start + (double)i / SAMPLE_RATE,
                                scene_source());
    }
    test_write("tone.raw", samples, count * (size_t)channels * sizeof *samples);
    free(samples);
}

/* FFmpeg writes no SA3D box. Its moov box is the last, so that can grow. */
static void add_sa3d(const scene *recording) {
    const int channels = channels_of(recording);
    fwr_track_info info = {.sa3d_size = 12 + 4 * channels,
                           .sa3d = {[1] = recording->head_locked ? 0x80 : 0,
                                    [5] = (uint8_t)recording->order,
                                    [7] = (uint8_t)recording->normalization,
                                    [11] = (uint8_t)channels}};
    size_t size, at = 0;
    uint8_t *data = read_file(recording->file, &size);

    for (int i = 0; i < channels; i++)
        info.sa3d[15 + 4 * i] = (uint8_t)(recording->map ? recording->map[i] : i);
    while (memcmp(data + at + 4, "moov", 4) != 0)
        at += AV_RB32(data + at);
    size -= at;

    uint8_t *moov = av_memdup(data + at, size);
    assert_ok(fwr_video_metadata_add_sa3d(&moov, &size, 1, &info));
    test_write("head", data, at);
    test_write("moov", moov, size);
    must("cat head moov >%s", recording->file);
    av_free(moov);
    free(data);
}

void scene_record(const scene *recording) {
    write_picture();
    write_sound(recording);
    must(FFMPEG "-f rawvideo -pix_fmt gray -s %dx%d -r %d -stream_loop %ld -i mark.raw "
                "-f f64le -ar %d -ac %d -i tone.raw %s -c:v mjpeg -q:v 1 -pix_fmt yuvj420p %s",
         SCENE_WIDTH, SCENE_HEIGHT, SCENE_RATE, lround(duration_of(recording) * SCENE_RATE) - 1,
         SAMPLE_RATE, channels_of(recording),
         recording->options ? recording->options : "-c:a pcm_s24le", recording->file);
    if (!recording->untagged)
        add_sa3d(recording);
}

static direction expected_at(const expectation *expected, double seconds) {
    return expected->at ? expected->at(seconds) : seen_from(expected->view, scene_source());
}

static int output_channels(const expectation *expected) {
    return expected->stereo ? 2 : channels_of(expected->recording);
}

static double expected_sample(const expectation *expected, int channel, double seconds,
                              direction source) {
    const scene *recording = expected->recording;
    const double time = expected->start + seconds;

    if (!expected->stereo)
        return sample_of(recording, channel, time, source);

    const double cardioid = (1 + (channel ? -source.left : source.left)) / 2;
    return sample_of(recording, 0, time, source) * cardioid +
           (recording->head_locked
                ? sample_of(recording, components_of(recording) + channel, time, source)
                : 0);
}

static double largest_error(const expectation *expected, const double *samples, long from,
                            long until) {
    const int channels = output_channels(expected);
    double worst = 0;

    for (long i = from; i < until; i++) {
        const double seconds = (double)i / SAMPLE_RATE;
        const direction source = expected_at(expected, seconds);

        for (int channel = 0; channel < channels; channel++)
            worst = fmax(worst, fabs(samples[i * channels + channel] -
                                     expected_sample(expected, channel, seconds, source)));
    }
    return worst;
}

static void check_sound(const expectation *expected) {
    const double duration =
        expected->duration > 0 ? expected->duration : duration_of(expected->recording);
    const double tolerance = expected->tolerance > 0 ? expected->tolerance : 1e-6;
    size_t size;
    double *samples = read_file("heard.raw", &size);
    const long count = (long)(size / sizeof *samples) / output_channels(expected);
    const long wanted = lround(duration * SAMPLE_RATE), margin = tolerance > 1e-3 ? MARGIN : 0;

    assert_in_range(count, wanted - margin, wanted + MARGIN + MARGIN);

    const double worst = largest_error(expected, samples, margin, wanted - margin);
    free(samples);
    printf("%s: the largest error of a sample is %.1e\n", expected->file, worst);
    assert_true(worst < tolerance);
}

/* The centroid, on the sphere, of what is brighter than the codec's noise. */
static direction find_mark(const uint8_t *pixels) {
    direction sum = {0};

    for (int i = 0; i < PIXELS; i++) {
        const direction place = direction_of_pixel(i);
        const double weight = fmax(pixels[i] - 40, 0) * hypot(place.ahead, place.left);

        sum.ahead += weight * place.ahead;
        sum.left += weight * place.left;
        sum.up += weight * place.up;
    }

    const double length = hypot(hypot(sum.ahead, sum.left), sum.up);
    assert_true(length > 0);
    return (direction){sum.ahead / length, sum.left / length, sum.up / length};
}

static void check_picture(const expectation *expected) {
    size_t size;
    uint8_t *pixels = read_file("seen.raw", &size);
    double worst = 0;

    assert_true(size >= PIXELS);
    for (size_t i = 0; i < size / PIXELS; i++)
        worst = fmax(worst, degrees_between(find_mark(pixels + i * PIXELS),
                                            expected_at(expected, (double)i / SCENE_RATE)));
    free(pixels);
    printf("%s: the mark is off by %.2f degrees\n", expected->file, worst);
    assert_true(worst < 0.5);
}

void assert_heard(const expectation *expected) {
    must(FFMPEG "-i %s -map 0:a:%d -ar %d -f f64le heard.raw", expected->file, expected->track,
         SAMPLE_RATE);
    check_sound(expected);
}

void assert_seen_and_heard(const expectation *expected) {
    must(FFMPEG "-i %s -map 0:a:%d -ar %d -f f64le heard.raw "
                "-map 0:v -s %dx%d -pix_fmt gray -f rawvideo seen.raw",
         expected->file, expected->track, SAMPLE_RATE, SCENE_WIDTH, SCENE_HEIGHT);
    check_sound(expected);

    /* The fake driver runs no kernel. */
    if (!test_fake())
        check_picture(expected);
}

const char *audio_codec_of(const char *file) {
    return must("ffprobe -v error -select_streams a:0 -show_entries stream=codec_name "
                "-of default=nw=1:nk=1 %s | xargs printf %%s",
                file);
}

const char *audio_packets_of(const char *file) {
    return must(FFMPEG "-i %s -map 0:a:0 -c copy -f md5 -", file);
}

const char *sa3d_box_of(const char *file) {
    const char *text = "";
    size_t size, at = 4;
    uint8_t *data = read_file(file, &size);

    while (at + 4 <= size && memcmp(data + at, "SA3D", 4) != 0)
        at++;
    for (size_t i = at + 4; i < size && i < at - 4 + AV_RB32(data + at - 4); i++)
        text = test_text("%s%02x", text, data[i]);
    free(data);
    return text;
}
