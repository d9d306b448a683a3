//! Control flow. Every construct is a small graph whose nodes hold statements, and so further graphs.
//!
//! Node 0 is the current block, and the last node is where the code goes on. Each node has an edge from an earlier one.

use super::*;
use crate::fuzz::program::Phi;

const MAX_DEPTH: u32 = 4;
const MAX_REPEATS: u32 = 48;

/// What ends the cycles of a graph.
enum Cycles {
    None,
    /// Edges go back only while fewer than this many have been considered.
    Fuel(u32),
    /// Node 1 is the header of a loop.
    Counted(Count),
}

struct Count {
    ty: Type,
    /// The nodes with the back edge, and with the test. The first successor of the test stays in the loop.
    latch: usize,
    tester: usize,
    start: String,
    step: i64,
    /// The comparison that goes on, but for its first operand.
    order: &'static str,
    end: String,
    /// What the counter stays below in the body.
    bound: u32,
}

struct Graph {
    successors: Vec<Vec<usize>>,
    cycles: Cycles,
    /// How far the conditions may differ between work-items.
    control: Spread,
    /// For the statements in the nodes.
    context: Context,
}

impl Graph {
    /// For each node, the set of those that dominate it.
    fn dominators(&self) -> Vec<u32> {
        let mut sets = vec![u32::MAX; self.successors.len()];
        sets[0] = 1;
        for _ in 0..sets.len() {
            for (from, targets) in self.successors.iter().enumerate() {
                targets.iter().for_each(|&to| sets[to] &= sets[from] | 1 << to);
            }
        }
        sets
    }

    fn has_one_predecessor(&self, node: usize) -> bool {
        self.successors.iter().filter(|targets| targets.contains(&node)).count() == 1
    }
}

impl Generator {
    /// The context within a graph that runs its nodes this often, or `None` if there is no room for one.
    fn inner_context(&self, control: Spread, trips: u32) -> Option<Context> {
        let Context { depth, repeats, is_convergent, .. } = self.context;
        (depth < MAX_DEPTH && repeats * trips <= MAX_REPEATS).then_some(Context {
            depth: depth + 1,
            repeats: repeats * trips,
            is_convergent: is_convergent && control == Spread::Uniform,
            ..self.context
        })
    }

    pub(super) fn conditional(&mut self) {
        let successors = match self.random.below(8) {
            0..3 => vec![vec![1, 2], vec![2], vec![]],
            3..6 => vec![vec![1, 2], vec![3], vec![3], vec![]],
            // A node with no successor returns.
            6 if self.context.may_return => vec![vec![1, 2], vec![], vec![]],
            _ => {
                let join = 3 + self.random.below(3) as usize;
                let case = |case: usize| vec![if self.random.one_in(4) { case + 1 } else { join }];
                [(1..=join).collect()].into_iter().chain((1..join).map(case)).chain([vec![]]).collect()
            }
        };
        let control = self.random_spread();
        if let Some(context) = self.inner_context(control, 1) {
            self.write_graph(Graph { successors, cycles: Cycles::None, control, context });
        }
    }

    /// Edges that lead forward from each of these nodes, to at most `last`, and reach every node up to it.
    fn forward_edges(&mut self, successors: &mut [Vec<usize>], first: usize, last: usize) {
        for from in first..last {
            let is_reached = successors[..from].iter().any(|targets| targets.contains(&(from + 1)));
            let mut targets: Vec<_> = (!is_reached).then_some(from + 1).into_iter().collect();
            for _ in targets.len()..self.random.pick(&[1, 2, 2, 2, 2, 3]) {
                targets.push(from + 1 + self.random.below((last - from) as u32) as usize);
            }
            targets.sort_unstable();
            targets.dedup();
            successors[from] = targets;
        }
    }

