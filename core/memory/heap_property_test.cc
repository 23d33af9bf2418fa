// Millions of seeded random operations on a small, crowded heap.

#include <cstring>
#include <random>
#include <vector>

#include "core/memory/fake_memory.h"
#include "core/memory/heap.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

constexpr int64_t kLimit = 32768;
constexpr int64_t kLargestBuffer = 8192;
constexpr int kOperations = 1'000'000;

class RandomUser {
 public:
  explicit RandomUser(int64_t host_limit)
      : host_limit_(host_limit), heap_(Heap::Create(device_, {kLimit, host_limit}).value()) {
    for (char& byte : noise_) byte = static_cast<char>(random_());
    for (const char* name : {"a", "b", "c"}) {
      tags_.push_back(MakeTag(std::make_shared<MemoryOwner>(name), BufferKind::kVariable, name));
    }
  }

  void Act() {
    Slot& slot = slots_[Below(slots_.size())];
    if (slot.buffer == nullptr) return Allocate(slot);
    switch (Below(16)) {
      case 0:
      case 1:
        return Keep(slot);
      case 2:
        return heap_->BeginTurn(*slot.buffer->tag().owner);
      case 3:
        return slot.buffer->set_next_use(Below(100));
      case 4:
        return CheckBooks();
      case 5:
        ASSERT_TRUE(heap_->Trim().ok());
        return;
      case 6:
      case 7:
      case 8:
        return Verify(slot);
      default:
        if (slot.buffer->resident()) Verify(slot);
        slot = {};
    }
  }

  HeapStats stats() const { return heap_->stats(); }

 private:
  struct Slot {
    std::shared_ptr<Buffer> buffer;
    const char* contents = nullptr;
    bool held = false;
    Hold hold;
  };

  int64_t Below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }

  // The guarantee: `bytes` fit if they do beside all that is live, or beside what is held with the
  // rest on the host.
  bool MustFit(int64_t bytes, const Buffer* returning) const {
    int64_t held = AlignedBytes(bytes);
    int64_t rest = 0;
    for (const Slot& slot : slots_) {
      if (slot.buffer == nullptr || slot.buffer.get() == returning) continue;
      (slot.held ? held : rest) += AlignedBytes(slot.buffer->bytes());
    }
    return held + rest <= kLimit || (held <= kLimit && rest <= host_limit_);
  }

  void Allocate(Slot& slot) {
    const int64_t bytes = Below(Below(4) == 0 ? kLargestBuffer : 1024);
    auto buffer = heap_->Allocate(bytes, tags_[Below(3)]);
    if (!buffer.ok()) {
      ASSERT_TRUE(absl::IsResourceExhausted(buffer.status()));
      ASSERT_FALSE(MustFit(bytes, nullptr)) << buffer.status();
      return;
    }
    slot.buffer = *std::move(buffer);
    slot.contents = &noise_[Below(kLargestBuffer)];
    ASSERT_TRUE(device_.CopyToDevice(slot.buffer->address(), slot.contents, bytes).ok());
  }

  void Verify(Slot& slot) {
    Buffer& buffer = *slot.buffer;
    ASSERT_TRUE(buffer.resident() || !slot.held);
    if (!heap_->MakeResident(buffer).ok()) {
      ASSERT_FALSE(MustFit(buffer.bytes(), &buffer));
      return;
    }
    ASSERT_EQ(std::memcmp(buffer.address(), slot.contents, buffer.bytes()), 0);
  }

  static void Keep(Slot& slot) {
    if (!slot.buffer->resident()) return;
    slot.held = true;
    slot.hold = Hold(slot.buffer);
  }

  void CheckBooks() const {
    const HeapSnapshot snapshot = heap_->Snapshot();
    int64_t end = 0;
    int64_t in_use = 0;
    bool after_hole = false;
    for (const HeapSnapshot::Entry& chunk : snapshot.chunks) {
      ASSERT_EQ(chunk.offset, end);
      ASSERT_FALSE(after_hole && chunk.tag == nullptr);
      after_hole = chunk.tag == nullptr;
      end += chunk.bytes;
      if (!after_hole) in_use += chunk.bytes;
    }
    int64_t owned = 0;
    for (const SharedTag& tag : tags_) owned += tag->owner->live_bytes();
    ASSERT_EQ(in_use, snapshot.stats.in_use_bytes);
    ASSERT_EQ(owned, in_use + snapshot.stats.evicted_bytes);
    ASSERT_EQ(device_.mapped_bytes(), snapshot.stats.mapped_bytes);
    ASSERT_LE(in_use, kLimit);
    ASSERT_LE(snapshot.stats.evicted_bytes, host_limit_);
    ASSERT_LE(snapshot.stats.mapped_bytes, kLimit);
  }

  const int64_t host_limit_;
  std::mt19937_64 random_{20261225};
  std::vector<char> noise_ = std::vector<char>(2 * kLargestBuffer);
  FakeMemory device_{kBufferAlignment};
  const std::unique_ptr<Heap> heap_;
  std::vector<SharedTag> tags_;
  std::vector<Slot> slots_ = std::vector<Slot>(40);
};

TEST(HeapProperty, KeepsTheGuaranteeAndEveryBuffersContents) {
  for (const int64_t host_limit : {int64_t{0}, kLimit / 4, 2 * kLimit}) {
    RandomUser user(host_limit);
    for (int i = 0; i < kOperations; ++i) {
      user.Act();
      ASSERT_FALSE(HasFatalFailure()) << "operation " << i << ", host limit " << host_limit;
    }
    EXPECT_GT(user.stats().compaction_count, 1000);
    EXPECT_EQ(user.stats().eviction_count > 1000, host_limit > 0);
  }
}

}  // namespace
}  // namespace berth
