/* Copies structs between callers and a library of different releases. */
#include "base/params.h"

#include "base/arith.h"
#include "base/error.h"

#include <string.h>

enum {
    LARGEST_STRUCT = 4096
};

static fwr_status size_of(const void *external, size_t *size) {
    memcpy(size, external, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_STRUCT)
        return fwr_fail(FWR_ERR_USAGE, "a struct has no valid struct_size; make it with the macro "
                                       "of its name, or set struct_size to its sizeof");
    return FWR_OK;
}

fwr_status fwr_params_check_unset(const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (((const unsigned char *)bytes)[i])
            return fwr_fail(FWR_ERR_UNSUPPORTED,
                            "a struct sets a field that this release lacks or reserves; leave it "
                            "zero, or upgrade libframeweir");
    }
    return FWR_OK;
}

fwr_status fwr_params_read(void *internal, size_t internal_size, const void *external) {
    size_t size;

    memset(internal, 0, internal_size);
    if (!external)
        return FWR_OK;
    FWR_TRY(size_of(external, &size));
    if (size > internal_size)
        FWR_TRY(
            fwr_params_check_unset((const char *)external + internal_size, size - internal_size));

    memcpy(internal, external, FWR_MIN(size, internal_size));
    return FWR_OK;
}

fwr_status fwr_params_write(void *external, const void *internal, size_t internal_size) {
    size_t size;

    if (!external)
        return fwr_fail(FWR_ERR_USAGE, "the struct to fill is NULL");
    FWR_TRY(size_of(external, &size));

    memset(external, 0, size);
    memcpy(external, internal, FWR_MIN(size, internal_size));
    memcpy(external, &size, sizeof size);
    return FWR_OK;
}
