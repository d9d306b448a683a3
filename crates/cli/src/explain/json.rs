//! `explain --json`. Scripts rely on these keys and words, which `docs/explain.md` lists.

use serde_json::{Value, json};
use wavecc_driver::explanation::*;
use wavecc_driver::ir::{LocationId, SourceMap, Span};

pub(super) fn write(explained: &Explained) -> Value {
    let writer = Writer(&explained.source_map);
    let list = |kernels: bool| -> Value {
        let chosen = explained.functions.iter().filter(|function| function.kernel.is_some() == kernels);
        chosen.map(|function| writer.function(function)).collect()
    };
    json!({ "target": explained.target.to_string(), "kernels": list(true), "functions": list(false) })
}

fn resource_key(resource: Resource) -> &'static str {
    match resource {
        Resource::Vgprs => "vgprs",
        Resource::Sgprs => "sgprs",
        Resource::Lds => "lds",
        Resource::GroupSize => "group_size",
    }
}

fn file_key(file: File) -> &'static str {
    match file {
        File::Scalar => "sgprs",
        File::Vector => "vgprs",
        File::Accumulator => "agprs",
    }
}

fn occupancy(occupancy: &Occupancy) -> Value {
    let by_resource = |of: &dyn Fn(&Limit) -> Option<Value>| -> Value {
        occupancy.limits.iter().filter_map(|limit| Some((resource_key(limit.resource), of(limit)?))).collect()
    };
    let at_most = by_resource(&|limit| limit.at_most.map(Value::from));
    json!({
        "waves": occupancy.waves,
        "max_waves": occupancy.max_waves,
        "limited_by": occupancy.limited_by().map(|limit| resource_key(limit.resource)).collect::<Value>(),
        "limits": by_resource(&|limit| Some(json!({ "used": limit.used, "waves": limit.waves }))),
        "next": occupancy.next_waves.map(|waves| json!({ "waves": waves, "at_most": at_most })),
    })
}

/// The members of two objects together.
fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

struct Writer<'a>(&'a SourceMap);

impl Writer<'_> {
    fn function(&self, function: &ExplainedFunction) -> Value {
        let code = &function.code;
        let spills = code.files.iter().flat_map(|file| file.spills.iter().map(|spill| self.spill(file.file, spill)));
        let lds = code.lds_variables.iter().map(|(name, bytes)| json!({ "name": name, "bytes": bytes }));
        let stack = code.stack_objects.iter().map(|&(span, bytes)| self.value(span, json!({ "bytes": bytes })));
        let common = json!({
            "name": function.name,
            "location": self.location(self.0.location_of(function.span)),
            "registers": code.files.iter().map(|file| (file_key(file.file), self.file(code, file))).collect::<Value>(),
            "spills": spills.collect::<Value>(),
            "lds_variables": lds.collect::<Value>(),
            "stack_objects": stack.collect::<Value>(),
            "divergent_branches": code.branches.iter().map(|branch| self.branch(branch)).collect::<Value>(),
            "multiply_adds": code.multiply_adds.iter().map(|sum| self.multiply_add(sum)).collect::<Value>(),
        });
        let Some((report, limits)) = &function.kernel else { return common };
        let (resources, callee) = (crate::inspect::figures_by_name(report), &function.largest_callee);
        joined(common, json!({ "resources": resources, "occupancy": occupancy(limits), "largest_callee": callee }))
    }

    fn location(&self, id: Option<LocationId>) -> Value {
        let frames = self.0.frames(id).map(|frame| {
            let (file, function) = (self.0.files[frame.file].path(), &self.0.subprograms[frame.subprogram].name);
            json!({ "file": file, "line": frame.line, "column": frame.column, "function": function })
        });
        frames.collect()
    }

    fn value(&self, span: Span, more: Value) -> Value {
        let name = self.0.site(span).and_then(|site| site.name.as_deref());
        joined(json!({ "name": name, "location": self.location(self.0.location_of(span)) }), more)
    }

    fn held(&self, held: Held) -> Value {
        let (kind, span) = match held.holder {
            Holder::Value(span) => ("value", span),
            Holder::Constant => ("constant", Span::NONE),
            Holder::Input => ("input", Span::NONE),
            Holder::LaneMask => ("lane_mask", Span::NONE),
        };
        self.value(span, json!({ "kind": kind, "registers": held.registers }))
    }

    fn file(&self, code: &Explanation, file: &FileUse) -> Value {
        let peak = &code.listing[file.peak];
        json!({
            "available": file.available,
            "capped_by": match file.ceiling {
                Ceiling::Processor => "processor",
                Ceiling::GroupSize => "group_size",
                Ceiling::WavesPerSimd => "waves_per_eu",
                Ceiling::Option => "option",
            },
            "peak": file.live.iter().map(|held| held.registers).sum::<u32>(),
            "offset": peak.offset,
            "location": self.location(peak.location),
            "live": file.live.iter().map(|&held| self.held(held)).collect::<Value>(),
        })
    }

    fn spill(&self, file: File, spill: &Spill) -> Value {
        let to = if spill.uses_scratch {
            "scratch"
        } else if file == File::Vector {
            "agprs"
        } else {
            "vgprs"
        };
        let reloads = spill.reloads.iter().map(|&Reload { location, loop_depth, registers }| {
            json!({ "location": self.location(location), "loop_depth": loop_depth, "registers": registers })
        });
        joined(
            self.held(spill.value),
            json!({ "from": file_key(file), "to": to, "reloads": reloads.collect::<Value>() }),
        )
    }

    fn branch(&self, branch: &DivergentBranch) -> Value {
        let link = |link: &Link| {
            let cause = match link.cause {
                Cause::Operand => "operand",
                Cause::Join => "join",
                Cause::LoopExit => "loop_exit",
                Cause::WorkItemId => "workitem_id",
                Cause::Intrinsic => "intrinsic",
                Cause::Load => "load",
                Cause::Atomic => "atomic",
                Cause::Call => "call",
                Cause::Argument => "argument",
                Cause::Assembly => "assembly",
            };
            self.value(link.span, json!({ "cause": cause }))
        };
        json!({ "chain": branch.chain.iter().map(link).collect::<Value>(), "shortened": branch.is_shortened, "count": branch.count })
    }

    fn multiply_add(&self, sum: &MultiplyAdd) -> Value {
        let form = match sum.form {
            MultiplyAddForm::Fused => "fma",
            MultiplyAddForm::Mad => "mad",
            MultiplyAddForm::Separate => "separate",
        };
        self.value(
            sum.span,
            json!({ "type": sum.ty.to_string(), "form": form, "reason": sum.reason, "count": sum.count }),
        )
    }
}
