//! The body of a snapshot file: TOML, with a group of values for each set of cells that agree.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serializer};

use crate::digest::Digest;
use crate::error::Result;
use crate::judge::{Key, Record, Records, Site, Stored};
use crate::suite::reader::{File, Node};
use crate::suite::{BASE, Profile};
use crate::text::{toml_key, toml_string};
use crate::value::{Array, Sampling, ScalarType, Skeleton, Value};

const FORMAT: u32 = 1;

/// Equal for records of the same values. A digest alone does not tell types apart.
pub(super) fn identity(record: &Record) -> Vec<(&String, String, Option<Digest>)> {
    record.iter().map(|(name, stored)| (name, stored.shape(), stored.digest())).collect()
}

pub(super) fn render(records: &Records) -> String {
    let mut groups: Vec<(_, &Record, Vec<&Key>)> = Vec::new();
    for (key, record) in &records.0 {
        let identity = identity(record);
        match groups.iter_mut().find(|(other, ..)| *other == identity) {
            Some((_, kept, keys)) => {
                // A record that was read from a file may lack what a fresh one has.
                if record.values().any(|stored| stored.skeleton().is_some()) {
                    *kept = record;
                }
                keys.push(key);
            }
            None => groups.push((identity, record, vec![key])),
        }
    }
    let mut text = format!("format = {FORMAT}\n");
    for (_, record, keys) in &groups {
        text += &format!("\n[[group]]\n{}", render_cells(keys));
        for (name, stored) in *record {
            let difference = groups[0].1.get(name).and_then(|first| stored.difference(first));
            let remark = difference.map(|difference| {
                format!(
                    "# Differs from the first group {}.\n",
                    difference.size(&name.escape_debug().to_string())
                )
            });
            text += &format!(
                "\n[group.outputs.{}]\n{}{}",
                toml_key(name),
                remark.unwrap_or_default(),
                render_output(stored)
            );
        }
    }
    text
}

fn render_cells(keys: &[&Key]) -> String {
    let usual = Profile::built_in();
    let mut rows: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for key in keys {
        rows.entry((key.site, key.release, key.variant.as_str())).or_default().push(&key.profile);
    }
    let row = |((site, release, variant), mut profiles): ((Site, _, &str), Vec<&str>)| {
        profiles.sort_by_key(|name| {
            usual.iter().position(|profile| profile.name == *name).unwrap_or(usual.len())
        });
        let device = site.device.map(|device| format!(" on {device}")).unwrap_or_default();
        let variant = if variant == BASE { String::new() } else { format!(" {variant}") };
        format!(
            "cells.{} = {profiles:?}\n",
            toml_string(&format!("{} {} {release}{device}{variant}", site.executor, site.arch))
        )
    };
    rows.into_iter().map(row).collect()
}

fn render_output(stored: &Stored) -> String {
    let mut text = String::new();
    if let Stored::Sampled { len, digest, non_finite, skeleton, sampling, .. } = stored {
        let Sampling { step, is_thinned } = *sampling;
        text += &format!(
            "len = {len}\ndigest = \"{digest}\"\nnon_finite = \"{non_finite}\"\nstep = {step}\n"
        );
        text += if is_thinned { "thinned = true\n" } else { "" };
        if let Some(Skeleton { words, columns, integers }) = skeleton.as_deref() {
            text += &format!(
                "words = \"{words}\"\ncolumns = \"{columns}\"\nintegers = \"{integers}\"\n"
            );
        }
    }
    let rows: Vec<String> = match stored.values() {
        None => return "inexact = true\n".to_owned(),
        Some(Value::Text(lines)) => {
            text += "lines = [\n";
            lines.split_inclusive('\n').map(toml_string).collect()
        }
        Some(Value::Array(array)) => {
            text += &format!("type = \"{}\"\nvalues = [\n", array.ty());
            let shown: Vec<String> = array.iter().map(|bits| array.ty().show(bits)).collect();
            shown
                .chunks(if array.ty().size() == 8 { 4 } else { 8 })
                .map(|row| row.join(", "))
                .collect()
        }
    };
    rows.iter().fold(text, |text, row| text + "  " + row + ",\n") + "]\n"
}

pub(super) fn parse(path: &Path, text: String) -> Result<Records> {
    File { path: path.to_owned(), text }.read(&["format", "group"], |table| {
        let format = table.need("format")?;
        if format.integer::<u32>()? != FORMAT {
            return Err(format.error("a later warpdiff wrote this snapshot"));
        }
        let mut records = Records::default();
        for group in table.list("group", |node| node.table(&["cells", "outputs"]))? {
            let output = |(name, node): (&str, Node)| Ok((name.to_owned(), parse_output(node)?));
            let record = Arc::new(
                group.named("outputs")?.into_iter().map(output).collect::<Result<Record>>()?,
            );
            for (row, node) in group.named("cells")? {
                for item in node.items() {
                    let key = parse_key(row, item.string()?).ok_or_else(|| {
                        node.error("expected a key such as \"gpu sm_90 13.0.88\"")
                    })?;
                    if records.0.insert(key, Arc::clone(&record)).is_some() {
                        return Err(item.error("this cell is in two groups"));
                    }
                }
            }
        }
        Ok(records)
    })
}

fn parse_key(row: &str, profile: String) -> Option<Key> {
    let words: Vec<&str> = row.split(' ').collect();
    let ([executor, arch, release], rest) = words.split_first_chunk()?;
    let (device, rest) = match rest {
        ["on", device, rest @ ..] => (Some(device.parse().ok()?), rest),
        _ => (None, rest),
    };
    let variant = if rest.is_empty() { BASE.to_owned() } else { rest.join(" ") };
    let site = Site { executor: executor.parse().ok()?, arch: arch.parse().ok()?, device };
    Some(Key { site, release: release.parse().ok()?, variant, profile })
}

fn parse_output(node: Node) -> Result<Stored> {
    let table = node.table(&[
        "type",
        "values",
        "lines",
        "len",
        "digest",
        "non_finite",
        "step",
        "thinned",
        "words",
        "columns",
        "integers",
        "inexact",
    ])?;
    if table.flag("inexact")? {
        return Ok(Stored::Open);
    }
    let value = match table.optional("type", Node::one_of::<ScalarType>)? {
        Some(ty) => Value::Array(Array::from_bits(
            ty,
            table.list("values", |item| item.check(ty.parse(item.literal()?)))?,
        )),
        None => Value::Text(
            table.need("lines").and_then(|_| table.list("lines", Node::string))?.concat(),
        ),
    };
    let Some(digest) = table.optional("digest", Node::parsed)? else {
        return Ok(Stored::Whole(Arc::new(value)));
    };
    let step = table.need("step")?.integer::<usize>()?.max(1);
    let skeleton = table.optional("words", |words| {
        let [columns, integers] = ["columns", "integers"].map(|key| table.need(key)?.parsed());
        Ok(Box::new(Skeleton { words: words.parsed()?, columns: columns?, integers: integers? }))
    })?;
    Ok(Stored::Sampled {
        len: table.need("len")?.integer()?,
        digest,
        non_finite: table.need("non_finite")?.parsed()?,
        skeleton,
        sampling: Sampling { step, is_thinned: table.flag("thinned")? },
        samples: value,
    })
}

pub(super) fn serialize<S: Serializer>(
    records: &Records,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&render(records))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Records, D::Error> {
    parse(Path::new("snapshot"), String::deserialize(deserializer)?)
        .map_err(serde::de::Error::custom)
}
