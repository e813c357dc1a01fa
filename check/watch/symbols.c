/* The watcher's use of libdw. */
#include "symbols.h"

#include "demangle.h"
#include "hash_table.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

/* DWARF's numbers for the registers. */
#ifdef __aarch64__
enum {
    FRAME_POINTER = 29,
    LINK_REGISTER = 30,
    STACK_POINTER = 31
};
#else
enum {
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
    LINK_REGISTER = 16
};
#endif

typedef struct allocation {
    struct allocation *next;
    void *memory;
} allocation;

struct symbols {
    const trace_buffer *trace;
    Dwfl *dwfl;
    uint32_t module_count;
    bool attached;
    const task_registers *registers; /* of the thread that is being unwound */
    hash_table points, functions;
    allocation *allocations;
};

static void *keep(symbols *s, void *memory) {
    allocation *b = memory ? malloc(sizeof *b) : NULL;

    if (!b) {
        free(memory);
        return NULL;
    }
    *b = (allocation){.next = s->allocations, .memory = memory};
    s->allocations = b;
    return memory;
}

symbols *symbols_open(const trace_buffer *l) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    symbols *s = malloc(sizeof *s);

    if (s)
        *s = (symbols){.trace = l, .dwfl = dwfl_begin(&callbacks)};
    return s;
}

void symbols_close(symbols *s) {
    if (!s)
        return;
    for (allocation *b; (b = s->allocations); free(b)) {
        s->allocations = b->next;
        free(b->memory);
    }
    hash_table_free(&s->points);
    hash_table_free(&s->functions);
    dwfl_end(s->dwfl);
    free(s);
}

const trace_module *symbols_module(const trace_buffer *l, uint64_t address) {
    for (uint32_t i = l->module_count; i-- > 0 && i < TRACE_MODULES;)
        if (address >= l->modules[i].start && address < l->modules[i].end &&
            !l->modules[i].path[TRACE_PATH_SIZE - 1])
            return &l->modules[i];
    return NULL;
}

/* Libraries are loaded as the program runs, so new ones are first reported to libdw. */
static Dwfl_Module *module_at(symbols *s, uint64_t address) {
    while (s->module_count < s->trace->module_count && s->module_count < TRACE_MODULES) {
        const trace_module *m = &s->trace->modules[s->module_count++];

        dwfl_report_begin_add(s->dwfl);
        if (!m->path[TRACE_PATH_SIZE - 1])
            dwfl_report_elf(s->dwfl, m->path, m->path, -1, m->bias, true);
        dwfl_report_end(s->dwfl, NULL, NULL);
    }
    return symbols_module(s->trace, address) ? dwfl_addrmodule(s->dwfl, address) : NULL;
}

const char *symbols_demangle(symbols *s, const char *symbol) {
    const char *name = symbol ? keep(s, demangle(symbol)) : NULL;

    return name && name[0] ? name : NULL;
}

static const char *symbol_at(symbols *s, uint64_t address, int type, GElf_Off *offset) {
    Dwfl_Module *module = module_at(s, address);
    GElf_Sym symbol;
    const char *name =
        module ? dwfl_module_addrinfo(module, address, offset, &symbol, NULL, NULL, NULL) : NULL;

    return name && GELF_ST_TYPE(symbol.st_info) == type && *offset < symbol.st_size ? name : NULL;
}

const char *symbols_function(symbols *s, uint64_t address) {
    const char *name = (const char *)hash_table_get(&s->functions, address);

    if (!name) {
        name = symbol_at(s, address, STT_FUNC, &(GElf_Off){0});
        name = name ? name : "";
        hash_table_set(&s->functions, address, (uint64_t)name);
    }
    return name[0] ? name : NULL;
}

static const char *with_offset(symbols *s, const char *name, uint64_t offset) {
    char *both;

    return name && asprintf(&both, "%s+%#" PRIx64, name, offset) >= 0 ? keep(s, both) : NULL;
}

const char *symbols_offset(symbols *s, uint64_t address) {
    const trace_module *module = symbols_module(s->trace, address);

    return module ? with_offset(s, basename(module->path), address - module->bias) : NULL;
}

const char *symbols_variable(symbols *s, uint64_t address) {
    GElf_Off offset = 0;
    const char *name = symbols_demangle(s, symbol_at(s, address, STT_OBJECT, &offset));

    return offset ? with_offset(s, name, offset) : name;
}

