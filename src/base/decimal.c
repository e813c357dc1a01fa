/* Reads numbers in the C locale, whichever the application has set. */
#include "base/decimal.h"

#include "base/thread.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static locale_t plain;

static void open_locale(void) {
    plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

const char *fwr_decimal_read(const char *text, double *value) {
    static fwr_once once = FWR_ONCE_INIT;
    char *end;

    fwr_call_once(&once, open_locale);
    if (!plain)
        return NULL;
    *value = strtod_l(text, &end, plain);

    /* strtod() also takes leading blanks, hexadecimal and words such as "nan". */
    const bool decimal = end > text && end == text + strspn(text, "0123456789+-.eE");
    return decimal && isfinite(*value) ? end : NULL;
}
