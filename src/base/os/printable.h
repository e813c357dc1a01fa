/* Makes text safe to show on a terminal. */
#ifndef FWR_BASE_OS_PRINTABLE_H
#define FWR_BASE_OS_PRINTABLE_H

/* Puts '?' for each control character (C0, DEL and C1) that is not in `kept`, and for each byte
 * that is not valid UTF-8. The text never grows. */
void fwr_make_printable(char *text, const char *kept);

/* For `kept`: a message may have several lines, as a compiler's diagnostics do. */
#define FWR_LAYOUT_CHARACTERS "\n\t"

#endif
