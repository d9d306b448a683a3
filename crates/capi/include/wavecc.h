// The C library of wavecc. Link with -lwavecc_c.
//
// Each call that can fail returns a WaveccResult, which is never null and which the caller frees. What a result hands
// out lives as long as it does. The library has no global state: threads may do anything at once, except use one
// WaveccCompiler. A pointer to an array may be null if its count is 0.
//
// Later versions stay compatible with this header. Start a WaveccOptions or a WaveccLaunch from all zeros, as an
// initialiser does. A struct that a call points you to may gain fields at its end.

#ifndef WAVECC_H
#define WAVECC_H

// Generated: run `cbindgen crates/capi -o crates/capi/include/wavecc.h` after changing crates/capi/src.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A code object that loads with no linker.
#define WAVECC_EMIT_CODE_OBJECT 0

// An object for a linker.
#define WAVECC_EMIT_RELOCATABLE 1

// Assembly in LLVM's syntax.
#define WAVECC_EMIT_ASSEMBLY 2

// LLVM IR text, after the shared passes.
#define WAVECC_EMIT_IR 3

// `data` holds the value, as it lies in the argument segment.
#define WAVECC_ARGUMENT_VALUE 0

// `data` is a buffer, which the kernel may change. It works on a copy, so it does not see overlap between buffers.
#define WAVECC_ARGUMENT_BUFFER 1

// A pointer to `size` bytes of LDS. After the kernel's last argument, the size of its dynamic LDS.
#define WAVECC_ARGUMENT_LOCAL 2

// Compiles for one target, and keeps its buffers from one call to the next.
typedef struct WaveccCompiler WaveccCompiler;

// The outcome of a call.
typedef struct WaveccResult WaveccResult;

// Zero is the default of every field but `target`.
typedef struct WaveccOptions {
  // A target ID, such as "gfx1100" or "gfx90a:xnack-".
  const char *target;
  // Null, or a list such as "+wavefrontsize64,+cumode".
  const char *features;
  // What debug information calls IR text that has no metadata of its own. Null is "module.ll".
  const char *source_name;
  // 4, 5 or 6; 0 takes the module's, or else 6.
  uint32_t code_object_version;
  // -O0 rather than -O2.
  bool skip_optimization;
  // Flushes f32 denormals in functions whose attributes do not say.
  bool flush_denormals;
  // Lets any multiply and add fuse.
  bool contract;
  // Adds DWARF line information. It never changes the code.
  bool debug_info;
  // The most threads that compile one module's kernels; 0 is 1. It never changes the result.
  uint32_t jobs;
  // Must be zero. Later versions put new options here.
  uint64_t reserved[16];
} WaveccOptions;

// An array of bytes.
typedef struct WaveccBytes {
  const uint8_t *data;
  size_t size;
} WaveccBytes;

// Why a call failed.
typedef struct WaveccError {
  // Starts with "line:column: " if the fault has a place.
  const char *message;
  // From 1, or 0 if the fault has no place.
  size_t line;
  size_t column;
} WaveccError;

// What a kernel takes and what it costs.
typedef struct WaveccKernel {
  const char *name;
  // With the hidden ones.
  size_t parameter_count;
  // The size of the argument segment.
  uint32_t argument_bytes;
  uint32_t vgprs;
  uint32_t agprs;
  uint32_t sgprs;
  uint32_t spills;
  // Bytes per work-item.
  uint32_t scratch;
  // Bytes per work-group.
  uint32_t lds;
  // Waves per SIMD.
  uint32_t occupancy;
  uint64_t code_bytes;
} WaveccKernel;

// One slot of a kernel's argument segment.
typedef struct WaveccParameter {
  // Empty if it has none.
  const char *name;
  // As the metadata spells it: "by_value", "global_buffer" and so on. The runtime fills in the "hidden_" ones.
  const char *kind;
  uint32_t offset;
  uint32_t size;
} WaveccParameter;

// What a simulated launch cost.
typedef struct WaveccCounts {
  // Wave-instructions executed.
  uint64_t instructions;
  // According to the timing model.
  uint64_t cycles;
} WaveccCounts;

// One explicit argument of a launch.
typedef struct WaveccArgument {
  // A WAVECC_ARGUMENT_ value.
  uint32_t kind;
  void *data;
  size_t size;
} WaveccArgument;

// One dispatch of a kernel.
typedef struct WaveccLaunch {
  const char *kernel;
  // Work-items in all, not work-groups.
  uint32_t grid[3];
  // Work-items per work-group.
  uint32_t block[3];
  const struct WaveccArgument *arguments;
  size_t argument_count;
  // Must be zero. Later versions put new fields here.
  uint64_t reserved[16];
} WaveccLaunch;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *wavecc_version(void);

// Never null. If the options are wrong, each `wavecc_compile` says why.
struct WaveccCompiler *wavecc_compiler_new(const struct WaveccOptions *options);

// Does nothing for null.
void wavecc_compiler_free(struct WaveccCompiler *compiler);

// Compiles LLVM IR, as text or bitcode, with what it uses of the libraries. The result has bytes and kernels.
struct WaveccResult *wavecc_compile(struct WaveccCompiler *compiler,
                                    struct WaveccBytes source,
                                    const struct WaveccBytes *libraries,
                                    size_t library_count,
                                    uint32_t emit);

// Assembles LLVM's syntax, for the target and features of the options. The result has bytes.
struct WaveccResult *wavecc_assemble(const struct WaveccOptions *options, struct WaveccBytes source, uint32_t emit);

// Prints a code object from any compiler as assembly. The result has bytes.
struct WaveccResult *wavecc_disassemble(struct WaveccBytes object);

// Reads a code object from any compiler. The result has kernels.
struct WaveccResult *wavecc_inspect(struct WaveccBytes object);

// Null if the call succeeded.
const struct WaveccError *wavecc_result_error(const struct WaveccResult *result);

// The object or the text. A null byte follows, which the size leaves out.
struct WaveccBytes wavecc_result_bytes(const struct WaveccResult *result);

// Null past the last kernel.
const struct WaveccKernel *wavecc_result_kernel(const struct WaveccResult *result, size_t index);

// One slot of the argument segment of the kernel with that index. Null past the last.
const struct WaveccParameter *wavecc_result_parameter(const struct WaveccResult *result, size_t kernel, size_t index);

// Null unless the result is that of a launch which succeeded.
const struct WaveccCounts *wavecc_result_counts(const struct WaveccResult *result);

// Does nothing for null.
void wavecc_result_free(struct WaveccResult *result);

// Runs a kernel from any compiler. The result has counts, and as its bytes any warnings, in text.
// After an error the buffers are as they were. In a library built without the simulator, it always fails.
struct WaveccResult *wavecc_simulate(struct WaveccBytes object, const struct WaveccLaunch *launch);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WAVECC_H */
