/* Distinguishes source, PTX and binaries, and checks that a binary is not truncated. */
#include "stages/kernel/code.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/os/file.h"
#include "stages/kernel/compile.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A kernel that names an input it was not given should still compile cleanly. Four keep the
 * arguments within 1 KB. */
enum {
    MIN_INPUT_CAPACITY = 4
};

static const char fat_magic[] = "\x50\xed\x55\xba";
static const char byte_order_mark[] = "\xef\xbb\xbf";

typedef struct fat_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t payload_size;
} fat_header;

void fwr_code_free(fwr_code *code) {
    fwr_bytes_free(&code->ptx);
    fwr_bytes_free(&code->binary);
}

static bool starts_with(const char *data, size_t size, const char *magic) {
    return size >= strlen(magic) && !memcmp(data, magic, strlen(magic));
}

static bool is_binary(const char *data, size_t size) {
    return starts_with(data, size, ELFMAG) || starts_with(data, size, fat_magic);
}

static bool lies_within(uint64_t start, uint64_t length, size_t size) {
    return start <= size && length <= size - start;
}

/* The driver is not told a binary's size, and would read past the end of a truncated one. */
static bool is_complete(const char *data, size_t size) {
    Elf64_Ehdr elf;
    fat_header fat;

    if (size < sizeof elf)
        return false;
    memcpy(&elf, data, sizeof elf);
    memcpy(&fat, data, sizeof fat);

    if (starts_with(data, size, fat_magic))
        return lies_within(fat.header_size, fat.payload_size, size);
    return lies_within(elf.e_shoff, (uint64_t)elf.e_shnum * elf.e_shentsize, size) &&
           lies_within(elf.e_phoff, (uint64_t)elf.e_phnum * elf.e_phentsize, size);
}

/* Drops trailing NULs and a leading byte order mark. */
static fwr_status trim_text(const char *what, const char **text, size_t *size) {
    while (*size && !(*text)[*size - 1])
        --*size;
    if (memchr(*text, '\0', *size))
        return fwr_fail(
            FWR_ERR_INPUT,
            "%s is neither UTF-8 text, a cubin nor a fat binary; if it is UTF-16, save it as UTF-8",
            what);

    if (starts_with(*text, *size, byte_order_mark)) {
        *text += strlen(byte_order_mark);
        *size -= strlen(byte_order_mark);
    }
    return FWR_OK;
}

static fwr_status load_module(const fwr_kernel_params *params, const char *what, const char *data,
                              size_t size, fwr_code *code) {
    if (params->options && params->options[0])
        return fwr_fail(FWR_ERR_USAGE, "%s is compiled already, so it takes no .options", what);

    if (is_binary(data, size)) {
        if (!is_complete(data, size))
            return fwr_fail(FWR_ERR_INPUT, "%s is truncated at %zu bytes%s", what, size,
                            params->file ? "; build it again"
                                         : "; set .module_size to its full size");
        fwr_bytes_add(&code->binary, data, size);
        return fwr_bytes_status(&code->binary);
    }

    FWR_TRY(trim_text(what, &data, &size));
    fwr_bytes_add(&code->ptx, data, size);
    FWR_TRY(fwr_bytes_status(&code->ptx));
    if (!strstr(code->ptx.data, ".version"))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is neither PTX, a cubin nor a fat binary; CUDA source goes in .source "
                        "or a .cu file",
                        what);
    return FWR_OK;
}

/* `text` ends in a NUL. */
static fwr_status load_source(const fwr_kernel_params *params, const char *path, const char *text,
                              size_t size, int capability, const fwr_log *log, fwr_code *code) {
    static const char *const no_options[] = {NULL};

    FWR_TRY(trim_text(path, &text, &size));
    return fwr_compile(
        &(fwr_cuda_source){text, path, params->options ? params->options : no_options,
                           FWR_MAX((int)params->more_input_count + 1, MIN_INPUT_CAPACITY)},
        capability, log, code);
}

static fwr_status load_file(const fwr_kernel_params *params, int capability, const fwr_log *log,
                            fwr_code *code) {
    const char *extension = strrchr(params->file, '.');
    char *data;
    size_t size;

    FWR_TRY(fwr_file_read(params->file, FWR_MAX_CODE_BYTES, &data, &size));

    const fwr_status status =
        is_binary(data, size) || (extension && !strcasecmp(extension, ".ptx"))
            ? load_module(params, params->file, data, size, code)
            : load_source(params, params->file, data, size, capability, log, code);
    free(data);
    return status;
}

fwr_status fwr_code_get(const fwr_kernel_params *params, int capability, const fwr_log *log,
                        fwr_code *code) {
    const char *name = params->name ? params->name : params->entry;

    if (params->file)
        return load_file(params, capability, log, code);
    if (params->module)
        return load_module(params, "the module", params->module,
                           params->module_size ? params->module_size : strlen(params->module),
                           code);
    return load_source(params, name ? name : "source", params->source, strlen(params->source),
                       capability, log, code);
}
