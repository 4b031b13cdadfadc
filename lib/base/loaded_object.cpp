#include "lib/base/loaded_object.hpp"

#include <algorithm>
#include <cstdint>

namespace mw {
namespace {

constexpr ElfW(Half) kNotTheDefault = 0x8000;  // Of a symbol's version number.

uint32_t gnu_hash_of(std::string_view name) {
  uint32_t hash = 5381;
  for (const unsigned char letter : name) {
    hash = hash * 33 + letter;
  }
  return hash;
}

// The debugger's record of a namespace, from version 2 on.
struct LinkedRendezvous {
  r_debug base;
  const LinkedRendezvous* next;
};

}  // namespace

// DT_GNU_HASH. The symbols of one bucket are adjacent, and an odd hash marks the last of them.
struct LoadedObject::HashTable {
  uint32_t bucket_count;
  uint32_t first_definition;
  uint32_t filter_words;
  uint32_t filter_shift;

  [[nodiscard]] std::span<const uint32_t> buckets() const {
    const auto* filter = reinterpret_cast<const ElfW(Addr)*>(this + 1);
    return {reinterpret_cast<const uint32_t*>(filter + filter_words), bucket_count};
  }

  // One past the last symbol of the bucket that begins at `first`. An empty bucket begins at 0.
  [[nodiscard]] uint32_t end_of(uint32_t first) const {
    const uint32_t* hashes = buckets().data() + bucket_count;
    uint32_t index = first;
    while (first != 0 && (hashes[index++ - first_definition] & 1) == 0) {
    }
    return index;
  }
};

LoadedObject::LoadedObject(const link_map& map) : map_(map) {
  for (const ElfW(Dyn)* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    const ElfW(Addr) value = entry->d_un.d_ptr;
    void* address = address_in(value);
    switch (entry->d_tag) {
      case DT_SYMTAB:
        symbols_ = static_cast<Symbol*>(address);
        break;
      case DT_STRTAB:
        strings_ = static_cast<const char*>(address);
        break;
      case DT_GNU_HASH:
        hashes_ = static_cast<const HashTable*>(address);
        break;
      case DT_VERSYM:
        versions_ = static_cast<const ElfW(Half)*>(address);
        break;
      case DT_VERDEF:
        version_names_ = static_cast<const ElfW(Verdef)*>(address);
        break;
      case DT_SONAME:
        soname_ = value;
        break;
      default:
        break;
    }
  }
}

ElfW(Addr) LoadedObject::value_of(ElfW(Sxword) tag) const {
  for (const ElfW(Dyn)* entry = map_.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) {
      return entry->d_un.d_ptr;
    }
  }
  return 0;
}

// The loader makes some values absolute, and leaves others relative.
void* LoadedObject::address_in(ElfW(Addr) value) const {
  return reinterpret_cast<void*>(value < map_.l_addr ? value + map_.l_addr : value);
}

std::string_view LoadedObject::soname() const {
  return soname_ != 0 && strings_ != nullptr ? strings_ + soname_ : "";
}

bool LoadedObject::is_glibc() const {
  const std::string_view name = soname();
  return name == "libc.so.6" || name == "libpthread.so.0" || name == "libdl.so.2";
}

std::array<LoadedObject::Relocations, 2> LoadedObject::relocations() const {
  const auto table = [&](ElfW(Sxword) start, ElfW(Sxword) bytes) {
    return Relocations(static_cast<const ElfW(Rela)*>(address_in(value_of(start))),
                       value_of(bytes) / sizeof(ElfW(Rela)));
  };
  const Relocations others = table(DT_RELA, DT_RELASZ);
  return {value_of(DT_PLTREL) == DT_RELA ? table(DT_JMPREL, DT_PLTRELSZ) : Relocations(),
          others.subspan(std::min(value_of(DT_RELACOUNT), others.size()))};
}

std::span<Symbol> LoadedObject::definitions() const {
  const uint32_t end =
      hashes_ != nullptr ? hashes_->end_of(std::ranges::max(hashes_->buckets())) : 0;
  return end != 0 ? std::span(symbols_ + hashes_->first_definition, symbols_ + end)
                  : std::span<Symbol>();
}

