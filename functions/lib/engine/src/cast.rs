//! Converts a value to its column's type, exactly or not at all.

use std::borrow::Cow;

use erpipe_model::value::digits::{self, POWERS};
use erpipe_model::value::number::{self, Exact};
use erpipe_model::value::temporal::{self, DAY, Moment};
use erpipe_model::value::{BadValue, Value};
use erpipe_model::{DateOrder, DecimalMark, Type};

/// A value as Parquet stores it.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum Stored<'a> {
    Null,
    /// Any type of at most eight bytes; a double as its bits.
    Word(i64),
    /// A decimal of more than 18 digits, big-endian.
    Wide([u8; 16]),
    Bytes(Cow<'a, [u8]>),
}

impl Stored<'_> {
    #[inline(always)]
    pub fn decimal(mantissa: i128, stored: Type) -> Result<Self, BadValue> {
        match stored {
            Type::Decimal { precision, .. }
                if mantissa.unsigned_abs() >= POWERS[usize::from(precision)] as u128 =>
            {
                Err(BadValue::Invalid)
            }
            Type::Decimal { precision: 19.., .. } => Ok(Self::Wide(mantissa.to_be_bytes())),
            _ => i64::try_from(mantissa).map(Self::Word).map_err(|_| BadValue::Invalid),
        }
    }

    pub fn mantissa(&self) -> Option<i128> {
        match self {
            Self::Word(word) => Some((*word).into()),
            Self::Wide(bytes) => Some(i128::from_be_bytes(*bytes)),
            _ => None,
        }
    }

    /// Hands over the value that this stands for in a column of the given type.
    pub fn with_value<T>(&self, stored: Type, take: impl FnOnce(Value) -> T) -> T {
        match (self, stored) {
            (Self::Null, _) => take(Value::Null),
            (Self::Bytes(bytes), Type::Binary) => take(Value::Binary(bytes)),
            (Self::Bytes(bytes), _) => take(Value::Text(bytes)),
            (Self::Wide(bytes), _) => {
                take(Value::Number(number::spell(i128::from_be_bytes(*bytes), stored.scale()).as_bytes()))
            }
            (&Self::Word(word), Type::Double) => take(Value::Double(f64::from_bits(word as u64))),
            (&Self::Word(word), Type::Boolean) => take(Value::Boolean(word != 0)),
            (&Self::Word(word), Type::Date) => take(Value::Date(word as i32)),
            (&Self::Word(word), Type::Time) => take(Value::Time(word)),
            (&Self::Word(word), Type::Timestamp) => take(Value::Timestamp(word)),
            (&Self::Word(word), Type::Instant) => take(Value::Instant(word)),
            (&Self::Word(word), _) => take(Value::Decimal(word, stored.scale())),
        }
    }
}

/// How one file's values of one column are converted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cast {
    pub stored: Type,
    /// Codes of digits are padded with zeros to this length.
    pub pad: u16,
    /// Whether text may use a decimal comma, as only delimited files and spreadsheets do.
    pub is_localised: bool,
    pub mark: Option<DecimalMark>,
    pub order: Option<DateOrder>,
    /// Whether a number may be rounded to the nearest double.
    pub may_round: bool,
    pub refuses_rounded_codes: bool,
    /// Whether text loses the blanks at its end.
    pub trims: bool,
    /// Whether text such as `004711` is no number, since nothing has declared the column to be one.
    pub refuses_codes: bool,
    /// Whether the file's numbers were doubles, whose noise is no digit.
    pub sheds_noise: bool,
    /// Whether a time loses its decimals past the sixth, as only an extractor's own clock may.
    pub cuts_to_micros: bool,
}

impl Cast {
    /// The plain cast to a type, for values that are spelled for machines.
    pub fn to(stored: Type) -> Self {
        Self {
            stored,
            pad: 0,
            is_localised: false,
            mark: None,
            order: None,
            may_round: false,
            refuses_rounded_codes: false,
            trims: false,
            refuses_codes: false,
            sheds_noise: false,
            cuts_to_micros: false,
        }
    }

