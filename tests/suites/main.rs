//! The one test binary. A suite is a file here with `pub fn register(suite: &mut Suite)`, and a line in each list.

mod assembler;
mod bundles;
mod calls;
mod checker;
mod code_objects;
mod command_line;
mod compiled_cases;
mod damage;
mod debug_info;
mod descriptors;
mod encodings;
mod explain;
mod filecheck;
mod frontends;
mod fuzz;
mod inline_assembly;
mod input_files;
mod interpreter;
mod ir_semantics;
mod late_passes;
mod limits;
mod llvm_inputs;
mod memory_model;
mod middle;
mod multiply_add;
mod r600;
mod r600_programs;
mod reader;
mod register_pressure;
mod round_trips;
mod simulator;
mod simulator_matrices;
mod simulator_operations;
mod simulator_rules;
mod targets;
mod threads;

wavecc_tests::suites! {
    assembler,
    bundles,
    calls,
    checker,
    code_objects,
    debug_info,
    descriptors,
    encodings,
    explain,
    damage,
    input_files,
    limits,
    llvm_inputs,
    inline_assembly,
    late_passes,
    memory_model,
    interpreter,
    ir_semantics,
    reader,
    compiled_cases,
    middle,
    command_line,
    filecheck,
    frontends,
    fuzz,
    multiply_add,
    r600,
    r600_programs,
    register_pressure,
    round_trips,
    simulator,
    simulator_matrices,
    simulator_operations,
    simulator_rules,
    targets,
    threads,
}
