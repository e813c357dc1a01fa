/* Decimal numbers in text, read the same way in every locale. */
#ifndef FWR_BASE_DECIMAL_DECIMAL_H
#define FWR_BASE_DECIMAL_DECIMAL_H

/* Reads the finite number, such as -1.5 or 2e-05, that `text` begins with, and returns what follows
 * it. NULL if there is none. */
const char *fwr_decimal_read(const char *text, double *value);

#endif
