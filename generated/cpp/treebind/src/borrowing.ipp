// Where a borrowed result lies, and what it therefore keeps alive.
#include <algorithm>
#include <unordered_set>

#include "lenders.h"
#include "shared_memory.h"

namespace TREEBIND_NAMESPACE {
namespace lifetimes {

// Beyond this depth, a result that nothing places is taken to lie beside its lender.
constexpr std::uint32_t kDeepestGuess = 32;

static TREEBIND_INLINE bool lies_in(const State& part, const State& whole) {
  const auto at = reinterpret_cast<std::uintptr_t>(part.address()) - reinterpret_cast<std::uintptr_t>(whole.address());
  return at < whole.info->type_size && at + part.info->type_size <= whole.info->type_size;
}

// Whether `dependent` needs the bytes of `lender` itself, and not only what those point to.
static bool needs_storage_of(const State& dependent, const State& lender) {
  if (!dependent.is_owned()) return lies_in(dependent, lender);
  return pointer_in(dependent, lender.address(), lender.info->type_size + 1);
}

// Whether `dependent` can do with what `lender` depends on. Then `cursor = cursor.next()` keeps no old cursors.
static bool sees_through(const State& dependent, const State& lender, const Ties& ties) {
  if (!lender.is_owned()) return false;
  if (ties.flags & Ties::kOwnsData && dependent.info == lender.info) return !needs_storage_of(dependent, lender);
  const bool is_handle = lender.is_trivial() && (lender.parent.lender || lender.instance()->has_patients);
  if (!is_handle || (dependent.is_owned() ? !dependent.is_trivial() : retained_by(lender.self) != nullptr)) return false;
  return !needs_storage_of(dependent, lender);
}

// What an instance keeps, looked up quickly however many there are.
class Owners {
 public:
  explicit Owners(PyObject* dependent) : dependent_(dependent) {}

  void add(PyObject* owner) {
    if (PyDict_CheckExact(owner)) return;
    if (++count_ < 16) return add_owner(dependent_, owner);
    if (owner != dependent_ && many_.insert(owner).second) py::detail::add_patient(dependent_, owner);
  }

  void add_those_of(PyObject* object) {
    if (const Objects* owners = patients_of(object)) {
      for (PyObject* owner : Objects(*owners)) add(owner);
    }
  }

