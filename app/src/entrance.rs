//! The pages before sign-in. They are plain forms with no scripts.

use crate::shell::Head;
use leptos::prelude::*;
use sagadesk_core::access::Role;

#[derive(Clone, Copy)]
pub struct Entrance {
    pub assets: &'static str,
}

impl Entrance {
    pub fn sign_in(self, name: String, next: String, sso_link: Option<String>, problem: Option<String>) -> String {
        let has_sso = sso_link.is_some();
        let sso = move |href| {
            view! {
                <a class="button main" href=href autofocus>
                    "Sign in with single sign-on"
                </a>
                <p class="divider">"or with a password"</p>
            }
        };
        self.page("Sign in", problem, move || {
            view! {
                {sso_link.map(sso)}
                <form method="post" action="/sign-in">
                    <input type="hidden" name="next" value=next />
                    <label class="field">
                        "Name" <input name="name" value=name required autofocus=!has_sso autocomplete="username" />
                    </label>
                    <label class="field">
                        "Password" <input type="password" name="password" required autocomplete="current-password" />
                    </label>
                    <button class="button" class:main=!has_sso>
                        "Sign in"
                    </button>
                </form>
                <p class="dim">"No password, or forgot it? An admin can send you a link."</p>
            }
        })
    }

    /// With no `holder`, the link makes the first admin.
    pub fn welcome(self, holder: Option<String>, typed_name: String, problem: Option<String>) -> String {
        let (title, is_known) =
            if holder.is_some() { ("Choose your password", true) } else { ("Create the first admin", false) };
        self.page(title, problem, move || {
            view! {
                <form method="post">
                    <label class="field">
                        "Name"
                        <input
                            name="name"
                            value=holder.unwrap_or(typed_name)
                            required
                            readonly=is_known
                            autocomplete="username"
                        />
                    </label>
                    <label class="field">
                        "Password"
                        <input
                            type="password"
                            name="password"
                            required
                            minlength="12"
                            autocomplete="new-password"
                            aria-describedby="rule"
                        />
                    </label>
                    <p class="dim" id="rule">
                        "At least 12 characters. A few words make a good one."
                    </p>
                    <button class="button main">"Save and sign in"</button>
                </form>
            }
        })
    }

    pub fn demo(self, roles: &'static [Role], switches_url: String) -> String {
        let choices = roles.iter().map(|role| {
            view! {
                <button class="role" name="role" value=role.to_string()>
                    <b>{role.to_string()}</b>
                    <span class="dim">{role.purpose()}</span>
                </button>
            }
        });
        self.page("Try the desk as", None, move || {
            view! {
                <form method="post">{choices.collect_view()}</form>
                <p class="dim">
                    "A small shop is trading through this desk. Break and mend its services on "
                    <a href=switches_url target="_blank" rel="noreferrer">
                        "its page of switches"
                    </a> "."
                </p>
            }
        })
    }

    /// For when nothing else can be drawn, not even who is asking.
    pub fn trouble(self, title: &'static str, detail: String, tries_again: bool) -> String {
        self.page(title, None, move || {
            view! {
                <p>{detail}</p>
                {match tries_again {
                    true => view! { <p class="dim">"This page tries again every few seconds."</p> }.into_any(),
                    false => {
                        view! {
                            <a class="button" href="/">
                                "Go to the desk"
                            </a>
                        }
                            .into_any()
                    }
                }}
            }
        })
    }

    fn page<V: IntoView + 'static>(
        self,
        title: &'static str,
        problem: Option<String>,
        body: impl FnOnce() -> V,
    ) -> String {
        Owner::new().with(|| {
            view! {
                <!DOCTYPE html>
                <html lang="en">
                    <head>
                        <Head assets=self.assets title=format!("{title} · sagadesk") />
                    </head>
                    <body>
                        <main class="entrance">
                            <p class="brand">"sagadesk"</p>
                            <section class="card">
                                <h1>{title}</h1>
                                {problem
                                    .map(|problem| {
                                        view! {
                                            <p class="problem" role="alert">
                                                {problem}
                                            </p>
                                        }
                                    })}
                                {body().into_any()}
                            </section>
                        </main>
                    </body>
                </html>
            }
            .to_html()
        })
    }
}
