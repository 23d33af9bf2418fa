// What each pass does, text in and text out. core/runtime/random_module_test.cc checks that they
// keep a module's results.
#include "core/compiler/passes/passes.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/ir/text/text.h"
#include "core/ir/verify.h"

namespace berth {
namespace {

using PassFunction = void (*)(Module& module);

// What all cases start from. They end by writing a variable.
constexpr std::string_view kStart = R"(
  @a = variable "a" : float32[16,2]
  @b = variable "b" : float32[2,16]
  @v = variable "v" : float32[16,16]
  @w = variable "w" : float32[16,16]
  %a = read @a : float32[16,2]
  %b = read @b : float32[2,16]
  %yes = constant {1} : bool[]
  %one = constant {1} : int32[]
)";

Module Parsed(std::string_view code) {
  const absl::StatusOr<Module> module = ParseModule(absl::StrCat(kStart, code));
  EXPECT_EQ(module.status(), absl::OkStatus());
  return module.value_or(Module());
}

std::string After(PassFunction pass, std::string_view code) {
  Module module = Parsed(code);
  pass(module);
  EXPECT_EQ(Verify(module), absl::OkStatus());
  return PrintModule(module);
}

void ExpectRewrite(PassFunction pass, std::string_view before, std::string_view after) {
  EXPECT_EQ(After(pass, before), PrintModule(Parsed(after)));
}

void ExpectUnchanged(PassFunction pass, std::string_view code) { ExpectRewrite(pass, code, code); }

TEST(RemoveDeadCode, DropsWhatALoopCarriesForNothing) {
  ExpectRewrite(RemoveDeadCode, R"(
    %x, %y = loop %a, %b : float32[16,2], float32[2,16]
      break_unless %yes, %x, %y
      %unused = map {Neg(in0)} %y : float32[2,16]
    %x2, %y2 = end_loop %b[16,2], %unused : float32[16,2], float32[2,16]
    write @a %x2)",
                R"(
    %x = loop %a : float32[16,2]
      break_unless %yes, %x
    %x2 = end_loop %b[16,2] : float32[16,2]
    write @a %x2)");
}

TEST(RemoveDeadCode, KeepsALoopThatMayWaitForAnotherStep) {
  ExpectUnchanged(RemoveDeadCode, R"(
    loop
      %v = read @v : float32[16,16]
      %goes_on = map {Less(in0, Add(in1, in2))} %v[], %a[], %b[] : bool[]
      break_unless %goes_on
    end_loop)");
}

TEST(ForwardState, PutsWritesOffAndForwardsThem) {
  ExpectRewrite(ForwardState, R"(
    %x = map {Neg(in0)} %a : float32[16,2]
    write @a %x
    %again = read @a : float32[16,2]
    %y = map {Abs(in0)} %again[2,16] : float32[2,16]
    write @b %y)",
                R"(
    %x = map {Neg(in0)} %a : float32[16,2]
    %y = map {Abs(in0)} %x[2,16] : float32[2,16]
    write @a %x
    write @b %y)");
}

TEST(ForwardState, StopsAtAWaitAndAtACheck) {
  ExpectUnchanged(ForwardState, R"(
    write @a %b[16,2]
    check_range<high=2> %one[1]
    call<name="dequeue", waits=true>
    %later = read @b : float32[2,16]
    write @a %later[16,2])");
}

TEST(MergeDuplicates, MergesProductsButNotTheirKin) {
  ExpectRewrite(MergeDuplicates, R"(
    %x = matmul %a, %b : float32[16,16]
    %y = matmul %a, %b : float32[16,16]
    %z = matmul %a[16,2]{1,16}, %b : float32[16,16]
    write @v %y
    write @w %z)",
                R"(
    %x = matmul %a, %b : float32[16,16]
    %z = matmul %a[16,2]{1,16}, %b : float32[16,16]
    write @v %x
    write @w %z)");
}

TEST(MergeDuplicates, LooksIntoNoRegionThatHasEnded) {
  ExpectUnchanged(MergeDuplicates, R"(
    if %yes
      %x = matmul %a, %b : float32[16,16]
    end_if
    %y = matmul %a, %b : float32[16,16]
    write @v %y)");
}

