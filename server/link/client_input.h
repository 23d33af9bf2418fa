#pragma once

#include <memory>
#include <string>

#include "core/io/file_system.h"
#include "server/link/link.h"

namespace berth {

// A file of the program behind `link`. It is read ahead of its reader, up to 16 MiB, and cached by
// its stamp. A read fails if it needs the client and finds that the file has changed.
absl::StatusOr<InputFile> OpenClientFile(const std::shared_ptr<Link>& link,
                                         const std::string& path);

}  // namespace berth
