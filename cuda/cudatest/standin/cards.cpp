// Cards, contexts and modules, and the controls that tests call.
#include <dlfcn.h>

#include <cstdio>

#include "standin.h"

State state;
thread_local Card *current;

int enter(const char *name, bool needs_context) {
  state.calls[name]++;
  bool matches = state.fault_call.empty() || state.fault_call == name;
  if (state.fault_countdown > 0 && matches && --state.fault_countdown == 0) {
    if (state.fault_lasts && current) {
      finish_all();  // so that nothing of a lost card runs later
      current->lost = state.fault_result;
    }
    return state.fault_result;
  }
  return !needs_context ? SUCCESS : current ? current->lost : INVALID_CONTEXT;
}

std::function<void()> after_copy(char *written, size_t size) {
  if (state.flip_countdown == 0 || --state.flip_countdown > 0) return [] {};
  return [=, bit = state.flip_bit % (8 * size)] { written[bit / 8] ^= 1 << bit % 8; };
}

EXPORT void standin_configure(int cards, int64_t memory, int eager, int version, int capability) {
  LOCKED;
  state.card_count = cards;
  state.card_memory = memory;
  state.eager = eager;
  state.version = version;
  state.capability = capability;
}

EXPORT void standin_limit_locking(int64_t bytes) {
  LOCKED;
  state.lock_limit = bytes;
}

EXPORT void standin_fail(const char *call, int64_t nth, int result, bool lasts) {
  LOCKED;
  state.fault_lasts = lasts;
  state.fault_call = call;
  state.fault_countdown = nth;
  state.fault_result = result;
}

EXPORT void standin_flip(int64_t nth, uint64_t bit) {
  LOCKED;
  state.flip_countdown = nth;
  state.flip_bit = bit;
}

EXPORT bool standin_disarm() {
  LOCKED;
  const bool armed = state.fault_countdown > 0 || state.flip_countdown > 0;
  state.fault_countdown = state.flip_countdown = 0;
  return armed;
}

EXPORT int64_t standin_calls(const char *call) {
  LOCKED;
  return state.calls[call];
}

EXPORT int64_t standin_live() {
  LOCKED;
  return state.live;
}

EXPORT int cuGetErrorName(int result, const char **name) {
  static const std::map<int, const char *> names = {
      {INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE"},
      {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
      {NO_DEVICE, "CUDA_ERROR_NO_DEVICE"},
      {INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE"},
      {INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT"},
      {INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE"},
      {NOT_FOUND, "CUDA_ERROR_NOT_FOUND"},
      {NOT_READY, "CUDA_ERROR_NOT_READY"},
      {LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED"},
      {UNKNOWN, "CUDA_ERROR_UNKNOWN"},
  };
  auto found = names.find(result);
  *name = found == names.end() ? nullptr : found->second;
  return *name ? SUCCESS : INVALID_VALUE;
}

EXPORT int cuInit(unsigned) {
  ENTER_WITHOUT_CONTEXT;
  return state.card_count ? SUCCESS : NO_DEVICE;
}

EXPORT int cuDriverGetVersion(int *version) {
  ENTER_WITHOUT_CONTEXT;
  *version = state.version;
  return SUCCESS;
}

EXPORT int cuDeviceGetCount(int *count) {
  ENTER_WITHOUT_CONTEXT;
  *count = state.card_count;
  return SUCCESS;
}

EXPORT int cuDeviceGet(int *device, int ordinal) {
  ENTER_WITHOUT_CONTEXT;
  *device = ordinal;
  return ordinal < state.card_count ? SUCCESS : INVALID_DEVICE;
}

EXPORT int cuDeviceGetName(char *name, int size, int) {
  ENTER_WITHOUT_CONTEXT;
  snprintf(name, size, "host stand-in");
  return SUCCESS;
}

EXPORT int cuDeviceGetPCIBusId(char *id, int size, int device) {
  ENTER_WITHOUT_CONTEXT;
  snprintf(id, size, "ffff:ff:%02x.0", device);
  return SUCCESS;
}

EXPORT int cuDeviceGetAttribute(int *value, int attribute, int) {
  ENTER_WITHOUT_CONTEXT;
  enum { MULTIPROCESSORS = 16, INTEGRATED = 18, MAJOR = 75, MINOR = 76, GB10 = 121 };
  const std::map<int, int> values = {
      {MULTIPROCESSORS, 2}, {INTEGRATED, state.capability == GB10}, {MAJOR, state.capability / 10}, {MINOR, state.capability % 10}};
  *value = values.count(attribute) ? values.at(attribute) : 0;
  return SUCCESS;
}

EXPORT int cuDevicePrimaryCtxRetain(Card **context, int device) {
  ENTER_WITHOUT_CONTEXT;
  *context = &state.cards.at(device);
  state.live++;
  return SUCCESS;
}

EXPORT int cuDevicePrimaryCtxRelease_v2(int) {
  ENTER_WITHOUT_CONTEXT;
  state.live--;
  return SUCCESS;
}

EXPORT int cuCtxSetCurrent(Card *context) {
  current = context;
  return SUCCESS;
}

// The image is ignored: every kernel is linked into this library.
EXPORT int cuModuleLoadData(void **module, const void *) {
  ENTER;
  Dl_info self;
  dladdr(&state, &self);
  *module = dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  state.live++;
  return SUCCESS;
}

EXPORT int cuModuleUnload(void *) {
  ENTER;
  state.live--;
  return SUCCESS;
}

EXPORT int cuModuleGetFunction(void **kernel, void *module, const char *name) {
  ENTER;
  *kernel = dlsym(module, name);
  return *kernel ? SUCCESS : NOT_FOUND;
}

EXPORT int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *, int, size_t) {
  ENTER;
  *blocks = 1;
  return SUCCESS;
}
