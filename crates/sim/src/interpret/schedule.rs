//! Runs the work-items of a work-group in turn.
//!
//! A kernel with operations across lanes runs each wave in step: the lanes that are furthest behind go first, so all
//! that can rejoin before such an operation have done so. Otherwise every work-item is a team of its own.

use super::GARBAGE;
use super::dispatch::Dispatch;
use super::frame::unmodelled;
use super::intrinsic::{Participant, evaluate_collective};
use super::item::{Item, Pause, Tracer};
use super::memory::Memory;
use crate::finding::Fault;
use crate::{Finding, Options, Step};
use wavecc_ir::{Opcode, Value};

/// How often a team goes round its loops before the others get a turn, so that one may wait for another.
const ROUNDS_PER_TURN: u32 = 256;

pub struct Runner<'a> {
    dispatch: &'a Dispatch<'a>,
    pub memory: Memory,
    pub instructions: u64,
    pub warnings: Vec<Finding>,
}

fn is_runnable(item: &Item) -> bool {
    !matches!(item.pause, Pause::Barrier | Pause::Finished)
}

/// How far a work-item has come. One that has gone back to the top of a loop waits as if at its end.
fn progress(item: &Item) -> Vec<(u32, usize)> {
    let mut path = Vec::new();
    for (depth, frame) in item.frames.iter().enumerate() {
        path.extend(frame.plan.loops[frame.block].iter().map(|&header| (header, 0)));
        let has_looped = item.pause == Pause::Looped && depth + 1 == item.frames.len();
        path.push(if has_looped { (u32::MAX, 0) } else { (frame.plan.order[frame.block], frame.index + 1) });
        // Lanes that call different functions from one place must not meet inside them.
        path.extend(item.frames.get(depth + 1).map(|callee| (callee.id.as_u32(), 0)));
    }
    path
}

fn describe(item: &Item, inst: Option<Value>) -> String {
    let Some(frame) = item.frames.last() else { return "its entry".into() };
    let operation = inst.map_or("its end".into(), |inst| {
        let operands: Vec<_> =
            frame.func.args(inst).iter().map(|&arg| format!("{arg} = {:x?}", frame.get(arg))).collect();
        let op = format!("{:?}", frame.func.op(inst));
        // The fields of an access would bury the rest.
        let op = if op.contains('{') { op.split(['(', ' ']).next().unwrap_or_default() } else { &op };
        format!("{inst} = {op} {} ({})", frame.func.ty(inst), operands.join(", "))
    });
    format!("`{}`, block {}, {operation}", frame.func.name, frame.block)
}

