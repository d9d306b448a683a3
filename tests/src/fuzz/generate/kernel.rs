//! The module and its kernel: arguments, variables, and what comes before and after the statements.

use wavecc_sim::Arg;

use super::operand::SECTION;
use super::output::EXACT;
use super::*;
use crate::fuzz::program::{Argument, FINAL_STORE, Function, SHARE};

/// Few work-items cost little. Some groups must reach the upper half of a wave, and some a second wave.
const GROUPS: [[u32; 2]; 14] = [
    [2, 1],
    [3, 1],
    [4, 1],
    [5, 1],
    [6, 1],
    [7, 1],
    [8, 1],
    [3, 3],
    [13, 1],
    [32, 1],
    [35, 1],
    [12, 3],
    [64, 1],
    [67, 1],
];

const UNROLL_HINTS: [&str; 5] = ["full\"", "enable\"", "disable\"", "count\", i32 2", "count\", i32 3"];

impl Generator {
    pub(super) fn module(&mut self) {
        self.program.group = self.random.pick(if self.has_barriers { &GROUPS[6..] } else { &GROUPS });
        self.program.groups = if self.program.group[0] < 9 { self.random.pick(&[1, 1, 1, 2, 3]) } else { 1 };
        // Exports are laid out in the order of the whole grid.
        if !self.abilities.stores && self.program.group[1] > 1 {
            self.program.groups = 1;
        }
        let input = self.input_bytes();
        let digit = |digit: u8| char::from(b"0123456789ABCDEF"[usize::from(digit)]);
        let spelled: String = input.iter().flat_map(|byte| ['\\', digit(byte / 16), digit(byte % 16)]).collect();
        self.program.globals = vec![
            format!("@table = internal addrspace(4) constant [{} x i8] c\"{spelled}\", align 16", input.len()),
            format!("@shares = internal addrspace(3) global [#items x [{SHARE} x i8]] poison, align 16"),
            format!("@cells = internal addrspace(3) global [#items x [{SHARE} x i8]] poison, align 16"),
            format!("@mail = internal addrspace(3) global [#items x [{SHARE} x i8]] poison, align 16"),
        ];
        for (index, hint) in UNROLL_HINTS.iter().enumerate() {
            let node = format!("!{index} = distinct !{{!{index}, !{{!\"llvm.loop.unroll.{hint}}}}}");
            self.program.globals.push(node);
        }
        if self.random.one_in(6) {
            self.statements.extend(vec![Self::call as Statement; self.statements.len() / 3]);
            (0..=self.random.below(3)).for_each(|_| self.callee());
        }
        self.kernel(input);
    }

    pub(super) fn unroll_hint(&mut self) -> String {
        let index = self.random.below(2 * UNROLL_HINTS.len() as u32) as usize;
        if index < UNROLL_HINTS.len() { format!(", !llvm.loop !{index}") } else { String::new() }
    }

    fn input_bytes(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (section, ty) in [I32, HALF, FLOAT, DOUBLE, I64].into_iter().enumerate() {
            while bytes.len() < (section + 1) * SECTION as usize {
                let bits = match ty.fraction() {
                    Some(fraction) if !self.random.one_in(8) => self.random.float(ty.width(), fraction),
                    None if self.random.one_in(2) => self.random.bits(),
                    _ => self.number(ty),
                };
                bytes.extend(&bits.to_le_bytes()[..ty.width() as usize / 8]);
            }
        }
        bytes
    }

    fn buffer_argument(&mut self, space: u32, name: &str, bytes: Vec<u8>, is_per_item: bool) {
        let declaration = format!("ptr addrspace({space}) {}{name}", self.random.pick(&["", "noalias "]));
        self.program.arguments.push(Argument { declaration, content: Arg::Buffer(bytes), is_per_item });
    }

