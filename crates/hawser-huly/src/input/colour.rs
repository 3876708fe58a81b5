//! Colours, which Huly stores as places in its palette.

use hawser_core::{ToolError, suggest};

use crate::Result;

const PALETTE: [u32; 24] = [
    0xD15045, 0xDB877D, 0xEF86AA, 0xEB5181, 0xDC85F5, 0x925CB1, 0x7B86C6, 0x8458E3, 0x6260C2,
    0x8BB0F9, 0x4CA6EE, 0x5195D7, 0x1467B3, 0x167B82, 0x58B99D, 0x46A44F, 0x709A3F, 0x83AF12,
    0xD29840, 0xD27540, 0xBF5C24, 0xA1A1A1, 0x939395, 0x758595,
];

/// The place nearest to `hex`, or without one the place that Huly would give to `title`.
pub(crate) fn choose(hex: Option<&str>, title: &str) -> Result<usize> {
    let Some(hex) = hex else {
        let step = |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(i32::from(unit));
        return Ok(title.encode_utf16().fold(0, step).unsigned_abs() as usize % PALETTE.len());
    };
    let digits = hex.trim_start_matches('#');
    let digits: String = match digits.len() {
        3 => digits.chars().flat_map(|digit| [digit; 2]).collect(),
        _ => digits.to_owned(),
    };
    let wanted = hex::decode(digits).ok().filter(|bytes| bytes.len() == 3).ok_or_else(|| {
        let given = suggest::excerpt(hex);
        ToolError::validation(format!("'color' must be hex such as #D15045, not '{given}'."))
    })?;
    let distance = |place: &usize| -> u32 {
        let [_, channels @ ..] = PALETTE[*place].to_be_bytes();
        channels
            .iter()
            .zip(&wanted)
            .map(|(own, other)| u32::from(own.abs_diff(*other)).pow(2))
            .sum()
    };
    Ok((0..PALETTE.len()).min_by_key(distance).unwrap_or_default())
}

pub(crate) fn shown(place: i64) -> String {
    format!("#{:06X}", PALETTE[place.unsigned_abs() as usize % PALETTE.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colour_becomes_its_place_in_the_palette() {
        assert_eq!(choose(None, "bug").unwrap(), 12);
        assert_eq!(choose(Some("#f00"), "").unwrap(), 0);
        assert_eq!(choose(Some("46a44f"), "").unwrap(), 15);
        assert_eq!(shown(8 + 24), "#6260C2");
        assert!(["red", "#12345", "#ééé"].iter().all(|bad| choose(Some(bad), "").is_err()));
    }
}
