#include "core/ir/text/text.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace berth {
namespace {

std::string ErrorOf(std::string_view text) {
  return std::string(ParseModule(text).status().message());
}

TEST(Text, PrintsWhatItHasParsed) {
  constexpr std::string_view kText = R"(%0 = parameter
%1 = unbox %0 : float32[1,4,4,2]
@0 = variable "w \"1\"" : float32[2,2,2,2]
%2 = read @0 : float32[2,2,2,2]
%3 = convolution<size=[2,2], strides=[1,1], dilations=[1,1], padding_before=[0,0]> %1, %2 : float32[1,3,3,2]
%4 = constant {0.1, -inf, 1e-30} : float32[3]
%5[3,3]{1,3}, %6 = map {t0 = Add(in0, in1); Max(t0, float32(-2.5)), Less(int64(t0), index)} %3[3,3]{6,2}+1, %4[3,3]{0,-1}+2 : float32[3,3], bool[3,3]
%7 = constant {3} : int32[]
%8 = loop %7 : host int32[]
  %9 = map {Less(int32(0), in0)} %8 : host bool[]
  break_unless %9, %8
  %10 = map {Sub(in0, int32(1))} %8 : host int32[]
%11 = end_loop %10 : host int32[]
if<expected=false> %6[]+4
  %12 = reduce<combiner=max, axes=2> {in0} %5 : float32[]
%13 = end_if %12 : float32[]
%14 = choose<expected=[[false],[]]> %6[]+4, %13, %4[] : float32[]
%15 = box<to_host=true> %14 : box
%16 = constant string[2] {"a # b", "\x00"} : box
%17 = call<name="log", waits=true> %15, %16 : box
return %17
)";
  const absl::StatusOr<Module> module = ParseModule(kText);
  ASSERT_EQ(module.status(), absl::OkStatus());
  EXPECT_EQ(PrintModule(*module), kText);
}

TEST(Text, AnErrorNamesItsLine) {
  EXPECT_THAT(ErrorOf("\n%x = frobnicate"), testing::HasSubstr("line 2: expected an operation"));
  EXPECT_THAT(ErrorOf("%x = unbox %p : float32[]"), testing::HasSubstr("a definition of %p"));
  EXPECT_THAT(ErrorOf("%c = constant {1} : int32[2]"), testing::HasSubstr("elements of int32[2]"));
  EXPECT_THAT(ErrorOf("%x = map {Add(index)} : int64[]"), testing::HasSubstr("a formula"));
  EXPECT_THAT(ErrorOf("%x = scan<colour=red>"), testing::HasSubstr("one of its fields"));
}

// The parser ends with the verifier.
void ExpectFlaw(std::string_view flaw, std::string_view code) {
  const std::string text = absl::StrCat(R"(
    @v = variable "v" : float32[2,3]
    %x = read @v : float32[2,3]
    %yes = constant {1} : bool[]
  )",
                                        code);
  EXPECT_THAT(ErrorOf(text), testing::HasSubstr(flaw)) << code;
}

TEST(Verify, CatchesAccessesThatLeaveOrMissElements) {
  ExpectFlaw("leaves its value", "%y = map {in0} %x[2,3]+1 : float32[2,3]");
  ExpectFlaw("leaves its value", "%y = map {in0} %x[2,3]{-3,1} : float32[2,3]");
  ExpectFlaw("not all of its value", "%y[2,3]{0,1} = map {in0} %x : float32[2,3]");
  ExpectFlaw("leaves its base", "%y = update<starts=[1,0], steps=[1,1]> %x, %x : float32[2,3]");
}

TEST(Verify, CatchesWrongTypesAndShapes) {
  ExpectFlaw("another type", "%y = map {in0} %x : int32[2,3]");
  ExpectFlaw("do not make the product", "%y = matmul %x, %x : float32[2,3]");
  ExpectFlaw("do not suit", "%y = concatenate %x, %x : float32[5,3]");
  ExpectFlaw("do not suit", "%y = reinterpret %x : uint8[2,3]");
  ExpectFlaw("do not suit", "write @v %x[6]");
  ExpectFlaw("do not suit", "%a = loop %x : float32[2,3]\nbreak_unless %yes\nend_loop %x[6]");
}

TEST(Verify, CatchesBrokenRegions) {
  ExpectFlaw("not defined here", "if %yes\n%y = map {in0} %x : float32[2,3]\nend_if\nwrite @v %y");
  ExpectFlaw("does not end", "if %yes");
  ExpectFlaw("do not nest", "loop\nend_loop");
  ExpectFlaw("do not nest", "loop\nif %yes\nbreak_unless %yes");
}

}  // namespace
}  // namespace berth
