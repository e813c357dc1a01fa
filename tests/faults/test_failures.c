/* A stage that fails or crashes: which calls that wakes, the message, and what output is kept.
 *
 * A crash leaves CUDA unusable in the process, so each runs in its own process. */
#include "crash_kernel.h"
#include "pipeline/waiters.h"

#include "base/arith.h"
#include "base/error.h"

#ifdef FWR_HAVE_CUDA
#include "device/kernels.h"
#endif

#include <stdlib.h>
#include <string.h>

enum {
    GOOD_FRAMES = 12
};

#define waiting_for(timeline, value) \
    fwr_job_params(.waits = &(fwr_point){timeline, value}, .wait_count = 1)

static const char *program;

static fwr_timeline *timeline_named(const char *name) {
    return fwr_timeline_create(test_device(), fwr_timeline_params(.name = name));
}

/* An input that leads straight to an output. */
typedef struct passthrough {
    fwr_pipeline *p;
    fwr_port *in, *out;
} passthrough;

static passthrough start_passthrough(void) {
    passthrough l = {.p = fwr_pipeline_create(test_device(), NULL)};

    l.in = add_grey_input(l.p, );
    l.out = fwr_add_output(l.p, l.in, NULL);
    assert_ok(fwr_pipeline_start(l.p));
    return l;
}

static void assert_file_has(const char *path, int frames) {
    fwr_device *cpu;
    fwr_frame *frame;

    assert_ok(fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CPU), &cpu));
    fwr_pipeline *p = fwr_pipeline_create(cpu, NULL);
    fwr_port *out = fwr_add_output(p, fwr_add_decoder(p, fwr_decoder_params(.url = path)), NULL);
    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < frames; i++) {
        assert_ok(fwr_pull(out, TIMEOUT, &frame));
        fwr_release(frame);
    }
    assert_status(fwr_pull(out, TIMEOUT, &frame), FWR_END);
    fwr_pipeline_destroy(p);
    fwr_device_close(cpu);
}

/* On the CPU device a kernel cannot crash, and its function fails instead. */
static void a_kernel_that_crashes_wakes_everybody_and_keeps_the_recording(void **state) {
    const fwr_status status = test_on_cuda() ? FWR_ERR_DEVICE : FWR_ERR_CALLBACK;
    const char *path = test_scratch("kept.mp4");
    fwr_timeline *go = timeline_named("go"), *done = timeline_named("done");
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, ), *made = add_crash_kernel(p, in, GOOD_FRAMES);
    fwr_port *file = fwr_add_encoder(p, made, fwr_encoder_params(.url = path, .codec = "libx264"));
    fwr_port *out = fwr_add_output(p, made, NULL);
    const passthrough dependent = start_passthrough(), unrelated = start_passthrough();
    (void)state;

    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < GOOD_FRAMES; i++) {
        const fwr_job_id job = must_push(in, i, NULL);

        assert_int_equal(must_pull(out), i);
        assert_ok(fwr_job_wait(p, job, TIMEOUT));
    }

    fwr_job_params *last = waiting_for(go, 1);
    last->signals = &(fwr_point){done, 1};
    last->signal_count = 1;
    const fwr_job_id job = must_push(in, GOOD_FRAMES, last);
    must_push(dependent.in, 0, waiting_for(done, 1));

    waiter affected[] = {
        {WAIT_TO_PUSH, .port = in},
        {WAIT_TO_PULL, .port = out},
        {WAIT_ON_DESCRIPTOR, .port = out},
        {WAIT_FOR_JOB, .pipeline = p, .job = job},
        {WAIT_FOR_PIPELINE, .pipeline = p},
        {WAIT_FOR_TIMELINE, .point = {done, 1}},
        {WAIT_FOR_TIMELINE, .point = {done, 50}},
        {WAIT_TO_LAUNCH, .point = {done, 1}},
        {WAIT_TO_PULL, .port = dependent.out},
    };
    waiter others[] = {
        {WAIT_TO_PULL, .port = unrelated.out},
        {WAIT_ON_DESCRIPTOR, .port = unrelated.out},
        {WAIT_FOR_TIMELINE, .point = {go, 2}},
    };
    waiters_start(affected, FWR_COUNT(affected));
    waiters_start(others, test_on_cuda() ? FWR_COUNT(others) : 0);
    assert_ok(fwr_timeline_signal(go, 1));
    waiters_expect(affected, FWR_COUNT(affected), status, "crash_kernel: ");
    waiters_expect(others, test_on_cuda() ? FWR_COUNT(others) : 0, status, "crash_kernel: ");

    print_message("%s\n", fwr_pipeline_error(p));
    assert_memory_equal(fwr_pipeline_error(p),
                        "kernel crash_kernel: ", strlen("kernel crash_kernel: "));
    if (test_on_cuda())
        assert_contains(fwr_pipeline_error(p), "CUDA_ERROR_ILLEGAL_ADDRESS");
    else
        assert_ok(fwr_pipeline_finish(unrelated.p, TIMEOUT));

    fwr_counts *counts = fwr_counts(.admitted = 0);
    assert_ok(fwr_pipeline_counts(p, file, counts));
    assert_int_equal(counts->delivered, GOOD_FRAMES);
    assert_in_range(counts->failed, 1, 2); /* the next may have been on the device already */
    assert_int_equal(counts->admitted, GOOD_FRAMES + counts->failed + counts->cancelled);
    assert_file_has(path, GOOD_FRAMES);

    fwr_pipeline_destroy(p);
    fwr_pipeline_destroy(dependent.p);
    fwr_pipeline_destroy(unrelated.p);
    assert_ok(fwr_timeline_destroy(go));
    assert_ok(fwr_timeline_destroy(done));
}

