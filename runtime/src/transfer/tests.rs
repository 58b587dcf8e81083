//! Plans against the enumeration of their elements, on every driver.

use super::*;
use crate::{
    capture::HostArray,
    driver::{Rows, tests::drivers},
};
use fastrand::Rng;
use offload_kernels_gen::types::MAX_RANK;

/// An array with no memory: extents and strides, fastest axis first.
fn array(element_size: usize, axes: &[(usize, isize)]) -> HostArray {
    let mut array = HostArray::of_slice(std::ptr::null::<u8>(), 1);
    (array.element_size, array.rank, array.strides[0]) = (element_size, axes.len(), 0);
    for (axis, &(extent, stride)) in axes.iter().enumerate() {
        (array.shape[axis], array.strides[axis]) = (extent, stride);
    }
    array
}

/// The byte offset of each element under `strides`.
fn offsets(array: &HostArray, strides: [isize; MAX_RANK]) -> impl Iterator<Item = isize> {
    (0..array.len()).map(move |mut flat| {
        let term = |axis: usize| {
            let index = flat % array.shape[axis];
            flat /= array.shape[axis];
            index as isize * strides[axis] * array.element_size as isize
        };
        (0..array.rank).map(term).sum()
    })
}

/// Strides that slice, step, reverse and permute a dense parent, with the parent's size and the
/// offset of the first element in bytes.
fn random_view(rng: &mut Rng, array: &HostArray) -> ([isize; MAX_RANK], usize, usize) {
    let mut order: Vec<_> = (0..array.rank).collect();
    rng.shuffle(&mut order);
    let (mut strides, mut size, mut origin) = ([0; MAX_RANK], 1, 0);
    for axis in order {
        let step = size * rng.choice([1, 1, 1, 2]).unwrap();
        strides[axis] = step as isize * rng.choice([1, 1, -1]).unwrap();
        origin += if strides[axis] < 0 { array.shape[axis].saturating_sub(1) * step } else { 0 };
        size = step * (array.shape[axis].max(1) + rng.choice([0, 0, 1]).unwrap());
    }
    (strides, size * array.element_size, origin * array.element_size)
}

fn noise(rng: &mut Rng, bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    rng.fill(&mut noise);
    noise
}

/// Device memory with a stream.
struct Buffer {
    driver: &'static dyn Driver,
    stream: Stream,
    at: DevicePtr,
    bytes: usize,
}

impl Buffer {
    fn holding(driver: &'static dyn Driver, stream: Stream, bytes: &[u8]) -> Self {
        let at = driver.allocate(bytes.len()).unwrap();
        // SAFETY: both sides are as long as the copy, and outlive the wait.
        unsafe { driver.upload(at, bytes.as_ptr(), Rows::dense(bytes.len()), stream) };
        driver.synchronize(stream);
        Self { driver, stream, at, bytes: bytes.len() }
    }

    fn into_bytes(self) -> Vec<u8> {
        let (mut bytes, rows) = (vec![0; self.bytes], Rows::dense(self.bytes));
        // SAFETY: both sides are as long as the copy, and the memory is freed after the wait.
        unsafe {
            self.driver.download(bytes.as_mut_ptr(), self.at, rows, self.stream);
            self.driver.synchronize(self.stream);
            self.driver.free(self.at);
        }
        bytes
    }
}

/// One side of a transfer: the size of its memory, and where the plan's pointer lies in it.
type Side = (usize, usize);

