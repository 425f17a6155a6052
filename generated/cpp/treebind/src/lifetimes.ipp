// Who keeps whom alive.
//
// A borrowed instance has a link to its *parent*, the instance that it lies in. Neighbours share a parent, so walking a
// linked structure builds no chain. An instance's other ties are its pybind11 patients. One of them may be a dict, of
// what it *retains*: objects that its C++ value was given pointers to. The others are its *owners*: further roots that
// its value may point into.
#include "treebind/lifetimes.h"

#include <algorithm>
#include <cstring>

#include "lenders.h"

namespace TREEBIND_NAMESPACE {
namespace lifetimes {

State* find_state(PyObject* object) {
  py::detail::instance* instance = PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE) ? as_instance(object) : nullptr;
  if (!instance || instance->simple_layout || !instance->nonsimple.values_and_holders) return nullptr;
  const instances::Slot slot = slot_of(instance);
  return instances::class_in(slot.type) ? &state_at(slot) : nullptr;
}

const char* call_name(Handle scope, const char* name, const char* prefix, const char* suffix) {
  const char* owner = PyType_Check(scope.ptr()) ? reinterpret_cast<PyTypeObject*>(scope.ptr())->tp_name : nullptr;
  if (const char* dot = owner ? std::strrchr(owner, '.') : nullptr) owner = dot + 1;
  static auto* names = new std::forward_list<std::string>;
  std::string& text = names->emplace_front(prefix);
  if (owner) text.append(owner) += '.';
  return text.append(name).append(suffix).c_str();
}

Objects* patients_of(PyObject* object) {
  if (!reinterpret_cast<py::detail::instance*>(object)->has_patients) return nullptr;
  auto& patients = py::detail::get_internals().patients;
  auto found = patients.find(object);
  return found == patients.end() ? nullptr : &found->second;
}

void add_stand_in(PyObject* argument, Handle temporary) {
  struct StandIn {
    PyObject* argument;
    Object temporary;
    ~StandIn() {
      const auto [first, last] = stand_ins().equal_range(argument);
      stand_ins().erase(std::find_if(first, last, [&](auto& pair) { return pair.second == temporary.ptr(); }));
    }
  };
  stand_ins().emplace(argument, temporary.ptr());
  keep_for_call(boxed(new StandIn{argument, Object::borrow(temporary)}));
}

void add_items(PyObject* argument, Objects& items) {
  const auto copy_of = [](PyObject* object) -> PyObject* {
    const auto found = state_of(object) ? stand_ins().end() : stand_ins().find(object);
    const bool is_copy = found != stand_ins().end() && (PyTuple_Check(found->second) || PyList_Check(found->second));
    return is_copy ? found->second : object;
  };
  for_each_item(copy_of(argument), [&](PyObject* item) {
    copy_of(item) == item ? items.push_back(item) : add_items(item, items);
  });
}

bool points_into(const State& holder, const State& target) {
  return target.address() && pointer_in(holder, target.address(), target.info->type_size);
}

void add_owner(PyObject* dependent, PyObject* owner) {
  Objects* owners = patients_of(dependent);
  if (owner == dependent || (owners && std::find(owners->begin(), owners->end(), owner) != owners->end())) return;
  py::detail::add_patient(dependent, owner);
}

void after(const Binding& binding, PyObject* const* arguments, PyObject* result, bool is_constructor) {
  const Ties& ties = binding.ties;
  if (ties.filled) keep_viewed(ties, arguments, result);
  // A callback may have found elements again meanwhile.
  if (ties.changed) note_changes(binding, arguments, result);
  if (is_constructor) {
    if (ties.borrowed) borrow_for_new(binding, arguments);
  } else if (ties.borrowed || ties.flags & (Ties::kConstant | Ties::kMutable)) {
    borrow_all(result, binding, arguments);
  }
  if (ties.retained | ties.stored | ties.consumed | ties.handed) keep_arguments(binding, arguments, result);
  if (ties.traded) trade(arguments, ties.traded);
  if (ties.destroyed) finish_destroying(binding, arguments);
}

void set_free(PyObject* object) {
  State* state = state_of(object);
  if (!state) return;
  state->is_constant = state->is_lent = state->is_part = state->is_known = false;
  state->storage = state->watched = Storage::kFixed;
  state->depth = 0;
  delete std::exchange(state->route, nullptr);
  // Its root may hold what it was given.
  if (State* parent = state->parent.lender; parent && retained_by(root_of(parent)->self)) {
    add_owner(object, root_of(parent)->self);
  }
  cut(state->parent);
}

void forget(State& state, std::vector<Object>& kept) {
  if (state.parent.lender) kept.push_back(cut(state.parent));
  delete std::exchange(state.route, nullptr);
  if (!state.extras) return;
  for (Link& link : state.extras->links) kept.push_back(cut(link));
  state.extras->links.clear();
  kept.push_back(std::move(state.extras->other_root));
}

void* find_owner(PyObject* dependent, const char* name, bool (*holds)(void*, const void*)) {
  py::detail::instance* instance = as_instance(dependent);
  Objects* owners = instance ? patients_of(dependent) : nullptr;
  for (std::size_t i = 0; owners && i < owners->size(); ++i) {
    if (!PyCapsule_IsValid((*owners)[i], name)) continue;
    void* box = PyCapsule_GetPointer((*owners)[i], name);
    if (holds(box, slot_of(instance).value_ptr())) return box;
  }
  return nullptr;
}

}  // namespace lifetimes
}  // namespace TREEBIND_NAMESPACE
