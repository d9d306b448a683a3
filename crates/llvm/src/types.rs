//! LLVM's types and their layout in memory.
//!
//! The IR has only scalars and vectors, so an aggregate value is the list of its leaves. Composite types are interned
//! by structure, which makes equality a comparison of handles.

use rustc_hash::FxHashMap;
use std::fmt::Write;
use wavecc_ir::Type;

/// The most scalars and vectors that one aggregate value may hold.
pub const MAX_LEAVES: u64 = 1 << 14;
/// A vector is smaller than this, so that its dwords fit a vector too. An aggregate value is no larger.
pub const MAX_VALUE_BYTES: u64 = 256 << 10;
/// How deeply types and constants may nest, which bounds every recursion over them.
pub const MAX_DEPTH: u32 = 128;
const MAX_BYTES: u64 = 1 << 61;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// A scalar, a vector or `void`.
    Value(Type),
    Composite(u32),
    Label,
    Metadata,
    Token,
    /// A struct whose members are not known.
    Opaque,
}

impl Ty {
    pub const VOID: Ty = Ty::Value(Type::VOID);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Composite {
    Array(Ty, u64),
    Struct { members: Vec<Ty>, packed: bool },
    Function(Signature),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Ty,
    pub params: Vec<Ty>,
    pub variadic: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The distance between elements of an array.
    pub bytes: u64,
    pub align: u32,
    /// Saturates.
    pub leaves: u64,
}

/// One element of an aggregate.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub ty: Ty,
    pub offset: u64,
    pub first_leaf: u64,
}

struct Entry {
    shape: Composite,
    layout: Option<Layout>,
    members: Vec<Member>,
    depth: u32,
}

#[derive(Default)]
pub struct Types {
    entries: Vec<Entry>,
    handles: FxHashMap<Composite, Ty>,
}

impl Types {
    /// `None` if the type nests too deeply.
    pub fn intern(&mut self, shape: Composite) -> Option<Ty> {
        if let Some(&ty) = self.handles.get(&shape) {
            return Some(ty);
        }
        let depth_of = |ty: &Ty| if let Ty::Composite(index) = ty { self.entries[*index as usize].depth } else { 0 };
        let mut placed = Vec::new();
        let (layout, depth) = match &shape {
            Composite::Array(element, count) => (self.lay_out_array(*element, *count), depth_of(element)),
            Composite::Struct { members, packed } => {
                (self.lay_out_struct(members, *packed, &mut placed), members.iter().map(depth_of).max().unwrap_or(0))
            }
            Composite::Function(signature) => {
                (None, signature.params.iter().map(depth_of).fold(depth_of(&signature.result), u32::max))
            }
        };
        if depth >= MAX_DEPTH {
            return None;
        }
        let ty = Ty::Composite(self.entries.len() as u32);
        self.handles.insert(shape.clone(), ty);
        self.entries.push(Entry { shape, layout, members: placed, depth: depth + 1 });
        Some(ty)
    }

    fn lay_out_array(&self, element: Ty, count: u64) -> Option<Layout> {
        let element = self.layout(element)?;
        let bytes = element.bytes.checked_mul(count).filter(|&bytes| bytes < MAX_BYTES)?;
        Some(Layout { bytes, align: element.align, leaves: element.leaves.saturating_mul(count) })
    }

    fn lay_out_struct(&self, members: &[Ty], packed: bool, placed: &mut Vec<Member>) -> Option<Layout> {
        let mut whole = Layout { bytes: 0, align: 1, leaves: 0 };
        for &ty in members {
            let member = self.layout(ty)?;
            let align = if packed { 1 } else { member.align };
            let offset = whole.bytes.next_multiple_of(align.into());
            placed.push(Member { ty, offset, first_leaf: whole.leaves });
            whole.bytes = Some(offset + member.bytes).filter(|&bytes| bytes < MAX_BYTES)?;
            whole.align = whole.align.max(align);
            whole.leaves = whole.leaves.saturating_add(member.leaves);
        }
        Some(Layout { bytes: whole.bytes.next_multiple_of(whole.align.into()), ..whole })
    }

