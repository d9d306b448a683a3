//! What the runtime and the command processor do: lay out the arguments and give each wave its first registers.
//!
//! Only what the descriptor and the metadata ask for is defined.

use super::address::{ScratchPlace, scratch_descriptor};
use super::memory::{Bytes, Global, MAX_ALLOCATIONS, PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE};
use super::wave::{Value, Wave};
use crate::alu::{Mode, low_bits};
use crate::registers::{EXEC, TTMP, VGPR};
use crate::rules::Machine;
use crate::{Arg, Launch};
use wavecc_code_object::{Argument, ArgumentKind, Field, Kernel};
use wavecc_isa::Feature;

/// On GFX7 and GFX8, where this queue's scratch starts within that of the device.
pub(super) const FLAT_SCRATCH_OFFSET: u32 = 0x1_0000;
/// What a kernel with a stack of unknown depth gets per lane, on top of its fixed size.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;
const MAX_SCRATCH_BYTES: u32 = 1 << 20;
const MAX_KERNARG_BYTES: u32 = 1 << 24;
/// The code before this offset loads the arguments on firmware that cannot preload them.
const PRELOAD_ENTRY: u64 = 256;

pub(super) struct Dispatch<'a> {
    machine: &'a Machine,
    kernel: &'a Kernel,
    launch: &'a Launch,
    pub lds_bytes: u32,
    scratch_bytes: u32,
    /// For each buffer argument, its allocation.
    pub buffers: Vec<Option<usize>>,
    kernarg: u64,
    packet: u64,
    queue: u64,
}

impl<'a> Dispatch<'a> {
    pub fn new(
        machine: &'a Machine,
        kernel: &'a Kernel,
        launch: &'a Launch,
        global: &mut Global,
    ) -> Result<Self, String> {
        check_shape(kernel, launch)?;
        let descriptor = &kernel.descriptor;
        let stack = descriptor.get(Field::USES_DYNAMIC_STACK) * DYNAMIC_STACK_BYTES;
        let scratch_bytes = descriptor.get(Field::PRIVATE_SEGMENT_SIZE).saturating_add(stack);
        if scratch_bytes > MAX_SCRATCH_BYTES {
            return Err(format!(
                "it needs {scratch_bytes} bytes of scratch per lane, and the limit is {MAX_SCRATCH_BYTES}"
            ));
        }
        let mapped: usize = global.allocations.iter().map(|allocation| allocation.bytes.len()).sum();
        launch.check_size(mapped as u64 + u64::from(scratch_bytes) * launch.group_size().next_multiple_of(64))?;
        let mut queue = Bytes::undefined(256);
        queue.put(0x40, &(PRIVATE_APERTURE | SHARED_APERTURE >> 32).to_le_bytes());
        let mut dispatch = Dispatch {
            machine,
            kernel,
            launch,
            lds_bytes: descriptor.get(Field::GROUP_SEGMENT_SIZE),
            scratch_bytes: scratch_bytes.next_multiple_of(4),
            buffers: Vec::new(),
            kernarg: 0,
            packet: 0,
            queue: global.allocate("the queue", queue, false),
        };
        let arguments = dispatch.lay_out_arguments(global)?;
        if u64::from(dispatch.lds_bytes) > machine.lds_bytes() {
            return Err(format!(
                "it needs {} bytes of LDS, and a work-group has {}",
                dispatch.lds_bytes,
                machine.lds_bytes()
            ));
        }
        dispatch.kernarg = global.allocate("the kernel arguments", arguments, false);
        dispatch.packet = global.allocate("the dispatch packet", dispatch.packet(), false);
        Ok(dispatch)
    }

