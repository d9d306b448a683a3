//! The machine simulator: runs a kernel from the bytes and the descriptor in a code object, whoever compiled it.
//!
//! `dispatch` sets a launch up, `code` and `lower` prepare each instruction once, and `group` steps the waves. Work-groups
//! run one after another, so results and reports are the same on every run.

mod access;
mod address;
mod arithmetic;
mod bulk;
mod bulk_access;
mod code;
mod control;
mod dispatch;
mod format;
mod group;
mod lanes;
mod lds;
mod lower;
mod matrix;
mod memory;
mod operand;
#[cfg(test)]
mod tests;
mod timing;
mod wave;

use crate::rules::{Machine, check_descriptor};
use crate::{Buffer, Error, Launch, Options, Outcome, Progress};
use code::Code;
use dispatch::Dispatch;
use group::{Log, Runner};
use memory::{Bytes, Global};
use std::sync::Arc;
use wavecc_code_object::{CodeObject, Image};
use wavecc_isa::Target;

/// The code object is the first allocation.
const IMAGE_BASE: u64 = Global::slot(0);

/// A loaded code object. Launches are independent: each starts from the object's own variables.
pub struct Simulator {
    object: CodeObject,
    target: Target,
    image: Arc<Image>,
    /// Per kernel, what earlier launches have decoded.
    code: Vec<Option<Code>>,
}

fn input_error(error: impl ToString) -> Error {
    Error::Input(error.to_string())
}

impl Simulator {
    /// Loads a linked or a relocatable code object.
    pub fn load(bytes: &[u8]) -> Result<Simulator, Error> {
        let object = CodeObject::parse(bytes).map_err(input_error)?;
        let target = Target::from_e_flags(object.e_flags).map_err(input_error)?;
        target.require_instructions().map_err(input_error)?;
        crate::check_memory(object.image_size()).map_err(|why| Error::Input(format!("cannot load this: {why}")))?;
        let image = Arc::new(object.image(IMAGE_BASE).map_err(input_error)?);
        Ok(Simulator { code: object.kernels.iter().map(|_| None).collect(), object, target, image })
    }

    pub fn object(&self) -> &CodeObject {
        &self.object
    }

    /// Runs a launch to its end, or to the first fault.
    pub fn run(&mut self, launch: &Launch, options: &mut Options) -> Result<Outcome, Error> {
        let mut result = self.execute(launch, options);
        match &mut result {
            Ok(Outcome { warnings, buffers, .. }) => {
                let stores = buffers.iter_mut().flatten().flat_map(|buffer| &mut buffer.undefined_store);
                crate::finding::add_source_lines(&self.object, warnings.iter_mut().chain(stores));
            }
            Err(Error::Finding(finding)) => crate::finding::add_source_lines(&self.object, [&mut **finding]),
            Err(_) => {}
        }
        result
    }

    fn execute(&mut self, launch: &Launch, options: &mut Options) -> Result<Outcome, Error> {
        let index = self.find_kernel(&launch.kernel)?;
        let kernel = &self.object.kernels[index];
        let machine = &Machine::new(&self.target, &kernel.descriptor);
        check_descriptor(machine, &kernel.descriptor, kernel.entry)
            .map_err(|fault| fault.at(&kernel.name, kernel.descriptor_address, "the kernel descriptor".into()))?;
        let mut global = Global::default();
        let parts = self.image.regions.iter().map(|region| (region.range.clone(), region.writable)).collect();
        global.map("the code object".into(), 0, Bytes::of(&self.image.bytes), parts);
        let dispatch = Dispatch::new(machine, kernel, launch, &mut global)
            .map_err(|why| Error::Input(format!("cannot launch `{}`: {why}", kernel.name)))?;

        let code = self.code[index].get_or_insert_with(|| Code::new(&kernel.name, self.image.clone()));
        let (groups, ids) = launch.group_ids();
        let progress = Progress { groups_done: 0, groups, instructions: 0 };
        let mut runner = Runner { machine, code, global, options, progress, log: Log::default() };
        for group in ids {
            runner.run_group(&dispatch, group).map_err(Error::Finding)?;
        }

        let Runner { code, mut global, mut log, progress, .. } = runner;
        let mut take = |allocation: usize| {
            let (bytes, undefined) = std::mem::take(&mut global.allocations[allocation].bytes).into_parts();
            let undefined_store = log.undefined_stores.remove(&allocation).filter(|_| !undefined.is_empty());
            Buffer { bytes, undefined, undefined_store }
        };
        let buffers = dispatch.buffers.iter().map(|allocation| allocation.map(&mut take)).collect();
        let waves = launch.block.iter().product::<u32>().div_ceil(machine.lanes as u32);
        Ok(Outcome {
            buffers,
            instructions: progress.instructions,
            cycles: log.totals.cycles(machine, waves.into(), dispatch.lds_bytes.into()),
            warnings: code.warnings.iter().cloned().chain(log.warnings).collect(),
        })
    }

    fn find_kernel(&self, name: &str) -> Result<usize, Error> {
        let names = || self.object.kernels.iter().map(|kernel| kernel.name.as_str());
        names().position(|other| other == name).ok_or_else(|| {
            let known = names().collect::<Vec<_>>().join(", ");
            Error::Input(format!("there is no kernel named `{name}`; the code object has: {known}"))
        })
    }
}
