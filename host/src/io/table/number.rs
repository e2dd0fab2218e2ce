//! Numbers as people spell them.

use super::{Origin, Table, Thousands, layout, row};

/// What a number's points and commas are.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Marks {
    None,
    DecimalPoint,
    DecimalComma,
    /// As in `1.234,5` or `1.234.567`.
    ThousandsPoints,
    ThousandsCommas,
    /// As in `1.234`, where it could be either.
    LonePoint,
    LoneComma,
}

/// The marks that the numbers of a column have, as a bit for each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits(u8);

impl Habits {
    fn has(self, marks: Marks) -> bool {
        self.0 >> marks as u8 & 1 == 1
    }

    fn has_decimal_commas(self) -> bool {
        [Marks::DecimalComma, Marks::LoneComma, Marks::ThousandsPoints]
            .iter()
            .any(|&it| self.has(it))
    }
}

/// A finite number, whose meaning may still depend on its table.
pub struct Number {
    marks: Marks,
    /// As Rust spells it, with a lone mark taken for the decimal one.
    plain: String,
}

impl Number {
    pub fn parse(cell: &str) -> Option<Self> {
        if !cell.ends_with(|last| matches!(in_ascii(last), '0'..='9' | '.' | ',' | '-')) {
            return None;
        }
        let text: String = cell.chars().map(in_ascii).collect();
        // Programs for accounts put the minus sign last. But `450,-` may be a whole amount.
        let (sign, size) = match text.strip_suffix('-') {
            Some(size) if size.ends_with(['.', ',']) => return None,
            Some(size) => ("-", size),
            None => text.split_at(usize::from(text.starts_with(['-', '+']))),
        };
        let grouped =
            [' ', '\'', ',', '.'].into_iter().find_map(|it| Some((it, ungroup(size, it)?)));
        let (marks, size) = match &grouped {
            _ if is_lone(size, ',') => (Marks::LoneComma, size),
            _ if is_lone(size, '.') => (Marks::LonePoint, size),
            Some((',', size)) => (Marks::ThousandsCommas, &**size),
            Some(('.', size)) => (Marks::ThousandsPoints, &**size),
            Some((_, size)) => (decimal_mark(size), &**size),
            None => (decimal_mark(size), size),
        };
        let plain = [sign, &size.replace(',', ".")].concat();
        plain.parse().is_ok_and(f64::is_finite).then_some(Self { marks, plain })
    }

    /// How Rust spells what it means in a column. The error completes "the cell".
    pub fn settle(self, table: &Table, column: usize) -> Result<String, &'static str> {
        // A database's numbers have decimal points, and so do those of a sheet's cells that are no text.
        let is_text = table.origin != Origin::Rows;
        let points_group = is_text && table.thousands == Some(Thousands::Point);
        let is_grouped = match (self.marks, table.decimal_comma) {
            (Marks::DecimalPoint, _) if points_group && table.origin != Origin::Sheet => {
                return Err("has a decimal point, though --thousands point is given");
            }
            (Marks::DecimalComma | Marks::ThousandsPoints, false) => {
                return Err(
                    "is not a number; if a comma is the decimal mark, give --decimal-comma",
                );
            }
            (Marks::ThousandsCommas, true) => {
                return Err(
                    "is not a number; if its commas mark thousands, give --thousands comma",
                );
            }
            (Marks::LoneComma, false) => lone_comma_groups(table, column)?,
            (Marks::LonePoint, true) => points_group || lone_point_groups(table, column, is_text)?,
            _ => false,
        };
        Ok(if is_grouped { self.plain.replace('.', "") } else { self.plain })
    }

    /// Whether a table with decimal points would read it otherwise, or not at all.
    pub fn is_local(&self) -> bool {
        !matches!(self.marks, Marks::None | Marks::DecimalPoint)
    }
}

fn lone_comma_groups(table: &Table, column: usize) -> Result<bool, &'static str> {
    match table.thousands {
        Some(Thousands::Comma) => Ok(true),
        None if table.habits()[column].has(Marks::ThousandsCommas) => Ok(true),
        _ => Err("could mean two numbers; give --thousands comma, or --decimal-comma"),
    }
}

