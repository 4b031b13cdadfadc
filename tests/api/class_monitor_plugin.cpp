#include "class_monitor_plugin.hpp"

#include <string>

using markword::class_monitor;
using markword::Monitor;

struct Widget {};

template <class T, int Size>
struct Box;

namespace {
struct Unshared;
}

namespace outer {

static Monitor* of_a_class_in_a_static_function() {
  struct Inner;
  return &class_monitor<Inner>();
}

}  // namespace outer

static Monitor* of_a_class_in_a_static_function() {
  struct Inner;
  return &class_monitor<Inner>();
}

[[maybe_unused]] static const auto kLambda = [] {};

void list_class_monitors(ClassMonitors& monitors) {
  monitors.shared = {&class_monitor<Widget>(), &class_monitor<std::string>(),
                     &class_monitor<Box<unsigned long, 1>>(),
                     &class_monitor<Box<unsigned long, 2>>()};
  monitors.local = {&class_monitor<Unshared>(), &class_monitor<Box<Unshared, 1>>(),
                    &class_monitor<decltype(kLambda)>(), of_a_class_in_a_static_function(),
                    outer::of_a_class_in_a_static_function()};
}
