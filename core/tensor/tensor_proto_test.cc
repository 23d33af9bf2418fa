#include "core/tensor/tensor_proto.h"

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

using ::testing::HasSubstr;

tensorflow::TensorProto Proto(const Shape& shape, const std::string& text) {
  tensorflow::TensorProto proto;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &proto)) << text;
  *proto.mutable_tensor_shape() = ShapeToProto(shape);
  return proto;
}

struct Case {
  Shape shape;
  std::string proto;
  std::string expected;
};

TEST(DecodeTensor, ReadsEveryEncodingAndWritesItBack) {
  const std::vector<Case> cases = {
      {{3}, "dtype: DT_FLOAT float_val: [1.5, 2]", "float32[3] 1.5 2 2"},
      {{2}, "dtype: DT_DOUBLE_REF", "float64[2] 0 0"},
      {{}, "dtype: DT_INT32 int_val: [7, 8]", "int32[] 7"},
      {{0, 3}, "dtype: DT_INT64 int64_val: 7", "int64[0,3] "},
      {{2}, "dtype: DT_INT8 int_val: [-3, 4]", "int8[2] -3 4"},
      {{1}, "dtype: DT_UINT16 int_val: 65535", "uint16[1] 65535"},
      {{1}, "dtype: DT_UINT32 uint32_val: 4000000000", "uint32[1] 4000000000"},
      {{1}, "dtype: DT_UINT64 uint64_val: 5", "uint64[1] 5"},
      {{1}, "dtype: DT_HALF half_val: 0x3e00", "float16[1] 1.5"},
      {{1}, "dtype: DT_BFLOAT16 half_val: 0x3fc0", "bfloat16[1] 1.5"},
      {{2}, "dtype: DT_BOOL bool_val: true", "bool[2] 1 1"},
      {{3}, "dtype: DT_STRING string_val: ['a', 'bc']", "string[3] a bc bc"},
      {{2}, R"(dtype: DT_INT16 tensor_content: '\1\0\0\1')", "int16[2] 1 256"},
      {{2}, R"(dtype: DT_BOOL tensor_content: '\0\7')", "bool[2] 0 1"},
      {{3}, R"(dtype: DT_STRING tensor_content: '\2\0\1xyz')", "string[3] xy  z"},
  };
  for (const auto& [shape, text, expected] : cases) {
    const auto tensor = DecodeTensor(Proto(shape, text));
    ASSERT_TRUE(tensor.ok()) << text << ": " << tensor.status();
    EXPECT_EQ(tensor->Describe() + " " + tensor->Summarize(9), expected);
    tensorflow::TensorProto encoded;
    EncodeTensor(*tensor, &encoded);
    EXPECT_TRUE(DecodeTensor(encoded).value_or(HostTensor()) == *tensor) << text;
  }
}

TEST(DecodeTensor, RefusesMalformedInput) {
  const std::vector<Case> cases = {
      {{1}, "", "no dtype with the number 0"},
      {{1}, "dtype: 99", "no dtype with the number 99"},
      {{}, "dtype: DT_RESOURCE", "cannot be sent"},
      {{-1}, "dtype: DT_FLOAT", "negative size"},
      {{int64_t{1} << 61, 2}, "dtype: DT_FLOAT", "2^52 elements"},
      {{1 << 30}, "dtype: DT_FLOAT float_val: 1", "2 GiB"},
      {{1 << 25}, "dtype: DT_STRING string_val: '" + std::string(99, 'x') + "'", "2 GiB"},
      {{2}, "dtype: DT_FLOAT tensor_content: 'four'", "takes 8 bytes, but 4"},
      {{1 << 30}, "dtype: DT_STRING tensor_content: 'x'", "do not match"},
      {{1}, R"(dtype: DT_STRING tensor_content: '\5x')", "do not match"},
      {{1}, R"(dtype: DT_STRING tensor_content: '\1xy')", "do not match"},
      {{1}, R"(dtype: DT_STRING tensor_content: '\377\377')", "do not match"},
  };
  for (const auto& [shape, text, expected] : cases) {
    EXPECT_THAT(DecodeTensor(Proto(shape, text)).status().ToString(), HasSubstr(expected));
  }
}

TEST(DecodeUniformValue, DoesNotExpand) {
  const auto huge = Proto({1 << 30, 1 << 10}, "dtype: DT_FLOAT float_val: 3");
  ASSERT_TRUE(IsUniform(huge));
  EXPECT_TRUE(DecodeUniformValue(huge).value_or(HostTensor()) == HostTensor::Scalar(3.0F));
  EXPECT_FALSE(IsUniform(Proto({2}, "dtype: DT_FLOAT float_val: [3, 4]")));
}

TEST(EncodeContent, SharesLargeTensorsAndKeepsLongStrings) {
  const HostTensor large(DType::kFloat32, {4096});
  EXPECT_EQ(static_cast<const void*>(EncodeContent(large).Flatten().data()), large.data());
  const HostTensor text = HostTensor::Of<std::string>({}, {std::string(300, 'x')});
  EXPECT_TRUE(DecodeContent(DType::kString, {}, EncodeContent(text)).value_or(large) == text);
}

TEST(PartialShapeFromProto, AllowsOnlyMinusOneAsUnknown) {
  EXPECT_EQ(PartialShapeFromProto(ShapeToProto({-1, 3}))->ToString(), "[?,3]");
  EXPECT_FALSE(PartialShapeFromProto(ShapeToProto({-2})).ok());
}

}  // namespace
}  // namespace berth
