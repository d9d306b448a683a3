//! The cache bits, waits and cache maintenance that give an access its ordering and scope.
//!
//! An acquire is the access, a wait for it, and an invalidation. A release is a write-back, a wait for all earlier
//! accesses, and the access. What differs between generations is which caches lie inside a scope, and how an
//! instruction names them. The sequences are those of LLVM's AMDGPUUsage, without threadgroup-split mode.

use smallvec::SmallVec;
use wavecc_ir::{Access, AddressSpace, Ordering, Scope};
use wavecc_isa::{Feature, Generation, Modifiers, Op, Operand, Target};

use crate::stream::Wait;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    /// A read-modify-write whose result is not used.
    Atomic,
    /// For `cmpxchg`, pass the stronger of its two orderings.
    ReturningAtomic,
    /// Its steps are all in [`Sequence::before`], and its address space is ignored.
    Fence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// [`Wait`] bits.
    Wait(u16),
    /// An instruction with no result. `src` is `Operand::None` for all but the split barriers.
    Inst { op: Op, src: Operand, mods: Modifiers },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Steps(SmallVec<[Step; 4]>);

impl std::ops::Deref for Steps {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}

impl Steps {
    fn wait(&mut self, bits: u16) {
        if bits != 0 {
            self.0.push(Step::Wait(bits));
        }
    }

    fn cache(&mut self, op: Op, mods: Modifiers) {
        self.0.push(Step::Inst { op, src: Operand::None, mods });
    }

    fn barrier(&mut self, op: Op, src: Operand) {
        self.0.push(Step::Inst { op, src, mods: Modifiers::default() });
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sequence {
    pub before: Steps,
    /// The cache bits of the access, with the one that makes an atomic return. LDS accesses have none.
    pub mods: Modifiers,
    pub after: Steps,
}

/// What one vector or LDS access, or one fence, needs around it.
pub fn sequence(access: Access, space: AddressSpace, kind: AccessKind, target: &Target) -> Sequence {
    let mut sequence = Sequence::default();
    let touches = Memories::of(space, kind);
    match access.ordering {
        Ordering::NotAtomic if touches.vector => hint(&mut sequence, access, kind, target),
        Ordering::NotAtomic | Ordering::Unordered => {}
        _ => Atomic::new(access, space, kind, target).order(&mut sequence),
    }
    if kind == AccessKind::ReturningAtomic && touches.vector {
        if target.has(Feature::TemporalHints) {
            sequence.mods.th |= TH_ATOMIC_RETURN;
        } else {
            sequence.mods.glc = true;
        }
    }
    sequence
}

/// The steps of a work-group barrier. It orders no memory: front ends put fences around it.
pub fn barrier(target: &Target, fits_in_one_wave: bool) -> Steps {
    const MINUS_ONE: Operand = Operand::Inline(193);
    let mut steps = Steps::default();
    if fits_in_one_wave {
        return steps;
    }
    if target.has(Feature::SplitBarriers) {
        steps.barrier(Op::SBarrierSignal, MINUS_ONE);
        steps.barrier(Op::SBarrierWait, Operand::Imm(0xffff));
    } else {
        steps.barrier(Op::SBarrier, Operand::None);
    }
    steps
}

const TH_ATOMIC_RETURN: u8 = 1;
const TH_NONTEMPORAL: u8 = 1;
const VECTOR_ACCESSES: u16 = Wait::VECTOR_LOADS | Wait::VECTOR_STORES;

/// How a generation spells cache policy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Caches {
    /// `glc` and `slc` over one L1 per compute unit.
    Gcn,
    /// `sc0`, `sc1` and `nt`.
    Cdna3,
    /// `glc` passes the L0 and `dlc` the L1.
    Rdna,
    /// `glc` passes both, and `dlc` keeps data out of the last-level cache.
    Rdna3,
    /// A scope and a temporal hint.
    Rdna4,
}

impl Caches {
    fn of(target: &Target) -> Caches {
        if target.has(Feature::TemporalHints) {
            Caches::Rdna4
        } else if target.has(Feature::ScopeBits) {
            Caches::Cdna3
        } else if !target.has(Feature::WgpMode) {
            Caches::Gcn
        } else if target.generation() >= Generation::Gfx11 {
            Caches::Rdna3
        } else {
            Caches::Rdna
        }
    }
}

#[derive(Clone, Copy)]
struct Memories {
    /// Global memory or scratch.
    vector: bool,
    lds: bool,
}

impl Memories {
    const ALL: Memories = Memories { vector: true, lds: true };

