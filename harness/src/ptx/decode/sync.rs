//! Barriers, and instructions that a warp's lanes execute together.

use super::super::op::{Barrier, Collective, Combine, Exchange, Op, Shuffle, Src, Tally};
use super::super::types::Type;
use super::{Decoded, Decoder, require};

const SHUFFLES: [(&str, Shuffle); 4] = [
    ("up", Shuffle::Up),
    ("down", Shuffle::Down),
    ("bfly", Shuffle::Butterfly),
    ("idx", Shuffle::Index),
];

const VOTES: [(&str, Exchange); 4] = [
    ("all", Exchange::Vote(Tally::All)),
    ("any", Exchange::Vote(Tally::Any)),
    ("uni", Exchange::Vote(Tally::Uniform)),
    ("ballot", Exchange::Ballot),
];

const TALLIES: [(&str, Tally); 3] =
    [("popc", Tally::Count), ("and", Tally::All), ("or", Tally::Any)];

impl Decoder<'_> {
    pub fn barrier(&mut self, opcode: &str) -> Decoded {
        if self.flag("warp") {
            return self.collective("warp");
        }
        self.flag("cta");
        let aligned = self.flag("aligned") || opcode == "bar";
        let reduces = self.flag("red");
        let waits = reduces || self.one_of(&[("sync", true), ("arrive", false)])?;
        let result = reduces.then(|| self.ty().and_then(|ty| self.dst(ty))).transpose()?;
        let id = self.src(Type::U32)?;
        let counted = self.operands.len() > usize::from(reduces);
        let threads = counted.then(|| self.src(Type::U32)).transpose()?;
        let tally = match result {
            Some(result) => Some((self.one_of(&TALLIES)?, result, self.src(Type::PRED)?)),
            None => None,
        };
        self.emit(Op::Barrier(Box::new(Barrier { id, threads, waits, aligned, tally })));
        Ok(())
    }

    pub fn collective(&mut self, opcode: &str) -> Decoded {
        require(self.flag("sync"))?;
        let word = Type::U32;
        let (exchange, output, inputs) = match opcode {
            "shfl" => {
                (Exchange::Shuffle(self.one_of(&SHUFFLES)?), Some(self.word_type()?), vec![word; 3])
            }
            "vote" => (self.one_of(&VOTES)?, Some(self.ty()?), vec![Type::PRED]),
            "match" => {
                let ty = self.integer_type()?;
                let kinds = [("any", Exchange::MatchAny(ty)), ("all", Exchange::MatchAll(ty))];
                (self.one_of(&kinds)?, Some(word), vec![ty])
            }
            "redux" => {
                let ty = self.word_type()?;
                (Exchange::Reduce(self.one_of(&Combine::NAMES)?, ty), Some(ty), vec![ty])
            }
            "elect" => (Exchange::Elect, Some(word), Vec::new()),
            _ => (Exchange::Sync, None, Vec::new()),
        };
        let results = output.map(|ty| self.dst_and_flag(ty)).transpose()?;
        let sources = self.sources(&inputs)?;
        let members = self.src(word)?;
        self.emit(Op::Collective(Box::new(Collective {
            exchange,
            members,
            operands: std::array::from_fn(|i| sources.get(i).copied().unwrap_or(Src::ZERO)),
            result: results.map(|results| results.0),
            flag: results.and_then(|results| results.1),
        })));
        Ok(())
    }
}
