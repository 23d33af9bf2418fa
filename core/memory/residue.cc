#include "core/memory/residue.h"

#include <algorithm>
#include <iterator>

namespace berth {

std::vector<Residue::Range> Residue::HandOver(int64_t begin, int64_t end, int64_t user) {
  if (users_.empty()) {
    if (first_user_ == kAnybody) first_user_ = user;
    if (first_user_ == user) return {};
    users_[0] = first_user_;
  }
  std::vector<Range> foreign;
  for (auto run = std::prev(users_.upper_bound(begin)); run != users_.end() && run->first < end;) {
    const auto [start, holder] = *run++;
    if (holder == user) continue;
    foreign.emplace_back(std::max(start, begin),
                         run == users_.end() ? end : std::min(run->first, end));
  }
  if (!foreign.empty()) Assign(begin, end, user);
  return foreign;
}

void Residue::Forget(int64_t begin, int64_t end) {
  if (!users_.empty()) Assign(begin, end, kAnybody);
}

void Residue::Assign(int64_t begin, int64_t end, int64_t user) {
  const int64_t after = std::prev(users_.upper_bound(end))->second;
  users_.erase(users_.lower_bound(begin), users_.upper_bound(end));
  if (begin == 0 || std::prev(users_.lower_bound(begin))->second != user) users_[begin] = user;
  if (after != user) users_[end] = after;
}

}  // namespace berth
