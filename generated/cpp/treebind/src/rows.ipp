#include "treebind/rows.h"

namespace TREEBIND_NAMESPACE {
namespace {

Object view_of_numbers(PyObject* source, std::size_t width) {
  const Object view = Object::steal(PyMemoryView_FromObject(source));
  if (!view) return PyErr_Clear(), Object();
  const Py_buffer& buffer = *PyMemoryView_GET_BUFFER(view.ptr());
  if (!buffer.format || buffer.format[0] != 'Z') {
    return buffer.ndim == 1 || (buffer.ndim && buffer.shape[buffer.ndim - 1] == Py_ssize_t(width)) ? view : Object();
  }
  const Object bytes = Object::steal(width == 2 ? PyObject_CallMethod(view, "cast", "s", "B") : nullptr);
  const Object parts = Object::steal(bytes ? PyObject_CallMethod(bytes, "cast", "s", buffer.format + 1) : nullptr);
  return PyErr_Clear(), parts;
}

Object list_of_numbers(PyObject* source, std::size_t width) {
  const Object all = checked(PyList_New(0)), rows = checked(PySequence_Tuple(source));
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(rows.ptr()); ++i) {
    Object row = Object::borrow(PyTuple_GET_ITEM(rows.ptr(), i));
    if (PyComplex_Check(row))
      row = checked(Py_BuildValue("dd", PyComplex_RealAsDouble(row), PyComplex_ImagAsDouble(row)));
    if (!(PyList_Check(row) || PyTuple_Check(row)) || PySequence_Size(row) != Py_ssize_t(width)) return {};
    if (PyList_SetSlice(all, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, row) < 0) throw_python_error();
  }
  return all;
}

}  // namespace

Object rows::flattened(PyObject* source, std::size_t width) {
  const bool is_list = PyList_Check(source) || PyTuple_Check(source);
  const Object items = is_list ? list_of_numbers(source, width) : view_of_numbers(source, width);
  if (items) lifetimes::add_stand_in(source, items);
  return items;
}

}  // namespace TREEBIND_NAMESPACE
