//! Whether a partition has the nodes that a request needs.

use super::{misspelt, shrink};
use crate::facts::{Cluster, Misfit, NodeKind, Partition, Request};

/// Slurm's name for GPUs that have no type.
const UNTYPED: &str = "gpu";

pub fn gpu_types<'a>(kinds: impl IntoIterator<Item = &'a NodeKind>) -> Vec<String> {
    let types = kinds.into_iter().flat_map(|kind| kind.gpus.keys()).filter(|name| *name != UNTYPED);
    types.cloned().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

pub fn misfits(request: &Request, cluster: &Cluster, partition: &Partition) -> Vec<Misfit> {
    if partition.nodes.is_empty() {
        return Vec::new();
    }
    // site.toml may leave out what Slurm always reports.
    let is_complete = cluster.version.is_some();
    let mut search = Search {
        request,
        is_complete,
        kinds: partition.nodes.iter().collect(),
        misfits: Vec::new(),
    };
    search.features();
    if search.gpu_kind() {
        search.sizes();
    }
    if search.misfits.is_empty() {
        search.totals();
    }
    search.misfits
}

/// Each need narrows `kinds`, so that a limit is that of the nodes which meet the needs before it.
struct Search<'a> {
    request: &'a Request,
    is_complete: bool,
    kinds: Vec<&'a NodeKind>,
    misfits: Vec<Misfit>,
}

impl Search<'_> {
    /// Keeps the kinds that meet a need, or all of them if none does.
    fn narrow(&mut self, meets: impl Fn(&NodeKind) -> bool) -> bool {
        let any = self.kinds.iter().any(|kind| meets(kind));
        self.kinds.retain(|kind| !any || meets(kind));
        any
    }

    fn features(&mut self) {
        let Some(constraint) = self.request.constraint.as_deref() else {
            return;
        };
        let known: Vec<&String> = self.kinds.iter().flat_map(|kind| &kind.features).collect();
        let is_mixed = constraint.contains('|') && constraint.contains(['&', ',']);
        let is_complex = is_mixed || constraint.contains(['[', '(', '*', '!']);
        if is_complex || (known.is_empty() && !self.is_complete) {
            return;
        }
        let meets = |kind: &NodeKind| {
            let has = |feature: &str| kind.features.iter().any(|own| own == feature);
            constraint.split('|').any(|all| all.split(['&', ',']).all(has))
        };
        if !self.narrow(meets) {
            let mut misfit = Misfit::new("feature", &["constraint"]).naming(constraint, known);
            misfit.fits.constraint = misspelt(&misfit);
            self.misfits.push(misfit);
        }
    }

    /// Whether there are GPUs of the type, or the shards, that are wanted.
    fn gpu_kind(&mut self) -> bool {
        let wants_gpus = self.request.allocation().gpus > 0 || self.request.shards > Some(0);
        if wants_gpus && !self.narrow(|kind| kind.gpus.values().sum::<u64>() + kind.shards > 0) {
            self.misfits.push(Misfit::new("no-gpus", &shrink::GPUS));
            return false;
        }
        let types = gpu_types(self.kinds.iter().copied());
        let Some(wanted) =
            self.request.gpu_type.as_ref().filter(|_| self.is_complete || !types.is_empty())
        else {
            return true;
        };
        let found = self.narrow(|kind| kind.gpus.contains_key(wanted));
        if !found {
            let mut misfit = Misfit::new("gpu-type", &shrink::GPUS).naming(wanted, &types);
            misfit.fits.gpu_type =
                misspelt(&misfit).or(types.first().filter(|_| types.len() == 1).cloned());
            self.misfits.push(misfit);
        }
        found
    }

    fn gpus(&self, kind: &NodeKind) -> u64 {
        let typed = self.request.gpu_type.as_ref().and_then(|wanted| kind.gpus.get(wanted));
        typed.copied().unwrap_or_else(|| kind.gpus.values().sum())
    }

    fn sizes(&mut self) {
        let (request, job) = (self.request, self.request.allocation());
        // A total that Slurm may spread unevenly rules out no kind of node.
        let needs = [
            ("gpus-per-node", "gres/gpu", job.gpus_per_node, request.gpus.is_none()),
            ("shards-per-node", "gres/shard", request.shards.unwrap_or(0), true),
            ("cpus-per-node", "cpu", job.cpus_per_node, request.ntasks.is_none()),
            ("mem-per-node", "mem", job.mem_per_node.unwrap_or(0), request.mem.is_some()),
        ];
        for (name, resource, asked, on_every_node) in needs {
            let has = |kind: &NodeKind| match resource {
                "gres/gpu" => self.gpus(kind),
                "gres/shard" => kind.shards,
                "cpu" => kind.cpus,
                _ => kind.mem,
            };
            let limit = self.kinds.iter().map(|kind| has(kind)).max().unwrap_or(0);
            if limit == 0 && !self.is_complete {
                continue;
            }
            if asked > limit {
                self.misfits
                    .push(shrink::per_node(name, request, resource, limit).amounts(asked, limit));
            } else if on_every_node {
                self.kinds = self.kinds.iter().copied().filter(|kind| has(kind) >= asked).collect();
            }
        }
    }

    fn totals(&mut self) {
        if self.kinds.iter().any(|kind| kind.count == 0) {
            return;
        }
        let job = self.request.allocation();
        let nodes = self.request.nodes.or(job.nodes).unwrap_or(1);
        let sum = |each: &dyn Fn(&NodeKind) -> u64| -> u64 {
            self.kinds
                .iter()
                .map(|kind| kind.count.saturating_mul(each(kind)))
                .fold(0, u64::saturating_add)
        };
        let totals = [
            ("node", nodes, sum(&|_| 1)),
            ("gres/gpu", job.gpus, sum(&|kind| self.gpus(kind))),
            ("cpu", job.cpus, sum(&|kind| kind.cpus)),
        ];
        let up = self.kinds.iter().map(|kind| kind.count.saturating_sub(kind.unavailable)).sum();
        match totals.into_iter().find(|&(_, asked, limit)| limit > 0 && asked > limit) {
            Some((resource, asked, limit)) => {
                self.misfits.push(
                    shrink::total("partition-size", self.request, resource, limit)
                        .amounts(asked, limit),
                );
            }
            None if nodes > up => {
                self.misfits.push(Misfit::new("nodes-down", &["nodes"]).amounts(nodes, up))
            }
            None => {}
        }
    }
}
