//! The one change that brings a request down to a limit, in the terms that the request uses.

use crate::facts::{Misfit, Request};

const TASKS: [&str; 3] = ["cpus-per-task", "ntasks-per-node", "ntasks"];
const MEMORY: [&str; 3] = ["mem", "mem-per-cpu", "mem-per-gpu"];
pub const GPUS: [&str; 4] = ["gres", "gpus-per-node", "gpus", "gpus-per-task"];

/// For a `limit` on each node's amount of a TRES.
pub fn per_node(kind: &str, request: &Request, resource: &str, limit: u64) -> Misfit {
    let job = request.allocation();
    let mut fits = Request::default();
    let each = |parts: u64| limit.checked_div(parts).filter(|&each| each > 0);
    let on_all_nodes = |each: Option<u64>| each?.checked_mul(job.nodes?);
    let options: &[&str] = match resource {
        "cpu" => {
            match request.cpus_per_task {
                Some(2..) if each(job.tasks_per_node).is_some() => {
                    fits.cpus_per_task = each(job.tasks_per_node)
                }
                cpus => {
                    let tasks = each(cpus.unwrap_or(1));
                    fits.ntasks_per_node = request.ntasks_per_node.and(tasks);
                    fits.ntasks = request.ntasks.and(on_all_nodes(tasks));
                }
            }
            &TASKS
        }
        "mem" => {
            fits.mem = request.mem.and(each(1));
            fits.mem_per_cpu = request.mem_per_cpu.and(each(job.cpus_per_node));
            fits.mem_per_gpu = request.mem_per_gpu.and(each(job.gpus_per_node));
            &MEMORY
        }
        "gres/shard" => {
            fits.shards = each(1);
            &["gres"]
        }
        _ => {
            fits.gpus_per_node = request.gpus_per_node.and(each(1));
            fits.gpus = request.gpus.and(on_all_nodes(each(1)));
            fits.gpus_per_task = request.gpus_per_task.and(each(job.tasks_per_node));
            &GPUS
        }
    };
    Misfit { resource: Some(resource.to_owned()), fits, ..Misfit::new(kind, options) }
}

/// For a `limit` on the whole job's amount of a TRES.
pub fn total(kind: &str, request: &Request, resource: &str, limit: u64) -> Misfit {
    if resource == "node" {
        // With a task count of its own, fewer nodes may not hold the job.
        let nodes = request.nodes.and(Some(limit)).filter(|&n| n > 0 && request.ntasks.is_none());
        let fits = Request { nodes, ..Request::default() };
        return Misfit {
            resource: Some(resource.to_owned()),
            fits,
            ..Misfit::new(kind, &["nodes"])
        };
    }
    match request.allocation().nodes {
        Some(nodes) => per_node(kind, request, resource, limit / nodes),
        // Slurm may spread the job as it likes, so only its totals count.
        None => per_node(
            kind,
            &Request { nodes: Some(1), max_nodes: None, ..request.clone() },
            resource,
            limit,
        ),
    }
}
