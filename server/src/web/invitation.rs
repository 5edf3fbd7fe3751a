//! The demo's way in.

use sagadesk_core::access::Role;

pub const ROLES: [Role; 5] = [Role::Support, Role::Oncall, Role::Approver, Role::Auditor, Role::Admin];

/// Whoever has the link may sign in as any of the demo's people.
#[derive(Clone)]
pub struct Invitation {
    pub secret: String,
    pub switches_url: String,
}

impl Invitation {
    pub fn path(&self) -> String {
        format!("/demo/{}", self.secret)
    }
}

pub fn person(role: Role) -> String {
    format!("demo-{role}")
}
