//! Adds up a column before its decimal mark is known, and says how a total stands to it.

use erpipe_model::DecimalMark;
use erpipe_model::value::number::{self, Exact};
use erpipe_model::value::temporal::SECOND;
use erpipe_model::value::{Convention, Value};

/// Sums are kept in billionths.
const SCALE: i32 = 9;
const ONE: i128 = 1_000_000_000;
/// What a sum of any number of rows can hold.
const LARGEST: i128 = 10_i128.pow(28);

/// One reading of a cell as a number.
#[derive(Clone, Copy)]
struct Scaled {
    billionths: i128,
    /// The unit of its last digit.
    step: i128,
    /// Whether it had more decimals, as a spreadsheet's calculations leave them.
    is_rounded: bool,
}

impl Scaled {
    fn of(exact: Exact) -> Option<Self> {
        let step = 10_i128.checked_pow((SCALE - exact.scale).unsigned_abs())?;
        let scaled = if exact.scale > SCALE {
            Self { billionths: exact.mantissa / step, step: 1, is_rounded: true }
        } else {
            Self { billionths: exact.mantissa.checked_mul(step)?, step, is_rounded: false }
        };
        (scaled.billionths.abs() < LARGEST).then_some(scaled)
    }
}

/// A cell that is a number under at least one decimal mark.
#[derive(Clone, Copy)]
pub(super) struct Amount([Option<Scaled>; 2]);

impl Amount {
    pub fn of(value: Value) -> Option<Self> {
        if let Some(seconds) = seconds_of(value) {
            return Some(Self([Scaled::of(Exact { mantissa: seconds, scale: 0 }); 2]));
        }
        let readings = match value {
            Value::Text(text) => {
                let reading = number::read(without_currency_sign(text))?;
                DecimalMark::BOTH.map(|mark| reading.under(Some(mark)).ok())
            }
            _ => [Some(value.exact(0).ok()?); 2],
        };
        Some(Self(readings.map(|exact| Scaled::of(exact?))))
    }

    pub fn has_decimals(self) -> bool {
        self.0.iter().flatten().any(|scaled| scaled.step < ONE)
    }

    pub fn is_zero(self) -> bool {
        self.0.iter().flatten().all(|scaled| scaled.billionths == 0)
    }
}

/// A duration such as `15:45` or `126:30:00`, in seconds.
pub(super) fn seconds_of(value: Value) -> Option<i128> {
    let text = match value {
        Value::Time(micros) => return Some((micros / SECOND).into()),
        Value::Text(text) if text.contains(&b':') => str::from_utf8(text).ok()?.trim(),
        _ => return None,
    };
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "00"));
    let sixtieths = |part: &str| part.parse::<u8>().ok().filter(|&count| count < 60 && part.len() == 2);
    let minutes = i128::from(hours.parse::<u32>().ok()?) * 60 + i128::from(sixtieths(minutes)?);
    Some(minutes * 60 + i128::from(sixtieths(seconds)?))
}

fn without_currency_sign(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii();
    let without =
        |sign: &str| text.strip_prefix(sign.as_bytes()).or_else(|| text.strip_suffix(sign.as_bytes()));
    ["$", "€", "£"].into_iter().find_map(without).unwrap_or(text)
}

/// How a total's number stands to a column, from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Agreement {
    /// It is beyond all the values, as only a sum can be, and is not their sum.
    Beyond,
    /// It lies among the values, as a ratio does. So may a wrong sum of both signs.
    Among,
    /// It is their least, their greatest or their mean, or what they all are.
    Statistic,
    Count,
    Sum,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    sum: i128,
    least: i128,
    greatest: i128,
    count: u64,
    rounded: u64,
    /// Whether some value is no number under this mark.
    is_misread: bool,
}

impl Sum {
    fn merge(&mut self, other: Self) {
        if self.count == 0 {
            (self.least, self.greatest) = (other.least, other.greatest);
        } else if other.count > 0 {
            self.least = self.least.min(other.least);
            self.greatest = self.greatest.max(other.greatest);
        }
        self.sum += other.sum;
        self.count += other.count;
        self.rounded += other.rounded;
        self.is_misread |= other.is_misread;
    }

    fn agreement(&self, total: Scaled) -> Agreement {
        let value = total.billionths;
        let count = i128::from(self.count);
        // A spreadsheet adds doubles, which are good for 15 digits.
        let noise = i128::from(self.rounded)
            + if total.is_rounded || total.step < 1000 { 1 + self.size() / 10_i128.pow(13) } else { 0 };
        let is_all_zero = self.least == 0 && self.greatest == 0;
        if (value - self.sum).abs() <= noise && !is_all_zero {
            Agreement::Sum
        } else if value == self.least || value == self.greatest {
            Agreement::Statistic
        } else if value == count * ONE && total.step == ONE {
            Agreement::Count
        } else if (value - self.sum / count.max(1)).abs() <= total.step / 2 + 1 && total.step < ONE {
            Agreement::Statistic
        } else if (self.least..=self.greatest).contains(&value) {
            Agreement::Among
        } else {
            Agreement::Beyond
        }
    }

    fn size(&self) -> i128 {
        self.sum.abs().max(self.least.abs()).max(self.greatest.abs())
    }
}

/// Some rows of one column, added up under each decimal mark.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums([Sum; 2]);

impl Sums {
    pub fn of(amount: Amount) -> Self {
        Self(amount.0.map(|scaled| match scaled {
            Some(Scaled { billionths, is_rounded, .. }) => Sum {
                sum: billionths,
                least: billionths,
                greatest: billionths,
                count: 1,
                rounded: is_rounded.into(),
                is_misread: false,
            },
            None => Sum { is_misread: true, ..Sum::default() },
        }))
    }

    pub fn merge(&mut self, other: Self) {
        for (own, other) in self.0.iter_mut().zip(other.0) {
            own.merge(other);
        }
    }

    /// Each mark under which both the rows and the total are numbers.
    fn readings(&self, total: Amount) -> impl Iterator<Item = (Sum, Scaled)> {
        let pairs = self.0.into_iter().zip(total.0);
        pairs
            .filter_map(|(sum, total)| Some((sum, total?)))
            .filter(|(sum, _)| !sum.is_misread && sum.count > 0)
    }

    /// `None` where the two cannot be compared.
    pub fn agreement(&self, total: Amount) -> Option<Agreement> {
        self.readings(total).map(|(sum, total)| sum.agreement(total)).max()
    }

    /// Whether the rows add up to two, three or four times the total, as they do with subtotals among them.
    pub fn is_multiple_of(&self, total: Amount) -> bool {
        let is_multiple = |(sum, total): (Sum, Scaled)| {
            total.billionths != 0
                && (2..=4).any(|times| {
                    sum.count > 2
                        && sum.sum == i128::from(times) * total.billionths
                        && total.billionths.abs() >= sum.greatest.abs()
                })
        };
        self.readings(total).any(is_multiple)
    }

    /// The sum, for a message.
    pub fn spelled(&self, total: Amount) -> String {
        let sum = self.readings(total).map(|(sum, _)| sum.sum).min_by_key(|sum| sum.abs()).unwrap_or(0);
        number::spell(sum, SCALE as u8).trim_end_matches('0').trim_end_matches('.').to_owned()
    }
}