    /// Any graph. With edges that go back it has loops with several exits, and often with several entries.
    pub(super) fn random_graph(&mut self) {
        let (last, control) = (3 + self.random.below(6) as usize, self.random_spread());
        let mut successors = vec![Vec::new(); last + 1];
        self.forward_edges(&mut successors, 0, last);
        let fuel = self.random.pick(&[0, 2, 4, 6]);
        for (from, targets) in successors.iter_mut().enumerate().take(last).skip(1) {
            if fuel > 0 && targets.len() == 1 && !self.random.one_in(4) {
                targets.insert(0, 1 + self.random.below(from as u32) as usize);
            }
        }
        let Some(mut context) = self.inner_context(control, fuel.max(1)) else { return };
        if fuel > 0 {
            self.restrict_for_loop(&mut context, control != Spread::Uniform);
        }
        let cycles = if fuel > 0 { Cycles::Fuel(fuel) } else { Cycles::None };
        self.write_graph(Graph { successors, cycles, control, context });
    }

    /// Folding a branch can move a block that precedes an exit out of its loop. Lanes from different rounds then meet
    /// there, so a loop has either exits that lanes take at will or operations across lanes.
    fn restrict_for_loop(&mut self, context: &mut Context, has_divergent_breaks: bool) {
        context.may_return &= self.random.one_in(2);
        context.has_fixed_lanes &= !has_divergent_breaks && !context.may_return;
        context.is_convergent &= !self.context.may_return;
    }

    pub(super) fn counted_loop(&mut self) {
        let (latch, control) = (self.random.pick(&[1, 1, 1, 2, 2, 3, 4, 5]), self.random_spread());
        let exits = if latch > 1 { self.random.pick(&[0, 0, 0, 1, 2]) } else { 0 };
        let last = latch + exits.max(1);
        let mut successors = vec![Vec::new(); last + 1];
        let tester = if latch > 1 && self.random.one_in(2) { 1 } else { latch };
        self.forward_edges(&mut successors, if tester < latch { 2 } else { 1 }, latch);
        (successors[0], successors[latch]) = (vec![1], vec![1]);
        if tester < latch {
            successors[1] = vec![2];
        }
        successors[tester].push(last);
        for exit in latch + 1..=latch + exits {
            let from = tester % latch + 1 + self.random.below((latch - tester % latch) as u32) as usize;
            let from = if from == latch && tester == latch { 1 } else { from };
            successors[from].push(exit);
            successors[exit] = if exit < last { vec![last] } else { vec![] };
        }

        let trips = self.random.pick(&[1, 2, 3, 3, 4, 4, 5, 7, 8, 16, 17]);
        let Some(mut context) = self.inner_context(control, trips) else { return };
        self.restrict_for_loop(&mut context, exits > 0 && control != Spread::Uniform);
        let count = self.within(control, |it| it.count(trips, latch, tester));
        self.write_graph(Graph { successors, cycles: Cycles::Counted(count), control, context });
    }

    fn count(&mut self, trips: u32, latch: usize, tester: usize) -> Count {
        let ty = self.random.pick(&[I32, I32, I32, I32, I64, I64, Type::int(16), Type::int(8)]);
        let (first, step) = (self.random.pick(&[0, 0, 0, 1, 3]), self.random.pick(&[1, 1, 1, 1, 2, 3]));
        let (mut limit, mut orders) = ((first + trips * step).to_string(), &["ult", "slt", "ne"][..]);
        if self.random.one_in(2) {
            let any = self.variable(ty);
            limit = self.line(
                Role::Fixed,
                ty,
                format!("$.r = urem {ty} {any}, {}\n  $ = add {ty} $.r, {first}", trips * step + 1),
            );
            orders = &orders[..2];
        }
        let (bound, first, step) = (first + trips * step + 1, first.to_string(), i64::from(step));
        match self.random.below(5) {
            0 => Count { ty, latch, tester, start: limit, step: -step, order: "sgt", end: first, bound },
            _ => Count {
                ty,
                latch,
                tester,
                start: first,
                step,
                order: self.random.pick(orders),
                end: limit,
                bound: bound - 1,
            },
        }
    }

