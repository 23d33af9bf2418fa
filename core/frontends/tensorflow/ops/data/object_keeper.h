#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/frontends/tensorflow/ops/op_table.h"
#include "core/frontends/tensorflow/resources/datasets/dataset.h"
#include "core/ir/archive.h"
#include "core/ir/resource.h"

namespace berth {

// While it lives, lets an archive keep datasets, their elements and handles, each only once.
//
// A dataset or a handle is kept as the node that made it, whose op makes it again. So a resource is
// found or created in `resources`, and its contents are for the caller to keep.
class ObjectKeeper {
 public:
  ObjectKeeper(Archive& archive, const OpTable& ops, ResourceStore& resources, StepServices& step);
  ObjectKeeper(const ObjectKeeper&) = delete;
  ObjectKeeper& operator=(const ObjectKeeper&) = delete;
  ~ObjectKeeper() { archive_.set_object_keeper(nullptr); }

  // Call it after the last cursor. See Recipe::keep.
  void Finish();

 private:
  void Keep(std::shared_ptr<Object>& object);
  void Write(const std::shared_ptr<Object>& object);
  absl::StatusOr<std::shared_ptr<Object>> Read();
  absl::StatusOr<std::shared_ptr<Object>> Remake(Declaration declaration, bool is_dataset);

  Archive& archive_;
  const OpTable& ops_;
  ResourceStore& resources_;
  StepServices& step_;

  std::vector<std::shared_ptr<Object>> objects_ = {nullptr};  // Each after those that it holds.
  absl::flat_hash_map<const Object*, int64_t> places_ = {{nullptr, 0}};
};

}  // namespace berth
