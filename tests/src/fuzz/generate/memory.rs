//! Loads, stores, block transfers and atomics.
//!
//! Every pointer in scope leads to [`SHARE`] bytes that belong to the work-item, are aligned to 16, and hold
//! determined bits. So any access through one is free of races, whatever it overlaps.

use super::*;
use crate::fuzz::program::SHARE;

/// What shared cells start as. Four of these are a whole number as a float, with room to add small ones exactly.
pub const CELL_BYTE: u8 = 0x4b;

/// Places that all work-items update, each by one atomic operation. Each has 8 bytes for it, and 8 for a checksum.
#[derive(Default)]
pub struct Cells {
    global_used: u32,
    local_used: u32,
    /// The line that fills those in LDS.
    local_filled: Option<String>,
}

impl Generator {
    /// The kernel's first pointers. It returns those whose memory is gone after the launch.
    pub(super) fn open_memories(&mut self) -> Vec<(String, Type)> {
        let [global, local] = [GLOBAL, LOCAL].map(Type::pointer);
        let mut passing = vec![(self.private_array(), Type::pointer(PRIVATE))];
        if self.abilities.stores {
            let id = self.body.global_id.clone();
            let work = define!(self, Fixed: global, "getelementptr [{SHARE} x i8], {global} %work, i32 {id}");
            self.publish(&work);
            let share = format!("$ = getelementptr [{SHARE} x i8], {local} @shares, i32 {}", self.body.id);
            passing.push((self.filled(local, share), local));
        }
        if self.has_barriers {
            self.cells.local_filled = Some(self.line(
                Role::Fixed,
                local,
                format!(
                    "$.p = getelementptr [{SHARE} x i8], {local} @cells, i32 {}
  call void @llvm.memset({local} align 16 $.p, i8 {CELL_BYTE}, i32 {SHARE}, i1 false)\n  {}
  $ = getelementptr i8, {local} @cells, i32 0",
                    self.body.id,
                    lanes::BARRIER
                ),
            ));
        }
        passing
    }

    pub(super) fn close_memories(&mut self, mut passing: Vec<(String, Type)>) {
        passing.retain(|(pointer, _)| values_in(pointer).any(|value| self.is_used[value]));
        for (pointer, ty) in passing {
            for row in 0..SHARE / 16 {
                let text =
                    format!("$.p = getelementptr <4 x i32>, {ty} {pointer}, i32 {row}\n  $ = load <4 x i32>, {ty} $.p");
                let loaded = self.line(Role::Free, I32.vector(4), text);
                self.observe(loaded, I32.vector(4));
            }
        }
        if let Some(cells) = self.cells.local_filled.take().filter(|_| self.cells.local_used > 0) {
            let ty = I64.vector(2 * self.cells.local_used);
            let text = format!("{}\n  $ = load {ty}, ptr addrspace(3) {cells}, align 16", lanes::BARRIER);
            let loaded = self.line(Role::Free, ty, text);
            self.observe(loaded, ty);
        }
    }

    /// Adds a line that defines a pointer, with what fills its memory, and offers the pointer.
    fn filled(&mut self, ty: Type, definition: String) -> String {
        let fill = match self.random.below(3) {
            0 => {
                format!("call void @llvm.memset({ty} align 16 $, i8 {}, i32 {SHARE}, i1 false)", self.random.below(99))
            }
            _ => format!(
                "$.i = and i32 {}, 31\n  $.s = getelementptr i128, ptr addrspace(1) %in, i32 $.i
  call void @llvm.memcpy({ty} align 16 $, ptr addrspace(1) align 16 $.s, i32 {SHARE}, i1 false)",
                self.body.id
            ),
        };
        let pointer = self.line(Role::Fixed, ty, format!("{definition}\n  {fill}"));
        self.publish(&pointer);
        self.with_spread(pointer, Spread::Divergent)
    }

    /// A slot in the entry block.
    fn stack_slot(&mut self, ty: &str) -> String {
        let current = std::mem::replace(&mut self.body.current, 0);
        let slot = define!(self, Fixed: Type::pointer(PRIVATE), "alloca {ty}, align 16, addrspace(5)");
        self.body.current = current;
        self.with_spread(slot, Spread::Divergent)
    }

