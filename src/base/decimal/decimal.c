/* Reads numbers in the C locale, whichever the application has set. */
#include "base/decimal/decimal.h"

#include "base/os/c_locale.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

const char *fwr_decimal_read(const char *text, double *value) {
    char *end;

    fwr_c_locale_enter();
    *value = strtod(text, &end);
    fwr_c_locale_leave();

    /* strtod() also takes leading blanks, hexadecimal and words such as "nan". */
    const bool decimal = end > text && end == text + strspn(text, "0123456789+-.eE");
    return decimal && isfinite(*value) ? end : NULL;
}
