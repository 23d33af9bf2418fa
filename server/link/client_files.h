#pragma once

#include <memory>

#include "core/io/storage.h"
#include "server/link/link.h"

namespace berth {

// The files of the program behind `link`, apart from the paths that `servers` claims. That may be
// null.
std::shared_ptr<const FileSystem> FilesBehind(std::shared_ptr<Link> link,
                                              std::shared_ptr<const Storage> servers);

}  // namespace berth
