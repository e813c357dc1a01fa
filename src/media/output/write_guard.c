/* The rules against overwriting, and their messages. */
#include "media/output/write_guard.h"

#include "base/os/file.h"
#include "media/input/source.h"

#include <libavutil/avstring.h>

#include <stdlib.h>
#include <string.h>

/* The file that is about to be written, which exists. */
typedef struct target {
    const char *path; /* by which the file system knows it */
    const char *name; /* for messages */
    fwr_file_id id;
} target;

static bool is_file(const char *path, fwr_file_id id) {
    fwr_file_id other;

    return fwr_file_identify(path, &other) && fwr_file_id_equal(id, other);
}

static bool is_standard_input(fwr_file_id id) {
    fwr_infile input = {0};
    const bool same = fwr_infile_open(&input, NULL) == FWR_OK && fwr_file_id_equal(id, input.id);

    fwr_infile_close(&input);
    return same;
}

/* A pipe is not looked into, since that would consume its data. */
static bool is_playlist(const char *path) {
    const atomic_bool never = false;
    char start[sizeof "ffconcat"] = "";
    fwr_infile file = {0};

    if (fwr_path_is_pipe(path) || fwr_infile_open(&file, path) != FWR_OK)
        return false;
    fwr_infile_read(&file, 0, start, sizeof start - 1, &never);
    fwr_infile_close(&file);
    return av_strstart(start, "ffconcat", NULL) || av_strstart(start, "#EXTM3U", NULL);
}

/* Whether `input` is the folder that holds the target, or a pattern in that folder. */
static fwr_status reads_folder_of(const char *input, const target *t, bool *reads) {
    const bool pattern = strchr(input, '%') && !fwr_path_exists(input);
    char *ours = fwr_path_folder(t->path);
    char *theirs = pattern ? fwr_path_folder(input) : strdup(input);
    const fwr_status status = ours && theirs ? FWR_OK : fwr_out_of_memory();
    fwr_file_id folder;

    *reads = status == FWR_OK && fwr_file_identify(ours, &folder) && is_file(theirs, folder);
    free(ours);
    free(theirs);
    return status;
}

/* Which files a folder, a pattern or a playlist stands for is known only once it is open, so this
 * refuses any that could be media of that input. */
static fwr_status check_possible_inputs(const fwr_write_guard *guard, const target *t) {
    const char *extension = strrchr(fwr_path_basename(t->path), '.');

    if (!guard->own_extension || !extension || !av_strcasecmp(extension, guard->own_extension))
        return FWR_OK;

    for (const char *const *input = guard->inputs; input && *input; input++) {
        bool in_folder;

        FWR_TRY(reads_folder_of(*input, t, &in_folder));
        if (in_folder || is_playlist(*input))
            return fwr_fail(
                FWR_ERR_USAGE,
                "%s %s of %s, which are never overwritten; choose a name that ends in %s", t->name,
                in_folder ? "lies among the images" : "may be among the files", *input,
                guard->own_extension);
    }
    return FWR_OK;
}

/* The name of the input that reads the target, or NULL. */
static const char *find_input(const fwr_write_guard *guard, const target *t) {
    /* Pipes and devices have no content to lose. */
    const char *const *input = fwr_is_regular_file(t->path) ? guard->inputs : NULL;

    for (; input && *input; input++) {
        if (fwr_path_is_standard(*input) ? is_standard_input(t->id) : is_file(*input, t->id))
            return fwr_path_is_standard(*input) ? "standard input" : *input;
    }
    for (int i = 0; i < guard->source_count; i++) {
        if (fwr_source_reads_file(guard->sources[i], t->path))
            return guard->sources[i]->name;
    }
    return NULL;
}

static fwr_status check_protected(const fwr_write_guard *guard, const target *t) {
    FWR_TRY(check_possible_inputs(guard, t));

    const char *input = find_input(guard, t);
    if (input) {
        const bool alias = strcmp(input, t->name) != 0;

        return fwr_fail(FWR_ERR_USAGE,
                        "%s is an input%s%s, which is never overwritten; choose another name",
                        t->name, alias ? " by way of " : "", alias ? input : "");
    }
    for (const char *const *part = guard->parts; part && *part; part++) {
        if (is_file(*part, t->id))
            return fwr_fail(
                FWR_ERR_USAGE,
                "%s is one of the parts, which are never overwritten; choose another name",
                t->name);
    }
    for (int i = 0; i < guard->output_count; i++) {
        if (fwr_outfile_is(guard->outputs[i], t->id))
            return fwr_fail(FWR_ERR_USAGE, "two encoders would write %s; give each its own file",
                            t->name);
    }
    return FWR_OK;
}

fwr_status fwr_write_guard_check(const fwr_write_guard *guard, const char *path, bool overwrite) {
    const bool standard = fwr_path_is_standard(path);
    target t = {.path = fwr_outfile_path(path), .name = standard ? "standard output" : path};

    if (!fwr_file_identify(t.path, &t.id))
        return FWR_OK;
    FWR_TRY(check_protected(guard, &t));
    return overwrite || standard ? FWR_OK : fwr_outfile_check_absent(path);
}

static fwr_status check_can_create(const char *path, const char *folder) {
    const fwr_os_error error = fwr_path_access(folder, FWR_MAY_CREATE_IN);

    if (error == FWR_OS_NOT_FOUND)
        return fwr_fail(FWR_ERR_OUTPUT,
                        "cannot write %s: the folder %s/ does not exist; create it first", path,
                        folder);
    if (error)
        return fwr_fail(FWR_ERR_OUTPUT, "cannot write %s: %s; choose another folder", path,
                        fwr_os_error_text(error));
    return FWR_OK;
}

fwr_status fwr_check_write_access(const char *path) {
    if (fwr_path_is_standard(path))
        return FWR_OK;
    if (fwr_is_folder(path))
        return fwr_fail(FWR_ERR_OUTPUT, "%s is a folder; give the name of a file", path);

    const fwr_os_error error = fwr_path_access(path, FWR_MAY_WRITE);
    if (!error)
        return FWR_OK;
    if (error != FWR_OS_NOT_FOUND)
        return fwr_fail(FWR_ERR_OUTPUT, "cannot write %s: %s; choose another name", path,
                        fwr_os_error_text(error));

    char *folder = fwr_path_folder(path);
    const fwr_status status = folder ? check_can_create(path, folder) : fwr_out_of_memory();
    free(folder);
    return status;
}
