//! The module block: types, and the headers of variables, functions and aliases.

use super::stream::{Entry, Nested, Operands, string};
use super::{PendingFunction, Reader, Slot, block, damaged, unsupported};
use crate::Result;
use crate::lower::{FunctionHeader, GlobalHeader, SymbolId};
use crate::types::{Composite, Signature, Ty};
use wavecc_ir::{AddressSpace, CallingConvention, Linkage, Type, Visibility};

const VERSION: u32 = 1;
const TRIPLE: u32 = 2;
const DATA_LAYOUT: u32 = 3;
const ASSEMBLY: u32 = 4;
const VARIABLE: u32 = 7;
const FUNCTION: u32 = 8;
const ALIAS: u32 = 14;
const IFUNC: u32 = 18;

fn linkage(code: u64) -> Linkage {
    match code {
        3 | 9 => Linkage::Internal,
        7 | 8 | 16 | 17 => Linkage::Weak,
        12 | 18 | 19 => Linkage::LinkOnce,
        _ => Linkage::External,
    }
}

fn visibility(code: u64) -> Visibility {
    match code {
        1 => Visibility::Hidden,
        2 => Visibility::Protected,
        _ => Visibility::Default,
    }
}

pub fn convention(code: u64) -> Result<CallingConvention> {
    match code {
        0 | 8 | 9 | 75 => Ok(CallingConvention::Function),
        76 | 91 => Ok(CallingConvention::Kernel),
        _ => Err(unsupported(&format!("calling convention {code}"))),
    }
}

/// An alignment stored as its logarithm plus one.
pub fn alignment(code: u64) -> Option<u32> {
    code.checked_sub(1).map(|log2| 1 << log2.min(31))
}

/// What must wait until the whole module block has been read.
#[derive(Default)]
struct Deferred {
    /// For each function with a body, in order, its index among those that were declared.
    bodies: Vec<Option<usize>>,
    aliases: Vec<(SymbolId, u64, Linkage)>,
    unnamed: u32,
}

impl<'a> Reader<'a> {
    pub(super) fn scan_module(&mut self, module: Nested<'a>) -> Result<()> {
        let (mut stream, mut operands) = (module.enter(&self.info), Vec::new());
        let (mut deferred, mut bodies) = (Deferred::default(), Vec::new());
        while let Some(entry) = stream.next(&mut operands)? {
            match entry {
                Entry::Record(code) => self.module_record(code, Operands(&operands), &mut deferred)?,
                Entry::Block(nested) => match nested.id {
                    block::INFO => self.info.read(nested)?,
                    block::TYPES => self.read_types(nested)?,
                    block::CONSTANTS => self.read_constants(nested)?,
                    block::FUNCTION => bodies.push(nested),
                    _ => self.tables.read(nested, &self.info)?,
                },
            }
            operands.clear();
        }
        if bodies.len() != deferred.bodies.len() {
            return Err(damaged("its functions and their bodies do not match"));
        }
        for (index, body) in deferred.bodies.into_iter().zip(bodies) {
            index.into_iter().for_each(|index| self.functions[index].body = Some(body));
        }
        for (symbol, value, linkage) in deferred.aliases {
            let declared = self.constant(value).and_then(|aliasee| self.out.declare_alias(symbol, aliasee, linkage));
            self.set_aside(symbol, true, declared);
        }
        self.apply_named_metadata()
    }

    fn set_aside(&mut self, symbol: SymbolId, is_definition: bool, declared: Result<()>) {
        if let Err(error) = declared {
            let error = self.out.refuse_symbol(symbol, is_definition, error);
            self.refusal = self.refusal.take().or(is_definition.then_some(error));
        }
    }