 private:
  PyObject* dependent_;
  std::size_t count_ = 0;
  std::unordered_set<PyObject*> many_;
};

static TREEBIND_INLINE void attach(State& state, State& parent, bool is_placed) {
  Py_INCREF(parent.self);
  state.parent = {&parent, &state, nullptr, nullptr};
  insert(state.parent, Storage::kFixed);
  state.is_placed = is_placed;
  state.depth = parent.depth + 1;
}

static TREEBIND_INLINE void attach_part(State& part, State& whole) {
  attach(part, whole, true);
  part.is_part = true;
  part.offset = static_cast<std::uint32_t>(part.address() - whole.address());
}

void make_element(State& state, State& holder, Storage storage) {
  attach(state, holder, true);
  state.storage = storage;
  watch(state, std::max(storage, std::exchange(state.watched, Storage::kFixed)));
}

// Gives a borrowed instance another parent.
static void move_under(State& state, State& parent) {
  if (state.is_owned() || state.is_part || !state.address() || is_within(&parent, &state)) return;
  // Its memory may still be the old root's.
  if (State* root = root_of(&state); root != &state && root != root_of(&parent)) {
    state.more().other_root = Object::borrow(root->self);
  }
  const Object old = cut(state.parent);
  attach(state, parent, true);
  state.is_lent = false;
  delete std::exchange(state.route, nullptr);
  // What any change may end stays so, wherever it lies.
  if (state.storage != Storage::kMovable) state.storage = Storage::kFixed;
  watch(state, std::exchange(state.watched, Storage::kFixed));
}

// Makes a borrowed instance one of those that a removal from `parent` may take.
void move_into(State& state, State& parent) {
  move_under(state, parent);
  if (state.parent.lender != &parent || state.is_owned() || state.is_part) return;
  state.storage = std::max(state.storage, Storage::kRemovable);
  watch(state, state.storage);
}

// The dependent ends with `lender`, although it does not lie in it.
static void add_link(State& dependent, State& lender) {
  if (is_within(&dependent, &lender) || is_within(&lender, &dependent)) return;
  Py_INCREF(lender.self);
  insert(dependent.more().links.emplace_front(Link{&lender, &dependent, nullptr, nullptr}), Storage::kFixed);
}

// The instance that a result lies in, given the one that it was reached from.
static State* container_of(State* from, Reach reach) {
  if (reach == Reach::kUnknown && from->depth >= kDeepestGuess) reach = Reach::kBeside;
  if (reach == Reach::kUnknown || reach == Reach::kInside) return from;
  if (reach != Reach::kBeside) return root_of(from);
  return from->parent.lender && !from->is_owned() ? from->parent.lender : from;
}

// A wrapper that is met again may have moved, or may now be known to lie deeper.
static void meet_again(State& state, State& from, const Binding& binding, PyObject* const* arguments) {
  const Reach reach = binding.ties.reach;
  if (&from == &state || reach == Reach::kApart) return;
  State& parent = *container_of(&from, reach);
  const bool is_placed = reach == Reach::kInside || (reach == Reach::kBeside && from.is_placed);
  if (&parent != state.parent.lender && !is_within(&state, &parent) && !is_within(&parent, &state)) {
    State* root = root_of(&parent);
    if (!root->is_lent && is_placed) {
      move_under(state, parent);
    } else if (root->is_owned() && root != root_of(&state) && reach < Reach::kAbove) {
      // A plain struct that was pointed at it has no memory to lend.
      if (root == &from && from.is_trivial() && state.parent.lender) return;
      state.more().other_root = Object::borrow(root->self);
    }
  }
  if (state.parent.lender == &from && !state.is_part) note_element(state, binding, arguments);
}

// Ties a new instance to the first lender that it depends on.
static void place(State& state, State& from, const Binding& binding, PyObject* const* arguments) {
  const Reach reach = binding.ties.reach;
  State& parent = *container_of(&from, reach);
  if (&parent != &from) {
    Owners owners(state.self);
    for (State* skipped = &from; skipped != &parent; skipped = skipped->parent.lender) {
      if (skipped->instance()->has_patients) owners.add_those_of(skipped->self);
    }
  }
  // It may lie in what the lender points to now, and lets go of when it is pointed elsewhere.
  if (from.instance()->has_patients && from.is_owned() && reach != Reach::kInside) {
    Owners owners(state.self);
    PyObject *stored = retained_by(from.self), *key, *targets;
    for (Py_ssize_t at = 0; stored && PyDict_Next(stored, &at, &key, &targets);) {
      if (PyList_CheckExact(targets)) for_each_item(targets, [&](PyObject* item) { owners.add(item); });
    }
  }
  // What lies beside an object that nothing owns needs no parent, unless that is a loan.
  if (reach == Reach::kBeside && &parent == &from && !from.is_owned() && !from.is_lent) {
    return Owners(state.self).add_those_of(from.self);
  }
  attach(state, parent, reach == Reach::kInside || (reach == Reach::kBeside && from.is_placed));
  if (reach == Reach::kBeside && &parent != &from) state.storage = from.storage;
  note_element(state, binding, &parent == &from ? arguments : nullptr);
}

// A result that points to what an argument was given, as a joint does to the bodies in its definition, ends with that.
static void link_to_targets(State& state, State& lender) {
  if (points_into(state, lender)) add_link(state, lender);
  PyObject* targets = retained_by(lender.self);
  if (!targets || !lender.is_owned()) return;
  for_each_item(targets, [&](PyObject* item) {
    if (State* target = state_of(item); target && points_into(state, *target)) add_link(state, *target);
  });
}

// The object that a member of `state` gives, or a null object if the module does not bind that member.
static Object anchor_of(State& state, std::string_view name) {
  const Object key = checked(PyUnicode_FromStringAndSize(name.data(), static_cast<Py_ssize_t>(name.size())));
  // The bound class's own member, and no subclass's.
  const Object member = Object::steal(PyObject_GetAttr(reinterpret_cast<PyObject*>(state.info->type), key));
  const descrgetfunc get = member ? Py_TYPE(member.ptr())->tp_descr_get : nullptr;
  Object found = Object::steal(get ? get(member, state.self, nullptr) : nullptr);
  if (found && !state_of(found) && PyCallable_Check(found)) found = Object::steal(PyObject_CallNoArgs(found));
  PyErr_Clear();
  return found;
}

// Python may never ask for what a result points to, so the result could not otherwise learn of its end.
static void drop_anchors(State& state, std::string_view names) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
    const Object found = anchor_of(state, name);
    State* anchor = found ? state_of(found) : nullptr;
    if (!anchor || anchor->is_owned() || !state.address()) continue;
    State* const parent = state.parent.lender;
    if (!state.is_owned() || !parent || is_within(anchor, &state) || root_of(anchor) != root_of(parent)) {
      add_link(state, *anchor);
    } else if (anchor != parent) {
      // A handle stands for its target, which lies where the handle was found.
      if (Py_REFCNT(found.ptr()) == 1 && state.is_placed) move_into(*anchor, *parent);
      const Object old = cut(state.parent);
      attach(state, *anchor, true);
      watch(state, std::exchange(state.watched, Storage::kFixed));
    }
  }
}

