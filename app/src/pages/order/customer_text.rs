use leptos::html;
use leptos::prelude::*;
use leptos::wasm_bindgen::JsCast;

/// Without scripts, a click selects the whole text.
#[component]
pub fn CustomerText(text: String) -> impl IntoView {
    let (paragraph, button) = (NodeRef::<html::P>::new(), NodeRef::<html::Button>::new());
    // The clipboard's own API is missing on a desk that is reached over plain HTTP.
    let copy = move || {
        window().get_selection().ok()??.select_all_children(&paragraph.try_get_untracked()??.into()).ok()?;
        document().dyn_into::<web_sys::HtmlDocument>().ok()?.exec_command("copy").ok()
    };
    let say =
        move |words: &str| button.try_get_untracked().flatten().map(|button| button.set_text_content(Some(words)));
    let on_click = move |_| {
        say(if copy() == Some(true) { "Copied" } else { "Press Ctrl+C" });
        set_timeout(move || _ = say("Copy"), std::time::Duration::from_secs(2));
    };
    view! {
        <section class="card customer-text" aria-label="For the customer">
            <div class="card-heading">
                <h2>"For the customer"</h2>
                <button class="button needs-scripts" type="button" aria-live="polite" node_ref=button on:click=on_click>
                    "Copy"
                </button>
            </div>
            <p dir="auto" node_ref=paragraph>
                {text}
            </p>
        </section>
    }
}
