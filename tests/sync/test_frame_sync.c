/* A decoder that follows another, on frames that carry their own number. */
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

static const take steady = {"steady.mp4", 100, {30, 1}, .gap = 0};
static const take slow = {"slow.mp4", 100, {2983, 100}, .gap = 0};
static const take dropping = {"dropping.mkv", 90, {30, 1}, .gap_at = 30, .gap = 5};
static const take quick = {"quick.mkv", 100, {60, 1}, .gap = 0};
static const take sparse = {"sparse.mp4", 40, {12, 1}, .gap = 0};
static const take raw = {"raw.h264", 60, {25, 1}, .gap = 0};

typedef struct pairing {
    fwr_pipeline *pipeline;
    fwr_port *decoders[2], *outputs[3];
    int count;
    int numbers[3][TAKE_MOST_FRAMES];
    int64_t packets; /* that the follower decoded */
    int ways;        /* the follower's */
    char notices[1024];
} pairing;

static void keep_notice(void *user, fwr_log_level level, const char *line) {
    static fwr_mutex mutex = FWR_MUTEX_INIT;
    pairing *p = user;

    fwr_lock(&mutex);
    if (level != FWR_LOG_DEBUG && !strstr(line, "in software"))
        av_strlcatf(p->notices, sizeof p->notices, "%s\n", line);
    fwr_unlock(&mutex);
}

static void begin(pairing *p, const fwr_decoder_params *leader, fwr_decoder_params *follower) {
    *p = (pairing){0};
    p->pipeline = fwr_pipeline_create(test_device(), fwr_pipeline_params(.log = {keep_notice, p}));
    p->decoders[0] = follower->follow = fwr_add_decoder(p->pipeline, leader);
    p->decoders[1] = fwr_add_decoder(p->pipeline, follower);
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

static bool pull_pair(pairing *p) {
    int64_t timestamps[3];

    for (int i = 0; i < 3; i++) {
        fwr_frame *frame;
        const fwr_status status = fwr_pull(p->outputs[i], TIMEOUT, &frame);

        if (status == FWR_END)
            return false;
        assert_ok(status);
        assert_true(p->count < TAKE_MOST_FRAMES);
        p->numbers[i][p->count] = take_number_of(*(uint8_t *)fwr_frame_image(frame)->data[0]);
        timestamps[i] = fwr_frame_image(frame)->pts;
        fwr_release(frame);
    }
    assert_int_equal(timestamps[1], timestamps[0]);
    assert_int_equal(timestamps[2], timestamps[0]);
    p->count++;
    return true;
}

static void end(pairing *p) {
    const fwr_stage *follower = fwr_graph_stage(p->pipeline, 1);

    assert_ok(fwr_pipeline_finish(p->pipeline, TIMEOUT));
    p->packets = fwr_decoder_counts(follower)->packets;
    p->ways = follower->channels;
    fwr_pipeline_destroy(p->pipeline);
}

static const pairing *play(const fwr_decoder_params *leader, fwr_decoder_params *follower) {
    static pairing p;

    begin(&p, leader, follower);
    while (pull_pair(&p))
        continue;
    end(&p);
    return &p;
}

/* Of two that are as near, within the rounding of stamps, the earlier. */
static int nearest(const take *t, double time) {
    int best = 0;

    for (int i = 1; i < t->frames; i++)
        best = fabs(take_time(t, i) - time) < fabs(take_time(t, best) - time) - 0.0011 ? i : best;
    return best;
}

static void assert_paired(const pairing *p, const take *leader, const take *follower, double offset,
                          int first, int count) {
    assert_int_equal(p->count, count);
    for (int i = 0; i < count; i++) {
        const int wanted = nearest(follower, take_time(leader, first + i) - offset);

        assert_int_equal(p->numbers[0][i], first + i);
        if (p->numbers[1][i] != wanted)
            fail_msg("frame %d of %s has frame %d of %s, not %d", first + i, leader->name,
                     p->numbers[1][i], follower->name, wanted);
    }
}

static const pairing *check(const take *leader, const take *follower, int count) {
    const pairing *p = play(fwr_decoder_params(.url = take_make(leader)),
                            fwr_decoder_params(.url = take_make(follower), .max_decoders = 3));

    assert_paired(p, leader, follower, 0, 0, count);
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
    const pairing *p = play(fwr_decoder_params(.url = take_make(&steady)),
                            fwr_decoder_params(.url = take_make(&sparse), .max_decoders = 1));

    assert_paired(p, &steady, &sparse, 0, 0, 100);
    assert_in_range(p->packets, sparse.frames, sparse.frames + 20);
}

static void several_decoders_share_a_follower(void **state) {
    const take stills = {
        "stills.mov", 50, {24, 1}, .arguments = "-c:v mjpeg -q:v 1 -strict -1 -pix_fmt yuv420p"};

    (void)state;
    assert_true(check(&steady, &stills, 63)->ways > 1 || test_device()->info.threads == 1);
    assert_int_equal(check(&steady, &quick, 50)->ways, test_on_cuda() ? 3 : 1);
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
                  take_make(&quick), pipe);
    assert_paired(play(fwr_decoder_params(.url = take_make(&steady), .start = 0.5),
                       fwr_decoder_params(.url = pipe)),
                  &steady, &quick, 0, 15, 35);
}

