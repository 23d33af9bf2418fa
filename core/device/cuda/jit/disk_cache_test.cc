#include "core/device/cuda/jit/disk_cache.h"

#include <glob.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

namespace berth::cuda {
namespace {

class Cache : public testing::Test {
 protected:
  // The path of the one entry.
  std::string Entry() const {
    glob_t found{};
    glob((directory_ + "/*").c_str(), 0, nullptr, &found);
    EXPECT_EQ(found.gl_pathc, 1);
    const std::string path = found.gl_pathc == 1 ? found.gl_pathv[0] : "";
    globfree(&found);
    return path;
  }

  const std::string directory_ =
      testing::TempDir() + "cache/" + testing::UnitTest::GetInstance()->current_test_info()->name();
  const DiskCache cache_{directory_};
};

TEST_F(Cache, OutlivesItsProcess) {
  const std::string value("\0\1\n", 3);
  cache_.Put("key", value);
  EXPECT_EQ(DiskCache(directory_).Get("key"), value);
  EXPECT_EQ(cache_.Get("other"), std::nullopt);
}

TEST_F(Cache, MissesADamagedEntry) {
  for (const int length : {0, 5, 11, 14}) {
    cache_.Put("key", "value");
    ASSERT_EQ(truncate(Entry().c_str(), length), 0);
    EXPECT_EQ(cache_.Get("key"), std::nullopt);
  }
}

TEST_F(Cache, DropsWhatWasUnusedForLongest) {
  cache_.Put("old", "value");
  const utimbuf long_ago = {1, 1};
  ASSERT_EQ(utime(Entry().c_str(), &long_ago), 0);
  cache_.Put("new", "value");
  const DiskCache trimmed(directory_, 20);
  EXPECT_EQ(trimmed.Get("old"), std::nullopt);
  EXPECT_EQ(trimmed.Get("new"), "value");
}

TEST_F(Cache, IsOffWhereItIsUnsafeOrImpossible) {
  cache_.Put("key", "value");
  ASSERT_EQ(chmod(directory_.c_str(), 0777), 0);
  for (const std::string& directory : {directory_, Entry() + "/below", std::string()}) {
    const DiskCache off(directory);
    off.Put("key", "value");
    EXPECT_EQ(off.Get("key"), std::nullopt);
  }
}

}  // namespace
}  // namespace berth::cuda