    fn add_phi(&mut self, block: usize, role: Role, ty: Type, spread: Spread) -> usize {
        let value = self.new_value(Facts { ty, spread, is_loose: !ty.is_int() && !ty.is_pointer() });
        self.body.blocks[block].phis.push(Phi { value, role, incoming: Vec::new() });
        value
    }

    fn write_graph(&mut self, graph: Graph) {
        let (outer, dominators, last) = (self.context, graph.dominators(), graph.successors.len() - 1);
        let first_new = self.body.blocks.len();
        let blocks: Vec<_> = [self.body.current].into_iter().chain(first_new..first_new + last).collect();
        self.body.blocks.resize_with(first_new + last, Block::default);
        // The fuel or the count that a node starts with is its first phi.
        let mut counters = vec![None; last + 1];
        for node in 1..=last {
            let spread = graph.control.min(Spread::Scalar);
            counters[node] = match &graph.cycles {
                Cycles::Fuel(_) => Some(self.add_phi(blocks[node], Role::Fixed, I32, spread)),
                Cycles::Counted(count) if node == 1 => Some(self.add_phi(blocks[node], Role::Fixed, count.ty, spread)),
                _ => None,
            };
            for _ in 0..if graph.has_one_predecessor(node) { 0 } else { self.random.pick(&[0, 1, 1, 2, 3, 5]) } {
                self.data_phi(blocks[node], graph.control);
            }
        }

        let mut scopes = vec![Vec::new(); last];
        for node in 0..=last {
            if node > 0 {
                self.body.scope = scopes[(dominators[node] & !(1 << node)).ilog2() as usize].clone();
                self.body.current = blocks[node];
            }
            let start = self.body.scope.len();
            if node > 0 {
                self.body.scope.extend(self.body.blocks[blocks[node]].phis.iter().map(|phi| phi.value));
            }
            if node == last {
                break;
            }
            if node > 0 {
                self.write_node(&graph, node, counters[1]);
            }
            let counter = counters[if matches!(graph.cycles, Cycles::Counted(_)) { 1 } else { node }];
            self.leave_node(&graph, node, &blocks, counter.map_or("0".into(), name));
            if dominators[last] & 1 << node == 0 {
                self.observe_unused(start);
            }
            scopes[node] = self.body.scope.clone();
        }
        self.context = outer;
    }

    fn data_phi(&mut self, block: usize, control: Spread) {
        if self.has_variable_indices && self.random.one_in(12) {
            let ty = self.pointer_type();
            self.add_phi(block, Role::Fixed, ty, Spread::Divergent);
        } else {
            let ty = if self.random.one_in(5) { I1 } else { self.random.pick(&self.palette) };
            let spread = self.random_spread().max(control.min(Spread::Scalar));
            self.add_phi(block, Role::Free, ty, spread);
        }
    }

    fn write_node(&mut self, graph: &Graph, node: usize, counter: Option<usize>) {
        self.context = graph.context;
        let outer = self.body.counters.len();
        // Before a test at the top, the counter may have gone too far.
        if let (Cycles::Counted(count), Some(counter)) = (&graph.cycles, counter)
            && node <= count.latch
            && (node != count.tester || node == count.latch)
        {
            self.body.counters.push((name(counter), count.ty, count.bound));
            if self.random.one_in(2) {
                self.accesses();
            }
        }
        let count = self.random.pick(&[0, 0, 1, 1, 2, 4]);
        self.write_statements(count);
        self.body.counters.truncate(outer);
    }

