/* Names for addresses in a watched process, from its files' symbols and debug information. */
#ifndef CHECK_WATCH_SYMBOLS_H
#define CHECK_WATCH_SYMBOLS_H

#include "explain/state.h"
#include "tasks.h"
#include "trace.h"

enum {
    SYMBOLS_INLINED = 64
};

/* The strings that these functions return stay valid until symbols_close(). */
typedef struct symbols symbols;

/* What is at one address of code: the functions inlined there, innermost first. */
typedef struct inline_chain {
    const char *module; /* the file's name */
    int count;          /* 0 without debug information */
    source_line locations[SYMBOLS_INLINED];
} inline_chain;

symbols *symbols_open(const trace_buffer *l);
void symbols_close(symbols *s);

/* The library that holds the address, or NULL. This needs no `symbols`, and reads no file. */
const trace_module *symbols_module(const trace_buffer *l, uint64_t address);

/* NULL outside any library. */
const inline_chain *symbols_code(symbols *s, uint64_t address);

/* The function's symbol as it is in the file, or NULL. Slow in a large library. */
const char *symbols_function(symbols *s, uint64_t address);

/* "app+0x1a2b". */
const char *symbols_offset(symbols *s, uint64_t address);

/* A global variable, with the offset into it; or NULL. */
const char *symbols_variable(symbols *s, uint64_t address);

/* As demangle() gives it; NULL for none. */
const char *symbols_demangle(symbols *s, const char *symbol);

/* The return addresses of a thread that has these registers. Returns their number. */
int symbols_unwind(symbols *s, const task_registers *registers, uint64_t frames[TRACE_FRAMES]);

#endif
