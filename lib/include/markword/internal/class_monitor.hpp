// Finds a type's monitor. Not for direct use.
//
// A static variable in a template is not enough: hidden visibility and RTLD_LOCAL each give a
// shared object its own copy. So the runtime keeps the monitors, under the types' mangled names.
#ifndef MARKWORD_INTERNAL_CLASS_MONITOR_HPP
#define MARKWORD_INTERNAL_CLASS_MONITOR_HPP

#include <markword/monitor.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <typeinfo>

// Null if there is no memory for a new name.
extern "C" MW_INTERNAL_API mw_monitor_t* mw_internal_class_monitor_v1(const char* name);

#ifdef __cpp_rtti
namespace markword::detail {

// Lets an incomplete type be named. Its own mangled name is part of the ABI.
template <class T>
struct ClassKey {};

// A mangled name has Z for "inside a function", the function's namespaces as N and then a length
// and a name for each, and L if it is static.
inline bool is_in_static_function(const char* mangled) {
  if (*mangled++ != 'Z') {
    return false;
  }
  mangled += *mangled == 'N' ? 1 : 0;
  while (*mangled >= '1' && *mangled <= '9') {
    char* name = nullptr;
    const unsigned long length = std::strtoul(mangled, &name, 10);
    mangled = name + length;
  }
  return *mangled == 'L';
}

// Whether another source file may have a different type of the same name. g++ knows, and makes such
// a type unequal to its bare name. With clang++ the name must tell: an anonymous namespace, an
// unnamed type, or a class inside a static function.
inline bool is_file_local(const std::type_info& type) {
  struct BareName : std::type_info {
    explicit BareName(const char* name) : type_info(name) {}
  };
  const char* name = type.name();
  return type != BareName(name) || std::strstr(name, "_GLOBAL__N") != nullptr ||
         std::strstr(name, "$_") != nullptr ||
         is_in_static_function(name + std::strlen("N8markword6detail8ClassKeyI"));
}

// Hidden, because g++ exports the statics of a visible template as unique symbols, and the loader
// never unloads an object that defines one.
template <class T>
[[gnu::visibility("hidden")]] mw_monitor_t* class_monitor() {
  static mw_monitor_t own = MW_MONITOR_INIT;
  static std::atomic<mw_monitor_t*> known{nullptr};
  mw_monitor_t* monitor = known.load(std::memory_order_acquire);
  if (monitor == nullptr) {
    const std::type_info& key = typeid(ClassKey<T>);
    monitor = is_file_local(key) ? &own : mw_internal_class_monitor_v1(key.name());
    if (monitor != nullptr) {
      known.exchange(monitor, std::memory_order_release);  // Helgrind reports a store.
    }
  }
  return monitor;
}

}  // namespace markword::detail
#endif

#endif
