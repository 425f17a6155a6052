// Arrays: typed, C-contiguous memory. Fills and copies run on the current stream of the array's device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "treebind_cuda/stream.h"

namespace treebind_cuda {

namespace detail {
struct Storage;
}

/// The type of an array's elements.
/// @treebind strings
enum class DType {
  /// @treebind rename = "bool"
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};

/// The extents of an array. Python sees a tuple, and may give an int.
struct Shape : std::vector<std::int64_t> {
  using std::vector<std::int64_t>::vector;
};

/// Describes one of our arrays or anyone else's, in DLPack's terms.
/// @treebind tensor = "any"
struct ArrayView {
  ArrayView() = default;
  ArrayView(const Array& array);  // NOLINT: implicit, so that an Array goes wherever a view does

  void* data = nullptr;
  std::vector<std::int64_t> shape;
  /// In elements. Empty means C-contiguous.
  std::vector<std::int64_t> strides;
  std::uint8_t dtype_code = 1;
  std::uint8_t dtype_bits = 8;
  /// 1 for the CPU, 2 for CUDA, 3 for pinned host memory.
  std::int32_t device_type = 1;
  /// -1 if unknown.
  std::int32_t device_id = 0;
  bool read_only = false;
  /// Keeps the memory alive.
  std::shared_ptr<void> owner;
  /// On export, the stream that a consumer must wait for.
  std::optional<std::uintptr_t> stream;
  /// What `owner` points to, if the memory is an Array's.
  detail::Storage* storage = nullptr;

  /// The stream on which we will use an imported array.
  static std::uintptr_t consumer_stream(int device_id);
  /// Makes the current stream wait for the producer of an imported array.
  static void wait_for_stream(std::uintptr_t producer);
};

/// A copy in ordinary host memory.
/// @treebind tensor = "numpy"
struct HostCopy : ArrayView {};

/// Memory on a device, or pinned on the host. Views and exports share it, and it is freed with the last of them.
/// @treebind context_manager = {exit = "close"}
class Array {
 public:
  /// @treebind exclude
  Array(std::shared_ptr<detail::Storage> storage, std::size_t offset, Shape shape, DType dtype);

  /// The extent of each axis.
  /// @treebind property
  const Shape& shape() const { return shape_; }
  /// The type of the elements.
  /// @treebind property
  DType dtype() const { return dtype_; }
  /// The number of axes.
  /// @treebind property
  std::size_t ndim() const { return shape_.size(); }
  /// The number of elements.
  /// @treebind property
  std::size_t size() const;
  /// The bytes of one element.
  /// @treebind property
  std::size_t itemsize() const;
  /// The bytes of all elements.
  /// @treebind property
  std::size_t nbytes() const { return size() * itemsize(); }
  /// The index of the array's device, or None for pinned host memory.
  /// @treebind property
  std::optional<int> device() const;
  /// Whether `close` has been called.
  /// @treebind property
  bool closed() const;
  /// Whether the memory is pinned host memory.
  bool is_pinned() const { return !device(); }
  /// The address of the first element. 0 for an array that was allocated empty.
  std::uintptr_t data_ptr() const;

  /// The same bytes as another type. The last axis grows or shrinks to fit.
  Array view(DType dtype) const;
  /// The same elements in another shape. One extent may be -1.
  Array reshape(Shape shape) const;
  /// The rows from `start` up to `stop` (by default, the end) of the first axis.
  Array slice(std::int64_t start, std::optional<std::int64_t> stop = std::nullopt) const;

  /// Sets every element to `value`, which must fit the type.
  void fill(std::int64_t value) const;
  void fill(std::uint64_t value) const;
  void fill(double value) const;
  /// @treebind exclude
  void fill(int value) const { fill(std::int64_t{value}); }
  /// Copies an array of the same shape and type: one on this device, a pinned one, or any in host memory. Ordinary
  /// host memory has been read when the call returns.
  /// @treebind release_gil
  void copy_from(const ArrayView& source) const;
  /// A copy on a device, which may be this one.
  Array to(int device) const;
  /// A copy in the same kind of memory. In C++, copying an Array only makes another view.
  /// @treebind rename = "__copy__"
  Array clone() const { return is_pinned() ? pin_memory() : to(device_); }
  /// A copy in pinned host memory. It is complete once the current stream has caught up.
  Array pin_memory() const;
  /// Waits for the current stream, and returns a copy in host memory.
  /// @treebind release_gil
  HostCopy numpy() const;

  /// Keeps the memory from being reused until the work that `stream` has when it is freed has finished. Only kernels
  /// of other libraries need this: our own operations record their stream.
  void record_stream(const Stream& stream) const;
  /// Lets go of the memory now. Using the array afterwards raises; its views, exports and graphs stay valid.
  void close();

  /// Describes the array to another library. A `consumer` stream waits for the current one; 0 stands for a
  /// consumer with no stream.
  /// @treebind dlpack
  ArrayView export_view(std::optional<std::uintptr_t> consumer) const;

  /// @treebind rename = "__repr__"
  std::string to_string() const;

 private:
  friend struct ArrayView;
  /// Throws if the array is closed.
  std::shared_ptr<detail::Storage> storage() const;

  std::shared_ptr<detail::Storage> storage_;
  std::size_t offset_;
  Shape shape_;
  DType dtype_;
  int device_;
};

/// Allocates an uninitialised array for the current stream of `device`, or in pinned host memory.
Array empty(Shape shape, DType dtype = DType::float32, std::optional<int> device = std::nullopt,
            bool pin_memory = false);

/// Allocates `nbytes` uninitialised bytes, as a uint8 array, for the current stream.
Array alloc(std::int64_t nbytes);

/// Copies a NumPy array, or any other in host memory, to a device.
/// @treebind release_gil
Array from_numpy(const ArrayView& source, std::optional<int> device = std::nullopt);

/// Wraps another library's C-contiguous device array without copying it, and keeps it alive.
Array from_dlpack(const ArrayView& source);

}  // namespace treebind_cuda
