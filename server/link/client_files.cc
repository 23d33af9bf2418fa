#include "server/link/client_files.h"

#include <deque>
#include <utility>

#include "core/base/host_budget.h"
#include "core/base/status.h"
#include "core/rpc/grpc_settings.h"
#include "server/link/client_input.h"

namespace berth {
namespace {

using Request = v1::LinkRequest;

// Writes run ahead of their replies, so an error may show only at a later call, by Sync() at the
// latest. It lives on one line: when that is cut, the client has removed it.
class ClientOutput : public OutputFile {
 public:
  ClientOutput(std::shared_ptr<Link> link, std::shared_ptr<Line> line, const std::string& path)
      : link_(std::move(link)), line_(std::move(line)), file_(line_->NewFile()), path_(path) {
    Request request = About(Request::CREATE);
    request.add_paths(path);
    under_way_.push_back(line_->Ask(std::move(request)));
  }

  ~ClientOutput() override { line_->Tell(About(Request::DISCARD)); }

  const std::string& temporary_path() const override { return path_; }

  absl::Status Append(std::string_view bytes) override {
    is_synced_ = false;
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, kLinkBlockBytes - buffer_.size());
      buffer_ += part;
      bytes.remove_prefix(part.size());
      if (buffer_.size() < kLinkBlockBytes) break;
      Flush();
      BERTH_RETURN_IF_ERROR(Settle(kMostUnderWay));
    }
    return status_;
  }

  absl::Status Sync() override { return is_synced_ ? status_ : Finish(Request::SYNC); }

  absl::Status Commit() override {
    // Otherwise it could follow a write that has failed.
    if (!is_synced_) Flush();
    BERTH_RETURN_IF_ERROR(Settle(0));
    absl::Status status = Finish(Request::COMMIT);
    link_->known_files().Doubt();
    return status;
  }

  static constexpr size_t kMostUnderWay = 16;

  absl::Status Charge() { return charge_.Add((kMostUnderWay + 1) * kLinkBlockBytes); }

 private:
  Request About(Request::Kind kind) const {
    Request request;
    request.set_kind(kind);
    request.set_file(file_);
    return request;
  }

  void Flush() {
    if (buffer_.empty() || !status_.ok()) return;
    Request request = About(Request::WRITE);
    request.set_data(std::exchange(buffer_, {}));
    under_way_.push_back(line_->Ask(std::move(request)));
  }

  absl::Status Finish(Request::Kind kind) {
    Flush();
    if (status_.ok()) under_way_.push_back(line_->Ask(About(kind)));
    is_synced_ = true;
    return Settle(0);
  }

  absl::Status Settle(size_t most_left) {
    for (; status_.ok() && under_way_.size() > most_left; under_way_.pop_front()) {
      const absl::StatusOr<v1::LinkReply> reply = under_way_.front().Await();
      status_ = reply.status();
      if (reply.ok() && !std::exchange(has_suffix_, true)) path_ += reply->data();
    }
    return status_;
  }

  const std::shared_ptr<Link> link_;
  const std::shared_ptr<Line> line_;
  const int64_t file_;
  std::string path_;
  bool has_suffix_ = false;
  bool is_synced_ = false;
  std::string buffer_;
  std::deque<Line::Answer> under_way_;
  absl::Status status_;
  HostCharge charge_{"the buffer of a client's file", "Write fewer files at a time."};
};

class ClientFiles : public FileSystem {
 public:
  ClientFiles(std::shared_ptr<Link> link, std::shared_ptr<const Storage> servers)
      : link_(std::move(link)), servers_(std::move(servers)) {}

  absl::StatusOr<InputFile> Open(std::string_view path) const override {
    if (IsServers(path)) return servers_->Open(path);
    BERTH_ASSIGN_OR_RETURN(path, LocalPath(path));
    return OpenClientFile(link_, std::string(path));
  }

