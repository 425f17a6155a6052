"""Calls the module that `make demo` built from geometry.h, and then the CUDA core."""

import geometry
from geometry import Point, Polygon

import treebind_cuda as tc

triangle = Polygon([Point(0, 0), Point(6, 0), Point(0, 3)])
triangle.translate(Point(1, 1))
print("area:", triangle.area())
print("winding:", triangle.winding().name)
print("center, from two output pointers:", triangle.center())
try:
    Polygon([Point(0, 0)])
except geometry.DegenerateError as error:
    print("a C++ exception:", repr(error))

array = tc.empty((2, 3), "float32")
array.fill(7)
print(f"filled on the {tc.backend()} back end:", array.numpy().tolist())
