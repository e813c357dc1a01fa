/* Decides from a recording's stamp and its outputs whether it is done, and what may be replaced. */
#ifndef FWR_API_BATCH_RESUME_H
#define FWR_API_BATCH_RESUME_H

#include "api/batch/plan.h"
#include "api/batch/stamp.h"

/* Of the sizes and both ends of a recording's files, whatever their names and times. */
fwr_status fwr_digest_recording(const fwr_planned_recording *recording,
                                char digest[FWR_DIGEST_SIZE]);

/* Sets `*done` if an earlier run has finished the recording, and its outputs are whole. Fails if
 * doing it would replace a file that is not the batch's to replace. `log` may be NULL. */
fwr_status fwr_resume_check(const fwr_plan *plan, const fwr_planned_recording *recording,
                            const fwr_stamp *stamp, const fwr_log *log, bool *done);

/* Fails if the output exists and the stamp does not list it. */
fwr_status fwr_resume_check_listed(const fwr_stamp *stamp, const char *output);

#endif
