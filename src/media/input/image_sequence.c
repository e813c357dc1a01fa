/* Finds and reads numbered stills. It lists their folder, so the numbers may start anywhere and
 * may have gaps. */
#include "media/input/image_sequence.h"

#include "base/arith.h"
#include "base/os/file.h"
#include "base/os/sequence_name.h"
#include "media/input/input_interrupt.h"
#include "media/metadata/still_read.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MAX_FILE_SIZE = 1 << 30,
    MAX_COUNTER = 9999, /* a larger number in a name may be a time of day */
};

typedef struct search {
    fwr_image_sequence *list;
    char *folder; /* with its final slash, or "" */
    fwr_pattern pattern;
    int unnumbered; /* images in a folder that were left out */
    int unreadable; /* photographs of a format in the table below, and the first by name */
    char first_unreadable[256];
} search;

/* Formats of photographs that cannot make a sequence. */
static const struct unreadable_format {
    const char *extensions, *name, *remedy;
} unreadable_formats[] = {
    {"heic,heif,hif", "HEIC", "convert them to JPEG or PNG first, as libheif's heif-convert does"},
    {"avif", "AVIF", "convert them to JPEG or PNG first, as libavif's avifdec does"},
    {"jxl", "JPEG XL", "convert them to JPEG or PNG first, as libjxl's djxl does"},
    {"3fr,arw,cr2,cr3,crw,dcr,dng,erf,gpr,iiq,kdc,mef,mos,nef,nrw,orf,pef,raf,rw2,rwl,sr2,srf,srw,"
     "x3f",
     "camera raw", "develop them to TIFF or JPEG first, as darktable or RawTherapee does"},
    {"gif", "GIF", "convert them to PNG first"},
    {"psd", "Photoshop", "export them as TIFF or PNG first"},
};

static const struct unreadable_format *unreadable_format_of(const char *name) {
    for (int i = 0; i < FWR_COUNT(unreadable_formats); i++) {
        if (av_match_ext(name, unreadable_formats[i].extensions))
            return &unreadable_formats[i];
    }
    return NULL;
}

static fwr_status refuse_format(const char *url, const struct unreadable_format *format) {
    return fwr_fail(FWR_ERR_UNSUPPORTED,
                    "cannot read %s: an image sequence cannot be of %s files; %s", url,
                    format->name, format->remedy);
}

bool fwr_has_image_extension(const char *path) {
    return av_match_ext(path, "jpg,jpeg,jpe,jfif,mpo,insp,png,tif,tiff,bmp,ppm,pgm,pam,webp,exr,"
                              "dpx,tga,jp2");
}

fwr_status fwr_image_sequence_add(fwr_image_sequence *list, const char *path) {
    if (list->count == list->capacity) {
        const int capacity = list->capacity * 2 + 16;
        char **larger = av_realloc_array(list->paths, (size_t)capacity, sizeof *larger);

        if (!larger)
            return fwr_out_of_memory();
        list->paths = larger;
        list->capacity = capacity;
    }
    list->paths[list->count] = av_strdup(path);
    if (!list->paths[list->count])
        return fwr_out_of_memory();
    list->count++;
    return FWR_OK;
}

void fwr_image_sequence_free(fwr_image_sequence *list) {
    for (int i = 0; i < list->count; i++)
        av_free(list->paths[i]);
    av_free(list->paths);
    *list = (fwr_image_sequence){0};
}

static fwr_status add_name(search *s, const char *name) {
    char *path = av_asprintf("%s%s", s->folder, name);
    const fwr_status status = path ? fwr_image_sequence_add(s->list, path) : fwr_out_of_memory();

    av_free(path);
    return status;
}

static fwr_status visit_folder(void *context, const char *name) {
    search *s = context;

    if (name[0] == '.')
        return FWR_OK;
    if (unreadable_format_of(name) && (!s->unreadable++ || strcmp(name, s->first_unreadable) < 0))
        av_strlcpy(s->first_unreadable, name, sizeof s->first_unreadable);
    if (!fwr_has_image_extension(name))
        return FWR_OK;
    if (name + strcspn(name, DIGITS) < strrchr(name, '.'))
        return add_name(s, name);
    s->unnumbered++;
    return FWR_OK;
}

static fwr_status visit_pattern(void *context, const char *name) {
    search *s = context;
    const size_t length = strlen(name);
    const size_t affixes = strlen(s->pattern.before) + strlen(s->pattern.after);
    const size_t width = (size_t)s->pattern.digits;
    const char *number;

    if (length <= affixes || !av_strstart(name, s->pattern.before, &number))
        return FWR_OK;

    const size_t digits = length - affixes;
    if (strspn(number, DIGITS) < digits || strcmp(number + digits, s->pattern.after) != 0)
        return FWR_OK;
    /* A plain %d takes padded numbers too. */
    if (width && (digits < width || (digits > width && number[0] == '0')))
        return FWR_OK;
    return add_name(s, name);
}

