/* An output is replaced only if the batch wrote it and nobody has edited it since. */
#include "api/batch/resume.h"

#include "base/arith.h"
#include "base/os/file.h"
#include "media/output/truncation.h"

#include <inttypes.h>
#include <string.h>

enum {
    END_SIZE = 16 << 10 /* bytes of a file's start and end that are compared */
};

static fwr_status add_file(fwr_bytes *bytes, const char *path) {
    fwr_infile file = {0};
    fwr_status status = fwr_infile_open(&file, path);
    const int64_t size = FWR_MIN(file.size, END_SIZE);

    fwr_bytes_print(bytes, "%" PRId64 "\n", file.size);
    if (status == FWR_OK)
        status = fwr_infile_read_range(&file, 0, size, bytes);
    if (status == FWR_OK)
        status = fwr_infile_read_range(&file, file.size - size, size, bytes);
    fwr_infile_close(&file);
    return status == FWR_OK ? FWR_OK
                            : fwr_fail(status, "cannot read %s: %s", path, fwr_last_error());
}

fwr_status fwr_digest_recording(const fwr_planned_recording *r, char digest[FWR_DIGEST_SIZE]) {
    char *const *const lists[] = {r->then, r->other_lens};
    fwr_bytes bytes = {0};
    fwr_status status = add_file(&bytes, r->inputs[0]);

    for (int i = 0; i < FWR_COUNT(lists); i++) {
        for (char *const *path = lists[i]; status == FWR_OK && path && *path; path++)
            status = add_file(&bytes, *path);
    }
    if (status == FWR_OK)
        fwr_digest(bytes.data, bytes.size, digest);
    fwr_bytes_free(&bytes);
    return status;
}

static fwr_status refuse(const char *output, const char *reason) {
    return fwr_fail(FWR_ERR_OUTPUT, "%s %s; move it away, or replace it with --overwrite", output,
                    reason);
}

fwr_status fwr_resume_check_listed(const fwr_stamp *stamp, const char *output) {
    return fwr_output_size(output) > 0 && !fwr_stamp_find(stamp, output)
               ? refuse(output, "already exists, and is not from this batch")
               : FWR_OK;
}

/* What has become of the outputs that a stamp lists. */
typedef struct survey {
    const char *present, *edited; /* any one that is so, or NULL */
    bool lost;                    /* one is missing or cut short */
} survey;

static fwr_status inspect(const fwr_stamped_output *output, survey *s) {
    const int64_t size = fwr_output_size(output->path);

    if (size > 0)
        s->present = output->path;
    if (size == output->size)
        return FWR_OK;

    const fwr_truncation truncation = size == 0             ? FWR_TRUNCATED
                                      : size > output->size ? FWR_NOT_TRUNCATED
                                                            : fwr_file_truncation(output->path);
    if (truncation == FWR_TRUNCATION_UNKNOWN)
        return refuse(output->path, "is smaller than it was written, so it was cut or edited");
    s->lost |= truncation == FWR_TRUNCATED;
    if (truncation == FWR_NOT_TRUNCATED)
        s->edited = output->path;
    return FWR_OK;
}

static fwr_status check_same_job(const fwr_plan *plan, const fwr_planned_recording *r,
                                 const fwr_stamp *stamp, const char *output) {
    char inputs[FWR_DIGEST_SIZE];

    FWR_TRY(fwr_digest_recording(r, inputs));
    if (strcmp(inputs, stamp->inputs) != 0)
        return refuse(output, "was made from other files of the same name");
    if (strcmp(plan->settings, stamp->settings) != 0)
        return refuse(output, "was made with other options");
    return FWR_OK;
}

fwr_status fwr_resume_check(const fwr_plan *plan, const fwr_planned_recording *r,
                            const fwr_stamp *stamp, const fwr_log *log, bool *done) {
    size_t count;
    const fwr_stamped_output *listed = fwr_stamp_outputs(stamp, &count);
    const bool finished = stamp->state >= FWR_STAMP_DONE;
    survey s = {0};

    *done = false;
    if (plan->overwrite)
        return FWR_OK;

    for (char **output = r->outputs; *output; output++) {
        FWR_TRY(fwr_resume_check_listed(stamp, *output));
        s.lost |= !fwr_stamp_find(stamp, *output);
    }
    for (size_t i = 0; stamp->state != FWR_STAMP_RUNNING && i < count; i++)
        FWR_TRY(inspect(&listed[i], &s));
    if (finished && s.present)
        FWR_TRY(check_same_job(plan, r, stamp, s.present));

    *done = finished && s.present && !s.lost;
    if (s.edited && !*done)
        return refuse(s.edited, "has changed since this batch wrote it");
    if (s.edited)
        fwr_notice(log, "keeping %s, which has changed since it was written", s.edited);
    return FWR_OK;
}
