#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <string>

namespace google::protobuf {
class Message;
}

namespace berth {

// Makes the small changes to an input that tend to find faults. The same seed gives the same ones.
class Mutator {
 public:
  explicit Mutator(uint64_t seed) : random_(seed) {}

  // REQUIRES: `bound` is positive.
  int Below(size_t bound) { return static_cast<int>(random_() % bound); }
  bool OneIn(int count) { return Below(count) == 0; }

  // REQUIRES: it is not empty.
  template <typename Range>
  decltype(auto) Pick(Range& range) {
    return *std::next(std::begin(range), Below(std::size(range)));
  }

  // Small, near `old`, or at the edge of some type.
  int64_t Integer(int64_t old);
  double Real();

  // Flips, overwrites, repeats or cuts bytes, or replaces a number that is written in digits.
  void Change(std::string& bytes);

  // Sets, adds or removes one field, at any depth.
  void Change(google::protobuf::Message& message);

 private:
  std::mt19937_64 random_;
};

}  // namespace berth
