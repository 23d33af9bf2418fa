// Damaged and odd input. Files that NumPy and TensorFlow write are in tests/server/commands.py.
#include <string>
#include <tuple>
#include <vector>

#include "client/files/graph_file.h"
#include "client/files/literal.h"
#include "client/files/npy.h"
#include "client/files/npz.h"
#include "core/base/unicode.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

using ::testing::HasSubstr;
using namespace std::string_literals;

std::string Outcome(const absl::StatusOr<HostTensor>& tensor) {
  if (!tensor.ok()) return std::string(tensor.status().message());
  return tensor->Describe() + " " + tensor->Summarize(9);
}

TEST(ParseLiteral, ReadsOrExplains) {
  const std::vector<std::tuple<std::string, DType, std::string>> cases = {
      {"0.5", DType::kInvalid, "float32[] 0.5"},
      {" [[1, 2], [3, 4],] ", DType::kInvalid, "int32[2,2] 1 2 3 4"},
      {"[1. -2e1 nan]", DType::kFloat64, "float64[3] 1 -20 nan"},
      {"[True, false]", DType::kInvalid, "bool[2] 1 0"},
      {"['a b', \"]\", '']", DType::kString, "string[3] a b ] "},
      {"two words", DType::kString, "string[] two words"},
      {"[[], []]", DType::kFloat32, "float32[2,0] "},
      {"9007199254740993", DType::kInt64, "int64[] 9007199254740993"},
      {"1.5", DType::kInt32, "int32 cannot hold the value 1.5"},
      {"[1, 256]", DType::kUint8, "uint8 cannot hold the value 256 (element 1)"},
      {"0,5", DType::kFloat32, "neither a number nor a file"},
      {"[[1, 2], [3]]", DType::kFloat32, "rows differ"},
      {"[1, [2]]", DType::kFloat32, "rows differ"},
      {"[[], 2]", DType::kFloat32, "rows differ"},
      {"[1, 2", DType::kFloat32, "closing bracket"},
      {"[1,,2]", DType::kFloat32, "value is missing"},
      {"[1]]", DType::kFloat32, "follows its last bracket"},
      {std::string(99999, '['), DType::kFloat32, "more than 32"},
  };
  for (const auto& [text, dtype, expected] : cases) {
    EXPECT_THAT(Outcome(ParseLiteral(text, dtype)), HasSubstr(expected));
  }
}

TEST(Npy, EveryTruncationIsRefused) {
  for (const HostTensor& tensor :
       {HostTensor::Of<float>({2, 1}, {1.5, 2}), HostTensor::Of<std::string>({2}, {"abc", ""})}) {
    const std::string file(EncodeNpy(tensor));
    EXPECT_EQ(Outcome(DecodeNpy(file)), Outcome(tensor));
    for (size_t size = 6; size < file.size(); ++size) {
      EXPECT_THAT(Outcome(DecodeNpy(file.substr(0, size))), HasSubstr("cut short")) << size;
    }
  }
}

TEST(Npy, AHugeShapeAllocatesNothing) {
  const std::string header = "{'descr':'<U99999999','fortran_order':False,'shape':(99999999999,)}";
  const std::string file = "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header;
  EXPECT_THAT(Outcome(DecodeNpy(file)), HasSubstr("cut short"));
}

TEST(Npz, NeedsItsDirectory) {
  EXPECT_THAT(DecodeNpz("PK\3\4 and no more").status().ToString(), HasSubstr("cut short"));
  EXPECT_THAT(DecodeNpz("PK\5\6" + std::string(18, '\xff')).status().ToString(),
              HasSubstr("damaged"));
  EXPECT_THAT(DecodeNpz("PK\5\6" + std::string(18, '\0')).status().ToString(),
              HasSubstr("no NumPy array"));
}

TEST(DecodeText, KnowsTheMarks) {
  EXPECT_EQ(DecodeText("\xef\xbb\xbfx"), "x");
  EXPECT_EQ(DecodeText("\xff\xfex\0\xe9\0\xac\x20\x3d\xd8\0\xde"s), "xé€😀");
  EXPECT_EQ(DecodeText("\xfe\xff\0x\xd8\0"s), "x\uFFFD");
}

TEST(DecodeGraphFile, SaysWhatIsWrong) {
  const std::string text = "\xef\xbb\xbfnode {\r\n name: 'a' op: 'NoOp' future { x: 1 } }\r\n";
  const auto file = DecodeGraphFile(text, "");
  ASSERT_TRUE(file.ok()) << file.status();
  const std::string binary = file->meta.graph_def().SerializeAsString();
  EXPECT_EQ(DecodeGraphFile(file->meta.SerializeAsString(), "")->meta.graph_def().node_size(), 1);

  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "it is empty"},
      {"\x93NUMPY", "it is a NumPy array"},
      {"import tensorflow as tf", "it is text, but not"},
      {"node { name: 'a' }", "without a name or an op"},
      {"node { name: 'a'\n op: 'NoOp'", "cut short: line 2"},
      {"node { name: 3 }", "line 1:14"},
      {binary.substr(0, binary.size() - 2), "cut short"},
      {"\x7f\x45LF\2\1\1\0"s, "damaged, or not"},
  };
  for (const auto& [contents, expected] : cases) {
    EXPECT_THAT(DecodeGraphFile(contents, "").status().ToString(), HasSubstr(expected));
  }
}

}  // namespace
}  // namespace berth
