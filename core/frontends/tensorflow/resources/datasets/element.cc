#include "core/frontends/tensorflow/resources/datasets/element.h"

#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/frontends/tensorflow/resources/host/batching.h"

namespace berth {
namespace {

const Shape* BatchShapeIn(const Datum& datum) {
  const auto batch = ObjectIn<ObjectBatch>(datum);
  return batch != nullptr ? &batch->shape : ShapeIn(datum);
}

Datum RowOfObjects(const ObjectBatch& batch, int64_t index) {
  if (batch.shape.size() == 1) return batch.items[index];
  auto row = std::make_shared<ObjectBatch>();
  row->shape.assign(batch.shape.begin() + 1, batch.shape.end());
  const int64_t size = NumElements(row->shape);
  row->items.assign(batch.items.begin() + index * size, batch.items.begin() + (index + 1) * size);
  return row;
}

absl::StatusOr<Datum> StackObjects(absl::Span<const Element> elements, size_t index) {
  auto stacked = std::make_shared<ObjectBatch>();
  for (const Element& element : elements) {
    if (index >= element.size() || ShapeIn(element[index]) != nullptr) {
      return InvalidArgument("component ", index, " is an object in only some elements of a batch");
    }
    const auto batch = ObjectIn<ObjectBatch>(element[index]);
    const Shape shape = BatchShape(std::ssize(elements), batch != nullptr ? batch->shape : Shape{});
    if (!stacked->shape.empty() && shape != stacked->shape) {
      return InvalidArgument("Cannot batch tensors with different shapes in component ", index);
    }
    BERTH_RETURN_IF_ERROR(ValidateShape(shape));
    stacked->shape = shape;
    if (batch != nullptr) {
      stacked->items.insert(stacked->items.end(), batch->items.begin(), batch->items.end());
    } else {
      stacked->items.push_back(element[index]);
    }
  }
  return stacked;
}

}  // namespace

absl::StatusOr<Bundles> BundlesIn(const Datum& datum) {
  const auto batch = ObjectIn<ObjectBatch>(datum);
  Bundles bundles = {batch != nullptr ? batch->shape : Shape{}};
  for (const Datum& item :
       batch != nullptr ? absl::MakeConstSpan(batch->items) : absl::MakeConstSpan(&datum, 1)) {
    const auto bundle = ObjectIn<TensorBundle>(item);
    if (bundle == nullptr) return InvalidArgument("the input holds no sparse or ragged tensor");
    bundles.items.push_back(bundle->tensors);
  }
  return bundles;
}

int64_t KeptBytes(const Element& element) {
  int64_t bytes = sizeof(Element);
  for (const Datum& component : element) {
    bytes += sizeof(Datum);
    if (const auto* tensor = std::get_if<HostTensor>(&component)) {
      bytes += KeptBytes(*tensor);
    } else if (const auto bundle = ObjectIn<TensorBundle>(component)) {
      bytes += KeptBytes(bundle->tensors);
    } else if (const auto batch = ObjectIn<ObjectBatch>(component)) {
      bytes += KeptBytes(batch->items);
    }
  }
  return bytes;
}

int64_t BytesIn(const Element& element) {
  int64_t bytes = KeptBytes(element);
  for (const Datum& component : element) {
    if (const auto* tensor = std::get_if<HostTensor>(&component)) bytes += tensor->bytes();
  }
  return bytes;
}

absl::StatusOr<int64_t> CountRows(const Element& element) {
  int64_t rows = 0;
  for (size_t i = 0; i < element.size(); ++i) {
    const Shape* shape = BatchShapeIn(element[i]);
    if (shape == nullptr || shape->empty()) {
      return InvalidArgument("All components must be at least 1-dimensional, but ", i, " is not");
    }
    if (i > 0 && shape->front() != rows) {
      return InvalidArgument("All components must have the same size in the 0th dimension, but ",
                             "component 0 has ", rows, " and component ", i, " has ",
                             shape->front());
    }
    rows = shape->front();
  }
  return rows;
}

Element RowOf(const Element& element, int64_t index) {
  Element row;
  row.reserve(element.size());
  for (const Datum& component : element) {
    if (const auto* tensor = std::get_if<HostTensor>(&component)) {
      row.emplace_back(tensor->Row(index));
    } else {
      row.push_back(RowOfObjects(*ObjectIn<ObjectBatch>(component), index));
    }
  }
  return row;
}

absl::StatusOr<std::vector<HostTensor>> Column(absl::Span<const Element> elements, size_t index) {
  std::vector<HostTensor> column;
  column.reserve(elements.size());
  for (const Element& element : elements) {
    const auto* tensor =
        index < element.size() ? std::get_if<HostTensor>(&element[index]) : nullptr;
    if (tensor == nullptr) return InvalidArgument("component ", index, " must be a dense tensor");
    column.push_back(*tensor);
  }
  return column;
}

absl::StatusOr<Element> StackElements(absl::Span<const Element> elements) {
  Element batch(elements[0].size());
  for (size_t i = 0; i < batch.size(); ++i) {
    if (ShapeIn(elements[0][i]) == nullptr) {
      BERTH_ASSIGN_OR_RETURN(batch[i], StackObjects(elements, i));
    } else {
      BERTH_ASSIGN_OR_RETURN(const std::vector<HostTensor> column, Column(elements, i));
      BERTH_ASSIGN_OR_RETURN(batch[i], StackTensors(column));
    }
  }
  return batch;
}

absl::Status CheckElement(const Element& element, absl::Span<const DType> types,
                          absl::Span<const PartialShape> shapes) {
  if (element.size() != types.size()) {
    return InvalidArgument("Number of components does not match: expected ", types.size(),
                           " types but got ", element.size());
  }
  for (size_t i = 0; i < element.size(); ++i) {
    const Shape* shape = ShapeIn(element[i]);
    const DType dtype = shape != nullptr ? DTypeIn(element[i]) : DType::kVariant;
    if (dtype != (types[i] == DType::kResource ? DType::kVariant : types[i])) {
      return InvalidArgument("Data type mismatch at component ", i, ": expected ", types[i],
                             " but got ", dtype);
    }
    if (shape != nullptr && i < shapes.size() && !shapes[i].Admits(*shape)) {
      return InvalidArgument("Incompatible shapes at component ", i, ": expected ",
                             shapes[i].ToString(), " but got ", ShapeString(*shape));
    }
  }
  return absl::OkStatus();
}

}  // namespace berth
