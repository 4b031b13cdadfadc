#include "tools/markword/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#define HAVE_DECL_BASENAME 1  // Or the next header declares it otherwise than glibc does.
#include <fmt/format.h>
#include <libiberty/demangle.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <system_error>

#include "tools/markword/module_files.hpp"
#include "tools/markword/module_index.hpp"
#include "tools/markword/text.hpp"

namespace mw {
namespace {

template <typename T>
using Malloced = std::unique_ptr<T, decltype([](T* memory) { std::free(memory); })>;

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// "Queue::push(int) const [clone .cold]" becomes "Queue::push".
std::string_view without_parameters(std::string_view name) {
  int depth = 0;
  for (size_t i = name.rfind(')'); i != std::string_view::npos; --i) {
    depth += static_cast<int>(name[i] == ')') - static_cast<int>(name[i] == '(');
    if (depth == 0) {
      return name.substr(0, i);
    }
  }
  return name;
}

std::optional<std::string> rust_name(const char* symbol) {
  const Malloced<char> plain(rust_demangle(symbol, 0));
  return plain ? std::optional(inert(plain.get())) : std::nullopt;
}

std::string demangled(std::string_view versioned) {
  const std::string symbol(versioned.substr(0, versioned.find('@')));
  const Malloced<char> plain(symbol.starts_with("_Z")
                                 ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                                 : nullptr);
  return rust_name(symbol.c_str()).value_or(inert(plain ? plain.get() : symbol));
}

// Rust's have no parameters.
std::string function_name(const char* symbol) {
  return rust_name(symbol).value_or(std::string(without_parameters(demangled(symbol))));
}

struct CodeAddress {
  Dwfl_Module* module = nullptr;
  std::string module_name;
  uint64_t offset = 0;
};

bool has_segment_at(Elf* elf, uint64_t offset) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz) {
      return true;
    }
  }
  return false;
}

// Not dwfl_addrmodule, whose idea of a live module ends before its .bss does.
CodeAddress code_address_of(Dwfl* dwfl, uint64_t address) {
  struct Nearest {
    uint64_t address;
    uint64_t start = 0;
    Dwfl_Module* module = nullptr;
    const char* name = nullptr;
  } nearest{address};
  const auto visit = [](Dwfl_Module* module, void**, const char* name, Dwarf_Addr start,
                        void* argument) -> int {
    auto& best = *static_cast<Nearest*>(argument);
    if (start >= best.start && start <= best.address) {
      best = {best.address, start, module, name};
    }
    return DWARF_CB_OK;
  };
  dwfl_getmodules(dwfl, visit, &nearest, 0);
  GElf_Addr bias = 0;
  Elf* elf = dwfl_module_getelf(nearest.module, &bias);
  if (elf == nullptr || !has_segment_at(elf, address - bias)) {
    return {.module = nullptr, .module_name = {}, .offset = address};
  }
  return {nearest.module, inert(file_name(nearest.name)), address - bias};
}

std::string build_id_of(Dwfl_Module* module) {
  const unsigned char* bytes = nullptr;
  GElf_Addr where = 0;
  const int size = dwfl_module_build_id(module, &bytes, &where);
  return size > 0 ? std::string(bytes, bytes + size) : std::string();
}

Dwarf_Word number_in(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

std::string inlined_name(Dwarf_Die& call) {
  for (const unsigned name : {DW_AT_linkage_name, DW_AT_name}) {
    Dwarf_Attribute attribute;
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(&call, name, &attribute))) {
      return name == DW_AT_name ? inert(text) : function_name(text);  // It has no parameters.
    }
  }
  return {};
}

// The inlined calls that cover an address, outermost first.
std::vector<Dwarf_Die> inlined_calls(std::optional<Dwarf_Die> function, uint64_t address) {
  std::vector<Dwarf_Die> calls;
  Dwarf_Die die;
  bool more = function && dwarf_child(&*function, &die) == 0;
  while (more) {
    const bool covers = dwarf_haspc(&die, address) > 0;
    if (covers && dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
      calls.push_back(die);
    }
    more = (covers ? dwarf_child(&die, &die) : dwarf_siblingof(&die, &die)) == 0;
  }
  return calls;
}

