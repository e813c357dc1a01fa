/* A long job in parts, each done by its own process on any machine, and then joined.
 *
 * Every process builds the same pipeline, with `in_parts` set on each decoder that has no `follow`,
 * and ends it with fwr_add_part() in place of fwr_add_encoder(). fwr_join() then makes the file
 * that a single run would have: the same frames, timestamps, audio and metadata. */
#ifndef FRAMEWEIR_PARTS_H
#define FRAMEWEIR_PARTS_H

#include <frameweir/encoder.h>
#include <frameweir/rig.h>

#define FWR_MAX_PARTS 10000 /* of one job */

typedef struct fwr_part_params {
    size_t struct_size;
    int number, count; /* this is part `number`, from 1, of `count` */
    /* Parts are of one job if they agree in the content of their inputs, the format of their
     * frames, the encoder's options, and these three, each of which may be NULL. */
    const char *settings;     /* any text for what else decides the pictures; no paths */
    const char *const *files; /* others whose content does, such as a kernel's; ends with NULL */
    const fwr_rig *rig;
    /* Pre-roll: seconds of earlier frames that pass through the stages and are not written, so that
     * a stateful stage has the state of a single run. Default: 1.5 if there is such a stage. */
    double run_in;
} fwr_part_params;

#define fwr_part_params(...) FWR_PARAMS(fwr_part_params, __VA_ARGS__)

/* Adds an encoder for one part, an .mp4, .mov, .mkv or .webm file that also plays by itself, and
 * narrows every decoder to that part's frames. Add it after all other stages. The frames of the
 * pre-roll, and those that are run after the part, count as dropped. An unfinished part in the file
 * is replaced. If the file is this part already, it is kept, and the pipeline has no frames. The
 * pipeline owns the port. The building thread; blocks while the encoder opens and the inputs are
 * sampled. */
FWR_API fwr_port *fwr_add_part(fwr_pipeline *pipeline, fwr_port *source,
                               const fwr_part_params *part, const fwr_encoder_params *encoder);

/* Whether the file of fwr_add_part() is finished: before the start, by an earlier run. A pipeline
 * that was stopped early leaves it unfinished. Any thread; does not block. */
FWR_API bool fwr_part_is_finished(const fwr_port *part);

typedef struct fwr_join_params {
    size_t struct_size;
    const char *const *parts; /* their files, in any order, ending with NULL */
    const char *url, *format; /* as in fwr_encoder_params; not live */
    /* Called on the caller's thread after each frame. Returning false gives FWR_CANCELLED. */
    bool (*progress)(void *user, int64_t frames, int64_t total);
    void *user;
    fwr_log log;
    bool overwrite; /* replace an existing file; a part is never replaced */
    char reserved[7];
    /* Optional: receives whether a part was made from an input that is cut short or damaged. The
     * log names each such part. */
    bool *damaged;
} fwr_join_params;

#define fwr_join_params(...) FWR_PARAMS(fwr_join_params, __VA_ARGS__)

/* Joins all the parts of a job by remuxing, without encoding the video again. FWR_ERR_INPUT, before
 * anything is written, names each part that is missing, unfinished or of another job. A later
 * failure removes the new file. Keeps nothing. Any thread that blocks SIGPIPE; blocks until the
 * file is complete. */
FWR_API fwr_status fwr_join(const fwr_join_params *params);

#endif
