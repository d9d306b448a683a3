//! A generated program, in a form that can be cut down without losing its meaning, and its text and launch.
//!
//! Values are named `%vN`. Words after `#` depend on what is left of the program, and are filled in last.

use std::fmt::Write;

use wavecc_sim::{Arg, Launch};

use super::types::Type;

/// The bytes of each kind of memory that belong to one work-item.
pub const SHARE: u32 = 64;

/// Results go to four buffers, each with the size of its floats. In the first three any NaN stands for any other.
pub const OUTPUTS: [(&str, usize); 4] = [("%halves", 2), ("%floats", 4), ("%doubles", 8), ("%out", 0)];

/// How a value may differ between work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// It is the same in the whole work-group.
    Uniform,
    /// The compiler may well keep it in an SGPR, but the program cannot rely on it.
    Scalar,
    Divergent,
}

#[derive(Clone, Copy)]
pub struct Facts {
    pub ty: Type,
    pub spread: Spread,
    /// It may hold a NaN whose sign and payload the IR leaves open.
    pub is_loose: bool,
}

/// What shrinking may do to a line.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Replace its value by any other.
    Free,
    /// Replace its value by zero: it keeps an operand in range.
    Guard,
    /// Nothing, while its value is used.
    Fixed,
    /// Remove it. It stays though nothing uses it.
    Effect,
}

/// One instruction, or several that make sense only together.
#[derive(Clone)]
pub struct Line {
    pub value: usize,
    pub role: Role,
    pub text: String,
    /// The row of [`OUTPUTS`] and the bytes there that `#slot` stands for.
    pub slot: Option<(usize, u32)>,
}

#[derive(Clone)]
pub struct Phi {
    pub value: usize,
    pub role: Role,
    /// By the index of the predecessor.
    pub incoming: Vec<(usize, String)>,
}

#[derive(Clone, Default)]
pub struct Block {
    pub phis: Vec<Phi>,
    pub lines: Vec<Line>,
    /// The terminator, with a `^` for each target.
    pub exit: String,
    pub targets: Vec<usize>,
    /// The only target that shrinking may make the branch always take, where the others would overrun a count.
    pub way_out: Option<usize>,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub signature: String,
    pub blocks: Vec<Block>,
}

/// A kernel argument before the outputs.
#[derive(Clone)]
pub struct Argument {
    pub declaration: String,
    pub content: Arg,
    /// The content is one work-item's, and each gets a variation of it.
    pub is_per_item: bool,
}

#[derive(Clone, Default)]
pub struct Program {
    /// Variables and metadata, each beginning with its name.
    pub globals: Vec<String>,
    /// A function calls only itself and earlier ones. The kernel is last.
    pub functions: Vec<Function>,
    pub values: Vec<Facts>,
    pub arguments: Vec<Argument>,
    /// The width and the height of a work-group.
    pub group: [u32; 2],
    pub groups: u32,
}

/// The line that stores the only result of a program for a processor that has no stores.
pub const FINAL_STORE: &str = "store <4 x i32> %final, ptr addrspace(1) %place, align 16";

/// What such a processor does in its place.
pub const EXPORT: &str = "%export = bitcast <4 x i32> %final to <4 x float>
  call void @llvm.r600.store.swizzle(<4 x float> %export, i32 0, i32 0)";

/// The numbers of the values that a text names.
pub fn values_in(text: &str) -> impl Iterator<Item = usize> {
    text.as_bytes().split(|&byte| byte == b'%').skip(1).filter_map(|rest| {
        let digits = rest.strip_prefix(b"v")?.iter().take_while(|byte| byte.is_ascii_digit());
        Some(digits.fold(0, |number, digit| 10 * number + usize::from(digit - b'0')))
    })
}

fn fill_in(mut template: &str, words: &[(String, String)]) -> String {
    let mut text = String::new();
    while let Some(at) = template.find('#') {
        let (word, meaning) = words.iter().find(|(word, _)| template[at..].starts_with(word)).expect("a known word");
        text.extend([&template[..at], meaning]);
        template = &template[at + word.len()..];
    }
    text + template
}

