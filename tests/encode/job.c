/* Builds and runs the encoding tests' pipelines, and looks at their files. */
#include "job.h"

#include "api/graph.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "support/clip_cache.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void keep_line(void *user, fwr_log_level level, const char *line) {
    static fwr_mutex mutex = FWR_MUTEX_INIT;
    job *work = user;

    if (level == FWR_LOG_DEBUG && !work->verbose)
        return;
    fwr_lock(&mutex);
    snprintf(work->log + strlen(work->log), sizeof work->log - strlen(work->log), "%s\n", line);
    fwr_unlock(&mutex);
}

void job_build(job *work) {
    fwr_input_params *frames = &work->frames;

    frames->struct_size = sizeof *frames;
    frames->width = frames->width ? frames->width : 320;
    frames->height = frames->height ? frames->height : 240;
    frames->format = frames->format ? frames->format : FWR_I420;
    work->count = work->count ? work->count : 10;
    work->path =
        work->output[0] == '/' || !strcmp(work->output, "-") || fwr_is_address(work->output)
            ? work->output
            : test_scratch(work->output);

    work->pipeline = fwr_pipeline_create(
        test_device(), fwr_pipeline_params(.trace = work->verbose, .log = {keep_line, work}));
    assert_non_null(work->pipeline);
    work->source = work->input
                       ? fwr_add_decoder(work->pipeline, fwr_decoder_params(.url = work->input))
                       : fwr_add_input(work->pipeline, frames);
    if (work->source && work->sphere.full_width)
        ((fwr_video *)fwr_port_video(work->source))->sphere = work->sphere;
    work->sink = fwr_add_encoder(
        work->pipeline, work->source,
        fwr_encoder_params(.url = work->path, .codec = work->codec, .options = work->options,
                           .overwrite = work->overwrite, .live = work->live, .format = work->format,
                           .format_options = (const char *[]){work->format_option, NULL},
                           .timeout = work->timeout));
}

void job_start_into(job *work, int fd) {
    const int saved = dup(STDOUT_FILENO);

    fflush(stdout);
    dup2(fd, STDOUT_FILENO);
    work->output = "-";
    job_build(work);

    const fwr_status status = fwr_pipeline_start(work->pipeline);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    assert_ok(status);
}

fwr_status job_push(job *work, int number) {
    const fwr_input_params *frames = &work->frames;
    const size_t size = fwr_image_size(frames->format, frames->width, frames->height);
    fwr_image image = {.data = {malloc(size)}};

    assert_non_null(image.data[0]);
    if (work->draw) {
        work->draw(work, number, &image);
    } else {
        memset(image.data[0], 128, size);
        memset(image.data[0], 20 + 3 * number, (size_t)frames->width * (size_t)frames->height);
    }

    const fwr_status status = fwr_push(work->source, &image, FWR_SECONDS(60));
    free(image.data[0]);
    return status;
}

void draw_noise(const job *work, int number, fwr_image *image) {
    const fwr_input_params *frames = &work->frames;
    uint64_t seed = (uint64_t)number;
    uint8_t *bytes = image->data[0];

    for (size_t i = 0; i < fwr_image_size(frames->format, frames->width, frames->height); i++)
        bytes[i] =
            (uint8_t)test_random(&seed) & (frames->format == FWR_P010 && !(i % 2) ? 0xc0 : 0xff);
}

void job_await(job *work, const fwr_port *sink, int count) {
    const int64_t deadline = fwr_deadline(FWR_SECONDS(30));
    fwr_counts *counts = fwr_counts();

    while (counts->delivered < count && fwr_now() < deadline) {
        fwr_sleep(FWR_MS(1));
        assert_ok(fwr_pipeline_counts(work->pipeline, sink, counts));
    }
    assert_int_equal(counts->delivered, count);
}

