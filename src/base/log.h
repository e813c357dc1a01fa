/* Lines for the caller's log. Never write one with a lock held: the log is user code. */
#ifndef FWR_BASE_LOG_H
#define FWR_BASE_LOG_H

#include "base/error.h"

void fwr_log_write(const fwr_log *log, fwr_log_level level, const char *format, ...) FWR_PRINTF(3);

#define fwr_warn(log, ...) fwr_log_write(log, FWR_LOG_WARNING, __VA_ARGS__)
#define fwr_notice(log, ...) fwr_log_write(log, FWR_LOG_NOTICE, __VA_ARGS__)
#define fwr_debug(log, ...) fwr_log_write(log, FWR_LOG_DEBUG, __VA_ARGS__)

#endif
