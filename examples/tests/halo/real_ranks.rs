//! Jobs under Open MPI's `mpirun`. A test that needs ranks of its own runs itself as those ranks.

use super::{COMPARE, HEAT, SMALL_HEAT, assert_fails, heat_on_threads, printed};
use mpi::{topology::SimpleCommunicator, traits::*};
use offload::halo::{Box3, BoxArray, Layout, Ranks};
use std::{
    env,
    io::ErrorKind,
    iter::once,
    process::{Command, Output},
    sync::Mutex,
    thread,
};

/// Shared memory and the loopback interface alone. A job that hangs is ended, and so fails.
const ON_THIS_HOST: &str = "--allow-run-as-root --oversubscribe --bind-to none --timeout 240 \
    --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
    --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1";

/// Returns `None` if there is no `mpirun`.
fn mpirun(ranks: usize, device: &str, program: &str, arguments: &[&str]) -> Option<Output> {
    // Ranks spin while they wait, so jobs side by side would slow each other down.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let mut job = Command::new("mpirun");
    job.args(ON_THIS_HOST.split(' ')).args(["--host", "localhost", "-np", &ranks.to_string()]);
    match job.arg(program).args(arguments).env("OFFLOAD_DEVICE", device).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            assert!(env::var_os("CI").is_none(), "mpirun was not found; install openmpi-bin");
            eprintln!("skipped: mpirun was not found");
            None
        }
        output => Some(output.unwrap()),
    }
}

/// Runs the calling test as a job on `emulated`, and returns its output. In that job it runs `rank`.
fn as_job(ranks: usize, rank: fn(&SimpleCommunicator)) -> Option<Output> {
    if env::var_os("OMPI_COMM_WORLD_RANK").is_some() {
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
        rank(&universe.world());
        return None;
    }
    let (program, test) = (env::current_exe().unwrap(), thread::current());
    let arguments = ["--exact", test.name().unwrap(), "--nocapture"];
    mpirun(ranks, "emulated", program.to_str().unwrap(), &arguments)
}

#[track_caller]
fn passes(ranks: usize, rank: fn(&SimpleCommunicator)) {
    if let Some(output) = as_job(ranks, rank) {
        assert_eq!(printed(output).matches("1 passed").count(), ranks);
    }
}

#[track_caller]
fn is_aborted(expected: &str, rank: fn(&SimpleCommunicator)) {
    as_job(4, rank).into_iter().for_each(|output| {
        assert!(!String::from_utf8_lossy(&output.stderr).contains("time limit"));
        assert_fails(output, expected);
    });
}

#[test]
fn the_oracle_holds_on_one_three_and_four_ranks() {
    for (device, ranks) in
        ["cpu", "emulated"].into_iter().flat_map(|it| [(it, 1), (it, 3), (it, 4)])
    {
        let Some(output) = mpirun(ranks, device, COMPARE, &["halo", "--small"]) else { return };
        let text = printed(output);
        assert!(text.contains(&format!("MPI ranks: {ranks}")), "{text}");
        assert_eq!(text.matches("ok    fill, fill as f32 and sum").count(), 3, "{text}");
    }
}

#[test]
fn the_heat_equation_has_the_bits_of_one_process() {
    for (device, ranks) in [("cpu", 3), ("emulated", 4)] {
        let Some(output) = mpirun(ranks, device, HEAT, &SMALL_HEAT) else { return };
        assert_eq!(printed(output), heat_on_threads("serial", "1"));
    }
}

/// A periodic row of cubes, one for each rank, which hold the rank's number.
fn row(ranks: &Ranks, side: usize) -> BoxArray<usize> {
    let domain = Box3::of_size([side * ranks.size(), side, side]);
    let layout = Layout::regular(ranks, domain, [true; 3], side).unwrap();
    BoxArray::new(&layout, [1; 3], 2, ranks.rank()).unwrap()
}

fn assert_row_fills(ranks: &Ranks) {
    // The faces are too large for MPI to send eagerly.
    let mut array = row(ranks, 48);
    let mut other = array.clone();
    for threshold in [0, usize::MAX] {
        let first = array.exchange().threshold(threshold).start_fill().unwrap();
        other.exchange().components(1..2).sum().unwrap();
        first.finish();
    }
    let (rank, size) = (ranks.rank(), ranks.size());
    for ((.., i), &found) in array.host()[0].data.indexed_iter() {
        assert_eq!(found, (rank + size + i.div_ceil(48) - 1) % size);
    }
    assert_eq!(other.host()[0].data[[1, 9, 9, 1]], rank + 2 * ((rank + size - 1) % size));
}