    /// A sample of the values that are stored just as they come, if there are such.
    pub fn unchanged(&self) -> Option<Value<'static>> {
        match self.stored {
            Type::Text if self.pad == 0 && !self.refuses_rounded_codes && !self.trims => {
                Some(Value::Text(b""))
            }
            Type::Integer => Some(Value::Decimal(0, 0)),
            Type::Double => Some(Value::Double(0.0)),
            _ => None,
        }
    }

    /// The part of this cast that needs no call, where the type is a date or a number of one word.
    pub fn narrow(&self) -> Option<Narrow> {
        let limit = match self.stored {
            Type::Integer | Type::Date => i64::MAX,
            Type::Decimal { precision: precision @ ..=18, .. } => POWERS[usize::from(precision)] as i64,
            _ => return None,
        };
        Some(Narrow {
            is_date: self.stored == Type::Date,
            scale: self.stored.scale(),
            limit: limit as u64,
            reads_text: self.is_localised && !self.refuses_codes,
            mark: self.mark,
        })
    }

    /// The value as its column stores it.
    pub fn apply<'a>(&self, value: Value<'a>) -> Result<Stored<'a>, BadValue> {
        let word = match (self.stored, value) {
            (_, Value::Null) => None,
            (_, Value::Text(text) | Value::Number(text))
                if self.refuses_rounded_codes && number::is_rounded_code(text) =>
            {
                return Err(BadValue::Rounded);
            }
            // A double holds no longer code whole.
            (Type::Text, Value::Double(code)) if self.pad > 0 && code.abs() >= 2_f64.powi(53) => {
                return Err(BadValue::Rounded);
            }
            (Type::Text, _) => return self.text(value).map(Stored::Bytes),
            (Type::Binary, Value::Binary(bytes) | Value::Text(bytes)) => {
                return Ok(Stored::Bytes(bytes.into()));
            }
            _ if value.is_blank() => None,
            (_, Value::Text(text)) if self.refuses_codes && number::may_be_code(text, self.is_localised) => {
                return Err(BadValue::Code);
            }
            (Type::Integer | Type::Decimal { .. }, _) => {
                return Stored::decimal(self.mantissa(value)?, self.stored);
            }
            (Type::Double, _) => Some(self.double(value)?.to_bits() as i64),
            (Type::Boolean, _) => Some(value.boolean().ok_or(BadValue::Invalid)?.into()),
            (Type::Date, Value::Date(days)) => Some(days.into()),
            (Type::Date, _) => match value.moment(self.order)? {
                Some(moment) if moment.local % DAY != 0 => return Err(BadValue::Invalid),
                moment => moment.map(|moment| moment.local / DAY),
            },
            (Type::Timestamp | Type::Instant, _) => {
                self.moment(value)?.map(|moment| moment.local - moment.offset)
            }
            (Type::Time, Value::Time(micros)) => Some(micros),
            (Type::Time, Value::Text(text)) if text.iter().all(|byte| b" :".contains(byte)) => None,
            // Writers without a type for times put them on the first day of 1970.
            (Type::Time, Value::Timestamp(micros @ 0..DAY) | Value::Instant(micros @ 0..DAY)) => Some(micros),
            (Type::Time, _) => Some(temporal::read_time(&value.spelling()).ok_or(BadValue::Invalid)?),
            _ => return Err(BadValue::Invalid),
        };
        Ok(word.map_or(Stored::Null, Stored::Word))
    }

    fn text<'a>(&self, value: Value<'a>) -> Result<Cow<'a, [u8]>, BadValue> {
        if matches!(value, Value::Binary(bytes) if str::from_utf8(bytes).is_err()) {
            return Err(BadValue::Invalid);
        }
        let text = match value {
            Value::Text(text) if self.trims => {
                Cow::Borrowed(&text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)])
            }
            _ => value.spelling(),
        };
        let digits = text.trim_ascii();
        let is_short = digits.len() < text.len().max(self.pad.into());
        if self.pad == 0 || digits.is_empty() || !is_short || !digits.iter().all(u8::is_ascii_digit) {
            return Ok(text);
        }
        let mut padded = vec![b'0'; usize::from(self.pad).saturating_sub(digits.len())];
        padded.extend_from_slice(digits);
        Ok(padded.into())
    }

    fn exact(&self, value: Value) -> Result<Exact, BadValue> {
        match value {
            Value::Text(text) if self.is_localised => {
                number::read(text).ok_or(BadValue::Invalid)?.under(self.mark)
            }
            _ => value.exact(self.stored.scale()),
        }
    }

    fn mantissa(&self, value: Value) -> Result<i128, BadValue> {
        let scale = self.stored.scale();
        let exact = self.exact(value)?;
        let is_double =
            matches!(value, Value::Double(_)) || (self.is_localised && !matches!(value, Value::Text(_)));
        match exact.at_scale(scale) {
            None if self.sheds_noise && is_double => {
                let meant = exact.to_double().and_then(|double| Exact::without_noise(double, scale));
                meant.map(|meant| meant.mantissa).ok_or(BadValue::Invalid)
            }
            mantissa => mantissa.ok_or(BadValue::Invalid),
        }
    }

    fn moment(&self, value: Value) -> Result<Option<Moment>, BadValue> {
        let whole = value.moment(self.order);
        if whole == Err(BadValue::Invalid)
            && let Some(cut) = temporal::cut_to_micros(&value.spelling())
            && let Ok(moment) = Value::Text(&cut).moment(self.order)
        {
            return if self.cuts_to_micros { Ok(moment) } else { Err(BadValue::TooFine) };
        }
        whole
    }

    fn double(&self, value: Value) -> Result<f64, BadValue> {
        match (value, self.exact(value)) {
            (Value::Double(double), _) => Ok(double),
            (Value::Float(float), _) => Ok(float.into()),
            (_, Ok(exact)) if self.may_round || exact.survives_double() => {
                exact.to_double().ok_or(BadValue::Invalid)
            }
            // More digits than a decimal holds.
            (Value::Number(_), Err(_)) if self.may_round => value
                .to_text()
                .parse()
                .ok()
                .filter(|double: &f64| double.is_finite())
                .ok_or(BadValue::Invalid),
            (_, outcome) => Err(outcome.err().unwrap_or(BadValue::Invalid)),
        }
    }
}

