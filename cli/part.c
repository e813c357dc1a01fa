/* Reads --part, and tells the library which options affect the encoded frames. */
#include "files.h"
#include "invocation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Options that only adapt a run to its machine, or whose effect the library compares itself. Any
 * other, one that is added later too, must be the same in all parts. */
static const char *const uncompared_options[] = {
    "output", "overwrite",      "device", "memory", "copy-engines", "stats", "trace", "verbose",
    "part",   "stall-after",    "format", "codec",  "codec-option", "rig",   "then",  "sync",
    "offset", "output-timeout", "drop",   NULL};

/* Options whose value begins with the name of a file. */
static const char *const file_options[] = {"gyro", "gpx", "keyframes", "nadir", NULL};

exit_status read_part(const char *label, const char *text, void *target) {
    part_spec *part = target;
    int numbers[2];

    if (!scan_integers(text, '/', 2, numbers) || numbers[0] < 1 || numbers[0] > numbers[1])
        return refuse_value(label, text, "K/N for the Kth of N parts, from 1/N to N/N");
    if (numbers[1] > FWR_MAX_PARTS)
        return report_usage("%s %s: a job has at most %d parts", label, text, FWR_MAX_PARTS);
    part->number = numbers[0];
    part->count = numbers[1];
    return EXIT_DONE;
}

void part_record_options(part_spec *part, option_group *groups) {
    part->options = groups;
    for (; groups->options; groups++)
        groups->recorded = &part->recorded;
}

exit_status part_check_options(invocation *inv) {
    output_settings *e = &inv->encoding;

    if (inv->live)
        return report_usage("--part needs a recording, and --live has none to cut; keep one");
    if (e->count > 1)
        return report_usage("--part writes one file; give one -o");
    if (e->main->drop != FWR_DROP_NEVER)
        return report_usage("--part needs every frame; leave out --drop");
    e->part.resumes = fwr_path_exists(e->main->url);
    return EXIT_DONE;
}

static bool is_listed(const option *o, const char *const *names) {
    for (const char *const *name = names; *name; name++) {
        if (strcmp(*name, o->name) == 0)
            return true;
    }
    return false;
}

/* A file that a filter or an option names counts by its content, and not by its path. */
static exit_status print_value(FILE *text, const option *o, const char *value,
                               const invocation *inv, word_list *files) {
    const char *equals = strchr(value, '=');

    for (int i = 0; i < inv->files_read.count; i++) {
        const char *path = inv->files_read.items[i];
        const size_t length = strlen(path);

        if (fwr_path_is_pipe(path))
            continue;
        if (is_listed(o, file_options) && strncmp(value, path, length) == 0 &&
            strchr(":", value[length])) {
            fputs(value + length, text);
            return read_word("a file's name", path, files);
        }
        if (equals && strncmp(equals + 1, path, length) == 0 && strchr(":", equals[1 + length])) {
            fprintf(text, "%.*s%s\n", (int)(equals - value), value, equals + 1 + length);
            return read_word("a file's name", path, files);
        }
    }
    fprintf(text, "%s\n", value);
    return EXIT_DONE;
}

/* In the order of the tables, since that of the command line matters only within an option. */
static exit_status print_settings(FILE *text, const invocation *inv, word_list *files) {
    const word_list recorded = inv->encoding.part.recorded;

    for (const option_group *group = inv->encoding.part.options; group->options; group++) {
        for (const option *o = group->options; o->name; o++) {
            for (int i = 0; !is_listed(o, uncompared_options) && i < recorded.count; i += 2) {
                if (recorded.items[i] != o->name)
                    continue;
                fprintf(text, "--%s ", o->name);
                TRY(print_value(text, o, recorded.items[i + 1], inv, files));
            }
        }
    }
    return EXIT_DONE;
}

exit_status part_add(invocation *inv, fwr_port *source, const fwr_encoder_params *encoder,
                     fwr_port **sink) {
    const part_spec *part = &inv->encoding.part;
    word_list files = {0};
    char *settings = NULL;
    size_t size;
    FILE *text = open_memstream(&settings, &size);

    if (!text)
        return report_out_of_memory();

    exit_status status = print_settings(text, inv, &files);
    if (fclose(text) != 0 && status == EXIT_DONE)
        status = report_out_of_memory();
    if (status == EXIT_DONE)
        *sink = fwr_add_part(inv->pipeline, source,
                             fwr_part_params(.number = part->number, .count = part->count,
                                             .settings = settings, .files = files.items,
                                             .rig = part->rig),
                             encoder);
    free(settings);
    free(files.items);
    return status;
}
