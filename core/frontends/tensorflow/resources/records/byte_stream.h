#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/host_budget.h"
#include "core/io/file_system.h"
#include "core/ir/host_call.h"

namespace berth {

enum class Compression : uint8_t { kNone, kZlib, kGzip, kSnappy };

// "", "ZLIB", "GZIP" or "SNAPPY".
absl::StatusOr<Compression> CompressionNamed(std::string_view name);

// The bytes of a file, decompressed, from first to last. The step is suspended while it opens and
// reads the file, which happens a large block at a time.
class ByteStream {
 public:
  // As if `position` bytes had been consumed.
  static absl::StatusOr<ByteStream> Open(StepServices& step, const std::string& path,
                                         Compression compression, int64_t position = 0);

  ByteStream(ByteStream&&) noexcept;
  ~ByteStream();

  const std::string& path() const { return file_.path(); }

  // Of all its bytes, unless it is compressed.
  std::optional<int64_t> size() const {
    return decompressor_ == nullptr ? std::optional(file_.size()) : std::nullopt;
  }

  // The next `count` bytes or more, without consuming them; fewer only at the end. The view lasts
  // until the next Peek.
  absl::StatusOr<std::string_view> Peek(StepServices& step, size_t count);

  // REQUIRES: Peek has shown that many.
  void Consume(size_t count) { start_ += count; }

  // How many bytes have been consumed.
  int64_t position() const { return dropped_ + static_cast<int64_t>(start_); }

 private:
  class Decompressor;
  class Inflater;
  class SnappyBlocks;

  ByteStream(InputFile file, Compression compression);

  absl::Status SkipTo(StepServices& step, int64_t position);
  absl::Status AppendBlock();

  InputFile file_;
  std::unique_ptr<Decompressor> decompressor_;
  std::string buffer_;
  HostCharge charge_{"the buffer of a file", "Keep fewer files open, or use shorter records."};
  size_t start_ = 0;
  int64_t dropped_ = 0;
  bool ended_ = false;
};

}  // namespace berth
