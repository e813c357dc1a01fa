/* The C locale, for a section of code on one thread. The application may have set one with a
 * decimal comma, or in which the capital of i is not I. */
#ifndef FWR_BASE_OS_C_LOCALE_H
#define FWR_BASE_OS_C_LOCALE_H

/* Pairs nest. The last fwr_c_locale_leave() gives the thread the locale that it had. */
void fwr_c_locale_enter(void);
void fwr_c_locale_leave(void);

#endif
