//! Runs scalar and vector ALU instructions.
//!
//! An instruction is one [`Part`] or two: the halves of a packed operation, the two sides of a dual issue or a swap,
//! or the new and the saved EXEC. All parts read before any writes.

use super::bulk::{Bulk, Rows};
use super::lanes::Dpp;
use super::operand::{Dest, Place, Source};
use super::wave::{Value, Wave};
use crate::alu::{Mode, Operation};
use crate::finding::{Fault, FindingKind};
use crate::registers::{EXEC, SCC, ones};

#[derive(Clone, Copy)]
pub(super) struct Part {
    pub operation: Operation,
    pub sources: [Source; 4],
    pub dest: Option<Dest>,
    /// The lane mask that takes the flags of a vector operation.
    pub flags: Option<u16>,
    pub flags_to_exec: bool,
    pub bulk: Option<Bulk>,
}

/// Room for one part's inputs and results, kept between instructions.
pub(super) struct Workspace {
    inputs: [[u64; 64]; 4],
    results: [Value; 64],
    flags: Value,
    rows: Rows,
    in_bulk: bool,
}

impl Default for Workspace {
    fn default() -> Workspace {
        Workspace {
            inputs: [[0; 64]; 4],
            results: [Value::default(); 64],
            flags: Value::default(),
            rows: Rows::default(),
            in_bulk: false,
        }
    }
}

impl Part {
    pub fn new(operation: Operation, sources: [Source; 4], dest: Option<Dest>) -> Part {
        Part { operation, sources, dest, flags: None, flags_to_exec: false, bulk: None }
    }

    #[inline]
    fn inputs(&self, wave: &Wave, lane: usize) -> [Value; 4] {
        let mut inputs = [Value::default(); 4];
        for (input, source) in inputs.iter_mut().zip(&self.sources).take_while(|(_, source)| source.keep != 0) {
            *input = source.read(wave, lane);
        }
        inputs
    }

    fn compute(&self, wave: &Wave, lanes: u64, dpp: Option<&Dpp>, space: &mut Workspace) {
        let bulk = self.bulk.filter(|_| dpp.is_none() && lanes.count_ones() > 2);
        let flags = bulk.and_then(|bulk| bulk.run(&self.operation, &self.sources, wave, lanes, &mut space.rows));
        space.in_bulk = flags.is_some();
        space.flags = flags.map_or_else(|| self.compute_by_lane(wave, lanes, dpp, space), Value::from);
    }

    /// Gives the flags.
    #[inline(never)]
    fn compute_by_lane(&self, wave: &Wave, lanes: u64, dpp: Option<&Dpp>, space: &mut Workspace) -> Value {
        // Most lanes are defined and read their own inputs, so they can be fetched a register at a time.
        let mut one_by_one = lanes;
        let mut flags = Value::default();
        if dpp.is_none() && lanes.count_ones() > 4 {
            let rows = self.sources.iter().zip(&mut space.inputs).take_while(|(source, _)| source.keep != 0);
            one_by_one &= rows.fold(0, |tainted, (source, row)| tainted | gather(source, wave, &mut row[..wave.lanes]));
            let [a, b, c, d] = &space.inputs;
            for lane in ones(lanes & !one_by_one) {
                let (bits, flag) = self.operation.apply([a[lane], b[lane], c[lane], d[lane]], &wave.mode);
                space.results[lane] = bits.into();
                flags.bits |= u64::from(flag) << lane;
            }
        }
        for lane in ones(one_by_one) {
            let mut inputs = self.inputs(wave, lane);
            if let Some(dpp) = dpp {
                let source = &self.sources[0];
                inputs[0] = dpp.source_lane(wave, lane).map_or(source.flip.into(), |from| source.read(wave, from));
            }
            let (result, flag) = evaluate(&self.operation, inputs, &wave.mode);
            space.results[lane] = result;
            flags = flags.merge(flag, |all, bit| all | bit << lane);
        }
        flags
    }

