//! Choosing a loop's schedule by measurement: when its rivals compile, and which one a launch takes.

use super::{
    LaunchRequest, compilation::idle_cores, contest::Contest, kernel::Kernels, proof::Step, text,
};
use crate::{
    context::{Context, Device},
    driver::Verdict,
    env::{setting, switch},
    queue::{Kernel, Lap, Queue, route_of},
};
use offload_kernels_gen::schedule::Plan;
use std::{mem, sync::LazyLock};

/// A launch that takes fewer milliseconds is mostly overhead, whatever its schedule.
const MIN_LAUNCH: f32 = 0.015;
/// After so many milliseconds on the device, a loop is worth the time that its rivals take to compile.
const MIN_TOTAL: f32 = 250.0;
/// So is one launch of this many statements, if they can compile beside its own kernel.
const LONG_WORK: u64 = 1 << 26;

/// Whether loops on this device are tuned. `emulated` says nothing of a GPU's speed, so it must be asked.
pub(super) fn is_on(context: &Context) -> bool {
    static ASKED: LazyLock<Option<bool>> =
        LazyLock::new(|| setting("OFFLOAD_TUNE").map(|_| switch("OFFLOAD_TUNE")));
    ASKED.unwrap_or(matches!(context.device, Device::Cuda(_)))
}

enum Stage {
    /// Only the model's choice runs. Its second launch is timed.
    Watching(Vec<Plan>, Lap),
    /// The rivals compile. If they began together with the model's choice, the launch with the number
    /// `due` waits for them. A first launch that has been timed counts in the contest.
    Compiling {
        due: u64,
        first: Option<Lap>,
    },
    Racing(Contest),
    /// The entrant that has won.
    Settled(usize),
}

/// The search for the fastest schedule of one `LaunchPlan`.
pub(super) struct Tuning {
    stage: Stage,
    /// The entrants from 1 on.
    rivals: Vec<Step>,
    /// How many were to enter. A verdict is a place among those, so it is kept only if all did.
    entrants: usize,
    verdict: Verdict,
    launches: u64,
    is_long: bool,
    /// What the profile says once it is settled.
    note: Option<String>,
}

/// How one launch runs.
pub(super) struct Turn<'a> {
    pub step: &'a Step,
    /// Where its time goes, if that is wanted.
    pub lap: Option<Lap>,
    /// Whether later launches may repeat it without asking again.
    pub is_final: bool,
    pub note: Option<&'a str>,
}

impl<'a> Turn<'a> {
    pub(super) fn of(step: &'a Step) -> Self {
        Self { step, lap: None, is_final: true, note: None }
    }
}

impl Tuning {
    /// Starts the search, unless an earlier run has left its winner in the kernel cache.
    pub(super) fn new(
        request: &LaunchRequest,
        kernels: &mut Kernels,
        own: &Step,
        mut rivals: Vec<Plan>,
        work: u64,
    ) -> Self {
        let plans = [&own.plan].into_iter().chain(&rivals);
        let plans: Vec<_> = plans.map(|it| (&it.variant, &it.values, it.grid, it.block)).collect();
        let device = request.context.driver.map_or("", |it| &it.properties().name);
        let verdict = Verdict::about([device, &own.kernel.text.source, &format!("{plans:?}")]);
        let (entrants, known) = (plans.len(), verdict.recall());
        let (stage, is_long) = (Stage::Settled(0), work >= LONG_WORK);
        let mut tuning =
            Self { stage, rivals: Vec::new(), entrants, verdict, launches: 0, is_long, note: None };
        let Some(winner) = known.filter(|&it| it < entrants) else {
            tuning.stage = Stage::Watching(rivals, Lap::default());
            return tuning;
        };
        if winner > 0 {
            tuning.rivals.extend(Step::new(request, kernels, rivals.swap_remove(winner - 1)));
            tuning.stage = Stage::Settled(tuning.rivals.len());
        }
        tuning.note = Some(Self::describe(tuning.rivals.first(), entrants, "an earlier run"));
        tuning
    }

