#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "core/ir/datum.h"

namespace berth {

// Writes state as bytes, or reads it back, with the same code: a class lists its members once, in
// `void Keep(Archive&)`. The bytes have no field names, so to change such a list is to change the
// format of what users have stored, and needs a new kVersion.
//
// Errors are sticky, and after one nothing more is read or written. What is read may come from a
// client, so Keep() checks whatever its class relies on.
class Archive {
 public:
  static constexpr int64_t kVersion = 1;

  using Sink = std::function<absl::Status(std::string_view bytes)>;
  using Source = std::function<absl::Status(int64_t bytes, void* destination)>;

  // A front end's way with objects, which may be null.
  using ObjectKeeper = std::function<void(Archive& archive, std::shared_ptr<Object>& object)>;

  explicit Archive(Sink sink) : sink_(std::move(sink)) {}
  Archive(Source source, int64_t most_bytes) : source_(std::move(source)), left_(most_bytes) {}

  // `bytes` must outlive the archive.
  static Archive Into(std::string& bytes);
  static Archive From(std::string_view bytes);

  void set_object_keeper(ObjectKeeper keeper) { keep_object_ = std::move(keeper); }

  bool is_reading() const { return source_ != nullptr; }
  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  void Update(const absl::Status& status) { status_.Update(status); }

  // Calls the bytes damaged unless `holds`. Returns ok().
  bool Require(bool holds);

  template <typename... Values>
  void operator()(Values&... values) {
    (KeepOne(values), ...);
  }

  // Begins an archive with what it is, such as "Berth iterator", and kVersion. Gives status().
  absl::Status KeepFormat(std::string_view name);

  // The number of items that follow, each of which has at least 8 bytes. 0 after an error.
  size_t Count(size_t count);

 private:
  static constexpr int kMaxDepth = 4096;

  void Bytes(void* bytes, int64_t count);
  void KeepObject(std::shared_ptr<Object>& object);

  void KeepOne(std::string& text);
  void KeepOne(DType& dtype);
  void KeepOne(PartialShape& shape);
  void KeepOne(HostTensor& tensor);  // A valid one.
  void KeepOne(Datum& datum);        // A host tensor or an object.
  void KeepOne(absl::Status& status);

  template <typename T>
    requires std::is_arithmetic_v<T>
  void KeepOne(T& number) {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, int64_t>;
    auto wide = static_cast<Wide>(number);
    Bytes(&wide, sizeof(wide));
    if (is_reading() && ok()) number = static_cast<T>(wide);
  }

  template <typename T>
    requires requires(T value, Archive& archive) { value.Keep(archive); }
  void KeepOne(T& value) {
    if (Require(++depth_ < kMaxDepth)) value.Keep(*this);
    --depth_;
  }

  template <std::derived_from<Object> T>
  void KeepOne(std::shared_ptr<T>& pointer) {
    std::shared_ptr<Object> object = pointer;
    KeepObject(object);
    if (!is_reading()) return;
    pointer = std::dynamic_pointer_cast<T>(object);
    Require(pointer == object);
  }

  template <typename First, typename Second>
  void KeepOne(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  template <typename T>
  void KeepOne(std::optional<T>& value) {
    bool is_there = value.has_value();
    KeepOne(is_there);
    if (is_reading()) value = is_there ? std::optional(T()) : std::nullopt;
    if (value) KeepOne(*value);
  }

  template <typename... Alternatives>
  void KeepOne(std::variant<Alternatives...>& value) {
    size_t index = value.index();
    KeepOne(index);
    if (!Require(index < sizeof...(Alternatives))) return;
    size_t at = 0;
    if (is_reading())
      ((at++ == index ? void(value.template emplace<Alternatives>()) : void()), ...);
    std::visit([this](auto& alternative) { KeepOne(alternative); }, value);
  }

  template <typename T>
  struct Assignable {
    using Type = T;
  };
  template <typename Key, typename Value>
  struct Assignable<std::pair<const Key, Value>> {
    using Type = std::pair<Key, Value>;
  };

  // A sequence, a set or a map.
  template <std::ranges::sized_range Items>
  void KeepOne(Items& items) {
    const size_t count = Count(items.size());
    if (is_reading()) {
      items.clear();
      for (size_t i = 0; i < count && ok(); ++i) {
        typename Assignable<typename Items::value_type>::Type item{};
        KeepOne(item);
        if (ok()) items.insert(items.end(), std::move(item));
      }
      return;
    }
    for (auto& item : items) {
      if constexpr (requires { typename Items::mapped_type; }) {
        auto key = item.first;
        (*this)(key, item.second);
      } else if constexpr (requires { typename Items::key_type; }) {
        auto key = item;
        KeepOne(key);
      } else {
        KeepOne(item);
      }
    }
  }

  Sink sink_;
  Source source_;
  int64_t left_ = 0;
  ObjectKeeper keep_object_;
  int depth_ = 0;
  absl::Status status_;
};

}  // namespace berth
