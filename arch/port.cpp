// The ports' only variable.
#include "arch/port.hpp"

#if defined(__aarch64__) && !defined(MW_INTERNAL_GENERIC_PORT)
bool mw_internal_has_lse = false;
#endif
