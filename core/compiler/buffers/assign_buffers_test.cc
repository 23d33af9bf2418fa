// What shares a buffer, and what is copied.
#include "core/compiler/buffers/assign_buffers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "core/ir/text/text.h"
#include "core/program/verify.h"

namespace berth {
namespace {

// One instruction a line. A buffer's letter is its kind: variable, temporary, constant or slot.
std::string Assigned(std::string_view code) {
  const absl::StatusOr<Module> module = ParseModule(absl::StrCat(R"(
    @v = variable "v" : float32[2,2]
    @w = variable "w" : float32[2,2]
    %v = read @v : float32[2,2]
    %w = read @w : float32[2,2]
    %yes = constant {1} : bool[]
    %zero = constant {0} : int32[1]
  )",
                                                                 code));
  EXPECT_EQ(module.status(), absl::OkStatus());
  const Program program = AssignBuffers(module.value_or(Module()), /*shares=*/true);
  EXPECT_EQ(Verify(program), absl::OkStatus());
  return absl::StrReplaceAll(program.ToString([](int32_t) { return ""; }),
                             {{"  # ", ""}, {":float32[2,2]", ""}});
}

TEST(AssignBuffers, AnUpdateWorksInPlace) {
  EXPECT_EQ(Assigned(R"(
    %new = map {Sub(in0, in1)} %v, %w : float32[2,2]
    write @v %new
    %rows = scatter %zero, %new[1,2], %w : float32[2,2]
    write @w %rows)"),
            "v0 = map Sub(in0, in1) <- v0, v1\n"
            "v1 = scatter replace <- c2:int32[1], v0:float32[1,2]\n");
}

TEST(AssignBuffers, ATransposeOrAProductDoesNot) {
  EXPECT_EQ(
      Assigned(R"(
    %turned = map {Neg(in0)} %v[2,2]{1,2} : float32[2,2]
    write @v %turned
    %product = matmul %turned, %turned : float32[2,2]
    write @w %product)"),
      "t2 = map Neg(in0) <- v0{1,2}\nv0 = copy <- t2\nt3 = matmul <- t2, t2\nv1 = copy <- t3\n");
}

TEST(AssignBuffers, ASwapCopiesOnce) {
  EXPECT_EQ(Assigned("write @v %w\nwrite @w %v"),
            "t1 = copy <- v0\nv0 = copy <- v2\nv2 = copy <- t1\n");
}

TEST(AssignBuffers, AVariableIsNotWrittenBeforeACheck) {
  EXPECT_THAT(Assigned(R"(
    %new = map {Neg(in0)} %v : float32[2,2]
    check_range %zero
    write @v %new)"),
              testing::EndsWith("v0 = copy <- t2\n"));
}

TEST(AssignBuffers, AReadThatOutlastsAWaitHoldsAShare) {
  EXPECT_EQ(Assigned("call<name=\"dequeue\", waits=true>\nwrite @w %v"),
            "s1 = box <- v0\nt2 = unbox <- s1\nhost dequeue\nv3 = copy <- t2\n");
}

TEST(AssignBuffers, PartsAreComputedInTheirWhole) {
  EXPECT_EQ(Assigned(R"(
    %x = map {Neg(in0)} %v : float32[2,2]
    %y = map {Abs(in0)} %w : float32[2,2]
    %both = concatenate<axis=1> %x, %y : float32[2,4])"),
            "t2{4,1} = map Neg(in0) <- v0\nt2+2{4,1} = map Abs(in0) <- v1\n");
}

TEST(AssignBuffers, ANextValueWaitsForTheLastUseOfItsArgument) {
  const std::string start = R"(
    %first = map {Neg(in0)} %v : float32[2,2]
    %x = loop %first : float32[2,2]
      break_unless %yes
      %next = map {Abs(in0)} %x : float32[2,2]
  )";
  EXPECT_THAT(Assigned(start + "end_loop %next"),
              testing::EndsWith("t2 = map Abs(in0) <- t2\nend loop\n"));
  EXPECT_THAT(Assigned(start + "write @w %x\nend_loop %next"),
              testing::EndsWith("v1 = copy <- t2\n  t2 = copy <- t4\nend loop\n"));
}

TEST(AssignBuffers, BothBranchesWriteTheChosenValue) {
  EXPECT_THAT(Assigned(R"(
    if %yes
      %x = map {Neg(in0)} %v : float32[2,2]
    %x2 = end_if %x : float32[2,2]
    if<expected=false> %yes
      %y = map {Abs(in0)} %v : float32[2,2]
    %y2 = end_if %y : float32[2,2]
    %z = choose<expected=[[true],[false]]> %yes, %x2, %yes, %y2 : float32[2,2])"),
              testing::Not(testing::HasSubstr("copy")));
}

}  // namespace
}  // namespace berth
