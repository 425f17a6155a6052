// Ties a callable to its address. A Python object, the holder, owns both, so the usual ties decide how long they last.
#include <dlfcn.h>

#include <cstdio>
#include <map>
#include <tuple>
#include <typeindex>

#include "treebind/closures.h"

namespace TREEBIND_NAMESPACE {
namespace closures {
namespace {

// `add(f)` and `remove(f)` must pass one address. Each mention of a method makes a new object, so it goes by its parts.
using Key = std::tuple<AnyFunction, const void*, const void*>;

struct Holder {
  PyObject base;
  // For a function that releases, a tuple of what it keeps.
  PyObject* callable;
  Closure* closure;
  // The bytes that the callable returned last.
  PyObject* returned;
};

std::map<Key, PyObject*>& holders() {
  static auto& holders = *new std::map<Key, PyObject*>;
  return holders;
}

// The library's own pointers. Each has one object, so they compare equal; there are no more than it has functions.
struct Natives {
  std::map<std::tuple<AnyFunction, std::type_index, direct::Erased>, PyObject*> objects;
  std::map<PyObject*, FunctionPointer> pointers;
};

Natives& natives() {
  static auto& natives = *new Natives;
  return natives;
}

Key key_of(AnyFunction adapter, PyObject* callable) {
  if (PyMethod_Check(callable)) return {adapter, PyMethod_GET_SELF(callable), PyMethod_GET_FUNCTION(callable)};
  if (!PyCFunction_Check(callable)) return {adapter, callable, nullptr};
  return {adapter, PyCFunction_GET_SELF(callable), reinterpret_cast<PyCFunctionObject*>(callable)->m_ml};
}

Holder* as_holder(PyObject* object) { return reinterpret_cast<Holder*>(object); }

int visit_holder(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(as_holder(self)->callable);
  Py_VISIT(Py_TYPE(self));
  return 0;
}

int clear_holder(PyObject* self) {
  Holder* holder = as_holder(self);
  if (Closure* closure = std::exchange(holder->closure, nullptr)) {
    holders().erase(key_of(closure->adapter, holder->callable));
    recycle(closure);
    --threads::live;
  }
  Py_CLEAR(holder->callable);
  Py_CLEAR(holder->returned);
  return 0;
}

void free_holder(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  clear_holder(self);
  type->tp_free(self);
  Py_DECREF(type);
}

Object new_holder(AnyFunction adapter, PyObject* callable) {
  static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(visit_holder)},
                                {Py_tp_clear, reinterpret_cast<void*>(clear_holder)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(free_holder)},
                                {0, nullptr}};
  static PyType_Spec spec{"treebind.Callback", sizeof(Holder), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  static PyObject* type = nullptr;
  if (!type) type = checked(PyType_FromSpec(&spec)).release();
  Object object = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type), 0));
  Holder* holder = as_holder(object);
  holder->callable = Py_NewRef(callable);
  holder->closure = allocate(adapter);
  holder->closure->holder = object;
  ++threads::live;
  return object;
}

// The adapter of a function that releases. Its holder's tuple starts with a holder to call first, or None.
void release(void* data) {
  Closure* closure = entered();
  const threads::Visitor visitor;
  if (!visitor || !closure->holder) return;
  const Object holder = Object::steal(std::exchange(closure->holder, nullptr));
  if (PyObject* first = PyTuple_GET_ITEM(as_holder(holder)->callable, 0); first != Py_None) {
    reinterpret_cast<void (*)(void*)>(address_of(as_holder(first)->closure))(data);
  }
}

// The library has the only reference to the new holder.
AnyFunction releasing(Handle kept) {
  return address_of(as_holder(new_holder(reinterpret_cast<AnyFunction>(release), kept).release())->closure);
}

PyObject* holder_at(AnyFunction address) {
  const Closure* closure = closure_at(address);
  return closure && closure->holder ? closure->holder : Py_None;
}

}  // namespace

bool may_take(PyObject* callable, int count) {
  if (PyMethod_Check(callable)) return may_take(PyMethod_GET_FUNCTION(callable), count + 1);
  if (!PyFunction_Check(callable)) return true;
  const auto* code = reinterpret_cast<PyCodeObject*>(PyFunction_GET_CODE(callable));
  PyObject* defaults = PyFunction_GET_DEFAULTS(callable);
  const Py_ssize_t fewest = code->co_argcount - (defaults ? PyTuple_GET_SIZE(defaults) : 0);
  return fewest <= count && (count <= code->co_argcount || (code->co_flags & CO_VARARGS));
}