/* Runs of digits compare as numbers, and letters regardless of case. */
static int compare_names(const void *left, const void *right) {
    const char *a = *(char *const *)left;
    const char *b = *(char *const *)right;

    while (*a || *b) {
        size_t length = 1;

        if (av_isdigit(*a) && av_isdigit(*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, DIGITS);
            if (length != strspn(b, DIGITS))
                return length < strspn(b, DIGITS) ? -1 : 1;
        }

        const int order = length ? av_strncasecmp(a, b, length) : 0;
        if (order)
            return order;
        a += length;
        b += length;
    }
    return 0;
}

static bool same_but_for_numbers(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, DIGITS);
        b += strspn(b, DIGITS);
        if (av_tolower(*a) != av_tolower(*b))
            return false;
        if (!*a)
            return true;
    }
}

static fwr_status sort_and_check(fwr_image_sequence *list) {
    char **paths = list->paths;

    qsort(paths, (size_t)list->count, sizeof *paths, compare_names);
    for (int i = 1; i < list->count; i++) {
        if (!same_but_for_numbers(paths[i - 1], paths[i]))
            return fwr_fail(
                FWR_ERR_INPUT,
                "%s and %s belong to different image sequences; name one with a pattern, with "
                "%%d for its number",
                paths[i - 1], paths[i]);
        if (!compare_names(&paths[i - 1], &paths[i]))
            return fwr_fail(FWR_ERR_INPUT, "%s and %s have the same number; remove or rename one",
                            paths[i - 1], paths[i]);
    }
    return FWR_OK;
}

static fwr_status find_in_folder(search *s, const char *url, const fwr_log *log) {
    s->folder = av_asprintf("%s%s", url, url[strlen(url) - 1] == '/' ? "" : "/");
    if (!s->folder)
        return fwr_out_of_memory();

    FWR_TRY(fwr_folder_list(url, visit_folder, s));

    const struct unreadable_format *format = unreadable_format_of(s->first_unreadable);
    if (format && !s->list->count)
        return refuse_format(url, format);
    if (format)
        fwr_notice(
            log,
            "%s: %s and other photographs that cannot be read are left out (%d); to have them, %s",
            url, s->first_unreadable, s->unreadable, format->remedy);
    if (!s->list->count)
        return fwr_fail(
            FWR_ERR_INPUT,
            "the folder %s has no numbered images, such as 0001.png; name a file in it, "
            "or put {name} in the output to take each of its recordings",
            url);
    if (s->unnumbered)
        fwr_notice(log, "%s: images with no number in their name are left out (%d)", url,
                   s->unnumbered);
    return sort_and_check(s->list);
}

static fwr_status find_by_pattern(search *s, const char *url) {
    const struct unreadable_format *format = unreadable_format_of(url);

    if (!fwr_pattern_parse(url, &s->pattern))
        return FWR_OK;
    if (!fwr_has_image_extension(url))
        return format ? refuse_format(url, format) : FWR_OK;

    s->folder = av_strndup(url, (size_t)s->pattern.folder);
    if (!s->folder)
        return fwr_out_of_memory();

    FWR_TRY(fwr_folder_list(*s->folder ? s->folder : ".", visit_pattern, s));
    if (!s->list->count)
        return fwr_fail(FWR_ERR_INPUT,
                        "no file is named %s, or so with a number; check the name and the number "
                        "of digits",
                        url);
    return sort_and_check(s->list);
}

fwr_status fwr_image_sequence_find(fwr_image_sequence *list, const char *url, const fwr_log *log) {
    search s = {.list = list};
    fwr_status status = FWR_OK;
    fwr_file_id id;

    if (fwr_is_folder(url))
        status = find_in_folder(&s, url, log);
    else if (!fwr_file_identify(url, &id))
        status = find_by_pattern(&s, url);
    av_free(s.folder);
    return status;
}

/* The value of the `run`th run of digits in a file's name, before its extension; -1 if none. */
static int64_t number_in_name(const char *path, int run) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *extension = strrchr(name, '.');

    for (name += strcspn(name, DIGITS); *name && (!extension || name < extension); run--) {
        if (!run)
            return strtoll(name, NULL, 10);
        name += strspn(name, DIGITS);
        name += strcspn(name, DIGITS);
    }
    return -1;
}

/* Which run of digits numbers the stills: the last that changes, or else the last. */
static int counting_run(const fwr_image_sequence *list) {
    const char *first = list->paths[0], *second = list->paths[list->count > 1];
    int changing = -1, run = 0;

    for (; number_in_name(first, run) >= 0; run++) {
        if (number_in_name(first, run) != number_in_name(second, run))
            changing = run;
    }
    return changing >= 0 ? changing : FWR_MAX(run - 1, 0);
}

static fwr_status unpaired(const char *path, const char *where, const char *neighbour) {
    return fwr_fail(FWR_ERR_INPUT,
                    "%s has no counterpart: a still is missing %s %s, so the inputs would be out "
                    "of step; add the missing one, or move the other away",
                    path, where, neighbour);
}