  absl::StatusOr<std::unique_ptr<OutputFile>> CreateFile(std::string_view path) const override {
    if (IsServers(path)) return servers_->CreateFile(path);
    BERTH_ASSIGN_OR_RETURN(path, LocalPath(path));
    BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Line> line, link_->Connect());
    auto file = std::make_unique<ClientOutput>(link_, std::move(line), std::string(path));
    BERTH_RETURN_IF_ERROR(file->Charge());
    return file;
  }

  absl::Status AppendToFile(std::string_view path, std::string_view bytes) const override {
    if (IsServers(path)) return servers_->AppendToFile(path, bytes);
    return Change(Request::APPEND, {path}, bytes);
  }

  absl::StatusOr<std::vector<std::string>> Match(std::string_view pattern) const override {
    if (IsServers(pattern)) return servers_->Match(pattern);
    BERTH_ASSIGN_OR_RETURN(const Request request, RequestOf(Request::MATCH, {pattern}));
    BERTH_ASSIGN_OR_RETURN(const v1::LinkReply reply, link_->Query(request));
    return std::vector<std::string>(reply.paths().begin(), reply.paths().end());
  }

  absl::Status Rename(std::string_view from, std::string_view to) const override {
    if (IsServers(from) && IsServers(to)) return servers_->Rename(from, to);
    return Change(Request::RENAME, {from, to});
  }

  absl::Status HardLink(std::string_view from, std::string_view to) const override {
    if (IsServers(from) && IsServers(to)) return servers_->HardLink(from, to);
    return Change(Request::HARD_LINK, {from, to});
  }

  void RemoveLeftoversBeside(std::string_view path) const override {
    if (IsServers(path)) return servers_->RemoveLeftoversBeside(path);
    const absl::StatusOr<Request> request = RequestOf(Request::REMOVE_LEFTOVERS, {path});
    const absl::StatusOr<std::shared_ptr<Line>> line = link_->Connect();
    if (request.ok() && line.ok()) (*line)->Tell(*request);
  }

  absl::Status Remove(std::string_view path) const override {
    return IsServers(path) ? servers_->Remove(path) : Change(Request::REMOVE, {path});
  }

  absl::Status RemoveEmptyDirectory(std::string_view path) const override {
    return IsServers(path) ? servers_->RemoveEmptyDirectory(path)
                           : Change(Request::REMOVE_EMPTY_DIRECTORY, {path});
  }

  std::mutex& MutexFor(std::string_view path) const override {
    return IsServers(path) ? servers_->MutexFor(path) : link_->files_mutex();
  }

 private:
  bool IsServers(std::string_view path) const {
    const absl::StatusOr<std::string_view> local = LocalPath(path);
    return local.ok() && servers_ != nullptr && servers_->Claims(*local);
  }

  absl::StatusOr<Request> RequestOf(Request::Kind kind,
                                    std::initializer_list<std::string_view> paths) const {
    Request request;
    request.set_kind(kind);
    for (std::string_view path : paths) {
      if (IsServers(path)) {
        return InvalidArgument(
            path, " is on the server's disk, and no file moves between that and ", "the client's");
      }
      BERTH_ASSIGN_OR_RETURN(path, LocalPath(path));
      request.add_paths(path);
    }
    return request;
  }

  absl::Status Change(Request::Kind kind, std::initializer_list<std::string_view> paths,
                      std::string_view data = "") const {
    BERTH_ASSIGN_OR_RETURN(Request request, RequestOf(kind, paths));
    request.set_data(data);
    absl::Status status = link_->Ask(std::move(request)).status();
    // Summaries are appended on every step, and no dataset reads them.
    if (kind != Request::APPEND) link_->known_files().Doubt();
    return status;
  }

  const std::shared_ptr<Link> link_;
  const std::shared_ptr<const Storage> servers_;
};

}  // namespace

std::shared_ptr<const FileSystem> FilesBehind(std::shared_ptr<Link> link,
                                              std::shared_ptr<const Storage> servers) {
  return std::make_shared<ClientFiles>(std::move(link), std::move(servers));
}

}  // namespace berth
