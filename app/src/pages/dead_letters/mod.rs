mod group;
mod groups;

use crate::address::Here;
use crate::components::*;
use crate::loading::Answer;
use leptos::prelude::*;
use leptos::server_fn::codec::Json;
use sagadesk_core::access::Verb;
use sagadesk_core::bulk::Items;
use sagadesk_core::dead_letter::DeadLetterState;
use sagadesk_core::listing::{Filter, Page};
use sagadesk_core::view::DeadLetter;
use sagadesk_core::words;

pub use group::page as group_page;

#[server(prefix = "/fn", endpoint = "dead-letters", input = Json)]
async fn read_dead_letters(filter: Filter) -> Answer<Page<DeadLetter>> {
    crate::loading::answer(|desk, caller| async move {
        sagadesk_core::read::shared::dead_letters(&desk, &caller, filter).await
    })
    .await
}

pub fn page() -> AnyView {
    let address = expect_context::<Here>().address;
    let is_grouped =
        Memo::new(move |_| ["state", "order_id", "route", "group"].iter().all(|key| address.read().get(key).is_none()));
    let states = DeadLetterState::ALL.iter().map(AsRef::as_ref);
    view! {
        <ListHeading title="Dead letters" about="Messages that were given up on, kept whole">
            {move || view! { <Download list=if is_grouped.get() { "/dead-letter-groups" } else { "/dead-letters" } /> }}
        </ListHeading>
        <div class="list-controls">
            <Tabs key="state" first="By cause" rest=tabs_for(states.chain(["all"])) />
            <FilterForm fields=&[ORDER, SERVICE] />
        </div>
        {move || if is_grouped.get() { untrack(groups::by_cause) } else { untrack(|| list(read_dead_letters)) }}
    }
    .into_any()
}

impl Row for DeadLetter {
    const HEADINGS: &[&str] = &["Order", "Message", "Cause", "Total#", "Given up", ""];
    const WHEN_EMPTY: (&str, &str) = ("No open dead letters", "A message lands here when its attempts run out.");

    fn id(&self) -> String {
        self.envelope.id.to_string()
    }

    fn draw_all(letters: Vec<Self>) -> AnyView {
        let has_open = letters.iter().any(|letter| letter.state == DeadLetterState::Open);
        if has_open { with_bulk_bar(Items::DeadLetters, table(letters)) } else { table(letters) }
    }

    fn cells(self) -> AnyView {
        let target = self.id();
        let name = self.envelope.order_id.as_ref().map_or(self.message_id, ToString::to_string);
        let tick = (self.state == DeadLetterState::Open).then(|| tick(target.clone(), name));
        let ending = match self.state {
            DeadLetterState::Open => view! {
                <ActionButton verb=Verb::RetryDeadLetter target=target.clone() label="Retry" refusal=self.no_retry />
                <ActionButton verb=Verb::Archive target label="Archive" />
            }
            .into_any(),
            DeadLetterState::Archived => {
                view! { <ActionButton verb=Verb::Restore target label="Restore" /> }.into_any()
            }
            state => view! { <Tag tone=dead_letter_tone(state) text=label(state) /> }.into_any(),
        };
        view! {
            <td>
                <div class="check">{tick} {self.envelope.order_id.as_ref().map(order_link)}</div>
            </td>
            <td>{envelope_link(&self.envelope)}</td>
            <td class="wide">
                {words::capitalised(&self.cause)}
                <span class="dim">
                    {(self.attempts > 0).then(|| format!(" · {}", words::count(self.attempts.into(), "attempt")))}
                </span>
                {self
                    .detail
                    .map(|detail| {
                        view! {
                            <p class="dim" dir="auto">
                                {detail.to_string()}
                            </p>
                        }
                    })}
            </td>
            <td class="number">{money_or_dash(self.order_total)}</td>
            <td>
                <When at=self.died_at />
            </td>
            <td>
                <div class="buttons">{ending}</div>
            </td>
        }
        .into_any()
    }
}
