/* Frame sync between two decoders, on frames that carry their own number. */
#include "numbered_clips.h"

#include "api/graph.h"
#include "base/os/thread.h"
#include "media/decode/context.h"
#include "media/decode/stage.h"

#include <frameweir/job.h>

#include <libavutil/avstring.h>

#include <math.h>

#define TIMEOUT FWR_SECONDS(60)
#define MPEG2 "-c:v mpeg2video -q:v 1 -bf 2"

static const numbered_clip steady = {"steady.mp4", 100, {30, 1}, .gap = 0};
static const numbered_clip slow = {"slow.mp4", 100, {2983, 100}, .gap = 0};
static const numbered_clip dropping = {"dropping.mkv", 90, {30, 1}, .gap_at = 30, .gap = 5};
static const numbered_clip quick = {"quick.mkv", 100, {60, 1}, .gap = 0};
static const numbered_clip sparse = {"sparse.mp4", 40, {12, 1}, .gap = 0};
static const numbered_clip raw = {"raw.h264", 60, {25, 1}, .gap = 0};

typedef struct synced_pair {
    fwr_pipeline *pipeline;
    fwr_port *decoders[2], *outputs[3];
    int count;
    int numbers[3][MAX_CLIP_FRAMES];
    int64_t packets; /* that the secondary decoded */
    int instances;   /* of the secondary */
    char notices[1024];
} synced_pair;

static void keep_notice(void *user, fwr_log_level level, const char *line) {
    static fwr_mutex mutex = FWR_MUTEX_INIT;
    synced_pair *p = user;

    fwr_lock(&mutex);
    if (level != FWR_LOG_DEBUG && !strstr(line, "in software"))
        av_strlcatf(p->notices, sizeof p->notices, "%s\n", line);
    fwr_unlock(&mutex);
}

static void begin(synced_pair *p, const fwr_decoder_params *reference,
                  fwr_decoder_params *secondary) {
    *p = (synced_pair){0};
    p->pipeline = fwr_pipeline_create(test_device(), fwr_pipeline_params(.log = {keep_notice, p}));
    p->decoders[0] = secondary->follow = fwr_add_decoder(p->pipeline, reference);
    p->decoders[1] = fwr_add_decoder(p->pipeline, secondary);
    for (int i = 0; i < 2; i++)
        p->outputs[i] = fwr_add_output(p->pipeline, p->decoders[i], NULL);

    /* The two must meet somewhere to be one pipeline. */
    fwr_rig *rig;
    assert_ok(fwr_rig_dual_fisheye(
        fwr_dual_fisheye_params(.fov = 190, .width = 16, .height = 16, .images = 2), &rig));
    fwr_port *stitched = fwr_add_stitch(
        p->pipeline, p->decoders, 2,
        fwr_stitch_params(.rig = rig, .width = 32, .height = 16, .blend = FWR_BLEND_NONE));
    fwr_rig_destroy(rig);
    p->outputs[2] = fwr_add_output(p->pipeline, stitched, NULL);
    assert_ok(fwr_pipeline_start(p->pipeline));
}

static bool pull_pair(synced_pair *p) {
    int64_t timestamps[3];

    for (int i = 0; i < 3; i++) {
        fwr_frame *frame;
        const fwr_status status = fwr_pull(p->outputs[i], TIMEOUT, &frame);

        if (status == FWR_END)
            return false;
        assert_ok(status);
        assert_true(p->count < MAX_CLIP_FRAMES);
        p->numbers[i][p->count] = frame_number_of(*(uint8_t *)fwr_frame_image(frame)->data[0]);
        timestamps[i] = fwr_frame_image(frame)->pts;
        fwr_release(frame);
    }
    assert_int_equal(timestamps[1], timestamps[0]);
    assert_int_equal(timestamps[2], timestamps[0]);
    p->count++;
    return true;
}

static void end(synced_pair *p) {
    const fwr_stage *secondary = fwr_graph_stage(p->pipeline, 1);

    assert_ok(fwr_pipeline_finish(p->pipeline, TIMEOUT));
    p->packets = fwr_decoder_counts(secondary)->packets;
    p->instances = secondary->channels;
    fwr_pipeline_destroy(p->pipeline);
}

static const synced_pair *play(const fwr_decoder_params *reference, fwr_decoder_params *secondary) {
    static synced_pair p;

    begin(&p, reference, secondary);
    while (pull_pair(&p))
        continue;
    end(&p);
    return &p;
}

