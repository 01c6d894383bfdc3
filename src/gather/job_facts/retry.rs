//! The larger request for a job that ran out of memory or time.

use crate::facts::{Cluster, Job, Request, Retry};
use crate::fit;
use crate::slurm::{MemUnit, Record};

const GIB: u64 = 1024;
const MINUTE: u64 = 60;
/// Above any node's memory in MiB, and any time limit in minutes.
const ENDLESS: u64 = 1 << 32;
const TELLING_ALLOCATION: u64 = 16 * GIB;
const FAILURES_FOR_A_LEAP: u64 = 3;

/// What a job had, what it is known to need at least, and what would be safe.
struct Amounts {
    had: u64,
    needed: u64,
    wanted: u64,
}

/// An amount to ask for, the most that is allowed, and another partition if it needs one.
#[derive(Default)]
struct Choice {
    amount: Option<u64>,
    most: Option<u64>,
    partition: Option<String>,
}

pub fn larger(job: &Job, record: &Record, asked: Option<&Request>, cluster: &Cluster) -> Retry {
    let step = job.step.clone().unwrap_or_default();
    let shape = shape(job, record);
    let mut retry = Retry::default();
    if let Some(amounts) = memory_amounts(job, step.mem.or(job.mem)) {
        // Where memory is tied to CPUs, Slurm adds CPUs, and their limits count too.
        let own = cluster.partitions.iter().find(|it| Some(&it.name) == shape.partition.as_ref());
        let per_cpu = own.and_then(|it| it.max_mem_per_cpu).filter(|per_cpu| *per_cpu > 0);
        let cpus = |mem: u64| shape.cpus_per_task.max(per_cpu.map(|per_cpu| mem.div_ceil(per_cpu)));
        let with = |mem| Request { mem: Some(mem), cpus_per_task: cpus(mem), ..shape.clone() };
        retry.mem_is_measured = measured_mem(job, amounts.had).is_some();
        let choice = choose(amounts, cluster, with);
        let here = choice.amount.filter(|_| choice.partition.is_none());
        retry.cpus = here.and_then(cpus).filter(|cpus| Some(*cpus) > shape.cpus_per_task);
        (retry.node_mem, retry.most_mem) = (choice.amount, choice.most);
        retry.mem_partition = choice.partition;
        let unit = if step.mem.is_some() { MemUnit::Node } else { memory_unit(record, asked) };
        spell_memory(&mut retry, &shape, unit);
    }
    let is_the_steps = step.state.as_deref() == Some("TIMEOUT") && !record.is("TIMEOUT");
    let time = if is_the_steps { step.time_limit } else { job.time_limit };
    let progress = job.progress.as_ref();
    retry.needed_time =
        progress.map(|it| it.remaining.saturating_add(time.or(job.logged_time).unwrap_or(0)));
    if let Some(amounts) = time_amounts(job, time, retry.needed_time) {
        let with = |minutes| Request { time: Some(minutes * MINUTE), ..shape.clone() };
        retry.time_is_measured = measured_minutes(job, amounts.had).is_some();
        let choice = choose(amounts, cluster, with);
        retry.time = choice.amount.map(|minutes| minutes * MINUTE);
        retry.most_time = choice.most.map(|minutes| minutes * MINUTE);
        retry.time_partition = choice.partition;
    }
    retry
}

fn with_margin(amount: u64) -> u64 {
    amount.saturating_add(amount / 4).min(ENDLESS)
}

/// By how much to multiply a limit when nothing shows what is needed.
fn growth(job: &Job) -> u64 {
    if job.earlier.as_ref().is_some_and(|it| it.in_a_row >= FAILURES_FOR_A_LEAP) { 4 } else { 2 }
}

/// What a run that worked took, with a margin. It tells nothing if this job had that much.
fn measured_mem(job: &Job, had: u64) -> Option<u64> {
    job.earlier.as_ref()?.peak.filter(|peak| *peak > had).map(with_margin)
}

fn measured_minutes(job: &Job, had: u64) -> Option<u64> {
    let took = job.earlier.as_ref()?.elapsed?.div_ceil(MINUTE);
    (took > had).then(|| with_margin(took).next_multiple_of(5))
}

fn memory_amounts(job: &Job, limit: Option<u64>) -> Option<Amounts> {
    // A small allocation says nothing of how much the job held by then.
    let refused = job.refused_mem.filter(|size| limit.is_some() || *size >= TELLING_ALLOCATION);
    let had = limit.or(refused.map(|_| 1))?;
    let held = had.max(job.max_rss.unwrap_or(0));
    let with_refused = refused.map_or(0, |size| with_margin(size).max(size.saturating_add(held)));
    let guessed = held.saturating_mul(growth(job));
    let wanted = measured_mem(job, held).unwrap_or(guessed).max(with_refused);
    let wanted = wanted.min(ENDLESS).next_multiple_of(GIB);
    Some(Amounts { had, needed: refused.unwrap_or(0), wanted })
}

