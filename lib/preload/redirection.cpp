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

// Makes an object's symbols writable for as long as it lasts.
class WritableSymbols {
 public:
  explicit WritableSymbols(const LoadedObject& object) : base_(object.map().l_addr) {
    const auto symbols = std::as_bytes(object.definitions());
    const auto first = reinterpret_cast<uintptr_t>(symbols.data());
    start_ = first & -getauxval(AT_PAGESZ);
    length_ = first + symbols.size() - start_;

    const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(base_);
    for (const auto& segment :
         std::span(reinterpret_cast<const ElfW(Phdr)*>(base_ + header.e_phoff), header.e_phnum)) {
      if (segment.p_type == PT_LOAD && first - base_ - segment.p_vaddr < segment.p_memsz) {
        protection_ = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                      ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
      }
    }
    writable_ = protection_ != 0 && protect(protection_ | PROT_WRITE);
  }
  ~WritableSymbols() {
    if (writable_) {
      protect(protection_);
    }
  }
  WritableSymbols(const WritableSymbols&) = delete;
  WritableSymbols& operator=(const WritableSymbols&) = delete;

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
  const WritableSymbols symbols(library);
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

}  // namespace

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
  const WritableSymbols symbols(ld);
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
