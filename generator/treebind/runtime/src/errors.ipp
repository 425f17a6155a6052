// The bound exceptions, and their translation in both directions.
#include "treebind/errors.h"

#include "family.h"

namespace TREEBIND_NAMESPACE {
namespace errors {

static std::vector<Binding>& bindings() { return family::shared().exceptions; }
static Crossing& crossing() { return family::shared().crossing; }

// The built-in exception that pybind11 would choose. Its own translation raises for a message that is not UTF-8.
static Object as_builtin(const std::exception_ptr& thrown, bool is_nested) {
  try {
    std::rethrow_exception(thrown);
  } catch (const py::builtin_exception&) {
  } catch (const py::error_already_set&) {
  } catch (const std::exception& error) {
    const std::string_view message = error.what();
    if (!is_nested && Object::steal(PyUnicode_FromString(message.data()))) return {};
    PyErr_Clear();
    const auto is = [&](auto* kind) { return dynamic_cast<const std::remove_pointer_t<decltype(kind)>*>(&error); };
    const bool is_of_value = is(Same<std::domain_error*>()) || is(Same<std::invalid_argument*>()) ||
                             is(Same<std::length_error*>()) || is(Same<std::range_error*>());
    return make_error(is_of_value                        ? PyExc_ValueError
                      : is(Same<std::out_of_range*>())   ? PyExc_IndexError
                      : is(Same<std::overflow_error*>()) ? PyExc_OverflowError
                      : is(Same<std::bad_alloc*>())      ? PyExc_MemoryError
                                                         : PyExc_RuntimeError,
                      message);
  } catch (...) {
  }
  return {};
}

// What `std::throw_with_nested` put inside, as a Python exception.
static Object cause_of(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::nested_exception& outer) {
    if (!outer.nested_ptr() || outer.nested_ptr() == thrown) return {};
    try {
      outer.rethrow_nested();
    } catch (...) {
      fail();
    }
    const py::error_already_set inner;
    if (inner.trace()) PyException_SetTraceback(inner.value().ptr(), inner.trace().ptr());
    return to_thin(inner.value());
  } catch (...) {
    return {};
  }
}

static void translate(std::exception_ptr thrown) {
  if (parked::count && parked::restore()) return;
  Object error;
  if (thrown == crossing().cpp) {
    error = Object::steal(std::exchange(crossing(), {}).python);
  }
  Object cause = cause_of(thrown);
  for (auto binding = bindings().rbegin(); !error && binding != bindings().rend(); ++binding) {
    error = binding->translate(thrown);
  }
  if (!error) error = as_builtin(thrown, cause);
  if (!error) std::rethrow_exception(thrown);
  if (cause) PyException_SetCause(error, cause.release());
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.ptr())), error.ptr());
}

void start() { py::register_local_exception_translator(translate); }

TREEBIND_NOINLINE void throw_pending() {
  py::error_already_set error;
  for (auto binding = bindings().rbegin(); binding != bindings().rend(); ++binding) {
    if (!binding->make || !error.matches(binding->type)) continue;
    std::string message;
    scalars::load_string(py::str(error.value()).ptr(), message);
    const std::exception_ptr thrown = binding->make(message.c_str());
    if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
    Py_XDECREF(std::exchange(crossing(), {thrown, error.value().inc_ref().ptr()}).python);
    std::rethrow_exception(thrown);
  }
  throw error;
}

void add(const Binding& binding) { bindings().push_back(binding); }

PyObject* make_type(Handle scope, const char* name, std::initializer_list<PyObject*> bases, const char* doc) {
  py::list all;
  for (PyObject* base : bases) all.append(py::handle(base));
  py::object type = py::handle(reinterpret_cast<PyObject*>(&PyType_Type))(name, py::tuple(all), py::dict());
  publish_type(scope.ptr(), name, type, doc);
  return type.release().ptr();
}

Object make_error(Handle type, std::string_view message) {
  return type({checked(tb::to_python(message))});
}

Object make_error(Handle type, const char* message) { return make_error(type, std::string_view(message ? message : "")); }

void raise_error(Handle error) {
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.ptr())), error);
  throw_python_error();
}

}  // namespace errors
}  // namespace TREEBIND_NAMESPACE