/* Cameras count on their own, so what must agree is the step from each number to the next. */
fwr_status fwr_image_sequence_check_pair(const fwr_image_sequence *a, const fwr_image_sequence *b,
                                         int64_t shift) {
    if (shift < 0)
        return fwr_image_sequence_check_pair(b, a, -shift);

    const int run_a = counting_run(a), run_b = counting_run(b);
    const int64_t first_a = number_in_name(a->paths[0], run_a);
    const int64_t first_b = number_in_name(b->paths[0], run_b);
    const bool same_length = a->count - shift == b->count;

    if (!shift && !same_length && first_a != first_b && first_a >= 0 && first_b >= 0 &&
        (first_a < first_b) == (a->count > b->count) &&
        first_a <= number_in_name(b->paths[b->count - 1], run_b) &&
        first_b <= number_in_name(a->paths[a->count - 1], run_a))
        return first_a < first_b ? unpaired(a->paths[0], "before", b->paths[0])
                                 : unpaired(b->paths[0], "before", a->paths[0]);

    for (int i = 1; i < b->count && i + shift < a->count; i++) {
        char *const *in_a = &a->paths[i + shift], *const *in_b = &b->paths[i];
        const int64_t last_a = number_in_name(in_a[-1], run_a);
        const int64_t last_b = number_in_name(in_b[-1], run_b);
        const int64_t next_a = number_in_name(*in_a, run_a), next_b = number_in_name(*in_b, run_b);

        /* A counter that starts again tells nothing, and two clocks need not tick together. */
        if (last_a < 0 || last_b < 0 || next_a <= last_a || next_b <= last_b)
            continue;

        const int64_t step_a = next_a - last_a, step_b = next_b - last_b;
        const bool clock = run_a >= 2 && run_b >= 2 && FWR_MAX(next_a, next_b) < 60;
        const bool counted =
            FWR_MIN(step_a, step_b) == 1 || (!clock && FWR_MAX(next_a, next_b) <= MAX_COUNTER);
        if (step_a != step_b && (counted || !same_length))
            return step_a < step_b ? unpaired(*in_a, "after", in_b[-1])
                                   : unpaired(*in_b, "after", in_a[-1]);
    }
    return FWR_OK;
}

static fwr_status open_still(const char *path, fwr_infile *file) {
    if (fwr_infile_open(file, path) != FWR_OK)
        return fwr_fail(FWR_ERR_INPUT, "cannot open %s: %s; check its name and permissions", path,
                        fwr_last_error());
    if (!file->size)
        return fwr_fail(FWR_ERR_INPUT, "%s is empty; replace or remove it", path);
    if (file->size > MAX_FILE_SIZE)
        return fwr_fail(FWR_ERR_UNSUPPORTED, "%s is larger than the limit of %d MB for a still",
                        path, MAX_FILE_SIZE >> 20);
    return FWR_OK;
}

/* `to` is NULL if there was no memory for it. */
static fwr_status read_still(const char *path, const fwr_infile *file, void *to,
                             const atomic_bool *interrupted) {
    if (!to)
        return fwr_out_of_memory();

    const int64_t got = fwr_infile_read(file, 0, to, (size_t)file->size, interrupted);
    return got == file->size ? FWR_OK : fwr_read_failure(path, got < 0 ? got : -FWR_OS_IO_ERROR);
}

fwr_status fwr_image_sequence_read(const fwr_image_sequence *list, int number,
                                   const atomic_bool *interrupted, AVPacket *packet) {
    const char *path = list->paths[number];
    fwr_infile file = {0};
    fwr_status status = open_still(path, &file);

    av_packet_unref(packet);
    if (status == FWR_OK)
        status =
            read_still(path, &file, av_new_packet(packet, (int)file.size) < 0 ? NULL : packet->data,
                       interrupted);
    fwr_infile_close(&file);
    return status;
}

fwr_status fwr_image_sequence_read_bytes(const fwr_image_sequence *list, int number,
                                         const atomic_bool *interrupted, fwr_bytes *bytes) {
    const char *path = list->paths[number];
    fwr_infile file = {0};
    fwr_status status = open_still(path, &file);

    bytes->size = 0;
    if (status == FWR_OK)
        status = read_still(path, &file, fwr_bytes_extend(bytes, (size_t)file.size), interrupted);
    fwr_infile_close(&file);
    return status;
}

fwr_status fwr_image_sequence_read_metadata(const fwr_image_sequence *list, int number,
                                            const atomic_bool *interrupted, const AVFrame *decoded,
                                            fwr_side_data **data) {
    const AVFrameSideData *profile = av_frame_get_side_data(decoded, AV_FRAME_DATA_ICC_PROFILE);
    fwr_bytes file = {0};

    fwr_side_data_replace(data, NULL);
    *data = fwr_side_data_create();

    fwr_status status = *data ? fwr_image_sequence_read_bytes(list, number, interrupted, &file)
                              : fwr_out_of_memory();
    if (status == FWR_OK)
        status = fwr_still_read_metadata((const uint8_t *)file.data, file.size, *data);
    fwr_bytes_free(&file);
    if (status != FWR_OK || !profile)
        return status;

    fwr_bytes_add(&(*data)->icc_profile, profile->data, profile->size);
    return fwr_bytes_status(&(*data)->icc_profile);
}
