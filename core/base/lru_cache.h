#pragma once

#include <cstdint>
#include <list>
#include <utility>

#include "absl/container/node_hash_map.h"

namespace berth {

// A map that forgets its least recently used entries while their weights exceed a budget. The
// newest entry always stays. Not thread-safe.
template <typename Key, typename Value>
class LruCache {
 public:
  explicit LruCache(int64_t budget) : budget_(budget) {}

  // Null if absent. Valid until the next Put.
  Value* Find(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    order_.splice(order_.begin(), order_, found->second.place);
    return &found->second.value;
  }

  // What would be forgotten first to make room for so much more, or null.
  const Value* FirstToGo(int64_t weight) const {
    const bool has_room = order_.empty() || total_ + weight <= budget_;
    return has_room ? nullptr : &entries_.at(*order_.back()).value;
  }

  void Put(const Key& key, Value value, int64_t weight) {
    const auto [found, added] = entries_.try_emplace(key);
    Entry& entry = found->second;
    if (!added) order_.erase(entry.place);
    total_ += weight - entry.weight;
    entry = {std::move(value), weight, order_.insert(order_.begin(), &found->first)};
    while (total_ > budget_ && order_.size() > 1) {
      const auto oldest = entries_.find(*order_.back());
      total_ -= oldest->second.weight;
      order_.pop_back();
      entries_.erase(oldest);
    }
  }

  void Clear() {
    entries_.clear();
    order_.clear();
    total_ = 0;
  }

 private:
  struct Entry {
    Value value;
    int64_t weight = 0;
    typename std::list<const Key*>::iterator place;
  };

  const int64_t budget_;
  int64_t total_ = 0;
  absl::node_hash_map<Key, Entry> entries_;
  std::list<const Key*> order_;  // Most recent first.
};

}  // namespace berth
