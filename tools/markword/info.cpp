#include "tools/markword/info.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <liburing.h>
#include <markword/markword.h>
#include <sched.h>
#include <sys/utsname.h>

#include <fstream>

#include "arch/port.hpp"
#include "futex/safepoint.hpp"
#include "futex/sandbox.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/sandbox.hpp"
#include "tools/markword/text.hpp"

namespace mw {
namespace {

void row(std::string_view label, std::string_view value) { fmt::print("{:<18}{}\n", label, value); }

std::string first_line(const std::filesystem::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

// Not from libnuma: merely linking it makes a call for which hardened services are killed.
void print_nodes() {
  const std::filesystem::path root = "/sys/devices/system/node";
  std::map<int, std::string> nodes;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(root, absent)) {
    const std::string name = entry.path().filename();
    if (const auto number =
            name.starts_with("node") ? parse_number(name.substr(4)) : std::nullopt) {
      nodes[*number] = first_line(entry.path() / "cpulist");
    }
  }
  row("NUMA nodes", nodes.empty() ? "1 (the kernel shows none)" : std::to_string(nodes.size()));
  for (const auto& [number, cpus] : nodes) {
    row(fmt::format("  node {}", number), cpus.empty() ? "no CPUs" : "CPUs " + cpus);
  }
}

std::string usable_cpus() {
  std::array<cpu_set_t, 8> allowed{};  // Room for the kernel's limit of 8192.
  const auto ask = [&] { return sched_getaffinity(0, sizeof allowed, allowed.data()) == 0; };
  return survives(ask) && ask() ? std::to_string(CPU_COUNT_S(sizeof allowed, allowed.data()))
                                : "unknown";
}

std::string io_uring_futex() {
  constexpr int kOpFutexWait = 51;  // liburing names it only from 2.6 on.
  io_uring ring{};
  if (const int error = -io_uring_queue_init(1, &ring, 0); error != 0) {
    return fmt::format("no (io_uring: {})", error_text(error));
  }
  io_uring_probe* probe = io_uring_get_probe_ring(&ring);
  const bool supported = probe != nullptr && io_uring_opcode_supported(probe, kOpFutexWait) != 0;
  io_uring_free_probe(probe);
  io_uring_queue_exit(&ring);
  return supported ? "yes" : "no (event loops are woken through an eventfd)";
}

// For a program under this command, which vouches for the filters if it can.
std::string seccomp(uint64_t trusted) {
  const auto filters = count_filters();
  if (filters == 0) {
    lift_confinement();
    return "no filter";
  }
  constexpr const char* kCost = "so the runtime will call only futex, and bias no lock";
  if (!filters) {
    return fmt::format("unknown ({} cannot be read, {})", kOwnStatus, kCost);
  }
  const std::string count = fmt::format("{} filter{}", *filters, filters == 1 ? "" : "s");
  if (*filters > trusted) {
    return fmt::format("{}, not known to allow the runtime's calls, {}", count, kCost);
  }
  lift_confinement();
  return fmt::format("{}, trusted (a bare LD_PRELOAD needs MARKWORD_TRUSTED_FILTERS={} for bias)",
                     count, *filters);
}

// The runtime itself reads the environment, so its answers and its complaints are a program's.
class Runtime {
 public:
  explicit Runtime(const std::filesystem::path& file) : handle_(dlopen(file.c_str(), RTLD_NOW)) {
    if (handle_ == nullptr) {
      fail("cannot load the runtime: {}", dlerror());
    }
  }
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  // Or it would print this command's counters.
  ~Runtime() { find<decltype(mw_set_option)>("mw_set_option")("stats", "off"); }

  [[nodiscard]] std::string version() const { return find<decltype(mw_version)>("mw_version")(); }

  [[nodiscard]] std::string option(std::string_view name) const {
    std::array<char, 64> value{};
    find<decltype(mw_get_option)>("mw_get_option")(std::string(name).c_str(), value.data(),
                                                   value.size());
    return value.data();
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(dlsym(handle_, name));
  }

  void* handle_;
};

// The interposer examines glibc when it is loaded, and takes nothing over when it comes this late.
std::string verdict_on_glibc(const std::filesystem::path& preload) {
  void* library = dlopen(preload.c_str(), RTLD_NOW);
  void* ask = library != nullptr ? dlsym(library, "mw_internal_private_glibc_obstacle") : nullptr;
  if (ask == nullptr) {
    fail("cannot load the preload: {}", dlerror());
  }
  const char* obstacle = reinterpret_cast<const char* (*)()>(ask)();
  return obstacle == nullptr ? gnu_get_libc_version()
                             : fmt::format("{} (every lock will be left to glibc: {})",
                                           gnu_get_libc_version(), obstacle);
}

void print_options(const Runtime& runtime, const std::string& only) {
  fmt::print("\nOptions\n");
  for (size_t i = 0; i < kOptions.size(); ++i) {
    const bool is_list = static_cast<Option>(i) == Option::only && !only.empty();
    const std::string value = is_list ? inert(only) : runtime.option(kOptions[i].name);
    const std::string initial = option_text(static_cast<Option>(i), kOptions[i].initial);
    row(fmt::format("  {}", kOptions[i].name),
        value == initial ? value : fmt::format("{} (default: {})", value, initial));
  }
}

}  // namespace

int info(const RuntimeFlags& flags) {
  set_variables(option_variables(flags));
  const std::string only = only_setting(flags);
  if (!only.empty()) {
    set_variables({{"MARKWORD_ONLY", "all"}});  // As a program that it names.
  }
  const std::filesystem::path directory = library_directory();
  const Runtime runtime(directory / fmt::format("libmarkword.so.{}", MW_VERSION_MAJOR));
  utsname system{};
  uname(&system);

  row("Runtime", runtime.version());
  row("Preload", inert((directory / kPreloadLibrary).native()));
  row("Kernel", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  row("glibc", verdict_on_glibc(directory / kPreloadLibrary));
  row("Usable CPUs", usable_cpus());
  print_nodes();
  row("Compare-and-swap", Port::cas_name());
  row("Seccomp", seccomp(std::stoull(runtime.option("trusted_filters"))));
  row("membarrier", handshakes_are_possible() ? "yes" : "no (locks will not be biased)");
  row("io_uring futex", survives(io_uring_futex) ? io_uring_futex() : "no (a filter kills for it)");
  print_options(runtime, only);
  return 0;
}

}  // namespace mw
