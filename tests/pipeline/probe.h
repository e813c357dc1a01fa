/* Numbered frames, and a stage that shows which of them pass, and can be held or made to fail. */
#ifndef TESTS_PIPELINE_PROBE_H
#define TESTS_PIPELINE_PROBE_H

#include "base/os/thread.h"
#include "support/driver.h"

#include <stdatomic.h>

enum {
    WIDTH = 64,
    HEIGHT = 16,
    PROBE_CAPACITY = 4096,
};

/* The timeout for what must happen; only a hang reaches it. */
#define TIMEOUT FWR_SECONDS(60)
/* How long a test waits to see that something does not happen. */
#define SHORT_WAIT FWR_MS(30)

/* A grey input of WIDTH by HEIGHT. */
#define add_grey_input(p, ...) \
    fwr_add_input(             \
        p, fwr_input_params(.width = WIDTH, .height = HEIGHT, .format = FWR_GRAY8, __VA_ARGS__))

/* Frame `number` has that tag, and pixels that no other frame has. */
void draw_numbered(fwr_image *image, uint64_t number);
bool is_numbered(const fwr_image *image, uint64_t number);

fwr_status push_numbered(fwr_port *input, uint64_t number, const fwr_job_params *params,
                         fwr_timeout timeout, fwr_job_id *job);

/* Pushes it, or fails the test. */
fwr_job_id must_push(fwr_port *input, uint64_t number, const fwr_job_params *params);

/* Pulls a frame, checks its pixels against its tag, and returns the tag. */
uint64_t must_pull(fwr_port *output);

void assert_counts(fwr_pipeline *p, const fwr_port *sink, int delivered, int cancelled, int dropped,
                   int failed);

/* Returns once no step runs but the `held` ones that probes hold. Nothing moves after that. */
void await_idle(fwr_pipeline *p, int held);

/* Pushes frames from `number` on until the pipeline is idle and full; returns the next number. */
uint64_t fill(fwr_pipeline *p, fwr_port *input, uint64_t number, int held);

typedef struct probe {
    /* Set by the test before add_probe(). */
    bool sink, pure, held;
    bool stuck_at_finish; /* until it is interrupted, as on a pipe that nobody reads */
    fwr_status (*on_frame)(struct probe *probe, uint64_t tag);
    void *user;

    fwr_mutex lock;
    fwr_cond changed;
    int passes; /* that a held probe lets through */
    int entered;
    uint64_t seen[PROBE_CAPACITY];
    bool complete;
    atomic_bool finished, interrupted;
} probe;

/* Adds a host stage that copies its first input. Its inputs are routed through device memory, so
 * that on CUDA they are uploaded and downloaded. */
fwr_port *add_probe(fwr_pipeline *p, fwr_port *const *inputs, int count, probe *probe);

/* Returns once so many frames have entered it. */
void probe_await(probe *probe, int count);

/* Returns once the pipeline has closed it. */
void probe_await_finish(probe *probe);

void probe_pass(probe *probe, int count);
void probe_open(probe *probe);
int probe_entered(probe *probe);

/* `port`, routed through device memory. */
fwr_port *through_device(fwr_pipeline *p, fwr_port *port);

#endif
