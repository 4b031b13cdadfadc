// The unwinder is the runtime's own copy of libgcc's. It follows .eh_frame, so it needs no frame
// pointers; and as no JIT registers code with this copy, it neither locks nor allocates.
#include "lib/observe/profile/places.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unwind.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <span>

namespace mw::profile {
namespace {

using Segments = std::span<const Elf64_Phdr>;

char g_executable[PATH_MAX];
char g_directory[PATH_MAX];

bool is_executable(const link_map& module) { return module.l_name[0] == '\0'; }

Segments segments_of(const dl_find_object& object) {
  if (is_executable(*object.dlfo_link_map)) {  // Its segments may be reported one by one.
    return {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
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

Ref append_module(const dl_find_object& object) {
  const link_map& module = *object.dlfo_link_map;
  const std::string_view name = is_executable(module) ? g_executable : module.l_name;
  const std::string_view directory = name.starts_with('/') ? "" : g_directory;
  return g_arena.append<ModuleEntry>(directory.size() + name.size() + 1, [&](ModuleEntry& entry) {
    const std::string_view id = build_id_of(object);
    entry.build_id_size = id.size();
    std::ranges::copy(id, entry.build_id.begin());
    std::ranges::copy(name, std::ranges::copy(directory, reinterpret_cast<char*>(&entry + 1)).out);
  });
}

// With the name, since after dlclose another module can take the same address.
Key key_of_module(const link_map& module) {
  Key key = key_of(Tag::module, module.l_addr);
  for (const char letter : std::string_view(module.l_name)) {
    key = key * 257 + letter;
  }
  return key_of(key);
}

bool is_in_runtime(uintptr_t address) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(address), &object) != 0) {
    return false;
  }
  const char* slash = std::strrchr(object.dlfo_link_map->l_name, '/');
  return slash != nullptr && std::string_view(slash).starts_with("/libmarkword");
}

struct Walk {
  uint32_t frames = 0;
  Key key = key_of(Tag::stack);
  std::array<Place, kMaxFrames> places{};
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* context, void* argument) {
  Walk& walk = *static_cast<Walk*>(argument);
  int interrupted = 0;  // By a signal. Otherwise the address is the one after a call.
  const uintptr_t next = _Unwind_GetIPInfo(context, &interrupted);
  const uintptr_t pc = interrupted != 0 ? next : next - 1;
  if (next != 0 && (walk.frames > 0 || !is_in_runtime(pc))) {
    const Place place = place_of(pc);
    walk.places[walk.frames++] = place;
    walk.key = mixed(walk.key, std::bit_cast<uint64_t>(place));
  }
  return walk.frames < kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

void start_places() {
  system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", g_executable, sizeof g_executable - 1);
  const long with_nul = system_call(SYS_getcwd, g_directory, sizeof g_directory - 1);
  if (with_nul > 0) {
    g_directory[with_nul - 1] = '/';
  }
}

std::string_view executable_path() { return g_executable; }

Place place_of(uintptr_t address) {
  dl_find_object object;
  if (_dl_find_object(reinterpret_cast<void*>(address), &object) != 0) {
    return {};
  }
  const uint64_t offset = address - object.dlfo_link_map->l_addr;
  const Ref module =
      g_arena.find_or(key_of_module(*object.dlfo_link_map), [&] { return append_module(object); });
  return module != 0 && offset <= UINT32_MAX ? Place{module, static_cast<uint32_t>(offset)}
                                             : Place{};
}

Ref record_stack() {
  Walk walk;
  _Unwind_Backtrace(visit_frame, &walk);
  walk.frames = std::max(walk.frames, 1U);  // At worst, one frame in no module.
  return g_arena.find_or(walk.key, [&] {
    return g_arena.append<StackEntry>(walk.frames * sizeof(Place), [&](StackEntry& entry) {
      entry.frames = walk.frames;
      std::copy_n(walk.places.begin(), walk.frames, reinterpret_cast<Place*>(&entry + 1));
    });
  });
}

}  // namespace mw::profile
