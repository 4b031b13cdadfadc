// Only tables that the loader has mapped are read here, and never the code or the stack. Of DWARF's
// expressions, only those are understood that describe signal frames and realigned stacks.
#include "lib/observe/profile/frame_rules.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <span>

namespace mw::profile {
namespace {

struct Cursor {
  const uint8_t* at;

  template <class T>
  T fixed() {
    T value;
    __builtin_memcpy(&value, at, sizeof value);
    at += sizeof value;
    return value;
  }

  uint8_t byte() { return *at++; }

  int64_t leb128(bool is_signed = false) {
    uint64_t value = 0;
    int bits = 0;
    do {
      value |= uint64_t{*at & 0x7fU} << (bits % 64);
      bits += 7;
    } while ((*at++ & 0x80) != 0);
    const bool is_negative = is_signed && bits < 64 && (at[-1] & 0x40) != 0;
    return static_cast<int64_t>(is_negative ? value | UINT64_MAX << bits : value);
  }

  // In one of the DW_EH_PE encodings, without its base.
  uint64_t encoded(uint8_t encoding) {
    enum : uint8_t { variable = 1, two_bytes = 2, four_bytes = 3, kSize = 7, kSigned = 8 };
    switch (encoding & kSize) {
      case variable:
        return leb128((encoding & kSigned) != 0);
      case two_bytes:
        return fixed<uint16_t>();
      case four_bytes:
        return fixed<uint32_t>();
      default:
        return fixed<uint64_t>();
    }
  }

  // Takes the length that starts a CIE or an FDE, and returns its end.
  const uint8_t* record() {
    const auto length = fixed<uint32_t>();
    return at + length;
  }
};

// A row of .eh_frame_hdr. Both are offsets from the start of that section.
struct IndexRow {
  int32_t function;
  int32_t description;
};

// Linkers write one form of it. The row is for the last function that starts no later than `pc`.
const IndexRow* find_index_row(const uint8_t* section, uintptr_t pc) {
  struct Index {
    std::array<uint8_t, 4> form;
    int32_t eh_frame;
    uint32_t count;
  };
  constexpr std::array<uint8_t, 4> kUsualForm{1, 0x1b, 0x03, 0x3b};
  const auto* index = reinterpret_cast<const Index*>(section);
  if (index == nullptr || index->form != kUsualForm) {
    return nullptr;
  }
  const std::span rows(reinterpret_cast<const IndexRow*>(index + 1), index->count);
  const auto offset = static_cast<int64_t>(pc - reinterpret_cast<uintptr_t>(section));
  const auto after = std::ranges::upper_bound(rows, offset, {}, &IndexRow::function);
  return after != rows.begin() ? &after[-1] : nullptr;
}

// What the descriptions of many functions have in common: a CIE.
struct Common {
  explicit Common(Cursor cursor) : end(cursor.record()) {
    cursor.fixed<uint32_t>();
    const uint8_t version = cursor.byte();
    const uint8_t* letters = cursor.at;
    while (cursor.byte() != 0) {
    }
    code_unit = cursor.leb128();
    data_unit = cursor.leb128(true);
    return_column = version == 1 ? cursor.byte() : cursor.leb128();
    is_augmented = *letters == 'z';
    const int64_t augmentation_size = is_augmented ? cursor.leb128() : 0;
    instructions = cursor.at + augmentation_size;
    for (; *letters != 0; ++letters) {
      if (*letters == 'R') {
        encoding = cursor.byte();
      } else if (*letters == 'L') {
        cursor.byte();
      } else if (*letters == 'P') {
        cursor.encoded(cursor.byte());
      }
      is_signal_frame |= *letters == 'S';
    }
  }

  const uint8_t* end;
  const uint8_t* instructions;
  int64_t code_unit;
  int64_t data_unit;
  int64_t return_column;
  uint8_t encoding = 0;
  bool is_augmented;
  bool is_signal_frame = false;
};

// DW_CFA_*. The last three keep an operand in their low six bits.
enum class Instruction : uint8_t {
  nop = 0x00,
  advance_loc1 = 0x02,
  advance_loc2,
  advance_loc4,
  offset_extended,
  restore_extended,
  undefined,
  same_value,
  in_register,
  remember_state,
  restore_state,
  def_cfa,
  def_cfa_register,
  def_cfa_offset,
  def_cfa_expression,
  expression,
  offset_extended_sf,
  def_cfa_sf,
  def_cfa_offset_sf,
  negate_ra_state = 0x2d,
  args_size,
  advance_loc = 0x40,
  offset = 0x80,
  restore = 0xc0,
};

// Follows the instructions from the start of a function to one place in it.
class RuleMachine {
 public:
  RuleMachine(const Common& common, int64_t distance, FrameRules& state)
      : common_(common), distance_(distance), state_(state) {}

  // False for an instruction that is not understood.
  bool run(Cursor own, const uint8_t* own_end) {
    const bool understood = run_to(Cursor{common_.instructions}, common_.end);
    initial_ = state_;
    return understood && run_to(own, own_end);
  }

 private:
  bool run_to(Cursor code, const uint8_t* end) {
    while (code.at < end && distance_ >= 0) {
      if (!step(code)) {
        return false;
      }
    }
    return true;
  }

