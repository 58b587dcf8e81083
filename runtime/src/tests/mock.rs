//! A driver that runs nothing, and records what is known to happen before what.

use crate::driver::{
    Command, DevicePtr, Driver, Event, Function, Graph, Properties, Rows, Source, Stream,
};
use std::{
    collections::HashMap,
    ptr::NonNull,
    sync::{Mutex, MutexGuard},
};

/// For each stream, how many of its steps are known to be done.
type Clock = [u64; 40];

fn join(into: &mut Clock, other: Clock) {
    into.iter_mut().zip(other).for_each(|(known, other)| *known = other.max(*known));
}

/// One piece of work on a stream.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    stream: usize,
    clock: Clock,
}

impl Step {
    pub(crate) fn precedes(&self, later: &Self) -> bool {
        self.clock != later.clock && self.clock[self.stream] <= later.clock[self.stream]
    }
}

#[derive(Default)]
pub(crate) struct Log {
    host: Option<Clock>,
    streams: Vec<Clock>,
    events: Vec<Clock>,
    graphs: Vec<Option<Vec<Vec<u64>>>>,
    /// Each word of a launch is the number of a job. This has the step that ran it.
    pub steps: HashMap<u64, Step>,
    pub commands: usize,
    pub updates: usize,
    pub replays: usize,
    pub waits: usize,
    pub blocks: HashMap<DevicePtr, usize>,
    pub allocations: usize,
}

impl Log {
    pub(crate) fn run(&mut self, jobs: &[u64], Stream(stream): Stream) {
        let clock = self.now(stream);
        clock[stream] += 1;
        let step = Step { stream, clock: *clock };
        self.steps.extend(jobs.iter().map(|&job| (job, step)));
        self.commands += 1;
    }

    fn now(&mut self, stream: usize) -> &mut Clock {
        join(&mut self.streams[stream], self.host.unwrap_or([0; 40]));
        &mut self.streams[stream]
    }

    fn learn(&mut self, clock: Clock) {
        join(self.host.get_or_insert(clock), clock);
    }

    pub(crate) fn has_waited_for(&self, job: u64) -> bool {
        let done = |step: &Step| {
            self.host.is_some_and(|host| step.clock[step.stream] <= host[step.stream])
        };
        self.steps.get(&job).is_some_and(done)
    }

    pub(crate) fn events(&self) -> usize {
        self.events.len()
    }

    pub(crate) fn graphs_built(&self) -> usize {
        self.graphs.len()
    }

    pub(crate) fn graphs_alive(&self) -> usize {
        self.graphs.iter().flatten().count()
    }
}

pub(crate) struct Mock {
    properties: Properties,
    memory: usize,
    log: Mutex<Log>,
}

impl Mock {
    pub(crate) fn with_memory(memory: usize) -> &'static Self {
        let properties = Properties { name: "mock".into(), multiprocessors: 1, shared_bytes: 0 };
        Box::leak(Box::new(Self { properties, memory, log: Mutex::default() }))
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }
}

impl Driver for Mock {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn compile(&self, _: &Source) -> Result<Function, String> {
        Ok(Function(0))
    }

    fn allocate(&self, bytes: usize) -> Option<DevicePtr> {
        let mut log = self.log();
        (log.blocks.values().sum::<usize>() + bytes <= self.memory).then(|| {
            log.allocations += 1;
            let block = (log.allocations as u64) << 40;
            log.blocks.insert(block, bytes);
            block
        })
    }

    fn allocate_pinned(&self, bytes: usize) -> Option<NonNull<u8>> {
        NonNull::new(vec![0u64; bytes.div_ceil(8)].leak().as_mut_ptr().cast())
    }

    unsafe fn free(&self, memory: DevicePtr) {
        let mut log = self.log();
        assert!(log.steps.keys().all(|&job| log.has_waited_for(job)), "freed under queued work");
        assert!(log.blocks.remove(&memory).is_some());
    }

    unsafe fn free_pinned(&self, _: NonNull<u8>) {}

    fn create_stream(&self) -> Stream {
        let mut log = self.log();
        log.streams.push([0; 40]);
        Stream(log.streams.len() - 1)
    }

    fn synchronize(&self, stream: Stream) {
        let mut log = self.log();
        let clock = log.streams[stream.0];
        log.learn(clock);
        log.waits += 1;
    }

    fn create_event(&self, _timed: bool) -> Event {
        let mut log = self.log();
        log.events.push([0; 40]);
        Event(log.events.len() - 1)
    }

    fn record(&self, event: Event, stream: Stream) {
        let mut log = self.log();
        log.events[event.0] = *log.now(stream.0);
    }

    fn wait_event(&self, stream: Stream, event: Event) {
        let mut log = self.log();
        let clock = log.events[event.0];
        join(log.now(stream.0), clock);
    }

    fn synchronize_event(&self, event: Event) {
        let mut log = self.log();
        let clock = log.events[event.0];
        log.learn(clock);
    }

    fn is_done(&self, event: Event) -> bool {
        let log = self.log();
        log.host.is_some_and(|host| log.events[event.0].iter().zip(host).all(|(&a, b)| a <= b))
    }

    fn milliseconds_between(&self, _: Event, _: Event) -> f32 {
        2.0
    }

    unsafe fn upload(&self, _: DevicePtr, _: *const u8, _: Rows, _: Stream) {}
    unsafe fn download(&self, _: *mut u8, _: DevicePtr, _: Rows, _: Stream) {}
    unsafe fn copy(&self, _: DevicePtr, _: DevicePtr, _: usize, _: Stream) {}
    unsafe fn zero(&self, _: DevicePtr, _: usize, _: Stream) {}

    unsafe fn launch(&self, command: &Command, stream: Stream) {
        self.log().run(command.words, stream);
    }

    fn create_graph(&self, commands: &[Command]) -> Graph {
        let mut log = self.log();
        log.graphs.push(Some(commands.iter().map(|command| command.words.to_vec()).collect()));
        Graph(log.graphs.len() - 1)
    }

    fn update_graph(&self, graph: Graph, node: usize, command: &Command) {
        let mut log = self.log();
        log.graphs[graph.0].as_mut().unwrap()[node] = command.words.to_vec();
        log.updates += 1;
    }

    unsafe fn launch_graph(&self, graph: Graph, stream: Stream) {
        let mut log = self.log();
        log.graphs[graph.0].clone().unwrap().iter().for_each(|jobs| log.run(jobs, stream));
        log.replays += 1;
    }

    fn destroy_graph(&self, graph: Graph) {
        assert!(self.log().graphs[graph.0].take().is_some());
    }
}
