/* The threads take the stills in turn, so those that are being written are always consecutive. */
#include "media/output/still_writer.h"

#include "base/first_error.h"
#include "base/os/clock.h"
#include "base/os/thread.h"
#include "media/ffmpeg/buffer_order.h"

#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 8 /* they mostly wait, so the number of cores does not matter */
};

typedef struct slot {
    fwr_still_writer *writer;
    fwr_thread thread;
    fwr_cond changed;
    char *path; /* not NULL while the thread has a still, and the rest is the thread's */
    AVPacket *packet;
    fwr_still_metadata metadata;
} slot;

struct fwr_still_writer {
    bool overwrite;
    int next;
    slot slots[THREADS];

    fwr_mutex mutex; /* guards these, and each slot's `path` */
    bool finishing;
    fwr_first_error error;
};

fwr_status fwr_still_commit(fwr_outfile *file, const AVPacket *packet,
                            const fwr_still_metadata *metadata) {
    fwr_status status = fwr_outfile_write(file, 0, packet->data, metadata->at);

    if (status == FWR_OK)
        status = fwr_outfile_write(file, file->size, metadata->bytes.data, metadata->bytes.size);
    if (status == FWR_OK)
        status = fwr_outfile_write(file, file->size, packet->data + metadata->at,
                                   (size_t)packet->size - metadata->at);
    if (status == FWR_OK)
        return fwr_outfile_close(file);
    fwr_outfile_discard(file);
    return status;
}

static fwr_status write_file(slot *s) {
    /* A pipe that has just taken the file's place fails, as nothing could end the wait for it. */
    fwr_outfile file = {.timeout = 1};
    fwr_status status = fwr_outfile_open(&file, s->path, s->writer->overwrite);

    if (status == FWR_OK)
        status = fwr_still_commit(&file, s->packet, &s->metadata);
    FWR_BUFFER_RETURNED(s->packet->data);
    av_packet_unref(s->packet);
    fwr_bytes_free(&s->metadata.bytes);
    return status;
}

static void *run(void *argument) {
    slot *s = argument;
    fwr_still_writer *w = s->writer;

    fwr_lock(&w->mutex);
    while (s->path || !w->finishing) {
        if (!s->path) {
            fwr_cond_wait(&s->changed, &w->mutex, FWR_NEVER);
            continue;
        }
        fwr_unlock(&w->mutex);
        const fwr_status status = write_file(s);
        fwr_lock(&w->mutex);

        fwr_first_error_keep(&w->error, status);
        free(s->path);
        s->path = NULL;
        fwr_cond_signal(&s->changed);
    }
    fwr_unlock(&w->mutex);
    return NULL;
}

fwr_status fwr_still_writer_create(bool overwrite, fwr_still_writer **writer) {
    fwr_still_writer *w = *writer = calloc(1, sizeof *w);

    if (!w)
        return fwr_out_of_memory();
    w->overwrite = overwrite;
    fwr_mutex_init(&w->mutex);
    for (int i = 0; i < THREADS; i++)
        fwr_cond_init(&w->slots[i].changed);

    for (int i = 0; i < THREADS; i++) {
        slot *s = &w->slots[i];

        s->writer = w;
        s->packet = av_packet_alloc();
        if (!s->packet)
            return fwr_out_of_memory();
        FWR_TRY(fwr_thread_start(&s->thread, "fwr-still", run, s));
    }
    return FWR_OK;
}

fwr_status fwr_still_writer_submit(fwr_still_writer *w, const char *path, AVPacket *packet,
                                   fwr_still_metadata *metadata) {
    slot *s = &w->slots[w->next];
    char *copy = strdup(path);

    if (!copy)
        return fwr_out_of_memory();

    fwr_lock(&w->mutex);
    while (s->path)
        fwr_cond_wait(&s->changed, &w->mutex, FWR_NEVER);

    const fwr_status status = fwr_first_error_status(&w->error);
    if (status == FWR_OK) {
        s->path = copy;
        av_packet_move_ref(s->packet, packet);
        s->metadata = *metadata;
        *metadata = (fwr_still_metadata){0};
        w->next = (w->next + 1) % THREADS;
        fwr_cond_signal(&s->changed);
    } else {
        free(copy);
    }
    fwr_unlock(&w->mutex);
    return status;
}

fwr_status fwr_still_writer_finish(fwr_still_writer *w) {
    if (!w)
        return FWR_OK;

    fwr_lock(&w->mutex);
    w->finishing = true;
    for (int i = 0; i < THREADS; i++)
        fwr_cond_signal(&w->slots[i].changed);
    fwr_unlock(&w->mutex);

    for (int i = 0; i < THREADS; i++) {
        fwr_thread_join(&w->slots[i].thread);
        fwr_cond_destroy(&w->slots[i].changed);
        av_packet_free(&w->slots[i].packet);
    }

    const fwr_status status = fwr_first_error_status(&w->error);
    fwr_mutex_destroy(&w->mutex);
    free(w);
    return status;
}
