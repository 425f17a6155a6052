// The calls that are timed. Each does so little that its time is the binding's.
#pragma once

enum class Colour { Red, Green, Blue };

struct Counter {
  int value = 3;
  int get() const { return value; }
};

inline int zero() { return 0; }
inline double scale(int count, double factor) { return count * factor; }
inline int code(Colour colour) { return static_cast<int>(colour); }
inline Counter make() { return {}; }