int job_push_until(job *work, const fwr_port *stream, fwr_status wanted, int number) {
    for (const int64_t deadline = fwr_deadline(FWR_SECONDS(60));
         fwr_encoder_status(stream) != wanted;) {
        assert_true(fwr_now() < deadline);
        assert_ok(job_push(work, number++));
        fwr_sleep(FWR_MS(10));
    }
    return number;
}

static fwr_status close_job(job *work, fwr_status status) {
    const fwr_stage *stage;

    for (int i = 0; (stage = fwr_graph_stage(work->pipeline, i)); i++) {
        if (stage->kind == FWR_STAGE_ENCODE) {
            work->encoder = test_text("%s", stage->detail);
            work->keeps = stage->keeps;
        }
    }
    if (status == FWR_TIMEOUT)
        fprintf(stderr, "%s\n", fwr_pipeline_explain(work->pipeline));
    work->error = test_text("%s", fwr_pipeline_error(work->pipeline));
    fwr_pipeline_destroy(work->pipeline);
    return status;
}

fwr_status job_end(job *work) {
    const fwr_status status = fwr_pipeline_finish(work->pipeline, FWR_SECONDS(500));

    work->counts.struct_size = sizeof work->counts;
    fwr_pipeline_counts(work->pipeline, work->sink, &work->counts);
    return close_job(work, status);
}

fwr_status job_run(job *work) {
    job_build(work);

    fwr_status status = fwr_pipeline_start(work->pipeline);
    if (status != FWR_OK)
        return close_job(work, status);
    for (int i = 0; !work->input && i < work->count && status == FWR_OK; i++)
        status = job_push(work, i);
    return status == FWR_TIMEOUT ? close_job(work, status) : job_end(work);
}

const char *job_must_run(job *work) {
    const fwr_status status = job_run(work);

    if (status != FWR_OK)
        fail_msg("%s gave %d: %s\n%s", work->output, status, work->error, work->log);
    return work->path;
}

const char *job_must_fail(job *work, fwr_status status) {
    const fwr_status got = job_run(work);

    if (got != status)
        fail_msg("%s gave %d, not %d: %s\n%s", work->output, got, status, work->error, work->log);
    return work->error;
}

const char *make_clip(const char *name, const char *arguments) {
    return test_ffmpeg_output(name, arguments);
}

const char *probe(const char *path, const char *stream, const char *entries) {
    return test_must_run(
        "ffprobe -v error -select_streams %s -show_entries %s -of default=nw=1 '%s'", stream,
        entries, path);
}

int count_frames(const char *path) {
    const char *output = test_must_run(
        "ffprobe -v error -select_streams v -count_frames -show_entries stream=nb_read_frames "
        "-of default=nw=1:nk=1 '%s'",
        path);

    if (output[strspn(output, "0123456789\n")])
        fail_msg("%s: %s", path, output);
    return (int)strtol(output, NULL, 10);
}

double worst_psnr(const char *path, const char *reference, const char *format) {
    /* Y4M cannot name its matrix, and FFmpeg 7 would convert it to that of the other file. */
    const char *same_matrix = "scale=in_color_matrix=bt601:out_color_matrix=bt601,";
    const char *filters = test_text("%sformat=%s", *format == 'y' ? same_matrix : "", format);
    const char *output = test_must_run("ffmpeg -hide_banner -r 30 -i '%s' -r 30 -i '%s' -an "
                                       "-lavfi '[0]%s[a];[1]%s[b];[a][b]psnr=shortest=1' -f null -",
                                       path, reference, filters, filters);
    const char *worst = strstr(output, " min:");

    assert_contains(output, " min:");
    return worst ? strtod(worst + 5, NULL) : NAN;
}

bool can_write(const char *name, const char *encoder) {
    if (!av_guess_format(NULL, name, NULL))
        print_message("skipped: this FFmpeg lacks the muxer for %s\n", name);
    else if (!avcodec_find_encoder_by_name(encoder))
        print_message("skipped: this FFmpeg lacks the encoder %s, for %s\n", encoder, name);
    else
        return true;
    return false;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

int when_readable(int fd) {
    assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 60000), 1);
    return fd;
}
