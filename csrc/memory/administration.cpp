// The set of allocators, with their settings, limits and statistics.
#include <algorithm>
#include <cstdlib>

#include "core/interpreter.h"
#include "memory/allocator.h"

namespace treebind_cuda::detail {
namespace {

/// The share of the limit above which COMMIT_ADAPTIVE commits.
constexpr double kPressure = 0.75;

Settings settings_from_environment() {
  const char* text = std::getenv("TREEBIND_CUDA_ALLOC_CONF");
  try {
    return Settings::parse(text ? text : "");
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("TREEBIND_CUDA_ALLOC_CONF: ") + error.what());
  }
}

struct Registry {
  std::mutex mutex;
  std::optional<Settings> chosen;
  std::size_t history_limit = 0;
  std::vector<std::atomic<Allocator*>> allocators{static_cast<std::size_t>(active_backend().device_count()) + 1};

  const Settings& settings() {
    if (!chosen) chosen = settings_from_environment();
    return *chosen;
  }
};

Registry& registry() {
  active_backend();  // a forked child must not go on
  static auto& instance = *new Registry;
  return instance;
}

std::atomic<bool> records_stacks{false};

}  // namespace

Allocator::Allocator(int device) : context_{device, {}, {}, {}, kUnlimited, {}} {
  if (device == kPinned) return;
  const DeviceProperties properties = active_backend().properties(device);
  context_.total_memory = properties.total_memory;
  can_grow_ = properties.supports_virtual_memory;
}

Allocator& Allocator::of(int device) {
  Registry& all = registry();
  std::atomic<Allocator*>& slot = all.allocators[device - kPinned];
  if (Allocator* allocator = slot.load(std::memory_order_acquire)) return *allocator;
  const Lock lock(all.mutex);
  if (!slot) {
    std::unique_ptr<Allocator> allocator(new Allocator(device));
    allocator->configure(all.settings());
    if (device != kPinned) allocator->context_.ledger.history_limit = all.history_limit;
    slot = allocator.release();
  }
  return *slot;
}

std::vector<Allocator*> Allocator::existing() {
  std::vector<Allocator*> allocators;
  for (Allocator* allocator : registry().allocators) {
    if (allocator) allocators.push_back(allocator);
  }
  return allocators;
}

void Allocator::configure(const Settings& settings) {
  const Lock lock(mutex_);
  context_.settings = settings;
  context_.ledger.statistics.max_split_size = static_cast<std::int64_t>(settings.max_split_size);
  if (settings.memory_fraction && device() != kPinned) {
    limit_ = static_cast<std::size_t>(*settings.memory_fraction * static_cast<double>(total_memory()));
  }
}

void Allocator::configure_all(const Settings& settings) {
  const Lock lock(registry().mutex);
  registry().chosen = settings;
  for (Allocator* allocator : existing()) allocator->configure(settings);
}

Settings Allocator::settings() {
  const Lock lock(registry().mutex);
  return registry().settings();
}

void Allocator::record_all(std::size_t history_limit, bool stacks) {
  const Lock lock(registry().mutex);
  registry().history_limit = history_limit;
  records_stacks = stacks && history_limit != 0 && interpreter.stack;
  for (Allocator* allocator : existing()) {
    if (allocator->device() == kPinned) continue;
    const Lock allocator_lock(allocator->mutex_);
    allocator->context_.ledger.history = {};
    allocator->context_.ledger.history_limit = history_limit;
  }
}

Stack Allocator::current_stack(bool may_lock) {
  if (!records_stacks.load(std::memory_order_relaxed)) return nullptr;
  return std::make_shared<std::vector<Frame>>(interpreter.stack(may_lock));
}

void Allocator::share_with(int peer) {
  const Lock lock(mutex_);
  if (std::count(context_.peers.begin(), context_.peers.end(), peer)) return;
  for (auto& [key, arena] : arenas_) arena.share_with(peer);
  context_.peers.push_back(peer);
}

void Allocator::set_limit(std::size_t bytes) {
  const Lock lock(mutex_);
  limit_ = bytes;
}

std::size_t Allocator::limit() {
  const Lock lock(mutex_);
  return limit_;
}

bool Allocator::is_under_pressure() {
  const Lock lock(mutex_);
  return static_cast<double>(context_.ledger.statistics.active_bytes.all.current) >=
         kPressure * static_cast<double>(std::min(limit_, total_memory()));
}

Statistics Allocator::statistics() {
  const Lock lock(mutex_);
  return context_.ledger.statistics;
}

void Allocator::reset_peaks() {
  const Lock lock(mutex_);
  context_.ledger.statistics.reset_peaks();
}

void Allocator::reset_totals() {
  const Lock lock(mutex_);
  context_.ledger.statistics.reset_totals();
}

}  // namespace treebind_cuda::detail