    fn describe(rival: Option<&Step>, entrants: usize, when: &str) -> String {
        let winner = match rival {
            Some(step) => format!("this one: {}", step.plan.notes.join("; ")),
            None => "the model's choice".into(),
        };
        format!("of {entrants} schedules that {when} timed, the fastest was {winner}")
    }

    /// Goes on to the next stage, if this one is over.
    fn advance(&mut self, request: &LaunchRequest, kernels: &mut Kernels, own: &Step) {
        match &mut self.stage {
            Stage::Watching(plans, lap) => {
                let is_compiling = own.kernel.compilation.result().is_none();
                let are_early = is_compiling
                    && (self.is_long || self.launches > 1)
                    && idle_cores() >= plans.len();
                let each = lap.milliseconds();
                if each.is_some_and(|each| each < MIN_LAUNCH) {
                    self.stage = Stage::Settled(0);
                } else if are_early || each.is_some_and(|it| it * self.launches as f32 >= MIN_TOTAL)
                {
                    let steps =
                        mem::take(plans).into_iter().map(|it| Step::new(request, kernels, it));
                    self.rivals = steps.filter_map(Result::ok).collect();
                    // By the next launch, the other loops of a time step have begun to compile too.
                    let due = if are_early { self.launches + 1 } else { u64::MAX };
                    // A launch that is timed is no part of a run that might be fused.
                    let first = (self.launches == 1 && !own.kernel.can_fuse()).then(Lap::default);
                    self.stage = Stage::Compiling { due, first };
                }
            }
            Stage::Compiling { due, first } => {
                let is_done = |it: &Step| it.kernel.compilation.result().is_some();
                if self.launches >= *due || self.rivals.iter().all(is_done) {
                    self.rivals.retain(|it| it.kernel.compilation.wait().is_ok());
                    let mut contest = Contest::new(1 + self.rivals.len());
                    first.take().into_iter().for_each(|lap| contest.add(0, lap));
                    self.stage = Stage::Racing(contest);
                }
            }
            Stage::Racing(contest) => {
                let Some(winner) = contest.winner() else { return };
                let rival = winner.checked_sub(1).map(|at| &self.rivals[at]);
                self.note = Some(Self::describe(rival, 1 + self.rivals.len(), "this run"));
                if 1 + self.rivals.len() == self.entrants {
                    self.verdict.remember(winner);
                }
                self.stage = Stage::Settled(winner);
            }
            Stage::Settled(_) => {}
        }
    }

    /// Says how the next launch runs. `own` is the model's choice.
    pub(super) fn turn<'a>(
        &'a mut self,
        request: &LaunchRequest,
        kernels: &mut Kernels,
        own: &'a Step,
        queue: &mut Queue,
    ) -> Turn<'a> {
        if text::is_recorded() {
            return Turn { is_final: false, ..Turn::of(own) };
        }
        // Events cannot time one launch of a graph.
        if !matches!(self.stage, Stage::Settled(_)) && route_of(request.queue).graph.is_some() {
            return Turn::of(own);
        }
        // A launch that is timed goes out alone, which costs more than another schedule can gain.
        if matches!(self.stage, Stage::Watching(..) | Stage::Compiling { .. })
            && queue.fuses(own.kernel)
        {
            self.stage = Stage::Settled(0);
        }
        self.launches += 1;
        queue.read_laps();
        self.advance(request, kernels, own);
        let (entrant, lap) = match &mut self.stage {
            Stage::Watching(_, lap) => (0, (self.launches == 2).then(|| lap.clone())),
            Stage::Compiling { first, .. } => (0, first.clone().filter(|_| self.launches == 1)),
            Stage::Racing(contest) => contest.next().map_or((0, None), |entrant| {
                let lap = Lap::default();
                contest.add(entrant, lap.clone());
                (entrant, Some(lap))
            }),
            Stage::Settled(winner) => (*winner, None),
        };
        Turn {
            step: entrant.checked_sub(1).map_or(own, |at| &self.rivals[at]),
            lap,
            is_final: matches!(self.stage, Stage::Settled(_)),
            note: self.note.as_deref(),
        }
    }
}
