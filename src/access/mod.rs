//! Who may do what.

#[cfg(feature = "db")]
pub(crate) mod credentials;
#[cfg(feature = "db")]
pub(crate) mod grants;
#[cfg(feature = "db")]
pub(crate) mod password;
#[cfg(feature = "db")]
pub(crate) mod people;
#[cfg(feature = "db")]
pub(crate) mod sso;
mod verb;

pub use verb::Verb;

use crate::problem::{Code, Problem};
use crate::time::Zone;
use crate::{DateTime, Result};
use serde::{Deserialize, Serialize};

text_enum! {
    pub enum Role { Auditor, Support, Oncall, Approver, Admin, Service }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Permission {
    Read,
    ReadSagas,
    Annotate,
    OpenCases,
    Reveal,
    RequestRefunds,
    Approve,
    Reconcile,
    Operate,
    RunSagas,
    Manage,
}

text_enum! {
    pub enum CredentialKind { Token, SignIn, PasswordLink, FirstAdminLink }
}

impl Permission {
    /// Those that have it.
    pub fn roles(self) -> impl Iterator<Item = Role> {
        Role::ALL.iter().copied().filter(move |role| role.permissions().contains(&self))
    }
}

impl Role {
    pub fn permissions(self) -> &'static [Permission] {
        use Permission::*;
        match self {
            Self::Auditor => &[Read, ReadSagas],
            Self::Support => &[Read, ReadSagas, Annotate, OpenCases, Reveal, RequestRefunds],
            Self::Approver => &[Read, ReadSagas, Annotate, OpenCases, Reveal, RequestRefunds, Reconcile, Approve],
            Self::Oncall => &[Read, ReadSagas, Annotate, OpenCases, Reveal, RequestRefunds, Reconcile, Operate],
            Self::Admin => &[
                Read,
                ReadSagas,
                Annotate,
                OpenCases,
                Reveal,
                RequestRefunds,
                Reconcile,
                Approve,
                Operate,
                RunSagas,
                Manage,
            ],
            Self::Service => &[ReadSagas, OpenCases, RunSagas],
        }
    }

    pub fn purpose(self) -> &'static str {
        match self {
            Self::Auditor => "Reads everything and changes nothing.",
            Self::Support => "Looks up orders, writes notes, opens cases and requests refunds.",
            Self::Oncall => "Also retries, archives, compensates, resolves and reconciles.",
            Self::Approver => "Does what support does, approves other people's requests and reconciles.",
            Self::Admin => "May do everything, and manages people and tokens.",
            Self::Service => "For programs: starts sagas, replies to steps, and reports events and cases.",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Caller {
    /// As the audit record names them.
    pub name: String,
    pub is_person: bool,
    pub token: Option<uuid::Uuid>,
    /// Whoever made the caller's token, and so could be using it.
    pub token_makers: Vec<String>,
    pub roles: Vec<Role>,
    /// What the roles allow, less what a token's person may not do.
    pub permissions: Vec<Permission>,
    pub zone: Zone,
}

impl Caller {
    /// Whoever can run the binary against the database can do anything already.
    pub fn command_line() -> Self {
        Self {
            name: "(command line)".to_owned(),
            is_person: false,
            token: None,
            token_makers: Vec::new(),
            roles: vec![Role::Admin],
            permissions: Role::Admin.permissions().to_vec(),
            zone: Zone::utc(),
        }
    }

    /// The same caller, from whom everything is masked whatever they have revealed.
    pub fn masked(&self) -> Self {
        let permissions = self.permissions.iter().copied().filter(|own| *own != Permission::Reveal).collect();
        Self { permissions, ..self.clone() }
    }

    pub fn require(&self, permission: Permission) -> Result<()> {
        if self.permissions.contains(&permission) {
            return Ok(());
        }
        let roles = Vec::from_iter(permission.roles().map(|role| role.to_string()));
        Err(Problem::new(Code::Forbidden, format!("This needs the role {}.", roles.join(" or "))))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Person {
    /// Their name.
    pub id: String,
    pub roles: Vec<Role>,
    pub has_password: bool,
    /// They sign in through the identity provider, whose groups decide their roles.
    pub uses_sso: bool,
    pub disabled: bool,
    pub version: i64,
    pub created_at: DateTime,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "db", derive(utoipa::ToSchema))]
pub struct Token {
    pub id: uuid::Uuid,
    pub name: String,
    /// The person whom it acts as.
    pub person: Option<String>,
    pub role: Role,
    pub created_at: DateTime,
    pub created_by: String,
    pub revoked_at: Option<DateTime>,
}
