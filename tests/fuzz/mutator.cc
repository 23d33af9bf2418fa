#include "tests/fuzz/mutator.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <vector>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"

namespace berth {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr char kDigits[] = "0123456789";

// One value of a field, which has a place in it if the field is repeated.
struct Slot {
  Message& message;
  const FieldDescriptor* field;
  int index;  // The size of a repeated field, to add a value.

  template <typename Value, typename Given>
  void Put(void (Reflection::*set)(Message*, const FieldDescriptor*, Value) const,
           void (Reflection::*set_repeated)(Message*, const FieldDescriptor*, int, Value) const,
           void (Reflection::*add)(Message*, const FieldDescriptor*, Value) const,
           const Given& given) const {
    const Reflection& reflection = *message.GetReflection();
    const auto value = static_cast<Value>(given);
    if (!field->is_repeated()) return (reflection.*set)(&message, field, value);
    if (is_new()) return (reflection.*add)(&message, field, value);
    (reflection.*set_repeated)(&message, field, index, value);
  }

  bool is_new() const {
    return field->is_repeated() && index == message.GetReflection()->FieldSize(message, field);
  }
};

void ChangeText(const Slot& slot, Mutator& mutator) {
  const Reflection& reflection = *slot.message.GetReflection();
  std::string text;
  if (!slot.field->is_repeated()) {
    text = reflection.GetString(slot.message, slot.field);
  } else if (!slot.is_new()) {
    text = reflection.GetRepeatedString(slot.message, slot.field, slot.index);
  }
  mutator.Change(text);
  // No other text can arrive in such a field.
  if (slot.field->type() == FieldDescriptor::TYPE_STRING) {
    for (char& c : text) c &= 0x7f;
  }
  slot.Put<std::string>(&Reflection::SetString, &Reflection::SetRepeatedString,
                        &Reflection::AddString, text);
}

void ChangeValue(const Slot& slot, Mutator& mutator) {
  using R = Reflection;
  const R& reflection = *slot.message.GetReflection();
  const bool has_old =
      !slot.field->is_repeated() && slot.field->cpp_type() == FieldDescriptor::CPPTYPE_INT64;
  const int64_t number =
      mutator.Integer(has_old ? reflection.GetInt64(slot.message, slot.field) : 1);
  switch (slot.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return slot.Put(&R::SetInt32, &R::SetRepeatedInt32, &R::AddInt32, number);
    case FieldDescriptor::CPPTYPE_INT64:
      return slot.Put(&R::SetInt64, &R::SetRepeatedInt64, &R::AddInt64, number);
    case FieldDescriptor::CPPTYPE_UINT32:
      return slot.Put(&R::SetUInt32, &R::SetRepeatedUInt32, &R::AddUInt32, number);
    case FieldDescriptor::CPPTYPE_UINT64:
      return slot.Put(&R::SetUInt64, &R::SetRepeatedUInt64, &R::AddUInt64, number);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return slot.Put(&R::SetFloat, &R::SetRepeatedFloat, &R::AddFloat, mutator.Real());
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return slot.Put(&R::SetDouble, &R::SetRepeatedDouble, &R::AddDouble, mutator.Real());
    case FieldDescriptor::CPPTYPE_BOOL:
      return slot.Put(&R::SetBool, &R::SetRepeatedBool, &R::AddBool, mutator.OneIn(2));
    case FieldDescriptor::CPPTYPE_ENUM:
      return slot.Put(&R::SetEnumValue, &R::SetRepeatedEnumValue, &R::AddEnumValue,
                      mutator.OneIn(8) ? number : mutator.Below(24));
    case FieldDescriptor::CPPTYPE_STRING:
      return ChangeText(slot, mutator);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      if (slot.is_new()) return mutator.Change(*reflection.AddMessage(&slot.message, slot.field));
      return mutator.Change(
          slot.field->is_repeated()
              ? *reflection.MutableRepeatedMessage(&slot.message, slot.field, slot.index)
              : *reflection.MutableMessage(&slot.message, slot.field));
  }
}

}  // namespace

int64_t Mutator::Integer(int64_t old) {
  if (OneIn(2)) return Below(9) - 3;
  if (OneIn(2)) return static_cast<int64_t>(static_cast<uint64_t>(old) + Below(5) - 2);
  constexpr std::array kBits = {6, 7, 8, 12, 16, 20, 30, 31, 31, 32, 32, 40, 62, 63, 63};
  const uint64_t edge = (uint64_t{1} << Pick(kBits)) - Below(2);
  return static_cast<int64_t>(OneIn(4) ? -edge : edge);
}

double Mutator::Real() {
  using Limits = std::numeric_limits<double>;
  constexpr std::array kReals = {0.0,
                                 -0.0,
                                 0.5,
                                 1.0,
                                 -1.0,
                                 2.5,
                                 1e-30,
                                 3e9,
                                 -3e9,
                                 1e19,
                                 1e38,
                                 Limits::infinity(),
                                 -Limits::infinity(),
                                 Limits::quiet_NaN()};
  return Pick(kReals);
}

void Mutator::Change(std::string& bytes) {
  const size_t at = Below(bytes.size() + 1);
  const size_t length = std::min<size_t>(1 + Below(OneIn(4) ? 400 : 8), bytes.size() - at);
  const int64_t number = Integer(at < bytes.size() ? bytes[at] : 0);
  switch (Below(7)) {
    case 0:
      if (at < bytes.size()) bytes[at] ^= static_cast<char>(1 << Below(8));
      return;
    case 1:
      std::memcpy(bytes.data() + at, &number, std::min(length, sizeof(number)));
      return;
    case 2:
      bytes.erase(at, OneIn(4) ? bytes.size() : length);
      return;
    case 3:
      bytes.insert(Below(bytes.size() + 1), bytes.substr(at, length));
      return;
    case 4:
      bytes.insert(at, 1, static_cast<char>(Below(256)));
      return;
    default:
      const size_t begin = std::min(bytes.find_first_of(kDigits, at), bytes.size());
      bytes.replace(begin, bytes.find_first_not_of(kDigits, begin) - begin, std::to_string(number));
  }
}

void Mutator::Change(Message& message) {
  const Reflection& reflection = *message.GetReflection();
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  if (type.field_count() == 0) return;
  std::vector<const FieldDescriptor*> present;
  reflection.ListFields(message, &present);
  const FieldDescriptor* field =
      present.empty() || OneIn(8) ? type.field(Below(type.field_count())) : Pick(present);
  if (OneIn(16)) return reflection.ClearField(&message, field);
  if (!field->is_repeated()) return ChangeValue({message, field, 0}, *this);
  const int size = reflection.FieldSize(message, field);
  if (size == 0 || OneIn(8)) return ChangeValue({message, field, size}, *this);
  if (!OneIn(6)) return ChangeValue({message, field, Below(size)}, *this);
  reflection.SwapElements(&message, field, Below(size), size - 1);
  if (OneIn(2)) reflection.RemoveLast(&message, field);
}

}  // namespace berth
