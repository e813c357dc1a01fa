/* Splits a .pto file into lines, and passes each to the parser of its kind. */
#include "rig/pto/read.h"

#include "base/arith.h"
#include "base/log.h"
#include "rig/pto/files.h"
#include "rig/pto/image.h"
#include "rig/pto/mask.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"

static bool begins_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static void read_comment(fwr_pto_reader *reader, const char *text) {
    if (!begins_with(text, "#-hugin "))
        return;
    if (reader->comment_count < FWR_RIG_MAX_LENSES)
        reader->disabled[reader->comment_count] = strstr(text, "disabled") != NULL;
    reader->comment_count++;
}

static fwr_status read_line(fwr_pto_reader *reader, char *text) {
    if (begins_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, " \t");
    read_comment(reader, text);

    const char letter = *text++;
    if (!letter || (*text && *text != ' ' && *text != '\t' && !begins_with(text, NO_BREAK_SPACE)))
        return FWR_OK;

    switch (letter) {
    case 'p':
        return fwr_pto_read_panorama(reader, text);
    case 'i':
        return fwr_pto_read_image(reader, text);
    case 'k':
        return fwr_pto_read_mask(reader, text);
    default:
        return FWR_OK;
    }
}

/* Up to version 10 a project is a script much like Hugin's, and from 11 on it is JSON. */
static bool is_ptgui_project(const char *text) {
    if (begins_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, " \t\r\n");
    return strncasecmp(text, "# ptGui project", strlen("# ptGui project")) == 0 ||
           (*text == '{' && strcasestr(text, "ptgui"));
}

static fwr_status read_text(fwr_pto_reader *reader, char *text, size_t size) {
    const char *name = reader->line.source;

    if (is_ptgui_project(text))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s is a PTGui project, which frameweir does not read; give a .pto file "
                        "from Hugin, or make one with 'frameweir calibrate'",
                        name);
    if (memchr(text, '\0', size))
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has NUL bytes, so it is not plain text; give a .pto file from Hugin, "
                        "saved as UTF-8 rather "
                        "than UTF-16",
                        name);

    while (*text) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (begins_with(end, "\r\n") ? 2 : *end != '\0');

        *end = '\0';
        reader->line.number++;
        FWR_TRY(read_line(reader, text));
        text = next;
    }

    if (reader->rig->lens_count == 0)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no image, which is a line that begins with 'i '; give a .pto file "
                        "that Hugin saved",
                        name);
    if (!reader->rig->panorama.line)
        return fwr_fail(FWR_ERR_INPUT,
                        "%s has no panorama; add a line such as 'p f2 w4096 h2048 v360'", name);

    FWR_TRY(fwr_pto_apply_masks(reader));
    return fwr_pto_find_files(reader->rig);
}

fwr_status fwr_pto_parse(char *text, size_t size, const char *path, const fwr_log *log,
                         fwr_rig **rig) {
    fwr_pto_reader reader = {.log = log};

    *rig = NULL;
    FWR_TRY(fwr_rig_create(path, FWR_RIG_MAX_LENSES, &reader.rig));
    reader.line.source = fwr_rig_name(reader.rig);

    const fwr_status status = read_text(&reader, text, size);
    for (int i = 0; i < reader.mask_count; i++)
        free(reader.masks[i].polygon.points);
    free(reader.masks);

    if (status == FWR_OK)
        *rig = reader.rig;
    else
        fwr_rig_destroy(reader.rig);
    return status;
}
