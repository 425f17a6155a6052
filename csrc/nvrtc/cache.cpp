#include "nvrtc/cache.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>
#include <random>
#include <sstream>
#include <unordered_map>

#include "nvrtc/signature.h"
#include "treebind_cuda/kernel.h"

namespace treebind_cuda::detail {
namespace {

namespace fs = std::filesystem;

/// Change it with the layout of an entry. It is part of the key.
constexpr const char* kFormat = "treebind_cuda kernel 1";

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string field(const std::string& text) { return std::to_string(text.size()) + ":" + text; }

bool take_field(std::string_view& rest, std::string& text) {
  const std::size_t colon = rest.find(':');
  if (colon == rest.npos) return false;
  text = rest.substr(colon + 1, std::strtoull(rest.data(), nullptr, 10));
  rest.remove_prefix(colon + 1 + text.size());
  return true;
}

std::string digest(const std::string& text) { return std::to_string(std::hash<std::string>()(text)); }

/// The key cannot see inside the user's own headers.
bool may_read_own_headers(const CompileRequest& request) {
  const auto adds_headers = [](const std::string& option) {
    return option.rfind("-I", 0) == 0 || option.find("-include") != option.npos;
  };
  std::istringstream lines(request.source);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.find_first_not_of(" \t"), word = line.find("include");
    if (word == line.npos || line[start] != '#') continue;
    const std::size_t target = line.find_first_not_of(" \t", word + 7);
    if (target != line.npos && (line[target] != '<' || line[target + 1] == '/')) return true;
  }
  return std::any_of(request.options.begin(), request.options.end(), adds_headers);
}

std::string key_of(const CompileRequest& request) {
  const fs::path headers = fs::path(get_include()) / "treebind_cuda";
  std::string key = field(kFormat) + field(compiler_version()) + field(std::to_string(request.architecture)) +
                    field(digest(read_file(headers / "philox.h") + read_file(headers / "philox_state.h") +
                                 signature_probe(request.name))) +
                    field(request.name) + field(request.source);
  for (const std::string& option : request.options) key += field(option);
  return key;
}

/// Empty if there is nowhere to write, or if the variable is set to nothing.
fs::path cache_folder() {
  if (const char* chosen = std::getenv("TREEBIND_CUDA_CACHE_DIR")) return chosen;
  if (const char* base = std::getenv("XDG_CACHE_HOME"); base && *base) return fs::path(base) / "treebind_cuda";
  if (const char* home = std::getenv("HOME"); home && *home) return fs::path(home) / ".cache" / "treebind_cuda";
  return {};
}

/// An entry holds its whole key, so that a collision of file names is a miss, and ends with a checksum.
std::string entry_of(const std::string& key, const CompiledKernel& kernel) {
  const std::string body = field(key) + field(kernel.symbol) + field(kernel.signature) + field(kernel.image);
  return body + digest(body);
}

std::optional<CompiledKernel> load(const fs::path& file, const std::string& key) {
  const std::string entry = read_file(file);
  std::string_view rest = entry;
  std::string stored_key;
  CompiledKernel kernel;
  for (std::string* text : {&stored_key, &kernel.symbol, &kernel.signature, &kernel.image}) {
    if (!take_field(rest, *text)) return std::nullopt;
  }
  return entry == entry_of(key, kernel) ? std::optional(std::move(kernel)) : std::nullopt;
}

void store(const fs::path& file, const std::string& key, const CompiledKernel& kernel) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  const fs::path draft = file.string() + "." + std::to_string(std::random_device()());
  if (std::ofstream(draft, std::ios::binary) << entry_of(key, kernel) << std::flush) fs::rename(draft, file, ignored);
  fs::remove(draft, ignored);
}

}  // namespace

CompiledKernel compile_or_reuse(const CompileRequest& request, bool& reused) {
  static std::mutex mutex;
  static auto& in_memory = *new std::unordered_map<std::string, CompiledKernel>;
  reused = false;
  if (may_read_own_headers(request)) return compile(request);

  const std::string key = key_of(request);
  std::unique_lock lock(mutex);
  if (const auto found = in_memory.find(key); (reused = found != in_memory.end())) return found->second;
  lock.unlock();

  const fs::path folder = cache_folder(), file = folder / (digest(key) + ".kernel");
  std::optional<CompiledKernel> kernel = folder.empty() ? std::nullopt : load(file, key);
  reused = kernel.has_value();
  if (!reused) {
    kernel = compile(request);
    if (!folder.empty()) store(file, key, *kernel);
  }
  lock.lock();
  return in_memory.emplace(key, std::move(*kernel)).first->second;
}

}  // namespace treebind_cuda::detail
