/* A point of the scene in two frames that follow each other. The CUDA kernels include this too. */
#ifndef FWR_MOTION_CORRESPONDENCE_H
#define FWR_MOTION_CORRESPONDENCE_H

/* How many a frame has, valid or not. */
#define FWR_CORRESPONDENCES 320

typedef struct fwr_correspondence {
    float rays[2][3]; /* of the rig: in the earlier frame, and in the later */
    float rows[2];    /* -0.5 at the top of the lens and 0.5 at its bottom */
    float noise;      /* its standard deviation in radians; 0 if the point was not found */
} fwr_correspondence;

#endif
