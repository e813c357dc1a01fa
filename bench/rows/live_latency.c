/* The latency of a live stream through `frameweir run`, for a fast reader and a slow one.
 *
 * Each frame shows its number as a row of bars, so the reader knows when it was sent. */
#include "benchmarks.h"
#include "ffmpeg.h"
#include "gpu.h"

#include <math.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    RATE = 30,
    BITS = 10,
    MAX_FRAMES = 1 << BITS,
    BAR_WIDTH = WIDTH / BITS,
    BAR_HEIGHT = 128,
};

/* A reader must get this fraction of the frames that it has time for. */
#define MIN_RECEIVED_FRACTION 0.8

typedef struct sender {
    process encoder;
    _Atomic double sent[MAX_FRAMES]; /* when each frame was given to the encoder */
    atomic_bool stopped;
} sender;

typedef struct latencies {
    double median, worst; /* milliseconds */
} latencies;

static char *free_udp_url(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) != 0)
        bench_fail("cannot find a free port on loopback");
    close(fd);
    return bench_text("udp://127.0.0.1:%d", ntohs(address.sin_port));
}

/* Stripes roll beneath the bars. */
static void draw_frame(const picture *frame, int number) {
    for (int y = 0; y < HEIGHT; y++) {
        uint8_t *row = frame->pixels + (size_t)y * WIDTH;

        memset(row, 32 + (y + 4 * number) % 192, WIDTH);
        for (int bit = 0; y < BAR_HEIGHT && bit < BITS; bit++)
            memset(row + bit * BAR_WIDTH, number >> bit & 1 ? 235 : 16, BAR_WIDTH);
    }
}

static int number_of(const picture *frame) {
    const uint8_t *middle = frame->pixels + BAR_HEIGHT / 2 * WIDTH + BAR_WIDTH / 2;
    int number = 0;

    for (int bit = 0; bit < BITS; bit++)
        number |= (middle[bit * BAR_WIDTH] > 128) << bit;
    return number;
}

static void sleep_until(double time) {
    bench_sleep(fmax(time - bench_now(), 0));
}

static void *send_frames(void *argument) {
    sender *c = argument;
    picture frame = picture_create(FWR_I420, WIDTH, HEIGHT);
    const double began = bench_now();

    memset(frame.pixels, 128, frame.size);
    for (int number = 0; number < MAX_FRAMES && !c->stopped; number++) {
        draw_frame(&frame, number);
        sleep_until(began + (double)number / RATE);
        c->sent[number] = bench_now();
        if (fwrite(frame.pixels, frame.size, 1, c->encoder.input) != 1 || fflush(c->encoder.input))
            bench_fail("ffmpeg takes no more frames");
    }
    picture_free(&frame);
    return NULL;
}

/* Reads Y4M to its end, at no more than `rate` frames a second. */
static latencies receive_frames(FILE *video, const sender *c, double rate) {
    picture frame = picture_create(FWR_I420, WIDTH, HEIGHT);
    double latency[MAX_FRAMES];
    int count = 0, first = 0, last = -1;
    char line[256];

    if (!fgets(line, sizeof line, video))
        bench_fail("frameweir gave no video");
    for (double asked = bench_now();
         fgets(line, sizeof line, video) && fread(frame.pixels, frame.size, 1, video) == 1;
         asked = bench_now()) {
        const int number = number_of(&frame);

        if (number <= last || c->sent[number] == 0)
            bench_fail("frame %d came after frame %d, or before it was sent", number, last);
        first = count ? first : number;
        last = number;
        latency[count++] = 1e3 * (bench_now() - c->sent[number]);
        sleep_until(asked + 1 / rate);
    }
    picture_free(&frame);

    if (count < RATE || count < MIN_RECEIVED_FRACTION * fmin(rate / RATE, 1) * (last - first))
        bench_fail("the reader got only %d of frames %d to %d", count, first, last);
    bench_note("%d of frames %d to %d; the first was %.0f ms late", count, first, last, latency[0]);
    return (latencies){bench_median(latency, count), bench_percentile(latency, count, 1)};
}

static latencies relay(const char *device, double rate) {
    char *url = free_udp_url(), *size = bench_text("%dx%d", WIDTH, HEIGHT);
    sender c = {.encoder = ffmpeg_start(
                    PROCESS_ARGS("-f", "rawvideo", "-video_size", size, "-framerate", "30", "-i",
                                 "-", "-c:v", "libx264", "-preset", "ultrafast", "-tune",
                                 "zerolatency", "-g", "15", "-f", "mpegts", url))};
    const pthread_t thread = bench_thread(send_frames, &c);
    const process job =
        process_start(PROCESS_ARGS(process_command(), "run", "--live", url, "--device", device,
                                   "--duration", settings.whole ? "8" : "3", "-o", "-"));
    const latencies found = receive_frames(job.output, &c, rate);

    bench_expect(process_finish(job) == 0, "frameweir did not succeed");
    c.stopped = true;
    pthread_join(thread, NULL);
    ffmpeg_finish(c.encoder);
    free(size);
    free(url);
    return found;
}

static void measure(const char *name, const char *device, double rate) {
    double medians[BENCH_MAX_REPEATS], worst = 0;

    for (int i = 0; i < settings.repeats; i++) {
        const latencies found = relay(device, rate);

        medians[i] = found.median;
        worst = fmax(worst, found.worst);
    }

    char *median_name = bench_text("%s-%s", name, device);
    char *worst_name = bench_text("%s-worst", median_name);
    bench_measured(median_name, bench_median(medians, settings.repeats), "ms");
    bench_measured(worst_name, worst, "ms");
    free(median_name);
    free(worst_name);
}

static void measure_both_readers(const char *device) {
    ffmpeg_need("-encoders", "libx264");
    measure("live-prompt", device, INFINITY);
    measure("live-slow", device, RATE / 2.0);
}

void bench_live_latency(void) {
    gpu_skip_if_absent();
    measure_both_readers("cuda");
}

void bench_live_latency_cpu(void) {
    measure_both_readers("cpu");
}
