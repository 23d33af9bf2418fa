#include "core/frontends/tensorflow/ops/strings/string_hashes.h"

#include <bit>
#include <cstring>
#include <utility>

namespace berth {
namespace {

using std::rotl;
using std::rotr;

constexpr uint64_t kFarm0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kFarm1 = 0xb492b66fbe98f273;
constexpr uint64_t kFarm2 = 0x9ae16a3b2f90404f;
constexpr uint64_t kMurmur = 0xc6a4a7935bd1e995;

// Up to eight bytes as a little-endian number.
uint64_t Word(std::string_view bytes, size_t at, size_t size = 8) {
  uint64_t word = 0;
  if (size > 0) std::memcpy(&word, bytes.data() + at, size);
  return word;
}

uint64_t Fold(uint64_t x) { return x ^ (x >> 47); }

uint64_t Mix(uint64_t u, uint64_t v, uint64_t factor) {
  return Fold((v ^ Fold((u ^ v) * factor)) * factor) * factor;
}

uint64_t FarmUpTo16(std::string_view s) {
  const uint64_t n = s.size();
  const uint64_t factor = kFarm2 + n * 2;
  if (n >= 8) {
    const uint64_t head = Word(s, 0) + kFarm2;
    const uint64_t tail = Word(s, n - 8);
    return Mix(rotr(tail, 37) * factor + head, (rotr(head, 25) + tail) * factor, factor);
  }
  if (n >= 4) return Mix(n + (Word(s, 0, 4) << 3), Word(s, n - 4, 4), factor);
  if (n == 0) return kFarm2;
  const uint64_t front = Word(s, 0, 1) + (Word(s, n / 2, 1) << 8);
  return Fold((front * kFarm2) ^ ((n + (Word(s, n - 1, 1) << 2)) * kFarm0)) * kFarm2;
}

uint64_t FarmUpTo64(std::string_view s) {
  const uint64_t n = s.size();
  const uint64_t factor = kFarm2 + n * 2;
  const uint64_t a = Word(s, 0) * (n <= 32 ? kFarm1 : kFarm2);
  const uint64_t b = Word(s, 8);
  const uint64_t c = Word(s, n - 8) * factor;
  const uint64_t y = rotr(a + b, 43) + rotr(c, 30) + Word(s, n - 16) * kFarm2;
  const uint64_t z = Mix(y, a + rotr(b + kFarm2, 18) + c, factor);
  if (n <= 32) return z;
  const uint64_t e = Word(s, 16) * factor;
  const uint64_t f = Word(s, 24);
  const uint64_t g = (y + Word(s, n - 32)) * factor;
  const uint64_t h = (z + Word(s, n - 24)) * factor;
  return Mix(rotr(e + f, 43) + rotr(g, 30) + h, e + rotr(f + a, 18) + g, factor);
}

// The state of FarmHash over blocks of 64 bytes.
struct FarmState {
  struct Lane {
    uint64_t low = 0;
    uint64_t high = 0;
  };

  static Lane Absorb(std::string_view half, uint64_t a, uint64_t b) {
    const uint64_t first = a + Word(half, 0);
    const uint64_t sum = first + Word(half, 8) + Word(half, 16);
    const uint64_t last = Word(half, 24);
    return {sum + last, rotr(b + first + last, 21) + rotr(sum, 44) + first};
  }

  void Add(std::string_view block, uint64_t factor, uint64_t weight) {
    x = (rotr(x + y + v.low + Word(block, 8), 37) * factor) ^ (w.high * weight);
    y = rotr(y + v.high + Word(block, 48), 42) * factor + v.low * weight + Word(block, 40);
    z = rotr(z + w.low, 33) * factor;
    v = Absorb(block, v.high * factor, x + w.low);
    w = Absorb(block.substr(32), z + w.high, y + Word(block, 16));
    std::swap(x, z);
  }

  uint64_t x;
  uint64_t y;
  uint64_t z;
  Lane v = {};
  Lane w = {};
};

struct SipState {
  void Rounds(int count) {
    for (int i = 0; i < count; ++i) {
      v0 += v1;
      v1 = rotl(v1, 13) ^ v0;
      v2 += v3;
      v3 = rotl(v3, 16) ^ v2;
      v0 = rotl(v0, 32) + v3;
      v3 = rotl(v3, 21) ^ v0;
      v2 += v1;
      v1 = rotl(v1, 17) ^ v2;
      v2 = rotl(v2, 32);
    }
  }

  void Add(uint64_t word) {
    v3 ^= word;
    Rounds(2);
    v0 ^= word;
  }

  uint64_t v0, v1, v2, v3;
};

}  // namespace

uint64_t FarmFingerprint(std::string_view bytes) {
  const size_t n = bytes.size();
  if (n <= 16) return FarmUpTo16(bytes);
  if (n <= 64) return FarmUpTo64(bytes);
  constexpr uint64_t kSeed = 81;
  constexpr uint64_t kStart = kSeed * kFarm1 + 113;
  FarmState state = {kSeed * kFarm2 + Word(bytes, 0), kStart, Fold(kStart * kFarm2 + 113) * kFarm2};
  for (size_t at = 0; at + 64 < n; at += 64) state.Add(bytes.substr(at), kFarm1, 1);
  const uint64_t factor = kFarm1 + ((state.z & 0xff) << 1);
  state.w.low += (n - 1) % 64;
  state.v.low += state.w.low;
  state.w.low += state.v.low;
  state.Add(bytes.substr(n - 64), factor, 9);
  return Mix(Mix(state.v.low, state.w.low, factor) + Fold(state.y) * kFarm0 + state.z,
             Mix(state.v.high, state.w.high, factor) + state.x, factor);
}

uint64_t MurmurHash(std::string_view bytes, uint64_t seed) {
  uint64_t hash = seed ^ (bytes.size() * kMurmur);
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    hash = (hash ^ (Fold(Word(bytes, 0) * kMurmur) * kMurmur)) * kMurmur;
  }
  if (!bytes.empty()) hash = (hash ^ Word(bytes, 0, bytes.size())) * kMurmur;
  return Fold(Fold(hash) * kMurmur);
}

uint64_t SipHash(std::string_view bytes, uint64_t key0, uint64_t key1) {
  SipState state = {key0 ^ 0x736f6d6570736575, key1 ^ 0x646f72616e646f6d, key0 ^ 0x6c7967656e657261,
                    key1 ^ 0x7465646279746573};
  const uint64_t length = bytes.size();
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) state.Add(Word(bytes, 0));
  state.Add(Word(bytes, 0, bytes.size()) | (length << 56));
  state.v2 ^= 0xff;
  state.Rounds(4);
  return state.v0 ^ state.v1 ^ state.v2 ^ state.v3;
}

uint64_t JoinFingerprints(uint64_t first, uint64_t second) {
  const uint64_t hash = (first ^ kMurmur ^ (Fold(second * kMurmur) * kMurmur)) * kMurmur;
  return Fold(Fold(hash) * kMurmur);
}

}  // namespace berth