impl<'a> Runner<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, memory: Memory) -> Runner<'a> {
        Runner { dispatch, memory, instructions: 0, warnings: Vec::new() }
    }

    /// The address is the instruction's offset in the source text, if it has one.
    fn finding(&self, item: &Item, fault: Fault) -> Finding {
        let (kind, message, _) = *fault.0;
        let inst = item.frames.last().and_then(|frame| frame.current());
        let span = item.frames.last().map(|frame| inst.map_or(frame.func.span, |inst| frame.func.span_of(inst)));
        let (map, span) = (&self.dispatch.module.source_map, span.unwrap_or_default());
        let line = |at: &wavecc_ir::Location| wavecc_code_object::SourceLine {
            function: map.subprograms[at.subprogram].name.clone(),
            file: map.files[at.file].path(),
            line: at.line,
            column: at.column,
        };
        Finding {
            kind,
            message,
            kernel: self.dispatch.launch.kernel.clone(),
            address: map.text_of(span).offset().unwrap_or(0) as u64,
            instruction: describe(item, inst),
            wave: Some((item.group, item.number / self.dispatch.wave_size)),
            lane: Some(item.lane()),
            source: map.frames(map.location_of(span)).map(line).collect(),
        }
    }

    pub fn run_group(&mut self, group: [u32; 3], options: &mut Options) -> Result<(), Box<Finding>> {
        let (dispatch, launch) = (self.dispatch, self.dispatch.launch);
        let [width, height, depth] =
            [0, 1, 2].map(|dim| (launch.grid[dim] - group[dim] * launch.block[dim]).min(launch.block[dim]));
        let id = |number| [number % width, number / width % height, number / width / height];
        let mut items: Vec<_> =
            (0..width * height * depth).map(|number| Item::new(dispatch, group, id(number), number)).collect();
        self.memory.lds.fill(GARBAGE as u8);
        let team_size = if dispatch.runs_in_step { dispatch.wave_size as usize } else { 1 };
        while items.iter().any(|item| item.pause != Pause::Finished) {
            for team in items.chunks_mut(team_size) {
                self.take_turn(team, options)?;
            }
            if !items.iter().any(is_runnable) {
                items.iter_mut().filter(|item| item.pause == Pause::Barrier).for_each(|item| item.pause = Pause::Ready);
            }
        }
        self.instructions += items.iter().map(|item| item.instructions).sum::<u64>();
        Ok(())
    }

    fn take_turn(&mut self, team: &mut [Item], options: &mut Options) -> Result<(), Box<Finding>> {
        for _ in 0..ROUNDS_PER_TURN {
            match team {
                _ if !team.iter().any(is_runnable) => break,
                [only] if only.pause != Pause::Collective => self.advance(only, options)?,
                _ => {
                    let places: Vec<_> = team.iter().map(|item| is_runnable(item).then(|| progress(item))).collect();
                    let last = places.iter().flatten().min();
                    let behind = team.iter_mut().zip(&places).filter(|(_, place)| place.as_ref() == last);
                    self.advance_together(behind.map(|(item, _)| item).collect(), options)?;
                }
            }
        }
        Ok(())
    }

    fn advance_together(&mut self, mut lanes: Vec<&mut Item>, options: &mut Options) -> Result<(), Box<Finding>> {
        if lanes.iter().any(|item| item.pause != Pause::Collective) {
            return lanes
                .into_iter()
                .filter(|item| item.pause != Pause::Collective)
                .try_for_each(|item| self.advance(item, options));
        }
        let Some((func, Some(inst))) = lanes[0].frames.last().map(|frame| (frame.func, frame.current())) else {
            return Ok(());
        };
        let Opcode::Intrinsic(intrinsic) = func.op(inst) else { return Ok(()) };
        let participant = |item: &&mut Item| {
            let operands = item
                .frames
                .last()
                .into_iter()
                .flat_map(|frame| func.args(inst).iter().map(|&arg| frame.get(arg).to_vec()));
            Participant { lane: item.lane(), operands: operands.collect() }
        };
        let active: Vec<_> = lanes.iter().map(participant).collect();
        for (item, own) in lanes.iter_mut().zip(&active) {
            let result = evaluate_collective(intrinsic, func.ty(inst), own, &active, self.dispatch.wave_size);
            let result = result.ok_or_else(|| self.finding(item, unmodelled()))?;
            item.complete(inst, &result);
        }
        Ok(())
    }

    fn advance(&mut self, item: &mut Item, options: &mut Options) -> Result<(), Box<Finding>> {
        let (wave_size, map) = (self.dispatch.wave_size, &self.dispatch.module.source_map);
        let mut tracer = options.trace.as_mut().map(|trace| {
            move |item: &Item, inst: Value| {
                let Some(frame) = item.frames.last() else { return };
                let (instruction, results) = (&describe(item, Some(inst)), &format!("{:x?}", frame.get(inst)));
                let address = map.text_of(frame.func.span_of(inst)).offset().unwrap_or(0) as u64;
                trace(&Step {
                    group: item.group,
                    wave: item.number / wave_size,
                    address,
                    exec: 1 << item.lane(),
                    instruction,
                    results,
                });
            }
        });
        let tracer = tracer.as_mut().map(|tracer| tracer as Tracer);
        item.run(&mut self.memory, options.wave_instruction_limit, tracer)
            .map_err(|fault| self.finding(item, fault))?;
        if let Some(fault) = self.memory.overrun.take() {
            let warning = self.finding(item, fault);
            if self.warnings.iter().all(|earlier| earlier.address != warning.address) {
                self.warnings.push(warning);
            }
            item.step_over();
        }
        Ok(())
    }
}