#[test]
fn exchanges_keep_to_their_communicator_and_away_from_the_users_messages() {
    passes(5, |world| {
        let half =
            world.split_by_color(mpi::topology::Color::with_value(world.rank() % 2)).unwrap();
        let mut note = 0;
        mpi::request::scope(|scope| {
            let request = half.any_process().immediate_receive_into(scope, &mut note);
            assert_row_fills(&Ranks::mpi(&half));
            half.this_process().send(&7);
            request.wait();
        });
        assert_eq!(note, 7);
    });
}

#[test]
fn with_device_pointers_nothing_is_staged() {
    passes(3, |world| {
        // SAFETY: the host can use the memory of `emulated`.
        let ranks = unsafe { Ranks::cuda_aware_mpi(world) };
        assert_row_fills(&ranks);
        let mut array = row(&ranks, 4);
        array.exchange().fill().unwrap();
        let cost = offload::profile(|| array.exchange().fill().unwrap());
        assert_eq!((cost.launches(), cost.bytes_to_host(), cost.bytes_to_device()), (3, 0, 0));
    });
}

/// Rank 0 has a row of cells, and each of 34 peers the cell above one of them.
#[test]
fn every_second_of_many_peers_may_send_first() {
    passes(35, |world| {
        let ranks = Ranks::mpi(world);
        let (rank, domain) = (ranks.rank(), Box3::of_size([34, 2, 1]));
        let boxes = once(Box3::of_size([34, 1, 1])).chain(domain.split(1).skip(34));
        let layout = Layout::new(&ranks, domain, [false; 3], boxes.zip(0..)).unwrap();
        let mut array = BoxArray::new(&layout, [0, 1, 0], 1, rank).unwrap();
        // The first exchange waits for the neighbours to agree, so it cannot be the one that is forced.
        array.clone().exchange().fill().unwrap();
        let is_early = rank % 2 == 1;
        let (mut flight, mut exchange) = (None, Some(array.exchange().threshold(0)));
        for is_turn in [is_early, rank == 0, !is_early] {
            if let Some(exchange) = exchange.take_if(|_| is_turn) {
                flight = Some(exchange.start_fill().unwrap());
            }
            world.barrier();
        }
        let cost = offload::profile(|| drop(flight));
        if rank == 0 {
            // Each half is 17 ranges that do not abut, which is one more than a launch takes.
            assert!(cost.launches() >= 4, "{cost}");
            assert!(array.host()[0].data.iter().skip(2 * 34).copied().eq(1..35));
        } else {
            assert!(array.host()[0].data.iter().eq(&[0, rank, rank]));
        }
    });
}

#[test]
fn every_rank_gets_the_error_of_a_bad_layout_or_exchange() {
    passes(3, |world| {
        let (ranks, cube) = (Ranks::mpi(world), Box3::of_size([4; 3]));
        let refusal = |boxes: &[(Box3, usize)]| {
            Layout::new(&ranks, cube, [true; 3], boxes.to_vec()).unwrap_err().to_string()
        };
        assert!(refusal(&[(cube, 0), (cube, 1)]).contains("overlap"));
        assert!(refusal(&[(cube, 3)]).contains("owned by rank 3"));
        assert!(refusal(&[(cube, ranks.rank())]).contains("ranks 0 and 1 disagree"));
        let error = row(&ranks, 4).exchange().ghosts([2; 3]).fill().unwrap_err();
        assert!(error.to_string().contains("the array stores [1, 1, 1]"));
    });
}

#[test]
fn a_rank_with_other_options_ends_the_job() {
    is_aborted("disagree on an exchange", |world| {
        let mut array = row(&Ranks::mpi(world), 4);
        array.exchange().fill().unwrap();
        // Rank 1 expects messages that are shorter than those it gets.
        _ = array.exchange().components(0..if world.rank() == 1 { 1 } else { 2 }).fill();
    });
}

#[test]
fn a_rank_that_panics_ends_the_job() {
    is_aborted("rank 2 has panicked", |world| {
        let mut array = row(&Ranks::mpi(world), 4);
        assert!(world.rank() != 2);
        array.exchange().fill().unwrap();
    });
}
