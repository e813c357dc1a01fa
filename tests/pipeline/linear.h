/* The linear pipeline that most tests need: a grey input, a probe, and an output. */
#ifndef TESTS_PIPELINE_LINEAR_H
#define TESTS_PIPELINE_LINEAR_H

#include "probe.h"

typedef struct linear {
    probe probe; /* set by the test before start_linear() */
    fwr_pipeline *p;
    fwr_port *in, *out;
} linear;

/* A probe that is a sink replaces the output; after a pure one, frames leave in any order. */
void start_linear(linear *l, const fwr_pipeline_params *params);

#endif
