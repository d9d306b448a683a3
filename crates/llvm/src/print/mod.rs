//! Prints the IR as LLVM text, which both [`parse`](crate::parse) and LLVM read back.
//!
//! Values and blocks keep their numbers (`%v12`, `b3`), so a dump can be matched with a diagnostic or a debugger.
//! It never assumes that the IR is well formed, because a dump is how one finds out what is wrong with it.

mod body;
mod global;

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter, Write};
use wavecc_ir::{
    Attributes, Denormals, Extension, Function, Inlining, Linkage, Module, Param, Scalar, Type, Value, Visibility,
};

/// The whole module.
pub fn print(module: &Module) -> String {
    let mut printer = Printer::new(module);
    let printed = printer.whole_module();
    printed.map_or(String::new(), |()| printer.text)
}

/// One function, without declarations of what it uses.
pub fn print_function(module: &Module, func: &Function) -> String {
    let mut printer = Printer::new(module);
    let printed = printer.function(func);
    printed.map_or(String::new(), |()| printer.text)
}

struct Printer<'m> {
    module: &'m Module,
    text: String,
    /// The declaration of each intrinsic called so far, by name.
    intrinsics: BTreeMap<String, String>,
}

/// A name after its sigil, in quotes if it needs them.
struct Name<'a>(char, &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Name(sigil, name) = *self;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$' | '-');
        if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_plain) {
            write!(f, "{sigil}{name}")
        } else {
            write!(f, "{sigil}{}", Quoted(name.as_bytes()))
        }
    }
}

struct Quoted<'a>(&'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_char('"')?;
        self.0.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => f.write_char(byte as char),
            _ => write!(f, "\\{byte:02X}"),
        })?;
        f.write_char('"')
    }
}

fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The one type that stands for these results.
fn result_type(types: &[Type]) -> String {
    match types {
        [] => "void".into(),
        [only] => only.to_string(),
        _ => format!("{{ {} }}", join(types)),
    }
}

/// A type as it appears in an intrinsic's name.
fn type_suffix(ty: Type) -> String {
    let lanes = if ty.is_vector() { format!("v{}", ty.lanes()) } else { String::new() };
    match ty.scalar() {
        Scalar::Int(bits) => format!(".{lanes}i{bits}"),
        Scalar::BF16 => format!(".{lanes}bf16"),
        Scalar::Ptr(space) => format!(".{lanes}p{}", space.wide().0),
        Scalar::Void => String::new(),
        _ => format!(".{lanes}f{}", ty.element_bits()),
    }
}

fn linkage_and_visibility(linkage: Linkage, visibility: Visibility, is_defined: bool) -> String {
    let linkage_word = match linkage {
        Linkage::Weak if !is_defined => "extern_weak ",
        Linkage::Weak => "weak ",
        Linkage::LinkOnce if is_defined => "linkonce_odr ",
        Linkage::Internal if is_defined => "internal ",
        _ => "",
    };
    let visibility_word = match visibility {
        Visibility::Hidden if linkage != Linkage::Internal => "hidden ",
        Visibility::Protected if linkage != Linkage::Internal => "protected ",
        _ => "",
    };
    format!("{linkage_word}{visibility_word}")
}

/// Each attribute has a space before it.
fn param_attributes(param: &Param) -> String {
    let words = [
        (param.extension == Extension::Zero, " zeroext"),
        (param.extension == Extension::Sign, " signext"),
        (param.in_register, " inreg"),
        (param.no_alias, " noalias"),
        (param.read_only, " readonly"),
        (param.write_only && !param.read_only, " writeonly"),
    ];
    let mut text: String = words.iter().filter(|word| word.0).map(|word| word.1).collect();
    text.extend(param.by_reference.map(|bytes| format!(" byref([{bytes} x i8])")));
    text.extend(param.by_value.map(|bytes| format!(" byval([{bytes} x i8])")));
    text.extend(param.align.map(|bytes| format!(" align {bytes}")));
    text
}

