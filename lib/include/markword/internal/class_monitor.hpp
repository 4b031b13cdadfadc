// Finds a type's monitor. Not for direct use.
//
// A static variable in a template is not enough: hidden visibility and RTLD_LOCAL each give a
// shared object its own copy. So the runtime keeps the monitors, under the types' mangled names.
#ifndef MARKWORD_INTERNAL_CLASS_MONITOR_HPP
#define MARKWORD_INTERNAL_CLASS_MONITOR_HPP

#include <markword/markword.h>

#include <atomic>
#include <string_view>
#include <typeinfo>

// Null if there is no memory for a new name.
extern "C" MW_INTERNAL_API mw_monitor_t* mw_internal_class_monitor_v1(const char* name);

#ifdef __cpp_rtti
namespace markword::detail {

// Lets an incomplete type be named. Its own mangled name is part of the ABI.
template <class T>
struct ClassKey {};

// Whether another source file may have a different type of the same name. g++ knows, and makes such
// a type unequal to its bare name. With clang++ the name must tell: an anonymous namespace, an
// unnamed type, or a class inside a static function.
inline bool is_file_local(const std::type_info& type) {
  struct BareName : std::type_info {
    explicit BareName(const char* name) : type_info(name) {}
  };
  const auto has = [name = std::string_view(type.name())](std::string_view part) {
    return name.find(part) != std::string_view::npos;
  };
  return type != BareName(type.name()) || has("_GLOBAL__N") || has("$_") || has("8ClassKeyIZL");
}

template <class T>
mw_monitor_t* class_monitor() {
  static mw_monitor_t own = MW_MONITOR_INIT;
  static std::atomic<mw_monitor_t*> known{nullptr};
  mw_monitor_t* monitor = known.load(std::memory_order_acquire);
  if (monitor == nullptr) {
    const std::type_info& key = typeid(ClassKey<T>);
    monitor = is_file_local(key) ? &own : mw_internal_class_monitor_v1(key.name());
    if (monitor != nullptr) {
      known.store(monitor, std::memory_order_release);
    }
  }
  return monitor;
}

}  // namespace markword::detail
#endif

#endif