    fn of(space: AddressSpace, kind: AccessKind) -> Memories {
        let lds = matches!(space, AddressSpace::LOCAL | AddressSpace::REGION);
        if kind == AccessKind::Fence || space == AddressSpace::FLAT {
            Memories::ALL
        } else {
            Memories { vector: !lds, lds }
        }
    }
}

/// Volatile and nontemporal accesses that are not atomic.
fn hint(sequence: &mut Sequence, access: Access, kind: AccessKind, target: &Target) {
    let (volatile, nontemporal) = (access.has(Access::VOLATILE), access.has(Access::NONTEMPORAL));
    if !(volatile || nontemporal) || !matches!(kind, AccessKind::Load | AccessKind::Store) {
        return;
    }
    let (mods, is_load) = (&mut sequence.mods, kind == AccessKind::Load);
    match (Caches::of(target), volatile) {
        (Caches::Gcn, true) => mods.glc = is_load,
        (Caches::Gcn, false) => (mods.glc, mods.slc) = (true, true),
        (Caches::Cdna3, true) => (mods.glc, mods.sc1) = (true, true),
        (Caches::Cdna3, false) => mods.slc = true,
        (Caches::Rdna, true) => (mods.glc, mods.dlc) = (is_load, is_load),
        (Caches::Rdna, false) => (mods.glc, mods.slc) = (!is_load, true),
        (Caches::Rdna3, true) => (mods.glc, mods.dlc) = (is_load, true),
        (Caches::Rdna3, false) => (mods.glc, mods.slc, mods.dlc) = (!is_load, true, true),
        (Caches::Rdna4, _) => {
            mods.th = if nontemporal { TH_NONTEMPORAL } else { 0 };
            mods.scope = if volatile { scope_field(Scope::System) } else { 0 };
        }
    }
    if volatile {
        if !is_load && target.has(Feature::WaitsBeforeSystemStores) {
            sequence.before.wait(VECTOR_ACCESSES | Wait::SCALAR_LOADS);
        }
        sequence.after.wait(if is_load { Wait::VECTOR_LOADS } else { Wait::VECTOR_STORES });
    }
}

fn scope_field(scope: Scope) -> u8 {
    match scope {
        Scope::SingleThread | Scope::Wavefront => 0,
        Scope::Workgroup => 1,
        Scope::Agent => 2,
        Scope::System => 3,
    }
}

struct Atomic<'a> {
    target: &'a Target,
    caches: Caches,
    kind: AccessKind,
    ordering: Ordering,
    scope: Scope,
    touches: Memories,
    orders: Memories,
    /// LDS operations execute in one order for all waves, so only ordering them against other memory needs a wait.
    crosses_spaces: bool,
    /// Whether the waves in scope may sit behind different first-level caches.
    spans_caches: bool,
}