void set_source(Frame& frame, const char* file, int line) {
  frame.file = file != nullptr ? inert(file) : "";
  frame.line = line;
}

// Not any folder named c++: the headers of libstdc++ and libc++ are in one for their version.
bool is_lock_header(const std::string& file) {
  constexpr std::string_view kStandard = "/include/c++/";
  constexpr std::array kOthers{"include/markword/", "library/core/src/", "library/alloc/src/",
                               "library/std/src/"};  // Ours and Rust's.
  const size_t at = file.find(kStandard);
  const std::string_view rest =
      at != std::string::npos ? std::string_view(file).substr(at + kStandard.size()) : "/";
  return rest.find_first_of("0123456789") == 0 || rest.starts_with("v1/") ||
         std::ranges::any_of(
             kOthers, [&](const char* part) { return file.find(part) != std::string::npos; });
}

// Turns the frame of a machine function into frames of source functions, innermost first.
std::vector<Frame> source_frames(Frame frame, ModuleIndex::Code code) {
  const uint64_t address = code.address;
  Dwarf_Die& unit = code.unit;
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  std::vector<Frame> frames;
  for (Dwarf_Die& call : inlined_calls(code.function, address)) {
    set_source(frame, dwarf_filesrc(files, number_in(call, DW_AT_call_file), nullptr, nullptr),
               static_cast<int>(number_in(call, DW_AT_call_line)));
    frames.push_back(frame);
    frame.function = inlined_name(call);
  }
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  dwarf_lineno(row, &line);
  set_source(frame, dwarf_linesrc(row, nullptr, nullptr), line);
  if (!code.function && is_lock_header(frame.file)) {
    set_source(frame, nullptr, 0);  // That of an inlined call, which would hide this function.
  }
  frames.push_back(frame);
  std::reverse(frames.begin(), frames.end());
  return frames;
}

std::string module_and_offset(const std::string& module, uint64_t offset) {
  return module.empty() ? fmt::format("{:#x}", offset) : fmt::format("{}+{:#x}", module, offset);
}

}  // namespace

bool is_in_glibc(const Frame& frame) {
  return frame.module.starts_with("libc.so") || frame.module.starts_with("libpthread");
}

