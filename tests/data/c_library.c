// The calls and the mistakes that crates/capi/examples/iota.c does not make.
#include <assert.h>
#include <string.h>
#include <wavecc.h>

static WaveccBytes text(const char *string) { return (WaveccBytes){(const uint8_t *)string, strlen(string)}; }

static void fails(WaveccResult *result, const char *phrase, size_t line) {
    const WaveccError *error = wavecc_result_error(result);
    assert(error && strstr(error->message, phrase) && error->line == line);
    assert(wavecc_result_bytes(result).size == 0 && !wavecc_result_kernel(result, 0));
    wavecc_result_free(result);
}

int main(void) {
    WaveccBytes caller = text("declare i32 @seven()\n"
                              "define amdgpu_kernel void @k(ptr addrspace(1) %out) {\n"
                              "  %v = call i32 @seven()\n  store i32 %v, ptr addrspace(1) %out\n  ret void\n}\n");
    WaveccBytes library = text("define i32 @seven() { ret i32 7 }");
    WaveccCompiler *wrong = wavecc_compiler_new(&(WaveccOptions){.target = "gfx11000"});
    WaveccOptions options = {.target = "gfx900", .source_name = "caller.ll", .debug_info = true, .jobs = 2};
    WaveccCompiler *compiler = wavecc_compiler_new(&options);
    fails(wavecc_compile(wrong, caller, NULL, 0, 0), "gfx11000", 0);
    fails(wavecc_compile(NULL, caller, NULL, 0, 0), "null", 0);
    fails(wavecc_compile(compiler, caller, NULL, 1, 0), "null", 0);
    fails(wavecc_compile(compiler, caller, NULL, 0, 9), "WAVECC_EMIT_", 0);
    fails(wavecc_compile(compiler, text("\nnonsense"), NULL, 0, 0), "2:1: ", 2);
    fails(wavecc_assemble(&options, text("s_nop 0\ns_bogus"), 0), "s_bogus", 2);
    fails(wavecc_assemble(&(WaveccOptions){.target = "gfx900", .reserved = {1}}, text(""), 0), "reserved", 0);
    fails(wavecc_disassemble(caller), "not a code object", 0);

    WaveccResult *compiled = wavecc_compile(compiler, caller, &library, 1, WAVECC_EMIT_CODE_OBJECT);
    WaveccResult *listing = wavecc_disassemble(wavecc_result_bytes(compiled));
    assert(strstr((const char *)wavecc_result_bytes(listing).data, "s_endpgm"));
    WaveccResult *assembled = wavecc_assemble(&options, wavecc_result_bytes(listing), WAVECC_EMIT_CODE_OBJECT);
    WaveccResult *inspected = wavecc_inspect(wavecc_result_bytes(assembled));
    assert(wavecc_result_kernel(inspected, 0)->code_bytes == wavecc_result_kernel(compiled, 0)->code_bytes);
    assert(wavecc_result_parameter(inspected, 0, 0)->size == 8 && !wavecc_result_parameter(inspected, 1, 0));

    int32_t out = 0;
    WaveccArgument argument = {WAVECC_ARGUMENT_BUFFER, &out, 2};
    WaveccLaunch launch = {
        .kernel = "k", .grid = {1, 1, 1}, .block = {1, 1, 1}, .arguments = &argument, .argument_count = 1};
    fails(wavecc_simulate(wavecc_result_bytes(assembled), &launch), "bad access", 0);
    fails(wavecc_simulate(wavecc_result_bytes(compiled), &launch), "caller.ll:4", 0);
    argument.size = sizeof out;
    WaveccResult *ran = wavecc_simulate(wavecc_result_bytes(assembled), &launch);
    assert(out == 7 && wavecc_result_counts(ran)->instructions > 0 && !wavecc_result_counts(compiled));

    WaveccResult *results[] = {compiled, listing, assembled, inspected, ran, NULL};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        wavecc_result_free(results[i]);
    wavecc_compiler_free(wrong);
    wavecc_compiler_free(compiler);
    return 0;
}
