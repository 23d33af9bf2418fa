#include "server/link/client_input.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/host_budget.h"
#include "core/base/status.h"
#include "core/io/file_context.h"
#include "core/rpc/grpc_settings.h"

namespace berth {
namespace {

constexpr int64_t kMostBlocksAhead = 16;
constexpr size_t kMostStampBytes = 128;

v1::LinkRequest ReadOf(const std::string& path, int64_t block) {
  v1::LinkRequest request;
  request.set_kind(v1::LinkRequest::READ);
  request.add_paths(path);
  request.set_offset(block * kLinkBlockBytes);
  request.set_size(kLinkBlockBytes);
  return request;
}

class ClientSource : public InputFile::Source {
 public:
  ClientSource(std::shared_ptr<Link> link, std::string path, v1::FileFacts facts)
      : link_(std::move(link)), path_(std::move(path)), facts_(std::move(facts)) {}

  absl::StatusOr<int64_t> ReadUpTo(int64_t offset, int64_t bytes,
                                   void* destination) const override {
    const MutexLock lock(mutex_);
    const int64_t end = offset + std::min(bytes, facts_.size() - offset);
    int64_t at = offset;
    while (at < end) {
      BERTH_RETURN_IF_ERROR(MoveTo(at / kLinkBlockBytes, (end - 1) / kLinkBlockBytes));
      at += static_cast<int64_t>(current_->copy(static_cast<char*>(destination) + (at - offset),
                                                end - at, at % kLinkBlockBytes));
    }
    return at - offset;
  }

  // With the reply that has opened the file.
  absl::Status Begin(v1::LinkReply reply) {
    const MutexLock lock(mutex_);
    BERTH_RETURN_IF_ERROR(charge_.Add(BytesOf(0)));
    return reply.data().empty() ? absl::OkStatus() : Accept(0, std::move(reply));
  }

 private:
  std::string KeyOf(int64_t block) const { return absl::StrCat(block, " of ", facts_.stamp()); }
  int64_t BytesOf(int64_t block) const {
    return std::min(kLinkBlockBytes, facts_.size() - block * kLinkBlockBytes);
  }

  FileCache::Bytes Cached(int64_t block) const {
    FileCache::Bytes bytes = facts_.is_settled() ? link_->FindCached(KeyOf(block)) : nullptr;
    return bytes != nullptr && std::ssize(*bytes) == BytesOf(block) ? bytes : nullptr;
  }

  absl::Status Accept(int64_t block, v1::LinkReply reply) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (reply.files_size() != 1 || reply.files(0).stamp() != facts_.stamp() ||
        std::ssize(reply.data()) != BytesOf(block)) {
      return FailedPrecondition(path_, " changed on the client's disk while it was being read");
    }
    current_ = std::make_shared<const std::string>(std::move(*reply.mutable_data()));
    place_ = block;
    if (facts_.is_settled()) link_->Cache(KeyOf(block), current_);
    return absl::OkStatus();
  }

  // Makes `block` the current one, for a read that goes on to `last`.
  absl::Status MoveTo(int64_t block, int64_t last) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (block == place_) return absl::OkStatus();
    streak_ = block == place_ + 1 ? streak_ + 1 : 0;
    const int64_t ahead = std::min(kMostBlocksAhead, std::max(last - block, 4 * streak_));
    BERTH_RETURN_IF_ERROR(
        AskFor(block, std::min(block + ahead, (facts_.size() - 1) / kLinkBlockBytes)));
    if (auto asked = asked_.extract(block)) {
      charge_.Remove(kLinkBlockBytes);
      absl::StatusOr<v1::LinkReply> reply = asked.mapped().Await();
      if (reply.ok()) return Accept(block, *std::move(reply));
      if (!asked.mapped().is_lost()) return reply.status();
    } else if (FileCache::Bytes cached = Cached(block)) {
      current_ = std::move(cached);
      place_ = block;
      return absl::OkStatus();
    }
    BERTH_ASSIGN_OR_RETURN(v1::LinkReply reply, link_->Query(ReadOf(path_, block)));
    return Accept(block, std::move(reply));
  }

  // Has those blocks of [first, last] under way that are not cached, as far as there is memory.
  absl::Status AskFor(int64_t first, int64_t last) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const auto is_useless = [first](const auto& entry) {
      return entry.first < first || entry.first > first + kMostBlocksAhead ||
             entry.second.is_lost();
    };
    charge_.Remove(kLinkBlockBytes * static_cast<int64_t>(std::erase_if(asked_, is_useless)));
    for (int64_t block = first; block <= last; ++block) {
      if (asked_.contains(block) || Cached(block) != nullptr) continue;
      BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Line> line, link_->Connect());
      if (!charge_.Add(kLinkBlockBytes).ok()) break;
      asked_.emplace(block, line->Ask(ReadOf(path_, block)));
    }
    return absl::OkStatus();
  }

  const std::shared_ptr<Link> link_;
  const std::string path_;
  const v1::FileFacts facts_;

  mutable Mutex mutex_;
  mutable FileCache::Bytes current_ ABSL_GUARDED_BY(mutex_);
  mutable int64_t place_ ABSL_GUARDED_BY(mutex_) = -1;
  mutable int64_t streak_ ABSL_GUARDED_BY(mutex_) = 0;  // Of blocks read in their order.
  mutable std::map<int64_t, Line::Answer> asked_ ABSL_GUARDED_BY(mutex_);
  mutable HostCharge charge_ ABSL_GUARDED_BY(mutex_){"the buffer of a client's file",
                                                     "Keep fewer files open."};
};

// The file's facts, and its first block unless that should be in the cache.
absl::StatusOr<v1::LinkReply> Inquire(Link& link, const std::string& path) {
  const auto& pass_start = FileContext::Current().pass_start;
  if (pass_start) {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Line> line, link.Connect());
    if (const auto facts = link.known_files().Find(path, *pass_start, *line)) {
      v1::LinkReply known;
      *known.add_files() = *facts;
      return known;
    }
  }
  v1::LinkRequest request = ReadOf(path, 0);
  const std::string key = "stamp of " + path;
  const FileCache::Bytes stamp = link.FindCached(key);
  if (stamp != nullptr && link.FindCached("0 of " + *stamp) != nullptr) request.set_data(*stamp);
  const auto asked = KnownFiles::Clock::now();
  BERTH_ASSIGN_OR_RETURN(v1::LinkReply reply, link.Query(request));
  if (reply.files_size() != 1 || reply.files(0).size() < 0 ||
      reply.files(0).stamp().size() > kMostStampBytes) {
    return InvalidArgument("the client's reply about ", path, " is malformed");
  }
  reply.mutable_files(0)->DiscardUnknownFields();
  link.Cache(key, std::make_shared<const std::string>(reply.files(0).stamp()));
  if (pass_start) link.known_files().Note(path, reply.files(0), asked);
  return reply;
}

}  // namespace

absl::StatusOr<InputFile> OpenClientFile(const std::shared_ptr<Link>& link,
                                         const std::string& path) {
  BERTH_ASSIGN_OR_RETURN(v1::LinkReply reply, Inquire(*link, path));
  const v1::FileFacts facts = reply.files(0);
  auto source = std::make_unique<ClientSource>(link, path, facts);
  BERTH_RETURN_IF_ERROR(source->Begin(std::move(reply)));
  return InputFile(std::move(source), path, facts.size(), {facts.stamp(), facts.is_settled()});
}

}  // namespace berth
