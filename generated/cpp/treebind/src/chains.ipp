// The nodes of a linked list, which a call that frees the list frees too.
#include <cstring>
#include <unordered_set>

#include "peeking.h"
#include "state.h"

namespace TREEBIND_NAMESPACE {
namespace lifetimes {

// Null if it cannot be read: a call that frees only one node may be given one whose link dangles.
static const char* link_at(const char* address) {
  const char* next = nullptr;
  const Peek outcome = peek(address, &next, sizeof next);
  if (outcome == Peek::kUnsupported) std::memcpy(&next, address, sizeof next);
  return outcome == Peek::kUnreadable ? nullptr : next;
}

std::vector<Object> nodes_after(const State& head, std::size_t link) {
  std::vector<Object> found;
  std::unordered_set<const char*> seen{head.address()};
  for (const char* node = head.address(); (node = link_at(node + link)) && seen.insert(node).second;) {
    instances::for_each_at(node, [&](PyObject* object) {
      const State* state = state_of(object);
      if (state && state->info == head.info && !state->is_part) found.push_back(Object::borrow(object));
    });
  }
  return found;
}

}  // namespace lifetimes
}  // namespace TREEBIND_NAMESPACE
