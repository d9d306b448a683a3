//! A function block: its tables, its blocks, and the numbering of its values.
//!
//! Metadata follows the instructions that it is attached to, so all records are gathered before any is lowered.

use super::locations::Sources;
use super::stream::{Entry, Nested, Operands, string};
use super::{Reader, Slot, block, damaged, lookup};
use crate::Result;
use crate::lower::{Annotations, Attachment, FunctionAttributes, Operand};
use crate::types::Ty;
use rustc_hash::FxHashMap;
use std::ops::Range;
use wavecc_ir::{Block, FuncId, Function, Value};

const DECLARE_BLOCKS: u32 = 1;

/// Debug locations, operand bundles, block address users and debug records.
pub fn is_instruction(code: u32) -> bool {
    !matches!(code, DECLARE_BLOCKS | 33 | 35 | 55 | 60..=66)
}

#[derive(Default)]
pub struct Locals {
    /// Made when first named, as the text reader does.
    blocks: Vec<Option<Block>>,
    /// Placeholders for values that are used before their instruction.
    awaited: FxHashMap<u64, Operand>,
}

/// A body's instructions, with the ranges of their operands.
#[derive(Default)]
struct Gathered {
    instructions: Vec<(u32, Range<usize>, Annotations)>,
    operands: Vec<u64>,
    block_count: u64,
    param_names: Vec<(u64, String)>,
}

/// A value's number and type.
#[derive(Clone, Copy)]
pub struct Reference {
    pub id: u64,
    pub ty: Ty,
}

impl<'a> Reader<'a> {
    pub(super) fn read_definition(&mut self, id: FuncId) -> Result<()> {
        let function = &self.functions[id.as_u32() as usize];
        let mut attributes = self.function_attributes(function.attributes)?;
        let Some(body) = function.body else {
            self.out.set_attributes(id, attributes);
            return Ok(());
        };
        let (values, pool, nodes) = (self.values.len(), self.pool.len(), self.tables.node_count());
        let params = values..values + self.out.param_count(id);
        self.values.resize(params.end, Slot::Local(Operand::VOID));
        let gathered = self.gather(body, &mut attributes, params.end as u64)?;
        self.out.set_attributes(id, attributes);
        for (value, name) in &gathered.param_names {
            value
                .checked_sub(values as u64)
                .into_iter()
                .for_each(|index| self.out.name_param(id, index as usize, name));
        }
        let sources = self.read_sources(id, body)?;
        let operands = self.out.begin_function(id, body.size() / 4)?;
        self.values[params].iter_mut().zip(operands).for_each(|(slot, operand)| *slot = Slot::Local(operand));
        self.lower_blocks(id, &gathered, sources.as_ref())?;
        if let Some(resolver) = &mut self.resolver {
            resolver.map.name_params(&mut self.out.func, std::iter::empty());
        }
        self.values.truncate(values);
        self.pool.truncate(pool);
        self.tables.forget_nodes_from(nodes);
        self.out.end_function(id)
    }

    fn gather(&mut self, body: Nested<'a>, attributes: &mut FunctionAttributes, params_end: u64) -> Result<Gathered> {
        let (mut stream, mut gathered) = (body.enter(&self.info), Gathered::default());
        loop {
            let start = gathered.operands.len();
            match stream.next(&mut gathered.operands)? {
                None => return Ok(gathered),
                Some(Entry::Record(code)) if is_instruction(code) => {
                    gathered.instructions.push((code, start..gathered.operands.len(), Annotations::default()));
                }
                Some(Entry::Record(DECLARE_BLOCKS)) => {
                    gathered.block_count = Operands(&gathered.operands[start..]).next()?
                }
                Some(Entry::Record(_)) => gathered.operands.truncate(start),
                Some(Entry::Block(nested)) => match nested.id {
                    block::CONSTANTS => self.read_constants(nested)?,
                    block::METADATA => self.tables.read(nested, &self.info)?,
                    block::ATTACHMENTS => self.read_attachments(nested, attributes, &mut gathered)?,
                    block::VALUE_NAMES => nested.for_each_record(&self.info, |code, operands, _| {
                        if let (1, &[value, ref name @ ..]) = (code, operands)
                            && value < params_end
                        {
                            gathered.param_names.push((value, string(name)));
                        }
                        Ok(())
                    })?,
                    _ => {}
                },
            }
        }
    }

    /// A record lists kinds and nodes, after an instruction's number unless they belong to the function.
    fn read_attachments(
        &self,
        nested: Nested,
        attributes: &mut FunctionAttributes,
        gathered: &mut Gathered,
    ) -> Result<()> {
        nested.for_each_record(&self.info, |_, operands, _| {
            let (subject, pairs) = operands.split_at(operands.len() % 2);
            for &[kind, node] in pairs.as_chunks().0 {
                match (subject, self.tables.attachment_kinds.get(&kind)) {
                    ([], _) if Some(kind) == self.tables.workgroup_size_kind => {
                        attributes.require_workgroup_size(&self.metadata(node, 0)?)?;
                    }
                    (&[index], Some(&kind)) => {
                        let node = if let Attachment::Hint(_) = kind {
                            crate::lower::Metadata::Other
                        } else {
                            self.metadata(node, 0)?
                        };
                        lookup(&gathered.instructions, index, "instruction")?;
                        gathered.instructions[index as usize].2.add(kind.meaning(&node));
                    }
                    _ => {}
                }
            }
            Ok(())
        })
    }

