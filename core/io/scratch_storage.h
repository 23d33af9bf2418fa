#pragma once

#include <sys/stat.h>

#include <memory>
#include <string>
#include <vector>

#include "core/io/storage.h"
#include "gtest/gtest.h"

namespace berth {

// A test with a storage directory of its own, and a directory beside it that is out of bounds.
class ScratchStorageTest : public testing::Test {
 protected:
  ScratchStorageTest() {
    std::string top = testing::TempDir() + "storage-XXXXXX";
    inside_ = std::string(mkdtemp(top.data())) + "/data";
    outside_ = inside_ + "-other";
    mkdir(inside_.c_str(), 0700);
    mkdir(outside_.c_str(), 0700);
    storage_ = Storage::Create({inside_}).value();
  }

  std::string Contents(const std::string& path) const {
    return storage_->Open(path).value().ReadAll(1 << 20).value();
  }

  std::vector<std::string> Match(const std::string& pattern) const {
    return storage_->Match(pattern).value();
  }

  std::string inside_;
  std::string outside_;
  std::shared_ptr<const Storage> storage_;
};

}  // namespace berth
