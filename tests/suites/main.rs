//! The one test binary. A suite is a file here with `pub fn register(suite: &mut Suite)`, and a line in the list.

wavecc_tests::suites! {
    assembler,
    bundles,
    calls,
    code_objects,
    encodings,
    interpreter,
    ir_semantics,
    reader,
    compiled_cases,
    middle,
    command_line,
    filecheck,
    multiply_add,
    register_pressure,
    simulator,
    simulator_matrices,
    simulator_operations,
    simulator_rules,
    targets,
}
