/* The whole C interface. The manual starts at markword(7).
 *
 * Calls that return int give 0 or an errno value. None changes errno, and none is a
 * cancellation point. */
#ifndef MARKWORD_MARKWORD_H
#define MARKWORD_MARKWORD_H

#include <stddef.h>
#include <stdint.h>

#include <markword/annotations.h>
#include <markword/monitor.h>
#include <markword/object.h>
#include <markword/rwlock.h>
#include <markword/snapshot.h>
#include <markword/waiting.h>

#define MW_VERSION_MAJOR 2
#define MW_VERSION_MINOR 0
#define MW_VERSION_PATCH 0

#ifdef __cplusplus
extern "C" {
#endif

MW_INTERNAL_API int mw_set_option(const char* name, const char* value);
MW_INTERNAL_API int mw_get_option(const char* name, char* value, size_t size);
MW_INTERNAL_API int mw_get_counter(const char* name, uint64_t* value);
MW_INTERNAL_API const char* mw_version(void);

#ifdef __cplusplus
}
#endif

#endif
