#include "lib/preload/library_waits.hpp"

#include <array>

#include "lib/base/loaded_object.hpp"
#include "lib/preload/left_to_glibc.hpp"
#include "lib/preload/redirection.hpp"

namespace mw::glibc {
namespace {

// Each is set before its watcher can be called.
using OnLock = void(const void* lock);
void (*g_critical_start)();
void (*g_critical_end)();
OnLock* g_critical_name_start;
OnLock* g_critical_name_end;
OnLock* g_set_lock;
OnLock* g_unset_lock;
void (*g_lock_slow)(const void* mutex, const void* how, const void* condition, int flags);
void (*g_unlock_slow)(const void* mutex, const void* waiter);

// Stands for the lock of the critical sections that have no name, which is the library's secret.
const char kUnnamedSection = 0;

// A critical section cannot be tried. So these are hints: the OpenMP locks that are held or wanted.
std::array<const void*, 251> g_busy_sections;

const void*& busy_hint_for(const void* lock) {
  return g_busy_sections[reinterpret_cast<uintptr_t>(lock) % g_busy_sections.size()];
}

template <auto& Function, class... Arguments>
auto call_of(Arguments... arguments) {
  return [=] {
    Function(arguments...);
    return 0;
  };
}

template <class Enter>
[[gnu::noinline]] void enter_and_report(const void* lock, Enter enter) {
  if (shared(busy_hint_for(lock)).exchange(lock, kRelaxed) == lock) {
    report_wait({lock, BlockKind::critical_section}, enter);
    store_hint(busy_hint_for(lock), lock);
  } else {
    enter();
  }
}

template <class Leave>
[[gnu::noinline]] void leave_and_report(const void* lock, Leave leave) {
  if (events::is_awaited(lock)) {
    report_release({lock, LockType::critical}, leave);
  } else {
    store_hint(busy_hint_for(lock), nullptr);
    leave();
  }
}

void enter_unnamed() {
  reports_waits() ? enter_and_report(&kUnnamedSection, call_of<g_critical_start>())
                  : g_critical_start();
}

void leave_unnamed() {
  reports_waits() ? leave_and_report(&kUnnamedSection, call_of<g_critical_end>())
                  : g_critical_end();
}

template <auto& Function>
void enter(const void* lock) {
  reports_waits() ? enter_and_report(lock, call_of<Function>(lock)) : Function(lock);
}

template <auto& Function>
void leave(const void* lock) {
  reports_waits() ? leave_and_report(lock, call_of<Function>(lock)) : Function(lock);
}

// With a condition, this is Mutex::LockWhen.
void lock_slow(const void* mutex, const void* how, const void* condition, int flags) {
  const auto lock = call_of<g_lock_slow>(mutex, how, condition, flags);
  const auto kind = condition != nullptr ? BlockKind::condition_wait : BlockKind::abseil_lock;
  reports_waits() ? report_wait({mutex, kind}, lock) : lock();
}

void unlock_slow(const void* mutex, const void* waiter) {
  const auto unlock = call_of<g_unlock_slow>(mutex, waiter);
  reports_waits() ? report_release({mutex, LockType::abseil}, unlock) : unlock();
}

template <class Function>
Rebinding watcher(const Symbol* symbol, Function*& original, Function* ours) {
  return {symbol, reinterpret_cast<void**>(&original), reinterpret_cast<void*>(ours)};
}

void watch_openmp(const LoadedObject& library) {
  rebind(library, std::array{
                      watcher(library.find("GOMP_critical_start"), g_critical_start, enter_unnamed),
                      watcher(library.find("GOMP_critical_end"), g_critical_end, leave_unnamed),
                      watcher(library.find("GOMP_critical_name_start"), g_critical_name_start,
                              enter<g_critical_name_start>),
                      watcher(library.find("GOMP_critical_name_end"), g_critical_name_end,
                              leave<g_critical_name_end>),
                      watcher(library.find("omp_set_lock"), g_set_lock, enter<g_set_lock>),
                      watcher(library.find("omp_unset_lock"), g_unset_lock, leave<g_unset_lock>),
                  });
}

// Each release has a namespace of its own. The rest of a name vouches for the parameters.
void watch_abseil(const LoadedObject& library) {
  const auto find = [&](std::string_view ending) -> const Symbol* {
    for (const Symbol& symbol : library.definitions()) {
      if (std::string_view(library.name_of(symbol)).ends_with(ending)) {
        return &symbol;
      }
    }
    return nullptr;
  };
  rebind(
      library,
      std::array{
          watcher(find("5Mutex8LockSlowEPKNS0_6MuHowSEPKNS0_9ConditionEi"), g_lock_slow, lock_slow),
          watcher(find("5Mutex10UnlockSlowEPNS0_15SynchWaitParamsE"), g_unlock_slow, unlock_slow),
      });
}

void watch_first(std::string_view soname, void (*watch)(const LoadedObject&)) {
  for (const link_map* map = first_object(); map != nullptr; map = map->l_next) {
    if (const LoadedObject library(*map); library.soname().starts_with(soname)) {
      return watch(library);
    }
  }
}

}  // namespace

void watch_library_waits() {
  watch_first("libgomp", watch_openmp);
  watch_first("libabsl_synchronization", watch_abseil);
}

}  // namespace mw::glibc