TEST(SumProducts, ThinAddendsBecomeOneProductAndOthersAccumulate) {
  ExpectRewrite(SumProducts, R"(
    %v = read @v : float32[16,16]
    %x = matmul %a, %b : float32[16,16]
    %y = matmul %b[16,2], %a[2,16] : float32[16,16]
    %z = matmul %v, %v : float32[16,16]
    %xy = map {Add(in0, in1)} %x, %y : float32[16,16]
    %sum = map {Add(in0, in1)} %xy, %z : float32[16,16]
    write @v %sum)",
                R"(
    %v = read @v : float32[16,16]
    %l0 = map {in0} %a[2,16]{1,2} : float32[2,16]
    %r0 = map {in0} %b : float32[2,16]
    %l1 = map {in0} %b[2,16]{1,2} : float32[2,16]
    %l = concatenate %l0, %l1 : float32[4,16]
    %r1 = map {in0} %a[2,16] : float32[2,16]
    %r = concatenate %r0, %r1 : float32[4,16]
    %y = matmul %l[16,4]{1,16}, %r : float32[16,16]
    %z = matmul<accumulate=true> %v, %v, %y : float32[16,16]
    %sum = map {in0} %z : float32[16,16]
    write @v %sum)");
}

TEST(SumProducts, LeavesAnAddendThatIsUsedElsewhere) {
  ExpectUnchanged(SumProducts, R"(
    %x = matmul %a, %b : float32[16,16]
    %y = matmul %b[16,2], %b : float32[16,16]
    %sum = map {Add(in0, in1)} %x, %y : float32[16,16]
    write @v %sum
    write @w %x)");
}

TEST(PlaceOnHost, AnArgumentLeavesWithItsNextValue) {
  ExpectRewrite(PlaceOnHost, R"(
    %i, %j = loop %one, %one : int32[], int32[]
      break_unless %yes
      %i2 = map {Neg(in0)} %i : int32[]
      %j2 = map {Neg(in0)} %j : int32[]
      %j3 = map {Add(in0, int32(in1))} %j2, %a[] : int32[]
    end_loop %i2, %j3)",
                R"(
    %i, %j = loop %one, %one : host int32[], int32[]
      break_unless %yes
      %i2 = map {Neg(in0)} %i : host int32[]
      %j2 = map {Neg(in0)} %j : int32[]
      %j3 = map {Add(in0, int32(in1))} %j2, %a[] : int32[]
    end_loop %i2, %j3)");
}

TEST(FuseMaps, JoinsMapsAcrossATransposeAndIntoAReduction) {
  ExpectRewrite(FuseMaps, R"(
    %x = map {Neg(in0)} %a : float32[16,2]
    %y = map {Mul(in0, in1)} %x[2,16]{1,2}, %b : float32[2,16]
    %sums = reduce {in0} %y : float32[2]
    write @a %sums[16,2]{0,1})",
                R"(
    %sums = reduce {Mul(Neg(in0), in1)} %a[2,16]{1,2}, %b : float32[2]
    write @a %sums[16,2]{0,1})");
}

TEST(FuseMaps, StopsAtAValueThatIsAlsoReadAtOtherPositions) {
  ExpectUnchanged(FuseMaps, R"(
    %x = map {Neg(in0)} %a : float32[16,2]
    %y = map {Add(in0, in1)} %x, %x[16,2]{-2,1}+30 : float32[16,2]
    write @a %y)");
}

TEST(FuseMaps, StopsAtAReinterpretation) {
  ExpectUnchanged(FuseMaps, R"(
    %x = map {Neg(in0)} %a : float32[16,2]
    %bits = reinterpret %x : int32[16,2]
    %y = map {float32(in0)} %bits : float32[16,2]
    write @a %y)");
}

constexpr std::string_view kLoopStart = R"(
  @t = variable "t" : float32[256,256]
  %t = read @t : float32[256,256]
  %total = loop %t : float32[256,256]
    break_unless %yes, %total
)";
constexpr std::string_view kAccumulation =
    "%next = matmul<accumulate=true> %t[256,32], %t[32,256], %total : float32[256,256]\n";

std::string InLoop(std::string_view body) {
  return absl::StrCat(kLoopStart, body,
                      "\n%last = end_loop %next : float32[256,256]\nwrite @t %last");
}

TEST(AccumulateProducts, AddsToATotalThatNothingElseReads) {
  const std::string product = "%p = matmul %t[256,32], %t[32,256] : float32[256,256]\n";
  const std::string sum = "%next = map {Add(in0, in1)} %total, %p : float32[256,256]\n";
  ExpectRewrite(AccumulateProducts, InLoop(product + sum), InLoop(kAccumulation));
  ExpectUnchanged(AccumulateProducts, InLoop(product + "write @t %total\n" + sum));
}

