#include "core/frontends/tensorflow/resources/tables/lookup_table.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "core/ir/archive.h"

namespace berth {
namespace {

// The bytes of item `index`, where each item is `width` elements. Strings have width 1.
std::string_view ItemBytes(const HostTensor& tensor, int64_t index, int64_t width = 1) {
  if (tensor.dtype() == DType::kString) return tensor.values<std::string>()[index];
  const size_t size = width * SizeOf(tensor.dtype());
  return {reinterpret_cast<const char*>(tensor.data()) + index * size, size};
}

void SetItem(const HostTensor& tensor, int64_t index, std::string_view bytes) {
  if (tensor.dtype() == DType::kString) {
    tensor.values<std::string>()[index] = bytes;
  } else {
    std::memcpy(tensor.data() + index * bytes.size(), bytes.data(), bytes.size());
  }
}

int64_t EntryBytes(std::string_view key, std::string_view value) {
  return static_cast<int64_t>(3 * sizeof(std::string) + key.size() + value.size());
}

int64_t TotalBytes(const absl::flat_hash_map<std::string, std::string>& entries) {
  int64_t bytes = 0;
  for (const auto& [key, value] : entries) bytes += EntryBytes(key, value);
  return bytes;
}

}  // namespace

absl::Status TableSpec::Validate() const {
  const bool numeric_values = IsNumeric(value_type) || value_type == DType::kBool;
  if ((!IsInteger(key_type) && key_type != DType::kString) ||
      (!numeric_values && (value_type != DType::kString || NumElements(value_shape) != 1))) {
    return Unimplemented("a table cannot map ", key_type, " to ",
                         DescribeTensor(value_type, value_shape),
                         ": keys are integers or strings, and values numbers or single strings");
  }
  return absl::OkStatus();
}

LookupTable::LookupTable(std::string name, TableSpec spec)
    : Initializable(std::move(name)),
      spec_(std::move(spec)),
      charge_(absl::StrCat("table '", this->name(), "'"), "Use fewer entries, or hash buckets.") {}

Shape LookupTable::ValuesShape(const Shape& keys) const {
  Shape shape = keys;
  shape.insert(shape.end(), spec_.value_shape.begin(), spec_.value_shape.end());
  return shape;
}

absl::Status LookupTable::CheckKeys(const HostTensor& keys) const {
  if (keys.dtype() == spec_.key_type) return absl::OkStatus();
  return InvalidArgument("Key must be type ", spec_.key_type, " but got ", keys.dtype(),
                         " for table '", name(), "'");
}

absl::Status LookupTable::RequireMutable() const {
  if (spec_.is_mutable) return absl::OkStatus();
  return Unimplemented("table '", name(), "' cannot be changed: use a MutableHashTable");
}

absl::StatusOr<LookupTable::Entries> LookupTable::Collect(const HostTensor& keys,
                                                          const HostTensor& values) const {
  BERTH_RETURN_IF_ERROR(CheckKeys(keys));
  const Shape shape = ValuesShape(keys.shape());
  if (values.dtype() != spec_.value_type || values.shape() != shape) {
    return InvalidArgument("Expected ", DescribeTensor(spec_.value_type, shape), " for value, got ",
                           values.Describe(), " for table '", name(), "'");
  }
  Entries entries;
  for (int64_t i = 0, count = keys.elements(); i < count; ++i) {
    const std::string_view value = ItemBytes(values, i, NumElements(spec_.value_shape));
    const auto [entry, added] = entries.try_emplace(ItemBytes(keys, i), value);
    if (added || entry->second == value) continue;
    if (!spec_.is_mutable) {
      return FailedPrecondition("HashTable has different value for same key. Key ",
                                keys.Reshaped({count}).Row(i).Summarize(1), " of table '", name(),
                                "' comes again at position ", i);
    }
    entry->second = value;
  }
  return entries;
}

absl::Status LookupTable::Initialize(const HostTensor& keys, const HostTensor& values) {
  if (spec_.is_mutable) return InvalidArgument("Table '", name(), "' is not initializable");
  return Import(keys, values);
}

absl::Status LookupTable::Import(const HostTensor& keys, const HostTensor& values) {
  BERTH_ASSIGN_OR_RETURN(Entries entries, Collect(keys, values));
  const MutexLock lock(mutex_);
  if (initialized() && !spec_.is_mutable) {
    if (entries == entries_) return absl::OkStatus();
    return FailedPrecondition("Table was already initialized with different data: '", name(), "'");
  }
  BERTH_RETURN_IF_ERROR(charge_.Add(TotalBytes(entries) - TotalBytes(entries_)));
  entries_ = std::move(entries);
  MarkInitialized();
  return absl::OkStatus();
}

absl::Status LookupTable::Insert(const HostTensor& keys, const HostTensor& values) {
  BERTH_RETURN_IF_ERROR(RequireMutable());
  BERTH_ASSIGN_OR_RETURN(Entries entries, Collect(keys, values));
  const MutexLock lock(mutex_);
  int64_t growth = TotalBytes(entries);
  for (const auto& [key, value] : entries) {
    if (const auto old = entries_.find(key); old != entries_.end()) {
      growth -= EntryBytes(key, old->second);
    }
  }
  BERTH_RETURN_IF_ERROR(charge_.Add(growth));
  for (auto& [key, value] : entries) entries_.insert_or_assign(key, std::move(value));
  return absl::OkStatus();
}

absl::Status LookupTable::Remove(const HostTensor& keys) {
  BERTH_RETURN_IF_ERROR(RequireMutable());
  BERTH_RETURN_IF_ERROR(CheckKeys(keys));
  const MutexLock lock(mutex_);
  for (int64_t i = 0, count = keys.elements(); i < count; ++i) {
    if (const auto entry = entries_.extract(ItemBytes(keys, i))) {
      charge_.Remove(EntryBytes(entry.key(), entry.mapped()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<HostTensor> LookupTable::Find(const HostTensor& keys,
                                             const HostTensor& fallback) const {
  BERTH_RETURN_IF_ERROR(CheckKeys(keys));
  BERTH_ASSIGN_OR_RETURN(HostTensor values,
                         HostTensor::Allocate(spec_.value_type, ValuesShape(keys.shape())));
  const bool one_fallback = fallback.shape() == spec_.value_shape;
  if (fallback.dtype() != spec_.value_type ||
      (!one_fallback && fallback.shape() != values.shape())) {
    return InvalidArgument("Expected ", DescribeTensor(spec_.value_type, spec_.value_shape),
                           " for default value, got ", fallback.Describe());
  }
  const MutexLock lock(mutex_);
  if (!initialized() && !spec_.is_mutable) {
    return FailedPrecondition("Table not initialized. Run tf.tables_initializer(), or the table's ",
                              "own initializer, before using '", name(), "'.");
  }
  const int64_t width = NumElements(spec_.value_shape);
  HostCharge copies("the result of a lookup", "Look up fewer keys at a time.");
  for (int64_t i = 0, count = keys.elements(); i < count; ++i) {
    const auto entry = entries_.find(ItemBytes(keys, i));
    const std::string_view value =
        entry != entries_.end() ? entry->second : ItemBytes(fallback, one_fallback ? 0 : i, width);
    if (values.dtype() == DType::kString) BERTH_RETURN_IF_ERROR(copies.Add(std::ssize(value)));
    SetItem(values, i, value);
  }
  return values;
}

std::pair<HostTensor, HostTensor> LookupTable::Export() const {
  const MutexLock lock(mutex_);
  std::vector<std::pair<std::string_view, std::string_view>> sorted(entries_.begin(),
                                                                    entries_.end());
  std::ranges::sort(sorted);
  const HostTensor keys(spec_.key_type, {std::ssize(sorted)});
  const HostTensor values(spec_.value_type, ValuesShape(keys.shape()));
  for (int64_t i = 0; i < std::ssize(sorted); ++i) {
    SetItem(keys, i, sorted[i].first);
    SetItem(values, i, sorted[i].second);
  }
  return {keys, values};
}

void LookupTable::Keep(Archive& archive) {
  std::optional<std::pair<HostTensor, HostTensor>> contents;
  if (initialized() || spec_.is_mutable) contents = Export();
  archive(contents);
  if (archive.is_reading() && archive.ok() && contents) {
    archive.Update(Import(contents->first, contents->second));
  }
}

int64_t LookupTable::size() const {
  const MutexLock lock(mutex_);
  return std::ssize(entries_);
}

}  // namespace berth
