//! Where each IR value is: a run of 32-bit pieces. Splitting and joining values costs nothing until an instruction
//! needs consecutive registers.

use super::Selector;
use super::emit::{Source, Src};
use crate::mir::{Arg, File, Kind, Reg};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavecc_ir::{Opcode, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Reg(Reg),
    Const(u32),
    Undef,
}

impl Piece {
    pub fn is_scalar(self) -> bool {
        !matches!(self, Piece::Reg(reg) if reg.file() == File::Vector)
    }

    pub fn arg(self) -> Arg {
        match self {
            Piece::Reg(reg) => Arg::Reg(reg),
            Piece::Const(bits) => Arg::Const(bits),
            Piece::Undef => Arg::Undef,
        }
    }
}

impl From<Piece> for Src {
    fn from(piece: Piece) -> Src {
        match piece {
            Piece::Reg(reg) => reg.into(),
            Piece::Const(bits) => bits.into(),
            Piece::Undef => 0.into(),
        }
    }
}

/// A run of `Values::pieces`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    start: u32,
    pub dwords: u32,
}

impl Place {
    pub const NONE: Place = Place { start: 0, dwords: 0 };

    /// Both of two places that were made one after the other.
    pub fn followed_by(self, next: Place) -> Place {
        debug_assert_eq!(self.start + self.dwords, next.start);
        Place { start: self.start, dwords: self.dwords + next.dwords }
    }

    pub fn slice(self, offset: u32, dwords: u32) -> Place {
        Place { start: self.start + offset, dwords }
    }
}

#[derive(Default)]
pub struct Values {
    places: Vec<Place>,
    pieces: Vec<Piece>,
    /// For each register piece, its index within its tuple.
    offsets: Vec<u8>,
    /// The conversions from f16 that a multiply-add may make itself, by their results.
    pub widened: rustc_hash::FxHashMap<Reg, Value>,
    /// The loads that could write half a register instead, by their results.
    pub half_loads: rustc_hash::FxHashMap<Reg, usize>,
}

impl Values {
    pub fn reset(&mut self, values: usize) {
        self.places.clear();
        self.places.resize(values, Place::NONE);
        self.pieces.clear();
        self.offsets.clear();
        self.widened.clear();
        self.half_loads.clear();
    }

    pub fn define(&mut self, value: Value, place: Place) {
        self.places[value.index()] = place;
    }

    pub fn pieces_of(&self, value: Value) -> &[Piece] {
        self.pieces(self.places[value.index()])
    }

    pub fn of(&mut self, pieces: &[Piece]) -> Place {
        self.collect(pieces.iter().copied())
    }

    #[inline]
    pub fn of_reg(&mut self, reg: Reg) -> Place {
        let start = self.pieces.len() as u32;
        reg.for_each_piece(|offset, _| self.pieces.push(Piece::Reg(reg.slice(offset, 1))));
        Place { start, dwords: reg.dwords() }
    }

    pub fn collect(&mut self, pieces: impl Iterator<Item = Piece>) -> Place {
        let start = self.pieces.len() as u32;
        pieces.for_each(|piece| self.pieces.push(piece));
        Place { start, dwords: self.pieces.len() as u32 - start }
    }

    pub fn pieces(&self, place: Place) -> &[Piece] {
        &self.pieces[place.start as usize..][..place.dwords as usize]
    }

