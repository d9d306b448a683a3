//! The signatures that a release has promised. If this file stops compiling, so do dependent crates: add, never edit.
#![allow(clippy::type_complexity)]

use wavecc::sim::{Launch, Outcome, Simulator};
use wavecc::*;

type B = FunctionBuilder<'static>;
type L = Launch<'static>;
type M = &'static mut Module;
type R<T> = Result<T, Error>;

macro_rules! pin {
    ($($signature:ty = $($item:expr),+;)*) => { $($(const _: $signature = $item;)+)* };
}

pin! {
    fn(&str) -> R<Target> = str::parse;
    fn(Target, &str) -> R<Target> = Target::with_features;
    fn(&Target) -> &str = Target::processor;
    fn(&Target) -> u32 = Target::wave_size;
    fn(&Target, &Target) -> bool = Target::runs_on;
    fn(&Error) -> &str = Error::message;
    fn(&Error) -> Option<(usize, usize)> = Error::position;

    fn() -> Module = Module::new;
    fn(String) -> R<Module> = |source| Module::parse(source);
    fn(M, &[&[u8]]) -> R<()> = Module::link;
    fn(&Module) -> R<String> = Module::to_ir;
    fn(M, &str, [Type; 2]) -> (B, [Value; 2]) = Module::kernel;
    fn(M, &str, &[Type]) -> (B, Vec<Value>) = Module::kernel_with_params;
    fn(M, &str, &[Type], &[Type]) -> (B, Vec<Value>) = Module::function;
    fn(M, &str, &[Type], &[Type]) -> Function = Module::declare;

    fn() -> Options = Options::new;
    fn(Options, bool) -> Options = Options::optimize, Options::flush_denormals, Options::contract, Options::verify,
        Options::debug_info;
    fn(Options, usize) -> Options = Options::jobs;
    fn(Options, u32) -> Options = Options::code_object_version;
    Emit = Emit::CodeObject, Emit::Relocatable, Emit::Assembly, Emit::Ir;
    fn(&Target) -> Compiler = Compiler::new;
    fn(&Target, Options) -> Compiler = Compiler::with_options;
    fn(&Compiler) -> &Target = Compiler::target;
    fn(&Compiler, &str, Vec<u8>) -> R<Module> = |compiler, name, source| compiler.parse(name, source);
    fn(&mut Compiler, Module) -> R<Output> = Compiler::compile;
    fn(&mut Compiler, Module, Emit) -> R<Output> = Compiler::emit;
    fn(&Output) -> &[u8] = Output::bytes;
    fn(Output) -> Vec<u8> = Output::into_bytes;
    fn(&Output) -> &[Kernel] = Output::kernels;
    fn(Kernel) -> (String, Vec<Parameter>, u32, u64) = |k| (k.name, k.parameters, k.argument_bytes, k.code_bytes);
    fn(Kernel) -> [u32; 7] = |k| [k.vgprs, k.agprs, k.sgprs, k.spills, k.scratch, k.lds, k.occupancy];
    fn(Parameter) -> (bool, Option<String>, &'static str, [u32; 2]) = |p| (p.is_hidden(), p.name, p.kind, [p.offset, p.size]);
    fn(&str, &Target, Emit) -> R<Vec<u8>> = |source, target, emit| assemble(source, target, emit);
    fn(&[u8]) -> R<String> = disassemble;
    fn(&[u8]) -> R<Vec<Kernel>> = inspect;

    fn(&[u8]) -> R<Simulator> = Simulator::load;
    fn(&mut Simulator, L) -> R<Outcome> = Simulator::run;
    fn(&str, [u32; 3], [u32; 3]) -> L = L::new;
    fn(L, &'static mut [f32]) -> L = L::buffer;
    fn(L, &[u8]) -> L = L::input, L::bytes;
    fn(L, u32) -> L = L::value, L::local;
    fn(Outcome) -> (u64, u64, Vec<String>) = |outcome| (outcome.instructions, outcome.cycles, outcome.warnings);

    Type = Type::VOID, Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::BF16, Type::F32, Type::F64,
        Type::FLAT_PTR, Type::GLOBAL_PTR, Type::LOCAL_PTR, Type::CONSTANT_PTR, Type::PRIVATE_PTR,
        Type::I8.vector(4).element();
    (u16, u32, bool, bool) = (Type::I8.lanes(), Type::I8.bits(), Type::I8.is_int(), Type::I8.is_float());
    fn(&B) -> Function = B::id;
    fn(&B, Value) -> Type = B::type_of;
    fn(&mut B, [u32; 3]) = B::set_workgroup_size;
    fn(&mut B, u32) = B::set_max_workgroup_size;
    fn(&mut B, Value, &str) = B::set_param_name;
    fn(&mut B, Value) = B::set_no_alias;
    fn(&mut B, &str, u32, u32) = B::set_location;
    fn(&mut B, bool) = B::set_fast_math;
    fn(&mut B) -> [Value; 4] = |b| [b.int(Type::I8, 1i64), b.i32(1i32), b.f32(1f32), b.f64(1f64)];
    fn(&mut B, Value) -> Value = B::abs, B::ctlz, B::cttz, B::ctpop, B::fneg, B::fabs, B::floor, B::ceil, B::ftrunc,
        B::round_even, B::sqrt, B::exp, B::exp2, B::log, B::log2, B::sin, B::cos;
    fn(&mut B, Value, Value) -> Value = B::add, B::sub, B::mul, B::udiv, B::sdiv, B::urem, B::srem, B::and, B::or,
        B::xor, B::shl, B::lshr, B::ashr, B::umin, B::umax, B::smin, B::smax, B::fadd, B::fsub, B::fmul, B::fdiv,
        B::copysign, B::fmin, B::fmax, B::extract_lane;
    fn(&mut B, Value, Value, Value) -> Value = B::fma, B::fmuladd, B::select, B::insert_lane;
    fn(&mut B, Value, Type) -> Value = B::trunc, B::zext, B::sext, B::fptrunc, B::fpext, B::fptoui, B::fptosi,
        B::uitofp, B::sitofp, B::bitcast, B::addrspacecast;
    fn(&mut B, IntCC, Value, Value) -> Value = B::icmp;
    fn(&mut B, FloatCC, Value, Value) -> Value = B::fcmp;
    fn(&mut B, &[Value]) -> Value = B::vector;
    fn(&mut B, Value, u16) -> Value = B::splat;
    fn(&mut B, Dim) -> Value = B::workitem_id, B::workgroup_id, B::workgroup_size, B::grid_size, B::global_id;
    fn(&mut B, &str, Type, &[Value]) -> Value = B::intrinsic;
    fn(&mut B, Type, Value, Value) -> Value = B::element_ptr;
    fn(&mut B, Type, Value) -> Value = B::load;
    fn(&mut B, Type, Value, u32) -> Value = B::load_aligned;
    fn(&mut B, Value, Value) = B::store;
    fn(&mut B, Value, Value, u32) = B::store_aligned;
    fn(&mut B, Type, u32) -> Value = B::local_array, B::private_array;
    fn(&mut B, &[u8]) -> Value = B::constant_array;
    fn(&mut B, Ordering, Scope) = B::fence;
    fn(&mut B, AtomicOp, Value, Value, Ordering, Scope) -> Value = B::atomic;
    fn(&mut B, Value, Value, Value, Ordering, Scope) -> Value = B::compare_swap;
    fn(&mut B, Value) -> Variable = B::variable;
    fn(&mut B, Variable) -> Value = B::get;
    fn(&mut B, Variable, Value) = B::set;
    fn(&mut B) -> Block = B::block;
    fn(&mut B, Block) = B::switch_to, B::jump;
    fn(&mut B, Value, Block, Block) = B::branch;
    fn(&mut B) = B::ret, B::unreachable, B::barrier;
    fn(&mut B, &[Value]) = B::ret_values;
    fn(&mut B, Function, &[Value]) -> Vec<Value> = B::call;
    fn(&mut B, Value, fn(&mut B)) = B::if_then;
    fn(&mut B, Value, fn(&mut B) -> [Value; 1], fn(&mut B) -> [Value; 1]) -> [Value; 1] = B::if_else;
    fn(&mut B, Value) -> [Value; 1] = |b, v| b.while_loop([v], |_, [v]| v, |_, state| state);
    fn(&mut B, Value) -> [Value; 1] = |b, v| b.for_range(v, v, [v], |_, _: Value, state| state);

    fn() = shared::<(Target, Options, Module, Output, Kernel, Error, Outcome)>, movable::<(Compiler, Simulator, L)>;
}

fn shared<T: Send + Sync + Clone + std::fmt::Debug>() {}
fn movable<T: Send + std::fmt::Debug>() {}
