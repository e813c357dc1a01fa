/* Switches a thread to the C locale and back. */
#include "base/os/c_locale.h"

#include "base/os/thread.h"

#include <locale.h>

static locale_t c_locale;
static _Thread_local locale_t previous;
static _Thread_local int depth;

/* The C library has this one built in, so it needs no memory. */
static void open_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

void fwr_c_locale_enter(void) {
    static fwr_once once = FWR_ONCE_INIT;

    fwr_call_once(&once, open_locale);
    if (depth++ == 0)
        previous = uselocale(c_locale);
}

void fwr_c_locale_leave(void) {
    if (--depth == 0)
        uselocale(previous);
}
