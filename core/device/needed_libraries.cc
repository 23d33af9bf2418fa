#include "core/device/needed_libraries.h"

#include <elf.h>

#include <cstring>
#include <fstream>

namespace berth {
namespace {

// Zeros beyond the end of the file.
template <typename T>
T ReadAt(std::istream& file, uint64_t offset) {
  T value{};
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&value), sizeof(T));
  return file ? value : T{};
}

}  // namespace

std::vector<std::string> NeededLibraries(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = ReadAt<Elf64_Ehdr>(file, 0);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  const auto section = [&](uint64_t index) {
    return ReadAt<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  std::vector<std::string> names;
  for (int index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr dynamic = section(index);
    if (dynamic.sh_type != SHT_DYNAMIC) continue;
    const uint64_t strings = section(dynamic.sh_link).sh_offset;
    for (uint64_t offset = dynamic.sh_offset;; offset += sizeof(Elf64_Dyn)) {
      const auto entry = ReadAt<Elf64_Dyn>(file, offset);
      if (entry.d_tag == DT_NULL) break;
      if (entry.d_tag != DT_NEEDED) continue;
      file.seekg(static_cast<std::streamoff>(strings + entry.d_un.d_val));
      std::getline(file, names.emplace_back(), '\0');
    }
  }
  return names;
}

}  // namespace berth
