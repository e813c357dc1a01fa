/* The controls of the mock libnvcuvid.so.1, which exports them as `nvdec_mock`. */
#ifndef TESTS_DECODE_NVDEC_MOCK_H
#define TESTS_DECODE_NVDEC_MOCK_H

#include <stdatomic.h>

typedef struct nvdec_mock_state {
    /* Set by tests. */
    atomic_bool hold_opening, hold_closing; /* those calls block meanwhile */
    atomic_bool refuse_reconfiguring;
    atomic_bool ignore_sequences; /* as if each new one were beyond the parser's limits */
    atomic_int most_decoders;     /* further ones run out of memory; 0 for no limit */

    atomic_int decoders; /* that are open */
    atomic_int held;     /* calls that are blocked */
} nvdec_mock_state;

#endif