    pub(super) fn private_array(&mut self) -> String {
        let slot = self.stack_slot(&format!("[{} x i32]", SHARE / 4));
        self.filled(Type::pointer(PRIVATE), format!("$ = getelementptr i8, ptr addrspace(5) {slot}, i32 0"))
    }

    fn pointers(&self) -> impl Iterator<Item = (String, Type)> {
        let all = self.body.scope.iter().map(|&value| (name(value), self.program.values[value].ty));
        all.filter(|(_, ty)| ty.is_pointer())
    }

    pub(super) fn any_pointer(&mut self) -> (String, Type) {
        let pointers: Vec<_> = self.pointers().collect();
        self.random.pick(&pointers)
    }

    /// A pointer of a type that some pointer in scope has, or a flat one.
    pub(super) fn pointer(&mut self, ty: Type) -> String {
        let fitting: Vec<_> = self.pointers().filter(|&(_, own)| own == ty || ty == Type::pointer(FLAT)).collect();
        let (pointer, own) = self.random.pick(&fitting);
        if own == ty { pointer } else { define!(self, Fixed: ty, "addrspacecast {own} {pointer} to {ty}") }
    }

    pub(super) fn pointer_type(&mut self) -> Type {
        if self.abilities.flat && self.random.one_in(2) { Type::pointer(FLAT) } else { self.any_pointer().1 }
    }

    pub(super) fn new_pointer(&mut self) {
        let ty = self.pointer_type();
        let pointer = match self.random.below(8) {
            0 if self.abilities.stores => return drop(self.private_array()),
            1 if self.abilities.flat && self.context.repeats <= 8 => {
                let any = self.operand(I32);
                let size = format!("$.a = and i32 {any}, 7\n  $.n = add i32 $.a, {}", SHARE / 4);
                let allocation = size + "\n  $ = alloca i32, i32 $.n, align 16, addrspace(5)";
                return drop(self.filled(Type::pointer(PRIVATE), allocation));
            }
            2 | 3 => self.pointer(ty),
            _ => {
                let (test, a, b) = (self.condition(), self.pointer(ty), self.pointer(ty));
                define!(self, Fixed: ty, "select i1 {test}, {ty} {a}, {ty} {b}")
            }
        };
        self.publish(&pointer);
    }

    /// An index below `count`, with its type.
    fn index(&mut self, count: u32) -> (String, Type) {
        let counters: Vec<_> = self.body.counters.iter().filter(|counter| counter.2 <= count).cloned().collect();
        if !counters.is_empty() && !self.random.one_in(4) {
            let (counter, ty, bound) = self.random.pick(&counters);
            let flags = self.random.pick(&["", "nsw ", "nuw nsw "]);
            let index = match self.random.below(4) {
                0 => define!(self, Guard: ty, "add {flags}{ty} {counter}, {}", self.random.below(count - bound + 1)),
                1 => define!(self, Guard: ty, "sub {flags}{ty} {}, {counter}", count - 1),
                2 => define!(self, Guard: ty, "mul {flags}{ty} {counter}, {}", count / bound),
                _ => counter,
            };
            return (index, ty);
        }
        let ty = self.random.pick(&[I32, I32, I64, Type::int(16)]);
        if !self.has_variable_indices || self.random.one_in(2) {
            return (self.random.below(count).to_string(), ty);
        }
        let spread = self.random_spread();
        let any = self.within(spread, |it| it.operand(ty));
        (define!(self, Guard: ty, "and {ty} {any}, {}", count - 1), ty)
    }

    /// A place with room for `bytes` behind it, and the type of the pointer to it.
    fn address(&mut self, bytes: u32, align: u32) -> (String, Type) {
        let ((base, ty), (index, index_type)) = (self.any_pointer(), self.index((SHARE - bytes) / align + 1));
        let step = |from: &str, index: &str| format!("[{align} x i8], {ty} {from}, {index_type} {index}");
        if index_type.width() < 16 || !self.random.one_in(6) {
            let flags = self.random.pick(&["", "inbounds ", "inbounds nuw "]);
            return (define!(self, Fixed: ty, "getelementptr {flags}{}", step(&base, &index)), ty);
        }
        // Out of the object and back, so that an offset is folded onto a base that is far away or negative.
        let detour = self.random.pick(&[1, 16, 255, 512, 1025, 4096, 20000]) * self.random.pick(&[1, -1]);
        let text = format!(
            "$.i = sub {index_type} {index}, {detour}\n  $.p = getelementptr {}\n  $ = getelementptr {}",
            step(&base, "$.i"),
            step("$.p", &detour.to_string())
        );
        (self.line(Role::Fixed, ty, text), ty)
    }

