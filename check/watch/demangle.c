/* Demangles with the C++ runtime, and then leaves out what a reader does not need. */
#include "demangle.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME = 120
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ runtime's, whose header is not for C. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

/* Drops what is in parentheses, and what stands before a space, outside any brackets. */
static void simplify(char *name) {
    const char *const end = name + strlen(name);
    char *to = name;
    int brackets = 0, parentheses = 0;

    for (const char *from = name; *from; from++) {
        const char c = *from;

        parentheses += c == '(';
        if (!parentheses) {
            brackets += (c == '<' || c == '{') - (c == '>' || c == '}');
            if (c == ' ' && brackets <= 0 && from > name && from[-1] != ')')
                to = name;
            else if (c == ' ' && brackets <= 0)
                from += strcspn(from + 1, ":");
            else if (c != ':' || to > name)
                *to++ = c;
        }
        parentheses -= c == ')' && parentheses;
    }
    *to = '\0';

    /* A lambda's body has one of these names; another class keeps its call operator. */
    char *last = strrchr(name, ':');
    if (last && last > name + 1 && (strcmp(last, ":_FUN") == 0 || strcmp(last, ":operator") == 0)) {
        if (last[-2] == '}')
            last[-1] = '\0';
        else if (to + strlen("()") <= end)
            memcpy(to, "()", sizeof "()");
    }
    if (strcmp(name, "operator") == 0 || strcmp(name, "_FUN") == 0)
        name[0] = '\0';
    if (strlen(name) > MAX_NAME)
        memcpy(name + MAX_NAME - strlen("..."), "...", sizeof "...");
}

char *demangle(const char *symbol) {
    char *name = strncmp(symbol, "_Z", 2) == 0 ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;

    if (!name)
        name = strdup(symbol);
    if (name)
        simplify(name);
    return name;
}
