/* Takes each input's offset from the command line, or from its sound. */
#include "timing.h"

#include "files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_OFFSET 86400 /* seconds */

static exit_status read_sync(const char *label, const char *text, void *target) {
    if (strcmp(text, "timestamps") != 0 && strcmp(text, "audio") != 0)
        return refuse_value(label, text, "timestamps or audio");
    *(bool *)target = strcmp(text, "audio") == 0;
    return EXIT_DONE;
}

static exit_status read_offset(const char *label, const char *text, void *target) {
    input_offsets *offsets = target;
    char *rest;
    const long number = strtol(text, &rest, 10);
    double seconds;

    if (rest == text || *rest != '=')
        return refuse_value(label, text, "N=SECONDS, such as 2=1.5 if input 2 began 1.5 s later");
    if (number < 2 || number > FWR_MAX_INPUTS)
        return report_usage("%s %s: inputs count from 1, and offsets from the first one's start; "
                            "the second input's is %s 2=SECONDS",
                            label, text, label);
    if (offsets->given[number - 1])
        return report_usage("%s is given twice for input %ld; keep one", label, number);

    TRY(read_signed_time(label, rest + 1, &seconds));
    if (fabs(seconds) > LONGEST_OFFSET)
        return refuse_value(label, text, "an offset of up to a day");
    offsets->given[number - 1] = true;
    offsets->seconds[number - 1] = seconds;
    return EXIT_DONE;
}

const option timing_options[] = {
    {"sync", "HOW",
     "timestamps (the default) takes the inputs to have\nbegun together; audio goes by their sound",
     read_sync, .offset = offsetof(timing, by_sound)},
    {"offset", "N=SECONDS",
     "input N, counted from 1, began this much after the\nfirst; negative if before; may be "
     "repeated",
     read_offset, .offset = offsetof(timing, offsets), .repeats = true},
    {0},
};

/* `count` if it is none of them. */
static int place_of(const char *path, const char *const *paths, int count) {
    int place = 0;

    while (place < count && !fwr_paths_are_same(paths[place], path))
        place++;
    return place;
}

/* An input that is typed more than once has its offset at its first place. */
static exit_status gather(const timing *t, const char *const *names, int count,
                          input_offsets *known) {
    for (int i = 1; i < FWR_MAX_INPUTS; i++) {
        if (!t->offsets.given[i])
            continue;
        if (i >= count)
            return report_usage("--offset names input %d, but there %s only %d; they count from 1",
                                i + 1, count == 1 ? "is" : "are", count);

        const int first = place_of(names[i], names, i);
        if (known->given[first] && known->seconds[first] != t->offsets.seconds[i])
            return report_usage("inputs %d and %d are one file, which cannot have two offsets",
                                first + 1, i + 1);
        known->given[first] = true;
        known->seconds[first] = t->offsets.seconds[i];
    }
    return EXIT_DONE;
}

static exit_status listen_for(const char *const *names, int input, double *seconds) {
    if (fwr_file_find_offset(names[0], names[input], seconds) != FWR_OK)
        return report_failure("--sync audio: %s (--offset %d=SECONDS)", fwr_last_error(),
                              input + 1);

    /* As it is printed, so that the option gives the same frames. */
    *seconds = (double)llround(*seconds * 1000) / 1000;
    report("by their sound, %s began %.3f s %s %s (--offset %d=%.3f)", names[input], fabs(*seconds),
           *seconds < 0 ? "before" : "after", names[0], input + 1, *seconds);
    return EXIT_DONE;
}

exit_status timing_find(const timing *t, const word_list *inputs, const char *const *footage,
                        int lens_count, double *began) {
    const char *files[FWR_MAX_INPUTS] = {0};
    const char *const *names = inputs->count ? inputs->items : files;
    int count = inputs->count;
    input_offsets known = {.given = {true}};
    double latest = 0;

    for (int lens = 0; !inputs->count && lens < lens_count; lens++)
        if (place_of(footage[lens], files, count) == count)
            files[count++] = footage[lens];
    TRY(gather(t, names, count, &known));

    if (t->by_sound && count == 1)
        report("warning: --sync audio has no effect on a single input");
    for (int i = 1; i < count; i++) {
        if (t->by_sound && !known.given[i] && place_of(names[i], names, i) == i)
            TRY(listen_for(names, i, &known.seconds[i]));
        latest = fmax(latest, known.seconds[i]);
    }
    for (int lens = 0; lens < lens_count; lens++)
        began[lens] = known.seconds[place_of(footage[lens], names, count - 1)] - latest;
    return EXIT_DONE;
}
