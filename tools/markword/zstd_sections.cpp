#include "tools/markword/zstd_sections.hpp"

#include <gelf.h>
#include <sys/mman.h>
#include <zstd.h>

#include <memory>
#include <vector>

namespace mw {
namespace {

constexpr Elf64_Word kCompressedWithZstd = 2;  // ELFCOMPRESS_ZSTD

bool put(const OwnedDescriptor& file, uint64_t offset, const void* bytes, size_t size) {
  for (ssize_t done = 0; size > 0; size -= done, offset += done) {
    if (done = pwrite(file.get(), bytes, size, static_cast<off_t>(offset)); done <= 0) {
      return false;
    }
    bytes = static_cast<const char*>(bytes) + done;
  }
  return true;
}

// Returns how many bytes it wrote, or 0 for damaged input. In pieces, as a header can claim any
// size.
uint64_t expand(const Elf_Data& section, const OwnedDescriptor& file, uint64_t offset) {
  const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx);
  std::vector<char> piece(ZSTD_DStreamOutSize());
  ZSTD_inBuffer input{section.d_buf, section.d_size, sizeof(Elf64_Chdr)};
  uint64_t size = 0;
  for (bool more = true; more;) {
    ZSTD_outBuffer output{piece.data(), piece.size(), 0};
    if (!context || ZSTD_isError(ZSTD_decompressStream(context.get(), &output, &input)) != 0 ||
        !put(file, offset + size, piece.data(), output.pos)) {
      return 0;
    }
    size += output.pos;
    more = input.pos < input.size || output.pos == output.size;
  }
  return size;
}

}  // namespace

// The expanded sections go after the end of the copy, so nothing else moves.
OwnedDescriptor without_zstd_sections(OwnedDescriptor file) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  const Elf64_Ehdr* file_header = elf64_getehdr(elf.get());
  OwnedDescriptor copy;
  size_t end = 0;
  for (Elf_Scn* section = nullptr;
       file_header != nullptr && (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    GElf_Chdr compression;
    if (gelf_getshdr(section, &header) == nullptr ||
        gelf_getchdr(section, &compression) == nullptr ||
        compression.ch_type != kCompressedWithZstd) {
      continue;
    }
    if (!copy) {
      copy = OwnedDescriptor(memfd_create("debug sections", MFD_CLOEXEC));
      if (const char* whole = elf_rawfile(elf.get(), &end);
          whole == nullptr || !put(copy, 0, whole, end)) {
        return file;
      }
    }
    header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
    header.sh_addralign = 1;
    header.sh_offset = end;
    header.sh_size = expand(*elf_getdata(section, nullptr), copy, end);
    end += header.sh_size;
    put(copy, file_header->e_shoff + elf_ndxscn(section) * sizeof header, &header, sizeof header);
  }
  return copy ? std::move(copy) : std::move(file);
}

}  // namespace mw
