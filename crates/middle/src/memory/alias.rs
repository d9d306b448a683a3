//! Which accesses may touch the same bytes, judged by address space and by the object that a pointer came from.

use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{AddressSpace, Effects, Function, Global, Intrinsic, Module, Opcode, Symbol, Value};

/// What the passes need to know about a module's variables.
#[derive(Clone, Copy)]
pub(crate) struct Variable {
    pub align: u32,
    /// Declarations of dynamic LDS all share one address.
    pub is_distinct: bool,
}

/// Aligns each LDS variable for the widest access that fits in it, and describes all variables.
pub(crate) fn describe_variables(module: &mut Module, optimize: bool, variables: &mut Vec<Variable>) {
    let describe = |global: &mut Global| {
        let is_local = global.space == AddressSpace::LOCAL;
        if is_local && global.is_defined && optimize {
            global.align = global.align.max(global.bytes.min(16).next_power_of_two() as u32);
        }
        Variable { align: global.align, is_distinct: !is_local || global.is_defined }
    };
    variables.clear();
    variables.extend(module.globals.values_mut().map(describe));
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// A variable or stack slot.
    Object(Value),
    /// A `noalias` parameter.
    Exclusive(Value),
    /// Some other parameter.
    Parameter,
    Unknown,
}

/// Where an access may fall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub space: AddressSpace,
    origin: Origin,
}

impl Region {
    pub const ANYWHERE: Region = Region { space: AddressSpace::FLAT, origin: Origin::Unknown };

    pub fn may_overlap(self, other: Region) -> bool {
        let is_on_chip = |space| matches!(space, AddressSpace::LOCAL | AddressSpace::REGION | AddressSpace::PRIVATE);
        let (a, b) = (self.space.wide(), other.space.wide());
        if a != b && a != AddressSpace::FLAT && b != AddressSpace::FLAT && (is_on_chip(a) || is_on_chip(b)) {
            return false;
        }
        match (self.origin, other.origin) {
            (Origin::Unknown, _) | (_, Origin::Unknown) => true,
            (Origin::Object(_), Origin::Parameter) | (Origin::Parameter, Origin::Object(_)) => true,
            (a, b) => a == b,
        }
    }
}

/// How an instruction bears on the order of plain loads and stores.
#[derive(Clone, Copy)]
pub(crate) enum Touch {
    Nothing,
    Reads(Region),
    Writes(Region),
    /// A barrier or fence: it writes nothing, but other lanes' writes become visible.
    Orders,
}

#[derive(Default)]
pub(crate) struct Aliases {
    origins: Vec<Option<Origin>>,
}

impl Aliases {
    pub fn compute(&mut self, func: &Function, cfg: &Cfg, variables: &[Variable]) {
        let params = &func.blocks[Function::ENTRY].params;
        let own = |value| match func.op(value) {
            Opcode::PtrAdd | Opcode::Select | Opcode::AddrSpaceCast | Opcode::Freeze => None,
            Opcode::Address(Symbol::Global(id)) if !variables[id.index()].is_distinct => Some(Origin::Unknown),
            Opcode::Address(_) | Opcode::Alloca { .. } => Some(Origin::Object(value)),
            Opcode::Param => match params.iter().position(|&param| param == value) {
                Some(index) if func.params[index].no_alias => Some(Origin::Exclusive(value)),
                _ => Some(Origin::Parameter),
            },
            _ => Some(Origin::Unknown),
        };
        super::propagate(func, cfg, &mut self.origins, Origin::Unknown, own);
        for (value, inst) in func.values.iter() {
            if let Opcode::Address(_) = inst.op {
                self.origins[value.index()] = own(value);
            }
        }
    }

    pub fn region(&self, func: &Function, pointer: Value) -> Region {
        let origin = self.origins.get(pointer.index()).copied().flatten().unwrap_or(Origin::Unknown);
        Region { space: crate::space_of(func, pointer), origin }
    }

    #[inline(always)]
    pub fn touch(&self, func: &Function, value: Value) -> Touch {
        let op = func.op(value);
        if matches!(op, Opcode::Load(_) | Opcode::Intrinsic(_)) || op.has_side_effects() {
            self.touch_of_effect(func, value)
        } else {
            Touch::Nothing
        }
    }

    fn touch_of_effect(&self, func: &Function, value: Value) -> Touch {
        let region = || self.region(func, func.args(value)[0]);
        match func.op(value) {
            Opcode::Load(_) | Opcode::Intrinsic(Intrinsic::LdsLoadPair) => Touch::Reads(region()),
            Opcode::Store(_) | Opcode::Atomic(..) | Opcode::CompareSwap(_) => Touch::Writes(region()),
            Opcode::Intrinsic(Intrinsic::LdsStorePair) => Touch::Writes(region()),
            Opcode::Fence(_) => Touch::Orders,
            Opcode::Intrinsic(intrinsic) => match intrinsic.effects() {
                Effects::Pure | Effects::Convergent => Touch::Nothing,
                Effects::Reads => Touch::Reads(Region::ANYWHERE),
                // Without a pointer or a resource it has nothing to write through.
                Effects::Writes
                    if func.args(value).iter().all(|&arg| func.op(arg).is_constant() && !func.ty(arg).is_ptr()) =>
                {
                    Touch::Orders
                }
                Effects::Writes => Touch::Writes(Region::ANYWHERE),
            },
            _ => Touch::Writes(Region::ANYWHERE),
        }
    }
}
