// A few ops of each kind of lowering. tests/ops compares all of them with TensorFlow.
#include "absl/strings/str_cat.h"
#include "core/frontends/tensorflow/session/test_session.h"
#include "gmock/gmock.h"

namespace berth {
namespace {

class OpsTest : public SessionTest {
 protected:
  // Runs the op on constants, which it may fold, and on feeds.
  void Expect(const std::string& op, const std::vector<HostTensor>& inputs,
              const std::vector<double>& wanted, const std::string& attributes = "") {
    SCOPED_TRACE(op);
    Start({});
    Names constants;
    Names fed;
    Feeds feeds;
    for (const HostTensor& input : inputs) {
      constants.push_back(Constant(absl::StrCat("c", feeds.size()), input));
      fed.push_back(Placeholder(absl::StrCat("x", feeds.size()), input.dtype()));
      feeds.emplace_back(fed.back(), input);
    }
    const auto is_wanted = testing::Pointwise(testing::DoubleNear(1e-5), wanted);
    EXPECT_THAT(Values({Add("folded", op, constants, attributes)}), is_wanted);
    EXPECT_THAT(Values({Add("computed", op, fed, attributes)}, feeds), is_wanted);
  }

  static HostTensor Ints(const std::vector<int32_t>& values) {
    return HostTensor::Of<int32_t>({std::ssize(values)}, values);
  }

  const HostTensor square_ = Floats({2, 2}, {4, 2, 2, 10});
};

TEST_F(OpsTest, Formulas) {
  Expect("Sub", {square_, Floats({2}, {1, 2})}, {3, 0, 1, 8});
  Expect("FloorMod", {Ints({7, -7}), Ints({-3})}, {-2, -1});
  Expect("Softmax", {Floats({1, 2}, {1000, 1000})}, {0.5, 0.5});
}

TEST_F(OpsTest, Movements) {
  Expect("Tile", {Ints({1, 2}), Ints({2})}, {1, 2, 1, 2});
  Expect("Gather", {square_, Ints({1, 1})}, {2, 10, 2, 10});
  Expect("Pad", {Ints({5}), HostTensor::Of<int32_t>({1, 2}, {1, 2})}, {0, 5, 0, 0});
}

TEST_F(OpsTest, ReductionsAndProducts) {
  Expect("Mean", {square_, Ints({-1})}, {3, 6});
  Expect("MatMul", {square_, Floats({2, 1}, {1, -1})}, {2, -8});
  Expect("Cumsum", {Ints({1, 2, 3}), HostTensor::Scalar<int32_t>(0)}, {6, 5, 3},
         "attr { key: 'reverse' value { b: true } }");
}

TEST_F(OpsTest, SizesThatDependOnValues) {
  Expect("Unique", {Ints({3, 1, 3, 2})}, {3, 1, 2});
  Expect("Where", {HostTensor::Of<bool>({3}, {true, false, true})}, {0, 2});
}

TEST_F(OpsTest, WorkOnTheHost) {
  Expect("Cholesky", {square_}, {2, 0, 1, 3});
  Expect("MatrixDeterminant", {square_}, {36});
  Expect("StringLength", {HostTensor::Of<std::string>({2}, {"", "abc"})}, {0, 3});
}

}  // namespace
}  // namespace berth
