// The HIP calls that crates/wavecc/examples/hip.rs makes, on the simulator. It holds one module and one buffer.
// With -include hip/hip_runtime_api.h -D__HIP_PLATFORM_AMD__, the compiler holds each definition against ROCm's own.
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <wavecc.h>

#ifndef __HIP_PLATFORM_AMD__
typedef enum { hipSuccess, hipErrorInvalidValue } hipError_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct ihipStream_t *hipStream_t;
typedef void *hipDeviceptr_t;
#endif

enum { MAX_ARGUMENTS = 16 };

static WaveccBytes object;
static WaveccResult *kernels;
static WaveccArgument buffer;
static const char *last_error = "no error";

static hipError_t require(bool holds, const char *otherwise) {
    if (!holds)
        last_error = otherwise;
    return holds ? hipSuccess : hipErrorInvalidValue;
}

static hipError_t status_of(const WaveccResult *result) {
    const WaveccError *error = wavecc_result_error(result);
    return require(!error, error ? error->message : NULL);
}

const char *hipGetErrorString(hipError_t error) { return error == hipSuccess ? "no error" : last_error; }

hipError_t hipInit(unsigned flags) { return require(flags == 0, "the flags must be 0"); }

// The call has no size, so the image must end with its section headers. Only a linked object loads.
hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    object = (WaveccBytes){image, header.e_shoff + (size_t)header.e_shnum * header.e_shentsize};
    *module = (hipModule_t)(kernels = wavecc_inspect(object));
    return header.e_type == ET_DYN ? status_of(kernels) : require(false, "the object is not linked");
}

hipError_t hipModuleUnload(hipModule_t module) {
    wavecc_result_free((WaveccResult *)module);
    return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
    const WaveccKernel *kernel = wavecc_result_kernel((WaveccResult *)module, 0);
    *function = (hipFunction_t)kernel;
    return require(kernel && !strcmp(kernel->name, name), "no such kernel");
}

hipError_t hipMalloc(void **pointer, size_t size) {
    buffer = (WaveccArgument){WAVECC_ARGUMENT_BUFFER, *pointer = malloc(size), size};
    return hipSuccess;
}

hipError_t hipFree(void *pointer) {
    free(pointer);
    return hipSuccess;
}

static hipError_t copy(void *to, const void *from, const void *device, size_t size) {
    bool fits = device == buffer.data && size <= buffer.size;
    return require(fits && memcpy(to, from, size), "the copy is not within the buffer");
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, void *from, size_t size) { return copy(to, from, to, size); }

hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size) { return copy(to, from, from, size); }

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                                 unsigned x, unsigned y, unsigned z, unsigned lds, hipStream_t stream, void **values,
                                 void **extra) {
    if (lds || stream || extra)
        return require(false, "the mock has no dynamic LDS, streams or `extra`");
    WaveccArgument arguments[MAX_ARGUMENTS];
    size_t count = 0;
    for (const WaveccParameter *slot; count < MAX_ARGUMENTS && (slot = wavecc_result_parameter(kernels, 0, count)); count++) {
        if (!strncmp(slot->kind, "hidden_", strlen("hidden_")))
            break;
        bool is_buffer = !strcmp(slot->kind, "global_buffer") && *(void **)values[count] == buffer.data;
        arguments[count] = is_buffer ? buffer : (WaveccArgument){WAVECC_ARGUMENT_VALUE, values[count], slot->size};
    }
    WaveccLaunch launch = {.kernel = ((const WaveccKernel *)function)->name,
                           .grid = {groups_x * x, groups_y * y, groups_z * z},
                           .block = {x, y, z},
                           .arguments = arguments,
                           .argument_count = count};
    WaveccResult *result = wavecc_simulate(object, &launch);
    hipError_t status = status_of(result);
    // An error's message must outlive this call.
    if (status == hipSuccess)
        wavecc_result_free(result);
    return status;
}
