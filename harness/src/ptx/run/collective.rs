//! Shuffles, votes and the other operations in which a warp's lanes wait for each other.
//!
//! The lanes need not be at the same instruction: it is enough that they ask for the same
//! exchange among the same members.

use super::super::lanes::{self, Lanes, Row, WARP, has};
use super::super::op::{Collective, Exchange, Op, Shuffle, Tally};
use super::super::types::ones;
use super::Run;
use super::machine::Machine;
use super::taint::{Cause, Mark, Origin, Taint, Value};
use super::warp::{Path, State};

/// The operands of the lanes that have met.
struct Meeting {
    present: Lanes,
    operands: [Row; 3],
    /// The first operand's taint in each lane, and that of everything which steers the exchange.
    taints: [Taint; WARP],
    steering: [Taint; WARP],
    origin: Origin,
}

/// Each lane's result and predicate, and the taint of its result.
struct Answers {
    results: Row,
    flags: Lanes,
    taints: [Taint; WARP],
}

impl Tally {
    pub fn of(self, yes: u32, all: u32) -> u64 {
        match self {
            Tally::Count => yes.into(),
            Tally::All => (yes == all).into(),
            Tally::Any => (yes != 0).into(),
            Tally::Uniform => (yes == 0 || yes == all).into(),
        }
    }
}

impl Shuffle {
    /// The lane to read, unless it is out of range.
    fn source(self, lane: usize, b: u64, c: u64) -> Option<usize> {
        let (lane, b, segment) = (lane as i64, b as i64 & 31, c as i64 >> 8 & 31);
        let limit = lane & segment | c as i64 & 31 & !segment;
        let source = match self {
            Shuffle::Up => return (lane - b >= limit).then_some((lane - b) as usize),
            Shuffle::Down => lane + b,
            Shuffle::Butterfly => lane ^ b,
            Shuffle::Index => lane & segment | b & !segment,
        };
        (source <= limit).then_some(source as usize)
    }
}

impl Meeting {
    fn answer(&self, exchange: Exchange) -> Answers {
        let (values, present) = (&self.operands[0], self.present);
        let matching = |lane: usize, bits| {
            lanes::select(present, |other| (values[other] ^ values[lane]) & ones(bits) == 0)
        };
        let union = |taint: &dyn Fn(usize) -> Taint| {
            lanes::each(present).fold(Taint::NONE, |all, lane| all | taint(lane))
        };
        let (ballot, leader) = (lanes::holding(values) & present, lanes::first(present));
        let (result, flags) = match exchange {
            Exchange::Shuffle(shuffle) => return self.shuffle(shuffle),
            Exchange::Sync | Exchange::MatchAny(_) => (0, 0),
            Exchange::Ballot => (ballot.into(), 0),
            Exchange::Vote(tally) => (tally.of(ballot.count_ones(), present.count_ones()), 0),
            Exchange::MatchAll(ty) if matching(leader, ty.bits) == present => {
                (present.into(), present)
            }
            Exchange::MatchAll(_) => (0, 0),
            Exchange::Reduce(combine, ty) => {
                let values = lanes::each(present).map(|lane| values[lane]);
                (values.reduce(|a, b| combine.apply(ty, a, b)).unwrap_or(0), 0)
            }
            Exchange::Elect => (leader as u64, 1 << leader),
        };
        let taint = match exchange {
            Exchange::Ballot => union(&|lane| self.taints[lane].map(|bits| (bits & 1) << lane)),
            _ => union(&|lane| self.taints[lane]).smeared(),
        };
        let results = match exchange {
            Exchange::MatchAny(ty) => std::array::from_fn(|lane| matching(lane, ty.bits).into()),
            _ => [result; WARP],
        };
        Answers { results, flags, taints: [taint; WARP] }
    }

    fn shuffle(&self, shuffle: Shuffle) -> Answers {
        let [values, b, c] = &self.operands;
        let mut answers = Answers { results: [0; WARP], flags: 0, taints: [Taint::NONE; WARP] };
        lanes::for_each(self.present, |lane| {
            let source = shuffle.source(lane, b[lane], c[lane]);
            let from = source.unwrap_or(lane) % WARP;
            answers.results[lane] = values[from];
            answers.flags |= Lanes::from(source.is_some()) << lane;
            answers.taints[lane] =
                self.taints[from] | Taint::whole(!has(self.present, from), false);
        });
        answers
    }
}

