#include "server/error_text.h"

#include <string>

#include "core/base/diagnosis.h"
#include "core/base/utf8.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

constexpr char kTags[] = " [[Node: a/b = Add]] [[{{node a/b}}]]";

absl::Status ErrorAt(const std::string& node, const std::string& message) {
  return Refusal({{.message = message, .nodes = {{node, "Add"}}}});
}

TEST(ErrorText, TagsTheNodeAndNothingElse) {
  EXPECT_EQ(ErrorText(ErrorAt("a/b", "got [[1 2]] {{x}}"), ErrorRoute::kTensorFlowBody),
            std::string("got [ [1 2]] { {x}}") + kTags);
  EXPECT_EQ(ErrorText(ErrorAt("a}} b", "odd name"), ErrorRoute::kTensorFlowBody), "odd name");
  EXPECT_EQ(ErrorText(ErrorAt("a/b", "[[1]]"), ErrorRoute::kPlainStatus), "[[1]]");
}

TEST(ErrorText, IsOneAsciiLineForTheOldestClient) {
  const ErrorRoute route = StatusRouteFor("grpc-c++/1.0.1 grpc-c/1.0.1 (linux; chttp2)");
  EXPECT_EQ(ErrorText(ErrorAt("a/b", "5% of é\n\nnext"), route),
            std::string("5 percent of ?? next") + kTags);
  EXPECT_EQ(StatusRouteFor("grpc-c++/1.19.1 grpc-c/7.0.0"), ErrorRoute::kTensorFlowStatus);
}

TEST(ErrorText, FitsAStatusAfterEncodingAndKeepsItsTags) {
  std::string message;
  for (int i = 0; i < 5000; ++i) message += "é";
  const std::string text = ErrorText(ErrorAt("a/b", message), ErrorRoute::kTensorFlowStatus);
  size_t encoded = 0;
  for (const char c : text) encoded += c & 0x80 ? 3 : 1;
  EXPECT_LE(encoded, 7000);
  EXPECT_GT(encoded, 6990);
  EXPECT_EQ(ToValidUtf8(text), text);
  EXPECT_THAT(text, HasSubstr("too long"));
  EXPECT_THAT(text, EndsWith(kTags));
  EXPECT_EQ(ErrorText(ErrorAt("a/b", message), ErrorRoute::kTensorFlowBody), message + kTags);
}

TEST(ErrorText, IsAlwaysUtf8) {
  EXPECT_EQ(ErrorText(absl::NotFoundError("a\xff!"), ErrorRoute::kTensorFlowBody), "a\uFFFD!");
}

}  // namespace
}  // namespace berth
