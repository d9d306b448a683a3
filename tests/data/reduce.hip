// HIP without its headers. Tests find lines by the comments at their ends.
#define DEVICE __attribute__((device))

template <typename T> struct Cell {
    T *place;
    DEVICE void add(T amount) { __atomic_fetch_add(place, amount, __ATOMIC_RELAXED); } // atomic
};

DEVICE static void tally(unsigned *bins, unsigned value) {
    Cell<unsigned>{bins + value % 8}.add(value); // call of add
}

extern "C" __attribute__((global)) void reduce(unsigned *bins, const unsigned *values) {
    unsigned value = values[__builtin_amdgcn_workitem_id_x()]; // load
    tally(bins, value); // call of tally
}
