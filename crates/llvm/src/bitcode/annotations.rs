//! The tables of attributes, metadata and scopes.

use super::locations::{BLOCK, BLOCK_FILE, FILE, LOCATION, SUBPROGRAM};
use super::stream::{BlockInfo, Nested, Operands, Stream, string};
use super::{Reader, block, damaged, lookup};
use crate::Result;
use crate::lower::{Attachment, FunctionAttributes, Metadata, ParamAttributes};
use rustc_hash::FxHashMap;
use wavecc_ir::{Access, Extension};

/// The position of a group that applies to the function itself. The result is 0, and parameters count from 1.
const WHOLE_FUNCTION: u64 = u32::MAX as u64;

enum Attribute {
    /// A kind, and its number or type if it has one.
    Known(u64, u64),
    Text(String, String),
}

struct Group {
    position: u64,
    attributes: Vec<Attribute>,
}

pub enum Node<'a> {
    String(&'a [u8]),
    Value(u64),
    /// The numbers of its items, each plus one.
    Tuple(Vec<u64>),
    /// The code of a node that locations are made of, and the fields after its flags.
    Debug(u8, [u32; 5]),
    Other,
}

#[derive(Default)]
pub struct Tables<'a> {
    groups: FxHashMap<u64, Group>,
    lists: Vec<Vec<u64>>,
    nodes: Vec<Node<'a>>,
    module_flags: Vec<u64>,
    printf_formats: Vec<u64>,
    pub attachment_kinds: FxHashMap<u64, Attachment>,
    pub workgroup_size_kind: Option<u64>,
    scopes: Vec<String>,
}

fn read_group(mut record: Operands) -> Result<(u64, Group)> {
    let [id, position] = record.array()?;
    let mut attributes = Vec::new();
    while let Some(form) = record.optional() {
        match form {
            0 | 5 => attributes.push(Attribute::Known(record.next()?, 0)),
            1 | 6 => attributes.push(Attribute::Known(record.next()?, record.next()?)),
            3 => attributes.push(Attribute::Text(record.terminated_string()?, String::new())),
            4 => attributes.push(Attribute::Text(record.terminated_string()?, record.terminated_string()?)),
            7 => record.array().and_then(|[_, bits]| record.skip_range(bits))?,
            8 => record.array().and_then(|[_, count, bits]| (0..count).try_for_each(|_| record.skip_range(bits)))?,
            _ => return Err(damaged("an attribute has an unknown form")),
        }
    }
    Ok((id, Group { position, attributes }))
}

impl<'a> Tables<'a> {
    /// Reads a block if it is one of these tables.
    pub fn read(&mut self, nested: Nested<'a>, info: &BlockInfo) -> Result<()> {
        use block::*;
        if !matches!(nested.id, ATTRIBUTE_GROUPS | ATTRIBUTE_LISTS | METADATA | METADATA_KINDS | SCOPES) {
            return Ok(());
        }
        let mut list_name = String::new();
        nested.for_each_record(info, |code, operands, blob| {
            match (nested.id, code, operands) {
                (ATTRIBUTE_GROUPS, ..) => self.groups.extend([read_group(Operands(operands))?]),
                (ATTRIBUTE_LISTS, ..) => self.lists.push(operands.to_vec()),
                (SCOPES, ..) => self.scopes.push(string(operands)),
                (_, 6, &[kind, ref name @ ..]) => match &*string(name) {
                    "reqd_work_group_size" => self.workgroup_size_kind = Some(kind),
                    name => self.attachment_kinds.extend(Attachment::from_name(name).map(|meaning| (kind, meaning))),
                },
                (_, 35, &[count, offset]) => self.read_strings(count, offset, blob)?,
                (_, 2, &[_, value]) => self.nodes.push(Node::Value(value)),
                (_, 3 | 5, items) => self.nodes.push(Node::Tuple(items.to_vec())),
                (_, 4, name) => list_name = string(name),
                (_, 10, nodes) if list_name == "llvm.module.flags" => self.module_flags = nodes.to_vec(),
                (_, 10, nodes) if list_name == "llvm.printf.fmts" => self.printf_formats = nodes.to_vec(),
                (_, LOCATION | FILE | SUBPROGRAM | BLOCK | BLOCK_FILE, fields) => {
                    let field = |index: usize| fields.get(index + 1).map_or(0, |&field| field as u32);
                    self.nodes.push(Node::Debug(code as u8, std::array::from_fn(field)));
                }
                // Named nodes, attachments to declarations and the index take no number.
                (_, 10 | 36 | 38 | 39, _) => {}
                _ => self.nodes.push(Node::Other),
            }
            Ok(())
        })
    }

