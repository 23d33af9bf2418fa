#pragma once

#include <cstdint>
#include <string_view>

// The hashes behind TensorFlow's buckets. Trained embeddings depend on every bit of them.

namespace berth {

// FarmHash's Fingerprint64 (Pike, 2014).
uint64_t FarmFingerprint(std::string_view bytes);

inline constexpr uint64_t kTensorFlowHashSeed = 0xdecafcaffe;

// MurmurHash64A (Appleby, 2008).
uint64_t MurmurHash(std::string_view bytes, uint64_t seed);

// SipHash-2-4 (Aumasson and Bernstein, 2012).
uint64_t SipHash(std::string_view bytes, uint64_t key0, uint64_t key1);

// One fingerprint of two, in order.
uint64_t JoinFingerprints(uint64_t first, uint64_t second);

}  // namespace berth
