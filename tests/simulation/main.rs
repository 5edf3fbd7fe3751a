//! The real rules of sagas and the outbox, and the real verdict, against a model of stock and money that shares no code
//! with them. Each saga's whole history follows from its seed: `SAGAS` says how many, and `SEED` replays one aloud.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod desk;
mod invariants;
mod operator;
mod plans;
mod run;
mod world;

use run::Run;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

#[derive(Default)]
struct Findings {
    seen: BTreeMap<&'static str, u64>,
    faults: BTreeMap<String, Vec<u64>>,
}

impl Findings {
    fn add(&mut self, seed: u64, outcome: Result<BTreeSet<&'static str>, String>) {
        match outcome {
            Ok(happened) => happened.into_iter().for_each(|what| *self.seen.entry(what).or_default() += 1),
            Err(fault) => self.faults.entry(fault).or_default().push(seed),
        }
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.parse().unwrap())
}

#[test]
fn no_seeded_history_loses_money_or_stock_or_says_what_is_false() {
    if let Some(seed) = setting("SEED") {
        return Run::new(seed, true).play().map(drop).unwrap();
    }
    let (sagas, threads) = (setting("SAGAS").unwrap_or(5000), std::thread::available_parallelism().unwrap().get());
    let findings = Mutex::new(Findings::default());
    std::thread::scope(|scope| {
        for first in 0..threads {
            let findings = &findings;
            scope.spawn(move || {
                for seed in (first as u64..sagas).step_by(threads) {
                    let outcome = Run::new(seed, false).play();
                    findings.lock().unwrap().add(seed, outcome);
                }
            });
        }
    });
    let Findings { seen, faults } = findings.into_inner().unwrap();
    println!("Of {sagas} sagas: {seen:?}");
    let told =
        faults.iter().map(|(fault, seeds)| format!("{fault}. In {} sagas, such as SEED={}", seeds.len(), seeds[0]));
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(told).join("\n"));
    // A simulation that no longer reaches the hard cases would pass for that reason.
    for what in run::WORTH_REACHING {
        assert!(seen.get(what).is_some_and(|times| *times > sagas / 1000), "few sagas met: {what}");
    }
}
