//! Finds the address space behind flat pointers, and makes their accesses use it.
//!
//! Each such pointer gets a twin in its real space. Only accesses switch to the twin, so other uses keep the flat
//! pointer, and whichever is unused dies. A kernel's flat arguments come from the host, and so are global.

use crate::Cfg;
use crate::raw::Raw;
use cranelift_entity::EntityRef;
use wavecc_ir::{AddressSpace, Function, Opcode::*, Type, Value};

struct Inference {
    spaces: Vec<Option<AddressSpace>>,
    twins: Vec<Option<Value>>,
}

pub(crate) fn run(func: &mut Function, cfg: &Cfg) {
    let mut spaces = Vec::new();
    super::propagate(func, cfg, &mut spaces, AddressSpace::FLAT, |value| own_space(func, value));
    let mut inference = Inference { twins: vec![None; spaces.len()], spaces };
    let mut twinned_params = vec![Vec::new(); func.blocks.len()];
    for &block in &cfg.order()[1..] {
        for (index, param) in func.blocks[block].params.clone().into_iter().enumerate() {
            if let Some(space) = inference.space(func, param) {
                inference.twins[param.index()] = Some(func.add_param(block, Type::ptr(space)));
                twinned_params[block.index()].push((index, space));
            }
        }
    }
    for &block in cfg.order() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        let mut raw = Raw::new(func, block);
        if block == Function::ENTRY {
            raw.func.blocks[block].params.clone().into_iter().for_each(|param| inference.add_twin(&mut raw, param));
        }
        for value in insts {
            raw.push(value);
            inference.retarget(raw.func, value);
            inference.add_twin(&mut raw, value);
        }
        for edge in terminator.edges_mut() {
            for &(index, space) in &twinned_params[edge.target.index()] {
                edge.args.push(inference.twin(raw.func, edge.args[index], space));
            }
        }
        raw.end(terminator, block);
    }
}

fn own_space(func: &Function, value: Value) -> Option<AddressSpace> {
    let source = || crate::space_of(func, func.args(value)[0]);
    match func.op(value) {
        _ if func.ty(value) != Type::FLAT_PTR => Some(AddressSpace::FLAT),
        // An offset from null is an integer in disguise.
        PtrAdd if func.op(func.args(value)[0]).is_constant() => Some(AddressSpace::FLAT),
        PtrAdd | Select | Const(_) if func.as_const(value).unwrap_or(0) == 0 => None,
        Bitcast | Freeze if func.ty(func.args(value)[0]) == Type::FLAT_PTR => None,
        // HIP's unoptimised kernels store a global pointer to a stack slot, and load a flat one.
        Bitcast if func.ty(func.args(value)[0]) == Type::GLOBAL_PTR => Some(AddressSpace::GLOBAL),
        AddrSpaceCast if source().0 <= AddressSpace::PRIVATE.0 => Some(source()),
        Param if func.is_kernel() => Some(AddressSpace::GLOBAL),
        Load(_) if source() == AddressSpace::CONSTANT => Some(AddressSpace::GLOBAL),
        _ => Some(AddressSpace::FLAT),
    }
}

impl Inference {
    fn space(&self, func: &Function, value: Value) -> Option<AddressSpace> {
        self.spaces[value.index()].filter(|&space| space != AddressSpace::FLAT && func.ty(value) == Type::FLAT_PTR)
    }

    /// A pointer that has no twin is null, or made from null or an undefined value.
    fn twin(&self, func: &mut Function, value: Value, space: AddressSpace) -> Value {
        self.twins[value.index()].unwrap_or_else(|| func.constant(Type::ptr(space), space.null()))
    }

    fn add_twin(&mut self, raw: &mut Raw<'_>, value: Value) {
        let Some(space) = self.space(raw.func, value) else { return };
        let (inst, ty) = (raw.func.values[value], Type::ptr(space));
        let is_cast_from_twin = matches!(inst.op, Bitcast) && raw.ty(inst.arg(0)) == ty;
        let mut twin = |index| self.twin(raw.func, inst.arg(index), space);
        self.twins[value.index()] = Some(match inst.op {
            AddrSpaceCast => inst.arg(0),
            Bitcast if is_cast_from_twin => inst.arg(0),
            Bitcast | Freeze => twin(0),
            Select => {
                let args = [inst.arg(0), twin(1), twin(2)];
                raw.inst(Select, ty, &args)
            }
            PtrAdd => {
                let args = [twin(0), raw.resize(inst.arg(1), space.index_type())];
                let sum = raw.inst(PtrAdd, ty, &args);
                raw.func.values[sum].flags = inst.flags;
                sum
            }
            _ => raw.inst(AddrSpaceCast, ty, &[value]),
        });
    }

    fn retarget(&self, func: &mut Function, value: Value) {
        let pointers = match func.op(value) {
            Load(_) | Store(_) | Atomic(..) | CompareSwap(_) | MemSet(_) => 1,
            MemCopy { .. } => 2,
            _ => 0,
        };
        for pointer in &mut func.args_mut(value)[..pointers] {
            *pointer = self.twins[pointer.index()].unwrap_or(*pointer);
        }
    }
}
