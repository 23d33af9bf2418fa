#include "core/device/cpu/tile_program.h"

#include <algorithm>

namespace berth::cpu {
namespace {

constexpr int kWords = kMaxVectorBytes / sizeof(uint64_t);  // Of a uniform.

// The low `bytes` of a word, repeated to fill it.
uint64_t Repeat(uint64_t word, int bytes) {
  if (bytes == 4) return (word & 0xffffffff) * 0x100000001;
  if (bytes == 8) return word;
  return bytes == 1 ? (word & 0xff) * 0x101010101010101 : (word & 0xffff) * 0x1000100010001;
}

Block OperandBlock(const TileProgram::Transfer& transfer, const uintptr_t* bases) {
  return {bases[transfer.operand.base] + transfer.operand.offset, transfer.row_stride,
          transfer.column_stride};
}

Block FlatBlock(Place place, const uintptr_t* bases, int64_t columns) {
  const int64_t stride = place.index_mask & 1;
  return {bases[place.base] + place.offset, columns * stride, stride};
}

void PrefetchNextTile(TileProgram::Stream stream, const uintptr_t* bases, int64_t count) {
  constexpr int64_t kCacheLine = 64;
  const int64_t bytes = count * stream.element_bytes;
  for (int64_t offset = bytes; offset < 2 * bytes; offset += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(bases[stream.base] + offset), 0, 2);
    asm volatile("");  // GCC drops a loop that only prefetches.
  }
}

}  // namespace

void TileProgram::Begin(void* const* operands, int count, Scratchpad& pad) const {
  pad.bases[kScratch] = reinterpret_cast<uintptr_t>(pad.scratch);
  for (int i = 0; i < count; ++i) pad.operands()[i] = reinterpret_cast<uintptr_t>(operands[i]);
  pad.operands()[count] = 0;  // The index, if there is one.
  pad.loaded_rows = pad.loaded_columns = 0;

  auto* const words = reinterpret_cast<uint64_t*>(pad.scratch);
  uint64_t* next = words;
  for (const Uniform& uniform : uniforms) {
    uint64_t word = uniform.word;
    if (uniform.formula != nullptr) {
      const auto [x, y, z] = uniform.arguments;
      word = uniform.formula(words[x * kWords], words[y * kWords], words[z * kWords]);
    } else if (uniform.base != kScratch) {
      word = LoadWord(operands[uniform.base - 1], uniform.bytes);
    }
    next = std::fill_n(next, kWords, Repeat(word, uniform.bytes));
  }
}

void TileProgram::RunTile(int64_t rows, int64_t columns, Scratchpad& pad) const {
  const bool same_shape = rows == pad.loaded_rows && columns == pad.loaded_columns;
  pad.loaded_rows = rows;
  pad.loaded_columns = columns;
  for (const auto [base, bytes, offset] : spreads) {
    const uint64_t word = LoadWord(reinterpret_cast<const void*>(pad.bases[base]), bytes);
    std::fill_n(reinterpret_cast<uint64_t*>(pad.scratch + offset), kWords, Repeat(word, bytes));
  }
  uintptr_t* loaded = pad.loaded;
  for (const Transfer& load : loads) {
    const Block source = OperandBlock(load, pad.bases);
    if (!same_shape || *loaded != source.address) {
      load.copy(FlatBlock(load.flat, pad.bases, columns), source, rows, columns);
    }
    *loaded++ = source.address;
  }
  const int64_t count = rows * columns;
  auto stream = streams.begin();
  for (const Step& step : steps) {
    if (stream != streams.end()) PrefetchNextTile(*stream++, pad.bases, count);
    step.function(step, pad.bases, count);
  }
  for (const Transfer& store : stores) {
    store.copy(OperandBlock(store, pad.bases), FlatBlock(store.flat, pad.bases, columns), rows,
               columns);
  }
}

}  // namespace berth::cpu