/* Clang writes no .debug_aranges, so the compilation units may have to be searched. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);

    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            return unit;
    return NULL;
}

/* Names the last location after `function`. If that was inlined, appends its call site. */
static void add_function(symbols *s, inline_chain *point, Dwarf_Die *function, Dwarf_Die *unit) {
    Dwarf_Attribute attribute;
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

    point->locations[point->count - 1].function =
        symbols_demangle(s, name ? name : dwarf_diename(function));
    if (dwarf_formudata(dwarf_attr(function, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(function, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return;

    /* Drops the innermost: the outer ones are the program's own. */
    if (point->count == SYMBOLS_INLINED)
        memmove(point->locations, point->locations + 1,
                (size_t)--point->count * sizeof *point->locations);
    point->locations[point->count++] =
        (source_line){.file = dwarf_filesrc(files, file, NULL, NULL), .line = (int)line};
}

/* libdw's own search misses lambdas, whose code lies outside the function that they are in. */
static bool find_functions(symbols *s, inline_chain *point, Dwarf_Die *parent, Dwarf_Die *unit,
                           Dwarf_Addr address) {
    Dwarf_Die child;

    for (int more = dwarf_child(parent, &child); more == 0;
         more = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        const bool found = find_functions(s, point, &child, unit, address);

        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(&child, address) > 0) {
            add_function(s, point, &child, unit);
            return true;
        }
        if (found)
            return true;
    }
    return false;
}

const inline_chain *symbols_code(symbols *s, uint64_t address) {
    const trace_module *library = symbols_module(s->trace, address);
    inline_chain *point = (inline_chain *)hash_table_get(&s->points, address);

    if (point || !library || !(point = keep(s, calloc(1, sizeof *point))))
        return point;
    hash_table_set(&s->points, address, (uint64_t)point);
    point->module = basename(library->path);

    Dwarf_Addr bias = 0;
    Dwfl_Module *module = module_at(s, address);
    Dwarf_Die *unit = module ? unit_at(module, address, &bias) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    if (line && dwarf_lineno(line, &point->locations[0].line) == 0) {
        point->locations[point->count++].file = dwarf_linesrc(line, NULL, NULL);
        find_functions(s, point, unit, unit, address - bias);
    }
    return point;
}

static pid_t only_thread(Dwfl *dwfl, void *s, void **thread) {
    (void)dwfl;
    if (*thread)
        return 0;
    *thread = s;
    return ((symbols *)s)->trace->pid;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *s) {
    (void)dwfl;
    return process_vm_readv(((symbols *)s)->trace->pid, &(struct iovec){word, sizeof *word}, 1,
                            &(struct iovec){(void *)address, sizeof *word}, 1, 0) == sizeof *word;
}

static bool set_registers(Dwfl_Thread *thread, void *s) {
    const task_registers *r = ((symbols *)s)->registers;

    dwfl_thread_state_register_pc(thread, r->pc);
    return dwfl_thread_state_registers(thread, STACK_POINTER, 1, &r->sp) &&
           (!r->fp || dwfl_thread_state_registers(thread, FRAME_POINTER, 1, &r->fp)) &&
           (!r->link || dwfl_thread_state_registers(thread, LINK_REGISTER, 1, &r->link));
}

typedef struct stack_trace {
    uint64_t *frames;
    int count;
} stack_trace;

static int add_frame(Dwfl_Frame *frame, void *argument) {
    stack_trace *t = argument;
    Dwarf_Addr address;

    if (!dwfl_frame_pc(frame, &address, NULL))
        return DWARF_CB_ABORT;

    /* The first is no return address, and is made to look like one. */
    t->frames[t->count] = address + (t->count == 0);
    return ++t->count < TRACE_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

int symbols_unwind(symbols *s, const task_registers *registers, uint64_t frames[TRACE_FRAMES]) {
    static const Dwfl_Thread_Callbacks callbacks = {.next_thread = only_thread,
                                                    .memory_read = read_memory,
                                                    .set_initial_registers = set_registers};
    stack_trace t = {.frames = frames};

    module_at(s, registers->pc);
    s->registers = registers;
    s->attached = s->attached || dwfl_attach_state(s->dwfl, NULL, s->trace->pid, &callbacks, s);
    if (s->attached)
        dwfl_getthread_frames(s->dwfl, s->trace->pid, add_frame, &t);
    return t.count;
}