// A copy points where its original did, whatever becomes of the original.
static void inherit_targets(State& copy, const State& original) {
  std::vector<Object> keys;
  for_each_aim(original, [&](PyObject* key, const State& target, const char* address) {
    if (pointer_in(copy, address, target.info->type_size)) keys.push_back(Object::borrow(key));
  });
  for (const Object& key : keys) {
    const py::dict kept = retained_for(copy.self, copy.self);
    PyObject* stored = retained_by(original.self);
    if (PyObject* list = stored ? PyDict_GetItem(stored, key) : nullptr) kept[key.ptr()] = list;
  }
  if (!original.extras) return;
  for (const Link& link : original.extras->links) {
    if (link.lender && points_into(copy, *link.lender)) add_link(copy, *link.lender);
  }
}

static void borrow(State& state, bool is_new, const Lenders& lenders, const Binding& binding,
                   PyObject* const* arguments) {
  const Ties& ties = binding.ties;
  state.is_known = true;
  const Objects& all = lenders.objects;
  if (std::find(all.begin(), all.end(), state.self) != all.end()) return;
  for (PyObject* object : all) {
    State* whole = !state.is_owned() && !state.parent.lender ? state_of(object) : nullptr;
    if (!whole || !lies_in(state, *whole) || is_within(whole, &state)) continue;
    attach_part(state, *whole);
    watch(state, std::exchange(state.watched, Storage::kFixed));
    if (ties.flags & Ties::kInPlace && object == arguments[0]) note_element(state, binding, arguments);
    return;
  }
  Owners owners(state.self);
  bool is_first = ties.reach != Reach::kApart;
  for (PyObject* object : all) {
    State* lender = state_of(object);
    const State* const given = lender;
    if (given && is_new && state.is_owned()) inherit_targets(state, *given);
    for (; lender && sees_through(state, *lender, ties); lender = lender->parent.lender) {
      if (!is_new) continue;
      owners.add_those_of(lender->self);
      state.storage = std::max(state.storage, lender->storage);
      // A copy still points to what the original stored, after the original lets go of it.
      if (PyObject* stored = retained_by(lender->self)) for_each_item(stored, [&](PyObject* item) { owners.add(item); });
    }
    if (!lender || lender->ended_by) {
      if (is_new && !given) for_each_root(object, [&](PyObject* root) { owners.add(root); });
      continue;
    }
    if (!is_new) return meet_again(state, *lender, binding, arguments);
    // An object that looks after its data lies in nothing, though it may point to something.
    if (std::exchange(is_first, false) && !(state.is_owned() && ties.flags & Ties::kOwnsData)) {
      place(state, *lender, binding, lender->self == arguments[0] ? arguments : nullptr);
    } else {
      for_each_root(lender->self, [&](PyObject* root) { owners.add(root); });
      if (ties.reach != Reach::kApart) link_to_targets(state, *lender);
    }
    PyObject* stored = state.is_owned() && lender->info == state.info ? retained_by(lender->self) : nullptr;
    if (stored) for_each_item(stored, [&](PyObject* item) { owners.add(item); });
  }
}

