#include "tools/markword/module_index.hpp"

#include <dwarf.h>

namespace mw {
namespace {

// Of several names for one thing, a global one is the best, and then the first in the table.
AddressRanges<ModuleIndex::Symbol> index_symbols(Dwfl_Module* module) {
  AddressRanges<ModuleIndex::Symbol> symbols;
  for (const int binding : {STB_LOCAL, STB_WEAK, STB_GNU_UNIQUE, STB_GLOBAL}) {
    for (int i = dwfl_module_getsymtab(module) - 1; i > 0; --i) {
      GElf_Sym symbol;
      GElf_Addr start = 0;
      const char* name =
          dwfl_module_getsym_info(module, i, &symbol, &start, nullptr, nullptr, nullptr);
      if (name != nullptr && GELF_ST_BIND(symbol.st_info) == binding && symbol.st_size > 0 &&
          symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_TLS) {
        symbols.add(start, start + symbol.st_size, {name, start});
      }
    }
  }
  symbols.sort();
  return symbols;
}

// The linker moves the ranges of the code that it has discarded to address 0 or 1.
void add_ranges(Dwarf_Die& die, AddressRanges<Dwarf_Die>& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
    if (start > 1) {
      ranges.add(start, end, die);
    }
  }
}

// With -gsplit-dwarf the unit is a skeleton, and the functions are in a file that libdw finds.
AddressRanges<Dwarf_Die> index_functions(Dwarf_Die unit) {
  uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  const auto visit = [](Dwarf_Die* function, void* ranges) -> int {
    add_ranges(*function, *static_cast<AddressRanges<Dwarf_Die>*>(ranges));
    return DWARF_CB_OK;
  };
  AddressRanges<Dwarf_Die> functions;
  dwarf_getfuncs(type == DW_UT_skeleton && split.cu != nullptr ? &split : &unit, visit, &functions,
                 0);
  functions.sort();
  return functions;
}

}  // namespace

std::optional<ModuleIndex::Symbol> ModuleIndex::symbol_at(uint64_t address) {
  if (!symbols_) {
    symbols_ = index_symbols(module_);
  }
  return symbols_->find(address);
}

std::optional<ModuleIndex::Code> ModuleIndex::code_at(uint64_t pc) {
  if (!units_) {  // Not from .debug_aranges, which Clang does not write.
    units_.emplace();
    for (Dwarf_Die* unit = nullptr;
         (unit = dwfl_module_nextcu(module_, unit, &bias_)) != nullptr;) {
      add_ranges(*unit, *units_);
    }
    units_->sort();
  }
  const uint64_t address = pc - bias_;
  const std::optional<Dwarf_Die> unit = units_->find(address);
  if (!unit) {
    return std::nullopt;
  }
  const auto [functions, is_new] = functions_.try_emplace(unit->cu);
  if (is_new) {
    functions->second = index_functions(*unit);
  }
  return Code{address, *unit, functions->second.find(address)};
}

}  // namespace mw
