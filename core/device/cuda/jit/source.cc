#include "core/device/cuda/jit/source.h"

#include <array>
#include <bit>
#include <bitset>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace berth::cuda {
namespace {

struct File {
  std::string_view path;
  std::string_view text;
};

constexpr File kFiles[] = {
#include "core/device/cuda/kernels/text.inc"
};
constexpr size_t kFileCount = std::size(kFiles);

// The position in kFiles of what `line` includes, or kFileCount.
size_t IncludedFile(std::string_view line) {
  if (!absl::ConsumePrefix(&line, "#include \"")) return kFileCount;
  size_t file = 0;
  while (file < kFileCount && kFiles[file].path != line.substr(0, line.find('"'))) ++file;
  return file;
}

void Expand(std::string_view source, std::bitset<kFileCount>& seen, std::string& result) {
  for (const std::string_view line : absl::StrSplit(source, '\n')) {
    if (const size_t file = IncludedFile(line); file < kFileCount) {
      if (!seen[file]) Expand(kFiles[file].text, seen.set(file), result);
    } else if (!line.empty() && line != "#pragma once" && !line.starts_with("//")) {
      absl::StrAppend(&result, line, "\n");
    }
  }
}

}  // namespace

std::string_view TypeName(DType dtype) {
  if (dtype == DType::kBool) return "bool";
  if (dtype == DType::kFloat16) return "Float16";
  if (dtype == DType::kBfloat16) return "Bfloat16";
  if (IsFloat(dtype)) return dtype == DType::kFloat64 ? "double" : "float";
  if (IsUnsigned(dtype)) return BitsName(dtype);
  constexpr std::array<std::string_view, 4> kSigned = {"signed char", "short", "int", "Int64"};
  return kSigned[std::countr_zero<unsigned>(SizeOf(dtype))];
}

std::string_view BitsName(DType dtype) {
  constexpr std::array<std::string_view, 4> kUnsigned = {"unsigned char", "unsigned short",
                                                         "unsigned", "Uint64"};
  return kUnsigned[std::countr_zero<unsigned>(SizeOf(dtype))];
}

std::string CombinerName(Combiner combiner) {
  constexpr std::array<std::string_view, 7> kNames = {"Sum",    "Product", "Min",    "Max",
                                                      "ArgMin", "ArgMax",  "Replace"};
  return absl::StrCat("scalar::", kNames[static_cast<size_t>(combiner)], "Combiner");
}

std::string Alias(std::string_view name, std::string_view type) {
  return absl::StrCat("using ", name, " = ", type, ";\n");
}

std::string ModuleSource(std::string_view file, std::string_view declarations,
                         std::string_view definitions) {
  constexpr std::string_view kInclude = "#include \"core/device/cuda/kernels/";
  return absl::StrCat(kInclude, "thread.cuh\"\nnamespace berth::cuda {\n", declarations, "}\n",
                      kInclude, file, "\"\nnamespace berth::cuda {\n", definitions, "}\n");
}

std::string ExpandIncludes(std::string_view source) {
  std::bitset<kFileCount> seen;
  std::string result;
  Expand(source, seen, result);
  return result;
}

}  // namespace berth::cuda
