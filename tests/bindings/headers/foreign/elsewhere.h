// Not an input: its types are bound only as far as signatures need them.
#pragma once

namespace configured {

using Count = unsigned short;
enum class Unit { Metre, Mile };
enum class Unneeded { One };
struct Token {
  int value;
};
struct Named {
  int inherited() const { return 11; }
};
struct Piece {
  Piece(const char* first) : first(first) {}
  const char* first;
};
inline int requested() { return 12; }

}  // namespace configured