    fn lay_out_arguments(&mut self, global: &mut Global) -> Result<Bytes, String> {
        let slots = self
            .kernel
            .metadata
            .as_ref()
            .map_or_else(|| natural_slots(self.launch), |metadata| metadata.arguments.clone());
        let (hidden, explicit): (Vec<_>, Vec<_>) = slots.iter().partition(|slot| slot.kind.is_hidden());
        let mut args = &self.launch.args[..];
        // One more LDS argument than the kernel takes is the size of its dynamic LDS variable.
        if let [rest @ .., Arg::Local(size)] = args
            && rest.len() == explicit.len()
        {
            (args, self.lds_bytes) = (rest, self.lds_bytes.saturating_add(*size));
        }
        if explicit.len() != args.len() {
            return Err(format!(
                "it takes {} arguments, and the launch has {}",
                explicit.len(),
                self.launch.args.len()
            ));
        }
        let size = slots.iter().map(|slot| slot.offset.saturating_add(slot.size)).max().unwrap_or(0);
        let size = size.max(self.kernel.descriptor.get(Field::KERNARG_SIZE));
        if size > MAX_KERNARG_BYTES || slots.len() + 8 > MAX_ALLOCATIONS {
            return Err("its arguments are too many or too large".into());
        }
        // Compilers count on being able to read a little past the last argument.
        let mut segment = Bytes::undefined((size as usize + 4).next_multiple_of(64));
        for (index, (slot, arg)) in explicit.into_iter().zip(args).enumerate() {
            self.buffers.push(matches!(arg, Arg::Buffer(_)).then_some(global.allocations.len()));
            let bytes = match arg {
                Arg::Buffer(bytes) => {
                    global.allocate(format!("argument {index}"), Bytes::of(bytes), true).to_le_bytes().to_vec()
                }
                Arg::Value(bytes) => bytes.clone(),
                Arg::Local(size) => {
                    let start = self
                        .lds_bytes
                        .checked_next_multiple_of(slot.pointee_align.unwrap_or(1).max(16))
                        .unwrap_or(u32::MAX);
                    self.lds_bytes = start.saturating_add(*size);
                    start.to_le_bytes().to_vec()
                }
            };
            let is_local = slot.kind == ArgumentKind::DynamicSharedPointer;
            if bytes.len() != slot.size as usize || (is_local && matches!(arg, Arg::Buffer(_))) {
                let kind = slot.kind.name();
                return Err(format!(
                    "argument {index} is a {kind} of {} bytes, and the launch gives {}",
                    slot.size,
                    describe(arg)
                ));
            }
            segment.put(slot.offset as usize, &bytes);
        }
        self.buffers.resize(self.launch.args.len(), None);
        for slot in hidden {
            segment.put(slot.offset as usize, &self.hidden_value(slot.kind).to_le_bytes()[..slot.size.min(8) as usize]);
        }
        Ok(segment)
    }

    fn hidden_value(&self, kind: ArgumentKind) -> u64 {
        use ArgumentKind::*;
        let Launch { grid, block, offset, dims, .. } = self.launch;
        let among = |kinds: [ArgumentKind; 3]| kinds.iter().position(|&other| other == kind);
        let per_dimension = (among([HiddenGlobalOffsetX, HiddenGlobalOffsetY, HiddenGlobalOffsetZ])
            .map(|dim| offset[dim]))
        .or(among([HiddenBlockCountX, HiddenBlockCountY, HiddenBlockCountZ]).map(|dim| (grid[dim] / block[dim]).into()))
        .or(among([HiddenGroupSizeX, HiddenGroupSizeY, HiddenGroupSizeZ]).map(|dim| block[dim].into()))
        .or(among([HiddenRemainderX, HiddenRemainderY, HiddenRemainderZ]).map(|dim| (grid[dim] % block[dim]).into()));
        per_dimension.unwrap_or(match kind {
            HiddenGridDims => (*dims).into(),
            HiddenDynamicLdsSize => (self.lds_bytes - self.kernel.descriptor.get(Field::GROUP_SEGMENT_SIZE)).into(),
            HiddenPrivateBase => PRIVATE_APERTURE >> 32,
            HiddenSharedBase => SHARED_APERTURE >> 32,
            HiddenQueuePtr => self.queue,
            _ => 0,
        })
    }

    fn packet(&self) -> Bytes {
        const KERNEL_DISPATCH: u16 = 2;
        let [x, y, z] = self.launch.block.map(|size| size as u16);
        let mut bytes: Vec<u8> = [KERNEL_DISPATCH, self.launch.dims.into(), x, y, z, 0].map(u16::to_le_bytes).concat();
        bytes.extend(
            self.launch.grid.into_iter().chain([self.scratch_bytes, self.lds_bytes]).flat_map(u32::to_le_bytes),
        );
        bytes.extend(
            [super::IMAGE_BASE + self.kernel.descriptor_address, self.kernarg, 0, 0].map(u64::to_le_bytes).concat(),
        );
        Bytes::of(&bytes)
    }