    pub(super) fn storable_type(&mut self) -> Type {
        Some(self.some_type()).filter(|ty| ty.fills_its_bytes() && ty.bits() <= 256).unwrap_or(I32)
    }

    /// Loads and stores near each other, as merging and forwarding like them.
    pub(super) fn accesses(&mut self) {
        let ty = self.storable_type();
        let (bytes, count) = (ty.bits() / 8, self.random.pick(&[1, 1, 2, 4]).min(SHARE * 8 / ty.bits()));
        let natural = (1 << bytes.trailing_zeros()).min(16);
        let align = self.random.pick(&[natural, natural, natural, 1, 2, 4, 8, 16]);
        let (base, pointer) = self.address(bytes * count, align);
        let bias = self.random.pick(&[1, 3, 3, 5]);
        for _ in 0..=self.random.below(2 * count) {
            let offset = bytes * self.random.below(count);
            let at = define!(self, Fixed: pointer, "getelementptr i8, {pointer} {base}, i32 {offset}");
            let at = format!("{pointer} {at}, align {}", 1 << (align | offset).trailing_zeros());
            let volatile = if self.random.one_in(16) { "volatile " } else { "" };
            if self.random.below(6) < bias {
                let loaded = define!(self, ty, "load {volatile}{ty}, {at}");
                self.publish(&loaded);
            } else {
                let spread = self.random_spread();
                let value = self.within(spread, |it| it.operand(ty));
                let value = self.exact(value, ty);
                self.effect(format!("store {volatile}{ty} {value}, {at}"));
            }
        }
    }

    pub(super) fn block_transfer(&mut self) {
        let (most, align) = (self.random.pick(&[1, 3, 7, 8, 12, 15, 16, 31, 32, 47]), self.random.pick(&[1, 2, 4, 16]));
        let ((to, to_type), (from, from_type)) = (self.address(most, align), self.address(most, align));
        let mut length = most.to_string();
        if self.has_variable_indices && self.context.repeats <= 4 && self.random.one_in(3) {
            let any = self.operand(I32);
            length = define!(self, Guard: I32, "and i32 {any}, {most}");
        }
        let (op, source) = match self.random.below(3) {
            0 => ("memset", format!("i8 {}", self.operand(Type::int(8)))),
            1 => ("memcpy", "ptr addrspace(1) align 16 %in".into()),
            _ => ("memmove", format!("{from_type} align {align} {from}")),
        };
        self.effect(format!("call void @llvm.{op}({to_type} align {align} {to}, {source}, i32 {length}, i1 false)"));
    }

    /// Through memory and back. This is how the types with padding get there.
    pub(super) fn round_trip(&mut self) {
        let ty = self.some_type();
        if !self.abilities.stores {
            return;
        }
        let (value, slot) = (self.operand(ty), self.stack_slot(&ty.to_string()));
        let (volatile, at) = (self.random.pick(&["", "volatile "]), format!("ptr addrspace(5) {slot}, align 16"));
        let loaded =
            self.line(Role::Free, ty, format!("store {volatile}{ty} {value}, {at}\n  $ = load {volatile}{ty}, {at}"));
        self.publish(&loaded);
    }

    fn atomic_type(&mut self) -> Type {
        Type::int(self.random.pick(&[8, 16, 32, 32, 32, 32, if self.abilities.is_gcn { 64 } else { 32 }]))
    }

