//! Aggregate and vector values. An aggregate is the run of its leaves, so taking one apart emits nothing.

use super::{Lowering, Operand, Values};
use crate::Result;
use crate::types::{MAX_LEAVES, MAX_VALUE_BYTES, Ty};
use smallvec::SmallVec;
use wavecc_ir::{Flags, Opcode, Type, Value};

/// The type and byte offset of each leaf.
pub type Leaves = SmallVec<[(Type, u64); 8]>;

impl Lowering {
    /// The leaves of a value of this type.
    pub(super) fn leaves(&self, ty: Ty) -> Result<Leaves> {
        let mut leaves = Leaves::new();
        if !matches!(ty, Ty::Value(_) | Ty::Token | Ty::Metadata)
            && let layout = self.layout(ty)?
            && (layout.leaves > MAX_LEAVES || layout.bytes > MAX_VALUE_BYTES)
        {
            let name = self.types.name(ty);
            let message = format!("a value of type `{name}` has more than {MAX_LEAVES} elements or 256 KiB");
            return Err(self.error(message).help("keep it in memory and copy it with `llvm.memcpy`"));
        }
        self.types.leaves(ty, 0, &mut leaves);
        Ok(leaves)
    }

    pub(super) fn flatten(&self, operand: Operand) -> impl Iterator<Item = Value> + '_ {
        let (single, run) = match operand.ty {
            Ty::VOID | Ty::Label => (None, &[][..]),
            Ty::Value(_) => (Some(operand.value()), &[][..]),
            ty => {
                let count = self.types.layout(ty).map_or(0, |layout| layout.leaves as usize);
                (None, &self.parts[operand.index as usize..][..count])
            }
        };
        single.into_iter().chain(run.iter().copied())
    }

    /// The operand of this type that has these leaves.
    pub(super) fn gather(&mut self, ty: Ty, values: &[Value]) -> Operand {
        if let (Ty::Value(ty), &[value]) = (ty, values) {
            return Operand::new(ty, value);
        }
        let index = self.parts.len() as u32;
        self.parts.extend_from_slice(values);
        Operand { ty, index }
    }

    /// Makes an operand leaf by leaf, from each leaf's position, type and byte offset.
    #[inline]
    pub(super) fn build(
        &mut self,
        ty: Ty,
        mut leaf: impl FnMut(&mut Self, usize, Type, u64) -> Value,
    ) -> Result<Operand> {
        if let Ty::Value(single) = ty
            && single != Type::VOID
        {
            return Ok(Operand::new(single, leaf(self, 0, single, 0)));
        }
        self.check_growth()?;
        let leaves = self.leaves(ty)?;
        let values: Values = leaves.iter().enumerate().map(|(n, &(ty, offset))| leaf(self, n, ty, offset)).collect();
        Ok(self.gather(ty, &values))
    }

    #[inline]
    pub(super) fn part(&self, operand: Operand, leaf: usize) -> Value {
        if let Ty::Value(_) = operand.ty { operand.value() } else { self.parts[operand.index as usize + leaf] }
    }

    /// The type at a path of indices, and its first leaf.
    fn locate(&self, whole: Ty, path: &[u64]) -> Result<(Ty, usize)> {
        path.iter().try_fold((whole, 0), |(ty, leaf), &index| match self.types.member(ty, index) {
            Some(member) => Ok((member.ty, leaf + member.first_leaf as usize)),
            None => Err(self.error(format!("`{}` has no element {index}", self.types.name(ty)))),
        })
    }

    pub fn extract_value(&mut self, aggregate: Operand, path: &[u64]) -> Result<Operand> {
        Ok(match self.locate(aggregate.ty, path)? {
            (Ty::Value(ty), leaf) => Operand::new(ty, self.part(aggregate, leaf)),
            (ty, leaf) => Operand { ty, index: aggregate.index + leaf as u32 },
        })
    }

    pub fn insert_value(&mut self, aggregate: Operand, element: Operand, path: &[u64]) -> Result<Operand> {
        let (ty, leaf) = self.locate(aggregate.ty, path)?;
        if ty != element.ty {
            return Err(self.mismatch(ty, element.ty));
        }
        let mut values: Values = self.flatten(aggregate).collect();
        values[leaf..].iter_mut().zip(self.flatten(element)).for_each(|(old, new)| *old = new);
        Ok(self.gather(aggregate.ty, &values))
    }

    pub fn select(&mut self, flags: Flags, condition: Value, if_true: Operand, if_false: Operand) -> Result<Operand> {
        if if_true.ty != if_false.ty {
            return Err(self.mismatch(if_true.ty, if_false.ty));
        }
        self.build(if_true.ty, |this, leaf, ty, _| {
            this.emit(Opcode::Select, ty, flags, &[condition, this.part(if_true, leaf), this.part(if_false, leaf)])
        })
    }

    pub fn freeze(&mut self, operand: Operand) -> Result<Operand> {
        self.build(operand.ty, |this, leaf, ty, _| this.plain(Opcode::Freeze, ty, &[this.part(operand, leaf)]))
    }

    /// A lane that exists, of a vector or of a scalar seen as one lane.
    pub(super) fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let ty = self.func.ty(vector);
        match self.func.op(vector) {
            _ if !ty.is_vector() => vector,
            Opcode::BuildVector => self.func.args(vector)[lane as usize],
            Opcode::Undef => self.func.undef(ty.element()),
            _ => {
                let index = self.func.constant(Type::I32, lane.into());
                self.plain(Opcode::ExtractLane, ty.element(), &[vector, index])
            }
        }
    }

    /// The value in every lane of `shape`, or the value itself if it has that shape already.
    pub(super) fn splat(&mut self, value: Value, shape: Type) -> Value {
        let ty = self.func.ty(value);
        if ty.is_vector() || !shape.is_vector() {
            return value;
        }
        self.plain(Opcode::BuildVector, shape.with_element(ty), &Values::from_elem(value, shape.lanes() as usize))
    }

    /// A mask entry beyond both vectors gives an undefined lane.
    pub fn shuffle(&mut self, first: Value, second: Value, mask: &[u32]) -> Result<Value> {
        let ty = self.func.ty(first);
        if !ty.is_vector() || ty != self.func.ty(second) || mask.is_empty() {
            return Err(self.error("`shufflevector` needs two vectors of one type, and a mask"));
        }
        let mut lanes = Values::with_capacity(mask.len());
        for (position, &source) in mask.iter().enumerate() {
            let lane = match source.checked_sub(ty.lanes()) {
                _ if position > 0 && mask[position - 1] == source => lanes[position - 1],
                None => self.lane(first, source),
                Some(lane) if lane < ty.lanes() => self.lane(second, lane),
                Some(_) => self.func.undef(ty.element()),
            };
            lanes.push(lane);
        }
        Ok(self.plain(Opcode::BuildVector, ty.vector(mask.len() as u32), &lanes))
    }

    /// A constant lane index as an `i32`; `None` if it lies beyond the vector, which gives poison.
    fn lane_index(&mut self, vector: Value, index: Value) -> Option<Value> {
        let ty = self.func.ty(index);
        match self.func.as_const(index) {
            _ if !ty.is_int() || ty.is_vector() || !self.func.ty(vector).is_vector() => Some(index),
            Some(lane) if lane >= self.func.ty(vector).lanes().into() => None,
            _ if ty == Type::I32 => Some(index),
            Some(lane) => Some(self.func.constant(Type::I32, lane)),
            None => Some(self.resize(index, Type::I32, Opcode::ZExt)),
        }
    }

    pub fn extract_element(&mut self, vector: Value, index: Value) -> Value {
        let element = self.func.ty(vector).element();
        match self.lane_index(vector, index) {
            Some(index) => self.plain(Opcode::ExtractLane, element, &[vector, index]),
            None => self.func.undef(element),
        }
    }

    pub fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> Value {
        match self.lane_index(vector, index) {
            Some(index) => self.like(Opcode::InsertLane, &[vector, element, index]),
            None => self.func.undef(self.func.ty(vector)),
        }
    }
}
