// Lets Graph.keep take any Python object.
#pragma once

#include <pybind11/pybind11.h>
#include <treebind/tensor_types.h>

#include "treebind_cuda/graph.h"

namespace pybind11::detail {

template <>
struct type_caster<treebind_cuda::Owner> {
  PYBIND11_TYPE_CASTER(treebind_cuda::Owner, const_name("object"));

  bool load(handle source, bool convert) {
    if (!convert) return false;  // a more specific overload goes first
    value.object = treebind::tensor_detail::share_object(source);
    return true;
  }
};

}  // namespace pybind11::detail
