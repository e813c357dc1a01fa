/* Which of a reference input's frames the jobs get, if not each in turn. Each job has a mark, and
 * gets the frame that is displayed just after it.
 *
 * With a frame index, each job's frame is listed beforehand, so no other need be decoded. Without
 * one, every frame is decoded and then judged by its timestamp. */
#ifndef FWR_MEDIA_DECODE_SELECTION_H
#define FWR_MEDIA_DECODE_SELECTION_H

#include "base/bytes.h"
#include "media/decode/marks.h"
#include "media/input/frame_sync.h"

/* Starts zeroed, which takes every frame. Constant while the pipeline runs, but for the cursor. */
typedef struct fwr_selection {
    bool active;
    const fwr_frame_sync *reference;
    fwr_rational rate; /* of the result; a mean unless `retimes` */
    bool retimes;
    bool repeats; /* it has no index, and each job reads on to its own frame, or that of the last */
    int64_t count; /* of jobs; an estimate without an index */

    double start, interval; /* of evenly spaced marks */
    fwr_bytes times;        /* doubles: the marks, if they are not */
    double slack;           /* seconds after its mark at which a frame is looked for */
    int64_t first_tick;     /* job 0's new timestamp */

    fwr_bytes numbers; /* with an index, an int for each job: its frame's number in the range */
    int64_t cursor; /* without one: the next mark, or with repeats the frame that was read last */
} fwr_selection;

/* Replaces what `selection` had. Free it even after a failure. */
fwr_status fwr_selection_set(fwr_selection *selection, const fwr_frame_sync *reference,
                             const fwr_marks *marks, bool live);
void fwr_selection_free(fwr_selection *selection);

static inline bool fwr_selection_is_listed(const fwr_selection *selection) {
    return selection->numbers.size > 0;
}

/* The time of a job's mark; infinite past the last. */
double fwr_selection_mark(const fwr_selection *selection, int64_t job);

/* The number of a job's frame; INT_MAX past the last. Unless they are listed, that is the job's own
 * number, or with `repeats` what the frame rate suggests. */
int64_t fwr_selection_number(const fwr_selection *selection, int64_t job);

/* The first job whose frame has that number or a higher one. */
int64_t fwr_selection_job(const fwr_selection *selection, int64_t number);

/* Whether a frame of an input with no index is over before the job's mark. */
bool fwr_selection_precedes(const fwr_selection *selection, int64_t job, const fwr_image *frame);

/* For each frame of such an input in turn: whether it is the frame of a mark. If so, it gets its
 * new timing. Until then, that is in the reference's time base. */
bool fwr_selection_take(fwr_selection *selection, fwr_image *frame);

/* Gives a job's frame its new timing: it lasts until the next job's. */
void fwr_selection_retime(const fwr_selection *selection, int64_t job, fwr_image *frame);

#endif
