#pragma once

#include <string>
#include <vector>

namespace berth {

// The names of the shared libraries that an ELF file links, without loading it. A file that is not
// 64-bit ELF has none.
std::vector<std::string> NeededLibraries(const std::string& path);

}  // namespace berth
