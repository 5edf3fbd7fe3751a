mod alerts;
mod audit;
mod bulk_actions;
mod case;
mod cases;
mod dead_letters;
mod message;
mod mine;
mod order;
mod orders;
mod outbox;
mod overview;
mod reconciliation;
mod refunds;
mod register;
mod sagas;
mod search;
mod services;
mod settings;
mod sources;

use crate::address::Page;
use crate::components::Trouble;
use leptos::prelude::*;
use sagadesk_core::Problem;
use sagadesk_core::problem::Code;

pub fn draw(page: Page) -> AnyView {
    // Whatever a page reads while it is built must not make the frame build it again.
    untrack(|| match page {
        Page::Overview => overview::page(),
        Page::Search => search::page(),
        Page::Orders => orders::page(),
        Page::Order(id) => order::page(id),
        Page::Message(id) => message::page(id),
        Page::Sagas => sagas::page(),
        Page::Outbox => outbox::page(),
        Page::Sources => sources::page(),
        Page::DeadLetters => dead_letters::page(),
        Page::Group(id) => dead_letters::group_page(id),
        Page::BulkActions => bulk_actions::page(),
        Page::Bulk(id) => bulk_actions::run_page(id),
        Page::Services => services::page(),
        Page::Alerts => alerts::page(),
        Page::Alert(id) => alerts::alert_page(id),
        Page::Mine => mine::page(),
        Page::Cases => cases::page(),
        Page::Case(id) => case::page(id),
        Page::Refunds => refunds::page(),
        Page::Request(id) => refunds::request_page(id),
        Page::Register => register::page(),
        Page::Reconciliation => reconciliation::page(),
        Page::Run(id) => reconciliation::run_page(id),
        Page::Audit => audit::page(),
        Page::Settings => settings::page(),
        Page::Unknown => {
            view! { <Trouble problem=Problem::new(Code::NotFound, "There is no page at this address.") /> }.into_any()
        }
    })
}
