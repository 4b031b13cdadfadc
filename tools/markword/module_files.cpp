#include "tools/markword/module_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <memory>

#include "tools/markword/elf_file.hpp"
#include "tools/markword/zstd_sections.hpp"

namespace mw {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSystemDebugDir = "/usr/lib/debug";

std::string debug_path_for(std::span<const std::string> debug_dirs) {
  std::string path = ":.debug:";
  for (const std::string& directory : debug_dirs) {
    path += fs::absolute(directory).string() + ':';
  }
  return path + kSystemDebugDir;
}

bool is_file_with(const std::string& path, const std::string& build_id) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ElfFile(path).build_id() == build_id;
}

// It has the binary if that is still there, so that libdw does not take that for the debug file.
Dwfl_Module* report_stand_in(Dwfl* dwfl, const char* name, const char* binary,
                             const std::string& build_id) {
  if (binary != nullptr && is_file_with(binary, build_id)) {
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

FileSearch::FileSearch(std::span<const std::string> debug_dirs)
    : copies_(debug_dirs),
      debug_path_(debug_path_for(debug_dirs)),
      debug_path_text_(debug_path_.data()),
      callbacks_{.find_elf = dwfl_linux_proc_find_elf,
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
  // The binary is the last resort: libdw also comes here if it cannot read that one's own sections.
  for (const std::string& other :
       {self.copies_.find(id).value_or(""), std::string(binary != nullptr ? binary : "")}) {
    if (is_file_with(other, id) && ElfFile(other).has_symbol_table()) {
      *path = strdup(other.c_str());
      return open_elf(other).release();
    }
  }
  return -1;
}

}  // namespace mw
