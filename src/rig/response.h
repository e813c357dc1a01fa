/* A camera's response curve as Hugin has it: the EMoR model, with the weights Ra to Re. */
#ifndef FWR_RIG_RESPONSE_H
#define FWR_RIG_RESPONSE_H

#define FWR_RESPONSE_TERMS 5
#define FWR_RESPONSE_POINTS 1024

/* A function from 0..1 to 0..1 that never falls, at evenly spaced points that include both ends. */
typedef struct fwr_response_table {
    float points[FWR_RESPONSE_POINTS];
} fwr_response_table;

/* From linear light to samples. Weights of zero give an average camera, which is not linear. */
void fwr_response_curve(const double weights[FWR_RESPONSE_TERMS], fwr_response_table *curve);

void fwr_response_linear(fwr_response_table *curve);

/* From samples of that many bits to linear light. For 8 bits Hugin joins only 256 points of the
 * curve by straight lines, which lifts the shadows of a steep one; so does this. */
void fwr_response_invert(const fwr_response_table *curve, int bits, fwr_response_table *inverse);

#endif
