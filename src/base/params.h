/* Structs that cross the API, whose size depends on the release that the caller was built with.
 *
 * They have no hidden padding, whose bytes would be arbitrary: an older release would take those
 * for a field that it lacks. A new field goes at the end, or takes the place of a `reserved` one.
 */
#ifndef FWR_BASE_PARAMS_H
#define FWR_BASE_PARAMS_H

#include <frameweir/status.h>

/* Copies the caller's struct, which may be NULL, into ours and zeroes the rest. */
fwr_status fwr_params_read(void *internal, size_t internal_size, const void *external);

/* Copies as much of our struct as the caller's can hold. */
fwr_status fwr_params_write(void *external, const void *internal, size_t internal_size);

/* Refuses bytes that are not zero, so that no working program has any when they get a meaning. */
fwr_status fwr_params_check_unset(const void *bytes, size_t size);

#define FWR_READ_PARAMS(internal, external) fwr_params_read(internal, sizeof *(internal), external)
#define FWR_CHECK_RESERVED(field) fwr_params_check_unset(&(field), sizeof(field))

#endif
