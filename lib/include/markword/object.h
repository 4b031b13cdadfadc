/* A monitor for any object, by its address. The manual is mw_attach(3). */
#ifndef MARKWORD_OBJECT_H
#define MARKWORD_OBJECT_H

#include <markword/monitor.h>

#ifdef __cplusplus
extern "C" {
#endif

MW_INTERNAL_API int mw_attach(const void* object, mw_monitor_t** monitor);
MW_INTERNAL_API int mw_detach(mw_monitor_t* monitor);

MW_INTERNAL_BEGIN_TRUSTED

MW_INTERNAL_INLINE mw_monitor_t* mw_internal_attach(const void* object) {
  mw_monitor_t* monitor;
  if (mw_attach(object, &monitor) != 0) {
    mw_internal_stop_v1(object ? "MW_SYNCHRONIZED can get no monitor" : "MW_SYNCHRONIZED on null");
  }
  return monitor;
}

MW_INTERNAL_INLINE void mw_internal_detach(mw_monitor_t* const* monitor) { mw_detach(*monitor); }

MW_INTERNAL_END_TRUSTED

/* Declares `name` as the object's monitor, and holds it until the end of the enclosing block. */
#define MW_SYNCHRONIZED(name, object)                                     \
  mw_monitor_t* const name __attribute__((cleanup(mw_internal_detach))) = \
      mw_internal_attach(object);                                         \
  MW_GUARD(name)

#ifdef __cplusplus
}
#endif

#endif