    /// The blob holds every length, then all the characters.
    fn read_strings(&mut self, count: u64, offset: u64, blob: &'a [u8]) -> Result<()> {
        let cut_short = || damaged("its metadata strings end too early");
        let (lengths, mut characters) = blob.split_at_checked(offset as usize).ok_or_else(cut_short)?;
        let mut lengths = Stream::new(lengths);
        for _ in 0..count {
            self.nodes.push(Node::String(characters.split_off(..lengths.variable(6)? as usize).ok_or_else(cut_short)?));
        }
        Ok(())
    }

    pub fn node(&self, id: u64) -> Option<&Node<'a>> {
        self.nodes.get(usize::try_from(id).ok()?)
    }

    /// How many nodes there are. A function's own follow the module's, and go when it ends.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn forget_nodes_from(&mut self, count: usize) {
        self.nodes.truncate(count);
    }

    /// `list` counts from 1, with 0 for none.
    fn attributes(&self, list: u64, position: u64) -> Result<impl Iterator<Item = &Attribute>> {
        let groups = list.checked_sub(1).map(|list| lookup(&self.lists, list, "attribute list")).transpose()?;
        let groups = groups.into_iter().flatten().filter_map(|id| self.groups.get(id));
        Ok(groups.filter(move |group| group.position == position).flat_map(|group| &group.attributes))
    }
}

impl Reader<'_> {
    pub(super) fn param_attributes(&self, list: u64, position: u64) -> Result<ParamAttributes> {
        let mut found = ParamAttributes::default();
        for attribute in self.tables.attributes(list, position)? {
            match *attribute {
                Attribute::Known(1, bytes) if bytes.is_power_of_two() => found.align = Some(bytes.min(1 << 31) as u32),
                Attribute::Known(3, ty) => found.by_value = Some(self.ty(ty)?),
                Attribute::Known(5, _) => found.in_register = true,
                Attribute::Known(9, _) => found.no_alias = true,
                Attribute::Known(20 | 21, _) => found.read_only = true,
                Attribute::Known(24, _) => found.extension = Extension::Sign,
                Attribute::Known(34, _) => found.extension = Extension::Zero,
                Attribute::Known(52, _) => found.write_only = true,
                Attribute::Known(69, ty) => found.by_reference = Some(self.ty(ty)?),
                _ => {}
            }
        }
        Ok(found)
    }

    pub(super) fn function_attributes(&self, list: u64) -> Result<FunctionAttributes> {
        let mut found = FunctionAttributes::default();
        for attribute in self.tables.attributes(list, WHOLE_FUNCTION)? {
            match attribute {
                Attribute::Known(2, _) => found.set_keyword("alwaysinline"),
                Attribute::Known(14, _) => found.set_keyword("noinline"),
                Attribute::Known(..) => {}
                Attribute::Text(key, value) => found.set_string(key, value)?,
            }
        }
        Ok(found)
    }

    pub(super) fn metadata(&self, id: u64, depth: u32) -> Result<Metadata> {
        Ok(match lookup(&self.tables.nodes, id, "metadata node")? {
            Node::String(text) => Metadata::string(text),
            Node::Value(value) => self.constant(*value).map_or(Metadata::Other, |constant| Metadata::of(&constant)),
            Node::Tuple(items) if depth < Metadata::DEPTH && items.len() <= Metadata::ITEMS => {
                let item = |&id: &u64| id.checked_sub(1).map_or(Ok(Metadata::Other), |id| self.metadata(id, depth + 1));
                Metadata::Tuple(items.iter().map(item).collect::<Result<_>>()?)
            }
            _ => Metadata::Other,
        })
    }

    pub(super) fn apply_named_metadata(&mut self) -> Result<()> {
        for id in std::mem::take(&mut self.tables.module_flags) {
            self.out.set_module_flag(&self.metadata(id, 1)?)?;
        }
        for id in std::mem::take(&mut self.tables.printf_formats) {
            if let Some(Node::Tuple(items)) = self.tables.node(id)
                && let Some(Node::String(format)) = items.first().and_then(|id| self.tables.node(id.checked_sub(1)?))
            {
                self.out.add_printf_format(String::from_utf8_lossy(format).into())?;
            }
        }
        Ok(())
    }

    /// Applies the numbers of an ordering and a scope.
    pub(super) fn synchronise(&self, access: &mut Access, ordering: u64, scope: u64) -> Result<()> {
        access.ordering = super::instruction::ordering(ordering)?;
        self.out.set_scope(access, lookup(&self.tables.scopes, scope, "scope")?)
    }
}
