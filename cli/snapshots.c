/* Decodes a few frames of each input, in a pipeline for each. */
#include "snapshots.h"

#include "files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct reading {
    fwr_device *device;
    int lens_count;
    int reader[FWR_MAX_INPUTS]; /* the first lens that has the same picture */
    fwr_pipeline *pipelines[FWR_MAX_INPUTS];
    fwr_port *decoders[FWR_MAX_INPUTS], *outputs[FWR_MAX_INPUTS];
} reading;

bool snapshots_use_up(const camera *c, const invocation *inv) {
    for (int lens = 0; lens < c->lens_count; lens++)
        if (input_is_stream(inv, c->footage[lens]))
            return true;
    return false;
}

static fwr_status note(snapshots *s, fwr_status status, const char *message) {
    if (status != FWR_OK)
        snprintf(s->error, sizeof s->error, "%s", message);
    return status;
}

static fwr_status open_lens(snapshots *s, reading *r, const camera *c, const invocation *inv,
                            int lens, stretch wanted) {
    const int first = camera_first_sharer(c, lens);
    const int track = first < lens ? camera_track(c, lens, r->decoders[first]) : 0;
    fwr_port_info *leader = fwr_port_info(.frame_rate = inv->frame_rate);

    r->reader[lens] = track ? lens : first;
    if (r->reader[lens] < lens)
        return FWR_OK;
    if (track && fwr_path_is_pipe(c->footage[lens]))
        return note(s, FWR_ERR_UNSUPPORTED, "a pipe can give only one track; save it to a file");
    if (lens && !inv->frame_rate.num)
        fwr_port_describe(r->decoders[0], leader);

    fwr_pipeline *pipeline = r->pipelines[lens] = fwr_pipeline_create(r->device, NULL);
    if (!pipeline)
        return note(s, FWR_ERR_MEMORY, fwr_last_error());

    fwr_decoder_params *params =
        fwr_decoder_params(.url = c->footage[lens], .start = wanted.start,
                           .duration = wanted.duration, .frame_rate = leader->frame_rate,
                           .offset = c->began[lens], .track = track);
    input_complete(inv, params);

    /* A file need not play in real time to be looked at. */
    if (!input_is_stream(inv, params->url)) {
        params->live = false;
        params->timeout = params->reconnect_for = params->max_delay = 0;
    }

    fwr_port *decoder = r->decoders[lens] = fwr_add_decoder(pipeline, params);
    r->outputs[lens] = fwr_add_output(pipeline, decoder, fwr_output_params(.format = FWR_I420));

    const fwr_status status = fwr_pipeline_start(pipeline);
    return note(s, status, fwr_pipeline_error(pipeline));
}

static fwr_status make_image(snapshots *s, int slot, const fwr_port_info *video) {
    if (!s->pixels[slot])
        s->pixels[slot] = malloc(fwr_image_size(FWR_I420, video->width, video->height));
    if (!s->pixels[slot])
        return note(s, FWR_ERR_MEMORY, "out of memory");

    s->images[slot] = (fwr_image){.data = {s->pixels[slot]}, .format = FWR_I420};
    return FWR_OK;
}

static fwr_status keep_frame(snapshots *s, const reading *r, int lens) {
    const int slot = s->frames * r->lens_count + lens;
    fwr_port_info *video = fwr_port_info(.width = 0);

    fwr_port_describe(r->outputs[lens], video);
    if (lens == 0) {
        s->frame_rate = video->frame_rate;
        s->frames_left = video->frame_count;
    }
    if (make_image(s, slot, video) != FWR_OK)
        return FWR_ERR_MEMORY;

    const fwr_status status = fwr_pull_into(r->outputs[lens], &s->images[slot], FWR_FOREVER);
    return note(s, status, fwr_last_error());
}

static fwr_status skip_frame(snapshots *s, fwr_port *output) {
    fwr_frame *frame;
    const fwr_status status = fwr_pull(output, FWR_FOREVER, &frame);

    if (status == FWR_OK)
        fwr_release(frame);
    return note(s, status, fwr_last_error());
}

/* One frame of every input, in turn, since one program may be writing several pipes. */
static fwr_status read_set(snapshots *s, const reading *r, bool keep) {
    fwr_image *set = &s->images[(ptrdiff_t)s->frames * r->lens_count];
    fwr_status status = FWR_OK;

    for (int lens = 0; status == FWR_OK && lens < r->lens_count; lens++) {
        if (r->reader[lens] < lens)
            set[lens] = set[r->reader[lens]];
        else
            status = keep ? keep_frame(s, r, lens) : skip_frame(s, r->outputs[lens]);
    }
    s->frames += keep && status == FWR_OK;
    return status;
}

fwr_status snapshots_take(snapshots *s, const camera *c, const invocation *inv, const fwr_log *log,
                          stretch wanted) {
    const int goal = s->frames + wanted.count;
    reading r = {.lens_count = c->lens_count};
    fwr_status status = fwr_device_open(
        fwr_device_params(.kind = FWR_DEVICE_CPU, .log = log ? *log : (fwr_log){0}), &r.device);

    note(s, status, fwr_last_error());
    for (int lens = 0; status == FWR_OK && lens < r.lens_count; lens++)
        status = open_lens(s, &r, c, inv, lens, wanted);
    for (int i = 0; status == FWR_OK && s->frames < goal && s->frames < MAX_SNAPSHOTS; i++)
        status = read_set(s, &r, i % wanted.every == 0);

    for (int lens = 0; lens < r.lens_count; lens++)
        fwr_pipeline_destroy(r.pipelines[lens]);
    fwr_device_close(r.device);
    if (status != FWR_END)
        return status;
    return note(s, s->frames ? FWR_OK : FWR_ERR_INPUT,
                "there is no frame to look at; check --start and --duration against the input");
}

static fwr_status peek_lens(snapshots *s, const invocation *inv, fwr_port *const *lenses,
                            int lens) {
    fwr_port_info *video = fwr_port_info(.width = 0);

    for (int earlier = 0; earlier < lens; earlier++) {
        if (lenses[earlier] == lenses[lens]) {
            s->images[lens] = s->images[earlier];
            return FWR_OK;
        }
    }
    fwr_port_describe(lenses[lens], video);
    if (make_image(s, lens, video) != FWR_OK)
        return FWR_ERR_MEMORY;

    const fwr_status status = fwr_decoder_peek(inv->pipeline, lenses[lens], &s->images[lens]);
    return note(s, status, fwr_last_error());
}

fwr_status snapshots_peek(snapshots *s, const camera *c, const invocation *inv,
                          fwr_port *const *lenses) {
    fwr_status status = FWR_OK;

    for (int lens = 0; status == FWR_OK && lens < c->lens_count; lens++)
        status = peek_lens(s, inv, lenses, lens);
    s->frames = status == FWR_OK;
    return status;
}

void snapshots_free(snapshots *s) {
    for (int i = 0; i < MAX_SNAPSHOTS * FWR_MAX_INPUTS; i++)
        free(s->pixels[i]);
}
