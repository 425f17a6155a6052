// Registers classes with pybind11, as `py::class_<T, py::smart_holder>` would, from a record instead of a template.
#include "treebind/classes.h"

#include "downcasts.h"
#include "family.h"
#include "remains.h"
#include "calling_back.h"
#include "state.h"
#include "treebind/scopes.h"

namespace TREEBIND_NAMESPACE {

using LifeSupport = py::trampoline_self_life_support;

Overridable::Overridable() {
  static_assert(sizeof(LifeSupport) <= sizeof life_support_ && alignof(LifeSupport) <= alignof(void*));
  new (life_support_) LifeSupport;
  ++threads::live;
}

Overridable::~Overridable() {
  auto* support = std::launder(reinterpret_cast<LifeSupport*>(life_support_));
  // C++ owned the object, and is deleting it.
  if (support->v_h.inst) {
    if (const threads::Visitor visitor; visitor) {
      const py::error_scope pending;
      lifetimes::end(reinterpret_cast<PyObject*>(support->v_h.inst), "the C++ code that owned it");
      support->deactivate_life_support();
    }
  }
  --threads::live;
  support->v_h = {};
  support->~LifeSupport();
}

namespace classes {
namespace {

// The ties are visited but never cleared: a cycle of C++ pointers has no safe order of destruction.
int traverse(PyObject* self, visitproc visit, void* arg) {
  if (lifetimes::Objects* patients = lifetimes::patients_of(self)) {
    for (PyObject* patient : *patients) Py_VISIT(patient);
  }
  Py_VISIT(Py_TYPE(self));
  const lifetimes::State* state = lifetimes::used_state_of(self);
  if (!state) return 0;
  if (state->parent.lender) Py_VISIT(state->parent.lender->self);
  if (state->route) Py_VISIT(state->route->arguments.ptr());
  if (!state->extras) return 0;
  for (const lifetimes::Link& link : state->extras->links) Py_VISIT(link.lender->self);
  Py_VISIT(state->extras->other_root.ptr());
  // The pointer for `weak_ptr`s holds a reference, which is the instance's own while C++ has no copy.
  if (!state->ended_by && state->extras->held.use_count() == 1) Py_VISIT(self);
  return callbacks::visit_callables(*state, visit, arg);
}

int clear(PyObject* self) {
  lifetimes::State* state = lifetimes::used_state_of(self);
  if (!state || !state->extras) return 0;
  lifetimes::stop_sharing(*state);
  // A borrowed object has no destructor to run.
  if (!state->is_owned()) state->extras->other_root = {};
  return 0;
}

// Its destructor may join a thread that Python, as it exits, has stopped inside one of its callbacks.
bool would_hang(const instances::Slot& slot) {
  return threads::has_stuck_visitors() && (slot.inst->has_patients || lifetimes::state_at(slot).has_callables);
}

template <bool kReleasesGil>
void drop_holder(instances::Slot& slot) {
  const py::error_scope pending;
  if (slot.holder_constructed()) {
    const auto drop = [&] { slot.holder<py::smart_holder>().~smart_holder(); };
    if (kReleasesGil) {
      without_gil(drop);
    } else if (!threads::are_possible() || !slot.inst->owned) {
      drop();
    } else if (!would_hang(slot)) {
      const MayWait waiting(threads::Kind::kDestructor);
      drop();
    }
    slot.set_holder_constructed(false);
  }
  slot.value_ptr() = nullptr;
}

// `initialize` is protected.
struct Registration : py::detail::generic_type {
  explicit Registration(const py::detail::type_record& record) { initialize(record); }
};

void register_trampoline(const std::type_info& trampoline, Info* info) {
  if (info->module_local) {
    py::detail::get_local_internals().registered_types_cpp[&trampoline] = info;
  } else {
    py::detail::get_internals().registered_types_cpp[trampoline] = info;
  }
}

// A base that is bound by hand may have pybind11's default holder, which nothing ever reads from a derived instance.
void add_base(py::detail::type_record& record, const Base& base) {
  using Holder = py::detail::holder_enum_t;
  const Info* info = py::detail::get_type_info(*base.type, true);
  if (info->holder_enum_v != Holder::smart_holder && info->holder_enum_v != Holder::std_unique_ptr) {
    raise(PyExc_ImportError,
          std::string(record.name) + " derives from " + info->type->tp_name + ", which must be bound with py::smart_holder");
  }
  record.holder_enum_v = info->holder_enum_v;
  record.add_base(*base.type, base.upcast);
  record.holder_enum_v = Holder::smart_holder;
}

thread_local bool is_converting = false;

}  // namespace

TREEBIND_COLD void define(Class& type, Handle scope, const char* name, unsigned options, const char* doc,
                          std::initializer_list<Base> bases) {
  // Two spellings of a template instance can turn out to be one type.
  if (type.type) return put(scope, name, reinterpret_cast<PyObject*>(type.type));
  py::detail::type_record record;
  record.scope = scope.ptr();
  record.name = name;
  record.doc = doc;
  record.type = type.cpp;
  record.type_size = type.size;
  record.type_align = alignof(std::max_align_t);
  record.holder_size = sizeof(py::smart_holder) + sizeof(lifetimes::State);
  record.holder_enum_v = py::detail::holder_enum_t::smart_holder;
  record.init_instance = instances::initialise;
  record.dealloc = options & kDestroyedWithoutGil ? drop_holder<true> : drop_holder<false>;
  // pybind11 allocates raw storage when it reads an instance whose `__init__` never ran.
  record.operator_new = [](std::size_t) -> void* { raise(PyExc_TypeError, "this object's __init__ was not called"); };
  if (type.life_support) {
    record.get_trampoline_self_life_support =
        reinterpret_cast<py::detail::get_trampoline_self_life_support_fn>(type.life_support);
  }
  record.module_local = !(options & kShared);
  record.is_final = (options & kFinal) != 0;
  record.multiple_inheritance = (options & kOffsetBase) != 0;
  for (const Base& base : bases) {
    add_base(record, base);
    if (base.is_virtual) record.multiple_inheritance = true;
  }
  record.custom_type_setup_callback = [&](PyHeapTypeObject* heap_type) {
    heap_type->ht_type.tp_flags |= Py_TPFLAGS_HAVE_GC;
    heap_type->ht_type.tp_traverse = traverse;
    heap_type->ht_type.tp_clear = clear;
    heap_type->ht_type.tp_methods = instances::common_methods;
    heap_type->ht_type.tp_dealloc = type.deallocate;
  };
  // C++ keeps pointers to the type, whatever Python deletes from the module.
  const py::handle made = Registration(record).release();
  type.type = reinterpret_cast<PyTypeObject*>(made.ptr());
  Info* info = py::detail::get_type_info(type.type);
  info->get_buffer_data = &type;
  type.info = info;
  if (type.is_reusable) type.remains = new instances::Remains;
  for (const Base& base : bases) downcasts::add(base, info);
  if (type.trampoline) register_trampoline(*type.trampoline, info);
  family::add_class(type);
  // How extensions that were built with another pybind11 reach the C++ object.
  const char* conduit = "_pybind11_conduit_v1_";
  static const py::handle method = py::cpp_function(py::detail::cpp_conduit_method, py::name(conduit), py::is_method(made)).release();
  put(made, conduit, method);
}

void add_conversion(const Class& type, Conversion conversion) {
  instances::info_of(type)->implicit_conversions.push_back(conversion);
}

PyObject* convert_by_constructor(PyObject* source, PyTypeObject* type, bool (*fits)(PyObject*)) {
  if (is_converting || source == Py_None || !fits(source)) return nullptr;
  is_converting = true;
  PyObject* result = PyObject_CallOneArg(reinterpret_cast<PyObject*>(type), source);
  is_converting = false;
  if (result) {
    lifetimes::add_stand_in(source, result);
  } else if (PyErr_ExceptionMatches(PyExc_TypeError)) {
    PyErr_Clear();
  } else {
    throw_python_error();
  }
  return result;
}

}  // namespace classes
}  // namespace TREEBIND_NAMESPACE
