#include "server/link/linked_client.h"

#include <utility>

#include "core/base/status.h"
#include "core/base/units.h"
#include "core/tensor/tensor_proto.h"
#include "server/link/client_files.h"

namespace berth {
namespace {

// They must fit one message.
constexpr int64_t kMostArgumentBytes = 2 * kGiB - kMiB;

class LinkedClient : public ClientSide {
 public:
  LinkedClient(std::shared_ptr<Link> link, bool runs_code)
      : link_(std::move(link)), runs_code_(runs_code) {}

  std::shared_ptr<const FileSystem> Files(std::shared_ptr<const Storage> servers) override {
    return FilesBehind(link_, std::move(servers));
  }

  bool runs_code() const override { return runs_code_; }

  absl::StatusOr<std::vector<HostTensor>> Call(const Callback& callback,
                                               absl::Span<const HostTensor> arguments) override {
    BERTH_ASSIGN_OR_RETURN(v1::LinkRequest request, RequestFor(callback, arguments));
    BERTH_ASSIGN_OR_RETURN(const v1::LinkReply reply, link_->Ask(std::move(request)));
    if (reply.tensors_size() != std::ssize(callback.result_types)) {
      return InvalidArgument(callback.token, " returns ", reply.tensors_size(),
                             " values, but expects to see ", callback.result_types.size());
    }
    std::vector<HostTensor> results;
    for (const DType dtype : callback.result_types) {
      tensorflow::TensorProto proto;
      if (!proto.ParseFromString(reply.tensors(static_cast<int>(results.size())))) {
        return InvalidArgument("a result of ", callback.token, " is malformed");
      }
      BERTH_ASSIGN_OR_RETURN(results.emplace_back(), DecodeTensor(proto));
      if (results.back().dtype() != dtype) {
        return InvalidArgument(results.size() - 1, "-th value returned by ", callback.token, " is ",
                               results.back().dtype(), ", but expects ", dtype);
      }
    }
    return results;
  }

  absl::Status Print(std::string_view text, bool is_error) override {
    v1::LinkRequest request;
    request.set_kind(is_error ? v1::LinkRequest::PRINT_ERROR : v1::LinkRequest::PRINT);
    request.set_data(text);
    return link_->Ask(std::move(request)).status();
  }

 private:
  static absl::StatusOr<v1::LinkRequest> RequestFor(const Callback& callback,
                                                    absl::Span<const HostTensor> arguments) {
    v1::LinkRequest request;
    request.set_kind(v1::LinkRequest::CALL);
    request.set_op(callback.kind);
    request.set_data(callback.token);
    for (const DType dtype : callback.result_types) request.add_result_types(DTypeToProto(dtype));
    int64_t bytes = std::ssize(callback.token);
    for (const HostTensor& argument : arguments) {
      tensorflow::TensorProto proto;
      EncodeTensor(argument, &proto);
      bytes += static_cast<int64_t>(proto.ByteSizeLong());
      if (bytes > kMostArgumentBytes) {
        return ResourceExhausted("the arguments of a Python function may have ",
                                 FormatBytes(kMostArgumentBytes), " together");
      }
      request.add_tensors(proto.SerializeAsString());
    }
    return request;
  }

  const std::shared_ptr<Link> link_;
  const bool runs_code_;
};

}  // namespace

std::shared_ptr<ClientSide> ClientBehind(std::shared_ptr<Link> link, bool runs_code) {
  return std::make_shared<LinkedClient>(std::move(link), runs_code);
}

}  // namespace berth
