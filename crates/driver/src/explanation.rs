//! What `wavecc explain` shows: the back end's account of each function, and each kernel's occupancy.

use std::collections::{BTreeMap, HashSet};

use wavecc_gcn::CompiledFunction;
pub use wavecc_gcn::explain::*;
pub use wavecc_gcn::mir::File;

use crate::compiler::general_error;
pub use crate::occupancy::{Limit, Occupancy, Resource};
use crate::{Diagnostic, KernelReport, Target, ir};

#[derive(Clone, Debug)]
pub struct Explained {
    pub target: Target,
    /// What the spans and locations refer to.
    pub source_map: Box<ir::SourceMap>,
    /// The kernels, and then the functions that were not inlined.
    pub functions: Vec<ExplainedFunction>,
}

#[derive(Clone, Debug)]
pub struct ExplainedFunction {
    pub name: String,
    pub span: ir::Span,
    pub kernel: Option<(KernelReport, Occupancy)>,
    /// Whether the IR gives the work-group size, which is otherwise taken to be the largest.
    pub states_group_size: bool,
    /// A kernel's registers and scratch then cover those of its callees.
    pub makes_calls: bool,
    /// The callee that a kernel owes its VGPR count to.
    pub largest_callee: Option<String>,
    pub uses_dynamic_lds: bool,
    pub code: Explanation,
}

impl Explained {
    /// Counts what a launch adds in the occupancy of each kernel that uses dynamic LDS.
    pub fn add_dynamic_lds(&mut self, bytes: u32) -> Result<(), Diagnostic> {
        let users = self.functions.iter_mut().filter(|function| function.uses_dynamic_lds);
        for (report, occupancy) in users.filter_map(|function| function.kernel.as_mut()) {
            let (lds, most) = (report.lds.saturating_add(bytes), self.target.lds_bytes());
            if lds > most {
                let message =
                    format!("`@{}` would need {lds} bytes of LDS, and {} allows {most}", report.name, self.target);
                return Err(general_error(message));
            }
            let group_size = occupancy.limits[Resource::GroupSize as usize].used;
            *occupancy = Occupancy::of(&self.target, &KernelReport { lds, ..report.clone() }, group_size);
        }
        Ok(())
    }

    /// `reports` are those of the kernels among `functions`, in order.
    pub(crate) fn new(
        target: &Target,
        module: &ir::Module,
        functions: &[(ir::FuncId, CompiledFunction)],
        reports: &[KernelReport],
    ) -> Self {
        let (mut reports, by_id) = (reports.iter(), functions.iter().map(|(id, compiled)| (*id, compiled)).collect());
        let explain = |(id, compiled): &(ir::FuncId, CompiledFunction)| {
            let (func, report) = (&module.functions[*id], compiled.inputs.as_ref().and_then(|_| reports.next()));
            let attributes = &func.attributes;
            let occupancy = |report| Occupancy::of(target, report, attributes.max_workgroup_size().min(1024));
            Some(ExplainedFunction {
                name: func.name.clone(),
                span: func.span,
                kernel: report.map(|report| (report.clone(), occupancy(report))),
                states_group_size: attributes.required_workgroup_size.is_some()
                    || attributes.flat_workgroup_size.is_some(),
                makes_calls: !compiled.callees.is_empty(),
                largest_callee: report
                    .and_then(|_| largest_callee(compiled, &by_id))
                    .map(|id| module.functions[id].name.clone()),
                uses_dynamic_lds: compiled.inputs.as_ref().is_some_and(|inputs| inputs.uses_dynamic_lds),
                code: compiled.explanation.as_deref()?.clone(),
            })
        };
        let mut functions: Vec<_> = functions.iter().filter_map(explain).collect();
        functions.sort_by_key(|function| function.kernel.is_none());
        Self { target: target.clone(), source_map: module.source_map.clone(), functions }
    }
}

fn largest_callee(kernel: &CompiledFunction, all: &BTreeMap<ir::FuncId, &CompiledFunction>) -> Option<ir::FuncId> {
    let (mut pending, mut seen) = (kernel.callees.clone(), HashSet::new());
    while let Some(callee) = pending.pop() {
        match callee.map(|id| (id, all.get(&id))) {
            _ if !seen.insert(callee) => {}
            // An indirect call may reach any function.
            None => pending.extend(all.iter().filter(|(_, other)| other.inputs.is_none()).map(|(&id, _)| Some(id))),
            Some((id, Some(other))) if other.resources.vgprs == kernel.resources.vgprs => return Some(id),
            Some((_, other)) => pending.extend(other.into_iter().flat_map(|other| &other.callees)),
        }
    }
    None
}
