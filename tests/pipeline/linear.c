/* Builds and starts the linear pipeline. */
#include "linear.h"

void start_linear(linear *l, const fwr_pipeline_params *params) {
    l->p = fwr_pipeline_create(test_device(), params);
    l->in = add_grey_input(l->p, );
    l->out = add_probe(l->p, &l->in, 1, &l->probe);
    if (!l->probe.sink)
        l->out = fwr_add_output(l->p, l->out, fwr_output_params(.any_order = l->probe.pure));
    assert_ok(fwr_pipeline_start(l->p));
}
