// The integers and checksums of the checkpoint format.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "crc32c/crc32c.h"

namespace berth {

// CRC-32C as LevelDB and TensorFlow store it.
class Checksum {
 public:
  Checksum& Add(std::string_view bytes) {
    crc_ = crc32c::Extend(crc_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    return *this;
  }
  uint32_t Masked() const { return (crc_ >> 15 | crc_ << 17) + 0xa282ead8; }

 private:
  uint32_t crc_ = 0;
};

// Berth runs on little-endian hosts only, which is the order that checkpoints use.
inline std::string Fixed32(uint32_t value) { return {reinterpret_cast<const char*>(&value), 4}; }

// REQUIRES: four bytes.
inline uint32_t ReadFixed32(std::string_view bytes) {
  uint32_t value = 0;
  std::memcpy(&value, bytes.data(), 4);
  return value;
}

inline void AppendVarint(uint64_t value, std::string& bytes) {
  for (; value >= 128; value >>= 7) bytes.push_back(static_cast<char>(value | 128));
  bytes.push_back(static_cast<char>(value));
}

// Removes a varint from the front, if there is one of at most 56 bits: sums of these cannot wrap.
inline std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 56 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 127U} << shift;
    if (byte < 128) return value;
  }
  return std::nullopt;
}

}  // namespace berth