    pub fn shape(&self, ty: Ty) -> Option<&Composite> {
        if let Ty::Composite(index) = ty { Some(&self.entries[index as usize].shape) } else { None }
    }

    pub fn signature(&self, ty: Ty) -> Option<&Signature> {
        if let Composite::Function(signature) = self.shape(ty)? { Some(signature) } else { None }
    }

    /// `None` for a type with no size.
    #[inline]
    pub fn layout(&self, ty: Ty) -> Option<Layout> {
        match ty {
            Ty::VOID => None,
            Ty::Value(ty) => Some(Layout { bytes: ty.stride().into(), align: ty.align(), leaves: 1 }),
            Ty::Composite(index) => self.entries[index as usize].layout,
            _ => None,
        }
    }

    /// How many elements an array, struct or vector has.
    pub fn len(&self, ty: Ty) -> Option<u64> {
        match (ty, self.shape(ty)) {
            (Ty::Value(vector), _) if vector.is_vector() => Some(vector.lanes().into()),
            (_, Some(Composite::Array(_, count))) => Some(*count),
            (_, Some(Composite::Struct { members, .. })) => Some(members.len() as u64),
            _ => None,
        }
    }

    /// The element type of an array or vector.
    pub fn element(&self, ty: Ty) -> Option<Ty> {
        match (ty, self.shape(ty)) {
            (Ty::Value(vector), _) if vector.is_vector() => Some(Ty::Value(vector.element())),
            (_, Some(Composite::Array(element, _))) => Some(*element),
            _ => None,
        }
    }

    /// An element of an array or struct that has a size.
    pub fn member(&self, ty: Ty, index: u64) -> Option<Member> {
        let Ty::Composite(handle) = ty else { return None };
        let entry = &self.entries[handle as usize];
        entry.layout?;
        match entry.shape {
            Composite::Array(ty, count) if index < count => {
                let element = self.layout(ty)?;
                Some(Member { ty, offset: element.bytes * index, first_leaf: element.leaves.saturating_mul(index) })
            }
            _ => entry.members.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// Appends the type and byte offset of each scalar or vector within a type.
    pub fn leaves(&self, ty: Ty, offset: u64, leaves: &mut impl Extend<(Type, u64)>) {
        match ty {
            Ty::VOID => {}
            Ty::Value(leaf) => leaves.extend([(leaf, offset)]),
            _ if self.layout(ty).is_none_or(|layout| layout.leaves == 0) => {}
            _ => (0..)
                .map_while(|index| self.member(ty, index))
                .for_each(|member| self.leaves(member.ty, offset + member.offset, leaves)),
        }
    }

    /// The type as LLVM writes it, shortened if it is long.
    pub fn name(&self, ty: Ty) -> String {
        let mut text = String::new();
        self.write_name(ty, &mut text);
        text
    }

    fn write_name(&self, ty: Ty, text: &mut String) {
        let write_list = |text: &mut String, open: &str, types: &[Ty], close: &str| {
            text.push_str(open);
            for (index, &ty) in types.iter().enumerate() {
                text.push_str(if index == 0 { "" } else { ", " });
                if text.len() > 100 {
                    text.push_str("...");
                    break;
                }
                self.write_name(ty, text);
            }
            text.push_str(close);
        };
        match (ty, self.shape(ty)) {
            (Ty::Value(ty), _) => drop(write!(text, "{ty}")),
            (Ty::Label, _) => text.push_str("label"),
            (Ty::Metadata, _) => text.push_str("metadata"),
            (Ty::Token, _) => text.push_str("token"),
            (_, None) => text.push_str("opaque"),
            (_, Some(Composite::Array(element, count))) => write_list(text, &format!("[{count} x "), &[*element], "]"),
            (_, Some(Composite::Struct { members, packed: false })) => write_list(text, "{ ", members, " }"),
            (_, Some(Composite::Struct { members, packed: true })) => write_list(text, "<{ ", members, " }>"),
            (_, Some(Composite::Function(signature))) => {
                self.write_name(signature.result, text);
                write_list(text, " (", &signature.params, ")");
            }
        }
    }
}
