// Growable segments: address space that is mapped and unmapped a page at a time.
#include <algorithm>

#include "core/stream_state.h"
#include "memory/arena.h"

namespace treebind_cuda::detail {
namespace {

// The first reservation of an arena. A process has about 128 TiB of addresses, so it can have some 16,000 of each.
constexpr std::size_t kSmallReservation = 512 * kMiB, kLargeReservation = 8000 * kMiB;

/// Above this size, asking for the free memory costs less than mapping most of it in vain.
constexpr std::size_t kWorthAsking = 1024 * kMiB;

bool is_unused(const Block* block) {
  return block && (block->state == Block::State::free || block->state == Block::State::unmapped);
}

}  // namespace

std::size_t Arena::page_size() const { return (small ? 2 : 20) * kMiB; }

std::pair<char*, char*> Arena::whole_pages(const Block& block) const {
  char* const base = block.segment->data;
  return {base + round_up(block.data - base, page_size()), base + (block.end() - base) / page_size() * page_size()};
}

/// The start of the lowest run of free and unmapped blocks that holds `size` bytes.
Block* Arena::find_room(std::size_t size) const {
  for (Block* gap : unmapped_) {
    Block* start = is_unused(gap->previous) ? gap->previous : gap;
    std::size_t room = 0;
    for (const Block* block = start; is_unused(block) && room < size; block = block->next) room += block->size;
    if (room >= size) return start;
  }
  return nullptr;
}

/// Reservations double, so that few blocks are kept apart by the border between two.
Block* Arena::reserve_segment(std::size_t size) {
  std::size_t reserved = 0;
  for (const Segment& segment : segments_) reserved += segment.size;
  const std::size_t generous = std::max({small ? kSmallReservation : kLargeReservation, 4 * size, reserved});
  for (const std::size_t wanted : {std::min(generous, context_.total_memory), size}) {
    const std::size_t bytes = round_up(wanted, page_size());
    if (void* data = active_backend().reserve_addresses(bytes)) {
      Block* block = add_segment(data, bytes, State::unmapped);
      block->segment->pages.resize(bytes / page_size());
      return block;
    }
  }
  return nullptr;
}

/// Maps the gaps in the first `size` bytes from `start`, and returns the free block that then begins there.
Block* Arena::map_room(Block* start, std::size_t size, std::size_t budget) {
  char* const base = start->segment->data;
  char* const end = base + round_up(start->data + size - base, page_size());
  std::size_t missing = 0;
  for (const Block* block = start; block && block->data < end; block = block->next) {
    if (block->state == State::unmapped) missing += std::min(block->end(), end) - block->data;
  }
  if (missing > budget || (missing >= kWorthAsking && missing > active_backend().memory_info().first)) return nullptr;

  while (start->state != State::free || start->size < size) {
    Block* gap = start->state == State::unmapped ? start : start->next;
    const std::size_t bytes = std::min(gap->end(), end) - gap->data;
    if (!map_pages(*gap->segment, gap->data, gap->data + bytes)) return nullptr;
    account("segment_map", gap->data, static_cast<std::int64_t>(bytes));
    unlist(gap);
    if (gap->size > bytes) list(split(gap, bytes));
    gap->state = State::free;
    start = merge_and_list(gap);
  }
  return start;
}

/// Maps all of a range, or none of it.
bool Arena::map_pages(Segment& segment, char* begin, char* end) {
  Backend& backend = active_backend();
  char* mapped = begin;
  try {
    while (mapped < end && backend.map_page(context_.device, mapped, page_size(),
                                            segment.pages[(mapped - segment.data) / page_size()])) {
      mapped += page_size();
    }
    if (mapped == end) {
      backend.grant_access(context_.device, begin, end - begin);
      for (const int peer : context_.peers) backend.grant_access(peer, begin, end - begin);
      return true;
    }
  } catch (const OutOfMemoryError&) {
    // The page tables did not fit.
  } catch (...) {
    unmap_pages(segment, begin, mapped);
    throw;
  }
  unmap_pages(segment, begin, mapped);
  return false;
}

void Arena::unmap_pages(Segment& segment, char* begin, char* end) {
  for (char* page = begin; page < end; page += page_size()) {
    active_backend().unmap_page(context_.device, page, page_size(), segment.pages[(page - segment.data) / page_size()]);
  }
}

void Arena::unmap_free_block(Block* block) {
  const auto [begin, end] = whole_pages(*block);
  block = take_at(block, begin, end - begin);
  unmap_pages(*block->segment, begin, end);
  account("segment_unmap", begin, begin - end);
  block->state = State::unmapped;
  block = merge_and_list(block);
  if (!block->previous && !block->next) remove_segment(block);
}

void Arena::share_with(int peer) {
  if (kind != SegmentKind::growable) return;
  for (const Segment& segment : segments_) {
    char* run = segment.data;  // where the present run of mapped pages began
    for (const Block* block = segment.first; block; block = block->next) {
      if (block->state == State::unmapped) {
        run = block->end();
      } else if (!block->next || block->next->state == State::unmapped) {
        active_backend().grant_access(peer, run, block->end() - run);
      }
    }
  }
}

}  // namespace treebind_cuda::detail
