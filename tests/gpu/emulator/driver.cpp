// A stand-in for libcuda, whose "cubins" are the shared objects that `nvcc.py` makes.
// All work happens at once, in the calling thread. What is not here returns "not supported".
#include <cuda.h>
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "fibers.h"

#define REQUIRE(condition, error) if (!(condition)) return CUDA_ERROR_##error
// As in the real driver, a context belongs to a thread, and is lost in a forked child.
#define IN_CONTEXT                                         \
    REQUIRE(state == STARTED, NOT_INITIALIZED);            \
    REQUIRE(pushed_contexts > 0, INVALID_CONTEXT);         \
    const std::lock_guard<std::mutex> held(lock)

struct CUevent_st { std::chrono::steady_clock::time_point time; };

namespace {

long setting(const char *name, long usual) { return getenv(name) ? atol(getenv(name)) : usual; }

}  // namespace

// What tests read and set, through `controls.py`.
struct Controls {
    long launches, waits, pinned_copies, used_bytes;
    long total_bytes = setting("EMULATED_BYTES", 4L << 30);
    long multiprocessors = setting("EMULATED_MULTIPROCESSORS", 2);
    long capability = setting("EMULATED_CAPABILITY", 90);
    long is_idle = setting("EMULATED_IDLE", 0);  // it loads any module, and runs no kernel
    long owner_of_pointers;                      // the device that it says all memory is on
};
Controls emulated_controls;

namespace {

Controls &controls = emulated_controls;
const size_t PAGE = sysconf(_SC_PAGESIZE);

enum { NEW, STARTED, FORKED } state;
thread_local int pushed_contexts;
std::mutex lock;
std::map<CUdeviceptr, size_t> allocations;
std::map<const void *, size_t> pinned;

size_t round_up(size_t count, size_t multiple) { return (count + multiple - 1) / multiple * multiple; }

bool is_allocated(CUdeviceptr start, size_t bytes) {
    auto found = allocations.upper_bound(start);
    return found != allocations.begin() && (--found, start + bytes <= found->first + found->second);
}

// As for real devices, an empty list hides it.
bool is_visible() {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return !visible || *visible == '0';
}

}  // namespace

