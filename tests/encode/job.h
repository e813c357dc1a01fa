/* A pipeline from a file or from pushed frames into one encoder, for the tests of encoding. */
#ifndef TESTS_ENCODE_JOB_H
#define TESTS_ENCODE_JOB_H

#include "frame/video.h"
#include "support/test.h"

typedef struct job job;

/* Fills in the pixels, and perhaps the timestamps, of a frame in host memory with no padding. */
typedef void job_draw_fn(const job *work, int number, fwr_image *image);

job_draw_fn draw_noise;

struct job {
    /* A file; or frames, by default 10 of 320x240 I420 in which frame N is a flat 20 + 3N. */
    const char *input;
    fwr_input_params frames;
    job_draw_fn *draw;
    fwr_sphere sphere;
    int count;

    bool overwrite, live;
    bool verbose;       /* keeps a trace, and FFmpeg's lines too */
    const char *output; /* in the scratch folder, unless it is "-", absolute or a URL */
    const char *codec;
    const char *options[5];
    const char *format, *format_option;
    fwr_timeout timeout;

    /* Results. */
    fwr_pipeline *pipeline;
    fwr_port *source, *sink;
    const char *path;
    const char *error;
    const char *encoder;
    int keeps;
    fwr_counts counts;
    char log[2048]; /* notices and warnings, a line each */
};

/* The steps of job_run(). */
void job_build(job *work);
fwr_status job_push(job *work, int number);
fwr_status job_end(job *work); /* finishes, notes the results, and destroys the pipeline */

fwr_status job_run(job *work);

/* Builds and starts a job that writes to "-", with `fd` as standard output meanwhile. */
void job_start_into(job *work, int fd);

/* Waits until `sink` has had `count` frames. */
void job_await(job *work, const fwr_port *sink, int count);

/* Pushes frames from `number` on until an optional encoder has that status; returns the next. */
int job_push_until(job *work, const fwr_port *stream, fwr_status wanted, int number);

/* Runs a job that must succeed, and returns the output's path. */
#define must_encode(...) job_must_run(&(job){__VA_ARGS__})
const char *job_must_run(job *work);

/* Runs a job that must fail with `status`, and returns the message. */
#define must_refuse(status, ...) job_must_fail(&(job){__VA_ARGS__}, status)
const char *job_must_fail(job *work, fwr_status status);

/* Runs ffmpeg, with `arguments` before a file in the scratch folder, and returns that file. */
const char *make_clip(const char *name, const char *arguments);

/* What ffprobe shows of `entries` for a stream such as "v" or "a", a KEY=VALUE to a line. */
const char *probe(const char *path, const char *stream, const char *entries);

/* The frames that ffmpeg decodes from a file, in which it must find no error. */
int count_frames(const char *path);

/* The lowest PSNR of any frame in that pixel format, pairing the two files' frames by their order.
 */
double worst_psnr(const char *path, const char *reference, const char *format);

/* Whether this FFmpeg has the format of that extension, and that encoder. If not, it prints the
 * line of a skip, and the test goes on with its other rows. */
bool can_write(const char *name, const char *encoder);

bool file_exists(const char *path);

/* Waits until `fd` has bytes to read or a client to accept, and returns it. */
int when_readable(int fd);

#endif
