/* The paths of a batch's outputs, with the fields {name}, {ext} and {folder}. */
#ifndef FWR_API_BATCH_PATH_TEMPLATE_H
#define FWR_API_BATCH_PATH_TEMPLATE_H

#include <frameweir/status.h>

typedef struct fwr_path_fields {
    const char *name, *extension, *folder;
} fwr_path_fields;

/* FWR_ERR_USAGE unless different names give different files. */
fwr_status fwr_template_check(const char *pattern);

/* The bytes of the folder, with its slash, that all its paths begin with. */
size_t fwr_template_root_length(const char *pattern);

/* The path, which the caller frees; NULL with the error set. Other braces are ordinary characters,
 * and so is all that a field brings. */
char *fwr_template_expand(const char *pattern, const fwr_path_fields *fields);

/* Creates the folders of that path. It stops at a field that is left for an encoder to fill in. */
fwr_status fwr_template_create_folders(const char *pattern, const fwr_path_fields *fields);

#endif