/// Takes the usual numbers and dates to a type of one word, and leaves all others to [`Cast::apply`].
///
/// It repeats a part of `apply`, so that the loop over a column's values inlines it and makes no call.
#[derive(Clone, Copy)]
pub(crate) struct Narrow {
    is_date: bool,
    scale: u8,
    limit: u64,
    reads_text: bool,
    mark: Option<DecimalMark>,
}

impl Narrow {
    #[inline(always)]
    pub fn word(self, value: Value) -> Option<i64> {
        let (mantissa, scale) = match value {
            Value::Text(text) if self.is_date => {
                return temporal::packed_days(digits::whole(text).filter(|_| text.len() == 8)?);
            }
            Value::Decimal(packed @ 10_000_000..100_000_000, 0) if self.is_date => {
                return temporal::packed_days(packed);
            }
            Value::Date(days) if self.is_date => return Some(days.into()),
            _ if self.is_date => return None,
            Value::Decimal(mantissa, scale) => (mantissa, scale),
            Value::Text(text) if self.reads_text => number::read_short(text)?.under(self.mark).ok()?,
            Value::Double(double) => (Exact::of_double(double, self.scale)?.mantissa as i64, self.scale),
            _ => return None,
        };
        let word = mantissa.checked_mul(*POWERS.get(usize::from(self.scale.checked_sub(scale)?))? as i64)?;
        (word.unsigned_abs() < self.limit).then_some(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrow_cast_gives_what_the_full_one_does() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(10), 0);
        for _ in 0..100_000 {
            let precision = random.u8(1..=18);
            let stored = if random.u8(..4) == 0 {
                [Type::Integer, Type::Date][random.usize(..2)]
            } else {
                Type::Decimal { precision, scale: random.u8(..=precision.min(6)) }
            };
            let mark = [None, Some(DecimalMark::Point), Some(DecimalMark::Comma)][random.usize(..3)];
            let cast = Cast { is_localised: random.bool(), mark, ..Cast::to(stored) };
            let (mantissa, scale) = if stored == Type::Date {
                (random.i64(20_260_000..20_261_400), 0)
            } else {
                (random.i64(..) >> random.u32(..64), random.u8(..5))
            };
            let text = number::spell(mantissa.into(), scale).replace('.', [".", ","][random.usize(..2)]);
            let double = mantissa as f64 / 10_f64.powi(scale.into());
            let value =
                [Value::Decimal(mantissa, scale), Value::Text(text.as_bytes()), Value::Double(double)]
                    [random.usize(..3)];
            if let Some(word) = cast.narrow().unwrap().word(value) {
                assert_eq!(cast.apply(value), Ok(Stored::Word(word)), "{value:?} as {stored}");
                taken += 1;
            }
        }
        assert!(taken > 5_000, "{taken}");
    }
}