impl<'p> Machine<'_, 'p> {
    pub fn join_collective(&mut self, collective: &Collective) -> Run {
        self.require_defined(collective.members, "a member mask")?;
        let members = self.registers().row(collective.members);
        let outside = lanes::select(self.at.lanes, |lane| !has(members[lane] as Lanes, lane));
        if outside != 0 {
            let lane = lanes::first(outside);
            let message =
                format!("a lane is not in its own member mask {:#010x}", members[lane] as Lanes);
            return Err(self.fault(lane, message));
        }
        let whole_mask = lanes::select(self.at.lanes, |lane| {
            members[lane] as Lanes & self.warp.live == self.at.lanes
        });
        if whole_mask == self.at.lanes {
            self.exchange(collective.exchange, &[self.at]);
            return Ok(());
        }
        self.warp.park(Path { state: State::Collective, ..self.at });
        self.finish_collectives();
        Ok(())
    }

    fn collective_at(&self, path: &Path) -> Option<&'p Collective> {
        match &self.program.ops[path.pc] {
            Op::Collective(collective) => Some(collective),
            _ => None,
        }
    }

    /// Carries out the exchanges whose members have all arrived or exited, and says if any had.
    pub fn finish_collectives(&mut self) -> bool {
        let mut wishes = [None; WARP];
        let mut waiting = 0;
        for path in self.warp.paths.iter().filter(|path| path.state == State::Collective) {
            if let Some(collective) = self.collective_at(path) {
                let members = self.warp.frames[path.frame].registers.row(collective.members);
                lanes::for_each(path.lanes, |lane| {
                    wishes[lane] = Some((members[lane] as Lanes, collective.exchange))
                });
                waiting |= path.lanes;
            }
        }
        let mut finished = false;
        while let Some(wish @ (members, exchange)) =
            wishes[lanes::first(waiting)].filter(|_| waiting != 0)
        {
            let present = lanes::select(waiting, |lane| wishes[lane] == Some(wish));
            waiting &= !present;
            if present == members & self.warp.live {
                let paths = self.warp.take(State::Collective, present);
                self.exchange(exchange, &paths);
                finished = true;
            }
        }
        finished
    }

    fn meet(&self, paths: &[Path]) -> Meeting {
        let present = paths.iter().fold(0, |all, path| all | path.lanes);
        let mut meeting = Meeting {
            present,
            operands: [[0; WARP]; 3],
            taints: [Taint::NONE; WARP],
            // Under an inexact branch, other lanes may take part on the hardware.
            steering: [Taint::whole(false, present & self.warp.unsure != 0); WARP],
            origin: Cause::AbsentLane(paths[0].pc).into(),
        };
        for path in paths {
            let Some(collective) = self.collective_at(path) else {
                continue;
            };
            let registers = &self.warp.frames[path.frame].registers;
            for (to, from) in meeting.operands.iter_mut().zip(collective.operands) {
                let from = registers.row(from);
                lanes::for_each(path.lanes, |lane| to[lane] = from[lane]);
            }
            let [value, b, c] = collective.operands;
            let mark = |source| registers.mark(source, path.lanes);
            let steering = mark(b) | mark(c) | mark(collective.members);
            lanes::each(steering.tainted())
                .for_each(|lane| meeting.steering[lane] |= steering.of(lane));
            lanes::each(mark(value).tainted())
                .for_each(|lane| meeting.taints[lane] = registers.taint(value, lane));
            if mark(value).undefined != 0 {
                meeting.origin = registers.origin(value);
            }
        }
        meeting
    }

    fn exchange(&mut self, exchange: Exchange, paths: &[Path]) {
        let meeting = self.meet(paths);
        if exchange == Exchange::Sync {
            // Lanes that have exited finished their accesses long ago.
            self.block.order.sync_lanes(self.warp.index, meeting.present | !self.warp.live);
        }
        let answers = meeting.answer(exchange);
        let shuffles = matches!(exchange, Exchange::Shuffle(_));
        for path in paths {
            let Some(collective) = self.collective_at(path) else {
                continue;
            };
            let registers = &mut self.warp.frames[path.frame].registers;
            let taint = |lane: usize| answers.taints[lane] | meeting.steering[lane];
            let tainted = lanes::select(path.lanes, |lane| taint(lane) != Taint::NONE);
            let mut give = |reg, bits: &dyn Fn(usize) -> u64, taint: &dyn Fn(usize) -> Taint| {
                registers.fill(reg, path.lanes, Mark::default(), bits);
                for lane in lanes::each(tainted) {
                    registers.set(
                        reg,
                        lane,
                        Value { bits: bits(lane), taint: taint(lane) },
                        meeting.origin,
                    );
                }
            };
            if let Some(result) = collective.result {
                give(result, &|lane| answers.results[lane], &taint);
            }
            if let Some(flag) = collective.flag {
                // Whether a shuffle's source is in range does not depend on the value.
                let taint = |lane| {
                    if shuffles { meeting.steering[lane] } else { taint(lane) }
                };
                give(flag, &|lane| has(answers.flags, lane).into(), &taint);
            }
            self.warp.resume(*path);
        }
    }
}
