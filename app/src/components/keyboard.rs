use leptos::ev;
use leptos::prelude::*;

/// Hears single keys for as long as its owner lives, except while the reader types or a dialog is open.
pub fn on_shortcut(hear: impl Fn(&ev::KeyboardEvent) + Copy + 'static) {
    Effect::new(move || {
        let listener = window_event_listener(ev::keydown, move |key| {
            let is_busy =
                |field: web_sys::Element| field.matches("input, textarea, select, .dialog, .dialog *") == Ok(true);
            let is_plain = !key.ctrl_key() && !key.meta_key() && !key.alt_key();
            if is_plain && !document().active_element().is_some_and(is_busy) {
                hear(&key);
            }
        });
        on_cleanup(move || listener.remove());
    });
}
