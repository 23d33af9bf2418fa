#include "core/frontends/tensorflow/ops/flow/elements.h"

#include <map>
#include <random>

#include "gtest/gtest.h"

namespace berth {
namespace {

using Numbers = std::map<int64_t, int64_t>;

int64_t NumberIn(const Datum& datum) {
  const auto* tensor = std::get_if<HostTensor>(&datum);
  return tensor == nullptr ? 0 : tensor->IntegerAt(0);
}

TEST(ElementsTest, CopiesChangeApartAndAgreeWithAMap) {
  constexpr int64_t kSize = 50;
  std::mt19937 random(1);
  std::vector<std::pair<Elements, Numbers>> lists(4);
  for (int64_t number = 1; number < 3000; ++number) {
    auto& [elements, numbers] = lists[random() % lists.size()];
    elements.Resize(kSize);
    const auto index = static_cast<int64_t>(random() % kSize);
    const auto action = random() % 20;
    if (action == 0) {
      lists[random() % lists.size()] = {elements, numbers};
    } else if (action == 1) {
      elements.Resize(index);
      numbers.erase(numbers.lower_bound(index), numbers.end());
    } else if (action < 7) {
      ASSERT_EQ(NumberIn(elements.Take(index)), numbers[index]);
      numbers.erase(index);
    } else {
      elements.Set(index, HostTensor::Of<int64_t>({}, {number}));
      numbers[index] = number;
    }
    for (const auto& [list, expected] : lists) {
      Numbers found;
      for (const auto& entry : list.written()) found[entry.first] = NumberIn(list[entry.first]);
      ASSERT_EQ(found, expected);
      ASSERT_EQ(list.written_count(), std::ssize(expected));
    }
  }
}

}  // namespace
}  // namespace berth
