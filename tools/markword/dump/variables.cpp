#include "tools/markword/dump/variables.hpp"

#include <elfutils/libdwfl.h>
#include <pthread.h>

namespace mw::dump {

std::vector<uintptr_t> mutex_sized_variables(const Symbolizer& symbols) {
  const auto visit = [](Dwfl_Module* module, void**, const char*, Dwarf_Addr, void* found) -> int {
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      if (dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr) !=
              nullptr &&
          GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size == sizeof(pthread_mutex_t) &&
          address % alignof(pthread_mutex_t) == 0) {
        static_cast<std::vector<uintptr_t>*>(found)->push_back(address);
      }
    }
    return DWARF_CB_OK;
  };
  std::vector<uintptr_t> addresses;
  dwfl_getmodules(symbols.dwfl(), visit, &addresses, 0);
  return addresses;
}

}  // namespace mw::dump
