// Finds what covers an address of one module, in logarithmic time. libdw's own searches go through
// every symbol, or every function of a unit, each time. Each table is built when it is first used.
#pragma once

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

namespace mw {

// Ranges of addresses, which may nest and overlap.
template <class Value>
class AddressRanges {
 public:
  void add(uint64_t start, uint64_t end, Value value) { rows_.push_back({start, end, 0, value}); }

  // After the last add().
  void sort() {
    std::ranges::stable_sort(rows_, {}, &Row::start);
    uint64_t reach = 0;
    for (Row& row : rows_) {
      row.reach = reach = std::max(reach, row.end);
    }
  }

  // Of those that cover the address, the one that starts last, and of those the last added.
  [[nodiscard]] std::optional<Value> find(uint64_t address) const {
    auto row = std::ranges::upper_bound(rows_, address, {}, &Row::start);
    while (row != rows_.begin() && (--row)->reach > address) {
      if (row->end > address) {
        return row->value;
      }
    }
    return std::nullopt;
  }

 private:
  struct Row {
    uint64_t start;
    uint64_t end;
    uint64_t reach;  // The highest end of this row and those before it.
    Value value;
  };

  std::vector<Row> rows_;
};

class ModuleIndex {
 public:
  struct Symbol {
    const char* name;
    uint64_t start;
  };

  struct Code {
    uint64_t address;  // As the debug information has it.
    Dwarf_Die unit;
    std::optional<Dwarf_Die> function;  // None for assembly, or if a .dwo file is missing.
  };

  explicit ModuleIndex(Dwfl_Module* module) : module_(module) {}

  // Only one that covers the address: in a stripped file the nearest one is misleading.
  std::optional<Symbol> symbol_at(uint64_t address);

  std::optional<Code> code_at(uint64_t pc);

 private:
  Dwfl_Module* module_;
  Dwarf_Addr bias_ = 0;
  std::optional<AddressRanges<Symbol>> symbols_;
  std::optional<AddressRanges<Dwarf_Die>> units_;
  std::map<Dwarf_CU*, AddressRanges<Dwarf_Die>> functions_;
};

}  // namespace mw
