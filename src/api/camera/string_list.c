/* Copies and frees lists of strings. */
#include "api/camera/string_list.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

int fwr_string_list_count(const char *const *list) {
    int count = 0;

    while (list && list[count])
        count++;
    return count;
}

fwr_status fwr_string_list_copy(const char *const *list, char ***copy) {
    const int count = fwr_string_list_count(list);

    *copy = NULL;
    if (count == 0)
        return FWR_OK;

    char **strings = calloc((size_t)count + 1, sizeof *strings);
    if (!strings)
        return fwr_out_of_memory();
    for (int i = 0; i < count; i++) {
        strings[i] = strdup(list[i]);
        if (!strings[i]) {
            fwr_string_list_free(strings);
            return fwr_out_of_memory();
        }
    }
    *copy = strings;
    return FWR_OK;
}

fwr_status fwr_string_list_append(char ***list, const char *text) {
    const size_t count = (size_t)fwr_string_list_count((const char *const *)*list);
    char *copy = strdup(text);
    char **longer = copy ? realloc(*list, (count + 2) * sizeof *longer) : NULL;

    if (!longer) {
        free(copy);
        return fwr_out_of_memory();
    }
    longer[count] = copy;
    longer[count + 1] = NULL;
    *list = longer;
    return FWR_OK;
}

void fwr_string_list_free(char **list) {
    for (int i = 0; list && list[i]; i++)
        free(list[i]);
    free(list);
}
