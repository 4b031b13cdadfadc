#include "lib/preload/redirection.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "lib/base/loaded_object.hpp"
#include "lib/base/text_line.hpp"
#include "lib/bias/shared_memory.hpp"
#include "lib/preload/sharing.hpp"
#include "lib/preload/timed_calls.hpp"

namespace mw::glibc {
namespace {

// dlmopen loads another libc, with a table of its own, and tells nobody before it binds the plug-in
// to that. But it binds the new libc first, which imports this variable from the loader. We make it
// an indirect symbol, so that the loader asks us for its address at just that moment.
constexpr std::string_view kTripwire = "__libc_stack_end";
void* g_tripwire_address = nullptr;

// Those of audit libraries were running before we came, and keep their own glibc.
size_t g_older_namespaces = 0;

bool is_lock_function(const char* symbol) {
  const char* bare = symbol[0] == '_' && symbol[1] == '_' ? symbol + 2 : symbol;
  if (*bare != 'p' && *bare != 'm' && *bare != 'c') {
    return false;  // Spares most of the names a call of strlen.
  }
  const std::string_view name = bare;
  return name.starts_with("pthread_mutex_") || name.starts_with("pthread_cond_") ||
         name.starts_with("pthread_rwlock_") || name.starts_with("mtx_") ||
         name.starts_with("cnd_");
}

LoadedObject own_object() {
  const Namespaces namespaces;
  for (const link_map* map : std::span(namespaces.heads, namespaces.count)) {
    for (; map != nullptr; map = map->l_next) {
      if (is_own(*map)) {
        return LoadedObject(*map);
      }
    }
  }
  std::abort();
}

// Calls `visit` with each lock function's symbol, and with our own function or null.
template <class Visit>
void for_each_lock_function(const LoadedObject& library, Visit visit) {
  const LoadedObject own = own_object();
  for (Symbol& symbol : library.definitions()) {
    if (const char* name = library.name_of(symbol);
        symbol.st_shndx != SHN_UNDEF && is_lock_function(name)) {
      visit(symbol, own.address_of(own.find(name, library.version_of(symbol))));
    }
  }
}

using Segments = std::span<const ElfW(Phdr)>;

// glibc's libraries begin with their headers.
Segments segments_of_glibc(const LoadedObject& library) {
  const uintptr_t base = library.map().l_addr;
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(base);
  return {reinterpret_cast<const ElfW(Phdr)*>(base + header.e_phoff), header.e_phnum};
}

// For any object of the first namespace. A sanitizer's dl_iterate_phdr may not be ready yet.
Segments segments_of(const LoadedObject& object) {
  struct Search {
    const link_map& map;
    Segments found;
  } search{object.map(), {}};
  const auto visit = [](dl_phdr_info* info, size_t /*size*/, void* argument) {
    auto& [map, found] = *static_cast<Search*>(argument);
    found =
        info->dlpi_name == map.l_name ? Segments(info->dlpi_phdr, info->dlpi_phnum) : Segments();
    return static_cast<int>(!found.empty());
  };
  reinterpret_cast<decltype(&dl_iterate_phdr)>(find_in_glibc("dl_iterate_phdr"))(visit, &search);
  return search.found;
}

// Makes a part of an object writable for as long as it lasts.
class Writable {
 public:
  Writable(const LoadedObject& object, Segments segments, std::span<const std::byte> bytes)
      : base_(object.map().l_addr) {
    const uintptr_t page_bits = -getauxval(AT_PAGESZ);
    const auto first = reinterpret_cast<uintptr_t>(bytes.data());
    start_ = first & page_bits;
    length_ = first + bytes.size() - start_;

    bool is_sealed = false;  // The loader has made the page read-only after relocating it.
    for (const auto& segment : segments) {
      const uintptr_t from = base_ + segment.p_vaddr;
      if (segment.p_type == PT_LOAD && first - from < segment.p_memsz) {
        protection_ = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                      ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
      }
      is_sealed |= segment.p_type == PT_GNU_RELRO && start_ >= (from & page_bits) &&
                   start_ < ((from + segment.p_memsz) & page_bits);
    }
    protection_ = is_sealed ? PROT_READ : protection_;
    writable_ = protection_ != 0 && protect(protection_ | PROT_WRITE);
  }

  // Its symbols.
  Writable(const LoadedObject& object, Segments segments)
      : Writable(object, segments, std::as_bytes(object.definitions())) {}

  ~Writable() {
    if (writable_) {
      protect(protection_);
    }
  }
  Writable(const Writable&) = delete;
  Writable& operator=(const Writable&) = delete;

  explicit operator bool() const { return writable_; }

  void point(Symbol& symbol, const void* to) const {
    symbol.st_value = reinterpret_cast<uintptr_t>(to) - base_;
  }

 private:
  bool protect(int protection) const {  // NOLINT(modernize-use-nodiscard): taking away succeeds.
    return system_call(SYS_mprotect, start_, length_, protection) == 0;
  }

