//! How much memory the host has left for this process.

use sysinfo::System;

use crate::{Error, Result};

/// The least of what the machine, a container and `ulimit` leave.
pub fn free_host_bytes() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    // A container's own count of what is free leaves out the page cache, which would give way.
    let limits = system.cgroup_limits();
    let in_container = limits.map_or(u64::MAX, |it| it.total_memory.saturating_sub(it.rss));
    system.available_memory().min(in_container).min(under_ulimit().unwrap_or(u64::MAX))
}

/// Batch systems cap a job's address space or its data.
#[cfg(target_os = "linux")]
fn under_ulimit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    let left = |(resource, field): (Resource, usize)| {
        let cap = getrlimit(resource).current?;
        let used = std::fs::read_to_string("/proc/self/statm").ok()?;
        let pages: u64 = used.split(' ').nth(field)?.parse().ok()?;
        Some(cap.saturating_sub(pages * rustix::param::page_size() as u64))
    };
    [(Resource::As, 0), (Resource::Data, 5)].into_iter().filter_map(left).min()
}

#[cfg(not(target_os = "linux"))]
fn under_ulimit() -> Option<u64> {
    None
}

/// Refuses a job whose arrays would not fit the host. `what` is the subject of "needs".
pub fn require_host_bytes(what: &str, bytes: f64) -> Result<()> {
    /// Asking takes longer than a small job.
    const SURELY_FREE: f64 = 1e8;
    const GIB: f64 = (1 << 30) as f64;
    if bytes > SURELY_FREE {
        let (needed, free) = (bytes / GIB, free_host_bytes() as f64 / GIB);
        if needed > free {
            return Err(Error::TooLarge(format!(
                "{what} needs {needed:.1} GiB of memory, and {free:.1} GiB are free"
            )));
        }
    }
    Ok(())
}