  bool step(Cursor& code) {
    using enum Instruction;
    const uint8_t byte = code.byte();
    const uint8_t operand = byte & 0x3f;
    const auto instruction = static_cast<Instruction>(byte == operand ? byte : byte - operand);
    Rule& frame = state_.rules[kFrameAddress];
    switch (instruction) {
      case nop:
      case negate_ra_state:  // The signature is stripped from every return address.
        return true;
      case args_size:
        code.leb128();
        return true;
      case advance_loc:
        return advance(operand);
      case advance_loc1:
        return advance(code.byte());
      case advance_loc2:
        return advance(code.fixed<uint16_t>());
      case advance_loc4:
        return advance(code.fixed<uint32_t>());
      case remember_state:
        if (depth_ < remembered_.size()) {
          remembered_[depth_] = state_;
        }
        return depth_++ < remembered_.size();
      case restore_state:
        if (depth_ > 0) {
          state_ = remembered_[depth_ - 1];
        }
        return depth_-- > 0;
      case def_cfa:
      case def_cfa_sf:
        frame = {Rule::sum, register_of(code.leb128()), 0};
        [[fallthrough]];
      case def_cfa_offset:
      case def_cfa_offset_sf:
        frame.offset = instruction == def_cfa || instruction == def_cfa_offset
                           ? code.leb128()
                           : code.leb128(true) * common_.data_unit;
        return true;
      case def_cfa_register:
        frame = {Rule::sum, register_of(code.leb128()), frame.offset};
        return true;
      case def_cfa_expression:
        frame = expression_rule(code);
        return true;
      case offset:
      case restore:
        return set_rule(instruction, register_of(operand), code);
      default:
        return set_rule(instruction, register_of(code.leb128()), code);
    }
  }

  bool set_rule(Instruction instruction, uint8_t number, Cursor& code) {
    using enum Instruction;
    Rule& rule = state_.rules[number];
    switch (instruction) {
      case offset:
      case offset_extended:
      case offset_extended_sf:
        rule = {Rule::word_at_sum, kFrameAddress,
                static_cast<int32_t>(code.leb128(instruction == offset_extended_sf) *
                                     common_.data_unit)};
        return true;
      case restore:
      case restore_extended:
        rule = initial_.rules[number];
        return true;
      case undefined:
      case same_value:
        rule.kind = instruction == undefined ? Rule::unknown : Rule::unchanged;
        return true;
      case in_register:
        rule = {Rule::sum, register_of(code.leb128()), 0};
        return true;
      case expression:  // It gives the address of the value.
        rule = expression_rule(code);
        rule.kind = rule.kind == Rule::sum ? Rule::word_at_sum : Rule::unknown;
        return true;
      default:
        return false;
    }
  }

  // DW_OP_bregN OFFSET, and perhaps DW_OP_deref.
  Rule expression_rule(Cursor& code) const {
    constexpr uint8_t kFirstBreg = 0x70;
    constexpr uint8_t kDeref = 0x06;
    const int64_t size = code.leb128();
    Cursor operations = code;
    code.at += size;
    const uint8_t number = operations.byte() - kFirstBreg;
    if (size < 2 || number >= kReturnAddress) {
      return {Rule::unknown};
    }
    Rule rule{Rule::sum, register_of(number), static_cast<int32_t>(operations.leb128(true))};
    if (operations.at != code.at) {
      rule.kind = operations.byte() == kDeref && operations.at == code.at ? Rule::word_at_sum
                                                                          : Rule::unknown;
    }
    return rule;
  }

  bool advance(int64_t units) {
    distance_ -= units * common_.code_unit;
    return true;
  }

  [[nodiscard]] uint8_t register_of(uint64_t column) const {
    if (column == static_cast<uint64_t>(common_.return_column)) {
      return kReturnAddress;
    }
    return column < kReturnAddress ? column : kIgnoredRegister;
  }

  const Common& common_;
  int64_t distance_;  // From the place that the state describes to the one that is wanted.
  FrameRules& state_;
  FrameRules initial_;
  std::array<FrameRules, 2> remembered_;  // Compilers need one.
  size_t depth_ = 0;
};

}  // namespace

bool find_frame_rules(uintptr_t pc, FrameRules& found) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(pc), &object) != 0) {
    return false;
  }
  const auto* section = static_cast<const uint8_t*>(object.dlfo_eh_frame);
  const IndexRow* row = find_index_row(section, pc);
  if (row == nullptr) {
    return false;
  }
  Cursor description{section + row->description};
  const uint8_t* end = description.record();
  const uint8_t* link = description.at;
  const Common common(Cursor{link - description.fixed<uint32_t>()});
  description.encoded(common.encoding);  // The function's start, which the row has too.
  const uint64_t size = description.encoded(common.encoding);
  const int64_t augmentation_size = common.is_augmented ? description.leb128() : 0;
  description.at += augmentation_size;
  const uint64_t distance = pc - reinterpret_cast<uintptr_t>(section + row->function);
  found = {.is_signal_frame = common.is_signal_frame};
  return distance < size &&
         RuleMachine(common, static_cast<int64_t>(distance), found).run(description, end);
}

}  // namespace mw::profile
