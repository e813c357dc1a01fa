/* The frameweir command: picks the verb. */
#include "base/os/process.h"
#include "verbs.h"

#include <stdio.h>
#include <string.h>

static const struct verb {
    const char *name, *summary;
    exit_status (*run)(char **words);
} verbs[] = {
    {"stitch", "turn a 360-degree camera's video into a panorama", verb_stitch},
    {"calibrate", "measure such a camera's lenses from its video, and write a rig", verb_calibrate},
    {"run", "send a video or images through filters and your own kernels", verb_run},
    {"join", "put together the parts of a job that was spread over machines", verb_join},
    {"check", "run any CUDA program, and explain why it hangs or does not overlap", verb_check},
    {"info", "show the devices and codecs that work here, or describe a file", verb_info},
    {0},
};

static void print_help(FILE *stream) {
    fputs("Usage: frameweir VERB [OPTION]...\n"
          "Video pipelines on the GPU, or on the CPU where there is none.\n"
          "\n"
          "Verbs:\n",
          stream);
    for (const struct verb *verb = verbs; verb->name; verb++)
        fprintf(stream, "  %-10s %s\n", verb->name, verb->summary);
    fputs("\n"
          "Examples:\n"
          "  frameweir stitch --dual-fisheye 193 camera.mp4 -o sphere.mp4\n"
          "  frameweir stitch --rig rig.pto front.mp4 back.mp4 -o sphere.mp4\n"
          "  frameweir run clip.mp4 --filter scale=1280x720 -o small.mp4\n"
          "  frameweir check -- ./app\n"
          "  frameweir info\n"
          "\n"
          "'frameweir VERB --help' lists a verb's options; 'frameweir --version' gives the "
          "version.\n"
          "Exit status: 0 done, 1 failed, 2 wrong usage, 3 deadlock found, 4 output written\n"
          "but an input was cut short or damaged.\n",
          stream);
}

static exit_status run_verb(const char *name, char **words) {
    for (const struct verb *verb = verbs; verb->name; verb++) {
        if (strcmp(verb->name, name) == 0) {
            report_set_verb(verb->name);
            return verb->run(words);
        }
    }
    return report_usage(
        "'%s' is not a verb; begin with stitch, calibrate, run, join, check or info", name);
}

static exit_status dispatch(char **words) {
    if (!words[0]) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(words[0], "--version") == 0) {
        printf("frameweir %s\n", fwr_version());
        return EXIT_DONE;
    }
    if (strcmp(words[0], "--help") != 0 && strcmp(words[0], "-h") != 0 &&
        strcmp(words[0], "help") != 0)
        return run_verb(words[0], words + 1);
    if (words[1])
        return run_verb(words[1], (char *[]){"--help", NULL});

    print_help(stdout);
    return EXIT_DONE;
}

/* The locale stays "C", so numbers are read and written the same way everywhere. */
int main(int count, char **words) {
    fwr_process_init();
    report_set_words(words);

    exit_status status = dispatch(count > 0 ? words + 1 : words);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_DONE)
        status = report_failure("cannot write to standard output: %s",
                                fwr_os_error_text(fwr_os_last_error()));

    /* The driver's exit handlers would free what fwr_device_abandon() has left. */
    if (!fwr_process_is_inspected())
        fwr_process_exit_now((int)status);
    return (int)status;
}
