//! The sagas that are simulated, and what their services offer.

use rand::RngExt;
use rand::rngs::StdRng;
use sagadesk_core::saga::{Step, StepKind};
use std::time::Duration;

pub struct Plan {
    pub steps: Vec<Step>,
    pub has_check: bool,
    /// As Stripe does: its refunds can fail late, and people can refund there.
    pub has_webhooks: bool,
}

fn step(name: &str, kind: StepKind) -> Step {
    Step { name: name.to_owned(), kind, forward_only: false, stuck_after: Duration::from_secs(300), holds_for: None }
}

pub fn draw(random: &mut StdRng) -> Plan {
    let shape = random.random_range(0..5);
    let has_webhooks = shape != 4 && random.random();
    let (has_check, can_cancel) = (has_webhooks || random.random(), random.random());
    let undoable = |name| step(name, StepKind::Call { has_undo: true });
    let lapsing = |name| Step { holds_for: Some(Duration::from_secs(60)), ..undoable(name) };
    let for_good = |name| Step { forward_only: true, ..step(name, StepKind::Call { has_undo: false }) };
    let charge = |captures| step("charge", StepKind::Charge { provider: "cards".to_owned(), can_cancel, captures });
    let hold = step("hold", StepKind::Hold { provider: "cards".to_owned(), lasts: Duration::from_secs(7 * 86_400) });
    let steps = match shape {
        0 => vec![undoable("reserve"), charge(None), undoable("ship"), for_good("confirm")],
        1 => vec![lapsing("reserve"), charge(None), undoable("ship")],
        2 => vec![undoable("reserve"), for_good("ship"), charge(None)],
        3 => vec![lapsing("reserve"), charge(None)],
        _ => vec![undoable("reserve"), hold, undoable("ship"), charge(Some(1)), for_good("confirm")],
    };
    Plan { steps, has_check, has_webhooks }
}
