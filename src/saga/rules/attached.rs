//! A source's own saga: the desk follows it, notices when it is late, and lets a person close it.

use super::{Decision, Input, Refusal};
use crate::saga::Attachment;
use crate::timeline::Event;

impl Decision {
    pub(super) fn follow_source(&mut self, input: Input) -> Result<(), Refusal> {
        let Some(Attachment::Saga(own)) = self.saga.progress.attachment.as_deref_mut() else { return Ok(()) };
        match input {
            Input::Stated(stated) => {
                own.is_resolved &= (stated.since, stated.state) == (own.stated.since, own.stated.state);
                own.stated = *stated;
                own.is_overdue &= own.is_active() && own.stated.stuck_at.is_some_and(|at| at <= self.now);
            }
            Input::Resolve { .. } if own.state().has_ended() => return Err(Refusal::Ended),
            Input::Resolve { .. } => own.is_resolved = true,
            Input::Tick => {}
            _ => return Err(Refusal::NotRunHere),
        }
        if let Some(deadline) = own.deadline().filter(|deadline| *deadline <= self.now) {
            own.is_overdue = true;
            let after_ms = (deadline - own.stated.since).num_milliseconds();
            self.enter(None, Event::Overdue { after_ms });
        }
        Ok(())
    }
}