/// In minutes.
fn time_amounts(job: &Job, limit: Option<u64>, needed: Option<u64>) -> Option<Amounts> {
    let ran = limit.or(needed.map(|_| job.logged_time.unwrap_or(0)))?;
    let had = Some(ran / MINUTE).filter(|minutes| *minutes < ENDLESS)?;
    let needed = needed.map_or(0, |time| time.div_ceil(MINUTE));
    let unit = if needed < 60 {
        5
    } else if needed < 6 * 60 {
        30
    } else {
        60
    };
    let estimate = with_margin(needed).next_multiple_of(unit);
    let guessed =
        if limit.is_some() { growth(job) * had } else { (2 * had).next_multiple_of(unit) };
    // A loop that took only a small part of the time may be followed by others.
    let is_whole_job =
        job.progress.as_ref().is_some_and(|it| it.elapsed.is_none_or(|time| time >= ran / 2));
    let wanted = if is_whole_job {
        estimate
    } else {
        estimate.max(measured_minutes(job, had).unwrap_or(guessed))
    };
    Some(Amounts { had, needed, wanted: wanted.max(10) })
}

/// The allocation that the job had, as a request for the same again.
fn shape(job: &Job, record: &Record) -> Request {
    let nodes = job.nodes.unwrap_or(1).max(1);
    Request {
        nodes: Some(nodes),
        ntasks: None,
        ntasks_per_node: None,
        cpus_per_task: job.cpus.map(|cpus| (cpus / nodes).max(1)),
        mem: job.mem,
        gpus: None,
        gpus_per_node: job.gpus.map(|gpus| gpus / nodes).filter(|gpus| *gpus > 0),
        ..record.request.clone()
    }
}

/// The controller also reports a default as per CPU, and there `--mem` is the plainer advice.
fn memory_unit(record: &Record, asked: Option<&Request>) -> MemUnit {
    match asked {
        Some(asked) if asked.mem_per_cpu.is_some() => MemUnit::Cpu,
        Some(asked) if asked.mem_per_gpu.is_some() => MemUnit::Gpu,
        Some(_) => MemUnit::Node,
        None => record.mem.map_or(MemUnit::Node, |(_, unit)| unit),
    }
}

fn spell_memory(retry: &mut Retry, shape: &Request, unit: MemUnit) {
    let each = |parts: Option<u64>| Some(retry.node_mem? / parts?);
    match unit {
        MemUnit::Cpu => retry.mem_per_cpu = each(shape.cpus_per_task),
        MemUnit::Gpu => retry.mem_per_gpu = each(shape.gpus_per_node),
        MemUnit::Node => {}
    }
    if retry.mem_per_cpu.or(retry.mem_per_gpu).is_none() {
        retry.mem = retry.node_mem;
    }
}

fn choose(amounts: Amounts, cluster: &Cluster, with: impl Fn(u64) -> Request) -> Choice {
    let Amounts { had, needed, wanted } = amounts;
    let Some(most) = most(had, cluster, &with) else {
        return Choice { amount: Some(wanted), ..Choice::default() };
    };
    // A rise of a few per cent would only waste another run.
    let worthwhile = (had + had.div_ceil(10)).max(needed.min(ENDLESS));
    if most >= worthwhile {
        let known = (most < ENDLESS).then_some(most);
        return Choice { amount: Some(wanted.min(most)), most: known, partition: None };
    }
    let elsewhere = open_partitions(&with(worthwhile), cluster).into_iter().filter_map(|name| {
        let there = |amount| Request { partition: Some(name.clone()), ..with(amount) };
        Some((self::most(worthwhile, cluster, &there)?.min(wanted), name))
    });
    let best = elsewhere.min_by_key(|(amount, _)| std::cmp::Reverse(*amount));
    let (amount, partition) = best.unzip();
    Choice { amount, most: Some(most), partition }
}

/// The largest amount that fits, found by halving. `None` if the partition is not known.
fn most(had: u64, cluster: &Cluster, with: &dyn Fn(u64) -> Request) -> Option<u64> {
    let misfits = |amount| fit::fit(&with(amount), cluster).filter(|fit| fit.name.is_some());
    let misfits = |amount| misfits(amount).map(|fit| fit.misfits.len());
    // The job did run, so whatever seems wrong with its own request is no obstacle.
    let tolerated = misfits(had)?;
    let (mut low, mut high) = (had, ENDLESS + 1);
    while low + 1 < high {
        let middle = low.midpoint(high);
        if misfits(middle)? <= tolerated {
            low = middle;
        } else {
            high = middle;
        }
    }
    Some(low)
}

/// The other partitions in which `request` fits and can start.
pub fn open_partitions(request: &Request, cluster: &Cluster) -> Vec<String> {
    let named = |name: &str| cluster.partitions.iter().find(|partition| partition.name == name);
    let mut names = fit::partitions_for(request, cluster);
    names.retain(|name| {
        request.partition.as_ref() != Some(name) && named(name).is_some_and(|it| !it.closed)
    });
    names
}
