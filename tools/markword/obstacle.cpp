#include "tools/markword/obstacle.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "tools/markword/elf_file.hpp"
#include "tools/markword/program.hpp"

namespace mw {
namespace {

namespace fs = std::filesystem;

// UndefinedBehaviorSanitizer is absent because it interposes on nothing.
constexpr auto kSanitizerSymbols = std::to_array<std::string_view>(
    {"__asan_init", "__hwasan_init", "__lsan_init", "__msan_init", "__tsan_init"});

bool is_sanitized(const ElfFile& elf) {
  // Code built for LeakSanitizer alone calls nothing in it.
  return elf.has_any_symbol(kSanitizerSymbols) ||
         std::ranges::any_of(elf.dynamic_strings(DT_NEEDED),
                             [](const std::string& name) { return name.starts_with("liblsan."); });
}

// The dynamic loader itself has no interpreter either, but it does have a soname.
bool is_static(const ElfFile& elf) {
  return !elf.interpreter() && elf.dynamic_strings(DT_SONAME).empty();
}

// Whether the kernel would raise this caller's privileges, after which the loader ignores us.
std::optional<Obstacle> privilege_obstacle(const fs::path& file) {
  struct stat status {};
  struct statvfs mount {};
  if (stat(file.c_str(), &status) != 0 || statvfs(file.c_str(), &mount) != 0 ||
      (mount.f_flag & ST_NOSUID) != 0) {
    return std::nullopt;
  }
  const bool may_change_ids = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
  if (may_change_ids && (status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) {
    return Obstacle{"is setuid", false};
  }
  constexpr mode_t kSetgid = S_ISGID | S_IXGRP;
  if (may_change_ids && (status.st_mode & kSetgid) == kSetgid && status.st_gid != getgid()) {
    return Obstacle{"is setgid", false};
  }
  if (getuid() != 0 && getxattr(file.c_str(), "security.capability", nullptr, 0) > 0) {
    return Obstacle{"has file capabilities", false};
  }
  return std::nullopt;
}

// Its reason lacks a subject.
std::optional<Obstacle> binary_obstacle(const fs::path& file) {
  const ElfFile elf(file);
  if (auto obstacle = privilege_obstacle(file); obstacle || !elf.is_program()) {
    return obstacle;
  }
  if (const ElfFile self("/proc/self/exe"); self.is_program() && !elf.same_architecture(self)) {
    return Obstacle{"is built for another architecture", false};
  }
  if (is_static(elf)) {
    return Obstacle{"is statically linked", true};
  }
  if (elf.interpreter().value_or("").find("ld-musl") != std::string::npos) {
    return Obstacle{"uses musl, not glibc", false};
  }
  if (is_sanitized(elf)) {
    return Obstacle{"is built with a sanitizer", false};
  }
  return std::nullopt;
}

// The program that a "#!" line names, directly or through env(1).
std::optional<std::string> script_interpreter(const fs::path& file) {
  std::array<char, 256> line{};  // The kernel reads no more.
  std::ifstream(file).get(line.data(), line.size());
  const std::string text = line.data();
  const Words words = text.starts_with("#!") ? split(text.substr(2), " \t") : Words{};
  if (words.empty()) {
    return std::nullopt;
  }
  const auto command = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
    return !word.starts_with('-') && word.find('=') == std::string::npos;
  });
  return fs::path(words.front()).filename() == "env" && command != words.end() ? *command
                                                                               : words.front();
}

}  // namespace

std::optional<Obstacle> find_obstacle(const std::string& program) {
  constexpr int kDeepestScript = 5;  // The kernel's limit.
  std::optional<fs::path> file = find_program(program);
  for (int depth = 0; file && depth <= kDeepestScript; ++depth) {
    if (const auto interpreter = script_interpreter(*file)) {
      file = find_program(*interpreter);
      continue;
    }
    std::optional<Obstacle> obstacle = binary_obstacle(*file);
    if (obstacle) {
      obstacle->reason = depth == 0 ? fmt::format("'{}' {}", file->native(), obstacle->reason)
                                    : fmt::format("'{}' is a script for '{}', which {}", program,
                                                  file->native(), obstacle->reason);
    }
    return obstacle;
  }
  return std::nullopt;
}

}  // namespace mw
