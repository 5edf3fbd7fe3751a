//! What open pages ask for alike is read once for all of them.

use super::memo::{Memo, Sharing};
use crate::access::Caller;
use crate::dead_letter::Group;
use crate::listing::{Filter, Page};
use crate::view::{DeadLetter, OpenCounts, OrderView, OutboxItem, Overview, Period, SagaType, SagaView, StuckStep};
use crate::{Desk, Result};

/// By the filter, and the time zone that its days are in.
type Lists<T> = Memo<(Filter, String), Page<T>>;

#[derive(Default)]
pub struct Shared {
    pub(super) overviews: Memo<Period, Overview>,
    pub(super) open_counts: Memo<(), OpenCounts>,
    pub(super) groups: Memo<Filter, Page<Group>>,
    pub(super) stuck_steps: Memo<(), Vec<StuckStep>>,
    pub(super) saga_types: Memo<(), Vec<SagaType>>,
    orders: Lists<OrderView>,
    sagas: Lists<SagaView>,
    outbox: Lists<OutboxItem>,
    dead_letters: Lists<DeadLetter>,
}

pub async fn overview(desk: &Desk, caller: &Caller, period: Period) -> Result<Overview> {
    super::overview::shared_as(Sharing::Sum, desk, caller, period).await
}

macro_rules! shared_lists {
    ($($list:ident: $item:ty),*) => {$(
        pub async fn $list(desk: &Desk, caller: &Caller, filter: Filter) -> Result<Page<$item>> {
            let key = (filter.clone(), caller.zone.name.clone());
            let read = |desk, caller| async move { super::$list(&desk, &caller, &filter).await };
            desk.shared_reads.$list.get((desk, caller), Sharing::List, key, read).await
        }
    )*};
}

shared_lists!(orders: OrderView, sagas: SagaView, outbox: OutboxItem, dead_letters: DeadLetter);
