// Objects that point to each other.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace lifetimes {

struct Tracked {
  explicit Tracked(int value = 1) : value(value) { ++alive; }
  Tracked(const Tracked& other) : value(other.value) { ++alive; }
  Tracked& operator=(const Tracked&) = default;
  ~Tracked() { --alive; }
  int value;
  static inline int alive = 0;
};

struct Node {
  Node* next() const { return following; }
  void set_tag(Tracked* value) { tag = value; }
  int tag_value() const { return tag->value; }
  Tracked payload;

 private:
  friend class List;
  Node* following = nullptr;
  Tracked* tag = nullptr;
};

class Cursor {
 public:
  explicit Cursor(Node* node) : node_(node) {}
  Cursor next() const { return Cursor(node_->next()); }
  explicit operator bool() const { return node_ != nullptr; }
  int value() const { return node_->payload.value; }

 private:
  Node* node_;
};

class List {
 public:
  explicit List(int size) : nodes_(static_cast<std::size_t>(size)) {
    for (std::size_t i = 1; i < nodes_.size(); ++i) nodes_[i - 1].following = &nodes_[i];
  }
  List(const List&) = delete;
  Node* first() { return &nodes_.front(); }
  Cursor cursor() { return Cursor(first()); }
  std::vector<Node*> both_ends() { return {&nodes_.front(), &nodes_.back()}; }
  List& itself() { return *this; }

 private:
  std::deque<Node> nodes_;
};

inline Tracked& larger(Tracked& a, Tracked& b) { return a.value > b.value ? a : b; }
inline const Tracked& first_of(const std::vector<Tracked>& items) { return items.front(); }

struct Link {
  Tracked* target = nullptr;
  Link* next = nullptr;
};

class Watcher {
 public:
  explicit Watcher(const Tracked& tracked) : tracked_(tracked) {}
  int value() const { return tracked_.value; }

 private:
  const Tracked& tracked_;
};

class Slice {
 public:
  Slice(const std::string& text) : data_(text.data()), size_(text.size()) {}
  std::string copy() const { return {data_, size_}; }

 private:
  const char* data_;
  std::size_t size_;
};
inline Slice same_slice(Slice slice) { return slice; }

struct Label {
  void set_text(const char* value) { text = value; }
  const char* text = nullptr;
};

struct Holder {
  std::shared_ptr<Tracked> shared;
  std::unique_ptr<Tracked> unique;
  void take(std::unique_ptr<Tracked> value) { unique = std::move(value); }
};

struct Shared : std::enable_shared_from_this<Shared> {
  long owners() { return shared_from_this().use_count(); }
};

struct Box {
  Tracked* peek() { return content.get(); }
  std::unique_ptr<Tracked> release() { return std::move(content); }
  std::function<int()> reader() const {
    return [this] { return content->value; };
  }

 private:
  std::unique_ptr<Tracked> content = std::make_unique<Tracked>(8);
};

class Observer {
 public:
  void follow(const Tracked& tracked) { seen_.push_back(&tracked); }
  void note(const Tracked* tracked) { seen_.push_back(tracked); }
  void set_last(const Tracked& tracked) { follow(tracked); }
  int last() const { return seen_.back()->value; }

 private:
  std::vector<const Tracked*> seen_;
};

inline Tracked* make_tracked() { return new Tracked; }
inline void discard(Tracked* tracked) { delete tracked; }

}  // namespace lifetimes
