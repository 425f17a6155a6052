// A Shape is a tuple in Python, and may be given as an int or any sequence of ints.
#pragma once

#include <pybind11/pybind11.h>

#include "treebind_cuda/array.h"

namespace pybind11::detail {

template <>
struct type_caster<treebind_cuda::Shape> {
  PYBIND11_TYPE_CASTER(treebind_cuda::Shape, const_name("tuple[int, ...]"));

  bool load(handle source, bool /*convert*/) {
    value.clear();
    if (!PySequence_Check(source.ptr())) return append(source);
    if (PyUnicode_Check(source.ptr()) || PyBytes_Check(source.ptr())) return false;
    const tuple extents(reinterpret_borrow<object>(source));
    value.reserve(extents.size());
    for (const handle extent : extents) {
      if (!append(extent)) return false;
    }
    return true;
  }

  static handle cast(const treebind_cuda::Shape& shape, return_value_policy, handle) {
    tuple extents(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) extents[axis] = shape[axis];
    return extents.release();
  }

 private:
  bool append(handle extent) {
    if (!PyIndex_Check(extent.ptr())) return false;
    value.push_back(PyLong_AsLongLong(extent.ptr()));
    if (value.back() != -1 || !PyErr_Occurred()) return true;
    if (!PyErr_ExceptionMatches(PyExc_OverflowError)) throw error_already_set();
    PyErr_Clear();
    throw value_error("a size of the shape overflows 63 bits");
  }
};

}  // namespace pybind11::detail
