#include "lib/observe/profile/stacks.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "futex/memory.hpp"
#include "futex/sandbox.hpp"
#include "lib/observe/profile/clock.hpp"
#include "lib/observe/profile/unwind.hpp"

namespace mw::profile {
namespace {

using Segments = std::span<const Elf64_Phdr>;

void note(Load& load) {
  load.unix_ns = Clock::since_1970();
  load.directory = working_directory();
}

Segments g_executable_segments;

// A ring of the latest. It is mapped on demand, as mlockall would pin it in every process.
constexpr uint32_t kRelativeLoads = 64;
Load* g_relative_loads = nullptr;
uint32_t g_relative_load_count = 0;

bool map_relative_loads() {
  constexpr size_t kBytes = kRelativeLoads * sizeof(Load);
  if (const Permit permit(Confinement::inherited);
      permit && shared(g_relative_loads).load() == nullptr) {
    auto* loads = reinterpret_cast<Load*>(map_memory(kBytes));
    if (loads != nullptr && !cas(g_relative_loads, nullptr, loads)) {
      unmap_memory(loads, kBytes);
    }
  }
  return shared(g_relative_loads).load() != nullptr;
}

const Load& load_of(std::string_view name) {
  const Key key = key_of_text(name);
  const uint32_t count = shared(g_relative_load_count).load();
  for (uint32_t age = 1; age <= std::min(count, kRelativeLoads); ++age) {
    const Load& load = g_relative_loads[(count - age) % kRelativeLoads];
    if (shared(load.name).load() == key) {
      return load;
    }
  }
  return g_program.load;
}

bool is_executable(const link_map& module) { return module.l_name[0] == '\0'; }

Segments segments_of(const dl_find_object& object) {
  if (is_executable(*object.dlfo_link_map)) {  // Its segments may be reported one by one.
    return g_executable_segments;
  }
  const auto* start = static_cast<const char*>(object.dlfo_map_start);
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phoff != sizeof header) {
    return {};
  }
  return {reinterpret_cast<const Elf64_Phdr*>(start + header.e_phoff), header.e_phnum};
}

std::string_view build_id_among(const char* notes, size_t size, size_t alignment) {
  const auto aligned = [=](size_t bytes) { return (bytes + alignment - 1) & -alignment; };
  for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
    const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(notes + at);
    const std::string_view owner(notes + at + sizeof note, note.n_namesz);
    const size_t content = aligned(at + sizeof note + note.n_namesz);
    at = aligned(content + note.n_descsz);
    if (at <= size && note.n_type == NT_GNU_BUILD_ID && owner.starts_with(ELF_NOTE_GNU)) {
      return {notes + content, note.n_descsz};
    }
  }
  return {};
}

std::string_view build_id_of(const dl_find_object& object) {
  std::string_view id;
  for (const Elf64_Phdr& segment : segments_of(object)) {
    if (segment.p_type == PT_NOTE && id.empty()) {
      const uintptr_t notes = object.dlfo_link_map->l_addr + segment.p_vaddr;
      id = build_id_among(reinterpret_cast<const char*>(notes), segment.p_memsz,
                          std::max<size_t>(segment.p_align, 4));
    }
  }
  return id.size() <= sizeof ModuleEntry::build_id ? id : std::string_view();
}

Ref append_module(const link_map& module, std::string_view build_id) {
  const std::string_view name = is_executable(module) ? executable_path() : module.l_name;
  const Load& load = load_of(name);
  const std::string_view directory = name.starts_with('/') ? "" : load.directory.data();
  return g_arena.append<ModuleEntry>(directory, name, [&](ModuleEntry& entry) {
    entry.build_id_size = build_id.size();
    std::ranges::copy(build_id, entry.build_id.begin());
    entry.loaded_unix_ns = load.unix_ns;
  });
}

// After dlclose, another module can take both the address and the name.
Ref find_module(const dl_find_object& object) {
  const link_map& module = *object.dlfo_link_map;
  const std::string_view id = build_id_of(object);
  const Key content = id.empty() ? load_of(module.l_name).unix_ns : key_of_text(id);
  return g_arena.find_or(key_of(Tag::module, module.l_addr, key_of_text(module.l_name), content),
                         [&] { return append_module(module, id); });
}

bool is_in_runtime(uintptr_t address) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(address), &object) != 0) {
    return false;
  }
  std::string_view name = object.dlfo_link_map->l_name;
  name.remove_prefix(name.rfind('/') + 1);
  return name.starts_with("libmarkword");
}

struct Walk {
  uint32_t most_frames;
  uint32_t frames = 0;
  Key key = key_of(Tag::stack);
  std::array<CodeAddress, kMaxFrames> places{};
};

bool visit_frame(uintptr_t pc, void* argument) {
  Walk& walk = *static_cast<Walk*>(argument);
  if (walk.frames > 0 || !is_in_runtime(pc)) {
    const CodeAddress place = code_address_of(pc);
    walk.places[walk.frames++] = place;
    walk.key = mixed(walk.key, std::bit_cast<uint64_t>(place));
  }
  return walk.frames < walk.most_frames;
}

}  // namespace

constinit uint32_t g_unloads = 0;

constinit Program g_program{};

void start_stacks() {
  g_executable_segments = {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)),
                           getauxval(AT_PHNUM)};
}

void examine_program() {
  auto& path = g_program.path;
  note(g_program.load);
  // After "ld.so PROGRAM" the kernel knows only of the loader, and there may be no /proc.
  if (getauxval(AT_BASE) == 0 ||
      system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path.data(), path.size() - 1) < 0) {
    const std::string_view name = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    std::copy_n(name.data(), std::min(name.size(), path.size() - 1), path.data());
  }
}

Directory working_directory() {
  Directory directory{};
  const Permit permit(Confinement::inherited);
  if (const long with_nul =
          permit ? system_call(SYS_getcwd, directory.data(), directory.size() - 1) : 0;
      with_nul > 0) {
    directory[with_nul - 1] = '/';
  }
  return directory;
}

// The loader calls getcwd for such a name too.
void note_load(const char* name) {
  if (name != nullptr && g_arena.is_open() && is_relative_path(name) && map_relative_loads()) {
    Load& load = g_relative_loads[shared(g_relative_load_count)++ % kRelativeLoads];
    shared(load.name).store(0);
    note(load);
    shared(load.name).store(key_of_text(name));
  }
}

void note_unload() { ++shared(g_unloads); }

CodeAddress code_address_of(uintptr_t address) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(address), &object) != 0) {
    return {};
  }
  const uint64_t offset = address - object.dlfo_link_map->l_addr;
  const Ref module = find_module(object);
  return module != 0 && offset <= UINT32_MAX ? CodeAddress{module, static_cast<uint32_t>(offset)}
                                             : CodeAddress{};
}

Ref append_stack(std::span<const CodeAddress> places, Room room) {
  const auto fill = [&](StackEntry& entry) {
    entry.frames = places.size();
    std::ranges::copy(places, reinterpret_cast<CodeAddress*>(&entry + 1));
  };
  return g_arena.append<StackEntry>(places.size_bytes(), fill, room);
}

Ref record_stack(uint32_t most_frames, Room room) {
  Walk walk{most_frames};
  unwind(visit_frame, &walk);
  walk.frames = std::max(walk.frames, 1U);  // At worst, one frame in no module.
  return g_arena.find_or(walk.key, [&] {
    return append_stack({walk.places.data(), walk.frames}, room);
  });
}

}  // namespace mw::profile