CUresult cuInit(unsigned) {
    REQUIRE(is_visible(), NO_DEVICE);
    REQUIRE(state != FORKED, NOT_INITIALIZED);
    if (state == NEW) pthread_atfork(nullptr, nullptr, [] { state = FORKED; });
    return state = STARTED, CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error == CUDA_ERROR_NOT_SUPPORTED ? "not supported by the emulated driver"
          : error == CUDA_ERROR_NO_DEVICE     ? "no CUDA-capable device is detected"
          : error == CUDA_ERROR_LAUNCH_FAILED ? "the threads of a block are deadlocked"
                                              : "refused by the emulated driver";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int index) { return *device = 0, index ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int room, CUdevice) { return strncpy(name, "emulated on the CPU", room), CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) { return *bytes = controls.total_bytes, CUDA_SUCCESS; }

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice) {
    return *major = controls.capability / 10, *minor = controls.capability % 10, CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice) {
    const std::map<int, long> known{
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, controls.multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, controls.capability / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, controls.capability % 10},
    };
    REQUIRE(known.count(attribute), NOT_SUPPORTED);
    return *value = known.at(attribute), CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice) { return *context = (CUcontext)&state, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxDetach(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { return pushed_contexts++, CUDA_SUCCESS; }
CUresult cuCtxGetDevice(CUdevice *device) { IN_CONTEXT; return *device = 0, CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { IN_CONTEXT; return controls.waits++, CUDA_SUCCESS; }

CUresult cuCtxPopCurrent(CUcontext *context) {
    IN_CONTEXT;
    if (context) *context = (CUcontext)&state;
    return pushed_contexts--, CUDA_SUCCESS;
}

// Memory ends, to within 16 bytes, at a page that faults. All but the middle of a huge block starts as NaN.
CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
    IN_CONTEXT;
    REQUIRE(bytes, INVALID_VALUE);
    REQUIRE(bytes <= size_t(controls.total_bytes - controls.used_bytes), OUT_OF_MEMORY);
    const size_t span = round_up(bytes, PAGE), poisoned = controls.is_idle ? 0 : std::min<size_t>(span, 16 << 20);
    char *mapped = (char *)mmap(nullptr, span + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(mapped != MAP_FAILED, OUT_OF_MEMORY);
    memset(mapped, 0xFF, poisoned), memset(mapped + span - poisoned, 0xFF, poisoned);
    mprotect(mapped + span, PAGE, PROT_NONE);
    *pointer = (CUdeviceptr)(mapped + span - round_up(bytes, 16));
    allocations[*pointer] = bytes, controls.used_bytes += bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
    IN_CONTEXT;
    REQUIRE(allocations.count(pointer), INVALID_VALUE);
    munmap((void *)(pointer / PAGE * PAGE), round_up(allocations[pointer], PAGE) + PAGE);
    controls.used_bytes -= allocations[pointer], controls.waits++;
    allocations.erase(pointer);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
    IN_CONTEXT;
    REQUIRE(is_allocated(to, bytes), INVALID_VALUE);
    return memcpy((void *)to, from, bytes), controls.waits++, CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
    IN_CONTEXT;
    REQUIRE(is_allocated(from, bytes), INVALID_VALUE);
    return memcpy(to, (void *)from, bytes), controls.waits++, CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned) {
    IN_CONTEXT;
    return pinned[*pointer = malloc(bytes)] = bytes, CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream) {
    IN_CONTEXT;
    REQUIRE(is_allocated(to, bytes) && pinned.count(from) && bytes <= pinned[from], INVALID_VALUE);
    return memcpy((void *)to, from, bytes), controls.pinned_copies++, CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream) {
    IN_CONTEXT;
    REQUIRE(is_allocated(from, bytes) && pinned.count(to) && bytes <= pinned[to], INVALID_VALUE);
    return memcpy(to, (void *)from, bytes), controls.pinned_copies++, CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr pointer) {
    IN_CONTEXT;
    const std::map<int, long> known{
        {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_MEMORYTYPE_DEVICE},
        {CU_POINTER_ATTRIBUTE_IS_MANAGED, 0},
        {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, controls.owner_of_pointers},
    };
    REQUIRE(is_allocated(pointer, 1) && known.count(attribute), INVALID_VALUE);
    return *(int *)value = known.at(attribute), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    IN_CONTEXT;
    REQUIRE(is_allocated(to, bytes) && is_allocated(from, bytes), INVALID_VALUE);
    return memmove((void *)to, (void *)from, bytes), CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options, void **values) {
    IN_CONTEXT;
    for (unsigned i = 0; i < count; i++)  // PyCUDA reads the lengths of the logs back
        if (options[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES || options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) values[i] = nullptr;
    if (controls.is_idle) return *module = nullptr, CUDA_SUCCESS;
    const auto *header = (const Elf64_Ehdr *)image;
    REQUIRE(!memcmp(header, ELFMAG, SELFMAG) && header->e_type == ET_DYN, INVALID_IMAGE);
    const ssize_t bytes = header->e_shoff + header->e_shnum * header->e_shentsize;
    const int file = memfd_create("module", MFD_CLOEXEC);  // stays open, since dlopen knows a library by its path
    REQUIRE(write(file, image, bytes) == bytes, INVALID_IMAGE);
    *module = (CUmodule)dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    return *module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleUnload(CUmodule) { IN_CONTEXT; return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    IN_CONTEXT;
    if (!module) return *function = nullptr, CUDA_SUCCESS;
    *function = (CUfunction)dlsym(module, (std::string("launch_") + name).c_str());
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncSetBlockShape(CUfunction, int, int, int) { return CUDA_SUCCESS; }

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned dynamic_shared, CUstream, void **, void **extra) {
    IN_CONTEXT;
    REQUIRE(extra && !dynamic_shared, NOT_SUPPORTED);  // PyCUDA passes one packed buffer
    const size_t threads = size_t(block_x) * block_y * block_z, size = *(size_t *)extra[3];
    REQUIRE(grid_x && grid_y && grid_z && grid_x <= INT32_MAX && grid_y <= 65535 && grid_z <= 65535, INVALID_VALUE);
    REQUIRE(threads && threads <= 1024 && block_z <= 64 && size <= 4096, INVALID_VALUE);
    controls.launches++;
    if (controls.is_idle) return CUDA_SUCCESS;
    const emulator::Launch launch{{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, (const char *)extra[1], size};
    return (CUresult)((int (*)(emulator::Launch))function)(launch);
}

CUresult cuEventCreate(CUevent *event, unsigned) { IN_CONTEXT; return *event = new CUevent_st, CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent event) { IN_CONTEXT; return delete event, CUDA_SUCCESS; }
CUresult cuEventRecord(CUevent event, CUstream) { IN_CONTEXT; return event->time = std::chrono::steady_clock::now(), CUDA_SUCCESS; }
CUresult cuEventQuery(CUevent) { IN_CONTEXT; return CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent) { IN_CONTEXT; return controls.waits++, CUDA_SUCCESS; }

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    IN_CONTEXT;
    return *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count(), CUDA_SUCCESS;
}
