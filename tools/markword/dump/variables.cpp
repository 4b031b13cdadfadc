#include "tools/markword/dump/variables.hpp"

#include <elfutils/libdwfl.h>
#include <pthread.h>

#include <functional>

namespace mw::dump {
namespace {

using VariableVisitor = std::function<void(const char* name, uintptr_t address, size_t size)>;

void for_each_variable(const Symbolizer& symbols, VariableVisitor visitor) {
  const auto visit = [](Dwfl_Module* module, void**, const char*, Dwarf_Addr, void* call) -> int {
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
      GElf_Sym symbol;
      GElf_Addr address = 0;
      const char* name =
          dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
          symbol.st_shndx != SHN_UNDEF) {
        (*static_cast<VariableVisitor*>(call))(name, address, symbol.st_size);
      }
    }
    return DWARF_CB_OK;
  };
  dwfl_getmodules(symbols.dwfl(), visit, &visitor, 0);
}

}  // namespace

std::vector<uintptr_t> mutex_sized_variables(const Symbolizer& symbols) {
  std::vector<uintptr_t> addresses;
  for_each_variable(symbols, [&](const char*, uintptr_t address, size_t size) {
    if (size == sizeof(pthread_mutex_t) && address % alignof(pthread_mutex_t) == 0) {
      addresses.push_back(address);
    }
  });
  return addresses;
}

uintptr_t variable_named(const Symbolizer& symbols, std::string_view name) {
  uintptr_t found = 0;
  for_each_variable(symbols, [&](const char* other, uintptr_t address, size_t) {
    found = other == name ? address : found;
  });
  return found;
}

}  // namespace mw::dump
