//! An order's links to the team's own tools.

use crate::config::Config;
use crate::order::store::StoredOrder;
use crate::payment::{Payment, PaymentKind};
use crate::personal::{Personal, Sight};
use crate::view::Link;

/// One whose address would hold something masked is left out until that is revealed.
pub fn of_order(config: &Config, order: &StoredOrder, payments: &[Payment], sight: Sight) -> Vec<Link> {
    let is_shown = |text: &String| Personal::new(text.clone()).show(sight).to_string() == *text;
    let value = |place: &str, payment: Option<&Payment>| match place {
        "order_id" => Some(order.id.to_string()),
        "customer_id" => order.customer_id.clone().filter(is_shown),
        "email" => order.email.as_ref().filter(|_| sight == Sight::Revealed).map(|email| email.show(sight).to_string()),
        _ => payment?.reference.clone(),
    };
    let mut links = Vec::new();
    for link in &config.support.links {
        let is_its = |payment: &&Payment| link.provider.as_ref().is_none_or(|provider| *provider == payment.provider);
        let is_taken = |payment: &&Payment| matches!(payment.kind, PaymentKind::Hold | PaymentKind::Charge);
        let own =
            payments.iter().filter(is_its).filter(is_taken).filter(|payment| payment.has_own_reference()).map(Some);
        for payment in own.chain(link.provider.is_none().then_some(None)) {
            let found = link.url.link(|place| value(place, payment)).map(|url| Link { label: link.label.clone(), url });
            links.extend(found.filter(|found| !links.contains(found)));
        }
    }
    links
}
