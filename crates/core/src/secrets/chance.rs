//! Whether characters follow each other as in words and numbers, or by chance.

/// For each letter, those that commonly follow it in the provider's attribute names. They make
/// up 95% of the pairs there, and 38% of all that are possible.
const FOLLOWERS: [&str; 26] = [
    "bcdfgilmnprstuvy",
    "aeilorsu",
    "acehiklorstuy",
    "abdeilorsu",
    "abcdefglmnpqrstvwx",
    "aefilorsu",
    "aceghinorsu",
    "aeiortu",
    "abcdefglmnoprstvxz",
    "e",
    "eis",
    "adeilostuy",
    "abeimopsu",
    "acdefgiknostuv",
    "abcdfgiklmnoprstuvw",
    "aehiloprstu",
    "u",
    "acdegiklmnoprstuvy",
    "acefhikopstuy",
    "acehiloprstuy",
    "abcdegilmnprst",
    "aei",
    "aeinor",
    "ceipt",
    "nps",
    "ae",
];
/// Fewer are found in many a product's name.
const FEWEST_ODD_PAIRS: usize = 7;

/// Of the pairs of neighbouring letters and digits in a text.
pub struct Pairs {
    all: usize,
    odd: usize,
    /// Camel case gives words more odd pairs.
    has_both_cases: bool,
}

impl Pairs {
    pub fn of(text: &str) -> Self {
        let pairs =
            text.as_bytes().windows(2).filter(|it| it.iter().all(u8::is_ascii_alphanumeric));
        let odd = pairs.clone().filter(|pair| is_odd(pair[0], pair[1])).count();
        Self { all: pairs.count(), odd, has_both_cases: has_both_cases(text) }
    }

    /// A generator gives about three odd pairs in four, or two in three with letters of one case.
    pub fn are_random(&self) -> bool {
        self.are_random_between(0)
    }

    /// Symbols part pairs, so each counts as an odd one.
    pub fn are_random_between(&self, symbols: usize) -> bool {
        let least_percentage = if self.has_both_cases { 50 } else { 40 };
        self.odd + symbols.min(self.odd) >= FEWEST_ODD_PAIRS
            && self.odd * 100 >= self.all * least_percentage
    }

    /// As in `oauth2callback`.
    pub fn are_words(&self) -> bool {
        self.odd * 3 < self.all
    }
}

pub fn has_both_cases(text: &str) -> bool {
    text.contains(char::is_uppercase) && text.contains(char::is_lowercase)
}

fn is_odd(first: u8, second: u8) -> bool {
    if first.is_ascii_digit() || second.is_ascii_digit() {
        return first.is_ascii_digit() != second.is_ascii_digit();
    }
    let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')].as_bytes();
    (first.is_ascii_lowercase() && second.is_ascii_uppercase())
        || !followers.contains(&second.to_ascii_lowercase())
}

/// Hexadecimal, and not a number with a stray letter.
pub fn is_hex(text: &str) -> bool {
    let letters = text.bytes().filter(u8::is_ascii_alphabetic).count();
    text.bytes().all(|byte| byte.is_ascii_hexdigit()) && letters * 12 >= text.len().max(1)
}
