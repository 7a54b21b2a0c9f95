//! Shuffles, votes and the other operations in which a warp's lanes wait for each other.
//!
//! The lanes need not be at the same instruction: it is enough that they ask for the same
//! exchange among the same members.

use super::super::lanes::{self, Lanes, WARP, has};
use super::super::op::{Collective, Exchange, Op, Shuffle, Tally};
use super::super::types::ones;
use super::Run;
use super::machine::Machine;
use super::taint::{Cause, Origin, Taint, Value};
use super::warp::{Path, State};

/// The operands of the lanes that have met.
struct Meeting {
    exchange: Exchange,
    present: Lanes,
    operands: [[Value; 3]; WARP],
    /// The lanes whose first operand is odd: the true ones, for a predicate.
    ballot: Lanes,
    /// The taint of all the first operands together.
    taint: Taint,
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
    /// A lane's result and its predicate.
    fn answer(&self, lane: usize) -> (Value, Value) {
        let first = |lane: usize| self.operands[lane][0].bits;
        let matching = |bits| {
            lanes::select(self.present, |other| (first(other) ^ first(lane)) & ones(bits) == 0)
        };
        let common = |bits| Value { bits, taint: self.taint };
        let (result, flag) = match self.exchange {
            Exchange::Shuffle(shuffle) => return self.shuffle(shuffle, lane),
            Exchange::Ballot => return (self.ballot(), Value::default()),
            Exchange::Sync => (0, false),
            Exchange::Vote(tally) => {
                (tally.of(self.ballot.count_ones(), self.present.count_ones()), false)
            }
            Exchange::MatchAny(ty) => (matching(ty.bits).into(), false),
            Exchange::MatchAll(ty) if matching(ty.bits) == self.present => {
                (self.present.into(), true)
            }
            Exchange::MatchAll(_) => (0, false),
            Exchange::Reduce(combine, ty) => {
                let values = lanes::each(self.present).map(first);
                (values.reduce(|a, b| combine.apply(ty, a, b)).unwrap_or(0), false)
            }
            Exchange::Elect => {
                (lanes::first(self.present) as u64, lane == lanes::first(self.present))
            }
        };
        (common(result), common(flag.into()))
    }

    fn ballot(&self) -> Value {
        let taint = |lane: usize| self.operands[lane][0].taint.map(|bits| (bits & 1) << lane);
        Value {
            bits: self.ballot.into(),
            taint: lanes::each(self.present).fold(Taint::NONE, |all, lane| all | taint(lane)),
        }
    }

    fn shuffle(&self, shuffle: Shuffle, lane: usize) -> (Value, Value) {
        let [_, b, c] = self.operands[lane];
        let taint = (b.taint | c.taint).smeared();
        let source = shuffle.source(lane, b.bits, c.bits);
        let from = source.unwrap_or(lane);
        let mut value = self.operands[from][0];
        value.taint |= taint | Taint::whole(!has(self.present, from), false);
        let bits = source.is_some().into();
        (value, Value { bits, taint })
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
        self.warp.park(Path { state: State::Collective, ..self.at });
        self.finish_collectives().map(drop)
    }

    fn collective_at(&self, path: &Path) -> Option<&'p Collective> {
        match &self.program.ops[path.pc] {
            Op::Collective(collective) if path.state == State::Collective => Some(collective),
            _ => None,
        }
    }

    /// Carries out the exchanges whose members have all arrived or exited, and says if any had.
    pub fn finish_collectives(&mut self) -> Run<bool> {
        let mut wishes = [None; WARP];
        let mut waiting = 0;
        for path in &self.warp.paths {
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
                if exchange == Exchange::Sync {
                    // Lanes that have exited finished their accesses long ago.
                    self.block.order.sync_lanes(self.warp.index, present | !self.warp.live);
                }
                self.exchange(exchange, present);
                finished = true;
            }
        }
        Ok(finished)
    }

    fn exchange(&mut self, exchange: Exchange, present: Lanes) {
        let paths = self.warp.take(State::Collective, present);
        let mut meeting = Meeting {
            exchange,
            present,
            operands: [[Value::default(); 3]; WARP],
            ballot: 0,
            taint: Taint::NONE,
        };
        let mut origin: Origin = Cause::AbsentLane(paths[0].pc).into();
        // Who takes part may differ on the hardware if a mask or the way here is inexact.
        let mut unsure = present & self.warp.unsure != 0;
        for path in &paths {
            let Some(collective) = self.collective_at(path) else {
                continue;
            };
            let registers = &self.warp.frames[path.frame].registers;
            unsure |= registers.mark(collective.members, path.lanes).inexact != 0;
            for lane in lanes::each(path.lanes) {
                let operands = collective.operands.map(|operand| registers.get(operand, lane));
                meeting.ballot |= (operands[0].bits as Lanes & 1) << lane;
                meeting.taint |= operands[0].taint.smeared();
                meeting.operands[lane] = operands;
            }
            if registers.mark(collective.operands[0], path.lanes).undefined != 0 {
                origin = registers.origin(collective.operands[0]);
            }
        }
        for path in paths {
            let Some(collective) = self.collective_at(&path) else {
                continue;
            };
            let registers = &mut self.warp.frames[path.frame].registers;
            for lane in lanes::each(path.lanes) {
                let (result, flag) = meeting.answer(lane);
                for (reg, mut value) in [(collective.result, result), (collective.flag, flag)] {
                    value.taint |= Taint::whole(false, unsure);
                    reg.into_iter().for_each(|reg| registers.set(reg, lane, value, origin));
                }
            }
            self.warp.resume(path);
        }
    }
}
