//! The pieces of markup that the page's parts share.

/// Safe in text and in a quoted attribute.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

pub fn form(command: &str, controls: &str) -> String {
    format!(r#"<form method="post"><input type="hidden" name="command" value="{command}">{controls}</form>"#)
}

pub fn card(title: &str, content: &str) -> String {
    format!(r#"<section class="card"><h2>{title}</h2>{content}</section>"#)
}