TEST(DeferProducts, MultipliesFourIterationsAtOnceAndWhatIsLeftAfterwards) {
  const std::string text = After(DeferProducts, InLoop(kAccumulation));
  const size_t end = text.find("end_loop");
  EXPECT_THAT(text.substr(0, end), testing::HasSubstr("[256,128]{1,256}"));
  EXPECT_THAT(text.substr(end), testing::ContainsRegex("256,32]\\{.*256,64]\\{.*256,96]\\{"));
}

TEST(DeferProducts, KeepsATotalUpToDateIfTheLoopReadsIt) {
  ExpectUnchanged(DeferProducts, InLoop(absl::StrCat("write @t %total\n", kAccumulation)));
  ExpectUnchanged(DeferProducts, InLoop(absl::StrCat(kAccumulation, "write @t %next")));
}

TEST(NarrowProducts, ComputesOnlyWhatIsRead) {
  ExpectRewrite(NarrowProducts, R"(
    %x = matmul %a, %b : float32[16,16]
    %y = map {Add(in0, in1)} %x[2,2]{16,1}+35, %x[2,2]{-16,-2}+88 : float32[2,2])",
                R"(
    %x = matmul %a[4,2]+4, %b[2,6]{16,1}+3 : float32[4,6]
    %y = map {Add(in0, in1)} %x[2,2]{6,1}, %x[2,2]{-6,-2}+23 : float32[2,2])");
}

TEST(NarrowProducts, AnAccessThatWrapsAroundRowsNeedsAllColumns) {
  ExpectRewrite(NarrowProducts, R"(
    %x = matmul %a, %b : float32[16,16]
    %y = map {Neg(in0)} %x[4]+30 : float32[4])",
                R"(
    %x = matmul %a[2,2]+2, %b : float32[2,16]
    %y = map {Neg(in0)} %x[4]+14 : float32[4])");
}

TEST(NarrowProducts, StopsAtAReinterpretation) {
  ExpectUnchanged(NarrowProducts, R"(
    %x = matmul %a, %b : float32[16,16]
    %bytes = reinterpret %x : uint8[16,16,4]
    %y = map {in0} %bytes[1,16,4]+64 : uint8[1,16,4])");
}

std::string Rectified(std::string_view bias, std::string_view floor) {
  return absl::StrCat("%x = matmul %a, %b : float32[16,16]\n%y = map {Max(Add(in0, in1), float32(",
                      floor, "))} %x, ", bias, " : float32[16,16]\n");
}

TEST(FuseEpilogues, TakesOnlyABiasOfColumnsAndAFloorOfZero) {
  ExpectRewrite(FuseEpilogues, Rectified("%b[16,16]{0,1}", "0"),
                "%y = matmul<epilogue=bias_relu> %a, %b, %b[16] : float32[16,16]");
  ExpectUnchanged(FuseEpilogues, Rectified("%b[16,16]{1,0}", "0"));
  ExpectUnchanged(FuseEpilogues, Rectified("%b[16,16]{0,1}", "50"));
  ExpectUnchanged(FuseEpilogues, Rectified("%b[16,16]{0,1}", "0") + "write @v %x");
}

TEST(TileRows, MakesAndUsesALargeProductInParts) {
  const auto tile = [](Module& module) { TileRows(module, 16 * 16 * 4 / 2 - 1); };
  constexpr std::string_view kScores = R"(
    %s = matmul %a, %b : float32[16,16]
    %p = map {Exp(in0)} %s : float32[16,16]
    %y = matmul %p, %a : float32[16,2]
    %z = matmul %p[16,16]{1,16}, %y : float32[16,2]
    write @a %z
  )";
  const std::string text = After(tile, kScores);
  EXPECT_THAT(text, testing::Not(testing::ContainsRegex("(map|matmul).*: float32.16,16")));
  EXPECT_THAT(text, testing::HasSubstr("accumulate"));
  ExpectUnchanged(tile, absl::StrCat(kScores, "write @v %p"));
}