// For a result that has no state: a function, or an instance of a class that something else registered.
static void keep_roots(PyObject* dependent, const Lenders& lenders) {
  const py::detail::instance* instance = as_instance(dependent);
  const bool is_new = Py_REFCNT(dependent) == 1;
  if (instance ? instance->owned && !is_new : !PyCFunction_Check(dependent) || !is_new) return;
  for (PyObject* object : lenders.objects) {
    for_each_root(object, [&](PyObject* root) {
      if (PyDict_CheckExact(root)) return;
      instance ? add_owner(dependent, root) : py::detail::keep_alive_impl(dependent, root);
    });
  }
}

static TREEBIND_INLINE void settle_constancy(State& state, bool is_new, const Ties& ties, const State* self) {
  const bool is_like_self = ties.flags & Ties::kLikeSelf || (state.is_part && state.parent.lender == self);
  const bool is_constant = ties.flags & Ties::kConstant || (is_like_self && self && self->is_constant);
  if (is_new || (!is_constant && ties.flags & Ties::kMutable)) state.is_constant = is_constant;
}

// The common cases: a new borrowed object whose only lender is `self`, and the same one met again.
static TREEBIND_INLINE bool borrow_from_self(State& state, State& self, const Binding& binding,
                                             PyObject* const* arguments) {
  const Ties& ties = binding.ties;
  const bool is_new = !state.is_known && Py_REFCNT(state.self) == 1;
  if (state.is_owned()) return false;
  if (!is_new) {
    if (state.parent.lender != &self || (ties.storage != Storage::kFixed && !state.is_part)) return false;
  } else if (lies_in(state, self)) {
    attach_part(state, self);
    if (ties.flags & Ties::kInPlace) note_element(state, binding, arguments);
  } else if (self.is_owned() && self.is_trivial()) {
    return false;
  } else {
    place(state, self, binding, arguments);
  }
  state.is_known = true;
  settle_constancy(state, is_new, ties, &self);
  return true;
}

static TREEBIND_NOINLINE void borrow_slowly(PyObject* result, const Binding& binding, PyObject* const* arguments) {
  const Ties& ties = binding.ties;
  const Lenders lenders(arguments, ties.borrowed);
  State* self = ties.borrowed & 1 ? state_of(arguments[0]) : nullptr;
  for_each_item(result, [&](PyObject* item) {
    State* state = state_of(item);
    if (!state) return views::lend(item, lenders.objects), keep_roots(item, lenders);
    // An object that Python owned before the call depends on nothing, however it was reached.
    if (state->is_owned() && Py_REFCNT(item) > 1) return;
    // A call with no ties may have made it before. A container may hold a new one twice.
    const bool is_fresh = Py_REFCNT(item) == 1 || (item != result && !state->dependents[0]);
    const bool is_new = !state->is_known && is_fresh;
    borrow(*state, is_new, lenders, binding, arguments);
    if (is_new && ties.anchors) drop_anchors(*state, ties.anchors);
    if (!state->is_owned() || state->slot().holder<py::smart_holder>().vptr_is_external_shared_ptr) {
      settle_constancy(*state, is_new, ties, self);
    }
    if (ties.reach == Reach::kAbove && self && !self->is_lent && !state->is_owned() && !is_within(self, state)) {
      move_under(*self, *state);
    }
  });
}

void borrow_all(PyObject* result, const Binding& binding, PyObject* const* arguments) {
  if (binding.ties.borrowed == 1 && binding.ties.reach < Reach::kAbove && !binding.ties.anchors) {
    State *state = state_of(result), *self = state ? state_of(arguments[0]) : nullptr;
    if (self && (state == self || (!self->ended_by && borrow_from_self(*state, *self, binding, arguments)))) return;
  }
  if (result != Py_None) borrow_slowly(result, binding, arguments);
}

void make_constant(PyObject* object) {
  State* state = state_of(object);
  if (state && !state->is_known && !state->is_owned() && Py_REFCNT(object) == 1) state->is_constant = true;
}

void borrow_for_new(const Binding& binding, PyObject* const* arguments) {
  const Lenders lenders(arguments, binding.ties.borrowed);
  if (State* state = state_of(arguments[0])) {
    borrow(*state, true, lenders, binding, arguments);
    if (binding.ties.anchors) drop_anchors(*state, binding.ties.anchors);
  } else {
    for (PyObject* object : lenders.objects) add_owner(arguments[0], object);
  }
}

}  // namespace lifetimes
}  // namespace TREEBIND_NAMESPACE
