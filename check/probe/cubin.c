/* Looks for polling loops in the machine code (SASS) of Volta to Blackwell.
 *
 * A kernel can wait for a flag only in a loop with a volatile, acquiring or atomic read, or with a
 * fence. A kernel with no such loop is merely long. NVIDIA does not document the encoding;
 * tests/check compiles such loops for each architecture and tests this file against them. */
#include "cubin.h"

#include "kinds.h"

#include <elf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define CODE_PREFIX ".text."

enum {
    INSTRUCTION_SIZE = 16,
    OLDEST_ARCHITECTURE = 70,
    NEWEST_ARCHITECTURE = 129,
    FLAGS_MOVED_ABI = 8, /* from this version, the architecture is the second byte of the flags */

    /* An instruction's low nine bits. */
    OPCODE_MASK = 0x1ff,
    OP_CALL_ABSOLUTE = 0x143,
    OP_CALL_RELATIVE = 0x144,
    OP_BRANCH = 0x147,
    OP_LOAD = 0x180,
    OP_LOAD_GLOBAL = 0x181,
    OP_ATOMIC = 0x18a,
    OP_CAS = 0x18b,
    OP_FENCE = 0x192,
    OP_ATOMIC_GLOBAL = 0x1a8,
    OP_CAS_GLOBAL = 0x1a9,

    /* A record of .nv.info has a format, an attribute, and 16 bits that in this format are a
     * length. */
    INFO_HEAD_SIZE = 4,
    INFO_WITH_LENGTH = 4,
    INFO_STACK_SIZE = 0x12,
};

typedef struct cubin {
    const unsigned char *bytes;
    size_t size;
    Elf64_Ehdr header;
    int architecture;
} cubin;

static bool read_at(const cubin *c, uint64_t offset, void *to, size_t size) {
    if (offset > c->size || size > c->size - offset)
        return false;
    memcpy(to, c->bytes + offset, size);
    return true;
}

static bool read_section(const cubin *c, uint32_t index, Elf64_Shdr *section) {
    return index < c->header.e_shnum &&
           read_at(c, c->header.e_shoff + index * sizeof *section, section, sizeof *section) &&
           section->sh_offset <= c->size && section->sh_size <= c->size - section->sh_offset;
}

static const char *section_name(const cubin *c, const Elf64_Shdr *section) {
    Elf64_Shdr names;

    if (!read_section(c, c->header.e_shstrndx, &names) || section->sh_name >= names.sh_size)
        return "";

    const char *name = (const char *)c->bytes + names.sh_offset + section->sh_name;
    return memchr(name, '\0', names.sh_size - section->sh_name) ? name : "";
}

static bool is_synchronizing_read(const cubin *c, const uint64_t word[2]) {
    const unsigned ordering = word[1] >> 13 & 15;

    switch (word[0] & OPCODE_MASK) {
    case OP_LOAD:
    case OP_LOAD_GLOBAL:
        return c->architecture < 80 ? ordering >= 8 : ordering != 0 && ordering != 4;
    case OP_ATOMIC:
    case OP_CAS:
    case OP_ATOMIC_GLOBAL:
    case OP_CAS_GLOBAL:
    case OP_FENCE:
        return true;
    default:
        return false;
    }
}

/* In bytes from the next instruction. Hopper moved the low bits. */
static int64_t branch_distance(const cubin *c, const uint64_t word[2]) {
    const int64_t high = (int64_t)(word[0] >> 34) - (int64_t)(word[1] >> 17 & 1) * (1 << 30);

    return 4 * (c->architecture < 90 ? high : high * 256 + (int64_t)(word[0] >> 16 & 255));
}

