// Device memory, which is host memory here, and the record of what is pinned.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "standin.h"

namespace {

const size_t PAGE = sysconf(_SC_PAGESIZE);

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

// An allocation ends just before a page that faults.
size_t padding(size_t size) { return round_up(size, PAGE) - round_up(size, 16); }

void unmap(char *p, size_t size) { munmap(p - padding(size), round_up(size, PAGE) + PAGE); }

}  // namespace

EXPORT void standin_restore() {
  LOCKED;
  for (auto &[p, range] : state.allocated) unmap(p, range.size);
  state.allocated.clear();
  state.pinned.clear();
  state.cards.fill({});
}

const Range *find(const Ranges &ranges, const void *p, size_t size) {
  auto after = ranges.upper_bound((char *)p);
  if (after == ranges.begin()) return nullptr;
  auto &[start, range] = *--after;
  return (char *)p + size <= start + range.size ? &range : nullptr;
}

EXPORT int cuMemGetInfo_v2(size_t *free, size_t *total) {
  ENTER;
  *total = state.card_memory;
  *free = state.card_memory - current->used;
  return SUCCESS;
}

EXPORT int cuMemAlloc_v2(char **p, size_t size) {
  ENTER;
  if (size == 0) return INVALID_VALUE;
  if (size > size_t(state.card_memory - current->used)) return OUT_OF_MEMORY;
  size_t pages = round_up(size, PAGE);
  char *base = (char *)mmap(nullptr, pages + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) return OUT_OF_MEMORY;
  memset(base, 0xa5, pages);
  mprotect(base + pages, PAGE, PROT_NONE);
  *p = base + padding(size);
  state.allocated[*p] = {size, current};
  current->used += size;
  state.live++;
  return SUCCESS;
}

EXPORT int cuMemFree_v2(char *p) {
  ENTER;
  auto found = state.allocated.find(p);
  if (found == state.allocated.end()) return INVALID_VALUE;
  finish_all();
  auto [size, card] = found->second;
  unmap(p, size);
  card->used -= size;
  state.allocated.erase(found);
  state.live--;
  return SUCCESS;
}

EXPORT int cuMemHostRegister_v2(char *p, size_t size, unsigned) {
  ENTER;
  if (size == 0) return INVALID_VALUE;
  auto next = state.pinned.lower_bound(p);
  if (find(state.pinned, p, 1) || (next != state.pinned.end() && next->first < p + size)) return ALREADY_REGISTERED;
  int64_t locked = size;
  for (auto &other : state.pinned) locked += other.second.size;
  if (state.lock_limit && locked > state.lock_limit) return OUT_OF_MEMORY;
  state.pinned[p] = {size, nullptr};
  state.live++;
  return SUCCESS;
}

EXPORT int cuMemHostUnregister(char *p) {
  ENTER;
  if (!state.pinned.count(p)) return NOT_REGISTERED;
  finish_all();
  state.pinned.erase(p);
  state.live--;
  return SUCCESS;
}

EXPORT int cuPointerGetAttributes(unsigned count, const int *attributes, void **results, char *p) {
  ENTER;
  enum { MEMORY_TYPE = 2, DEVICE_POINTER = 3, HOST = 1 };
  const bool pinned = find(state.pinned, p, 1);
  for (unsigned i = 0; i < count; i++) {
    if (attributes[i] == MEMORY_TYPE) *(unsigned *)results[i] = pinned ? HOST : 0;
    else if (attributes[i] == DEVICE_POINTER) *(char **)results[i] = pinned ? p : nullptr;
    else return INVALID_VALUE;
  }
  return SUCCESS;
}