/// Decimal commas cast doubt on a column's points. Those of other columns do not if one of its own
/// points is surely decimal, as in coordinates that were pasted in.
fn lone_point_groups(table: &Table, column: usize, is_text: bool) -> Result<bool, &'static str> {
    if table.thousands == Some(Thousands::None) {
        return Ok(false);
    }
    let (all, own) = (table.habits(), table.habits()[column]);
    let may_group = is_text && !own.has(Marks::DecimalPoint);
    if may_group && own.has(Marks::ThousandsPoints) {
        Ok(true)
    } else if own.has_decimal_commas() || may_group && all.iter().any(|it| it.has_decimal_commas())
    {
        Err(
            "could mean two numbers, since other cells have decimal commas; give --thousands point, \
             or --thousands none",
        )
    } else {
        Ok(false)
    }
}

impl Table {
    /// Those of each column. Few tables need them, and it takes a pass over all cells.
    fn habits(&self) -> &[Habits] {
        self.habits.get_or_init(|| {
            let mut habits = vec![Habits::default(); self.width()];
            for cells in layout::rows(&self.text[self.body_start()..], self.separator) {
                for (habits, cell) in habits.iter_mut().zip(&cells) {
                    habits.0 |= Number::parse(row::trim(cell)).map_or(0, |it| 1 << it.marks as u8);
                }
            }
            habits
        })
    }

    /// The value of a cell that needs no closer look, as most do not.
    #[inline]
    pub(super) fn plain_number(&self, cell: &str) -> Option<f64> {
        let value = cell.parse().ok().filter(|it: &f64| it.is_finite())?;
        let is_in_doubt = || {
            self.thousands == Some(Thousands::Point)
                || is_lone(cell.trim_start_matches(['-', '+']), '.')
        };
        (!self.decimal_comma || !is_in_doubt()).then_some(value)
    }
}

/// Whether it is one in some table.
pub fn is_number(cell: &str) -> bool {
    cell.parse().is_ok_and(f64::is_finite) || Number::parse(cell).is_some()
}

/// Whether it is like `192.168.100.200`, which is a number only beside decimal commas.
pub fn is_like_an_address(cell: &str) -> bool {
    !cell.contains(',') && cell.matches('.').nth(1).is_some()
}

/// A sheet's number, spelled so that its point cannot be taken to mark thousands.
pub fn beyond_doubt(number: String) -> String {
    if is_lone(number.trim_start_matches('-'), '.') { number + "0" } else { number }
}

/// Why a cell that holds a number is none. It completes "the cell".
pub fn near_miss(cell: &str) -> Option<&'static str> {
    let bare = cell.trim_matches(|it: char| !it.is_ascii_digit());
    match cell.chars().next()? {
        '#' if cell.ends_with(['!', '?']) => {
            Some("is a formula's error; mend it, or empty the cell")
        }
        _ if !is_number(bare) => None,
        '(' => Some("is in brackets; if it is negative, write it with a minus sign"),
        '<' | '>' | '≤' | '≥' => Some("is a bound; put a number in its place"),
        _ => Some("has a unit or a word beside its number; leave the number alone in the cell"),
    }
}

/// Word processors, locales and East Asian keyboards have characters of their own for these.
fn in_ascii(character: char) -> char {
    const FULL_WIDTH_SHIFT: u32 = '！' as u32 - '!' as u32;
    match character {
        '\u{2212}' => '-',
        '\u{a0}' | '\u{2009}' | '\u{202f}' => ' ',
        '’' => '\'',
        '！'..='～' => char::from((character as u32 - FULL_WIDTH_SHIFT) as u8),
        other => other,
    }
}

fn decimal_mark(size: &str) -> Marks {
    match size {
        _ if size.contains(',') => Marks::DecimalComma,
        _ if size.contains('.') => Marks::DecimalPoint,
        _ => Marks::None,
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|it| it.is_ascii_digit())
}

fn is_first_group(text: &str) -> bool {
    (1..=3).contains(&text.len()) && !text.starts_with('0') && is_digits(text)
}

fn is_lone(size: &str, mark: char) -> bool {
    size.split_once(mark)
        .is_some_and(|(first, rest)| rest.len() == 3 && is_digits(rest) && is_first_group(first))
}

/// The same without a mark, if that splits its whole part into threes.
fn ungroup(size: &str, mark: char) -> Option<String> {
    let end = size.find(|it: char| !it.is_ascii_digit() && it != mark).unwrap_or(size.len());
    let ((first, others), fraction) = (size[..end].split_once(mark)?, &size[end..]);
    let is_grouped = is_first_group(first)
        && others.split(mark).all(|group| group.len() == 3)
        && fraction.strip_prefix(['.', ',']).map_or(fraction.is_empty(), is_digits);
    is_grouped.then(|| size.replace(mark, ""))
}
