#include "core/program/verify.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

// c = a b; if (...) d = c transposed.
class VerifyTest : public testing::Test {
 protected:
  VerifyTest() {
    const auto add = [&](BufferSpec::Kind kind, const Shape& shape, DType dtype = DType::kFloat32) {
      return sound_.Whole(sound_.AddBuffer({.kind = kind, .dtype = dtype, .shape = shape}));
    };
    const View a = add(BufferSpec::Kind::kVariable, {4, 3});
    const View b = add(BufferSpec::Kind::kConstant, {3, 4});
    const View c = add(BufferSpec::Kind::kTemporary, {4, 4});
    const View d = add(BufferSpec::Kind::kTemporary, {4, 4});
    const View transposed = {c.buffer, 0, {DType::kFloat32, {4, 4}, {1, 4}}};
    sound_.instructions = {{Launch{MatMul{}}, {a, b}, {c}},
                           {If{}, {add(BufferSpec::Kind::kConstant, {}, DType::kBool)}},
                           {Launch{Map{Expression::Identity(DType::kFloat32)}}, {transposed}, {d}},
                           {EndIf{}}};
  }

  using Code = std::vector<Instruction>;

  void ExpectCaught(const char* flaw, void (*plant)(Code& code)) {
    Program program = sound_;
    plant(program.instructions);
    EXPECT_THAT(Verify(program).message(), testing::HasSubstr(flaw));
  }

  Program sound_;
};

TEST_F(VerifyTest, AcceptsASoundProgram) { EXPECT_EQ(Verify(sound_), absl::OkStatus()); }

TEST_F(VerifyTest, CatchesViewsBeyondTheirBuffers) {
  ExpectCaught("leaves its buffer", [](Code& code) { code[0].outputs[0].offset = 1; });
  ExpectCaught("leaves its buffer", [](Code& code) { code[2].inputs[0].layout.strides[0] = -1; });
  ExpectCaught("has no buffer", [](Code& code) { code[0].inputs[0].buffer = 99; });
}

TEST_F(VerifyTest, CatchesWrongTypesAndShapes) {
  ExpectCaught("types differ", [](Code& code) { code[0].outputs[0].layout.dtype = DType::kInt32; });
  ExpectCaught("another type", [](Code& code) { code[2].inputs[0].layout.dtype = DType::kInt32; });
  ExpectCaught("do not make the product",
               [](Code& code) { code[0].inputs[0].layout.shape[0] = 2; });
  ExpectCaught("shapes differ", [](Code& code) { code[2].inputs[0].layout.shape[0] = 2; });
}

TEST_F(VerifyTest, CatchesReadsOfWhatIsNotWritten) {
  ExpectCaught("read before", [](Code& code) { code.erase(code.begin()); });
  ExpectCaught("read before", [](Code& code) { code[0].Launches<MatMul>()->accumulate = true; });
}

TEST_F(VerifyTest, CatchesOverlapsAndBrokenRegions) {
  ExpectCaught("overlaps an input", [](Code& code) { code[2].outputs = code[0].outputs; });
  ExpectCaught("does not end", [](Code& code) { code.pop_back(); });
  ExpectCaught("do not nest", [](Code& code) { code.back().op = EndLoop{}; });
}

}  // namespace
}  // namespace berth
