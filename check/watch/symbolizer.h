/* Turns the ledger's numbers into a state's words. With `symbols` NULL, it reads no file and leaves
 * out all that would come from one, which is enough to tell whether there is anything to say. */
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

/* A host function whose last call is a jump is on no stack. Then its own start is the place. */
void symbolize_default_location(symbolizer n, uint64_t function, location *at);

/* Where a thread is that is in no recorded wait or call. */
location symbolize_thread(symbolizer n, const task *thread);

/* Whether the address is in one of NVIDIA's libraries that come with the driver, or in CUPTI. */
bool address_is_in_driver(const trace_buffer *l, uint64_t address);

#endif
