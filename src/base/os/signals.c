/* Installs and restores POSIX signal handlers. */
#include "base/os/signals.h"

#include "base/arith.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

static const int numbers[] = {
    [FWR_SIGNAL_INTERRUPT] = SIGINT,
    [FWR_SIGNAL_TERMINATE] = SIGTERM,
    [FWR_SIGNAL_HANGUP] = SIGHUP,
};
static struct sigaction previous[FWR_COUNT(numbers)];
static _Atomic(fwr_signal) pending;
static atomic_bool status_requested;

static void record(int number) {
    if (number == SIGUSR1)
        status_requested = true;
    for (int i = FWR_SIGNAL_NONE + 1; i < FWR_COUNT(numbers); i++) {
        if (numbers[i] == number)
            pending = (fwr_signal)i;
    }
}

static const struct sigaction handler = {.sa_handler = record, .sa_flags = SA_RESTART};

void fwr_signals_catch(void) {
    for (int i = FWR_SIGNAL_NONE + 1; i < FWR_COUNT(numbers); i++) {
        sigaction(numbers[i], NULL, &previous[i]);

        /* Under nohup SIGHUP is ignored, and must stay so. */
        if (numbers[i] != SIGHUP || previous[i].sa_handler != SIG_IGN)
            sigaction(numbers[i], &handler, NULL);
    }
}

void fwr_signals_restore(void) {
    for (int i = FWR_SIGNAL_NONE + 1; i < FWR_COUNT(numbers); i++)
        sigaction(numbers[i], &previous[i], NULL);
}

fwr_signal fwr_signal_take(void) {
    return atomic_exchange(&pending, FWR_SIGNAL_NONE);
}

const char *fwr_signal_text(fwr_signal signal) {
    return strsignal(numbers[signal]);
}

void fwr_status_request_catch(void) {
    sigaction(SIGUSR1, &handler, NULL);
}

bool fwr_status_request_take(void) {
    return atomic_exchange(&status_requested, false);
}
