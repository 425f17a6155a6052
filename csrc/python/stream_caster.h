// A ForeignStream is an int, or any object that follows the __cuda_stream__ protocol.
#pragma once

#include <pybind11/pybind11.h>
#include <treebind/tensor_types.h>

#include "treebind_cuda/stream.h"

namespace pybind11::detail {

template <>
struct type_caster<treebind_cuda::ForeignStream> {
  PYBIND11_TYPE_CASTER(treebind_cuda::ForeignStream, const_name("object"));

  bool load(handle source, bool /*convert*/) {
    auto address = reinterpret_borrow<object>(source);
    if (const object protocol = getattr(source, "__cuda_stream__", none()); !protocol.is_none()) {
      address = tuple(protocol())[1];
      value.owner = treebind::tensor_detail::share_object(source);
    }
    make_caster<std::uintptr_t> number;
    if (!number.load(address, false)) return false;
    value.handle = number;
    return true;
  }
};

}  // namespace pybind11::detail
