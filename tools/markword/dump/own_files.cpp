#include "tools/markword/dump/own_files.hpp"

#include <elfutils/libdwfl.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "tools/markword/program.hpp"

namespace mw::dump {
namespace {

// The kernel's mark on a path. libdw reads a module that has it from memory.
constexpr std::string_view kDeleted = " (deleted)";

struct Module {
  std::string name;
  Dwarf_Addr start;
  Dwarf_Addr end;
};

std::vector<Module> modules_of(Dwfl* dwfl) {
  const auto visit = [](Dwfl_Module* module, void**, const char* name, Dwarf_Addr start,
                        void* modules) -> int {
    Dwarf_Addr end = 0;
    dwfl_module_info(module, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
    static_cast<std::vector<Module>*>(modules)->push_back({name, start, end});
    return DWARF_CB_OK;
  };
  std::vector<Module> modules;
  dwfl_getmodules(dwfl, visit, &modules, 0);
  return modules;
}

// By its headers and its notes, which hold the build id. An overlay file system would give another
// inode than the one that /proc shows.
bool is_loaded_at(const std::string& path, const Process& process, uintptr_t start) {
  constexpr size_t kPage = 4096;  // Only the first is sure to lie at its offset in the file.
  std::error_code ignored;
  std::string loaded(kPage, '\0');
  std::string stored(kPage, '\0');
  if (!std::filesystem::is_regular_file(path, ignored) ||  // Opening a pipe would block.
      !process.read(start, loaded.data(), kPage) || !loaded.starts_with(ELFMAG)) {
    return false;
  }
  std::ifstream(path).read(stored.data(), kPage);
  const auto agree = [&](size_t offset, size_t size) {
    return offset >= kPage || loaded.compare(offset, size, stored, offset, size) == 0;
  };
  const auto header = process.read(reinterpret_cast<const ElfW(Ehdr)*>(start));
  bool same = header && agree(0, header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)));
  for (size_t i = 0; same && i < header->e_phnum; ++i) {
    const auto segment =
        process.read(reinterpret_cast<const ElfW(Phdr)*>(start + header->e_phoff) + i);
    same = segment && (segment->p_type != PT_NOTE || agree(segment->p_offset, segment->p_filesz));
  }
  return same;
}

// The names in map_files, by the start of each mapping.
std::map<uintptr_t, std::string> mappings_of(pid_t tid) {
  std::map<uintptr_t, std::string> names;
  for (const std::string& line : split(proc_file(tid, "maps"), "\n")) {
    const uintptr_t start = std::stoull(line, nullptr, 16);
    names[start] =
        fmt::format("{:x}-{:x}", start, std::stoull(line.substr(line.find('-') + 1), nullptr, 16));
  }
  return names;
}

// libdw keeps every module's file open.
void allow_many_files() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace

Symbolizer symbols_from_own_files(const Process& process, std::span<const std::string> debug_dirs) {
  allow_many_files();
  const pid_t tid = process.live_thread();
  const std::string proc = fmt::format("/proc/{}/", tid);
  std::vector<std::string> directories(debug_dirs.begin(), debug_dirs.end());
  directories.push_back(proc + "root/usr/lib/debug");
  Symbolizer symbols = Symbolizer::for_process(tid, directories);
  auto mappings = mappings_of(tid);

  const auto report_elsewhere = [&](const Module& module, const std::string& name) {
    // Only the first keeps a debug file beside it, and the last needs a capability.
    const std::array paths{proc + "root" + name, proc + "exe",
                           proc + "map_files/" + mappings[module.start]};
    for (const std::string& path : paths) {
      if (is_loaded_at(path, process, module.start) &&
          dwfl_report_elf(symbols.dwfl(), name.c_str(), path.c_str(), -1, module.start, false) !=
              nullptr) {
        return;
      }
    }
    dwfl_report_module(symbols.dwfl(), (name + std::string(kDeleted)).c_str(), module.start,
                       module.end);
  };

  const std::vector<Module> modules = modules_of(symbols.dwfl());
  dwfl_report_begin(symbols.dwfl());
  for (const Module& module : modules) {
    if (!module.name.starts_with('/') || is_loaded_at(module.name, process, module.start)) {
      dwfl_report_module(symbols.dwfl(), module.name.c_str(), module.start, module.end);
    } else {
      const size_t mark = module.name.ends_with(kDeleted) ? kDeleted.size() : 0;
      report_elsewhere(module, module.name.substr(0, module.name.size() - mark));
    }
  }
  dwfl_report_end(symbols.dwfl(), nullptr, nullptr);
  return symbols;
}

}  // namespace mw::dump