/// A parameter's own name, unless that could clash with the name of a value or block.
fn param_name(func: &Function, index: usize) -> Option<&str> {
    let name = func.params.get(index)?.name.as_deref()?;
    let looks_generated =
        name.strip_prefix(['v', 'b']).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    (!looks_generated && !name.is_empty()).then_some(name)
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module) -> Printer<'m> {
        Printer { module, text: String::new(), intrinsics: BTreeMap::new() }
    }

    fn whole_module(&mut self) -> fmt::Result {
        let module = self.module;
        writeln!(
            self.text,
            "target triple = {}",
            Quoted(module.triple.as_deref().unwrap_or("amdgcn-amd-amdhsa").as_bytes())
        )?;
        if !module.globals.is_empty() {
            self.text.push('\n');
        }
        module.globals.values().try_for_each(|variable| global::write(&mut self.text, module, variable))?;
        module.aliases.iter().try_for_each(|alias| global::write_alias(&mut self.text, module, alias))?;
        for func in module.functions.values() {
            self.text.push('\n');
            self.function(func)?;
        }
        if !self.intrinsics.is_empty() {
            self.text.push('\n');
        }
        self.intrinsics.values().try_for_each(|declaration| writeln!(self.text, "{declaration}"))?;
        if let Some(version) = module.code_object_version {
            writeln!(self.text, "\n!llvm.module.flags = !{{!0}}")?;
            writeln!(self.text, "!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}00}}")?;
        }
        if !module.printf_formats.is_empty() {
            let nodes = join((1..=module.printf_formats.len()).map(|number| format!("!{number}")));
            writeln!(self.text, "\n!llvm.printf.fmts = !{{{nodes}}}")?;
            for (number, format) in (1..).zip(&module.printf_formats) {
                writeln!(self.text, "!{number} = !{{!{}}}", Quoted(format.as_bytes()))?;
            }
        }
        Ok(())
    }

    fn function(&mut self, func: &Function) -> fmt::Result {
        let keyword = if func.is_declaration() { "declare" } else { "define" };
        let qualifiers = linkage_and_visibility(func.linkage, func.visibility, !func.is_declaration());
        let convention = if func.is_kernel() { "amdgpu_kernel " } else { "" };
        let result_attributes =
            if let [only] = &func.results[..] { param_attributes(only) + " " } else { String::new() };
        let result = result_type(&func.results.iter().map(|result| result.ty).collect::<Vec<_>>());
        let entry: &[Value] = func.blocks.get(Function::ENTRY).map_or(&[], |entry| &entry.params);
        let params = func.params.iter().enumerate().map(|(index, param)| {
            let name = param_name(func, index).map(|name| Name('%', name).to_string());
            let name = name.or(entry.get(index).map(Value::to_string)).map_or(String::new(), |name| format!(" {name}"));
            format!("{}{}{name}", param.ty, param_attributes(param))
        });
        let (result_attributes, name) = (result_attributes.trim_start(), Name('@', &func.name));
        write!(self.text, "{keyword} {qualifiers}{convention}{result_attributes}{result} {name}({})", join(params))?;
        self.attributes(&func.attributes, func.is_declaration())?;
        if func.is_declaration() {
            return writeln!(self.text);
        }
        self.text.push_str(" {\n");
        body::Body::new(self, func).write()?;
        writeln!(self.text, "}}")
    }

    fn attributes(&mut self, attributes: &Attributes, is_declaration: bool) -> fmt::Result {
        self.text.push_str(match attributes.inlining {
            Inlining::Allowed => "",
            Inlining::Always => " alwaysinline",
            Inlining::Never => " noinline",
        });
        let mode = |mode| match mode {
            Some(Denormals::Ieee) => "ieee,ieee".to_owned(),
            Some(Denormals::Flush) => "preserve-sign,preserve-sign".to_owned(),
            None => "dynamic,dynamic".to_owned(),
        };
        let range = |(least, most): (u32, u32)| format!("{least},{most}");
        let (f32_mode, other_mode) = (attributes.f32_denormals, attributes.other_denormals);
        let pairs = [
            ("denormal-fp-math", other_mode.map(|_| mode(other_mode))),
            ("denormal-fp-math-f32", (f32_mode != other_mode).then(|| mode(f32_mode))),
            ("amdgpu-flat-work-group-size", attributes.flat_workgroup_size.map(range)),
            ("amdgpu-waves-per-eu", attributes.waves_per_eu.map(range)),
            ("uniform-work-group-size", attributes.uniform_workgroup_size.then(|| "true".into())),
            ("target-cpu", self.module.processor.clone()),
            ("target-features", self.module.features.clone()),
        ];
        for (key, value) in pairs {
            value.map_or(Ok(()), |value| write!(self.text, " \"{key}\"={}", Quoted(value.as_bytes())))?;
        }
        match attributes.required_workgroup_size {
            Some([x, y, z]) if !is_declaration => {
                write!(self.text, " !reqd_work_group_size !{{i32 {x}, i32 {y}, i32 {z}}}")
            }
            _ => Ok(()),
        }
    }
}
