//! The words of a report's totals.

use erpipe_model::value::Value;

/// What spreadsheets and reports call a total, in the languages of their commonest users.
const LABELS: [&str; 39] = [
    "total",
    "totals",
    "subtotal",
    "sub-total",
    "sum",
    "result",
    "summe",
    "gesamt",
    "insgesamt",
    "gesamtbetrag",
    "gesamtwert",
    "totaux",
    "gesamtsumme",
    "zwischensumme",
    "endsumme",
    "ergebnis",
    "gesamtergebnis",
    "totalt",
    "summa",
    "delsumma",
    "totaal",
    "subtotaal",
    "totale",
    "sous-total",
    "somme",
    "suma",
    "razem",
    "celkem",
    "yhteensä",
    "i alt",
    "overall",
    "toplam",
    "Итого",
    "ИТОГО",
    "Всего",
    "合计",
    "总计",
    "合計",
    "Σ",
];
/// What a report works out in place of a sum. Each is also an everyday word, so it needs a group or a total beside it.
pub(super) const STATISTICS: [&str; 11] = [
    "average",
    "avg",
    "mean",
    "minimum",
    "min",
    "maximum",
    "max",
    "count",
    "durchschnitt",
    "mittelwert",
    "anzahl",
];
/// What stands beside such a word and names no group.
const QUALIFIERS: [&str; 8] = ["grand", "overall", "sub", "net", "report", "final", "général", "total"];
/// What a total has in a column that it does not sum up.
const PLACEHOLDERS: [&str; 6] = ["-", "--", "all", "(all)", "n/a", "alle"];
/// Parts of the headings under which a total has a ratio or a last value in place of a sum.
const RATIOS: [&str; 16] = [
    "%", "/", "price", "preis", "pris", "rate", "kurs", "avg", "average", "mean", "ratio", "marg", "per",
    "pct", "balance", "saldo",
];

/// Where in its cell the word for a total stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Alone,
    First,
    Last,
}

/// A cell that may call its row a total.
pub(super) struct Label<'a> {
    pub place: Place,
    pub stars: usize,
    /// Whether its word is one of the [`STATISTICS`].
    pub is_statistic: bool,
    /// What else it says: the name of a group, or the rest of a name such as "Total Energies".
    pub group: &'a [u8],
}

fn is_among(words: &[&str], text: &[u8]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn label(value: Value<'_>) -> Option<Label<'_>> {
    let Value::Text(text) = value else { return None };
    let text = text.trim_ascii();
    let stars = text.iter().take_while(|&&byte| byte == b'*').count();
    if stars > 0 {
        let label =
            Label { place: Place::First, stars, is_statistic: false, group: text[stars..].trim_ascii() };
        return text.get(stars).is_none_or(|&byte| byte == b' ').then_some(label);
    }
    let text = text.strip_suffix(b":").unwrap_or(text);
    let is_word =
        |word: &&[u8]| word.first().is_some_and(|first| !first.is_ascii_digit()) && is_among(&LABELS, word);
    let mut words = text.split(|&byte| byte == b' ');
    let mut is_statistic = false;
    let (place, group) = if is_word(&text) {
        (Place::Alone, &text[..0])
    } else if let Some(word) = words.next().filter(is_word) {
        (Place::First, text[word.len()..].trim_ascii())
    } else {
        let word = words.next_back()?;
        is_statistic = is_among(&STATISTICS, word);
        if !is_statistic && !is_word(&word) {
            return None;
        }
        (Place::Last, text[..text.len() - word.len()].trim_ascii())
    };
    Some(match is_among(&QUALIFIERS, group) {
        true => Label { place: Place::Alone, stars, is_statistic, group: &[] },
        false => Label { place, stars, is_statistic, group },
    })
}

pub(super) fn is_blank_or_placeholder(value: Value) -> bool {
    value.is_blank() || is_among(&PLACEHOLDERS, value.spelling().trim_ascii())
}

pub(super) fn names_ratio(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    RATIOS.iter().any(|part| heading.contains(part))
}
