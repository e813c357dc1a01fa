/* Turns the time of a GPS fix into UTC. */
#ifndef FWR_CAMERA_GPS_TIME_H
#define FWR_CAMERA_GPS_TIME_H

#include <math.h>

/* 1980-01-06, less the 18 leap seconds that there have been since 2017. */
#define FWR_UNIX_TIME_OF_GPS_EPOCH (315964800.0 - 18)

/* CAMM and Ricoh specify seconds since the GPS epoch, but some writers count from 1970. The file's
 * creation time, in seconds since 1970, tells which; it is 0 if unknown. */
static inline double fwr_utc_of_gps_time(double seconds, double created) {
    const double year = 365.25 * 86400;

    return created > 0 && fabs(seconds - created) < year ? seconds
                                                         : seconds + FWR_UNIX_TIME_OF_GPS_EPOCH;
}

#endif
