/* Hands a frame to whichever stabiliser there is. */
#include "motion/stabilizer.h"

fwr_frame_motion fwr_stabilizer_next(fwr_stabilizer *s, double timestamp,
                                     const fwr_correspondence *points) {
    return s->gyro ? fwr_gyro_stabilizer_at(s->gyro,
                                            fwr_frame_time(&s->clock, s->clock.zero + timestamp))
                   : fwr_picture_stabilizer_next(s->pictures, timestamp, points);
}

double fwr_stabilizer_memory(const fwr_stabilizer *s) {
    return !s->pictures ? 0 : s->locked ? INFINITY : FWR_PICTURE_WINDOW;
}

void fwr_stabilizer_free(fwr_stabilizer *s) {
    fwr_gyro_stabilizer_destroy(s->gyro);
    fwr_picture_stabilizer_destroy(s->pictures);
    fwr_bytes_free(&s->clock.times);
    *s = (fwr_stabilizer){0};
}
