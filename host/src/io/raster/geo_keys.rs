//! A coordinate system, as a GeoTIFF's tags hold it.

use super::Crs;

const MODEL_TYPE: u16 = 1024;
const PROJECTED: u16 = 1;
const GEOGRAPHIC: u16 = 2;
const RASTER_TYPE: u16 = 1025;
const PIXEL_IS_AREA: u16 = 1;
const PIXEL_IS_POINT: u16 = 2;
const GEOGRAPHIC_CODE: u16 = 2048;
const PROJECTED_CODE: u16 = 3072;
const LINEAR_UNIT: u16 = 3076;
const VERTICAL_UNIT: u16 = 4099;
const FOOT: u16 = 9002;
const SURVEY_FOOT: u16 = 9003;

/// Keys that are read are kept whole, so that a system with no EPSG code is passed on too.
#[derive(Clone, Debug, Default)]
pub struct GeoKeys {
    /// Its version and length, then `[key, tag, count, value]` for each key in order. With a tag,
    /// the value is a place in `numbers` or `text`.
    pub directory: Vec<u16>,
    pub numbers: Vec<f64>,
    pub text: String,
}

impl GeoKeys {
    pub fn of(crs: Crs) -> Self {
        let (model, key, code) = match crs {
            Crs::Unknown => return Self::default(),
            Crs::LonLat => (GEOGRAPHIC, GEOGRAPHIC_CODE, 4326),
            Crs::Projected(code) => (PROJECTED, PROJECTED_CODE, code),
        };
        let keys =
            [[MODEL_TYPE, 0, 1, model], [RASTER_TYPE, 0, 1, PIXEL_IS_AREA], [key, 0, 1, code]];
        Self { directory: [&[1, 1, 0, 3], keys.as_flattened()].concat(), ..Self::default() }
    }

    /// Where a key's value is in the directory.
    fn find(&self, key: u16) -> Option<usize> {
        let mut entries = self.directory.as_chunks::<4>().0.iter().enumerate().skip(1);
        entries.find(|(_, entry)| entry[..2] == [key, 0]).map(|(index, _)| 4 * index + 3)
    }

    fn get(&self, key: u16) -> Option<u16> {
        self.find(key).map(|at| self.directory[at])
    }

    pub fn has_model(&self) -> bool {
        self.get(MODEL_TYPE).is_some()
    }

    /// The codes outside this range mean that there is none.
    pub fn projected_code(&self) -> Option<u16> {
        self.get(PROJECTED_CODE).filter(|code| (1024..=32766).contains(code))
    }

    /// Whether the tie point is a cell's centre, and not its corner.
    pub fn is_pixel_a_point(&self) -> bool {
        self.get(RASTER_TYPE) == Some(PIXEL_IS_POINT)
    }

    /// The same system for a raster of ours, whose tie point is always a corner.
    pub fn with_pixel_as_area(mut self) -> Self {
        if let Some(at) = self.find(RASTER_TYPE) {
            self.directory[at] = PIXEL_IS_AREA;
        }
        self
    }

    /// The unit of the coordinates or the heights, if the keys state one other than metres.
    pub fn foreign_unit(&self) -> Option<&'static str> {
        let is_feet = |key| matches!(self.get(key), Some(FOOT | SURVEY_FOOT));
        // A system that is given by its code alone has its unit only in its name.
        let is_named_feet = ["(ft)", "(ftUS)"].iter().any(|it| self.text.contains(it));
        match self.get(MODEL_TYPE) {
            Some(GEOGRAPHIC) => Some("degrees"),
            _ => {
                (is_feet(LINEAR_UNIT) || is_feet(VERTICAL_UNIT) || is_named_feet).then_some("feet")
            }
        }
    }

    /// Their size in a file.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.directory[..]) + size_of_val(&self.numbers[..]) + self.text.len()
    }
}