    fn atomic_scope(&mut self) -> &'static str {
        self.random.pick(&["", "syncscope(\"agent\") ", "syncscope(\"workgroup\") ", "syncscope(\"wavefront\") "])
    }

    /// Any atomic operation, on memory that no other work-item touches.
    pub(super) fn own_atomic(&mut self) {
        if !self.abilities.stores {
            return;
        }
        let (ty, scope) = (self.atomic_type(), self.atomic_scope());
        let (order, bytes) = (self.random.pick(&["monotonic", "monotonic", "seq_cst"]), ty.bits() / 8);
        let ((at, pointer), value) = (self.address(bytes, bytes), self.operand(ty));
        let (at, rest) = (format!("{pointer} {at}"), format!("{scope}{order}, align {bytes}"));
        let text = match self.random.below(8) {
            0 => format!("store atomic {ty} {value}, {at} {rest}\n  $ = load atomic {ty}, {at} {rest}"),
            1 | 2 => {
                let (flip, pair) = (self.condition(), format!("{{ {ty}, i1 }}"));
                format!(
                    "$.l = load {ty}, {at}, align {bytes}\n  $.f = zext i1 {flip} to {ty}\n  $.e = xor {ty} $.l, $.f
  $.p = cmpxchg {at}, {ty} $.e, {ty} {value} {scope}{order} monotonic, align {bytes}\n  $.o = extractvalue {pair} $.p, 0
  $.s = extractvalue {pair} $.p, 1\n  $.z = zext i1 $.s to {ty}\n  $ = add {ty} $.o, $.z"
                )
            }
            3 if bytes > 1 => {
                let float = [HALF, FLOAT, DOUBLE][bytes.ilog2() as usize - 1];
                let (first, second, op) =
                    (self.tame(float), self.tame(float), self.random.pick(&["fadd", "fsub", "fmin", "fmax"]));
                let hints =
                    self.random.pick(&["", ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}"]);
                format!(
                    "store {float} {first}, {at}, align {bytes}\n  $.o = atomicrmw {op} {at}, {float} {second} {rest}{hints}
  $ = bitcast {float} $.o to {ty}"
                )
            }
            _ => {
                let plain = ["xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin"];
                let op = self.random.pick(&[&plain[..], &["uinc_wrap", "udec_wrap", "usub_cond", "usub_sat"]].concat());
                format!("$ = atomicrmw {op} {at}, {ty} {value} {rest}")
            }
        };
        let result = self.line(Role::Effect, ty, text);
        if !self.random.one_in(3) {
            self.publish(&result);
        }
    }

    /// An atomic on one address for all. The old values depend on the order, but for any function `h` the sum of
    /// `h(new) - h(old)` does not, and it comes out right only if the old values form one chain.
    pub(super) fn shared_atomic(&mut self) {
        let local = self.cells.local_filled.clone().filter(|_| self.random.one_in(2));
        let used = if local.is_some() { &mut self.cells.local_used } else { &mut self.cells.global_used };
        if !self.abilities.stores || self.body.result.is_some() || *used == SHARE / 16 || self.context.repeats > 8 {
            return;
        }
        let offset = 16 * std::mem::replace(used, *used + 1);
        let pointer = Type::pointer(if local.is_some() { LOCAL } else { GLOBAL });
        let (cells, ty, spread) = (local.unwrap_or("%cells".into()), self.atomic_type(), self.random_spread());
        let rest = format!("syncscope(\"agent\") monotonic, align {}", ty.bits() / 8);
        let place = format!("$.p = getelementptr i8, {pointer} {cells}, i32 {offset}");
        if ty == I32 && self.random.one_in(6) {
            let value = self.within(spread, |it| it.tame(FLOAT));
            return self.effect(format!("{place}\n  $ = atomicrmw fadd {pointer} $.p, float {value} {rest}"));
        }
        let value = self.within(spread, |it| it.operand(ty));
        let op = self.random.pick(&["add", "add", "add", "sub", "and", "or", "xor", "max", "min", "umax", "umin"]);
        let mut text = format!("{place}\n  $ = atomicrmw {op} {pointer} $.p, {ty} {value} {rest}");
        if !self.random.one_in(3) {
            let new = match op {
                "max" | "min" => format!("call {ty} @llvm.s{op}({ty} $, {ty} {value})"),
                "umax" | "umin" => format!("call {ty} @llvm.{op}({ty} $, {ty} {value})"),
                _ => format!("{op} {ty} $, {value}"),
            };
            text += &format!(
                "\n  $.n = {new}\n  $.a = mul {ty} $.n, $.n\n  $.b = mul {ty} $, $\n  $.d = sub {ty} $.a, $.b
  $.q = getelementptr i8, {pointer} $.p, i32 8\n  $.s = atomicrmw add {pointer} $.q, {ty} $.d {rest}"
            );
        }
        self.effect(text);
    }
}
