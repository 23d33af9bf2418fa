#include "core/frontends/tensorflow/ops/flow/elements.h"

#include <array>

namespace berth {

struct Elements::Node {
  int64_t index = 0;
  Datum value;
  std::array<Link, 2> children;
};

Elements::Node& Elements::Unshared(Link& link) {
  if (link.use_count() > 1) link = std::make_shared<Node>(*link);
  return *link;
}

Elements::Link& Elements::LinkToChange(int64_t index) {
  Link* link = &root_;
  for (int64_t bits = index; *link != nullptr && Unshared(*link).index != index; bits >>= 1) {
    link = &(*link)->children[bits & 1];
  }
  return *link;
}

const Datum& Elements::operator[](int64_t index) const {
  static const Datum gap;
  const Node* node = root_.get();
  for (int64_t bits = index; node != nullptr && node->index != index; bits >>= 1) {
    node = node->children[bits & 1].get();
  }
  return node == nullptr ? gap : node->value;
}

void Elements::Set(int64_t index, Datum value) {
  if (std::holds_alternative<std::monostate>(value)) {
    Take(index);
    return;
  }
  Link& link = LinkToChange(index);
  if (link == nullptr) {
    link = std::make_shared<Node>(index);
    ++written_count_;
  }
  link->value = std::move(value);
}

Datum Elements::Take(int64_t index) {
  Link* link = &LinkToChange(index);
  if (*link == nullptr) return {};
  Node& hole = **link;
  // Any leaf below has the bits that lead here, so it can fill the hole.
  while (Unshared(*link).children != std::array<Link, 2>()) {
    link = &(*link)->children[(*link)->children[0] == nullptr ? 1 : 0];
  }
  const Link leaf = std::exchange(*link, nullptr);
  hole.index = leaf->index;
  std::swap(hole.value, leaf->value);
  --written_count_;
  return std::move(leaf->value);
}

void Elements::Resize(int64_t size) {
  for (int64_t index = size; index < size_ && written_count_ > 0; ++index) Take(index);
  size_ = size;
}

std::vector<std::pair<int64_t, Datum>> Elements::written() const {
  std::vector<std::pair<int64_t, Datum>> entries;
  for (std::vector<const Node*> pending = {root_.get()}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr) continue;
    entries.emplace_back(node->index, node->value);
    for (const Link& child : node->children) pending.push_back(child.get());
  }
  return entries;
}

}  // namespace berth