/// Checks that an upload, and a download if asked, changes the elements and nothing else.
fn check(
    engine: &mut Engine,
    rng: &mut Rng,
    plan: &TransferPlan,
    array: &HostArray,
    sides: [Side; 2],
) {
    let [(host_bytes, host_at), (device_bytes, device_at)] = sides;
    let (driver, stream) = (engine.driver, engine.driver.create_stream());
    let pinned = rng.bool().then(|| Pinned::new(driver, host_bytes));
    let mut ordinary = vec![0; host_bytes];
    let memory = pinned.as_ref().map_or(ordinary.as_mut_ptr(), Pinned::as_ptr);
    let directions = [Direction::Upload, Direction::Download];
    for direction in directions.into_iter().take(1 + usize::from(array.writable)) {
        let (mut host, mut device) = (noise(rng, host_bytes), noise(rng, device_bytes));
        let buffer = Buffer::holding(driver, stream, &device);
        // SAFETY: the plan lies within both sides.
        let host_after = unsafe {
            memory.copy_from(host.as_ptr(), host_bytes);
            let (base, at) = (memory.add(host_at), buffer.at + device_at as u64);
            match direction {
                Direction::Upload => engine.upload(plan, base, at, stream),
                Direction::Download => engine.download(&[(plan, base, at)], stream),
            }
            let after = std::slice::from_raw_parts(memory, host_bytes).to_vec();
            // An upload is done with host memory when it returns.
            memory.write_bytes(0, host_bytes);
            after
        };
        for (h, d) in offsets(array, array.strides).zip(offsets(array, plan.device_strides())) {
            let (h, d) = (host_at as isize + h, (device_at + plan.device_origin()) as isize + d);
            let h = &mut host[h as usize..][..array.element_size];
            let d = &mut device[d as usize..][..array.element_size];
            if direction == Direction::Upload { d.copy_from_slice(h) } else { h.copy_from_slice(d) }
        }
        assert!(buffer.into_bytes() == device && host_after == host, "{direction:?} of {plan:?}");
    }
}

fn check_random_plans(seeds: Range<u64>, sizes: &[usize], extents: &[usize], ranks: Range<usize>) {
    for driver in drivers() {
        // Pieces of an odd size cut through rows and elements.
        let mut engine = Engine::tuned(driver, Tuning { threads: 3, piece: 50_001 });
        for seed in seeds.clone() {
            let rng = &mut Rng::with_seed(seed);
            let rank = rng.usize(ranks.clone());
            let axes: Vec<_> = (0..rank).map(|_| (*rng.choice(extents).unwrap(), 0)).collect();
            let mut array = array(*rng.choice(sizes).unwrap(), &axes);
            let (strides, bytes, origin) = random_view(rng, &array);
            array.strides = strides;
            if rng.bool() {
                let (strides, device_bytes, first) = random_view(rng, &array);
                let plan = TransferPlan::between(&array, strides);
                check(&mut engine, rng, &plan, &array, [(bytes, origin), (device_bytes, first)]);
            }
            // A broadcast axis, or windows that overlap.
            if rank > 0 && rng.u8(..4) == 0 {
                let stride = &mut array.strides[rng.usize(..rank)];
                (*stride, array.writable) = (stride.signum() * rng.isize(0..2), false);
            }
            let plan = TransferPlan::new(&array);
            assert!(plan.bytes() <= array.len() * array.element_size);
            check(&mut engine, rng, &plan, &array, [(bytes, origin), (plan.bytes(), 0)]);
        }
    }
}

#[test]
fn small_arrays_move_exactly_their_elements() {
    let extents = [0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 5];
    check_random_plans(0..1000, &[0, 1, 2, 3, 4, 8, 12, 16, 24, 32], &extents, 0..MAX_RANK + 1);
}

#[test]
fn large_arrays_move_exactly_their_elements() {
    check_random_plans(0..24, &[200, 520, 1000], &[13, 14, 17], 3..4);
}