bool LoadedObject::imports(std::string_view name) const {
  return hashes_ != nullptr &&
         std::any_of(symbols_, symbols_ + hashes_->first_definition,
                     [&](const Symbol& symbol) { return name_of(symbol) == name; });
}

Symbol* LoadedObject::find(std::string_view name, std::string_view version) const {
  if (hashes_ == nullptr || symbols_ == nullptr) {
    return nullptr;
  }
  const uint32_t first = hashes_->buckets()[gnu_hash_of(name) % hashes_->bucket_count];
  for (uint32_t index = first, end = hashes_->end_of(first); index < end; ++index) {
    Symbol& symbol = symbols_[index];
    const bool is_default = versions_ == nullptr || (versions_[index] & kNotTheDefault) == 0;
    if (symbol.st_shndx != SHN_UNDEF && name_of(symbol) == name &&
        (version.empty() ? is_default : version_of(symbol) == version)) {
      return &symbol;
    }
  }
  return nullptr;
}

std::string_view LoadedObject::version_of(const Symbol& symbol) const {
  for (const ElfW(Verdef)* version = version_names_; version != nullptr;) {
    const char* bytes = reinterpret_cast<const char*>(version);
    if (version->vd_ndx == (versions_[&symbol - symbols_] & ~kNotTheDefault)) {
      return strings_ + reinterpret_cast<const ElfW(Verdaux)*>(bytes + version->vd_aux)->vda_name;
    }
    version = version->vd_next != 0
                  ? reinterpret_cast<const ElfW(Verdef)*>(bytes + version->vd_next)
                  : nullptr;
  }
  return {};
}

LoadedObject loader() {
  const link_map* map = first_object();
  while (map->l_addr != _r_debug.r_ldbase && map->l_next != nullptr) {
    map = map->l_next;
  }
  return LoadedObject(*map);
}

// The loader keeps a record of each for debuggers. From glibc 2.35 on the records are linked.
// Before, they lie among its other data, where the two addresses that they share give them away.
Namespaces::Namespaces() {
  const LoadedObject ld = loader();
  // Not by name: a program that mentions it has a stale copy of its own.
  const auto* linked = static_cast<const LinkedRendezvous*>(ld.address_of(ld.find("_r_debug")));
  if (linked != nullptr && linked->base.r_version >= 2) {
    for (; linked != nullptr && count < kMost; linked = linked->next) {
      heads[count++] = linked->base.r_map;
    }
    return;
  }
  heads[count++] = first_object();
  const Symbol* data = ld.find("_rtld_global");
  for (size_t offset = 0; data != nullptr && offset + sizeof(r_debug) <= data->st_size;
       offset += alignof(r_debug)) {
    const auto* record =
        reinterpret_cast<const r_debug*>(ld.map().l_addr + data->st_value + offset);
    if (record->r_brk == _r_debug.r_brk && record->r_ldbase == _r_debug.r_ldbase && count < kMost) {
      heads[count++] = record->r_map;
    }
  }
}

void* find_anywhere(std::string_view name) {
  for (const link_map* map = first_object(); map != nullptr; map = map->l_next) {
    if (const LoadedObject object(*map); const Symbol* symbol = object.find(name)) {
      return object.address_of(symbol);
    }
  }
  return nullptr;
}

void* find_next_in_line(std::string_view name) {
  bool behind_us = false;
  for (const link_map* map = first_object(); map != nullptr; map = map->l_next) {
    const LoadedObject object(*map);
    if (const Symbol* symbol = behind_us ? object.find(name) : nullptr) {
      return object.address_of(symbol);
    }
    behind_us |= is_own(*map);
  }
  return nullptr;
}

// Before glibc 2.34, libc has stand-ins for some of libpthread's functions.
void* find_in_glibc(std::string_view name, std::string_view version) {
  void* address = nullptr;
  for (const link_map* map = first_object(); map != nullptr; map = map->l_next) {
    const LoadedObject object(*map);
    const Symbol* symbol = object.is_glibc() ? object.find(name, version) : nullptr;
    if (symbol != nullptr && (address == nullptr || object.find("pthread_create") != nullptr)) {
      address = object.address_of(symbol);
    }
  }
  return address;
}

}  // namespace mw
