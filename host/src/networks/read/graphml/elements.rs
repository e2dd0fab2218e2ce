//! The elements of GraphML that matter, picked out of its XML.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

/// A cause, and the byte at which it lies.
pub type Fault = (usize, String);

/// A `key`, `graph`, `node` or `edge`.
pub struct Element<'a> {
    pub start: usize,
    tag: BytesStart<'a>,
    /// Its `data`. A key's `default` is here too, under no key.
    pub data: Vec<Data<'a>>,
}

pub struct Data<'a> {
    pub start: usize,
    pub key: String,
    /// Not yet unescaped, since most are never used.
    raw: &'a str,
}

impl Data<'_> {
    pub fn text(&self) -> Cow<'_, str> {
        let raw = self.raw.trim();
        let verbatim = raw.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>"));
        verbatim.map_or_else(|| unescape(raw).unwrap_or(raw.into()), Cow::from)
    }
}

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.tag.local_name().into_inner()
    }

    /// An attribute, without the spaces round it.
    pub fn attribute(&self, name: &str) -> Result<Option<String>, Fault> {
        let malformed = |cause: &dyn ToString| {
            (self.start, format!("the XML is malformed: {}", cause.to_string()))
        };
        let Some(found) = self.tag.try_get_attribute(name).map_err(|it| malformed(&it))? else {
            return Ok(None);
        };
        Ok(Some(unescape(&found.value).map_err(|it| malformed(&it))?.trim().into()))
    }

    pub fn required(&self, name: &str) -> Result<String, Fault> {
        let value = self.attribute(name)?.filter(|value| !value.is_empty());
        value.ok_or_else(|| (self.start, format!("this <{}> has no `{name}`", self.name())))
    }
}

/// What a walk through a document meets.
pub enum Step<'a, 'b> {
    /// An element whose data are yet to come.
    Enter(&'b Element<'a>),
    Leave(&'b Element<'a>),
}

/// Visits the elements in file order.
pub fn walk<'a>(
    text: &'a str,
    mut visit: impl FnMut(Step<'a, '_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let malformed = |reader: &Reader<_>, cause| {
        (reader.error_position() as usize, format!("the XML is malformed: {cause}"))
    };
    let mut open: Vec<Element> = Vec::new();
    loop {
        let start = reader.buffer_position() as usize;
        match reader.read_event().map_err(|cause| malformed(&reader, cause))? {
            Event::Start(tag) => {
                let element = Element { start, tag, data: Vec::new() };
                if matches!(
                    element.name(),
                    "graphml" | "key" | "graph" | "node" | "edge" | "hyperedge"
                ) {
                    visit(Step::Enter(&element))?;
                    open.push(element);
                    continue;
                }
                let inside = reader
                    .read_to_end(element.tag.name())
                    .map_err(|cause| malformed(&reader, cause))?;
                if let ("data" | "default", Some(owner)) = (element.name(), open.last_mut()) {
                    let key = element.attribute("key")?.unwrap_or_default();
                    owner.data.push(Data {
                        start,
                        key,
                        raw: &text[inside.start as usize..inside.end as usize],
                    });
                }
            }
            Event::End(_) => {
                open.pop().iter().try_for_each(|element| visit(Step::Leave(element)))?
            }
            Event::Eof => {
                let unclosed = |it: &Element| {
                    (it.start, format!("this <{}> never ends; was the file cut short?", it.name()))
                };
                return open.last().map(unclosed).map_or(Ok(()), Err);
            }
            _ => {}
        }
    }
}