    /// The size of a work-group, which at the end of a dimension may be partial.
    pub fn group_size(&self, group: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|dim| (self.launch.grid[dim] - group[dim] * self.launch.block[dim]).min(self.launch.block[dim]))
    }

    /// No wave has offset zero, so code that forgets to add it fails.
    pub fn scratch_place(&self, wave: u32) -> ScratchPlace {
        let per_wave = (self.scratch_bytes * self.machine.lanes as u32).max(1).next_multiple_of(1024);
        ScratchPlace { wave_offset: (wave + 1) * per_wave, bytes_per_lane: self.scratch_bytes }
    }

    pub fn start_wave(&self, global: &Global, group: [u32; 3], index: u32, perturb: Option<u64>) -> Wave {
        let (machine, descriptor) = (self.machine, &self.kernel.descriptor);
        let fields = [
            (Field::ROUND_MODE_32, 0),
            (Field::ROUND_MODE_16_64, 2),
            (Field::DENORM_MODE_32, 4),
            (Field::DENORM_MODE_16_64, 6),
        ];
        let register = fields.into_iter().fold(0, |mode, (field, at)| mode | descriptor.get(field) << at)
            | (descriptor.get(Field::FP16_OVERFLOW) * Mode::FP16_OVERFLOW)
            | match machine.has(Feature::IeeeMode) {
                true => {
                    (descriptor.get(Field::DX10_CLAMP) * Mode::DX10_CLAMP)
                        | (descriptor.get(Field::IEEE_MODE) * Mode::IEEE)
                }
                false => Mode::DX10_CLAMP,
            };
        let mode = Mode { register, perturb, generation: machine.generation, fp8_fnuz: machine.cdna() == 3 };
        let entry = self.kernel.entry + if descriptor.has(Field::KERNARG_PRELOAD_LENGTH) { PRELOAD_ENTRY } else { 0 };
        let rows = if machine.agprs > 0 { 256 + machine.agprs } else { machine.vgprs };
        let mut wave = Wave::new(machine.lanes, rows.into(), super::IMAGE_BASE.wrapping_add(entry), mode);
        self.set_scalars(&mut wave, global, group, index);
        self.set_workitem_ids(&mut wave, group, index);
        wave
    }

    fn set_scalars(&self, wave: &mut Wave, global: &Global, group: [u32; 3], index: u32) {
        let (machine, descriptor) = (self.machine, &self.kernel.descriptor);
        let [buffer_low, buffer_high] = scratch_descriptor(machine);
        let flat_scratch = match machine.generation {
            ..=8 => u64::from(self.scratch_bytes) << 32 | u64::from(FLAT_SCRATCH_OFFSET),
            _ => SCRATCH_BASE,
        };
        let others =
            [self.packet, self.queue, self.kernarg, 0, flat_scratch, self.scratch_bytes.into()].map(u128::from);
        let inputs = [u128::from(buffer_high) << 64 | u128::from(buffer_low)].into_iter().chain(others);
        let mut values: Vec<Value> = Vec::new();
        for ((field, dwords), input) in Field::USER_SGPRS.into_iter().zip(inputs) {
            values.extend((0..dwords * descriptor.get(field)).map(|dword| Value::from((input >> (32 * dword)) as u64)));
        }
        let preloaded = (descriptor.get(Field::KERNARG_PRELOAD_OFFSET)..)
            .take(descriptor.get(Field::KERNARG_PRELOAD_LENGTH) as usize);
        values.extend(preloaded.map(|dword| {
            global.read(self.kernarg + 4 * u64::from(dword), 4).map_or(Value::UNDEFINED, |data| data.at(0))
        }));
        values.resize(descriptor.get(Field::USER_SGPR_COUNT) as usize, Value::UNDEFINED);

        let ids =
            [Field::WORKGROUP_ID_X, Field::WORKGROUP_ID_Y, Field::WORKGROUP_ID_Z].map(|field| descriptor.has(field));
        if machine.has(Feature::ArchitectedSgprs) {
            let [x, y, z] = [0, 1, 2].map(|dim| u64::from(group[dim]));
            wave.set_scalar(TTMP + 9, false, x.into());
            wave.set_scalar(TTMP + 8, false, Value { bits: u64::from(index) << 25, undefined: !(31 << 25) });
            if ids[1] || ids[2] {
                wave.set_scalar(TTMP + 7, false, (if ids[2] { z << 16 } else { 0 } | y & 0xffff).into());
            }
        } else {
            let waves = self.group_size(group).iter().product::<u32>().div_ceil(machine.lanes as u32);
            let info = u32::from(index == 0) << 31 | index << 20 | index << 6 | waves;
            let wants_offset = descriptor.has(Field::PRIVATE_SEGMENT) && !machine.has(Feature::ArchitectedFlatScratch);
            let rest =
                [(descriptor.has(Field::WORKGROUP_INFO), info), (wants_offset, self.scratch_place(index).wave_offset)];
            let system = ids.into_iter().zip(group).chain(rest);
            values.extend(system.filter(|&(enabled, _)| enabled).map(|(_, value)| Value::from(u64::from(value))));
        }
        (0..).zip(values).for_each(|(register, value)| wave.set_scalar(register, false, value));
    }

    fn set_workitem_ids(&self, wave: &mut Wave, group: [u32; 3], index: u32) {
        let [width, height, depth] = self.group_size(group);
        let first = index * wave.lanes as u32;
        let count = (width * height * depth - first).min(wave.lanes as u32);
        wave.set_scalar(EXEC, true, low_bits(count).into());
        let dimensions = self.kernel.descriptor.get(Field::WORKITEM_ID).min(2) as usize + 1;
        for (lane, item) in (first..first + count).enumerate() {
            let ids = [item % width, item / width % height, item / (width * height)].map(u64::from);
            if self.machine.has(Feature::PackedWorkitemIds) {
                wave.set_vector(
                    VGPR,
                    false,
                    lane,
                    ids[..dimensions].iter().rev().fold(0, |packed, id| packed << 10 | id).into(),
                );
            } else {
                (VGPR..)
                    .zip(&ids[..dimensions])
                    .for_each(|(register, &id)| wave.set_vector(register, false, lane, id.into()));
            }
        }
    }
}