    fn value_argument(&mut self) {
        let small = [Type::int(8), Type::int(16), HALF, Type::int(16).vector(2)];
        let ty = self.random.pick(&[&small[..], &[I32, I32, I32, I64, FLOAT, DOUBLE, I32.vector(4)]].concat());
        let lane = |_| self.number(ty).to_le_bytes()[..ty.width() as usize / 8].to_vec();
        let content = Arg::Value((0..ty.lanes.max(1)).flat_map(lane).collect());
        let value = self.new_value(Facts { ty, spread: Spread::Uniform, is_loose: false });
        self.program.arguments.push(Argument {
            declaration: format!("{ty} {}", name(value)),
            content,
            is_per_item: false,
        });
        self.body.scope.push(value);
        self.is_used[value] = true;
    }

    /// Starts a function, with the numbers of the work-item.
    pub(super) fn open_body(&mut self, result: Option<Type>) {
        self.body = Body { blocks: vec![Block::default()], result, ..Body::default() };
        let mut text = "$ = call i32 @llvm.amdgcn.workitem.id.x()".to_owned();
        if self.program.group[1] > 1 {
            text = text.replace('$', "$.x")
                + "\n  $.y = call i32 @llvm.amdgcn.workitem.id.y()\n  $.r = mul i32 $.y, #width\n  $ = add i32 $.r, $.x";
        }
        let id = self.line(Role::Fixed, I32, text);
        self.body.id = self.with_spread(id, Spread::Divergent);
        self.body.global_id = self.body.id.clone();
        if self.program.groups > 1 {
            let group = define!(self, Fixed: I32, "call i32 @llvm.amdgcn.workgroup.id.x()");
            let first = define!(self, Fixed: I32, "mul i32 {group}, #items");
            self.body.global_id = define!(self, Fixed: I32, "add i32 {first}, {}", self.body.id);
            self.publish(&group);
        }
        self.publish(&self.body.global_id.clone());
    }

    pub(super) fn float_mode(&self) -> &'static str {
        if self.flushes_denormals { " \"denormal-fp-math-f32\"=\"preserve-sign,preserve-sign\"" } else { "" }
    }

    fn kernel(&mut self, input: Vec<u8>) {
        self.open_body(None);
        let share: Vec<u8> = (0..SHARE).map(|_| self.random.bits() as u8).collect();
        self.buffer_argument(GLOBAL, "%in", input.clone(), false);
        (0..self.random.below(4)).for_each(|_| self.value_argument());
        self.buffer_argument(4, "%constants", input, false);
        self.buffer_argument(GLOBAL, "%work", share, true);
        self.buffer_argument(GLOBAL, "%mail", vec![0; SHARE as usize], true);
        self.buffer_argument(GLOBAL, "%cells", vec![memory::CELL_BYTE; SHARE as usize], false);
        (0..self.random.below(3)).for_each(|_| self.value_argument());
        // Preloaded arguments come first.
        let preloaded = if self.abilities.is_gcn && self.random.one_in(4) { self.random.below(8) as usize } else { 0 };
        for Argument { declaration, .. } in self.program.arguments.iter_mut().take(preloaded) {
            *declaration = declaration.replace(" %", " inreg %");
        }

        self.open_outputs();
        let memories = self.open_memories();
        self.budget = self.random.pick(&[1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 12, 28]);
        self.write_statements(self.budget);
        self.observe_unused(0);
        self.close_memories(memories);
        if !self.abilities.stores {
            let (sums, id) = (&self.body.outputs[EXACT], &self.body.global_id);
            self.effect(format!(
                "%final = load <4 x i32>, ptr addrspace(5) {sums}
  %place = getelementptr <4 x i32>, ptr addrspace(1) %out, i32 {id}\n  {FINAL_STORE}"
            ));
            self.block().lines.last_mut().into_iter().for_each(|line| line.slot = Some((EXACT, 16)));
        }
        self.write_return();

        let sizes = self.random.pick(&["1,1024", "1,256", "1,#items", "#items,#items"]);
        let signature = format!(
            "amdgpu_kernel void @test(#parameters) \"amdgpu-flat-work-group-size\"=\"{sizes}\"{}",
            self.float_mode()
        );
        let blocks = std::mem::take(&mut self.body.blocks);
        self.program.functions.push(Function { name: "@test".into(), signature, blocks });
    }
}
