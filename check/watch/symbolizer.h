/* Resolves the trace buffer's indices and addresses to names and source locations. With `symbols`
 * NULL it reads no file and omits them, which is enough to tell whether there is a finding. */
#ifndef CHECK_WATCH_SYMBOLIZER_H
#define CHECK_WATCH_SYMBOLIZER_H

#include "symbols.h"
#include "work.h"

typedef struct symbolizer {
    const trace_buffer *trace;
    symbols *symbols;
} symbolizer;

call_state symbolize_call(symbolizer n, const work_item *item);
object_state symbolize_object(symbolizer n, uint32_t kind, uint64_t address, uint32_t site);
const char *symbolize_function(symbolizer n, uint64_t address);

/* A host function that ends in a tail call is on no stack. Its entry point is then the location. */
void symbolize_default_location(symbolizer n, uint64_t function, location *at);

/* The location of a thread that is in no recorded wait or call. */
location symbolize_thread(symbolizer n, const task *thread);

/* Whether the address is in one of NVIDIA's libraries that come with the driver, or in CUPTI. */
bool address_is_in_driver(const trace_buffer *l, uint64_t address);

#endif
