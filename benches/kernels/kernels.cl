// The source of the .ll files beside it. For each kernel NAME:
//   clang-22 -target amdgcn-amd-amdhsa -nogpulib -O2 -emit-llvm -S -Xclang -mcode-object-version=none \
//            -fno-ident -DKERNEL_NAME kernels.cl -o - |
//   opt-22 -S -passes=internalize,globaldce -internalize-public-api-list=NAME -o NAME.ll
#define ITEM __builtin_amdgcn_workitem_id_x()
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define SIZE(n) __attribute__((reqd_work_group_size(n, 1, 1)))

static void sync(void) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#ifdef KERNEL_matmul
// c = a * b for n by n matrices, in tiles of 8 by 8.
kernel SIZE(64) void matmul(global const float *restrict a, global const float *restrict b, global float *c, uint n) {
    local float left[64], right[64];
    uint x = ITEM % 8, y = ITEM / 8, row = GROUP / (n / 8) * 8 + y, column = GROUP % (n / 8) * 8 + x;
    float sum = 0;
    for (uint k = 0; k < n; k += 8) {
        left[ITEM] = a[row * n + k + x];
        right[ITEM] = b[(k + y) * n + column];
        sync();
        for (uint i = 0; i < 8; i++)
            sum += left[y * 8 + i] * right[i * 8 + x];
        sync();
    }
    c[row * n + column] = sum;
}
#endif

#ifdef KERNEL_collatz
// The most steps that any number of a work-group takes to reach 1.
kernel SIZE(64) void collatz(global uint *longest) {
    local uint steps[64];
    uint count = 0;
    for (ulong n = GROUP * 64 + ITEM + 1; n != 1; count++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    steps[ITEM] = count;
    for (uint width = 32; width > 0; width /= 2) {
        sync();
        if (ITEM < width && steps[ITEM + width] > steps[ITEM])
            steps[ITEM] = steps[ITEM + width];
    }
    if (ITEM == 0)
        longest[GROUP] = steps[0];
}
#endif
