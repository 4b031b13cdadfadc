#include "tools/markword/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>

namespace mw {
namespace {

struct Table {
  Elf_Data* entries;
  size_t strings;  // The section that holds their names.
};

std::vector<Table> tables(Elf* elf, std::initializer_list<GElf_Word> types) {
  std::vector<Table> found;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) != nullptr &&
        std::ranges::count(types, header.sh_type) > 0) {
      found.push_back({elf_getdata(section, nullptr), header.sh_link});
    }
  }
  return found;
}

std::string_view string_at(Elf* elf, const Table& table, size_t offset) {
  const char* text = elf_strptr(elf, table.strings, offset);
  return text != nullptr ? text : "";
}

GElf_Ehdr header_of(Elf* elf) {
  GElf_Ehdr header{};
  gelf_getehdr(elf, &header);
  return header;
}

}  // namespace

ElfFile::ElfFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ >= 0) {
    elf_version(EV_CURRENT);
    elf_ = elf_begin(descriptor_, ELF_C_READ_MMAP, nullptr);
  }
}

ElfFile::~ElfFile() {
  if (descriptor_ >= 0) {
    elf_end(elf_);
    close(descriptor_);
  }
}

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = elf_kind(elf_) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf_, &bytes) : 0;
  return size > 0 ? std::string(static_cast<const char*>(bytes), size) : "";
}

bool ElfFile::has_symbol_table() const { return !tables(elf_, {SHT_SYMTAB}).empty(); }

bool ElfFile::is_program() const {
  const GElf_Half type = header_of(elf_).e_type;
  GElf_Phdr first;
  return (type == ET_EXEC || type == ET_DYN) && gelf_getphdr(elf_, 0, &first) != nullptr;
}

bool ElfFile::same_architecture(const ElfFile& other) const {
  const GElf_Ehdr ours = header_of(elf_);
  const GElf_Ehdr theirs = header_of(other.elf_);
  return ours.e_machine == theirs.e_machine && ours.e_ident[EI_CLASS] == theirs.e_ident[EI_CLASS] &&
         ours.e_ident[EI_DATA] == theirs.e_ident[EI_DATA];
}

std::optional<std::string> ElfFile::interpreter() const {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf_, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_INTERP) {
      const Elf_Data* data = elf_getdata_rawchunk(elf_, static_cast<int64_t>(segment.p_offset),
                                                  segment.p_filesz, ELF_T_BYTE);
      return data != nullptr && data->d_size > 0
                 ? std::string(static_cast<const char*>(data->d_buf), data->d_size - 1)
                 : "";
    }
  }
  return std::nullopt;
}

std::vector<std::string> ElfFile::dynamic_strings(long tag) const {
  std::vector<std::string> strings;
  for (const Table& table : tables(elf_, {SHT_DYNAMIC})) {
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(table.entries, i, &entry) != nullptr; ++i) {
      if (entry.d_tag == tag) {
        strings.emplace_back(string_at(elf_, table, entry.d_un.d_val));
      }
    }
  }
  return strings;
}

bool ElfFile::has_any_symbol(std::span<const std::string_view> names) const {
  for (const Table& table : tables(elf_, {SHT_DYNSYM, SHT_SYMTAB})) {
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table.entries, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_BIND(symbol.st_info) == STB_GLOBAL &&
          std::ranges::count(names, string_at(elf_, table, symbol.st_name)) > 0) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace mw
