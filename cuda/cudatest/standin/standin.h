// The state of the stand-in driver, shared by its source files.
#pragma once
#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "device.h"

enum Result {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  NOT_READY = 600,
  ALREADY_REGISTERED = 712,
  NOT_REGISTERED = 713,
  LAUNCH_FAILED = 719,
  UNKNOWN = 999,
};

struct Card {
  int64_t used = 0;
  int lost = SUCCESS;  // what every call in its context returns
};

struct Range {
  size_t size;
  Card *card;
};
typedef std::map<char *, Range> Ranges;

struct State {
  std::mutex lock;
  int card_count = 1;
  int64_t card_memory = 1 << 30;
  bool eager = false;
  int version = 13000, capability = 90;
  int64_t lock_limit = 0;  // on pinned bytes; 0 for none
  std::array<Card, 16> cards;
  Ranges allocated, pinned;
  int64_t live = 0;  // allocations, registrations, streams, events and modules

  std::map<std::string, int64_t> calls;
  std::string fault_call;  // empty for any
  int64_t fault_countdown = 0;
  int fault_result = 0;
  bool fault_lasts = false;

  int64_t flip_countdown = 0;
  uint64_t flip_bit = 0;
};

extern State state;
extern thread_local Card *current;

// Counts a call, and returns the error planted for it, if any.
int enter(const char *name, bool needs_context);

#define EXPORT extern "C" __attribute__((visibility("default")))
#define LOCKED std::lock_guard<std::mutex> guard(state.lock)
#define ENTER_(needs_context) \
  LOCKED;                     \
  if (int planted = enter(__func__, needs_context)) return planted
#define ENTER ENTER_(true)
#define ENTER_WITHOUT_CONTEXT ENTER_(false)

// The range that holds all of [p, p + size), or null.
const Range *find(const Ranges &ranges, const void *p, size_t size);

// Returns what to do to the bytes that a copy has written: nothing, or the
// planted flip.
std::function<void()> after_copy(char *written, size_t size);

// Runs everything queued on every stream, as a device-wide sync does.
void finish_all();

typedef std::array<uint64_t, 16> Arguments;
void run_grid(void *kernel, uint3 grid, uint32_t threads, const Arguments &arguments);
