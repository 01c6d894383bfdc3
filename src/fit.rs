//! Whether a request can ever run, given the partitions, QOS and accounts open to the user.

mod access;
mod allowance;
mod limits;
mod nodes;
mod shrink;

use crate::facts::{Cluster, Fit, Limits, Misfit, NodeKind, Partition, Request};
use access::Access;
pub use allowance::{Allowance, allowance};
pub use limits::amounts;

/// `None` where nothing is known of the partition that the job would go to.
pub fn fit(request: &Request, cluster: &Cluster) -> Option<Fit> {
    let named = |name: &str| cluster.partitions.iter().find(|partition| partition.name == name);
    let mut fit = match request.partition.as_deref() {
        _ if cluster.partitions.is_empty() => return None,
        None if cluster.routes_jobs => return None,
        None => in_partition(request, cluster, cluster.partitions.iter().find(|p| p.default)?),
        Some(list) => match list.split(',').find(|name| named(name).is_none()) {
            Some(unknown) => unknown_partition(unknown, list, cluster),
            // The job runs in whichever of the list will have it.
            None => (list.split(',').filter_map(named))
                .map(|partition| in_partition(request, cluster, partition))
                .min_by_key(|fit| fit.misfits.len())?,
        },
    };
    if !fit.misfits.is_empty() {
        fit.alternatives = partitions_for(request, cluster);
    }
    Some(fit)
}

/// The partitions in which `request` can run; for a job without GPUs, those without come first.
/// One that would expose the job to preemption is never offered.
pub fn partitions_for(request: &Request, cluster: &Cluster) -> Vec<String> {
    let open = cluster.partitions.iter().filter(|p| !p.restricted && !p.hidden && !p.preemptible);
    let fits = open.map(|partition| in_partition(request, cluster, partition));
    let wants_gpus = request.allocation().gpus > 0 || request.shards.is_some();
    let mut fits: Vec<Fit> = fits.filter(|fit| fit.misfits.is_empty()).collect();
    fits.retain(|fit| !wants_gpus || fit.nodes.is_some() || fit.gpus > Some(0));
    fits.sort_by_key(|fit| fit.gpus > Some(0));
    fits.into_iter().filter_map(|fit| fit.name).collect()
}

/// One limit of the QOS or account that `request` would run under, and whose it is.
pub fn limit(
    request: &Request,
    cluster: &Cluster,
    read: impl Fn(&Limits) -> Option<u64>,
) -> Option<(String, u64)> {
    let name = fit(request, cluster)?.name?;
    let partition = cluster.partitions.iter().find(|partition| partition.name == name)?;
    Access::find(request, cluster, partition).0.limit(read)
}

fn unknown_partition(name: &str, list: &str, cluster: &Cluster) -> Fit {
    let names = cluster.partitions.iter().map(|partition| &partition.name);
    let mut misfit = Misfit::new("unknown-partition", &["partition"]).naming(name, names);
    misfit.fits.partition = misspelt(&misfit).filter(|_| name == list);
    Fit { misfits: vec![misfit], ..Fit::default() }
}

fn in_partition(request: &Request, cluster: &Cluster, partition: &Partition) -> Fit {
    let (access, mut misfits) = Access::find(request, cluster, partition);
    misfits.extend(nodes::misfits(request, cluster, partition));
    if partition.closed {
        misfits.push(Misfit::new("partition-closed", &["partition"]));
    }
    let time_limit = limits::time_limit(&access, partition);
    misfits.extend(limits::misfits(request, &access, partition));
    let known = |amount: &u64| *amount > 0;
    let most = |amount: fn(&NodeKind) -> u64| partition.nodes.iter().map(amount).max();
    Fit {
        name: Some(partition.name.clone()),
        account: access.account.map(|account| account.name.clone()),
        qos: access.qos.map(|qos| qos.name.clone()),
        max_time: time_limit.map(|(_, seconds)| seconds),
        default_time: partition.default_time,
        nodes: Some(partition.nodes.iter().map(|kind| kind.count).sum()).filter(known),
        cpus: most(|kind| kind.cpus).filter(known),
        mem: most(|kind| kind.mem).filter(known),
        gpus: most(|kind| kind.gpus.values().sum()),
        shards: most(|kind| kind.shards),
        gpu_types: nodes::gpu_types(&partition.nodes),
        misfits,
        alternatives: Vec::new(),
    }
}

/// The one choice that the misfit's name is a slip for. `a100` is no slip for `v100`, nor
/// `proj12` for `proj13`: those would spend other hardware, or other people's hours.
fn misspelt(misfit: &Misfit) -> Option<String> {
    let name = misfit.name.as_deref()?.to_lowercase();
    let is_slip = |choice: &&String| {
        let choice = choice.to_lowercase();
        let is_substitution =
            choice.len() == name.len() && strsim::hamming(&choice, &name) == Ok(1);
        let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "");
        strsim::damerau_levenshtein(&choice, &name) <= 1
            && !is_substitution
            && digits(&choice) == digits(&name)
    };
    let mut slips = misfit.choices.iter().filter(is_slip);
    slips.next().filter(|_| slips.next().is_none()).cloned()
}
