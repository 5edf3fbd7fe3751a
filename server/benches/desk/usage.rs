//! What processes use, by Linux's own accounts.

use crate::harness::World;
use std::fs::read_to_string;
use std::time::Duration;

/// A process and its children.
#[derive(Clone, Copy)]
pub struct Family(pub u32);

impl Family {
    pub fn of_postgres(world: &World) -> Self {
        let file = read_to_string(world.folder.path().join("postgres/server/data/postmaster.pid")).unwrap();
        Self(file.lines().next().unwrap().parse().unwrap())
    }

    fn read(self, file: &str) -> Vec<String> {
        let children = read_to_string(format!("/proc/{0}/task/{0}/children", self.0)).unwrap();
        let own = self.0.to_string();
        let members = children.split_whitespace().chain([own.as_str()]);
        members.filter_map(|process| read_to_string(format!("/proc/{process}/{file}")).ok()).collect()
    }

    /// With that of children which have ended.
    pub fn processor_time(self) -> Duration {
        self.read("stat").iter().map(|stat| time_in(stat, 4)).sum()
    }

    /// Shared pages count once.
    pub fn megabytes(self) -> u64 {
        let kilobytes = |rollup: &String| rollup.split_once("Pss:")?.1.split_whitespace().next()?.parse::<u64>().ok();
        self.read("smaps_rollup").iter().filter_map(kilobytes).sum::<u64>() / 1024
    }
}

pub fn own_processor_time() -> Duration {
    time_in(&read_to_string("/proc/self/stat").unwrap(), 2)
}

/// The fields are the process's user and system time, and then its ended children's, in hundredths of a second.
fn time_in(stat: &str, fields: usize) -> Duration {
    let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(fields);
    ticks.map(|ticks| Duration::from_millis(10 * ticks.parse::<u64>().unwrap())).sum()
}
