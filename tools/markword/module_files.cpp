#include "tools/markword/module_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "tools/markword/elf_file.hpp"
#include "tools/markword/program.hpp"
#include "tools/markword/zstd_sections.hpp"

namespace mw {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSystemDebugDir = "/usr/lib/debug";

std::string root_of(pid_t pid) { return fmt::format("/proc/{}/root", pid); }

std::string debug_path_for(pid_t pid, std::span<const std::string> debug_dirs) {
  std::string path = ":.debug:";
  for (const std::string& directory : debug_dirs) {
    path += fs::absolute(directory).string() + ':';
  }
  return path + (pid != 0 ? root_of(pid) + kSystemDebugDir + ':' : "") + kSystemDebugDir;
}

// The name that /proc gives for a mapped file is of use neither in another mount namespace nor once
// the file has been replaced. These are the ways to the very file, of which map_files needs root.
std::optional<std::string> mapped_file(pid_t pid, const std::string& name, uint64_t start) {
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  std::string line;
  while (std::getline(maps, line) && std::stoull(line, nullptr, 16) != start) {
  }
  constexpr size_t kInode = 4;
  const Words columns = split(line, " ");
  if (!maps || columns.size() <= kInode) {
    return std::nullopt;
  }
  for (const std::string& path : {root_of(pid) + name, name, fmt::format("/proc/{}/exe", pid)}) {
    if (struct stat status{};
        stat(path.c_str(), &status) == 0 && std::to_string(status.st_ino) == columns[kInode]) {
      return path;
    }
  }
  // Some file systems give the map another inode number than the file.
  for (const std::string& path :
       {fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, start,
                    std::stoull(line.substr(line.find('-') + 1), nullptr, 16)),
        root_of(pid) + name}) {
    if (access(path.c_str(), R_OK) == 0) {
      return path;
    }
  }
  return std::nullopt;
}

// It has the binary if that is still there, so that libdw does not take that for the debug file.
Dwfl_Module* report_stand_in(Dwfl* dwfl, const char* name, const char* binary,
                             const std::string& build_id) {
  if (std::error_code ignored; binary != nullptr && fs::is_regular_file(binary, ignored) &&
                               ElfFile(binary).build_id() == build_id) {
    return dwfl_report_elf(dwfl, name, binary, -1, 0, true);
  }
  Dwfl_Module* module = dwfl_report_module(dwfl, name, 0, 1);
  dwfl_module_report_build_id(module, reinterpret_cast<const unsigned char*>(build_id.data()),
                              build_id.size(), 0);
  return module;
}

}  // namespace

OwnedDescriptor open_elf(const std::string& path) {
  std::error_code ignored;
  OwnedDescriptor file(fs::is_regular_file(path, ignored) ? open(path.c_str(), O_RDONLY | O_CLOEXEC)
                                                          : -1);
  return file ? without_zstd_sections(std::move(file)) : std::move(file);
}

std::optional<std::string> FilesByBuildId::find(const std::string& build_id) {
  if (build_id.empty()) {
    return std::nullopt;
  }
  for (const std::string& directory : std::exchange(unread_, {})) {
    std::error_code error;
    for (fs::recursive_directory_iterator
             entry(directory, fs::directory_options::skip_permission_denied, error),
         end;
         entry != end; entry.increment(error)) {
      if (entry->is_regular_file(error)) {
        const ElfFile file(entry->path());
        std::string& known = paths_[file.build_id()];
        known = known.empty() || file.has_symbol_table() ? entry->path().native() : known;
      }
    }
  }
  if (const auto known = paths_.find(build_id); known != paths_.end()) {
    return known->second;
  }
  const std::vector<uint8_t> bytes(build_id.begin(), build_id.end());
  const std::string packaged =
      fmt::format("{}/.build-id/{:02x}/{:02x}.debug", kSystemDebugDir, bytes.front(),
                  fmt::join(bytes.begin() + 1, bytes.end(), ""));
  return ElfFile(packaged).build_id() == build_id ? std::optional(packaged) : std::nullopt;
}

FileSearch::FileSearch(pid_t pid, std::span<const std::string> debug_dirs)
    : pid_(pid),
      copies_(debug_dirs),
      debug_path_(debug_path_for(pid, debug_dirs)),
      debug_path_text_(debug_path_.data()),
      callbacks_{.find_elf = find_binary,
                 .find_debuginfo = find_debug_file,
                 .section_address = dwfl_offline_section_address,
                 .debuginfo_path = &debug_path_text_} {
  unsetenv("DEBUGINFOD_URLS");  // NOLINT(concurrency-mt-unsafe): the command has one thread.
}

void FileSearch::serve(Dwfl* dwfl) {
  const auto visit = [](Dwfl_Module*, void** user_data, const char*, Dwarf_Addr,
                        void* search) -> int {
    *user_data = search;
    return DWARF_CB_OK;
  };
  dwfl_getmodules(dwfl, visit, this, 0);
}

int FileSearch::find_binary(Dwfl_Module* module, void** search, const char* name, Dwarf_Addr start,
                            char** path, Elf** elf) {
  const pid_t pid = static_cast<FileSearch*>(*search)->pid_;
  const std::optional<std::string> found =
      *name == '/' ? mapped_file(pid, name, start) : std::nullopt;
  if (OwnedDescriptor file = open_elf(found.value_or(""))) {
    // Debug links are relative to this.
    *path = strdup((*found == name ? name : root_of(pid) + name).c_str());
    return file.release();
  }
  return dwfl_linux_proc_find_elf(module, search, name, start, path, elf);  // It can read memory.
}

int FileSearch::find_debug_file(Dwfl_Module* module, void** search, const char* name,
                                Dwarf_Addr start, const char* binary, const char* link,
                                GElf_Word checksum, char** path) {
  const auto ask_libdw = [&](Dwfl_Module* about) {
    return dwfl_standard_find_debuginfo(about, search, name, start, binary, link, checksum, path);
  };
  Dwarf_Addr dwarf_bias = 0;
  dwfl_module_info(module, nullptr, nullptr, nullptr, &dwarf_bias, nullptr, nullptr, nullptr);
  if (dwarf_bias != static_cast<Dwarf_Addr>(-1)) {
    return ask_libdw(module);  // It has the module's own, and wants the one that dwz shares.
  }
  // libdw would keep the file as it found it, compressed or not, so it is asked about a stand-in.
  auto& self = *static_cast<FileSearch*>(*search);
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> scratch(dwfl_begin(self.callbacks()), dwfl_end);
  const unsigned char* bytes = nullptr;
  GElf_Addr where = 0;
  const int size = std::max(dwfl_module_build_id(module, &bytes, &where), 0);
  const std::string id(bytes, bytes + size);
  Dwfl_Module* stand_in = scratch ? report_stand_in(scratch.get(), name, binary, id) : nullptr;
  if (OwnedDescriptor file{stand_in != nullptr ? ask_libdw(stand_in) : -1}) {
    return without_zstd_sections(std::move(file)).release();
  }
  const std::optional<std::string> copy = self.copies_.find(id);
  if (!copy || !ElfFile(*copy).has_symbol_table()) {
    return -1;
  }
  *path = strdup(copy->c_str());
  return open_elf(*copy).release();
}

}  // namespace mw
