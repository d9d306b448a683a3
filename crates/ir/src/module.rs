//! A module: functions and global variables, with what LLVM's attributes say about them.

use crate::{AddressSpace, Assembly, AssemblyId, Function, Intrinsic, Opcode, SourceMap, Span, Type};
use cranelift_entity::{PrimaryMap, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "func");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Function(FuncId),
    Global(GlobalId),
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub triple: Option<String>,
    /// It was read for the R600 family, where every pointer has 32 bits. The triple need not say so.
    pub narrow_pointers: bool,
    /// The `amdhsa_code_object_version` module flag, as 4, 5 or 6.
    pub code_object_version: Option<u8>,
    /// The first `target-cpu` that a function names.
    pub processor: Option<String>,
    /// The first `target-features` that a function names, such as `+wavefrontsize64,-xnack`.
    pub features: Option<String>,
    /// `!llvm.printf.fmts`: what the runtime needs to print the records that `printf` leaves in its buffer.
    pub printf_formats: Vec<String>,
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub aliases: Vec<Alias>,
    pub assemblies: PrimaryMap<AssemblyId, Assembly>,
    pub source_map: Box<SourceMap>,
}

impl Module {
    pub fn symbol_name(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Function(id) => &self.functions[id].name,
            Symbol::Global(id) => &self.globals[id].name,
        }
    }

    /// If so, it has the layout of one code object version built in.
    pub fn reads_hidden_arguments(&self) -> bool {
        let mut insts = self.functions.values().flat_map(|func| func.values.values());
        insts.any(|inst| inst.op == Opcode::Intrinsic(Intrinsic::ImplicitArgPtr))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// `weak` and `weak_odr`.
    Weak,
    /// `linkonce`, `linkonce_odr` and `available_externally`: dropped when unused.
    LinkOnce,
    /// `internal` and `private`.
    Internal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub span: Span,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub space: AddressSpace,
    pub is_constant: bool,
    /// Whether this module provides the storage. An LDS declaration of no size is the dynamic LDS.
    pub is_defined: bool,
    pub bytes: u64,
    pub align: u32,
    /// The leading bytes of the initial value; the rest are zero.
    pub data: Vec<u8>,
    pub references: Vec<GlobalReference>,
}

/// A further name, for other modules, of a function or of a place within a variable. Code never refers to it.
#[derive(Clone, Debug)]
pub struct Alias {
    pub name: String,
    pub linkage: Linkage,
    pub symbol: Symbol,
    pub offset: u64,
}

/// A 64-bit address within a variable's initial value.
#[derive(Clone, Copy, Debug)]
pub struct GlobalReference {
    pub offset: u64,
    pub symbol: Symbol,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CallingConvention {
    #[default]
    Function,
    Kernel,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    None,
    Zero,
    Sign,
}

/// A parameter or result. A kernel's aggregate parameter is `byref`; a function's becomes one per member.
#[derive(Clone, Debug, Default)]
pub struct Param {
    pub ty: Type,
    pub name: Option<String>,
    pub extension: Extension,
    pub in_register: bool,
    pub no_alias: bool,
    pub read_only: bool,
    pub write_only: bool,
    /// The alignment of what a pointer points at.
    pub align: Option<u32>,
    /// `byref`: the pointer points at this many bytes of the kernel argument segment.
    pub by_reference: Option<u32>,
    /// `byval`: the callee gets its own copy of this many bytes.
    pub by_value: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Denormals {
    #[default]
    Ieee,
    Flush,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Allowed,
    Always,
    Never,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub inlining: Inlining,
    /// `None` leaves the choice to the compile options.
    pub f32_denormals: Option<Denormals>,
    /// For f16 and f64, which share a mode.
    pub other_denormals: Option<Denormals>,
    pub flat_workgroup_size: Option<(u32, u32)>,
    pub required_workgroup_size: Option<[u32; 3]>,
    pub uniform_workgroup_size: bool,
    /// The least and most waves per SIMD; zero leaves an end open.
    pub waves_per_eu: Option<(u32, u32)>,
    /// Found by the shared passes: neither it nor what it calls reads the ids and pointers of the launch.
    pub ignores_launch: bool,
}

impl Attributes {
    pub fn max_workgroup_size(&self) -> u32 {
        match (self.required_workgroup_size, self.flat_workgroup_size) {
            (Some(size), _) => size.iter().fold(1u32, |product, &n| product.saturating_mul(n)),
            (None, Some((_, most))) => most,
            (None, None) => 1024,
        }
    }

    /// The highest work-item id along a dimension.
    pub fn max_workitem_id(&self, dim: usize) -> u32 {
        self.required_workgroup_size.map_or(self.max_workgroup_size(), |size| size[dim]).clamp(1, 1024) - 1
    }

    pub fn flushes_denormals(&self, ty: Type) -> bool {
        let mode = if ty.element() == Type::F32 { self.f32_denormals } else { self.other_denormals };
        mode == Some(Denormals::Flush)
    }
}
