/* Prints the scheduler's own processor time for a frame, with steps that take none. */
#include "base/arith.h"
#include "base/error.h"
#include "sched/sched.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FRAMES = 100000,
    MAX_FLOWS = 16,
    RING = 64
};

typedef struct load {
    const char *name;
    int flows;
    int requests; /* that are kept open; zero for pushed frames */
    bool copies, ordered, priorities, chained;
} load;

typedef struct driver {
    fwr_sched sched;
    fwr_lane lanes[4];
    fwr_counter chain;
    fwr_command ring[RING];
    unsigned started, finished;
    int delivered;
    unsigned short random[3];
} driver;

static void must(fwr_status status) {
    if (status == FWR_OK)
        return;
    fprintf(stderr, "%s\n", fwr_last_error());
    exit(1);
}

static fwr_flow *make_flow(driver *d, const load *l) {
    static const int before[] = {-1, 0, 1, 2, 3};
    const int count = l->copies ? 5 : 3;
    fwr_node_plan nodes[5];
    fwr_flow *flow;

    for (int i = 0; i < count; i++) {
        fwr_lane *lane = &d->lanes[i == 1 && !l->copies ? 2 : i % 4];

        nodes[i] = (fwr_node_plan){.role = i > 0 ? FWR_ROLE_FILTER : FWR_ROLE_READER,
                                   .lane = lane,
                                   .input_count = i > 0,
                                   .inputs = &before[i],
                                   .slots = 24,
                                   .channels = lane->channels,
                                   .pieces = 1};
    }
    if (!l->requests)
        nodes[0] = (fwr_node_plan){.role = FWR_ROLE_PUSHED, .slots = 24, .keeps = 1, .pieces = 1};
    nodes[count - 1] = (fwr_node_plan){.role = FWR_ROLE_PULLED,
                                       .input_count = 1,
                                       .inputs = &before[count - 1],
                                       .keeps = 1,
                                       .pieces = 1,
                                       .ordered = l->ordered};

    const fwr_flow_plan plan = {.node_count = count,
                                .nodes = nodes,
                                .jobs = l->requests ? l->requests : 24 * count,
                                .on_demand = l->requests > 0};
    must(fwr_flow_create(&d->sched, &plan, &flow));
    return flow;
}

static void dispatch(driver *d) {
    for (fwr_command command; fwr_sched_next(&d->sched, &command);) {
        if (command.kind == FWR_COMMAND_START)
            d->ring[d->started++ % RING] = command;
    }
}

static void request(driver *d, const load *l, fwr_flow *flow) {
    const uint64_t number = (uint64_t)flow->next_number;
    const fwr_job_args args = {.priority = l->priorities ? (int)(nrand48(d->random) % 100) : 0,
                               .timelines = {.wait_count = l->chained,
                                             .signal_count = l->chained,
                                             .waits = {{&d->chain, number, true}},
                                             .signals = {{&d->chain, number + 1, false}}}};
    fwr_job *job;

    must(fwr_flow_request(flow, flow->next_number, &args, &job));
    dispatch(d);
}

static void serve(driver *d, const load *l, fwr_flow *flow) {
    fwr_node *source = flow->nodes, *output = &flow->nodes[flow->plan.node_count - 1];
    fwr_job *job;

    while (l->requests && flow->unused_count > 0)
        request(d, l, flow);

    if (!l->requests && fwr_node_can_lease(source, 0)) {
        const int slot = fwr_node_lease(source, 0);

        dispatch(d);
        must(fwr_node_submit(source, slot, NULL, &job));
        fwr_step_finished(job, source, 0, FWR_RESULT_DONE);
        dispatch(d);
    }

    while (fwr_node_can_take(output)) {
        const int slot = fwr_node_take(output, &job);

        dispatch(d);
        fwr_node_release(output, slot);
        dispatch(d);
        d->delivered++;
    }
}

static double microseconds_per_frame(const load *l) {
    driver d = {0};
    fwr_flow *flows[MAX_FLOWS];

    fwr_sched_init(&d.sched);
    fwr_counter_init(&d.chain, &d.sched, "chain", 0);
    for (int i = 0; i < FWR_COUNT(d.lanes); i++)
        fwr_lane_init(&d.lanes[i], i == 2 ? 4 : 1, 2, i == 2);
    for (int i = 0; i < l->flows; i++)
        flows[i] = make_flow(&d, l);

    const clock_t began = clock();
    for (int round = 0; d.delivered < FRAMES; round++) {
        serve(&d, l, flows[round % l->flows]);
        for (const unsigned started = d.started; d.finished < started; dispatch(&d)) {
            const fwr_command *step = &d.ring[d.finished++ % RING];

            fwr_step_finished(step->job, step->node, step->channel, FWR_RESULT_DONE);
        }
    }
    const double seconds = (double)(clock() - began) / CLOCKS_PER_SEC;

    for (int i = 0; i < l->flows; i++)
        fwr_flow_destroy(flows[i]);
    return 1e6 * seconds / d.delivered;
}

int main(void) {
    static const load loads[] = {
        {"push, kernels, pull", 1, .ordered = true},
        {"push, upload, kernels, download, pull", 1, .copies = true, .ordered = true},
        {"the same in 16 pipelines", MAX_FLOWS, .copies = true, .ordered = true},
        {"10 requests with priorities", 1, 10, .priorities = true},
        {"1,000 requests with priorities", 1, 1000, .priorities = true},
        {"10,000 requests with priorities", 1, 10000, .priorities = true},
        {"1,000 requests with priorities, in order", 1, 1000, .ordered = true, .priorities = true},
        {"1,000 requests with priorities, each waiting for the last", 1, 1000, .priorities = true,
         .chained = true},
    };

    for (int i = 0; i < FWR_COUNT(loads); i++)
        printf("%6.2f us  %s\n", microseconds_per_frame(&loads[i]), loads[i].name);
    return 0;
}