static uint16_t classify_code(const cubin *c, const Elf64_Shdr *code) {
    int64_t last_read = -1, last_near_call = -1;
    bool far_call = false, loop_with_call = false;

    for (int64_t at = 0; at + INSTRUCTION_SIZE <= (int64_t)code->sh_size; at += INSTRUCTION_SIZE) {
        uint64_t word[2];

        memcpy(word, c->bytes + code->sh_offset + at, sizeof word);
        far_call |= (word[0] & OPCODE_MASK) == OP_CALL_ABSOLUTE;
        if ((word[0] & OPCODE_MASK) == OP_CALL_RELATIVE)
            last_near_call = at;
        if (is_synchronizing_read(c, word))
            last_read = at;
        if ((word[0] & OPCODE_MASK) != OP_BRANCH)
            continue;

        const int64_t target = at + INSTRUCTION_SIZE + branch_distance(c, word);
        if (target >= 0 && target <= last_read)
            return TRAIT_POLLS;
        loop_with_call |= target >= 0 && target <= last_near_call;
    }

    /* A near call stays in this section; a far one may lead anywhere. */
    return far_call || (loop_with_call && last_read >= 0) ? TRAIT_MAY_POLL : 0;
}

/* By its type, since under CUDA 12.1 the link of .nv.info leads back to .nv.info. */
static bool find_symbols(const cubin *c, Elf64_Shdr *symbols) {
    for (uint32_t i = 0; i < c->header.e_shnum; i++)
        if (read_section(c, i, symbols) && symbols->sh_type == SHT_SYMTAB)
            return true;
    return false;
}

/* Fills `stacks`, which is indexed by the section of each kernel's code. */
static void read_stacks(const cubin *c, const Elf64_Shdr *info, uint32_t *stacks) {
    Elf64_Shdr symbols;

    if (!find_symbols(c, &symbols))
        return;
    for (uint64_t at = 0; at + INFO_HEAD_SIZE <= info->sh_size; at += INFO_HEAD_SIZE) {
        const unsigned char *head = c->bytes + info->sh_offset + at;
        uint32_t pair[2];
        Elf64_Sym symbol;

        if (head[0] != INFO_WITH_LENGTH)
            continue;
        if (head[1] == INFO_STACK_SIZE &&
            read_at(c, info->sh_offset + at + INFO_HEAD_SIZE, pair, sizeof pair) &&
            read_at(c, symbols.sh_offset + pair[0] * sizeof symbol, &symbol, sizeof symbol) &&
            symbol.st_shndx < c->header.e_shnum && pair[1] != UINT32_MAX)
            stacks[symbol.st_shndx] = pair[1];
        at += head[2] | head[3] << 8;
    }
}

void cubin_read(const void *image, size_t size, cubin_visitor *visit, void *state) {
    cubin c = {.bytes = image, .size = size};
    Elf64_Shdr section;

    if (!image || !read_at(&c, 0, &c.header, sizeof c.header) ||
        memcmp(c.header.e_ident, ELFMAG, SELFMAG) != 0 || c.header.e_machine != EM_CUDA)
        return;
    c.architecture =
        (int)(c.header.e_flags >> (c.header.e_ident[EI_ABIVERSION] >= FLAGS_MOVED_ABI ? 8 : 0) &
              255);
    if (c.architecture < OLDEST_ARCHITECTURE || c.architecture > NEWEST_ARCHITECTURE)
        return;

    uint32_t *stacks = calloc(c.header.e_shnum + 1, sizeof *stacks);
    if (!stacks)
        return;
    for (uint32_t i = 0; i < c.header.e_shnum; i++)
        if (read_section(&c, i, &section) && strcmp(section_name(&c, &section), ".nv.info") == 0)
            read_stacks(&c, &section, stacks);

    for (uint32_t i = 0; i < c.header.e_shnum; i++) {
        const char *name = read_section(&c, i, &section) ? section_name(&c, &section) : "";

        if (strncmp(name, CODE_PREFIX, strlen(CODE_PREFIX)) == 0)
            visit(&(cubin_kernel){.name = name + strlen(CODE_PREFIX),
                                  .traits = classify_code(&c, &section),
                                  .stack = stacks[i]},
                  state);
    }
    free(stacks);
}