static void leader_that_cannot_seek_still_has_its_timestamps(void **state) {
    (void)state;
    test_need_ffmpeg("encoder", "mpeg2video");
    check(&(take){"old.ts", 50, {25, 1}, .gap_at = 20, .gap = 7, .arguments = MPEG2}, &steady, 50);
}

static void range_and_offset_move_both(void **state) {
    const char *first = take_make(&steady), *other = take_make(&slow);
    const pairing *p = play(fwr_decoder_params(.url = first, .start = 2.5, .duration = 0.6),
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

static void audio_that_primes_does_not_shift_the_picture(void **state) {
    const take heard = {
        "heard.mkv", 60, {60, 1}, .arguments = "-f lavfi -i sine=d=1 " TAKE_H264 "-c:a aac"};

    (void)state;
    check(&heard, &quick, 60);
    check(&quick, &heard, 60);
}

static void frames_on_demand_are_paired_in_any_order(void **state) {
    static const int wanted[] = {50, 3, 31, 32, 33, 0, 70, 69};
    const take *followers[] = {&dropping, &raw};
    pairing p;

    (void)state;
    for (int f = 0; f < 2; f++) {
        begin(&p, fwr_decoder_params(.url = take_make(&steady), .on_demand = true),
              fwr_decoder_params(.url = take_make(followers[f])));
        for (int i = 0; i < 8; i++) {
            assert_ok(fwr_request(p.pipeline, wanted[i], NULL, TIMEOUT, NULL));
            assert_true(pull_pair(&p));
            assert_int_equal(p.numbers[1][i], nearest(followers[f], wanted[i] / 30.0));
        }
        end(&p);
    }
}

static void tracks_share_a_clock_and_previews_are_none(void **state) {
    const char *path = test_scratch("tracks.mkv"), *source = take_make(&steady);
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

static void assert_refused(fwr_decoder_params *follower, fwr_status status, const char *cause) {
    fwr_pipeline *pipeline = fwr_pipeline_create(test_device(), NULL);
    fwr_port *leader = fwr_add_decoder(
        pipeline, fwr_decoder_params(.url = take_make(&steady), .start = 2, .software = true));
    fwr_file_info *info = fwr_file_info();

    assert_ok(fwr_decoder_describe(leader, info));
    assert_int_equal(info->tracks, 1);
    follower->url = take_make(&quick);
    follower->follow = leader;
    assert_null(fwr_add_decoder(pipeline, follower));
    assert_status(fwr_pipeline_start(pipeline), status);
    assert_contains(fwr_pipeline_error(pipeline), cause);
    fwr_pipeline_destroy(pipeline);
}

static void follower_that_cannot_be_paired_is_refused(void **state) {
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
        cmocka_unit_test(several_decoders_share_a_follower),
        cmocka_unit_test(shortest_input_ends_the_work_with_a_notice),
        cmocka_unit_test(inputs_without_an_index_go_by_their_rate),
        cmocka_unit_test(leader_that_cannot_seek_still_has_its_timestamps),
        cmocka_unit_test(range_and_offset_move_both),
        cmocka_unit_test(audio_that_primes_does_not_shift_the_picture),
        cmocka_unit_test(frames_on_demand_are_paired_in_any_order),
        cmocka_unit_test(tracks_share_a_clock_and_previews_are_none),
        cmocka_unit_test(follower_that_cannot_be_paired_is_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
