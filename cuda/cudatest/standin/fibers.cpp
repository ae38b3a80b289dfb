// Runs a kernel's grid on the host, a block at a time.
//
// A fiber runs one thread after another until one stops at a barrier; the next
// thread then gets a fiber of its own. Every other block runs its threads
// backwards, and every other launch its blocks, so that code which relies on
// an order, or lacks a barrier, gives a wrong result.
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdlib>
#include <utility>

#include "standin.h"

uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr size_t STACK_SIZE = 256 << 10;

// A context only starts a fiber. Later switches are jumps, which make no
// system call.
struct Fiber {
  jmp_buf place;
  uint32_t thread;
  ucontext_t *start;
};

jmp_buf scheduler;
Fiber *running;
std::vector<Fiber *> idle, waiting;
uint32_t started, launches;
void *kernel;
Arguments arguments;

// Integers and pointers all travel in 64-bit slots, and spare ones are ignored.
template <size_t... I> void call_kernel(std::index_sequence<I...>) {
  reinterpret_cast<void (*)(decltype(I, uint64_t())...)>(kernel)(arguments[I]...);
}

void suspend() {
  if (!_setjmp(running->place)) _longjmp(scheduler, 1);
}

void work() {
  for (;;) {
    while (started < blockDim.x) {
      uint32_t i = started++;
      running->thread = threadIdx.x = (blockIdx.x + launches) % 2 ? blockDim.x - 1 - i : i;
      call_kernel(std::make_index_sequence<std::tuple_size_v<Arguments>>());
    }
    idle.push_back(running);
    suspend();
  }
}

Fiber *idle_fiber() {
  if (!idle.empty()) {
    Fiber *fiber = idle.back();
    idle.pop_back();
    return fiber;
  }
  Fiber *fiber = new Fiber();
  void *stack = mmap(nullptr, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) abort();
  static ucontext_t start;
  static size_t made;
  getcontext(&start);
  // Stacks that began at the same offset in a page would share cache lines.
  start.uc_stack = {stack, 0, STACK_SIZE - made++ % 256 * 320};
  makecontext(&start, work, 0);
  fiber->start = &start;
  return fiber;
}

void resume(Fiber *fiber) {
  running = fiber;
  threadIdx.x = fiber->thread;
  if (_setjmp(scheduler)) return;
  if (fiber->start) setcontext(std::exchange(fiber->start, nullptr));
  _longjmp(fiber->place, 1);
}

void run_block() {
  for (started = 0; started < blockDim.x;) resume(idle_fiber());
  while (!waiting.empty()) {
    std::vector<Fiber *> released;
    released.swap(waiting);
    for (Fiber *fiber : released) resume(fiber);
  }
}

}  // namespace

void __syncthreads() {
  waiting.push_back(running);
  suspend();
}

void run_grid(void *function, uint3 grid, uint32_t threads, const Arguments &values) {
  kernel = function;
  arguments = values;
  gridDim = grid;
  blockDim = {threads, 1, 1};
  const bool backwards = ++launches / 2 % 2;
  for (uint32_t y = 0; y < grid.y; y++) {
    for (uint32_t x = 0; x < grid.x; x++) {
      blockIdx = {backwards ? grid.x - 1 - x : x, y, 0};
      run_block();
    }
  }
}