    /// The register that holds all the pieces, if they lie in order in one tuple, at a multiple of `align`.
    fn as_tuple(&self, place: Place, align: impl Fn(File) -> u32) -> Option<Reg> {
        let pieces = self.pieces(place);
        let Piece::Reg(first) = pieces[0] else { return None };
        let offset = u32::from(self.offsets[first.first_piece() as usize]);
        let in_order = pieces.iter().zip(0..).skip(1).all(|(&piece, index)| {
            piece == Piece::Reg(Reg::new(first.file(), first.first_piece() + index, 1))
                && u32::from(self.offsets[(first.first_piece() + index) as usize]) == offset + index
        });
        (in_order && offset % align(first.file()) == 0)
            .then(|| Reg::new(first.file(), first.first_piece(), place.dwords))
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn new_reg(&mut self, file: File, dwords: u32) -> Reg {
        match dwords {
            1 => self.values.offsets.push(0),
            _ => self.values.offsets.extend(0..dwords as u8),
        }
        self.program.new_reg(file, dwords)
    }

    #[inline]
    pub(super) fn place(&mut self, value: Value) -> Place {
        match self.values.places[value.index()] {
            Place::NONE => self.place_constant(value),
            place => place,
        }
    }

    #[inline(never)]
    fn place_constant(&mut self, value: Value) -> Place {
        let ty = self.func.ty(value);
        let dwords = if ty == Type::I1 { self.target.mask_dwords().into() } else { ty.dwords() };
        let bits = match self.func.op(value) {
            Opcode::Address(symbol) => match self.frame.lds_address(symbol) {
                Some(address) => u64::from(address),
                // It is not remembered: this block may not dominate the next use.
                None => return self.symbol_address(symbol, dwords),
            },
            // Sign extension makes true a full mask, and small negative numbers inline constants.
            Opcode::Const(_) if ty.is_int() => self.func.as_signed_const(value).unwrap_or(0) as u64,
            Opcode::Const(bits) => bits.get(),
            op => {
                debug_assert!(op == Opcode::Undef, "{value} ({op:?}) is used before it is selected");
                let place = self.values.collect((0..dwords).map(|_| Piece::Undef));
                self.values.define(value, place);
                return place;
            }
        };
        let place =
            self.values.collect((0..dwords).map(|i| Piece::Const(bits.checked_shr(32 * i).unwrap_or(0) as u32)));
        self.values.define(value, place);
        place
    }

    /// One dword of a value.
    #[inline]
    pub(super) fn part(&mut self, value: Value, index: u32) -> Src {
        let place = self.place(value);
        self.values.pieces(place)[index as usize].into()
    }

    pub(super) fn low(&mut self, value: Value) -> Src {
        self.part(value, 0)
    }

    pub(super) fn halves(&mut self, value: Value) -> [Src; 2] {
        [self.part(value, 0), self.part(value, 1)]
    }

    /// Joins dwords, without an instruction.
    pub(super) fn join(&mut self, parts: &[Src]) -> Place {
        if let [low, high] = *parts {
            let pieces = [self.piece_of(low), self.piece_of(high)];
            return self.values.of(&pieces);
        }
        let pieces: SmallVec<[Piece; 4]> = parts.iter().map(|&part| self.piece_of(part)).collect();
        self.values.of(&pieces)
    }

    pub(super) fn piece_of(&mut self, part: Src) -> Piece {
        match part.value {
            Source::Reg(reg) => Piece::Reg(reg),
            Source::Const(bits) => Piece::Const(bits as u32),
            Source::Final(_) => {
                let place = self.place_of(part);
                self.values.pieces(place)[0]
            }
        }
    }

    pub(super) fn is_scalar_place(&self, place: Place) -> bool {
        self.values.pieces(place).iter().all(|piece| piece.is_scalar())
    }

    /// Whether the scalar unit can read the value.
    pub(super) fn is_scalar(&mut self, value: Value) -> bool {
        let place = self.place(value);
        self.is_scalar_place(place)
    }

    /// A value of one or two dwords as a single operand.
    pub(super) fn whole(&mut self, value: Value) -> Src {
        let place = self.place(value);
        if let [only] = *self.values.pieces(place) {
            return only.into();
        }
        let (src, is_new) = self.gather(place);
        if is_new {
            self.remember_tuple(value, place, src);
        }
        src
    }

    pub(super) fn whole_place(&mut self, place: Place) -> Src {
        self.gather(place).0
    }

    fn gather(&mut self, place: Place) -> (Src, bool) {
        match *self.values.pieces(place) {
            [only] => (only.into(), false),
            [Piece::Const(low), Piece::Const(high)] => (Src::wide(u64::from(low) | u64::from(high) << 32), false),
            [Piece::Undef, Piece::Undef] => (Src::wide(0), false),
            _ => {
                let file = if self.is_scalar_place(place) { File::Scalar } else { File::Vector };
                let before = self.program.piece_count;
                (self.tuple(place, file).into(), self.program.piece_count != before)
            }
        }
    }

    /// Later uses take the tuple, so that the pieces end where it starts and need no copy.
    fn remember_tuple(&mut self, value: Value, place: Place, tuple: Src) {
        let all_registers = self.values.pieces(place).iter().all(|piece| matches!(piece, Piece::Reg(_)));
        if let Source::Reg(reg) = tuple.value
            && all_registers
            && self.flow.definition(value) == self.position
            && !self.func.op(value).is_constant()
        {
            let place = self.values.of_reg(reg);
            self.values.define(value, place);
        }
    }

    /// A value in consecutive VGPRs.
    pub(super) fn in_vgprs(&mut self, value: Value) -> Reg {
        let place = self.place(value);
        let reg = self.tuple(place, File::Vector);
        if place.dwords > 1 && self.values.pieces(place).iter().all(|piece| !piece.is_scalar()) {
            self.remember_tuple(value, place, reg.into());
        }
        reg
    }

    /// Pieces in consecutive registers of one file. Only a uniform value may go from VGPRs to SGPRs.
    pub(super) fn tuple(&mut self, place: Place, file: File) -> Reg {
        if let [only] = *self.values.pieces(place) {
            return self.in_file(only.into(), file, 1);
        }
        let aligned_vgprs = self.target.has(wavecc_isa::Feature::AlignedVgprTuples);
        let align = |file| match file {
            File::Scalar => place.dwords.next_power_of_two().min(4),
            File::Vector | File::Accumulator => 1 + u32::from(aligned_vgprs),
        };
        if let Some(reg) = self.values.as_tuple(place, align).filter(|reg| reg.file() == file) {
            return reg;
        }
        let mut parts: SmallVec<[Arg; 8]> = SmallVec::new();
        for index in 0..place.dwords as usize {
            parts.push(match self.values.pieces(place)[index] {
                Piece::Reg(reg) if file == File::Scalar => Arg::Reg(self.in_file(reg.into(), file, 1)),
                piece => piece.arg(),
            });
        }
        self.build(file, place.dwords, &parts)
    }

    pub(super) fn build(&mut self, file: File, dwords: u32, parts: &[Arg]) -> Reg {
        let reg = self.new_reg(file, dwords);
        self.push(Kind::Build, &[Arg::Reg(reg)], parts);
        reg
    }

    /// Builds the tuple of a value that is mostly used whole once, where it is defined.
    pub(super) fn settle(&mut self, ty: Type, place: Place) -> Place {
        let &[low, high] = self.values.pieces(place) else { return place };
        let registers = [low, high].iter().filter(|piece| matches!(piece, Piece::Reg(_))).count();
        if ty == Type::F64 && registers > 0 || ty.is_ptr() && registers == 2 && low.is_scalar() == high.is_scalar() {
            let tuple = self.whole_place(place);
            return self.place_of(tuple);
        }
        place
    }
}
