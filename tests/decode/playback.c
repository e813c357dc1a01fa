/* Plays files through the public API, and looks behind it only for the decoder's counts. */
#include "playback.h"

#include "api/graph.h"
#include "base/os/thread.h"
#include "media/decode/context.h"
#include "media/decode/nvdec/cuvid.h"
#include "media/decode/stage.h"
#include "support/driver.h"

#include <libavutil/avstring.h>

#include <dlfcn.h>
#include <math.h>

enum {
    MAX_PLAYBACKS = 512
};

static fwr_device *chosen_device;

void use_device_for_playback(fwr_device *device) {
    chosen_device = device;
}

static void keep_line(void *user, fwr_log_level level, const char *line) {
    static fwr_mutex mutex = FWR_MUTEX_INIT;
    playback *p = user;

    fwr_lock(&mutex);
    if (level != FWR_LOG_DEBUG)
        av_strlcatf(level == FWR_LOG_NOTICE ? p->notices : p->warnings, sizeof p->notices, "%s\n",
                    line);
    fwr_unlock(&mutex);
}

playback *open_playback(const fwr_decoder_params *params) {
    static playback records[MAX_PLAYBACKS];
    static int used;

    assert_true(used < MAX_PLAYBACKS);
    playback *p = &records[used++];

    p->pipeline =
        fwr_pipeline_create(chosen_device ? chosen_device : test_device(),
                            fwr_pipeline_params(.max_requests = MAX_FRAMES, .log = {keep_line, p}));
    p->decoder = fwr_add_decoder(p->pipeline, params);
    if (!p->decoder)
        fail_msg("%s", fwr_pipeline_error(p->pipeline));
    p->output = fwr_add_output(p->pipeline, p->decoder, NULL);

    p->info.struct_size = sizeof p->info;
    assert_ok(fwr_port_describe(p->decoder, &p->info));
    av_strlcpy(p->detail, fwr_graph_stage(p->pipeline, 0)->detail, sizeof p->detail);
    return p;
}

void start_playback(playback *p) {
    assert_ok(fwr_pipeline_start(p->pipeline));
    p->instances = fwr_graph_stage(p->pipeline, 0)->channels;
}

bool pull_frame(playback *p) {
    fwr_frame *frame;
    const fwr_status status = fwr_pull(p->output, TIMEOUT, &frame);

    if (status == FWR_END)
        return false;
    assert_ok(status);
    assert_true(p->checksums.count < MAX_FRAMES);

    const fwr_image *image = fwr_frame_image(frame);
    const int i = p->checksums.count++;
    p->checksums.of[i] = checksum_of(image);
    p->seconds[i] = (double)image->pts * p->info.time_base.num / p->info.time_base.den;
    p->centre[i] =
        ((uint8_t *)image->data[0])[image->height / 2 * image->stride[0] + image->width / 2];
    assert_true(image->duration > 0);
    fwr_release(frame);
    return true;
}

void close_playback(playback *p) {
    const fwr_decode_counts *counts = fwr_decoder_counts(fwr_graph_stage(p->pipeline, 0));

    assert_ok(fwr_pipeline_finish(p->pipeline, TIMEOUT));
    p->packets = counts->packets;
    p->copies = counts->copies;
    p->mapped = counts->mapped;
    p->flushes = counts->flushes;
    assert_int_equal(counts->unmapped, p->mapped);
    fwr_pipeline_destroy(p->pipeline);
}

playback *play(const fwr_decoder_params *params) {
    playback *p = open_playback(params);

    start_playback(p);
    while (pull_frame(p))
        continue;
    close_playback(p);
    return p;
}

const char *refusal(const fwr_decoder_params *params, fwr_status expected) {
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), NULL);

    assert_null(fwr_add_decoder(pipeline, params));
    assert_status(fwr_pipeline_start(pipeline), expected);

    const char *message = test_text("%s", fwr_pipeline_error(pipeline));
    fwr_pipeline_destroy(pipeline);
    return message;
}

struct nvdec_mock_state *load_mock_nvdec(void) {
    if (!test_fake())
        return NULL;

    void *library = dlopen(test_built("tests/nvdec/libnvcuvid.so.1"), RTLD_NOW);
    if (!library)
        test_skip_program("the mock of NVDEC needs its headers, ffnvcodec, to be built");
    return dlsym(library, "nvdec_mock");
}

bool has_nvdec(void) {
    return test_on_cuda() && (!test_fake() || fwr_cuvid_load());
}

void assert_steady(const playback *p, double first, double rate) {
    for (int i = 0; i < p->checksums.count; i++) {
        if (fabs(p->seconds[i] - first - i / rate) > 0.0011)
            fail_msg("frame %d is at %.4f s, not %.4f", i, p->seconds[i], first + i / rate);
    }
}
