//! The protocol of an exchange: pack, send and copy at its start, and unpack at its finish.

use super::Patch;
use super::{
    BoxArray, Wire,
    buffer::Buffer,
    exchange::{Request, example},
    kernels::{Choose, Components, pack},
    plan::Plan,
    ranks::{Label, Traffic},
};
use crate::{
    DeviceCopy,
    context::Context,
    context::with_context,
    data::{Frame, library_function},
    profile::Direction,
};
use ndarray::ArrayView4;
use std::{fmt, mem, ops::Deref, rc::Rc, thread};

/// The options that change no result, and on which ranks may differ.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    pub threshold: usize,
    pub launch_per_tag: bool,
}

/// An exchange that has started. Dropping it finishes it.
///
/// It holds its array's borrow, and lends the array to read. The cells that the exchange writes may
/// have their old or their new values meanwhile; those of a fill are only ghosts.
///
#[doc = example!(
    "let flight = u.exchange().start_fill()?;"
    "assert_eq!(flight.host()[0].data[[0, 2, 2, 2]], 1.0);"
    "flight.finish();"
)]
///
/// Nothing can write the array, or start another exchange on it, until this one is finished:
///
/// ```compile_fail,E0499
/// # use offload::halo::*;
/// fn race(u: &mut BoxArray<f64>) {
///     let flight = u.exchange().start_fill().unwrap();
///     u.host_mut()[0].data.fill(0.0);
///     flight.finish();
/// }
/// ```
#[must_use = "dropping it waits for the messages at once; call `finish` after the work that overlaps"]
pub struct InFlight<'a, T: DeviceCopy, W: Wire<T> = T> {
    array: &'a mut BoxArray<T>,
    plan: Rc<Plan>,
    components: Components,
    writers: Choose<T, W>,
    tuning: Tuning,
    context: &'static Context,
    /// Declared before the buffers, which must outlive it. If this value is forgotten, so are they.
    post: Option<Post>,
    outgoing: Option<Box<Buffer<W>>>,
    incoming: Option<Box<Buffer<W>>>,
}

/// The messages of an exchange that has any.
struct Post {
    traffic: Box<dyn Traffic>,
    request: Request,
    /// Those that are complete and not yet unpacked. The transport reports each only once.
    arrived: Vec<usize>,
}

impl<'a, T: DeviceCopy, W: Wire<T>> InFlight<'a, T, W> {
    pub(super) fn new(
        array: &'a mut BoxArray<T>,
        plan: Rc<Plan>,
        components: Components,
        writers: Choose<T, W>,
        tuning: Tuning,
    ) -> Self {
        let (layout, blank) = (&array.layout.0, W::to_wire(array.blank));
        let staged = !layout.ranks.take_device_pointers();
        let [outgoing, incoming] = [&plan.pack, &plan.unpack]
            .map(|list| layout.buffers.take(list.elements(), blank, staged));
        let context = Context::current();
        Self { array, plan, components, writers, tuning, context, post: None, outgoing, incoming }
    }

    pub(super) fn start(&mut self, label: Label, request: Request) {
        if self.outgoing.is_some() || self.incoming.is_some() {
            let traffic = self.array.layout.0.ranks.traffic(label);
            self.send(Post { traffic, request, arrived: Vec::new() });
        }
        self.collect(false);
        self.move_locally();
        self.collect(false);
    }

    fn send(&mut self, post: Post) {
        let (Post { traffic, .. }, list) = (self.post.insert(post), &self.plan.pack);
        if let Some(buffer) = &mut self.outgoing {
            list.batches([list.every_tag()], self.tuning.launch_per_tag, |batch| {
                pack(&mut buffer.elements, &self.array.data, &list.tags, batch, self.components);
            });
            buffer.stage(Direction::ToHost, 0..list.elements());
            buffer.fence();
        }
        // The device packs meanwhile.
        if let Some(buffer) = &mut self.incoming {
            buffer.wait();
            for message in &self.plan.unpack.messages {
                // SAFETY: the buffer outlives the traffic, and a message is not read before it has
                // arrived. Its label shows that it holds values of `W`.
                unsafe { traffic.receive(message.peer, buffer.bytes(&message.elements)) };
            }
        }
        if let Some(buffer) = &mut self.outgoing {
            buffer.wait();
            for message in &list.messages {
                // SAFETY: the buffer outlives the traffic, and nothing else uses it until then.
                unsafe { traffic.send(message.peer, buffer.bytes(&message.elements)) };
            }
        }
    }

