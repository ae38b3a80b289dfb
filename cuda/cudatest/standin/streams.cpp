// Streams and events. Queued work runs as late as the rules allow: when the
// host, or work that is running, waits for it. That exposes a missing wait for
// a producer. In eager mode a high-priority stream runs as early as they
// allow, which exposes a buffer reused before its consumer has finished.
#include <algorithm>
#include <chrono>
#include <cstring>

#include "standin.h"

namespace {

struct Queue {
  Card *card;
  bool high_priority;
  std::deque<std::function<void()>> work;
  uint64_t queued = 0, done = 0;

  void run_until(uint64_t position) {
    while (done < position) {
      auto next = std::move(work.front());
      work.pop_front();
      done++;
      next();
    }
  }

  int push(std::function<void()> next) {
    if (card != current) return INVALID_HANDLE;
    work.push_back(std::move(next));
    queued++;
    if (state.eager && high_priority) run_until(queued);
    return SUCCESS;
  }
};

typedef std::shared_ptr<Queue> Stream;
typedef std::chrono::steady_clock Clock;

// One recording of an event.
struct Mark {
  Stream stream;
  uint64_t position;
  Clock::time_point time;

  void reach() const { stream->run_until(position); }
  bool reached() const { return stream->done >= position; }
};

struct Event {
  bool timed;
  std::shared_ptr<Mark> mark;
};

std::vector<Stream> streams;

bool on_card(const void *p, size_t size) {
  const Range *range = find(state.allocated, p, size);
  return range && range->card == current;
}

}  // namespace

void finish_all() {
  for (Stream &s : streams) s->run_until(s->queued);
}

EXPORT int cuStreamCreateWithPriority(Stream **stream, unsigned, int priority) {
  ENTER;
  streams.push_back(std::make_shared<Queue>(Queue{current, priority < 0}));
  *stream = new Stream(streams.back());
  state.live++;
  return SUCCESS;
}

EXPORT int cuStreamDestroy_v2(Stream *stream) {
  ENTER;
  (*stream)->run_until((*stream)->queued);
  streams.erase(std::find(streams.begin(), streams.end(), *stream));
  delete stream;
  state.live--;
  return SUCCESS;
}

EXPORT int cuStreamSynchronize(Stream *stream) {
  ENTER;
  (*stream)->run_until((*stream)->queued);
  return SUCCESS;
}

EXPORT int cuStreamWaitEvent(Stream *stream, Event *event, unsigned) {
  ENTER;
  return event->mark ? (*stream)->push([mark = event->mark] { mark->reach(); }) : SUCCESS;
}

// The binding ends the parameters with a null, which tells their number.
EXPORT int cuLaunchKernel(void *kernel, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned, unsigned,
                          unsigned, Stream *stream, uint64_t **parameters, void **) {
  ENTER;
  if (!x || x >> 31 || !y || y > 65535 || z != 1 || !threads || threads > 1024) return INVALID_VALUE;
  Arguments arguments{};
  for (size_t i = 0; parameters[i]; i++) arguments.at(i) = *parameters[i];
  return (*stream)->push([=] { run_grid(kernel, {x, y, z}, threads, arguments); });
}

EXPORT int cuMemcpyHtoDAsync_v2(char *dst, const char *src, size_t size, Stream *stream) {
  ENTER;
  if (!on_card(dst, size)) return INVALID_VALUE;
  const auto spoil = after_copy(dst, size);
  if (find(state.pinned, src, size)) return (*stream)->push([=] { memcpy(dst, src, size), spoil(); });
  return (*stream)->push([=, staged = std::string(src, size)] { staged.copy(dst, size), spoil(); });
}

EXPORT int cuMemcpyDtoHAsync_v2(char *dst, const char *src, size_t size, Stream *stream) {
  ENTER;
  if (!on_card(src, size)) return INVALID_VALUE;
  int result = (*stream)->push([=, spoil = after_copy(dst, size)] { memcpy(dst, src, size), spoil(); });
  if (!find(state.pinned, dst, size)) (*stream)->run_until((*stream)->queued);
  return result;
}

EXPORT int cuMemsetD32Async(uint32_t *dst, uint32_t value, size_t words, Stream *stream) {
  ENTER;
  if (!on_card(dst, 4 * words)) return INVALID_VALUE;
  return (*stream)->push([=] { std::fill_n(dst, words, value); });
}

EXPORT int cuEventCreate(Event **event, unsigned flags) {
  ENTER;
  enum { DISABLE_TIMING = 2 };
  *event = new Event{!(flags & DISABLE_TIMING)};
  state.live++;
  return SUCCESS;
}

EXPORT int cuEventDestroy_v2(Event *event) {
  ENTER;
  delete event;
  state.live--;
  return SUCCESS;
}

// An event on an idle stream is reached at once, as on a card.
EXPORT int cuEventRecord(Event *event, Stream *stream) {
  ENTER;
  Queue &queue = **stream;
  const bool idle = queue.work.empty();
  auto mark = event->mark = std::make_shared<Mark>(Mark{*stream, queue.queued + 1});
  int result = queue.push([mark] { mark->time = Clock::now(); });
  if (idle) queue.run_until(queue.queued);
  return result;
}

// A query lets the work run, as time would, but answers as of before.
EXPORT int cuEventQuery(Event *event) {
  ENTER;
  if (!event->mark || event->mark->reached()) return SUCCESS;
  event->mark->reach();
  return NOT_READY;
}

EXPORT int cuEventSynchronize(Event *event) {
  ENTER;
  if (event->mark) event->mark->reach();
  return SUCCESS;
}

EXPORT int cuEventElapsedTime(float *ms, Event *start, Event *end) {
  ENTER;
  if (!start->timed || !end->timed || !start->mark || !end->mark) return INVALID_HANDLE;
  if (!start->mark->reached() || !end->mark->reached()) return NOT_READY;
  *ms = std::chrono::duration<float, std::milli>(end->mark->time - start->mark->time).count();
  return SUCCESS;
}
