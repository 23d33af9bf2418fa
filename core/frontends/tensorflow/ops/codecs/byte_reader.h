#pragma once

#include <cstdint>
#include <string_view>

namespace berth {

// Takes fields from the front of a file. Past its end they are empty or zero, and ok() is false.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }

  std::string_view Take(uint64_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return {};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  // An unsigned little-endian number of up to 4 bytes.
  int64_t Number(int size) {
    int64_t number = 0;
    int shift = 0;
    for (const char byte : Take(size)) {
      number |= int64_t{static_cast<uint8_t>(byte)} << shift;
      shift += 8;
    }
    return number;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace berth
