//! The demo's refund requests, and the things at Stripe that reconciliation is there to find.

use crate::web::invitation::person;
use anyhow::{Context, Result};
use sagadesk_core::access::{Caller, Role, Verb};
use sagadesk_core::action::reconcile::{self, Wanted};
use sagadesk_core::action::{Amount, Request, charge_to_refund, perform};
use sagadesk_core::{Desk, read};
use sagadesk_shop::Shop;

/// What follows an order, once it is complete.
#[derive(Clone, Copy)]
pub enum Sequel {
    /// Support asks for this many quarters of it back.
    Request(i64, &'static str),
    Refund(i64, &'static str),
    RefundAtStripe,
    /// The shop's checkout charges it again.
    SecondCharge,
}

impl Sequel {
    pub async fn play(self, desk: &Desk, shop: &Shop, order: &str) -> Result<()> {
        let detail = read::order(desk, &Caller::command_line(), order).await?;
        let charge = detail.payments.last().context("a demo order was not charged")?;
        let intent =
            || shop.stripe().intents().into_iter().find(|intent| charge.goes_by(&intent.id)).context("no intent");
        match self {
            Self::Request(quarters, reason) | Self::Refund(quarters, reason) => {
                let support = signed_in(Role::Support);
                let target = charge_to_refund(desk, &support, order, None).await?.to_string();
                // In tens, which every currency at Stripe allows.
                let part = if quarters == 4 { charge.money.amount } else { charge.money.amount * quarters / 40 * 10 };
                let (amount, reason) = (Some(Amount::MinorUnits(part)), reason.to_owned());
                let id =
                    perform(desk, &support, &Request { amount, reason, ..Request::new(Verb::RequestRefund, target) })
                        .await?
                        .id;
                if let Self::Refund(..) = self {
                    let version = Some(read::request(desk, &support, &id).await?.version);
                    perform(desk, &signed_in(Role::Approver), &Request { version, ..Request::new(Verb::Approve, id) })
                        .await?;
                }
            }
            Self::RefundAtStripe => {
                let intent = intent()?;
                shop.stripe().refund_in_dashboard(&intent.id, intent.amount / 500 * 100)?;
            }
            Self::SecondCharge => {
                let first = intent()?;
                let second = shop.stripe().create_intent(first.amount, &first.currency, &[("order_id", order)], false);
                shop.stripe().pay(&second, "pm_card_visa")?;
            }
        }
        Ok(())
    }
}

/// Returns once the run has ended.
pub async fn reconcile(desk: &Desk) -> Result<()> {
    let approver = signed_in(Role::Approver);
    let run = reconcile::start(desk, &approver, Wanted::default(), None).await?.to_string();
    while read::reconciliation(desk, &approver, &run).await?.ended_at.is_none() {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    Ok(())
}

fn signed_in(role: Role) -> Caller {
    let (roles, permissions) = (vec![role], role.permissions().to_vec());
    Caller { name: person(role), is_person: true, roles, permissions, ..Caller::command_line() }
}