TEST(LowerPeak, DoesNotHoldAnUpdateBackForItsRate) {
  const std::string text = After(LowerPeak, R"(
    @t = variable "t" : float32[128,128]
    %t = read @t : float32[128,128]
    %g = matmul %t, %t : float32[128,128]
    %x = matmul %a, %b : float32[16,16]
    %v = read @v : float32[16,16]
    %rate = map {Sqrt(in0)} %v[] : float32[]
    %new = map {Mul(in0, in1)} %g, %rate[128,128]{0,0} : float32[128,128]
    write @t %new)");
  EXPECT_LT(text.find("write"), text.rfind("float32[16,16]")) << text;
}

TEST(LowerPeak, UsesAGradientUpBeforeTheNextIsMade) {
  constexpr std::string_view kBig = R"(
    @t = variable "t" : float32[128,128]
    %t = read @t : float32[128,128]
    %g = matmul %t, %t : float32[128,128]
  )";
  constexpr std::string_view kUpdate = R"(
    %new = map {Sub(in0, in1)} %t, %g : float32[128,128]
    write @t %new
  )";
  constexpr std::string_view kOther = "%x = matmul %a, %b : float32[16,16]\n";
  constexpr std::string_view kReader = "%x = matmul %a, %t[2,16] : float32[16,16]\n";
  const std::string text = After(LowerPeak, absl::StrCat(kBig, kOther, kUpdate));
  EXPECT_LT(text.find("write"), text.find("float32[16,16]")) << text;
  // The old value must be used up first, and a step that fails must not have written.
  for (const std::string_view obstacle : {kReader, std::string_view("check_range %one[1]\n")}) {
    const std::string held = After(LowerPeak, absl::StrCat(kBig, obstacle, kUpdate));
    EXPECT_LT(std::min(held.find("float32[16,16]"), held.find("check_range")), held.find("map"));
  }
}

constexpr std::string_view kScores = R"(
  @t = variable "t" : float32[64,256]
  %t = read @t : float32[64,256]
)";

TEST(FuseRows, MakesASoftmaxOneLaunch) {
  const std::string text = After(FuseRows, absl::StrCat(kScores, R"(
    %top = reduce<combiner=max> {in0} %t : float32[64]
    %e = map {Exp(Sub(in0, in1))} %t, %top[64,256]{1,0} : float32[64,256]
    %sum = reduce {in0} %e : float32[64]
    %scale = map {Div(float32(1), in0)} %sum : float32[64]
    %p = map {Mul(in0, in1)} %e, %scale[64,256]{1,0} : float32[64,256]
    %r = box %p : box
    return %r)"));
  EXPECT_EQ(text, PrintModule(Parsed(absl::StrCat(kScores, R"(
    %p = map_rows<combiners=[max,sum]> {t0 = Exp(Sub(in0, in1)); in0, t0, Mul(t0, Div(float32(1), in2))} %t : float32[64,256]
    %r = box %p : box
    return %r)"))));
}

TEST(FuseRows, PutsOffASmallReaderOfItsTotals) {
  const std::string text = After(FuseRows, absl::StrCat(kScores, R"(
    %sum = reduce {in0} %t : float32[64]
    %loss = reduce {in0} %sum : float32[]
    %p = map {Div(in0, in1)} %t, %sum[64,256]{1,0} : float32[64,256]
    %r = box %p : box
    %s = box %loss : box
    return %r, %s)"));
  EXPECT_LT(text.find("map_rows"), text.find("= reduce")) << text;
}

TEST(FuseRows, PassesOverColumnsOnlyOnce) {
  const std::string text = After(FuseRows, absl::StrCat(kScores, R"(
    %sum = reduce {in0} %t[256,64]{1,256} : float32[256]
    %squares = reduce {Mul(in0, in0)} %t[256,64]{1,256} : float32[256]
    %p = map {Sub(Sub(in0, in1), in2)} %t, %sum[64,256]{0,1}, %squares[64,256]{0,1} : float32[64,256]
    %r = box %p : box
    return %r)"));
  EXPECT_THAT(text,
              testing::HasSubstr("map_rows<combiners=[sum,sum]> {in0, Mul(in0, in0), in1, in2}"));
  EXPECT_THAT(text, testing::HasSubstr("map {Sub(Sub(in0, in1), in2)}"));
}

TEST(FuseRows, LeavesAMapThatReadsTheTotalsOfOtherRows) {
  ExpectUnchanged(FuseRows, absl::StrCat(kScores, R"(
    %sum = reduce {in0} %t : float32[64]
    %p = map {Sub(in0, in1)} %t, %sum[64,256]{-1,0}+63 : float32[64,256]
    %r = box %p : box
    return %r)"));
}

}  // namespace
}  // namespace berth
