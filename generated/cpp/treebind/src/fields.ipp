// The buffers that structs point to are known by address, so a copy of a struct, or a pointer that the library has
// moved along, is checked like the original. The GIL guards both tables.
#include "treebind/fields.h"

#include <unistd.h>

#include <map>
#include <optional>

namespace TREEBIND_NAMESPACE {
namespace fields {
namespace {

// No system has smaller pages.
constexpr std::uintptr_t kPage = 4096;

using Buffers = std::multimap<std::uintptr_t, std::size_t>;

struct Tables {
  Buffers buffers;
  std::size_t largest = 0;
  // Null pointer fields, with the length that Python left beside each. One that the library left may mean anything.
  std::map<const void*, std::size_t> unbacked;
};

Tables& tables() {
  static auto* only = new Tables;
  return *only;
}

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// The bytes from `data` to the end of a buffer that it lies in. Slices may overlap: any with `enough` will do.
std::optional<std::size_t> room_at(const void* data, std::size_t enough) {
  const Tables& all = tables();
  std::optional<std::size_t> room;
  for (auto at = all.buffers.upper_bound(address_of(data)); at != all.buffers.begin() && !(room >= enough);) {
    const std::size_t offset = address_of(data) - (--at)->first;
    if (offset > all.largest) break;
    if (offset <= at->second) room = (std::max)(room.value_or(0), at->second - offset);
  }
  return room;
}

std::size_t bytes_in(const Span& span) { return (Count{span.count} * Count{span.item_size}).value; }

[[noreturn]] void raise_beyond(const Span& span, std::size_t room, const char* name) {
  PyErr_Format(PyExc_ValueError, "%s has %zu items, but its length is %zd", name, room / span.item_size,
               static_cast<Py_ssize_t>(span.count));
  throw_python_error();
}

// Has the kernel read a byte, which gives an error where this process would crash.
class Probe {
 public:
  explicit Probe(const char* name) : name_(name) {
    if (pipe(ends_) != 0) PyErr_SetFromErrno(PyExc_OSError), throw_python_error();
  }
  Probe(const Probe&) = delete;
  ~Probe() { close(ends_[0]), close(ends_[1]); }

  void require(std::uintptr_t address) const {
    char byte;
    if (write(ends_[1], reinterpret_cast<const void*>(address), 1) == 1 && read(ends_[0], &byte, 1) == 1) return;
    raise(PyExc_ValueError, name_ + std::string(" reaches memory that is not there: its length is wrong, "
                                                "or another member of its union is in use"));
  }

 private:
  const char* name_;
  int ends_[2];
};

}  // namespace

void hold(PyObject* source, const void* data, std::size_t bytes) {
  struct Entry {
    Buffers::iterator place;
    ~Entry() { tables().buffers.erase(place); }
  };
  tables().largest = (std::max)(tables().largest, bytes);
  lifetimes::add_stand_in(source, boxed(new Entry{tables().buffers.emplace(address_of(data), bytes)}));
}

void* copy_for(PyObject* source, const void* data, std::size_t bytes) {
  const Object copy =
      checked(PyByteArray_FromStringAndSize(static_cast<const char*>(data), static_cast<Py_ssize_t>(bytes)));
  lifetimes::add_stand_in(source, copy);
  return PyByteArray_AS_STRING(copy.ptr());
}

void note_length(const Span& span) {
  if (span.data || !span.count) return void(tables().unbacked.erase(span.field));
  tables().unbacked[span.field] = span.count;
}

void require_backed(const Span& span, const char* name) {
  if (!span.count) return;
  if (!span.data) {
    const auto found = tables().unbacked.find(span.field);
    if (found != tables().unbacked.end() && found->second == span.count) raise_beyond(span, 0, name);
  } else if (const auto room = room_at(span.data, bytes_in(span)); room && *room < bytes_in(span)) {
    raise_beyond(span, *room, name);
  }
}

void require_readable(const Span& span, const char* name) {
  const std::size_t bytes = bytes_in(span);
  if (!span.data || !bytes) return;
  if (const auto room = room_at(span.data, bytes)) return *room < bytes ? raise_beyond(span, *room, name) : void();
  const Probe probe(name);
  const std::uintptr_t first = address_of(span.data);
  probe.require(first + (std::min)(bytes - 1, UINTPTR_MAX - first));
  for (std::uintptr_t at = first; at - first < bytes; at += kPage - at % kPage) probe.require(at);
}

void require_text(const void* text, const char* name) {
  if (!text) return;
  const Probe probe(name);
  for (std::uintptr_t at = address_of(text);; at += kPage - at % kPage) {
    probe.require(at);
    if (std::memchr(reinterpret_cast<const void*>(at), 0, kPage - at % kPage)) return;
  }
}

std::size_t bytes_held(const void* data, const char* name) {
  if (const auto room = room_at(data, SIZE_MAX)) return *room;
  PyErr_Format(PyExc_BufferError,
               "nothing says how long %s is: give its length in a rule, as `contract.return.extent = LENGTH`", name);
  throw_python_error();
}

}  // namespace fields
}  // namespace TREEBIND_NAMESPACE
