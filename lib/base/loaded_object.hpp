// The dynamic symbols of an object that the loader has mapped, read without the loader's help.
// dlsym would allocate, take a lock, and need a library that old programs have not loaded.
//
// The lists of objects may be walked only while nothing can be unloaded: during start-up, or when
// called by the loader.
#pragma once

#include <link.h>

#include <array>
#include <span>
#include <string_view>

#pragma weak _DYNAMIC  // A program that is linked with -static has none.

namespace mw {

using Symbol = ElfW(Sym);

class LoadedObject {
 public:
  explicit LoadedObject(const link_map& map);

  [[nodiscard]] const link_map& map() const { return map_; }

  [[nodiscard]] std::string_view soname() const;

  // Whether it is libc, or one of the libraries that became part of libc in glibc 2.34.
  [[nodiscard]] bool is_glibc() const;

  [[nodiscard]] std::span<Symbol> definitions() const;
  [[nodiscard]] bool imports(std::string_view name) const;

  // Null if it has no such definition. An empty version stands for the default one.
  [[nodiscard]] Symbol* find(std::string_view name, std::string_view version = {}) const;

  [[nodiscard]] const char* name_of(const Symbol& symbol) const {
    return strings_ + symbol.st_name;
  }
  [[nodiscard]] std::string_view version_of(const Symbol& symbol) const;

  // Those of its procedure linkage table, and the others that may name a symbol.
  using Relocations = std::span<const ElfW(Rela)>;
  [[nodiscard]] std::array<Relocations, 2> relocations() const;

  [[nodiscard]] const Symbol& symbol_of(const ElfW(Rela) & relocation) const {
    return symbols_[ELF64_R_SYM(relocation.r_info)];
  }

  // Null for null.
  [[nodiscard]] void* address_of(const Symbol* symbol) const {
    return symbol != nullptr ? reinterpret_cast<void*>(map_.l_addr + symbol->st_value) : nullptr;
  }

 private:
  struct HashTable;

  // Of an entry of its dynamic section, or 0.
  [[nodiscard]] ElfW(Addr) value_of(ElfW(Sxword) tag) const;
  [[nodiscard]] void* address_in(ElfW(Addr) value) const;

  const link_map& map_;
  Symbol* symbols_ = nullptr;
  const char* strings_ = nullptr;
  const HashTable* hashes_ = nullptr;
  const ElfW(Half) * versions_ = nullptr;
  const ElfW(Verdef) * version_names_ = nullptr;
  size_t soname_ = 0;
};

// The program, which heads the list of the first namespace.
inline const link_map* first_object() { return _r_debug.r_map; }

// Not so if the program was linked with -static. There is then no list of objects.
inline bool has_loader() { return _r_debug.r_ldbase != 0; }

// The dynamic loader itself.
LoadedObject loader();

// The heads of all the namespaces' lists, in the order of their numbers. Some may be null.
struct Namespaces {
  Namespaces();

  static constexpr size_t kMost = 16;  // glibc's limit.
  const link_map* heads[kMost] = {};
  size_t count = 0;
};

// Whether this is the object that the calling code is part of.
inline bool is_own(const link_map& map) { return map.l_ld == _DYNAMIC; }

// The first definition in any object, the vDSO included. Null if there is none.
void* find_anywhere(std::string_view name);

// The definition that the loader would have chosen if the calling library had none. Null if there
// is no other.
void* find_next_in_line(std::string_view name);

// glibc's own definition of a function, whatever the program has put in front of it. Null if there
// is none.
void* find_in_glibc(std::string_view name, std::string_view version = {});

}  // namespace mw
