// Loans: the objects that a callback is given, and that Python did not know before.
//
// Nothing says where a lent object lies until the callback changes a container. That container then *claims* those that
// it has, and they become its elements for the rest of the loan.
#include <algorithm>
#include <unordered_map>

#include "calling_back.h"
#include "shared_memory.h"
#include "state.h"

namespace TREEBIND_NAMESPACE {
namespace lifetimes {
namespace {

struct Lent {
  const Loan* loan;
  State* state;
  // The first argument of the call that led to the callback. It may only be compared.
  const void* lender;
};

// Those of all threads. The GIL guards it.
std::vector<Lent>& all_lent() {
  static auto* all = new std::vector<Lent>;
  return *all;
}

// Notes the items that a loop of the running call has yet to reach, if they are in a vector of `holder`.
void watch_rest(threads::Running& call, const State& holder, const char* by) {
  const State* whole = &holder;
  while (whole->self != call.object && whole->is_part && whole->parent.lender) whole = whole->parent.lender;
  // Only the call's own object is sure to last as long as the call.
  if (call.vector || whole->self != call.object) return;
  for (const auto [address, size] : call.passed) {
    const Route place = place_in_vector(address, size, holder);
    if (place.vector_at < 0) continue;
    call.vector = holder.address() + place.vector_at;
    call.rest = address + size, call.rest_end = VectorWords(call.vector).end, call.item_size = size;
    call.changed_by = by;
    return;
  }
}

}  // namespace

void note_passed(const void* object, std::size_t size) {
  threads::Running* const call = object ? threads::running() : nullptr;
  if (!call) return;
  const auto address = reinterpret_cast<std::uintptr_t>(object);
  if (call->vector && size == call->item_size) {
    const VectorWords now(call->vector);
    const bool is_rest = call->rest <= address && address < call->rest_end && (address - call->rest) % size == 0;
    if (is_rest && !now.has(address - now.begin, size)) {
      raise_gone(std::string("the next item is gone: a callback changed its container by ") + call->changed_by);
    }
    if (!is_rest) call->vector = nullptr;
  }
  std::copy_backward(std::begin(call->passed), std::end(call->passed) - 1, std::end(call->passed));
  call->passed[0] = {address, size};
}

void claim_lent(State& holder, const Binding& binding, bool removes) {
  threads::Running* const call = threads::running();
  if (call && call->passed[0].address) watch_rest(*call, holder, binding.name);
  for (const Lent& lent : all_lent()) {
    State& state = *lent.state;
    if (!state.is_lent || state.parent.lender || !state.address() || is_within(&holder, &state)) continue;
    const Route place = place_in_vector(reinterpret_cast<std::uintptr_t>(state.address()), size_of(state), holder);
    const bool is_node = removes && holder.lends_nodes && lent.lender == holder.self;
    if (place.vector_at < 0 && !is_node) continue;
    make_element(state, holder, place.vector_at < 0 ? Storage::kRemovable : Storage::kMovable);
    delete std::exchange(state.route, new Route(place));
  }
}

TREEBIND_NOINLINE void Loan::add(std::initializer_list<Handle> arguments, const char* borrower) {
  borrower_ = borrower;
  for (const Handle argument : arguments) {
    for_each_item(argument, [&](PyObject* item) {
      State* state = state_of(item);
      if (!state || state->is_known || state->is_owned() || Py_REFCNT(item) > 1) return;
      const threads::Running* call = threads::running();
      all_lent().push_back({this, state, call ? call->object : nullptr});
      Py_INCREF(item);
      state->is_known = state->is_lent = has_lent_ = true;
    });
  }
}

TREEBIND_NOINLINE void Loan::take_back() {
  const py::error_scope pending;
  std::vector<Lent>& all = all_lent();
  // Ending one may run Python code, which may open and close other loans.
  for (;;) {
    const auto own = std::find_if(all.rbegin(), all.rend(), [&](const Lent& each) { return each.loan == this; });
    if (own == all.rend()) return;
    State& state = *own->state;
    const Object object = Object::steal(state.self);
    all.erase(own.base() - 1);
    if (state.is_lent) views::end_loan(object);
    if (!state.is_lent || state.ended_by || Py_REFCNT(state.self) == 1) continue;
    static auto* texts = new std::unordered_map<const char*, std::string>;
    std::string& text = (*texts)[borrower_];
    if (text.empty()) text = std::string("the return of ") + borrower_ + ", to which it was only lent";
    end_view(state, text.c_str());
  }
}

}  // namespace lifetimes
}  // namespace TREEBIND_NAMESPACE
