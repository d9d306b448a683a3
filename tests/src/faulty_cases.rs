//! Shared cases whose own source goes beyond a buffer. LLVM's code and the interpreter do the same.

use std::path::Path;

/// It launches 24 work-items on 8 elements.
pub const WRITES_PAST_ITS_BUFFER: &str = "v_bswap_v2u16";

/// These load an element just past a buffer's end and do not use it.
pub fn reads_past_a_buffer(file: &Path) -> bool {
    [
        "silx-sift-transform",
        "vload-char-local",
        "vload-char-private",
        "vload-int-private",
        "vload-long-private",
        "vload-short-local",
        "vload_half-float-local",
    ]
    .contains(&crate::stem(file))
}