/* Of two that are as near, within the rounding of timestamps, the earlier. */
static int nearest(const numbered_clip *t, double time) {
    int best = 0;

    for (int i = 1; i < t->frames; i++)
        best = fabs(numbered_clip_time(t, i) - time) <
                       fabs(numbered_clip_time(t, best) - time) - 0.0011
                   ? i
                   : best;
    return best;
}

static void assert_paired(const synced_pair *p, const numbered_clip *reference,
                          const numbered_clip *secondary, double offset, int first, int count) {
    assert_int_equal(p->count, count);
    for (int i = 0; i < count; i++) {
        const int wanted = nearest(secondary, numbered_clip_time(reference, first + i) - offset);

        assert_int_equal(p->numbers[0][i], first + i);
        if (p->numbers[1][i] != wanted)
            fail_msg("frame %d of %s has frame %d of %s, not %d", first + i, reference->name,
                     p->numbers[1][i], secondary->name, wanted);
    }
}

static const synced_pair *check(const numbered_clip *reference, const numbered_clip *secondary,
                                int count) {
    const synced_pair *p =
        play(fwr_decoder_params(.url = numbered_clip_make(reference)),
             fwr_decoder_params(.url = numbered_clip_make(secondary), .max_decoders = 3));

    assert_paired(p, reference, secondary, 0, 0, count);
    return p;
}

static void nearly_equal_rates_slip_by_a_frame(void **state) {
    (void)state;
    assert_int_equal(check(&steady, &slow, 100)->numbers[1][99], 98);
    assert_int_equal(check(&slow, &steady, 99)->numbers[1][98], 99);
}

static void dropped_frames_are_bridged_or_skipped(void **state) {
    (void)state;
    check(&steady, &dropping, 95);
    check(&dropping, &steady, 90);
}

static void repeated_frame_is_decoded_once(void **state) {
    (void)state;
    const synced_pair *p =
        play(fwr_decoder_params(.url = numbered_clip_make(&steady)),
             fwr_decoder_params(.url = numbered_clip_make(&sparse), .max_decoders = 1));

    assert_paired(p, &steady, &sparse, 0, 0, 100);
    assert_in_range(p->packets, sparse.frames, sparse.frames + 20);
}

static void several_decoders_share_a_secondary(void **state) {
    const numbered_clip stills = {
        "stills.mov", 50, {24, 1}, .arguments = "-c:v mjpeg -q:v 1 -strict -1 -pix_fmt yuv420p"};

    (void)state;
    assert_true(check(&steady, &stills, 63)->instances > 1 || test_device()->info.threads == 1);
    assert_int_equal(check(&steady, &quick, 50)->instances, test_on_cuda() ? 3 : 1);
}

static void shortest_input_ends_the_work_with_a_notice(void **state) {
    (void)state;
    assert_contains(check(&quick, &steady, 100)->notices, "quick.mkv, the shortest input");
    assert_contains(check(&steady, &raw, 72)->notices,
                    "raw.h264, the shortest input, after 2.40 s");
    assert_contains(check(&sparse, &quick, 20)->notices, "quick.mkv, the shortest input");
    assert_string_equal(check(&steady, &steady, 100)->notices, "");
}

static void inputs_without_an_index_go_by_their_rate(void **state) {
    const char *pipe = test_scratch("pipe");

    (void)state;
    check(&raw, &dropping, 60);
    test_must_run("mkfifo '%s'; timeout 60 dd if='%s' of='%s' >/dev/null 2>&1 &", pipe,
                  numbered_clip_make(&quick), pipe);
    assert_paired(play(fwr_decoder_params(.url = numbered_clip_make(&steady), .start = 0.5),
                       fwr_decoder_params(.url = pipe)),
                  &steady, &quick, 0, 15, 35);
}

static void reference_that_cannot_seek_still_has_its_timestamps(void **state) {
    (void)state;
    test_need_ffmpeg("encoder", "mpeg2video");
    check(&(numbered_clip){"old.ts", 50, {25, 1}, .gap_at = 20, .gap = 7, .arguments = MPEG2},
          &steady, 50);
}

static void range_and_offset_move_both(void **state) {
    const char *first = numbered_clip_make(&steady), *other = numbered_clip_make(&slow);
    const synced_pair *p = play(fwr_decoder_params(.url = first, .start = 2.5, .duration = 0.6),
                                fwr_decoder_params(.url = other));

    (void)state;
    assert_paired(p, &steady, &slow, 0, 75, 18);
    assert_string_equal(p->notices, "");

    p = play(fwr_decoder_params(.url = first), fwr_decoder_params(.url = other, .offset = -1.21));
    assert_paired(p, &steady, &slow, -1.21, 0, 64);

    p = play(fwr_decoder_params(.url = first, .offset = -1.21, .start = 1, .duration = 0.5),
             fwr_decoder_params(.url = other));
    assert_paired(p, &steady, &slow, 1.21, 66, 15);

    p = play(fwr_decoder_params(.url = first), fwr_decoder_params(.url = other, .offset = 0.5));
    assert_paired(p, &steady, &slow, 0.5, 0, 100);
    assert_contains(p->notices, "slow.mp4 has no video for the first 0.50 s");
}