    fn lower_blocks(&mut self, id: FuncId, gathered: &Gathered, sources: Option<&Sources>) -> Result<()> {
        let mismatch = || damaged("a function's blocks and instructions do not match");
        if !(1..=gathered.instructions.len() as u64).contains(&gathered.block_count) {
            return Err(mismatch());
        }
        self.locals = Locals { blocks: vec![None; gathered.block_count as usize], awaited: FxHashMap::default() };
        self.locals.blocks[0] = Some(Function::ENTRY);
        let mut instructions = gathered.instructions.iter();
        for number in 0..gathered.block_count {
            let block = self.block(number)?;
            self.out.begin_block(block);
            loop {
                self.out.check_growth()?;
                if let Some(sources) = sources {
                    self.enter_site(sources, gathered.instructions.len() - instructions.len());
                }
                let (code, range, notes) = instructions.next().ok_or_else(mismatch)?;
                match self.instruction(id, *code, Operands(&gathered.operands[range.clone()]), *notes)? {
                    Some(result) if result.ty == Ty::VOID => {}
                    Some(result) => {
                        sources.into_iter().for_each(|sources| self.name_site(sources));
                        self.define(result)?
                    }
                    None => break,
                }
            }
        }
        if instructions.next().is_none() && self.locals.awaited.is_empty() { Ok(()) } else { Err(mismatch()) }
    }

    fn define(&mut self, result: Operand) -> Result<()> {
        if !self.locals.awaited.is_empty()
            && let Some(placeholder) = self.locals.awaited.remove(&(self.values.len() as u64))
        {
            if placeholder.ty != result.ty {
                return Err(self.out.mismatch(placeholder.ty, result.ty));
            }
            self.out.fill_placeholder(placeholder, result);
        }
        self.values.push(Slot::Local(result));
        Ok(())
    }

    pub(super) fn block(&mut self, number: u64) -> Result<Block> {
        lookup(&self.locals.blocks, number, "block")?;
        Ok(*self.locals.blocks[number as usize].get_or_insert_with(|| self.out.func.add_block()))
    }

    /// A value of a known type, given by its distance back from the next one.
    #[inline]
    pub(super) fn relative(&self, distance: u64, ty: Ty) -> Reference {
        Reference { id: (self.values.len() as u32).wrapping_sub(distance as u32).into(), ty }
    }

    /// A distance, followed by a type if the value is not defined yet.
    #[inline]
    pub(super) fn typed_reference(&self, record: &mut Operands) -> Result<Reference> {
        let id = self.relative(record.next()?, Ty::VOID).id;
        let ty = match self.values.get(id as usize) {
            Some(&Slot::Local(operand)) => operand.ty,
            Some(&Slot::Constant { ty, .. }) => self.ty(ty)?,
            Some(Slot::Symbol(..)) => self.constant(id)?.ty,
            None => self.ty(record.next()?)?,
        };
        Ok(Reference { id, ty })
    }

    #[inline]
    pub(super) fn resolve(&mut self, Reference { id, ty }: Reference, in_phi: bool) -> Result<Operand> {
        let operand = match self.values.get(id as usize) {
            _ if matches!(ty, Ty::VOID | Ty::Label) => return Err(damaged("an operand has the wrong kind of type")),
            Some(&Slot::Local(operand)) => operand,
            Some(_) => self.constant(id).and_then(|constant| self.out.constant(&constant))?,
            None => {
                let known = self.locals.awaited.get(&id).copied();
                let placeholder = known.map_or_else(|| self.out.placeholder(ty), Ok)?;
                self.locals.awaited.insert(id, placeholder);
                if !in_phi {
                    self.out.use_placeholder();
                }
                placeholder
            }
        };
        if operand.ty == ty { Ok(operand) } else { Err(self.out.mismatch(ty, operand.ty)) }
    }

    #[inline]
    pub(super) fn value(&mut self, reference: Reference) -> Result<Value> {
        self.out.value_type(reference.ty)?;
        Ok(self.resolve(reference, false)?.value())
    }

    #[inline]
    pub(super) fn typed_operand(&mut self, record: &mut Operands) -> Result<Operand> {
        self.resolve(self.typed_reference(record)?, false)
    }

    #[inline]
    pub(super) fn typed_value(&mut self, record: &mut Operands) -> Result<Value> {
        self.value(self.typed_reference(record)?)
    }

    /// The next operand, which has the type of an earlier one.
    #[inline]
    pub(super) fn value_like(&mut self, record: &mut Operands, ty: wavecc_ir::Type) -> Result<Value> {
        self.value(self.relative(record.next()?, Ty::Value(ty)))
    }
}
