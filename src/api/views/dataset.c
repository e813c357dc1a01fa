/* The start checks the file, the first frame writes it, and a run with no frames leaves nothing
 * behind. Recordings of one scan share it, in any number of processes, so it is never locked and
 * appears whole. */
#include "api/views/dataset.h"

#include "api/graph.h"
#include "api/views/colmap.h"
#include "base/os/file.h"
#include "base/os/new_folders.h"
#include "base/os/outfile.h"

#include <frameweir/files.h>

#include <stdlib.h>
#include <string.h>

typedef struct dataset {
    fwr_stage stage;
    fwr_pipeline *pipeline;
    fwr_view_layout layout;
    bool overwrite;
    fwr_bytes path, text; /* of the file */

    fwr_new_folders folders;
    bool written;
} dataset;

void fwr_dataset_path(const char *url, const char *view, const char *name, fwr_bytes *path) {
    fwr_bytes_add(path, url, (size_t)(fwr_path_basename(url) - url));
    if (view)
        fwr_bytes_print(path, "%s/", view);
    fwr_bytes_print(path, "%s", name);
}

/* So a second recording can join a scan. */
static bool is_written_already(const dataset *self) {
    fwr_bytes old = {0};
    const bool same =
        fwr_is_regular_file(self->path.data) &&
        fwr_file_read(self->path.data, self->text.size, &old.data, &old.size) == FWR_OK &&
        fwr_bytes_equal(&old, &self->text);

    free(old.data);
    return same;
}

static fwr_status check_same_views(const dataset *self) {
    if (is_written_already(self))
        return FWR_OK;
    return fwr_fail(FWR_ERR_OUTPUT,
                    "%s already exists, and describes other views; give the same --views, --size "
                    "and --fov, write to another folder, or replace it with --overwrite",
                    self->path.data);
}

static fwr_status make_folder(dataset *self, const char *view) {
    fwr_bytes path = {0};

    fwr_dataset_path(self->path.data, view, "", &path);

    const fwr_status status =
        path.failed ? fwr_out_of_memory()
                    : fwr_create_folders_for(path.data, FWR_USUAL_FOLDERS, &self->folders);
    fwr_bytes_free(&path);
    return status;
}

static fwr_status prepare(fwr_stage *stage, const fwr_stage_setup *setup) {
    dataset *self = (dataset *)stage;

    (void)setup;
    for (int i = 0; i < self->layout.count; i++)
        FWR_TRY(make_folder(self, self->layout.names[i]));
    if (fwr_path_exists(self->path.data) && !self->overwrite)
        return check_same_views(self);
    return fwr_file_check_writable(
        self->path.data, fwr_writable_params(.overwrite = true, .pipeline = self->pipeline));
}

static fwr_status run(fwr_stage *stage, const fwr_step *step) {
    dataset *self = (dataset *)stage;

    (void)step;
    if (self->written)
        return FWR_OK;
    self->written = true;
    if (!is_written_already(self))
        FWR_TRY(fwr_outfile_publish(self->path.data, self->overwrite, self->text.data,
                                    self->text.size));
    return check_same_views(self);
}

static void destroy(fwr_stage *stage) {
    dataset *self = (dataset *)stage;

    fwr_new_folders_remove_empty(&self->folders);
    fwr_bytes_free(&self->path);
    fwr_bytes_free(&self->text);
    free(self);
}

static const fwr_stage_ops dataset_ops = {.prepare = prepare, .run = run, .destroy = destroy};

fwr_status fwr_graph_add_dataset(fwr_pipeline *pipeline, fwr_port *view,
                                 const fwr_view_layout *layout, const fwr_encoder_params *encoder) {
    const fwr_video *video = fwr_port_video(view);
    dataset *self = calloc(1, sizeof *self);
    fwr_port *sink;

    if (!self)
        return fwr_out_of_memory();
    self->stage = (fwr_stage){.ops = &dataset_ops,
                              .kind = FWR_STAGE_HOST,
                              .name = "describe views",
                              .sink = true,
                              .first_frame_only = true,
                              .video = *video,
                              .memory = view->stage->memory};
    self->pipeline = pipeline;
    self->layout = *layout;
    self->overwrite = encoder->overwrite;
    FWR_TRY(fwr_graph_add(pipeline, &self->stage, &view, 1, &sink));

    fwr_dataset_path(encoder->url, NULL, FWR_COLMAP_RIG_FILE, &self->path);
    FWR_TRY(fwr_bytes_status(&self->path));
    return fwr_colmap_rig_print(layout, video->format.width, video->format.height, &self->text);
}
