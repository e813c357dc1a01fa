/* Reads the names and parameters of the kernels in PTX. */
#include "stages/kernel/ptx.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"

typedef struct ptx_entry {
    const char *symbol, *name; /* the name is the part of the symbol that the user wrote */
    size_t symbol_length, name_length;
    fwr_signature signature; /* its size is zero for a number or a pointer */
} ptx_entry;

/* The first character that is neither space nor in a comment. */
static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, SPACE);
        if (at[0] == '/' && at[1] == '/')
            at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*' && strstr(at + 2, "*/"))
            at = strstr(at + 2, "*/") + 2;
        else
            return at;
    }
}

/* A word, a quoted string or one punctuation mark. */
static size_t token_length(const char *at) {
    const size_t word = strcspn(at, SPACE "\"/()[]{},;");

    if (*at == '"') {
        const size_t inside = strcspn(at + 1, "\"\n");

        return inside + (at[inside + 1] ? 2 : 1);
    }
    return word ? word : *at != '\0';
}

static const char *next_token(const char *at) {
    return skip_blanks(at + token_length(at));
}

static bool same(const char *text, size_t length, const char *word) {
    return length == strlen(word) && !memcmp(text, word, length);
}

/* C++ mangles a function outside any namespace as _Z, its name's length, its name and its types. */
static void find_name(ptx_entry *entry) {
    char *name = NULL;
    const size_t length =
        strncmp(entry->symbol, "_Z", 2) ? 0 : strtoul(entry->symbol + 2, &name, 10);
    const bool mangled = length && length < entry->symbol_length &&
                         name + length <= entry->symbol + entry->symbol_length;

    entry->name = mangled ? name : entry->symbol;
    entry->name_length = mangled ? length : entry->symbol_length;
}

static bool next_entry(const char **cursor, ptx_entry *entry) {
    const char *at = skip_blanks(*cursor);

    while (*at && !same(at, token_length(at), ".entry"))
        at = next_token(at);
    if (!*at)
        return false;

    at = next_token(at);
    *entry = (ptx_entry){.symbol = at, .symbol_length = token_length(at)};
    find_name(entry);

    for (; *at && *at != ')' && *at != '{'; at = next_token(at)) {
        if (same(at, token_length(at), ".param"))
            entry->signature.parameters++;
        if (*at == '[')
            entry->signature.size = strtoul(at + 1, NULL, 0);
    }
    *cursor = at;
    return true;
}

fwr_status fwr_ptx_find_entry(const char *ptx, const char *wanted, fwr_bytes *symbol,
                              fwr_signature *signature) {
    char names[512] = "";
    ptx_entry entry, found = {0};
    int matches = 0;

    while (next_entry(&ptx, &entry)) {
        const size_t used = strlen(names);

        snprintf(names + used, sizeof names - used, "%s%.*s", used ? ", " : "",
                 (int)entry.name_length, entry.name);
        if (!wanted || same(entry.name, entry.name_length, wanted) ||
            same(entry.symbol, entry.symbol_length, wanted)) {
            found = entry;
            matches++;
        }
    }

    if (!*names)
        return fwr_fail(FWR_ERR_USAGE, "its code has no kernel; declare one __global__");
    if (matches == 0)
        return fwr_fail(FWR_ERR_USAGE, "its code has no kernel \"%s\", only %s", wanted, names);
    if (matches > 1 && wanted)
        return fwr_fail(FWR_ERR_USAGE,
                        "its code has several kernels \"%s\"; give each a name of its own", wanted);
    if (matches > 1)
        return fwr_fail(FWR_ERR_USAGE, "its code has several kernels; name the entry, one of %s",
                        names);

    *signature = found.signature;
    fwr_bytes_add(symbol, found.symbol, found.symbol_length);
    return fwr_bytes_status(symbol);
}
