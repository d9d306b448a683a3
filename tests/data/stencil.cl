// The example of docs/explain.md. Tests find lines by the comments at their ends.
#define ITEM (__builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x())

static float4 blend(float4 sum, float4 sample, float weight) {
    return sum + sample * weight; // blend
}

static void put(global float4 *out, uint at, float4 value) {
    out[at] = value; // store
}

// Each work-item filters 24 rows of one column.
kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void stencil(global float4 *restrict out, global const float4 *restrict in,
             constant float *weights, uint width, uint taps) {
    uint x = ITEM;
    if (x >= width) // guard
        return;

    float4 sums[24] = {0};
    for (uint tap = 0; tap < taps; tap++) {
        float weight = weights[tap];
#pragma unroll
        for (uint row = 0; row < 24; row++) {
            float4 sample = in[(row + tap) * width + x];
            sums[row] = blend(sums[row], sample, weight); // call of blend
        }
    }

#pragma unroll
    for (uint row = 0; row < 24; row++)
        put(out, row * width + x, sums[row]); // call of put
}
