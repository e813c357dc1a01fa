/* The lines of `frameweir info` about a file's camera. */
#ifndef CLI_TELEMETRY_H
#define CLI_TELEMETRY_H

#include "report.h"

exit_status telemetry_print(const fwr_telemetry *telemetry, const fwr_telemetry_info *info);

#endif
