/* The scheduler's side of timelines: rising counters, and the participants that wait for and signal
 * them.
 *
 * A participant is a job, or something of the caller's: a waiting thread, a deferred launch, a
 * stream that will signal. It declares its waits and signals beforehand, which lets priority pass
 * from waiter to signaller, and lets a cycle be refused before anybody sleeps in it. */
#ifndef FWR_SCHED_TIMELINE_H
#define FWR_SCHED_TIMELINE_H

#include <frameweir/status.h>

#include <sys/queue.h>

#define FWR_MAX_SYNC_POINTS 4 /* waits of one participant, and signals */

typedef struct fwr_sched fwr_sched;
typedef struct fwr_job fwr_job;
typedef struct fwr_participant fwr_participant;
typedef struct fwr_counter fwr_counter;

/* A wait that is not over, or a signal that has not been given. */
typedef struct fwr_sync_point {
    fwr_counter *counter; /* NULL once it is over */
    uint64_t value;
    bool donates; /* a wait that passes its participant's rank on */
    fwr_participant *participant;
    TAILQ_ENTRY(fwr_sync_point) link;

    struct fwr_sync_point *signaller;    /* of a wait; see fwr_wait_signaller() */
    LIST_HEAD(, fwr_sync_point) waiters; /* of a signal: the waits whose signaller it is */
    LIST_ENTRY(fwr_sync_point) waiter_link;
} fwr_sync_point;

TAILQ_HEAD(fwr_sync_point_list, fwr_sync_point);

struct fwr_counter {
    fwr_sched *sched;
    const char *name;
    uint64_t value;
    struct fwr_sync_point_list waits, signals;
    uint64_t reach; /* scratch of the search for cycles */
};

struct fwr_participant {
    fwr_job *job;     /* NULL if it is the caller's */
    const char *name; /* of one of the caller's, for messages */
    int priority;
    int rank; /* the highest priority of itself and all that depend on it */

    fwr_sync_point waits[FWR_MAX_SYNC_POINTS], signals[FWR_MAX_SYNC_POINTS];
    int wait_count, signal_count; /* declared */
    int unmet;                    /* waits that are not over */

    bool in_ready_list; /* it is in the scheduler's list of ready participants, or of jobs to review
                         */
    bool rank_dirty;    /* it is in the list of those whose rank may be out of date */
    TAILQ_ENTRY(fwr_participant) link, ready_link, dirty_link;

    uint64_t seen; /* the last search that came to it */
    fwr_participant *next_seen;
};

TAILQ_HEAD(fwr_participant_list, fwr_participant);

typedef struct fwr_sync_point_args {
    fwr_counter *counter;
    uint64_t value;
    bool donates;
} fwr_sync_point_args;

typedef struct fwr_participant_args {
    int wait_count, signal_count;
    fwr_sync_point_args waits[FWR_MAX_SYNC_POINTS], signals[FWR_MAX_SYNC_POINTS];
} fwr_participant_args;

/* `name` outlives the counter, which may be forgotten once both its lists are empty. */
void fwr_counter_init(fwr_counter *counter, fwr_sched *sched, const char *name, uint64_t value);

/* A value that is not above the present one changes nothing. */
void fwr_counter_raise(fwr_counter *counter, uint64_t value);

/* Enters a participant of the caller's; fails, with the cycle in the message, if it could never
 * end. If `unmet` is not zero afterwards, FWR_COMMAND_PARTICIPANT_READY comes when it is. */
fwr_status fwr_participant_register(fwr_sched *sched, fwr_participant *participant,
                                    const char *name, int priority,
                                    const fwr_participant_args *args);

/* Removes it, and gives its signals if `signal`. */
void fwr_participant_unregister(fwr_sched *sched, fwr_participant *participant, bool signal);

/* The first wait that is not over, or NULL. */
const fwr_sync_point *fwr_participant_unmet_wait(const fwr_participant *participant);

/* The lowest signal of another participant that satisfies a wait, the first declared of equals; or
 * NULL.
 */
const fwr_sync_point *fwr_wait_signaller(const fwr_sync_point *wait);

/* Writes "job 12", or the name of one of the caller's. */
void fwr_participant_describe(const fwr_participant *participant, char *text, size_t size);

#endif
