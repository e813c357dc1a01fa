/* Encoded output that goes to the caller's function. */
#include "base/bytes.h"
#include "support/test.h"

#include <string.h>

enum {
    SIDE = 64,
    FRAMES = 5
};

typedef struct receiver {
    fwr_bytes bytes;
    int calls, whole_jpegs;
    int failing_call; /* from 1; 0 for none */
} receiver;

static int receive(void *user, const void *data, size_t size) {
    receiver *r = user;

    fwr_bytes_add(&r->bytes, data, size);
    r->whole_jpegs += size > 4 && !memcmp(data, "\xff\xd8", 2) &&
                      !memcmp((const char *)data + size - 2, "\xff\xd9", 2);
    return ++r->calls == r->failing_call ? -7 : 0;
}

/* Gives the pipeline's result, or else the encoder's, and its message. */
static fwr_status encode(fwr_encoder_params *params, receiver *r, const char **message) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *input =
        fwr_add_input(p, fwr_input_params(.width = SIDE, .height = SIDE, .format = FWR_I420));
    uint8_t pixels[SIDE * SIDE * 3 / 2];

    params->write = receive;
    params->user = r;

    const fwr_port *encoder = fwr_add_encoder(p, input, params);
    fwr_status status = fwr_pipeline_start(p);
    for (int i = 0; i < FRAMES && status == FWR_OK; i++) {
        memset(pixels, 100 + 10 * i, sizeof pixels);
        status = fwr_push(input, &(fwr_image){.data = {pixels}}, FWR_FOREVER);
    }
    if (status == FWR_OK)
        status = fwr_pipeline_finish(p, FWR_FOREVER);
    if (status == FWR_OK)
        status = fwr_encoder_status(encoder);
    if (message)
        *message = test_text("%s", fwr_last_error());
    fwr_pipeline_destroy(p);
    return status;
}

static void assert_plays(receiver *r) {
    fwr_pipeline *p = fwr_pipeline_create(test_device(), NULL);
    fwr_port *decoder = fwr_add_decoder(
        p, fwr_decoder_params(.bytes = {.data = r->bytes.data, .size = (int64_t)r->bytes.size},
                              .software = true));
    fwr_port *output = fwr_add_output(p, decoder, NULL);
    fwr_frame *frame;

    assert_ok(fwr_pipeline_start(p));
    for (int i = 0; i < FRAMES; i++) {
        assert_ok(fwr_pull(output, FWR_FOREVER, &frame));
        assert_in_range(*(uint8_t *)fwr_frame_image(frame)->data[0], 97 + 10 * i, 103 + 10 * i);
        fwr_release(frame);
    }
    assert_status(fwr_pull(output, FWR_FOREVER, &frame), FWR_END);
    fwr_pipeline_destroy(p);
    fwr_bytes_free(&r->bytes);
}

static void video_plays_and_makes_no_file(void **state) {
    const char *name = test_scratch("named.mkv");
    receiver mp4 = {0}, matroska = {0};

    (void)state;
    assert_ok(encode(fwr_encoder_params(.format = "mp4", .codec = "mpeg4"), &mp4, NULL));
    assert_plays(&mp4);
    assert_ok(encode(fwr_encoder_params(.url = name, .codec = "mpeg4"), &matroska, NULL));
    assert_plays(&matroska);
    assert_int_not_equal(test_run("test -e %s", name).status, 0);
}

static void each_still_is_one_call(void **state) {
    receiver r = {0};

    (void)state;
    assert_ok(encode(fwr_encoder_params(.format = "jpg"), &r, NULL));
    assert_int_equal(r.calls, FRAMES);
    assert_int_equal(r.whole_jpegs, FRAMES);
    fwr_bytes_free(&r.bytes);
}

static void failure_is_the_last_call_and_fails_the_pipeline_unless_optional(void **state) {
    (void)state;
    for (int i = 0; i < 4; i++) {
        receiver r = {.failing_call = 2};
        const char *message;

        assert_status(encode(fwr_encoder_params(.format = i / 2 ? "jpg" : "y4m", .optional = i % 2),
                             &r, &message),
                      i % 2 ? FWR_ERR_OUTPUT : FWR_ERR_CALLBACK);
        assert_contains(message, "returned -7");
        assert_int_equal(r.calls, 2);
        fwr_bytes_free(&r.bytes);
    }
}

static void what_is_no_single_stream_is_refused(void **state) {
    receiver r = {0};
    const char *message;

    (void)state;
    assert_status(encode(fwr_encoder_params(.url = NULL), &r, &message), FWR_ERR_USAGE);
    assert_contains(message, "needs a .format");
    assert_status(encode(fwr_encoder_params(.format = "gpx"), &r, &message), FWR_ERR_USAGE);
    assert_contains(message, "leave out .write");
    assert_status(encode(fwr_encoder_params(.format = "hls", .live = true), &r, NULL),
                  FWR_ERR_USAGE);
    assert_int_equal(r.calls, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(video_plays_and_makes_no_file),
        cmocka_unit_test(each_still_is_one_call),
        cmocka_unit_test(failure_is_the_last_call_and_fails_the_pipeline_unless_optional),
        cmocka_unit_test(what_is_no_single_stream_is_refused),
    };

    test_device();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