fn check_shape(kernel: &Kernel, launch: &Launch) -> Result<(), String> {
    let items = launch.group_size();
    let metadata = kernel.metadata.as_ref();
    let limit =
        metadata.map(|metadata| metadata.max_flat_workgroup_size).filter(|&limit| limit > 0).unwrap_or(1024).min(1024);
    let is_ragged = (0..3).any(|dim| !launch.grid[dim].is_multiple_of(launch.block[dim]));
    match metadata.and_then(|metadata| metadata.reqd_workgroup_size) {
        _ if items == 0 || launch.grid.contains(&0) => {
            Err("the grid and the block must be at least 1 in each dimension".into())
        }
        _ if items > limit.into() => Err(format!("it allows {limit} work-items per group, and the launch has {items}")),
        Some(required) if required != launch.block => {
            Err(format!("it requires a block of {required:?}, not {:?}", launch.block))
        }
        _ if is_ragged && metadata.is_some_and(|metadata| metadata.uniform_work_group_size) => {
            Err(format!("it requires the grid {:?} to be a multiple of the block {:?}", launch.grid, launch.block))
        }
        _ => Ok(()),
    }
}

/// Without metadata, each argument is aligned to its size.
fn natural_slots(launch: &Launch) -> Vec<Argument> {
    let mut end = 0u32;
    let slot = |arg: &Arg| {
        let size = match arg {
            Arg::Buffer(_) => 8,
            Arg::Local(_) => 4,
            Arg::Value(bytes) => bytes.len().min(MAX_KERNARG_BYTES as usize) as u32,
        };
        let offset = end.min(MAX_KERNARG_BYTES).next_multiple_of(size.next_power_of_two().min(16));
        end = offset + size;
        Argument { offset, size, ..Argument::default() }
    };
    launch.args.iter().map(slot).collect()
}

fn describe(arg: &Arg) -> String {
    match arg {
        Arg::Buffer(_) => "a buffer".into(),
        Arg::Local(_) => "an LDS pointer".into(),
        Arg::Value(bytes) => format!("a value of {} bytes", bytes.len()),
    }
}