impl Function {
    /// Empties the blocks that the entry does not reach, and drops the values that nothing needs.
    fn prune(&mut self, values: usize) {
        let (mut reached, mut stack) = (vec![false; self.blocks.len()], vec![0]);
        while let Some(block) = stack.pop() {
            if !std::mem::replace(&mut reached[block], true) {
                stack.extend(&self.blocks[block].targets);
            }
        }
        self.blocks.iter_mut().zip(reached).filter(|(_, reached)| !reached).for_each(|(it, _)| *it = Block::default());
        let targets: Vec<_> = self.blocks.iter().map(|block| block.targets.clone()).collect();
        for (index, block) in self.blocks.iter_mut().enumerate() {
            block.phis.iter_mut().for_each(|phi| phi.incoming.retain(|(from, _)| targets[*from].contains(&index)));
        }

        let (mut lines, mut phis, mut is_live) = (vec![None; values], vec![None; values], vec![false; values]);
        for block in &self.blocks {
            block.phis.iter().for_each(|phi| phis[phi.value] = Some(phi));
            block.lines.iter().for_each(|line| lines[line.value] = Some(line));
            stack.extend(block.lines.iter().filter(|line| line.role == Role::Effect).map(|line| line.value));
            stack.extend(values_in(&block.exit));
        }
        while let Some(value) = stack.pop() {
            if !std::mem::replace(&mut is_live[value], true) {
                stack.extend(lines[value].iter().flat_map(|line| values_in(&line.text)));
                stack.extend(phis[value].iter().flat_map(|phi| &phi.incoming).flat_map(|(_, text)| values_in(text)));
            }
        }
        for block in &mut self.blocks {
            block.phis.retain(|phi| is_live[phi.value]);
            block.lines.retain(|line| is_live[line.value]);
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.blocks.iter().flat_map(|block| &block.lines)
    }
}

impl Program {
    /// Drops what can no longer matter.
    pub fn prune(&mut self) {
        self.functions.iter_mut().for_each(|function| function.prune(self.values.len()));
        for index in (0..self.functions.len() - 1).rev() {
            let name = &self.functions[index].name;
            if !self.functions[index + 1..].iter().flat_map(Function::lines).any(|line| line.text.contains(name)) {
                self.functions.remove(index);
            }
        }
    }

    /// The IR, and a launch of it.
    pub fn render(&self) -> (String, Launch) {
        let (mut code, mut strides) = (String::new(), [0u32; OUTPUTS.len()]);
        for function in &self.functions {
            _ = writeln!(code, "\ndefine {} {{", function.signature);
            for index in (0..function.blocks.len()).filter(|&index| !function.blocks[index].exit.is_empty()) {
                self.render_block(&function.blocks, index, &mut strides, &mut code);
            }
            code += "}\n";
        }
        let is_used = |global: &&String| global.split(' ').next().is_some_and(|name| code.contains(name));
        let globals: String = self.globals.iter().filter(is_used).map(|global| format!("{global}\n")).collect();

        let [width, height] = self.group;
        let (items, all) = (width * height, width * height * self.groups);
        let strides = strides.map(|stride| stride.next_multiple_of(16));
        let parameters = self.arguments.iter().map(|argument| argument.declaration.clone());
        let parameters: Vec<_> =
            parameters.chain(OUTPUTS.map(|(name, _)| format!("ptr addrspace(1) {name}"))).collect();
        let numbers = [("#width".into(), width), ("#items".into(), items), ("#lanes".into(), (items - 1) % 32 + 1)];
        let numbers = OUTPUTS.map(|(name, _)| format!("#stride{name}")).into_iter().zip(strides).chain(numbers);
        let mut words: Vec<_> = numbers.map(|(word, number)| (word, number.to_string())).collect();
        words.push(("#parameters".into(), parameters.join(", ")));
        let text = fill_in(&format!("target triple = \"amdgcn-amd-amdhsa\"\n{globals}{code}"), &words);

        let content = |argument: &Argument| match &argument.content {
            Arg::Buffer(bytes) if argument.is_per_item => {
                Arg::Buffer((0..all).flat_map(|item| bytes.iter().map(move |byte| byte ^ item as u8)).collect())
            }
            content => content.clone(),
        };
        let outputs = strides.map(|stride| Arg::Buffer(vec![0; (stride * all).max(16) as usize]));
        let arguments = self.arguments.iter().map(content).chain(outputs).collect();
        (text, Launch::new("test", [width * self.groups, height, 1], [width, height, 1], arguments))
    }

    fn render_block(&self, blocks: &[Block], index: usize, strides: &mut [u32], code: &mut String) {
        let block = &blocks[index];
        _ = writeln!(code, "b{index}:");
        for phi in &block.phis {
            let per_edge = phi.incoming.iter().flat_map(|(from, text)| {
                blocks[*from].targets.iter().filter(|&&to| to == index).map(move |_| format!("[{text}, %b{from}]"))
            });
            let incoming = per_edge.collect::<Vec<_>>().join(", ");
            _ = writeln!(code, "  %v{} = phi {} {incoming}", phi.value, self.values[phi.value].ty);
        }
        for line in &block.lines {
            let Some((output, bytes)) = line.slot else {
                _ = writeln!(code, "  {}", line.text);
                continue;
            };
            let offset = strides[output].next_multiple_of(bytes.next_power_of_two().min(16));
            strides[output] = offset + bytes;
            _ = writeln!(code, "  {}", line.text.replace("#slot", &offset.to_string()));
        }
        let exit =
            block.targets.iter().fold(block.exit.clone(), |exit, to| exit.replacen('^', &format!("label %b{to}"), 1));
        _ = writeln!(code, "  {exit}");
    }
}
