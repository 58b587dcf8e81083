//! Recording the launches of a `graph` region, and replaying them through cached graphs.

use crate::{
    driver::{Command, Driver, Function, Graph, Stream},
    site::Site,
};
use std::{mem, ptr};

/// The most graphs kept for one device.
const CACHED: usize = 64;

/// The most graphs kept for one sequence of functions. With two, a region that alternates between
/// two sets of buffers needs no updates.
const VERSIONS: usize = 2;

#[derive(PartialEq)]
struct Node {
    function: Function,
    grid: [u32; 3],
    block: [u32; 3],
    words: (usize, usize),
}

/// A list of commands.
#[derive(Default, PartialEq)]
pub(super) struct Tape {
    nodes: Vec<Node>,
    words: Vec<u64>,
}

impl Tape {
    /// The length at which a tape is replayed, so that the device does not idle for long.
    pub(super) const LIMIT: usize = 1024;

    #[inline]
    pub(super) fn push(&mut self, &Command { function, grid, block, words }: &Command) {
        let start = self.words.len();
        self.words.extend_from_slice(words);
        self.nodes.push(Node { function, grid, block, words: (start, self.words.len()) });
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub(super) fn has_at(&self, at: usize, command: &Command) -> bool {
        self.nodes.get(at).is_some_and(|&Node { function, grid, block, words: (start, end) }| {
            *command == Command { function, grid, block, words: &self.words[start..end] }
        })
    }

    #[inline]
    pub(super) fn has_function_at(&self, at: usize, command: &Command) -> bool {
        self.nodes.get(at).is_some_and(|node| node.function == command.function)
    }

    /// Has a graph of these commands run those of `new`, which has the same functions, and swaps the two.
    pub(super) fn update(&mut self, new: &mut Self, driver: &dyn Driver, graph: Graph) {
        for (node, (old, new)) in self.commands().zip(new.commands()).enumerate() {
            if old != new {
                driver.update_graph(graph, node, &new);
            }
        }
        mem::swap(self, new);
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = Command<'_>> {
        self.nodes.iter().map(|&Node { function, grid, block, words: (start, end) }| Command {
            function,
            grid,
            block,
            words: &self.words[start..end],
        })
    }

    pub(super) fn has_functions_of(&self, other: &Self) -> bool {
        self.len() == other.len()
            && self.nodes.iter().zip(&other.nodes).all(|(a, b)| a.function == b.function)
    }

    pub(super) fn clear(&mut self) {
        self.nodes.clear();
        self.words.clear();
    }
}

struct Cached {
    site: &'static Site,
    tape: Tape,
    graph: Graph,
}

/// Graphs, from the least recently used.
#[derive(Default)]
pub(super) struct Graphs(Vec<Cached>);

impl Graphs {
    /// Runs the commands of `tape` on `stream`, and leaves anything in `tape`.
    ///
    /// # Safety
    ///
    /// As for `Driver::launch`, for each command.
    pub(super) unsafe fn replay(
        &mut self,
        driver: &dyn Driver,
        site: &'static Site,
        tape: &mut Tape,
        stream: Stream,
    ) {
        if tape.len() < 2 {
            // SAFETY: the caller's promise.
            return tape.commands().for_each(|command| unsafe { driver.launch(&command, stream) });
        }
        let cached = self.take(driver, site, tape);
        let graph = cached.graph;
        self.0.push(cached);
        // SAFETY: the graph's nodes are the commands of the tape.
        unsafe { driver.launch_graph(graph, stream) }
    }

    /// A graph of `tape`, out of the cache if it can be.
    fn take(&mut self, driver: &dyn Driver, site: &'static Site, tape: &mut Tape) -> Cached {
        let is_alike = |old: &Cached| ptr::eq(old.site, site) && old.tape.has_functions_of(tape);
        if let Some(same) = self.0.iter().rposition(|old| is_alike(old) && old.tape == *tape) {
            return self.0.remove(same);
        }
        if self.0.iter().filter(|old| is_alike(old)).count() >= VERSIONS
            && let Some(oldest) = self.0.iter().position(is_alike)
        {
            let mut cached = self.0.remove(oldest);
            cached.tape.update(tape, driver, cached.graph);
            return cached;
        }
        if self.0.len() == CACHED {
            driver.destroy_graph(self.0.remove(0).graph);
        }
        let graph = driver.create_graph(&tape.commands().collect::<Vec<_>>());
        Cached { site, tape: mem::take(tape), graph }
    }
}