impl Atomic<'_> {
    fn new(access: Access, space: AddressSpace, kind: AccessKind, target: &Target) -> Atomic<'_> {
        let touches = Memories::of(space, kind);
        let scope = match space {
            _ if kind == AccessKind::Fence => access.scope,
            AddressSpace::PRIVATE => Scope::SingleThread,
            AddressSpace::LOCAL => access.scope.min(Scope::Workgroup),
            _ => access.scope,
        };
        let crosses_spaces = !access.has(Access::ONE_ADDRESS_SPACE);
        let mut orders = if crosses_spaces { Memories::ALL } else { touches };
        orders.vector &= !access.has(Access::LOCAL_ONLY);
        let spans_compute_units = !target.cu_mode();
        let spans_caches = scope > Scope::Workgroup || (scope == Scope::Workgroup && spans_compute_units);
        let (caches, ordering) = (Caches::of(target), access.ordering);
        Atomic { target, caches, kind, ordering, scope, touches, orders, crosses_spaces, spans_caches }
    }

    fn order(&self, sequence: &mut Sequence) {
        if self.scope < Scope::Workgroup {
            return;
        }
        let Sequence { before, mods, after } = sequence;
        if self.touches.vector && self.kind != AccessKind::Fence {
            *mods = self.bypass();
        }
        if self.ordering.releases() {
            if self.kind != AccessKind::Load && self.orders.vector {
                self.write_back(before);
            }
            before.wait(self.wait(self.orders, VECTOR_ACCESSES));
        }
        if !self.ordering.acquires() || self.kind == AccessKind::Store {
            return;
        }
        let steps = if self.kind == AccessKind::Fence { before } else { after };
        match self.kind {
            AccessKind::Fence if self.ordering.releases() => {}
            AccessKind::Fence => steps.wait(self.wait(self.orders, VECTOR_ACCESSES)),
            AccessKind::Atomic => steps.wait(self.wait(self.touches, Wait::VECTOR_STORES)),
            _ => steps.wait(self.wait(self.touches, Wait::VECTOR_LOADS)),
        }
        if self.orders.vector && self.spans_caches {
            self.invalidate(steps);
        }
    }

    fn wait(&self, memories: Memories, vector_bits: u16) -> u16 {
        // Even in CU mode, RDNA must finish earlier accesses so that a later, wider release covers them.
        let vector = self.spans_caches || (self.target.has(Feature::WgpMode) && self.ordering.releases());
        let lds = memories.lds && self.crosses_spaces;
        (if memories.vector && vector { vector_bits } else { 0 }) | (if lds { Wait::LDS } else { 0 })
    }

    /// The bits that name the scope, where a generation has them.
    fn scope_bits(&self) -> Modifiers {
        let mut mods = Modifiers::default();
        match self.caches {
            Caches::Cdna3 => (mods.glc, mods.sc1) = (self.scope != Scope::Agent, self.scope >= Scope::Agent),
            Caches::Rdna4 if self.spans_caches => mods.scope = scope_field(self.scope),
            _ => {}
        }
        mods
    }

    /// The bits that take the access past the caches inside its scope.
    fn bypass(&self) -> Modifiers {
        let mut mods = self.scope_bits();
        match (self.caches, self.kind) {
            (Caches::Cdna3, AccessKind::Atomic | AccessKind::ReturningAtomic) => {
                (mods.glc, mods.sc1) = (false, self.scope == Scope::System);
            }
            (Caches::Gcn | Caches::Rdna | Caches::Rdna3, AccessKind::Load) => {
                mods.glc = self.spans_caches;
                mods.dlc = self.caches == Caches::Rdna && self.scope >= Scope::Agent;
            }
            _ => {}
        }
        mods
    }

    fn write_back(&self, steps: &mut Steps) {
        let op = match (self.caches, self.scope) {
            (Caches::Gcn, Scope::System) if self.target.has(Feature::L2Writeback) => Op::BufferWbl2,
            (Caches::Cdna3, Scope::Agent | Scope::System) => Op::BufferWbl2,
            (Caches::Rdna4, Scope::System) => Op::GlobalWb,
            _ => return,
        };
        steps.cache(op, self.scope_bits());
    }

    fn invalidate(&self, steps: &mut Steps) {
        let mut emit = |op| steps.cache(op, self.scope_bits());
        match self.caches {
            Caches::Gcn => {
                if self.scope == Scope::System && self.target.has(Feature::L2Writeback) {
                    emit(Op::BufferInvl2);
                }
                let keeps_others = self.target.supports(Op::BufferWbinvl1Vol);
                emit(if keeps_others { Op::BufferWbinvl1Vol } else { Op::BufferWbinvl1 });
            }
            Caches::Cdna3 => emit(Op::BufferInv),
            Caches::Rdna | Caches::Rdna3 => {
                if self.scope >= Scope::Agent {
                    emit(Op::BufferGl1Inv);
                }
                emit(Op::BufferGl0Inv);
            }
            Caches::Rdna4 => emit(Op::GlobalInv),
        }
    }
}
