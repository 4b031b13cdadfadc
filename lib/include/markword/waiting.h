/* More ways to wait in a monitor. The manual is mw_cond_wait(3) and mw_await(3). */
#ifndef MARKWORD_WAITING_H
#define MARKWORD_WAITING_H

#include <markword/monitor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Eight zero bytes are a condition that nobody waits on. */
typedef struct mw_cond {
  uint32_t mw_internal_words[2];
} mw_cond_t;

/* clang-format off */
#define MW_COND_INIT {{0, 0}}
/* clang-format on */

MW_INTERNAL_API int mw_cond_wait(mw_cond_t* cond, mw_monitor_t* monitor) MW_REQUIRES(monitor);
MW_INTERNAL_API int mw_cond_wait_until(mw_cond_t* cond, mw_monitor_t* monitor, clockid_t clock,
                                       const struct timespec* deadline) MW_REQUIRES(monitor);
MW_INTERNAL_API int mw_cond_notify(mw_cond_t* cond);
MW_INTERNAL_API int mw_cond_notify_all(mw_cond_t* cond);
MW_INTERNAL_API int mw_cond_destroy(mw_cond_t* cond);

MW_INTERNAL_API int mw_await(mw_monitor_t* monitor, bool (*ready)(void*), void* argument)
    MW_REQUIRES(monitor);
MW_INTERNAL_API int mw_await_until(mw_monitor_t* monitor, bool (*ready)(void*), void* argument,
                                   clockid_t clock, const struct timespec* deadline)
    MW_REQUIRES(monitor);

/* For std::stop_token. From the first call until that thread makes the second, its waits fail with
 * ECANCELED. */
MW_INTERNAL_API void mw_internal_request_stop_v1(mw_thread_t thread);
MW_INTERNAL_API void mw_internal_forget_stop_v1(void);

#ifdef __cplusplus
}
#endif

#endif