bool load(PyObject* source, const std::type_info& type, AnyFunction adapter, bool is_nullable, AnyFunction& address) {
  if (source == Py_None) return address = nullptr, is_nullable;
  if (const auto given = natives().pointers.find(source); given != natives().pointers.end()) {
    if (*given->second.type == type) return address = given->second.address, address || is_nullable;
  }
  if (!PyCallable_Check(source)) return false;
  const Key key = key_of(adapter, source);
  const auto known = holders().find(key);
  const Object holder = known == holders().end() ? new_holder(adapter, source) : Object::borrow(known->second);
  holders()[key] = holder;
  lifetimes::add_stand_in(source, holder);
  return address = address_of(as_holder(holder)->closure), true;
}

Object to_object(AnyFunction address, const std::type_info& type, bool is_constant, direct::Target caller) {
  if (!address && !is_constant) return none();
  if (PyObject* holder = holder_at(address); holder != Py_None && PyCallable_Check(as_holder(holder)->callable)) {
    return Object::borrow(as_holder(holder)->callable);
  }
  // A constant such as -1 lies in no library.
  Dl_info place;
  const direct::Erased target =
      caller.function && dladdr(reinterpret_cast<void*>(address), &place) ? caller.function : nullptr;
  PyObject*& object = natives().objects[{address, type, target}];
  if (!object) {
    const FunctionPointer pointer{address, &type};
    Object made = tb::to_object(pointer);
    if (target) made = checked(direct::make_function(made, caller));
    natives().pointers[made] = pointer;
    object = made.release();
  }
  return Object::borrow(object);
}

AnyFunction releaser(std::initializer_list<AnyFunction> addresses) {
  const Object kept = checked(PyTuple_New(static_cast<Py_ssize_t>(addresses.size() + 1)));
  Py_ssize_t count = 0;
  bool keeps_any = false;
  PyTuple_SET_ITEM(kept.ptr(), count++, Py_NewRef(Py_None));
  for (AnyFunction address : addresses) {
    PyObject* holder = holder_at(address);
    keeps_any |= holder != Py_None;
    PyTuple_SET_ITEM(kept.ptr(), count++, Py_NewRef(holder));
  }
  return keeps_any ? releasing(kept) : nullptr;
}

AnyFunction disposer(const void*& data, std::size_t size, AnyFunction then) {
  // Bytes end in a null character, which text may need.
  const Object copy = to_bytes(data, size);
  const AnyFunction address = releasing(checked(PyTuple_Pack(2, holder_at(then), copy.ptr())));
  data = PyBytes_AS_STRING(copy.ptr());
  return address;
}

const void* keep_bytes(const FoundOverride& found, Handle source, std::size_t& size) {
  if (source.is_none()) return size = 0, nullptr;
  const bool is_text = PyUnicode_Check(source.ptr());
  if (!is_text && !PyObject_CheckBuffer(source)) raise(PyExc_TypeError, "the callback must return text, bytes or None");
  Object copy =
      checked(is_text ? PyUnicode_AsEncodedString(source, "utf-8", "surrogateescape") : PyBytes_FromObject(source));
  size = static_cast<std::size_t>(PyBytes_GET_SIZE(copy.ptr()));
  Py_XSETREF(as_holder(found.self)->returned, copy.release());
  return PyBytes_AS_STRING(as_holder(found.self)->returned);
}

}  // namespace closures

bool find_callable(FoundOverride& found) {
  const closures::Closure* closure = closures::entered();
  found = {nullptr, nullptr, "the callback", {}};
  if (!threads::enter(found.visit)) return false;
  if (closure->holder) {
    found.method = Py_NewRef(closures::as_holder(closure->holder)->callable);
    found.self = Py_NewRef(closure->holder);
    return true;
  }
  found.method = Py_NewRef(Py_None);
  found.self = Py_NewRef(Py_None);
  const Override override(found);
  try {
    raise(PyExc_ReferenceError,
          "the library called a callback that nothing keeps any more; keep what it was given to, or add a rule with "
          "`keep_alive` for the function that took it");
  } catch (...) {
    override.park();
  }
  return false;
}

void raise_negative_count(long long count) {
  raise(PyExc_ValueError, "the library gave a callback the length " + std::to_string(count));
}

Object formatted(const char* format, std::va_list values) {
  if (!format) return none();
  std::va_list again;
  va_copy(again, values);
  const int size = std::vsnprintf(nullptr, 0, format, again);
  va_end(again);
  if (size < 0) return to_str(format, std::strlen(format));
  std::string text(static_cast<std::size_t>(size), '\0');
  va_copy(again, values);
  std::vsnprintf(text.data(), text.size() + 1, format, again);
  va_end(again);
  return to_str(text.data(), text.size());
}

}  // namespace TREEBIND_NAMESPACE