    fn move_locally(&mut self) {
        let BoxArray { data, layout, blank, .. } = &mut *self.array;
        let (list, components, each) =
            (&self.plan.local, self.components, self.tuning.launch_per_tag);
        let writers = (self.writers)(list.thread_safe);
        let Some(save) = &self.plan.save else {
            return list.batches([list.every_tag()], each, |batch| {
                (writers.local)(data, &list.tags, batch, components);
            });
        };
        let mut saved = layout.0.buffers.take(save.elements(), *blank, false);
        if let Some(buffer) = &mut saved {
            save.batches([save.every_tag()], each, |batch| {
                pack::<T, T>(&mut buffer.elements, data, &save.tags, batch, components);
            });
            list.batches([list.every_tag()], each, |batch| {
                (writers.unpack_saved)(data, &buffer.elements, &list.tags, batch, components);
            });
            buffer.fence();
        }
        layout.0.buffers.give_back(saved);
    }

    /// Notes the messages that have arrived, and returns how many await unpacking.
    fn collect(&mut self, wait: bool) -> usize {
        let Some(post) = &mut self.post else { return 0 };
        match post.traffic.arrivals(wait) {
            Ok(arrivals) => post.arrived.extend(arrivals),
            Err(peer) => self.array.layout.0.ranks.fall_out(peer, &post.request),
        }
        post.arrived.len()
    }

    /// Unpacks the messages that have arrived, and returns how many they were.
    fn unpack(&mut self) -> usize {
        let (Some(post), Some(buffer)) = (&mut self.post, &mut self.incoming) else { return 0 };
        let (mut arrived, list) = (mem::take(&mut post.arrived), &self.plan.unpack);
        arrived.sort_unstable();
        for run in arrived.chunk_by(|before, after| before + 1 == *after) {
            let [first, last] = [run[0], run[run.len() - 1]].map(|at| &list.messages[at]);
            buffer.stage(Direction::ToDevice, first.elements.start..last.elements.end);
        }
        let unpack = (self.writers)(list.thread_safe).unpack;
        let tags = arrived.iter().map(|&at| list.messages[at].tags.clone());
        list.batches(tags, self.tuning.launch_per_tag, |batch| {
            unpack(&mut self.array.data, &buffer.elements, &list.tags, batch, self.components);
        });
        arrived.len()
    }

    fn complete(&mut self) {
        let mut left = self.plan.unpack.messages.len();
        if self.plan.unpack.elements() * size_of::<W>() < self.tuning.threshold {
            while self.collect(true) < left {}
        }
        left -= self.unpack();
        while left > 0 {
            self.collect(true);
            left -= self.unpack();
        }
        self.incoming.iter_mut().for_each(|buffer| buffer.fence());
        if let Some(mut post) = self.post.take() {
            post.traffic.finish_sends();
        }
        let buffers = &self.array.layout.0.buffers;
        buffers.give_back(self.outgoing.take());
        buffers.give_back(self.incoming.take());
    }

    /// Waits for the messages, and queues their unpacking on the device where the exchange started.
    /// Later loops see the result, and the host does not wait for it.
    ///
    #[doc = example!("u.exchange().start_fill()?.finish();" "assert_eq!(total(&u), 2.0 * 216.0);")]
    pub fn finish(self) {}
}

impl<T: DeviceCopy, W: Wire<T>> Drop for InFlight<'_, T, W> {
    fn drop(&mut self) {
        // A rank that panics does not wait for peers, who may be waiting for it.
        if self.post.is_some() && !thread::panicking() {
            with_context(self.context, || self.complete());
        }
    }
}

impl<T: DeviceCopy, W: Wire<T>> InFlight<'_, T, W> {
    /// As [`BoxArray::mapped`].
    ///
    /// ```
    /// # use offload::halo::*;
    /// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 4)?;
    /// let mut u = BoxArray::new(&layout, [1; 3], 1, 0.0)?;
    /// assert_eq!(u.exchange().start_fill()?.mapped(|patches| patches.len()), 8);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn mapped<R>(&self, run: impl FnOnce(&[Patch<ArrayView4<T>>]) -> R) -> R {
        // Marked code finds a method by its receiver's own type, and not through `Deref`.
        library_function!("mapped", 2);
        self.array.lend_patches(&Frame::of_library(&FUNCTION), run)
    }
}

impl<T: DeviceCopy, W: Wire<T>> Deref for InFlight<'_, T, W> {
    type Target = BoxArray<T>;

    fn deref(&self) -> &BoxArray<T> {
        self.array
    }
}

impl<T: DeviceCopy, W: Wire<T>> fmt::Debug for InFlight<'_, T, W> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("InFlight").field("array", &self.array).finish_non_exhaustive()
    }
}