    fn module_record(&mut self, code: u32, mut record: Operands, deferred: &mut Deferred) -> Result<()> {
        match code {
            VERSION if record.next()? != 2 => return Err(unsupported("bitcode this old")),
            TRIPLE => self.out.set_triple(&string(record.0))?,
            DATA_LAYOUT => {
                self.alloca_space =
                    string(record.0).split('-').any(|part| part == "A5").then_some(AddressSpace::PRIVATE)
            }
            ASSEMBLY if !string(record.0).trim().is_empty() => return Err(unsupported("assembly outside a function")),
            IFUNC => return Err(unsupported("`ifunc`")),
            VARIABLE | FUNCTION | ALIAS => {
                let [offset, length] = record.array()?.map(|number| number as usize);
                let name = self.strings.get(offset..).and_then(|rest| rest.get(..length));
                let name =
                    String::from_utf8_lossy(name.ok_or_else(|| damaged("a name lies outside the string table"))?);
                self.out.spend(name.len() / 32)?;
                deferred.unnamed += u32::from(name.is_empty());
                let symbol = self.out.new_symbol(if name.is_empty() { Err(deferred.unnamed - 1) } else { Ok(&name) });
                let space = self.symbol_record(code, symbol, record, deferred)?;
                self.values.push(Slot::Symbol(symbol, space));
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives the address space of the symbol.
    fn symbol_record(
        &mut self,
        code: u32,
        symbol: SymbolId,
        mut record: Operands,
        deferred: &mut Deferred,
    ) -> Result<u64> {
        match code {
            VARIABLE => {
                let fields @ [_, flags, value, ..] = record.array::<6>()?;
                let declared = self.variable(symbol, fields, record);
                self.set_aside(symbol, value != 0, declared);
                Ok(flags >> 2)
            }
            FUNCTION => {
                let fields @ [_, _, is_declaration, ..] = record.array::<8>()?;
                let count = self.functions.len();
                let declared = self.function(symbol, fields);
                self.set_aside(symbol, is_declaration == 0, declared);
                if is_declaration == 0 {
                    deferred.bodies.push((self.functions.len() > count).then_some(count));
                }
                Ok(0)
            }
            _ => {
                let [_, space, value, linkage_code] = record.array()?;
                deferred.aliases.push((symbol, value, linkage(linkage_code)));
                Ok(space)
            }
        }
    }

    fn variable(
        &mut self,
        symbol: SymbolId,
        [ty, flags, value, linkage_code, align, _section]: [u64; 6],
        rest: Operands,
    ) -> Result<()> {
        let [visibility_code, thread_local, _unnamed_address, externally_initialized] =
            std::array::from_fn(|index| rest.0.get(index).copied().unwrap_or(0));
        let header = GlobalHeader {
            symbol,
            linkage: linkage(linkage_code),
            visibility: visibility(visibility_code),
            space: self.out.address_space(flags >> 2)?,
            is_constant: flags & 1 != 0,
            is_defined: value != 0,
            ty: self.ty(ty)?,
            align: alignment(align),
        };
        let header = if externally_initialized != 0 { header.set_by_host() } else { header };
        if thread_local != 0 {
            return Err(unsupported("a thread-local variable"));
        }
        if self.out.declare_global(header)?.is_some() {
            self.initial_values.push(value.checked_sub(1));
        }
        Ok(())
    }

    fn function(&mut self, symbol: SymbolId, fields: [u64; 8]) -> Result<()> {
        let [ty, convention_code, is_declaration, linkage_code, attributes, _align, _section, visibility_code] = fields;
        let signature =
            self.out.types.signature(self.ty(ty)?).ok_or_else(|| damaged("a function has the wrong kind of type"))?;
        let params = signature
            .params
            .iter()
            .zip(1..)
            .map(|(&ty, position)| Ok((ty, self.param_attributes(attributes, position)?, None)));
        let header = FunctionHeader {
            symbol,
            linkage: linkage(linkage_code),
            visibility: visibility(visibility_code),
            convention: convention(convention_code)?,
            result: (signature.result, self.param_attributes(attributes, 0)?),
            params: params.collect::<Result<_>>()?,
            variadic: signature.variadic,
            has_body: is_declaration == 0,
        };
        if self.out.declare_function(header)?.is_some() {
            self.functions.push(PendingFunction { attributes, body: None });
        }
        Ok(())
    }

    fn read_types(&mut self, nested: Nested<'a>) -> Result<()> {
        const COUNT: u32 = 1;
        const STRUCT_NAME: u32 = 19;
        let info = std::mem::take(&mut self.info);
        nested.for_each_record(&info, |code, operands, _| {
            if code != COUNT && code != STRUCT_NAME {
                let ty = self.type_record(code, Operands(operands));
                self.types.push(ty);
            }
            Ok(())
        })?;
        self.info = info;
        Ok(())
    }

    fn type_record(&mut self, code: u32, mut record: Operands) -> Result<Ty> {
        let list = |this: &Self, ids: &[u64]| ids.iter().map(|&id| this.ty(id)).collect::<Result<Vec<_>>>();
        Ok(Ty::Value(match code {
            2 => Type::VOID,
            3 => Type::F32,
            4 => Type::F64,
            10 => Type::F16,
            23 => Type::BF16,
            7 => self.out.integer_type(record.next()?)?,
            // A typed pointer has its pointee first.
            8 | 25 => Type::ptr(self.out.address_space(record.0.last().copied().unwrap_or(0))?),
            12 => match *record.0 {
                [lanes, element] => self.out.vector_type(lanes, self.ty(element)?)?,
                _ => return Err(unsupported("a scalable vector")),
            },
            5 => return Ok(Ty::Label),
            6 => return Ok(Ty::Opaque),
            16 => return Ok(Ty::Metadata),
            22 => return Ok(Ty::Token),
            11 => {
                let [count, element] = record.array()?;
                return self.out.composite(Composite::Array(self.ty(element)?, count));
            }
            18 | 20 => {
                let packed = record.next()? != 0;
                return self.out.composite(Composite::Struct { members: list(self, record.0)?, packed });
            }
            21 => {
                let [variadic, result] = record.array()?;
                let signature =
                    Signature { result: self.ty(result)?, params: list(self, record.0)?, variadic: variadic != 0 };
                return self.out.composite(Composite::Function(signature));
            }
            14 => return Err(unsupported("the type `fp128`")),
            26 => return Err(unsupported("a `target` type")),
            _ => return Err(unsupported("a type of another architecture")),
        }))
    }
}
