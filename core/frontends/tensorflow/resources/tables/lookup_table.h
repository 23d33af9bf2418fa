#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/resources/initializable.h"

namespace berth {

struct TableSpec {
  DType key_type = DType::kInvalid;
  DType value_type = DType::kInvalid;
  Shape value_shape = {};
  bool is_mutable = false;  // Otherwise it is initialized once, and cannot be read before.

  absl::Status Validate() const;
};

// A hash table from scalars to tensors of one shape. Functions take tensors of keys of any shape,
// and values of that shape followed by a value's. A change that fails changes nothing. Thread-safe.
class LookupTable : public Initializable {
 public:
  // REQUIRES: the spec is valid.
  LookupTable(std::string name, TableSpec spec);

  const TableSpec& spec() const { return spec_; }

  // Sets the contents of a table that is not mutable. Doing so again changes nothing, and is an
  // error unless the contents are the same.
  absl::Status Initialize(const HostTensor& keys, const HostTensor& values);

  // Replaces the contents, or initializes them.
  absl::Status Import(const HostTensor& keys, const HostTensor& values);

  absl::Status Insert(const HostTensor& keys, const HostTensor& values);
  absl::Status Remove(const HostTensor& keys);

  // `fallback` is one value, or one for each key.
  absl::StatusOr<HostTensor> Find(const HostTensor& keys, const HostTensor& fallback) const;

  // All keys in ascending order of their bytes, and their values.
  std::pair<HostTensor, HostTensor> Export() const;

  int64_t size() const;
  void Keep(Archive& archive) override;

  // The shape of the values of `keys`.
  Shape ValuesShape(const Shape& keys) const;

 private:
  // Keys and values of every type are kept as their bytes.
  using Entries = absl::flat_hash_map<std::string, std::string>;

  absl::Status CheckKeys(const HostTensor& keys) const;
  absl::Status RequireMutable() const;
  absl::StatusOr<Entries> Collect(const HostTensor& keys, const HostTensor& values) const;

  const TableSpec spec_;

  mutable Mutex mutex_;
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  HostCharge charge_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