  uintptr_t base_;
  uintptr_t start_;
  size_t length_;
  int protection_ = 0;
  bool writable_;
};

// Doing it twice does no harm.
bool redirect(const LoadedObject& library, std::span<const WatchedFunction> watched) {
  const Writable symbols(library, segments_of_glibc(library));
  bool complete = static_cast<bool>(symbols);
  if (complete) {
    for_each_lock_function(library, [&](Symbol& symbol, const void* ours) {
      ours != nullptr ? symbols.point(symbol, straight_route(ours)) : void(complete = false);
    });
    for (const auto& [name, watcher] : watched) {
      if (Symbol* symbol = library.find(name)) {
        symbols.point(*symbol, watcher);
      }
    }
  }
  return complete;
}

template <class Check>
bool all_of_glibc(const link_map* head, Check check) {
  bool passed = true;
  for (const link_map* map = head; passed && map != nullptr; map = map->l_next) {
    const LoadedObject object(*map);
    passed = !object.is_glibc() || check(object);
  }
  return passed;
}

// The loader holds its lock. A plug-in's constructor may be the first to use one of the program's
// locks, so this is the last chance to refuse it.
void* on_tripwire() {
  const Namespaces namespaces;
  for (size_t i = g_older_namespaces; i < namespaces.count; ++i) {
    note_shared_memory(nullptr,
                       SIZE_MAX);  // Its calls go unwatched, as it has an errno of its own.
    if (!all_of_glibc(namespaces.heads[i], [](auto& library) { return redirect(library, {}); })) {
      (TextLine() << "markword: cannot take over the locks of the libc that dlmopen has loaded for "
                  << namespaces.heads[i]->l_name << ", so they would not exclude the program's")
          .write_to(STDERR_FILENO);
      std::abort();
    }
  }
  return g_tripwire_address;
}

// Null if that address is none of theirs.
void* replacement_for(const void* address, std::span<const Rebinding> functions) {
  const auto found = std::ranges::find_if(functions, [&](const Rebinding& function) {
    return function.symbol != nullptr && *function.original == address;
  });
  return found != functions.end() ? found->ours : nullptr;
}

void rebind_imports(const LoadedObject& object, std::span<const Rebinding> functions) {
  for (const LoadedObject::Relocations table : object.relocations()) {
    for (const auto& relocation : table) {
      if (ELF64_ST_TYPE(object.symbol_of(relocation).st_info) != STT_FUNC ||
          relocation.r_offset % sizeof(void*) != 0) {
        continue;
      }
      auto* slot = reinterpret_cast<void**>(object.map().l_addr + relocation.r_offset);
      if (void* ours = replacement_for(*slot, functions)) {
        if (const Writable page(object, segments_of(object), std::as_bytes(std::span(slot, 1)));
            page) {
          *slot = ours;
        }
      }
    }
  }
}

}  // namespace

void rebind(const LoadedObject& library, std::span<const Rebinding> functions) {
  for (const Rebinding& function : functions) {
    *function.original = library.address_of(function.symbol);
  }
  if (const Writable symbols(library, segments_of(library)); symbols) {
    for (Symbol& symbol : library.definitions()) {
      if (const void* ours = replacement_for(library.address_of(&symbol), functions)) {
        symbols.point(symbol, ours);
      }
    }
  }
  for (const link_map* map = first_object(); map != nullptr; map = map->l_next) {
    rebind_imports(LoadedObject(*map), functions);
  }
}

bool glibc_is_redirected() {
  const Symbol* tripwire = loader().find(kTripwire);
  return tripwire != nullptr && ELF64_ST_TYPE(tripwire->st_info) == STT_GNU_IFUNC;
}

const char* check_redirection() {
  bool trips = false;
  bool known = true;
  all_of_glibc(first_object(), [&](const LoadedObject& library) {
    trips |= library.imports(kTripwire);
    for_each_lock_function(library, [&](Symbol&, const void* ours) { known &= ours != nullptr; });
    return true;
  });
  if (!known) {
    return "it has a lock function that this build does not know";
  }
  return trips && loader().find(kTripwire) != nullptr ? nullptr
                                                      : "a second copy of it would go unnoticed";
}

// Names that were redirected before a failure are harmless: our functions then pass every call on.
const char* redirect_glibc() {
  const LoadedObject ld = loader();
  const Writable symbols(ld, segments_of_glibc(ld));
  if (!symbols || !all_of_glibc(first_object(), [](auto& library) {
        return redirect(library, watched_functions());
      })) {
    return "its symbols cannot be made writable";
  }
  Symbol& tripwire = *ld.find(kTripwire);
  g_tripwire_address = ld.address_of(&tripwire);
  g_older_namespaces = Namespaces().count;
  symbols.point(tripwire, reinterpret_cast<const void*>(on_tripwire));
  tripwire.st_info = ELF64_ST_INFO(ELF64_ST_BIND(tripwire.st_info), STT_GNU_IFUNC);
  return nullptr;
}

}  // namespace mw::glibc
