use crate::components::*;
use crate::loading::{Answer, Content, draw, follow};
use crate::visit::visit;
use leptos::prelude::*;
use sagadesk_core::access::{Permission, Person, Token, Verb};
use sagadesk_core::view::Tone;
use sagadesk_core::words::listed;

type Access = (Vec<Person>, Vec<Token>);

#[server(prefix = "/fn", endpoint = "access")]
async fn read_access() -> Answer<Access> {
    use sagadesk_core::read::{people, tokens};
    crate::loading::answer(
        |desk, caller| async move { Ok((people(&desk, &caller).await?, tokens(&desk, &caller).await?)) },
    )
    .await
}

impl Content for Access {}

pub fn page() -> AnyView {
    let access = match visit().caller.require(Permission::Manage) {
        Ok(()) => draw(follow(|| (), |()| read_access()), access),
        Err(_) => view! { <p class="dim">"An admin manages people and API tokens here."</p> }.into_any(),
    };
    view! {
        <div class="page-heading">
            <h1>"Settings"</h1>
        </div>
        <You />
        {access}
    }
    .into_any()
}

#[component]
fn You() -> impl IntoView {
    let caller = visit().caller.clone();
    view! {
        <section class="card">
            <div class="card-heading">
                <h2>"You"</h2>
                <form class="buttons" method="post" action="/sign-out">
                    <ActionButton verb=Verb::SetTimeZone label="Set time zone" />
                    <button class="button">"Sign out"</button>
                </form>
            </div>
            <dl class="facts headers">
                <Fact name="Name">
                    <bdi>{caller.name}</bdi>
                </Fact>
                <Fact name="Roles">{listed(caller.roles)}</Fact>
                <Fact name="Time zone">{caller.zone.name}</Fact>
            </dl>
        </section>
    }
}

fn access((people, tokens): Access) -> AnyView {
    view! {
        {section("People", "/people", (Verb::AddPerson, "Add person"), people)}
        {section("API tokens", "/tokens", (Verb::CreateToken, "Create token"), tokens)}
    }
    .into_any()
}

fn section<R: Row>(
    title: &'static str,
    list: &'static str,
    (verb, label): (Verb, &'static str),
    rows: Vec<R>,
) -> AnyView {
    let (nothing, text) = R::WHEN_EMPTY;
    view! {
        <section class="card" aria-label=title>
            <div class="card-heading">
                <h2>{title}</h2>
                <div class="buttons">
                    <Download list />
                    <ActionButton verb label />
                </div>
            </div>
            {if rows.is_empty() { view! { <Empty title=nothing>{text}</Empty> }.into_any() } else { table(rows) }}
        </section>
    }
    .into_any()
}

impl Row for Person {
    const HEADINGS: &[&str] = &["Name", "Roles", "State", ""];
    const WHEN_EMPTY: (&str, &str) = ("Nobody yet", "Add a person, and send them their link.");

    fn id(&self) -> String {
        self.id.clone()
    }

    fn cells(self) -> AnyView {
        let (tone, state) = match (self.disabled, self.has_password) {
            (true, _) => (Tone::Plain, "Disabled"),
            _ if self.uses_sso => (Tone::Good, "Single sign-on"),
            (_, false) => (Tone::Waiting, "No password yet"),
            (_, true) => (Tone::Good, "Active"),
        };
        let (toggle, toggle_label) =
            if self.disabled { (Verb::EnablePerson, "Enable") } else { (Verb::DisablePerson, "Disable") };
        let own_access = (!self.uses_sso).then(|| {
            view! {
                <ActionButton verb=Verb::SetRoles target=self.id() label="Roles" />
                <ActionButton verb=Verb::ResetPassword target=self.id() label="Password link" />
            }
        });
        view! {
            <td class="tight">
                <bdi>{self.id()}</bdi>
            </td>
            <td class="wide">{listed(&self.roles)}</td>
            <td>
                <Tag tone text=state />
            </td>
            <td>
                <div class="buttons">
                    {own_access}
                    <ActionButton verb=toggle target=self.id() label=toggle_label />
                </div>
            </td>
        }
        .into_any()
    }
}

impl Row for Token {
    const HEADINGS: &[&str] = &["Name", "Role", "Made by", "Made", ""];
    const WHEN_EMPTY: (&str, &str) = ("No tokens yet", "A service needs one to start sagas.");

    fn id(&self) -> String {
        self.id.to_string()
    }

    fn cells(self) -> AnyView {
        let ending = match self.revoked_at {
            Some(_) => view! { <Tag tone=Tone::Plain text="Revoked" /> }.into_any(),
            None => view! { <ActionButton verb=Verb::RevokeToken target=self.id() label="Revoke" /> }.into_any(),
        };
        view! {
            <td class="tight">
                <bdi>{self.name}</bdi>
            </td>
            <td class="wide">{self.role.to_string()} {self.person.map(|person| format!(", acting as {person}"))}</td>
            <td class="tight">
                <bdi>{self.created_by}</bdi>
            </td>
            <td>
                <When at=self.created_at />
            </td>
            <td>
                <div class="buttons">{ending}</div>
            </td>
        }
        .into_any()
    }
}
