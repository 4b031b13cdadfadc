// The few facts about an ELF file that decide whether it can be preloaded, and what it is a copy
// of.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

namespace mw {

class ElfFile {
 public:
  explicit ElfFile(const std::filesystem::path& path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  // Raw, and empty if it has none.
  [[nodiscard]] std::string build_id() const;

  [[nodiscard]] bool has_symbol_table() const;

  // The other calls are for programs only.
  [[nodiscard]] bool is_program() const;

  [[nodiscard]] bool same_architecture(const ElfFile& other) const;

  // The dynamic loader that it asks for.
  [[nodiscard]] std::optional<std::string> interpreter() const;

  // The strings of its dynamic entries with this tag, such as DT_NEEDED.
  [[nodiscard]] std::vector<std::string> dynamic_strings(long tag) const;

  // Whether it defines or requires one of these. A weak reference does not count.
  [[nodiscard]] bool has_any_symbol(std::span<const std::string_view> names) const;

 private:
  int descriptor_;
  Elf* elf_ = nullptr;
};

}  // namespace mw