    /// Writes a node's terminator, and what its edges pass.
    fn leave_node(&mut self, graph: &Graph, node: usize, blocks: &[usize], counter: String) {
        let mut successors = graph.successors[node].clone();
        let (passed, test, hint) = match &graph.cycles {
            Cycles::Fuel(limit) if successors[0] <= node => {
                let wish = self.within(graph.control, Self::condition);
                let test = self.line(
                    Role::Guard,
                    I1,
                    format!("$.f = icmp ult i32 {counter}, {limit}\n  $ = and i1 $.f, {wish}"),
                );
                (define!(self, Fixed: I32, "add i32 {counter}, 1"), Some(test), String::new())
            }
            Cycles::Counted(count) if node == 0 => (count.start.clone(), None, String::new()),
            Cycles::Counted(Count { ty, latch, tester, step, order, end, .. }) => {
                let flags = self.random.pick(&["", "nsw "]);
                let is_latch = node == *latch;
                let next =
                    if is_latch { define!(self, Fixed: *ty, "add {flags}{ty} {counter}, {step}") } else { counter };
                let test = (node == *tester).then(|| define!(self, Fixed: I1, "icmp {order} {ty} {next}, {end}"));
                (next, test, if is_latch { self.unroll_hint() } else { String::new() })
            }
            _ => (counter, None, String::new()),
        };
        for &to in &successors {
            let is_counted =
                matches!(graph.cycles, Cycles::Fuel(_)) || to == 1 && !matches!(graph.cycles, Cycles::None);
            for index in 0..self.body.blocks[blocks[to]].phis.len() {
                let facts = self.program.values[self.body.blocks[blocks[to]].phis[index].value];
                let value = match index {
                    0 if is_counted => passed.clone(),
                    _ if to <= node && !facts.ty.is_pointer() && self.random.one_in(2) => {
                        self.within(facts.spread, |it| it.operation(facts.ty))
                    }
                    _ => self.within(facts.spread, |it| it.operand(facts.ty)),
                };
                self.body.blocks[blocks[to]].phis[index].incoming.push((self.body.current, value));
            }
        }

        let way_out = test.as_ref().map(|_| blocks[successors[1]]);
        let exit = match (successors.len(), test) {
            (0, _) => return self.write_return(),
            (1, _) => "br ^".into(),
            (_, Some(test)) if self.random.one_in(3) => {
                successors.reverse();
                format!("br i1 {}, ^, ^", define!(self, Fixed: I1, "xor i1 {test}, true"))
            }
            (_, Some(test)) => format!("br i1 {test}, ^, ^"),
            (2, None) => {
                successors.rotate_left(self.random.below(2) as usize);
                format!("br i1 {}, ^, ^", self.within(graph.control, Self::condition))
            }
            _ => self.within(graph.control, |it| it.switch(&mut successors)),
        };
        let block = self.block();
        (block.exit, block.way_out) = (exit + &hint, way_out);
        block.targets = successors.iter().map(|&to| blocks[to]).collect();
    }

    /// Some successors get several cases, which are added to the list.
    fn switch(&mut self, successors: &mut Vec<usize>) -> String {
        let ty = self.random.pick(&[I32, I32, I64, Type::int(8)]);
        for _ in 0..self.random.pick(&[0, 0, 2, 9]) {
            successors.push(self.random.pick(successors));
        }
        let (any, range) = (self.variable(ty), (successors.len() as u64 + 1).next_power_of_two());
        let (low, shift) = (define!(self, ty, "and {ty} {any}, {}", range - 1), self.random.pick(&[0, 0, 3, 100]));
        let selector = define!(self, ty, "sub {ty} {low}, {shift}");
        let stride = self.random.pick(&[1, 1, 3]);
        let case = |index: u64| format!("{ty} {}, ^", literal(ty, (index * stride % range).wrapping_sub(shift)));
        format!("switch {ty} {selector}, ^ [{}]", (1..successors.len() as u64).map(case).collect::<Vec<_>>().join(" "))
    }

    pub(super) fn write_return(&mut self) {
        self.block().exit = match self.body.result {
            Some(ty) => format!("ret {ty} {}", self.operand(ty)),
            None => "ret void".into(),
        };
    }
}
