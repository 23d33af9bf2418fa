#include "client/relay/file_server.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/io/file_context.h"
#include "core/rpc/grpc_settings.h"

namespace berth {
namespace {

using Request = v1::LinkRequest;

void Describe(const InputFile& file, v1::FileFacts& facts) {
  facts.set_size(file.size());
  facts.set_stamp(file.stamp().text);
  facts.set_is_settled(file.stamp().is_settled);
}

absl::Status ReadBlock(const Storage& files, const Request& request, v1::LinkReply& reply) {
  if (request.offset() < 0 || request.size() < 0 || request.size() > kLinkBlockBytes) {
    return InvalidArgument("the server asks for an impossible part of a file");
  }
  BERTH_ASSIGN_OR_RETURN(const InputFile file, files.Open(request.paths(0)));
  Describe(file, *reply.add_files());
  if (request.data() == file.stamp().text) return absl::OkStatus();
  std::string& data = *reply.mutable_data();
  data.resize(std::clamp<int64_t>(file.size() - request.offset(), 0, request.size()));
  return file.ReadAt(request.offset(), std::ssize(data), data.data());
}

}  // namespace

v1::LinkReply FileServer::Answer(const Request& request) {
  const FileContext::Scope on_client({.disk = "the client's disk"});
  v1::LinkReply reply;
  if (const absl::Status status = Serve(request, reply); !status.ok()) {
    reply.Clear();
    reply.set_code(status.raw_code());
    reply.set_error(status.message());
  }
  reply.set_id(request.id());
  return reply;
}

absl::Status FileServer::Serve(const Request& request, v1::LinkReply& reply) {
  const Request::Kind kind = request.kind();
  if (kind >= Request::WRITE && kind <= Request::DISCARD) return ServeOutput(request);
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<const Storage> files, offer_());
  if (kind == Request::STAT) {
    for (const std::string& path : request.paths()) {
      v1::FileFacts& facts = *reply.add_files();
      if (const absl::StatusOr<InputFile> file = files->Open(path); file.ok())
        Describe(*file, facts);
    }
    return absl::OkStatus();
  }
  if (request.paths_size() != (kind == Request::RENAME || kind == Request::HARD_LINK ? 2 : 1)) {
    return InvalidArgument("`berth connect` serves no such request");
  }
  return ServePath(*files, request, reply);
}

absl::Status FileServer::ServePath(const Storage& files, const Request& request,
                                   v1::LinkReply& reply) {
  const std::string& path = request.paths(0);
  switch (request.kind()) {
    case Request::READ:
      return ReadBlock(files, request, reply);
    case Request::MATCH: {
      BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> paths, files.Match(path));
      reply.mutable_paths()->Assign(paths.begin(), paths.end());
      return absl::OkStatus();
    }
    case Request::CREATE: {
      BERTH_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> file, files.CreateFile(path));
      reply.set_data(file->temporary_path().substr(file->temporary_path().rfind('.')));
      outputs_[request.file()] = std::move(file);
      return absl::OkStatus();
    }
    case Request::APPEND:
      return files.AppendToFile(path, request.data());
    case Request::RENAME:
      return files.Rename(path, request.paths(1));
    case Request::HARD_LINK:
      return files.HardLink(path, request.paths(1));
    case Request::REMOVE_LEFTOVERS:
      files.RemoveLeftoversBeside(path);
      return absl::OkStatus();
    case Request::REMOVE:
      return files.Remove(path);
    case Request::REMOVE_EMPTY_DIRECTORY:
      return files.RemoveEmptyDirectory(path);
    default:
      return Unimplemented("`berth connect` serves no such request");
  }
}

absl::Status FileServer::ServeOutput(const Request& request) {
  const auto found = outputs_.find(request.file());
  if (found == outputs_.end()) return FailedPrecondition("the file is not open");
  OutputFile& file = *found->second;
  if (request.kind() == Request::WRITE) return file.Append(request.data());
  if (request.kind() == Request::SYNC) return file.Sync();
  absl::Status status = request.kind() == Request::COMMIT ? file.Commit() : absl::OkStatus();
  outputs_.erase(found);
  return status;
}

}  // namespace berth
