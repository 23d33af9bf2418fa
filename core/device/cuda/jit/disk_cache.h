#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace berth::cuda {

// Values that are slow to make, one file each, shared by threads and processes. It never fails: an
// entry that is damaged is a miss, and so is everything in a directory that cannot be written.
class DiskCache {
 public:
  static constexpr int64_t kDefaultLimitBytes = int64_t{1} << 30;

  // `name` under $BERTH_CACHE, $XDG_CACHE_HOME/berth or ~/.cache/berth, or "" without any of them.
  static std::string DefaultDirectory(std::string_view name);

  // Creates the directory, and deletes the entries unused for longest that exceed the limit. The
  // cache is off if `directory` is "" or others may write to it, since entries are run as code.
  explicit DiskCache(std::string directory, int64_t limit_bytes = kDefaultLimitBytes);

  std::optional<std::string> Get(std::string_view key) const;
  void Put(std::string_view key, std::string_view value) const;

 private:
  std::string PathOf(std::string_view key) const;
  void Trim(int64_t limit_bytes) const;

  std::string directory_;
};

}  // namespace berth::cuda
