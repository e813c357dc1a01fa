/* Runs `py-spy dump --json`, which reads the stacks without stopping the process. */
#include "py_spy.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 10000
};

static bool runs_python(const trace_buffer *trace) {
    for (uint32_t i = 0; i < trace->module_count && i < TRACE_MODULES; i++) {
        const char *path = trace->modules[i].path;

        if (!path[TRACE_PATH_SIZE - 1] && strstr(basename(path), "python"))
            return true;
    }
    return false;
}

static size_t read_some(void *buffer, size_t size, void *file) {
    struct pollfd readable = {.fd = *(int *)file, .events = POLLIN};

    return (size_t)(poll(&readable, 1, PATIENCE_MS) > 0 ? read(readable.fd, buffer, size) : -1);
}

/* It gets no environment, which would load the probe into it. */
static json_t *dump(int pid) {
    char number[16];
    char *argv[] = {"py-spy", "dump", "--json", "--nonblocking", "--pid", number, NULL};
    posix_spawn_file_actions_t actions;
    json_t *threads = NULL;
    int ends[2], child;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    snprintf(number, sizeof number, "%d", pid);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    const int error = posix_spawnp(&child, argv[0], &actions, NULL, argv, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!error) {
        threads = json_load_callback(read_some, &ends[0], 0, NULL);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    close(ends[0]);
    return threads;
}

static source_line line_of(const json_t *frame) {
    return (source_line){.function = json_string_value(json_object_get(frame, "name")),
                         .file = json_string_value(json_object_get(frame, "filename")),
                         .line = (int)json_integer_value(json_object_get(frame, "line"))};
}

static location location_of(const json_t *frames) {
    const source_line first = line_of(json_array_get(frames, 0));
    location at = {.function = first.function, .file = first.file, .line = first.line};

    for (size_t i = 1; i < json_array_size(frames) && at.caller_count < STATE_CALLERS; i++)
        at.callers[at.caller_count++] = line_of(json_array_get(frames, i));
    return at;
}

void py_spy_locate(process *p, hang_state *state) {
    const json_t *thread;
    size_t index;

    json_decref(p->python_stacks);
    p->python_stacks = runs_python(p->trace) ? dump(p->pid) : NULL;

    json_array_foreach(p->python_stacks, index, thread) {
        const uint64_t handle = (uint64_t)json_integer_value(json_object_get(thread, "thread_id"));

        for (thread_state *t = state->threads; t < state->threads + state->thread_count; t++) {
            const thread_view *view = process_view_of(p, t->tid);

            if (view && view->record.handle == handle)
                t->python = location_of(json_object_get(thread, "frames"));
        }
    }
}