bool is_lock_wrapper(const Frame& frame) {
  constexpr std::array kPrefixes{
      "markword::",      "mw_",        "std::",        "void std::",     "__gthread_",
      "__cxa_guard_",    "absl::",     "AbslInternal", "g_mutex_",       "g_rec_mutex_",
      "g_rw_lock_",      "g_cond_",    "g_bit_",       "g_pointer_bit_", "g_futex_",
      "QBasicMutex::",   "QMutex",     "QSemaphore::", "QtLinuxFutex::", "core::ptr::drop_in_place",
      "core::mem::drop", "lock_api::", "parking_lot"};
  std::string_view name = frame.function;
  name.remove_prefix(name.starts_with('<') ? 1 : 0);  // Rust's methods.
  return frame.module.starts_with("libmarkword") || is_lock_header(frame.file) ||
         (name.empty() &&
          (frame.module.starts_with("libglib-") || frame.module.starts_with("libabsl_"))) ||
         std::ranges::any_of(kPrefixes,
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

bool ends_in_static_runtime(const Frame& frame) {
  return !frame.module.starts_with("libmarkword") &&
         (frame.function.starts_with("mw::profile::") || frame.function.starts_with("mw::futex::"));
}

// A template's name may begin with the type of its result.
bool has_name_of_runtime(const Frame& frame) {
  const std::string_view name = frame.function;
  return name.starts_with("mw::") || name.substr(name.find(' ') + 1).starts_with("mw::");
}

std::string name_of(const Frame& frame) {
  return frame.function.empty() ? module_and_offset(frame.module, frame.offset) : frame.function;
}

std::string describe(const Frame& frame) {
  if (!frame.file.empty()) {
    return fmt::format("{} ({}:{})", name_of(frame), file_name(frame.file), frame.line);
  }
  const std::string place = module_and_offset(frame.module, frame.offset);
  return frame.function.empty() ? place : fmt::format("{} ({})", frame.function, place);
}

struct Symbolizer::Indexes {
  std::map<Dwfl_Module*, ModuleIndex> by_module;

  ModuleIndex& of(Dwfl_Module* module) {
    return by_module.try_emplace(module, module).first->second;
  }
};

Symbolizer::Symbolizer(std::span<const std::string> debug_dirs)
    : search_(std::make_shared<FileSearch>(debug_dirs)),
      dwfl_(dwfl_begin(search_->callbacks()), dwfl_end),
      indexes_(std::make_shared<Indexes>()) {
  if (!dwfl_) {
    throw std::runtime_error(dwfl_errmsg(-1));
  }
}

Dwfl* Symbolizer::dwfl() const {
  search_->serve(dwfl_.get());
  return dwfl_.get();
}

void Symbolizer::end_report() const {
  if (dwfl_report_end(dwfl(), nullptr, nullptr) != 0) {
    throw std::runtime_error(dwfl_errmsg(-1));
  }
}

Symbolizer Symbolizer::for_process(pid_t pid, std::span<const std::string> debug_dirs) {
  Symbolizer symbols(debug_dirs);
  const int error = dwfl_linux_proc_report(symbols.dwfl(), pid);
  if (error > 0) {
    throw std::system_error(error, std::generic_category(),
                            fmt::format("cannot read the memory map of process {}", pid));
  }
  if (error < 0) {
    throw std::runtime_error(dwfl_errmsg(-1));
  }
  symbols.end_report();
  return symbols;
}

Symbolizer Symbolizer::for_file(const std::string& path, std::span<const std::string> debug_dirs,
                                const std::string& name) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {  // Opening a pipe would block.
    throw std::runtime_error(error ? error.message() : "not a regular file");
  }
  OwnedDescriptor file = open_elf(path);
  if (!file) {
    throw std::system_error(errno, std::generic_category());
  }
  Symbolizer symbols(debug_dirs);
  if (dwfl_report_elf(symbols.dwfl(), (name.empty() ? path : name).c_str(), path.c_str(),
                      file.get(), 0, true) == nullptr) {
    throw std::runtime_error(dwfl_errmsg(-1));
  }
  file.release();
  symbols.end_report();
  return symbols;
}

std::vector<Frame> Symbolizer::frames_at(uint64_t pc) const {
  const CodeAddress place = code_address_of(dwfl_.get(), pc);
  Frame frame{.function = {}, .module = place.module_name, .offset = place.offset, .file = {}};
  if (place.module == nullptr) {
    return {frame};
  }
  ModuleIndex& index = indexes_->of(place.module);
  if (const auto symbol = index.symbol_at(pc)) {
    frame.function = function_name(symbol->name);
  }
  const auto code = index.code_at(pc);
  return code ? source_frames(frame, *code) : std::vector{frame};
}

std::optional<std::string> Symbolizer::object_at(uint64_t address) const {
  const CodeAddress place = code_address_of(dwfl_.get(), address);
  if (place.module == nullptr) {
    return std::nullopt;
  }
  const auto symbol = indexes_->of(place.module).symbol_at(address);
  if (!symbol) {
    return module_and_offset(place.module_name, place.offset);
  }
  const std::string name = demangled(symbol->name);
  return address == symbol->start ? name : fmt::format("{}+{:#x}", name, address - symbol->start);
}

std::optional<Symbolizer::Place> Symbolizer::place_of(uint64_t address) const {
  const CodeAddress place = code_address_of(dwfl_.get(), address);
  if (place.module == nullptr) {
    return std::nullopt;
  }
  return Place{
      dwfl_module_info(place.module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr),
      build_id_of(place.module), place.offset};
}

std::string Symbolizer::build_id() const {
  Dwfl_Module* first = nullptr;
  const auto visit = [](Dwfl_Module* module, void**, const char*, Dwarf_Addr, void* out) -> int {
    *static_cast<Dwfl_Module**>(out) = module;
    return DWARF_CB_ABORT;
  };
  dwfl_getmodules(dwfl(), visit, &first, 0);
  return build_id_of(first);
}

}  // namespace mw