#[test]
fn many_small_arrays_wrap_the_ring_and_overflow_the_inbox() {
    for driver in drivers() {
        let (mut engine, rng) = (Engine::new(driver), &mut Rng::with_seed(1));
        let streams = [driver.create_stream(), driver.create_stream()];
        let sizes = (0..80).map(|at| if at == 9 { 3 << 20 } else { at * 2001 });
        let sent: Vec<_> = sizes.map(|bytes| noise(rng, bytes)).collect();
        let plans: Vec<_> =
            sent.iter().map(|a| TransferPlan::new(&array(1, &[(a.len(), 1)]))).collect();
        let mut received: Vec<_> = sent.iter().map(|array| vec![0; array.len()]).collect();
        let arrays: Vec<_> = (plans.iter().zip(&mut received))
            .map(|(plan, host)| (plan, host.as_mut_ptr(), driver.allocate(plan.bytes()).unwrap()))
            .collect();
        // SAFETY: every side is as long as its plan, and the streams are idle before the frees.
        unsafe {
            for (at, &(plan, _, device)) in arrays.iter().enumerate() {
                engine.upload(plan, sent[at].as_ptr(), device, streams[at % 2]);
            }
            driver.synchronize(streams[1]);
            engine.download(&arrays, streams[0]);
            arrays.iter().for_each(|array| driver.free(array.2));
        }
        assert!(received == sent);
    }
}

/// Slices of CLOUDSC's `A(128, 137, 1280)` and `S(128, 137, 8, 1280)`.
#[test]
fn cloudsc_slices_get_the_expected_plans() {
    use Method::*;
    let (p, l, b, plane) = ((128, 1), (137, 128), 1280, 128 * 137);
    let (a, s) = ((b, plane), (b, 8 * plane));
    let cases: [(&[(usize, isize)], _); 8] = [
        (&[p, l, a], (Dense, 179_568_640, 1, 179_568_640, 1)),
        (&[p, l, s], (Pitched, 140_288, 1280, 1_122_304, 1)),
        (&[p, l, (5, plane), s], (Pitched, 701_440, 1280, 1_122_304, 1)),
        (&[(100, 1), l, a], (Pitched, 800, 175_360, 1024, 1)),
        (&[p, (100, 128), a], (Pitched, 102_400, 1280, 140_288, 1)),
        (&[(100, 1), l, (2, plane), s], (Pitched, 800, 274, 1024, 1280)),
        (&[(64, 2), l, a], (Packed, 8, 11_223_040, 16, 1)),
        (&[p, l, (23, plane), (2048, 23 * plane)], (Dense, 6_608_125_952, 1, 6_608_125_952, 1)),
    ];
    for (axes, expected) in cases {
        let (plan, mut blocks) = (TransferPlan::new(&array(8, axes)), Vec::new());
        plan.host.for_each_block(0..plan.bytes(), |block| blocks.push(block));
        let first = blocks[0];
        assert_eq!((plan.method, first.width, first.height, first.pitch, blocks.len()), expected);
        assert_eq!(plan.bytes(), first.width * first.height * blocks.len());
    }
}

#[test]
fn offsets_beyond_four_gib_do_not_wrap() {
    let (plan, mut copies) =
        (TransferPlan::new(&array(8, &[(1 << 28, 1), (2, 1 << 29), (3, 3 << 30)])), vec![]);
    plan.for_each_direct_copy(0, |host, device, rows| copies.push((host, device, rows.width)));
    assert_eq!(copies, [0, 1, 2].map(|at| (at * (24 << 30), at as u64 * (4 << 30), 2 << 30)));
}

#[test]
fn a_reversed_or_transposed_dense_array_is_one_copy() {
    let plan = TransferPlan::new(&array(4, &[(5, -3), (1, 77), (3, 1), (9, 0)]));
    assert_eq!((plan.method, plan.bytes(), plan.device_origin()), (Method::Dense, 60, 48));
    assert_eq!(plan.device_strides(), [-3, 77, 1, 0, 0, 0]);
}

#[test]
fn a_thin_part_of_a_device_array_takes_few_copies() {
    let part = array(8, &[(2, 2), (5000, 7)]);
    let (plan, mut copies) = (TransferPlan::between(&part, part.strides), 0);
    plan.for_each_staged_copy(0..plan.bytes(), 0, |_, _, _| copies += 1);
    assert_eq!(copies, 2);
}
