//! The currencies that the shop sells in. Between them they have none, two and three decimals.

#[derive(Clone, Copy)]
pub enum Currency {
    Eur,
    Usd,
    Gbp,
    Jpy,
    Kwd,
}

impl Currency {
    pub const ALL: [Self; 5] = [Self::Eur, Self::Usd, Self::Gbp, Self::Jpy, Self::Kwd];

    pub fn code(self) -> &'static str {
        match self {
            Self::Eur => "EUR",
            Self::Usd => "USD",
            Self::Gbp => "GBP",
            Self::Jpy => "JPY",
            Self::Kwd => "KWD",
        }
    }

    /// Writes minor units as a figure, such as `1,290.00`.
    pub fn figure(self, minor_units: i64) -> String {
        let decimals = match self {
            Self::Jpy => return with_thousands(minor_units),
            Self::Eur | Self::Usd | Self::Gbp => 2,
            Self::Kwd => 3,
        };
        let unit = 10_i64.pow(decimals);
        format!("{}.{:0width$}", with_thousands(minor_units / unit), minor_units % unit, width = decimals as usize)
    }
}

pub fn with_thousands(number: i64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", with_thousands(thousands), (number % 1000).abs()),
    }
}
