#include "core/frontends/tensorflow/ops/tables/dense_table.h"

#include <algorithm>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/strings/string_hashes.h"
#include "core/frontends/tensorflow/resources/host/batching.h"

namespace berth {

absl::Status DenseTable::RefuseMarkers(const HostTensor& keys) const {
  BERTH_REQUIRE(std::ssize(EntriesAmong(keys)) == keys.elements(),
                "Using the empty_key or the deleted_key as a key of table '", name(),
                "' is not allowed");
  return absl::OkStatus();
}

absl::Status DenseTable::ImportBuckets(const HostTensor& keys, const HostTensor& values) {
  const int64_t width = NumElements(spec().value_shape);
  BERTH_REQUIRE(values.rank() > 0 && values.shape()[0] == keys.elements() &&
                    (keys.elements() == 0 || values.elements() / keys.elements() == width),
                "values ", values.Describe(), " do not match keys ", keys.Describe());
  const std::vector<int64_t> entries = EntriesAmong(keys);
  const HostTensor kept_keys(keys.dtype(), {std::ssize(entries)});
  const HostTensor kept_values(values.dtype(), ValuesShape(kept_keys.shape()));
  for (int64_t i = 0; i < std::ssize(entries); ++i) {
    CopyElements(keys, entries[i], kept_keys, i, 1);
    CopyElements(values, entries[i] * width, kept_values, i * width, width);
  }
  return Import(kept_keys, kept_values);
}

std::vector<int64_t> DenseTable::EntriesAmong(const HostTensor& keys) const {
  const HostTensor flat = keys.Reshaped({keys.elements()});
  std::vector<int64_t> entries;
  for (int64_t i = 0; i < flat.elements(); ++i) {
    if (std::ranges::count(buckets_.markers, flat.Row(i)) == 0) entries.push_back(i);
  }
  return entries;
}

absl::StatusOr<HostTensors> DenseTable::ExportBuckets() const {
  const auto [keys, values] = Export();
  int64_t count = buckets_.least_count;
  while (count <= kMaxElements &&
         buckets_.max_load * static_cast<double>(count) < static_cast<double>(keys.elements())) {
    count *= 2;
  }
  const int64_t width = NumElements(spec().value_shape);
  BERTH_ASSIGN_OR_RETURN(const HostTensor key_buckets, Filled(buckets_.markers[0], {count, 1}));
  BERTH_ASSIGN_OR_RETURN(const HostTensor value_buckets,
                         Filled(HostTensor(values.dtype(), {}), {count, width}));
  std::vector<bool> taken(count);
  for (int64_t i = 0; i < keys.elements(); ++i) {
    uint64_t bucket = keys.dtype() == DType::kString
                          ? MurmurHash(keys.values<std::string>()[i], kTensorFlowHashSeed)
                          : keys.IntegerAt(i);
    for (uint64_t probe = 1; taken[bucket %= count]; ++probe) bucket += probe;
    taken[bucket] = true;
    CopyElements(keys, i, key_buckets, static_cast<int64_t>(bucket), 1);
    CopyElements(values, i * width, value_buckets, static_cast<int64_t>(bucket) * width, width);
  }
  return HostTensors{key_buckets, value_buckets};
}

}  // namespace berth
