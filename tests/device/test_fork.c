/* What a forked child can and cannot do with devices. */
#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMEOUT FWR_SECONDS(60)

/* In the child, where cmocka's assertions would go on to run the parent's other tests. */
#define CHECK(condition) check(condition, #condition)
#define CHECK_REFUSED(call) CHECK((call) == FWR_ERR_USAGE && names_the_remedy())

static fwr_pipeline *pipeline, *unstarted;
static fwr_port *in, *out;
static fwr_timeline *timeline;
static fwr_frame *borrowed;
static uint8_t pixels[16 * 16];

static void check(bool holds, const char *condition) {
    if (holds)
        return;
    fprintf(stderr, "in the child, not %s: %s\n", condition, fwr_last_error());
    _exit(1);
}

static bool names_the_remedy(void) {
    return strstr(fwr_last_error(), "before fork()") && strstr(fwr_last_error(), "spawn");
}

static void assert_child_passes(void (*body)(void)) {
    const pid_t child = fork();
    int status;

    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        alarm(60);
        body();
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static fwr_status start(fwr_device *device) {
    pipeline = fwr_pipeline_create(device, NULL);
    in = fwr_add_input(pipeline, fwr_input_params(.width = 16, .height = 16, .format = FWR_GRAY8));
    out = fwr_add_output(pipeline, fwr_add_flip(pipeline, in, NULL), NULL);
    return fwr_pipeline_start(pipeline);
}

static bool passes_a_frame(void) {
    return fwr_push(in, &(fwr_image){.data = {pixels}}, TIMEOUT) == FWR_OK &&
           fwr_pull_into(out, &(fwr_image){.data = {pixels}}, TIMEOUT) == FWR_OK;
}

static void use_what_was_inherited(void) {
    fwr_frame *frame;

    CHECK(!fwr_pipeline_create(test_device(), NULL) && names_the_remedy());
    CHECK(!fwr_timeline_create(test_device(), NULL) && names_the_remedy());
    CHECK(!fwr_add_input(unstarted, NULL) && names_the_remedy());
    CHECK_REFUSED(fwr_pipeline_start(unstarted));
    CHECK_REFUSED(fwr_encoder_probe(test_device(), "ffv1"));
    CHECK_REFUSED(fwr_push(in, &(fwr_image){.data = {pixels}}, FWR_FOREVER));
    CHECK_REFUSED(fwr_pull(out, FWR_FOREVER, &frame));
    CHECK_REFUSED(fwr_submit(borrowed));
    CHECK_REFUSED(fwr_request(pipeline, 0, NULL, FWR_FOREVER, NULL));
    CHECK_REFUSED(fwr_job_wait(pipeline, 1, FWR_FOREVER));
    CHECK_REFUSED(fwr_pipeline_finish(pipeline, FWR_FOREVER));
    CHECK_REFUSED(fwr_timeline_wait(timeline, 1, NULL, FWR_FOREVER));
    CHECK_REFUSED(fwr_timeline_destroy(timeline));
    CHECK(!fwr_pipeline_stats(pipeline) && !fwr_pipeline_explain(pipeline));
    CHECK(strstr(fwr_pipeline_error(pipeline), "before fork()") != NULL);

    fwr_release(borrowed);
    fwr_pipeline_stop(pipeline);
    fwr_pipeline_abort(pipeline);
    fwr_pipeline_destroy(pipeline);
    fwr_pipeline_destroy(unstarted);
    fwr_device_close(test_device());
}

static void inherited_objects_fail_at_once_and_the_parent_goes_on(void **state) {
    (void)state;
    unstarted = fwr_pipeline_create(test_device(), NULL);
    timeline = fwr_timeline_create(test_device(), NULL);
    assert_ok(start(test_device()));
    assert_ok(fwr_borrow(in, TIMEOUT, &borrowed));

    assert_child_passes(use_what_was_inherited);

    fwr_release(borrowed);
    assert_true(passes_a_frame());
    assert_ok(fwr_timeline_destroy(timeline));
    fwr_pipeline_destroy(unstarted);
    fwr_pipeline_destroy(pipeline);
}

static void open_new_devices(void) {
    const fwr_device_kind kind = test_on_cuda() ? FWR_DEVICE_AUTO : FWR_DEVICE_CPU;
    fwr_device_info *info = fwr_device_info(.index = 0);
    fwr_device *device;

    if (test_on_cuda()) {
        CHECK(fwr_device_open(fwr_device_params(.kind = FWR_DEVICE_CUDA), &device) ==
                  FWR_ERR_UNSUPPORTED &&
              names_the_remedy());
    }
    CHECK(fwr_device_open(fwr_device_params(.kind = kind), &device) == FWR_OK);
    CHECK(fwr_device_describe(device, info) == FWR_OK && info->kind == FWR_DEVICE_CPU);
    CHECK(start(device) == FWR_OK && passes_a_frame());
    fwr_pipeline_destroy(pipeline);
    fwr_device_close(device);
}

static void child_gets_a_new_cpu_device_but_not_the_parents_cuda(void **state) {
    (void)state;
    assert_child_passes(open_new_devices);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inherited_objects_fail_at_once_and_the_parent_goes_on),
        cmocka_unit_test(child_gets_a_new_cpu_device_but_not_the_parents_cuda),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