#ifdef FWR_HAVE_CUDA
static void a_stream_that_crashes_fails_those_who_wait_for_its_signal(void **state) {
    fwr_device *device = test_device();
    fwr_timeline *rendered = timeline_named("rendered");
    const passthrough l = start_passthrough();
    fwr_module *module;
    fwr_function *append;
    fwr_stream *stream;
    (void)state;

    define_mocks();
    assert_ok(device->ops->module_load(device, test_device_kernels, &module));
    assert_ok(device->ops->function_get(device, module, "append", &append));
    assert_ok(device->ops->stream_create(device, false, &stream));

    waiter waiters[] = {
        {WAIT_FOR_TIMELINE, .point = {rendered, 1}},
        {WAIT_TO_LAUNCH, .point = {rendered, 1}},
        {WAIT_FOR_JOB, .pipeline = l.p, .job = must_push(l.in, 0, waiting_for(rendered, 1))},
    };
    waiters_start(waiters, FWR_COUNT(waiters));

    /* Whether this call already sees the crash is a matter of timing. */
    const fwr_launch launch = launch_of(append, (test_args){.word = NULL});
    assert_ok(device->ops->launch(device, stream, &launch));
    fwr_timeline_signal_after(rendered, 1, stream);
    waiters_expect(waiters, FWR_COUNT(waiters), FWR_ERR_DEVICE, "work outside the pipelines: ");
    assert_int_equal(fwr_timeline_value(rendered), 0);

    fwr_pipeline *late = fwr_pipeline_create(device, NULL);
    fwr_add_output(late, add_grey_input(late, ), NULL);
    assert_status(fwr_pipeline_start(late), FWR_ERR_DEVICE);
    assert_contains(fwr_last_error(), "a kernel crashed");

    fwr_pipeline_destroy(late);
    fwr_pipeline_destroy(l.p);
    device->ops->stream_destroy(device, stream);
    device->ops->module_unload(device, module);
    assert_ok(fwr_timeline_destroy(rendered));
}
#endif

static const struct CMUnitTest crashes[] = {
    cmocka_unit_test(a_kernel_that_crashes_wakes_everybody_and_keeps_the_recording),
#ifdef FWR_HAVE_CUDA
    cmocka_unit_test(a_stream_that_crashes_fails_those_who_wait_for_its_signal),
#endif
};

static void every_crash_passes_in_a_process_of_its_own(void **state) {
    (void)state;
    for (int i = 0; i < (test_on_cuda() ? FWR_COUNT(crashes) : 1); i++) {
        const char *output = test_must_run("'%s' %s", program, crashes[i].name);

        assert_contains(output, "PASSED  ] 1 test");
        print_message("%s", output);
    }
}

static fwr_status refuse_to_launch(void *user, void *stream, fwr_status status) {
    (void)user;
    (void)stream;
    return status == FWR_OK ? FWR_ERR_CALLBACK : FWR_OK;
}

