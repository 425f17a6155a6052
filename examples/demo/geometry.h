// An ordinary header, with nothing in it for Python. `make demo` binds it with no configuration.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace geometry {

struct Point {
  double x = 0;
  double y = 0;

  Point() = default;
  Point(double x, double y) : x(x), y(y) {}
  Point operator+(const Point& other) const { return {x + other.x, y + other.y}; }
};

enum class Winding { clockwise, counterclockwise };

/// A polygon has too few corners.
struct DegenerateError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A closed shape with straight sides.
class Polygon {
 public:
  explicit Polygon(std::vector<Point> corners) : corners_(std::move(corners)) {
    if (corners_.size() < 3) throw DegenerateError("got " + std::to_string(corners_.size()) + " corners, need 3");
  }

  /// The enclosed area, by the shoelace formula.
  double area() const { return std::abs(signed_area()); }

  Winding winding() const { return signed_area() < 0 ? Winding::clockwise : Winding::counterclockwise; }

  /// The mean of the corners.
  void center(double* x, double* y) const {
    Point sum;
    for (const Point& corner : corners_) sum = sum + corner;
    *x = sum.x / corners_.size();
    *y = sum.y / corners_.size();
  }

  void translate(const Point& by) {
    for (Point& corner : corners_) corner = corner + by;
  }

 private:
  double signed_area() const {
    double twice = 0;
    Point previous = corners_.back();
    for (const Point& corner : corners_) {
      twice += previous.x * corner.y - corner.x * previous.y;
      previous = corner;
    }
    return twice / 2;
  }

  std::vector<Point> corners_;
};

}  // namespace geometry
