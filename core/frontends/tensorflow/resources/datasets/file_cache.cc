#include "core/frontends/tensorflow/resources/datasets/file_cache.h"

#include <utility>

#include "core/frontends/tensorflow/resources/records/record_file.h"
#include "core/io/file_system.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

constexpr std::string_view kCacheFormat = "Berth dataset cache 1";

using Texts = std::vector<std::string>;

std::string Packed(const HostTensor& tensor) {
  tensorflow::TensorProto proto;
  EncodeTensor(tensor, &proto);
  return proto.SerializeAsString();
}

std::string Packed(const Texts& texts) {
  return Packed(HostTensor::Of<std::string>({std::ssize(texts)}, texts));
}

absl::StatusOr<HostTensor> Unpacked(const std::string& bytes) {
  tensorflow::TensorProto proto;
  if (proto.ParseFromString(bytes)) return DecodeTensor(proto);
  return absl::DataLossError("a dataset's cache is damaged: delete its file");
}

absl::StatusOr<Texts> UnpackedTexts(const std::string& bytes) {
  BERTH_ASSIGN_OR_RETURN(const HostTensor texts, Unpacked(bytes));
  BERTH_RETURN_IF_ERROR(CheckElement({texts}, {DType::kString}, {}));
  return Texts(texts.values<std::string>().begin(), texts.values<std::string>().end());
}

absl::StatusOr<std::string> PackElement(const Element& element) {
  Texts parts;
  for (const Datum& component : element) {
    if (const auto* tensor = std::get_if<HostTensor>(&component)) {
      parts.insert(parts.end(), {"tensor", Packed(*tensor)});
      continue;
    }
    const auto bundle = ObjectIn<TensorBundle>(component);
    if (bundle == nullptr) {
      return Unimplemented(
          "a cache's file holds dense, sparse and ragged tensors, but no batches of the last two "
          "and no datasets. Put cache() before batch() or window(), or give it no name.");
    }
    Texts tensors;
    for (const HostTensor& tensor : bundle->tensors) tensors.push_back(Packed(tensor));
    parts.insert(parts.end(), {"bundle", Packed(tensors)});
  }
  std::string record = Packed(parts);
  if (std::ssize(record) <= kMaxRecordBytes && !record.empty()) return record;
  return ResourceExhausted("an element of a cache's file may have ", kMaxRecordBytes, " bytes");
}

absl::StatusOr<Element> UnpackElement(const std::string& record) {
  BERTH_ASSIGN_OR_RETURN(const Texts parts, UnpackedTexts(record));
  Element element;
  for (size_t i = 1; i < parts.size(); i += 2) {
    if (parts[i - 1] == "tensor") {
      BERTH_ASSIGN_OR_RETURN(element.emplace_back(), Unpacked(parts[i]));
      continue;
    }
    BERTH_ASSIGN_OR_RETURN(const Texts packed, UnpackedTexts(parts[i]));
    std::vector<HostTensor> tensors;
    for (const std::string& bytes : packed) {
      BERTH_ASSIGN_OR_RETURN(tensors.emplace_back(), Unpacked(bytes));
    }
    element.emplace_back(std::make_shared<TensorBundle>(std::move(tensors)));
  }
  return element;
}

// A pass that fails, or is left midway, leaves no file.
class FileCacheCursor {
 public:
  FileCacheCursor(DatasetPtr input, std::string path)
      : dataset_(std::move(input)), path_(std::move(path)) {}

  Pulled operator()(Pull& pull) {
    if (!reader_ && !input_) BERTH_RETURN_IF_ERROR(Start(pull.step()));
    if (reader_) {
      BERTH_ASSIGN_OR_RETURN(const std::optional<Record> record, reader_->Next(pull.step()));
      return record ? Pulled(UnpackElement(record->value)) : std::nullopt;
    }
    Pulled next = input_->Next(pull);
    absl::Status written = next.status();
    if (writer_ && next.ok()) written = next->has_value() ? Write(**next) : writer_->Commit();
    if (written.ok()) return next;
    writer_.reset();
    return written;
  }

  // A pass that is read back midway goes on without writing.
  void Keep(Archive& archive) {
    RecordFile::Keep(archive, reader_, {});
    bool has_input = input_.has_value();
    archive(has_input);
    if (has_input && !input_) input_ = dataset_->Open();
    if (input_) archive(*input_);
  }

 private:
  absl::Status Start(StepServices& step) {
    absl::StatusOr<RecordFile> file = RecordFile::Open(step, path_, {});
    if (!absl::IsNotFound(file.status())) {
      BERTH_RETURN_IF_ERROR(file.status());
      BERTH_ASSIGN_OR_RETURN(const std::optional<Record> format, file->Next(step));
      if (!format || format->value != kCacheFormat) {
        return FailedPrecondition(path_, " is not a cache that this Berth can read: delete it");
      }
      reader_.emplace(*std::move(file));
      return absl::OkStatus();
    }
    BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, step.storage());
    storage->RemoveLeftoversBeside(path_);
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<OutputFile> output, storage->CreateFile(path_));
    BERTH_RETURN_IF_ERROR(output->Append(AsTfRecord(kCacheFormat)));
    writer_ = std::move(output);
    input_ = dataset_->Open();
    return absl::OkStatus();
  }

  absl::Status Write(const Element& element) {
    BERTH_ASSIGN_OR_RETURN(const std::string record, PackElement(element));
    return writer_->Append(AsTfRecord(record));
  }

  DatasetPtr dataset_;
  std::string path_;
  std::optional<RecordFile> reader_;
  std::optional<Cursor> input_;
  std::unique_ptr<OutputFile> writer_;
};

}  // namespace

Recipe CachedInFile(const DatasetPtr& input, const std::string& prefix) {
  return {input->cardinality(), [=] { return FileCacheCursor(input, prefix + ".berth-cache"); }};
}

}  // namespace berth