static void audio_priming_does_not_shift_the_video(void **state) {
    const numbered_clip with_audio = {
        "with_audio.mkv", 60, {60, 1}, .arguments = "-f lavfi -i sine=d=1 " CLIP_H264 "-c:a aac"};

    (void)state;
    check(&with_audio, &quick, 60);
    check(&quick, &with_audio, 60);
}

static void frames_on_demand_are_paired_in_any_order(void **state) {
    static const int wanted[] = {50, 3, 31, 32, 33, 0, 70, 69};
    const numbered_clip *secondaries[] = {&dropping, &raw};
    synced_pair p;

    (void)state;
    for (int f = 0; f < 2; f++) {
        begin(&p, fwr_decoder_params(.url = numbered_clip_make(&steady), .on_demand = true),
              fwr_decoder_params(.url = numbered_clip_make(secondaries[f])));
        for (int i = 0; i < 8; i++) {
            assert_ok(fwr_request(p.pipeline, wanted[i], NULL, TIMEOUT, NULL));
            assert_true(pull_pair(&p));
            assert_int_equal(p.numbers[1][i], nearest(secondaries[f], wanted[i] / 30.0));
        }
        end(&p);
    }
}

static void tracks_share_a_clock_and_previews_do_not_count(void **state) {
    const char *path = test_scratch("tracks.mkv"), *source = numbered_clip_make(&steady);
    fwr_file_info *info = fwr_file_info(.tracks = 0);

    (void)state;
    test_must_run("ffmpeg -v error -i '%s' -itsoffset 0.2 -i '%s' -map 0 -map 0 -map 1 -c copy "
                  "-c:v:0 libx264 -s:v:0 32x32 '%s'",
                  source, source, path);
    assert_ok(fwr_file_describe(path, info));
    assert_int_equal(info->tracks, 2);
    assert_paired(
        play(fwr_decoder_params(.url = path), fwr_decoder_params(.url = path, .track = 1)), &steady,
        &steady, 0.2, 0, 100);
}

static void assert_refused(fwr_decoder_params *secondary, fwr_status status, const char *cause) {
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), NULL);
    fwr_port *reference =
        fwr_add_decoder(pipeline, fwr_decoder_params(.url = numbered_clip_make(&steady), .start = 2,
                                                     .software = true));
    fwr_file_info *info = fwr_file_info();

    assert_ok(fwr_decoder_describe(reference, info));
    assert_int_equal(info->tracks, 1);
    secondary->url = numbered_clip_make(&quick);
    secondary->follow = reference;
    assert_null(fwr_add_decoder(pipeline, secondary));
    assert_status(fwr_pipeline_start(pipeline), status);
    assert_contains(fwr_pipeline_error(pipeline), cause);
    fwr_pipeline_destroy(pipeline);
}

static void secondary_that_cannot_be_paired_is_refused(void **state) {
    (void)state;
    assert_refused(fwr_decoder_params(.offset = 0), FWR_ERR_INPUT, "over before the first frame");
    assert_refused(fwr_decoder_params(.start = 1), FWR_ERR_USAGE, "takes that one's range");
    assert_refused(fwr_decoder_params(.offset = NAN), FWR_ERR_USAGE, "the offset must be");
    assert_refused(fwr_decoder_params(.track = 1), FWR_ERR_INPUT, "no video track 1; it has 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nearly_equal_rates_slip_by_a_frame),
        cmocka_unit_test(dropped_frames_are_bridged_or_skipped),
        cmocka_unit_test(repeated_frame_is_decoded_once),
        cmocka_unit_test(several_decoders_share_a_secondary),
        cmocka_unit_test(shortest_input_ends_the_work_with_a_notice),
        cmocka_unit_test(inputs_without_an_index_go_by_their_rate),
        cmocka_unit_test(reference_that_cannot_seek_still_has_its_timestamps),
        cmocka_unit_test(range_and_offset_move_both),
        cmocka_unit_test(audio_priming_does_not_shift_the_video),
        cmocka_unit_test(frames_on_demand_are_paired_in_any_order),
        cmocka_unit_test(tracks_share_a_clock_and_previews_do_not_count),
        cmocka_unit_test(secondary_that_cannot_be_paired_is_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
