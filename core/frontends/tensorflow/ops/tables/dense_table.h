#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/frontends/tensorflow/resources/tables/lookup_table.h"

namespace berth {

// TensorFlow's dense table marks its free buckets with keys that the graph names, and exports and
// saves all its buckets, each entry where its hash leads.
class DenseTable : public LookupTable {
 public:
  struct Buckets {
    std::vector<HostTensor> markers;  // The empty key, and perhaps the deleted one.
    int64_t least_count = 0;          // A power of two.
    double max_load = 0;              // Between 0 and 1.
  };

  DenseTable(std::string name, TableSpec spec, Buckets buckets)
      : LookupTable(std::move(name), std::move(spec)), buckets_(std::move(buckets)) {}

  absl::Status RefuseMarkers(const HostTensor& keys) const;

  // Entries may lie in any bucket.
  absl::Status ImportBuckets(const HostTensor& keys, const HostTensor& values);

  // Keys [buckets, 1] and values [buckets, elements of a value].
  absl::StatusOr<std::vector<HostTensor>> ExportBuckets() const;

 private:
  // The positions of the keys that are not markers.
  std::vector<int64_t> EntriesAmong(const HostTensor& keys) const;

  const Buckets buckets_;
};

}  // namespace berth
