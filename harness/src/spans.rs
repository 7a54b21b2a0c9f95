//! Shares a long stretch of work among the cores.

use std::ops::Range;

/// Equal stretches of `0..len`: one for each core, unless that makes them shorter than `least`.
pub fn of(len: usize, least: usize) -> Vec<Range<usize>> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let size = if len <= least { least } else { len.div_ceil(cores()).max(least) };
    (0..len).step_by(size).map(|start| start..len.min(start + size)).collect()
}

/// Does each part on a thread of its own. A pool would not do: a thread that waits in one takes
/// other work, which may need the very value that the thread is making.
pub fn map<P: Send, T: Send>(parts: Vec<P>, work: impl Fn(P) -> T + Sync) -> Vec<T> {
    if parts.len() < 2 {
        return parts.into_iter().map(work).collect();
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> = parts.into_iter().map(|part| scope.spawn(|| work(part))).collect();
        threads.into_iter().map(|thread| thread.join().expect("no part panics")).collect()
    })
}

/// Does work that needs a pool. For the same reason it gets a new one, and a plain thread waits on that.
pub fn in_own_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let pooled = || rayon::ThreadPoolBuilder::new().build().expect("threads start").install(work);
    std::thread::scope(|scope| scope.spawn(pooled).join().expect("the work does not panic"))
}
