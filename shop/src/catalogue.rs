//! What the shop sells.

use crate::currency::Currency;

#[derive(Clone, Copy)]
pub struct Product {
    pub sku: &'static str,
    /// Minor units of EUR, USD, GBP, JPY and KWD, as `Currency` orders them.
    prices: [i64; Currency::ALL.len()],
}

pub const IN_STOCK: [Product; 10] = [
    Product { sku: "MUG-STONEWARE", prices: [1_800, 1_950, 1_550, 2_900, 5_950] },
    Product { sku: "NOTEBOOK-A5", prices: [1_250, 1_400, 1_100, 2_000, 4_250] },
    Product { sku: "TOWEL-LINEN", prices: [2_400, 2_600, 2_100, 3_900, 7_900] },
    Product { sku: "BOARD-OAK", prices: [3_900, 4_200, 3_400, 6_300, 12_750] },
    Product { sku: "GRINDER-HAND", prices: [5_490, 5_900, 4_700, 8_800, 18_125] },
    Product { sku: "KETTLE-STEEL", prices: [6_900, 7_500, 5_900, 11_000, 22_900] },
    Product { sku: "SKILLET-IRON", prices: [4_750, 5_200, 4_100, 7_700, 15_750] },
    Product { sku: "BLANKET-WOOL", prices: [8_900, 9_600, 7_600, 14_300, 29_500] },
    Product { sku: "BACKPACK-CANVAS", prices: [10_900, 11_900, 9_400, 17_600, 36_250] },
    Product { sku: "LAMP-DESK", prices: [12_900, 13_900, 11_000, 20_800, 42_750] },
];

pub const SOLD_OUT: Product = Product { sku: "TEAPOT-COPPER", prices: [14_900, 16_200, 12_800, 24_000, 49_500] };

impl Product {
    pub fn price(self, currency: Currency) -> i64 {
        self.prices[currency as usize]
    }
}