    fn commit(&self, wave: &mut Wave, lanes: u64, space: &Workspace) {
        match self.dest {
            Some(dest) if space.in_bulk => {
                let rows = &space.rows.results[..usize::from(dest.bits / 32)];
                (dest.register..).zip(rows).for_each(|(register, row)| wave.set_lanes(register, lanes, row));
            }
            Some(dest) => ones(lanes).for_each(|lane| dest.write(wave, lane, space.results[lane])),
            None => {}
        }
        if let Some(mask) = self.flags {
            wave.set_mask(mask, space.flags);
        }
        if self.flags_to_exec {
            wave.set_mask(EXEC, space.flags);
        }
    }
}

/// The result and the flag of one lane, with their undefined bits.
#[inline]
pub(super) fn evaluate(operation: &Operation, [a, b, c, d]: [Value; 4], mode: &Mode) -> (Value, Value) {
    let (raw, shadow) = ([a.bits, b.bits, c.bits, d.bits], [a.undefined, b.undefined, c.undefined, d.undefined]);
    let (bits, flag) = operation.apply(raw, mode);
    let undefined = if shadow == [0; 4] { (0, false) } else { operation.undefined(raw, shadow, mode) };
    (Value { bits, undefined: undefined.0 }, Value { bits: flag.into(), undefined: undefined.1.into() })
}

/// Fetches a source for every lane, and returns the lanes in which it may be undefined.
fn gather(source: &Source, wave: &Wave, into: &mut [u64]) -> u64 {
    match source.place {
        Place::Vector(register) if source.wide => {
            let (low, high) = (wave.row(register), wave.row(register + 1));
            for ((input, &low), &high) in into.iter_mut().zip(&low.bits).zip(&high.bits) {
                *input = (u64::from(high) << 32 | u64::from(low)) & source.keep ^ source.flip;
            }
            low.tainted | high.tainted
        }
        Place::Vector(register) => {
            let row = wave.row(register);
            into.iter_mut().zip(&row.bits).for_each(|(input, &bits)| *input = source.select(bits.into()) ^ source.flip);
            row.tainted
        }
        Place::MaskBit(register) => {
            let mask = wave.mask(register);
            into.iter_mut().enumerate().for_each(|(lane, input)| *input = mask.bits >> lane & 1);
            mask.undefined
        }
        Place::LanesBelow => u64::MAX,
        Place::Constant(_) | Place::Scalar(_) | Place::IsZero(_) => {
            let value = source.read(wave, 0);
            into.fill(value.bits);
            if value.undefined == 0 { 0 } else { u64::MAX }
        }
    }
}

pub(super) fn run_vector(
    parts: &[Part],
    dpp: Option<&Dpp>,
    wave: &mut Wave,
    spaces: &mut [Workspace; 2],
) -> Result<(), Fault> {
    let lanes = dpp.map_or(wave.exec(), |dpp| dpp.written_lanes(wave));
    for (part, space) in parts.iter().zip(spaces.iter_mut()) {
        if !part.operation.is_modelled_in(wave.mode) {
            return Err(Fault::new(FindingKind::Unmodelled, "doubles are modelled only when rounding to nearest"));
        }
        part.compute(wave, lanes, dpp, space);
    }
    parts.iter().zip(spaces.iter()).for_each(|(part, space)| part.commit(wave, lanes, space));
    Ok(())
}

pub(super) fn run_scalar(parts: &[Part], wave: &mut Wave) {
    let mut results = [Default::default(); 2];
    for (part, result) in parts.iter().zip(&mut results) {
        *result = evaluate(&part.operation, part.inputs(wave, 0), &wave.mode);
    }
    for (part, (result, flag)) in parts.iter().zip(results) {
        if let Some(dest) = part.dest {
            dest.write(wave, 0, result);
        }
        if part.operation.sets_flag() {
            wave.set_scalar(SCC, false, flag);
        }
    }
}
