// Fields, special members, inheritance, protocols and templates.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace classes {

struct Part {
  int size = 1;
};

struct Raw {
  Raw() {}
  int number;
  char label[4];
  double grid[2][2];
  unsigned bits : 3;
  const char* text;
  struct {
    int inner;
  } nested;
  union {
    int whole;
    float real;
  };
};

struct Shelf {
  std::vector<int> numbers{1, 2};
  std::map<std::string, std::vector<int>> groups{{"a", {1}}};
  std::vector<Part> parts{{}, {}};
  Part pair[2];
  const int fixed = 3;
  std::mutex guard;
  std::atomic<int> readers{0};
  static const int kNoStorage = 8;
  static inline int shared = 0;
  std::vector<int>& items() { return numbers; }
  static int read_shared() { return shared; }
};

struct Owner {
  ~Owner() {}
  std::vector<std::unique_ptr<Part>> parts;
  void grow() { parts.push_back(std::make_unique<Part>()); }
};
inline Owner make_owner() { return {}; }

struct Pinned {
  Pinned() = default;
  Pinned(Pinned&&) = delete;
  int value = 6;
};
inline Pinned make_pinned() { return {}; }

struct MoveOnly {
  std::unique_ptr<int> value = std::make_unique<int>(4);
};
inline int sink(MoveOnly taken) { return *taken.value; }

struct NoDefault {
  explicit NoDefault(int) {}
};
struct Needy {
  NoDefault part;
};
class Singleton {
  ~Singleton() = default;

 public:
  static Singleton& get() { return *new Singleton; }
  int value() const { return 5; }
};

struct Metres {
  Metres(double value) : value(value) {}
  explicit Metres(const std::string&) : value(-1) {}
  double value;
};
inline double length(const Metres& metres) { return metres.value; }
inline void stretch(Metres& metres) { metres.value *= 2; }

struct Empty {};
struct StillEmpty : Empty {};
struct Left {
  long left = 1;
  int pick(int) const { return 1; }
};
struct Right {
  long right = 2;
};
template <class Self>
struct Mixin {
  long mixed = 3;
  long twice_mixed() const { return mixed * 2; }
};
struct Both : Mixin<Both>, Left, Right {
  using Left::pick;
  int pick(const std::string&) const { return 2; }
};
struct Virtualised : Right {
  virtual ~Virtualised() = default;
};
struct Uncopyable : Right {
  std::mutex guard;
};
inline long right_of(const Right& right) { return right.right; }
class Hidden : Left {
 public:
  using Left::left;
};
struct Heir : NoDefault {
  using NoDefault::NoDefault;
};
struct Top {
  virtual ~Top() = default;
  int top = 7;
};
struct East : virtual Top {};
struct West : virtual Top {};
struct Bottom : East, West {};
inline Top* as_top(Bottom& bottom) { return &bottom; }
inline std::unique_ptr<Top> make_east() { return std::make_unique<East>(); }

class Money {
 public:
  explicit Money(int cents) : cents(cents) {}
  Money& operator+=(const Money& other) { return cents += other.cents, *this; }
  Money operator-() const { return Money(-cents); }
  int operator()(int times) const { return cents * times; }
  explicit operator bool() const { return cents != 0; }
  explicit operator double() const { return cents / 100.0; }
  friend bool operator==(const Money& a, const Money& b) { return a.cents == b.cents; }
  friend int cents_in(const Money& money) { return money.cents; }
  int cents;
};
inline Money operator*(int times, const Money& money) { return Money(money.cents * times); }
inline bool operator<(int cents, const Money& money) { return cents < money.cents; }
inline std::ostream& operator<<(std::ostream& out, const Money& money) { return out << money.cents << "c"; }

struct Unhashable {
  bool operator==(const Unhashable&) const { return true; }
};

class Row {
 public:
  Part& operator[](std::size_t index) { return parts_[index]; }
  std::vector<Part>::iterator begin() { return parts_.begin(); }
  std::vector<Part>::iterator end() { return parts_.end(); }
  std::size_t size() const { return parts_.size(); }
  void grow() { parts_.emplace_back(); }

 private:
  std::vector<Part> parts_{{1}, {2}};
};

struct Table {
  int& operator[](const std::string& key) { return cells[key]; }
  auto begin() const { return cells.begin(); }
  auto end() const { return cells.end(); }
  std::map<std::string, int> cells;
};

struct Endless {
  int operator[](int index) const { return index; }
};

template <class T>
struct Box {
  enum class State { Open, Shut };
  explicit Box(T item) : item(item) {}
  T get() const { return item; }
  State state() const { return State::Shut; }
  T item;
};
using IntBox = Box<int>;
typedef Box<std::string> TextBox;
using SameBox = Box<int>;
inline Box<int> boxed(int item) { return Box<int>(item); }

template <class T>
bool operator==(const Box<T>& a, const Box<T>& b) {
  return a.item == b.item;
}

struct __attribute__((packed)) Packed {
  char tag;
  short sizes[2];
};
struct OnTheStack {
  void* operator new(std::size_t) = delete;
  int value = 3;
};

template <class T>
struct Unnamed {};

typedef struct {
  int depth;
} *Pointed, Rows[1];
inline int depth_of(Pointed item) { return item->depth; }

struct Fixed {
  const int id = 4;
};
struct Greedy {
  Greedy() = default;
  Greedy(Greedy& other) : copies(++other.copies) {}
  int copies = 0;
};
struct Awkward {
  std::optional<Fixed> fixed = Fixed{};
  Greedy greedy;
  enum { kOff, kOn } state = kOn;
  int __class__ = 2;
};
inline bool is_on(decltype(Awkward::kOn) state) { return state == Awkward::kOn; }

struct Bag {
  std::vector<int> held{1, 2};
};
inline std::vector<int>::iterator begin(Bag& bag) { return bag.held.begin(); }
inline std::vector<int>::iterator end(Bag& bag) { return bag.held.end(); }

namespace detail {
struct Verdict {
  int score() const { return 5; }
};
}  // namespace detail
using Outcome = detail::Verdict;
inline Outcome judge() { return {}; }

}  // namespace classes

template <>
struct std::hash<classes::Money> {
  std::size_t operator()(const classes::Money& money) const { return static_cast<std::size_t>(money.cents); }
};
