//! The database's URL, and how it is printed without its password.

use super::Failure;
use sqlx::postgres::PgConnectOptions;
use url::Url;

/// Stands for the password while the URL is rewritten, since `${` would be percent-encoded.
const STAND_IN: &str = "sagadesk-password-stand-in";

pub struct Address {
    pub options: PgConnectOptions,
    url: Url,
}

impl Address {
    /// No error repeats the URL, since a password in a malformed one could be anywhere.
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let url = Url::parse(text.trim()).map_err(|_| Failure::BadUrl)?;
        // A `/`, `?` or `#` in a password ends the host early, and leaves the rest of it where it would be shown.
        let is_cut_short = url.path().contains('@')
            || url.fragment().is_some()
            || url.query_pairs().any(|(name, _)| name.contains('@'));
        if is_cut_short || !matches!(url.scheme(), "postgres" | "postgresql") {
            return Err(Failure::BadUrl);
        }
        Ok(Self { options: url.as_str().parse().map_err(|_| Failure::BadUrl)?, url })
    }

    pub fn place(&self) -> String {
        match self.options.get_socket() {
            Some(folder) => folder.display().to_string(),
            None => format!("{}:{}", self.options.get_host(), self.options.get_port()),
        }
    }

    /// With a reference to `variable` where the password was.
    pub fn printed(&self, variable: &str) -> String {
        let mut url = self.url.clone();
        if url.password().is_some() {
            // This fails only for a URL with no host, which has no password either.
            let _ = url.set_password(Some(STAND_IN));
        }
        if let Some(query) = self.url.query() {
            let pairs = query.split('&').map(|pair| match url::form_urlencoded::parse(pair.as_bytes()).next() {
                Some((name, _)) if name == "password" => format!("password={STAND_IN}"),
                _ => pair.to_owned(),
            });
            url.set_query(Some(&pairs.collect::<Vec<_>>().join("&")));
        }
        url.as_str().replace("${", "%24%7B").replace(STAND_IN, &format!("${{{variable}}}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_becomes_a_variable_wherever_it_stands() {
        let rows = [
            ("postgres://app:s%40cret@db:5433/shop", "postgres://app:${P}@db:5433/shop"),
            ("postgres://app:s@cret@db/shop", "postgres://app:${P}@db/shop"),
            ("postgresql://db/shop?password=secret&user=app", "postgresql://db/shop?password=${P}&user=app"),
            ("postgres://app@db/shop", "postgres://app@db/shop"),
        ];
        for (given, printed) in rows {
            assert_eq!(Address::parse(given).unwrap().printed("P"), printed);
        }
    }

    #[test]
    fn a_url_whose_password_would_show_is_refused() {
        for given in ["postgres://app:12/cret@db/shop", "postgres://app:#cret@db", "postgres://app:1?cret@db", "shop"] {
            assert!(matches!(Address::parse(given), Err(Failure::BadUrl)), "{given}");
        }
    }
}
