// Compiles a kernel, shows what it costs, and runs it in the simulator.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wavecc.h>

static const char IOTA[] =
    "define amdgpu_kernel void @iota(ptr addrspace(1) %out) {\n"
    "  %id = call i32 @llvm.amdgcn.workitem.id.x()\n"
    "  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %id\n"
    "  store i32 %id, ptr addrspace(1) %slot\n"
    "  ret void\n"
    "}\n";

static WaveccResult *checked(WaveccResult *result) {
    const WaveccError *error = wavecc_result_error(result);
    if (error) {
        fprintf(stderr, "error: %s\n", error->message);
        exit(1);
    }
    return result;
}

int main(void) {
    WaveccCompiler *compiler = wavecc_compiler_new(&(WaveccOptions){.target = "gfx1100"});
    WaveccBytes source = {(const uint8_t *)IOTA, strlen(IOTA)};
    WaveccResult *object = checked(wavecc_compile(compiler, source, NULL, 0, WAVECC_EMIT_CODE_OBJECT));
    const WaveccKernel *kernel = wavecc_result_kernel(object, 0);
    printf("%s(%s): %u waves per SIMD\n", kernel->name, wavecc_result_parameter(object, 0, 0)->name, kernel->occupancy);

    // On a GPU, hipModuleLoadData(&module, wavecc_result_bytes(object).data) comes here.
    int32_t out[4] = {0};
    WaveccArgument argument = {WAVECC_ARGUMENT_BUFFER, out, sizeof out};
    WaveccLaunch launch = {
        .kernel = "iota", .grid = {4, 1, 1}, .block = {4, 1, 1}, .arguments = &argument, .argument_count = 1};
    wavecc_result_free(checked(wavecc_simulate(wavecc_result_bytes(object), &launch)));
    printf("%d %d %d %d\n", out[0], out[1], out[2], out[3]);

    wavecc_result_free(object);
    wavecc_compiler_free(compiler);
    return 0;
}
