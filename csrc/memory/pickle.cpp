// Writes a snapshot in pickle protocol 4, with only the opcodes that PyTorch's viewer reads, and with no Python.
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <unordered_map>

#include "treebind_cuda/history.h"

namespace treebind_cuda {
namespace {

class Pickler {
 public:
  std::string dump(const Snapshot& snapshot) {
    bytes_ = "\x80\x04";
    write(snapshot);
    return std::move(bytes_ += '.');
  }

 private:
  void little_endian(std::uint64_t value, int size) {
    for (int byte = 0; byte < size; ++byte) bytes_ += static_cast<char>(value >> (8 * byte));
  }

  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  void write(Integer number) {
    const auto value = static_cast<std::int64_t>(number);
    const bool narrow = value == static_cast<std::int32_t>(value);
    bytes_ += narrow ? "J" : "\x8a\x08";
    little_endian(value, narrow ? 4 : 8);
  }

  void write(bool flag) { bytes_ += flag ? '\x88' : '\x89'; }

  void write(double number) {
    std::uint64_t bits;
    std::memcpy(&bits, &number, sizeof bits);
    bytes_ += 'G';
    little_endian(__builtin_bswap64(bits), 8);
  }

  /// Keys and file names repeat, so each text is written once and then referred to.
  void write(const std::string& text) {
    const auto [entry, is_new] = memo_.try_emplace(text, memo_.size());
    if (is_new) {
      bytes_ += 'X';
      little_endian(text.size(), 4);
      bytes_ += text + '\x94';
    } else {
      const bool narrow = entry->second < 256;
      bytes_ += narrow ? 'h' : 'j';
      little_endian(entry->second, narrow ? 1 : 4);
    }
  }

  void write(const std::pair<std::uint64_t, std::uint64_t>& pair) {
    write(pair.first);
    write(pair.second);
    bytes_ += '\x86';
  }

  template <class Item>
  void write(const std::vector<Item>& items) {
    bytes_ += "](";
    for (const Item& item : items) write(item);
    bytes_ += 'e';
  }

  template <class Value, class... Rest>
  void write_fields(const char* key, const Value& value, const Rest&... rest) {
    write(std::string(key));
    write(value);
    if constexpr (sizeof...(rest) != 0) write_fields(rest...);
  }

  template <class... KeysAndValues>
  void write_dict(const KeysAndValues&... fields) {
    bytes_ += "}(";
    write_fields(fields...);
    bytes_ += 'u';
  }

#define FIELD(name) #name, item.name
  void write(const Frame& item) { write_dict(FIELD(name), FIELD(filename), FIELD(line)); }

  void write(const BlockInfo& item) {
    write_dict(FIELD(address), FIELD(size), FIELD(requested_size), FIELD(state), FIELD(frames));
  }

  void write(const SegmentInfo& item) {
    write_dict(FIELD(device), FIELD(address), FIELD(total_size), FIELD(allocated_size), FIELD(active_size),
               FIELD(requested_size), FIELD(stream), FIELD(segment_type), FIELD(segment_pool_id), FIELD(is_expandable),
               FIELD(frames), FIELD(blocks));
  }

  void write(const TraceEntry& item) {
    write_dict(FIELD(action), FIELD(addr), FIELD(size), FIELD(stream), FIELD(time_us), FIELD(device_free),
               FIELD(compile_context), FIELD(user_metadata), FIELD(frames));
  }

  void write(const AllocatorSettings& item) {
    write_dict(FIELD(expandable_segments), FIELD(caching), FIELD(max_split_size), FIELD(garbage_collection_threshold));
  }

  void write(const Snapshot& item) {
    write_dict(FIELD(segments), FIELD(device_traces), FIELD(allocator_settings), FIELD(external_annotations));
  }
#undef FIELD

  std::string bytes_;
  std::unordered_map<std::string, std::size_t> memo_;
};

}  // namespace

void dump_snapshot(const std::filesystem::path& path) {
  const std::string bytes = Pickler().dump(memory_snapshot());
  // A failed write must not destroy an earlier snapshot.
  static std::atomic<int> dumps{0};
  const std::string draft = path.string() + "." + std::to_string(getpid()) + "-" + std::to_string(++dumps) + ".part";
  std::ofstream file(draft, std::ios::binary);
  file << bytes;
  file.close();
  if (!file || std::rename(draft.c_str(), path.c_str()) != 0) {
    const std::error_code cause(errno, std::generic_category());
    std::remove(draft.c_str());
    throw std::system_error(cause, "cannot write the snapshot to '" + path.string() + "'");
  }
}

}  // namespace treebind_cuda