static void a_lost_signal_fails_waits_until_the_timeline_reaches_its_value(void **state) {
    fwr_timeline *first = timeline_named("first"), *second = timeline_named("second");
    (void)state;

    /* The failure passes from one launch to the next. */
    assert_ok(fwr_timeline_defer(first, 2,
                                 fwr_defer_params(.launch = refuse_to_launch, .signal_count = 1,
                                                  .signals = &(fwr_point){second, 5})));
    assert_ok(fwr_timeline_defer(first, 0,
                                 fwr_defer_params(.launch = refuse_to_launch, .signal_count = 1,
                                                  .signals = &(fwr_point){first, 2})));
    assert_status(fwr_timeline_wait(second, 5, NULL, TIMEOUT), FWR_ERR_CALLBACK);
    assert_string_equal(fwr_last_error(),
                        "timeline \"second\" will not reach 5, since its signaller failed: "
                        "timeline \"first\" will not reach 2, since its signaller failed: "
                        "a deferred launch returned 22");

    assert_ok(fwr_timeline_signal(second, 4));
    assert_ok(fwr_timeline_wait(second, 4, NULL, FWR_NO_WAIT));
    assert_status(fwr_timeline_wait(second, 9, NULL, TIMEOUT), FWR_ERR_CALLBACK);
    assert_ok(fwr_timeline_signal(second, 5));
    assert_status(fwr_timeline_wait(second, 9, NULL, SHORT_WAIT), FWR_TIMEOUT);

    assert_ok(fwr_timeline_destroy(first));
    assert_ok(fwr_timeline_destroy(second));
}

static fwr_status run_out_of_memory(probe *pr, uint64_t tag) {
    (void)pr;
    return tag == 1 ? fwr_out_of_memory() : FWR_OK;
}

static void memory_that_runs_out_fails_one_pipeline_in_its_stages_name(void **state) {
    probe failing = {.sink = true, .on_frame = run_out_of_memory};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, );
    const passthrough other = start_passthrough();
    (void)state;

    add_probe(p, &in, 1, &failing);
    assert_ok(fwr_pipeline_start(p));
    must_push(in, 0, NULL);
    must_push(in, 1, NULL);
    assert_status(fwr_pipeline_wait(p, TIMEOUT), FWR_ERR_MEMORY);
    assert_string_equal(fwr_last_error(), "probe: out of host memory");
    assert_counts(p, NULL, 1, 0, 0, 1);

    must_push(other.in, 3, NULL);
    assert_int_equal(must_pull(other.out), 3);
    fwr_pipeline_destroy(p);
    fwr_pipeline_destroy(other.p);
}

static void a_stuck_stage_delays_neither_the_error_nor_the_recording(void **state) {
    probe stuck = {.held = true}, failing = {.sink = true, .on_frame = run_out_of_memory};
    probe recording = {.sink = true};
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *in = add_grey_input(p, );
    (void)state;

    fwr_add_output(p, add_probe(p, &in, 1, &stuck), NULL);
    add_probe(p, &in, 1, &failing);
    add_probe(p, &in, 1, &recording);
    assert_ok(fwr_pipeline_start(p));
    const fwr_job_id job = must_push(in, 0, NULL);
    probe_await(&stuck, 1);
    must_push(in, 1, NULL);

    assert_status(fwr_job_wait(p, job, TIMEOUT), FWR_ERR_MEMORY);
    probe_await_finish(&recording);
    probe_open(&stuck);
    fwr_pipeline_destroy(p);
}

static void a_stop_before_the_start_is_kept(void **state) {
    const char *clip = test_scratch("clip.y4m");
    fwr_frame *frame;
    (void)state;

    test_must_run("(echo 'YUV4MPEG2 W8 H8 F30:1 Cmono'; echo FRAME; head -c 64 /dev/zero) > '%s'",
                  clip);
    for (int decodes = 0; decodes <= 1; decodes++) {
        fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);

        fwr_pipeline_stop(p);
        fwr_port *source =
            decodes ? fwr_add_decoder(p, fwr_decoder_params(.url = clip)) : add_grey_input(p, );
        fwr_port *out = fwr_add_output(p, source, NULL);
        assert_ok(fwr_pipeline_start(p));
        assert_ok(fwr_pipeline_wait(p, TIMEOUT));
        assert_status(fwr_pull(out, FWR_NO_WAIT, &frame), FWR_END);
        assert_counts(p, NULL, 0, 0, 0, 0);
        fwr_pipeline_destroy(p);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_crash_passes_in_a_process_of_its_own),
        cmocka_unit_test(a_lost_signal_fails_waits_until_the_timeline_reaches_its_value),
        cmocka_unit_test(memory_that_runs_out_fails_one_pipeline_in_its_stages_name),
        cmocka_unit_test(a_stuck_stage_delays_neither_the_error_nor_the_recording),
        cmocka_unit_test(a_stop_before_the_start_is_kept),
    };

    program = argv[0];
    test_device();
    if (argc < 2)
        return cmocka_run_group_tests(tests, NULL, NULL);
    cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(crashes, NULL, NULL);
}
